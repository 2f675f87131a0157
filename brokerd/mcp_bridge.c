/*
 * The bridge: makes a Streamable HTTP server look like one on standard input
 * and output.  It alone holds that server's URL and headers.
 */

#include <sys/prctl.h>

#include <bsd/string.h>
#include <bsd/sys/queue.h>
#include <errno.h>
#include <event2/buffer.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "servers_file.h"
#include "mcp_header.h"
#include "keeper.h"
#include "mcp_link.h"
#include "mcp_sse.h"
#include "conn.h"
#include "scan.h"

#define EXCHANGES_MAX 512
#define LINGER_MS 1000 /* for a stream to end after its answer */
#define REDIRECTS_MAX 3
#define RETRY_MS 1000
#define RETRY_LEAST_MS 100

/* One message and what answers it; or with neither, the server's own stream. */
struct exchange {
	TAILQ_ENTRY(exchange) entry;
	uint64_t id; /* of a request of ours */
	char method[64];
	struct buf message;
	enum evhttp_cmd_type verb;
	struct event timer; /* callbacks of libevent leave their work to it */
	int redirects, answered, streamed;
	struct mcp_sse sse;

	/* Of the HTTP request under way, if there is a link. */
	struct mcp_link *link;
	int status, is_sse, moved, ended, too_large;
	struct buf body;
};

static TAILQ_HEAD(, exchange) exchanges = TAILQ_HEAD_INITIALIZER(exchanges);
static size_t nexchanges, message_max;
static struct span recipe;
static struct event readable;
static struct exchange *barrier; /* must arrive before the next message */
static const char *version;	 /* after a handshake */
static char session[1024];
static int session_lost;

static void mcp_bridge_settle(int, short, void *);

static void
mcp_bridge_write(struct buf *line)
{
	if (mcp_wire_write(STDOUT_FILENO, line) == -1)
		_exit(1);
}

static void
mcp_bridge_refuse(uint64_t id, int again, const char *why)
{
	struct buf line = { 0 };

	if (id == 0)
		return;
	mcp_wire_failed(&line, id, again, why);
	mcp_bridge_write(&line);
}

/* Hands a message from the server on, as one line. */
static void
mcp_bridge_deliver(void *arg, struct span text)
{
	struct exchange *exchange = arg;
	struct span members[RPC_MEMBERS];
	struct buf line = { 0 };
	char why[128];
	uint64_t id;
	size_t i;
	int answers;

	answers = envelope_split(text, members, why, sizeof(why)) == 0 &&
	    members[RPC_METHOD].p == NULL &&
	    scan_uint(members[RPC_ID], &id) == 0 && id == exchange->id &&
	    id != 0;
	if (answers && !exchange->answered) {
		exchange->answered = 1;
		loop_after(&exchange->timer, LINGER_MS);
	}
	if (answers && strcmp(exchange->method, "initialize") == 0)
		version = mcp_wire_legacy(
		    scan_get(members[RPC_RESULT], "protocolVersion"));
	if (answers && version == NULL &&
	    strcmp(exchange->method, "tools/list") == 0)
		mcp_header_learn(&line, text);
	else
		buf_span(&line, text);
	for (i = 0; i < line.wpos; i++)
		if (line.data[i] == '\n' || line.data[i] == '\r')
			line.data[i] = ' ';
	buf_puts(&line, "\n");
	mcp_bridge_write(&line);
}

static int
mcp_bridge_head(struct evhttp_request *request, void *arg)
{
	struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
	struct exchange *exchange = arg;
	const char *value;

	exchange->status = evhttp_request_get_response_code(request);
	value = evhttp_find_header(headers, "Content-Type");
	exchange->is_sse = exchange->status == HTTP_OK && value != NULL &&
	    strncasecmp(value, "text/event-stream", 17) == 0;
	exchange->streamed |= exchange->is_sse;
	if (exchange->status == 307 || exchange->status == 308)
		exchange->moved = exchange->redirects++ < REDIRECTS_MAX &&
		    mcp_link_redirect(
			evhttp_find_header(headers, "Location")) == 0;
	if (strcmp(exchange->method, "initialize") == 0 &&
	    (value = evhttp_find_header(headers, "Mcp-Session-Id")) != NULL &&
	    strlcpy(session, value, sizeof(session)) >= sizeof(session))
		mcp_keeper_fail("its session id is too long");
	if (exchange->id == 0 && exchange->verb == EVHTTP_REQ_POST)
		loop_after(&exchange->timer, LINGER_MS);
	return (0);
}

