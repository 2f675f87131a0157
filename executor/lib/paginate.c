/*
 * paginate: calls a tool for one page after another, and gathers the items.
 * Where it cannot tell whether there is more, it raises, and never stops short.
 */

#include <ctype.h>
#include <string.h>

#include "access.h"
#include "args.h"
#include "catalog.h"
#include "modules.h"
#include "value.h"

#define NAME_MAX_LEN 48

enum {
	AT_TOOL = 1,
	AT_ARGS, /* a copy, which each page changes */
	AT_OPTIONS,
	AT_ALL,
	AT_SEEN,     /* the cursors so far */
	AT_PREVIOUS, /* the last page's items as JSON, if pages are numbered */
	AT_RESULT,
	AT_ITEMS,
	AT_NEXT_NAME,
	AT_NEXT
};

/* Names are compared in lower case, with no _ or -.  The first is the best. */
static const char *const item_names[] = { "items", "results", "data", "records",
	"rows", "entries", "nodes", "edges", "values", "value", NULL };
static const char *const next_names[] = { "nextcursor", "nextpagetoken",
	"nexttoken", "nextcontinuationtoken", "continuationtoken", "endcursor",
	"nextmarker", "nextpage", "nextoffset", "next", "cursor", "after",
	NULL };
static const char *const more_names[] = { "hasmore", "hasnextpage", "hasnext",
	"istruncated", "more", NULL };
static const char *const total_names[] = { "total", "totalcount",
	"totalresults", "totalitems", NULL };
static const char *const last_names[] = { "totalpages", "lastpage", "pagecount",
	NULL };
static const char *const cursor_names[] = { "cursor", "startcursor",
	"pagetoken", "nexttoken", "nextpagetoken", "nextcursor", "pagecursor",
	"continuationtoken", "after", "startingafter", "marker", NULL };

/* The place of the string at an index among some names, or -1. */
static int
paginate_place(lua_State *L, int at, const char *const names[])
{
	struct span key = access_string(L, at);
	char plain[NAME_MAX_LEN];
	size_t len = 0, i;
	int place;

	for (i = 0; i < key.len && len < sizeof(plain) - 1; i++)
		if (key.p[i] != '_' && key.p[i] != '-')
			plain[len++] = tolower((unsigned char)key.p[i]);
	plain[len] = '\0';
	for (place = 0; names[place] != NULL; place++)
		if (strcmp(names[place], plain) == 0)
			return (place);
	return (-1);
}

/* The best member so far: its name and value are at "slot" and above it. */
struct finding {
	const char *const *names;
	int slot, place;
};

static void
paginate_find_in(lua_State *L, int object, struct finding *best, int depth)
{
	int keys = lua_gettop(L) + 1, place;
	lua_Integer count, i;

	if (value_kind(L, object) != VALUE_OBJECT)
		return;
	luaL_checkstack(L, LUA_MINSTACK, NULL);
	count = value_push_keys(L, object);
	for (i = 1; i <= count; i++) {
		lua_rawgeti(L, keys, i);
		lua_pushvalue(L, -1);
		if (lua_rawget(L, object) == LUA_TTABLE) {
			if (depth > 0)
				paginate_find_in(L, keys + 2, best, depth - 1);
		} else if ((place = paginate_place(L, keys + 1, best->names)) !=
			-1 &&
		    (best->place == -1 || place < best->place)) {
			best->place = place;
			lua_copy(L, keys + 1, best->slot);
			lua_copy(L, keys + 2, best->slot + 1);
		}
		lua_settop(L, keys);
	}
	lua_pop(L, 1);
}

/*
 * Pushes the name and the value of a scalar of the result, or of an object in
 * it.  Returns 0, with nil for both, if none has one of the names.
 */
static int
paginate_find(lua_State *L, const char *const names[])
{
	struct finding best = { names, lua_gettop(L) + 1, -1 };

	lua_settop(L, best.slot + 1);
	paginate_find_in(L, AT_RESULT, &best, 2);
	return (best.place != -1);
}

static int
paginate_has_option(lua_State *L, const char *name)
{
	int type = access_field(L, AT_OPTIONS, name);

	lua_pop(L, 1);
	return (type != LUA_TNIL);
}

