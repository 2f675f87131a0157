/*
 * The parent: starts and restarts the engine and the launcher, reloads, and
 * writes their log.  It reads nothing from a client or an executor.
 */

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "backoff.h"
#include "approver.h"
#include "log.h"
#include "mcp.h"
#include "parent.h"
#include "server_proto.h"
#include "servers.h"
#include "service.h"
#include "setup.h"

#define BACKOFF_FIRST_MS 50
#define BACKOFF_MOST_MS 5000
#define HEALTHY_US 10000000 /* a life after which the back-off starts anew */
#define STOP_PATIENCE_MS 10000
#define LOG_BATCH 256

struct child {
	const char *name;
	pid_t (*start)(int); /* given its end of a socket */
	pid_t pid;
	uint64_t started_us;
	struct backoff backoff;
	struct event restart;
};

static pid_t parent_start_engine(int);
static pid_t parent_start_launcher(int);

static struct child engine = { .name = "frontend",
	.start = parent_start_engine,
	.backoff = { BACKOFF_FIRST_MS, BACKOFF_MOST_MS } };
static struct child launcher = { .name = "launcher",
	.start = parent_start_launcher,
	.backoff = { BACKOFF_FIRST_MS, BACKOFF_MOST_MS } };

struct channel parent_engine;
int parent_self;
struct rlimit parent_files_limit;

static const struct config_source *source;
static const char *pid_file;
static struct setup *setup;
static struct account account;
static struct event stop_timer;
static int engine_file, launcher_file, executor_file;
static int log_pair[2], stdio_flags[2];
static int verbose, started, draining, exit_status = -1;

static void
parent_log(int fd, short what, void *arg)
{
	char line[LOG_LINE_MAX + 1];
	ssize_t n;
	int i;

	for (i = 0; i < LOG_BATCH &&
	     (n = recv(fd, line, LOG_LINE_MAX, MSG_DONTWAIT)) != -1;
	     i++) {
		line[n] = '\0';
		servers_mask(line);
		if (n >= 3 && line[0] == '<' && line[2] == '>')
			log_line(LOG_PRI(line[1]), line + 3);
		else
			log_line(LOG_ERR, line);
	}
}

static _Noreturn void
parent_exit(void)
{
	int fd;

	servers_stop();
	parent_log(log_pair[0], 0, NULL);
	/* Others may share these, as a shell does its terminal. */
	for (fd = 1; source->mode != MODE_DAEMON && fd >= 0; fd--)
		if (fcntl(fd, F_SETFL, stdio_flags[fd]) == -1)
			log_warn("fcntl");
	setup_free(setup);
	service_exit();
	log_info("exiting");
	_exit(exit_status);
}

/* A child's pid is safe to use: it stays ours until we reap it. */
static void
parent_signal_child(const struct child *child, int sig)
{
	if (child->pid != 0 && kill(child->pid, sig) == -1)
		log_warn("signalling the %s", child->name);
}

static void
parent_out_of_patience(int fd, short what, void *arg)
{
	parent_signal_child(&engine, SIGKILL);
	parent_signal_child(&launcher, SIGKILL);
}

/* The launcher follows the engine, once it has reaped its executors. */
static void
parent_stop(int status)
{
	if (exit_status == -1) {
		exit_status = status;
		channel_stop(&parent_engine);
		parent_signal_child(&engine, SIGKILL);
		loop_after(&stop_timer, STOP_PATIENCE_MS);
	}
	if (engine.pid == 0 && launcher.pid == 0)
		parent_exit();
}

static void
parent_configure(int fresh)
{
	setup_send(setup, &parent_engine);
	servers_declare(fresh);
	channel_send(&parent_engine, IMSG_COMMIT, 0, -1, NULL, 0);
}

static int
parent_reload(void)
{
	struct setup *next;

	if ((next = setup_read(source)) == NULL ||
	    setup_open(next, setup) == -1) {
		log_warnx("reload failed, the old configuration stays: %s",
		    config_fault);
		if (next != NULL)
			setup_free(next);
		return (-1);
	}
	setup_take_over(next, setup);
	setup = next;
	servers_commit(setup->config);
	parent_configure(0);
	return (0);
}

static int
parent_on_approver(void *arg, struct imsg *imsg)
{
	return (approver_start(setup->config, imsg));
}

static int
parent_on_reload(void *arg, struct imsg *imsg)
{
	const char *fault = parent_reload() == -1 ? config_fault : "";

	channel_send(&parent_engine, IMSG_RELOADED, 0, -1, fault,
	    strlen(fault));
	return (0);
}

static int
parent_on_started(void *arg, struct imsg *imsg)
{
	if (!started && source->mode == MODE_DAEMON)
		service_ready(pid_file);
	started = 1;
	return (0);
}

