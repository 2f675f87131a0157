/* The targets in the executor.  Their properties are in guest.lua. */

#include <err.h>
#include <stdlib.h>

#include <lauxlib.h>
#include <lualib.h>

#include "fuzz.h"
#include "guest.h"
#include "modules.h"
#include "scan.h"
#include "tzif.h"
#include "value.h"
#include "zone.h"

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
	add_module(L, "number", math_functions);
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

/* The targets have no engine to ask. */
int
zone_fetch(lua_State *L, struct span name)
{
	lua_pushliteral(L, "there is no such zone");
	return (-1);
}

static void
check_zone(const struct tzif *zone)
{
	struct local_time local;
	int64_t utc, again;

	for (utc = -99999999999; utc < 99999999999;
	     utc += llabs(utc) / 4 + 86399) {
		local = tzif_at(zone, utc);
		REQUIRE(abs(local.offset) <= TZRULE_OFFSET_MAX);
		REQUIRE(memchr(local.name, '\0', sizeof(local.name)) != NULL);
		again = tzif_to_utc(zone, utc + local.offset);
		REQUIRE(llabs(again - utc) <= 2 * TZRULE_OFFSET_MAX);
	}
}

/* The input is a zone's file, or the rule at its end. */
static void
target_zone(struct span input)
{
	struct tzif zone;

	if (tzif_open(&zone, input) == NULL)
		check_zone(&zone);
	tzif_fixed(&zone, 0);
	if (tzrule_parse(&zone.rule, input) == 0)
		check_zone(&zone);
}

static void
target_number(struct span input)
{
	check_property("check_number", input);
}

const struct fuzz_target fuzz_targets[] = {
	{ "csv", target_csv },
	{ "date", target_date },
	{ "json", target_json },
	{ "number", target_number },
	{ "zone", target_zone },
	{ NULL, NULL },
};
