/*
 * Ranks tools for a query.  A word counts most in a name and least in a
 * parameter, and a word that few tools have counts more than a common one.
 */

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "access.h"
#include "rank.h"
#include "sort.h"
#include "value.h"

#define RANK_WORDS 24
#define RANK_DEPTH 8	 /* of a schema */
#define RANK_TEXT 4096	 /* bytes of one string that are searched */
#define RANK_CUTOFF 0.25 /* of the best score */

#define WEIGHT_NAME 4.0F
#define WEIGHT_DESCRIPTION 1.5F
#define WEIGHT_SCHEMA 0.7F
#define WEIGHT_PREFIX 0.6F /* of a whole word's weight */
#define WEIGHT_EXACT 1000.0

struct query {
	struct span stems[RANK_WORDS];
	size_t count;
};

struct match {
	float weights[RANK_WORDS]; /* of the best place of each word */
	double score;
};

static int
rank_in_word(char c)
{
	return (!isascii(c) || isalnum(c));
}

/* Whether a word starts or ends before this byte, as in get_user or getUser. */
static int
rank_boundary(struct span text, size_t at)
{
	return (at == 0 || at == text.len || !rank_in_word(text.p[at - 1]) ||
	    !rank_in_word(text.p[at]) ||
	    (islower((unsigned char)text.p[at - 1]) &&
		isupper((unsigned char)text.p[at])));
}

static int
rank_same(struct span a, struct span b)
{
	return (a.len == b.len && strncasecmp(a.p, b.p, a.len) == 0);
}

/* What "entities" and "entity", or "creating" and "create", have in common. */
static struct span
rank_stem(struct span word)
{
	static const char endings[][4] = { "ies", "ing", "ed", "es", "s", "e",
		"y" };
	struct span ending;
	size_t i;

	for (i = 0; i < nitems(endings); i++) {
		ending = (struct span){ endings[i], strlen(endings[i]) };
		if (word.len >= ending.len + 3 &&
		    rank_same(ending,
			(struct span){ word.p + word.len - ending.len,
			    ending.len }) &&
		    (ending.p[0] != 's' || word.p[word.len - 2] != 's'))
			return ((struct span){ word.p, word.len - ending.len });
	}
	return (word);
}

/* The word that starts at an offset. */
static struct span
rank_word(struct span text, size_t at)
{
	size_t end = at + 1;

	while (!rank_boundary(text, end))
		end++;
	return ((struct span){ text.p + at, end - at });
}

static int
rank_is_filler(struct span word)
{
	static const char fillers[][6] = { "a", "an", "and", "by", "for",
		"from", "i", "in", "is", "it", "my", "of", "on", "or", "that",
		"the", "to", "tool", "tools", "with" };
	size_t i;

	for (i = 0; i < nitems(fillers); i++)
		if (rank_same(word,
			(struct span){ fillers[i], strlen(fillers[i]) }))
			return (1);
	return (0);
}

static void
rank_read_query(struct query *query, struct span text)
{
	struct span word;
	size_t at;

	query->count = 0;
	for (at = 0; at < text.len && query->count < RANK_WORDS;
	     at += word.len) {
		word = rank_word(text, at);
		if (rank_in_word(*word.p) && !rank_is_filler(word))
			query->stems[query->count++] = rank_stem(word);
	}
}

/* Notes which of the query's words the string on top has. */
static void
rank_text(lua_State *L, const struct query *query, struct match *match,
    float weight)
{
	struct span text = access_string(L, -1), word, root, stem;
	size_t at, i;
	float found;

	if (text.len > RANK_TEXT)
		text.len = RANK_TEXT;
	for (at = 0; at < text.len; at += word.len) {
		word = rank_word(text, at);
		if (!rank_in_word(*word.p))
			continue;
		root = rank_stem(word);
		for (i = 0; i < query->count; i++) {
			stem = query->stems[i];
			found = 0;
			if (rank_same(root, stem) || rank_same(word, stem))
				found = weight;
			/* Chinese and Japanese put no space between words. */
			else if ((stem.len >= 3 && stem.len <= text.len - at &&
				     strncasecmp(word.p, stem.p, stem.len) ==
					 0) ||
			    (!isascii(*stem.p) &&
				memmem(word.p, word.len, stem.p, stem.len) !=
				    NULL))
				found = weight * WEIGHT_PREFIX;
			match->weights[i] = fmaxf(match->weights[i], found);
		}
	}
}

