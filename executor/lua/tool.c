/* call_tool and tools: from a name and arguments to a result or an error. */

#include <string.h>

#include <lauxlib.h>

#include "answer.h"
#include "branch.h"
#include "catalog.h"
#include "channel.h"
#include "decode.h"
#include "encode.h"
#include "job.h"
#include "scan.h"
#include "schema.h"
#include "tool.h"
#include "value.h"

#define TOOL_TYPE "tool" /* tools.name: a userdata that holds its name */

/* The stack of a call. */
enum {
	AT_NAME = 1,
	AT_ARGS,
	AT_OPTIONS,
	AT_WAIT,
	AT_FOUND /* what catalog_find pushed */
};

/* A call's context. */
#define RAISES 0x1
#define UNKNOWN 0x2

static int tool_resolve(lua_State *, lua_KContext);

/* Ends a call with the error on top of the stack. */
static int
tool_fail(lua_State *L, lua_KContext flags)
{
	int error = lua_gettop(L);

	if (flags & UNKNOWN) {
		lua_getfield(L, error, "message");
		catalog_push_nearest(L, AT_NAME);
		lua_concat(L, 2);
		lua_setfield(L, error, "message");
	}
	if (flags & RAISES) {
		luaL_where(L, 1);
		lua_pushfstring(L,
		    "tool '%s' failed: ", lua_tostring(L, AT_NAME));
		lua_getfield(L, error, "message");
		lua_getfield(L, error, "code");
		lua_pushfstring(L, " (code %s)", luaL_tolstring(L, -1, NULL));
		lua_replace(L, -3);
		lua_pop(L, 1);
		lua_concat(L, 4);
		return (lua_error(L));
	}
	value_new_object(L, 1);
	lua_pushvalue(L, error);
	lua_setfield(L, -2, "error");
	lua_insert(L, error);
	return (2);
}

static int
tool_answered(lua_State *L, int status, lua_KContext flags)
{
	struct wait *w = lua_touserdata(L, AT_WAIT);

	if (w->state != WAIT_ANSWERED)
		answer_push_error(L, w);
	else if (answer_take(L, w) == 0)
		return (1);
	else
		answer_make_error(L, ERROR_PARSE);
	return (tool_fail(L, flags));
}

static int
tool_listed(lua_State *L, int status, lua_KContext flags)
{
	struct wait *w = lua_touserdata(L, AT_WAIT);

	if (w->state == WAIT_FAILED || w->state == WAIT_EXPIRED) {
		answer_push_error(L, w);
		return (tool_fail(L, flags));
	}
	if (w->state == WAIT_ANSWERED)
		catalog_add_listing(L, AT_FOUND, w->answer);
	wait_clear(w);
	return (tool_resolve(L, flags));
}

static int
tool_resolve(lua_State *L, lua_KContext flags)
{
	struct encode_options options = { "args", ENCODE_OBJECT, 0, 0, 0 };
	struct wait *w = lua_touserdata(L, AT_WAIT);
	struct span name, args;

	lua_settop(L, AT_WAIT);
	switch (catalog_find(L, AT_NAME)) {
	case CATALOG_FETCH:
		name.p = lua_tolstring(L, AT_FOUND, &name.len);
		wait_listing(w, name, lua_tonumber(L, AT_OPTIONS));
		return (branch_await(L, w, flags, tool_listed));
	case CATALOG_FOUND:
		lua_getfield(L, AT_FOUND, "name");
		lua_replace(L, AT_NAME);
		if (lua_getfield(L, AT_FOUND, "inputSchema") == LUA_TTABLE)
			options.schema = lua_gettop(L);
		break;
	case CATALOG_UNKNOWN:
		/* The frontend refuses it, so that its audit sees the attempt.
		 */
		flags |= UNKNOWN;
		break;
	case CATALOG_UNLISTED:
		break;
	}
	name.p = lua_tolstring(L, AT_NAME, &name.len);
	options.most = job.message - ENVELOPE_ROOM - name.len;
	args = encode_value(L, AT_ARGS, &options);
	if (options.schema && schema_check(L, options.schema, AT_ARGS) == -1)
		luaL_error(L, "tool '%s' was not called: %s", name.p,
		    lua_tostring(L, -1));
	wait_call(w, IMSG_CALL, name, args, lua_tonumber(L, AT_OPTIONS));
	return (branch_await(L, w, flags, tool_answered));
}

static int
tool_name_is_valid(const char *name, size_t len)
{
	size_t i;

	for (i = 0; i < len; i++)
		if ((unsigned char)name[i] < ' ' || name[i] == '\x7f' ||
		    (name[i] == '\xc2' && (unsigned char)name[i + 1] < 0xa0))
			return (0);
	return (len > 0 && len <= TOOL_NAME_MAX && scan_is_utf8(name, len));
}

static int
tool_start(lua_State *L, lua_KContext flags)
{
	struct wait here = { 0 };
	lua_Number timeout = 0;

	lua_settop(L, AT_OPTIONS);
	if (lua_type(L, AT_NAME) != LUA_TSTRING)
		luaL_error(L, "a tool's name must be a string, not %s",
		    luaL_typename(L, AT_NAME));
	if (!tool_name_is_valid(lua_tostring(L, AT_NAME),
		lua_rawlen(L, AT_NAME)))
		luaL_error(L,
		    "a tool's name must be 1 to %d bytes of UTF-8, with no "
		    "control character",
		    TOOL_NAME_MAX);
	if (lua_isnil(L, AT_ARGS)) {
		lua_newtable(L);
		lua_replace(L, AT_ARGS);
	}
	if (lua_istable(L, AT_OPTIONS)) {
		if (lua_getfield(L, AT_OPTIONS, "timeout") != LUA_TNIL) {
			if (!(lua_tonumber(L, -1) > 0))
				luaL_error(L,
				    "timeout must be seconds, above 0");
			timeout = lua_tonumber(L, -1);
		}
		lua_pop(L, 1);
	} else if (!lua_isnil(L, AT_OPTIONS) && !lua_istable(L, AT_ARGS))
		luaL_error(L,
		    "tool '%s' takes its arguments by name, in one table: "
		    "{name = value, ...}",
		    lua_tostring(L, AT_NAME));
	else if (!lua_isnil(L, AT_OPTIONS) && !(flags & RAISES))
		luaL_argerror(L, AT_OPTIONS, "{timeout = seconds} expected");
	lua_pushnumber(L, timeout);
	lua_replace(L, AT_OPTIONS);
	/* A call that cannot park is over before this function returns. */
	if (branch_to_park(L) == NULL)
		lua_pushlightuserdata(L, &here);
	else
		branch_new_wait(L);
	return (tool_resolve(L, flags));
}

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
	return (tool_start(L, 0));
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
	lua_replace(L, AT_NAME);
	return (tool_start(L, RAISES));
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
	return (1 + tool_new(L));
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
