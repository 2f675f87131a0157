/*
 * Finds every subschema that may apply to one place in a value, and gathers
 * what they say.  A schema may refer to itself, so the walk is bounded.
 */

#include <lauxlib.h>

#include "pattern.h"
#include "place.h"
#include "ref.h"
#include "scan.h"
#include "value.h"

#define DEPTH_MAX 300
#define STEPS_MAX 4000
#define PATTERN_COST 10 /* steps */

#define SAYS_ARRAY 0x1
#define SAYS_OBJECT 0x2
#define SAYS_DEFAULT 0x4

struct walk {
	lua_State *L;
	int root, depth, steps;
	int said;
};

/* The steps from a value to the place.  They end with NULL. */
typedef const struct path *const *route;

enum verdict {
	VERDICT_FAILS,
	VERDICT_UNSURE,
	VERDICT_HOLDS
};

static void place_visit(struct walk *w, int schema, int value, route steps);

/* Pushes a keyword's value, and returns its index, or 0 if it is no table. */
static int
place_get(lua_State *L, int schema, const char *keyword)
{
	lua_pushstring(L, keyword);
	return (lua_rawget(L, schema) == LUA_TTABLE ? lua_gettop(L) : 0);
}

/* Whether an object has a member, if only a null one. */
static int
place_has(lua_State *L, int object, const char *name)
{
	int top = lua_gettop(L), found = 0;
	lua_Integer i = value_push_keys(L, object);

	lua_pushstring(L, name);
	for (; i > 0 && !found; i--) {
		lua_rawgeti(L, top + 1, i);
		found = lua_rawequal(L, -1, top + 2);
		lua_pop(L, 1);
	}
	lua_settop(L, top);
	return (found);
}

/* Whether the value on top is the one at an index, or a list that has it. */
static int
place_offers(lua_State *L, int value)
{
	lua_Integer i = lua_istable(L, -1) ? lua_rawlen(L, -1) : 0;
	int found = lua_rawequal(L, -1, value);

	for (; i > 0 && !found; i--) {
		lua_rawgeti(L, -1, i);
		found = lua_rawequal(L, -1, value);
		lua_pop(L, 1);
	}
	return (found);
}

static int
place_kind(lua_State *L, int at)
{
	if (!lua_istable(L, at))
		return (0);
	return (value_mark(L, at) == VALUE_ARRAY ? SAYS_ARRAY : SAYS_OBJECT);
}

/* With no type, the other keywords show which is meant. */
static int
place_implied_kinds(lua_State *L, int schema)
{
	static const struct {
		const char *keyword;
		int kind;
	} signs[] = { { "properties", SAYS_OBJECT },
		{ "additionalProperties", SAYS_OBJECT },
		{ "patternProperties", SAYS_OBJECT },
		{ "unevaluatedProperties", SAYS_OBJECT },
		{ "propertyNames", SAYS_OBJECT },
		{ "maxProperties", SAYS_OBJECT }, { "items", SAYS_ARRAY },
		{ "prefixItems", SAYS_ARRAY } };
	int kinds = 0, list;
	lua_Integer i;
	size_t sign;

	place_get(L, schema, "const");
	kinds |= place_kind(L, -1);
	list = place_get(L, schema, "enum");
	for (i = list != 0 ? lua_rawlen(L, list) : 0; i > 0; i--) {
		lua_rawgeti(L, list, i);
		kinds |= place_kind(L, -1);
		lua_pop(L, 1);
	}
	if (kinds != 0)
		return (kinds);
	for (sign = 0; sign < nitems(signs); sign++) {
		place_get(L, schema, signs[sign].keyword);
		if (!lua_isnil(L, -1))
			kinds |= signs[sign].kind;
		lua_pop(L, 1);
	}
	return (kinds);
}

/* Notes what a schema says of the value that it applies to. */
static void
place_read(struct walk *w, int schema)
{
	lua_State *L = w->L;
	int array = lua_gettop(L) + 1, object = array + 1;

	lua_pushliteral(L, "array");
	lua_pushliteral(L, "object");
	place_get(L, schema, "type");
	if (place_offers(L, array))
		w->said |= SAYS_ARRAY;
	if (place_offers(L, object))
		w->said |= SAYS_OBJECT;
	if (lua_isnil(L, -1))
		w->said |= place_implied_kinds(L, schema);
	if (place_has(L, schema, "default"))
		w->said |= SAYS_DEFAULT;
	lua_settop(L, array - 1);
}

