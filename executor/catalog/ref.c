/*
 * Resolves references: by a JSON pointer, by $id and by $anchor.  The first
 * use reads the whole document into an index.  It maps each URI to its schema,
 * and each schema below an $id to its base URI.
 */

#include <ctype.h>
#include <stdlib.h>

#include <lauxlib.h>

#include "ref.h"
#include "value.h"

#define URI_MAX 2048

static char indices; /* its address is a key in the registry */

/* A keyword's text, or NULL.  The schema keeps it. */
static const char *
ref_keyword(lua_State *L, int schema, const char *keyword)
{
	const char *text = NULL;

	lua_pushstring(L, keyword);
	if (lua_rawget(L, schema) == LUA_TSTRING && lua_rawlen(L, -1) < URI_MAX)
		text = lua_tostring(L, -1);
	lua_pop(L, 1);
	return (text);
}

/* The length of "https://host" or "urn:", or 0. */
static size_t
ref_origin_length(const char *uri)
{
	size_t len = strcspn(uri, ":/#");

	if (uri[len] != ':')
		return (0);
	len++;
	if (strncmp(uri + len, "//", 2) != 0)
		return (len);
	return (len + 2 + strcspn(uri + len + 2, "/#"));
}

/* Drops the last segment of a path, down to a slash or the origin. */
static size_t
ref_directory_length(const char *uri, size_t len, size_t origin)
{
	while (len > origin && uri[len - 1] != '/')
		len--;
	return (len);
}

/* Pushes the URI, with no fragment, that a reference has under a base. */
static const char *
ref_push_uri(lua_State *L, const char *base, const char *ref)
{
	size_t origin = ref_origin_length(base), kept = strlen(base);
	const char *slash = "";

	if (ref_origin_length(ref) > 0 || kept > URI_MAX)
		kept = 0;
	else if (ref[0] == '/')
		kept = origin;
	else if (ref[0] != '#' && ref[0] != '\0') {
		kept = ref_directory_length(base, kept, origin);
		if (strncmp(ref, "./", 2) == 0)
			ref += 2;
		for (; strncmp(ref, "../", 3) == 0; ref += 3)
			if (kept > origin)
				kept = ref_directory_length(base, kept - 1,
				    origin);
		if (kept == origin && strstr(base, "://") != NULL)
			slash = "/";
	}
	lua_pushlstring(L, base, kept);
	lua_pushstring(L, slash);
	lua_pushlstring(L, ref, strcspn(ref, "#"));
	lua_concat(L, 3);
	return (lua_tostring(L, -1));
}

/* Pops a URI, and gives it to the schema unless another has it. */
static void
ref_register(lua_State *L, int index, int schema)
{
	lua_pushvalue(L, -1);
	if (lua_rawget(L, index) != LUA_TNIL) {
		lua_pop(L, 2);
		return;
	}
	lua_copy(L, schema, -1);
	lua_rawset(L, index);
}

/* Registers a schema's names.  Returns its base, which it may push. */
static const char *
ref_read_names(lua_State *L, int index, int schema, const char *base)
{
	static const char anchors[][16] = { "$anchor", "$dynamicAnchor" };
	const char *id, *name;
	size_t i;

	if ((id = ref_keyword(L, schema, "$id")) == NULL)
		id = ref_keyword(L, schema, "id"); /* draft 4 */
	if (id != NULL) {
		base = ref_push_uri(L, base, id);
		name = id + strcspn(id, "#");
		lua_pushfstring(L, "%s%s", base, strlen(name) > 1 ? name : "");
		ref_register(L, index, schema);
	}
	for (i = 0; i < nitems(anchors); i++) {
		if ((name = ref_keyword(L, schema, anchors[i])) == NULL)
			continue;
		lua_pushfstring(L, "%s#%s", base, name);
		ref_register(L, index, schema);
	}
	if (base[0] != '\0') {
		lua_pushvalue(L, schema);
		lua_pushstring(L, base);
		lua_rawset(L, index);
	}
	return (base);
}

/* Whether the key below the top of the stack is one of some words. */
static int
ref_key_is(lua_State *L, const char *const words[])
{
	if (lua_type(L, -2) != LUA_TSTRING)
		return (0);
	for (; *words != NULL; words++)
		if (strcmp(lua_tostring(L, -2), *words) == 0)
			return (1);
	return (0);
}

/*
 * Reads the table on top: a schema or a list of them, or else a map from names
 * to schemas.  The decoder has bounded its depth.
 */
static void
ref_read(lua_State *L, int index, const char *base, int is_map)
{
	static const char *const values[] = { "const", "default", "enum",
		"example", "examples", NULL };
	static const char *const maps[] = { "$defs", "definitions",
		"dependencies", "dependentSchemas", "patternProperties",
		"properties", NULL };
	int table = lua_gettop(L);

	luaL_checkstack(L, LUA_MINSTACK, NULL);
	if (!is_map)
		base = ref_read_names(L, index, table, base);
	for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
		if (!lua_istable(L, -1))
			continue;
		if (is_map)
			ref_read(L, index, base, 0);
		else if (!ref_key_is(L, values))
			ref_read(L, index, base, ref_key_is(L, maps));
	}
	lua_settop(L, table);
}

