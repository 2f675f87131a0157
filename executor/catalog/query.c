/* Reads a query, and widens it by the thesaurus. */

#include <math.h>

#include "query.h"
#include "stem.h"

#define QUERY_WORDS 64 /* that are read, fillers among them */
#define WEIGHT_JOINED 0.95F
#define NO_TERM QUERY_TERMS

/* The query's words in order, while its variants are found. */
struct reading {
	struct query *query;
	struct word stems[QUERY_WORDS];
	size_t terms[QUERY_WORDS]; /* or NO_TERM, for a filler */
	size_t count;
	size_t first_hand; /* variants */
};

static size_t
query_bucket(const struct word *word)
{
	uint32_t hash = 0;
	size_t i;

	for (i = 0; i < word->len; i++)
		hash = hash * 31 + (unsigned char)word->text[i];
	return (hash % QUERY_BUCKETS);
}

static void
query_add_variant(struct query *query, size_t term, const struct phrase *phrase,
    float weight)
{
	size_t bucket = query_bucket(&phrase->last);
	struct variant *variant;

	if (term == NO_TERM || query->variant_count == QUERY_VARIANTS)
		return;
	variant = &query->variants[query->variant_count++];
	variant->phrase = *phrase;
	variant->term = term;
	variant->weight = weight;
	variant->next = query->buckets[bucket];
	query->buckets[bucket] = variant;
}

static size_t
query_add_term(struct query *query, const struct word *stem, int plural)
{
	size_t i;

	for (i = 0; i < query->count; i++)
		if (word_equals(&query->terms[i], stem))
			return (i);
	if (query->count == QUERY_TERMS)
		return (NO_TERM);
	query->terms[query->count] = *stem;
	query->plural[query->count] = plural;
	return (query->count++);
}

/* "file name" also finds "filename". */
static void
query_add_joined(struct reading *r, const struct word *first,
    const struct word *second)
{
	struct phrase joined = { .last = *first };

	if (first->len + second->len > WORD_MAX)
		return;
	memcpy(joined.last.text + first->len, second->text, second->len + 1);
	joined.last.len += second->len;
	stem_word(&joined.last);
	query_add_variant(r->query, r->terms[r->count - 1], &joined,
	    WEIGHT_JOINED);
	query_add_variant(r->query, r->terms[r->count], &joined, WEIGHT_JOINED);
}

/* "filename" also finds "file name", wherever it must be cut. */
static void
query_add_split(struct reading *r, const struct word *word)
{
	struct phrase split;
	size_t at;

	for (at = 3; at + 3 <= word->len; at++) {
		split.before = *word;
		split.before.text[at] = '\0';
		split.before.len = at;
		split.last.len = word->len - at;
		memcpy(split.last.text, word->text + at, split.last.len + 1);
		stem_word(&split.before);
		stem_word(&split.last);
		query_add_variant(r->query, r->terms[r->count], &split,
		    WEIGHT_JOINED);
	}
}

static void
query_add_synonym(const struct phrase *phrase, const struct phrase *other,
    float weight, void *context)
{
	struct reading *r = context;
	size_t i;

	for (i = 0; i < r->count; i++) {
		if (!word_equals(&r->stems[i], &phrase->last))
			continue;
		if (phrase->before.len > 0) {
			if (i == 0 ||
			    !word_equals(&r->stems[i - 1], &phrase->before))
				continue;
			query_add_variant(r->query, r->terms[i - 1], other,
			    weight);
		}
		query_add_variant(r->query, r->terms[i], other, weight);
	}
}

/* An abbreviation has the synonyms of its word, and a synonym its spellings. */
static void
query_add_second_hand(const struct phrase *phrase, const struct phrase *other,
    float weight, void *context)
{
	struct reading *r = context;
	struct query *query = r->query;
	const struct variant *known;

	for (known = query->buckets[query_bucket(&phrase->last)]; known != NULL;
	     known = known->next) {
		if (known >= query->variants + r->first_hand)
			continue;
		if (fmaxf(known->weight, weight) < THESAURUS_SAME)
			continue;
		if (word_equals(&known->phrase.last, &phrase->last) &&
		    word_equals(&known->phrase.before, &phrase->before))
			query_add_variant(query, known->term, other,
			    known->weight * weight);
	}
}

