/*
 * The sockets between a process under test and the parties that an input plays.
 */

#include <sys/socket.h>

#include <errno.h>
#include <unistd.h>

#include "fuzz.h"
#include "socket.h"

void
fuzz_pair(int *ours, int *theirs)
{
	int pair[2];

	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
	*ours = pair[0];
	*theirs = pair[1];
}

/* Frees the bytes.  The other side may have hung up, which is its right. */
void
fuzz_write(int fd, struct buf *bytes)
{
	(void)send(fd, buf_peek(bytes).p, buf_len(bytes), MSG_NOSIGNAL);
	buf_free(bytes);
}

/* Returns how much came, or -1 if nothing more will.  "heard" may be NULL. */
ssize_t
fuzz_read(int fd, struct buf *heard)
{
	static char data[65536];
	ssize_t len = read(fd, data, sizeof(data));

	if (len <= 0)
		return (len == -1 && errno == EAGAIN ? 0 : -1);
	if (heard != NULL)
		buf_add(heard, data, len);
	return (len);
}
