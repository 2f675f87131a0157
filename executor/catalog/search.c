/*
 * Answers a query.  No words give an index.  The name of a tool, a server or a
 * function gives that alone.  Anything else gives the best few matches in full,
 * and the next by name.
 */

#include <ctype.h>
#include <string.h>

#include "access.h"
#include "catalog.h"
#include "manual.h"
#include "outline.h"
#include "rank.h"
#include "search.h"
#include "signature.h"

#define QUERY_MAX 2000 /* bytes that are read */

/* Bytes of each kind of answer. */
#define INDEX_BYTES 14000
#define SERVER_BYTES 5000
#define MISS_BYTES 2400
#define MATCHES_BYTES 2400

/* Bytes of their parts. */
#define WHOLE_DESCRIPTION 16000
#define ALL_INSTRUCTIONS 12000
#define SOME_INSTRUCTIONS 2000
#define FEW_INSTRUCTIONS 500
#define FIRST_SIGNATURE 1100
#define OTHER_SIGNATURE 600
#define NAMES_BYTES 330

#define EXACT_MAX 4 /* tools that one query may name */
#define SHOWN_LEAST 3
#define SHOWN_MOST 5
#define PAGES_MOST 2

/* Shares of the best score. */
#define SHARE_NAMED 0.3
#define SHARE_SHOWN 0.7 /* beyond SHOWN_LEAST */
#define SHARE_PAGE 0.8

enum {
	AT_QUERY = 1,
	AT_TOOLS,
	AT_FAILURES,
	AT_LINES,
	AT_FOUND /* a list of entries */
};

static int
search_fold(char c)
{
	return (c == '-' ? '_' : tolower((unsigned char)c));
}

static int
search_is_same(struct span a, struct span b)
{
	size_t i;

	if (a.len != b.len)
		return (0);
	for (i = 0; i < a.len; i++)
		if (search_fold(a.p[i]) != search_fold(b.p[i]))
			return (0);
	return (1);
}

/*
 * Pushes the name in a query such as tools.a["b-c"]{}, which is a.b-c.  All
 * from a brace or a parenthesis on is dropped.
 */
static struct span
search_push_name(lua_State *L, struct span query)
{
	luaL_Buffer out;
	struct span name;
	size_t i;

	luaL_buffinit(L, &out);
	for (i = 0; i < query.len && strchr("{(", query.p[i]) == NULL; i++) {
		if (query.p[i] == '[')
			luaL_addchar(&out, '.');
		else if (strchr("]\"'`", query.p[i]) == NULL)
			luaL_addchar(&out, query.p[i]);
	}
	luaL_pushresult(&out);
	name = access_string(L, -1);
	while (
	    name.len > 0 && strchr(" \t\r\n.*", name.p[name.len - 1]) != NULL)
		name.len--;
	i = strspn(name.p, " \t\r\n");
	if (i >= name.len)
		return (SPAN(""));
	if (name.len - i > strlen("tools.") &&
	    strncmp(name.p + i, "tools.", strlen("tools.")) == 0)
		i += strlen("tools.");
	return ((struct span){ name.p + i, name.len - i });
}

enum naming {
	NAMING_EXACT,
	NAMING_LOOSE, /* in any case, with _ for - */
	NAMING_SHORT, /* the same, with no server */
	NAMING_SERVER
};

static int
search_is_named(struct span name, struct span wanted, enum naming naming)
{
	const char *dot = memchr(name.p, '.', name.len);
	size_t server = dot == NULL ? 0 : dot - name.p;

	if (naming == NAMING_EXACT)
		return (name.len == wanted.len &&
		    memcmp(name.p, wanted.p, name.len) == 0);
	if (naming == NAMING_LOOSE)
		return (search_is_same(name, wanted));
	if (dot == NULL)
		return (0);
	if (naming == NAMING_SHORT)
		name = (struct span){ dot + 1, name.len - server - 1 };
	else
		name.len = server;
	return (search_is_same(name, wanted));
}

