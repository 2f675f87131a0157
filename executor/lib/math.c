/* Additions to math. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "args.h"
#include "modules.h"

#define DIGITS_MAX 300

/* Halves go away from zero, and 1.005 is a half although no double is. */
static int
math_round(lua_State *L)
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

const luaL_Reg math_functions[] = {
	{ "round", math_round },
	{ NULL, NULL },
};
