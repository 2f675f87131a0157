/* The helpers in table that pick from a list or reshape it. */

#include "args.h"
#include "access.h"
#include "table_key.h"
#include "modules.h"
#include "equality.h"
#include "scan.h"
#include "value.h"

static void
list_copy(lua_State *L, int from, lua_Integer first, lua_Integer last, int to)
{
	for (; first <= last; first++) {
		lua_rawgeti(L, from, first);
		data_add(L, to);
	}
}

static int
list_passed(lua_State *L, lua_Integer i)
{
	int truth;

	lua_rawgeti(L, KEY_RESULTS, i);
	truth = data_truthy(L, -1);
	lua_pop(L, 1);
	return (truth);
}

static int
list_map_finish(lua_State *L, lua_Integer count)
{
	lua_pushvalue(L, KEY_RESULTS);
	return (1);
}

static int
list_map(lua_State *L)
{
	return (key_apply(L, KEY_NEEDED, list_map_finish));
}

static int
list_filter_finish(lua_State *L, lua_Integer count)
{
	lua_Integer i;

	value_new_array(L, 0);
	for (i = 1; i <= count; i++)
		if (list_passed(L, i))
			list_copy(L, KEY_LIST, i, i, KEY_STATE + 1);
	return (1);
}

static int
list_filter(lua_State *L)
{
	return (key_apply(L, KEY_TEST, list_filter_finish));
}

static int
list_find_finish(lua_State *L, lua_Integer last)
{
	if (!list_passed(L, last)) {
		lua_pushnil(L);
		return (1);
	}
	lua_rawgeti(L, KEY_LIST, last);
	return (1);
}

static int
list_find(lua_State *L)
{
	return (key_apply(L, KEY_NEEDED | KEY_TEST | KEY_UNTIL_TRUE,
	    list_find_finish));
}

static int
list_any_finish(lua_State *L, lua_Integer last)
{
	lua_pushboolean(L, list_passed(L, last));
	return (1);
}

static int
list_any(lua_State *L)
{
	return (key_apply(L, KEY_TEST | KEY_UNTIL_TRUE, list_any_finish));
}

static int
list_all_finish(lua_State *L, lua_Integer last)
{
	lua_pushboolean(L, last == 0 || list_passed(L, last));
	return (1);
}

static int
list_all(lua_State *L)
{
	return (key_apply(L, KEY_TEST | KEY_UNTIL_FALSE, list_all_finish));
}

static int
list_count_finish(lua_State *L, lua_Integer count)
{
	lua_Integer passed = 0;

	while (count > 0)
		passed += list_passed(L, count--);
	lua_pushinteger(L, passed);
	return (1);
}

/* With no test, it counts what pairs gives, of any table. */
static int
list_count(lua_State *L)
{
	lua_Integer count = 0;

	if (!lua_isnoneornil(L, 2))
		return (key_apply(L, KEY_TEST, list_count_finish));
	args_table(L, 1);
	for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1))
		count++;
	lua_pushinteger(L, count);
	return (1);
}

static int
list_unique_finish(lua_State *L, lua_Integer count)
{
	int memory = same_open(L), seen, result;
	lua_Integer number, i;

	lua_newtable(L);
	seen = lua_gettop(L);
	value_new_array(L, 0);
	result = lua_gettop(L);
	for (i = 1; i <= count; i++, lua_settop(L, result)) {
		lua_rawgeti(L, KEY_RESULTS, i);
		number = same_number(L, memory, -1);
		if (lua_rawgeti(L, seen, number) != LUA_TNIL)
			continue;
		lua_pushboolean(L, 1);
		lua_rawseti(L, seen, number);
		list_copy(L, KEY_LIST, i, i, result);
	}
	return (1);
}

static int
list_unique(lua_State *L)
{
	return (key_apply(L, 0, list_unique_finish));
}

static int
list_contains(lua_State *L)
{
	lua_Integer count = value_check_list(L, 1), wanted = 0, i;
	int memory = 0, found = 0;

	lua_settop(L, 2);
	if (lua_isfunction(L, 2))
		return (list_any(L));
	if (lua_istable(L, 2)) {
		memory = same_open(L);
		wanted = same_number(L, memory, 2);
	}
	for (i = 1; i <= count && !found; i++) {
		if (lua_rawgeti(L, 1, i) == LUA_TTABLE && memory != 0)
			found = same_number(L, memory, -1) == wanted;
		else
			found = lua_rawequal(L, -1, 2) ||
			    (data_absent(L, 2) && data_absent(L, -1));
		lua_pop(L, 1);
	}
	lua_pushboolean(L, found);
	return (1);
}

