/*
 * brokerd as an MCP server, with or without the handshake: "execute" and
 * "search_tools".  Frontend.
 */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dialect.h"
#include "frontend.h"
#include "mcp_face.h"
#include "mcp_header.h"
#include "mcp_reply.h"
#include "mcp_server.h"
#include "quote.h"
#include "conn.h"
#include "scan.h"

#define DESCRIPTION_MAX 2000 /* some clients cut at 2 KB */
#define PROGRESS_FIRST_MS 50
#define PROGRESS_MS 1000

#define CAPABILITIES "\"capabilities\":{\"tools\":{}}"
#define CACHING "\"ttlMs\":60000,\"cacheScope\":\"private\""
#define INSTRUCTIONS                                                         \
	"\"instructions\":\"Other servers' tools are called from a Lua "     \
	"program. Find them with search_tools, then call them in one "       \
	"execute, and filter and join there, so that only the answer comes " \
	"back.\""
#define SEARCH_FIRST                                                        \
	"Call a server's tool as tools.server.name{...}; search_tools has " \
	"the signatures. An image block that is returned is shown. Servers: "

struct request {
	struct conn *conn;
	struct span id, method, params, meta;
	int modern;
};

/* What is kept of a tools/call until its run ends. */
struct task {
	struct run *run;
	int modern, cancelled;
	char token[RUN_ID_MAX + 1]; /* of progress */
	struct event timer;
	uint64_t ticks, pause_ms;
};

/* Ends an exchange, if need be with no message.  The status is for HTTP. */
static void
mcp_face_finish(struct conn *conn, int status, struct buf *message)
{
	if (mcp_http_head(conn) == NULL) {
		if (message != NULL)
			conn_send(conn, message);
	} else if (message != NULL && message->failed)
		conn_drop(conn);
	else
		mcp_http_answer(conn, status,
		    message == NULL ? SPAN("") : buf_peek(message));
	if (message != NULL)
		buf_free(message);
}

static void
mcp_face_begin(struct buf *out, struct span id)
{
	envelope_begin(out, id.p == NULL ? SPAN("null") : id);
}

static void
mcp_face_error(const struct request *request, int status, int code,
    const char *why)
{
	struct buf out = { 0 };

	mcp_face_begin(&out, request->id);
	buf_puts(&out, "\"error\":{");
	envelope_error_members(&out, code, why);
	buf_puts(&out, "}}");
	mcp_face_finish(request->conn, status, &out);
}

/* Opens a result, which takes members and then mcp_face_close. */
static void
mcp_face_open(struct buf *out, const struct request *request)
{
	mcp_face_begin(out, request->id);
	buf_puts(out, "\"result\":{");
	if (request->modern)
		buf_puts(out,
		    "\"resultType\":\"complete\",\"_meta\":{\"" MCP_META
		    "serverInfo\":" MCP_IDENTITY "},");
}

static void
mcp_face_close(struct buf *out, const struct request *request)
{
	buf_puts(out, "}}");
	mcp_face_finish(request->conn, 200, out);
}

static void
mcp_face_initialize(const struct request *request)
{
	const char *version =
	    mcp_wire_legacy(scan_get(request->params, "protocolVersion"));
	struct buf out = { 0 };

	if (mcp_http_head(request->conn) != NULL)
		mcp_http_new_session(request->conn);
	mcp_face_open(&out, request);
	buf_printf(&out,
	    "\"protocolVersion\":\"%s\"," CAPABILITIES
	    ",\"serverInfo\":" MCP_IDENTITY "," INSTRUCTIONS,
	    version == NULL ? MCP_LEGACY : version);
	mcp_face_close(&out, request);
}

static void
mcp_face_discover(const struct request *request)
{
	struct buf out = { 0 };

	mcp_face_open(&out, request);
	buf_puts(&out, "\"supportedVersions\":");
	mcp_wire_versions(&out);
	buf_puts(&out, "," CAPABILITIES "," INSTRUCTIONS "," CACHING);
	mcp_face_close(&out, request);
}

static void
mcp_face_ping(const struct request *request)
{
	struct buf out = { 0 };

	mcp_face_open(&out, request);
	mcp_face_close(&out, request);
}

