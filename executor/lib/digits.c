/* Bytes as digits and back, for the base64, hex and url modules. */

#include <ctype.h>

#include "args.h"
#include "digits.h"

int
digits_hex_value(unsigned char c)
{
	if (isdigit(c))
		return (c - '0');
	if (isxdigit(c))
		return (tolower(c) - 'a' + 10);
	return (-1);
}

void
digits_add_hex(luaL_Buffer *out, unsigned char byte, const char *alphabet)
{
	luaL_addchar(out, alphabet[byte >> 4]);
	luaL_addchar(out, alphabet[byte & 15]);
}

int
digits_decode(lua_State *L, struct span text, int (*value_of)(unsigned char),
    unsigned int width)
{
	unsigned int bits = 0, count = 0;
	luaL_Buffer out;
	size_t i;
	int value;

	luaL_buffinit(L, &out);
	for (i = 0; i < text.len; i++) {
		if (isspace((unsigned char)text.p[i]))
			continue;
		if ((value = value_of(text.p[i])) == -1)
			args_fail(L, "byte %I is no %s digit, at %s",
			    (lua_Integer)i + 1, width == 4 ? "hex" : "base64",
			    args_sample(L,
				(struct span){ text.p + i, text.len - i }));
		bits = bits << width | value;
		count += width;
		if (count >= 8) {
			count -= 8;
			luaL_addchar(&out, bits >> count);
		}
	}
	if (count == width)
		args_fail(L, "the text is cut short: one digit is left over");
	luaL_pushresult(&out);
	return (1);
}
