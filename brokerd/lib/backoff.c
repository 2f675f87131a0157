/* How long to wait before trying again: twice as long after each failure. */

#include "backoff.h"

uint64_t
backoff_next(struct backoff *backoff)
{
	if (backoff->delay_ms == 0)
		backoff->delay_ms = backoff->first_ms;
	else
		backoff->delay_ms *= 2;
	if (backoff->delay_ms > backoff->most_ms)
		backoff->delay_ms = backoff->most_ms;
	return (backoff->delay_ms);
}

void
backoff_reset(struct backoff *backoff)
{
	backoff->delay_ms = 0;
}
