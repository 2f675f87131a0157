/*
 * The launcher: makes an executor for each request of the frontend, holds it
 * to its run's memory and CPU time, reaps it, and reports how it ended.
 */

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <bsd/sys/queue.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "confine.h"
#include "imsg.h"
#include "log.h"

#define WATCH_INTERVAL_MS 20

struct child {
	LIST_ENTRY(child) entry;
	uint32_t id;
	pid_t pid;
	int pidfd, watched;
	struct budget budget;
	uint64_t cpu_ns; /* at the last look */
	enum watchdog verdict;
};

static LIST_HEAD(, child) children = LIST_HEAD_INITIALIZER(children);
static struct imsgbuf frontend;
static struct cell cell;
static size_t watching;

static void
launcher_send(int type, uint32_t id, int fd, const void *data, size_t len)
{
	if (imsg_compose(&frontend, type, id, fd, data, len) == -1)
		fatal("imsg_compose");
}

static void
launcher_kill(struct child *child, enum watchdog verdict)
{
	if (child->verdict == WATCHDOG_QUIET)
		child->verdict = verdict;
	if (syscall(SYS_pidfd_send_signal, child->pidfd, SIGKILL, NULL, 0) ==
		-1 &&
	    errno != ESRCH)
		fatal("killing an executor");
}

/* The frontend has gone.  The executors would die with us, but unreaped. */
static _Noreturn void
launcher_exit(void)
{
	struct child *child;

	LIST_FOREACH(child, &children, entry)
		launcher_kill(child, WATCHDOG_QUIET);
	while (wait(NULL) > 0)
		continue;
	_exit(0);
}

static void
launcher_write(void)
{
	if (imsgbuf_write(&frontend) == -1)
		launcher_exit();
}

static void
launcher_spawn(uint32_t id, const struct budget *ceiling)
{
	int pair[2] = { -1, -1 }, pidfd;
	char fault[FAILURE_MAX];
	struct child *child;
	int32_t pid;

	if ((child = calloc(1, sizeof(*child))) == NULL ||
	    socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == -1 ||
	    fcntl(pair[0], F_SETFL, O_NONBLOCK) == -1) {
		(void)snprintf(fault, sizeof(fault), "cannot make a socket: %s",
		    strerror(errno));
		goto fail;
	}
	cell.socket = pair[1];
	cell.ceiling = *ceiling;
	if ((pid = confine_clone(&cell, &child->pidfd, fault)) == -1)
		goto fail;
	if (pid == 0)
		confine_executor(&cell);

	/* The close leaves room for the copy. */
	close(pair[1]);
	if ((pidfd = dup(child->pidfd)) == -1)
		fatal("dup");
	child->id = id;
	child->pid = pid;
	LIST_INSERT_HEAD(&children, child, entry);
	launcher_send(IMSG_PIDFD, id, pidfd, &pid, sizeof(pid));
	launcher_send(IMSG_SOCKET, id, pair[0], NULL, 0);
	/* Now, or the next child would hold this socket for a while. */
	launcher_write();
	return;
fail:
	if (pair[0] != -1) {
		close(pair[0]);
		close(pair[1]);
	}
	free(child);
	launcher_send(IMSG_FAILED, id, -1, fault, strlen(fault));
}

static void
launcher_watch(uint32_t id, const struct budget *budget)
{
	struct child *child;

	LIST_FOREACH(child, &children, entry)
		if (child->id == id && !child->watched) {
			child->budget = *budget;
			child->watched = 1;
			watching++;
		}
}

/* The frontend may send two things, and both carry a budget. */
static void
launcher_read(void)
{
	struct budget budget;
	struct imsg imsg;
	int n;

	if ((n = imsgbuf_read(&frontend)) == 0 ||
	    (n == -1 && errno == ECONNRESET))
		launcher_exit();
	while (n != -1 && (n = imsg_get(&frontend, &imsg)) == 1) {
		if (imsg_get_data(&imsg, &budget, sizeof(budget)) == -1)
			fatalx("a request of the wrong size");
		else if (imsg.hdr.type == IMSG_SPAWN)
			launcher_spawn(imsg.hdr.id, &budget);
		else if (imsg.hdr.type == IMSG_WATCH)
			launcher_watch(imsg.hdr.id, &budget);
		else
			fatalx("a request of type %u", imsg.hdr.type);
	}
	if (n == -1)
		fatal("reading from the frontend");
}

static uint64_t
launcher_microseconds(struct timeval time)
{
	return (time.tv_sec * 1000000ULL + time.tv_usec);
}

