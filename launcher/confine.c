/*
 * The walls that the launcher raises, as lists of named steps: once around
 * itself, and in each child before it becomes an executor.
 */

#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <linux/capability.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "confine.h"
#include "imsg.h"

/* Lua's 200 levels of C calls need about 1M. */
#define STACK_LIMIT (8 << 20)
#define HOST_NAME "sandbox"

/* The fix for each way in which hosts refuse namespaces. */
static const char *
confine_fix(int error, int creating)
{
	if (error == ENOSPC)
		return ("the host's quota of namespaces is zero or used up; "
			"raise the sysctls user.max_user_namespaces and "
			"user.max_*_namespaces");
	if (error == EINVAL || error == ENOSYS)
		return ("this kernel lacks a kind of namespace; use one that "
			"has CONFIG_USER_NS and the other six");
	if (error != EPERM && error != EACCES)
		return (NULL);
	if (creating && error == EPERM)
		return (
		    "user namespaces are forbidden here; in Docker use "
		    "brokerd's seccomp profile, under systemd drop "
		    "RestrictNamespaces, leave any chroot, or set the sysctl "
		    "kernel.unprivileged_userns_clone=1");
	return ("a security module restricts user namespaces, as AppArmor "
		"does on Ubuntu 24.04; load brokerd's AppArmor profile");
}

/* Describes the step that has just set errno, and returns -1. */
int
confine_fail(struct failure *failure, const char *wall, const char *step,
    const char *fix)
{
	int error = errno;

	*failure = (struct failure){ 0 };
	(void)snprintf(failure->wall, sizeof(failure->wall), "%s", wall);
	(void)snprintf(failure->why, sizeof(failure->why), "cannot %s: %s",
	    step, strerror(error));
	(void)snprintf(failure->fix, sizeof(failure->fix), "%s", fix);
	return (-1);
}

static int
confine_fail_namespaces(struct failure *failure, const char *step, int creating)
{
	const char *fix = confine_fix(errno, creating);

	(void)confine_fail(failure, "namespaces", step, "");
	if (fix != NULL)
		(void)snprintf(failure->fix, sizeof(failure->fix),
		    "%s; or give up this wall with 'namespaces no'", fix);
	return (-1);
}

static int
confine_write(const struct cell *cell, const char *path, const char *text)
{
	ssize_t len = strlen(text), written;
	int fd;

	if ((fd = openat(cell->proc, path, O_WRONLY | O_CLOEXEC)) == -1)
		return (-1);
	written = write(fd, text, len);
	if (close(fd) == -1 || written != len)
		return (-1);
	return (0);
}

static int
confine_unshare_user(struct cell *cell)
{
	return (unshare(CLONE_NEWUSER));
}

/* The id keeps its number, which is not 0, so exec grants no capability. */
void
confine_name_ids(struct cell *cell)
{
	(void)snprintf(cell->uid_map, sizeof(cell->uid_map), "%u %u 1",
	    geteuid(), geteuid());
	(void)snprintf(cell->gid_map, sizeof(cell->gid_map), "%u %u 1",
	    getegid(), getegid());
}

/* Namespaces below inherit this.  Without it the kernel refuses a gid_map. */
static int
confine_deny_setgroups(struct cell *cell)
{
	return (confine_write(cell, "self/setgroups", "deny"));
}

static int
confine_map_ids(struct cell *cell)
{
	if (confine_write(cell, "self/uid_map", cell->uid_map) == -1)
		return (-1);
	return (confine_write(cell, "self/gid_map", cell->gid_map));
}

/*
 * Done once, in the launcher.  An executor's own mount namespace is a copy of
 * this one mount, whose flags the kernel locks; so no run pays for the host's
 * mount table or for an unmount.  Any directory would do as the mount point.
 */
static int
confine_empty_root(struct cell *cell)
{
	if (unshare(CLONE_NEWNS) == -1 ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == -1 ||
	    mount("empty", "/proc", "tmpfs",
		MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC,
		"mode=0555") == -1 ||
	    chdir("/proc") == -1 || syscall(SYS_pivot_root, ".", ".") == -1 ||
	    umount2(".", MNT_DETACH) == -1)
		return (-1);
	return (chdir("/"));
}

static int
confine_unshare_rest(struct cell *cell)
{
	return (unshare(CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWNS |
	    CLONE_NEWUTS | CLONE_NEWCGROUP));
}

static int
confine_hide_host(struct cell *cell)
{
	if (sethostname(HOST_NAME, strlen(HOST_NAME)) == -1)
		return (-1);
	return (setdomainname("", 0));
}

static int
confine_empty_bounding_set(struct cell *cell)
{
	int capability = 0;

	while (prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0)
		capability++;
	return (errno == EINVAL && capability > 0 ? 0 : -1);
}

static int
confine_drop_privilege(struct cell *cell)
{
	struct __user_cap_header_struct head = { _LINUX_CAPABILITY_VERSION_3,
		0 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capset, &head, none) == -1)
		return (-1);
	return (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
}

/* After every change of credentials, which would undo it. */
static int
confine_die_with_parent(struct cell *cell)
{
	return (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0));
}

/* No signal comes from a launcher that had died before. */
static int
confine_launcher_lives(struct cell *cell)
{
	struct pollfd launcher = { cell->launcher, POLLIN, 0 };

	errno = ESRCH;
	return (poll(&launcher, 1, 0) == 0 ? 0 : -1);
}

static int
confine_own_session(struct cell *cell)
{
	return (setsid() == -1 ? -1 : 0);
}

/* A core dump to a pipe ignores RLIMIT_CORE.  The executors inherit this. */
static int
confine_dump_no_memory(struct cell *cell)
{
	if (confine_write(cell, "self/coredump_filter", "0") == -1 &&
	    errno != ENOENT)
		return (-1);
	return (0);
}

