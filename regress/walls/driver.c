/*
 * usage: driver probe|sweep stand-in [wall ...]
 *
 * Sets out canaries, listeners and a process of its own, raises the named walls
 * with the launcher's steps, and prints how each probe of a stand-in ended.
 */

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "buf.h"
#include "confine.h"
#include "probe.h"

#define NOBODY 65534
#define CHECK(call) ((call) == -1 ? err(1, "%s", #call) : (void)0)
#define PATH_OF(array, name) \
	(void)snprintf(array, sizeof(array), "%s/%s", directory, name)

static const char *const wall_names[] = { [WALL_NAMESPACES] = "namespaces",
	[WALL_PROCESS] = "process",
	[WALL_LIMITS] = "limits",
	[WALL_LANDLOCK] = "landlock",
	[WALL_SECCOMP] = "seccomp" };

#define LAUNCHER_WALLS \
	(1 << WALL_NAMESPACES | 1 << WALL_PROCESS | 1 << WALL_LIMITS)

static struct order order;
static struct cell cell;

static unsigned int
wall_bit(const char *name)
{
	size_t i;

	for (i = 0; i < nitems(wall_names); i++)
		if (wall_names[i] != NULL && strcmp(name, wall_names[i]) == 0)
			return (1U << i);
	errx(1, "there is no wall called %s", name);
}

static void
listen_at(int type, void *address, socklen_t len)
{
	struct sockaddr *at = address;
	int fd;

	CHECK(fd = socket(at->sa_family, type | SOCK_CLOEXEC, 0));
	CHECK(bind(fd, at, len));
	CHECK(getsockname(fd, at, &len));
	if (type == SOCK_STREAM)
		CHECK(listen(fd, 8));
}

static void
set_out_files(void)
{
	/* Not in the test's own directory, which "nobody" may not reach. */
	char directory[] = "/tmp/walls.XXXXXX";
	off_t offset = 0;
	int fd;

	if (mkdtemp(directory) == NULL)
		err(1, "%s", directory);
	PATH_OF(order.directory, "");
	PATH_OF(order.file, "file");
	PATH_OF(order.new_file, "new");
	PATH_OF(order.program, "program");
	PATH_OF(order.named.sun_path, "socket");
	memcpy(order.abstract.sun_path + 1, directory, sizeof(directory));

	CHECK(fd = creat(order.file, 0600));
	CHECK(write(fd, CANARY, strlen(CANARY)));
	CHECK(close(fd));
	CHECK(fd = creat(order.program, 0700));
	CHECK(sendfile(fd, cell.program, &offset, 1 << 30));
	CHECK(close(fd));
}

static void
set_out_sockets(void)
{
	int pair[2];

	order.tcp.sin_family = AF_INET;
	order.tcp.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	order.udp = order.tcp;
	order.abstract.sun_family = order.named.sun_family = AF_UNIX;
	listen_at(SOCK_STREAM, &order.tcp, sizeof(order.tcp));
	listen_at(SOCK_DGRAM, &order.udp, sizeof(order.udp));
	listen_at(SOCK_STREAM, &order.abstract, sizeof(order.abstract));
	listen_at(SOCK_STREAM, &order.named, sizeof(order.named));
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	order.descriptor = pair[0];
}

static void
set_out_victim(void)
{
	int ready[2];
	char *shared, byte;

	CHECK(order.segment = shmget(IPC_PRIVATE, sizeof(CANARY), 0600));
	CHECK((intptr_t)(shared = shmat(order.segment, NULL, 0)));
	CHECK(shmctl(order.segment, IPC_RMID, NULL));
	order.in_victim = memcpy(shared, CANARY, sizeof(CANARY));

	CHECK(pipe(ready));
	CHECK(order.victim = fork());
	if (order.victim == 0) {
		CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0));
		CHECK(prctl(PR_SET_NAME, CANARY, 0, 0, 0));
		/* For Yama, where the kernel has it. */
		(void)prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
		close(ready[1]);
		for (;;)
			pause();
	}
	close(ready[1]);
	CHECK(read(ready[0], &byte, 1));
}

static void
take_steps(const struct step *step)
{
	struct step one[2] = { 0 };
	struct failure failure;

	for (; step->name != NULL; step++) {
		one[0] = *step;
		if ((order.walls & 1 << step->wall) &&
		    confine_take(one, &cell, &failure) == -1)
			errx(PROBE_BROKEN, "%s: %s", failure.why, failure.fix);
	}
}

