#ifndef VISIBLE_H
#define VISIBLE_H

#include "buf.h"

void visible_add(struct buf *buf, struct span text);

#endif
