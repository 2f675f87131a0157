/* The JSON-RPC face: methods, a run's answer, and tool calls.  Frontend. */

#include <inttypes.h>
#include <string.h>

#include "admin.h"
#include "mcp.h"
#include "quote.h"
#include "rpc.h"
#include "run.h"

#define NO_ID ((struct span){ NULL, 0 })

/* So that "describe" cannot take a client's every executor by mistake. */
#define DESCRIBES_AT_ONCE 16

static const char *const stream_names[] = { "stdout", "stderr" };

static void
rpc_relay(struct call *call, struct span args)
{
	struct buf buf = { 0 };

	envelope_begin(&buf, NO_ID);
	buf_puts(&buf, "\"id\":");
	buf_number(&buf, call->serial);
	buf_puts(&buf, ",\"method\":\"call_tool\",\"params\":{\"tool\":");
	quote_string(&buf, call->tool);
	buf_puts(&buf, ",\"args\":");
	buf_span(&buf, args);
	buf_puts(&buf, ",\"run\":");
	buf_puts(&buf, call->run->id);
	buf_puts(&buf, "}}");
	conn_send(call->run->conn, &buf);
}

static void
rpc_withdraw(struct call *call)
{
	struct buf buf = { 0 };

	envelope_begin(&buf, NO_ID);
	buf_printf(&buf,
	    "\"method\":\"$/cancelRequest\",\"params\":{\"id\":%" PRIu64 "}}",
	    call->serial);
	conn_send(call->run->conn, &buf);
}

static void
rpc_output(struct run *run, enum output stream, struct span string)
{
	struct buf buf = { 0 };

	envelope_begin(&buf, NO_ID);
	buf_printf(&buf,
	    "\"method\":\"output\",\"params\":{\"run\":%s,\"stream\":\"%s\","
	    "\"text\":",
	    run->id, stream_names[stream]);
	buf_span(&buf, string);
	buf_puts(&buf, "}}");
	conn_send(run->conn, &buf);
}

static void
rpc_write_member(struct buf *buf, const char *lead, struct span value)
{
	if (value.p == NULL)
		return;
	buf_puts(buf, lead);
	buf_span(buf, value);
}

static void
rpc_done(struct run *run, const struct run_end *end)
{
	const struct outcome_info *outcome = &run_outcomes[end->outcome];
	struct buf buf = { 0 };

	envelope_begin(&buf, (struct span){ run->id, strlen(run->id) });
	if (outcome->code == 0) {
		buf_puts(&buf, "\"result\":{\"status\":");
		quote_string(&buf, outcome->name);
	} else {
		buf_puts(&buf, "\"error\":{");
		envelope_error_members(&buf, outcome->code, end->why);
		buf_printf(&buf, ",\"data\":{\"reason\":\"%s\",\"started\":%s",
		    outcome->name, run->executor != NULL ? "true" : "false");
	}
	rpc_write_member(&buf, ",\"stdout\":\"",
	    buf_peek(&run->output[OUTPUT_STDOUT]));
	rpc_write_member(&buf, "\",\"stderr\":\"",
	    buf_peek(&run->output[OUTPUT_STDERR]));
	buf_puts(&buf, "\"");
	rpc_write_member(&buf, ",\"value\":", end->value);
	if (end->outcome == OUTCOME_ERROR) {
		rpc_write_member(&buf,
		    ",\"error\":{\"message\":", end->message);
		if (end->line != 0)
			buf_printf(&buf, ",\"line\":%" PRIu64, end->line);
		rpc_write_member(&buf, ",\"traceback\":", end->traceback);
		buf_puts(&buf, "}");
	}
	if (run->dropped[OUTPUT_STDOUT] > 0 || run->dropped[OUTPUT_STDERR] > 0)
		buf_printf(&buf,
		    ",\"dropped\":{\"stdout\":%" PRIu64 ",\"stderr\":%" PRIu64
		    "}",
		    run->dropped[OUTPUT_STDOUT], run->dropped[OUTPUT_STDERR]);
	if (end->outcome != OUTCOME_COMPLETED) {
		buf_puts(&buf, ",\"calls\":");
		call_write_history(&buf, run);
	}
	buf_puts(&buf, ",\"usage\":{\"wall_ms\":");
	quote_thousandths(&buf, run->wall_us);
	buf_puts(&buf, ",\"tool_calls\":");
	buf_number(&buf, run->relayed);
	buf_puts(&buf, outcome->code == 0 ? "}}}" : "}}}}");
	conn_send(run->conn, &buf);
}

static void
rpc_described(struct run *run, const struct run_end *end)
{
	struct span id = { run->id, strlen(run->id) };
	struct buf buf = { 0 };

	if (run_outcomes[end->outcome].code != 0)
		rpc_done(run, end);
	else if (scan_kind(end->value) != SCAN_STRING)
		envelope_error(run->conn, id, ERROR_INTERNAL,
		    "these tools cannot be described");
	else {
		rpc_write_member(&buf, "{\"prompt\":", end->value);
		buf_puts(&buf, "}");
		envelope_result(run->conn, id, &buf);
	}
}

static void
rpc_submit(struct conn *conn, const struct run_request *request)
{
	const char *why;
	int code;

	if ((code = run_submit(conn, request, &why)) != 0)
		envelope_error(conn, request->id, code, why);
}

