/*
 * The least that a fresh, confined process can cost: clone the executor's
 * namespaces, exec a static program that loads its filter, and wait.
 */

#include <sys/syscall.h>
#include <sys/wait.h>

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "launcher/confine.h"
#include "sample.h"

#define NAMESPACES                                                    \
	(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | \
	    CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWCGROUP)

static struct cell cell = { .namespaces = 1 };

static void
floor_once(void)
{
	char *const argv[] = { "filtered", NULL }, *const envp[] = { NULL };
	int status;
	pid_t pid;

	if ((pid = syscall(SYS_clone, NAMESPACES | SIGCHLD, NULL, NULL, NULL,
		 NULL)) == -1)
		err(1, "clone");
	if (pid == 0) {
		fexecve(cell.program, argv, envp);
		_exit(1);
	}
	if (waitpid(pid, &status, 0) == -1)
		err(1, "waitpid");
	if (status != 0)
		errx(1, "the child failed, with status %#x", status);
}

int
main(int argc, char *argv[])
{
	struct failure failure;

	if (argc != 4)
		errx(2, "usage: floor count pause program");
	confine_name_ids(&cell);
	if ((cell.program = open(argv[3], O_RDONLY | O_CLOEXEC)) == -1)
		err(1, "%s", argv[3]);
	if ((cell.proc = open("/proc", O_PATH | O_CLOEXEC)) == -1)
		err(1, "/proc");
	/* Once, or each child would pay for a copy of the host's mounts. */
	if (confine_take(confine_launcher_steps, &cell, &failure) == -1)
		errx(1, "%s: %s", failure.why, failure.fix);
	sample_loop(argv[1], argv[2], floor_once);
	return (0);
}
