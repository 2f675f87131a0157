/* Splits a stream of bytes into lines. */

#include <string.h>

#include "line.h"

int
line_next(struct buf *in, size_t *searched, size_t limit, int at_end,
    struct span *line)
{
	const char *end;

	do {
		*line = buf_peek(in);
		if (line->len == 0)
			return (0);
		end = memchr(line->p + *searched, '\n', line->len - *searched);
		if (end != NULL)
			line->len = end - line->p;
		*searched = line->len;
		if (line->len > 0 && line->p[line->len - 1] == '\r')
			line->len--;
		if (line->len > limit)
			return (-1);
		if (end == NULL && !at_end)
			return (0);
		buf_drain(in, *searched + 1);
		*searched = 0;
		*line = buf_skip_bom(*line);
		while (line->len > 0 && (*line->p == ' ' || *line->p == '\t')) {
			line->p++;
			line->len--;
		}
	} while (line->len == 0);
	return (1);
}