/* Makes the tools that have a name the found ones, and returns how many. */
static lua_Integer
search_by_name(lua_State *L, struct span wanted, enum naming naming)
{
	lua_Integer count = lua_rawlen(L, AT_TOOLS), i;

	lua_newtable(L);
	lua_replace(L, AT_FOUND);
	for (i = 1; i <= count; i++) {
		if (!search_is_named(outline_member(L, AT_TOOLS, i, "name"),
			wanted, naming))
			continue;
		lua_rawgeti(L, AT_TOOLS, i);
		access_add(L, AT_FOUND);
	}
	return (lua_rawlen(L, AT_FOUND));
}

/* Shows the tools that have a name, if they are few, and returns whether. */
static int
search_show_named(lua_State *L, struct span name, enum naming naming)
{
	lua_Integer count = search_by_name(L, name, naming), i;
	int top = lua_gettop(L);

	if (count == 0 || count > EXACT_MAX)
		return (0);
	outline_line(L, AT_LINES, OUTLINE_LEGEND);
	for (i = 1; i <= count; i++) {
		lua_rawgeti(L, AT_FOUND, i);
		catalog_push_definition(L, top + 1);
		outline_comment(L, AT_LINES, signature_description(L, top + 2),
		    WHOLE_DESCRIPTION / (count * count));
		signature_push(L, top + 1, SIGNATURE_LARGEST / count, 0);
		access_add(L, AT_LINES);
		lua_settop(L, top);
	}
	outline_instructions(L, AT_LINES, AT_FOUND, count, SOME_INSTRUCTIONS);
	return (1);
}

static int
search_show_server(lua_State *L, struct span name)
{
	lua_Integer count = search_by_name(L, name, NAMING_SERVER);

	if (count == 0)
		return (0);
	outline_index(L, AT_LINES, AT_FOUND, SERVER_BYTES);
	outline_instructions(L, AT_LINES, AT_FOUND, count, ALL_INSTRUCTIONS);
	return (1);
}

static void
search_show_page(lua_State *L, const struct manual_page *page, int first)
{
	if (first)
		outline_line(L, AT_LINES, "Built in:");
	outline_line(L, AT_LINES, page->text);
}

/* Shows the library's pages on a function or module.  Returns how many. */
static int
search_show_library(lua_State *L, struct span name)
{
	int shown = 0;
	size_t i;

	for (i = 0; i < manual_count; i++)
		if (manual_covers(&manual_pages[i], name))
			search_show_page(L, &manual_pages[i], shown++ == 0);
	return (shown);
}

/* A server and a module may share a name, as "time" does. */
static int
search_show_exact(lua_State *L, struct span name)
{
	int found;

	if (search_show_named(L, name, NAMING_EXACT) ||
	    search_show_named(L, name, NAMING_LOOSE))
		return (1);
	found = search_show_server(L, name);
	if (!found && search_show_named(L, name, NAMING_SHORT))
		return (1);
	/* A plain word such as "table" may well be meant for a tool. */
	if (found || memchr(name.p, '.', name.len) != NULL)
		found += search_show_library(L, name);
	return (found > 0);
}

/* Shows the found tools.  So many of them are close to the best. */
static void
search_show_matches(lua_State *L, lua_Integer close, size_t room)
{
	lua_Integer count = lua_rawlen(L, AT_FOUND), shown;
	int top = lua_gettop(L);
	struct textbuf out;
	size_t used, share, len;

	used = outline_line(L, AT_LINES, OUTLINE_LEGEND);
	for (shown = 0; shown < count && shown < SHOWN_MOST; shown++) {
		share = shown == 0 ? FIRST_SIGNATURE : OTHER_SIGNATURE;
		if (count == 1)
			share = MATCHES_BYTES;
		lua_rawgeti(L, AT_FOUND, shown + 1);
		len = signature_push(L, -1, share, 1);
		if (shown >= SHOWN_LEAST &&
		    (shown >= close || used + len > room))
			break;
		used += len;
		access_add(L, AT_LINES);
	}
	if (shown < count) {
		textbuf_open(L, &out, NAMES_BYTES + 100);
		textbuf_puts(&out,
		    "No room for more; search a name for its signature: ");
		outline_names(L, &out, AT_FOUND, shown + 1, count, 0,
		    NAMES_BYTES);
		outline_line(L, AT_LINES, out.text);
	}
	outline_instructions(L, AT_LINES, AT_FOUND, shown, FEW_INSTRUCTIONS);
	lua_settop(L, top);
}

