/* A run, from its request to its one answer.  It knows no face.  Frontend. */

#include <sys/wait.h>

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frontend.h"
#include "job.h"
#include "log.h"
#include "metrics.h"
#include "pool.h"
#include "queue.h"
#include "run.h"
#include "scan.h"

/* Most runs end sooner, and never wake the watchdog; rlimits hold meanwhile. */
#define WATCH_AFTER_MS 10

const struct outcome_info run_outcomes[OUTCOME_COUNT] = {
	[OUTCOME_COMPLETED] = { "completed", 0 },
	[OUTCOME_ERROR] = { "error", 0 },
	[OUTCOME_CRASH] = { "crash", ERROR_DIED },
	[OUTCOME_VIOLATION] = { "violation", ERROR_DIED },
	[OUTCOME_TIMEOUT] = { "timeout", ERROR_TIME },
	[OUTCOME_CPU] = { "cpu", ERROR_TIME },
	[OUTCOME_MEMORY] = { "memory", ERROR_MEMORY },
	[OUTCOME_PROTOCOL] = { "protocol", ERROR_PROTOCOL },
	[OUTCOME_CANCELLED] = { "cancelled", ERROR_CANCELLED },
	[OUTCOME_TOO_LARGE] = { "too_large", ERROR_TOO_LARGE },
	[OUTCOME_UNAVAILABLE] = { "unavailable", ERROR_UNAVAILABLE },
};

struct run_list run_all = TAILQ_HEAD_INITIALIZER(run_all);

static void
run_free(struct run *run)
{
	size_t i;

	for (i = 0; i < OUTPUT_COUNT; i++)
		buf_free(&run->output[i]);
	for (i = 0; i < RUN_HISTORY; i++)
		free(run->history[i].tool);
	job_free(run);
	free(run);
}

/* Every end comes here, once. */
static void
run_finish(struct run *run, const struct run_end *end)
{
	struct conn *conn = run->conn;

	run->wall_us = loop_now_us() - run->asked_us;
	event_del(&run->timer);
	queue_remove(run);
	TAILQ_REMOVE(&run_all, run, entry);
	TAILQ_REMOVE(&conn->runs, run, by_conn);
	conn->nruns--;
	conn->nprograms -= run->job.kind == JOB_EXECUTE;

	call_withdraw_all(run);
	run->ops->done(run, end);
	if (run->executor != NULL) {
		run->executor->end = (struct audit_end){ run->serial,
			run_outcomes[end->outcome].name, run->wall_us,
			run->relayed, run->denied };
		pool_retire(run->executor);
	}
	metrics.runs[end->outcome]++;
	metrics_observe(&metrics.run_time, run->wall_us);
	run_free(run);
	conn_run_ended(conn);
	frontend_activity();
}

/* Ends a run from outside, with what it has printed so far. */
void
run_abort(struct run *run, enum outcome outcome, const char *why)
{
	if (run->ending)
		return;
	run->ending = 1;
	if (run->executor != NULL)
		channel_drain(&run->executor->channel);
	run_finish(run, &(struct run_end){ .outcome = outcome, .why = why });
}

void
run_abort_conn(struct conn *conn, enum outcome outcome, const char *why)
{
	struct run *run, *next;

	TAILQ_FOREACH_SAFE(run, &conn->runs, by_conn, next)
		run_abort(run, outcome, why);
}

static void
run_over_limit(struct run *run, enum outcome outcome)
{
	char why[80];

	if (outcome == OUTCOME_MEMORY)
		(void)snprintf(why, sizeof(why),
		    "out of memory: the limit is %" PRIu64 " MB",
		    run->limits[LIMIT_MEMORY] >> 20);
	else
		(void)snprintf(why, sizeof(why),
		    "out of %s: the limit is %" PRIu64 " ms",
		    outcome == OUTCOME_CPU ? "CPU time" : "time",
		    run->limits[outcome == OUTCOME_CPU ? LIMIT_CPU :
							 LIMIT_TIMEOUT]);
	run_abort(run, outcome, why);
}

