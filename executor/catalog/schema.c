/*
 * What a tool's JSON Schema says of types and required properties.  The tool
 * has the last word: whatever is not understood here is allowed.
 */

#include <math.h>
#include <string.h>

#include <lauxlib.h>

#include "path.h"
#include "place.h"
#include "ref.h"
#include "schema.h"
#include "value.h"

/* A schema may refer to itself, or branch without end. */
#define DEPTH_MAX 300
#define STEPS_FOR_A_CHECK 1000000

#define TYPE(kind) (1 << (kind))
#define TYPE_INTEGER TYPE(VALUE_OTHER)
#define TYPE_ANY (2 * TYPE_INTEGER - 1)

struct walk {
	lua_State *L;
	int root, depth, steps;
	int fault;	 /* stack index of the message */
	int fault_depth; /* how far into the value it lies */
	int expected;	 /* the types, if the fault is a wrong type */
};

static const char *const type_names[] = { "null", "boolean", "number", "string",
	"array", "object", "integer" };

static int schema_fits(struct walk *w, int value, const struct path *path);

/* Pushes a keyword's value, and returns its index if it has this Lua type. */
static int
schema_get(lua_State *L, int schema, const char *keyword, int type)
{
	lua_pushstring(L, keyword);
	return (lua_rawget(L, schema) == type ? lua_gettop(L) : 0);
}

/* Whether to read the schema on top of the stack. */
static int
schema_enter(struct walk *w)
{
	lua_State *L = w->L;
	int schema = lua_gettop(L), rebased;

	if (!lua_istable(L, schema) || w->depth >= DEPTH_MAX || w->steps <= 0 ||
	    !lua_checkstack(L, LUA_MINSTACK))
		return (0);
	w->steps--;
	/* Below an $id, a reference has another root. */
	rebased = schema_get(L, schema, "$id", LUA_TSTRING) &&
	    !lua_rawequal(L, schema, w->root);
	lua_pop(L, 1);
	return (!rebased);
}

/* Pops a type's name. */
static int
schema_named_type(lua_State *L)
{
	const char *name = lua_isstring(L, -1) ? lua_tostring(L, -1) : "";
	int types = TYPE_ANY;
	size_t i;

	for (i = 0; i < nitems(type_names); i++)
		if (strcmp(name, type_names[i]) == 0)
			types = TYPE(i);
	lua_pop(L, 1);
	return (types);
}

static int
schema_own_types(lua_State *L, int schema)
{
	int types = 0, list, i;

	if (!(list = schema_get(L, schema, "type", LUA_TTABLE)))
		return (schema_named_type(L));
	for (i = 1; lua_rawgeti(L, list, i) != LUA_TNIL; i++)
		types |= schema_named_type(L);
	lua_pop(L, 2);
	return (types != 0 ? types : TYPE_ANY);
}

static void
schema_push_member(lua_State *L, int schema, struct span key)
{
	int properties = schema_get(L, schema, "properties", LUA_TTABLE);

	if (properties != 0) {
		lua_pushlstring(L, key.p, key.len);
		if (lua_rawget(L, properties) != LUA_TNIL)
			return;
	}
	/* A pattern might claim the key, so then it is not checked. */
	if (schema_get(L, schema, "patternProperties", LUA_TNIL))
		schema_get(L, schema, "additionalProperties", LUA_TTABLE);
	else
		lua_pushnil(L);
}

static void
schema_push_element(lua_State *L, int schema, lua_Integer index)
{
	int list = schema_get(L, schema, "prefixItems", LUA_TTABLE);

	if (list != 0 && lua_rawgeti(L, list, index) != LUA_TNIL)
		return;
	list = schema_get(L, schema, "items", LUA_TTABLE);
	if (list != 0 && value_mark(L, list) == VALUE_ARRAY)
		lua_rawgeti(L, list, index);
}

