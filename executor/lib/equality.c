/*
 * Equality by value.  Equal values get the same number; a table's comes from
 * the numbers of its keys and values, so that each table is read only once.
 */

#include <math.h>

#include "access.h"
#include "args.h"
#include "equality.h"
#include "scan.h"
#include "sort.h"

/* Numbers that need no look-up. */
enum {
	EQUALITY_OPEN, /* a table that is being read */
	EQUALITY_NULL,
	EQUALITY_NAN,
	EQUALITY_FIRST
};

/* What equality_open pushes. */
enum {
	EQUALITY_BY_VALUE,    /* from a scalar, or a table's identity */
	EQUALITY_BY_CONTENTS, /* from a table's sorted members, as a string */
	EQUALITY_LAST	      /* the last number given */
};

struct member {
	lua_Integer key, value;
};

static lua_Integer equality_walk(lua_State *L, int memory, int depth);

/* Pushes the memory of one comparison, and returns its index. */
int
equality_open(lua_State *L)
{
	lua_newtable(L);
	lua_newtable(L);
	lua_pushinteger(L, EQUALITY_FIRST);
	return (lua_gettop(L) - EQUALITY_LAST);
}

/* Pops a key, and returns its number in a table, which gets it if it is new. */
static lua_Integer
equality_intern(lua_State *L, int memory, int table)
{
	lua_Integer number;

	lua_pushvalue(L, -1);
	if (lua_rawget(L, memory + table) != LUA_TNIL) {
		number = lua_tointeger(L, -1);
		lua_pop(L, 2);
		return (number);
	}
	lua_pop(L, 1);
	number = lua_tointeger(L, memory + EQUALITY_LAST) + 1;
	lua_pushinteger(L, number);
	lua_copy(L, -1, memory + EQUALITY_LAST);
	lua_rawset(L, memory + table);
	return (number);
}

static int
equality_compare(size_t a, size_t b, const void *context)
{
	const struct member *members = context;

	return ((members[a].key > members[b].key) -
	    (members[a].key < members[b].key));
}

/* The number of the table on top.  A null member is the same as none. */
static lua_Integer
equality_contents(lua_State *L, int memory, int depth)
{
	struct member *members, *sorted;
	size_t room = 0, count = 0, *order, i;
	int table = lua_gettop(L);
	lua_Integer number;

	for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
		room++;
	members = access_scratch(L, room, 2 * sizeof(*members));
	sorted = members + room;
	for (lua_pushnil(L); count < room && lua_next(L, table);) {
		members[count].value = equality_walk(L, memory, depth);
		if (members[count].value == EQUALITY_NULL &&
		    !lua_isinteger(L, -1))
			continue;
		lua_pushvalue(L, -1);
		members[count++].key = equality_walk(L, memory, depth);
	}
	order = sort_places(L, count, equality_compare, members);
	for (i = 0; i < count; i++)
		sorted[i] = members[order[i]];
	lua_pushlstring(L, (char *)sorted, count * sizeof(*sorted));
	number = equality_intern(L, memory, EQUALITY_BY_CONTENTS);
	lua_settop(L, table);
	return (number);
}

static void
equality_note(lua_State *L, int memory, lua_Integer number)
{
	lua_pushvalue(L, -1);
	lua_pushinteger(L, number);
	lua_rawset(L, memory + EQUALITY_BY_VALUE);
}

static lua_Integer
equality_table(lua_State *L, int memory, int depth)
{
	lua_Integer number;
	int known;

	luaL_checkstack(L, LUA_MINSTACK, NULL);
	lua_pushvalue(L, -1);
	known = lua_rawget(L, memory + EQUALITY_BY_VALUE) != LUA_TNIL;
	number = lua_tointeger(L, -1);
	lua_pop(L, 1);
	if (known && number == EQUALITY_OPEN)
		args_fail(L, "a table contains itself; compare by an id");
	if (known)
		return (number);
	if (depth > SCAN_DEPTH)
		args_fail(L, "a value nests more than %d deep", SCAN_DEPTH);
	equality_note(L, memory, EQUALITY_OPEN);
	number = equality_contents(L, memory, depth + 1);
	equality_note(L, memory, number);
	return (number);
}

/* Pops a value and returns its number. */
static lua_Integer
equality_walk(lua_State *L, int memory, int depth)
{
	lua_Integer number;

	if (access_absent(L, -1))
		number = EQUALITY_NULL;
	else if (lua_istable(L, -1))
		number = equality_table(L, memory, depth);
	else if (lua_type(L, -1) == LUA_TNUMBER && isnan(lua_tonumber(L, -1)))
		number = EQUALITY_NAN;
	else
		return (equality_intern(L, memory, EQUALITY_BY_VALUE));
	lua_pop(L, 1);
	return (number);
}

lua_Integer
equality_number(lua_State *L, int memory, int at)
{
	lua_pushvalue(L, at);
	return (equality_walk(L, memory, 0));
}
