/*
 * Tool calls.  Each passes one policy check and one audit record here,
 * whichever face its run came from and whoever serves it.  Frontend.
 */

#include <stdlib.h>
#include <string.h>

#include "frontend.h"
#include "job.h"
#include "log.h"
#include "mcp.h"
#include "metrics.h"
#include "pool.h"
#include "quote.h"
#include "rpc.h"
#include "run.h"

static int
call_compare_id(const struct call *a, const struct call *b)
{
	return ((a->id > b->id) - (a->id < b->id));
}

static int
call_compare_serial(const struct call *a, const struct call *b)
{
	return ((a->serial > b->serial) - (a->serial < b->serial));
}

RB_GENERATE_INTERNAL(calls_by_id, call, by_id, call_compare_id,
    __attribute__((unused)) static)
RB_GENERATE_INTERNAL(calls_by_serial, call, by_serial, call_compare_serial,
    __attribute__((unused)) static)

int
call_name_valid(struct span name)
{
	size_t i;

	if (name.len == 0 || name.len > TOOL_NAME_MAX)
		return (0);
	for (i = 0; i < name.len; i++)
		if ((unsigned char)name.p[i] < ' ' || name.p[i] == 0x7f)
			return (0);
	return (scan_is_utf8(name.p, name.len));
}

int
call_allowed(const struct run *run, const char *tool)
{
	return (job_lists_tool(run, tool) &&
	    client_may_call(run->conn->client, tool,
		mcp_provider(tool, 0) != NULL));
}

static void
call_free(struct call *call, enum call_state state)
{
	struct run *run = call->run;

	if (call->number != 0 &&
	    run->relayed + run->denied - call->number < RUN_HISTORY)
		run->history[call->number % RUN_HISTORY].state = state;
	if (call->provider != NULL) {
		RB_REMOVE(calls_by_serial, &call->provider->calls, call);
		if (!call->listing)
			metrics_observe(&metrics.call_time,
			    loop_now_us() - call->started_us);
	}
	RB_REMOVE(calls_by_id, &run->calls, call);
	run->open_calls--;
	free(call);
}

/* -1 for a violation.  Otherwise *call is NULL if the run is over. */
static int
call_open(struct run *run, uint32_t id, struct span name, struct call **call)
{
	*call = NULL;
	if (run->ending)
		return (0);
	if (id <= run->last_call || run->open_calls >= run->job.parallel ||
	    !call_name_valid(name))
		return (-1);
	if ((*call = calloc(1, sizeof(**call) + name.len + 1)) == NULL) {
		run_abort(run, OUTCOME_MEMORY, RUN_BROKER_MEMORY);
		return (0);
	}
	(*call)->run = run;
	(*call)->id = run->last_call = id;
	memcpy((*call)->tool, name.p, name.len);
	if (RB_INSERT(calls_by_id, &run->calls, *call) != NULL)
		fatalx("two calls have one id");
	run->open_calls++;
	return (0);
}

static void
call_relay(struct call *call, struct provider *provider, struct span args)
{
	call->provider = provider;
	call->serial = ++provider->last_serial;
	call->started_us = loop_now_us();
	RB_INSERT(calls_by_serial, &provider->calls, call);
	provider->ops->relay(call, args);
}

static const char *
call_objection(const struct call *call, const struct provider *provider)
{
	const struct run *run = call->run;

	if (provider->ops == NULL)
		return ("there is no such tool");
	if (!call_allowed(run, call->tool))
		return ("this tool is not allowed");
	if (run->relayed >= run->limits[LIMIT_CALLS])
		return ("the run has used up its tool calls");
	return (NULL);
}

int
call_request(struct run *run, struct imsg *imsg)
{
	struct provider *provider;
	const char *objection;
	struct call *call;
	struct span name;
	uint32_t len;
	char *copy;
	int code;

	if (run->job.kind != JOB_EXECUTE ||
	    imsg_get_buf(imsg, &len, sizeof(len)) == -1 ||
	    imsg->data.len > run->job.message - ENVELOPE_ROOM ||
	    imsg_get_span(imsg, &name, len) == -1 ||
	    scan_check(&imsg->data, SCAN_COMPACT, NULL) == -1 ||
	    call_open(run, imsg->hdr.id, name, &call) == -1)
		return (-1);
	if (call == NULL)
		return (0);
	if ((provider = mcp_provider(call->tool, 0)) == NULL)
		provider = &run->conn->provider;
	objection = call_objection(call, provider);
	if (objection == NULL && provider == &run->conn->provider &&
	    run->conn->finished) {
		run_abort(run, OUTCOME_CANCELLED, RUN_NO_ANSWERS);
		return (0);
	}
	if ((copy = strdup(call->tool)) == NULL) {
		run_abort(run, OUTCOME_MEMORY, RUN_BROKER_MEMORY);
		return (0);
	}
	call->number = run->relayed + run->denied + 1;
	free(run->history[call->number % RUN_HISTORY].tool);
	run->history[call->number % RUN_HISTORY].tool = copy;
	run->history[call->number % RUN_HISTORY].state = CALL_UNKNOWN;

	/* Denials cost a program nothing, so their records have a bound. */
	code = ERROR_DENIED;
	if ((objection == NULL ||
		run->denied < run->limits[LIMIT_CALLS] + RUN_HISTORY) &&
	    audit_call(call, imsg->data, objection == NULL) == -1 &&
	    objection == NULL) {
		code = ERROR_UNAVAILABLE;
		objection = AUDIT_FAILED;
	}
	if (objection != NULL) {
		run->denied++;
		metrics.tool_calls_denied++;
		call_fail(call, CALL_ERROR, code, objection);
	} else {
		run->relayed++;
		metrics.tool_calls++;
		call_relay(call, provider, imsg->data);
	}
	return (0);
}

