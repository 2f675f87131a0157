#ifndef METRICS_H
#define METRICS_H

#include "run.h"

#define METRICS_BOUNDS 14

struct histogram {
	uint64_t counts[METRICS_BOUNDS + 1], sum_us;
};

struct metrics {
	uint64_t connections, running, queued, pool, executors;
	uint64_t tool_calls, tool_calls_denied, violations, spawn_failures;
	uint64_t refused_requests, audit_failures;
	uint64_t runs[OUTCOME_COUNT];
	struct histogram run_time, queue_time, call_time;
};

extern struct metrics metrics;

void metrics_observe(struct histogram *, uint64_t);
void metrics_write_json(struct buf *);
void metrics_write_prometheus(struct buf *);

#endif