/* Pushes an option that is a name, and returns it. */
static const char *
paginate_push_option(lua_State *L, const char *name)
{
	if (access_field(L, AT_OPTIONS, name) != LUA_TSTRING)
		args_fail(L, "the option %s is a field's name, as a string",
		    name);
	return (lua_tostring(L, -1));
}

/* Pushes the part of the result that an option such as "meta.next" names. */
static void
paginate_push_path(lua_State *L, const char *option)
{
	const char *path = paginate_push_option(L, option);
	int name = lua_gettop(L);
	size_t len;

	if (access_field(L, AT_RESULT, path) == LUA_TNIL) {
		lua_copy(L, AT_RESULT, -1);
		do {
			len = strcspn(path, ".");
			access_field(L, name + 1,
			    lua_pushlstring(L, path, len));
			lua_replace(L, name + 1);
			lua_pop(L, 1);
			path += len;
		} while (*path++ == '.');
	}
	lua_remove(L, name);
}

/* Pushes the result's only list, or else the one with a usual name, or nil. */
static lua_Integer
paginate_push_lists(lua_State *L)
{
	int found = lua_gettop(L) + 1, best = -1, place;
	lua_Integer lists = 0;

	lua_pushnil(L);
	for (lua_pushnil(L); lua_next(L, AT_RESULT); lua_pop(L, 1)) {
		if (!access_is_list(L, -1))
			continue;
		lists++;
		place = paginate_place(L, -2, item_names);
		if (place != -1 && (best == -1 || place < best)) {
			best = place;
			lua_copy(L, -1, found);
		} else if (lists == 1)
			lua_copy(L, -1, found);
	}
	if (lists > 1 && best == -1) {
		lua_pushnil(L);
		lua_replace(L, found);
	}
	return (lists);
}

/* A later page that is empty may leave its list out. */
static void
paginate_push_items(lua_State *L, lua_Integer page)
{
	lua_Integer lists = 0;

	if (paginate_has_option(L, "items"))
		paginate_push_path(L, "items");
	else if (value_kind(L, AT_RESULT) == VALUE_OBJECT)
		lists = paginate_push_lists(L);
	else
		lua_pushvalue(L, AT_RESULT);
	if (lua_isnil(L, AT_ITEMS) && page > 1 && lists == 0) {
		lua_pop(L, 1);
		value_new_array(L, 0);
	}
	if (!access_is_list(L, AT_ITEMS))
		args_fail(L,
		    "cannot find the items of page %I, which is %s; name them, "
		    "as in {items = \"rows\"}",
		    page, args_kind(L, AT_RESULT));
}

/* Returns 0 once the limit is reached. */
static int
paginate_keep_items(lua_State *L)
{
	lua_Integer count = lua_rawlen(L, AT_ITEMS), limit = LUA_MAXINTEGER, i;
	lua_Integer kept = lua_rawlen(L, AT_ALL);

	if (access_field(L, AT_OPTIONS, "limit") != LUA_TNIL)
		limit = lua_tointeger(L, -1);
	lua_pop(L, 1);
	for (i = 1; i <= count && kept < limit; i++) {
		lua_rawgeti(L, AT_ITEMS, i);
		access_add(L, AT_ALL);
		kept++;
	}
	return (kept < limit);
}

/* 1 or 0 if the result says whether there is more, and else -1. */
static int
paginate_says_more(lua_State *L)
{
	int more = -1;

	if (paginate_find(L, more_names) && lua_isboolean(L, -1))
		more = lua_toboolean(L, -1);
	lua_pop(L, 2);
	return (more);
}

static int
paginate_is_short_of_total(lua_State *L)
{
	int is_short = paginate_find(L, total_names) && lua_isinteger(L, -1) &&
	    lua_tointeger(L, -1) > (lua_Integer)lua_rawlen(L, AT_ALL);

	lua_pop(L, 2);
	return (is_short);
}

