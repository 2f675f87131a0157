/* The targets in the executor.  Their properties are in guest.lua. */

#include <err.h>
#include <stdlib.h>

#include <lauxlib.h>
#include <lualib.h>

#include "fuzz.h"
#include "guest.h"
#include "modules.h"
#include "scan.h"
#include "value.h"

static int
is_json(lua_State *L)
{
	int flags = lua_toboolean(L, 2) ? SCAN_COMPACT : 0;
	struct span text;

	text.p = luaL_checklstring(L, 1, &text.len);
	lua_pushboolean(L, scan_check(&text, flags, NULL) == 0);
	return (1);
}

static void
add_module(lua_State *L, const char *name, const luaL_Reg *functions)
{
	lua_newtable(L);
	luaL_setfuncs(L, functions, 0);
	lua_setglobal(L, name);
}

static lua_State *
new_state(void)
{
	const char *top = getenv("TEST_SRCDIR");
	lua_State *L;

	REQUIRE(top != NULL && (L = luaL_newstate()) != NULL);
	value_open(L);
	luaL_openlibs(L);
	luaL_requiref(L, "json", json_open, 1);
	add_module(L, "csv", csv_functions);
	add_module(L, "time", time_functions);
	lua_register(L, "is_json", is_json);
	if (luaL_dofile(L,
		lua_pushfstring(L, "%s/regress/fuzz/guest.lua", top)))
		errx(2, "%s", lua_tostring(L, -1));
	lua_settop(L, 0);
	return (L);
}

static void
check_property(const char *name, struct span input)
{
	static lua_State *L;

	if (L == NULL)
		L = new_state();
	lua_getglobal(L, name);
	lua_pushlstring(L, input.p, input.len);
	if (lua_pcall(L, 1, 0, 0) != LUA_OK)
		fuzz_fail(name, 0, lua_tostring(L, -1));
}

static void
target_json(struct span input)
{
	check_property("check_json", input);
}

static void
target_csv(struct span input)
{
	check_property("check_csv", input);
}

static void
target_date(struct span input)
{
	fuzz_date(input);
	check_property("check_date", input);
}

const struct fuzz_target fuzz_targets[] = {
	{ "csv", target_csv },
	{ "date", target_date },
	{ "json", target_json },
	{ NULL, NULL },
};
