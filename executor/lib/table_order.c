/* The helpers in table that put a list in order: sort_by, min_by and max_by. */

#include <math.h>

#include "access.h"
#include "args.h"
#include "modules.h"
#include "sort.h"
#include "table_key.h"
#include "value.h"

#define ORDER_WIDTH 16 /* the most parts that a key may have */

/* One part of a key, which compares without Lua. */
struct part {
	enum {
		ORDER_NULL,
		ORDER_BOOLEAN,
		ORDER_INTEGER,
		ORDER_FLOAT,
		ORDER_STRING
	} type;
	union {
		lua_Integer integer;
		lua_Number number;
		struct span text;
	};
};

struct order {
	struct part *parts; /* width for each item */
	size_t width;
	int descending[ORDER_WIDTH];
};

/* A long double holds any integer and any double. */
static long double
table_order_number(const struct part *part)
{
	return (part->type == ORDER_FLOAT ? (long double)part->number :
					    (long double)part->integer);
}

static int
table_order_compare_parts(const struct part *a, const struct part *b)
{
	if (a->type == ORDER_STRING)
		return (value_compare_text(a->text, b->text));
	if (table_order_number(a) < table_order_number(b))
		return (-1);
	return (table_order_number(a) > table_order_number(b));
}

/* Null is last in either direction. */
static int
table_order_compare(size_t left, size_t right, const void *context)
{
	const struct order *order = context;
	const struct part *a = order->parts + left * order->width;
	const struct part *b = order->parts + right * order->width;
	size_t i;
	int sign = 0;

	for (i = 0; i < order->width && sign == 0; i++) {
		if (a[i].type == ORDER_NULL)
			sign = b[i].type == ORDER_NULL ? 0 : 1;
		else if (b[i].type == ORDER_NULL)
			sign = -1;
		else if (order->descending[i])
			sign = table_order_compare_parts(&b[i], &a[i]);
		else
			sign = table_order_compare_parts(&a[i], &b[i]);
	}
	return (sign);
}

/* Reads the value on top; *type is what the other items have in that place. */
static void
table_order_read_part(lua_State *L, lua_Integer item, struct part *part,
    int *type)
{
	if (access_absent(L, -1))
		return;
	if (lua_isboolean(L, -1))
		*part = (struct part){ ORDER_BOOLEAN,
			.integer = lua_toboolean(L, -1) };
	else if (lua_isinteger(L, -1))
		*part = (struct part){ ORDER_INTEGER,
			.integer = lua_tointeger(L, -1) };
	else if (lua_type(L, -1) == LUA_TSTRING)
		*part =
		    (struct part){ ORDER_STRING, .text = access_string(L, -1) };
	else if (lua_type(L, -1) != LUA_TNUMBER)
		args_fail(L,
		    "the key of item %I is %s, which has no order; give a "
		    "field name or a function",
		    item, args_kind(L, -1));
	else if (isnan(lua_tonumber(L, -1)))
		args_fail(L, "the key of item %I is NaN, as 0/0 gives", item);
	else
		*part =
		    (struct part){ ORDER_FLOAT, .number = lua_tonumber(L, -1) };
	if (*type != LUA_TNIL && *type != lua_type(L, -1))
		args_fail(L,
		    "the key of item %I is %s, but an earlier one is a %s; "
		    "convert them with tonumber or tostring",
		    item, args_kind(L, -1), lua_typename(L, *type));
	*type = lua_type(L, -1);
}

/* How many parts the key on top has, or -1 if it is no list. */
static lua_Integer
table_order_width(lua_State *L)
{
	lua_Integer width = access_tuple_length(L, -1);

	if (width > ORDER_WIDTH)
		args_fail(L, "a key has at most %d parts", ORDER_WIDTH);
	return (width);
}

