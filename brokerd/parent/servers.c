/*
 * Starts and restarts a keeper for each tool server, and hands the frontend
 * its pipes.  Parent.
 */

#include <sys/mman.h>
#include <sys/wait.h>

#include <bsd/string.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "log.h"
#include "mcp.h"
#include "servers_file.h"
#include "keeper.h"
#include "parent.h"

#define BACKOFF_FIRST_MS 100
#define BACKOFF_MOST_MS 30000
#define HEALTHY_US 30000000 /* a life after which the back-off starts anew */
#define STOP_PATIENCE_MS (8ULL * KEEPER_PATIENCE_MS)

struct keeper {
	TAILQ_ENTRY(keeper) link;
	struct mcp_entry *entry;
	uint32_t id, life;
	pid_t pid;
	enum {
		KEEPER_NEW,
		KEEPER_DECLARED, /* to the frontend */
		KEEPER_REMOVED,	 /* by a reload */
		KEEPER_RETIRED,	 /* and the frontend knows */
		KEEPER_RELEASED	 /* and has no more use for it */
	} state;
	int stopping;
	uint64_t started_us, backoff_ms;
	struct event timer; /* to start it, or if it runs to kill it */
};

static TAILQ_HEAD(, keeper) keepers = TAILQ_HEAD_INITIALIZER(keepers);
static struct mcp_entries loaded = TAILQ_HEAD_INITIALIZER(loaded);
static int keeper_verbosity;

/* Whom the servers run as, and the variables that the official SDK passes. */
static int
mcp_parent_common(const struct config *config, struct buf *common)
{
	static const char *const passed[] = { "PATH", "TERM", "HOME", "LOGNAME",
		"SHELL", "USER" };
	const char *user = config->servers_user, *value;
	struct passwd *pw =
	    *user == '\0' ? getpwuid(geteuid()) : getpwnam(user);
	size_t count = nitems(passed), i;

	if (*user == '\0' && geteuid() == 0 && config->mode == MODE_DAEMON)
		return (config_fail("servers file: a daemon started as root "
				    "needs the user that the servers run as"));
	if (*user != '\0' && pw == NULL)
		return (config_fail("servers file: unknown user '%s'", user));
	if (pw != NULL && strcmp(pw->pw_name, BROKERD_USER) == 0)
		return (config_fail("servers file: servers may not run as %s; "
				    "start as root, and name another user",
		    BROKERD_USER));
	if (pw != NULL && pw->pw_uid != geteuid()) {
		if (geteuid() != 0)
			return (config_fail("servers file: only root can run "
					    "servers as '%s'",
			    user));
		mcp_file_add(common, TAG_USER, "%s", user);
		mcp_file_add(common, TAG_VARIABLE, "HOME=%s", pw->pw_dir);
		mcp_file_add(common, TAG_VARIABLE, "LOGNAME=%s", user);
		mcp_file_add(common, TAG_VARIABLE, "SHELL=%s", pw->pw_shell);
		mcp_file_add(common, TAG_VARIABLE, "USER=%s", user);
		count = 2;
	}
	for (i = 0; i < count; i++)
		if ((value = getenv(passed[i])) != NULL)
			mcp_file_add(common, TAG_VARIABLE, "%s=%s", passed[i],
			    value);
	mcp_file_add(common, TAG_MESSAGE, "%" PRIu64,
	    config->limits.value[LIMIT_MESSAGE]);
	return (common->failed ? config_fail("out of memory") : 0);
}

/* An entry may reach brokerd through a script, and so start it without end. */
static int
mcp_parent_is_nested(void)
{
	char path[64], name[sizeof(KEEPER_NAME)];
	ssize_t n;
	int fd;

	(void)snprintf(path, sizeof(path), "/proc/%d/cmdline", getsid(0));
	if ((fd = open(path, O_RDONLY | O_CLOEXEC)) == -1)
		return (0);
	n = read(fd, name, sizeof(name));
	close(fd);
	return (n == sizeof(name) && memcmp(name, KEEPER_NAME, n) == 0);
}

