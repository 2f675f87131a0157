/* The WebSocket transport: our handshake, and wslay's frames.  Frontend. */

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <wslay/wslay.h>

#include "admin.h"
#include "frontend.h"
#include "http.h"
#include "conn.h"
#include "scan.h"

#define KEY_LEN 24 /* 16 bytes in base64 */
#define KEY_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

struct websocket {
	wslay_event_context_ptr frames; /* 9K, so NULL between messages */
	struct buf message;		/* its fragments so far */
	uint64_t unframed; /* bytes read, less all of each frame begun */
	int reading, fragmented, in_control_frame, pinged;
};

static ssize_t
websocket_read(wslay_event_context_ptr frames, uint8_t *data, size_t len,
    int flags, void *arg)
{
	struct conn *conn = arg;
	struct websocket *ws = conn->state;
	struct span in = buf_peek(&conn->stream.in);

	if (in.len == 0 || conn->phase != CONN_OPEN) {
		wslay_event_set_error(frames, WSLAY_ERR_WOULDBLOCK);
		return (-1);
	}
	if (len > in.len)
		len = in.len;
	memcpy(data, in.p, len);
	buf_drain(&conn->stream.in, len);
	ws->unframed += len;
	return (len);
}

static ssize_t
websocket_write(wslay_event_context_ptr frames, const uint8_t *data, size_t len,
    int flags, void *arg)
{
	struct conn *conn = arg;

	buf_add(&conn->stream.out, data, len);
	stream_flush(&conn->stream);
	return (len);
}

static void
websocket_frame(wslay_event_context_ptr frames,
    const struct wslay_event_on_frame_recv_start_arg *frame, void *arg)
{
	struct conn *conn = arg;
	struct websocket *ws = conn->state;
	uint64_t len = frame->payload_length;

	/* wslay takes only a masked header, and in its shortest form. */
	ws->unframed -= len + (len < 126 ? 6 : len <= UINT16_MAX ? 8 : 14);
	if ((ws->in_control_frame = wslay_is_ctrl_frame(frame->opcode)))
		return;
	ws->fragmented = !frame->fin;
	if (conn->phase == CONN_OPEN)
		conn_too_large(conn, buf_len(&ws->message) + len);
}

static void
websocket_chunk(wslay_event_context_ptr frames,
    const struct wslay_event_on_frame_recv_chunk_arg *chunk, void *arg)
{
	struct conn *conn = arg;
	struct websocket *ws = conn->state;

	if (!ws->in_control_frame && conn->phase == CONN_OPEN)
		buf_add(&ws->message, chunk->data, chunk->data_length);
}

static void
websocket_message(wslay_event_context_ptr frames,
    const struct wslay_event_on_msg_recv_arg *message, void *arg)
{
	struct conn *conn = arg;
	struct websocket *ws = conn->state;

	if (wslay_is_ctrl_frame(message->opcode))
		return;
	if (ws->message.failed)
		conn_drop(conn);
	if (conn->phase == CONN_OPEN)
		conn->face->message(conn, buf_peek(&ws->message));
	buf_free(&ws->message);
}

/* Makes wslay's context, if there is none.  A failure ends the connection. */
static int
websocket_wake(struct conn *conn)
{
	static const struct wslay_event_callbacks callbacks = { websocket_read,
		websocket_write, NULL, websocket_frame, websocket_chunk, NULL,
		websocket_message };
	struct websocket *ws = conn->state;
	wslay_event_context_ptr frames;

	if (ws->frames != NULL)
		return (0);
	if (wslay_event_context_server_init(&frames, &callbacks, conn) != 0) {
		conn_drop(conn);
		return (-1);
	}
	/* We gather and bound a message ourselves, to answer a large one. */
	wslay_event_config_set_no_buffering(frames, 1);
	wslay_event_config_set_max_recv_msg_length(frames, UINT64_MAX);
	ws->frames = frames;
	return (0);
}

/* Frees the context, if it holds nothing that a new one would lack. */
static void
websocket_rest(struct conn *conn)
{
	struct websocket *ws = conn->state;

	if (conn->phase != CONN_OPEN || ws->reading || ws->unframed != 0 ||
	    ws->fragmented)
		return;
	wslay_event_context_free(ws->frames);
	ws->frames = NULL;
}

/* Given what queueing returned.  Nothing may follow a close frame. */
static void
websocket_flush(struct conn *conn, int queued)
{
	struct websocket *ws = conn->state;

	if ((queued != 0 && queued != WSLAY_ERR_NO_MORE_MSG) ||
	    wslay_event_send(ws->frames) != 0)
		conn_drop(conn);
}

