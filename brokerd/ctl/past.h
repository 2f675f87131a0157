#ifndef PAST_H
#define PAST_H

#include <bsd/sys/queue.h>

#include "policy/policy.h"
#include "reader.h"

/*
 * What an engine would have held, as a log is read.  Each kind starts with its
 * key, by which it is found.  All of these functions exit if memory fails.
 */
struct past_client {
	char *key;
	struct policy_client state;
	char name[];
};

struct past_session {
	char *key; /* NULL for a run's own */
	struct policy_session state;
	struct buf marks; /* as its last run recorded them */
	int has_called;	  /* since then */
	int has_results;  /* each of its runs recorded them */
	uint64_t runs, used_ms;
	TAILQ_ENTRY(past_session) idle;
};

struct past_run {
	char *key;
	struct past_session *session;
	struct policy_counts counts;
	int has_results;
	void *calls;
};

/* One that waits for its outcome. */
struct past_call {
	char *key;
	struct policy_tool tool;
	char name[];
};

/* The line is any record of the run, and for a call any of the call. */
struct past_run *past_begin_run(const struct reader_line *line,
    const char *client, uint64_t now_ms, uint64_t session_ms);
struct past_run *past_find_run(const struct reader_line *line);
void past_end_run(struct past_run *run, uint64_t now_ms);
void past_restart_session(struct past_session *session);
void past_add_call(struct past_run *run, const struct reader_line *line,
    const struct policy_tool *tool);
struct past_call *past_take_call(struct past_run *run,
    const struct reader_line *line);
void past_free_call(void *call);

#endif
