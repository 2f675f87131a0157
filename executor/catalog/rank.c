/*
 * The ranking function, after BM25F.  A term counts most in a name and least
 * in a schema, a rare term counts more than a common one, and repeating it
 * adds ever less.  Definitions are read as JSON, and are never decoded.
 */

#include <math.h>

#include "access.h"
#include "query.h"
#include "rank.h"
#include "scan.h"
#include "sort.h"
#include "stem.h"
#include "value.h"

#define TEXT_MAX 8192	 /* bytes of one string that are searched */
#define SCHEMA_WORDS 600 /* that are searched in one schema */
#define SUMMARY_WORDS 30

#define SATURATION 1.2
#define POWER_COVERED 0.3 /* of the number of terms that it has */

/* Shares of a score that are added, */
#define BONUS_NAME 0.5	  /* if the query accounts for the whole name */
#define BONUS_PAIR 0.15	  /* for two terms in a row */
#define BONUS_PLURAL 0.15 /* if both speak of several things */
#define BONUS_SERVER 0.2  /* of the mean score of its server's tools */

/* and that are left. */
#define SHARE_DEPRECATED 0.8
#define SHARE_CONTRARY 0.8 /* if one reads and the other changes things */

enum field {
	FIELD_SERVER,
	FIELD_NAME,
	FIELD_TITLE,
	FIELD_SUMMARY, /* the first sentence of the description */
	FIELD_DESCRIPTION,
	FIELD_PARAMETER, /* a property's name, or one of an enum */
	FIELD_NOTE,	 /* a property's description */
	FIELD_RESULT,
	FIELD_COUNT
};

/* A field of more words than is usual counts for less. */
static const struct {
	double weight, usual;
} fields[FIELD_COUNT] = {
	[FIELD_SERVER] = { 2.0, 4 },
	[FIELD_NAME] = { 3.0, 4 },
	[FIELD_TITLE] = { 0.5, 5 },
	[FIELD_SUMMARY] = { 2.0, 10 },
	[FIELD_DESCRIPTION] = { 0.7, 30 },
	[FIELD_PARAMETER] = { 0.5, 15 },
	[FIELD_NOTE] = { 0.35, 40 },
	[FIELD_RESULT] = { 0.2, 20 },
};

/* What one candidate has of one term. */
struct hit {
	float best;    /* the weight of its nearest variant */
	float literal; /* the weight of the fields that have the term itself */
	float any;     /* the same for every variant, times its weight */
	int paired;    /* it follows the term before it somewhere */
};

struct candidate {
	struct hit hits[QUERY_TERMS];
	float named; /* the share of its name that the query accounts for */
	int deprecated;
	int plural;
	enum query_mood mood;
	double covered;	   /* terms, by the weight of their best variants */
	int starts_server; /* the candidate before it is another server's */
	double score;
};

/* One field of the candidate that is being read. */
struct tally {
	float best[QUERY_TERMS];
	float matched; /* of its words, by weight */
	size_t words;
};

struct rank {
	struct query query;
	struct tally tallies[FIELD_COUNT];
	struct candidate *current;
	struct span server; /* of the last candidate */
	char text[TEXT_MAX];
	size_t count;
	struct candidate candidates[];
};

struct rank *
rank_open(lua_State *L, struct span query, size_t count)
{
	struct rank *rank = access_scratch(L, 1,
	    sizeof(*rank) + count * sizeof(rank->candidates[0]));

	rank->count = count;
	rank->server = SPAN("");
	query_read(&rank->query, query);
	return (rank);
}

/* Counts a word that stands for some terms.  "last" is for the word before. */
static void
rank_count(struct rank *rank, struct tally *tally, const float *weights,
    const float *last)
{
	float best = 0;
	size_t i;

	for (i = 0; i < rank->query.count; i++) {
		tally->best[i] = fmaxf(tally->best[i], weights[i]);
		best = fmaxf(best, weights[i]);
		if (i > 0 && last != NULL && weights[i] == 1 &&
		    last[i - 1] == 1)
			rank->current->hits[i].paired = 1;
	}
	tally->matched += best;
}

/* "open issues" asks for list_issues, before get_issue or delete_issue. */
static void
rank_name_word(struct rank *rank, const struct word *stem, int plural,
    const float *weights)
{
	size_t i;

	for (i = 0; i < rank->query.count; i++)
		if (weights[i] > 0 && plural && rank->query.plural[i])
			rank->current->plural = 1;
	if (query_verb(stem) != QUERY_NEUTRAL)
		rank->current->mood = query_verb(stem);
}

