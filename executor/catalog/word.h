/* The words of a text in any script, in the form that a search compares. */

#ifndef WORD_H
#define WORD_H

#include "buf.h"

#define WORD_MAX 40 /* bytes; a longer word is cut */

struct word {
	char text[WORD_MAX + 1]; /* lower case, with no accent; ends in a NUL */
	size_t len;
};

struct word_reader {
	struct span rest;
	int is_name;	/* a capital starts a word, even in "GitHub" */
	int lower_lead; /* as in getUser, where a capital always does */
	int in_run;	/* of a script that has no spaces */
};

struct word_reader word_open(struct span text, int is_name);
int word_next(struct word_reader *reader, struct word *word);
int word_is_filler(const struct word *word);
int word_equals(const struct word *a, const struct word *b);

#endif
