/*
 * Relays a run's calls to a tool server, and holds them while it starts or
 * does not read.  Frontend.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frontend.h"
#include "mcp_result.h"
#include "mcp_server.h"
#include "quote.h"
#include "run.h"
#include "scan.h"

#define UNSENT_MAX 65536 /* beyond it a call waits, and can be withdrawn */

static int listed;

struct mcp_request {
	RB_ENTRY(mcp_request) by_serial;
	TAILQ_ENTRY(mcp_request) entry;
	struct mcp_queue *queue;
	struct mcp_server *server;
	struct call *call;
	uint64_t serial, round;
	int refused;		 /* the server did not take it */
	struct event timer;	 /* while it waits */
	struct buf args, inputs; /* kept, since a server may ask again */
};

static int
mcp_call_order(const struct mcp_request *a, const struct mcp_request *b)
{
	return ((a->serial > b->serial) - (a->serial < b->serial));
}

RB_GENERATE_INTERNAL(mcp_requests, mcp_request, by_serial, mcp_call_order,
    __attribute__((unused)) static)

static struct mcp_request *
mcp_call_find(struct mcp_server *server, uint64_t serial)
{
	struct mcp_request key = { .serial = serial };

	return (RB_FIND(mcp_requests, &server->requests, &key));
}

static void
mcp_call_move(struct mcp_request *request, struct mcp_queue *queue)
{
	if (request->queue != NULL)
		TAILQ_REMOVE(request->queue, request, entry);
	if ((request->queue = queue) != NULL)
		TAILQ_INSERT_TAIL(queue, request, entry);
	event_del(&request->timer);
}

/* Frees the request, and returns the call that is to be answered. */
static struct call *
mcp_call_close(struct mcp_request *request)
{
	struct mcp_server *server = request->server;
	struct call *call = request->call;

	mcp_call_move(request, NULL);
	RB_REMOVE(mcp_requests, &server->requests, request);
	buf_free(&request->args);
	buf_free(&request->inputs);
	free(request);
	if (server->retired)
		loop_soon(&server->work);
	return (call);
}

static void
mcp_call_fail(struct mcp_request *request, int code, const char *verb,
    const char *why)
{
	char message[MCP_NAME_MAX + MCP_FAULT_MAX + 64];
	enum call_state state = request->queue == &request->server->sent ?
	    CALL_UNKNOWN :
	    CALL_ERROR;

	(void)snprintf(message, sizeof(message), "server %s %s%s%s",
	    request->server->name, verb, *why == '\0' ? "" : ": ", why);
	call_fail(mcp_call_close(request), state, code, message);
}

static void
mcp_call_list(struct mcp_request *request)
{
	struct run *run = request->call->run;
	struct buf list = { 0 };

	if (!request->call->listing) {
		listed = 1;
		call_retry(mcp_call_close(request));
		listed = 0;
		return;
	}
	mcp_tools_write(&list, request->server, run->client, run);
	if (list.failed)
		mcp_call_fail(request, ERROR_INTERNAL, "failed",
		    "out of memory");
	else
		call_answer(mcp_call_close(request), buf_peek(&list));
	buf_free(&list);
}

static void
mcp_call_send(struct mcp_request *request)
{
	struct mcp_server *server = request->server;
	struct buf *out;

	call_sent(request->call);
	mcp_call_move(request, &server->sent);
	out = mcp_session_request(server,
	    request->serial * MCP_ROUNDS + request->round, "tools/call");
	buf_puts(out, ",\"name\":");
	quote_string(out, request->call->tool + strlen(server->name) + 1);
	buf_puts(out, ",\"arguments\":");
	buf_span(out, buf_peek(&request->args));
	buf_span(out, buf_peek(&request->inputs));
	buf_free(&request->inputs);
	mcp_session_send(server);
}

/* Serves what can be served.  With "just_listed", the list counts as current.
 */
void
mcp_call_pump(struct mcp_server *server, int just_listed)
{
	struct mcp_request *request;

	if (server->session.phase != PHASE_READY) {
		while (server->failed &&
		    ((request = TAILQ_FIRST(&server->listings)) != NULL ||
			(request = TAILQ_FIRST(&server->unsent)) != NULL))
			mcp_call_fail(request, ERROR_UNAVAILABLE, "failed",
			    server->fault);
		return;
	}
	while ((request = TAILQ_FIRST(&server->listings)) != NULL &&
	    (just_listed || mcp_session_refresh(server)))
		mcp_call_list(request);
	while ((request = TAILQ_FIRST(&server->unsent)) != NULL &&
	    stream_unsent(&server->session.stream) < UNSENT_MAX)
		mcp_call_send(request);
}

static void
mcp_call_wait(struct mcp_request *request, struct mcp_queue *queue)
{
	uint64_t ms = conf->limits.value[LIMIT_STARTUP];

	/* One slow server must not hold up every search. */
	if (request->call->run->job.kind != JOB_EXECUTE &&
	    request->server->session.phase != PHASE_READY)
		ms = mcp_server_patience(request->server);
	mcp_call_move(request, queue);
	loop_after(&request->timer, ms);
}

static void
mcp_call_expired(int fd, short what, void *arg)
{
	struct mcp_request *request = arg;
	struct mcp_server *server = request->server;

	/* A ready server is busy, until it proves to be hung. */
	if (server->session.phase == PHASE_READY &&
	    request->queue == &server->listings)
		mcp_call_list(request);
	else if (server->session.phase == PHASE_READY)
		mcp_call_wait(request, request->queue);
	else if (*server->fault == '\0')
		mcp_call_fail(request, ERROR_UNAVAILABLE,
		    "is still starting; try again", "");
	else
		mcp_call_fail(request, ERROR_UNAVAILABLE,
		    "is starting again after a failure", server->fault);
}

