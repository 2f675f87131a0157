/*
 * Stands where the executor does, with no filter of its own, and tells on its
 * socket how each call ends.  So it shows the filter that the launcher has.
 * Every call is aimed at this process itself.
 */

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "proto.h"

static void
tell(const char *name, long result)
{
	const char *end = result == -1 ? strerrorname_np(errno) : "succeeded";
	char line[64];
	int len = snprintf(line, sizeof(line), "%s %s\n", name, end);

	if (write(CHANNEL_FD, line, len) != len)
		_exit(1);
}

/* RLIMIT_NOFILE leaves room for one descriptor. */
static long
try_socket(int family)
{
	int fd = socket(family, SOCK_STREAM, 0);

	return (fd == -1 ? -1 : close(fd));
}

int
main(void)
{
	char from = 1, to;
	struct iovec here = { &to, 1 }, there = { &from, 1 };
	const pid_t self = 1; /* in its namespace */

	tell("inet_socket", try_socket(AF_INET));
	tell("unix_socket", try_socket(AF_UNIX));
	tell("signal", kill(self, 0));
	tell("read_process", process_vm_readv(self, &here, 1, &there, 1, 0));
	tell("map_executable",
	    (long)mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	tell("trace", ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	return (0);
}
