/* Tells of an error that the program did not catch: where, and what to do. */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <lauxlib.h>

#include "encode.h"
#include "hint.h"
#include "job.h"
#include "quote.h"
#include "report.h"
#include "source.h"

#define FRAMES_SHOWN 16
#define LEVELS_SEARCHED 200
#define LINE_SHOWN 240
#define ADVICE_MAX 3072 /* of the message: the source line and the hints */

/* The last error that a handler saw.  Its value and frames are in the registry.
 */
static struct {
	char value, frames;
	int line;
	lua_CFunction raised_again_by;
} last;

/* Pushes the program's frames from a level on; returns the first one's line. */
static int
report_push_frames(lua_State *L, lua_State *thread, int level)
{
	int shown = 0, line = 0, searched = 0;
	lua_Debug frame;

	lua_pushliteral(L, "");
	for (; lua_getstack(thread, level, &frame); level++) {
		if (shown == FRAMES_SHOWN || searched++ == LEVELS_SEARCHED) {
			lua_pushliteral(L, "\n\t...");
			lua_concat(L, 2);
			break;
		}
		if (!lua_getinfo(thread, "Sln", &frame) ||
		    strcmp(frame.source, "=" SOURCE_NAME) != 0)
			continue;
		if (shown++ == 0)
			line = frame.currentline;
		lua_pushfstring(L, "\n\t" SOURCE_NAME ":%d: in ",
		    frame.currentline);
		if (strcmp(frame.what, "main") == 0)
			lua_pushliteral(L, "main chunk");
		else if (frame.name != NULL)
			lua_pushfstring(L, "function '%s'", frame.name);
		else
			lua_pushfstring(L, "the function of line %d",
			    frame.linedefined);
		lua_concat(L, 3);
	}
	return (line);
}

static lua_CFunction
report_function_at(lua_State *L, int level)
{
	lua_CFunction function;
	lua_Debug frame;

	if (!lua_getstack(L, level, &frame) || !lua_getinfo(L, "f", &frame))
		return (NULL);
	function = lua_tocfunction(L, -1);
	lua_pop(L, 1);
	return (function);
}

static int
report_is_last(lua_State *L, int error)
{
	int same;

	lua_rawgetp(L, LUA_REGISTRYINDEX, &last.value);
	same = lua_rawequal(L, error, -1);
	lua_pop(L, 1);
	return (same);
}

/* A message handler, which notes the place and leaves the error as it is. */
int
report_handler(lua_State *L)
{
	int line = report_push_frames(L, L, 1);

	if (last.raised_again_by != NULL && report_is_last(L, 1) &&
	    last.raised_again_by == report_function_at(L, 1)) {
		lua_rawgetp(L, LUA_REGISTRYINDEX, &last.frames);
		lua_insert(L, -2);
		lua_concat(L, 2);
		if (last.line > 0)
			line = last.line;
	}
	lua_rawsetp(L, LUA_REGISTRYINDEX, &last.frames);
	lua_pushvalue(L, 1);
	lua_rawsetp(L, LUA_REGISTRYINDEX, &last.value);
	last.line = line;
	last.raised_again_by = NULL;
	return (1);
}

/* Raises a branch's error, so that its frames lead the traceback. */
int
report_raise_again(lua_State *L)
{
	last.raised_again_by = report_function_at(L, 0);
	return (lua_error(L));
}

/* debug.traceback, with the program's frames alone. */
int
report_traceback(lua_State *L)
{
	lua_State *thread = lua_tothread(L, 1);
	int message = thread != NULL ? 2 : 1;
	lua_Integer level;

	if (thread == NULL)
		thread = L;
	level = luaL_optinteger(L, message + 1, thread == L);
	lua_settop(L, message);
	if (!lua_isnil(L, message) && !lua_isstring(L, message))
		return (1);
	if (lua_isnil(L, message))
		lua_pushliteral(L, "stack traceback:");
	else
		lua_pushfstring(L,
		    "%s\nstack traceback:", lua_tostring(L, message));
	report_push_frames(L, thread,
	    level < 0 || level > INT_MAX / 2 ? 0 : level);
	lua_concat(L, 2);
	return (1);
}