/* The dialect, and as many of the servers' names as fit. */
static void
mcp_face_describe(struct buf *out)
{
	struct mcp_server *server;
	struct buf text = { 0 };
	int named = 0, more = 0;

	_Static_assert(sizeof(DIALECT_ESSENTIALS SEARCH_FIRST) + MCP_NAME_MAX +
		    32 <
		DESCRIPTION_MAX,
	    "no room for a server's name");
	buf_puts(&text, DIALECT_ESSENTIALS);
	buf_puts(&text,
	    TAILQ_EMPTY(&mcp_servers) ? "There are no tools" : SEARCH_FIRST);
	TAILQ_FOREACH(server, &mcp_servers, entry) {
		if (buf_len(&text) + strlen(server->name) >
		    DESCRIPTION_MAX - sizeof(",  and 000 more."))
			more++;
		else
			buf_printf(&text, "%s%s", named++ == 0 ? "" : ", ",
			    server->name);
	}
	if (more > 0)
		buf_printf(&text, " and %d more", more);
	buf_puts(&text, ".");
	quote_text(out, buf_peek(&text).p, buf_len(&text));
	out->failed |= text.failed;
	buf_free(&text);
}

static void
mcp_face_list(const struct request *request)
{
	struct buf out = { 0 };

	mcp_face_open(&out, request);
	buf_puts(&out, "\"tools\":[{\"name\":\"execute\",\"description\":");
	mcp_face_describe(&out);
	buf_printf(&out,
	    ",\"inputSchema\":{\"type\":\"object\",\"properties\":{\"code\":"
	    "{\"type\":\"string\",\"description\":\"The Lua program.\"}},"
	    "\"required\":[\"code\"]},\"annotations\":{\"readOnlyHint\":%s}},"
	    "{\"name\":\"search_tools\",\"description\":\"Gives the signatures "
	    "of the tools that a program can call and that match the query "
	    "best. With no query, gives an index of them all.\","
	    "\"inputSchema\":{\"type\":\"object\",\"properties\":{\"query\":"
	    "{\"type\":\"string\",\"description\":\"A few words, or a tool's "
	    "or a server's name.\"}}},"
	    "\"annotations\":{\"readOnlyHint\":true}}]",
	    conf->servers_read_only ? "true" : "false");
	if (request->modern)
		buf_puts(&out, "," CACHING);
	mcp_face_close(&out, request);
}

/* A program has no known length, so progress only shows that it goes on. */
static void
mcp_face_progress(int fd, short what, void *arg)
{
	struct task *task = arg;
	struct run *run = task->run;
	struct buf out = { 0 };

	if ((task->pause_ms *= 2) > PROGRESS_MS)
		task->pause_ms = PROGRESS_MS;
	loop_after(&task->timer, task->pause_ms);
	if (conn_congested(run->peer->arg))
		return;
	buf_printf(&out,
	    "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\","
	    "\"params\":{\"progressToken\":%s,\"progress\":%" PRIu64
	    ",\"message\":\"tool calls: %" PRIu64 " made, %" PRIu64 " open\"}}",
	    task->token, ++task->ticks, run->relayed, run->open_calls);
	conn_send(run->peer->arg, &out);
}

static void
mcp_face_done(struct run *run, const struct run_end *end)
{
	struct task *task = run->arg;
	struct request request = { .conn = run->peer->arg,
		.id = { run->id, strlen(run->id) },
		.modern = task->modern };
	struct buf out = { 0 };

	if (task->cancelled)
		mcp_face_finish(run->peer->arg, 200, NULL);
	else {
		mcp_face_open(&out, &request);
		mcp_reply_run(&out, run, end, conf->limits.value[LIMIT_REPLY]);
		mcp_face_close(&out, &request);
	}
	event_del(&task->timer);
	free(task);
}

static const struct run_ops task_ops = { .done = mcp_face_done };

/* A fault that the model can mend is the tool's result. */
static void
mcp_face_decline(const struct request *request, const char *why)
{
	struct buf out = { 0 };

	mcp_face_open(&out, request);
	mcp_reply_error(&out, why);
	mcp_face_close(&out, request);
}

static void
mcp_face_submit(const struct request *request, enum job_kind kind,
    struct span text)
{
	struct run_request job = { .kind = kind,
		.id = request->id,
		.text = text,
		.ops = &task_ops };
	struct span token = scan_get(request->meta, "progressToken");
	struct task *task;
	struct run *run;
	const char *why;

