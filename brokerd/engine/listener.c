/* The Unix sockets of the configuration in force. */

#include "acceptor.h"
#include "config.h"
#include "conn.h"
#include "listener.h"

static struct acceptor sets[2][LISTENERS_MAX];
static struct acceptor *current = sets[0], *staged = sets[1];
static int enabled;

static void
listener_accepted(void *arg, int fd, const struct sockaddr_storage *address)
{
	conn_accept(fd);
}

int
listener_stage(struct imsg *imsg)
{
	uint32_t index = imsg->hdr.id;

	if (index >= LISTENERS_MAX || staged[index].open || imsg->fd == -1)
		return (-1);
	acceptor_open(&staged[index], imsg_get_fd(imsg), listener_accepted,
	    NULL);
	return (0);
}

void
listener_unstage(void)
{
	int i;

	for (i = 0; i < LISTENERS_MAX; i++)
		acceptor_close(&staged[i]);
}

void
listener_commit(void)
{
	struct acceptor *old = current;

	current = staged;
	staged = old;
	listener_unstage();
	listener_enable(enabled);
}

void
listener_enable(int on)
{
	int i;

	enabled = on;
	for (i = 0; i < LISTENERS_MAX; i++)
		acceptor_enable(&current[i], on);
}