/* Visits a keyword's schema, and returns whether there is such a keyword. */
static int
place_visit_keyword(struct walk *w, int schema, const char *keyword, int value,
    route steps)
{
	int present;

	place_get(w->L, schema, keyword);
	present = !lua_isnil(w->L, -1);
	place_visit(w, lua_gettop(w->L), value, steps);
	lua_pop(w->L, 1);
	return (present);
}

static void
place_visit_member(struct walk *w, int schema, int member, route steps)
{
	lua_State *L = w->L;
	struct span key = steps[0]->key, pattern;
	int claimed = 0, map;

	if ((map = place_get(L, schema, "properties")) != 0) {
		lua_pushlstring(L, key.p, key.len);
		claimed = lua_rawget(L, map) != LUA_TNIL;
		place_visit(w, map + 1, member, steps + 1);
	}
	map = place_get(L, schema, "patternProperties");
	lua_pushnil(L);
	while (map != 0 && w->steps > 0 && lua_next(L, map)) {
		w->steps -= PATTERN_COST;
		if (lua_type(L, -2) == LUA_TSTRING) {
			pattern.p = lua_tolstring(L, -2, &pattern.len);
			if (pattern_fits(pattern, key)) {
				claimed = 1;
				place_visit(w, lua_gettop(L), member,
				    steps + 1);
			}
		}
		lua_pop(L, 1);
	}
	if (!claimed)
		claimed = place_visit_keyword(w, schema, "additionalProperties",
		    member, steps + 1);
	if (!claimed && w->said == 0)
		place_visit_keyword(w, schema, "unevaluatedProperties", member,
		    steps + 1);
}

static void
place_visit_element(struct walk *w, int schema, int element, route steps)
{
	static const char *const others[] = { "items", "additionalItems",
		"unevaluatedItems", "contains" };
	lua_State *L = w->L;
	int tuple = place_get(L, schema, "prefixItems");
	size_t i = 0;

	/* Up to 2019-09, a tuple is a list of items. */
	if (tuple == 0 && place_get(L, schema, "items") != 0 &&
	    value_mark(L, -1) == VALUE_ARRAY) {
		tuple = lua_gettop(L);
		i = 1;
	}
	if (tuple != 0 && lua_rawgeti(L, tuple, steps[0]->index) != LUA_TNIL) {
		place_visit(w, lua_gettop(L), element, steps + 1);
		return;
	}
	for (; i < nitems(others); i++)
		if (place_visit_keyword(w, schema, others[i], element,
			steps + 1))
			return;
}

/* Takes one step into the value, which may be nil if it is not known. */
static void
place_descend(struct walk *w, int schema, int value, route steps)
{
	lua_State *L = w->L;
	int child = lua_gettop(L) + 1;

	if (steps[0]->key.p != NULL)
		lua_pushlstring(L, steps[0]->key.p, steps[0]->key.len);
	else
		lua_pushinteger(L, steps[0]->index);
	if (lua_istable(L, value))
		lua_rawget(L, value);
	else {
		lua_pop(L, 1);
		lua_pushnil(L);
	}
	if (steps[0]->key.p != NULL)
		place_visit_member(w, schema, child, steps);
	else
		place_visit_element(w, schema, child, steps);
	lua_settop(L, child - 1);
}

/* Judges a member by its schema's const or enum.  It may push them. */
static enum verdict
place_judge_tag(lua_State *L, int schema, int member)
{
	if (lua_isnil(L, member))
		return (VERDICT_HOLDS);
	if (!lua_istable(L, schema) || lua_istable(L, member))
		return (VERDICT_UNSURE);
	place_get(L, schema, "const");
	if (lua_isnil(L, -1) && place_get(L, schema, "enum") == 0)
		return (VERDICT_UNSURE);
	return (place_offers(L, member) ? VERDICT_HOLDS : VERDICT_FAILS);
}

static int
place_count_keyword(lua_State *L, int schema, const char *keyword)
{
	int present;

	place_get(L, schema, keyword);
	present = !lua_isnil(L, -1);
	lua_pop(L, 1);
	return (present);
}