/* Pushes the schema of a member or an element, or something that is none. */
static void
schema_child(lua_State *L, int schema, const struct path *step)
{
	int top = lua_gettop(L);

	if (step->key.p != NULL)
		schema_push_member(L, schema, step->key);
	else
		schema_push_element(L, schema, step->index);
	lua_copy(L, -1, top + 1);
	lua_settop(L, top + 1);
}

/* The types that a value can pass for. */
static int
schema_value_types(lua_State *L, int value)
{
	enum value_kind kind = value_kind(L, value);

	if (kind == VALUE_NUMBER &&
	    floor(lua_tonumber(L, value)) == lua_tonumber(L, value))
		return (TYPE(kind) | TYPE_INTEGER);
	if (kind == VALUE_ARRAY && lua_rawlen(L, value) == 0 &&
	    value_mark(L, value) != VALUE_ARRAY)
		return (TYPE(kind) | TYPE(VALUE_OBJECT));
	return (TYPE(kind));
}

static int
schema_path_depth(const struct path *path)
{
	return (path->up == NULL ? 0 : 1 + schema_path_depth(path->up));
}

static int
schema_wrong_type(struct walk *w, int value, const struct path *path, int types)
{
	lua_State *L = w->L;
	int top = lua_gettop(L);
	size_t i;

	path_push(L, path);
	for (i = 0; i < nitems(type_names); i++)
		if (types & TYPE(i))
			lua_pushfstring(L, "%s %s",
			    lua_gettop(L) == top + 1 ? " must be of type" :
						       " or",
			    type_names[i]);
	lua_pushfstring(L, ", not %s", type_names[value_kind(L, value)]);
	lua_concat(L, lua_gettop(L) - top);
	lua_replace(L, w->fault);
	w->fault_depth = schema_path_depth(path);
	w->expected = types;
	return (0);
}

/* Whether a key that is not a string, or a null member, has this name. */
static int
schema_is_listed(lua_State *L, int keys, int name)
{
	lua_Integer i;
	int found = 0;

	for (i = lua_rawlen(L, keys); i > 0 && !found; i--, lua_pop(L, 2)) {
		lua_rawgeti(L, keys, i);
		luaL_tolstring(L, -1, NULL);
		found = lua_rawequal(L, -1, name);
	}
	return (found);
}

/* A required property that has a default is filled in by the tool. */
static int
schema_members_fit(struct walk *w, int schema, int value,
    const struct path *path)
{
	lua_State *L = w->L;
	struct path member = { .up = path };
	lua_Integer count = value_push_keys(L, value), i;
	int keys = lua_gettop(L), list;

	list = schema_get(L, schema, "required", LUA_TTABLE);
	for (i = 1; list && lua_rawgeti(L, list, i) == LUA_TSTRING; i++) {
		member.key.p = lua_tolstring(L, -1, &member.key.len);
		lua_pushvalue(L, -1);
		if (lua_rawget(L, value) == LUA_TNIL &&
		    !schema_is_listed(L, keys, list + 1) &&
		    !place_has_default(L, w->root, &member)) {
			lua_pushfstring(L, "%s is required, but missing or nil",
			    path_push(L, &member));
			lua_replace(L, w->fault);
			w->fault_depth = schema_path_depth(&member);
			w->expected = 0;
			return (0);
		}
		lua_pop(L, 2);
	}
	for (i = 1; i <= count; i++) {
		lua_settop(L, keys);
		if (lua_rawgeti(L, keys, i) != LUA_TSTRING)
			continue;
		member.key.p = lua_tolstring(L, -1, &member.key.len);
		lua_pushvalue(L, -1);
		lua_rawget(L, value);
		schema_child(L, schema, &member);
		if (!schema_fits(w, keys + 2, &member))
			return (0);
	}
	return (1);
}

