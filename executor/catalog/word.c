/*
 * Cuts a text into words.  Scripts that put no space between words give each
 * pair of neighbouring characters as one.
 */

#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "word.h"

#define FOLDED_MAX 20 /* code points; no character decomposes into more */

enum letter {
	LETTER_NONE,
	LETTER_LOWER,
	LETTER_UPPER,
	LETTER_OTHER, /* a digit, a mark, or a letter with no case */
	LETTER_UNSPACED
};

struct character {
	utf8proc_int32_t code;
	size_t len;
	enum letter letter;
};

static int
word_is_unspaced(utf8proc_int32_t code)
{
	static const utf8proc_int32_t ranges[][2] = {
		{ 0x0e00, 0x0eff },   /* Thai, Lao */
		{ 0x1000, 0x109f },   /* Myanmar */
		{ 0x1780, 0x17ff },   /* Khmer */
		{ 0x3040, 0x9fff },   /* kana, Han */
		{ 0xac00, 0xd7af },   /* Hangul, which joins its particles */
		{ 0xf900, 0xfaff },   /* Han */
		{ 0xff66, 0xff9f },   /* narrow kana */
		{ 0x20000, 0x323af }, /* Han */
	};
	size_t i;

	for (i = 0; i < nitems(ranges); i++)
		if (code >= ranges[i][0] && code <= ranges[i][1])
			return (1);
	return (0);
}

static enum letter
word_classify(utf8proc_int32_t code)
{
	const char *category = utf8proc_category_string(code);

	if (strchr("LMN", category[0]) == NULL)
		return (LETTER_NONE);
	if (word_is_unspaced(code))
		return (LETTER_UNSPACED);
	if (strcmp(category, "Ll") == 0)
		return (LETTER_LOWER);
	return (strcmp(category, "Lu") == 0 ? LETTER_UPPER : LETTER_OTHER);
}

/* The character at an offset.  Its length is 0 at the end of the text. */
static struct character
word_peek(struct span text, size_t at)
{
	struct character c = { 0, 0, LETTER_NONE };
	utf8proc_ssize_t len;

	if (at >= text.len)
		return (c);
	c.code = (unsigned char)text.p[at];
	c.len = 1;
	if (c.code >= 'a' && c.code <= 'z')
		c.letter = LETTER_LOWER;
	else if (c.code >= 'A' && c.code <= 'Z')
		c.letter = LETTER_UPPER;
	else if (c.code >= '0' && c.code <= '9')
		c.letter = LETTER_OTHER;
	if (isascii(c.code))
		return (c);
	len = utf8proc_iterate((const utf8proc_uint8_t *)text.p + at,
	    text.len - at, &c.code);
	if (len > 0) {
		c.len = len;
		c.letter = word_classify(c.code);
	}
	return (c);
}

static void
word_skip(struct word_reader *reader, size_t len)
{
	reader->rest.p += len;
	reader->rest.len -= len;
}

static void
word_add(struct word *word, utf8proc_int32_t code)
{
	if (word->len + 4 <= WORD_MAX)
		word->len += utf8proc_encode_char(code,
		    (utf8proc_uint8_t *)word->text + word->len);
}

/* Accents, and the vowel points of Hebrew and Arabic, are often left out. */
static int
word_is_optional_mark(utf8proc_int32_t code)
{
	return ((code >= 0x300 && code <= 0x36f) ||
	    (code >= 0x591 && code <= 0x5c7) ||
	    (code >= 0x64b && code <= 0x655));
}

static void
word_add_folded(struct word *word, utf8proc_int32_t code)
{
	utf8proc_int32_t parts[FOLDED_MAX];
	utf8proc_ssize_t count, i;

	if (isascii(code)) {
		if (word->len < WORD_MAX)
			word->text[word->len++] = tolower(code);
		return;
	}
	count = utf8proc_decompose_char(code, parts, FOLDED_MAX,
	    UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD, NULL);
	for (i = 0; i < count && i < FOLDED_MAX; i++)
		if (!word_is_optional_mark(parts[i]))
			word_add(word, parts[i]);
}

/* Whether the next character starts a word, as in getUser or HTTPServer. */
static int
word_starts_part(const struct word_reader *reader, enum letter before,
    struct character c)
{
	struct character after;

	if (c.letter != LETTER_UPPER)
		return (0);
	if (!reader->is_name && !reader->lower_lead)
		return (0);
	if (before == LETTER_LOWER)
		return (1);
	after = word_peek(reader->rest, c.len);
	/* The s of "URLs" starts nothing. */
	return (after.letter == LETTER_LOWER &&
	    word_peek(reader->rest, c.len + after.len).letter == LETTER_LOWER);
}

static void
word_read_spaced(struct word_reader *reader, struct word *word,
    struct character c)
{
	enum letter before;

	if (c.letter == LETTER_LOWER)
		reader->lower_lead = 1;
	do {
		word_add_folded(word, c.code);
		word_skip(reader, c.len);
		before = c.letter;
		c = word_peek(reader->rest, 0);
	} while (c.letter != LETTER_NONE && c.letter != LETTER_UNSPACED &&
	    !word_starts_part(reader, before, c));
}

/* The last character of a run was in the pair before, and gives no word. */
static void
word_read_pair(struct word_reader *reader, struct word *word,
    struct character c)
{
	struct character next = word_peek(reader->rest, c.len);
	int paired = next.letter == LETTER_UNSPACED;

	if (paired || !reader->in_run)
		word_add(word, c.code);
	if (paired)
		word_add(word, next.code);
	reader->in_run = paired;
	word_skip(reader, c.len);
}

struct word_reader
word_open(struct span text, int is_name)
{
	return ((struct word_reader){ .rest = text, .is_name = is_name });
}

/* Returns 0 at the end of the text. */
int
word_next(struct word_reader *reader, struct word *word)
{
	struct character c;

	word->len = 0;
	while (word->len == 0 && reader->rest.len > 0) {
		c = word_peek(reader->rest, 0);
		if (c.letter == LETTER_NONE) {
			word_skip(reader, c.len);
			reader->lower_lead = 0;
		} else if (c.letter == LETTER_UNSPACED)
			word_read_pair(reader, word, c);
		else
			word_read_spaced(reader, word, c);
	}
	word->text[word->len] = '\0';
	return (word->len > 0);
}

static int
word_compare(const void *text, const void *entry)
{
	return (strcmp(text, entry));
}

/* Whether it is English that says nothing of a topic. */
int
word_is_filler(const struct word *word)
{
	static const char sorted[][6] = { "a", "about", "an", "and", "any",
		"are", "as", "at", "be", "by", "can", "did", "do", "does",
		"for", "from", "has", "have", "i", "in", "into", "is", "it",
		"its", "of", "on", "or", "s", "some", "that", "the", "their",
		"there", "this", "to", "tool", "tools", "was", "we", "were",
		"with", "you", "your" };

	return (word->len < sizeof(sorted[0]) &&
	    bsearch(word->text, sorted, nitems(sorted), sizeof(sorted[0]),
		word_compare) != NULL);
}

int
word_equals(const struct word *a, const struct word *b)
{
	return (a->len == b->len && memcmp(a->text, b->text, a->len) == 0);
}