/* Whether an object fits a branch, as far as its tags and "required" tell. */
static enum verdict
place_judge(struct walk *w, int schema, int value, int by_required)
{
	lua_State *L = w->L;
	enum verdict verdict = VERDICT_HOLDS, tag;
	int top = lua_gettop(L), list, map, known;
	lua_Integer i;

	if (!lua_istable(L, schema) || !lua_istable(L, value))
		return (VERDICT_UNSURE);
	known = place_count_keyword(L, schema, "properties") +
	    place_count_keyword(L, schema, "required");
	if (value_push_keys(L, schema) > known)
		verdict = VERDICT_UNSURE;
	list = by_required ? place_get(L, schema, "required") : 0;
	for (i = list != 0 ? lua_rawlen(L, list) : 0; i > 0; i--) {
		lua_rawgeti(L, list, i);
		if (lua_rawget(L, value) == LUA_TNIL)
			verdict = VERDICT_FAILS;
		lua_pop(L, 1);
	}
	map = place_get(L, schema, "properties");
	lua_pushnil(L);
	while (map != 0 && verdict != VERDICT_FAILS && lua_next(L, map)) {
		lua_pushvalue(L, map + 1);
		lua_rawget(L, value);
		tag = place_judge_tag(L, map + 2, map + 3);
		if (tag != VERDICT_HOLDS)
			verdict = tag;
		lua_settop(L, map + 1);
	}
	lua_settop(L, top);
	return (verdict);
}

static void
place_visit_condition(struct walk *w, int schema, int value, route steps)
{
	lua_State *L = w->L;
	enum verdict verdict;

	place_get(L, schema, "if");
	if (lua_isboolean(L, -1))
		verdict = lua_toboolean(L, -1) ? VERDICT_HOLDS : VERDICT_FAILS;
	else
		verdict = place_judge(w, lua_gettop(L), value, 1);
	lua_pop(L, 1);
	if (verdict != VERDICT_FAILS)
		place_visit_keyword(w, schema, "then", value, steps);
	if (verdict != VERDICT_HOLDS)
		place_visit_keyword(w, schema, "else", value, steps);
}

/* The schemas that apply to the same value as this one does. */
static void
place_visit_beside(struct walk *w, int schema, int value, route steps)
{
	static const char *const refs[] = { "$ref", "$dynamicRef",
		"$recursiveRef" };
	static const char *const groups[] = { "allOf", "anyOf", "oneOf",
		"dependentSchemas", "dependencies" };
	lua_State *L = w->L;
	int top = lua_gettop(L), group;
	struct span ref;
	size_t i;

	for (i = 0; i < nitems(refs); i++) {
		place_get(L, schema, refs[i]);
		if (lua_type(L, -1) == LUA_TSTRING) {
			ref.p = lua_tolstring(L, -1, &ref.len);
			place_visit(w, ref_push(L, w->root, schema, ref), value,
			    steps);
		}
		lua_settop(L, top);
	}
	for (i = 0; i < nitems(groups); i++) {
		group = place_get(L, schema, groups[i]);
		lua_pushnil(L);
		while (group != 0 && w->steps > 0 && lua_next(L, group)) {
			place_visit(w, group + 2, value, steps);
			lua_pop(L, 1);
		}
		lua_settop(L, top);
	}
	place_visit_condition(w, schema, value, steps);
}

/* A schema whose tags the value contradicts is another branch's. */
static void
place_visit(struct walk *w, int schema, int value, route steps)
{
	if (!lua_istable(w->L, schema) || w->depth == DEPTH_MAX ||
	    w->steps <= 0)
		return;
	if (!lua_checkstack(w->L, LUA_MINSTACK))
		return;
	w->steps--;
	if (steps[0] != NULL &&
	    place_judge(w, schema, value, 0) == VERDICT_FAILS)
		return;
	w->depth++;
	place_visit_beside(w, schema, value, steps);
	if (steps[0] != NULL)
		place_descend(w, schema, value, steps);
	else
		place_read(w, schema);
	w->depth--;
}

static int
place_survey(lua_State *L, int root, int value, const struct path *path)
{
	struct walk w = { .L = L, .root = root, .steps = STEPS_MAX };
	const struct path *steps[SCAN_DEPTH + 1], **first = steps + SCAN_DEPTH;

	*first = NULL;
	for (; path->up != NULL && first > steps; path = path->up)
		*--first = path;
	if (value != 0)
		lua_pushvalue(L, value);
	else
		lua_pushnil(L);
	place_visit(&w, root, lua_gettop(L), first);
	lua_pop(L, 1);
	return (w.said);
}

int
place_wants_object(lua_State *L, int root, int value, const struct path *path)
{
	int said = place_survey(L, root, value, path);

	/* A wrong tag is the tool's to report, and leaves the rest as it is. */
	if (said == 0 && value != 0)
		said = place_survey(L, root, 0, path);
	return ((said & SAYS_OBJECT) != 0 && (said & SAYS_ARRAY) == 0);
}

int
place_has_default(lua_State *L, int root, const struct path *path)
{
	return ((place_survey(L, root, 0, path) & SAYS_DEFAULT) != 0);
}