int
mcp_parent_load(const struct config *config)
{
	const char *path = config->servers_file;
	struct buf text = { 0 }, common = { 0 };
	struct mcp_entry *entry;
	int result = -1;

	while ((entry = TAILQ_FIRST(&loaded)) != NULL) {
		TAILQ_REMOVE(&loaded, entry, entry);
		mcp_file_free(entry);
	}
	if (*path == '\0')
		return (0);
	if (mcp_parent_is_nested())
		return (config_fail("%s: brokerd is among its own servers; "
				    "mark that entry \"disabled\"",
		    path));
	if (mcp_parent_common(config, &common) == 0 &&
	    config_read_file(NULL, path, 0, &text) == 0)
		result = mcp_file_parse(path, buf_peek(&text),
		    buf_peek(&common), &loaded);
	TAILQ_FOREACH(entry, &loaded, entry)
		if (result == 0 && *entry->fault != '\0')
			log_warnx("server %s failed: %s", entry->name,
			    entry->fault);
	buf_free(&text);
	buf_free(&common);
	return (result);
}

static void
mcp_parent_tell(const struct keeper *keeper, int kind, int fd,
    const char *fault)
{
	struct mcp_notice notice = { .kind = kind, .life = keeper->life };

	(void)strlcpy(notice.name, keeper->entry->name, sizeof(notice.name));
	(void)strlcpy(notice.fault, fault, sizeof(notice.fault));
	channel_send(&parent_frontend, IMSG_SERVER, keeper->id, fd, &notice,
	    sizeof(notice));
}

/* It has no process now: starts it again in a while, or forgets it. */
static void
mcp_parent_ended(struct keeper *keeper)
{
	keeper->pid = keeper->stopping = 0;
	event_del(&keeper->timer);
	if (keeper->state == KEEPER_RELEASED) {
		TAILQ_REMOVE(&keepers, keeper, link);
		mcp_file_free(keeper->entry);
		free(keeper);
		return;
	}
	if (keeper->backoff_ms == 0 ||
	    loop_now_us() - keeper->started_us > HEALTHY_US)
		keeper->backoff_ms = BACKOFF_FIRST_MS;
	else if ((keeper->backoff_ms *= 2) > BACKOFF_MOST_MS)
		keeper->backoff_ms = BACKOFF_MOST_MS;
	loop_after(&keeper->timer, keeper->backoff_ms);
}

/* The recipe goes by descriptor, so that no secret is on a command line. */
static void
mcp_parent_start(struct keeper *keeper)
{
	char parent[16], target[16], verbosity[16];
	char *argv[] = { KEEPER_NAME, parent, target, verbosity, NULL };
	struct span recipe = buf_peek(&keeper->entry->recipe);
	int in[2] = { -1, -1 }, out[2] = { -1, -1 }, file, i;
	pid_t pid = -1;

	(void)snprintf(parent, sizeof(parent), "%d", getpid());
	(void)snprintf(target, sizeof(target), "%d", log_gettarget());
	(void)snprintf(verbosity, sizeof(verbosity), "%d", keeper_verbosity);
	keeper->life++;
	keeper->started_us = loop_now_us();
	if ((file = memfd_create("recipe", MFD_CLOEXEC)) != -1 &&
	    write(file, recipe.p, recipe.len) == (ssize_t)recipe.len &&
	    pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0 &&
	    fcntl(in[1], F_SETFL, O_NONBLOCK) == 0 &&
	    fcntl(out[0], F_SETFL, O_NONBLOCK) == 0)
		pid = spawn(parent_self, argv,
		    (int[]){ in[0], out[1], STDERR_FILENO, file, out[0] },
		    KEEPER_SINK_FD + 1, NULL);
	if (pid == -1) {
		mcp_parent_tell(keeper, NOTICE_STDOUT, -1, strerror(errno));
		mcp_parent_ended(keeper);
	} else {
		keeper->pid = pid;
		mcp_parent_tell(keeper, NOTICE_STDIN, in[1], "");
		mcp_parent_tell(keeper, NOTICE_STDOUT, out[0], "");
		in[1] = out[0] = -1;
	}
	for (i = 0; i < 2; i++) {
		if (in[i] != -1)
			close(in[i]);
		if (out[i] != -1)
			close(out[i]);
	}
	if (file != -1)
		close(file);
}

