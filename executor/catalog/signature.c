/*
 * A tool's definition as a compact signature.  The schema is hostile: every
 * step writes to a bounded buffer, and the walk ends when that is full.
 */

#include <string.h>

#include "access.h"
#include "catalog.h"
#include "proto.h"
#include "ref.h"
#include "scan.h"
#include "signature.h"
#include "value.h"

#define SIGNATURE_STEPS 64  /* of recursion, whatever the keywords */
#define SIGNATURE_VALUE 100 /* bytes of a default, or of an enum's value */

/* How much is shown.  A signature has the first of these that fits. */
static const struct detail {
	size_t summary, note; /* bytes of a description: a tool's, a field's */
	int depth;	      /* of objects */
	int choices;	      /* of an enum */
	int result_depth;
	int result_notes;
} details[] = {
	{ 2000, 400, 10, 60, 10, 1 },
	{ 800, 120, 6, 30, 4, 0 },
	{ 400, 70, 4, 20, 2, 0 },
	{ 300, 40, 4, 12, 1, 0 },
	{ 240, 0, 4, 12, 2, 0 },
	{ 200, 0, 2, 8, 1, 0 },
	{ 150, 0, 2, 6, 0, 0 },
	{ 100, 0, 1, 3, 0, 0 },
};

struct render {
	lua_State *L;
	struct textbuf out;
	struct detail detail;
	int root;  /* the schema in which a $ref is looked up */
	int named; /* the set of schemas that were shown under a name */
	int depth, steps;
};

static void signature_type(struct render *r, int schema);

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

