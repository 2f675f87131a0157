/* Arithmetic that comes out as people expect: table.sum and math.round. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "args.h"
#include "access.h"
#include "table_key.h"
#include "modules.h"

#define DIGITS_MAX 300

/* Neumaier's sum: what each addition rounds away is kept, and added last. */
struct total {
	double sum, lost;
};

static void
number_add(struct total *total, double term)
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
number_push_term(lua_State *L, lua_Integer item)
{
	int type = lua_rawgeti(L, KEY_RESULTS, item);
	struct span text = data_string(L, -1);

	if (data_absent(L, -1) || (type == LUA_TSTRING && text.len == 0))
		return (0);
	if (type != LUA_TNUMBER &&
	    lua_stringtonumber(L, text.p) != text.len + 1)
		args_fail(L, "item %I gives %s, which is not a number", item,
		    args_kind(L, KEY_STATE + 1));
	return (1);
}

static int
number_sum_finish(lua_State *L, lua_Integer count)
{
	struct total total = { 0, 0 };
	lua_Integer whole = 0, next, i;
	int exact = 1;

	for (i = 1; i <= count; i++, lua_settop(L, KEY_STATE)) {
		if (!number_push_term(L, i))
			continue;
		if (lua_isinteger(L, -1) &&
		    !__builtin_add_overflow(whole, lua_tointeger(L, -1), &next))
			whole = next;
		else {
			number_add(&total, lua_tonumber(L, -1));
			exact = 0;
		}
	}
	number_add(&total, whole);
	if (exact)
		lua_pushinteger(L, whole);
	else
		lua_pushnumber(L,
		    total.sum + (isfinite(total.sum) ? total.lost : 0));
	return (1);
}

int
number_sum(lua_State *L)
{
	return (key_apply(L, 0, number_sum_finish));
}

/* Halves go away from zero, and 1.005 is a half although no double is. */
int
number_round(lua_State *L)
{
	lua_Number value = luaL_checknumber(L, 1), scale, scaled;
	lua_Integer digits = luaL_optinteger(L, 2, 0), whole;
	char decimal[32];

	if (digits < -DIGITS_MAX || digits > DIGITS_MAX)
		args_fail(L, "digits must be from -%d to %d", DIGITS_MAX,
		    DIGITS_MAX);
	if (lua_isinteger(L, 1) && digits >= 0) {
		lua_settop(L, 1);
		return (1);
	}
	scale = pow(10, llabs(digits));
	scaled = digits < 0 ? value / scale : value * scale;
	if (digits > 0 && fabs(scaled) < 1e14) {
		snprintf(decimal, sizeof(decimal), "%.15g", scaled);
		scaled = strtod(decimal, NULL);
	}
	/* Beyond this a double has no fraction.  Adding 0 turns -0 into 0. */
	if (fabs(scaled) < 0x1p52)
		value = 0.0 +
		    (digits < 0 ? round(scaled) * scale :
				  round(scaled) / scale);
	if (digits <= 0 && lua_numbertointeger(value, &whole))
		lua_pushinteger(L, whole);
	else
		lua_pushnumber(L, value);
	return (1);
}
