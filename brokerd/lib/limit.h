#ifndef LIMIT_H
#define LIMIT_H

#include <stdint.h>

#include "buf.h"

enum limit {
	/* Of a run: a request may choose, up to a ceiling. */
	LIMIT_TIMEOUT,
	LIMIT_CPU,
	LIMIT_MEMORY,
	LIMIT_OUTPUT,
	LIMIT_CALLS,
	LIMIT_PARALLEL,
	/* Of a client. */
	LIMIT_RUNS,
	LIMIT_EXECUTORS,
	LIMIT_QUEUE,
	LIMIT_CONNECTIONS,
	/* Of the daemon. */
	LIMIT_MESSAGE,
	LIMIT_HEADER,
	LIMIT_HANDSHAKE,
	LIMIT_KEEPALIVE,
	LIMIT_GRACE,
	LIMIT_REPLY,
	LIMIT_STARTUP,
	LIMIT_SILENCE,
	LIMIT_COUNT
};

#define LIMITS_OF_RUN LIMIT_RUNS
#define LIMITS_OF_CLIENT LIMIT_MESSAGE

/* In milliseconds, bytes or plain numbers. */
struct limits {
	uint64_t value[LIMIT_COUNT], ceiling[LIMIT_COUNT];
	unsigned int given; /* a bit for each that a line has set */
};

void limit_defaults(struct limits *);
void limit_inherit(struct limits *, const struct limits *);
int limit_find(const char *);
int limit_parse(enum limit, const char *, uint64_t *, char *, size_t);
int limit_request(const struct limits *, struct span, uint64_t[], char *,
    size_t);
void limit_write(struct buf *, const uint64_t[], int);

#endif