static int
list_extend(lua_State *L)
{
	int arg;

	value_check_list(L, 1);
	for (arg = 2; arg == 2 || arg <= lua_gettop(L); arg++)
		list_copy(L, arg, 1, value_check_list(L, arg), 1);
	lua_settop(L, 1);
	return (1);
}

static int
list_slice(lua_State *L)
{
	lua_Integer count = value_check_list(L, 1);
	lua_Integer first = luaL_optinteger(L, 2, 1);
	lua_Integer last = luaL_optinteger(L, 3, -1);

	if (first < 0)
		first += count + 1;
	if (last < 0)
		last += count + 1;
	value_new_array(L, 0);
	list_copy(L, 1, first < 1 ? 1 : first, last > count ? count : last,
	    lua_gettop(L));
	return (1);
}

static int
list_chunk(lua_State *L)
{
	lua_Integer count = value_check_list(L, 1), done, part;
	lua_Integer size = luaL_checkinteger(L, 2);

	if (size < 1)
		args_fail(L, "the size must be at least 1");
	lua_settop(L, 2);
	value_new_array(L, 0);
	for (done = 0; done < count; done += part) {
		part = count - done < size ? count - done : size;
		value_new_array(L, 0);
		list_copy(L, 1, done + 1, done + part, 4);
		data_add(L, 3);
	}
	return (1);
}

static int
list_reverse(lua_State *L)
{
	lua_Integer i = value_check_list(L, 1);

	lua_settop(L, 1);
	value_new_array(L, 0);
	for (; i > 0; i--)
		list_copy(L, 1, i, i, 2);
	return (1);
}

/* Pops a list, whose items go to the list at index 2. */
static void
list_spread(lua_State *L, lua_Integer count, lua_Number levels, int depth)
{
	lua_Integer inner, i;

	if (depth > SCAN_DEPTH)
		args_fail(L,
		    "a list contains itself, or nests more than %d deep",
		    SCAN_DEPTH);
	luaL_checkstack(L, LUA_MINSTACK, NULL);
	for (i = 1; i <= count; i++)
		if (lua_rawgeti(L, -1, i) == LUA_TTABLE && depth < levels &&
		    (inner = value_array_length(L, -1)) != -1)
			list_spread(L, inner, levels, depth + 1);
		else
			data_add(L, 2);
	lua_pop(L, 1);
}

static int
list_flatten(lua_State *L)
{
	lua_Integer count = value_check_list(L, 1);
	lua_Number levels = luaL_optnumber(L, 2, 1);

	lua_settop(L, 1);
	value_new_array(L, 0);
	lua_pushvalue(L, 1);
	list_spread(L, count, levels, 0);
	return (1);
}

/* The stack is the list, the function, the length and the value so far. */
static int
list_reduce_resume(lua_State *L, int status, lua_KContext i)
{
	while (i < lua_tointeger(L, 3)) {
		lua_pushvalue(L, 2);
		lua_insert(L, -2);
		lua_rawgeti(L, 1, ++i);
		lua_callk(L, 2, 1, i, list_reduce_resume);
	}
	return (1);
}

static int
list_reduce(lua_State *L)
{
	lua_Integer count = value_check_list(L, 1);
	int unseeded = lua_isnone(L, 3);

	value_check_callable(L, 2);
	if (unseeded)
		lua_rawgeti(L, 1, 1);
	lua_settop(L, 3);
	lua_pushinteger(L, count);
	lua_insert(L, 3);
	return (list_reduce_resume(L, LUA_OK, unseeded));
}

const luaL_Reg list_functions[] = {
	{ "all", list_all },
	{ "any", list_any },
	{ "chunk", list_chunk },
	{ "contains", list_contains },
	{ "count", list_count },
	{ "extend", list_extend },
	{ "filter", list_filter },
	{ "find", list_find },
	{ "flatten", list_flatten },
	{ "map", list_map },
	{ "reduce", list_reduce },
	{ "reverse", list_reverse },
	{ "slice", list_slice },
	{ "unique", list_unique },
	{ NULL, NULL },
};
