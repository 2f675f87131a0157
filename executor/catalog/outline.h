/*
 * The parts that describe and search have in common.  Each adds lines to a
 * list of strings, and returns the bytes that they take.  "lines", "tools" and
 * "failures" are absolute stack indices.
 */

#ifndef OUTLINE_H
#define OUTLINE_H

#include <lua.h>

#include "textbuf.h"

#define OUTLINE_LEGEND \
	"Tools (? marks an optional field; call as tools.name{field = value}):"

size_t outline_line(lua_State *L, int lines, const char *text);
size_t outline_failures(lua_State *L, int lines, int failures);
size_t outline_index(lua_State *L, int lines, int tools, size_t room);

/* Each line of a text as a Lua comment, in about so many bytes. */
size_t outline_comment(lua_State *L, int lines, struct span text, size_t most);

/* The instructions of the servers of the first so many tools. */
size_t outline_instructions(lua_State *L, int lines, int tools,
    lua_Integer count, size_t room);

/* Writes names, less a prefix, until the text's length is "end". */
void outline_names(lua_State *L, struct textbuf *out, int tools,
    lua_Integer first, lua_Integer last, size_t prefix, size_t end);

/* A string of the table at a position in a list. */
struct span outline_member(lua_State *L, int list, lua_Integer i,
    const char *name);

#endif
