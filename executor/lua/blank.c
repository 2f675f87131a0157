/*
 * Copies a program with its strings and comments blanked, so that hint.c can
 * search the code alone.  Every byte keeps its place, and every line its
 * number.
 */

#include <ctype.h>
#include <string.h>

#include "blank.h"

#define LEVEL_MAX 13 /* of a long string: the = between its brackets */

struct blanker {
	char *start, *p;   /* the copy, which ends in NUL */
	char *long_string; /* the last that was opened with [[, or NULL */
	size_t brackets;   /* those that are open in the code */
};

static void
blank_byte(struct blanker *b)
{
	if (*b->p != '\n' && *b->p != '\r')
		*b->p = ' ';
	b->p++;
}

/* The quotes stay. */
static void
blank_quoted(struct blanker *b)
{
	char quote = *b->p++;

	while (*b->p != '\0' && *b->p != '\n' && *b->p != quote) {
		if (*b->p == '\\' && b->p[1] != '\0')
			blank_byte(b);
		blank_byte(b);
	}
	if (*b->p != '\0')
		b->p++;
}

/* The level of the long string that starts here, or -1. */
static int
blank_long_level(const char *p)
{
	size_t level;

	if (*p != '[')
		return (-1);
	level = strspn(p + 1, "=");
	if (level > LEVEL_MAX || p[level + 1] != '[')
		return (-1);
	return (level);
}

/* Whether some text leaves a bracket open. */
static int
blank_is_unbalanced(const char *p, const char *end)
{
	size_t open = 0;

	for (; p < end; p++)
		if (*p == '[')
			open++;
		else if (*p == ']' && open > 0)
			open--;
	return (open > 0);
}

static void
blank_long(struct blanker *b, int level)
{
	char close[LEVEL_MAX + sizeof("]]")] = "]", *start = b->p, *end;
	int cut_short = 0;

	memset(close + 1, '=', level);
	close[level + 1] = ']';
	if ((end = strstr(start, close)) == NULL)
		end = start + strlen(start);
	else {
		cut_short = level == 0 && blank_is_unbalanced(start + 2, end);
		end += strlen(close);
	}
	while (b->p < end)
		blank_byte(b);
	if (level == 0)
		b->long_string = start;
	if (cut_short)
		start[1] = *BLANK_CUT_SHORT;
}

static void
blank_comment(struct blanker *b)
{
	int level;

	blank_byte(b);
	blank_byte(b);
	if ((level = blank_long_level(b->p)) != -1) {
		blank_long(b, level);
		return;
	}
	while (*b->p != '\0' && *b->p != '\n')
		blank_byte(b);
}

static int
blank_is_keyword(const char *word, size_t len)
{
	static const char *const keywords[] = { "and", "break", "do", "else",
		"elseif", "end", "false", "for", "function", "goto", "if", "in",
		"local", "nil", "not", "or", "repeat", "return", "then", "true",
		"until", "while" };
	size_t i;

	for (i = 0; i < nitems(keywords); i++)
		if (strlen(keywords[i]) == len &&
		    memcmp(keywords[i], word, len) == 0)
			return (1);
	return (0);
}

static void
blank_word(struct blanker *b)
{
	char *word = b->p;
	const char *after;
	int assigned, selected;

	while (isalnum((unsigned char)*b->p) || *b->p == '_')
		b->p++;
	after = b->p + strspn(b->p, " \t");
	assigned = after[0] == '=' && after[1] != '=';
	selected = word - b->start >= 2 && word[-1] == '.' && word[-2] != '.';
	if ((assigned || selected) && blank_is_keyword(word, b->p - word))
		memset(word, *BLANK_KEYWORD, b->p - word);
}

/* A bracket that closes nothing was likely meant for a long string. */
static void
blank_bracket(struct blanker *b)
{
	if (*b->p == '[')
		b->brackets++;
	else if (b->brackets > 0)
		b->brackets--;
	else if (b->long_string != NULL)
		b->long_string[1] = *BLANK_CUT_SHORT;
	b->p++;
}

static void
blank_token(struct blanker *b)
{
	char *start = b->p;
	int level;

	if (*start == '"' || *start == '\'')
		blank_quoted(b);
	else if (start[0] == '-' && start[1] == '-')
		blank_comment(b);
	else if ((level = blank_long_level(start)) != -1) {
		blank_long(b, level);
		*start = '"';
	} else if (*start == '[' || *start == ']')
		blank_bracket(b);
	else if (isalpha((unsigned char)*start) || *start == '_')
		blank_word(b);
	else if (*start == *BLANK_KEYWORD || *start == *BLANK_CUT_SHORT)
		blank_byte(b);
	else
		b->p++;
}

/* Pushes the userdata that holds the copy. */
struct span
blank_push(lua_State *L, struct span source)
{
	struct blanker b = { 0 };

	b.start = lua_newuserdatauv(L, source.len + 1, 0);
	if (source.len > 0)
		memcpy(b.start, source.p, source.len);
	b.start[source.len] = '\0';
	b.p = b.start;
	while (*b.p != '\0')
		blank_token(&b);
	return ((struct span){ b.start, source.len });
}
