/* The program's json module. */

#include <string.h>

#include <lauxlib.h>

#include "decode.h"
#include "encode.h"
#include "guest.h"
#include "value.h"

#define INDENT_MAX 16

/* From {indent = n}, and from what other libraries take in its place. */
static int
json_indent(lua_State *L)
{
	lua_Integer indent;

	lua_settop(L, 2);
	if (lua_istable(L, 2) && lua_getfield(L, 2, "indent") == LUA_TNIL)
		lua_getfield(L, 2, "pretty");
	if (lua_isnil(L, -1) || lua_isboolean(L, -1))
		return (lua_toboolean(L, -1) ? 2 : 0);
	if (lua_type(L, -1) == LUA_TSTRING)
		indent = lua_rawlen(L, -1);
	else
		indent = lua_isnumber(L, -1) ? lua_tointeger(L, -1) : -1;
	luaL_argcheck(L, indent >= 0 && indent <= INDENT_MAX, 2,
	    "{indent = 0 to 16} expected");
	return (indent);
}

static int
json_encode(lua_State *L)
{
	struct encode_options options = { .name = "value" };

	luaL_checkany(L, 1);
	options.indent = json_indent(L);
	encode_value(L, 1, &options);
	return (1);
}

static int
json_decode(lua_State *L)
{
	struct span text;

	luaL_argcheck(L, !lua_istable(L, 1), 1,
	    "string expected, got table; a tool's result is already decoded");
	text.p = luaL_checklstring(L, 1, &text.len);
	decode_text(L, buf_skip_bom(text));
	return (1);
}

static void
json_table_or_new(lua_State *L)
{
	if (lua_isnoneornil(L, 1)) {
		lua_settop(L, 0);
		lua_newtable(L);
	}
	luaL_checktype(L, 1, LUA_TTABLE);
	lua_settop(L, 1);
}

static int
json_array(lua_State *L)
{
	json_table_or_new(L);
	for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1))
		if (!lua_isinteger(L, 2) || lua_tointeger(L, 2) < 1)
			luaL_argerror(L, 1,
			    lua_pushfstring(L,
				"an array cannot have the key %s",
				luaL_tolstring(L, 2, NULL)));
	value_set_mark(L, 1, VALUE_ARRAY);
	return (1);
}

static int
json_object(lua_State *L)
{
	json_table_or_new(L);
	value_set_mark(L, 1, VALUE_OBJECT);
	return (1);
}

static int
json_keys(lua_State *L)
{
	luaL_checktype(L, 1, LUA_TTABLE);
	value_push_keys(L, 1);
	return (1);
}

int
json_open(lua_State *L)
{
	static const luaL_Reg functions[] = { { "encode", json_encode },
		{ "decode", json_decode }, { "array", json_array },
		{ "object", json_object }, { "keys", json_keys },
		{ "null", NULL }, { NULL, NULL } };

	luaL_newlib(L, functions);
	value_push_null(L);
	lua_setfield(L, -2, "null");
	return (1);
}