static struct span
search_span(const char *text)
{
	return ((struct span){ text, strlen(text) });
}

/* The tools have the first places, and the library's pages the rest. */
static struct rank *
search_push_rank(lua_State *L, struct span query, size_t tools)
{
	struct rank *rank = rank_open(L, query, tools + manual_count);
	const struct manual_page *page;
	size_t i;

	for (i = 0; i < tools; i++)
		rank_tool(rank, i, outline_member(L, AT_TOOLS, i + 1, "name"),
		    outline_member(L, AT_TOOLS, i + 1, "json"));
	for (i = 0; i < manual_count; i++) {
		page = &manual_pages[i];
		rank_page(rank, tools + i, search_span(page->names),
		    search_span(page->keywords), search_span(page->text));
	}
	return (rank);
}

/* Returns 0 if nothing matches. */
static int
search_show_ranked(lua_State *L, struct span query, struct span name)
{
	size_t tools = lua_rawlen(L, AT_TOOLS), all = tools + manual_count, i;
	struct rank *rank = search_push_rank(L, query, tools);
	const size_t *order = rank_finish(L, rank);
	double best = rank_score(rank, order[0]), best_tool = 0, score;
	const struct manual_page *pages[PAGES_MOST];
	size_t room = MATCHES_BYTES, page_count = 0;
	lua_Integer close = 0;

	lua_newtable(L);
	lua_replace(L, AT_FOUND);
	for (i = 0; i < all && (score = rank_score(rank, order[i])) > 0; i++) {
		if (order[i] >= tools) {
			if (page_count == PAGES_MOST ||
			    score < SHARE_PAGE * best)
				continue;
			pages[page_count] = &manual_pages[order[i] - tools];
			room -= strlen(pages[page_count++]->text);
			continue;
		}
		if (best_tool == 0)
			best_tool = score;
		if (score < SHARE_NAMED * best_tool &&
		    lua_rawlen(L, AT_FOUND) >= SHOWN_LEAST)
			break;
		if (score >= SHARE_SHOWN * best)
			close++;
		lua_rawgeti(L, AT_TOOLS, order[i] + 1);
		access_add(L, AT_FOUND);
	}
	if (best_tool > 0)
		search_show_matches(L, close, room);
	if (search_show_library(L, name) > 0)
		return (1);
	for (i = 0; i < page_count; i++)
		search_show_page(L, pages[i], i == 0);
	return (best > 0);
}

static void
search_show_index(lua_State *L, size_t room)
{
	room -= outline_instructions(L, AT_LINES, AT_TOOLS,
	    lua_rawlen(L, AT_TOOLS), SOME_INSTRUCTIONS);
	outline_index(L, AT_LINES, AT_TOOLS, room);
	outline_line(L, AT_LINES, "\n" MANUAL_DIGEST);
}

int
search_answer(lua_State *L)
{
	struct span query = access_string(L, AT_QUERY), name;
	int blank = strspn(query.p, " \t\r\n*") == query.len;
	size_t used;

	if (query.len > QUERY_MAX)
		query.len = QUERY_MAX;
	lua_settop(L, AT_QUERY);
	catalog_push_all(L);
	lua_newtable(L);
	lua_newtable(L);
	name = search_push_name(L, query);
	used = outline_failures(L, AT_LINES, AT_FAILURES);
	if (blank)
		search_show_index(L, INDEX_BYTES - used);
	else if (!search_show_exact(L, name) &&
	    !search_show_ranked(L, query, name)) {
		outline_line(L, AT_LINES, "No tool matches.");
		outline_index(L, AT_LINES, AT_TOOLS, MISS_BYTES);
		outline_line(L, AT_LINES, MANUAL_MODULES);
	}
	lua_settop(L, AT_LINES);
	access_join(L, "\n");
	return (1);
}
