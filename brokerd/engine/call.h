#ifndef CALL_H
#define CALL_H

#include <bsd/sys/tree.h>

#include "imsg.h"
#include "proto.h"

struct run;
struct provider;

/* A tool call, or with "listing" a request for a server's tools. */
struct call {
	RB_ENTRY(call) by_id, by_serial;
	struct run *run;
	struct provider *provider;
	uint32_t id;	 /* the executor's */
	uint64_t serial; /* the provider's: its JSON-RPC id */
	uint64_t number; /* its place in the run's history, from 1 */
	uint64_t started_us;
	int listing;
	char tool[]; /* the whole name; of a listing, the server's */
};
RB_HEAD(calls_by_id, call);
RB_HEAD(calls_by_serial, call);

/* Who serves tools: a client or a tool server.  relay may answer at once. */
struct provider_ops {
	void (*relay)(struct call *, struct span); /* compact arguments */
	void (*withdraw)(struct call *);	   /* it is freed after */
};

struct provider {
	const struct provider_ops *ops;
	void *arg;
	struct calls_by_serial calls;
	uint64_t last_serial;
};

enum call_state {
	CALL_UNKNOWN,
	CALL_OK,
	CALL_ERROR
};

/* From the executor. */
int call_request(struct run *, struct imsg *);
int call_list(struct run *, struct imsg *);
int call_withdraw(struct run *, struct imsg *);

/* From the provider.  The last four free the call. */
struct call *call_find(struct provider *, uint64_t);
struct call *call_next(struct provider *, struct call *);
void call_answer(struct call *, struct span);
void call_error(struct call *, struct span);
void call_fail(struct call *, enum call_state, int, const char *);
void call_fail_all(struct provider *, int, const char *);

int call_name_valid(struct span);
int call_allowed(const struct run *, const char *);
void call_withdraw_all(struct run *);
void call_write_history(struct buf *, const struct run *);

#endif
