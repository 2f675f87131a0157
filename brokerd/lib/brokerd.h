/* What brokerd's own processes share. */

#ifndef BROKERD_H
#define BROKERD_H

#include <sys/types.h>

#include <event2/event.h>
#include <event2/event_struct.h>
#include <stdint.h>

#include "proto.h"

#define BROKERD_USER "_brokerd"
#define BROKERD_RUN_DIR "/run/brokerd"
#define BROKERD_SOCKET BROKERD_RUN_DIR "/brokerd.sock"
#define ENGINE_NAME "brokerd: engine" /* its argv[0] */

enum {
	/* Parent to engine.  A configuration takes effect at its commit. */
	IMSG_CONFIG = IMSG_PRIVATE, /* struct config */
	IMSG_LISTENER, /* id: its index; uint32_t, certificates so long, key */
	IMSG_AUDIT,    /* struct audit_file; the file */
	IMSG_POLICY,   /* its blob */
	IMSG_COMMIT,
	IMSG_LAUNCHER, /* a socket to a new launcher */
	IMSG_STDIO,    /* id: 0, then 1; that descriptor */
	IMSG_RELOADED, /* what was wrong, or nothing */
	IMSG_DRAIN,    /* id: whether to do without the grace time */

	/* Engine to parent. */
	IMSG_STARTED,
	IMSG_RELOAD,

	/* Either way, about the audit log: the engine asks first. */
	IMSG_SEAL,   /* struct audit_seal; nothing, if it cannot be signed */
	IMSG_REOPEN, /* nothing; then, also unasked, as IMSG_AUDIT */

	/* About an approving command; see approver_proto.h. */
	IMSG_APPROVER_START,
	IMSG_APPROVER_STOP,
	IMSG_APPROVED,

	/* Either way, about a tool server. */
	IMSG_SERVER
};

struct audit_file {
	uint64_t device, inode;
	uint64_t torn; /* its last line seemed to have no end */
};

/* loop.c */
extern struct event_base *loop;

void loop_init(int);
void loop_event(struct event *, int, int, event_callback_fn, void *);
void loop_timer(struct event *, event_callback_fn, void *);
void loop_after(struct event *, uint64_t);
void loop_soon(struct event *);
uint64_t loop_now_us(void);

#endif
