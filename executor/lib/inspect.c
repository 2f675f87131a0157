/*
 * inspect: the shape of an unknown value, a line for each place in it.  The
 * items of a list are one place, so a line speaks of a list of values.
 */

#include "access.h"
#include "modules.h"
#include "textbuf.h"
#include "value.h"

#define INSPECT_BYTES 3000
#define INSPECT_DEPTH 8
#define INSPECT_ITEMS 1000 /* that are read at one place */
#define INSPECT_KEYS 40
#define INSPECT_LINE 60 /* bytes kept for each key that is still to come */
#define INSPECT_SAMPLES 3
#define INSPECT_TEXT 40

struct census {
	lua_Integer kinds[VALUE_OTHER + 1];
	lua_Integer shortest, longest, items; /* of the lists */
};

static void inspect_place(lua_State *L, struct textbuf *out,
    lua_Integer objects, int depth, size_t end);

static void
inspect_count(lua_State *L, int values, struct census *census)
{
	lua_Integer count = lua_rawlen(L, values), len, i;
	enum value_kind kind;

	*census = (struct census){ .shortest = LUA_MAXINTEGER };
	for (i = 1; i <= count; i++, lua_pop(L, 1)) {
		lua_rawgeti(L, values, i);
		kind = value_kind(L, -1);
		census->kinds[kind]++;
		if (kind != VALUE_ARRAY)
			continue;
		len = value_array_length(L, -1);
		census->items += len;
		if (len < census->shortest)
			census->shortest = len;
		if (len > census->longest)
			census->longest = len;
	}
}

static void
inspect_samples(lua_State *L, struct textbuf *out, int values,
    enum value_kind kind)
{
	lua_Integer count = lua_rawlen(L, values), i;
	int top = lua_gettop(L), shown = 0, seen, j;

	for (i = 1; i <= count; i++, lua_settop(L, top + shown)) {
		lua_rawgeti(L, values, i);
		seen = lua_istable(L, -1) || value_kind(L, -1) != kind;
		for (j = 1; j <= shown; j++)
			seen |= lua_rawequal(L, -1, top + j);
		if (seen)
			continue;
		textbuf_puts(out, shown == 0 ? " " : ", ");
		if (shown++ == INSPECT_SAMPLES) {
			textbuf_puts(out, "...");
			break;
		}
		if (kind != VALUE_STRING) {
			textbuf_add(out, access_push_text(L, -1));
			continue;
		}
		textbuf_quote(out, access_string(L, -1), INSPECT_TEXT);
		if (lua_rawlen(L, -1) > INSPECT_TEXT)
			textbuf_printf(out, " (%llu bytes)", lua_rawlen(L, -1));
	}
	lua_settop(L, top);
}

static void
inspect_line(lua_State *L, struct textbuf *out, int values,
    const struct census *census)
{
	static const char names[][9] = { [VALUE_NULL] = "null",
		[VALUE_BOOLEAN] = "boolean",
		[VALUE_NUMBER] = "number",
		[VALUE_STRING] = "string",
		[VALUE_ARRAY] = "list",
		[VALUE_OBJECT] = "object",
		[VALUE_OTHER] = "not JSON" };
	lua_Integer count = lua_rawlen(L, values);
	static const enum value_kind order[] = { VALUE_OTHER, VALUE_OBJECT,
		VALUE_ARRAY, VALUE_STRING, VALUE_NUMBER, VALUE_BOOLEAN,
		VALUE_NULL };
	enum value_kind kind;
	const char *bar = "";
	size_t i;

	for (i = 0; i < nitems(order); i++) {
		kind = order[i];
		if (census->kinds[kind] == 0)
			continue;
		textbuf_printf(out, "%s%s", bar, names[kind]);
		bar = " | ";
		if (kind == VALUE_ARRAY)
			textbuf_printf(out, " of %lld", census->shortest);
		if (kind == VALUE_ARRAY && census->longest > census->shortest)
			textbuf_printf(out, " to %lld", census->longest);
		if (kind == VALUE_BOOLEAN || kind == VALUE_NUMBER ||
		    kind == VALUE_STRING)
			inspect_samples(L, out, values, kind);
		if (census->kinds[kind] < count)
			textbuf_printf(out, " (%lld of %lld)",
			    census->kinds[kind], count);
	}
}

/* The items of the lists, evenly spread if there are too many. */
static void
inspect_items(lua_State *L, struct textbuf *out, lua_Integer total, int depth,
    size_t end)
{
	int values = lua_gettop(L);
	lua_Integer count = lua_rawlen(L, values), at = 0, len, i;
	lua_Integer step = (total + INSPECT_ITEMS - 1) / INSPECT_ITEMS;

	lua_newtable(L);
	for (i = 1; i <= count; i++, lua_pop(L, 1)) {
		lua_rawgeti(L, values, i);
		if (!access_is_list(L, -1))
			continue;
		for (len = value_array_length(L, -1); at < len; at += step) {
			lua_rawgeti(L, -1, at + 1);
			access_add(L, values + 1);
		}
		at -= len;
	}
	textbuf_printf(out, "\n%*s[i]%s: ", 2 * depth, "",
	    step > 1 ? " (a sample)" : "");
	inspect_place(L, out, 0, depth, end);
}