static void
mcp_parent_timer(int fd, short what, void *arg)
{
	struct keeper *keeper = arg;

	if (keeper->pid != 0)
		(void)kill(keeper->pid, SIGKILL);
	else if (keeper->state == KEEPER_DECLARED &&
	    *keeper->entry->fault == '\0')
		mcp_parent_start(keeper);
}

static void
mcp_parent_halt(struct keeper *keeper)
{
	if (keeper->pid == 0 || keeper->stopping)
		return;
	keeper->stopping = 1;
	(void)kill(keeper->pid, SIGTERM);
	(void)kill(keeper->pid, SIGCONT);
	loop_after(&keeper->timer, STOP_PATIENCE_MS);
}

/* It may be freed. */
static void
mcp_parent_release(struct keeper *keeper)
{
	keeper->state = KEEPER_RELEASED;
	if (keeper->pid != 0)
		mcp_parent_halt(keeper);
	else
		mcp_parent_ended(keeper);
}

/* Takes from the last load an entry that is just like this one. */
static int
mcp_parent_unchanged(const struct mcp_entry *old)
{
	struct span recipe = buf_peek(&old->recipe);
	struct mcp_entry *entry;

	TAILQ_FOREACH(entry, &loaded, entry)
		if (strcmp(entry->fault, old->fault) == 0 &&
		    buf_len(&entry->recipe) == recipe.len &&
		    memcmp(buf_peek(&entry->recipe).p, recipe.p, recipe.len) ==
			0)
			break;
	if (entry == NULL)
		return (0);
	TAILQ_REMOVE(&loaded, entry, entry);
	mcp_file_free(entry);
	return (1);
}

void
mcp_parent_commit(const struct config *config)
{
	static uint32_t last_id;
	struct keeper *keeper, *next;
	struct mcp_entry *entry;

	/* An MCP client expects its servers' words in its log. */
	keeper_verbosity = log_getverbose();
	if (config->mode == MODE_MCP && keeper_verbosity < 0)
		keeper_verbosity = 0;
	TAILQ_FOREACH_SAFE(keeper, &keepers, link, next) {
		if (keeper->state > KEEPER_DECLARED ||
		    mcp_parent_unchanged(keeper->entry))
			continue;
		if (keeper->state == KEEPER_NEW)
			mcp_parent_release(keeper);
		else
			keeper->state = KEEPER_REMOVED;
	}
	while ((entry = TAILQ_FIRST(&loaded)) != NULL) {
		if ((keeper = calloc(1, sizeof(*keeper))) == NULL)
			fatal("calloc");
		TAILQ_REMOVE(&loaded, entry, entry);
		keeper->entry = entry;
		keeper->id = ++last_id;
		loop_timer(&keeper->timer, mcp_parent_timer, keeper);
		TAILQ_INSERT_TAIL(&keepers, keeper, link);
	}
}

