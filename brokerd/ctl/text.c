/* brokerctl: writes others' text so that it cannot drive a terminal. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ctl.h"
#include "scan.h"

/*
 * Control characters become \u escapes, so JSON stays the same JSON.  With
 * "lines", tabs and line ends (LF or CRLF) pass.
 */
void
ctl_text_escape(struct buf *out, struct span text, int lines)
{
	const unsigned char *p = (const unsigned char *)text.p;
	size_t i, step;
	int width;

	for (i = 0; i < text.len; i += step) {
		width = scan_utf8(text.p + i, text.len - i);
		step = abs(width);
		if (width < 0)
			buf_puts(out, "\xef\xbf\xbd");
		else if (lines &&
		    (p[i] == '\t' || p[i] == '\n' ||
			(p[i] == '\r' && i + 1 < text.len && p[i + 1] == '\n')))
			buf_add(out, p + i, 1);
		else if (p[i] < ' ' || p[i] == 0x7f)
			buf_printf(out, "\\u%04x", p[i]);
		else if (p[i] == 0xc2 && p[i + 1] < 0xa0)
			buf_printf(out, "\\u%04x", p[i + 1]);
		else
			buf_add(out, p + i, step);
	}
}

/* What a buffer holds, if nothing was lost. */
struct span
ctl_text_held(const struct buf *buf)
{
	if (buf->failed) {
		(void)fputs("brokerctl: out of memory\n", stderr);
		exit(CTL_TROUBLE);
	}
	return (buf_peek(buf));
}

/* The same as a C string, until the next addition. */
const char *
ctl_text_string(struct buf *buf)
{
	char *end;

	if ((end = buf_reserve(buf, 1)) != NULL)
		*end = '\0';
	return (ctl_text_held(buf).p);
}

/* A JSON string's text, or any other value's JSON, as one line in "line". */
const char *
ctl_text_line(struct buf *line, struct span value)
{
	struct buf text = { 0 };

	if (scan_kind(value) == SCAN_STRING)
		scan_text(value, &text);
	else
		buf_span(&text, value);
	buf_drain(line, buf_len(line));
	ctl_text_escape(line, ctl_text_held(&text), 0);
	buf_free(&text);
	return (ctl_text_string(line));
}

/* As it is, and now.  A failure on stderr has nowhere to be told. */
void
ctl_text_write(FILE *file, struct span text)
{
	if ((fwrite(text.p, 1, text.len, file) != text.len ||
		fflush(file) == EOF) &&
	    file != stderr)
		ctl_text_die("standard output: %s", strerror(errno));
}

/* Escaped, and with a line end if it has none. */
void
ctl_text_print(FILE *file, struct span text)
{
	struct buf safe = { 0 };

	ctl_text_escape(&safe, text, 1);
	if (text.len > 0 && text.p[text.len - 1] != '\n')
		buf_puts(&safe, "\n");
	ctl_text_write(file, ctl_text_held(&safe));
	buf_free(&safe);
}

static void
ctl_text_vwarn(const char *format, va_list ap)
{
	struct buf text = { 0 };

	buf_puts(&text, "brokerctl: ");
	buf_vprintf(&text, format, ap);
	ctl_text_print(stderr, ctl_text_held(&text));
	buf_free(&text);
}

void
ctl_text_warn(const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	ctl_text_vwarn(format, ap);
	va_end(ap);
}

void
ctl_text_die(const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	ctl_text_vwarn(format, ap);
	va_end(ap);
	exit(CTL_TROUBLE);
}
