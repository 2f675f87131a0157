/* Sends notes to the engine, each with its line, and none of them twice. */

#include "channel.h"
#include "job.h"
#include "note.h"
#include "quote.h"
#include "scan.h"
#include "source.h"

#define QUOTES 2

static struct {
	const void *topic; /* NULL for a remark of the engine */
	int line;
	struct buf string;
} notes[NOTES_MAX];

static size_t count;

int
note_is_full(void)
{
	return (count == NOTES_MAX);
}

int
note_is_wanted(lua_State *L, const void *topic)
{
	size_t i;
	int line;

	if (note_is_full())
		return (0);
	line = source_current_line(L);
	for (i = 0; i < count; i++)
		if (notes[i].topic == topic && notes[i].line == line)
			return (0);
	return (1);
}

static void
note_quote(struct buf *string, struct span text)
{
	buf_puts(string, "\"");
	quote_fit(string, text.p, text.len, NOTE_MAX - QUOTES);
	buf_puts(string, "\"");
}

static int
note_equals(const struct buf *a, const struct buf *b)
{
	return (buf_len(a) == buf_len(b) &&
	    memcmp(buf_peek(a).p, buf_peek(b).p, buf_len(a)) == 0);
}

/* Sends the next note, whose string is in place.  The run may be killed. */
static void
note_send(lua_State *L, const void *topic)
{
	struct span string = buf_peek(&notes[count].string);

	if (notes[count].string.failed)
		job_out_of_memory();
	notes[count].topic = topic;
	notes[count].line = source_current_line(L);
	channel_queue(IMSG_NOTE, notes[count].line, &string, 1);
	channel_flush();
	count++;
}

void
note_add(lua_State *L, const void *topic, const char *text)
{
	if (!note_is_wanted(L, topic))
		return;
	note_quote(&notes[count].string, (struct span){ text, strlen(text) });
	note_send(L, topic);
}

/* Passes on what the engine said of an answer, once for a run. */
void
note_add_remark(lua_State *L, struct span string)
{
	struct buf text = { 0 };
	struct buf *next;
	size_t i;

	if (note_is_full() || scan_kind(string) != SCAN_STRING)
		return;
	next = &notes[count].string;
	scan_text(string, &text);
	if (text.failed)
		job_out_of_memory();
	note_quote(next, buf_peek(&text));
	buf_free(&text);
	for (i = 0; i < count; i++)
		if (note_equals(&notes[i].string, next)) {
			buf_free(next);
			return;
		}
	note_send(L, NULL);
}
