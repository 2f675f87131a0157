/*
 * The keeper: brokerd, started anew for one tool server.  It runs the command,
 * logs its standard error, and ends all its descendants when the server exits
 * or brokerd does.  For a remote server it becomes the bridge instead.
 */

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "brokerd.h"
#include "log.h"
#include "mcp.h"
#include "servers_file.h"
#include "keeper.h"

#define LAST_WORDS 16 /* lines, for a quiet log to show after a failure */
#define LINES_A_MINUTE 600
#define STDERR_LINE_MAX 16384

static struct span recipe;
static pid_t server; /* 0 once it is reaped */
static int server_status, told_to_stop;
static int signal_fd, stderr_fd;
static char last_words[LAST_WORDS][LOG_LINE_MAX];
static size_t nlines;

/* Tells the frontend why the server is gone, and exits. */
void
mcp_keeper_fail(const char *format, ...)
{
	char why[MCP_FAULT_MAX];
	struct buf line = { 0 };
	va_list ap;

	va_start(ap, format);
	(void)vsnprintf(why, sizeof(why), format, ap);
	va_end(ap);
	mcp_wire_failed(&line, 0, 0, why);
	(void)mcp_wire_write(STDOUT_FILENO, &line);
	_exit(1);
}

/* Logs a line of the server's, without the values that its entry gave it. */
static void
mcp_keeper_log(struct span line)
{
	static time_t minute;
	static int logged;
	static char text[STDERR_LINE_MAX + 1];
	struct pollfd log = { STDERR_FILENO, POLLOUT, 0 };

	if (time(NULL) / 60 != minute) {
		minute = time(NULL) / 60;
		logged = 0;
	}
	/* A log that nobody reads must not hold up the end. */
	if (logged > LINES_A_MINUTE || poll(&log, 1, 0) != 1)
		return;
	if (logged++ == LINES_A_MINUTE) {
		log_info("too many lines; no more are logged this minute");
		return;
	}
	*(char *)mempcpy(text, line.p, line.len) = '\0';
	mcp_file_mask(recipe, text);
	log_info("%s", text);
	(void)snprintf(last_words[nlines++ % LAST_WORDS], LOG_LINE_MAX, "%.*s",
	    LOG_LINE_MAX - 1, text);
}

/* Reads once from the server's standard error.  Returns 1 if there was any. */
static int
mcp_keeper_read(void)
{
	static struct buf in;
	static size_t searched;
	static int too_long;
	struct span line;
	char data[4096];
	ssize_t n;
	int got;

	if ((n = read(stderr_fd, data, sizeof(data))) == -1)
		return (0);
	buf_add(&in, data, n);
	while ((got = mcp_wire_line(&in, &searched, STDERR_LINE_MAX, n == 0,
		    &line)) != 0) {
		if (got == -1) {
			buf_drain(&in, line.len - 1);
			searched = 0;
		} else
			mcp_keeper_log(too_long ? SPAN("(a long line)") : line);
		too_long = got == -1;
	}
	if (n == 0) {
		close(stderr_fd);
		stderr_fd = -1;
	}
	return (n > 0);
}

/* Waits for something to happen.  Returns 0 if no descendant is left. */
static int
mcp_keeper_step(int ms)
{
	struct pollfd fds[] = { { signal_fd, POLLIN, 0 },
		{ stderr_fd, POLLIN, 0 } };
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	(void)poll(fds, nitems(fds), ms);
	(void)mcp_keeper_read();
	while (read(signal_fd, &info, sizeof(info)) == sizeof(info))
		told_to_stop |= info.ssi_signo == SIGTERM;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == server) {
			server = 0;
			server_status = status;
		}
	return (pid == 0);
}

/* Every orphan becomes our child, even one that has left the session. */
static void
mcp_keeper_kill_children(void)
{
	char path[sizeof("/proc//stat") + NAME_MAX], stat[512], *name_end;
	struct dirent *entry;
	DIR *proc;
	ssize_t n;
	long pid;
	int fd;

	if ((proc = opendir("/proc")) == NULL)
		return;
	while ((entry = readdir(proc)) != NULL) {
		(void)snprintf(path, sizeof(path), "/proc/%s/stat",
		    entry->d_name);
		if ((pid = strtol(entry->d_name, NULL, 10)) <= 0 ||
		    (fd = open(path, O_RDONLY)) == -1)
			continue;
		n = read(fd, stat, sizeof(stat) - 1);
		close(fd);
		stat[n < 0 ? 0 : n] = '\0';
		if ((name_end = strrchr(stat, ')')) != NULL &&
		    strlen(name_end) > strlen(") S ") &&
		    strtol(name_end + strlen(") S "), NULL, 10) == getpid())
			(void)kill(pid, SIGKILL);
	}
	closedir(proc);
}

/* Waits for the end of the server, or of all; with "force", kills meanwhile. */
static int
mcp_keeper_wait(int all, int force)
{
	uint64_t end = loop_now_us() + KEEPER_PATIENCE_MS * 1000;
	int left = mcp_keeper_step(0);

	while (left && (all || server != 0) && loop_now_us() < end) {
		if (force)
			mcp_keeper_kill_children();
		left = mcp_keeper_step(10);
	}
	return (left);
}

