/* What a model reads of a run's end: a bounded text, and images.  Frontend. */

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "mcp_reply.h"
#include "quote.h"
#include "scan.h"
#include "writer.h"

#define CUT_NOTE_MAX 96
#define IMAGES_MAX 16

/* The image blocks within a value, in order. */
struct images {
	size_t count;
	struct {
		struct span block, data, type;
	} list[IMAGES_MAX];
};

/* A client refuses the whole answer for one image that it cannot decode. */
static int
mcp_reply_is_base64(struct span string)
{
	size_t i = 1, end = string.len - 1;

	if (scan_kind(string) != SCAN_STRING || string.len % 4 != 2)
		return (0);
	while (isalnum((unsigned char)string.p[i]) || string.p[i] == '+' ||
	    string.p[i] == '/')
		i++;
	return (
	    i > 1 && end - i <= 2 && memcmp(string.p + i, "==", end - i) == 0);
}

/* Reads the rest of the array or object that "open" began, just once. */
static void
mcp_reply_find_images(struct span *rest, struct span open,
    struct images *images)
{
	struct span key = { 0 }, data = { 0 }, type = { 0 }, token;
	size_t before = images->count;
	enum scan_kind kind;
	int is_image = 0;

	while ((kind = scan_token(rest, &token)) != SCAN_ABSENT &&
	    kind != SCAN_CLOSE) {
		if (*open.p == '{') {
			key = token;
			kind = scan_token(rest, &token);
		}
		if (kind == SCAN_ARRAY || kind == SCAN_OBJECT)
			mcp_reply_find_images(rest, token, images);
		else if (scan_equals(key, "type"))
			is_image = scan_equals(token, "image");
		else if (scan_equals(key, "data"))
			data = token;
		else if (scan_equals(key, "mimeType"))
			type = token;
	}
	if (!is_image || images->count != before || before == IMAGES_MAX ||
	    type.len < sizeof("\"image/\"") || type.len > 64 ||
	    memcmp(type.p, "\"image/", 7) != 0 || !mcp_reply_is_base64(data))
		return;
	images->list[before].block = (struct span){ open.p, rest->p - open.p };
	images->list[before].data = data;
	images->list[before].type = type;
	images->count++;
}

/* A string as its text; anything else as JSON, with a mark for each image. */
static void
mcp_reply_value(struct buf *text, struct span value, struct images *images)
{
	struct span rest = value, open;
	const char *p = value.p;
	size_t i;

	if (scan_kind(value) == SCAN_ABSENT ||
	    scan_kind(value) == SCAN_STRING) {
		scan_text(value, text);
		return;
	}
	if (scan_token(&rest, &open) >= SCAN_ARRAY)
		mcp_reply_find_images(&rest, open, images);
	for (i = 0; i < images->count; i++) {
		buf_add(text, p, images->list[i].block.p - p);
		buf_printf(text, "\"[image %zu]\"", i + 1);
		p = images->list[i].block.p + images->list[i].block.len;
	}
	buf_add(text, p, value.p + value.len - p);
}

static void
mcp_reply_new_line(struct buf *text)
{
	if (buf_len(text) > 0 && text->data[text->wpos - 1] != '\n')
		buf_puts(text, "\n");
}

static void
mcp_reply_output(struct buf *text, const struct run *run)
{
	struct buf quoted = { 0 };
	int i;

	for (i = 0; i < OUTPUT_COUNT; i++) {
		if (i == OUTPUT_STDERR && buf_len(&run->output[i]) > 0) {
			mcp_reply_new_line(text);
			buf_puts(text, "[stderr]\n");
		}
		buf_puts(&quoted, "\"");
		buf_span(&quoted, buf_peek(&run->output[i]));
		buf_puts(&quoted, "\"");
		if (!(text->failed |= quoted.failed))
			scan_text(buf_peek(&quoted), text);
		buf_free(&quoted);
		if (run->dropped[i] > 0) {
			mcp_reply_new_line(text);
			buf_printf(text,
			    "[%" PRIu64 " more bytes were past the limit of "
			    "output]\n",
			    run->dropped[i]);
		}
	}
}

/* The calls so far, with a count for neighbours that are alike. */
static void
mcp_reply_calls(struct buf *text, const struct run *run)
{
	struct span rest, call, next = { NULL, 0 }, state;
	struct buf history = { 0 };
	int more, count = 0, shown = 0;

	writer_array(&history, NULL);
	for (uint64_t n = run->numbered > RUN_HISTORY ?
		 run->numbered - RUN_HISTORY + 1 :
		 1;
	     n <= run->numbered; n++) {
		writer_object(&history, NULL);
		writer_string(&history, "tool",
		    run->history[n % RUN_HISTORY].tool);
		writer_string(&history, "state",
		    call_state_name(run->history[n % RUN_HISTORY].state));
		writer_object_end(&history);
	}
	writer_array_end(&history);
	text->failed |= history.failed;
	rest = buf_peek(&history);
	if (!(more = scan_next(&rest, NULL, &call)))
		buf_puts(text, "No tool was called.");
	else
		buf_puts(text, "Tool calls already made:");
	for (; more; call = next) {
		count++;
		more = scan_next(&rest, NULL, &next);
		if (more && next.len == call.len &&
		    memcmp(next.p, call.p, call.len) == 0)
			continue;
		buf_puts(text, "\n");
		scan_text(scan_get(call, "tool"), text);
		buf_puts(text, ": ");
		scan_text(state = scan_get(call, "state"), text);
		if (scan_equals(state, "unknown"))
			buf_puts(text, ", it may have run");
		if (count > 1)
			buf_printf(text, " (%d times)", count);
		shown += count;
		count = 0;
	}
	if (shown == RUN_HISTORY && run->relayed + run->denied > RUN_HISTORY)
		buf_printf(text, "\nThese are the last %d of %" PRIu64 ".",
		    RUN_HISTORY, run->relayed + run->denied);
	buf_free(&history);
}

