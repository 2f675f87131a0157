/* Writes a place in a value as Lua would: args.rows[3]["first name"]. */

#include <ctype.h>

#include <lauxlib.h>

#include "path.h"

#define KEY_SHOWN 60

static void
path_add(luaL_Buffer *text, const struct path *path)
{
	size_t len = path->key.len < KEY_SHOWN ? path->key.len : KEY_SHOWN, i;
	const unsigned char *key = (const unsigned char *)path->key.p;
	int word;

	if (path->up == NULL) {
		luaL_addlstring(text, path->key.p, path->key.len);
		return;
	}
	path_add(text, path->up);
	if (key == NULL) {
		lua_pushfstring(text->L, "[%I]", path->index);
		luaL_addvalue(text);
		return;
	}
	word = len > 0 && !isdigit(key[0]);
	for (i = 0; i < len; i++)
		if (!isalnum(key[i]) && key[i] != '_')
			word = 0;
	luaL_addstring(text, word ? "." : "[\"");
	luaL_addlstring(text, path->key.p, len);
	luaL_addstring(text, word ? "" : "\"]");
}

const char *
path_push(lua_State *L, const struct path *path)
{
	luaL_Buffer text;

	luaL_buffinit(L, &text);
	path_add(&text, path);
	luaL_pushresult(&text);
	return (lua_tostring(L, -1));
}