/* Sets the timer for the timeout, or sooner.  Returns 0 if time is up. */
static int
run_arm(struct run *run, uint64_t soonest_ms)
{
	uint64_t used_ms = (loop_now_us() - run->asked_us) / 1000, left_ms = 0;

	if (used_ms < run->limits[LIMIT_TIMEOUT])
		left_ms = run->limits[LIMIT_TIMEOUT] - used_ms;
	loop_after(&run->timer, left_ms < soonest_ms ? left_ms : soonest_ms);
	return (left_ms > 0);
}

static void
run_timer(int fd, short what, void *arg)
{
	struct run *run = arg;

	if (!run_arm(run, UINT64_MAX))
		run_over_limit(run, OUTCOME_TIMEOUT);
	else if (run->executor != NULL && !run->watched) {
		run->watched = 1;
		pool_watch(run->executor,
		    &(struct budget){ run->limits[LIMIT_MEMORY],
			run->limits[LIMIT_CPU] });
	}
}

static const char *
run_obstacle(const struct conn *conn)
{
	if (frontend_draining)
		return (frontend_unready());
	if (conn->revoked)
		return (RUN_REVOKED);
	if (!queue_has_room(conn->client))
		return ("too many runs are waiting (limit queue)");
	return (pool_fault());
}

/*
 * Returns a JSON-RPC code and the reason; or 0, and then ops->done is called
 * once, perhaps before the return.
 */
int
run_submit(struct conn *conn, const struct run_request *request,
    const char **why)
{
	static uint64_t serial;
	struct run *run;
	int code;

	*why = RUN_BROKER_MEMORY;
	if (request->id.len > RUN_ID_MAX ||
	    (run = calloc(1, sizeof(*run))) == NULL)
		return (ERROR_UNAVAILABLE);
	run->asked_us = loop_now_us();
	run->conn = conn;
	if ((code = job_build(run, request, why)) != 0) {
		run_free(run);
		return (code);
	}
	run->serial = ++serial;
	run->ops = request->ops;
	run->arg = request->arg;
	memcpy(run->id, request->id.p, request->id.len);
	TAILQ_INSERT_TAIL(&run_all, run, entry);
	TAILQ_INSERT_TAIL(&conn->runs, run, by_conn);
	conn->nruns++;
	conn->nprograms += request->kind == JOB_EXECUTE;
	loop_timer(&run->timer, run_timer, run);
	run_arm(run, UINT64_MAX);
	*why = run_obstacle(conn);
	queue_add(run);
	if (*why != NULL)
		run_abort(run, OUTCOME_UNAVAILABLE, *why);
	queue_dispatch();
	if (metrics.queued > 0)
		pool_tend_soon();
	return (0);
}

/* By the id's very bytes. */
struct run *
run_find(struct conn *conn, struct span id)
{
	struct run *run;

	if (id.len == 0 || id.len > RUN_ID_MAX)
		return (NULL);
	TAILQ_FOREACH(run, &conn->runs, by_conn)
		if (run->id[id.len] == '\0' &&
		    memcmp(run->id, id.p, id.len) == 0)
			break;
	return (run);
}

/* Its turn has come, and the pool is not empty. */
void
run_start(struct run *run)
{
	struct span parts[] = { { (const char *)&run->job, sizeof(run->job) },
		buf_peek(&run->parts) };
	struct executor *executor;

	if (run->conn->revoked || run->conn->phase != CONN_OPEN) {
		run_abort(run, OUTCOME_UNAVAILABLE, RUN_REVOKED);
		return;
	}
	executor = pool_take(run);
	if (audit_run(run, executor->pid) == -1) {
		pool_retire(executor);
		run_abort(run, OUTCOME_UNAVAILABLE, AUDIT_FAILED);
		return;
	}
	run->executor = executor;
	imsgbuf_set_maxsize(&executor->channel.ibuf, run->job.message);
	channel_sendv(&executor->channel, IMSG_RUN, 0, -1, parts,
	    nitems(parts));
	buf_free(&run->parts);
	metrics_observe(&metrics.queue_time, loop_now_us() - run->asked_us);
	run_arm(run, WATCH_AFTER_MS);
}

/* While its client or its executor does not read, nothing more is taken. */
int
run_blocked(const struct run *run)
{
	return (conn_congested(run->conn) ||
	    imsgbuf_queuelen(&run->executor->channel.ibuf) > run->job.message);
}

