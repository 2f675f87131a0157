/* brokerctl: JSON-RPC with a daemon's socket, or with a private brokerd. */

#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <bsd/string.h>
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "brokerd.h"
#include "ctl.h"
#include "scan.h"

#define HEAD_MAX 4096
#define READ_SIZE 65536

void
ctl_link_connect(struct ctl_link *link, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct timeval patience = { CTL_PATIENCE_MS / 1000, 0 };
	const char *hint = "";
	int fd;

	if (path == NULL)
		path = BROKERD_SOCKET;
	/* An empty one would name an abstract socket. */
	if (*path == '\0' ||
	    strlcpy(address.sun_path, path, sizeof(address.sun_path)) >=
		sizeof(address.sun_path))
		ctl_text_die("\"%s\": a socket's path takes 1 to %zu bytes",
		    path, sizeof(address.sun_path) - 1);
	if ((fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) != -1 &&
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience,
		sizeof(patience)) == 0 &&
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0) {
		*link = (struct ctl_link){ .fd = fd };
		return;
	}
	if (errno == ENOENT || errno == ECONNREFUSED)
		hint = "; start brokerd, or name its socket with -s";
	else if (errno == EACCES)
		hint = "; the socket is for its owner and its group";
	ctl_text_die("cannot connect to %s: %s%s", path, strerror(errno), hint);
}

static void
ctl_link_option(struct ctl_words *argv, const char *option, const char *value)
{
	if (value == NULL)
		return;
	ctl_append(argv, option);
	ctl_append(argv, value);
}

/* Starts this same file as "brokerd -i", which writes its messages to log. */
void
ctl_link_spawn(struct ctl_link *link, const struct ctl_options *options,
    int log)
{
	posix_spawn_file_actions_t actions;
	struct ctl_words argv = { 0 };
	int pair[2];
	size_t i;

	ctl_link_option(&argv, "brokerd", "-i");
	ctl_link_option(&argv, "-o", "limit message 16M");
	for (i = 0; i < options->lines.count; i++)
		ctl_link_option(&argv, "-o", options->lines.word[i]);
	ctl_link_option(&argv, "-f", options->config);
	ctl_link_option(&argv, "-m", options->servers);
	ctl_append(&argv, NULL);

	*link = (struct ctl_link){ 0 };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == -1 ||
	    (errno = posix_spawn_file_actions_init(&actions)) ||
	    (errno = posix_spawn_file_actions_adddup2(&actions, pair[1], 0)) ||
	    (errno = posix_spawn_file_actions_adddup2(&actions, pair[1], 1)) ||
	    (errno = posix_spawn_file_actions_adddup2(&actions, log, 2)) ||
	    (errno = posix_spawn(&link->pid, "/proc/self/exe", &actions, NULL,
		 (char *const *)argv.word, environ)))
		ctl_text_die("cannot start brokerd as /proc/self/exe: %s",
		    strerror(errno));
	posix_spawn_file_actions_destroy(&actions);
	free(argv.word);
	close(pair[1]);
	link->fd = pair[0];
}

/* Queues a message, and frees it. */
void
ctl_link_send(struct ctl_link *link, struct buf *message)
{
	buf_printf(&link->out, "Content-Length: %zu\r\n\r\n", buf_len(message));
	buf_span(&link->out, ctl_text_held(message));
	buf_free(message);
}

void
ctl_link_request(struct ctl_link *link, const char *method, struct span params)
{
	struct buf message = { 0 };

	buf_printf(&message,
	    "{\"jsonrpc\":\"2.0\",\"id\":%u,\"method\":\"%s\",\"params\":",
	    ++link->last_id, method);
	buf_span(&message, params);
	buf_puts(&message, "}");
	ctl_link_send(link, &message);
}

struct pollfd
ctl_link_pollfd(const struct ctl_link *link)
{
	return ((struct pollfd){ link->fd,
	    POLLIN | (ctl_text_held(&link->out).len > 0 ? POLLOUT : 0), 0 });
}

