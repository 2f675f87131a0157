/*
 * A tool's definition as a compact signature.  The schema is hostile: every
 * step writes to a bounded sheet, and the walk ends when that is full.
 */

#include <string.h>

#include "describe_schema.h"
#include "access.h"
#include "proto.h"
#include "value.h"

#define SCHEMA_STEPS 64	 /* of recursion, whatever the keywords */
#define SCHEMA_VALUE 100 /* bytes of a default, or of an enum's value */

/* How much is shown.  A signature has the first of these that fits. */
static const struct detail {
	size_t summary, note; /* bytes of a description: a tool's, a field's */
	int depth;	      /* of objects */
	int choices;	      /* of an enum */
} details[] = {
	{ 2000, 400, 10, 60 },
	{ 800, 100, 6, 30 },
	{ 300, 0, 4, 12 },
	{ 150, 0, 2, 6 },
	{ 60, 0, 1, 3 },
};

struct render {
	lua_State *L;
	struct sheet sheet;
	const struct detail *detail;
	int root;  /* the schema in which a $ref is looked up */
	int named; /* the set of schemas that were shown under a name */
	int depth, steps;
};

static void schema_type(struct render *, int);

/* tools.a.b, or tools["a.b-c"]. */
void
schema_tool_name(struct sheet *sheet, struct span name)
{
	const char *p = name.p, *end = name.p + name.len, *dot;
	int plain = name.len <= TOOL_NAME_MAX;

	for (; plain && p <= end; p = dot + 1) {
		if ((dot = memchr(p, '.', end - p)) == NULL)
			dot = end;
		plain = sheet_is_name((struct span){ p, dot - p });
	}
	sheet_puts(sheet, plain ? "tools." : "tools[");
	if (plain)
		sheet_add(sheet, name);
	else {
		sheet_quote(sheet, name, TOOL_NAME_MAX);
		sheet_puts(sheet, "]");
	}
}

/* Pushes a member.  Its length if it is a list, else 0. */
static lua_Integer
schema_list(lua_State *L, int schema, const char *name)
{
	return (
	    data_field(L, schema, name) == LUA_TTABLE ? lua_rawlen(L, -1) : 0);
}

static int
schema_has(lua_State *L, int schema, const char *name)
{
	int found = data_field(L, schema, name) != LUA_TNIL;

	lua_pop(L, 1);
	return (found);
}

/* Pops a value and shows it. */
static void
schema_literal(struct render *r)
{
	if (lua_type(r->L, -1) == LUA_TSTRING)
		sheet_quote(&r->sheet, data_string(r->L, -1), SCHEMA_VALUE);
	else {
		sheet_prose(&r->sheet, data_push_text(r->L, -1), SCHEMA_VALUE);
		lua_pop(r->L, 1);
	}
	lua_pop(r->L, 1);
}

/* After a type: its description and constraints, in parentheses. */
static void
schema_notes(struct render *r, int schema)
{
	static const struct {
		char keyword[17], label[11];
	} notes[] = { { "format", "" }, { "default", "default " },
		{ "minimum", ">=" }, { "exclusiveMinimum", ">" },
		{ "maximum", "<=" }, { "exclusiveMaximum", "<" },
		{ "minItems", "min items " }, { "maxItems", "max items " },
		{ "maxLength", "max chars " }, { "pattern", "pattern " } };
	lua_State *L = r->L;
	const char *lead = " (";
	size_t i;

	if (r->detail->note == 0)
		return;
	if (data_field(L, schema, "description") == LUA_TSTRING &&
	    lua_rawlen(L, -1) > 0) {
		sheet_puts(&r->sheet, lead);
		sheet_prose(&r->sheet, data_string(L, -1), r->detail->note);
		lead = "; ";
	}
	lua_pop(L, 1);
	for (i = 0; i < nitems(notes); i++) {
		/* zod bounds every integer by 2^53, which says nothing. */
		if (data_field(L, schema, notes[i].keyword) == LUA_TNIL ||
		    (lua_isinteger(L, -1) &&
			(lua_tointeger(L, -1) == (1LL << 53) - 1 ||
			    lua_tointeger(L, -1) == 1 - (1LL << 53))) ||
		    (notes[i].label[0] == 'p' &&
			lua_rawlen(L, -1) > SCHEMA_VALUE)) {
			lua_pop(L, 1);
			continue;
		}
		sheet_printf(&r->sheet, "%s%s", lead, notes[i].label);
		lead = "; ";
		if (notes[i].label[0] != '\0')
			schema_literal(r);
		else {
			sheet_prose(&r->sheet, data_string(L, -1),
			    SCHEMA_VALUE);
			lua_pop(L, 1);
		}
	}
	sheet_puts(&r->sheet, lead[0] == ';' ? ")" : "");
}