static int
schema_elements_fit(struct walk *w, int schema, int value,
    const struct path *path)
{
	lua_State *L = w->L;
	struct path element = { .up = path };
	lua_Integer count = value_array_length(L, value);

	for (element.index = 1; element.index <= count; element.index++) {
		lua_rawgeti(L, value, element.index);
		schema_child(L, schema, &element);
		if (!schema_fits(w, lua_gettop(L) - 1, &element))
			return (0);
		lua_pop(L, 1);
	}
	return (1);
}

/* If no choice fits, the fault is the one that lies deepest in the value. */
static int
schema_choice_fits(struct walk *w, int list, int value, const struct path *path)
{
	lua_State *L = w->L;
	int best = -1, expected = 0, i;

	lua_pushnil(L);
	for (i = 1; lua_rawgeti(L, list, i) != LUA_TNIL; i++) {
		if (schema_fits(w, value, path))
			return (1);
		expected |= w->expected;
		if (w->fault_depth > best) {
			best = w->fault_depth;
			lua_copy(L, w->fault, -1);
		}
	}
	if (best == -1)
		return (1);
	if (best == schema_path_depth(path))
		return (schema_wrong_type(w, value, path, expected));
	lua_copy(L, -2, w->fault);
	w->fault_depth = best;
	return (0);
}

static int
schema_keywords_fit(struct walk *w, int schema, int value,
    const struct path *path)
{
	lua_State *L = w->L;
	int types = schema_value_types(L, value), allowed, list, i;
	struct span ref;

	if (types == TYPE(VALUE_NULL) &&
	    schema_get(L, schema, "nullable", LUA_TBOOLEAN) &&
	    lua_toboolean(L, -1))
		return (1);
	/* Up to draft 7, what stands beside a reference does not count. */
	if (schema_get(L, schema, "$ref", LUA_TSTRING)) {
		ref.p = lua_tolstring(L, -1, &ref.len);
		/* Drafts differ on what any other kind of reference names. */
		if (ref.p[0] != '#' || (ref.len > 1 && ref.p[1] != '/'))
			return (1);
		ref_push(L, w->root, w->root, ref);
		return (schema_fits(w, value, path));
	}
	allowed = schema_own_types(L, schema);
	if ((types & allowed) == 0)
		return (schema_wrong_type(w, value, path, allowed));
	list = schema_get(L, schema, "allOf", LUA_TTABLE);
	for (i = 1; list && lua_rawgeti(L, list, i) != LUA_TNIL; i++)
		if (!schema_fits(w, value, path))
			return (0);
	for (i = 0; i < 2; i++) {
		lua_settop(L, schema);
		list = schema_get(L, schema, i ? "oneOf" : "anyOf", LUA_TTABLE);
		if (list && !schema_choice_fits(w, list, value, path))
			return (0);
	}
	lua_settop(L, schema);
	/* An empty table that is the whole value is sent as an object. */
	types &= allowed;
	if ((types & TYPE(VALUE_OBJECT)) &&
	    (!(types & TYPE(VALUE_ARRAY)) || path->up == NULL))
		return (schema_members_fit(w, schema, value, path));
	if (types & TYPE(VALUE_ARRAY))
		return (schema_elements_fit(w, schema, value, path));
	return (1);
}

/* Pops a schema, and returns whether the value fits it. */
static int
schema_fits(struct walk *w, int value, const struct path *path)
{
	int schema = lua_gettop(w->L), fits = 1;

	if (schema_enter(w)) {
		w->depth++;
		fits = schema_keywords_fit(w, schema, value, path);
		w->depth--;
	}
	lua_settop(w->L, schema - 1);
	return (fits);
}

int
schema_check(lua_State *L, int root, int value)
{
	struct walk w = { .L = L, .root = root, .steps = STEPS_FOR_A_CHECK };
	struct path path = { .key = SPAN("args") };

	lua_pushnil(L);
	w.fault = lua_gettop(L);
	lua_pushvalue(L, root);
	if (!schema_fits(&w, value, &path))
		return (-1);
	lua_pop(L, 1);
	return (0);
}