/* Pushes the argument that the tool's schema has for a cursor, or nil. */
static void
paginate_push_declared(lua_State *L)
{
	int found = lua_gettop(L) + 1, best = -1, place;

	lua_pushnil(L);
	if (luaL_testudata(L, AT_TOOL, "tool") == NULL)
		return;
	lua_getiuservalue(L, AT_TOOL, 1);
	if (catalog_find(L, found + 1) == CATALOG_FOUND &&
	    access_field(L, -1, "inputSchema") == LUA_TTABLE &&
	    access_field(L, -1, "properties") == LUA_TTABLE)
		for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
			place = paginate_place(L, -2, cursor_names);
			if (place != -1 && (best == -1 || place < best)) {
				best = place;
				lua_copy(L, -2, found);
			}
		}
	lua_settop(L, found);
}

/* Pushes the name of the argument that takes the cursor. */
static void
paginate_push_argument(lua_State *L)
{
	static const char *const numbered[] = { "nextpage", "nextoffset",
		NULL };
	struct span next = access_string(L, AT_NEXT_NAME);
	int place = paginate_place(L, AT_NEXT_NAME, numbered);
	char first;

	if (paginate_has_option(L, "cursor")) {
		paginate_push_option(L, "cursor");
		return;
	}
	paginate_push_declared(L);
	if (!lua_isnil(L, -1) && place == -1)
		return;
	lua_pop(L, 1);
	if (next.len <= strlen("next_") || strncmp(next.p, "next", 4) != 0) {
		lua_pushliteral(L, "cursor");
		return;
	}
	/* next_page_token goes in page_token, and nextCursor in cursor. */
	next.p += strlen(next.p[4] == '_' ? "next_" : "next");
	first = tolower((unsigned char)next.p[0]);
	lua_pushfstring(L, "%c%s", first, next.p + 1);
}

static int
paginate_is_last_cursor(lua_State *L)
{
	return (!access_truthy(L, AT_NEXT) ||
	    (lua_type(L, AT_NEXT) == LUA_TSTRING &&
		lua_rawlen(L, AT_NEXT) == 0));
}

/* Whether a first page that has no field for a cursor may not be the last. */
static int
paginate_may_go_on(lua_State *L)
{
	if (lua_rawlen(L, AT_ITEMS) == 0)
		return (0);
	return (lua_rawequal(L, AT_ITEMS, AT_RESULT) ||
	    paginate_is_short_of_total(L));
}

/* Sets the arguments for the next page, or returns 0 if there is none. */
static int
paginate_follow_cursor(lua_State *L, lua_Integer page)
{
	int more = paginate_says_more(L), known;

	if (paginate_has_option(L, "next")) {
		paginate_push_option(L, "next");
		paginate_push_path(L, "next");
		known = !lua_isnil(L, AT_NEXT);
	} else
		known = paginate_find(L, next_names);
	if (more == 0)
		return (0);
	if (paginate_is_last_cursor(L)) {
		if (more == 1 || (page == 1 && !known && paginate_may_go_on(L)))
			args_fail(L,
			    "there may be more, but page %I has no cursor; it "
			    "is %s; give {next = \"field\", cursor = "
			    "\"argument\"}, {page = \"argument\"} or {offset = "
			    "\"argument\"}",
			    page, args_kind(L, AT_RESULT));
		return (0);
	}
	paginate_push_argument(L);
	access_push_text(L, AT_NEXT);
	lua_pushvalue(L, -1);
	if (lua_rawget(L, AT_SEEN) != LUA_TNIL)
		args_fail(L,
		    "page %I repeats a cursor, so the tool may not take it as "
		    "%s; name the argument, as in {cursor = \"after\"}",
		    page, args_sample(L, access_string(L, AT_NEXT + 1)));
	lua_pop(L, 1);
	lua_pushboolean(L, 1);
	lua_rawset(L, AT_SEEN);
	lua_pushvalue(L, AT_NEXT);
	lua_rawset(L, AT_ARGS);
	return (1);
}

/* Adds to the argument that an option names, which starts as "first". */
static void
paginate_add(lua_State *L, const char *option, lua_Integer first,
    lua_Integer step)
{
	const char *name = paginate_push_option(L, option);

	if (access_field(L, AT_ARGS, name) != LUA_TNIL) {
		if (!lua_isinteger(L, -1))
			args_fail(L, "the argument %s must be an integer",
			    name);
		first = lua_tointeger(L, -1);
	}
	lua_pop(L, 1);
	lua_pushinteger(L, (lua_Unsigned)first + step);
	lua_rawset(L, AT_ARGS);
}

