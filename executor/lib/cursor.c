/* What the readers of dates, numbers and zone rules have in common. */

#include <ctype.h>

#include "cursor.h"

void
cursor_advance(struct span *text, size_t len)
{
	text->p += len;
	text->len -= len;
}

int
cursor_accept(struct span *text, const char *any)
{
	if (text->len == 0 || *text->p == '\0' || strchr(any, *text->p) == NULL)
		return (0);
	cursor_advance(text, 1);
	return (text->p[-1]);
}

int
cursor_literal(struct span *text, const char *literal)
{
	size_t len = strlen(literal);

	if (len > text->len || memcmp(text->p, literal, len) != 0)
		return (0);
	cursor_advance(text, len);
	return (1);
}

void
cursor_skip(struct span *text, const char *any)
{
	while (cursor_accept(text, any))
		continue;
}

int
cursor_number(struct span *text, int fewest, int most)
{
	int value = 0, count, digit;

	for (count = 0; count < most; count++) {
		if ((digit = cursor_accept(text, "0123456789")) == 0)
			break;
		value = 10 * value + digit - '0';
	}
	return (count < fewest ? -1 : value);
}

size_t
cursor_digits(struct span text)
{
	size_t count = 0;

	while (count < text.len && isdigit((unsigned char)text.p[count]))
		count++;
	return (count);
}

size_t
cursor_letters(struct span text)
{
	size_t count = 0;

	while (count < text.len && isalpha((unsigned char)text.p[count]))
		count++;
	return (count);
}

struct span
cursor_trim(struct span text)
{
	cursor_skip(&text, " \t\n\v\f\r");
	while (text.len > 0 && isspace((unsigned char)text.p[text.len - 1]))
		text.len--;
	return (text);
}
