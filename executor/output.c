/*
 * The program's two output streams, as JSON strings within a limit.  The
 * executor may be killed at any time, so each write goes straight out.
 */

#include "channel.h"
#include "output.h"
#include "quote.h"
#include "scan.h"

#define CHARACTER_MAX 4 /* bytes of UTF-8 */
#define QUOTES 2

static struct stream {
	size_t sent; /* as JSON */
	uint64_t dropped, reported;
	char partial[CHARACTER_MAX]; /* the start of a character */
	size_t partial_len;
} streams[OUTPUT_COUNT];

static size_t limit;

/* For each stream, inside JSON's quotes. */
void
output_set_limit(size_t bytes)
{
	limit = bytes;
}

static void
output_report(struct stream *s)
{
	struct span count = { (char *)&s->dropped, sizeof(s->dropped) };

	channel_queue(IMSG_DROPPED, s - streams, &count, 1);
	s->reported = s->dropped;
}

/* Queues one message, and returns how much of the text it took. */
static size_t
output_queue_chunk(struct stream *s, const char *text, size_t len)
{
	static struct buf quoted;
	struct span parts[] = { SPAN("\""), { NULL, 0 }, SPAN("\"") };
	size_t room = limit - s->sent, done;

	if (room > OUTPUT_CHUNK - QUOTES)
		room = OUTPUT_CHUNK - QUOTES;
	done = quote_fit(&quoted, text, len, room);
	if (done == 0 || quoted.failed)
		return (0);
	parts[1] = buf_peek(&quoted);
	channel_queue(IMSG_OUTPUT, s - streams, parts, nitems(parts));
	s->sent += parts[1].len;
	buf_drain(&quoted, parts[1].len);
	return (done);
}

/* What does not fit is counted, and told whenever it has grown by an eighth. */
static void
output_queue(struct stream *s, const char *text, size_t len)
{
	size_t done;

	while (len > 0 && s->dropped == 0) {
		if ((done = output_queue_chunk(s, text, len)) == 0)
			break;
		text += done;
		len -= done;
	}
	s->dropped += len;
	if (s->dropped - s->reported > s->reported / 8)
		output_report(s);
}

/* How many bytes at the end are a character that is not yet whole. */
static size_t
output_unfinished(const char *text, size_t len)
{
	const char *start;
	int back;

	for (back = 1; back < CHARACTER_MAX && (size_t)back <= len; back++) {
		start = text + len - back;
		if ((unsigned char)*start >= 0xc2)
			return (scan_utf8(start, back) == -back ? back : 0);
	}
	return (0);
}

/* Queues the text, but holds back an unfinished character at its end. */
static void
output_queue_whole(struct stream *s, const char *text, size_t len)
{
	size_t held = output_unfinished(text, len);

	output_queue(s, text, len - held);
	memmove(s->partial, text + len - held, held);
	s->partial_len = held;
}

void
output_write(enum output stream, struct span text)
{
	struct stream *s = &streams[stream];

	while (s->partial_len > 0 && text.len > 0) {
		s->partial[s->partial_len++] = *text.p;
		text.p++;
		text.len--;
		output_queue_whole(s, s->partial, s->partial_len);
	}
	if (text.len > 0)
		output_queue_whole(s, text.p, text.len);
	channel_flush();
}

/* Queues what was held back, and returns the size of all output, as JSON. */
size_t
output_finish(void)
{
	struct stream *s;
	size_t sent = 0;

	for (s = streams; s < streams + OUTPUT_COUNT; s++) {
		output_queue(s, s->partial, s->partial_len);
		s->partial_len = 0;
		if (s->dropped > s->reported)
			output_report(s);
		sent += s->sent;
	}
	return (sent);
}