static int
query_is_among(const struct word *stem, const char *const stems[])
{
	for (; *stems != NULL; stems++)
		if (strcmp(stem->text, *stems) == 0)
			return (1);
	return (0);
}

enum query_mood
query_verb(const struct word *stem)
{
	static const char *const reading[] = { "describ", "find", "get", "list",
		"read", "retriev", "search", "show", NULL };
	static const char *const changing[] = { "add", "cancel", "clear",
		"creat", "delet", "edit", "patch", "remov", "set", "updat",
		"writ", NULL };

	if (query_is_among(stem, reading))
		return (QUERY_READS);
	return (query_is_among(stem, changing) ? QUERY_CHANGES : QUERY_NEUTRAL);
}

/* The mood of the first word, or of its variants if they agree. */
static enum query_mood
query_first_verb(const struct query *query, int *disputed)
{
	enum query_mood mood = query_verb(&query->terms[0]), other;
	size_t i;

	*disputed = 0;
	if (mood != QUERY_NEUTRAL)
		return (mood);
	for (i = 0; i < query->variant_count; i++) {
		other = query_verb(&query->variants[i].phrase.last);
		if (query->variants[i].term != 0 || other == QUERY_NEUTRAL)
			continue;
		if (mood != QUERY_NEUTRAL && mood != other)
			*disputed = 1;
		mood = other;
	}
	return (*disputed ? QUERY_NEUTRAL : mood);
}

static enum query_mood
query_mood(const struct reading *r)
{
	static const char *const questions[] = { "are", "is", "what", "when",
		"wher", "which", "who", NULL };
	static const char *const articles[] = { "a", "an", "on", NULL };
	enum query_mood mood;
	int disputed;

	if (r->query->count == 0)
		return (QUERY_NEUTRAL);
	if (query_is_among(&r->stems[0], questions))
		return (QUERY_READS);
	mood = query_first_verb(r->query, &disputed);
	if (mood != QUERY_NEUTRAL)
		return (mood);
	if (r->count > 2 && query_is_among(&r->stems[1], articles))
		return (disputed ? QUERY_NEUTRAL : QUERY_CHANGES);
	if (r->query->plural[r->query->count - 1])
		return (QUERY_READS);
	return (QUERY_NEUTRAL);
}

void
query_read(struct query *query, struct span text)
{
	struct word_reader reader = word_open(text, 0);
	struct reading r = { .query = query };
	struct word word, before = { 0 };

	while (r.count < QUERY_WORDS && word_next(&reader, &word)) {
		r.stems[r.count] = word;
		stem_word(&r.stems[r.count]);
		r.terms[r.count] = NO_TERM;
		if (!word_is_filler(&word)) {
			r.terms[r.count] = query_add_term(query,
			    &r.stems[r.count], stem_is_plural(&word));
			query_add_split(&r, &word);
		}
		if (r.count > 0 && r.terms[r.count - 1] != NO_TERM)
			query_add_joined(&r, &before, &word);
		before = word;
		r.count++;
	}
	thesaurus_visit(query_add_synonym, &r);
	r.first_hand = query->variant_count;
	thesaurus_visit(query_add_second_hand, &r);
	query->mood = query_mood(&r);
}

int
query_match(const struct query *query, const struct word *before,
    const struct word *stem, float weights[QUERY_TERMS])
{
	const struct variant *variant;
	int found = 0;
	size_t i;

	for (i = 0; i < query->count; i++) {
		if (word_equals(&query->terms[i], stem))
			weights[i] = 1;
		else
			weights[i] = stem_likeness(&query->terms[i], stem);
		if (weights[i] > 0)
			found = 1;
	}
	for (variant = query->buckets[query_bucket(stem)]; variant != NULL;
	     variant = variant->next) {
		if (!word_equals(&variant->phrase.last, stem))
			continue;
		if (variant->phrase.before.len > 0 &&
		    !word_equals(&variant->phrase.before, before))
			continue;
		weights[variant->term] =
		    fmaxf(weights[variant->term], variant->weight);
		found = 1;
	}
	return (found);
}
