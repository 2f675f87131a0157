/* A search's query: its terms, and the other ways to say each. */

#ifndef QUERY_H
#define QUERY_H

#include "thesaurus.h"
#include "word.h"

#define QUERY_TERMS 16
#define QUERY_VARIANTS 1024
#define QUERY_BUCKETS 1024

struct variant {
	struct phrase phrase;
	size_t term;
	float weight;
	const struct variant *next; /* in its bucket */
};

/* What a query's grammar says of the tool that it asks for. */
enum query_mood {
	QUERY_NEUTRAL,
	QUERY_READS,  /* "list ...", "who ...", "open issues" */
	QUERY_CHANGES /* "create ...", "fork a ..." */
};

/* It is large, and belongs on the heap. */
struct query {
	enum query_mood mood;
	struct word terms[QUERY_TERMS]; /* stems */
	int plural[QUERY_TERMS];
	size_t count;
	struct variant variants[QUERY_VARIANTS];
	size_t variant_count;
	const struct variant *buckets[QUERY_BUCKETS];
};

/* The query must be all zero. */
void query_read(struct query *query, struct span text);

/*
 * Whether a stem is a usual verb of a tool that reads, or of one that changes.
 */
enum query_mood query_verb(const struct word *stem);

/*
 * How well a stem, which follows another in a text, stands for each term: 1 if
 * it is the term.  Returns 0 if it stands for none.
 */
int query_match(const struct query *query, const struct word *before,
    const struct word *stem, float weights[QUERY_TERMS]);

#endif
