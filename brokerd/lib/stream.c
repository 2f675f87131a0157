/*
 * Bytes to and from a client, and the ways in which its connection ends.
 * libevent's own buffers would read 4K at a time and arm epoll for each write.
 */

#include <sys/socket.h>

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "stream.h"

/* Also the most that one client gets done in a turn of the loop. */
#define READ_SIZE 65536

/* A close with unread input would reset the peer, and lose our last words. */
#define LINGER_MS 1000

void
stream_arrived(struct stream *stream)
{
	if (stream->in.failed)
		stream_drop(stream);
	if (stream->phase == STREAM_OPEN)
		stream->ops->input(stream->arg);
	if (stream->phase != STREAM_OPEN)
		buf_drain(&stream->in, SIZE_MAX);
	buf_trim(&stream->in);
}

static void
stream_readable(int fd, short what, void *arg)
{
	static char data[READ_SIZE];
	struct stream *stream = arg;
	ssize_t n;

	if ((n = read(fd, data, sizeof(data))) == -1) {
		if (errno != EAGAIN && errno != EINTR)
			stream_drop(stream);
		return;
	}
	if (n == 0) {
		stream_read(stream, 0);
		stream->at_end = 1;
		if (stream->phase == STREAM_CLOSING)
			stream_flush(stream);
	}
	buf_add(&stream->in, data, n);
	stream_arrived(stream);
}

/* Ends our side, and waits a moment for the peer to end its own. */
static void
stream_shut(struct stream *stream)
{
	if (stream->at_end) {
		stream_drop(stream);
		return;
	}
	if (stream->shut)
		return;
	stream->shut = 1;
	if (stream->layer != NULL)
		stream->layer->shutdown(stream);
	/* A failure means a pipe, or a peer that has gone already. */
	(void)shutdown(stream->wfd, SHUT_WR);
	loop_after(&stream->timer, LINGER_MS);
}

/* Returns how much was taken, or -1. */
static ssize_t
stream_write(struct stream *stream, struct span data)
{
	ssize_t n;

	if (stream->out.failed)
		return (-1);
	if (data.len == 0)
		return (0);
	if (stream->layer != NULL) {
		if (stream->layer->write(stream, data) == -1)
			return (-1);
		return (data.len);
	}
	n = write(stream->wfd, data.p, data.len);
	if (n == -1 && (errno == EAGAIN || errno == EINTR))
		return (0);
	return (n);
}

void
stream_written(struct stream *stream)
{
	ssize_t n;

	if (stream->phase == STREAM_DEAD)
		return;
	if ((n = stream_write(stream, buf_peek(&stream->out))) == -1) {
		stream_drop(stream);
		return;
	}
	buf_drain(&stream->out, n);
	buf_trim(&stream->out);
	if (stream_unsent(stream) > 0) {
		if (stream->layer == NULL &&
		    event_add(&stream->writable, NULL) == -1)
			stream_drop(stream);
	} else if (stream->phase == STREAM_CLOSING)
		stream_shut(stream);
	else
		stream->ops->drained(stream->arg);
}

static void
stream_writable(int fd, short what, void *arg)
{
	stream_written(arg);
}

static void
stream_timer(int fd, short what, void *arg)
{
	struct stream *stream = arg;

	if (stream->phase == STREAM_OPEN) {
		stream->ops->timeout(stream->arg);
		return;
	}
	stream->phase = STREAM_DEAD;
	stream->ops->release(stream->arg);
}

/* It owns the descriptors, which must not block.  It does not read yet. */
void
stream_init(struct stream *stream, int rfd, int wfd,
    const struct stream_ops *ops, void *arg)
{
	memset(stream, 0, sizeof(*stream));
	stream->rfd = rfd;
	stream->wfd = wfd;
	stream->ops = ops;
	stream->arg = arg;
	loop_event(&stream->readable, rfd, EV_READ | EV_PERSIST,
	    stream_readable, stream);
	loop_event(&stream->writable, wfd, EV_WRITE, stream_writable, stream);
	loop_timer(&stream->timer, stream_timer, stream);
}

/* Starts or stops reading. */
void
stream_read(struct stream *stream, int on)
{
	int result;

	if (stream->reading == on || stream->at_end)
		return;
	stream->reading = on;
	if (stream->layer != NULL)
		result = stream->layer->read(stream, on);
	else if (on)
		result = event_add(&stream->readable, NULL);
	else
		result = event_del(&stream->readable);
	if (result == -1)
		stream_drop(stream);
}

/* All that one turn of the loop sends goes out in one write. */
void
stream_flush(struct stream *stream)
{
	loop_soon(&stream->writable);
}

size_t
stream_unsent(const struct stream *stream)
{
	size_t len = buf_len(&stream->out);

	if (stream->layer != NULL)
		len += stream->layer->unsent(stream);
	return (len);
}

/* After the end of input: has the peer stopped listening too? */
int
stream_peer_gone(const struct stream *stream)
{
	struct pollfd pfd = { stream->wfd, 0, 0 };

	return (poll(&pfd, 1, 0) > 0);
}

/* Sets the one timeout, in place of any earlier one. */
void
stream_timeout(struct stream *stream, uint64_t ms)
{
	if (stream->phase == STREAM_OPEN)
		loop_after(&stream->timer, ms);
}

/* Ends it once the output is written.  A patience of 0 never runs out. */
void
stream_close(struct stream *stream, uint64_t patience_ms)
{
	if (stream->phase != STREAM_OPEN)
		return;
	event_del(&stream->timer);
	if (patience_ms > 0)
		loop_after(&stream->timer, patience_ms);
	stream->phase = STREAM_CLOSING;
	stream_read(stream, 1);
	stream_flush(stream);
}

/* Ends it, whatever is unsent.  Nothing is freed before the caller returns. */
void
stream_drop(struct stream *stream)
{
	stream->phase = STREAM_DEAD;
	loop_soon(&stream->timer);
}

void
stream_free(struct stream *stream)
{
	event_del(&stream->readable);
	event_del(&stream->writable);
	event_del(&stream->timer);
	if (stream->layer != NULL)
		stream->layer->close(stream);
	else
		close(stream->rfd);
	if (stream->wfd != stream->rfd)
		close(stream->wfd);
	buf_free(&stream->in);
	buf_free(&stream->out);
}
