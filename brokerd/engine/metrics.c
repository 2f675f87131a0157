/* The counters, as "status" and /metrics show them.  Frontend. */

#include <inttypes.h>

#include "frontend.h"
#include "metrics.h"

struct metrics metrics;

static const uint64_t bounds_us[METRICS_BOUNDS] = { 100, 250, 500, 1000, 2500,
	10000, 25000, 100000, 250000, 1000000, 2500000, 10000000, 30000000,
	120000000 };

/* clang-format off */
#define GAUGE(name, help)	{ #name, "", "gauge", help, &metrics.name }
#define COUNTER(name, help)	{ #name, "_total", "counter", help, &metrics.name }

static const struct {
	const char	*name, *suffix, *type, *help;
	const uint64_t	*value;
} figures[] = {
	GAUGE(connections, "Connections of clients."),
	GAUGE(running, "Runs that have an executor."),
	GAUGE(queued, "Runs that wait for an executor."),
	GAUGE(pool, "Executors that wait for a run."),
	GAUGE(executors, "Executors that are not yet reaped."),
	COUNTER(tool_calls, "Tool calls relayed."),
	COUNTER(tool_calls_denied, "Tool calls not relayed."),
	COUNTER(violations, "Forbidden system calls and messages of executors."),
	COUNTER(spawn_failures, "Executors that failed before a run."),
	COUNTER(refused_requests, "Bad tokens, bad origins and full limits."),
	COUNTER(audit_failures, "Audit records not written."),
};
/* clang-format on */

void
metrics_observe(struct histogram *histogram, uint64_t us)
{
	int i = 0;

	while (i < METRICS_BOUNDS && us > bounds_us[i])
		i++;
	histogram->counts[i]++;
	histogram->sum_us += us;
}

void
metrics_write_json(struct buf *buf)
{
	size_t i;

	buf_puts(buf, "{");
	for (i = 0; i < nitems(figures); i++)
		buf_printf(buf, "\"%s\":%" PRIu64 ",", figures[i].name,
		    *figures[i].value);
	for (i = 0; i < OUTCOME_COUNT; i++)
		buf_printf(buf, "%s\"%s\":%" PRIu64,
		    i == 0 ? "\"runs\":{" : ",", run_outcomes[i].name,
		    metrics.runs[i]);
	buf_puts(buf, "}}");
}

static void
metrics_declare(struct buf *buf, const char *name, const char *suffix,
    const char *type, const char *help)
{
	buf_printf(buf, "# HELP brokerd_%s%s %s\n# TYPE brokerd_%s%s %s\n",
	    name, suffix, help, name, suffix, type);
}

static void
metrics_write_histogram(struct buf *buf, const char *name, const char *help,
    const struct histogram *histogram)
{
	uint64_t count = 0;
	int i;

	metrics_declare(buf, name, "", "histogram", help);
	for (i = 0; i < METRICS_BOUNDS; i++)
		buf_printf(buf, "brokerd_%s_bucket{le=\"%g\"} %" PRIu64 "\n",
		    name, bounds_us[i] / 1e6, count += histogram->counts[i]);
	count += histogram->counts[i];
	buf_printf(buf,
	    "brokerd_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n"
	    "brokerd_%s_sum %.6f\nbrokerd_%s_count %" PRIu64 "\n",
	    name, count, name, histogram->sum_us / 1e6, name, count);
}

void
metrics_write_prometheus(struct buf *buf)
{
	size_t i;

	metrics_declare(buf, "ready", "", "gauge", "1 if a run could start.");
	buf_printf(buf, "brokerd_ready %d\n", frontend_unready() == NULL);
	for (i = 0; i < nitems(figures); i++) {
		metrics_declare(buf, figures[i].name, figures[i].suffix,
		    figures[i].type, figures[i].help);
		buf_printf(buf, "brokerd_%s%s %" PRIu64 "\n", figures[i].name,
		    figures[i].suffix, *figures[i].value);
	}
	metrics_declare(buf, "runs", "_total", "counter", "Runs that ended.");
	for (i = 0; i < OUTCOME_COUNT; i++)
		buf_printf(buf,
		    "brokerd_runs_total{outcome=\"%s\"} %" PRIu64 "\n",
		    run_outcomes[i].name, metrics.runs[i]);
	metrics_write_histogram(buf, "run_seconds",
	    "From a request to its answer.", &metrics.run_time);
	metrics_write_histogram(buf, "queue_seconds",
	    "From a request to its start.", &metrics.queue_time);
	metrics_write_histogram(buf, "tool_call_seconds",
	    "From relaying a tool call to its end.", &metrics.call_time);
}
