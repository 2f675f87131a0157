/*
 * The program's own coroutines.  When a tool call in one parks its branch,
 * whoever resumed the coroutine yields too, and the program sees no yield.
 */

#include <lauxlib.h>
#include <lualib.h>

#include "branch.h"
#include "coro.h"

/* Lua 5.4.4 does not count the C stack across a close. */
#define CLOSES_NESTED_MAX 4

static lua_CFunction stock_status;

static lua_State *
coro_check(lua_State *L)
{
	luaL_argexpected(L, lua_isthread(L, 1), 1, "coroutine");
	return (lua_tothread(L, 1));
}

/* Whether it is running, or waits for another or for a tool. */
static int
coro_is_busy(lua_State *co)
{
	lua_Debug frame;

	return (BRANCH_OF(co) != NULL ||
	    (lua_status(co) == LUA_OK && lua_getstack(co, 0, &frame)));
}

static int
coro_has_failed(lua_State *co)
{
	return (lua_status(co) != LUA_OK && lua_status(co) != LUA_YIELD);
}

/* Closes its variables.  After an error, that is on top of its stack. */
static int
coro_reset(lua_State *L, lua_State *co)
{
	static int nested;
	int status;

	if (nested == CLOSES_NESTED_MAX)
		luaL_error(L, "C stack overflow in closing coroutines");
	nested++;
	status = lua_resetthread(co);
	nested--;
	return (status);
}

/* Fails with the error on top of the stack: wrap raises, resume returns it. */
static int
coro_fail(lua_State *L, int wrapped)
{
	if (wrapped)
		return (lua_error(L));
	lua_pushboolean(L, 0);
	lua_insert(L, -2);
	return (2);
}

static int coro_unparked(lua_State *L, int status, lua_KContext wrapped);

/* The stack holds the coroutine alone; its own holds count arguments. */
static int
coro_run(lua_State *L, int count, int wrapped)
{
	lua_State *co = lua_tothread(L, 1);
	int status;

	BRANCH_OF(co) = branch_to_park(L);
	status = lua_resume(co, L, count, &count);
	if (status == LUA_YIELD && branch_is_parked(BRANCH_OF(co)))
		return (lua_yieldk(L, 0, wrapped, coro_unparked));
	BRANCH_OF(co) = NULL;
	if (status != LUA_OK && status != LUA_YIELD) {
		if (wrapped && coro_has_failed(co))
			coro_reset(L, co);
		lua_xmove(co, L, 1);
		return (coro_fail(L, wrapped));
	}
	if (!lua_checkstack(L, count + 1)) {
		lua_pop(co, count);
		lua_pushliteral(L, "too many results to resume");
		return (coro_fail(L, wrapped));
	}
	lua_pushboolean(L, 1);
	lua_xmove(co, L, count);
	return (wrapped ? count : count + 1);
}

static int
coro_unparked(lua_State *L, int status, lua_KContext wrapped)
{
	return (coro_run(L, 0, wrapped));
}

static int
coro_start(lua_State *L, int wrapped)
{
	lua_State *co = coro_check(L);
	int count = lua_gettop(L) - 1;

	if (coro_is_busy(co))
		lua_pushliteral(L, "cannot resume non-suspended coroutine");
	else if (coro_has_failed(co) ||
	    (lua_status(co) == LUA_OK && lua_gettop(co) == 0))
		lua_pushliteral(L, "cannot resume dead coroutine");
	else if (!lua_checkstack(co, count))
		lua_pushliteral(L, "too many arguments to resume");
	else {
		lua_xmove(L, co, count);
		return (coro_run(L, count, wrapped));
	}
	return (coro_fail(L, wrapped));
}

static int
coro_resume(lua_State *L)
{
	return (coro_start(L, 0));
}

static int
coro_wrapped(lua_State *L)
{
	lua_pushvalue(L, lua_upvalueindex(1));
	lua_insert(L, 1);
	return (coro_start(L, 1));
}

static int
coro_wrap(lua_State *L)
{
	lua_State *co;

	luaL_checktype(L, 1, LUA_TFUNCTION);
	co = lua_newthread(L);
	lua_pushvalue(L, 1);
	lua_xmove(L, co, 1);
	lua_pushcclosure(L, coro_wrapped, 1);
	return (1);
}

static int
coro_status(lua_State *L)
{
	lua_State *co = coro_check(L);

	if (co == L || !coro_is_busy(co))
		return (stock_status(L));
	lua_pushliteral(L, "normal");
	return (1);
}

static int
coro_close(lua_State *L)
{
	lua_State *co = coro_check(L);

	if (coro_is_busy(co))
		luaL_error(L, "cannot close a %s coroutine",
		    co == L ? "running" : "normal");
	if (coro_reset(L, co) == LUA_OK) {
		lua_pushboolean(L, 1);
		return (1);
	}
	lua_xmove(co, L, 1);
	return (coro_fail(L, 0));
}

void
coro_open(lua_State *L)
{
	static const luaL_Reg functions[] = { { "resume", coro_resume },
		{ "wrap", coro_wrap }, { "status", coro_status },
		{ "close", coro_close }, { NULL, NULL } };

	luaL_requiref(L, LUA_COLIBNAME, luaopen_coroutine, 1);
	lua_getfield(L, -1, "status");
	stock_status = lua_tocfunction(L, -1);
	lua_pop(L, 1);
	luaL_setfuncs(L, functions, 0);
	lua_pop(L, 1);
}