static void
mcp_bridge_body(struct evhttp_request *request, void *arg)
{
	struct evbuffer *input = evhttp_request_get_input_buffer(request);
	struct exchange *exchange = arg;
	char data[16384];
	int n;

	while (!exchange->too_large &&
	    (n = evbuffer_remove(input, data, sizeof(data))) > 0) {
		if (exchange->is_sse)
			exchange->too_large =
			    mcp_sse_feed(&exchange->sse,
				(struct span){ data, n }, message_max,
				mcp_bridge_deliver, exchange) == -1;
		else {
			buf_add(&exchange->body, data, n);
			exchange->too_large = exchange->body.failed ||
			    buf_len(&exchange->body) > message_max;
		}
	}
	if (exchange->too_large)
		loop_after(&exchange->timer, 0);
}

static void
mcp_bridge_error(enum evhttp_request_error error, void *arg)
{
	((struct exchange *)arg)->too_large |=
	    error == EVREQ_HTTP_DATA_TOO_LONG;
}

static void
mcp_bridge_done(struct evhttp_request *request, void *arg)
{
	struct exchange *exchange = arg;

	if (exchange->verb == EVHTTP_REQ_DELETE)
		_exit(0);
	exchange->ended =
	    request != NULL && evhttp_request_get_response_code(request) != 0;
	if (exchange->ended)
		mcp_bridge_body(request, exchange);
	loop_after(&exchange->timer, 0);
}

/* Ours replace any of the same name from the entry. */
static void
mcp_bridge_set(struct evkeyvalq *headers, const char *name, const char *value)
{
	(void)evhttp_remove_header(headers, name);
	if (value != NULL && *value != '\0' &&
	    evhttp_add_header(headers, name, value) == -1)
		mcp_keeper_fail("cannot send the header %s", name);
}

static void
mcp_bridge_headers(struct exchange *exchange, struct evkeyvalq *headers)
{
	const char *header = NULL;
	char *name;

	mcp_bridge_set(headers, "User-Agent", "brokerd/" PACKAGE_VERSION);
	while ((header = mcp_file_next(recipe, TAG_HEADER, header)) != NULL) {
		if ((name = strndup(header, strcspn(header, ":"))) == NULL)
			mcp_keeper_fail("out of memory");
		mcp_bridge_set(headers, name, header + strlen(name) + 1);
		free(name);
	}
	mcp_bridge_set(headers, "Content-Length", NULL);
	mcp_bridge_set(headers, "Accept-Encoding", "identity");
	mcp_bridge_set(headers, "Mcp-Session-Id", session);
	mcp_bridge_set(headers, "MCP-Protocol-Version", version);
	if (exchange->verb != EVHTTP_REQ_POST) {
		mcp_bridge_set(headers, "Accept", "text/event-stream");
		mcp_bridge_set(headers, "Last-Event-ID", exchange->sse.id);
		return;
	}
	mcp_bridge_set(headers, "Accept",
	    "application/json, text/event-stream");
	mcp_bridge_set(headers, "Content-Type", "application/json");
	if (version != NULL || strcmp(exchange->method, "initialize") == 0)
		return;
	mcp_bridge_set(headers, "MCP-Protocol-Version", MCP_MODERN);
	mcp_bridge_set(headers, "Mcp-Method", exchange->method);
	if (strcmp(exchange->method, "tools/call") == 0 &&
	    mcp_header_mirror(headers,
		scan_get(buf_peek(&exchange->message), "params")) == -1)
		mcp_keeper_fail("out of memory");
}

static void
mcp_bridge_send(struct exchange *exchange)
{
	struct span message = buf_peek(&exchange->message);
	struct evhttp_request *request;

	exchange->status = exchange->is_sse = exchange->moved = 0;
	exchange->ended = exchange->too_large = 0;
	exchange->link = mcp_link_get();
	if ((request = evhttp_request_new(mcp_bridge_done, exchange)) == NULL ||
	    exchange->message.failed ||
	    (exchange->verb == EVHTTP_REQ_POST &&
		evbuffer_add(evhttp_request_get_output_buffer(request),
		    message.p, message.len) == -1))
		mcp_keeper_fail("out of memory");
	evhttp_request_set_header_cb(request, mcp_bridge_head);
	evhttp_request_set_chunked_cb(request, mcp_bridge_body);
	evhttp_request_set_error_cb(request, mcp_bridge_error);
	mcp_bridge_headers(exchange,
	    evhttp_request_get_output_headers(request));
	if (mcp_link_request(exchange->link, request, exchange->verb) == -1)
		mcp_keeper_fail("cannot make a request: %s", strerror(errno));
}

