#ifndef CHILD_H
#define CHILD_H

#include <sys/types.h>

#include <bsd/sys/queue.h>

#include "proto.h"

/* An executor.  Its pid is safe to use: it stays ours until we reap it. */
struct child {
	LIST_ENTRY(child) entry;
	uint32_t id;
	pid_t pid;
	int pidfd;

	/* watch.c */
	int watched;
	struct budget budget;
	uint64_t cpu_ns; /* at the last look */
	uint64_t ran_ms; /* when that was last seen to grow */
	enum watchdog verdict;

	/* share.c */
	int nice, group_nice;
};
LIST_HEAD(child_list, child);

#endif