static void
mcp_call_relay(struct call *call, struct span args)
{
	struct mcp_server *server = call->provider->arg;
	struct mcp_request *request;

	if (!call->listing && scan_kind(args) != SCAN_OBJECT) {
		call_fail(call, CALL_ERROR, ERROR_PARAMS,
		    "a server's tool takes named arguments");
		return;
	}
	if ((request = calloc(1, sizeof(*request))) == NULL) {
		call_fail(call, CALL_ERROR, ERROR_INTERNAL, "out of memory");
		return;
	}
	request->server = server;
	request->call = call;
	request->serial = call->serial;
	buf_span(&request->args, args);
	loop_timer(&request->timer, mcp_call_expired, request);
	RB_INSERT(mcp_requests, &server->requests, request);
	if (request->args.failed)
		mcp_call_fail(request, ERROR_INTERNAL, "failed",
		    "out of memory");
	else
		mcp_call_wait(request,
		    call->listing || call->stage == STAGE_AWAITING ?
			&server->listings :
			&server->unsent);
	mcp_call_pump(server, 0);
}

static void
mcp_call_withdraw(struct call *call)
{
	struct mcp_server *server = call->provider->arg;
	struct mcp_request *request = mcp_call_find(server, call->serial);

	if (request == NULL)
		return;
	if (request->queue == &server->sent &&
	    server->session.phase != PHASE_DOWN)
		mcp_session_cancel(server,
		    request->serial * MCP_ROUNDS + request->round);
	(void)mcp_call_close(request);
}

static enum tool_kind
mcp_call_look_up(const struct call *call)
{
	struct mcp_server *server = provider_of_tool(call->tool)->arg;
	enum tool_kind kind = mcp_tools_kind(server, call->tool);

	if (!listed &&
	    (server->session.phase != PHASE_READY ||
		((kind == TOOL_ABSENT || conf->servers_read_only) &&
		    !mcp_session_refresh(server))))
		return (TOOL_PENDING);
	return (kind);
}

static void
mcp_call_ask(struct call *call)
{
	mcp_call_relay(call, SPAN("{}"));
}

static void
mcp_call_each_tool(const struct call *call, provider_visit_fn *visit, void *arg)
{
}

const struct provider_ops mcp_call_ops = { mcp_call_look_up, mcp_call_ask,
	mcp_call_relay, mcp_call_ask, mcp_call_each_tool, mcp_call_withdraw };

/* The request that awaits the answer with this id, or NULL. */
static struct mcp_request *
mcp_call_awaiting(struct mcp_server *server, uint64_t id)
{
	struct mcp_request *request = mcp_call_find(server, id / MCP_ROUNDS);

	if (request == NULL || request->queue != &server->sent ||
	    request->round != id % MCP_ROUNDS)
		return (NULL);
	return (request);
}

/* In revision 2026-07-28 a server asks by answering, and the call is repeated.
 */
static void
mcp_call_repeat(struct mcp_request *request, struct span result)
{
	struct mcp_server *server = request->server;

	if (mcp_result_inputs(result, &request->inputs) == -1)
		mcp_call_fail(request, MCP_ERROR_TOOL, "failed",
		    "it asks for a user or a model, and a program has neither");
	else if (++request->round == MCP_ROUNDS)
		mcp_call_fail(request, MCP_ERROR_TOOL, "failed",
		    "it asks for more input without end");
	else {
		mcp_call_wait(request, &server->unsent);
		mcp_call_pump(server, 0);
	}
}

/* Takes a checked result or error; an answer to no open call is dropped. */
void
mcp_call_answered(struct mcp_server *server, uint64_t id, struct span result,
    struct span error)
{
	struct mcp_request *request = mcp_call_awaiting(server, id);
	struct span value = error, type;
	struct buf room = { 0 };
	int ok = 0;

	if (request == NULL)
		return;
	if (error.p == NULL && server->session.modern &&
	    (type = scan_get(result, "resultType")).p != NULL &&
	    !scan_equals(type, "complete")) {
		if (scan_equals(type, "input_required"))
			mcp_call_repeat(request, result);
		else
			mcp_call_fail(request, MCP_ERROR_TOOL, "failed",
			    "its result is of an unknown type");
		return;
	}
	if (error.p == NULL)
		ok = mcp_result_convert(result, &room, &value) == 0;
	if (room.failed)
		mcp_call_fail(request, ERROR_INTERNAL, "failed",
		    "out of memory");
	else if (ok)
		call_answer(mcp_call_close(request), value);
	else
		call_error(mcp_call_close(request), value);
	buf_free(&room);
}

/* With "again", the server did not take the call, and is about to restart. */
void
mcp_call_lost(struct mcp_server *server, uint64_t id, int again,
    const char *why)
{
	struct mcp_request *request = mcp_call_awaiting(server, id);

	if (request != NULL && again && request->round == 0)
		request->refused = 1;
	else if (request != NULL)
		mcp_call_fail(request, ERROR_DIED, "failed", why);
}

/* The server is down.  A call that it may have begun is never sent again. */
void
mcp_call_lost_all(struct mcp_server *server)
{
	struct mcp_request *request;

	while ((request = TAILQ_FIRST(&server->sent)) != NULL) {
		if (request->refused && request->round++ == 0)
			mcp_call_wait(request, &server->unsent);
		else
			mcp_call_fail(request, ERROR_DIED, "failed",
			    server->fault);
	}
}
