/* Writes compact JSON.  All JSON that brokerd composes is written here. */

#include <inttypes.h>

#include "quote.h"
#include "scan.h"
#include "writer.h"

/* Does the buffer end with a whole value?  A newline ends a document. */
static int
writer_follows_value(const struct buf *buf)
{
	char last;

	if (buf_len(buf) == 0)
		return (0);
	last = buf->data[buf->wpos - 1];
	return (last != '{' && last != '[' && last != ':' && last != '\n');
}

void
writer_key(struct buf *buf, struct span name)
{
	writer_text(buf, NULL, name);
	buf_add(buf, ":", 1);
}

void
writer_begin(struct buf *buf, const char *key)
{
	if (writer_follows_value(buf))
		buf_add(buf, ",", 1);
	if (key != NULL) {
		quote_string(buf, key);
		buf_add(buf, ":", 1);
	}
}

void
writer_object(struct buf *buf, const char *key)
{
	writer_begin(buf, key);
	buf_add(buf, "{", 1);
}

void
writer_object_end(struct buf *buf)
{
	buf_add(buf, "}", 1);
}

void
writer_array(struct buf *buf, const char *key)
{
	writer_begin(buf, key);
	buf_add(buf, "[", 1);
}

void
writer_array_end(struct buf *buf)
{
	buf_add(buf, "]", 1);
}

void
writer_string(struct buf *buf, const char *key, const char *text)
{
	writer_begin(buf, key);
	quote_string(buf, text);
}

/* Bytes that are not UTF-8 become U+FFFD. */
void
writer_text(struct buf *buf, const char *key, struct span text)
{
	writer_begin(buf, key);
	quote_text(buf, text.p, text.len);
}

void
writer_uint(struct buf *buf, const char *key, uint64_t number)
{
	writer_begin(buf, key);
	buf_number(buf, number);
}

void
writer_int(struct buf *buf, const char *key, int64_t number)
{
	writer_begin(buf, key);
	buf_printf(buf, "%" PRId64, number);
}

void
writer_thousandths(struct buf *buf, const char *key, uint64_t number)
{
	writer_begin(buf, key);
	quote_thousandths(buf, number);
}

void
writer_bool(struct buf *buf, const char *key, int truth)
{
	writer_json(buf, key, truth ? SPAN("true") : SPAN("false"));
}

void
writer_null(struct buf *buf, const char *key)
{
	writer_json(buf, key, SPAN("null"));
}

void
writer_json(struct buf *buf, const char *key, struct span json)
{
	if (json.p == NULL)
		return;
	writer_begin(buf, key);
	buf_span(buf, json);
}

void
writer_escaped(struct buf *buf, const char *key, struct span inside)
{
	writer_begin(buf, key);
	buf_add(buf, "\"", 1);
	buf_span(buf, inside);
	buf_add(buf, "\"", 1);
}

/* Requotes a string that holds half of a surrogate pair. */
static void
writer_mend_string(struct buf *buf, struct span string)
{
	struct buf text = { 0 };

	scan_text(string, &text);
	quote_text(buf, buf_peek(&text).p, buf_len(&text));
	if (text.failed)
		buf->failed = 1;
	buf_free(&text);
}

void
writer_compact(struct buf *buf, const char *key, struct span json)
{
	struct span token;
	const char *gap;

	if (json.p == NULL)
		return;
	writer_begin(buf, key);
	for (gap = json.p; scan_token(&json, &token) != SCAN_ABSENT;
	     gap = json.p) {
		/* Commas and colons lie between the tokens. */
		for (; gap < token.p; gap++)
			if (*gap > ' ')
				buf_add(buf, gap, 1);
		if (*token.p == '"' &&
		    scan_check(&token, SCAN_COMPACT, NULL) == -1)
			writer_mend_string(buf, token);
		else
			buf_span(buf, token);
	}
}
