/* brokerctl: writes others' text so that it cannot drive a terminal. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ctl.h"
#include "scan.h"
#include "text.h"
#include "visible.h"

/* Is the character at p one of C0, DEL or C1? */
static int
text_is_control(const unsigned char *p)
{
	return (p[0] < ' ' || p[0] == 0x7f || (p[0] == 0xc2 && p[1] < 0xa0));
}

/* Does the text start with a tab, LF or CRLF? */
static int
text_is_spacing(const unsigned char *p, size_t len)
{
	if (p[0] == '\r')
		return (len > 1 && p[1] == '\n');
	return (p[0] == '\t' || p[0] == '\n');
}

/*
 * Control characters become \u escapes, so JSON stays the same JSON.  In text
 * that is to be one line, so does all that would not show.
 */
void
text_escape(struct buf *out, struct span text, int lines)
{
	const unsigned char *p;
	struct span character;
	int width;
	size_t i;

	for (i = 0; i < text.len; i += character.len) {
		p = (const unsigned char *)text.p + i;
		width = scan_utf8(text.p + i, text.len - i);
		character = (struct span){ text.p + i, abs(width) };
		if (lines && width > 0 &&
		    (!text_is_control(p) || text_is_spacing(p, text.len - i)))
			buf_span(out, character);
		else
			visible_add(out, character);
	}
}

/* What a buffer holds, if nothing was lost. */
struct span
text_held(const struct buf *buf)
{
	if (buf->failed) {
		(void)fputs("brokerctl: out of memory\n", stderr);
		exit(CTL_TROUBLE);
	}
	return (buf_peek(buf));
}

/* The same as a C string, until the next addition. */
const char *
text_string(struct buf *buf)
{
	char *end;

	if ((end = buf_reserve(buf, 1)) != NULL)
		*end = '\0';
	return (text_held(buf).p);
}

/* A JSON string's text, or any other value's JSON, as one line in "line". */
const char *
text_line(struct buf *line, struct span value)
{
	struct buf text = { 0 };

	if (scan_kind(value) == SCAN_STRING)
		scan_text(value, &text);
	else
		buf_span(&text, value);
	buf_drain(line, buf_len(line));
	text_escape(line, text_held(&text), 0);
	buf_free(&text);
	return (text_string(line));
}

/* As it is, and now.  A failure on stderr has nowhere to be told. */
void
text_write(FILE *file, struct span text)
{
	if ((fwrite(text.p, 1, text.len, file) != text.len ||
		fflush(file) == EOF) &&
	    file != stderr)
		text_die("standard output: %s", strerror(errno));
}

/* Escaped, and with a line end if it has none. */
void
text_print(FILE *file, struct span text)
{
	struct buf safe = { 0 };

	text_escape(&safe, text, 1);
	if (text.len > 0 && text.p[text.len - 1] != '\n')
		buf_puts(&safe, "\n");
	text_write(file, text_held(&safe));
	buf_free(&safe);
}

static void
text_vwarn(const char *format, va_list ap)
{
	struct buf text = { 0 };

	buf_puts(&text, "brokerctl: ");
	buf_vprintf(&text, format, ap);
	text_print(stderr, text_held(&text));
	buf_free(&text);
}

void
text_warn(const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	text_vwarn(format, ap);
	va_end(ap);
}

void
text_die(const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	text_vwarn(format, ap);
	va_end(ap);
	exit(CTL_TROUBLE);
}
