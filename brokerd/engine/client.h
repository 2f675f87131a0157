#ifndef CLIENT_H
#define CLIENT_H

#include <bsd/sys/queue.h>
#include <netinet/in.h>

#include "config.h"

/* An identity, for as long as it has a connection. */
struct client {
	LIST_ENTRY(client) entry;
	char name[CONFIG_NAME_MAX];
	int named; /* by a "client" line, now or once */
	int index; /* in the configuration, or EVERY_CLIENT */
	struct limits limits;
	uint64_t connections, running, waiting;
	TAILQ_ENTRY(client) turn; /* among those with a waiting run */
	TAILQ_HEAD(, conn) queue; /* its connections with one */
};

/* What a connection showed, kept to be judged again after a reload. */
struct credential {
	enum {
		BY_NOTHING,
		BY_STDIO,
		BY_UID,
		BY_TOKEN,
		BY_LISTENER
	} kind;
	uid_t uid;
	unsigned char digest[DIGEST_LEN]; /* of the token */
	char address[INET6_ADDRSTRLEN];	  /* of the listener */
	int port;
};

int client_identify(const struct credential *, char[CONFIG_NAME_MAX]);
struct client *client_get(const char *);
void client_put(struct client *);
void client_reload(void);
int client_may_call(const struct client *, const char *, int);
int client_origin_allowed(struct span);

#endif