static void
rpc_execute(struct conn *conn, struct span id, struct span params)
{
	static const struct run_ops plain = { rpc_done, NULL };
	static const struct run_ops streamed = { rpc_done, rpc_output };
	static const char *const names[] = { "code", "input", "tools", "limits",
		"stream", NULL };
	enum {
		CODE,
		INPUT,
		TOOLS,
		LIMITS,
		STREAM,
		COUNT
	};
	struct span p[COUNT];

	scan_members(params, names, p);
	if (scan_kind(p[CODE]) != SCAN_STRING)
		envelope_error(conn, id, ERROR_PARAMS,
		    "params.code must be a string: the program");
	else if (scan_kind(p[STREAM]) > SCAN_TRUE)
		envelope_error(conn, id, ERROR_PARAMS,
		    "params.stream must be true or false");
	else if (conn->nprograms >= conn->client->limits.value[LIMIT_RUNS])
		envelope_error(conn, id, ERROR_BUSY,
		    "this connection has a run in progress (limit runs)");
	else
		rpc_submit(conn,
		    &(struct run_request){ JOB_EXECUTE, id, p[CODE], p[INPUT],
			p[TOOLS], p[LIMITS],
			scan_kind(p[STREAM]) == SCAN_TRUE ? &streamed : &plain,
			NULL });
}

static void
rpc_describe(struct conn *conn, struct span id, struct span params)
{
	static const struct run_ops ops = { rpc_described, NULL };

	if (conn->nruns - conn->nprograms >= DESCRIBES_AT_ONCE)
		envelope_error(conn, id, ERROR_BUSY,
		    "this connection has too many describes in progress");
	else
		rpc_submit(conn,
		    &(struct run_request){ .kind = JOB_DESCRIBE,
			.id = id,
			.tools = scan_get(params, "tools"),
			.ops = &ops });
}

static void
rpc_cancel(struct conn *conn, struct span id, struct span params)
{
	struct run *run = run_find(conn, scan_get(params, "id"));
	struct buf buf = { 0 };

	buf_puts(&buf, "null");
	envelope_result(conn, id, &buf);
	if (run != NULL)
		run_abort(run, OUTCOME_CANCELLED, "cancelled by the client");
}

/* clang-format off */
static const struct method {
	const char	*name;
	enum { REQUEST, NOTIFICATION, OPERATOR } kind;
	void		(*serve)(struct conn *, struct span, struct span);
} methods[] = {
	{ "execute",		REQUEST,	rpc_execute },
	{ "$/cancelRequest",	NOTIFICATION,	rpc_cancel },
	{ "describe",		REQUEST,	rpc_describe },
	{ "status",		REQUEST,	admin_status },
	{ "tools",		REQUEST,	mcp_rpc_tools },
	{ "runs",		OPERATOR,	admin_runs },
	{ "kill",		OPERATOR,	admin_kill },
	{ "reload",		OPERATOR,	admin_reload },
};
/* clang-format on */

static void
rpc_request(struct conn *conn, const struct span m[])
{
	enum scan_kind params = scan_kind(m[RPC_PARAMS]);
	const struct method *method = NULL;
	struct span id = m[RPC_ID];
	size_t i;

	for (i = 0; method == NULL && i < nitems(methods); i++)
		if (scan_equals(m[RPC_METHOD], methods[i].name))
			method = &methods[i];
	if (id.p != NULL && !envelope_id_valid(id))
		envelope_error(conn, SPAN("null"), ERROR_REQUEST,
		    "an id is a number or a string, of at most 256 bytes");
	else if (run_find(conn, id) != NULL)
		envelope_error(conn, SPAN("null"), ERROR_REQUEST,
		    "this id belongs to a run in progress");
	else if (scan_kind(m[RPC_METHOD]) != SCAN_STRING)
		envelope_error(conn, id.p != NULL ? id : SPAN("null"),
		    ERROR_REQUEST, "a request is an object with a method name");
	else if (method == NULL || method->serve == NULL)
		envelope_error(conn, id, ERROR_METHOD, "no such method");
	else if (method->kind == OPERATOR && !admin_permitted(conn))
		envelope_error(conn, id, ERROR_METHOD,
		    "this method is for root and brokerd's own user, on the "
		    "Unix socket");
	else if (params > SCAN_NULL && params != SCAN_OBJECT)
		envelope_error(conn, id, ERROR_PARAMS,
		    "params must be an object");
	else if (id.p != NULL || method->kind == NOTIFICATION)
		method->serve(conn, id, m[RPC_PARAMS]);
}

static void
rpc_message(struct conn *conn, struct span text)
{
	struct span m[RPC_MEMBERS];
	struct call *call = NULL;
	uint64_t serial;
	char why[128];
	int result;

	result = envelope_split(text, m, why, sizeof(why));
	if (m[RPC_METHOD].p == NULL && scan_uint(m[RPC_ID], &serial) == 0)
		call = call_find(&conn->provider, serial);

	if (result == -1) {
		/* It may have been a tool's answer, and no run may hang. */
		envelope_error(conn, SPAN("null"), ERROR_PARSE, why);
		if (m[RPC_ID].p == NULL)
			call_fail_all(&conn->provider, ERROR_PARSE, why);
		else if (call != NULL)
			call_fail(call, CALL_UNKNOWN, ERROR_PARSE, why);
	} else if (call != NULL && scan_kind(m[RPC_ERROR]) > SCAN_NULL)
		call_error(call, m[RPC_ERROR]);
	else if (call != NULL && m[RPC_RESULT].p != NULL)
		call_answer(call, m[RPC_RESULT]);
	else if (call != NULL)
		call_fail(call, CALL_UNKNOWN, ERROR_REQUEST,
		    "the client's answer has neither result nor error");
	else if (m[RPC_METHOD].p != NULL ||
	    (m[RPC_RESULT].p == NULL && m[RPC_ERROR].p == NULL))
		rpc_request(conn, m);
}

static const struct provider_ops client_tools = { rpc_relay, rpc_withdraw };

const struct face rpc_face = { rpc_message, &client_tools };