/* The names of properties, descriptions and enums in the schema on top. */
static void
rank_schema(lua_State *L, const struct query *query, struct match *match,
    int depth, int is_properties)
{
	if (!lua_istable(L, -1) || depth == RANK_DEPTH)
		return;
	luaL_checkstack(L, LUA_MINSTACK, NULL);
	for (lua_pushnil(L); lua_next(L, -2);) {
		if (lua_isinteger(L, -2) || access_equals(L, -2, "description"))
			rank_text(L, query, match, WEIGHT_SCHEMA);
		rank_schema(L, query, match, depth + 1,
		    !is_properties && access_equals(L, -2, "properties"));
		lua_pop(L, 1);
		if (is_properties)
			rank_text(L, query, match, WEIGHT_SCHEMA);
	}
}

/* Whether the query is the name, with or without what stands before a dot. */
static int
rank_is_name(struct span text, struct span name)
{
	struct span *longer = text.len > name.len ? &text : &name;
	size_t len = text.len > name.len ? name.len : text.len;

	if (longer->len > len && longer->p[longer->len - len - 1] == '.')
		*longer = (struct span){ longer->p + longer->len - len, len };
	return (rank_same(text, name));
}

/* Reads the tool on top. */
static void
rank_tool(lua_State *L, const struct query *query, struct span text,
    struct match *match)
{
	int tool = lua_gettop(L);

	access_field(L, tool, "name");
	rank_text(L, query, match, WEIGHT_NAME);
	/* Of names that match alike, the shortest has least else in it. */
	match->score = 0.01 / (double)(1 + lua_rawlen(L, -1));
	if (rank_is_name(text, access_string(L, -1)))
		match->score += query->count == 1 ? WEIGHT_NAME : WEIGHT_EXACT;
	access_field(L, tool, "title");
	rank_text(L, query, match, WEIGHT_DESCRIPTION);
	access_field(L, tool, "description");
	rank_text(L, query, match, WEIGHT_DESCRIPTION);
	access_field(L, tool, "inputSchema");
	rank_schema(L, query, match, 0, 0);
	access_field(L, tool, "outputSchema");
	rank_schema(L, query, match, 0, 0);
	lua_settop(L, tool);
}

static int
rank_compare(size_t a, size_t b, const void *context)
{
	const struct match *matches = context;

	return ((matches[a].score < matches[b].score) -
	    (matches[a].score > matches[b].score));
}

/* Pushes those of a list of tools that match, best first; returns how many. */
lua_Integer
rank_push_matches(lua_State *L, int tools, struct span text)
{
	size_t count = lua_rawlen(L, tools), having, *order, i, word;
	struct match *matches;
	struct query query;
	int result = lua_gettop(L) + 1;
	double rarity, least = 0.02;

	value_new_array(L, 0);
	matches = access_scratch(L, count, sizeof(*matches));
	rank_read_query(&query, text);
	for (i = 0; i < count; i++, lua_pop(L, 1)) {
		lua_rawgeti(L, tools, i + 1);
		rank_tool(L, &query, text, &matches[i]);
	}
	for (word = 0; word < query.count; word++) {
		for (i = having = 0; i < count; i++)
			having += matches[i].weights[word] > 0;
		rarity = log(2 + (double)count / (double)(having + 1));
		for (i = 0; i < count; i++)
			matches[i].score += rarity * matches[i].weights[word];
	}
	order = sort_places(L, count, rank_compare, matches);
	for (i = 0; i < count && matches[order[i]].score >= least; i++) {
		least = fmax(least, RANK_CUTOFF * matches[order[i]].score);
		lua_rawgeti(L, tools, order[i] + 1);
		access_add(L, result);
	}
	lua_settop(L, result);
	return (i);
}