/* Replaces the table on top with the member that a pointer's step names. */
static void
schema_step(lua_State *L, struct span step)
{
	const char *name = lua_pushlstring(L, step.p, step.len);

	name = luaL_gsub(L, name, "%20", " ");
	name = luaL_gsub(L, name, "~1", "/");
	name = luaL_gsub(L, name, "~0", "~");
	if (data_field(L, -5, name) == LUA_TNIL && lua_istable(L, -6) &&
	    lua_stringtonumber(L, name) != 0) {
		lua_rawgeti(L, -7, (lua_Unsigned)lua_tointeger(L, -1) + 1);
		lua_replace(L, -3);
		lua_pop(L, 1);
	}
	lua_replace(L, -6);
	lua_pop(L, 4);
}

/* Pushes what a $ref points to, or nil, and returns its last step. */
static struct span
schema_resolve(struct render *r, struct span ref)
{
	struct span step = SPAN("Root");
	const char *p, *end = ref.p + ref.len, *slash;

	if (ref.len == 0 || ref.p[0] != '#' ||
	    (ref.len > 1 && ref.p[1] != '/') || ref.len > SCHEMA_LARGEST) {
		lua_pushnil(r->L);
		return (ref);
	}
	lua_pushvalue(r->L, r->root);
	for (p = ref.p + 2; p <= end; p = slash + 1) {
		if ((slash = memchr(p, '/', end - p)) == NULL)
			slash = end;
		step = (struct span){ p, slash - p };
		schema_step(r->L, step);
	}
	return (step);
}

/* A definition is spelt out once, as Name=type, and is its name after that. */
static void
schema_reference(struct render *r, struct span ref)
{
	lua_State *L = r->L;
	struct span name = schema_resolve(r, ref);
	int target = lua_gettop(L);

	if (!lua_istable(L, target)) {
		sheet_puts(&r->sheet, "any");
		return;
	}
	sheet_prose(&r->sheet, name.len > 0 ? name : SPAN("T"), SCHEMA_VALUE);
	lua_pushvalue(L, target);
	if (lua_rawget(L, r->named) != LUA_TNIL)
		return;
	if (r->depth < r->detail->depth) {
		lua_pushvalue(L, target);
		lua_pushboolean(L, 1);
		lua_rawset(L, r->named);
	}
	sheet_puts(&r->sheet, "=");
	schema_type(r, target);
}

/* Pushes the set of required names, and then their list. */
static lua_Integer
schema_push_required(lua_State *L, int schema)
{
	lua_Integer count, i;

	lua_newtable(L);
	count = schema_list(L, schema, "required");
	for (i = 1; i <= count; i++)
		if (lua_rawgeti(L, -1, i) == LUA_TSTRING) {
			lua_pushboolean(L, 1);
			lua_rawset(L, -4);
		} else
			lua_pop(L, 1);
	return (count);
}

/* The members of an object, without its braces.  Returns how many. */
static lua_Integer
schema_members(struct render *r, int schema)
{
	lua_State *L = r->L;
	int required = lua_gettop(L) + 1, list = required + 1;
	int properties = list + 1, keys = properties + 1, key = keys + 1;
	lua_Integer needed = schema_push_required(L, schema), count, shown, i;

	data_field(L, schema, "properties");
	if (value_kind(L, properties) != VALUE_OBJECT) {
		lua_newtable(L);
		lua_replace(L, properties);
	}
	shown = count = value_push_keys(L, properties);
	for (i = 1; i <= count && !r->sheet.full; i++, lua_settop(L, keys)) {
		lua_rawgeti(L, keys, i);
		sheet_puts(&r->sheet, i > 1 ? ", " : "");
		sheet_key(&r->sheet, data_string(L, key));
		lua_pushvalue(L, key);
		sheet_puts(&r->sheet,
		    lua_rawget(L, required) == LUA_TNIL ? "?: " : ": ");
		lua_pushvalue(L, key);
		lua_rawget(L, properties);
		schema_type(r, lua_gettop(L));
	}
	for (i = 1; i <= needed && !r->sheet.full; i++, lua_settop(L, keys)) {
		if (lua_rawgeti(L, list, i) != LUA_TSTRING)
			continue;
		lua_pushvalue(L, key);
		if (lua_rawget(L, properties) != LUA_TNIL)
			continue;
		sheet_puts(&r->sheet, shown++ > 0 ? ", " : "");
		sheet_key(&r->sheet, data_string(L, key));
		sheet_puts(&r->sheet, ": any");
	}
	return (shown);
}

