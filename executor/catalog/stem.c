/*
 * Stems.  English loses its endings by rule.  Words of any language, and
 * abbreviations and slips, are matched by how alike they are.
 */

#include <ctype.h>

#include "stem.h"

struct ending {
	char text[8];
	char replacement[8];
	size_t keep; /* the shortest stem that may be left */
};

/* Applies the first ending that fits, and returns whether one did. */
static int
stem_strip(struct word *word, const struct ending *endings, size_t count)
{
	const struct ending *ending;
	size_t len, kept;

	for (ending = endings; ending < endings + count; ending++) {
		len = strlen(ending->text);
		if (word->len < len + ending->keep)
			continue;
		kept = word->len - len;
		if (memcmp(word->text + kept, ending->text, len) != 0)
			continue;
		word->len = kept + strlen(ending->replacement);
		memcpy(word->text + kept, ending->replacement,
		    word->len - kept + 1);
		return (1);
	}
	return (0);
}

/* "running" and "run", "committed" and "commit"; but not "adding" and "ad". */
static void
stem_undouble(struct word *word)
{
	char last = word->text[word->len - 1];

	if (word->len > 3 && last == word->text[word->len - 2] &&
	    strchr("bdgmnprt", last) != NULL)
		word->text[--word->len] = '\0';
}

int
stem_is_plural(const struct word *word)
{
	return (word->len > 2 && word->text[word->len - 1] == 's' &&
	    strchr("isu", word->text[word->len - 2]) == NULL);
}

/* No replacement is longer than its ending. */
void
stem_word(struct word *word)
{
	static const struct ending plurals[] = { { "ies", "y", 2 },
		{ "sses", "ss", 2 }, { "uses", "us", 4 }, { "ss", "ss", 1 },
		{ "us", "us", 2 }, { "is", "is", 3 }, { "s", "", 2 } };
	static const struct ending tenses[] = { { "string", "string", 0 },
		{ "setting", "setting", 0 }, { "eed", "eed", 1 },
		{ "ied", "y", 2 }, { "ing", "", 3 }, { "ed", "", 3 } };
	static const struct ending nouns[] = { { "ication", "y", 4 },
		{ "ization", "iz", 3 }, { "isation", "iz", 3 },
		{ "ation", "at", 3 }, { "tion", "t", 4 }, { "ssion", "ss", 4 },
		{ "ment", "", 5 }, { "ly", "", 5 }, { "ise", "iz", 5 },
		{ "e", "", 3 } };

	if (word->len <= 2)
		return;
	stem_strip(word, plurals, nitems(plurals));
	if (stem_strip(word, tenses, nitems(tenses)))
		stem_undouble(word);
	stem_strip(word, nouns, nitems(nouns));
}

/* The characters, not bytes, in the start of a word. */
static size_t
stem_characters(const struct word *word, size_t len)
{
	size_t count = 0, i;

	for (i = 0; i < len; i++)
		if ((word->text[i] & 0xc0) != 0x80)
			count++;
	return (count);
}

/* Whether one changed, added, dropped or swapped letter at "at" is all. */
static int
stem_is_slip(const struct word *a, const struct word *b, size_t at)
{
	const char *p = a->text + at, *q = b->text + at;

	if (strcmp(p + 1, q + 1) == 0)
		return (1);
	if (strcmp(p + 1, q) == 0 || strcmp(p, q + 1) == 0)
		return (1);
	return (p[0] == q[1] && p[1] == q[0] && strcmp(p + 2, q + 2) == 0);
}

/* Other languages inflect at the end, and some join words at the start. */
static float
stem_foreign_likeness(const struct word *asked, const struct word *found,
    size_t common)
{
	size_t shared = stem_characters(asked, common);
	size_t len = stem_characters(asked, asked->len);

	if (common < asked->len && (asked->text[common] & 0xc0) == 0x80)
		shared--;
	if (shared >= 4 && shared + 3 >= len)
		return (0.8F);
	if (strstr(found->text, asked->text) != NULL)
		return (0.6F);
	if (stem_characters(found, found->len) >= 3 &&
	    strstr(asked->text, found->text) != NULL)
		return (0.6F);
	return (0);
}

float
stem_likeness(const struct word *asked, const struct word *found)
{
	size_t common = 0;

	while (
	    common < asked->len && asked->text[common] == found->text[common])
		common++;
	if (!isascii(asked->text[0]))
		return (stem_foreign_likeness(asked, found, common));
	if (common == 0)
		return (0);
	/* One starts the other: "config" and "configuration". */
	if (common == asked->len || common == found->len) {
		if (common >= 5)
			return (0.6F);
		if (common == 4 || (common == 3 && common == asked->len))
			return (0.3F);
		return (0);
	}
	if (common >= 6)
		return (0.5F);
	if (asked->len >= 6 && found->len >= 6 &&
	    stem_is_slip(asked, found, common))
		return (0.5F);
	return (0);
}
