/* The prompt: the dialect, and as many signatures as a message holds. */

#include "access.h"
#include "catalog.h"
#include "describe.h"
#include "dialect.h"
#include "manual.h"
#include "outline.h"
#include "proto.h"
#include "signature.h"

#define MESSAGE_SMALLEST 65536
#define NAMES_BYTES 2000 /* of the tools whose signatures are left out */

enum {
	AT_MESSAGE = 1,
	AT_TOOLS,
	AT_FAILURES,
	AT_LINES
};

/*
 * Pushes a list of the signatures of the first tools, each in so many bytes,
 * while there is room.  Returns its length.
 */
static lua_Integer
describe_push_signatures(lua_State *L, size_t each, size_t room)
{
	lua_Integer count = lua_rawlen(L, AT_TOOLS), i;
	int list = lua_gettop(L) + 1;
	size_t used = 0;

	lua_newtable(L);
	for (i = 1; i <= count; i++) {
		lua_rawgeti(L, AT_TOOLS, i);
		used += signature_push(L, -1, each, 1) + 1;
		if (used > room)
			break;
		access_add(L, list);
		lua_settop(L, list);
	}
	lua_settop(L, list);
	return (i - 1);
}

/* Shortens the longest signatures until all fit, or else names the rest. */
static void
describe_tools(lua_State *L, size_t room)
{
	lua_Integer count = lua_rawlen(L, AT_TOOLS), shown;
	struct textbuf out;
	size_t each;

	for (each = SIGNATURE_LARGEST;; each /= 2) {
		shown = describe_push_signatures(L, each, room - NAMES_BYTES);
		if (shown == count || each == SIGNATURE_SMALLEST)
			break;
		lua_pop(L, 1);
	}
	access_join(L, "\n");
	access_add(L, AT_LINES);
	if (shown == count)
		return;
	textbuf_open(L, &out, NAMES_BYTES);
	textbuf_printf(&out,
	    "No room for the signatures of %lld more: ", count - shown);
	outline_names(L, &out, AT_TOOLS, shown + 1, count, 0,
	    NAMES_BYTES - 100);
	outline_line(L, AT_LINES, out.text);
	lua_pop(L, 1);
}

int
describe_prompt(lua_State *L)
{
	/* With no control character but newlines, JSON at most doubles it. */
	size_t room =
	    (luaL_optinteger(L, AT_MESSAGE, MESSAGE_SMALLEST) - ENVELOPE_ROOM) /
	    2;
	lua_Integer count;

	lua_settop(L, AT_MESSAGE);
	catalog_push_all(L);
	lua_newtable(L);
	count = lua_rawlen(L, AT_TOOLS);
	room -= outline_line(L, AT_LINES, DIALECT_ESSENTIALS MANUAL_DIGEST);
	room -= outline_failures(L, AT_LINES, AT_FAILURES);
	room -= outline_instructions(L, AT_LINES, AT_TOOLS, count, room / 4);
	if (count > 0) {
		room -= outline_line(L, AT_LINES, OUTLINE_LEGEND);
		describe_tools(L, room);
	}
	access_join(L, "\n");
	return (1);
}
