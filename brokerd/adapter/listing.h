#ifndef LISTING_H
#define LISTING_H

#include "buf.h"

/*
 * Writes the payload of IMSG_ADAPTER_TOOLS from a checked array, and counts the
 * definitions that the engine would refuse.  Returns NULL, or what is wrong.
 */
const char *listing_write(struct buf *buf, struct span tools,
    struct span instructions, size_t *left_out);

#endif
