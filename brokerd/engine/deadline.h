#ifndef DEADLINE_H
#define DEADLINE_H

#include "run.h"

int deadline_arm(struct run *run, uint64_t soonest_ms);
void deadline_pause(struct run *run);
void deadline_resume(struct run *run);
void deadline_end(struct run *run, enum outcome outcome, const char *why);
void deadline_no_memory(struct run *run);

#endif
