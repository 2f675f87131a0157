/* The text that tells a model about the dialect and the tools. */

#include <string.h>

#include "access.h"
#include "catalog.h"
#include "describe.h"
#include "describe_text.h"
#include "dialect.h"
#include "proto.h"
#include "rank.h"
#include "signature.h"

#define MESSAGE_SMALLEST 65536
#define SEARCH_BYTES 16000
#define SEARCH_SHOWN 12 /* signatures; further matches are only named */
#define FAILURES_BYTES 3000
#define FAILURE_BYTES 400
#define NAMES_BYTES 2000 /* of the tools whose signatures are left out */
#define SUMMARY_BYTES 70 /* of a description, in the index */

/* The stack of both functions. */
enum {
	DESCRIBE_QUERY = 1,
	DESCRIBE_TOOLS,
	DESCRIBE_FAILURES,
	DESCRIBE_LINES
};

static struct span
describe_member(lua_State *L, int list, lua_Integer i, const char *name)
{
	struct span text;

	lua_rawgeti(L, list, i);
	access_field(L, -1, name);
	text = access_string(L, -1);
	lua_pop(L, 2); /* the list still holds it */
	return (text);
}

/* Adds a line to the text, and returns the bytes that it takes. */
static size_t
describe_line(lua_State *L, const char *text)
{
	access_append(L, DESCRIBE_LINES, (struct span){ text, strlen(text) });
	return (strlen(text) + 1);
}

static size_t
describe_failures(lua_State *L)
{
	lua_Integer count = lua_rawlen(L, DESCRIBE_FAILURES), i;
	struct textbuf out;
	size_t used = 0;

	textbuf_open(L, &out, FAILURES_BYTES);
	for (i = 1; i <= count && used < FAILURES_BYTES; i++) {
		textbuf_rewind(&out, 0);
		textbuf_puts(&out, "Server ");
		textbuf_quote(&out,
		    describe_member(L, DESCRIBE_FAILURES, i, "server"),
		    SUMMARY_BYTES);
		textbuf_puts(&out, " is unavailable: ");
		textbuf_prose(&out,
		    describe_member(L, DESCRIBE_FAILURES, i, "message"),
		    FAILURE_BYTES);
		used += describe_line(L, out.text);
	}
	if (i <= count)
		used += describe_line(L,
		    lua_pushfstring(L, "%I more servers are unavailable.",
			count - i + 1));
	lua_settop(L, DESCRIBE_LINES);
	return (used);
}

/* Names from first to last, less a prefix, until the buffer's length is end. */
static void
describe_names(lua_State *L, struct textbuf *out, lua_Integer first,
    lua_Integer last, size_t prefix, size_t end)
{
	struct span name;
	lua_Integer i;

	for (i = first; i <= last; i++) {
		name = describe_member(L, DESCRIBE_TOOLS, i, "name");
		name = (struct span){ name.p + prefix, name.len - prefix };
		if (out->len + name.len > end)
			break;
		textbuf_puts(out, i > first ? ", " : "");
		textbuf_prose(out, name, TOOL_NAME_MAX);
	}
	if (i <= last)
		textbuf_printf(out, "%s%lld not named",
		    i > first ? ", and " : "", last - i + 1);
}

/*
 * The signatures of the first tools, each in so many bytes, while there is
 * room.  Pushes their list and returns its length.
 */
static lua_Integer
describe_push_signatures(lua_State *L, lua_Integer count, size_t each,
    size_t room)
{
	int list = lua_gettop(L) + 1;
	lua_Integer i;
	size_t used = 0;

	lua_newtable(L);
	for (i = 1; i <= count; i++, lua_settop(L, list)) {
		lua_rawgeti(L, DESCRIBE_TOOLS, i);
		if ((used += signature_push(L, -1, each) + 1) > room)
			break;
		access_add(L, list);
	}
	lua_settop(L, list);
	return (i - 1);
}

/* Shortens the longest signatures until those wanted fit; names the rest. */
static void
describe_tools(lua_State *L, lua_Integer wanted, size_t smallest, size_t room)
{
	lua_Integer count = lua_rawlen(L, DESCRIBE_TOOLS), shown;
	size_t each = SIGNATURE_LARGEST;
	struct textbuf out;

	room -= NAMES_BYTES;
	while ((shown = describe_push_signatures(L, wanted, each, room)) <
		wanted &&
	    (each /= 2) >= smallest)
		lua_pop(L, 1);
	access_join(L, "\n");
	access_add(L, DESCRIBE_LINES);
	if (shown == count)
		return;
	textbuf_open(L, &out, NAMES_BYTES);
	textbuf_printf(&out,
	    "No room for the signatures of %lld more: ", count - shown);
	describe_names(L, &out, shown + 1, count, 0, NAMES_BYTES - 100);
	describe_line(L, out.text);
	lua_pop(L, 1);
}

