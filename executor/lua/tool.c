/* call_tool and tools: the two ways in which a program names a tool. */

#include <lauxlib.h>

#include "call.h"
#include "catalog.h"
#include "tool.h"

#define TOOL_TYPE "tool" /* tools.name: a userdata that holds its name */

/* call_tool(name, args, options), or call_tool{tool = name, args = args}. */
static int
tool_call_tool(lua_State *L)
{
	if (lua_istable(L, 1)) {
		lua_settop(L, 2);
		lua_getfield(L, 1, "tool");
		lua_getfield(L, 1, "args");
		lua_pushvalue(L, lua_isnil(L, 2) ? 1 : 2);
		lua_rotate(L, 1, 3);
	}
	return (call_start(L, CALL_RETURNS_ERROR));
}

static int
tool_call(lua_State *L)
{
	luaL_checktype(L, 1, LUA_TUSERDATA);
	/* tools:name{...} and tools.server:name{...} pass themselves. */
	if (lua_rawequal(L, 2, lua_upvalueindex(1)) ||
	    luaL_testudata(L, 2, TOOL_TYPE) != NULL)
		lua_remove(L, 2);
	lua_getiuservalue(L, 1, 1);
	lua_replace(L, 1);
	return (call_start(L, CALL_RAISES));
}

/* Replaces the name on top of the stack by a tool. */
static int
tool_new(lua_State *L)
{
	lua_newuserdatauv(L, 0, 1);
	lua_insert(L, -2);
	lua_setiuservalue(L, -2, 1);
	luaL_setmetatable(L, TOOL_TYPE);
	return (1);
}

/* tools.a.b */
static int
tool_index(lua_State *L)
{
	luaL_checkudata(L, 1, TOOL_TYPE);
	if (lua_type(L, 2) != LUA_TSTRING)
		return (0);
	lua_getiuservalue(L, 1, 1);
	lua_pushliteral(L, ".");
	lua_pushvalue(L, 2);
	lua_concat(L, 3);
	return (tool_new(L));
}

/* tools.a, at its first use: a weak table behind tools keeps it. */
static int
tool_remember(lua_State *L)
{
	luaL_checktype(L, 1, LUA_TTABLE);
	if (lua_type(L, 2) != LUA_TSTRING)
		return (0);
	lua_pushvalue(L, 2);
	tool_new(L);
	lua_pushvalue(L, 2);
	lua_pushvalue(L, -2);
	lua_rawset(L, 1);
	return (1);
}

static int
tool_text(lua_State *L)
{
	luaL_checkudata(L, 1, TOOL_TYPE);
	lua_getiuservalue(L, 1, 1);
	lua_pushfstring(L, "tool: %s", lua_tostring(L, -1));
	return (1);
}

/* Its upvalues are a list of definitions and a position in it. */
static int
tool_next(lua_State *L)
{
	lua_Integer position = lua_tointeger(L, lua_upvalueindex(2)) + 1;

	if (lua_rawgeti(L, lua_upvalueindex(1), position) == LUA_TNIL)
		return (0);
	lua_pushinteger(L, position);
	lua_replace(L, lua_upvalueindex(2));
	lua_getfield(L, -1, "name");
	lua_pushvalue(L, -1);
	tool_new(L);
	return (2);
}

static int
tool_pairs(lua_State *L)
{
	catalog_push_all(L);
	lua_pop(L, 1);
	lua_pushinteger(L, 0);
	lua_pushcclosure(L, tool_next, 2);
	return (1);
}

/* print(tools) shows their names. */
static int
tool_names(lua_State *L)
{
	int closed = catalog_push_all(L), list = lua_gettop(L) - 1, i;
	luaL_Buffer text;

	luaL_buffinit(L, &text);
	luaL_addstring(&text, "tools:");
	for (i = 1; i <= (int)lua_rawlen(L, list); i++) {
		luaL_addchar(&text, ' ');
		lua_rawgeti(L, list, i);
		lua_getfield(L, -1, "name");
		lua_remove(L, -2);
		luaL_addvalue(&text);
	}
	luaL_addstring(&text,
	    closed ? "" : " (the client did not list its own)");
	luaL_pushresult(&text);
	return (1);
}

void
tool_open(lua_State *L)
{
	static const luaL_Reg of_tool[] = { { "__call", tool_call },
		{ "__index", tool_index }, { "__tostring", tool_text },
		{ NULL, NULL } };
	static const luaL_Reg of_tools[] = { { "__pairs", tool_pairs },
		{ "__tostring", tool_names }, { NULL, NULL } };

	lua_register(L, "call_tool", tool_call_tool);
	lua_newtable(L);
	luaL_newlib(L, of_tools);
	lua_newtable(L);
	lua_createtable(L, 0, 2);
	lua_pushcfunction(L, tool_remember);
	lua_setfield(L, -2, "__index");
	lua_pushliteral(L, "v");
	lua_setfield(L, -2, "__mode");
	lua_setmetatable(L, -2);
	lua_setfield(L, -2, "__index");
	lua_setmetatable(L, -2);

	luaL_newmetatable(L, TOOL_TYPE);
	lua_pushvalue(L, -2);
	luaL_setfuncs(L, of_tool, 1);
	/* With a __gc here, the program would reach Lua's bugs in userdata. */
	lua_pushboolean(L, 0);
	lua_setfield(L, -2, "__metatable");
	lua_pop(L, 1);
	lua_setglobal(L, "tools");
}
