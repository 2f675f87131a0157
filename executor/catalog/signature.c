/*
 * A tool's definition as a compact signature.  The schema is hostile: every
 * step writes to a bounded buffer, and the walk ends when that is full.
 */

#include <string.h>

#include "access.h"
#include "proto.h"
#include "signature.h"
#include "value.h"

#define SIGNATURE_STEPS 64  /* of recursion, whatever the keywords */
#define SIGNATURE_VALUE 100 /* bytes of a default, or of an enum's value */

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
	struct textbuf out;
	const struct detail *detail;
	int root;  /* the schema in which a $ref is looked up */
	int named; /* the set of schemas that were shown under a name */
	int depth, steps;
};

static void signature_type(struct render *, int);

/* tools.a.b, or tools["a.b-c"]. */
void
signature_tool_name(struct textbuf *out, struct span name)
{
	const char *p = name.p, *end = name.p + name.len, *dot;
	int plain = name.len <= TOOL_NAME_MAX;

	for (; plain && p <= end; p = dot + 1) {
		if ((dot = memchr(p, '.', end - p)) == NULL)
			dot = end;
		plain = textbuf_is_name((struct span){ p, dot - p });
	}
	textbuf_puts(out, plain ? "tools." : "tools[");
	if (plain)
		textbuf_add(out, name);
	else {
		textbuf_quote(out, name, TOOL_NAME_MAX);
		textbuf_puts(out, "]");
	}
}

/* Pushes a member.  Its length if it is a list, else 0. */
static lua_Integer
signature_list(lua_State *L, int schema, const char *name)
{
	return (access_field(L, schema, name) == LUA_TTABLE ?
		lua_rawlen(L, -1) :
		0);
}

static int
signature_has(lua_State *L, int schema, const char *name)
{
	int found = access_field(L, schema, name) != LUA_TNIL;

	lua_pop(L, 1);
	return (found);
}

/* Pops a value and shows it. */
static void
signature_literal(struct render *r)
{
	if (lua_type(r->L, -1) == LUA_TSTRING)
		textbuf_quote(&r->out, access_string(r->L, -1),
		    SIGNATURE_VALUE);
	else {
		textbuf_prose(&r->out, access_push_text(r->L, -1),
		    SIGNATURE_VALUE);
		lua_pop(r->L, 1);
	}
	lua_pop(r->L, 1);
}

/* After a type: its description and constraints, in parentheses. */
static void
signature_notes(struct render *r, int schema)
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
	if (access_field(L, schema, "description") == LUA_TSTRING &&
	    lua_rawlen(L, -1) > 0) {
		textbuf_puts(&r->out, lead);
		textbuf_prose(&r->out, access_string(L, -1), r->detail->note);
		lead = "; ";
	}
	lua_pop(L, 1);
	for (i = 0; i < nitems(notes); i++) {
		/* zod bounds every integer by 2^53, which says nothing. */
		if (access_field(L, schema, notes[i].keyword) == LUA_TNIL ||
		    (lua_isinteger(L, -1) &&
			(lua_tointeger(L, -1) == (1LL << 53) - 1 ||
			    lua_tointeger(L, -1) == 1 - (1LL << 53))) ||
		    (notes[i].label[0] == 'p' &&
			lua_rawlen(L, -1) > SIGNATURE_VALUE)) {
			lua_pop(L, 1);
			continue;
		}
		textbuf_printf(&r->out, "%s%s", lead, notes[i].label);
		lead = "; ";
		if (notes[i].label[0] != '\0')
			signature_literal(r);
		else {
			textbuf_prose(&r->out, access_string(L, -1),
			    SIGNATURE_VALUE);
			lua_pop(L, 1);
		}
	}
	textbuf_puts(&r->out, lead[0] == ';' ? ")" : "");
}

