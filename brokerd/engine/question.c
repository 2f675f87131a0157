/* What an approver is told of a call. */

#include <string.h>

#include "question.h"
#include "visible.h"
#include "writer.h"

static void
question_add_line(struct buf *text, const char *title, struct span value)
{
	buf_printf(text, "\n%s: ", title);
	visible_add(text, value);
}

/* The question as a person reads it.  The program's words come last. */
static void
question_write_text(struct buf *buf, const struct call *call,
    const char *reason)
{
	struct buf text = { 0 };

	buf_puts(&text, "A program asks to call a tool.");
	question_add_line(&text, "Reason",
	    (struct span){ reason, strlen(reason) });
	question_add_line(&text, "Tool",
	    (struct span){ call->tool, strlen(call->tool) });
	question_add_line(&text, "Arguments", call->args);
	writer_text(buf, "text", buf_peek(&text));
	if (text.failed)
		buf->failed = 1;
	buf_free(&text);
}

/* Adds the members of the params of "approve" to an open object. */
void
question_write(struct buf *buf, const struct call *call, const char *reason)
{
	const struct run *run = call->run;

	writer_json(buf, "run", (struct span){ run->id, strlen(run->id) });
	writer_string(buf, "run_id", run->name);
	writer_string(buf, "client", run->client->name);
	writer_string(buf, "tool", call->tool);
	writer_json(buf, "args", call->args);
	policy_write_marks(buf, "marks", run->standing);
	writer_json(buf, "labels",
	    buf_len(&run->labels) > 0 ? buf_peek(&run->labels) : SPAN("{}"));
	writer_string(buf, "reason", reason);
	if (call->args.len <= QUESTION_SHOWN_MAX)
		question_write_text(buf, call, reason);
}