	if ((job.arg = task = calloc(1, sizeof(*task))) == NULL) {
		mcp_face_decline(request, "out of memory");
		return;
	}
	task->modern = request->modern;
	loop_timer(&task->timer, mcp_face_progress, task);
	if (run_submit(&request->conn->peer, &job, &why) != 0) {
		free(task);
		mcp_face_decline(request, why);
		return;
	}
	if ((run = run_find(&request->conn->peer, request->id)) == NULL ||
	    !envelope_id_valid(token))
		return;
	task->run = run;
	memcpy(task->token, token.p, token.len);
	task->pause_ms = PROGRESS_FIRST_MS;
	loop_after(&task->timer, task->pause_ms);
}

static void
mcp_face_call(const struct request *request)
{
	struct span name = scan_get(request->params, "name");
	struct span args = scan_get(request->params, "arguments"), text;
	struct request nameless = { .conn = request->conn };

	if (run_find(&request->conn->peer, request->id) != NULL)
		mcp_face_error(&nameless, 400, ERROR_REQUEST,
		    "a request with this id is still open");
	else if (scan_equals(name, "execute")) {
		if (scan_kind(text = scan_get(args, "code")) == SCAN_STRING)
			mcp_face_submit(request, JOB_EXECUTE, text);
		else
			mcp_face_decline(request,
			    "\"code\" must be a string: the Lua program");
	} else if (scan_equals(name, "search_tools")) {
		if (scan_kind(text = scan_get(args, "query")) <= SCAN_NULL)
			text = SPAN("\"\"");
		if (scan_kind(text) == SCAN_STRING)
			mcp_face_submit(request, JOB_SEARCH, text);
		else
			mcp_face_decline(request, "\"query\" must be a string");
	} else
		mcp_face_error(request, 200, ERROR_PARAMS,
		    "unknown tool; there are execute and search_tools, and a "
		    "program calls the others");
}

/*
 * Over HTTP the run is on another connection.  Agents that share a token use
 * the same ids, so the session must match too, and only one run may.
 */
static struct run *
mcp_face_find(struct conn *conn, struct span id)
{
	const struct mcp_head *ours = mcp_http_head(conn), *theirs;
	struct run *run, *found = NULL;

	if (ours == NULL)
		return (run_find(&conn->peer, id));
	TAILQ_FOREACH(run, &run_all, entry) {
		if (run->ops != &task_ops || run->ending ||
		    run->client != conn->peer.client ||
		    (theirs = mcp_http_head(run->peer->arg)) == NULL ||
		    strcmp(theirs->session, ours->session) != 0 ||
		    run_find(run->peer, id) != run)
			continue;
		if (found != NULL)
			return (NULL);
		found = run;
	}
	return (found);
}

static void
mcp_face_cancel(const struct request *request)
{
	struct span id = scan_get(request->params, "requestId");
	struct run *run;

	if (!envelope_id_valid(id) ||
	    (run = mcp_face_find(request->conn, id)) == NULL)
		return;
	((struct task *)run->arg)->cancelled = 1;
	run_abort(run, OUTCOME_CANCELLED, "cancelled by the client");
}

/* Whether a header repeats a string of the body, plainly or in base 64. */
static int
mcp_face_repeats(const char *header, struct span string)
{
	struct buf encoded = { 0 };
	char text[TOOL_NAME_MAX + 1];
	int same;

	if (scan_copy(string, text, sizeof(text)) == -1)
		return (0);
	mcp_header_encode(&encoded, (struct span){ text, strlen(text) },
	    strncmp(header, "=?base64?", 9) == 0);
	buf_add(&encoded, "", 1);
	same = !encoded.failed && strcmp(buf_peek(&encoded).p, header) == 0;
	buf_free(&encoded);
	return (same);
}

static void
mcp_face_unsupported(const struct request *request, const char *version)
{
	struct buf out = { 0 };

	mcp_face_begin(&out, request->id);
	buf_printf(&out,
	    "\"error\":{\"code\":%d,\"message\":\"unsupported protocol "
	    "version\",\"data\":{\"requested\":",
	    MCP_ERROR_VERSION);
	quote_string(&out, version);
	buf_puts(&out, ",\"supported\":");
	mcp_wire_versions(&out);
	buf_puts(&out, "}}}");
	mcp_face_finish(request->conn, 400, &out);
}

