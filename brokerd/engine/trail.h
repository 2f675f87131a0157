#ifndef TRAIL_H
#define TRAIL_H

#include "run.h"

enum audit_result trail_begin(struct run *run);
void trail_end(struct run *run, const struct run_end *end);

#endif
