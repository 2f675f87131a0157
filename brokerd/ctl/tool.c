/* brokerctl: the tools of -t, each call a shell command in its own session. */

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <bsd/sys/queue.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ctl.h"
#include "proto.h"
#include "quote.h"
#include "scan.h"

#define ERROR_TOOL (-32000)
#define READ_SIZE 65536
#define STDERR_KEPT 65536 /* the last bytes, for our own stderr */
#define STDERR_TOLD 1024  /* of those, for the program's error */

enum {
	FD_STDOUT,
	FD_STDERR,
	FD_EXIT,
	FD_COUNT
};

struct call {
	LIST_ENTRY(call) entry;
	struct buf id, text[FD_EXIT];
	pid_t pid;
	int fd[FD_COUNT];
};

static LIST_HEAD(, call) calls = LIST_HEAD_INITIALIZER(calls);
static const struct ctl_words *tools;
static size_t answer_max;
static sigset_t deadly; /* blocked while the list changes */

static void
ctl_tool_kill_all(void)
{
	struct call *call;

	LIST_FOREACH(call, &calls, entry)
		(void)kill(-call->pid, SIGKILL);
}

static void
ctl_tool_interrupted(int signo)
{
	ctl_tool_kill_all();
	(void)raise(signo);
}

static void
ctl_tool_mask(int how)
{
	if (sigprocmask(how, &deadly, NULL) == -1)
		ctl_text_die("sigprocmask: %s", strerror(errno));
}

/* Takes the name=command words, and the message limit. */
void
ctl_tool_init(const struct ctl_words *words, size_t message_max)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGQUIT,
		SIGTERM };
	struct sigaction old,
	    action = { .sa_handler = ctl_tool_interrupted,
		    .sa_flags = SA_RESETHAND };
	size_t i;

	tools = words;
	answer_max = message_max - ENVELOPE_ROOM;
	if (atexit(ctl_tool_kill_all) != 0 || sigemptyset(&deadly) == -1)
		ctl_text_die("out of memory");
	for (i = 0; i < nitems(signals); i++)
		if (sigaddset(&deadly, signals[i]) == -1 ||
		    sigaction(signals[i], NULL, &old) == -1 ||
		    (old.sa_handler != SIG_IGN &&
			sigaction(signals[i], &action, NULL) == -1))
			ctl_text_die("sigaction: %s", strerror(errno));
}

/* Adds the tools' names as a JSON array. */
void
ctl_tool_names(struct buf *out)
{
	size_t i;

	buf_puts(out, "[");
	for (i = 0; i < tools->count; i++) {
		buf_puts(out, i == 0 ? "" : ",");
		quote_text(out, tools->word[i], strcspn(tools->word[i], "="));
	}
	buf_puts(out, "]");
}

static const char *
ctl_tool_command(const char *name)
{
	size_t i, len = strlen(name);

	for (i = 0; i < tools->count; i++)
		if (strcspn(tools->word[i], "=") == len &&
		    memcmp(tools->word[i], name, len) == 0)
			return (tools->word[i] + len + 1);
	return (NULL);
}

/* Sends a result or, if "why" holds anything, an error; frees "why". */
static void
ctl_tool_answer(struct ctl_link *link, struct span id, struct span result,
    struct buf *why)
{
	struct span text = ctl_text_held(why);
	struct buf message = { 0 };

	buf_puts(&message, "{\"jsonrpc\":\"2.0\",\"id\":");
	buf_span(&message, id);
	if (text.len > 0) {
		buf_printf(&message,
		    ",\"error\":{\"code\":%d,\"message\":", ERROR_TOOL);
		quote_text(&message, text.p, text.len);
		buf_puts(&message, "}");
	} else {
		buf_puts(&message, ",\"result\":");
		buf_span(&message, result);
	}
	buf_puts(&message, "}");
	ctl_link_send(link, &message);
	buf_free(why);
}