/* Replaces the table on top with the member that a pointer's step names. */
static void
signature_step(lua_State *L, struct span step)
{
	const char *name = lua_pushlstring(L, step.p, step.len);

	name = luaL_gsub(L, name, "%20", " ");
	name = luaL_gsub(L, name, "~1", "/");
	name = luaL_gsub(L, name, "~0", "~");
	if (access_field(L, -5, name) == LUA_TNIL && lua_istable(L, -6) &&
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
signature_resolve(struct render *r, struct span ref)
{
	struct span step = SPAN("Root");
	const char *p, *end = ref.p + ref.len, *slash;

	if (ref.len == 0 || ref.p[0] != '#' ||
	    (ref.len > 1 && ref.p[1] != '/') || ref.len > SIGNATURE_LARGEST) {
		lua_pushnil(r->L);
		return (ref);
	}
	lua_pushvalue(r->L, r->root);
	for (p = ref.p + 2; p <= end; p = slash + 1) {
		if ((slash = memchr(p, '/', end - p)) == NULL)
			slash = end;
		step = (struct span){ p, slash - p };
		signature_step(r->L, step);
	}
	return (step);
}

/* A definition is spelt out once, as Name=type, and is its name after that. */
static void
signature_reference(struct render *r, struct span ref)
{
	lua_State *L = r->L;
	struct span name = signature_resolve(r, ref);
	int target = lua_gettop(L);

	if (!lua_istable(L, target)) {
		textbuf_puts(&r->out, "any");
		return;
	}
	textbuf_prose(&r->out, name.len > 0 ? name : SPAN("T"),
	    SIGNATURE_VALUE);
	lua_pushvalue(L, target);
	if (lua_rawget(L, r->named) != LUA_TNIL)
		return;
	if (r->depth < r->detail->depth) {
		lua_pushvalue(L, target);
		lua_pushboolean(L, 1);
		lua_rawset(L, r->named);
	}
	textbuf_puts(&r->out, "=");
	signature_type(r, target);
}

/* Pushes the set of required names, and then their list. */
static lua_Integer
signature_push_required(lua_State *L, int schema)
{
	lua_Integer count, i;

	lua_newtable(L);
	count = signature_list(L, schema, "required");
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
signature_members(struct render *r, int schema)
{
	lua_State *L = r->L;
	int required = lua_gettop(L) + 1, list = required + 1;
	int properties = list + 1, keys = properties + 1, key = keys + 1;
	lua_Integer needed = signature_push_required(L, schema), count, shown,
		    i;

	access_field(L, schema, "properties");
	if (value_kind(L, properties) != VALUE_OBJECT) {
		lua_newtable(L);
		lua_replace(L, properties);
	}
	shown = count = value_push_keys(L, properties);
	for (i = 1; i <= count && !r->out.full; i++, lua_settop(L, keys)) {
		lua_rawgeti(L, keys, i);
		textbuf_puts(&r->out, i > 1 ? ", " : "");
		textbuf_key(&r->out, access_string(L, key));
		lua_pushvalue(L, key);
		textbuf_puts(&r->out,
		    lua_rawget(L, required) == LUA_TNIL ? "?: " : ": ");
		lua_pushvalue(L, key);
		lua_rawget(L, properties);
		signature_type(r, lua_gettop(L));
	}
	for (i = 1; i <= needed && !r->out.full; i++, lua_settop(L, keys)) {
		if (lua_rawgeti(L, list, i) != LUA_TSTRING)
			continue;
		lua_pushvalue(L, key);
		if (lua_rawget(L, properties) != LUA_TNIL)
			continue;
		textbuf_puts(&r->out, shown++ > 0 ? ", " : "");
		textbuf_key(&r->out, access_string(L, key));
		textbuf_puts(&r->out, ": any");
	}
	return (shown);
}

static void
signature_object(struct render *r, int schema)
{
	lua_State *L = r->L;
	lua_Integer count;

	if (r->depth == r->detail->depth) {
		textbuf_puts(&r->out, "{...}");
		return;
	}
	r->depth++;
	textbuf_puts(&r->out, "{");
	count = signature_members(r, schema);
	if (access_field(L, schema, "additionalProperties") == LUA_TTABLE &&
	    value_push_keys(L, -1) > 0) {
		textbuf_puts(&r->out,
		    count > 0 ? ", [string]: " : "[string]: ");
		signature_type(r, lua_gettop(L) - 1);
	} else if (count == 0 && r->steps > 1 &&
	    !(lua_isboolean(L, -1) && !lua_toboolean(L, -1)))
		textbuf_puts(&r->out, "[string]: any");
	textbuf_puts(&r->out, "}");
	r->depth--;
}

/* The schemas in the list on top, with a word between them. */
static void
signature_each(struct render *r, const char *between)
{
	lua_Integer count = lua_rawlen(r->L, -1), i;

	for (i = 1; i <= count && !r->out.full; i++, lua_pop(r->L, 1)) {
		textbuf_puts(&r->out, i > 1 ? between : "");
		lua_rawgeti(r->L, -1, i);
		signature_type(r, lua_gettop(r->L));
	}
}

static void
signature_array(struct render *r, int schema)
{
	lua_State *L = r->L;

	if (signature_list(L, schema, "prefixItems") > 0 ||
	    signature_list(L, schema, "items") > 0) {
		textbuf_puts(&r->out, "tuple<");
		signature_each(r, ", ");
	} else {
		textbuf_puts(&r->out, "list<");
		signature_type(r, lua_gettop(L));
	}
	textbuf_puts(&r->out, ">");
}

/* The type whose name is on top. */
static void
signature_named_type(struct render *r, int schema)
{
	static const char scalars[][8] = { "string", "integer", "number",
		"boolean", "null" };
	const char *word = "any";
	size_t i;

	for (i = 0; i < nitems(scalars); i++)
		if (access_equals(r->L, -1, scalars[i]))
			word = scalars[i];
	if (access_equals(r->L, -1, "object"))
		signature_object(r, schema);
	else if (access_equals(r->L, -1, "array"))
		signature_array(r, schema);
	else
		textbuf_puts(&r->out, word);
}

static void
signature_enum(struct render *r, lua_Integer count)
{
	lua_Integer i;

	for (i = 1; i <= count && i <= r->detail->choices; i++) {
		textbuf_puts(&r->out, i > 1 ? "|" : "");
		lua_rawgeti(r->L, -1, i);
		signature_literal(r);
	}
	if (i <= count)
		textbuf_printf(&r->out, "|...%lld more", count - i + 1);
}

/* What a schema says by itself, apart from anyOf and the like. */
static void
signature_own_type(struct render *r, int schema, int combined)
{
	lua_State *L = r->L;
	lua_Integer count, i;
	int types,
	    members = signature_has(L, schema, "properties") ||
	    signature_has(L, schema, "required");

	if (access_field(L, schema, "$ref") == LUA_TSTRING) {
		signature_reference(r, access_string(L, -1));
		if (members) {
			textbuf_puts(&r->out, " & ");
			signature_object(r, schema);
		}
	} else if (access_field(L, schema, "const") != LUA_TNIL)
		signature_literal(r);
	else if ((count = signature_list(L, schema, "enum")) > 0)
		signature_enum(r, count);
	else if (combined && !members && !signature_has(L, schema, "items"))
		return;
	else if ((count = signature_list(L, schema, "type")) > 0) {
		types = lua_gettop(L);
		for (i = 1; i <= count && !r->out.full; i++) {
			textbuf_puts(&r->out, i > 1 ? "|" : "");
			lua_rawgeti(L, types, i);
			signature_named_type(r, schema);
			lua_settop(L, types);
		}
	} else if (!lua_isnil(L, -1))
		signature_named_type(r, schema);
	else if (members || signature_has(L, schema, "additionalProperties"))
		signature_object(r, schema);
	else if (signature_has(L, schema, "items") ||
	    signature_has(L, schema, "prefixItems"))
		signature_array(r, schema);
	else
		textbuf_puts(&r->out, "any");
}

static void
signature_type(struct render *r, int schema)
{
	static const struct {
		char keyword[6], between[4];
	} joins[] = { { "allOf", " & " }, { "anyOf", "|" }, { "oneOf", "|" } };
	lua_State *L = r->L;
	size_t start = r->out.len, i;
	int top = lua_gettop(L), combined = 0, after;

	if (r->steps == SIGNATURE_STEPS || r->out.full) {
		textbuf_puts(&r->out, "...");
		return;
	}
	luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
	r->steps++;
	for (i = 0; i < nitems(joins); i++)
		combined |= signature_list(L, schema, joins[i].keyword) > 0;
	signature_own_type(r, schema, combined);
	for (i = 0; i < nitems(joins); i++) {
		if (signature_list(L, schema, joins[i].keyword) == 0)
			continue;
		after = r->out.len > start;
		textbuf_puts(&r->out, after ? " & (" : "");
		signature_each(r, joins[i].between);
		textbuf_puts(&r->out, after ? ")" : "");
	}
	if (access_field(L, schema, "nullable") == LUA_TBOOLEAN &&
	    lua_toboolean(L, -1))
		textbuf_puts(&r->out, "|null");
	if (r->steps > 1)
		signature_notes(r, schema);
	r->steps--;
	lua_settop(L, top);
}

/* Pushes one of a tool's schemas, as the root.  Returns 0 if it has none. */
static int
signature_start(struct render *r, int tool, const char *name)
{
	lua_newtable(r->L);
	r->named = lua_gettop(r->L);
	r->root = r->named + 1;
	return (access_field(r->L, tool, name) == LUA_TTABLE);
}

static void
signature_whole(struct render *r, int tool)
{
	lua_State *L = r->L;
	int braces;

	if (access_field(L, tool, "description") == LUA_TSTRING ||
	    access_field(L, tool, "title") == LUA_TSTRING) {
		textbuf_puts(&r->out, "-- ");
		textbuf_prose(&r->out, access_string(L, -1),
		    r->detail->summary);
		textbuf_puts(&r->out, "\n");
	}
	access_field(L, tool, "name");
	signature_tool_name(&r->out, access_string(L, -1));
	if (!signature_start(r, tool, "inputSchema"))
		textbuf_puts(&r->out, "{...}");
	else if (value_push_keys(L, r->root) == 0)
		textbuf_puts(&r->out, "{}");
	else {
		access_field(L, r->root, "type");
		braces = (access_equals(L, -1, "object") ||
			     (lua_isnil(L, -1) &&
				 signature_has(L, r->root, "properties"))) &&
		    !signature_has(L, r->root, "$ref") &&
		    !signature_has(L, r->root, "allOf") &&
		    !signature_has(L, r->root, "anyOf") &&
		    !signature_has(L, r->root, "oneOf");
		textbuf_puts(&r->out, braces ? "" : "(");
		signature_type(r, r->root);
		textbuf_puts(&r->out, braces ? "" : ")");
	}
	if (signature_start(r, tool, "outputSchema") ||
	    signature_start(r, tool, "output_schema")) {
		textbuf_puts(&r->out, " -> ");
		signature_type(r, r->root);
	}
}

/*
 * Pushes the signature of the tool at an index, in about so many bytes beside
 * its name, and returns its length.
 */
size_t
signature_push(lua_State *L, int tool, size_t most)
{
	struct render r = { .L = L };
	int top = lua_gettop(L);
	size_t i;

	tool = lua_absindex(L, tool);
	luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
	access_field(L, tool, "name");
	most += lua_rawlen(L, -1) < TOOL_NAME_MAX ? lua_rawlen(L, -1) :
						    TOOL_NAME_MAX;
	textbuf_open(L, &r.out, most);
	for (i = 0; i < nitems(details) && (i == 0 || r.out.full); i++) {
		textbuf_rewind(&r.out, 0);
		r.detail = &details[i];
		signature_whole(&r, tool);
		lua_settop(L, top + 2);
	}
	lua_pushfstring(L, "%s%s", r.out.text,
	    r.out.full ? "... -- cut: too long" :
		i > 1  ? " -- shortened" :
			 "");
	lua_replace(L, top + 1);
	lua_settop(L, top + 1);
	return (lua_rawlen(L, -1));
}
