#ifndef CHANNEL_H
#define CHANNEL_H

#include "brokerd.h"
#include "imsg.h"

#define UP_TO_LIMIT SIZE_MAX

/* One thing that the other side may send.  A handler's -1 is a violation. */
struct imsg_rule {
	int type, state;
	size_t longest;
	int (*handler)(void *, struct imsg *);
};

struct channel_ops {
	const struct imsg_rule *rules;
	size_t nrules;
	void (*closed)(void *, int); /* an errno value; 0 at a plain end */
	int (*blocked)(void *);	     /* optional: take no message now */
};

/* No callback may free its own channel's memory. */
struct channel {
	struct imsgbuf ibuf;
	struct event readable, writable;
	const struct channel_ops *ops;
	void *arg;
	int state, open, stopped, paused, busy;
};

int channel_open(struct channel *, int, const struct channel_ops *, void *);
void channel_send(struct channel *, int, uint32_t, int, const void *, size_t);
void channel_sendv(struct channel *, int, uint32_t, int, const struct span *,
    size_t);
void channel_resume(struct channel *);
void channel_drain(struct channel *);
void channel_stop(struct channel *);
void channel_close(struct channel *);

#endif