/* Of the keyword's value on top.  zod bounds every integer by 2^53. */
static int
signature_is_worth_noting(lua_State *L, const char *keyword)
{
	const lua_Integer largest = (1LL << 53) - 1;

	if (lua_isinteger(L, -1))
		return (lua_tointeger(L, -1) != largest &&
		    lua_tointeger(L, -1) != -largest);
	if (strcmp(keyword, "pattern") == 0 &&
	    lua_rawlen(L, -1) > SIGNATURE_VALUE)
		return (0);
	return (!lua_isnil(L, -1));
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

	if (r->detail.note == 0)
		return;
	if (access_field(L, schema, "description") == LUA_TSTRING &&
	    lua_rawlen(L, -1) > 0) {
		textbuf_puts(&r->out, lead);
		textbuf_prose(&r->out, access_string(L, -1), r->detail.note);
		lead = "; ";
	}
	lua_pop(L, 1);
	for (i = 0; i < nitems(notes); i++) {
		access_field(L, schema, notes[i].keyword);
		if (!signature_is_worth_noting(L, notes[i].keyword)) {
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

/* The last step of a reference. */
static struct span
signature_reference_name(struct span ref)
{
	size_t start = ref.len;

	while (start > 0 && ref.p[start - 1] != '/' && ref.p[start - 1] != '#')
		start--;
	if (start < ref.len)
		return ((struct span){ ref.p + start, ref.len - start });
	return (ref.len <= 1 ? SPAN("Root") : SPAN("T"));
}

/* A definition is spelt out once, as Name=type, and is its name after that. */
static void
signature_reference(struct render *r, int schema, struct span ref)
{
	lua_State *L = r->L;
	int target = ref_push(L, r->root, schema, ref);

	if (!lua_istable(L, target)) {
		textbuf_puts(&r->out, "any");
		return;
	}
	textbuf_prose(&r->out, signature_reference_name(ref), SIGNATURE_VALUE);
	lua_pushvalue(L, target);
	if (lua_rawget(L, r->named) != LUA_TNIL)
		return;
	if (r->depth < r->detail.depth) {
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

	if (r->depth == r->detail.depth) {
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

	for (i = 1; i <= count && i <= r->detail.choices; i++) {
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
		signature_reference(r, schema, access_string(L, -1));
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

/* Whether a schema is written as {...}, which a call needs no () around. */
static int
signature_is_plain_object(lua_State *L, int schema)
{
	static const char joins[][6] = { "$ref", "allOf", "anyOf", "oneOf" };
	size_t i;

	for (i = 0; i < nitems(joins); i++)
		if (signature_has(L, schema, joins[i]))
			return (0);
	if (access_field(L, schema, "type") == LUA_TNIL)
		return (signature_has(L, schema, "properties"));
	return (access_equals(L, -1, "object"));
}

static void
signature_call(struct render *r, int tool)
{
	lua_State *L = r->L;

	access_field(L, tool, "name");
	signature_tool_name(&r->out, access_string(L, -1));
	if (!signature_start(r, tool, "inputSchema"))
		textbuf_puts(&r->out, "{...}");
	else if (value_push_keys(L, r->root) == 0)
		textbuf_puts(&r->out, "{}");
	else if (signature_is_plain_object(L, r->root))
		signature_type(r, r->root);
	else {
		textbuf_puts(&r->out, "(");
		signature_type(r, r->root);
		textbuf_puts(&r->out, ")");
	}
}

/* Returns 0 if the tool declares no result. */
static int
signature_result(struct render *r, int tool)
{
	if (!signature_start(r, tool, "outputSchema") &&
	    !signature_start(r, tool, "output_schema"))
		return (0);
	r->detail.depth = r->detail.result_depth;
	if (!r->detail.result_notes)
		r->detail.note = 0;
	textbuf_puts(&r->out, " -> ");
	signature_type(r, r->root);
	return (1);
}

struct span
signature_description(lua_State *L, int tool)
{
	int top = lua_gettop(L);
	struct span text;

	if (access_field(L, tool, "description") != LUA_TSTRING)
		access_field(L, tool, "title");
	text = access_string(L, -1);
	lua_settop(L, top);
	return (text);
}

int
signature_remarks(struct textbuf *out, struct span definition, const char *lead)
{
	static const char *const names[] = { "annotations", "_policy", NULL };
	char policy[SIGNATURE_POLICY];
	struct span found[2];
	int count = 0;

	scan_members(definition, names, found);
	if (scan_kind(scan_get(found[0], "readOnlyHint")) == SCAN_TRUE) {
		textbuf_printf(out, "%sread-only", lead);
		count++;
	}
	if (scan_copy(found[1], policy, sizeof(policy)) == 0 &&
	    policy[0] != '\0') {
		textbuf_puts(out, count > 0 ? "; " : lead);
		textbuf_prose(out, (struct span){ policy, strlen(policy) },
		    sizeof(policy));
		count++;
	}
	return (count);
}

/* Pushes the end of the line, which is never cut. */
static void
signature_push_ending(lua_State *L, int entry, int tool, int declared,
    const char *loss)
{
	struct span shape = catalog_member(L, tool, "_shape");
	const char *lead = " -- ";
	struct textbuf out;

	textbuf_open(L, &out, SIGNATURE_ENDING);
	if (shape.len > 0 && !declared) {
		textbuf_puts(&out, " -> ");
		textbuf_prose(&out, shape, SHAPE_MAX);
	}
	if (signature_remarks(&out, catalog_member(L, entry, "json"), lead) > 0)
		lead = "; ";
	if (loss != NULL) {
		textbuf_printf(&out, "%s%s", lead, loss);
		lead = "; ";
	}
	if (shape.len > 0 && declared) {
		textbuf_printf(&out, "%sa result was ", lead);
		textbuf_prose(&out, shape, SHAPE_MAX);
	}
	lua_pushstring(L, out.text);
	lua_remove(L, -2);
}

size_t
signature_push(lua_State *L, int entry, size_t most, int with_summary)
{
	struct render r = { .L = L };
	int tool = lua_gettop(L) + 1, declared = 0;
	const char *loss = NULL;
	struct span summary;
	size_t name, i;

	entry = lua_absindex(L, entry);
	luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
	catalog_push_definition(L, entry);
	summary = with_summary ? signature_description(L, tool) : SPAN("");
	name = catalog_member(L, entry, "name").len;
	textbuf_open(L, &r.out,
	    most + (name < TOOL_NAME_MAX ? name : TOOL_NAME_MAX));
	for (i = 0; i < nitems(details); i++) {
		textbuf_rewind(&r.out, 0);
		r.detail = details[i];
		if (summary.len > 0) {
			textbuf_puts(&r.out, "-- ");
			textbuf_prose(&r.out, summary, r.detail.summary);
			textbuf_puts(&r.out, "\n");
		}
		signature_call(&r, tool);
		declared = signature_result(&r, tool);
		lua_settop(L, tool + 1);
		if (!r.out.full)
			break;
		loss = "shortened";
	}
	lua_pushstring(L, r.out.text);
	lua_pushstring(L, r.out.full ? "..." : "");
	signature_push_ending(L, entry, tool, declared,
	    r.out.full ? "cut: too long" : loss);
	lua_concat(L, 3);
	lua_replace(L, tool);
	lua_settop(L, tool);
	return (lua_rawlen(L, tool));
}