static void
parent_on_closed(void *arg, int error)
{
	if (error == 0)
		return;
	log_warnx("the channel to the engine: %s", strerror(error));
	parent_signal_child(&engine, SIGKILL);
}

/* clang-format off */
/* What the engine may send.  Anything else gets it killed. */
static const struct imsg_rule rules[] = {
	/* type		state	longest		handler */
	{ IMSG_STARTED,	0,	0,		parent_on_started },
	{ IMSG_RELOAD,	0,	0,		parent_on_reload },
	{ IMSG_APPROVER_START, 0, UP_TO_LIMIT,	parent_on_approver },
	{ IMSG_APPROVER_STOP, 0, 0,		approver_on_stop },
	{ IMSG_SERVER,	0,	UP_TO_LIMIT,	mcp_parent_imsg },
	{ IMSG_SERVER_START,	0,	sizeof(struct server_start), servers_on_start },
	{ IMSG_SERVER_STOP,	0,	0,	servers_on_stop },
	{ IMSG_SERVER_RELEASE,	0,	0,	servers_on_release },
};
/* clang-format on */

static const struct channel_ops engine_ops = { rules, nitems(rules),
	parent_on_closed, NULL };

static int
parent_is_pollable(int fd)
{
	struct stat st;

	return (fstat(fd, &st) == 0 &&
	    (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode)));
}

static pid_t
parent_start_engine(int theirs)
{
	int fds[] = { -1, -1, log_pair[1], theirs };
	int files = source->mode != MODE_DAEMON &&
	    !(parent_is_pollable(0) && parent_is_pollable(1));
	char *argv[] = { ENGINE_NAME, verbose ? "verbose" : "quiet",
		files ? "poll" : "epoll", NULL };

	return (spawn(engine_file, argv, fds, nitems(fds), &account));
}

static pid_t
parent_start_launcher(int theirs)
{
	int fds[] = { -1, -1, log_pair[1], theirs, executor_file };
	char *argv[] = { "launcher",
		setup->config->namespaces ? "namespaces" : "no-namespaces",
		NULL };

	return (spawn(launcher_file, argv, fds, nitems(fds), &account));
}

static void
parent_greet_engine(int ours)
{
	int fd;

	if (channel_open(&parent_engine, ours, &engine_ops, NULL) == -1)
		parent_on_closed(NULL, ENOMEM);
	imsgbuf_set_maxsize(&parent_engine.ibuf, (64 << 20) + CONFIG_PATH_MAX);
	parent_configure(1);
	for (fd = 0; source->mode != MODE_DAEMON && fd <= 1; fd++)
		channel_send(&parent_engine, IMSG_STDIO, fd,
		    fcntl(fd, F_DUPFD_CLOEXEC, 0), NULL, 0);
	if (launcher.pid == 0)
		loop_soon(&launcher.restart);
}

static void
parent_back_off(struct child *child)
{
	if (loop_now_us() - child->started_us > HEALTHY_US)
		backoff_reset(&child->backoff);
	loop_after(&child->restart, backoff_next(&child->backoff));
}

static void
parent_start(int fd, short what, void *arg)
{
	struct child *child = arg;
	int pair[2] = { -1, -1 };
	pid_t pid = -1;

	if (exit_status != -1 || child->pid != 0 ||
	    (child == &launcher && engine.pid == 0))
		return;
	child->started_us = loop_now_us();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0,
		pair) == 0)
		pid = child->start(pair[1]);
	if (pid == -1) {
		log_warn("cannot start the %s", child->name);
		if (pair[0] != -1) {
			close(pair[0]);
			close(pair[1]);
		}
		if (!started)
			parent_stop(1);
		parent_back_off(child);
		return;
	}
	close(pair[1]);
	child->pid = pid;
	if (child == &engine)
		parent_greet_engine(pair[0]);
	else
		channel_send(&parent_engine, IMSG_LAUNCHER, 0, pair[0], NULL,
		    0);
}

static void
parent_child_ended(struct child *child, int status)
{
	child->pid = 0;
	if (child == &engine) {
		channel_drain(&parent_engine);
		channel_close(&parent_engine);
		approver_stop_all();
	}
	parent_log(log_pair[0], 0, NULL);
	if (exit_status == -1 && WIFSIGNALED(status))
		log_warnx("the %s died of SIG%s", child->name,
		    WTERMSIG(status) < SIGRTMIN ?
			sigabbrev_np(WTERMSIG(status)) :
			"RT");
	else if (exit_status == -1 && started && status != 0)
		log_warnx("the %s exited with status %d", child->name,
		    WEXITSTATUS(status));

	if (exit_status != -1 || (!started && status != 0))
		parent_stop(1);
	else if (child == &engine && (draining || source->mode != MODE_DAEMON))
		parent_stop(status != 0);
	else
		parent_back_off(child);
}

