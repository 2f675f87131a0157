#ifndef TAPE_H
#define TAPE_H

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>
#include <stdint.h>

#include "buf.h"
#include "digest.h"

/* A recorded call.  Its spans are JSON. */
struct tape_call {
	RB_ENTRY(tape_call) by_number, by_content;
	TAILQ_ENTRY(tape_call) entry;
	uint64_t number;
	uint64_t turn; /* its place among the outcomes, from 1; or 0 */
	struct span tool, server;
	struct span result, error; /* neither, if it was given up */
	char args[DIGEST_HEX_SIZE];
	int taken;
};

/* The records of one run.  They stay in memory until brokerctl exits. */
struct tape {
	struct span run, answer, end;
	struct buf others; /* a JSON array: its listings, store and programs */
	TAILQ_HEAD(, tape_call) calls;
	uint64_t ncalls, noutcomes;
	RB_HEAD(tape_numbers, tape_call) by_number;
	RB_HEAD(tape_contents, tape_call) by_content; /* those not taken */
};

/* Exits if the log has no such run. */
void tape_load(struct tape *tape, const char *path, const char *run_id);

/* The first call with this tool and these arguments that is left, or NULL. */
struct tape_call *tape_take(struct tape *tape, struct span tool,
    struct span args);

#endif
