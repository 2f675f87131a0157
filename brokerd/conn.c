/*
 * A client's connection, whatever its transport and face: admission,
 * back-pressure and the ways in which it ends.  Frontend.
 */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "conn.h"
#include "frontend.h"
#include "log.h"
#include "metrics.h"
#include "rpc.h"
#include "run.h"

/* With so much unsent, its executors wait. */
#define CONGESTED 262144

/* A close with unread input would reset the peer, and lose our last words. */
#define LINGER_MS 1000

/* Nothing tells us when a peer that has stopped talking stops listening. */
#define LOOK_MS 100

TAILQ_HEAD(conn_list, conn);
static struct conn_list strangers = TAILQ_HEAD_INITIALIZER(strangers);
static struct conn_list admitted = TAILQ_HEAD_INITIALIZER(admitted);
static size_t count;

static void
conn_leave(struct conn *conn)
{
	if (conn->counted)
		TAILQ_REMOVE(&admitted, conn, entry);
	else
		TAILQ_REMOVE(&strangers, conn, entry);
}

static void
conn_free(struct conn *conn)
{
	conn->phase = CONN_DEAD;
	rpc_release(&conn->peer);
	if (conn->transport->release != NULL)
		conn->transport->release(conn);
	stream_close(&conn->stream);
	event_del(&conn->timer);
	conn_leave(conn);
	count--;
	free(conn);
	if (conf->mode != MODE_DAEMON)
		frontend_stop();
}

/*
 * Its runs alone cannot queue this much, so a client that writes before it
 * reads is never left waiting for us; one that only asks is.
 */
static int
conn_flooded(const struct conn *conn)
{
	return (stream_unsent(&conn->stream) > CONGESTED +
		3 * conf->limits.value[LIMIT_MESSAGE] * (conn->peer.nruns + 1));
}

static void
conn_end_of_input(struct conn *conn)
{
	if (buf_len(&conn->stream.in) > 0)
		peer_error(&conn->peer, SPAN("null"), ERROR_PARSE,
		    "the input ends inside a message");
	conn_timeout(conn, 0);
	rpc_finish(&conn->peer);
}

static void
conn_input(void *arg)
{
	struct conn *conn = arg;

	while (conn->phase == CONN_OPEN && !conn_flooded(conn))
		if (conn->transport->input(conn) == 0) {
			if (conn->stream.at_end && !conn->peer.finished &&
			    conn->phase == CONN_OPEN)
				conn_end_of_input(conn);
			break;
		}
	if (conn->phase != CONN_OPEN) {
		buf_drain(&conn->stream.in, SIZE_MAX);
		run_abort_peer(&conn->peer, OUTCOME_CANCELLED,
		    "the client has gone");
	}
	buf_trim(&conn->stream.in);
	stream_read(&conn->stream,
	    conn->phase != CONN_OPEN || !conn_flooded(conn));
}

static void
conn_drained(void *arg)
{
	struct conn *conn = arg;

	if (conn->phase == CONN_CLOSING && conn->stream.at_end)
		conn_drop(conn);
	else if (conn->phase == CONN_CLOSING && !conn->shut) {
		conn->shut = 1;
		stream_shutdown(&conn->stream);
		loop_after(&conn->timer, LINGER_MS);
	}
	if (conn->stalled)
		rpc_resume(&conn->peer);
	conn->stalled = 0;
	conn_input(conn);
}

static void
conn_ended(void *arg, int broken)
{
	struct conn *conn = arg;
	int local = conn->peer.credential.kind == BY_STDIO ||
	    conn->peer.credential.kind == BY_UID;

	if (!broken && conn->phase == CONN_CLOSING)
		stream_flush(&conn->stream);
	else if (!broken && local)
		conn_input(conn);
	else
		conn_drop(conn);
}

static const struct stream_ops stream_ops = { conn_input, conn_drained,
	conn_ended };

static void
conn_timer(int fd, short what, void *arg)
{
	struct conn *conn = arg;

	if (conn->phase != CONN_OPEN ||
	    (conn->peer.finished && stream_peer_gone(&conn->stream)))
		conn_free(conn);
	else if (conn->peer.finished)
		conn_timeout(conn, LOOK_MS);
	else if (conn->transport->timeout != NULL)
		conn->transport->timeout(conn);
}

static void
conn_peer_send(struct peer *peer, struct span message)
{
	struct conn *conn = peer->arg;

	conn->transport->send(conn, message);
	stream_flush(&conn->stream);
}

static int
conn_peer_congested(struct peer *peer)
{
	return (conn_congested(peer->arg));
}

static void
conn_peer_close(struct peer *peer, enum peer_end why)
{
	if (why == PEER_BROKEN)
		conn_drop(peer->arg);
	else
		conn_close(peer->arg,
		    why == PEER_REVOKED	 ? FAREWELL_POLICY :
			why == PEER_DONE ? FAREWELL_NORMAL :
					   FAREWELL_GOING_AWAY);
}