static struct exchange *
mcp_bridge_new(enum evhttp_cmd_type verb)
{
	struct exchange *exchange;

	if ((exchange = calloc(1, sizeof(*exchange))) == NULL)
		mcp_keeper_fail("out of memory");
	exchange->verb = verb;
	loop_timer(&exchange->timer, mcp_bridge_settle, exchange);
	TAILQ_INSERT_TAIL(&exchanges, exchange, entry);
	nexchanges++;
	return (exchange);
}

static void
mcp_bridge_hang_up(struct exchange *exchange)
{
	if (exchange->link != NULL)
		mcp_link_put(exchange->link, exchange->ended);
	exchange->link = NULL;
	buf_free(&exchange->body);
	mcp_sse_reset(&exchange->sse);
}

static void
mcp_bridge_free(struct exchange *exchange)
{
	if (exchange == barrier) {
		barrier = NULL;
		mcp_bridge_send(mcp_bridge_new(EVHTTP_REQ_GET));
		if (event_add(&readable, NULL) == -1)
			mcp_keeper_fail("out of memory");
		event_active(&readable, EV_TIMEOUT, 0);
	}
	mcp_bridge_hang_up(exchange);
	event_del(&exchange->timer);
	buf_free(&exchange->message);
	TAILQ_REMOVE(&exchanges, exchange, entry);
	nexchanges--;
	free(exchange);

	/* A new session takes a new life, once no answer is on its way. */
	if (!session_lost)
		return;
	TAILQ_FOREACH(exchange, &exchanges, entry)
		if (exchange->id != 0 && !exchange->answered)
			return;
	mcp_keeper_fail("it has ended the session");
}

/* A request has no answer.  The body is no message of ours, and may be any. */
static void
mcp_bridge_explain(struct exchange *exchange)
{
	struct span body = buf_peek(&exchange->body), error = { NULL, 0 };
	struct buf line = { 0 };
	char why[MCP_FAULT_MAX];
	const char *cure = "";
	int status = exchange->status;

	if (scan_check(&body, SCAN_ENVELOPE, NULL) == 0)
		error = scan_get(body, "error");
	if (scan_kind(error) == SCAN_OBJECT) {
		buf_printf(&line,
		    "{\"id\":%" PRIu64 ",\"error\":", exchange->id);
		mcp_wire_compact(&line, error);
		buf_puts(&line, "}\n");
		mcp_bridge_write(&line);
		return;
	}
	if (status >= 300 && status < 400)
		cure = "; give the final address as its \"url\"";
	else if ((status == 404 || status == 405) && version == NULL)
		cure = "; check its \"url\", for " MCP_NO_SSE;
	if (exchange->too_large)
		(void)snprintf(why, sizeof(why),
		    "it sent a message above the limit of %zu bytes",
		    message_max);
	else if (status == 0 || exchange->is_sse)
		(void)strlcpy(why, "the connection broke before the answer",
		    sizeof(why));
	else
		(void)snprintf(why, sizeof(why),
		    "it gave HTTP status %d and no answer%s", status, cure);
	mcp_bridge_refuse(exchange->id, 0, why);
}

/* Whether a stream that has ended is to be taken up again, with a GET. */
static int
mcp_bridge_resumes(const struct exchange *exchange)
{
	if (version == NULL || session_lost || exchange->answered)
		return (0);
	if (exchange->id != 0)
		return (exchange->is_sse && !exchange->too_large &&
		    *exchange->sse.id != '\0');
	return (exchange->verb == EVHTTP_REQ_GET && exchange->streamed &&
	    (exchange->is_sse || exchange->status == 0 ||
		exchange->status == 409 || exchange->status >= 500));
}

