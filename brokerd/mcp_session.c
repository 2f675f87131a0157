/*
 * One life of a tool server: finding its revision, listing its tools, taking
 * its messages, and noticing that it hangs.  Frontend.
 */

#include <sys/param.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "frontend.h"
#include "log.h"
#include "mcp_server.h"
#include "quote.h"
#include "conn.h"
#include "scan.h"

#define CAPABILITIES "{\"roots\":{}}"
#define LIST_LASTS_US                                           \
	(300 * 1000000ULL) /* not every server tells of changes \
			    */
#define PAGES_MAX 1000
#define PING_SHARE 6  /* of "limit silence", before a ping */
#define PROBE_MS 3000 /* an old server may not answer the probe at all */
#define QUOTED_MAX 200
#define UNREAD_SLACK (1 << 20)

/* Opens a request's params.  Each member added to them starts with a comma. */
struct buf *
mcp_session_request(struct mcp_server *server, uint64_t id, const char *method)
{
	struct buf *out = &server->session.stream.out;

	buf_printf(out,
	    "{\"jsonrpc\":\"2.0\",\"id\":%" PRIu64
	    ",\"method\":\"%s\",\"params\":{\"_meta\":{",
	    id, method);
	if (server->session.modern || strcmp(method, "server/discover") == 0)
		buf_puts(out,
		    "\"" MCP_META "protocolVersion\":\"" MCP_MODERN "\","
		    "\"" MCP_META "clientInfo\":" MCP_IDENTITY ","
		    "\"" MCP_META "clientCapabilities\":" CAPABILITIES);
	buf_puts(out, "}");
	return (out);
}

/* Closes the request and sends it.  From now on the server owes an answer. */
void
mcp_session_send(struct mcp_server *server)
{
	buf_puts(&server->session.stream.out, "}}\n");
	stream_flush(&server->session.stream);
	if (!evtimer_pending(&server->watch, NULL))
		loop_after(&server->watch,
		    conf->limits.value[LIMIT_SILENCE] / PING_SHARE);
}

/* Sends a request of our own, with more members, and returns its id. */
static uint64_t
mcp_session_ask(struct mcp_server *server, const char *method,
    const char *members)
{
	uint64_t id = ++server->provider.last_serial * MCP_ROUNDS;

	buf_puts(mcp_session_request(server, id, method), members);
	mcp_session_send(server);
	return (id);
}

void
mcp_session_cancel(struct mcp_server *server, uint64_t id)
{
	buf_printf(&server->session.stream.out,
	    "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\","
	    "\"params\":{\"requestId\":%" PRIu64 "}}\n",
	    id);
	stream_flush(&server->session.stream);
}

static void
mcp_session_greet(struct mcp_server *server)
{
	server->session.greeting_id = mcp_session_ask(server, "initialize",
	    ",\"protocolVersion\":\"" MCP_LEGACY "\","
	    "\"capabilities\":" CAPABILITIES ",\"clientInfo\":" MCP_IDENTITY);
}

static void
mcp_session_list(struct mcp_server *server, struct span cursor)
{
	struct mcp_session *session = &server->session;
	struct buf *out;

	if (session->may_listen && session->listen_id == 0)
		session->listen_id =
		    mcp_session_ask(server, "subscriptions/listen",
			",\"notifications\":{\"toolsListChanged\":true}");
	session->list_id = ++server->provider.last_serial * MCP_ROUNDS;
	out = mcp_session_request(server, session->list_id, "tools/list");
	if (cursor.p != NULL) {
		buf_puts(out, ",\"cursor\":");
		mcp_wire_compact(out, cursor);
	} else
		session->stale = 0;
	mcp_session_send(server);
}

/*
 * Whether a ready server's list is current; if not, a new one is on its way.
 * It is fetched only when it is wanted, so a flood of changes costs nothing.
 */
int
mcp_session_refresh(struct mcp_server *server)
{
	struct mcp_session *session = &server->session;

	if (session->list_id == 0 &&
	    (session->stale ||
		loop_now_us() - session->listed_us > LIST_LASTS_US))
		mcp_session_list(server, (struct span){ NULL, 0 });
	return (session->list_id == 0);
}

/* The start of an error's message, or of any other value. */
static const char *
mcp_session_words(struct span value)
{
	static char words[MCP_FAULT_MAX];
	struct span message = scan_get(value, "message");
	struct buf text = { 0 };

	if (scan_kind(message) == SCAN_STRING)
		scan_text(message, &text);
	else
		buf_span(&text, value);
	value = buf_peek(&text);
	(void)snprintf(words, sizeof(words), "%.*s", (int)value.len, value.p);
	buf_free(&text);
	return (words);
}

