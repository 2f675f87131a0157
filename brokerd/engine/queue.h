#ifndef QUEUE_H
#define QUEUE_H

#include "run.h"

int queue_has_room(const struct client *);
void queue_add(struct run *);
void queue_remove(struct run *);
void queue_dispatch(void);
void queue_refuse_all(const char *);
uint64_t queue_startable(void);

#endif
