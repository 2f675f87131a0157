/* The hex module. */

#include "args.h"
#include "digits.h"
#include "modules.h"

static int
hex_encode(lua_State *L)
{
	struct span text;
	luaL_Buffer out;
	size_t i;

	if (lua_type(L, 1) == LUA_TNUMBER)
		args_fail(L,
		    "expected a string; for a number use "
		    "string.format(\"%%x\", n)");
	text = args_text(L, 1);
	luaL_buffinit(L, &out);
	for (i = 0; i < text.len; i++)
		digits_add_hex(&out, text.p[i], "0123456789abcdef");
	luaL_pushresult(&out);
	return (1);
}

static int
hex_decode(lua_State *L)
{
	return (digits_decode(L, args_text(L, 1), digits_hex_value, 4));
}

const luaL_Reg hex_functions[] = {
	{ "decode", hex_decode },
	{ "encode", hex_encode },
	{ NULL, NULL },
};
