/*
 * Runs one call of a command tool: a shell in a session of its own, with the
 * arguments on its input and JSON on its output.  For brokerctl and a keeper.
 */

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "scan.h"

#define READ_SIZE 65536
#define ERRORS_KEPT 65536 /* the last bytes, for the caller to show */
#define ERRORS_TOLD 1024  /* of those, for the program's error */

/* Returns an error number, or 0. */
static int
command_attributes(posix_spawnattr_t *attributes)
{
	sigset_t none, usual;
	int error;

	sigemptyset(&none);
	sigemptyset(&usual);
	sigaddset(&usual, SIGPIPE);
	sigaddset(&usual, SIGXFSZ);
	if ((error = posix_spawnattr_setsigmask(attributes, &none)) != 0 ||
	    (error = posix_spawnattr_setsigdefault(attributes, &usual)) != 0)
		return (error);
	return (posix_spawnattr_setflags(attributes,
	    POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
		POSIX_SPAWN_SETSIGDEF));
}

/* Returns an error number, or 0. */
static int
command_spawn(pid_t *pid, const char *line, const int standard[3])
{
	const char *const argv[] = { "sh", "-c", line, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int error, fd;

	if ((error = posix_spawn_file_actions_init(&actions)) != 0)
		return (error);
	if ((error = posix_spawnattr_init(&attributes)) != 0) {
		posix_spawn_file_actions_destroy(&actions);
		return (error);
	}
	error = command_attributes(&attributes);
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
int
command_start(struct command *command, const char *line, struct span args,
    size_t output_max, struct buf *why)
{
	int standard[3] = { -1, -1, -1 }, ends[2], i;

	*command = (struct command){ .fd = { -1, -1, -1 } };
	command->output_max = output_max;
	errno = ENOSPC; /* if a write is short */
	if ((standard[0] = memfd_create("args", MFD_CLOEXEC)) == -1 ||
	    pwrite(standard[0], args.p, args.len, 0) != (ssize_t)args.len ||
	    pwrite(standard[0], "\n", 1, args.len) != 1)
		goto done;
	for (i = COMMAND_STDOUT; i != COMMAND_EXIT; i++) {
		if (pipe2(ends, O_CLOEXEC) == -1)
			goto done;
		command->fd[i] = ends[0];
		standard[i + 1] = ends[1];
		if (fcntl(ends[0], F_SETFL, O_NONBLOCK) == -1)
			goto done;
	}
	if ((errno = command_spawn(&command->pid, line, standard)) == 0)
		command->fd[COMMAND_EXIT] =
		    syscall(SYS_pidfd_open, command->pid, 0);
done:
	if (command->fd[COMMAND_EXIT] == -1)
		buf_printf(why, "cannot start the command: %s",
		    strerror(errno));
	for (i = 0; i < 3; i++)
		if (standard[i] != -1)
			close(standard[i]);
	return (command->fd[COMMAND_EXIT] == -1 ? -1 : 0);
}

/* Until the wait, its pid is safe to use. */
void
command_kill(const struct command *command)
{
	if (command->pid != 0)
		(void)kill(-command->pid, SIGKILL);
}

/* Ends all that it started.  Returns its wait status, or -1. */
static int
command_stop(struct command *command)
{
	pid_t pid = command->pid;
	int status = 0;

	command_kill(command);
	command->pid = 0;
	while (pid != 0 && waitpid(pid, &status, 0) == -1)
		if (errno != EINTR)
			return (-1);
	return (status);
}

/* One read of one output.  Returns how many bytes came. */
static size_t
command_read(struct command *command, enum command_fd which)
{
	struct buf *errors = &command->errors;
	char bytes[READ_SIZE];
	ssize_t n;

	if (command->fd[which] == -1)
		return (0);
	if ((n = read(command->fd[which], bytes, sizeof(bytes))) > 0) {
		buf_add(which == COMMAND_STDOUT ? &command->output : errors,
		    bytes, n);
		if (buf_len(errors) > ERRORS_KEPT)
			buf_drain(errors, buf_len(errors) - ERRORS_KEPT);
		return (n);
	}
	if (n == 0 || errno != EAGAIN) {
		close(command->fd[which]);
		command->fd[which] = -1;
	}
	return (0);
}

void
command_watch(const struct command *command, struct pollfd fds[COMMAND_FDS])
{
	int i;

	for (i = 0; i != COMMAND_FDS; i++)
		fds[i] = (struct pollfd){ command->fd[i], POLLIN, 0 };
}

int
command_step(struct command *command, const struct pollfd fds[COMMAND_FDS])
{
	if (fds[COMMAND_STDOUT].revents != 0)
		(void)command_read(command, COMMAND_STDOUT);
	if (fds[COMMAND_STDERR].revents != 0)
		(void)command_read(command, COMMAND_STDERR);
	return (fds[COMMAND_EXIT].revents != 0 || command->output.failed ||
	    buf_len(&command->output) > command->output_max);
}

/* Bounded, since a process that left the session may write on. */
static void
command_read_rest(struct command *command, enum command_fd which)
{
	size_t total, n;

	for (total = 0; total <= command->output_max; total += n)
		if ((n = command_read(command, which)) == 0)
			break;
}

static void
command_last_words(const struct command *command, struct buf *why)
{
	struct span text = buf_peek(&command->errors);

	while (text.len > 0 && (unsigned char)text.p[text.len - 1] <= ' ')
		text.len--;
	if (text.len == 0)
		return;
	buf_puts(why, ": ");
	if (text.len > ERRORS_TOLD) {
		buf_puts(why, "...");
		text.p += text.len - ERRORS_TOLD;
		text.len = ERRORS_TOLD;
	}
	buf_span(why, text);
}

int
command_finish(struct command *command, struct span *result, struct buf *why)
{
	int status = command_stop(command);
	struct scan_fault fault;

	command_read_rest(command, COMMAND_STDOUT);
	command_read_rest(command, COMMAND_STDERR);
	*result = buf_skip_bom(buf_peek(&command->output));

	if (command->output.failed)
		buf_puts(why, "no memory for the command's output");
	else if (buf_len(&command->output) > command->output_max)
		buf_printf(why,
		    "the command printed more than %zu bytes (limit message)",
		    command->output_max);
	else if (status == -1)
		buf_puts(why, "the command's exit status was lost");
	else if (WIFSIGNALED(status))
		buf_printf(why, "the command was killed by signal %d (%s)",
		    WTERMSIG(status), strsignal(WTERMSIG(status)));
	else if (status != 0)
		buf_printf(why, "the command exited with status %d",
		    WEXITSTATUS(status));
	else if (result->len == 0)
		buf_puts(why, "the command printed nothing, which is not JSON");
	else if (scan_check(result, 0, &fault) == -1)
		buf_printf(why,
		    "the command's output is not JSON: %s at byte %zu",
		    fault.why, fault.offset);
	else
		return (0);
	command_last_words(command, why);
	return (-1);
}

void
command_free(struct command *command)
{
	int i;

	(void)command_stop(command);
	for (i = 0; i != COMMAND_FDS; i++)
		if (command->fd[i] != -1)
			close(command->fd[i]);
	buf_free(&command->output);
	buf_free(&command->errors);
}