static void
launcher_reap(int signals)
{
	struct signalfd_siginfo info;
	struct exit_report report;
	struct rusage usage;
	struct child *child;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) == -1)
		fatal("signalfd");
	while ((pid = wait4(-1, &status, WNOHANG | WUNTRACED, &usage)) > 0) {
		LIST_FOREACH(child, &children, entry)
			if (child->pid == pid)
				break;
		if (child == NULL)
			continue;
		/* A stopped executor would hold its run until the timeout. */
		if (WIFSTOPPED(status)) {
			launcher_kill(child, WATCHDOG_QUIET);
			continue;
		}
		report = (struct exit_report){ status, child->verdict,
			launcher_microseconds(usage.ru_utime) +
			    launcher_microseconds(usage.ru_stime),
			usage.ru_maxrss };
		launcher_send(IMSG_EXITED, child->id, -1, &report,
		    sizeof(report));
		watching -= child->watched;
		LIST_REMOVE(child, entry);
		close(child->pidfd);
		free(child);
	}
}

static uint64_t
launcher_nanoseconds(clockid_t clock)
{
	struct timespec now;

	if (clock_gettime(clock, &now) == -1)
		fatal("clock_gettime");
	return (now.tv_sec * 1000000000ULL + now.tv_nsec);
}

/* Resident bytes, or all there are if the kernel will not say. */
static uint64_t
launcher_resident(pid_t pid)
{
	char text[128], *second;
	ssize_t len;
	int fd;

	(void)snprintf(text, sizeof(text), "%d/statm", pid);
	/* Our own shortage is no fault of the run's; RLIMIT_AS holds it. */
	if ((fd = openat(cell.proc, text, O_RDONLY)) == -1)
		return (errno == EMFILE || errno == ENFILE ? 0 : UINT64_MAX);
	len = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[len > 0 ? len : 0] = '\0';
	if ((second = strchr(text, ' ')) == NULL)
		return (UINT64_MAX);
	return (strtoull(second, NULL, 10) * getpagesize());
}

/* A child's pid is safe to use: it stays ours until we reap it. */
static void
launcher_patrol(void)
{
	struct child *child;
	clockid_t clock;
	uint64_t cpu_ns;

	LIST_FOREACH(child, &children, entry) {
		if (!child->watched)
			continue;
		if ((errno = clock_getcpuclockid(child->pid, &clock)) != 0)
			fatal("clock_getcpuclockid");
		/* One that has not run has not grown. */
		if ((cpu_ns = launcher_nanoseconds(clock)) == child->cpu_ns)
			continue;
		child->cpu_ns = cpu_ns;
		if (cpu_ns / 1000000 >= child->budget.cpu_ms)
			launcher_kill(child, WATCHDOG_CPU);
		else if (launcher_resident(child->pid) >
		    child->budget.memory + MEMORY_SLACK)
			launcher_kill(child, WATCHDOG_MEMORY);
	}
}

int
main(int argc, char *argv[])
{
	struct pollfd pfd[] = { { CHANNEL_FD, 0, 0 }, { -1, POLLIN, 0 } };
	char fault[FAILURE_MAX];
	uint64_t now, patrolled = 0;
	sigset_t sigchld;

	if (argc != 2 || fcntl(PROGRAM_FD, F_GETFD) == -1)
		fatalx("the launcher is for brokerd to start");
	log_init(LOG_TO_PARENT, "launcher");
	cell.namespaces = strcmp(argv[1], "no-namespaces") != 0;
	cell.program = PROGRAM_FD;
	confine_name_ids(&cell);
	if (geteuid() == 0)
		fatalx("refusing to run as root");
	if ((cell.proc = open("/proc", O_PATH | O_DIRECTORY)) == -1)
		fatal("/proc");
	if ((cell.launcher = syscall(SYS_pidfd_open, getpid(), 0)) == -1)
		fatal("pidfd_open (Linux 5.9 or later is needed)");
	if (sigemptyset(&sigchld) == -1 || sigaddset(&sigchld, SIGCHLD) == -1 ||
	    sigprocmask(SIG_SETMASK, &sigchld, NULL) == -1 ||
	    (pfd[1].fd = signalfd(-1, &sigchld, 0)) == -1)
		fatal("signalfd");
	if (prctl(PR_SET_NAME, "launcher", 0, 0, 0) == -1)
		fatal("prctl");
	imsgbuf_init(&frontend, CHANNEL_FD);

	if (confine_take(confine_launcher_steps, &cell, fault) == -1)
		fatalx("%s", fault);

	for (;;) {
		pfd[0].events = POLLIN;
		if (imsgbuf_queuelen(&frontend) > 0)
			pfd[0].events |= POLLOUT;
		if (poll(pfd, nitems(pfd),
			watching > 0 ? WATCH_INTERVAL_MS : -1) == -1)
			fatal("poll");
		if (pfd[1].revents != 0)
			launcher_reap(pfd[1].fd);
		if (pfd[0].revents & ~POLLOUT)
			launcher_read();
		now = launcher_nanoseconds(CLOCK_MONOTONIC) / 1000000;
		if (now - patrolled >= WATCH_INTERVAL_MS) {
			launcher_patrol();
			patrolled = now;
		}
		launcher_write();
	}
}