static void
mcp_reply_failure(struct buf *text, const struct run_end *end)
{
	if (end->outcome != OUTCOME_ERROR) {
		buf_printf(text, "Error (%s): %s", outcome_name(end->outcome),
		    end->why);
		return;
	}
	buf_puts(text, "Error: ");
	scan_text(end->message, text);
	if (end->traceback.len > 2) {
		mcp_reply_new_line(text);
		scan_text(end->traceback, text);
	}
}

/* Adds a part in at most "room" bytes: if it must, its head and its tail. */
static void
mcp_reply_fit(struct buf *text, struct buf *part, size_t room)
{
	struct span all = buf_peek(part);
	size_t head, tail;

	text->failed |= part->failed;
	if (all.len > 0)
		mcp_reply_new_line(text);
	if (all.len <= room) {
		buf_span(text, all);
		return;
	}
	head = room > CUT_NOTE_MAX ? (room - CUT_NOTE_MAX) / 2 : 0;
	tail = all.len - head;
	while (head > 0 && (all.p[head] & 0xc0) == 0x80)
		head--;
	while (tail < all.len && (all.p[tail] & 0xc0) == 0x80)
		tail++;
	buf_add(text, all.p, head);
	buf_printf(text,
	    "\n[... %zu of %zu bytes cut; filter in the program ...]\n",
	    tail - head, all.len);
	buf_add(text, all.p + tail, all.len - tail);
}

/* Joins and frees the parts.  Those that are too long are cut to one size. */
static void
mcp_reply_join(struct buf *text, struct buf parts[], size_t count, size_t room)
{
	size_t share = 0, left, longer, round, i;

	room = room > count ? room - count : 0; /* for line ends */
	for (round = 0; round < count; round++) {
		for (left = room, longer = i = 0; i < count; i++) {
			if (buf_len(&parts[i]) > share)
				longer++;
			else
				left -= buf_len(&parts[i]);
		}
		if (longer > 0)
			share = left / longer;
	}
	for (i = 0; i < count; i++) {
		mcp_reply_fit(text, &parts[i], share);
		buf_free(&parts[i]);
	}
}

static void
mcp_reply_begin(struct buf *out, struct span text)
{
	buf_puts(out, "\"content\":[{\"type\":\"text\",\"text\":");
	quote_text(out, text.p, text.len);
	buf_puts(out, "}");
}

/* Adds the members of a tool's result, with at most "limit" bytes of text. */
void
mcp_reply_run(struct buf *out, const struct run *run, const struct run_end *end,
    size_t limit)
{
	struct buf parts[3] = { 0 }, text = { 0 };
	struct images images = { 0 };
	int failed = end->outcome != OUTCOME_COMPLETED;
	size_t i;

	if (failed) {
		mcp_reply_failure(&parts[0], end);
		if (buf_len(&run->output[OUTPUT_STDOUT]) > 0)
			buf_puts(&parts[1], "Output so far:\n");
		mcp_reply_output(&parts[1], run);
		if (run->job.kind == JOB_EXECUTE)
			mcp_reply_calls(&parts[2], run);
	} else {
		mcp_reply_output(&parts[0], run);
		if (buf_len(&run->output[OUTPUT_STDERR]) > 0 &&
		    end->value.len > 0)
			buf_puts(&parts[1], "[value]\n");
		mcp_reply_value(&parts[1], end->value, &images);
	}
	mcp_reply_join(&text, parts, nitems(parts), limit);
	if (buf_len(&text) == 0)
		buf_puts(&text,
		    end->value.len > 0 ?
			"\"\"" :
			"The program printed and returned nothing.");

	mcp_reply_begin(out, buf_peek(&text));
	out->failed |= text.failed;
	buf_free(&text);
	for (i = 0; i < images.count; i++) {
		buf_puts(out, ",{\"type\":\"image\",\"mimeType\":");
		buf_span(out, images.list[i].type);
		buf_puts(out, ",\"data\":");
		buf_span(out, images.list[i].data);
		buf_puts(out, "}");
	}
	buf_printf(out, "],\"isError\":%s", failed ? "true" : "false");
}

/* The same for a call that started no run. */
void
mcp_reply_error(struct buf *out, const char *why)
{
	mcp_reply_begin(out, (struct span){ why, strlen(why) });
	buf_puts(out, "],\"isError\":true");
}
