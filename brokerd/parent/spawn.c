/* Starts one of our own programs, unprivileged and bare. */

#include <sys/prctl.h>

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "brokerd.h"
#include "log.h"
#include "spawn.h"

#define SPAWN_FDS_MAX 10

int
spawn_open_self(void)
{
	return (open("/proc/self/exe", O_PATH | O_CLOEXEC));
}

/*
 * Opened once, so that an upgrade cannot mix versions and the children need no
 * access to the path.  It is found from our own file: installed, or as built.
 */
int
spawn_open_helper(const char *name)
{
	char self[PATH_MAX], path[2 * PATH_MAX], *slash;
	ssize_t len;
	int fd;

	len = readlink("/proc/self/exe", self, sizeof(self));
	if (len == -1 || (slash = memrchr(self, '/', len)) == NULL)
		fatal("/proc/self/exe");
	*slash = '\0';
	(void)snprintf(path, sizeof(path), "%s/%s/%s", self, HELPER_DIR, name);
	if ((fd = open(path, O_PATH | O_CLOEXEC)) != -1)
		return (fd);
	(void)snprintf(path, sizeof(path), "%s/%s/%s", self, name, name);
	if (errno == ENOENT && (fd = open(path, O_PATH | O_CLOEXEC)) != -1)
		return (fd);
	(void)snprintf(path, sizeof(path), "%s/../%s/%s", self, name, name);
	if (errno != ENOENT || (fd = open(path, O_PATH | O_CLOEXEC)) == -1)
		fatal("%s/%s/%s", self, HELPER_DIR, name);
	return (fd);
}

/* Whom the confined processes run as.  -1 if that would be root. */
int
spawn_account(struct account *account)
{
	const struct passwd *pw;

	*account = (struct account){ geteuid(), getegid() };
	if (account->uid != 0)
		return (0);
	if ((pw = getpwnam(BROKERD_USER)) == NULL) {
		log_warnx("no user %s; running as nobody", BROKERD_USER);
		pw = getpwnam("nobody");
	}
	if (pw == NULL || pw->pw_uid == 0 || pw->pw_gid == 0)
		return (-1);
	*account = (struct account){ pw->pw_uid, pw->pw_gid };
	return (0);
}

/* fds[i] becomes descriptor i, the program the next, and no other is left. */
static int
spawn_descriptors(int program, const int fds[], int count)
{
	int moved[SPAWN_FDS_MAX + 1], i, fd;

	for (i = 0; i <= count; i++) {
		fd = i == count ? program : fds[i];
		if (fd == -1 && (fd = open("/dev/null", O_RDWR)) == -1)
			return (-1);
		if ((moved[i] = fcntl(fd, F_DUPFD, count + 1)) == -1)
			return (-1);
	}
	for (i = 0; i <= count; i++)
		if (dup3(moved[i], i, i == count ? O_CLOEXEC : 0) == -1)
			return (-1);
	return (close_range(count + 1, ~0U, 0));
}

static int
spawn_become(const struct account *account)
{
	if (geteuid() == 0 && setgroups(0, NULL) == -1)
		return (-1);
	if (setresgid(account->gid, account->gid, account->gid) == -1)
		return (-1);
	return (setresuid(account->uid, account->uid, account->uid));
}

/*
 * By exec, so that the child has no copy of our secrets.  It has an empty
 * environment and no terminal, and dies with us.  A -1 in fds is /dev/null.
 * Without an account it keeps our ids, to change them itself.
 */
pid_t
spawn(int program, char *const argv[], const int fds[], int count,
    const struct account *account)
{
	char *const envp[] = { NULL };
	pid_t parent = getpid(), pid;

	if (count > SPAWN_FDS_MAX)
		fatalx("too many descriptors for %s", argv[0]);
	if ((pid = fork()) != 0)
		return (pid);

	if (setsid() == -1)
		fatal("setsid");
	if (account != NULL && spawn_become(account) == -1)
		fatal("cannot become uid %u for %s", account->uid, argv[0]);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == -1 ||
	    getppid() != parent)
		_exit(1);
	if (spawn_descriptors(program, fds, count) == 0)
		fexecve(count, argv, envp);
	fatal("cannot start %s", argv[0]);
}