/* Pushes the parts, and a list that keeps their strings from the collector. */
static void
table_order_read(lua_State *L, struct order *order, lua_Integer count)
{
	int types[ORDER_WIDTH] = { LUA_TNIL }, strings;
	lua_Integer width, i, j;
	struct part *part;

	order->width = 1;
	for (i = 1; i <= count; i++, lua_pop(L, 1)) {
		lua_rawgeti(L, KEY_RESULTS, i);
		if ((width = table_order_width(L)) > (lua_Integer)order->width)
			order->width = width;
	}
	order->parts = access_scratch(L, count, order->width * sizeof(*part));
	lua_newtable(L);
	strings = lua_gettop(L);
	for (i = 1; i <= count; i++, lua_settop(L, strings)) {
		part = order->parts + (i - 1) * order->width;
		lua_rawgeti(L, KEY_RESULTS, i);
		if (table_order_width(L) == -1) {
			table_order_read_part(L, i, part, types);
			continue;
		}
		for (j = 0; j < (lua_Integer)order->width; j++) {
			lua_rawgeti(L, strings + 1, j + 1);
			table_order_read_part(L, i, part + j, types + j);
			access_add(L, strings);
		}
	}
}

static int
table_order_direction(lua_State *L, int at)
{
	if (access_equals(L, at, "desc") || access_equals(L, at, "DESC"))
		return (1);
	if (access_equals(L, at, "asc") || access_equals(L, at, "ASC"))
		return (0);
	if (!lua_isnil(L, at) && !lua_isboolean(L, at))
		args_fail(L,
		    "the direction is \"asc\", \"desc\" or a list of them, "
		    "got %s",
		    args_kind(L, at));
	return (lua_toboolean(L, at));
}

static int
table_order_sort_finish(lua_State *L, lua_Integer count)
{
	int many = access_is_list(L, KEY_EXTRA), result;
	struct order order;
	size_t *sorted;
	lua_Integer i;

	for (i = 0; i < ORDER_WIDTH; i++, lua_settop(L, KEY_STATE)) {
		if (many)
			lua_rawgeti(L, KEY_EXTRA, i + 1);
		order.descending[i] =
		    table_order_direction(L, many ? -1 : KEY_EXTRA);
	}
	table_order_read(L, &order, count);
	sorted = sort_places(L, count, table_order_compare, &order);
	value_new_array(L, 0);
	result = lua_gettop(L);
	for (i = 0; i < count; i++) {
		lua_rawgeti(L, KEY_LIST, sorted[i] + 1);
		access_add(L, result);
	}
	return (1);
}

static int
table_order_sort_by(lua_State *L)
{
	/* sort_by(numbers, "desc") names no field. */
	if (lua_gettop(L) == 2 && lua_istable(L, KEY_LIST) &&
	    (access_equals(L, 2, "desc") || access_equals(L, 2, "asc"))) {
		if (lua_rawgeti(L, KEY_LIST, 1) != LUA_TTABLE) {
			lua_pushnil(L);
			lua_insert(L, KEY_GIVEN);
		}
		lua_pop(L, 1);
	}
	return (table_key_apply(L, KEY_ORDER, table_order_sort_finish));
}

/* The item that sort_by would put first, unless its key is null. */
static int
table_order_first(lua_State *L, lua_Integer count, int descending)
{
	struct order order;
	lua_Integer best = 0, i;

	for (i = 0; i < ORDER_WIDTH; i++)
		order.descending[i] = descending;
	table_order_read(L, &order, count);
	for (i = 1; i < count; i++)
		if (table_order_compare(i, best, &order) < 0)
			best = i;
	lua_rawgeti(L, KEY_RESULTS, best + 1);
	if (access_absent(L, -1))
		lua_pushnil(L);
	else
		lua_rawgeti(L, KEY_LIST, best + 1);
	return (1);
}

static int
table_order_min_finish(lua_State *L, lua_Integer count)
{
	return (table_order_first(L, count, 0));
}

static int
table_order_max_finish(lua_State *L, lua_Integer count)
{
	return (table_order_first(L, count, 1));
}

static int
table_order_min_by(lua_State *L)
{
	return (table_key_apply(L, KEY_ORDER, table_order_min_finish));
}

static int
table_order_max_by(lua_State *L)
{
	return (table_key_apply(L, KEY_ORDER, table_order_max_finish));
}

const luaL_Reg table_order_functions[] = {
	{ "max_by", table_order_max_by },
	{ "min_by", table_order_min_by },
	{ "sort_by", table_order_sort_by },
	{ NULL, NULL },
};