/* Turns an error that is not a string into one.  That may raise another. */
static int
report_text(lua_State *L)
{
	static const struct encode_options show = { .flags = ENCODE_SHOW };

	if (lua_istable(L, 1) &&
	    luaL_getmetafield(L, 1, "__tostring") == LUA_TNIL)
		encode_value(L, 1, &show);
	else
		luaL_tolstring(L, 1, NULL);
	return (1);
}

/* The line that a message starts with, or 0. */
static int
report_named_line(const char *message)
{
	char *end;
	long line;

	if (strncmp(message, SOURCE_NAME ":", strlen(SOURCE_NAME ":")) != 0)
		return (0);
	line = strtol(message + strlen(SOURCE_NAME ":"), &end, 10);
	return (*end == ':' && line > 0 && line <= INT_MAX ? line : 0);
}

static void
report_push_source(lua_State *L, int number)
{
	struct span line = source_line(source_text(), number);

	for (; line.len > 0 && isspace((unsigned char)*line.p); line.len--)
		line.p++;
	if (line.len == 0) {
		lua_pushliteral(L, "");
		return;
	}
	lua_pushfstring(L, "\n  %d | ", number);
	lua_pushlstring(L, line.p,
	    line.len < LINE_SHOWN ? line.len : LINE_SHOWN);
	lua_pushstring(L, line.len > LINE_SHOWN ? "..." : "");
	lua_concat(L, 3);
}

/* Adds a string as the inside of a JSON string of at most room bytes. */
static void
report_quote(struct buf *out, lua_State *L, int index, size_t room)
{
	size_t len;
	const char *text = lua_tolstring(L, index, &len);

	if (quote_fit(out, text, len, room - strlen("...")) < len)
		buf_puts(out, "...");
}

/*
 * Takes an error, and whether it is the compiler's.  Returns the payload of
 * IMSG_RAISED.
 */
int
report_format(lua_State *L)
{
	enum {
		AT_ERROR = 1,
		AT_SYNTAX,
		AT_TRACEBACK,
		AT_MESSAGE,
		AT_ADVICE
	};
	struct buf out = { 0 }, advice = { 0 };
	int seen, line, named;

	lua_rawgetp(L, LUA_REGISTRYINDEX, &last.frames);
	seen = lua_isstring(L, -1) && report_is_last(L, AT_ERROR);
	line = seen ? last.line : 0;
	lua_pushstring(L, line > 0 ? "stack traceback:" : "");
	lua_pushstring(L, line > 0 ? lua_tostring(L, AT_TRACEBACK) : "");
	lua_concat(L, 2);
	lua_replace(L, AT_TRACEBACK);

	lua_pushcfunction(L, report_text);
	lua_pushvalue(L, AT_ERROR);
	if (lua_pcall(L, 1, 1, 0) != LUA_OK) {
		lua_pushliteral(L, "an error whose __tostring failed");
		lua_replace(L, AT_MESSAGE);
	}
	if ((named = report_named_line(lua_tostring(L, AT_MESSAGE))) > 0)
		line = named;
	report_push_source(L, line);
	hint_push(L, AT_MESSAGE, line, lua_toboolean(L, AT_SYNTAX));
	lua_concat(L, 2);

	report_quote(&advice, L, AT_ADVICE, ADVICE_MAX);
	buf_puts(&out, "{\"message\":\"");
	report_quote(&out, L, AT_MESSAGE,
	    ERROR_TEXT_MAX - 2 - buf_len(&advice));
	buf_span(&out, buf_peek(&advice));
	buf_puts(&out, "\",");
	if (line > 0)
		buf_printf(&out, "\"line\":%d,", line);
	buf_puts(&out, "\"traceback\":\"");
	report_quote(&out, L, AT_TRACEBACK, ERROR_TEXT_MAX - 2);
	buf_puts(&out, "\"}");
	if (out.failed || advice.failed)
		job_out_of_memory();
	lua_pushlstring(L, buf_peek(&out).p, buf_len(&out));
	buf_free(&out);
	buf_free(&advice);
	return (1);
}