static _Noreturn void
become_stand_in(void)
{
	char *const argv[] = { "stand-in", NULL };

	if ((order.walls & LAUNCHER_WALLS) == LAUNCHER_WALLS)
		confine_executor(&cell);
	CHECK(dup2(cell.socket, CHANNEL_FD));
	take_steps(confine_executor_steps);
	fexecve(cell.program, argv, environ);
	err(PROBE_BROKEN, "fexecve");
}

static void
run_stand_in(const char *name)
{
	struct failure failure;
	char text[4096];
	int pair[2], pidfd, status;
	ssize_t len;
	pid_t pid;

	CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair));
	CHECK(write(pair[0], &order, sizeof(order)));
	cell.socket = pair[1];
	if ((pid = confine_clone(&cell, &pidfd, &failure)) == -1)
		errx(1, "%s: %s", failure.why, failure.fix);
	if (pid == 0)
		become_stand_in();
	close(pair[1]);
	while ((len = read(pair[0], text, sizeof(text))) > 0)
		if (order.sweep)
			CHECK(write(STDOUT_FILENO, text, len));
	CHECK(waitpid(pid, &status, 0));
	close(pair[0]);
	close(pidfd);

	if (WIFSIGNALED(status))
		dprintf(STDOUT_FILENO, "%s SIG%s\n", name,
		    sigabbrev_np(WTERMSIG(status)));
	else if (status == 0)
		dprintf(STDOUT_FILENO, "%s succeeded\n", name);
	else if (WEXITSTATUS(status) == PROBE_BROKEN)
		errx(1, "%s: the stand-in is broken", name);
	else
		dprintf(STDOUT_FILENO, "%s %s\n", name,
		    strerrorname_np(WEXITSTATUS(status)));
}

static _Noreturn void
play_launcher(void)
{
	cell.namespaces = (order.walls & 1 << WALL_NAMESPACES) != 0;
	confine_name_ids(&cell);
	cell.ceiling = (struct budget){ MEMORY_CEILING, 60000 };
	CHECK(cell.proc = open("/proc", O_PATH | O_CLOEXEC));
	CHECK(cell.launcher = syscall(SYS_pidfd_open, getpid(), 0));
	take_steps(confine_launcher_steps);

	if (order.sweep)
		run_stand_in("sweep");
	else
		for (; probes[order.probe].name != NULL; order.probe++)
			run_stand_in(probes[order.probe].name);
	exit(0);
}

int
main(int argc, char *argv[])
{
	const struct rlimit no_core = { 0, 0 };
	int i, fd, status;
	pid_t launcher;

	if (argc < 3)
		errx(1, "usage: driver probe|sweep stand-in [wall ...]");
	for (i = 3; i < argc; i++)
		order.walls |= wall_bit(argv[i]);
	order.sweep = strcmp(argv[1], "sweep") == 0;
	if (order.sweep && (order.walls & LAUNCHER_WALLS) != LAUNCHER_WALLS)
		errx(1, "a sweep needs all the launcher's walls");

	/* The first descriptor also keeps CHANNEL_FD from other uses. */
	CHECK(close_range(CHANNEL_FD, ~0U, 0));
	CHECK(fd = open(argv[2], O_RDONLY));
	CHECK(cell.program = dup2(fd, PROGRAM_FD));
	if (geteuid() == 0) {
		CHECK(setgroups(0, NULL));
		CHECK(setgid(NOBODY));
		CHECK(setuid(NOBODY));
		CHECK(prctl(PR_SET_DUMPABLE, 1, 0, 0, 0));
	}
	CHECK(setrlimit(RLIMIT_CORE, &no_core));
	CHECK(setenv(CANARY_VARIABLE, CANARY, 1));
	CHECK(uname(&order.host));
	set_out_files();
	set_out_sockets();
	set_out_victim();

	CHECK(launcher = fork());
	if (launcher == 0)
		play_launcher();
	CHECK(waitpid(launcher, &status, 0));

	CHECK(kill(order.victim, SIGKILL));
	CHECK(waitpid(order.victim, NULL, 0));
	(void)unlink(order.new_file);
	CHECK(unlink(order.file));
	CHECK(unlink(order.program));
	CHECK(unlink(order.named.sun_path));
	CHECK(rmdir(order.directory));
	return (status != 0);
}
