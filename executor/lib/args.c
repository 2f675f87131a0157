/* Checks the library's arguments, and words its errors. */

#include <stdlib.h>
#include <string.h>

#include "access.h"
#include "args.h"
#include "scan.h"
#include "textbuf.h"
#include "value.h"

#define SAMPLE_BYTES 60
#define SAMPLE_KEYS 20

/* Raises, with the program's line and the name that it called. */
void
args_fail(lua_State *L, const char *format, ...)
{
	lua_Debug frame;
	va_list ap;

	luaL_checkstack(L, 4, NULL);
	luaL_where(L, 1);
	if (lua_getstack(L, 0, &frame) && lua_getinfo(L, "n", &frame) &&
	    frame.name != NULL)
		lua_pushfstring(L, "%s: ", frame.name);
	else
		lua_pushliteral(L, "");
	va_start(ap, format);
	lua_pushvfstring(L, format, ap);
	va_end(ap);
	lua_concat(L, 3);
	lua_error(L);
	abort();
}

const char *
args_sample(lua_State *L, struct span text)
{
	struct textbuf out;

	textbuf_open(L, &out, 8 * SAMPLE_BYTES);
	textbuf_quote(&out, text, SAMPLE_BYTES);
	return (out.text);
}

const char *
args_keys(lua_State *L, int at)
{
	lua_Integer count = value_push_keys(L, at), i;
	struct textbuf out;

	textbuf_open(L, &out, SAMPLE_KEYS * SAMPLE_BYTES);
	for (i = 1; i <= count && i <= SAMPLE_KEYS; i++) {
		lua_rawgeti(L, -2, i);
		textbuf_puts(&out, i > 1 ? ", " : "");
		textbuf_prose(&out, access_push_text(L, -1), SAMPLE_BYTES);
		lua_pop(L, 2);
	}
	if (count > SAMPLE_KEYS)
		textbuf_printf(&out, " and %lld more", count - SAMPLE_KEYS);
	return (count == 0 ? "none" : out.text);
}

const char *
args_kind(lua_State *L, int at)
{
	luaL_checkstack(L, LUA_MINSTACK, NULL);
	if (lua_isnoneornil(L, at))
		return ("nil");
	switch (value_kind(L, at)) {
	case VALUE_NULL:
		return ("null");
	case VALUE_STRING:
		return (lua_pushfstring(L, "the string %s",
		    args_sample(L, access_string(L, at))));
	case VALUE_ARRAY:
		return ("a list");
	case VALUE_OBJECT:
		return (lua_pushfstring(L, "an object (keys: %s)",
		    args_keys(L, at)));
	default:
		return (lua_pushfstring(L, "a %s", luaL_typename(L, at)));
	}
}

struct span
args_text(lua_State *L, int arg)
{
	struct span text;

	if ((text.p = lua_tolstring(L, arg, &text.len)) == NULL)
		args_fail(L, "argument %d must be a string, got %s", arg,
		    args_kind(L, arg));
	return (text);
}

struct span
args_utf8(lua_State *L, int arg)
{
	struct span text = args_text(L, arg);

	if (!scan_is_utf8(text.p, text.len))
		args_fail(L,
		    "argument %d is not UTF-8; string.sub cuts bytes, so "
		    "use utf8.sub for text",
		    arg);
	return (text);
}

void
args_table(lua_State *L, int arg)
{
	if (!lua_istable(L, arg))
		args_fail(L, "argument %d must be a table, got %s", arg,
		    args_kind(L, arg));
}

/* A misspelt option must not be ignored.  The names end with NULL. */
void
args_options(lua_State *L, int arg, const char *const names[])
{
	struct textbuf known;
	size_t i;

	args_table(L, arg);
	for (lua_pushnil(L); lua_next(L, arg); lua_pop(L, 1)) {
		for (i = 0; names[i] != NULL; i++)
			if (access_equals(L, -2, names[i]))
				break;
		if (names[i] != NULL)
			continue;
		textbuf_open(L, &known, SAMPLE_KEYS * SAMPLE_BYTES);
		for (i = 0; names[i] != NULL; i++)
			textbuf_printf(&known, "%s%s", i > 0 ? ", " : "",
			    names[i]);
		args_fail(L, "no option is called %s; the options are %s",
		    args_sample(L, access_push_text(L, -3)), known.text);
	}
}