static void
mcp_bridge_settle(int fd, short what, void *arg)
{
	struct exchange *exchange = arg;
	struct span body = buf_peek(&exchange->body);
	int status = exchange->status, posted;
	uint64_t ms;

	if (exchange->link == NULL || exchange->moved) {
		mcp_bridge_hang_up(exchange);
		mcp_bridge_send(exchange);
		return;
	}
	posted = exchange->verb == EVHTTP_REQ_POST;
	if (status == 0) {
		mcp_link_check_tls(exchange->link);
		mcp_link_find_address();
	} else if (status == 401 && posted)
		mcp_keeper_fail("it wants other credentials (HTTP status 401): "
				"%s",
		    MCP_NO_OAUTH);

	/* 404 is the rule for a session that is gone, and 400 the custom. */
	if (*session != '\0' && posted && exchange->id != 0 &&
	    (status == 404 ||
		(status == 400 && memmem(body.p, body.len, "ession", 6)))) {
		session_lost = exchange->answered = 1;
		mcp_bridge_refuse(exchange->id, 1, "it has ended the session");
	}
	if (status == HTTP_OK && exchange->ended && !exchange->too_large &&
	    body.len > 0 && exchange->id != 0)
		mcp_bridge_deliver(exchange, body);
	if (mcp_bridge_resumes(exchange)) {
		ms = exchange->sse.retry_ms == 0 ? RETRY_MS :
						   exchange->sse.retry_ms;
		exchange->verb = EVHTTP_REQ_GET;
		mcp_bridge_hang_up(exchange);
		loop_after(&exchange->timer,
		    ms < RETRY_LEAST_MS ? RETRY_LEAST_MS : ms);
		return;
	}
	if (!exchange->answered && exchange->id != 0)
		mcp_bridge_explain(exchange);
	mcp_bridge_free(exchange);
}

/* Takes a message from the frontend. */
static void
mcp_bridge_take(struct span text)
{
	struct span members[RPC_MEMBERS];
	struct exchange *exchange;
	char why[128];
	uint64_t id = 0;

	if (envelope_split(text, members, why, sizeof(why)) != 0)
		mcp_keeper_fail("its bridge got a bad message: %s", why);
	if (scan_equals(members[RPC_METHOD], "notifications/cancelled") &&
	    scan_uint(scan_get(members[RPC_PARAMS], "requestId"), &id) == 0) {
		TAILQ_FOREACH(exchange, &exchanges, entry)
			if (exchange->id == id)
				break;
		if (exchange != NULL)
			mcp_bridge_free(exchange);
		if (version == NULL) /* hanging up has said it */
			return;
	}
	if (members[RPC_METHOD].p == NULL ||
	    scan_uint(members[RPC_ID], &id) == -1)
		id = 0;
	if (session_lost || nexchanges >= EXCHANGES_MAX) {
		mcp_bridge_refuse(id, session_lost,
		    session_lost ? "it has ended the session" :
				   "it has too many open requests");
		return;
	}
	exchange = mcp_bridge_new(EVHTTP_REQ_POST);
	exchange->id = id;
	(void)scan_copy(members[RPC_METHOD], exchange->method,
	    sizeof(exchange->method));
	buf_span(&exchange->message, text);
	if (strcmp(exchange->method, "notifications/initialized") == 0) {
		barrier = exchange;
		event_del(&readable);
	}
	mcp_bridge_send(exchange);
}

/* There is a moment to end the session, even in a lookup that blocks. */
static void
mcp_bridge_stop(int sig)
{
	alarm(1);
}

static void
mcp_bridge_read(int fd, short what, void *arg)
{
	static struct buf in;
	static size_t searched;
	struct span line;
	char data[65536];
	ssize_t n = 0;
	int got = 0;

	if ((what & EV_READ) && (n = read(fd, data, sizeof(data))) <= 0) {
		if (*session == '\0' || session_lost)
			_exit(0);
		mcp_bridge_stop(0);
		event_del(&readable);
		mcp_bridge_send(mcp_bridge_new(EVHTTP_REQ_DELETE));
		return;
	}
	buf_add(&in, data, n);
	while (barrier == NULL &&
	    (got = mcp_wire_line(&in, &searched, 2 * message_max, 0, &line)) ==
		1)
		mcp_bridge_take(line);
	if (got == -1 || in.failed)
		mcp_keeper_fail("its bridge got too long a message");
	buf_trim(&in);
}

void
mcp_bridge_main(struct span given)
{
	recipe = given;
	message_max =
	    strtoull(mcp_file_next(recipe, TAG_MESSAGE, NULL), NULL, 10);
	if (prctl(PR_SET_NAME, "mcp-bridge") == -1 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == -1 ||
	    signal(SIGTERM, mcp_bridge_stop) == SIG_ERR)
		mcp_keeper_fail("cannot start its bridge");
	loop_init(0);

	/* A stream may carry more than its answer. */
	mcp_link_init(mcp_file_next(recipe, TAG_URL, NULL), 4 * message_max);
	loop_event(&readable, STDIN_FILENO, EV_READ | EV_PERSIST,
	    mcp_bridge_read, NULL);
	if (event_add(&readable, NULL) == 0)
		(void)event_base_dispatch(loop);
	mcp_keeper_fail("its bridge has stopped");
}
