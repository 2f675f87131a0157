/* The helpers in table that reduce a list to a number. */

#include <math.h>

#include "access.h"
#include "args.h"
#include "modules.h"
#include "table_key.h"

/* Neumaier's sum: what each addition rounds away is kept, and added last. */
struct total {
	double sum, lost;
};

static void
table_stats_add(struct total *total, double term)
{
	double sum = total->sum + term;

	if (fabs(total->sum) >= fabs(term))
		total->lost += (total->sum - sum) + term;
	else
		total->lost += (term - sum) + total->sum;
	total->sum = sum;
}

/* Pushes a term, which may be a CSV cell.  Returns 0 if there is none. */
static int
table_stats_push_term(lua_State *L, lua_Integer item)
{
	int type = lua_rawgeti(L, KEY_RESULTS, item);
	struct span text = access_string(L, -1);

	if (access_absent(L, -1) || (type == LUA_TSTRING && text.len == 0))
		return (0);
	if (type != LUA_TNUMBER &&
	    lua_stringtonumber(L, text.p) != text.len + 1)
		args_fail(L, "item %I gives %s, which is not a number", item,
		    args_kind(L, KEY_STATE + 1));
	return (1);
}

static int
table_stats_sum_finish(lua_State *L, lua_Integer count)
{
	struct total total = { 0, 0 };
	lua_Integer whole = 0, next, i;
	int exact = 1;

	for (i = 1; i <= count; i++, lua_settop(L, KEY_STATE)) {
		if (!table_stats_push_term(L, i))
			continue;
		if (lua_isinteger(L, -1) &&
		    !__builtin_add_overflow(whole, lua_tointeger(L, -1), &next))
			whole = next;
		else {
			table_stats_add(&total, lua_tonumber(L, -1));
			exact = 0;
		}
	}
	table_stats_add(&total, whole);
	if (exact)
		lua_pushinteger(L, whole);
	else
		lua_pushnumber(L,
		    total.sum + (isfinite(total.sum) ? total.lost : 0));
	return (1);
}

static int
table_stats_sum(lua_State *L)
{
	return (table_key_apply(L, 0, table_stats_sum_finish));
}

const luaL_Reg table_stats_functions[] = {
	{ "sum", table_stats_sum },
	{ "sum_by", table_stats_sum },
	{ NULL, NULL },
};
