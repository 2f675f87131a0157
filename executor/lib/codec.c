/* Bytes as text and back: base64, hex, and a URL's percent escapes. */

#include <ctype.h>
#include <string.h>

#include "args.h"
#include "modules.h"
#include "access.h"

static const char codec_base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static int
codec_base64_encode(lua_State *L)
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
			    codec_base64_digits[bits >> (count - 6) & 63]);
	}
	if (count > 0) {
		luaL_addchar(&out,
		    codec_base64_digits[bits << (6 - count) & 63]);
		luaL_addstring(&out, count == 2 ? "==" : "=");
	}
	luaL_pushresult(&out);
	return (1);
}

/* In the standard alphabet or the one for URLs, or -1. */
static int
codec_base64_value(unsigned char c)
{
	if (isupper(c))
		return (c - 'A');
	if (islower(c))
		return (c - 'a' + 26);
	if (isdigit(c))
		return (c - '0' + 52);
	return (c == '+' || c == '-' ? 62 : c == '/' || c == '_' ? 63 : -1);
}

static int
codec_hex_value(unsigned char c)
{
	return (isdigit(c)  ? c - '0' :
		isxdigit(c) ? tolower(c) - 'a' + 10 :
			      -1);
}

/* Decodes digits of so many bits each, with any white space between them. */
static int
codec_decode(lua_State *L, struct span text, int (*value_of)(unsigned char),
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
		if ((count += width) >= 8)
			luaL_addchar(&out, bits >> (count -= 8));
	}
	if (count == width)
		args_fail(L, "the text is cut short: one digit is left over");
	luaL_pushresult(&out);
	return (1);
}

static int
codec_base64_decode(lua_State *L)
{
	struct span text = args_text(L, 1);

	while (text.len > 0 &&
	    (text.p[text.len - 1] == '=' ||
		isspace((unsigned char)text.p[text.len - 1])))
		text.len--;
	return (codec_decode(L, text, codec_base64_value, 6));
}

static void
codec_add_hex(luaL_Buffer *out, unsigned char byte, const char *digits)
{
	luaL_addchar(out, digits[byte >> 4]);
	luaL_addchar(out, digits[byte & 15]);
}

static int
codec_hex_encode(lua_State *L)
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
		codec_add_hex(&out, text.p[i], "0123456789abcdef");
	luaL_pushresult(&out);
	return (1);
}

static int
codec_hex_decode(lua_State *L)
{
	return (codec_decode(L, args_text(L, 1), codec_hex_value, 4));
}

/* Replaces the scalar on top of the stack with its escaped text. */
static void
codec_escape(lua_State *L)
{
	struct span text;
	luaL_Buffer out;
	unsigned char c;

	if (!lua_isstring(L, -1) && !lua_isboolean(L, -1))
		args_fail(L, "cannot put %s in a URL", args_kind(L, -1));
	text = data_push_text(L, -1);
	luaL_buffinit(L, &out);
	for (; text.len > 0; text.len--) {
		c = *text.p++;
		if (isalnum(c) || (c != '\0' && strchr("-._~", c) != NULL))
			luaL_addchar(&out, c);
		else {
			luaL_addchar(&out, '%');
			codec_add_hex(&out, c, "0123456789ABCDEF");
		}
	}
	luaL_pushresult(&out);
	lua_replace(L, -3);
	lua_pop(L, 1);
}

/* A table becomes a query string, in which a list repeats its name. */
static int
codec_url_encode(lua_State *L)
{
	enum {
		QUERY = 1,
		KEYS,
		NAME,
		VALUE,
		PAIRS
	};
	lua_Integer i, j, keys, values, count = 0;
	int many;

	lua_settop(L, QUERY);
	if (!lua_istable(L, QUERY)) {
		codec_escape(L);
		return (1);
	}
	keys = data_push_keys(L, QUERY);
	lua_settop(L, VALUE);
	lua_newtable(L);
	for (i = 1; i <= keys; i++) {
		lua_rawgeti(L, KEYS, i);
		lua_pushvalue(L, -1);
		lua_gettable(L, QUERY);
		lua_replace(L, VALUE);
		codec_escape(L);
		lua_replace(L, NAME);
		if (data_absent(L, VALUE))
			continue;
		many = data_is_list(L, VALUE);
		values = many ? luaL_len(L, VALUE) : 1;
		for (j = 1; j <= values; j++) {
			lua_pushvalue(L, NAME);
			lua_pushliteral(L, "=");
			if (many)
				lua_geti(L, VALUE, j);
			else
				lua_pushvalue(L, VALUE);
			codec_escape(L);
			lua_concat(L, 3);
			lua_rawseti(L, PAIRS, ++count);
		}
	}
	data_join(L, "&");
	return (1);
}

static int
codec_url_decode(lua_State *L)
{
	struct span text = args_text(L, 1);
	luaL_Buffer out;
	size_t i;
	int high, low;

	luaL_buffinit(L, &out);
	for (i = 0; i < text.len; i++)
		/* A Lua string ends in a NUL, which is no digit. */
		if (text.p[i] == '%' &&
		    (high = codec_hex_value(text.p[i + 1])) != -1 &&
		    (low = codec_hex_value(text.p[i + 2])) != -1) {
			luaL_addchar(&out, high << 4 | low);
			i += 2;
		} else
			luaL_addchar(&out, text.p[i] == '+' ? ' ' : text.p[i]);
	luaL_pushresult(&out);
	return (1);
}

const luaL_Reg codec_base64_functions[] = {
	{ "decode", codec_base64_decode },
	{ "encode", codec_base64_encode },
	{ NULL, NULL },
};

const luaL_Reg codec_hex_functions[] = {
	{ "decode", codec_hex_decode },
	{ "encode", codec_hex_encode },
	{ NULL, NULL },
};

const luaL_Reg codec_url_functions[] = {
	{ "decode", codec_url_decode },
	{ "encode", codec_url_encode },
	{ NULL, NULL },
};