void
run_resume(struct run *run)
{
	if (run->executor != NULL)
		channel_resume(&run->executor->channel);
}

int
run_output(struct run *run, struct imsg *imsg)
{
	struct span string = imsg->data;
	struct buf *output;

	if (imsg->hdr.id >= OUTPUT_COUNT || scan_kind(string) != SCAN_STRING ||
	    scan_check(&string, SCAN_COMPACT, NULL) == -1)
		return (-1);
	output = &run->output[imsg->hdr.id];
	if (string.len - 2 > run->job.output - buf_len(output))
		return (-1);
	buf_add(output, string.p + 1, string.len - 2);
	if (output->failed)
		run_abort(run, OUTCOME_MEMORY, RUN_BROKER_MEMORY);
	else if (run->ops->output != NULL && string.len > 2)
		run->ops->output(run, imsg->hdr.id, string);
	return (0);
}

int
run_dropped(struct run *run, struct imsg *imsg)
{
	if (imsg->hdr.id >= OUTPUT_COUNT)
		return (-1);
	return (imsg_get_data(imsg, &run->dropped[imsg->hdr.id],
	    sizeof(run->dropped[0])));
}

int
run_result(struct run *run, struct imsg *imsg)
{
	struct run_end end = { .outcome = OUTCOME_COMPLETED };

	if (imsg->data.len > 0) {
		end.value = imsg->data;
		if (end.value.len + buf_len(&run->output[OUTPUT_STDOUT]) +
			    buf_len(&run->output[OUTPUT_STDERR]) >
			run->job.message - ENVELOPE_ROOM ||
		    scan_check(&end.value, SCAN_COMPACT, NULL) == -1)
			return (-1);
	}
	if (!run->ending)
		run_finish(run, &end);
	return (0);
}

static int
run_is_error_text(struct span text)
{
	return (
	    scan_kind(text) == SCAN_STRING && text.len <= ERROR_TEXT_MAX + 2);
}

int
run_raised(struct run *run, struct imsg *imsg)
{
	static const char *const names[] = { "message", "line", "traceback",
		NULL };
	struct run_end end = { .outcome = OUTCOME_ERROR };
	struct span m[3];

	if (scan_split(&imsg->data, SCAN_COMPACT, names, m, NULL) == -1 ||
	    !run_is_error_text(m[0]) ||
	    (m[1].p != NULL && scan_uint(m[1], &end.line) == -1) ||
	    (m[2].p != NULL && !run_is_error_text(m[2])))
		return (-1);
	end.message = m[0];
	end.traceback = m[2];
	if (!run->ending)
		run_finish(run, &end);
	return (0);
}

int
run_no_memory(struct run *run, struct imsg *imsg)
{
	run_over_limit(run, OUTCOME_MEMORY);
	return (0);
}

/* The report is NULL if none came. */
void
run_died(struct run *run, const struct exit_report *report)
{
	char why[80];
	int sig;

	if (report == NULL) {
		run_abort(run, OUTCOME_CRASH, "the executor was lost");
		return;
	}
	sig = WIFSIGNALED(report->status) ? WTERMSIG(report->status) : 0;
	if (sig == SIGSYS) {
		metrics.violations++;
		log_warnx("run %" PRIu64
			  " of client %s: a forbidden system call",
		    run->serial, run->conn->client->name);
		run_abort(run, OUTCOME_VIOLATION,
		    "the executor made a forbidden system call");
	} else if (report->watchdog == WATCHDOG_MEMORY)
		run_over_limit(run, OUTCOME_MEMORY);
	else if (report->watchdog == WATCHDOG_CPU ||
	    (sig == SIGKILL && report->cpu_us / 1000 >= run->limits[LIMIT_CPU]))
		run_over_limit(run, OUTCOME_CPU);
	else {
		(void)snprintf(why, sizeof(why), "the executor died: %s %d",
		    sig != 0 ? "signal" : "exit status",
		    sig != 0 ? sig : WEXITSTATUS(report->status));
		run_abort(run, OUTCOME_CRASH, why);
	}
}
