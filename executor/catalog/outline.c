/* Lines about tools and servers, each within a bound. */

#include <string.h>

#include "access.h"
#include "catalog.h"
#include "decode.h"
#include "outline.h"
#include "scan.h"
#include "signature.h"
#include "value.h"

#define FAILURES_BYTES 3000
#define FAILURE_BYTES 400
#define SUMMARY_BYTES 70 /* of a description, in the index */
#define HEADING_BYTES 400

struct span
outline_member(lua_State *L, int list, lua_Integer i, const char *name)
{
	struct span text;

	lua_rawgeti(L, list, i);
	text = catalog_member(L, -1, name);
	lua_pop(L, 1); /* the list still holds it */
	return (text);
}

size_t
outline_line(lua_State *L, int lines, const char *text)
{
	access_append(L, lines, (struct span){ text, strlen(text) });
	return (strlen(text) + 1);
}

size_t
outline_failures(lua_State *L, int lines, int failures)
{
	lua_Integer count = lua_rawlen(L, failures), i;
	struct textbuf out;
	size_t used = 0;

	textbuf_open(L, &out, FAILURES_BYTES);
	for (i = 1; i <= count && used < FAILURES_BYTES; i++) {
		textbuf_rewind(&out, 0);
		textbuf_puts(&out, "Server ");
		textbuf_quote(&out, outline_member(L, failures, i, "server"),
		    SUMMARY_BYTES);
		textbuf_puts(&out, " is unavailable: ");
		textbuf_prose(&out, outline_member(L, failures, i, "message"),
		    FAILURE_BYTES);
		used += outline_line(L, lines, out.text);
	}
	if (i <= count) {
		textbuf_rewind(&out, 0);
		textbuf_printf(&out, "%lld more servers are unavailable.",
		    count - i + 1);
		used += outline_line(L, lines, out.text);
	}
	lua_pop(L, 1);
	return (used);
}

size_t
outline_comment(lua_State *L, int lines, struct span text, size_t most)
{
	const char *p = text.p, *end = text.p + text.len, *newline;
	struct textbuf out;
	size_t start, used = 0;

	textbuf_open(L, &out, most);
	for (; p < end && !out.full; p = newline + 1) {
		if ((newline = memchr(p, '\n', end - p)) == NULL)
			newline = end;
		if (p + strspn(p, " \t\r") >= newline)
			continue;
		start = out.len;
		textbuf_puts(&out, start > 0 ? "\n-- " : "-- ");
		textbuf_prose(&out, (struct span){ p, newline - p }, most);
	}
	if (out.len > 0)
		used = outline_line(L, lines,
		    lua_pushfstring(L, "%s%s", out.text,
			out.full ? "..." : ""));
	lua_pop(L, out.len > 0 ? 2 : 1);
	return (used);
}

static size_t
outline_instruction(lua_State *L, int lines, struct span server, size_t most)
{
	struct span text = catalog_instructions(L, server);
	struct textbuf out;
	size_t used;

	textbuf_open(L, &out, most + HEADING_BYTES);
	textbuf_puts(&out, "Server ");
	textbuf_quote(&out, server, SUMMARY_BYTES);
	textbuf_puts(&out, " says: ");
	textbuf_prose(&out, text, most);
	if (text.len > most && strcmp(out.text + out.len - 3, "...") == 0)
		textbuf_puts(&out, " (cut; a search for its name gives more)");
	used = outline_line(L, lines, out.text);
	lua_pop(L, 1);
	return (used);
}

/* Pushes a list of the servers that have instructions, each once. */
static void
outline_push_instructors(lua_State *L, int tools, lua_Integer count)
{
	int list = lua_gettop(L) + 1, seen = list + 1;
	struct span server;
	lua_Integer i;

	lua_newtable(L);
	lua_newtable(L);
	for (i = 1; i <= count; i++) {
		server = outline_member(L, tools, i, "server");
		if (catalog_instructions(L, server).len == 0)
			continue;
		if (lua_getfield(L, seen, server.p) == LUA_TNIL) {
			access_append(L, list, server);
			lua_pushboolean(L, 1);
			lua_setfield(L, seen, server.p);
		}
		lua_pop(L, 1);
	}
	lua_pop(L, 1);
}