/* The last of the run of tools that share a server; *server has its dot. */
static lua_Integer
describe_server_end(lua_State *L, lua_Integer first, struct span *server)
{
	lua_Integer count = lua_rawlen(L, DESCRIBE_TOOLS), i;
	struct span name;
	const char *dot;

	for (i = first; i <= count; i++) {
		name = describe_member(L, DESCRIBE_TOOLS, i, "name");
		dot = memchr(name.p, '.', name.len);
		name.len = dot == NULL ? 0 : dot + 1 - name.p;
		if (i == first)
			*server = name;
		else if (name.len != server->len ||
		    memcmp(name.p, server->p, name.len) != 0)
			break;
	}
	return (i - 1);
}

/* A line for each server, on which its tools get a fair share of the buffer. */
static void
describe_servers(lua_State *L, struct textbuf *out)
{
	lua_Integer count = lua_rawlen(L, DESCRIBE_TOOLS), first, last;
	struct span server;
	size_t left = 0, share;

	for (first = 1; first <= count; left++)
		first = describe_server_end(L, first, &server) + 1;
	for (first = 1; left > 0 && !out->full; first = last + 1) {
		last = describe_server_end(L, first, &server);
		share = out->len + (out->size - out->len) / left--;
		textbuf_puts(out, "\ntools.");
		textbuf_prose(out, server, SUMMARY_BYTES);
		textbuf_printf(out, "* (%lld): ", last - first + 1);
		describe_names(L, out, first, last, server.len,
		    share > SUMMARY_BYTES ? share - SUMMARY_BYTES : 0);
	}
}

/* Each tool with the start of its description or, if too long, by server. */
static void
describe_index(lua_State *L, size_t room)
{
	lua_Integer count = lua_rawlen(L, DESCRIBE_TOOLS), i;
	struct textbuf out;
	struct span summary;
	size_t heading;

	textbuf_open(L, &out, room - sizeof(DESCRIBE_REFERENCE) - 100);
	if (count == 0)
		textbuf_puts(&out, "No tools are listed.");
	else
		textbuf_printf(&out,
		    "%lld tool%s; search by name or topic for signatures:",
		    count, count == 1 ? "" : "s");
	heading = out.len;
	for (i = 1; i <= count && !out.full; i++) {
		textbuf_puts(&out, "\n");
		signature_tool_name(&out,
		    describe_member(L, DESCRIBE_TOOLS, i, "name"));
		summary = describe_member(L, DESCRIBE_TOOLS, i, "description");
		textbuf_puts(&out, summary.len > 0 ? " -- " : "");
		textbuf_prose(&out, summary, SUMMARY_BYTES);
	}
	if (out.full) {
		textbuf_rewind(&out, heading);
		describe_servers(L, &out);
	}
	describe_line(L, out.text);
	if (out.full)
		describe_line(L, "... cut: no room for more servers");
	describe_line(L, "\n" DESCRIBE_REFERENCE);
	lua_pop(L, 1);
}

static void
describe_start(lua_State *L)
{
	lua_settop(L, DESCRIBE_QUERY);
	catalog_push_all(L);
	lua_newtable(L);
}

int
describe_prompt(lua_State *L)
{
	/* With no control character but newlines, JSON at most doubles it. */
	size_t room =
	    (luaL_optinteger(L, 1, MESSAGE_SMALLEST) - ENVELOPE_ROOM) / 2;
	lua_Integer count;

	describe_start(L);
	room -= describe_line(L, DIALECT_ESSENTIALS DESCRIBE_REFERENCE);
	room -= describe_failures(L);
	if ((count = lua_rawlen(L, DESCRIBE_TOOLS)) > 0) {
		room -= describe_line(L, DESCRIBE_LEGEND);
		describe_tools(L, count, SIGNATURE_SMALLEST, room);
	}
	access_join(L, "\n");
	return (1);
}

int
describe_search(lua_State *L)
{
	struct span query = access_string(L, DESCRIBE_QUERY);
	size_t room = SEARCH_BYTES;
	lua_Integer count;

	describe_start(L);
	room -= describe_failures(L);
	if (strspn(query.p, " \t\r\n*") == query.len)
		describe_index(L, room);
	else if ((count = rank_push_matches(L, DESCRIBE_TOOLS, query)) == 0) {
		lua_pop(L, 1);
		describe_index(L, room - describe_line(L, "No tool matches."));
	} else {
		lua_replace(L, DESCRIBE_TOOLS);
		room -= describe_line(L, DESCRIBE_LEGEND);
		/* The best match keeps its detail, at the cost of the last. */
		describe_tools(L, count < SEARCH_SHOWN ? count : SEARCH_SHOWN,
		    SIGNATURE_LARGEST, room);
	}
	access_join(L, "\n");
	return (1);
}