static void
rank_text(struct rank *rank, enum field field, struct span text)
{
	struct word_reader reader =
	    word_open(text, field == FIELD_NAME || field == FIELD_PARAMETER);
	struct tally *tally = &rank->tallies[field];
	float weights[QUERY_TERMS], last[QUERY_TERMS] = { 0 };
	struct word word, before = { 0 };
	int filler, plural;

	while (word_next(&reader, &word)) {
		filler = word_is_filler(&word);
		plural = stem_is_plural(&word);
		stem_word(&word);
		if (query_match(&rank->query, &before, &word, weights))
			rank_count(rank, tally, weights,
			    field == FIELD_NOTE ? NULL : last);
		if (field == FIELD_NAME)
			rank_name_word(rank, &word, plural, weights);
		before = word;
		if (filler)
			continue;
		memcpy(last, weights, rank->query.count * sizeof(*last));
		tally->words++;
	}
}

/* The text of a JSON string, valid until the next call.  Else it is empty. */
static struct span
rank_string(struct rank *rank, struct span json)
{
	if (scan_kind(json) != SCAN_STRING)
		return (SPAN(""));
	/* The escapes of so long a text only spoil a word here and there. */
	if (json.len > TEXT_MAX)
		return ((struct span){ json.p, TEXT_MAX });
	return ((struct span){ rank->text, scan_unescape(json, rank->text) });
}

static size_t
rank_first_sentence(struct span text)
{
	size_t spaces = 0, i;

	for (i = 0; i < text.len && spaces < SUMMARY_WORDS; i++) {
		if (spaces >= 2 && text.p[i] == '\n')
			break;
		if (text.p[i] != ' ')
			continue;
		if (spaces >= 2 && text.p[i - 1] == '.')
			break;
		spaces++;
	}
	return (i);
}

static void
rank_description(struct rank *rank, struct span text)
{
	size_t len = rank_first_sentence(text);

	rank_text(rank, FIELD_SUMMARY, (struct span){ text.p, len });
	rank_text(rank, FIELD_DESCRIPTION,
	    (struct span){ text.p + len, text.len - len });
	if (memmem(text.p, text.len, "DEPRECATED", strlen("DEPRECATED")) !=
	    NULL)
		rank->current->deprecated = 1;
}

static void rank_schema(struct rank *rank, struct span schema, enum field field,
    int depth);

static void
rank_properties(struct rank *rank, struct span rest, enum field field,
    int depth)
{
	struct span key, value;

	while (scan_next(&rest, &key, &value)) {
		rank_text(rank, field, rank_string(rank, key));
		rank_schema(rank, value, field, depth - 1);
	}
}

/*
 * The names of properties, and for the input also their descriptions and
 * enums.  Shared definitions say little of one tool, and are left out.
 */
static void
rank_schema(struct rank *rank, struct span schema, enum field field, int depth)
{
	enum {
		PROPERTIES,
		DESCRIPTION,
		ENUM,
		ITEMS,
		ANY_OF,
		ONE_OF,
		ALL_OF,
		KEYWORDS
	};
	static const char *const names[] = { "properties", "description",
		"enum", "items", "anyOf", "oneOf", "allOf", NULL };
	struct span found[KEYWORDS], item;
	int i;

	if (depth == 0 || rank->tallies[field].words > SCHEMA_WORDS)
		return;
	scan_members(schema, names, found);
	if (field == FIELD_PARAMETER) {
		rank_text(rank, FIELD_NOTE,
		    rank_string(rank, found[DESCRIPTION]));
		while (scan_next(&found[ENUM], NULL, &item))
			rank_text(rank, field, rank_string(rank, item));
	}
	rank_properties(rank, found[PROPERTIES], field, depth);
	if (scan_kind(found[ITEMS]) == SCAN_OBJECT)
		rank_schema(rank, found[ITEMS], field, depth - 1);
	for (i = ANY_OF; i < KEYWORDS; i++)
		while (scan_next(&found[i], NULL, &item))
			rank_schema(rank, item, field, depth - 1);
}

static void
rank_begin(struct rank *rank, size_t place, struct span server)
{
	rank->current = &rank->candidates[place];
	rank->current->starts_server =
	    value_compare_text(server, rank->server) != 0;
	rank->server = server;
	memset(rank->tallies, 0, sizeof(rank->tallies));
}

/* Adds up the fields of the candidate that was read. */
static void
rank_end(struct rank *rank)
{
	const struct tally *tally;
	struct hit *hit;
	size_t field, i;
	double weight;

	for (field = 0; field < FIELD_COUNT; field++) {
		tally = &rank->tallies[field];
		weight = fields[field].weight /
		    fmax(1,
			0.5 + 0.5 * (double)tally->words / fields[field].usual);
		for (i = 0; i < rank->query.count; i++) {
			hit = &rank->current->hits[i];
			hit->best = fmaxf(hit->best, tally->best[i]);
			hit->any += weight * tally->best[i];
			if (tally->best[i] == 1)
				hit->literal += weight;
		}
	}
	tally = &rank->tallies[FIELD_NAME];
	if (tally->words > 0)
		rank->current->named =
		    fmin(1, tally->matched / (double)tally->words);
}

