/* The executor's clocks.  In a replay, the time of day is the recorded one. */

#include <unistd.h>

#include "clock.h"

#define NANOSECONDS 1000000000

static uint64_t set_to, set_at; /* both in nanoseconds; 0 unless it was set */

static struct timespec
clock_read(clockid_t id)
{
	struct timespec now;

	if (clock_gettime(id, &now) == -1)
		_exit(1);
	return (now);
}

/* In nanoseconds, as deadlines are. */
uint64_t
clock_monotonic(void)
{
	struct timespec now = clock_read(CLOCK_MONOTONIC);

	return ((uint64_t)now.tv_sec * NANOSECONDS + now.tv_nsec);
}

/* The time of day runs on from so many milliseconds after the epoch. */
void
clock_set(uint64_t ms)
{
	set_to = ms * 1000000;
	set_at = clock_monotonic();
}

/* The time of day, as the program sees it. */
struct timespec
clock_wall(void)
{
	uint64_t now;

	if (set_to == 0)
		return (clock_read(CLOCK_REALTIME));
	now = set_to + (clock_monotonic() - set_at);
	return ((struct timespec){ now / NANOSECONDS, now % NANOSECONDS });
}

/* os.time and os.date call time(3).  The linker sends them here instead. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
time_t __wrap_time(time_t *copy);

time_t
__wrap_time(time_t *copy)
{
	time_t now = clock_wall().tv_sec;

	if (copy != NULL)
		*copy = now;
	return (now);
}
/* NOLINTEND(bugprone-reserved-identifier) */
