/*
 * The shape of a result, written as a signature writes a type.  All the items
 * of a list are one place, so each step works on a list of sampled values.
 *
 * An object is a record, whose keys are shown, or a map, whose keys are data
 * and are not.  JSON does not say which, so the keys and values must tell.
 */

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "access.h"
#include "proto.h"
#include "shape.h"
#include "textbuf.h"
#include "value.h"

#define SHAPE_DEPTH 6	 /* of objects */
#define SHAPE_NESTING 16 /* of objects and lists */
#define SHAPE_SAMPLE 24	 /* values that are read at one place */
#define SHAPE_KEYS 200	 /* that are read at one place */
#define FIELD_MAX 40	 /* bytes of a field's name */
#define RECORD_ALIKE 8	 /* more members than this, all alike, suggest a map */
#define CLOSING_ROOM 40	 /* bytes for the brackets after a cut */

struct shaper {
	lua_State *L;
	struct textbuf out;
	int levels;  /* of objects that may still be opened */
	int nesting; /* so far */
	int cut;     /* some members had no room */
};

/* What the objects at one place have in common. */
struct survey {
	int keys;   /* stack index: the keys, as first seen */
	int values; /* stack index: for each key, a list of its values */
	lua_Integer objects, count;
	lua_Integer data, numbered, capitalized, usual, shared; /* keys */
	int alike; /* all the values are of one kind: */
	enum value_kind kind;
};

static void shape_place(struct shaper *s, int values);

static size_t
shape_count(struct span key, int (*test)(int))
{
	size_t count = 0, i;

	for (i = 0; i < key.len; i++)
		if (test((unsigned char)key.p[i]))
			count++;
	return (count);
}

/* Whether its digits are those of sha256 or line_1, and not of an id. */
static int
shape_has_few_digits(struct span key)
{
	size_t digits = shape_count(key, isdigit), first = 0, i;

	if (digits == 0)
		return (1);
	while (!isdigit((unsigned char)key.p[first]))
		first++;
	if (first == 0 || digits > 3)
		return (0);
	for (i = first; i < first + digits; i++)
		if (!isdigit((unsigned char)key.p[i]))
			return (0);
	return (digits == 1 || isalpha((unsigned char)key.p[first - 1]));
}

/* Whether a key is written as fields are.  A column's title may be prose. */
static int
shape_is_field(struct span key, int column)
{
	unsigned char c;
	size_t i;

	if (key.len == 0 || key.len > FIELD_MAX || !shape_has_few_digits(key))
		return (0);
	for (i = 0; i < key.len; i++) {
		c = key.p[i];
		if (isalnum(c) || c == '_' || c == '-')
			continue;
		if (i == 0 && (c == '$' || c == '@'))
			continue;
		if (!column || (c != ' ' && isascii(c)))
			return (0);
	}
	return (1);
}

/* Whether a key ends in one of the words that most records use. */
static int
shape_is_usual(struct span key)
{
	static const char words[][12] = { "address", "after", "amount",
		"author", "base", "before", "body", "code", "content", "count",
		"data", "date", "description", "email", "end", "error", "from",
		"head", "id", "items", "key", "label", "max", "message", "min",
		"name", "new", "next", "number", "old", "owner", "path",
		"price", "request", "result", "size", "source", "start",
		"state", "status", "target", "text", "time", "title", "to",
		"total", "type", "url", "user", "value", "version" };
	const char *word;
	size_t len, i;

	for (i = 0; i < nitems(words); i++) {
		if ((len = strlen(words[i])) > key.len)
			continue;
		word = key.p + key.len - len;
		if (strncasecmp(word, words[i], len) != 0)
			continue;
		if (word == key.p || !isalpha((unsigned char)word[-1]))
			return (1);
		if (islower((unsigned char)word[-1]) &&
		    isupper((unsigned char)word[0]))
			return (1);
	}
	return (0);
}

/* Pushes the values of the key at a position, and returns the key. */
static struct span
shape_push_member(lua_State *L, const struct survey *survey, lua_Integer i)
{
	struct span key;

	lua_rawgeti(L, survey->keys, i);
	key = access_string(L, -1); /* the list of keys keeps it */
	lua_rawget(L, survey->values);
	return (key);
}

/* Adds the members of the object on top of the stack. */
static void
shape_gather(lua_State *L, struct survey *survey)
{
	int object = lua_gettop(L), names = object + 1, key = object + 2;
	lua_Integer count = value_push_keys(L, object), i;

	for (i = 1; i <= count && i <= SHAPE_KEYS; i++) {
		lua_settop(L, names);
		lua_rawgeti(L, names, i);
		lua_pushvalue(L, key);
		if (lua_rawget(L, survey->values) == LUA_TNIL) {
			if (survey->count == SHAPE_KEYS)
				continue;
			survey->count++;
			lua_pushvalue(L, key);
			access_add(L, survey->keys);
			lua_newtable(L);
			lua_pushvalue(L, key);
			lua_pushvalue(L, -2);
			lua_rawset(L, survey->values);
		}
		lua_pushvalue(L, key);
		lua_rawget(L, object);
		access_add(L, lua_gettop(L) - 1);
	}
	lua_settop(L, object);
}