/* Some tools refuse a page beyond the last that they state. */
static int
paginate_is_last_page(lua_State *L)
{
	int top = lua_gettop(L), last = 0;

	if (paginate_find(L, last_names) && lua_isinteger(L, top + 2)) {
		access_field(L, AT_ARGS, paginate_push_option(L, "page"));
		last = lua_tointeger(L, -1) >= lua_tointeger(L, top + 2);
	}
	lua_settop(L, top);
	return (last);
}

/* The same for numbered pages, which end with an empty one. */
static int
paginate_count_on(lua_State *L, const char *option, lua_Integer page)
{
	lua_Integer count = lua_rawlen(L, AT_ITEMS);
	int by_page = strcmp(option, "page") == 0;

	if (count == 0 || paginate_says_more(L) == 0)
		return (0);
	if (by_page && paginate_is_last_page(L))
		return (0);
	access_push_text(L, AT_ITEMS);
	if (lua_rawequal(L, -1, AT_PREVIOUS))
		args_fail(L,
		    "page %I is the same as the one before, so the tool may "
		    "not take the argument %s",
		    page, paginate_push_option(L, option));
	lua_replace(L, AT_PREVIOUS);
	paginate_add(L, option, 0, by_page ? 1 : count);
	return (1);
}

/* Takes a page's result, and returns whether to ask for another. */
static int
paginate_take(lua_State *L, lua_Integer page)
{
	paginate_push_items(L, page);
	if (!paginate_keep_items(L))
		return (0);
	if (paginate_has_option(L, "page"))
		return (paginate_count_on(L, "page", page));
	if (paginate_has_option(L, "offset"))
		return (paginate_count_on(L, "offset", page));
	return (paginate_follow_cursor(L, page));
}

/* Goes on after a page, whose result is on top unless it is page 0. */
static int
paginate_resume(lua_State *L, int status, lua_KContext page)
{
	while (page == 0 || paginate_take(L, page)) {
		lua_settop(L, AT_PREVIOUS);
		lua_pushvalue(L, AT_TOOL);
		lua_pushvalue(L, AT_ARGS);
		page++;
		lua_callk(L, 1, 1, page, paginate_resume);
	}
	lua_settop(L, AT_ALL);
	return (1);
}

static void
paginate_copy_arguments(lua_State *L)
{
	lua_newtable(L);
	if (!lua_isnil(L, AT_ARGS)) {
		args_table(L, AT_ARGS);
		for (lua_pushnil(L); lua_next(L, AT_ARGS);) {
			lua_pushvalue(L, -2);
			lua_insert(L, -2);
			lua_rawset(L, -4);
		}
	}
	lua_replace(L, AT_ARGS);
}

static int
paginate_start(lua_State *L)
{
	static const char *const options[] = { "items", "next", "cursor",
		"page", "offset", "limit", NULL };

	lua_settop(L, AT_OPTIONS);
	if (!value_is_callable(L, AT_TOOL))
		args_fail(L,
		    "argument 1 must be a tool, as in "
		    "paginate(tools.list_rows, {status = \"open\"}); got %s",
		    args_kind(L, AT_TOOL));
	if (!lua_isnil(L, AT_OPTIONS))
		args_options(L, AT_OPTIONS, options);
	if (access_field(L, AT_OPTIONS, "limit") != LUA_TNIL &&
	    lua_tointeger(L, -1) < 1)
		args_fail(L, "limit must be a number of items, at least 1");
	lua_pop(L, 1);
	paginate_copy_arguments(L);
	if (paginate_has_option(L, "page"))
		paginate_add(L, "page", 1, 0);
	else if (paginate_has_option(L, "offset"))
		paginate_add(L, "offset", 0, 0);
	value_new_array(L, 0);
	lua_newtable(L);
	return (paginate_resume(L, LUA_OK, 0));
}

const luaL_Reg paginate_functions[] = {
	{ "paginate", paginate_start },
	{ NULL, NULL },
};