static void
schema_object(struct render *r, int schema)
{
	lua_State *L = r->L;
	lua_Integer count;

	if (r->depth == r->detail->depth) {
		sheet_puts(&r->sheet, "{...}");
		return;
	}
	r->depth++;
	sheet_puts(&r->sheet, "{");
	count = schema_members(r, schema);
	if (data_field(L, schema, "additionalProperties") == LUA_TTABLE &&
	    value_push_keys(L, -1) > 0) {
		sheet_puts(&r->sheet,
		    count > 0 ? ", [string]: " : "[string]: ");
		schema_type(r, lua_gettop(L) - 1);
	} else if (count == 0 && r->steps > 1 &&
	    !(lua_isboolean(L, -1) && !lua_toboolean(L, -1)))
		sheet_puts(&r->sheet, "[string]: any");
	sheet_puts(&r->sheet, "}");
	r->depth--;
}

/* The schemas in the list on top, with a word between them. */
static void
schema_each(struct render *r, const char *between)
{
	lua_Integer count = lua_rawlen(r->L, -1), i;

	for (i = 1; i <= count && !r->sheet.full; i++, lua_pop(r->L, 1)) {
		sheet_puts(&r->sheet, i > 1 ? between : "");
		lua_rawgeti(r->L, -1, i);
		schema_type(r, lua_gettop(r->L));
	}
}

static void
schema_array(struct render *r, int schema)
{
	lua_State *L = r->L;

	if (schema_list(L, schema, "prefixItems") > 0 ||
	    schema_list(L, schema, "items") > 0) {
		sheet_puts(&r->sheet, "tuple<");
		schema_each(r, ", ");
	} else {
		sheet_puts(&r->sheet, "list<");
		schema_type(r, lua_gettop(L));
	}
	sheet_puts(&r->sheet, ">");
}

/* The type whose name is on top. */
static void
schema_named_type(struct render *r, int schema)
{
	static const char scalars[][8] = { "string", "integer", "number",
		"boolean", "null" };
	const char *word = "any";
	size_t i;

	for (i = 0; i < nitems(scalars); i++)
		if (data_equals(r->L, -1, scalars[i]))
			word = scalars[i];
	if (data_equals(r->L, -1, "object"))
		schema_object(r, schema);
	else if (data_equals(r->L, -1, "array"))
		schema_array(r, schema);
	else
		sheet_puts(&r->sheet, word);
}

static void
schema_enum(struct render *r, lua_Integer count)
{
	lua_Integer i;

	for (i = 1; i <= count && i <= r->detail->choices; i++) {
		sheet_puts(&r->sheet, i > 1 ? "|" : "");
		lua_rawgeti(r->L, -1, i);
		schema_literal(r);
	}
	if (i <= count)
		sheet_printf(&r->sheet, "|...%lld more", count - i + 1);
}

/* What a schema says by itself, apart from anyOf and the like. */
static void
schema_own_type(struct render *r, int schema, int combined)
{
	lua_State *L = r->L;
	lua_Integer count, i;
	int types,
	    members = schema_has(L, schema, "properties") ||
	    schema_has(L, schema, "required");

	if (data_field(L, schema, "$ref") == LUA_TSTRING) {
		schema_reference(r, data_string(L, -1));
		if (members) {
			sheet_puts(&r->sheet, " & ");
			schema_object(r, schema);
		}
	} else if (data_field(L, schema, "const") != LUA_TNIL)
		schema_literal(r);
	else if ((count = schema_list(L, schema, "enum")) > 0)
		schema_enum(r, count);
	else if (combined && !members && !schema_has(L, schema, "items"))
		return;
	else if ((count = schema_list(L, schema, "type")) > 0) {
		types = lua_gettop(L);
		for (i = 1; i <= count && !r->sheet.full; i++) {
			sheet_puts(&r->sheet, i > 1 ? "|" : "");
			lua_rawgeti(L, types, i);
			schema_named_type(r, schema);
			lua_settop(L, types);
		}
	} else if (!lua_isnil(L, -1))
		schema_named_type(r, schema);
	else if (members || schema_has(L, schema, "additionalProperties"))
		schema_object(r, schema);
	else if (schema_has(L, schema, "items") ||
	    schema_has(L, schema, "prefixItems"))
		schema_array(r, schema);
	else
		sheet_puts(&r->sheet, "any");
}