/* Whether every one of several objects has the key whose values are on top. */
static int
shape_is_column(lua_State *L, const struct survey *survey)
{
	return (survey->objects > 1 &&
	    (lua_Integer)lua_rawlen(L, -1) == survey->objects);
}

static void
shape_survey_member(lua_State *L, struct survey *survey, lua_Integer i)
{
	struct span key = shape_push_member(L, survey, i);
	enum value_kind kind;

	if (shape_is_column(L, survey))
		survey->shared++;
	if (!shape_is_field(key, shape_is_column(L, survey)))
		survey->data++;
	if (shape_count(key, isdigit) > 0)
		survey->numbered++;
	if (isupper((unsigned char)key.p[0]) || !isascii(key.p[0]))
		survey->capitalized++;
	if (shape_is_usual(key))
		survey->usual++;
	lua_rawgeti(L, -1, 1);
	kind = value_kind(L, -1);
	if (survey->kind == VALUE_NULL)
		survey->kind = kind;
	else if (kind != survey->kind && kind != VALUE_NULL)
		survey->alike = 0;
	lua_pop(L, 2);
}

/* Pushes the two tables of a survey of the objects among some values. */
static void
shape_survey(lua_State *L, int values, struct survey *survey)
{
	lua_Integer count = lua_rawlen(L, values), i;

	*survey = (struct survey){ .alike = 1, .kind = VALUE_NULL };
	lua_newtable(L);
	survey->keys = lua_gettop(L);
	lua_newtable(L);
	survey->values = lua_gettop(L);
	for (i = 1; i <= count; i++) {
		lua_rawgeti(L, values, i);
		if (value_kind(L, -1) == VALUE_OBJECT) {
			survey->objects++;
			shape_gather(L, survey);
		}
		lua_pop(L, 1);
	}
	for (i = 1; i <= survey->count; i++)
		shape_survey_member(L, survey, i);
}

/* Pushes a list with a value of each key, or of each key that is data. */
static int
shape_push_values(lua_State *L, const struct survey *survey, int all)
{
	int list = lua_gettop(L) + 1;
	struct span key;
	lua_Integer i;

	lua_newtable(L);
	for (i = 1; i <= survey->count; i++) {
		key = shape_push_member(L, survey, i);
		if (all || !shape_is_field(key, shape_is_column(L, survey))) {
			lua_rawgeti(L, -1, 1);
			access_add(L, list);
		}
		lua_pop(L, 1);
		if (lua_rawlen(L, list) == SHAPE_SAMPLE)
			break;
	}
	return (list);
}

/* Whether the members are objects that have most of their keys in common. */
static int
shape_holds_rows(lua_State *L, const struct survey *survey)
{
	int top = lua_gettop(L);
	struct survey inner;

	shape_survey(L, shape_push_values(L, survey, 1), &inner);
	lua_settop(L, top);
	return (inner.shared > 0 && 2 * inner.shared >= inner.count);
}

static int
shape_is_map(lua_State *L, const struct survey *survey)
{
	if (survey->count == SHAPE_KEYS || 2 * survey->data >= survey->count)
		return (1);
	if (!survey->alike || survey->count < 2)
		return (0);
	if (survey->numbered == survey->count)
		return (1);
	if (survey->usual > 0 && 10 * survey->usual >= survey->count)
		return (0);
	if (survey->data > 0)
		return (1);
	if (survey->kind == VALUE_OBJECT && shape_holds_rows(L, survey))
		return (1);
	if (survey->shared == survey->count)
		return (0);
	return (survey->capitalized == survey->count ||
	    survey->count > RECORD_ALIKE);
}

/* A field has no quote or backslash in it. */
static void
shape_key(struct textbuf *out, struct span key)
{
	if (textbuf_is_name(key)) {
		textbuf_add(out, key);
		return;
	}
	textbuf_puts(out, "['");
	textbuf_prose(out, key, FIELD_MAX);
	textbuf_puts(out, "']");
}

static void
shape_fields(struct shaper *s, const struct survey *survey)
{
	lua_State *L = s->L;
	const char *comma = "";
	struct span key;
	lua_Integer i;
	int optional;

	for (i = 1; i <= survey->count; i++) {
		lua_settop(L, survey->values);
		key = shape_push_member(L, survey, i);
		if (!shape_is_field(key, shape_is_column(L, survey)))
			continue;
		textbuf_puts(&s->out, comma);
		if (s->out.len + key.len + 2 * CLOSING_ROOM > s->out.size) {
			textbuf_puts(&s->out, "...");
			s->cut = 1;
			return;
		}
		optional = (lua_Integer)lua_rawlen(L, -1) < survey->objects;
		shape_key(&s->out, key);
		textbuf_puts(&s->out, optional ? "?: " : ": ");
		shape_place(s, lua_gettop(L));
		comma = ", ";
	}
	if (survey->data > 0) {
		textbuf_puts(&s->out, ", [string]: ");
		shape_place(s, shape_push_values(L, survey, 0));
	}
}

