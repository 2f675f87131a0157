/* Tells the audit log and the metrics of a run's start and of its end. */

#include <bsd/stdlib.h>
#include <string.h>

#include "metrics.h"
#include "pool.h"
#include "session.h"
#include "trail.h"

/* An empty buffer is something that was not given. */
static struct span
trail_optional(const struct buf *buf)
{
	if (buf_len(buf) == 0)
		return ((struct span){ NULL, 0 });
	return (buf_peek(buf));
}

/* An executor seeds itself, unless the record must hold the seed. */
static void
trail_choose_seed(struct job *job)
{
	if (!conf->audit_results || job->seed != 0)
		return;
	arc4random_buf(&job->seed, sizeof(job->seed));

	/* JSON readers keep 53 bits of a number. */
	job->seed >>= 11;
}

/* The run has its executor, and its waiter is set. */
enum audit_result
trail_begin(struct run *run)
{
	struct buf limits = { 0 }, sandbox = { 0 }, marks = { 0 };
	struct record_run record = { .run = run->serial,
		.conn = run->peer->serial,
		.run_id = run->name,
		.client = run->client->name,
		.peer = run->peer->address,
		.job = &run->job,
		.parts = buf_peek(&run->parts),
		.pid = run->executor->pid,
		.labels = trail_optional(&run->labels),
		.request = trail_optional(&run->request) };
	enum audit_result result = AUDIT_LOST;

	if (!audit_is_kept())
		return (record_run(&run->trail, &record, &run->waiter));
	trail_choose_seed(&run->job);
	if (run->session != NULL) {
		record.session.p = run->session->name;
		record.session.len = strlen(run->session->name);
	}
	if (run->traceparent[0] != '\0')
		record.traceparent = run->traceparent;
	if (run->resumes[0] != '\0')
		record.resume = run->resumes;
	limit_write(&limits, run->limits, LIMITS_OF_RUN);
	pool_write_walls(&sandbox, NULL);
	policy_write_marks(&marks, NULL, run->standing);
	record.limits = buf_peek(&limits);
	record.sandbox = buf_peek(&sandbox);
	record.marks = buf_peek(&marks);
	if (!limits.failed && !sandbox.failed && !marks.failed)
		result = record_run(&run->trail, &record, &run->waiter);
	buf_free(&limits);
	buf_free(&sandbox);
	buf_free(&marks);
	return (result);
}

/* The last record waits, with the executor, for the launcher's report. */
void
trail_end(struct run *run, const struct run_end *end)
{
	struct record_answer answer = { .value = end->value,
		.message = end->message,
		.why = end->why,
		.output = { buf_peek(&run->output[OUTPUT_STDOUT]),
		    buf_peek(&run->output[OUTPUT_STDERR]) } };

	record_answer(&run->trail, &answer);
	if (run->executor != NULL)
		run->executor->end = (struct record_end){ .tag = run->trail.tag,
			.cause = outcome_name(end->outcome),
			.wall_us = run->wall_us,
			.relayed = run->relayed,
			.denied = run->denied };
	metrics_run_ended(run->client->name, end->outcome, run->wall_us);
}
