/* Additions to utf8, by those calls of utf8proc that allocate nothing. */

#include <utf8proc.h>

#include "args.h"
#include "modules.h"
#include "utf8_index.h"

#define DECOMPOSED_MAX 8 /* code points; no canonical form has more than 4 */
#define SHARP_S 0xdf
#define CAPITAL_SIGMA 0x3a3
#define FINAL_SIGMA 0x3c2

/* Latin letters that Unicode does not decompose. */
static const struct {
	utf8proc_int32_t code;
	char plain[4];
} utf8_letters[] = { { 0xc6, "AE" }, { 0xd0, "D" }, { 0xd8, "O" },
	{ 0xde, "Th" }, { 0xdf, "ss" }, { 0xe6, "ae" }, { 0xf0, "d" },
	{ 0xf8, "o" }, { 0xfe, "th" }, { 0x110, "D" }, { 0x111, "d" },
	{ 0x126, "H" }, { 0x127, "h" }, { 0x131, "i" }, { 0x141, "L" },
	{ 0x142, "l" }, { 0x152, "OE" }, { 0x153, "oe" } };

/* Takes one character from valid text. */
static utf8proc_int32_t
utf8_next(struct span *text)
{
	utf8proc_int32_t code;
	utf8proc_ssize_t len;

	len = utf8proc_iterate((const utf8proc_uint8_t *)text->p, text->len,
	    &code);
	text->p += len;
	text->len -= len;
	return (code);
}

static void
utf8_add(luaL_Buffer *out, utf8proc_int32_t code)
{
	utf8proc_uint8_t bytes[4];

	luaL_addlstring(out, (char *)bytes, utf8proc_encode_char(code, bytes));
}

static int
utf8_is_cased(utf8proc_int32_t code)
{
	return (utf8proc_tolower(code) != utf8proc_toupper(code));
}

static int
utf8_lower(lua_State *L)
{
	struct span text = args_utf8(L, 1), ahead;
	utf8proc_int32_t code, before;
	luaL_Buffer out;

	luaL_buffinit(L, &out);
	for (before = ' '; text.len > 0; before = code) {
		code = utf8_next(&text);
		ahead = text;
		if (code == CAPITAL_SIGMA && utf8_is_cased(before) &&
		    (ahead.len == 0 || !utf8_is_cased(utf8_next(&ahead))))
			utf8_add(&out, FINAL_SIGMA);
		else
			utf8_add(&out, utf8proc_tolower(code));
	}
	luaL_pushresult(&out);
	return (1);
}

static int
utf8_upper(lua_State *L)
{
	struct span text = args_utf8(L, 1);
	utf8proc_int32_t code;
	luaL_Buffer out;

	luaL_buffinit(L, &out);
	while (text.len > 0)
		if ((code = utf8_next(&text)) == SHARP_S)
			luaL_addstring(&out, "SS");
		else
			utf8_add(&out, utf8proc_toupper(code));
	luaL_pushresult(&out);
	return (1);
}

/* Marks outside this block are part of a letter, as in Hindi or Japanese. */
static int
utf8_is_accent(utf8proc_int32_t code)
{
	return (code >= 0x300 && code <= 0x36f);
}

static void
utf8_add_plain(luaL_Buffer *out, utf8proc_int32_t code)
{
	utf8proc_int32_t parts[DECOMPOSED_MAX];
	utf8proc_ssize_t count;
	size_t i;

	count = utf8proc_decompose_char(code, parts, nitems(parts),
	    UTF8PROC_DECOMPOSE, NULL);
	/* U+0338 is no accent: it turns = into its opposite. */
	if (count > 1 && utf8_is_accent(parts[1]) && parts[1] != 0x338)
		code = parts[0];
	for (i = 0; i < nitems(utf8_letters); i++)
		if (utf8_letters[i].code == code) {
			luaL_addstring(out, utf8_letters[i].plain);
			return;
		}
	if (!utf8_is_accent(code))
		utf8_add(out, code);
}

static int
utf8_unaccent(lua_State *L)
{
	struct span text = args_utf8(L, 1);
	luaL_Buffer out;

	luaL_buffinit(L, &out);
	while (text.len > 0)
		utf8_add_plain(&out, utf8_next(&text));
	luaL_pushresult(&out);
	return (1);
}

/* A position as string.sub takes it, made one from 0 to count + 1. */
static lua_Integer
utf8_position(lua_Integer position, lua_Integer count)
{
	if (position > count)
		return (count + 1);
	if (position >= 0)
		return (position);
	return (position < -count ? 0 : count + 1 + position);
}

static int
utf8_sub(lua_State *L)
{
	const struct utf8_index *index;
	lua_Integer first, last;
	size_t start, end;

	lua_settop(L, 3);
	index = utf8_index_push(L, 1);
	first = utf8_position(luaL_checkinteger(L, 2), index->count);
	last = utf8_position(luaL_optinteger(L, 3, -1), index->count);
	start = utf8_index_offset(index, first > 0 ? first - 1 : 0);
	end = utf8_index_offset(index, last);
	lua_pushlstring(L, index->text.p + start,
	    end > start ? end - start : 0);
	return (1);
}

const luaL_Reg utf8_functions[] = {
	{ "lower", utf8_lower },
	{ "sub", utf8_sub },
	{ "unaccent", utf8_unaccent },
	{ "upper", utf8_upper },
	{ NULL, NULL },
};