static void
mcp_session_probed(struct mcp_server *server, struct span result,
    struct span error)
{
	struct mcp_session *session = &server->session;
	struct span tools = scan_get(scan_get(result, "capabilities"), "tools");

	session->probe_id = 0;
	if (session->greeting_id == 0 && !session->probe_repeated &&
	    mcp_wire_has(scan_get(scan_get(error, "data"), "supported"),
		MCP_MODERN)) {
		session->probe_repeated = 1; /* it is amid an upgrade, maybe */
		session->probe_id =
		    mcp_session_ask(server, "server/discover", "");
		return;
	}
	session->probe_refused =
	    !mcp_wire_has(scan_get(result, "supportedVersions"), MCP_MODERN);
	if (session->greeting_id != 0)
		return; /* too late: it will take the handshake if it can */
	if (!session->probe_refused) {
		session->modern = 1;
		session->may_listen =
		    scan_kind(scan_get(tools, "listChanged")) == SCAN_TRUE;
		session->phase = PHASE_LISTING;
		mcp_session_list(server, (struct span){ NULL, 0 });
	} else if (session->greeting_refused)
		mcp_server_fail(server, "%s", server->fault);
	else
		mcp_session_greet(server);
}

static void
mcp_session_greeted(struct mcp_server *server, struct span result,
    struct span error)
{
	struct mcp_session *session = &server->session;
	struct span version = scan_get(result, "protocolVersion");

	session->greeting_id = session->probe_id = 0;
	if (error.p != NULL) {
		(void)snprintf(server->fault, sizeof(server->fault),
		    "initialize: %.400s", mcp_session_words(error));
		session->greeting_refused = 1;
		if (session->probe_refused)
			mcp_server_fail(server, "%s", server->fault);
		else
			session->probe_id =
			    mcp_session_ask(server, "server/discover", "");
	} else if (mcp_wire_legacy(version) == NULL)
		mcp_server_fail(server, "it speaks an unknown revision: %.40s",
		    mcp_session_words(version));
	else {
		buf_puts(&session->stream.out,
		    "{\"jsonrpc\":\"2.0\","
		    "\"method\":\"notifications/initialized\"}\n");
		session->phase = PHASE_LISTING;
		mcp_session_list(server, (struct span){ NULL, 0 });
	}
}

static void
mcp_session_listed(struct mcp_server *server, struct span result,
    struct span error)
{
	struct mcp_session *session = &server->session;
	struct span cursor = scan_get(result, "nextCursor");
	struct span code = scan_get(error, "code");
	const char *why = NULL;

	session->list_id = 0;
	if (error.p == NULL)
		why = mcp_tools_add(&session->pages, server->name,
		    scan_get(result, "tools"));
	else if (code.len != 6 || memcmp(code.p, "-32601", 6) != 0)
		why = mcp_session_words(error); /* else it has no tools */
	if (why == NULL && scan_kind(cursor) == SCAN_STRING && cursor.len > 2) {
		if (++session->pages.pages < PAGES_MAX) {
			mcp_session_list(server, cursor);
			return;
		}
		why = "its pages do not end";
	}
	/* An old list beats the loss of open calls, unless it is the policy. */
	if (why != NULL && session->phase == PHASE_READY &&
	    !conf->servers_read_only) {
		log_warnx("server %s: tools/list: %s", server->name, why);
		mcp_tools_free(&session->pages);
		session->stale = 1;
		mcp_call_pump(server, 1);
		return;
	}
	if (why != NULL) {
		mcp_server_fail(server, "tools/list: %s", why);
		return;
	}
	mcp_tools_free(&session->tools);
	session->tools = session->pages;
	memset(&session->pages, 0, sizeof(session->pages));
	session->listed_us = loop_now_us();
	if (session->phase != PHASE_READY) {
		log_info("server %s is ready, with %zu tools", server->name,
		    session->tools.count);
		session->phase = PHASE_READY;
		server->failed = 0;
		*server->fault = '\0';
		event_del(&server->watch);
		/* Many a server adds tools just after the handshake. */
		mcp_call_pump(server, 0);
	} else
		mcp_call_pump(server, 1);
}

/* Returns 0 if the request was none of our own. */
static int
mcp_session_answered(struct mcp_server *server, uint64_t id, struct span result,
    struct span error)
{
	struct mcp_session *session = &server->session;

	if (id == session->probe_id)
		mcp_session_probed(server, result, error);
	else if (id == session->greeting_id)
		mcp_session_greeted(server, result, error);
	else if (id == session->list_id)
		mcp_session_listed(server, result, error);
	else if (id == session->listen_id) {
		session->listen_id = 0;
		session->may_listen = scan_get(error, "code").p == NULL;
		session->stale = 1;
	} else
		return (0);
	return (1);
}