static int
confine_first_to_die(struct cell *cell)
{
	return (confine_write(cell, "self/oom_score_adj", "1000"));
}

static int
confine_one_descriptor(struct cell *cell)
{
	/* This overwrites the child's copy of the launcher's own channel. */
	if (dup2(cell->socket, CHANNEL_FD) == -1)
		return (-1);
	cell->socket = CHANNEL_FD;
	if (close_range(0, CHANNEL_FD - 1, 0) == -1 ||
	    close_range(PROGRAM_FD + 1, ~0U, 0) == -1)
		return (-1);
	return (fcntl(cell->program, F_SETFD, FD_CLOEXEC));
}

static int
confine_set_limits(struct cell *cell)
{
	const struct {
		int resource;
		rlim_t most;
	} limits[] = {
		{ RLIMIT_AS, cell->ceiling.memory + 4 * MEMORY_SLACK },
		/* Rounded up, so that the watchdog comes first. */
		{ RLIMIT_CPU, cell->ceiling.cpu_ms / 1000 + 2 },
		{ RLIMIT_STACK, STACK_LIMIT },
		/* Descriptor 0 is for Landlock, which is brief. */
		{ RLIMIT_NOFILE, 1 },
		{ RLIMIT_FSIZE, 0 },
		{ RLIMIT_CORE, 0 },
	};
	struct rlimit limit;
	size_t i;

	for (i = 0; i < nitems(limits); i++) {
		if (getrlimit(limits[i].resource, &limit) == -1)
			return (-1);
		if (limit.rlim_max > limits[i].most)
			limit.rlim_max = limits[i].most;
		limit.rlim_cur = limit.rlim_max;
		if (setrlimit(limits[i].resource, &limit) == -1)
			return (-1);
	}
	return (0);
}

static int
confine_start(struct cell *cell)
{
	char *const argv[] = { "executor", NULL }, *const envp[] = { NULL };

	return (fexecve(cell->program, argv, envp));
}

/* clang-format off */
const struct step confine_launcher_steps[] = {
	{ "make a user namespace",	WALL_NAMESPACES, confine_unshare_user },
	{ "deny setgroups",		WALL_NAMESPACES, confine_deny_setgroups },
	{ "map the user id",		WALL_NAMESPACES, confine_map_ids },
	{ "mount an empty root",	WALL_NAMESPACES, confine_empty_root },
	{ "set coredump_filter",	WALL_LIMITS,	 confine_dump_no_memory },
	{ "drop privileges",		WALL_PROCESS,	 confine_drop_privilege },
	{ "die with brokerd",		WALL_PROCESS,	 confine_die_with_parent },
	{ NULL, 0, NULL }
};

/* After confine_clone, which makes the user and PID namespaces. */
const struct step confine_executor_steps[] = {
	{ "map the user id",		WALL_NAMESPACES, confine_map_ids },
	{ "make the namespaces",	WALL_NAMESPACES, confine_unshare_rest },
	{ "hide the host's name",	WALL_NAMESPACES, confine_hide_host },
	{ "empty the bounding set",	WALL_NAMESPACES, confine_empty_bounding_set },
	{ "drop privileges",		WALL_PROCESS,	 confine_drop_privilege },
	{ "die with the launcher",	WALL_PROCESS,	 confine_die_with_parent },
	{ "find the launcher",		WALL_PROCESS,	 confine_launcher_lives },
	{ "leave the session",		WALL_PROCESS,	 confine_own_session },
	{ "set oom_score_adj",		WALL_LIMITS,	 confine_first_to_die },
	{ "close descriptors",		WALL_PROCESS,	 confine_one_descriptor },
	{ "set resource limits",	WALL_LIMITS,	 confine_set_limits },
	{ "start the executor",		WALL_PROCESS,	 confine_start },
	{ NULL, 0, NULL }
};
/* clang-format on */

int
confine_take(const struct step *step, struct cell *cell,
    struct failure *failure)
{
	for (; step->name != NULL; step++) {
		if (step->wall == WALL_NAMESPACES && !cell->namespaces)
			continue;
		if (step->take(cell) == 0)
			continue;
		if (step->wall == WALL_NAMESPACES)
			return (confine_fail_namespaces(failure, step->name,
			    step->take == confine_unshare_user));
		return (confine_fail(failure,
		    step->wall == WALL_LIMITS ? "limits" : "privileges",
		    step->name, ""));
	}
	return (0);
}

/*
 * As fork, with a pidfd.  The slow namespaces are left to the child, so that
 * they are made on every core.  Not clone3, which Docker refuses.
 */
pid_t
confine_clone(const struct cell *cell, int *pidfd, struct failure *failure)
{
	unsigned long flags = SIGCHLD | CLONE_PIDFD;
	pid_t pid;

	if (cell->namespaces)
		flags |= CLONE_NEWUSER | CLONE_NEWPID;
	if ((pid = syscall(SYS_clone, flags, NULL, pidfd, NULL, NULL)) != -1)
		return (pid);
	if (cell->namespaces)
		return (confine_fail_namespaces(failure, "make a process", 1));
	return (confine_fail(failure, "", "make a process", ""));
}

/* The child: every step and then the executor, or a report and no executor. */
void
confine_executor(struct cell *cell)
{
	struct failure failure = { 0 };
	struct imsgbuf ibuf;

	(void)confine_take(confine_executor_steps, cell, &failure);
	imsgbuf_init(&ibuf, cell->socket);
	if (imsg_compose(&ibuf, IMSG_FAILED, 0, -1, &failure,
		sizeof(failure)) == 0)
		(void)imsgbuf_write(&ibuf);
	_exit(1);
}
