/*
 * print and io.write.  The executor may be killed at any time, so each write
 * goes straight to the frontend.
 */

#include <string.h>

#include <lauxlib.h>

#include "channel.h"
#include "encode.h"
#include "job.h"
#include "output.h"
#include "quote.h"
#include "scan.h"

static struct stream {
	size_t sent; /* as JSON */
	uint64_t dropped, reported;
	char partial[4]; /* the start of a character */
	size_t partial_len;
} streams[OUTPUT_COUNT];

static void
output_report(struct stream *s)
{
	struct span count = { (char *)&s->dropped, sizeof(s->dropped) };

	channel_queue(IMSG_DROPPED, s - streams, &count, 1);
	s->reported = s->dropped;
}

static void
output_queue(struct stream *s, const char *text, size_t len)
{
	static struct buf quoted;
	struct span parts[] = { SPAN("\""), { NULL, 0 }, SPAN("\"") };
	size_t room, done;

	for (; len > 0 && s->dropped == 0; text += done, len -= done) {
		if ((room = job.output - s->sent) > OUTPUT_CHUNK - 2)
			room = OUTPUT_CHUNK - 2;
		if ((done = quote_fit(&quoted, text, len, room)) == 0 ||
		    quoted.failed)
			break;
		parts[1] = buf_peek(&quoted);
		channel_queue(IMSG_OUTPUT, s - streams, parts, nitems(parts));
		s->sent += parts[1].len;
		buf_drain(&quoted, parts[1].len);
	}
	s->dropped += len;
	if (s->dropped - s->reported > s->reported / 8)
		output_report(s);
}

/* How many bytes at the end are a character that is not yet whole. */
static size_t
output_unfinished(const char *text, size_t len)
{
	const char *start;
	int back;

	for (back = 1; back <= 3 && (size_t)back <= len; back++) {
		start = text + len - back;
		if ((unsigned char)*start >= 0xc2)
			return (scan_utf8(start, back) == -back ? back : 0);
	}
	return (0);
}

/* Writes the arguments from first on, as print does if there is a tab. */
static void
output_write(lua_State *L, struct stream *s, int first, int tabs)
{
	static const struct encode_options show = { .flags = ENCODE_SHOW };
	int last = lua_gettop(L), i;
	luaL_Buffer text;
	size_t whole;

	/* All of the program's code runs before the stream is touched. */
	for (i = first; i <= last; i++, lua_settop(L, last)) {
		if (!tabs && !lua_istable(L, i))
			luaL_checkstring(L, i);
		if (lua_istable(L, i) &&
		    luaL_getmetafield(L, i, "__tostring") == LUA_TNIL)
			encode_value(L, i, &show);
		else
			luaL_tolstring(L, i, NULL);
		lua_replace(L, i);
	}
	luaL_buffinit(L, &text);
	luaL_addlstring(&text, s->partial, s->partial_len);
	s->partial_len = 0;
	for (i = first; i <= last; i++) {
		if (tabs && i > first)
			luaL_addchar(&text, '\t');
		luaL_addlstring(&text, lua_tostring(L, i), lua_rawlen(L, i));
	}
	if (tabs)
		luaL_addchar(&text, '\n');

	s->partial_len =
	    output_unfinished(luaL_buffaddr(&text), luaL_bufflen(&text));
	whole = luaL_bufflen(&text) - s->partial_len;
	memcpy(s->partial, luaL_buffaddr(&text) + whole, s->partial_len);
	output_queue(s, luaL_buffaddr(&text), whole);
	channel_flush();
	/* Lua closes the buffer when the caller returns. */
}

static int
output_print(lua_State *L)
{
	output_write(L, &streams[OUTPUT_STDOUT], 1, 1);
	return (0);
}

/* Its upvalues are a file and its stream.  The file may be argument 1 too. */
static int
output_file_write(lua_State *L)
{
	output_write(L, &streams[lua_tointeger(L, lua_upvalueindex(2))],
	    1 + lua_rawequal(L, 1, lua_upvalueindex(1)), 0);
	lua_pushvalue(L, lua_upvalueindex(1));
	return (1);
}

static int
output_file_flush(lua_State *L)
{
	lua_pushvalue(L, lua_upvalueindex(1));
	return (1);
}

/* Adds a file to the table on top of the stack. */
static void
output_new_file(lua_State *L, const char *name, enum output stream)
{
	static const luaL_Reg methods[] = { { "write", output_file_write },
		{ "flush", output_file_flush },
		{ "setvbuf", output_file_flush }, { NULL, NULL } };

	luaL_newlibtable(L, methods);
	lua_pushvalue(L, -1);
	lua_pushinteger(L, stream);
	luaL_setfuncs(L, methods, 2);
	lua_setfield(L, -2, name);
}

void
output_open(lua_State *L)
{
	lua_register(L, "print", output_print);
	lua_createtable(L, 0, 4);
	output_new_file(L, "stdout", OUTPUT_STDOUT);
	output_new_file(L, "stderr", OUTPUT_STDERR);
	lua_getfield(L, -1, "stdout");
	lua_getfield(L, -1, "write");
	lua_setfield(L, -3, "write");
	lua_getfield(L, -1, "flush");
	lua_setfield(L, -3, "flush");
	lua_pop(L, 1);
	lua_setglobal(L, "io");
}

/* Queues what was held back, and returns the size of all output, as JSON. */
size_t
output_finish(void)
{
	struct stream *s;
	size_t sent = 0;

	for (s = streams; s < streams + OUTPUT_COUNT; s++) {
		output_queue(s, s->partial, s->partial_len);
		s->partial_len = 0;
		if (s->dropped > s->reported)
			output_report(s);
		sent += s->sent;
	}
	return (sent);
}
