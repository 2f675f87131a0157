/*
 * Reads 1,250.50 and 1.250,50, with any sign and currency.  The groups must be
 * regular, so that a date, a version or a wrong guess at the mark is refused.
 */

#include <ctype.h>
#include <utf8proc.h>

#include "cursor.h"
#include "decimal.h"

#define MINUS_SIGN "\xe2\x88\x92"

static const char decimal_unknown[] = "expected a number such as 1,250.50";

/* The digits, with a space for each separator that is no comma or point. */
struct body {
	char text[DECIMAL_MAX - 16];
	size_t len;
};

static int
decimal_take_space(struct span *text)
{
	static const char spaces[][4] = { " ", "\t", "\r", "\n", "\xc2\xa0",
		"\xe2\x80\x89", "\xe2\x80\xaf" };
	size_t i;

	for (i = 0; i < nitems(spaces); i++)
		if (cursor_literal(text, spaces[i]))
			return (1);
	return (0);
}

/* A symbol, perhaps after letters as in US$, or a code such as EUR. */
static int
decimal_take_currency(struct span *text)
{
	size_t letters = 0;
	utf8proc_int32_t code;
	utf8proc_ssize_t len;

	while (letters < text->len && isupper((unsigned char)text->p[letters]))
		letters++;
	if (letters == 3) {
		cursor_advance(text, letters);
		return (1);
	}
	if (letters > 3 || letters == text->len)
		return (0);
	len = utf8proc_iterate((const utf8proc_uint8_t *)text->p + letters,
	    text->len - letters, &code);
	if (len < 0 || utf8proc_category(code) != UTF8PROC_CATEGORY_SC)
		return (0);
	cursor_advance(text, letters + len);
	return (1);
}

/* What stands around the digits. */
struct trimmings {
	int signs, minus, currencies, opened, closed;
};

static void
decimal_take_trimmings(struct span *text, struct trimmings *found, int before)
{
	for (;;) {
		if (decimal_take_space(text))
			continue;
		if (cursor_accept(text, "-") ||
		    cursor_literal(text, MINUS_SIGN)) {
			found->signs++;
			found->minus = 1;
		} else if (before && cursor_accept(text, "+"))
			found->signs++;
		else if (before && cursor_accept(text, "("))
			found->opened++;
		else if (!before && cursor_accept(text, ")"))
			found->closed++;
		else if (decimal_take_currency(text))
			found->currencies++;
		else
			return;
	}
}

/* Takes a space or an apostrophe, if a digit follows it. */
static int
decimal_take_gap(struct span *text)
{
	struct span rest = *text;

	if (!decimal_take_space(&rest) && !cursor_accept(&rest, "'_") &&
	    !cursor_literal(&rest, "\xe2\x80\x99"))
		return (0);
	if (cursor_digits(rest) == 0)
		return (0);
	*text = rest;
	return (1);
}

static void
decimal_take_body(struct span *text, struct body *body)
{
	int c;

	for (body->len = 0; body->len < sizeof(body->text) - 1; body->len++) {
		c = cursor_accept(text, "0123456789.,");
		if (c == 0 && !decimal_take_gap(text))
			break;
		body->text[body->len] = c == 0 ? ' ' : c;
	}
	body->text[body->len] = '\0';
}

/*
 * The last comma or point is the mark, unless it repeats.  A comma that is the
 * only separator, where a thousand's would stand, is one.
 */
static char
decimal_guess_mark(const char *body)
{
	const char *point = strrchr(body, '.'), *comma = strrchr(body, ',');
	size_t lead = strspn(body, "0123456789");

	if (comma == NULL)
		return (point == strchr(body, '.') ? '.' : ',');
	if (point != NULL)
		return (point > comma ? '.' : ',');
	if (comma != strchr(body, ','))
		return ('.');
	if (comma == body + lead && lead >= 1 && lead <= 3 && body[0] != '0' &&
	    strlen(comma + 1) == 3)
		return ('.');
	return (',');
}

/* Whether the whole part has groups of three, or of two and a last of three. */
static int
decimal_is_grouped(struct span whole)
{
	size_t digits = cursor_digits(whole), middle = 0;
	char separator;

	if (digits == whole.len)
		return (1);
	if (digits < 1 || digits > 3 || whole.p[0] == '0')
		return (0);
	separator = whole.p[digits];
	for (;;) {
		cursor_advance(&whole, digits);
		if (*whole.p != separator)
			return (0);
		cursor_advance(&whole, 1);
		digits = cursor_digits(whole);
		if (digits == whole.len)
			return (digits == 3);
		if (middle == 0)
			middle = digits;
		if (digits != middle || digits < 2 || digits > 3)
			return (0);
	}
}

/* Takes an exponent such as e-3, and returns it.  It is empty if none. */
static struct span
decimal_take_exponent(struct span *text)
{
	struct span rest = *text, exponent = { text->p, 0 };

	if (!cursor_accept(&rest, "eE"))
		return (exponent);
	cursor_accept(&rest, "+-");
	if (cursor_number(&rest, 1, 3) == -1)
		return (exponent);
	exponent.len = rest.p - text->p;
	*text = rest;
	return (exponent);
}

const char *
decimal_read(struct span text, char mark, char out[DECIMAL_MAX])
{
	struct trimmings found = { 0 };
	struct span whole, exponent;
	struct body body;
	const char *p;

	decimal_take_trimmings(&text, &found, 1);
	decimal_take_body(&text, &body);
	exponent = decimal_take_exponent(&text);
	decimal_take_trimmings(&text, &found, 0);
	if (text.len > 0 || strpbrk(body.text, "0123456789") == NULL)
		return (decimal_unknown);
	if (found.opened != found.closed || found.signs + found.opened > 1 ||
	    found.currencies > 2)
		return (decimal_unknown);
	if (mark == '\0')
		mark = decimal_guess_mark(body.text);
	whole = (struct span){ body.text, body.len };
	if ((p = strchr(body.text, mark)) != NULL) {
		whole.len = p - body.text;
		if (p[1 + strspn(p + 1, "0123456789")] != '\0')
			return ("a separator stands after the decimal mark");
	}
	if (!decimal_is_grouped(whole))
		return ("its digits are not in groups of three");

	if (found.minus || found.opened > 0)
		*out++ = '-';
	for (p = body.text; *p != '\0'; p++) {
		if (*p == mark)
			*out++ = '.';
		else if (isdigit((unsigned char)*p))
			*out++ = *p;
	}
	memcpy(out, exponent.p, exponent.len);
	out[exponent.len] = '\0';
	return (NULL);
}
