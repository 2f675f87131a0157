/* Strings as plain text, where Lua's own functions take patterns. */

#include <string.h>
#include <utf8proc.h>

#include "access.h"
#include "args.h"
#include "cursor.h"
#include "modules.h"
#include "scan.h"
#include "value.h"

#define ZERO_WIDTH_NO_BREAK 0xfeff /* a BOM */

/* The first character, or the first byte if that is not UTF-8. */
static struct span
string_first(struct span text)
{
	int len = scan_utf8(text.p, text.len);

	return ((struct span){ text.p, len < 0 ? 1 : len });
}

static int
string_is_space(struct span character)
{
	utf8proc_category_t category;
	utf8proc_int32_t code;

	if (character.len == 1)
		return (*character.p == ' ' ||
		    (*character.p >= '\t' && *character.p <= '\r'));
	utf8proc_iterate((const utf8proc_uint8_t *)character.p, character.len,
	    &code);
	category = utf8proc_category(code);
	return (code == ZERO_WIDTH_NO_BREAK ||
	    category == UTF8PROC_CATEGORY_ZS ||
	    category == UTF8PROC_CATEGORY_ZL ||
	    category == UTF8PROC_CATEGORY_ZP);
}

static const char *
string_search(struct span text, struct span part)
{
	return (memmem(text.p, text.len, part.p, part.len));
}

/* A pattern taken as plain text would quietly find nothing. */
static void
string_refuse_pattern(lua_State *L, struct span text, struct span part,
    const char *fix)
{
	static const char signs[][4] = { "%s+", "%s*", "%d+", "%w+", "\\s+",
		"\\s*", "\\d+", "\\w+" };
	size_t i;

	for (i = 0; i < nitems(signs); i++)
		if (string_search(part, (struct span){ signs[i], 3 }) != NULL &&
		    string_search(text, part) == NULL)
			args_fail(L,
			    "%s is taken as plain text; for a "
			    "pattern use %s",
			    args_sample(L, part), fix);
}

static void
string_words(lua_State *L, struct span text, lua_Integer cuts)
{
	struct span word = { NULL, 0 }, character;

	for (; text.len > 0; cursor_advance(&text, character.len)) {
		character = string_first(text);
		if (!string_is_space(character)) {
			if (word.len == 0 && cuts == 0) {
				word = text;
				break;
			}
			if (word.len == 0) {
				word.p = text.p;
				cuts--;
			}
			word.len += character.len;
		} else if (word.len > 0) {
			access_append(L, -1, word);
			word.len = 0;
		}
	}
	if (word.len > 0)
		access_append(L, -1, word);
}

static int
string_split(lua_State *L)
{
	struct span text = args_text(L, 1), sep;
	/* A third argument of true means "plain" to a Lua programmer. */
	lua_Integer cuts = lua_isboolean(L, 3) ? -1 : luaL_optinteger(L, 3, -1);
	const char *end;

	lua_settop(L, 2);
	value_new_array(L, 0);
	if (cuts < 0)
		cuts = LUA_MAXINTEGER;
	if (lua_isnil(L, 2)) {
		string_words(L, text, cuts);
		return (1);
	}
	sep = args_text(L, 2);
	string_refuse_pattern(L, text, sep, "regex.split");
	for (; cuts > 0 && text.len > 0; cuts--) {
		end = sep.len == 0 ? text.p + string_first(text).len :
				     string_search(text, sep);
		if (end == NULL)
			break;
		access_append(L, -1, (struct span){ text.p, end - text.p });
		cursor_advance(&text, end - text.p + sep.len);
	}
	if (sep.len > 0 || text.len > 0)
		access_append(L, -1, text);
	return (1);
}

/* The list of lines is also an iterator, for "for line in s:lines()". */
static int
string_next_line(lua_State *L)
{
	lua_Integer at;

	luaL_checktype(L, 1, LUA_TTABLE);
	at = lua_tointeger(L, lua_upvalueindex(1)) + 1;
	if (lua_gettop(L) == 3 && lua_isnil(L, 3))
		at = 1;
	lua_pushinteger(L, at);
	lua_replace(L, lua_upvalueindex(1));
	lua_rawgeti(L, 1, at);
	return (1);
}

