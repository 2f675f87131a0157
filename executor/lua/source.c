/* The program's text, without what a model or an editor puts around it. */

#include <ctype.h>
#include <string.h>

#include <lauxlib.h>

#include "source.h"

#define FENCE "```"
#define LEVELS_SEARCHED 50

static struct span source;

static int
source_starts(const char *p, const char *end, const char *with)
{
	return ((size_t)(end - p) >= strlen(with) &&
	    memcmp(p, with, strlen(with)) == 0);
}

static char *
source_skip_space(char *p, const char *end)
{
	while (p < end && isspace((unsigned char)*p))
		p++;
	return (p);
}

/* The code ends at the last fence that starts a line or ends the text. */
static char *
source_closing_fence(const char *start, char *end)
{
	char *p = end, *fence;

	while (p > start && isspace((unsigned char)p[-1]))
		p--;
	for (fence = p; fence > start && fence[-1] == '`'; fence--)
		continue;
	if (source_starts(fence, p, FENCE))
		return (fence);
	for (; p > start; p--)
		if ((p[-1] == '\n' || p[-1] == '\r') &&
		    source_starts(p, end, FENCE))
			return (p);
	return (end);
}

/* Blanks are written over the wrapping, so that lines keep their numbers. */
static struct span
source_unwrap(char *text, char *end)
{
	char *p;

	p = source_skip_space(text, end);
	if (source_starts(p, end, FENCE)) {
		while (p < end && *p == '`')
			*p++ = ' ';
		while (p < end && *p == ' ')
			p++;
		while (p < end && !isspace((unsigned char)*p))
			*p++ = ' ';
		end = source_closing_fence(p, end);
		p = source_skip_space(p, end);
	}
	if (source_starts(p, end, "#!"))
		while (p < end && *p != '\n' && *p != '\r')
			*p++ = ' ';
	return ((struct span){ text, end - text });
}

/* Keeps a copy of the text, and compiles it as lua_load does. */
int
source_load(lua_State *L, struct span text)
{
	char *copy;

	text = buf_skip_bom(text);
	copy = lua_newuserdatauv(L, text.len, 0);
	memcpy(copy, text.p, text.len);
	lua_rawsetp(L, LUA_REGISTRYINDEX, &source);
	source = source_unwrap(copy, copy + text.len);
	return (
	    luaL_loadbufferx(L, source.p, source.len, "=" SOURCE_NAME, "t"));
}

struct span
source_text(void)
{
	return (source);
}

/* Takes a line from rest, with Lua's idea of where one ends. */
int
source_next_line(struct span *rest, struct span *line)
{
	const char *p = rest->p;
	size_t i = 0;

	if (rest->len == 0)
		return (0);
	while (i < rest->len && p[i] != '\n' && p[i] != '\r')
		i++;
	*line = (struct span){ p, i };
	if (source_starts(p + i, p + rest->len, "\r\n") ||
	    source_starts(p + i, p + rest->len, "\n\r"))
		i += 2;
	else if (i < rest->len)
		i++;
	*rest = (struct span){ p + i, rest->len - i };
	return (1);
}

/* A line of the text by its number; empty if there is none. */
struct span
source_line(struct span text, int number)
{
	struct span line;

	while (number > 0 && source_next_line(&text, &line))
		if (--number == 0)
			return (line);
	return (SPAN(""));
}

static int
source_line_of_thread(lua_State *thread)
{
	lua_Debug frame;
	int level;

	for (level = 0; level < LEVELS_SEARCHED; level++) {
		if (!lua_getstack(thread, level, &frame))
			break;
		if (lua_getinfo(thread, "Sl", &frame) &&
		    strcmp(frame.source, "=" SOURCE_NAME) == 0)
			return (frame.currentline);
	}
	return (0);
}

/* The line that the program is at, or 0.  A branch may have none of its own. */
int
source_current_line(lua_State *L)
{
	int line = source_line_of_thread(L);

	if (line > 0 || !lua_checkstack(L, 1))
		return (line);
	lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
	line = source_line_of_thread(lua_tothread(L, -1));
	lua_pop(L, 1);
	return (line);
}