/* A request will get no answer that can be read. */
static void
mcp_session_lost(struct mcp_server *server, uint64_t id, int again,
    const char *why)
{
	struct buf error = { 0 };

	buf_puts(&error, "{\"message\":");
	quote_string(&error, why);
	buf_puts(&error, "}");
	if (again && id == server->session.list_id)
		log_debug("server %s: %s", server->name, why);
	else if (!mcp_session_answered(server, id, (struct span){ NULL, 0 },
		     error.failed ? SPAN("{}") : buf_peek(&error)))
		mcp_call_lost(server, id, again, why);
	buf_free(&error);
}

static void
mcp_session_notified(struct mcp_server *server, struct span method,
    struct span params)
{
	char why[MCP_FAULT_MAX];
	uint64_t id;

	if (scan_equals(method, "notifications/tools/list_changed"))
		server->session.stale = 1;
	if (!scan_equals(method, MCP_FAILED))
		return;
	memcpy(why, mcp_session_words(params), sizeof(why));
	if (scan_uint(scan_get(params, "id"), &id) == 0 && id != 0)
		mcp_session_lost(server, id,
		    scan_kind(scan_get(params, "again")) == SCAN_TRUE, why);
	else
		mcp_server_fail(server, "%s", why);
}

/* No roots: server-filesystem would take them in place of its arguments. */
static void
mcp_session_asked(struct mcp_server *server, struct span id, struct span method)
{
	struct stream *stream = &server->session.stream;

	if (stream_unsent(stream) >
	    conf->limits.value[LIMIT_MESSAGE] + UNREAD_SLACK) {
		mcp_server_fail(server, "it does not read its input");
		return;
	}
	envelope_begin(&stream->out, id);
	if (scan_equals(method, "ping"))
		buf_puts(&stream->out, "\"result\":{}}\n");
	else if (scan_equals(method, "roots/list"))
		buf_puts(&stream->out, "\"result\":{\"roots\":[]}}\n");
	else
		buf_printf(&stream->out,
		    "\"error\":{\"code\":%d,\"message\":"
		    "\"brokerd serves only ping and roots/list\"}}\n",
		    ERROR_METHOD);
	stream_flush(stream);
}

/* Logs the first ten, and then ever fewer. */
static void
mcp_session_skip(struct mcp_server *server, struct span line)
{
	uint64_t count = ++server->session.skipped;

	if (count <= 10 || (count & (count - 1)) == 0)
		log_warnx("server %s: skipped line %" PRIu64
			  " that is no JSON-RPC message: %.*s",
		    server->name, count,
		    line.len < QUOTED_MAX ? (int)line.len : QUOTED_MAX, line.p);
}

/* Of an answer that cannot be read: the official SDK writes the id last. */
static struct span
mcp_session_last_id(struct span line)
{
	const char *end = line.p + line.len - 1, *colon;

	if (line.len == 0 || *line.p != '{' || *end != '}' ||
	    (colon = memrchr(line.p, ':', line.len)) == NULL ||
	    colon - line.p < 4 || memcmp(colon - 4, "\"id\"", 4) != 0)
		return ((struct span){ NULL, 0 });
	colon += colon[1] == ' ';
	return ((struct span){ colon + 1, end - colon - 1 });
}

/* Takes a line of any bytes from a server that is not down. */
void
mcp_session_message(struct mcp_server *server, struct span line)
{
	static const char *const names[] = { "id", "method", "params", "result",
		"error", NULL };
	struct span m[nitems(names)], text = line;
	struct scan_fault fault;
	char why[MCP_FAULT_MAX];
	uint64_t id;
	int bad;

	bad = scan_split(&text, SCAN_ENVELOPE, names, m, &fault) == -1;
	if (!bad && scan_kind(m[RPC_METHOD]) == SCAN_STRING) {
		if (envelope_id_valid(m[RPC_ID]))
			mcp_session_asked(server, m[RPC_ID], m[RPC_METHOD]);
		else
			mcp_session_notified(server, m[RPC_METHOD],
			    m[RPC_PARAMS]);
		return;
	}
	if (bad && m[RPC_ID].p == NULL)
		m[RPC_ID] = mcp_session_last_id(line);
	if (scan_kind(m[RPC_ERROR]) == SCAN_NULL)
		m[RPC_ERROR] = (struct span){ NULL, 0 };
	if (scan_uint(m[RPC_ID], &id) == -1 || id == 0 ||
	    m[RPC_METHOD].p != NULL ||
	    (!bad && m[RPC_RESULT].p == NULL && m[RPC_ERROR].p == NULL)) {
		mcp_session_skip(server, line);
		return;
	}

	if (server->session.phase == PHASE_READY) {
		server->session.pinged = 0;
		event_del(&server->watch);
	}
	if (bad) {
		(void)snprintf(why, sizeof(why),
		    "its answer is not JSON: %s at byte %zu", fault.why,
		    fault.offset);
		mcp_session_lost(server, id, 0, why);
	} else if (!mcp_session_answered(server, id, m[RPC_RESULT],
		       m[RPC_ERROR]))
		mcp_call_answered(server, id, m[RPC_RESULT], m[RPC_ERROR]);
	if (server->session.phase == PHASE_READY &&
	    (!TAILQ_EMPTY(&server->sent) || !TAILQ_EMPTY(&server->unsent) ||
		server->session.list_id != 0))
		loop_after(&server->watch,
		    conf->limits.value[LIMIT_SILENCE] / PING_SHARE);
}