void
rank_tool(struct rank *rank, size_t place, struct span name,
    struct span definition)
{
	enum {
		TITLE,
		ANNOTATIONS,
		DESCRIPTION,
		INPUT,
		INPUT_SNAKE,
		PARAMETERS,
		OUTPUT,
		MEMBERS
	};
	static const char *const names[] = { "title", "annotations",
		"description", "inputSchema", "input_schema", "parameters",
		"outputSchema", NULL };
	const char *dot = memchr(name.p, '.', name.len);
	size_t server = dot == NULL ? 0 : dot - name.p;
	struct span found[MEMBERS];
	int i;

	rank_begin(rank, place, (struct span){ name.p, server });
	rank_text(rank, FIELD_SERVER, rank->server);
	rank_text(rank, FIELD_NAME,
	    (struct span){ name.p + server, name.len - server });
	scan_members(definition, names, found);
	if (rank->current->mood == QUERY_NEUTRAL &&
	    scan_kind(scan_get(found[ANNOTATIONS], "readOnlyHint")) ==
		SCAN_TRUE)
		rank->current->mood = QUERY_READS;
	if (scan_kind(found[TITLE]) != SCAN_STRING)
		found[TITLE] = scan_get(found[ANNOTATIONS], "title");
	rank_text(rank, FIELD_TITLE, rank_string(rank, found[TITLE]));
	rank_description(rank, rank_string(rank, found[DESCRIPTION]));
	for (i = INPUT; i < OUTPUT; i++)
		rank_schema(rank, found[i], FIELD_PARAMETER, 6);
	rank_schema(rank, found[OUTPUT], FIELD_RESULT, 3);
	rank_end(rank);
}

void
rank_page(struct rank *rank, size_t place, struct span names,
    struct span keywords, struct span text)
{
	rank_begin(rank, place, SPAN("."));
	rank_text(rank, FIELD_NAME, names);
	rank_text(rank, FIELD_SUMMARY, keywords);
	rank_text(rank, FIELD_NOTE, text);
	rank_end(rank);
}

static double
rank_saturate(double weight)
{
	return (weight / (weight + SATURATION));
}

static double
rank_rarity(const struct rank *rank, double having)
{
	return (log(1 + ((double)rank->count + 1) / (having + 0.5)));
}

/* A variant is as common as all the term's variants together. */
static void
rank_add_term(struct rank *rank, size_t term)
{
	double literal = 0, any = 0, score;
	const struct hit *hit;
	size_t i;

	for (i = 0; i < rank->count; i++) {
		hit = &rank->candidates[i].hits[term];
		literal += fmin(1, hit->literal);
		any += fmin(1, hit->any) * hit->best;
	}
	literal = rank_rarity(rank, (literal + any) / 2);
	any = rank_rarity(rank, any);
	for (i = 0; i < rank->count; i++) {
		hit = &rank->candidates[i].hits[term];
		score = fmax(literal * rank_saturate(hit->literal),
		    any * rank_saturate(hit->any) * sqrt(hit->best));
		if (hit->paired)
			score += BONUS_PAIR * any;
		rank->candidates[i].score += score;
		rank->candidates[i].covered += hit->best;
	}
}

static int
rank_compare(size_t a, size_t b, const void *context)
{
	const struct candidate *candidates = context;

	if (candidates[a].score > candidates[b].score)
		return (-1);
	return (candidates[a].score < candidates[b].score);
}

/* Weighs what a candidate has beside its terms. */
static void
rank_adjust(struct candidate *candidate, enum query_mood asked)
{
	candidate->score *= pow(candidate->covered, POWER_COVERED);
	candidate->score *= 1 + BONUS_NAME * candidate->named;
	if (candidate->plural)
		candidate->score *= 1 + BONUS_PLURAL;
	if (candidate->deprecated)
		candidate->score *= SHARE_DEPRECATED;
	if (candidate->mood == QUERY_NEUTRAL || asked == QUERY_NEUTRAL)
		return;
	if (candidate->mood != asked)
		candidate->score *= SHARE_CONTRARY;
}

/*
 * A query that suits a whole server lifts each of its matches.  Returns the
 * place at which the next server starts.
 */
static size_t
rank_lift_server(struct rank *rank, size_t first)
{
	struct candidate *candidates = rank->candidates;
	size_t end = first, i;
	double sum = 0;

	do
		sum += candidates[end++].score;
	while (end < rank->count && !candidates[end].starts_server);
	for (i = first; i < end; i++)
		if (candidates[i].score > 0)
			candidates[i].score +=
			    BONUS_SERVER * sum / (double)(end - first);
	return (end);
}

size_t *
rank_finish(lua_State *L, struct rank *rank)
{
	size_t i;

	for (i = 0; i < rank->query.count; i++)
		rank_add_term(rank, i);
	for (i = 0; i < rank->count; i++)
		rank_adjust(&rank->candidates[i], rank->query.mood);
	for (i = 0; i < rank->count;)
		i = rank_lift_server(rank, i);
	return (sort_places(L, rank->count, rank_compare, rank->candidates));
}

double
rank_score(const struct rank *rank, size_t place)
{
	return (rank->candidates[place].score);
}
