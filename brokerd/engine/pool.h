#ifndef POOL_H
#define POOL_H

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>

#include "audit.h"
#include "channel.h"

/* It is also the state of the executor's channel. */
enum exec_state {
	EXEC_STARTING,
	EXEC_READY,
	EXEC_RUNNING,
	EXEC_RETIRED
};

struct executor {
	RB_ENTRY(executor) by_id;
	TAILQ_ENTRY(executor) entry; /* while it is ready */
	uint32_t id;
	int32_t pid;
	int pidfd;
	enum exec_state state;
	struct budget ceiling;
	struct channel channel;
	struct event timer;
	struct run *run;
	enum {
		ALIVE,
		REPORTED,
		LOST
	} fate;
	struct exit_report report;
	struct audit_end end; /* of its run, to wait for the report */
};

void pool_init(void);
void pool_launcher(int);
void pool_reload(void);
void pool_tend_soon(void);
struct executor *pool_take(struct run *);
void pool_watch(struct executor *, const struct budget *);
void pool_retire(struct executor *);
const char *pool_fault(void);
int pool_settled(void);
void pool_write_walls(struct buf *);

#endif