static void
shape_objects(struct shaper *s, int values)
{
	struct survey survey;

	if (s->levels == 0) {
		textbuf_puts(&s->out, "{...}");
		return;
	}
	shape_survey(s->L, values, &survey);
	textbuf_puts(&s->out, "{");
	s->levels--;
	if (survey.count > 0 && shape_is_map(s->L, &survey)) {
		textbuf_puts(&s->out, "[string]: ");
		shape_place(s, shape_push_values(s->L, &survey, 1));
	} else
		shape_fields(s, &survey);
	s->levels++;
	textbuf_puts(&s->out, "}");
}

/* Samples each list evenly, from its first item to its last. */
static void
shape_lists(struct shaper *s, int values, lua_Integer lists)
{
	lua_State *L = s->L;
	lua_Integer count = lua_rawlen(L, values), len, taken, i, j;
	lua_Integer each = lists < SHAPE_SAMPLE ? SHAPE_SAMPLE / lists : 1;
	int items = lua_gettop(L) + 1;

	lua_newtable(L);
	for (i = 1; i <= count; i++) {
		lua_rawgeti(L, values, i);
		len = lua_istable(L, -1) ? lua_rawlen(L, -1) : 0;
		taken = len < each ? len : each;
		for (j = 0; j < taken; j++) {
			lua_rawgeti(L, -1,
			    j == 0 ? 1 : 1 + j * (len - 1) / (taken - 1));
			access_add(L, items);
		}
		lua_pop(L, 1);
	}
	textbuf_puts(&s->out, "list<");
	shape_place(s, items);
	textbuf_puts(&s->out, ">");
}

/* A decoded table has a mark, which saves reading all of a long list. */
static enum value_kind
shape_kind(lua_State *L, int at)
{
	if (value_mark(L, at) == VALUE_ARRAY)
		return (VALUE_ARRAY);
	return (value_kind(L, at));
}

/* Writes the type of the values in the list at an index. */
static void
shape_place(struct shaper *s, int values)
{
	static const struct {
		enum value_kind kind;
		char name[8];
	} kinds[] = { { VALUE_OBJECT, "" }, { VALUE_ARRAY, "" },
		{ VALUE_STRING, "string" }, { VALUE_NUMBER, "number" },
		{ VALUE_BOOLEAN, "boolean" }, { VALUE_NULL, "null" } };
	lua_State *L = s->L;
	lua_Integer seen[VALUE_OTHER + 1] = { 0 }, i;
	lua_Integer count = lua_rawlen(L, values);
	int top = lua_gettop(L);
	const char *bar = "";
	size_t k;

	if (count == 0 || s->nesting == SHAPE_NESTING || s->out.full) {
		textbuf_puts(&s->out, "any");
		return;
	}
	luaL_checkstack(L, LUA_MINSTACK, NULL);
	for (i = 1; i <= count; i++) {
		lua_rawgeti(L, values, i);
		seen[shape_kind(L, -1)]++;
		lua_pop(L, 1);
	}
	s->nesting++;
	for (k = 0; k < nitems(kinds); k++) {
		if (seen[kinds[k].kind] == 0)
			continue;
		textbuf_puts(&s->out, bar);
		bar = "|";
		if (kinds[k].kind == VALUE_OBJECT)
			shape_objects(s, values);
		else if (kinds[k].kind == VALUE_ARRAY)
			shape_lists(s, values, seen[VALUE_ARRAY]);
		else
			textbuf_puts(&s->out, kinds[k].name);
		lua_settop(L, top);
	}
	s->nesting--;
}

static int
shape_tells_nothing(const char *text)
{
	return (strcmp(text, "null") == 0 || strcmp(text, "list<any>") == 0 ||
	    strcmp(text, "{}") == 0);
}

struct span
shape_push(lua_State *L, int at)
{
	struct shaper s = { .L = L };
	int values, levels;

	at = lua_absindex(L, at);
	luaL_checkstack(L, LUA_MINSTACK, NULL);
	lua_newtable(L);
	values = lua_gettop(L);
	lua_pushvalue(L, at);
	access_add(L, values);
	textbuf_open(L, &s.out, SHAPE_MAX - 2);
	/* Two levels with some members cut say more than one level does. */
	for (levels = SHAPE_DEPTH; levels > 0; levels--) {
		textbuf_rewind(&s.out, 0);
		s.levels = levels;
		s.cut = 0;
		shape_place(&s, values);
		if (!s.out.full && (!s.cut || levels <= 2))
			break;
	}
	if (s.out.full || shape_tells_nothing(s.out.text))
		textbuf_rewind(&s.out, 0);
	lua_pushstring(L, s.out.text);
	lua_replace(L, values);
	lua_settop(L, values);
	return (access_string(L, values));
}
