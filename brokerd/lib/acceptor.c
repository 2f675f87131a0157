/* Accepts connections on a listening socket that the parent opened. */

#include <errno.h>
#include <unistd.h>

#include "acceptor.h"
#include "log.h"

#define ACCEPTS_A_TURN 32
#define PAUSE_MS 100

/* Descriptors are short, most likely; the connection waits in the backlog. */
static void
acceptor_pause(struct acceptor *acceptor)
{
	log_debug("cannot accept a connection; pausing");
	event_del(&acceptor->readable);
	loop_after(&acceptor->pause, PAUSE_MS);
}

static void
acceptor_readable(int listening, short what, void *arg)
{
	struct acceptor *acceptor = arg;
	struct sockaddr_storage address;
	socklen_t len;
	int fd, i;

	for (i = 0; i < ACCEPTS_A_TURN; i++) {
		len = sizeof(address);
		fd = accept4(listening, (struct sockaddr *)&address, &len,
		    SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (fd != -1)
			acceptor->accepted(acceptor->arg, fd, &address);
		else if (errno == EAGAIN)
			return;
		else if (errno != EINTR && errno != ECONNABORTED) {
			acceptor_pause(acceptor);
			return;
		}
	}
}

static void
acceptor_resume(int fd, short what, void *arg)
{
	acceptor_enable(arg, 1);
}

/* It owns the socket, and accepts nothing until it is enabled. */
void
acceptor_open(struct acceptor *acceptor, int fd, acceptor_fn *accepted,
    void *arg)
{
	acceptor->open = 1;
	acceptor->fd = fd;
	acceptor->accepted = accepted;
	acceptor->arg = arg;
	loop_event(&acceptor->readable, fd, EV_READ | EV_PERSIST,
	    acceptor_readable, acceptor);
	loop_timer(&acceptor->pause, acceptor_resume, acceptor);
}

void
acceptor_enable(struct acceptor *acceptor, int on)
{
	if (!acceptor->open)
		return;
	event_del(&acceptor->pause);
	if (!on)
		event_del(&acceptor->readable);
	else if (event_add(&acceptor->readable, NULL) == -1)
		acceptor_pause(acceptor);
}

void
acceptor_close(struct acceptor *acceptor)
{
	if (!acceptor->open)
		return;
	acceptor_enable(acceptor, 0);
	close(acceptor->fd);
	acceptor->open = 0;
}
