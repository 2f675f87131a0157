/* Writes JSON: any bytes as a string, and numbers. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "quote.h"
#include "scan.h"

#define ESCAPE_SIZE sizeof("\\u0000")

/* What stands for a character that is not plain; step is its own length. */
static struct span
quote_character(const char *p, size_t len, size_t *step,
    char escape[ESCAPE_SIZE])
{
	static const char bytes[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
	int width = scan_utf8(p, len);
	const char *byte;

	*step = abs(width);
	if (width < 0)
		return (SPAN("\xef\xbf\xbd"));
	if (width > 1)
		return ((struct span){ p, width });
	if ((byte = memchr(bytes, *p, sizeof(bytes) - 1)) == NULL)
		return ((struct span){ escape,
		    snprintf(escape, ESCAPE_SIZE, "\\u%04x",
			(unsigned char)*p) });
	escape[0] = '\\';
	escape[1] = letters[byte - bytes];
	return ((struct span){ escape, 2 });
}

/*
 * Adds the inside of a string, with U+FFFD for what is not UTF-8, in at most
 * room bytes and whole characters.  Returns how much of the text that took.
 */
size_t
quote_fit(struct buf *buf, const char *text, size_t len, size_t room)
{
	char escape[ESCAPE_SIZE];
	struct span out;
	size_t i, step;

	for (i = 0; i < len && room > 0; i += step, room -= out.len) {
		out.p = text + i;
		step = out.len =
		    scan_plain(out.p, len - i < room ? len - i : room);
		if (step == 0)
			out = quote_character(out.p, len - i, &step, escape);
		if (out.len > room)
			break;
		buf_span(buf, out);
	}
	return (i);
}

void
quote_text(struct buf *buf, const char *text, size_t len)
{
	buf_puts(buf, "\"");
	quote_fit(buf, text, len, SIZE_MAX);
	buf_puts(buf, "\"");
}

/* Most are short, plain names, and every message has several. */
void
quote_string(struct buf *buf, const char *text)
{
	size_t len = 0;
	char *room;

	while (scan_is_plain(text[len]))
		len++;
	if (text[len] != '\0')
		quote_text(buf, text, strlen(text));
	else if ((room = buf_reserve(buf, len + 2)) != NULL) {
		room[0] = '"';
		memcpy(room + 1, text, len);
		room[len + 1] = '"';
		buf->wpos += len + 2;
	}
}

/* As a JSON number: 1234 is 1.234. */
void
quote_thousandths(struct buf *buf, uint64_t count)
{
	char fraction[] = { '.', '0' + count / 100 % 10, '0' + count / 10 % 10,
		'0' + count % 10 };

	buf_number(buf, count / 1000);
	buf_add(buf, fraction, sizeof(fraction));
}
