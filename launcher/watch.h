#ifndef WATCH_H
#define WATCH_H

#include "child.h"

#define WATCH_INTERVAL_MS 20

uint64_t watch_now_ms(void);
void watch_kill(struct child *child, enum watchdog verdict);
void watch_patrol(struct child_list *children, int proc, uint64_t now_ms);

#endif
