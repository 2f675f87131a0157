/* Collects what a program prints, and the notes on it, for the answer. */

#include <inttypes.h>

#include "deadline.h"
#include "output.h"
#include "scan.h"
#include "writer.h"

/* What lies between the quotes, if the payload is one compact string. */
static int
output_get_string(struct imsg *imsg, struct span *inside)
{
	if (scan_check(&imsg->data, SCAN_COMPACT, NULL) == -1 ||
	    scan_kind(imsg->data) != SCAN_STRING)
		return (-1);
	*inside = (struct span){ imsg->data.p + 1, imsg->data.len - 2 };
	return (0);
}

int
output_on_text(void *arg, struct imsg *imsg)
{
	struct run *run = arg;
	struct span text;
	struct buf *output;

	if (imsg->hdr.id >= OUTPUT_COUNT ||
	    output_get_string(imsg, &text) == -1)
		return (-1);
	output = &run->output[imsg->hdr.id];
	if (text.len > run->job.output - buf_len(output))
		return (-1);
	buf_span(output, text);
	if (output->failed)
		deadline_no_memory(run);
	else if (run->ops->output != NULL && text.len > 0)
		run->ops->output(run, imsg->hdr.id, imsg->data);
	return (0);
}

int
output_on_dropped(void *arg, struct imsg *imsg)
{
	struct run *run = arg;

	if (imsg->hdr.id >= OUTPUT_COUNT)
		return (-1);
	return (imsg_get_data(imsg, &run->dropped[imsg->hdr.id],
	    sizeof(run->dropped[0])));
}

int
output_on_note(void *arg, struct imsg *imsg)
{
	struct run *run = arg;
	struct buf note = { 0 };
	struct span text;

	if (run->nnotes == NOTES_MAX || output_get_string(imsg, &text) == -1)
		return (-1);
	run->nnotes++;
	if (imsg->hdr.id != 0)
		buf_printf(&note, "line %" PRIu32 ": ", imsg->hdr.id);
	buf_span(&note, text);
	writer_escaped(&run->notes, NULL, buf_peek(&note));
	if (note.failed || run->notes.failed) {
		buf_free(&run->notes);
		deadline_no_memory(run);
	}
	buf_free(&note);
	return (0);
}

/* Of both streams, as they are in the answer. */
size_t
output_size(const struct run *run)
{
	return (buf_len(&run->output[OUTPUT_STDOUT]) +
	    buf_len(&run->output[OUTPUT_STDERR]));
}

void
output_free(struct run *run)
{
	buf_free(&run->output[OUTPUT_STDOUT]);
	buf_free(&run->output[OUTPUT_STDERR]);
	buf_free(&run->notes);
}
