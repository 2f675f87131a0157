#ifndef OUTPUT_H
#define OUTPUT_H

#include "run.h"

/* Handlers of an executor's messages; "arg" is its run. */
int output_on_text(void *arg, struct imsg *imsg);
int output_on_dropped(void *arg, struct imsg *imsg);
int output_on_note(void *arg, struct imsg *imsg);

size_t output_size(const struct run *run);
void output_free(struct run *run);

#endif
