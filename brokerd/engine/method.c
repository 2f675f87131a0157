/* The JSON-RPC methods by which a client starts and follows its runs. */

#include "answer.h"
#include "method.h"
#include "scan.h"
#include "session.h"
#include "writer.h"

/* So that "describe" cannot take a client's every executor by mistake. */
#define DESCRIBES_AT_ONCE 16

static void
method_submit(struct peer *peer, const struct run_request *request)
{
	const char *why;
	int code;

	if ((code = run_submit(peer, request, &why)) != 0)
		peer_error(peer, request->id, code, why);
}

/* An MCP client may have any number of requests open, up to "limit queue". */
static int
method_is_busy(const struct peer *peer, enum job_kind kind)
{
	if (peer->kind == PEER_MCP)
		return (0);
	if (kind == JOB_EXECUTE)
		return (
		    peer->nprograms >= peer->client->limits.value[LIMIT_RUNS]);
	return (peer->nruns - peer->nprograms >= DESCRIBES_AT_ONCE);
}

void
method_execute(struct peer *peer, struct span id, struct span params)
{
	static const char *const names[] = { "code", "input", "tools", "limits",
		"session", "expect_session", "request", "marks", "labels",
		"traceparent", "approve", "resume", "replay", "stream", NULL };
	struct run_request request = { .kind = JOB_EXECUTE, .id = id };
	struct span members[nitems(names) - 1], stream;
	struct span *const places[nitems(names) - 1] = { &request.text,
		&request.input, &request.tools, &request.limits,
		&request.session, &request.expect_session, &request.request,
		&request.marks, &request.labels, &request.traceparent,
		&request.approve, &request.resume, &request.replay, &stream };
	size_t i;

	scan_members(params, names, members);
	for (i = 0; i < nitems(members); i++)
		*places[i] = members[i];
	request.ops =
	    scan_kind(stream) == SCAN_TRUE ? &answer_streamed : &answer_plain;

	if (scan_kind(request.text) != SCAN_STRING)
		peer_error(peer, id, ERROR_PARAMS,
		    "params.code must be a string: the program");
	else if (scan_is_given(stream) && !scan_is_bool(stream))
		peer_error(peer, id, ERROR_PARAMS,
		    "params.stream must be true or false");
	else if (method_is_busy(peer, JOB_EXECUTE))
		peer_error(peer, id, ERROR_BUSY,
		    "this connection has a run in progress (limit runs)");
	else
		method_submit(peer, &request);
}

static void
method_prompt(struct peer *peer, struct span id, struct span params,
    enum job_kind kind, struct span query)
{
	struct run_request request = { .kind = kind,
		.id = id,
		.text = query,
		.tools = scan_get(params, "tools"),
		.session = scan_get(params, "session"),
		.expect_session = scan_get(params, "expect_session"),
		.ops = &answer_prompt };

	if (method_is_busy(peer, kind))
		peer_error(peer, id, ERROR_BUSY,
		    "this connection has too many describes in progress");
	else
		method_submit(peer, &request);
}

void
method_describe(struct peer *peer, struct span id, struct span params)
{
	method_prompt(peer, id, params, JOB_DESCRIBE, (struct span){ NULL, 0 });
}

void
method_search(struct peer *peer, struct span id, struct span params)
{
	struct span query = scan_get(params, "query");

	if (!scan_is_given(query))
		query = (struct span){ NULL, 0 };
	if (query.p != NULL && scan_kind(query) != SCAN_STRING)
		peer_error(peer, id, ERROR_PARAMS,
		    "params.query must be a string");
	else
		method_prompt(peer, id, params, JOB_SEARCH, query);
}

void
method_cancel(struct peer *peer, struct span id, struct span params)
{
	struct run *run = run_find(peer, scan_get(params, "id"));
	struct buf result = { 0 };

	writer_null(&result, NULL);
	peer_result(peer, id, &result);
	if (run != NULL)
		run_abort(run, OUTCOME_CANCELLED, "cancelled by the client");
}

void
method_progress(struct peer *peer, struct span id, struct span params)
{
	const struct run *run = run_find(peer, scan_get(params, "id"));
	struct buf result = { 0 };

	if (run == NULL) {
		peer_error(peer, id, ERROR_PARAMS, "no such run");
		return;
	}
	writer_object(&result, NULL);
	writer_uint(&result, "tool_calls", run->relayed);
	writer_uint(&result, "open_calls", run->open_calls);
	writer_object_end(&result);
	peer_result(peer, id, &result);
}

/* Starts a session with no run, so that a later run can expect it. */
void
method_session(struct peer *peer, struct span id, struct span params)
{
	struct session *session;
	const char *why;
	int code;

	code = session_get(peer->client, scan_get(params, "session"),
	    scan_get(params, "expect_session"), &session, &why);
	if (code != 0) {
		peer_error(peer, id, code, why);
		return;
	}
	session_put(session);
	peer_done(peer, id);
}

/* The names alone, so it need not wait for any server. */
void
method_servers(struct peer *peer, struct span id, struct span params)
{
	const struct provider *provider;
	struct buf result = { 0 };
	int read_only = conf->servers_read_only;

	writer_object(&result, NULL);
	writer_array(&result, "servers");
	TAILQ_FOREACH(provider, &provider_all, entry) {
		writer_string(&result, NULL, provider->name);
		if (provider->kind == PROVIDER_COMMAND)
			read_only = 0;
	}
	writer_array_end(&result);
	writer_bool(&result, "read_only", read_only);
	writer_object_end(&result);
	peer_result(peer, id, &result);
}
