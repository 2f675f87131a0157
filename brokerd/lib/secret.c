/* Masks a tool server's secrets in a text that is about to be shown. */

#include <ctype.h>
#include <string.h>

#include "quote.h"
#include "secret.h"

/* The set holds each form of each secret as a C string. */
static void
secret_insert(struct buf *set, struct span form)
{
	if (form.len < SECRET_SHORTEST)
		return;
	buf_span(set, form);
	buf_add(set, "", 1);
}

/* Adds a secret as it stands in JSON and in a URL, where that differs. */
static void
secret_insert_escaped(struct buf *set, struct span value)
{
	struct buf json = { 0 }, url = { 0 };
	unsigned char c;
	size_t i;

	(void)quote_fit(&json, value.p, value.len, 6 * value.len);
	if (buf_len(&json) != value.len)
		secret_insert(set, buf_peek(&json));
	for (i = 0; i < value.len; i++) {
		c = value.p[i];
		if (isalnum(c) || strchr("-._~", c) != NULL)
			buf_add(&url, &c, 1);
		else
			buf_printf(&url, "%%%02X", c);
	}
	if (buf_len(&url) != value.len)
		secret_insert(set, buf_peek(&url));
	if (json.failed || url.failed)
		set->failed = 1;
	buf_free(&json);
	buf_free(&url);
}

static struct span
secret_trim(struct span text)
{
	while (text.len > 0 && isspace((unsigned char)text.p[0])) {
		text.p++;
		text.len--;
	}
	while (text.len > 0 && isspace((unsigned char)text.p[text.len - 1]))
		text.len--;
	return (text);
}

static void
secret_add_line(struct buf *set, struct span line)
{
	line = secret_trim(line);
	if (line.len < SECRET_SHORTEST)
		return;
	secret_insert(set, line);
	secret_insert_escaped(set, line);
}

/* The credential in "Bearer TOKEN", or the password in a URL. */
static struct span
secret_credential(struct span value)
{
	const char *end = value.p + value.len;
	const char *start, *at;

	if ((start = memmem(value.p, value.len, "://", 3)) != NULL) {
		start += 3;
		at = memrchr(start, '@', end - start);
		if (at == NULL ||
		    (start = memchr(start, ':', at - start)) == NULL)
			return (SPAN(""));
		return ((struct span){ start + 1, at - start - 1 });
	}
	start = memchr(value.p, ' ', value.len);
	if (start == NULL || start != memrchr(value.p, ' ', value.len))
		return (SPAN(""));
	return ((struct span){ start + 1, end - start - 1 });
}

/*
 * Adds a value from a server's entry, unless it is short or a path.  Each of
 * its lines counts alone, since a log shows one line at a time.
 */
void
secret_add(struct buf *set, struct span value)
{
	const char *newline;

	if (value.len < SECRET_SHORTEST || value.p[0] == '/')
		return;
	value.len = strnlen(value.p, value.len);
	while ((newline = memchr(value.p, '\n', value.len)) != NULL) {
		secret_add_line(set,
		    (struct span){ value.p, newline - value.p });
		value.len -= newline + 1 - value.p;
		value.p = newline + 1;
	}
	secret_add_line(set, value);
	secret_add_line(set, secret_credential(value));
}

/*
 * How much of a secret the text starts with.  A star fits any byte, so that a
 * secret is still found after a shorter one within it was masked.
 */
static size_t
secret_common(const char *secret, const char *text, size_t len)
{
	size_t n = 0;

	while (n < len && secret[n] != '\0' &&
	    (text[n] == secret[n] || text[n] == '*'))
		n++;
	return (n);
}

static void
secret_mask_one(const char *secret, char *text, size_t len)
{
	size_t i, n;

	for (i = 0; i < len; i++) {
		if (text[i] == '*' && i > 0 && text[i - 1] == '*')
			continue;
		n = secret_common(secret, text + i, len - i);
		if (n >= SECRET_SHORTEST && (secret[n] == '\0' || i + n == len))
			memset(text + i, '*', n);
	}
}

/* Replaces each secret by stars, even one that the text's end has cut short. */
void
secret_mask(const struct buf *set, char *text, size_t len)
{
	struct span all = buf_peek(set);
	size_t i;

	if (set->failed) {
		memset(text, '*', len);
		return;
	}
	for (i = 0; i < all.len; i += strlen(all.p + i) + 1)
		secret_mask_one(all.p + i, text, len);
}
