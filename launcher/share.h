#ifndef SHARE_H
#define SHARE_H

#include "child.h"

void share_init(void);
void share_adjust(struct child_list *children, int proc, uint64_t now_ms);

#endif