/* The server has not answered for a while. */
void
mcp_session_watch(int fd, short what, void *arg)
{
	struct mcp_server *server = arg;
	struct mcp_session *session = &server->session;
	uint64_t silence = conf->limits.value[LIMIT_SILENCE];
	uint64_t start = silence + conf->limits.value[LIMIT_STARTUP];
	uint64_t age = (loop_now_us() - session->began_us) / 1000;

	if (session->phase != PHASE_READY && age >= start)
		mcp_server_fail(server, "it did not start in %g s",
		    start / 1000.0);
	else if (session->phase != PHASE_READY) {
		if (session->probe_id != 0 && session->greeting_id == 0 &&
		    !session->greeting_refused)
			mcp_session_greet(server);
		loop_after(&server->watch, start - age);
	} else if (session->pinged)
		mcp_server_fail(server,
		    "it is hung: no answer in %g s (\"limit silence\")",
		    silence / 1000.0);
	else {
		session->pinged = 1;
		(void)mcp_session_ask(server,
		    session->modern ? "server/discover" : "ping", "");
		loop_after(&server->watch, silence - silence / PING_SHARE);
	}
}

static void
mcp_session_input(void *arg)
{
	struct mcp_server *server = arg;
	struct mcp_session *session = &server->session;
	uint64_t limit = conf->limits.value[LIMIT_MESSAGE];
	struct span line;
	int got;

	while (session->phase != PHASE_DOWN &&
	    (got = mcp_wire_line(&session->stream.in, &session->searched, limit,
		 session->ended, &line)) != 0) {
		if (got == 1)
			mcp_session_message(server, line);
		else
			mcp_server_fail(server,
			    "it sent a message above the limit of %" PRIu64
			    " bytes (\"limit message\")",
			    limit);
	}
	buf_trim(&session->stream.in);
}

static void
mcp_session_drained(void *arg)
{
	struct mcp_server *server = arg;

	if (!TAILQ_EMPTY(&server->unsent))
		loop_soon(&server->work);
}

static void
mcp_session_ended(void *arg, int broken)
{
	struct mcp_server *server = arg;

	server->session.ended = 1;
	loop_soon(&server->work);
}

/* The process is gone.  Its last words, which give the cause, may be unread. */
void
mcp_session_finish(struct mcp_server *server)
{
	struct stream *stream = &server->session.stream;
	char data[65536];
	ssize_t n;

	server->session.ended = 1;
	if ((n = read(stream->rfd, data, sizeof(data))) > 0)
		buf_add(&stream->in, data, n);
	mcp_session_input(server);
	if (server->session.phase != PHASE_DOWN)
		mcp_server_fail(server, "it was killed");
}

void
mcp_session_begin(struct mcp_server *server, int rfd, int wfd)
{
	static const struct stream_ops ops = { mcp_session_input,
		mcp_session_drained, mcp_session_ended };
	struct mcp_session *session = &server->session;

	memset(session, 0, sizeof(*session));
	if (stream_open(&session->stream, rfd, wfd, NULL, &ops, server) == -1) {
		stream_close(&session->stream);
		mcp_server_fail(server, "out of memory");
		return;
	}
	session->phase = PHASE_GREETING;
	session->began_us = loop_now_us();
	loop_after(&server->watch,
	    MIN(PROBE_MS, conf->limits.value[LIMIT_STARTUP]));
	if (server->greet_first)
		mcp_session_greet(server);
	else
		session->probe_id =
		    mcp_session_ask(server, "server/discover", "");
}

void
mcp_session_end(struct mcp_server *server)
{
	struct mcp_session *session = &server->session;

	if (session->phase != PHASE_DOWN)
		stream_close(&session->stream);
	session->phase = PHASE_DOWN;
	session->ended = 0;
	event_del(&server->watch);
	mcp_tools_free(&session->tools);
	mcp_tools_free(&session->pages);
}
