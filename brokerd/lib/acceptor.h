#ifndef ACCEPTOR_H
#define ACCEPTOR_H

#include <sys/socket.h>

#include "brokerd.h"

/* Given the new socket, which it then owns, and the peer's address. */
typedef void acceptor_fn(void *arg, int fd,
    const struct sockaddr_storage *address);

/* All zero is a closed one. */
struct acceptor {
	int open, fd;
	struct event readable, pause;
	acceptor_fn *accepted;
	void *arg;
};

void acceptor_open(struct acceptor *acceptor, int fd, acceptor_fn *accepted,
    void *arg);
void acceptor_enable(struct acceptor *acceptor, int on);
void acceptor_close(struct acceptor *acceptor);

#endif
