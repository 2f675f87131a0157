/* The watchdog: holds each run to its CPU time and its memory. */

#include <sys/syscall.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "log.h"
#include "watch.h"

void
watch_kill(struct child *child, enum watchdog verdict)
{
	if (child->verdict == WATCHDOG_QUIET)
		child->verdict = verdict;
	if (syscall(SYS_pidfd_send_signal, child->pidfd, SIGKILL, NULL, 0) ==
		-1 &&
	    errno != ESRCH)
		fatal("killing an executor");
}

static uint64_t
watch_nanoseconds(clockid_t clock)
{
	struct timespec now;

	if (clock_gettime(clock, &now) == -1)
		fatal("clock_gettime");
	return (now.tv_sec * 1000000000ULL + now.tv_nsec);
}

uint64_t
watch_now_ms(void)
{
	return (watch_nanoseconds(CLOCK_MONOTONIC) / 1000000);
}

/* Resident bytes, or all there are if the kernel will not say. */
static uint64_t
watch_resident(int proc, pid_t pid)
{
	char text[128], *second;
	ssize_t len;
	int fd;

	(void)snprintf(text, sizeof(text), "%d/statm", pid);
	/* Our own shortage is no fault of the run's; RLIMIT_AS holds it. */
	if ((fd = openat(proc, text, O_RDONLY)) == -1)
		return (errno == EMFILE || errno == ENFILE ? 0 : UINT64_MAX);
	len = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[len > 0 ? len : 0] = '\0';
	if ((second = strchr(text, ' ')) == NULL)
		return (UINT64_MAX);
	return (strtoull(second, NULL, 10) * getpagesize());
}

/* "proc" is a descriptor of /proc. */
void
watch_patrol(struct child_list *children, int proc, uint64_t now_ms)
{
	struct child *child;
	clockid_t clock;
	uint64_t cpu_ns;

	LIST_FOREACH(child, children, entry) {
		if (!child->watched)
			continue;
		if ((errno = clock_getcpuclockid(child->pid, &clock)) != 0)
			fatal("clock_getcpuclockid");
		/* One that has not run has not grown. */
		if ((cpu_ns = watch_nanoseconds(clock)) == child->cpu_ns)
			continue;
		child->cpu_ns = cpu_ns;
		child->ran_ms = now_ms;
		if (cpu_ns / 1000000 >= child->budget.cpu_ms)
			watch_kill(child, WATCHDOG_CPU);
		else if (watch_resident(proc, child->pid) >
		    child->budget.memory + MEMORY_SLACK)
			watch_kill(child, WATCHDOG_MEMORY);
	}
}