/* Finds a request's revision.  After a failure it has its answer. */
static int
mcp_face_revision(struct request *request)
{
	const struct mcp_head *head = mcp_http_head(request->conn);
	struct span named = scan_get(request->meta, MCP_META "protocolVersion");
	char version[MCP_FIELD_MAX + 2] = "";
	const char *fault = NULL;

	if (named.p == NULL &&
	    !scan_equals(request->method, "server/discover")) {
		if (head == NULL || *head->version == '\0' ||
		    scan_equals(request->method, "initialize"))
			return (0);
		(void)snprintf(version, sizeof(version), "\"%s\"",
		    head->version);
		if (strpbrk(head->version, "\"\\") == NULL &&
		    mcp_wire_legacy(
			(struct span){ version, strlen(version) }) != NULL)
			return (0);
		if (strcmp(head->version, MCP_MODERN) != 0) {
			mcp_face_unsupported(request, head->version);
			return (-1);
		}
	}
	if (scan_copy(named, version, sizeof(version)) == -1 ||
	    scan_kind(scan_get(request->meta, MCP_META "clientCapabilities")) !=
		SCAN_OBJECT) {
		mcp_face_error(request, 400, ERROR_PARAMS,
		    "_meta needs " MCP_META "protocolVersion and " MCP_META
		    "clientCapabilities");
		return (-1);
	}
	request->modern = strcmp(version, MCP_MODERN) == 0;
	if (head != NULL && strcmp(head->version, version) != 0)
		fault = "the header MCP-Protocol-Version must match the body";
	else if (!request->modern && mcp_wire_legacy(named) == NULL) {
		mcp_face_unsupported(request, version);
		return (-1);
	} else if (head == NULL || !request->modern)
		return (0);
	else if (!scan_equals(request->method, head->method))
		fault = "the header Mcp-Method must match the body";
	else if (scan_equals(request->method, "tools/call") &&
	    !mcp_face_repeats(head->name, scan_get(request->params, "name")))
		fault = "the header Mcp-Name must match the body";
	if (fault != NULL)
		mcp_face_error(request, 400, MCP_ERROR_HEADER, fault);
	return (fault == NULL ? 0 : -1);
}

static const struct {
	const char *name;
	int legacy, modern;
	void (*handler)(const struct request *);
} methods[] = {
	{ "initialize", 1, 0, mcp_face_initialize },
	{ "ping", 1, 0, mcp_face_ping },
	{ "server/discover", 0, 1, mcp_face_discover },
	{ "tools/list", 1, 1, mcp_face_list },
	{ "tools/call", 1, 1, mcp_face_call },
};

static void
mcp_face_message(struct conn *conn, struct span text)
{
	struct request request = { .conn = conn };
	struct span m[RPC_MEMBERS];
	char why[128];
	size_t i;

	if (envelope_split(text, m, why, sizeof(why)) == -1) {
		mcp_face_error(&request, 400, ERROR_PARSE, why);
		return;
	}
	request.method = m[RPC_METHOD];
	request.params = m[RPC_PARAMS];
	request.meta = scan_get(request.params, "_meta");
	if (envelope_id_valid(m[RPC_ID]))
		request.id = m[RPC_ID];

	/* brokerd asks nothing, so an answer is dropped as a notification is.
	 */
	if (request.method.p == NULL ?
		m[RPC_RESULT].p != NULL || m[RPC_ERROR].p != NULL :
		m[RPC_ID].p == NULL) {
		if (scan_equals(request.method, "notifications/cancelled"))
			mcp_face_cancel(&request);
		mcp_face_finish(conn, 202, NULL);
		return;
	}
	if (request.id.p == NULL || scan_kind(request.method) != SCAN_STRING) {
		mcp_face_error(&request, 400, ERROR_REQUEST,
		    "a request has a method, and a number or a string of at "
		    "most 256 bytes as its id");
		return;
	}
	if (mcp_face_revision(&request) == -1)
		return;
	for (i = 0; i < nitems(methods); i++)
		if (scan_equals(request.method, methods[i].name) &&
		    (request.modern ? methods[i].modern : methods[i].legacy)) {
			methods[i].handler(&request);
			return;
		}
	mcp_face_error(&request, request.modern ? 404 : 200, ERROR_METHOD,
	    "no such method");
}

const struct face mcp_face = { .message = mcp_face_message };