/* Servers start from a timer, and so after the configuration's commit. */
void
mcp_parent_attach(int fresh)
{
	struct keeper *keeper, *next;

	TAILQ_FOREACH_SAFE(keeper, &keepers, link, next) {
		if (fresh && keeper->state > KEEPER_DECLARED) {
			mcp_parent_release(keeper);
			continue;
		}
		if (fresh) /* its pipes went with the old frontend */
			mcp_parent_halt(keeper);
		if (fresh || keeper->state == KEEPER_NEW) {
			keeper->state = KEEPER_DECLARED;
			mcp_parent_tell(keeper, NOTICE_DECLARE, -1,
			    keeper->entry->fault);
		} else if (keeper->state == KEEPER_REMOVED) {
			keeper->state = KEEPER_RETIRED;
			mcp_parent_tell(keeper, NOTICE_RETIRE, -1, "");
		}
		keeper->backoff_ms = 0;
		if (keeper->pid == 0)
			loop_soon(&keeper->timer);
	}
}

/* The frontend can have a server ended, and no more. */
int
mcp_parent_imsg(void *arg, struct imsg *imsg)
{
	struct mcp_notice notice;
	struct keeper *keeper;

	TAILQ_FOREACH(keeper, &keepers, link)
		if (keeper->id == imsg->hdr.id)
			break;
	if (keeper == NULL ||
	    imsg_get_data(imsg, &notice, sizeof(notice)) == -1)
		return (-1);
	if (notice.kind == NOTICE_RELEASE && keeper->state == KEEPER_RETIRED)
		mcp_parent_release(keeper);
	else if (notice.kind != NOTICE_STOP)
		return (-1);
	else if (notice.life == keeper->life)
		mcp_parent_halt(keeper);
	return (0);
}

/* A keeper that was killed has left its process group behind. */
static void
mcp_parent_sweep(pid_t pid, int status)
{
	if (WIFSIGNALED(status))
		(void)kill(-pid, SIGKILL);
}

void
mcp_parent_reaped(pid_t pid, int status)
{
	struct keeper *keeper;

	TAILQ_FOREACH(keeper, &keepers, link)
		if (keeper->pid == pid) {
			mcp_parent_sweep(pid, status);
			mcp_parent_ended(keeper);
			return;
		}
}

/* The frontend's log may quote a server, and cannot know its secrets. */
void
mcp_parent_mask(char *line)
{
	const struct keeper *keeper;

	TAILQ_FOREACH(keeper, &keepers, link)
		mcp_file_mask(buf_peek(&keeper->entry->recipe), line);
}

/* Returns when the servers are gone. */
void
mcp_parent_stop(void)
{
	uint64_t end = loop_now_us() + STOP_PATIENCE_MS * 1000;
	struct keeper *keeper;
	int status = 0;

	TAILQ_FOREACH(keeper, &keepers, link)
		mcp_parent_halt(keeper);
	TAILQ_FOREACH(keeper, &keepers, link) {
		if (keeper->pid == 0)
			continue;
		while (waitpid(keeper->pid, &status, WNOHANG) == 0) {
			if (loop_now_us() > end) {
				(void)kill(-keeper->pid, SIGKILL);
				break;
			}
			(void)usleep(2000);
		}
		mcp_parent_sweep(keeper->pid, status);
	}
}

/* The interface of servers.h, until the adapters take over. */
#include "servers.h"

void
servers_init(int log_socket)
{
}

int
servers_load(const struct config *config, const char *file)
{
	return (mcp_parent_load(config));
}

void
servers_commit(const struct config *config)
{
	mcp_parent_commit(config);
}

void
servers_declare(int fresh)
{
	mcp_parent_attach(fresh);
}

int
servers_on_start(void *arg, struct imsg *imsg)
{
	return (-1);
}

int
servers_on_stop(void *arg, struct imsg *imsg)
{
	return (-1);
}

int
servers_on_release(void *arg, struct imsg *imsg)
{
	return (-1);
}

void
servers_reaped(pid_t pid, int status)
{
	mcp_parent_reaped(pid, status);
}

void
servers_mask(char *line)
{
	mcp_parent_mask(line);
}

void
servers_stop(void)
{
	mcp_parent_stop();
}

void
keeper_main(int argc, char *argv[])
{
	mcp_main(argc, argv);
	_exit(1);
}