/* Pushes a document's index, which lasts as long as the document does. */
static void
ref_push_index(lua_State *L, int root)
{
	int all = lua_gettop(L) + 1, index = all + 1;

	if (lua_rawgetp(L, LUA_REGISTRYINDEX, &indices) == LUA_TNIL) {
		lua_pop(L, 1);
		lua_newtable(L);
		lua_createtable(L, 0, 1);
		lua_pushliteral(L, "k");
		lua_setfield(L, -2, "__mode");
		lua_setmetatable(L, all);
		lua_pushvalue(L, all);
		lua_rawsetp(L, LUA_REGISTRYINDEX, &indices);
	}
	lua_pushvalue(L, root);
	if (lua_rawget(L, all) == LUA_TNIL) {
		lua_pop(L, 1);
		lua_newtable(L);
		lua_pushvalue(L, root);
		lua_setfield(L, index, "");
		lua_pushvalue(L, root);
		ref_read(L, index, "", 0);
		lua_pushvalue(L, index);
		lua_rawset(L, all);
	}
	lua_remove(L, all);
}

/* Decodes a fragment's percent escapes, and returns its length. */
static size_t
ref_unescape(const char *text, char *out)
{
	char hex[3] = "";
	size_t len = 0;

	while (*text != '\0') {
		if (text[0] == '%' && isxdigit((unsigned char)text[1]) &&
		    isxdigit((unsigned char)text[2])) {
			memcpy(hex, text + 1, 2);
			out[len++] = strtol(hex, NULL, 16);
			text += 3;
		} else
			out[len++] = *text++;
	}
	out[len] = '\0';
	return (len);
}

/* Replaces the table on top with what a pointer's step names in it. */
static void
ref_step(lua_State *L, const char *step, size_t len)
{
	char name[URI_MAX];
	size_t used = 0, i;

	for (i = 0; i < len; i++) {
		if (step[i] == '~' &&
		    (step[i + 1] == '0' || step[i + 1] == '1')) {
			i++;
			name[used++] = step[i] == '0' ? '~' : '/';
		} else
			name[used++] = step[i];
	}
	name[used] = '\0';
	if (value_mark(L, -1) == VALUE_ARRAY)
		lua_rawgeti(L, -1, strtoul(name, NULL, 10) + 1);
	else {
		lua_pushstring(L, name);
		lua_rawget(L, -2);
	}
	lua_remove(L, -2);
}

/*
 * Pushes what a fragment names in a resource.  Some writers escape the slash
 * of a name as %2F, so with "late" the escapes are read after each step is cut.
 */
static void
ref_push_pointer(lua_State *L, int resource, const char *fragment, int late)
{
	char whole[URI_MAX] = "", raw[URI_MAX] = "", step[URI_MAX] = "";
	size_t len;

	if (!late) {
		ref_unescape(fragment, whole);
		fragment = whole;
	}
	lua_pushvalue(L, resource);
	while (*fragment == '/' && lua_istable(L, -1)) {
		len = strcspn(++fragment, "/");
		if (late) {
			memcpy(raw, fragment, len);
			raw[len] = '\0';
			ref_step(L, step, ref_unescape(raw, step));
		} else
			ref_step(L, fragment, len);
		fragment += len;
	}
}

static void
ref_push_target(lua_State *L, int index, const char *base, const char *ref)
{
	const char *uri = ref_push_uri(L, base, ref);
	const char *fragment = ref + strcspn(ref, "#");
	char plain[URI_MAX];
	int resource;

	if (*fragment == '#')
		fragment++;
	if (ref_unescape(fragment, plain) > 0 && plain[0] != '/') {
		lua_pushfstring(L, "%s#%s", uri, plain);
		lua_rawget(L, index);
		return;
	}
	lua_rawget(L, index);
	resource = lua_gettop(L);
	ref_push_pointer(L, resource, fragment, 0);
	if (lua_isnil(L, -1) && fragment[0] == '/')
		ref_push_pointer(L, resource, fragment, 1);
}

int
ref_push(lua_State *L, int root, int schema, struct span ref)
{
	int result = lua_gettop(L) + 1, index = result;
	const char *base;

	luaL_checkstack(L, LUA_MINSTACK, NULL);
	if (ref.len >= URI_MAX || memchr(ref.p, '\0', ref.len) != NULL) {
		lua_pushnil(L);
		return (result);
	}
	ref_push_index(L, root);
	lua_pushvalue(L, schema);
	base = lua_rawget(L, index) == LUA_TSTRING ? lua_tostring(L, -1) : "";
	ref_push_target(L, index, base, ref.p);
	/* Up to draft 7, an $id beside a $ref does not count. */
	if (lua_isnil(L, -1) && !lua_rawequal(L, schema, root)) {
		lua_pushvalue(L, root);
		lua_rawget(L, index);
		base = lua_isstring(L, -1) ? lua_tostring(L, -1) : "";
		ref_push_target(L, index, base, ref.p);
	}
	lua_replace(L, result);
	lua_settop(L, result);
	return (result);
}