int
call_list(struct run *run, struct imsg *imsg)
{
	struct provider *provider;
	struct call *call;

	if (call_open(run, imsg->hdr.id, imsg->data, &call) == -1)
		return (-1);
	if (call == NULL)
		return (0);
	call->listing = 1;
	if ((provider = mcp_provider(call->tool, 1)) == NULL)
		call_fail(call, CALL_ERROR, ERROR_DENIED,
		    "there is no such server");
	else
		call_relay(call, provider, SPAN("{}"));
	return (0);
}

static void
call_cancel(struct call *call)
{
	if (call->provider != NULL)
		call->provider->ops->withdraw(call);
	call_free(call, CALL_UNKNOWN);
}

int
call_withdraw(struct run *run, struct imsg *imsg)
{
	struct call key = { .id = imsg->hdr.id }, *call;

	if ((call = RB_FIND(calls_by_id, &run->calls, &key)) != NULL)
		call_cancel(call);
	return (imsg->hdr.id <= run->last_call || run->ending ? 0 : -1);
}

void
call_withdraw_all(struct run *run)
{
	struct call *call, *next;

	RB_FOREACH_SAFE(call, calls_by_id, &run->calls, next)
		call_cancel(call);
}

struct call *
call_find(struct provider *provider, uint64_t serial)
{
	struct call key = { .serial = serial };

	return (RB_FIND(calls_by_serial, &provider->calls, &key));
}

/* The provider's open calls, oldest first, starting from NULL. */
struct call *
call_next(struct provider *provider, struct call *call)
{
	if (call == NULL)
		return (RB_MIN(calls_by_serial, &provider->calls));
	return (RB_NEXT(calls_by_serial, &provider->calls, call));
}

static void
call_reply(struct call *call, int type, struct span json, enum call_state state)
{
	if (json.len > call->run->job.message) {
		call_fail(call, state, ERROR_TOO_LARGE,
		    "the answer is larger than the message limit");
		return;
	}
	channel_send(&call->run->executor->channel, type, call->id, -1, json.p,
	    json.len);
	call_free(call, state);
}

/* With checked JSON, as call_error. */
void
call_answer(struct call *call, struct span result)
{
	call_reply(call, IMSG_ANSWER, result, CALL_OK);
}

void
call_error(struct call *call, struct span error)
{
	call_reply(call, IMSG_ERROR, error, CALL_ERROR);
}

void
call_fail(struct call *call, enum call_state state, int code,
    const char *message)
{
	struct buf buf = { 0 };

	buf_puts(&buf, "{");
	envelope_error_members(&buf, code, message);
	buf_puts(&buf, "}");
	call_reply(call, IMSG_ERROR,
	    buf.failed || buf_len(&buf) > call->run->job.message ?
		SPAN("{\"code\":-32603,\"message\":\"the call failed\"}") :
		buf_peek(&buf),
	    state);
	buf_free(&buf);
}

void
call_fail_all(struct provider *provider, int code, const char *message)
{
	struct call *call, *next;

	RB_FOREACH_SAFE(call, calls_by_serial, &provider->calls, next)
		call_fail(call, CALL_UNKNOWN, code, message);
}

/* The last calls, oldest first, as a JSON array. */
void
call_write_history(struct buf *buf, const struct run *run)
{
	static const char *const states[] = { "unknown", "ok", "error" };
	uint64_t last = run->relayed + run->denied;
	uint64_t first = last > RUN_HISTORY ? last - RUN_HISTORY + 1 : 1, i;

	buf_puts(buf, "[");
	for (i = first; i <= last; i++) {
		buf_puts(buf, i == first ? "{\"tool\":" : ",{\"tool\":");
		quote_string(buf, run->history[i % RUN_HISTORY].tool);
		buf_printf(buf, ",\"state\":\"%s\"}",
		    states[run->history[i % RUN_HISTORY].state]);
	}
	buf_puts(buf, "]");
}
