/* brokerctl replay: one run's records, and its calls by tool and arguments. */

#include <stdlib.h>

#include "programs_proto.h"
#include "scan.h"
#include "tape.h"
#include "text.h"
#include "trace.h"
#include "writer.h"

struct member {
	struct span key, value;
};

static int
tape_compare_spans(struct span a, struct span b)
{
	int order = memcmp(a.p, b.p, a.len < b.len ? a.len : b.len);

	if (order != 0 || a.len == b.len)
		return (order);
	return (a.len < b.len ? -1 : 1);
}

static int
tape_compare_numbers(const struct tape_call *a, const struct tape_call *b)
{
	if (a->number == b->number)
		return (0);
	return (a->number < b->number ? -1 : 1);
}

static int
tape_compare_calls(const struct tape_call *a, const struct tape_call *b)
{
	int order = strcmp(a->args, b->args);

	return (order != 0 ? order : tape_compare_spans(a->tool, b->tool));
}

static int
tape_compare_contents(const struct tape_call *a, const struct tape_call *b)
{
	int order = tape_compare_calls(a, b);

	return (order != 0 ? order : tape_compare_numbers(a, b));
}

RB_GENERATE_INTERNAL(tape_numbers, tape_call, by_number, tape_compare_numbers,
    __attribute__((unused)) static)
RB_GENERATE_INTERNAL(tape_contents, tape_call, by_content,
    tape_compare_contents, __attribute__((unused)) static)

static int
tape_compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = tape_compare_spans(a->key, b->key);

	return (order != 0 ? order : tape_compare_spans(a->value, b->value));
}

static void tape_write_sorted(struct buf *out, struct span value);

static void
tape_write_members(struct buf *out, struct span object)
{
	struct buf list = { 0 };
	struct member member, *members;
	size_t i, count;

	while (scan_next(&object, &member.key, &member.value))
		buf_add(&list, &member, sizeof(member));
	count = text_held(&list).len / sizeof(member);
	if ((members = (struct member *)(void *)list.data) == NULL)
		return;
	qsort(members, count, sizeof(member), tape_compare_members);
	for (i = 0; i < count; i++) {
		writer_json(out, NULL, members[i].key);
		buf_puts(out, ":");
		tape_write_sorted(out, members[i].value);
	}
	buf_free(&list);
}

/* The order of an object's members may differ from run to run. */
static void
tape_write_sorted(struct buf *out, struct span value)
{
	struct span item;

	if (scan_kind(value) == SCAN_OBJECT) {
		writer_object(out, NULL);
		tape_write_members(out, value);
		writer_object_end(out);
	} else if (scan_kind(value) == SCAN_ARRAY) {
		writer_array(out, NULL);
		while (scan_next(&value, NULL, &item))
			tape_write_sorted(out, item);
		writer_array_end(out);
	} else
		writer_json(out, NULL, value);
}

static void
tape_hash(struct span json, char digest[DIGEST_HEX_SIZE])
{
	if (digest_hex(json, digest) == -1)
		text_die("out of memory");
}

static void
tape_hash_sorted(struct span args, char digest[DIGEST_HEX_SIZE])
{
	struct buf sorted = { 0 };

	tape_write_sorted(&sorted, args);
	tape_hash(text_held(&sorted), digest);
	buf_free(&sorted);
}

static struct span
tape_keep(struct span text)
{
	char *copy;

	if (text.p == NULL)
		return (text);
	if ((copy = malloc(text.len)) == NULL)
		text_die("out of memory");
	return ((struct span){ memcpy(copy, text.p, text.len), text.len });
}

static void
tape_add_call(struct tape *tape, struct span record)
{
	static const char *const names[] = { "call", "tool", "server", "args",
		"sha256", NULL };
	struct tape_call wanted = { 0 }, *call;
	struct span m[nitems(names)];

	scan_members(record, names, m);
	if (scan_uint(m[0], &wanted.number) == -1 ||
	    scan_kind(m[1]) != SCAN_STRING ||
	    RB_FIND(tape_numbers, &tape->by_number, &wanted) != NULL)
		return;
	/* Without the level "arguments", their digest must do. */
	if (m[3].p != NULL)
		tape_hash_sorted(m[3], wanted.args);
	else if (scan_copy(m[4], wanted.args, sizeof(wanted.args)) == -1)
		return;
	if ((call = malloc(sizeof(*call))) == NULL)
		text_die("out of memory");
	*call = wanted;
	call->tool = tape_keep(m[1]);
	call->server = tape_keep(m[2]);
	RB_INSERT(tape_numbers, &tape->by_number, call);
	RB_INSERT(tape_contents, &tape->by_content, call);
	TAILQ_INSERT_TAIL(&tape->calls, call, entry);
	tape->ncalls++;
}

static void
tape_add_outcome(struct tape *tape, struct span record)
{
	static const char *const names[] = { "call", "result", "error", NULL };
	struct tape_call wanted, *call;
	struct span m[nitems(names)];

	scan_members(record, names, m);
	if (scan_uint(m[0], &wanted.number) == -1)
		return;
	call = RB_FIND(tape_numbers, &tape->by_number, &wanted);
	if (call == NULL || call->turn != 0)
		return;
	/* The private brokerd answers these itself, with the program's text. */
	if (scan_equals(call->server, PROGRAMS_PROVIDER) && m[1].p == NULL &&
	    m[2].p == NULL) {
		call->taken = 1;
		return;
	}
	call->result = tape_keep(m[1]);
	call->error = tape_keep(m[2]);
	tape->noutcomes++;
	call->turn = tape->noutcomes;
}

static void
tape_add(struct tape *tape, const struct reader_line *line)
{
	if (scan_equals(line->event, "call"))
		tape_add_call(tape, line->text);
	else if (scan_equals(line->event, "outcome"))
		tape_add_outcome(tape, line->text);
	else if (scan_equals(line->event, "run") && tape->run.p == NULL)
		tape->run = tape_keep(line->text);
	else if (scan_equals(line->event, "answer") && tape->answer.p == NULL)
		tape->answer = tape_keep(line->text);
	else if (scan_equals(line->event, "end"))
		tape->end = tape_keep(line->text);
	else
		writer_json(&tape->others, NULL, line->text);
}

void
tape_load(struct tape *tape, const char *path, const char *run_id)
{
	struct reader_line line;
	struct reader reader;

	memset(tape, 0, sizeof(*tape));
	TAILQ_INIT(&tape->calls);
	writer_array(&tape->others, NULL);
	reader_open(&reader, path);
	while (tape->end.p == NULL && trace_next(&reader, run_id, &line))
		tape_add(tape, &line);
	reader_close(&reader);
	writer_array_end(&tape->others);
	if (tape->run.p == NULL)
		text_die("%s has no start of a run %s; brokerctl log lists "
			 "its runs",
		    reader.name, run_id);
}

static struct tape_call *
tape_find(struct tape *tape, struct tape_call *wanted)
{
	struct tape_call *call;

	call = RB_NFIND(tape_contents, &tape->by_content, wanted);
	if (call == NULL || tape_compare_calls(call, wanted) != 0)
		return (NULL);
	return (call);
}

struct tape_call *
tape_take(struct tape *tape, struct span tool, struct span args)
{
	struct tape_call wanted = { .tool = tool }, *call;

	tape_hash_sorted(args, wanted.args);
	if ((call = tape_find(tape, &wanted)) == NULL) {
		tape_hash(args, wanted.args);
		call = tape_find(tape, &wanted);
	}
	if (call != NULL) {
		RB_REMOVE(tape_contents, &tape->by_content, call);
		call->taken = 1;
	}
	return (call);
}
