/* The text that tells a model about the dialect and the tools. */

#include <string.h>

#include "catalog.h"
#include "describe.h"
#include "describe_rank.h"
#include "describe_schema.h"
#include "describe_text.h"
#include "dialect.h"
#include "access.h"
#include "proto.h"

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
	data_field(L, -1, name);
	text = data_string(L, -1);
	lua_pop(L, 2); /* the list still holds it */
	return (text);
}

/* Adds a line to the text, and returns the bytes that it takes. */
static size_t
describe_line(lua_State *L, const char *text)
{
	data_append(L, DESCRIBE_LINES, (struct span){ text, strlen(text) });
	return (strlen(text) + 1);
}

static size_t
describe_failures(lua_State *L)
{
	lua_Integer count = lua_rawlen(L, DESCRIBE_FAILURES), i;
	struct sheet sheet;
	size_t used = 0;

	sheet_open(L, &sheet, FAILURES_BYTES);
	for (i = 1; i <= count && used < FAILURES_BYTES; i++) {
		sheet_rewind(&sheet, 0);
		sheet_puts(&sheet, "Server ");
		sheet_quote(&sheet,
		    describe_member(L, DESCRIBE_FAILURES, i, "server"),
		    SUMMARY_BYTES);
		sheet_puts(&sheet, " is unavailable: ");
		sheet_prose(&sheet,
		    describe_member(L, DESCRIBE_FAILURES, i, "message"),
		    FAILURE_BYTES);
		used += describe_line(L, sheet.text);
	}
	if (i <= count)
		used += describe_line(L,
		    lua_pushfstring(L, "%I more servers are unavailable.",
			count - i + 1));
	lua_settop(L, DESCRIBE_LINES);
	return (used);
}

/* Names from first to last, less a prefix, until the sheet's length is end. */
static void
describe_names(lua_State *L, struct sheet *sheet, lua_Integer first,
    lua_Integer last, size_t prefix, size_t end)
{
	struct span name;
	lua_Integer i;

	for (i = first; i <= last; i++) {
		name = describe_member(L, DESCRIBE_TOOLS, i, "name");
		name = (struct span){ name.p + prefix, name.len - prefix };
		if (sheet->len + name.len > end)
			break;
		sheet_puts(sheet, i > first ? ", " : "");
		sheet_prose(sheet, name, TOOL_NAME_MAX);
	}
	if (i <= last)
		sheet_printf(sheet, "%s%lld not named",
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
		if ((used += schema_push_signature(L, -1, each) + 1) > room)
			break;
		data_add(L, list);
	}
	lua_settop(L, list);
	return (i - 1);
}

/* Shortens the longest signatures until those wanted fit; names the rest. */
static void
describe_tools(lua_State *L, lua_Integer wanted, size_t smallest, size_t room)
{
	lua_Integer count = lua_rawlen(L, DESCRIBE_TOOLS), shown;
	size_t each = SCHEMA_LARGEST;
	struct sheet sheet;

	room -= NAMES_BYTES;
	while ((shown = describe_push_signatures(L, wanted, each, room)) <
		wanted &&
	    (each /= 2) >= smallest)
		lua_pop(L, 1);
	data_join(L, "\n");
	data_add(L, DESCRIBE_LINES);
	if (shown == count)
		return;
	sheet_open(L, &sheet, NAMES_BYTES);
	sheet_printf(&sheet,
	    "No room for the signatures of %lld more: ", count - shown);
	describe_names(L, &sheet, shown + 1, count, 0, NAMES_BYTES - 100);
	describe_line(L, sheet.text);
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

/* A line for each server, on which its tools get a fair share of the sheet. */
static void
describe_servers(lua_State *L, struct sheet *sheet)
{
	lua_Integer count = lua_rawlen(L, DESCRIBE_TOOLS), first, last;
	struct span server;
	size_t left = 0, share;

	for (first = 1; first <= count; left++)
		first = describe_server_end(L, first, &server) + 1;
	for (first = 1; left > 0 && !sheet->full; first = last + 1) {
		last = describe_server_end(L, first, &server);
		share = sheet->len + (sheet->size - sheet->len) / left--;
		sheet_puts(sheet, "\ntools.");
		sheet_prose(sheet, server, SUMMARY_BYTES);
		sheet_printf(sheet, "* (%lld): ", last - first + 1);
		describe_names(L, sheet, first, last, server.len,
		    share > SUMMARY_BYTES ? share - SUMMARY_BYTES : 0);
	}
}

/* Each tool with the start of its description or, if too long, by server. */
static void
describe_index(lua_State *L, size_t room)
{
	lua_Integer count = lua_rawlen(L, DESCRIBE_TOOLS), i;
	struct sheet sheet;
	struct span summary;
	size_t heading;

	sheet_open(L, &sheet, room - sizeof(DESCRIBE_REFERENCE) - 100);
	if (count == 0)
		sheet_puts(&sheet, "No tools are listed.");
	else
		sheet_printf(&sheet,
		    "%lld tool%s; search by name or topic for signatures:",
		    count, count == 1 ? "" : "s");
	heading = sheet.len;
	for (i = 1; i <= count && !sheet.full; i++) {
		sheet_puts(&sheet, "\n");
		schema_tool_name(&sheet,
		    describe_member(L, DESCRIBE_TOOLS, i, "name"));
		summary = describe_member(L, DESCRIBE_TOOLS, i, "description");
		sheet_puts(&sheet, summary.len > 0 ? " -- " : "");
		sheet_prose(&sheet, summary, SUMMARY_BYTES);
	}
	if (sheet.full) {
		sheet_rewind(&sheet, heading);
		describe_servers(L, &sheet);
	}
	describe_line(L, sheet.text);
	if (sheet.full)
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
		describe_tools(L, count, SCHEMA_SMALLEST, room);
	}
	data_join(L, "\n");
	return (1);
}

int
describe_search(lua_State *L)
{
	struct span query = data_string(L, DESCRIBE_QUERY);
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
		    SCHEMA_LARGEST, room);
	}
	data_join(L, "\n");
	return (1);
}
