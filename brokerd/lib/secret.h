#ifndef SECRET_H
#define SECRET_H

#include "buf.h"

#define SECRET_SHORTEST 8

/* The set is a buffer; all zero is an empty one.  Check its "failed". */
void secret_add(struct buf *set, struct span value);
void secret_mask(const struct buf *set, char *text, size_t len);

#endif
