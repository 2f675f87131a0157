#ifndef RUN_H
#define RUN_H

#include <bsd/sys/queue.h>

#include "call.h"
#include "conn.h"
#include "limit.h"

#define RUN_ID_MAX 258 /* 256 bytes and their quotes */
#define RUN_HISTORY 50
#define RUN_REVOKED "this connection's access has ended; connect again"
#define RUN_BROKER_MEMORY "brokerd itself is out of memory"
#define RUN_NO_ANSWERS "the input has ended, so no tool can answer"

enum outcome {
	OUTCOME_COMPLETED,
	OUTCOME_ERROR,
	OUTCOME_CRASH,
	OUTCOME_VIOLATION,
	OUTCOME_TIMEOUT,
	OUTCOME_CPU,
	OUTCOME_MEMORY,
	OUTCOME_PROTOCOL,
	OUTCOME_CANCELLED,
	OUTCOME_TOO_LARGE,
	OUTCOME_UNAVAILABLE,
	OUTCOME_COUNT
};

struct outcome_info {
	const char *name;
	int code; /* of JSON-RPC; 0 for a result */
};
extern const struct outcome_info run_outcomes[OUTCOME_COUNT];

/* The spans are checked, compact JSON, or absent. */
struct run_end {
	enum outcome outcome;
	struct span value;		/* OUTCOME_COMPLETED */
	struct span message, traceback; /* OUTCOME_ERROR */
	uint64_t line;			/* the same; 0 if unknown */
	const char *why;		/* any other: our own words */
};

/* A face's interest in a run.  Neither callback may end a run. */
struct run_ops {
	void (*done)(struct run *, const struct run_end *);	/* once */
	void (*output)(struct run *, enum output, struct span); /* optional */
};

/* The spans are checked JSON, or absent; "text" is a string. */
struct run_request {
	enum job_kind kind;
	struct span id, text, input, tools, limits;
	const struct run_ops *ops;
	void *arg;
};

struct run {
	TAILQ_ENTRY(run) entry, by_conn, turn;
	uint64_t serial;
	struct conn *conn;
	const struct run_ops *ops;
	void *arg;
	char id[RUN_ID_MAX + 1];
	uint64_t limits[LIMITS_OF_RUN];
	struct job job;
	struct buf parts;	   /* until it starts */
	struct executor *executor; /* once it has */
	struct event timer;
	uint64_t asked_us, wall_us;
	int queued, watched, ending;

	struct buf output[OUTPUT_COUNT]; /* the inside of a JSON string */
	uint64_t dropped[OUTPUT_COUNT];

	/* call.c */
	struct buf names; /* of "tools", each ending in NUL */
	char **tools;	  /* the same, sorted; NULL without "tools" */
	size_t ntools;
	struct calls_by_id calls;
	uint32_t last_call;
	uint64_t open_calls, relayed, denied;
	struct {
		char *tool;
		enum call_state state;
	} history[RUN_HISTORY];
};
TAILQ_HEAD(run_list, run);
extern struct run_list run_all;

int run_submit(struct conn *, const struct run_request *, const char **);
struct run *run_find(struct conn *, struct span);
void run_start(struct run *);
void run_abort(struct run *, enum outcome, const char *);
void run_abort_conn(struct conn *, enum outcome, const char *);
void run_resume(struct run *);
int run_blocked(const struct run *);

/* From the executor, and about it. */
int run_output(struct run *, struct imsg *);
int run_dropped(struct run *, struct imsg *);
int run_result(struct run *, struct imsg *);
int run_raised(struct run *, struct imsg *);
int run_no_memory(struct run *, struct imsg *);
void run_died(struct run *, const struct exit_report *);

#endif