/* Returns an error number, or 0. */
static int
ctl_tool_spawn(pid_t *pid, const char *command, const int standard[3])
{
	const char *const argv[] = { "sh", "-c", command, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int error, fd;

	if (sigemptyset(&none) == -1 ||
	    posix_spawn_file_actions_init(&actions) != 0 ||
	    posix_spawnattr_init(&attributes) != 0 ||
	    posix_spawnattr_setsigmask(&attributes, &none) != 0)
		ctl_text_die("out of memory");
	error = posix_spawnattr_setflags(&attributes,
	    POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	for (fd = 0; fd < 3 && error == 0; fd++)
		error = posix_spawn_file_actions_adddup2(&actions, standard[fd],
		    fd);
	if (error == 0)
		error = posix_spawn(pid, "/bin/sh", &actions, &attributes,
		    (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return (error);
}

/* The arguments wait in a file, so a command may read them late or never. */
static int
ctl_tool_start(struct call *call, const char *command, struct span args)
{
	int standard[3] = { -1, -1, -1 }, ends[2], error, i;

	errno = ENOSPC; /* if a write is short */
	if ((standard[0] = memfd_create("args", MFD_CLOEXEC)) == -1 ||
	    pwrite(standard[0], args.p, args.len, 0) != (ssize_t)args.len ||
	    pwrite(standard[0], "\n", 1, args.len) != 1)
		goto done;
	for (i = FD_STDOUT; i <= FD_STDERR; i++) {
		if (pipe2(ends, O_CLOEXEC) == -1)
			goto done;
		call->fd[i] = ends[0];
		standard[i + 1] = ends[1];
		if (fcntl(ends[0], F_SETFL, O_NONBLOCK) == -1)
			goto done;
	}
	if ((errno = ctl_tool_spawn(&call->pid, command, standard)) != 0)
		goto done;
	LIST_INSERT_HEAD(&calls, call, entry);
	call->fd[FD_EXIT] = syscall(SYS_pidfd_open, call->pid, 0);
done:
	error = call->fd[FD_EXIT] == -1 ? errno : 0;
	for (i = 0; i < 3; i++)
		if (standard[i] != -1)
			close(standard[i]);
	return (error);
}

/* Ends all that a call started.  Until the wait, its pid is safe to use. */
static int
ctl_tool_stop(struct call *call)
{
	int status = 0;

	if (call->pid == 0)
		return (0);
	ctl_tool_mask(SIG_BLOCK);
	(void)kill(-call->pid, SIGKILL);
	LIST_REMOVE(call, entry);
	ctl_tool_mask(SIG_UNBLOCK);
	if (waitpid(call->pid, &status, 0) == -1)
		ctl_text_die("waitpid: %s", strerror(errno));
	call->pid = 0;
	return (status);
}

static void
ctl_tool_free(struct call *call)
{
	int i;

	ctl_tool_stop(call);
	ctl_text_print(stderr, ctl_text_held(&call->text[FD_STDERR]));
	for (i = 0; i < FD_COUNT; i++)
		if (call->fd[i] != -1)
			close(call->fd[i]);
	buf_free(&call->text[FD_STDOUT]);
	buf_free(&call->text[FD_STDERR]);
	buf_free(&call->id);
	free(call);
}

/* Takes the id and params of a call_tool request. */
void
ctl_tool_call(struct ctl_link *link, struct span id, struct span params)
{
	static const char *const names[] = { "tool", "args", NULL };
	struct span member[nitems(names)];
	char name[TOOL_NAME_MAX + 1] = "";
	struct buf why = { 0 };
	const char *command;
	struct call *call;
	int error;

	scan_members(params, names, member);
	if (scan_copy(member[0], name, sizeof(name)) == -1 ||
	    (command = ctl_tool_command(name)) == NULL) {
		buf_printf(&why, "no such tool: brokerctl has no -t %s=command",
		    name);
		ctl_tool_answer(link, id, SPAN(""), &why);
		return;
	}
	if ((call = malloc(sizeof(*call))) == NULL)
		ctl_text_die("out of memory");
	*call = (struct call){ .fd = { -1, -1, -1 } };
	buf_span(&call->id, id);
	ctl_tool_mask(SIG_BLOCK);
	error = ctl_tool_start(call, command, member[1]);
	ctl_tool_mask(SIG_UNBLOCK);
	if (error == 0)
		return;
	buf_printf(&why, "cannot start the command: %s", strerror(error));
	ctl_tool_answer(link, id, SPAN(""), &why);
	ctl_tool_free(call);
}

void
ctl_tool_withdraw(struct span id)
{
	struct call *call;

	LIST_FOREACH(call, &calls, entry)
		if (buf_len(&call->id) == id.len && id.len > 0 &&
		    memcmp(buf_peek(&call->id).p, id.p, id.len) == 0) {
			ctl_tool_free(call);
			return;
		}
}

/* One read of one output.  Returns how many bytes came. */
static size_t
ctl_tool_read(struct call *call, int which)
{
	struct buf *text = &call->text[which];
	char bytes[READ_SIZE];
	ssize_t n;

	if (call->fd[which] == -1)
		return (0);
	if ((n = read(call->fd[which], bytes, sizeof(bytes))) > 0) {
		buf_add(text, bytes, n);
		if (which == FD_STDERR && buf_len(text) > STDERR_KEPT)
			buf_drain(text, buf_len(text) - STDERR_KEPT);
		return (n);
	}
	if (n == 0 || errno != EAGAIN) {
		close(call->fd[which]);
		call->fd[which] = -1;
	}
	return (0);
}

/* Adds the end of what the command wrote to its stderr. */
static void
ctl_tool_last_words(const struct call *call, struct buf *why)
{
	struct span text = ctl_text_held(&call->text[FD_STDERR]);

	while (text.len > 0 && (unsigned char)text.p[text.len - 1] <= ' ')
		text.len--;
	if (text.len == 0)
		return;
	buf_puts(why, text.len > STDERR_TOLD ? ": ..." : ": ");
	if (text.len > STDERR_TOLD)
		text = (struct span){ text.p + text.len - STDERR_TOLD,
			STDERR_TOLD };
	buf_span(why, text);
}

static void
ctl_tool_finish(struct ctl_link *link, struct call *call)
{
	int status = ctl_tool_stop(call), which;
	struct scan_fault fault;
	struct buf why = { 0 };
	struct span result;
	size_t total, n;

	/* Bounded, since a process that left the session may write on. */
	for (which = FD_STDOUT; which <= FD_STDERR; which++)
		for (total = 0; total <= answer_max; total += n)
			if ((n = ctl_tool_read(call, which)) == 0)
				break;
	result = buf_skip_bom(ctl_text_held(&call->text[FD_STDOUT]));

	if (buf_len(&call->text[FD_STDOUT]) > answer_max)
		buf_printf(&why,
		    "the command printed more than %zu bytes (limit message)",
		    answer_max);
	else if (WIFSIGNALED(status))
		buf_printf(&why, "the command was killed by signal %d (%s)",
		    WTERMSIG(status), strsignal(WTERMSIG(status)));
	else if (status != 0)
		buf_printf(&why, "the command exited with status %d",
		    WEXITSTATUS(status));
	else if (result.len == 0)
		buf_puts(&why,
		    "the command printed nothing, which is not JSON");
	else if (scan_check(&result, 0, &fault) == -1)
		buf_printf(&why,
		    "the command's output is not JSON: %s at byte %zu",
		    fault.why, fault.offset);
	if (buf_len(&why) > 0)
		ctl_tool_last_words(call, &why);
	ctl_tool_answer(link, ctl_text_held(&call->id), result, &why);
	ctl_tool_free(call);
}

/* Waits until the link or a command has news, and tends the commands. */
void
ctl_tool_serve(struct ctl_link *link)
{
	struct pollfd *all, *pfd;
	struct call *call, *next;
	size_t count = 1;
	int i;

	LIST_FOREACH(call, &calls, entry)
		count += FD_COUNT;
	if ((pfd = all = calloc(count, sizeof(*all))) == NULL)
		ctl_text_die("out of memory");
	LIST_FOREACH(call, &calls, entry)
		for (i = 0; i < FD_COUNT; i++)
			*pfd++ = (struct pollfd){ call->fd[i], POLLIN, 0 };
	*pfd = ctl_link_pollfd(link);
	if (poll(all, count, -1) == -1)
		ctl_text_die("poll: %s", strerror(errno));

	pfd = all;
	LIST_FOREACH_SAFE(call, &calls, entry, next) {
		for (i = FD_STDOUT; i <= FD_STDERR; i++)
			if (pfd[i].revents != 0)
				ctl_tool_read(call, i);
		if (pfd[FD_EXIT].revents != 0 ||
		    buf_len(&call->text[FD_STDOUT]) > answer_max)
			ctl_tool_finish(link, call);
		pfd += FD_COUNT;
	}
	free(all);
}
