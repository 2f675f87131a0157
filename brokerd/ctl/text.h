#ifndef TEXT_H
#define TEXT_H

#include <stdio.h>

#include "buf.h"

/* With "lines", tabs and line ends pass. */
void text_escape(struct buf *out, struct span text, int lines);

/* These exit if the buffer has run out of memory. */
struct span text_held(const struct buf *buf);
const char *text_string(struct buf *buf);
const char *text_line(struct buf *line, struct span value);

/* These exit if standard output fails.  Only text_write does not escape. */
void text_write(FILE *file, struct span text);
void text_print(FILE *file, struct span text);

void text_warn(const char *format, ...) PRINTFLIKE(1, 2);
_Noreturn void text_die(const char *format, ...) PRINTFLIKE(1, 2);

#endif
