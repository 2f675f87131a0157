#ifndef SHELF_H
#define SHELF_H

#include <bsd/sys/tree.h>

#include "quota.h"

/* Checked JSON values by name.  All zero is an empty shelf. */
RB_HEAD(shelf, shelf_item);

struct span shelf_get(struct shelf *shelf, const char *key);
const char *shelf_set(struct shelf *shelf, struct quota *quota, const char *key,
    struct span value);
void shelf_write_keys(struct shelf *shelf, struct buf *buf, size_t most);
void shelf_clear(struct shelf *shelf, struct quota *quota);

#endif