size_t
outline_instructions(lua_State *L, int lines, int tools, lua_Integer count,
    size_t room)
{
	lua_Integer servers, i;
	size_t used = 0, share;

	outline_push_instructors(L, tools, count);
	servers = lua_rawlen(L, -1);
	for (i = 1; i <= servers && used < room; i++) {
		share = (room - used) / (servers - i + 1);
		lua_rawgeti(L, -1, i);
		used += outline_instruction(L, lines, access_string(L, -1),
		    share > SUMMARY_BYTES ? share : SUMMARY_BYTES);
		lua_pop(L, 1);
	}
	lua_pop(L, 1);
	return (used);
}

void
outline_names(lua_State *L, struct textbuf *out, int tools, lua_Integer first,
    lua_Integer last, size_t prefix, size_t end)
{
	struct span name;
	lua_Integer i;

	for (i = first; i <= last; i++) {
		name = outline_member(L, tools, i, "name");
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

/* A name up to and with its first dot, or nothing. */
static struct span
outline_prefix(lua_State *L, int tools, lua_Integer i)
{
	struct span name = outline_member(L, tools, i, "name");
	const char *dot = memchr(name.p, '.', name.len);

	name.len = dot == NULL ? 0 : dot + 1 - name.p;
	return (name);
}

/* The last of the run of tools that share a prefix. */
static lua_Integer
outline_run_end(lua_State *L, int tools, lua_Integer first)
{
	lua_Integer count = lua_rawlen(L, tools), last = first;
	struct span prefix = outline_prefix(L, tools, first);

	while (last < count &&
	    value_compare_text(prefix, outline_prefix(L, tools, last + 1)) == 0)
		last++;
	return (last);
}

/* A line for each server, on which its tools get a fair share of the room. */
static void
outline_servers(lua_State *L, struct textbuf *out, int tools)
{
	lua_Integer count = lua_rawlen(L, tools), first, last;
	struct span prefix;
	size_t left = 0, share;

	for (first = 1; first <= count; left++)
		first = outline_run_end(L, tools, first) + 1;
	for (first = 1; left > 0 && !out->full; left--) {
		last = outline_run_end(L, tools, first);
		prefix = outline_prefix(L, tools, first);
		share = out->len + (out->size - out->len) / left;
		textbuf_puts(out, "\ntools.");
		textbuf_prose(out, prefix, SUMMARY_BYTES);
		textbuf_printf(out, "* (%lld): ", last - first + 1);
		outline_names(L, out, tools, first, last, prefix.len,
		    share > SUMMARY_BYTES ? share - SUMMARY_BYTES : 0);
		first = last + 1;
	}
}

static void
outline_summary(lua_State *L, struct textbuf *out, int tools, lua_Integer i)
{
	struct span json = outline_member(L, tools, i, "json");
	struct span description = scan_get(json, "description");
	int described = scan_kind(description) == SCAN_STRING &&
	    description.len > strlen("\"\"");

	textbuf_puts(out, "\n");
	signature_tool_name(out, outline_member(L, tools, i, "name"));
	if (described) {
		decode_checked(L, description);
		textbuf_puts(out, " -- ");
		textbuf_prose(out, access_string(L, -1), SUMMARY_BYTES);
		lua_pop(L, 1);
	}
	if (signature_remarks(out, json, described ? " (" : " -- (") > 0)
		textbuf_puts(out, ")");
}

/* Each tool with the start of its description or, if too long, by server. */
size_t
outline_index(lua_State *L, int lines, int tools, size_t room)
{
	lua_Integer count = lua_rawlen(L, tools), i;
	struct textbuf out;
	size_t heading, used;

	textbuf_open(L, &out, room - 100);
	if (count == 0)
		textbuf_puts(&out, "No tools are listed.");
	else
		textbuf_printf(&out,
		    "%lld tool%s; search by name or topic for signatures:",
		    count, count == 1 ? "" : "s");
	heading = out.len;
	for (i = 1; i <= count && !out.full; i++)
		outline_summary(L, &out, tools, i);
	if (out.full) {
		textbuf_rewind(&out, heading);
		outline_servers(L, &out, tools);
	}
	used = outline_line(L, lines, out.text);
	if (out.full)
		used +=
		    outline_line(L, lines, "... cut: no room for more servers");
	lua_pop(L, 1);
	return (used);
}
