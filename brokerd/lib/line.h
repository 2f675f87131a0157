#ifndef LINE_H
#define LINE_H

#include "buf.h"

/*
 * Takes the next line that is not blank, less any byte order mark, indent and
 * carriage return.  It stays valid until "in" grows.  Returns 0 if none is
 * whole yet, and -1 for one above the limit, which is left in the buffer.
 * "searched" starts at 0; it keeps a line that comes in pieces linear.
 */
int line_next(struct buf *in, size_t *searched, size_t limit, int at_end,
    struct span *line);

#endif
