#ifndef TABLE_H
#define TABLE_H

#include "buf.h"

/* Adds a JSON value as text, padded as printf pads, and a space. */
void table_cell(struct buf *table, int width, struct span value);
void table_end_row(struct buf *table);

#endif