static _Noreturn void
mcp_keeper_exec(int error_pipe, pid_t keeper)
{
	const char *label = mcp_file_next(recipe, TAG_LABEL, NULL), *p = NULL;
	struct buf argv = { 0 };
	sigset_t none;
	char **args;

	do {
		p = mcp_file_next(recipe, TAG_ARGUMENT, p);
		buf_add(&argv, &p, sizeof(p));
	} while (p != NULL);
	sigemptyset(&none);
	if (argv.failed || dup2(error_pipe, STDERR_FILENO) == -1 ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL) == -1 || getppid() != keeper ||
	    signal(SIGPIPE, SIG_DFL) == SIG_ERR ||
	    signal(SIGXFSZ, SIG_DFL) == SIG_ERR ||
	    sigprocmask(SIG_SETMASK, &none, NULL) == -1)
		mcp_keeper_fail("cannot start it: %s", strerror(errno));
	if ((p = mcp_file_next(recipe, TAG_DIRECTORY, NULL)) != NULL &&
	    chdir(p) == -1)
		mcp_keeper_fail("cannot enter its \"cwd\": %s",
		    strerror(errno));
	args = (char **)argv.data;
	execvp(args[0], args);
	mcp_keeper_fail("cannot run %s: %s; %s", label, strerror(errno),
	    strchr(label, ' ') != NULL ?
		"\"command\" is the program alone, and the rest goes in \"args\"" :
		"install it, or give its whole path as \"command\"");
}

static _Noreturn void
mcp_keeper_run(void)
{
	pid_t keeper = getpid();
	int error_pipe[2], crashed, left, i;
	sigset_t all;

	/* The sink spares a server that is being stopped a broken pipe. */
	sigfillset(&all);
	if (fcntl(KEEPER_SINK_FD, F_SETFD, FD_CLOEXEC) == -1 ||
	    sigprocmask(SIG_SETMASK, &all, NULL) == -1 ||
	    (signal_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK)) ==
		-1 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1) == -1 ||
	    pipe2(error_pipe, O_CLOEXEC) == -1 ||
	    fcntl(error_pipe[0], F_SETFL, O_NONBLOCK) == -1 ||
	    (server = fork()) == -1)
		mcp_keeper_fail("cannot start it: %s", strerror(errno));
	if (server == 0)
		mcp_keeper_exec(error_pipe[1], keeper);
	close(error_pipe[1]);
	stderr_fd = error_pipe[0];

	while (server != 0 && !told_to_stop)
		(void)mcp_keeper_step(-1);
	crashed = server_status != 0 && !told_to_stop;

	/* The frontend has closed the server's input, which asks it to exit. */
	if ((left = mcp_keeper_wait(0, 0))) {
		(void)kill(0, SIGTERM);
		left = mcp_keeper_wait(1, 0) && mcp_keeper_wait(1, 1);
	}
	for (i = 0; i < 16 && mcp_keeper_read(); i++)
		continue;
	if (left)
		(void)kill(0, SIGKILL);
	/* Whatever is stuck from here on, the alarm ends it. */
	sigdelset(&all, SIGALRM);
	(void)sigprocmask(SIG_SETMASK, &all, NULL);
	alarm(2);
	close(KEEPER_SINK_FD);
	for (i = 0; crashed && log_getverbose() < 0 && i < LAST_WORDS; i++)
		if (*last_words[(nlines + i) % LAST_WORDS] != '\0')
			log_warnx("%s", last_words[(nlines + i) % LAST_WORDS]);
	if (WIFSIGNALED(server_status))
		mcp_keeper_fail("it was killed by signal %d",
		    WTERMSIG(server_status));
	mcp_keeper_fail("it exited with status %d", WEXITSTATUS(server_status));
}

static void
mcp_keeper_become(const char *user)
{
	struct passwd *pw;

	if ((pw = getpwnam(user)) == NULL ||
	    initgroups(user, pw->pw_gid) == -1 ||
	    setresgid(pw->pw_gid, pw->pw_gid, pw->pw_gid) == -1 ||
	    setresuid(pw->pw_uid, pw->pw_uid, pw->pw_uid) == -1)
		mcp_keeper_fail("cannot become the user %s", user);
}

void
mcp_main(int argc, char *argv[])
{
	static char name[sizeof("brokerd: server ") + MCP_NAME_MAX];
	const char *p = NULL;
	struct stat st;

	if (argc != 4 || strcmp(argv[0], KEEPER_NAME) != 0)
		return;
	if (fstat(KEEPER_RECIPE_FD, &st) == -1 ||
	    (recipe.p = mmap(NULL, st.st_size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE, KEEPER_RECIPE_FD, 0)) == MAP_FAILED)
		mcp_keeper_fail("cannot read its entry: %s", strerror(errno));
	recipe.len = st.st_size;
	close(KEEPER_RECIPE_FD);
	(void)snprintf(name, sizeof(name), "brokerd: server %s",
	    mcp_file_next(recipe, TAG_NAME, NULL));
	log_init(strtol(argv[2], NULL, 10), name);
	log_setverbose(strtol(argv[3], NULL, 10));

	if ((p = mcp_file_next(recipe, TAG_USER, NULL)) != NULL)
		mcp_keeper_become(p);
	/* It leads a session, and so outlasts a kill of brokerd's group. */
	if (getsid(0) != getpid() || prctl(PR_SET_NAME, "mcp-keeper") == -1 ||
	    prctl(PR_SET_DUMPABLE, 0) == -1 ||
	    prctl(PR_SET_PDEATHSIG, SIGTERM) == -1 ||
	    getppid() != strtol(argv[1], NULL, 10) || clearenv() != 0)
		mcp_keeper_fail("cannot start it: %s", strerror(errno));
	for (p = NULL; (p = mcp_file_next(recipe, TAG_VARIABLE, p)) != NULL;)
		if (putenv((char *)p) != 0)
			mcp_keeper_fail("out of memory");

	if (mcp_file_next(recipe, TAG_URL, NULL) == NULL)
		mcp_keeper_run();
	close(KEEPER_SINK_FD);
	mcp_bridge_main(recipe);
}
