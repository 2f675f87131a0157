#ifndef LINK_H
#define LINK_H

#include <sys/types.h>

#include <poll.h>

#include "buf.h"
#include "jsonrpc.h"
#include "options.h"

#define LINK_MESSAGE_MAX (64 << 20) /* the highest "limit message" */
#define LINK_PATIENCE_MS 60000	    /* for any answer but a run's */

/* A connection to brokerd.  A private one has a pid. */
struct link {
	int fd;
	pid_t pid;
	struct buf in, out;
	unsigned int last_id;
};

/* With NULL, to the usual socket. */
void link_connect(struct link *link, const char *path);
void link_spawn(struct link *link, const struct options *options, int log);
int link_close(struct link *link);
_Noreturn void link_lost(struct link *link);

void link_send(struct link *link, struct buf *message);
void link_request(struct link *link, const char *method, struct span params);
struct pollfd link_pollfd(const struct link *link);
int link_transfer(struct link *link);

/* A message is valid until the link is read again. */
int link_next(struct link *link, struct jsonrpc *message);
int link_wait(struct link *link, struct jsonrpc *message);
long link_code(const struct jsonrpc *answer);
struct span link_ask(struct link *link, const char *method, struct span params);

#endif