static void
schema_type(struct render *r, int schema)
{
	static const struct {
		char keyword[6], between[4];
	} joins[] = { { "allOf", " & " }, { "anyOf", "|" }, { "oneOf", "|" } };
	lua_State *L = r->L;
	size_t start = r->sheet.len, i;
	int top = lua_gettop(L), combined = 0, after;

	if (r->steps == SCHEMA_STEPS || r->sheet.full) {
		sheet_puts(&r->sheet, "...");
		return;
	}
	luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
	r->steps++;
	for (i = 0; i < nitems(joins); i++)
		combined |= schema_list(L, schema, joins[i].keyword) > 0;
	schema_own_type(r, schema, combined);
	for (i = 0; i < nitems(joins); i++) {
		if (schema_list(L, schema, joins[i].keyword) == 0)
			continue;
		after = r->sheet.len > start;
		sheet_puts(&r->sheet, after ? " & (" : "");
		schema_each(r, joins[i].between);
		sheet_puts(&r->sheet, after ? ")" : "");
	}
	if (data_field(L, schema, "nullable") == LUA_TBOOLEAN &&
	    lua_toboolean(L, -1))
		sheet_puts(&r->sheet, "|null");
	if (r->steps > 1)
		schema_notes(r, schema);
	r->steps--;
	lua_settop(L, top);
}

/* Pushes one of a tool's schemas, as the root.  Returns 0 if it has none. */
static int
schema_start(struct render *r, int tool, const char *name)
{
	lua_newtable(r->L);
	r->named = lua_gettop(r->L);
	r->root = r->named + 1;
	return (data_field(r->L, tool, name) == LUA_TTABLE);
}

static void
schema_signature(struct render *r, int tool)
{
	lua_State *L = r->L;
	int braces;

	if (data_field(L, tool, "description") == LUA_TSTRING ||
	    data_field(L, tool, "title") == LUA_TSTRING) {
		sheet_puts(&r->sheet, "-- ");
		sheet_prose(&r->sheet, data_string(L, -1), r->detail->summary);
		sheet_puts(&r->sheet, "\n");
	}
	data_field(L, tool, "name");
	schema_tool_name(&r->sheet, data_string(L, -1));
	if (!schema_start(r, tool, "inputSchema"))
		sheet_puts(&r->sheet, "{...}");
	else if (value_push_keys(L, r->root) == 0)
		sheet_puts(&r->sheet, "{}");
	else {
		data_field(L, r->root, "type");
		braces = (data_equals(L, -1, "object") ||
			     (lua_isnil(L, -1) &&
				 schema_has(L, r->root, "properties"))) &&
		    !schema_has(L, r->root, "$ref") &&
		    !schema_has(L, r->root, "allOf") &&
		    !schema_has(L, r->root, "anyOf") &&
		    !schema_has(L, r->root, "oneOf");
		sheet_puts(&r->sheet, braces ? "" : "(");
		schema_type(r, r->root);
		sheet_puts(&r->sheet, braces ? "" : ")");
	}
	if (schema_start(r, tool, "outputSchema") ||
	    schema_start(r, tool, "output_schema")) {
		sheet_puts(&r->sheet, " -> ");
		schema_type(r, r->root);
	}
}

/*
 * Pushes the signature of the tool at an index, in about so many bytes beside
 * its name, and returns its length.
 */
size_t
schema_push_signature(lua_State *L, int tool, size_t most)
{
	struct render r = { .L = L };
	int top = lua_gettop(L);
	size_t i;

	tool = lua_absindex(L, tool);
	luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
	data_field(L, tool, "name");
	most += lua_rawlen(L, -1) < TOOL_NAME_MAX ? lua_rawlen(L, -1) :
						    TOOL_NAME_MAX;
	sheet_open(L, &r.sheet, most);
	for (i = 0; i < nitems(details) && (i == 0 || r.sheet.full); i++) {
		sheet_rewind(&r.sheet, 0);
		r.detail = &details[i];
		schema_signature(&r, tool);
		lua_settop(L, top + 2);
	}
	lua_pushfstring(L, "%s%s", r.sheet.text,
	    r.sheet.full ? "... -- cut: too long" :
		i > 1	 ? " -- shortened" :
			   "");
	lua_replace(L, top + 1);
	lua_settop(L, top + 1);
	return (lua_rawlen(L, -1));
}