static int
string_lines(lua_State *L)
{
	struct span text = args_text(L, 1);
	size_t len;

	text = buf_skip_bom(text);
	lua_newtable(L);
	while (text.len > 0) {
		for (len = 0; len < text.len; len++)
			if (text.p[len] == '\n' || text.p[len] == '\r')
				break;
		access_append(L, -1, (struct span){ text.p, len });
		if (len + 1 < text.len && memcmp(text.p + len, "\r\n", 2) == 0)
			len++;
		cursor_advance(&text, len < text.len ? len + 1 : len);
	}
	lua_createtable(L, 0, 1);
	lua_pushinteger(L, 0);
	lua_pushcclosure(L, string_next_line, 1);
	lua_setfield(L, -2, "__call");
	lua_setmetatable(L, -2);
	return (1);
}

/* Pushes a table that has each character of a text as a key. */
static void
string_push_set(lua_State *L, struct span text)
{
	struct span character;

	lua_newtable(L);
	for (; text.len > 0; cursor_advance(&text, character.len)) {
		character = string_first(text);
		lua_pushlstring(L, character.p, character.len);
		lua_pushboolean(L, 1);
		lua_rawset(L, -3);
	}
}

/* By the set on top of the stack.  If that is nil, white space is trimmed. */
static int
string_is_trimmed(lua_State *L, struct span character)
{
	int found;

	if (lua_isnil(L, -1))
		return (string_is_space(character));
	lua_pushlstring(L, character.p, character.len);
	found = lua_rawget(L, -2) != LUA_TNIL;
	lua_pop(L, 1);
	return (found);
}

static int
string_trim(lua_State *L)
{
	struct span text = args_text(L, 1), kept = SPAN(""), character;

	lua_settop(L, 2);
	if (!lua_isnil(L, 2))
		string_push_set(L, args_text(L, 2));
	for (; text.len > 0; cursor_advance(&text, character.len)) {
		character = string_first(text);
		if (string_is_trimmed(L, character))
			continue;
		if (kept.len == 0)
			kept.p = text.p;
		kept.len = text.p + character.len - kept.p;
	}
	lua_pushlstring(L, kept.p, kept.len);
	return (1);
}

static int
string_contains(lua_State *L)
{
	struct span text = args_text(L, 1), part = args_text(L, 2);

	string_refuse_pattern(L, text, part, "regex.test or string.find");
	lua_pushboolean(L, string_search(text, part) != NULL);
	return (1);
}

/* Whether the text has the part, or any of a list of parts, at one end. */
static int
string_has_end(lua_State *L, int last)
{
	struct span text = args_text(L, 1), part;
	lua_Integer i, count = 1;
	int many, found = 0;

	lua_settop(L, 2);
	many = lua_istable(L, 2);
	if (many)
		count = value_check_list(L, 2);
	for (i = 1; i <= count && !found; i++, lua_settop(L, 2)) {
		if (many)
			lua_geti(L, 2, i);
		part = args_text(L, lua_gettop(L));
		found = part.len <= text.len &&
		    memcmp(text.p + (last ? text.len - part.len : 0), part.p,
			part.len) == 0;
	}
	lua_pushboolean(L, found);
	return (1);
}

static int
string_startswith(lua_State *L)
{
	return (string_has_end(L, 0));
}

static int
string_endswith(lua_State *L)
{
	return (string_has_end(L, 1));
}

static int
string_replace(lua_State *L)
{
	struct span text = args_text(L, 1), old = args_text(L, 2);
	struct span new = args_text(L, 3);
	lua_Integer left = luaL_optinteger(L, 4, -1);
	const char *at;
	luaL_Buffer out;

	if (old.len == 0)
		args_fail(L, "the text to replace is empty");
	string_refuse_pattern(L, text, old, "regex.replace or string.gsub");
	if (left < 0)
		left = LUA_MAXINTEGER;
	luaL_buffinit(L, &out);
	for (; left > 0 && (at = string_search(text, old)) != NULL; left--) {
		luaL_addlstring(&out, text.p, at - text.p);
		luaL_addlstring(&out, new.p, new.len);
		cursor_advance(&text, at - text.p + old.len);
	}
	luaL_addlstring(&out, text.p, text.len);
	luaL_pushresult(&out);
	return (1);
}

const luaL_Reg string_functions[] = {
	{ "contains", string_contains },
	{ "ends_with", string_endswith },
	{ "endswith", string_endswith },
	{ "lines", string_lines },
	{ "replace", string_replace },
	{ "split", string_split },
	{ "starts_with", string_startswith },
	{ "startswith", string_startswith },
	{ "strip", string_trim },
	{ "trim", string_trim },
	{ NULL, NULL },
};
