#ifndef QUESTION_H
#define QUESTION_H

#include "run.h"

/* Longer arguments are more than a person can be shown at once. */
#define QUESTION_SHOWN_MAX 32768

void question_write(struct buf *buf, const struct call *call,
    const char *reason);

#endif