/* Writes and reads what it can without waiting.  Returns -1 at the end. */
int
ctl_link_transfer(struct ctl_link *link)
{
	struct span out = ctl_text_held(&link->out);
	char *room;
	ssize_t n;

	if (out.len > 0) {
		n = send(link->fd, out.p, out.len, MSG_DONTWAIT | MSG_NOSIGNAL);
		/* A daemon that will hear no more has often said why. */
		if (n != -1 || errno != EAGAIN)
			buf_drain(&link->out, n == -1 ? out.len : (size_t)n);
	}
	if ((room = buf_reserve(&link->in, READ_SIZE)) == NULL)
		ctl_text_die("out of memory");
	if ((n = recv(link->fd, room, READ_SIZE, MSG_DONTWAIT)) > 0)
		link->in.wpos += n;
	return (n > 0 || (n == -1 && errno == EAGAIN) ? 0 : -1);
}

/* Takes a message that has come whole.  Returns 0 if there is none. */
int
ctl_link_next(struct ctl_link *link, struct ctl_message *message)
{
	static const char *const names[] = { "id", "method", "params", "result",
		"error", NULL };
	const struct span name = SPAN("Content-Length: ");
	struct span in = buf_peek(&link->in), body, member[nitems(names)];
	const char *digits, *blank;
	uint64_t len;

	blank =
	    memmem(in.p, in.len < HEAD_MAX ? in.len : HEAD_MAX, "\r\n\r\n", 4);
	if (blank == NULL && in.len < HEAD_MAX)
		return (0);
	digits = in.p + name.len;
	if (blank == NULL || blank < digits ||
	    memcmp(in.p, name.p, name.len) != 0 ||
	    scan_uint((struct span){ digits, blank - digits }, &len) == -1 ||
	    len > 2 * CTL_MESSAGE_MAX)
		ctl_text_die("the peer is not brokerd: a bad Content-Length");
	body = (struct span){ blank + 4, len };
	if (len > in.len - (body.p - in.p))
		return (0);
	buf_drain(&link->in, body.p - in.p + len);

	/* A tool server's definitions may lie deep within the answer. */
	if (scan_split(&body, SCAN_ENVELOPE, names, member, NULL) == -1)
		ctl_text_die("the peer is not brokerd: a message is not JSON");
	*message = (struct ctl_message){ member[0], member[1], member[2],
		member[3], member[4] };
	return (1);
}

/* Waits for the next message.  Returns -1 if the connection ends first. */
int
ctl_link_wait(struct ctl_link *link, struct ctl_message *message)
{
	struct pollfd pfd;
	int ready;

	while (!ctl_link_next(link, message)) {
		pfd = ctl_link_pollfd(link);
		if ((ready = poll(&pfd, 1, CTL_PATIENCE_MS)) == -1)
			ctl_text_die("poll: %s", strerror(errno));
		if (ready == 0)
			ctl_text_die("no answer from brokerd in %d seconds",
			    CTL_PATIENCE_MS / 1000);
		if (ctl_link_transfer(link) == -1)
			return (-1);
	}
	return (0);
}

/* An error's code, or 0.  The bracket after it stops strtol. */
long
ctl_link_code(const struct ctl_message *answer)
{
	struct span code = scan_get(answer->error, "code");

	return (code.p == NULL ? 0 : strtol(code.p, NULL, 10));
}

/* The result of a request; absent if the method is not served to us. */
struct span
ctl_link_ask(struct ctl_link *link, const char *method, struct span params)
{
	struct ctl_message answer;
	struct buf why = { 0 };

	ctl_link_request(link, method, params);
	if (ctl_link_wait(link, &answer) == -1)
		ctl_link_lost(link);
	if (answer.result.p != NULL || ctl_link_code(&answer) == ERROR_METHOD)
		return (answer.result);
	scan_text(scan_get(answer.error, "message"), &why);
	ctl_text_die("%s: %s", method,
	    buf_len(&why) > 0 ? ctl_text_string(&why) : "no result came");
}

/* Returns the wait status of a private brokerd, or 0. */
int
ctl_link_close(struct ctl_link *link)
{
	int status = 0;

	close(link->fd);
	buf_free(&link->in);
	buf_free(&link->out);
	if (link->pid != 0 && waitpid(link->pid, &status, 0) == -1)
		ctl_text_die("waitpid: %s", strerror(errno));
	return (status);
}

void
ctl_link_lost(struct ctl_link *link)
{
	int status = ctl_link_close(link);

	if (WIFSIGNALED(status))
		ctl_text_die("brokerd died: %s", strsignal(WTERMSIG(status)));
	/* A private brokerd that fails has given its own reason. */
	if (status != 0)
		exit(CTL_TROUBLE);
	ctl_text_die("brokerd closed the connection without an answer");
}
