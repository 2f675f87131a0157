#ifndef BACKOFF_H
#define BACKOFF_H

#include <stdint.h>

/* Set the first two members; the third starts at 0. */
struct backoff {
	uint64_t first_ms, most_ms;
	uint64_t delay_ms; /* the last delay, or 0 after a success */
};

uint64_t backoff_next(struct backoff *backoff);
void backoff_reset(struct backoff *backoff);

#endif