static int
websocket_input(struct conn *conn)
{
	struct websocket *ws = conn->state;
	int result;

	if (buf_len(&conn->stream.in) == 0 || websocket_wake(conn) == -1)
		return (0);
	ws->pinged = 0;
	conn_timeout(conn, conf->limits.value[LIMIT_KEEPALIVE]);
	/* wslay queues the close frame that a fault calls for. */
	ws->reading = 1;
	result = wslay_event_recv(ws->frames);
	ws->reading = 0;
	websocket_flush(conn, 0);
	if (result != 0 || !wslay_event_want_read(ws->frames))
		conn_close(conn, FAREWELL_PROTOCOL);
	websocket_rest(conn);
	return (0);
}

static void
websocket_queue(struct conn *conn, int opcode, struct span data)
{
	struct wslay_event_msg message = { opcode, (const uint8_t *)data.p,
		data.len };
	struct websocket *ws = conn->state;

	if (websocket_wake(conn) == -1)
		return;
	websocket_flush(conn, wslay_event_queue_msg(ws->frames, &message));
	websocket_rest(conn);
}

static void
websocket_send(struct conn *conn, struct span message)
{
	websocket_queue(conn, WSLAY_TEXT_FRAME, message);
}

static void
websocket_timeout(struct conn *conn)
{
	struct websocket *ws = conn->state;

	if (ws->pinged++) {
		conn_drop(conn);
		return;
	}
	conn_timeout(conn, conf->limits.value[LIMIT_KEEPALIVE]);
	websocket_queue(conn, WSLAY_PING, SPAN(""));
}

static void
websocket_farewell(struct conn *conn, enum farewell farewell)
{
	struct websocket *ws = conn->state;

	if (websocket_wake(conn) == 0)
		websocket_flush(conn,
		    wslay_event_queue_close(ws->frames, farewell, NULL, 0));
}

static void
websocket_release(struct conn *conn)
{
	struct websocket *ws = conn->state;

	if (ws->frames != NULL)
		wslay_event_context_free(ws->frames);
	buf_free(&ws->message);
	free(ws);
}

static const struct transport websocket_transport = { websocket_input,
	websocket_send, websocket_timeout, websocket_farewell,
	websocket_release };

static void
websocket_open(struct conn *conn, struct span key)
{
	unsigned char text[KEY_LEN + sizeof(KEY_SUFFIX)];
	unsigned char digest[SHA_DIGEST_LENGTH], proof[2 * SHA_DIGEST_LENGTH];
	struct websocket *ws;

	memcpy(text, key.p, KEY_LEN);
	memcpy(text + KEY_LEN, KEY_SUFFIX, sizeof(KEY_SUFFIX));
	if ((ws = calloc(1, sizeof(*ws))) == NULL ||
	    SHA1(text, sizeof(text) - 1, digest) == NULL) {
		free(ws);
		conn_drop(conn);
		return;
	}
	conn->state = ws;
	conn->transport = &websocket_transport;
	conn_timeout(conn, conf->limits.value[LIMIT_KEEPALIVE]);

	EVP_EncodeBlock(proof, digest, sizeof(digest));
	http_status_line(&conn->stream.out, 101);
	buf_printf(&conn->stream.out,
	    "Upgrade: websocket\r\nConnection: Upgrade\r\n"
	    "Sec-WebSocket-Accept: %s\r\n\r\n",
	    proof);
	stream_flush(&conn->stream);
}

void
websocket_accept(struct conn *conn, const struct http_request *request)
{
	struct span key = request_field(request, "Sec-WebSocket-Key");
	unsigned char nonce[KEY_LEN];
	const char *why;
	int status;

	if (request->minor == 0 || conn->head_only ||
	    !request_has_token(request, "Upgrade", "websocket") ||
	    !request_has_token(request, "Connection", "upgrade") ||
	    !request_is(request_field(request, "Sec-WebSocket-Version"), "13"))
		http_refuse(conn, 426,
		    "this path speaks WebSocket, version 13");
	else if (key.len != KEY_LEN ||
	    EVP_DecodeBlock(nonce, (const unsigned char *)key.p, KEY_LEN) == -1)
		http_refuse(conn, 400, "a bad Sec-WebSocket-Key");
	else if (frontend_draining)
		http_refuse(conn, 503, admin_unready());
	else if ((status = conn_admit(conn, &rpc_face, &why)) != 0)
		http_refuse(conn, status, why);
	else
		websocket_open(conn, key);
}
