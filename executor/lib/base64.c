/* The base64 module. */

#include <ctype.h>

#include "args.h"
#include "digits.h"
#include "modules.h"

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static int
base64_encode(lua_State *L)
{
	struct span text = args_text(L, 1);
	unsigned int bits = 0, count = 0;
	luaL_Buffer out;
	size_t i;

	luaL_buffinit(L, &out);
	for (i = 0; i < text.len; i++) {
		bits = bits << 8 | (unsigned char)text.p[i];
		for (count += 8; count >= 6; count -= 6)
			luaL_addchar(&out,
			    base64_digits[bits >> (count - 6) & 63]);
	}
	if (count > 0) {
		luaL_addchar(&out, base64_digits[bits << (6 - count) & 63]);
		luaL_addstring(&out, count == 2 ? "==" : "=");
	}
	luaL_pushresult(&out);
	return (1);
}

/* In the standard alphabet or the one for URLs, or -1. */
static int
base64_value(unsigned char c)
{
	if (isupper(c))
		return (c - 'A');
	if (islower(c))
		return (c - 'a' + 26);
	if (isdigit(c))
		return (c - '0' + 52);
	if (c == '+' || c == '-')
		return (62);
	if (c == '/' || c == '_')
		return (63);
	return (-1);
}

static int
base64_decode(lua_State *L)
{
	struct span text = args_text(L, 1);

	while (text.len > 0 &&
	    (text.p[text.len - 1] == '=' ||
		isspace((unsigned char)text.p[text.len - 1])))
		text.len--;
	return (digits_decode(L, text, base64_value, 6));
}

const luaL_Reg base64_functions[] = {
	{ "decode", base64_decode },
	{ "encode", base64_encode },
	{ NULL, NULL },
};