/* Pushes the objects' keys as first seen, and a table of each one's values. */
static void
inspect_gather(lua_State *L, int values)
{
	enum {
		ORDER = 1,
		BY_KEY,
		OBJECT,
		KEYS,
		KEY,
		FOUND
	};
	lua_Integer count = lua_rawlen(L, values), keys, i, j;

	lua_newtable(L);
	lua_newtable(L);
	for (i = 1; i <= count; i++, lua_settop(L, values + BY_KEY)) {
		lua_rawgeti(L, values, i);
		if (value_kind(L, -1) != VALUE_OBJECT)
			continue;
		keys = value_push_keys(L, -1);
		for (j = 1; j <= keys; j++, lua_settop(L, values + KEYS)) {
			lua_rawgeti(L, values + KEYS, j);
			lua_pushvalue(L, -1);
			if (lua_rawget(L, values + BY_KEY) == LUA_TNIL) {
				lua_pushvalue(L, values + KEY);
				access_add(L, values + ORDER);
				lua_pushvalue(L, values + KEY);
				if (lua_rawlen(L, values + ORDER) >
				    INSPECT_KEYS)
					lua_pushboolean(L, 0);
				else
					lua_newtable(L);
				lua_copy(L, -1, values + FOUND);
				lua_rawset(L, values + BY_KEY);
			}
			if (!lua_istable(L, values + FOUND))
				continue;
			lua_pushvalue(L, values + KEY);
			lua_rawget(L, values + OBJECT);
			access_add(L, values + FOUND);
		}
	}
}

static void
inspect_members(lua_State *L, struct textbuf *out, lua_Integer objects,
    int depth, size_t end)
{
	int values = lua_gettop(L);
	lua_Integer count, shown, i;
	size_t kept;

	inspect_gather(L, values);
	count = lua_rawlen(L, values + 1);
	shown = count < INSPECT_KEYS ? count : INSPECT_KEYS;
	for (i = 1; i <= shown && out->len < end; i++) {
		textbuf_printf(out, "\n%*s", 2 * depth, "");
		if (lua_rawgeti(L, values + 1, i) == LUA_TSTRING)
			textbuf_key(out, access_string(L, -1));
		else {
			textbuf_puts(out, "[");
			textbuf_prose(out, access_push_text(L, -1),
			    INSPECT_TEXT);
			textbuf_puts(out, "]");
			lua_pop(L, 1);
		}
		textbuf_puts(out, ": ");
		lua_rawget(L, values + 2);
		kept = (shown - i) * INSPECT_LINE;
		inspect_place(L, out, objects, depth,
		    end > kept ? end - kept : 0);
	}
	if (i <= count)
		textbuf_printf(out, "\n%*s... %lld more keys", 2 * depth, "",
		    count - i + 1);
	lua_settop(L, values);
}

/*
 * Pops the values found at a place, in so many objects.  What is inside them
 * is shown until the buffer's length reaches end.
 */
static void
inspect_place(lua_State *L, struct textbuf *out, lua_Integer objects, int depth,
    size_t end)
{
	int values = lua_gettop(L);
	lua_Integer missing = objects - (lua_Integer)lua_rawlen(L, values);
	struct census census;

	luaL_checkstack(L, LUA_MINSTACK, NULL);
	inspect_count(L, values, &census);
	inspect_line(L, out, values, &census);
	if (missing > 0)
		textbuf_printf(out, " (missing in %lld of %lld)", missing,
		    objects);
	if (depth == INSPECT_DEPTH || out->len >= end || out->full) {
		if (census.items + census.kinds[VALUE_OBJECT] > 0)
			textbuf_puts(out, " ...");
	} else {
		if (census.kinds[VALUE_OBJECT] > 0)
			inspect_members(L, out, census.kinds[VALUE_OBJECT],
			    depth + 1, end);
		if (census.items > 0)
			inspect_items(L, out, census.items, depth + 1, end);
	}
	lua_pop(L, 1);
}

static int
inspect_value(lua_State *L)
{
	struct textbuf out;

	lua_settop(L, 1);
	textbuf_open(L, &out, INSPECT_BYTES + 1000);
	lua_newtable(L);
	lua_pushvalue(L, 1);
	access_add(L, 3);
	inspect_place(L, &out, 0, 0, INSPECT_BYTES);
	lua_pushfstring(L, "%s%s", out.text, out.full ? "..." : "");
	return (1);
}

const luaL_Reg inspect_functions[] = {
	{ "inspect", inspect_value },
	{ NULL, NULL },
};
