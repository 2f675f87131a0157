/*
 * When a run must end.  The run's timer, which run.c serves, fires at its
 * timeout, or at once if a lower module finds that the run cannot go on.
 */

#include <sys/param.h>

#include "deadline.h"

static uint64_t
deadline_left_ms(const struct run *run)
{
	uint64_t limit_ms = run->limits[LIMIT_TIMEOUT], used_ms;

	used_ms = (loop_now_us() - run->asked_us - run->excused_us) / 1000;
	return (used_ms < limit_ms ? limit_ms - used_ms : 0);
}

/* Sets the timer for the timeout, or sooner.  Returns 0 if time is up. */
int
deadline_arm(struct run *run, uint64_t soonest_ms)
{
	uint64_t left_ms;

	if (run->paused_us != 0)
		return (1);
	left_ms = deadline_left_ms(run);
	loop_after(&run->timer, MIN(left_ms, soonest_ms));
	return (left_ms > 0);
}

/* The wait for an approval does not count against the timeout. */
void
deadline_pause(struct run *run)
{
	run->paused_us = loop_now_us();
}

void
deadline_resume(struct run *run)
{
	run->excused_us += loop_now_us() - run->paused_us;
	run->paused_us = 0;
	if (!run->must_end)
		loop_soon(&run->timer);
}

/* Ends the run in a later turn of the loop.  "why" must be a constant. */
void
deadline_end(struct run *run, enum outcome outcome, const char *why)
{
	if (run->must_end)
		return;
	run->must_end = 1;
	run->verdict = (struct run_end){ .outcome = outcome, .why = why };
	loop_soon(&run->timer);
}

void
deadline_no_memory(struct run *run)
{
	deadline_end(run, OUTCOME_MEMORY, RUN_BROKER_MEMORY);
}
