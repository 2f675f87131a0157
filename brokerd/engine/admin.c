/* The JSON-RPC methods that tell of the daemon, and steer it.  Frontend. */

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "admin.h"
#include "frontend.h"
#include "metrics.h"
#include "pool.h"
#include "quote.h"
#include "rpc.h"
#include "run.h"

#define RUNS_LISTED 1000

static uid_t own_uid;
static uint64_t started_us;

/* The request that waits for the parent's word. */
static struct {
	uint64_t conn;
	char id[RUN_ID_MAX];
	size_t len;
} reload;

void
admin_init(void)
{
	own_uid = geteuid();
	started_us = loop_now_us();
}

int
admin_permitted(const struct conn *conn)
{
	uid_t uid = conn->credential.uid;

	return (conn->credential.kind == BY_UID &&
	    (uid == 0 || uid == own_uid || uid == conf->owner));
}

void
admin_status(struct conn *conn, struct span id, struct span params)
{
	struct buf buf = { 0 };

	buf_printf(&buf,
	    "{\"version\":\"%s\",\"ready\":%s,\"draining\":%s,"
	    "\"uptime_s\":%" PRIu64 ",\"client\":",
	    VERSION, frontend_unready() == NULL ? "true" : "false",
	    frontend_draining ? "true" : "false",
	    (loop_now_us() - started_us) / 1000000);
	quote_string(&buf, conn->client->name);
	buf_puts(&buf, ",\"limits\":");
	limit_write(&buf, conn->client->limits.value, LIMIT_COUNT);
	buf_puts(&buf, ",\"ceilings\":");
	limit_write(&buf, conn->client->limits.ceiling, LIMITS_OF_RUN);
	buf_puts(&buf, ",\"sandbox\":");
	pool_write_walls(&buf);
	buf_puts(&buf, ",\"counters\":");
	metrics_write_json(&buf);
	buf_puts(&buf, "}");
	envelope_result(conn, id, &buf);
}

void
admin_runs(struct conn *conn, struct span id, struct span params)
{
	uint64_t room = conf->limits.value[LIMIT_MESSAGE] - ENVELOPE_ROOM;
	struct buf buf = { 0 };
	const struct run *run;
	int listed = 0;

	buf_printf(&buf, "{\"total\":%" PRIu64 ",\"runs\":[",
	    metrics.running + metrics.queued);
	TAILQ_FOREACH(run, &run_all, entry) {
		if (listed == RUNS_LISTED || buf_len(&buf) > room)
			break;
		buf_printf(&buf, "%s{\"run\":%" PRIu64 ",\"client\":",
		    listed++ == 0 ? "" : ",", run->serial);
		quote_string(&buf, run->conn->client->name);
		if (run->executor == NULL)
			buf_puts(&buf, ",\"state\":\"queued\",\"pid\":null");
		else
			buf_printf(&buf, ",\"state\":\"running\",\"pid\":%d",
			    run->executor->pid);
		buf_printf(&buf,
		    ",\"wall_ms\":%" PRIu64 ",\"tool_calls\":%" PRIu64
		    ",\"open_calls\":%" PRIu64 "}",
		    (loop_now_us() - run->asked_us) / 1000, run->relayed,
		    run->open_calls);
	}
	buf_puts(&buf, "]}");
	envelope_result(conn, id, &buf);
}

static void
admin_done(struct conn *conn, struct span id)
{
	struct buf buf = { 0 };

	buf_puts(&buf, "{}");
	envelope_result(conn, id, &buf);
}

void
admin_kill(struct conn *conn, struct span id, struct span params)
{
	struct run *run = NULL;
	uint64_t serial;

	if (scan_uint(scan_get(params, "run"), &serial) == 0)
		TAILQ_FOREACH(run, &run_all, entry)
			if (run->serial == serial)
				break;
	if (run == NULL) {
		envelope_error(conn, id, ERROR_PARAMS, "no such run");
		return;
	}
	admin_done(conn, id);
	run_abort(run, OUTCOME_CANCELLED, "cancelled by the operator");
}

void
admin_reload(struct conn *conn, struct span id, struct span params)
{
	if (reload.conn != 0) {
		envelope_error(conn, id, ERROR_UNAVAILABLE,
		    "a reload is under way");
		return;
	}
	reload.conn = conn->serial;
	reload.len = id.len;
	memcpy(reload.id, id.p, id.len);
	conn_hold(conn);
	channel_send(&frontend_parent, IMSG_RELOAD, 0, -1, NULL, 0);
}

/* With what was wrong, or an empty string. */
void
admin_reloaded(const char *fault)
{
	struct span id = { reload.id, reload.len };
	struct conn *conn = conn_find(reload.conn);

	reload.conn = 0;
	if (conn == NULL)
		return;
	if (*fault == '\0')
		admin_done(conn, id);
	else
		envelope_error(conn, id, ERROR_INTERNAL, fault);
	conn_unhold(conn);
}