static const struct peer_ops peer_ops = { conn_peer_send, conn_peer_congested,
	conn_peer_close };

static void
conn_rpc_message(struct conn *conn, struct span text)
{
	rpc_message(&conn->peer, text);
}

const struct face rpc_face = { conn_rpc_message };

/* It owns the descriptors, even if it fails. */
struct conn *
conn_new(int rfd, int wfd, SSL_CTX *tls, const struct transport *transport)
{
	struct conn *conn;

	if ((conn = calloc(1, sizeof(*conn))) == NULL) {
		close(rfd);
		if (wfd != rfd)
			close(wfd);
		return (NULL);
	}
	if (stream_open(&conn->stream, rfd, wfd, tls, &stream_ops, conn) ==
	    -1) {
		stream_close(&conn->stream);
		free(conn);
		return (NULL);
	}
	peer_init(&conn->peer, &peer_ops, conn);
	conn->transport = transport;
	loop_timer(&conn->timer, conn_timer, conn);
	TAILQ_INSERT_TAIL(&strangers, conn, entry);
	count++;
	return (conn);
}

/* Lets its credential in.  Returns 0, or an HTTP status and the reason. */
int
conn_admit(struct conn *conn, const struct face *face, const char **why)
{
	int status;

	if ((status = peer_admit(&conn->peer, why)) != 0)
		return (status);
	conn->face = face;
	conn->peer.kind = face == &rpc_face ? PEER_RPC : PEER_MCP;
	conn_leave(conn);
	conn->counted = 1;
	TAILQ_INSERT_TAIL(&admitted, conn, entry);
	return (0);
}

/* So that silent strangers cannot keep a client out. */
void
conn_make_room(void)
{
	if (count >= frontend_connection_limit() && !TAILQ_EMPTY(&strangers))
		conn_free(TAILQ_FIRST(&strangers));
}

size_t
conn_count(void)
{
	return (count);
}

/* Calls the transport's timeout, in place of any earlier one. */
void
conn_timeout(struct conn *conn, uint64_t ms)
{
	if (conn->phase == CONN_OPEN)
		loop_after(&conn->timer, ms);
}

/* Frees the message.  If one is lost the connection ends: nobody waits. */
void
conn_send(struct conn *conn, struct buf *message)
{
	if (message->failed)
		conn_drop(conn);
	if (conn->phase == CONN_OPEN) {
		conn->transport->send(conn, buf_peek(message));
		stream_flush(&conn->stream);
	}
	buf_free(message);
}

int
conn_congested(struct conn *conn)
{
	if (stream_unsent(&conn->stream) <= CONGESTED)
		return (0);
	return (conn->stalled = 1);
}

/* For input that we cannot follow: tells the client and its runs, and ends. */
void
conn_refuse(struct conn *conn, int code, const char *why)
{
	int large = code == ERROR_TOO_LARGE;

	rpc_refuse(&conn->peer, code, why);
	conn_close(conn, large ? FAREWELL_TOO_LARGE : FAREWELL_PROTOCOL);
}

/* Refuses a message of this length, if it is over the limit. */
int
conn_too_large(struct conn *conn, uint64_t length)
{
	uint64_t limit = conf->limits.value[LIMIT_MESSAGE];
	char why[80];

	if (length <= limit)
		return (0);
	(void)snprintf(why, sizeof(why),
	    "message too large: the limit is %" PRIu64 " bytes", limit);
	conn_refuse(conn, ERROR_TOO_LARGE, why);
	return (1);
}

/* Ends it once the output is written.  Like conn_drop, it frees nothing now. */
void
conn_close(struct conn *conn, enum farewell farewell)
{
	if (conn->phase != CONN_OPEN)
		return;
	event_del(&conn->timer);
	if (conn->peer.credential.kind != BY_STDIO)
		conn_timeout(conn, conf->limits.value[LIMIT_KEEPALIVE]);
	conn->phase = CONN_CLOSING;
	conn->peer.closed = 1;
	if (conn->transport->farewell != NULL)
		conn->transport->farewell(conn, farewell);
	stream_flush(&conn->stream);
}

void
conn_drop(struct conn *conn)
{
	conn->phase = CONN_DEAD;
	conn->peer.closed = 1;
	loop_soon(&conn->timer);
}

void
conn_close_all(void)
{
	struct conn *conn;

	TAILQ_FOREACH(conn, &admitted, entry)
		conn_close(conn, FAREWELL_GOING_AWAY);
	TAILQ_FOREACH(conn, &strangers, entry)
		if (conn->phase == CONN_OPEN)
			conn_drop(conn);
}