static void
parent_reap(void)
{
	struct child *child;
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
		child = pid == engine.pid ? &engine :
		    pid == launcher.pid	  ? &launcher :
					    NULL;
		if (child == NULL) {
			if (!WIFSTOPPED(status) &&
			    !approver_reaped(pid, status))
				servers_reaped(pid, status);
		} else if (WIFSTOPPED(status)) {
			log_warnx("the %s was stopped; continuing it",
			    child->name);
			parent_signal_child(child, SIGCONT);
		} else
			parent_child_ended(child, status);
	}
}

static void
parent_drain(int at_once)
{
	if (engine.pid == 0 || !started)
		parent_stop(0);
	if (!draining) {
		log_info("draining");
		if (source->mode == MODE_DAEMON)
			service_notify("STOPPING=1");
	}
	draining = 1;
	channel_send(&parent_engine, IMSG_DRAIN, at_once, -1, NULL, 0);
	loop_after(&stop_timer,
	    STOP_PATIENCE_MS +
		(at_once ? 0 : setup->config->limits.value[LIMIT_GRACE]));
}

static void
parent_signal(int sig, short what, void *arg)
{
	if (sig == SIGCHLD)
		parent_reap();
	else if (sig == SIGHUP && source->mode == MODE_DAEMON)
		(void)parent_reload();
	else
		parent_drain(sig != SIGTERM || draining);
}

static void
parent_prepare_process(void)
{
	struct rlimit files;
	sigset_t none;
	int fd;

	/* The children inherit all of this. */
	if (sigemptyset(&none) == -1 ||
	    sigprocmask(SIG_SETMASK, &none, NULL) == -1 ||
	    signal(SIGPIPE, SIG_IGN) == SIG_ERR ||
	    signal(SIGXFSZ, SIG_IGN) == SIG_ERR)
		fatal("signal");
	if (getrlimit(RLIMIT_NOFILE, &files) == -1)
		fatal("getrlimit");
	parent_files_limit = files;
	files.rlim_cur = files.rlim_max;
	if (setrlimit(RLIMIT_NOFILE, &files) == -1)
		fatal("setrlimit");
	for (fd = 0; source->mode != MODE_DAEMON && fd <= 1; fd++)
		if ((stdio_flags[fd] = fcntl(fd, F_GETFL)) == -1 ||
		    fcntl(fd, F_SETFL, stdio_flags[fd] | O_NONBLOCK) == -1)
			fatal("fcntl");
}

void
parent_main(const struct config_source *from, int foreground, int verbosity,
    const char *pid_path)
{
	static const int signals[] = { SIGCHLD, SIGHUP, SIGINT, SIGTERM };
	static struct event on_signal[nitems(signals)], on_log;
	size_t i;

	source = from;
	verbose = verbosity;
	pid_file = pid_path;
	if ((setup = setup_read(source)) == NULL)
		fatalx("%s", config_fault);
	if (spawn_account(&account) == -1)
		fatalx("no account to run as; add the user %s", BROKERD_USER);
	if ((parent_self = spawn_open_self()) == -1)
		fatal("/proc/self/exe");
	engine_file = spawn_open_helper("engine");
	launcher_file = spawn_open_helper("launcher");
	executor_file = spawn_open_helper("executor");
	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0,
		log_pair) == -1)
		fatal("socketpair");
	if (!foreground)
		service_detach();
	if (setup_open(setup, NULL) == -1) {
		setup_free(setup);
		fatalx("%s", config_fault);
	}
	if (!setup->config->namespaces)
		log_warnx("namespaces no: executors run without that wall");
	parent_prepare_process();
	servers_init(log_pair[1]);

	loop_init(0);
	for (i = 0; i < nitems(signals); i++) {
		loop_event(&on_signal[i], signals[i], EV_SIGNAL | EV_PERSIST,
		    parent_signal, NULL);
		if (event_add(&on_signal[i], NULL) == -1)
			fatalx("event_add");
	}
	loop_event(&on_log, log_pair[0], EV_READ | EV_PERSIST, parent_log,
	    NULL);
	if (event_add(&on_log, NULL) == -1)
		fatalx("event_add");
	loop_timer(&stop_timer, parent_out_of_patience, NULL);
	loop_timer(&engine.restart, parent_start, &engine);
	loop_timer(&launcher.restart, parent_start, &launcher);
	servers_commit(setup->config);
	loop_soon(&engine.restart);
	event_base_dispatch(loop);
	fatalx("the event loop failed");
}
