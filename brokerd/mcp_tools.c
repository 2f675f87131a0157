/*
 * A server's list of tools, as checked bytes, and who may see which; the
 * JSON-RPC method "tools".  Frontend.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frontend.h"
#include "log.h"
#include "mcp.h"
#include "mcp_server.h"
#include "listing.h"
#include "name.h"
#include "quote.h"
#include "conn.h"
#include "scan.h"
#include "run.h"

#define INQUIRIES_MAX 64 /* that wait; any more are answered at once */
#define INQUIRY_STEP_MS 25
#define TOOLS_MAX 10000

/* A "tools" request that waits for servers. */
struct inquiry {
	uint64_t conn, end_us;
	char id[RUN_ID_MAX + 1];
	struct event timer;
};

static int inquiries;

static int
mcp_tools_order(const struct mcp_tool *a, const struct mcp_tool *b)
{
	return (strcmp(a->name, b->name));
}

RB_GENERATE_INTERNAL(mcp_tool_tree, mcp_tool, by_name, mcp_tools_order,
    __attribute__((unused)) static)

static const char *
mcp_tools_insert(struct mcp_tools *tools, const char *name, struct span text)
{
	struct mcp_tool *tool, *twin;
	char *definition;

	if (tools->count == TOOLS_MAX)
		return ("it has more than 10000 tools");
	if ((tools->bytes += text.len + 1) >
	    conf->limits.value[LIMIT_MESSAGE] - ENVELOPE_ROOM)
		return ("its tools together are above \"limit message\"");
	if ((tool = calloc(1, sizeof(*tool) + text.len + strlen(name) + 1)) ==
	    NULL)
		return ("out of memory");
	definition = memcpy(tool + 1, text.p, text.len);
	tool->definition = (struct span){ definition, text.len };
	tool->name = memcpy(definition + text.len, name, strlen(name) + 1);
	tool->read_only = scan_kind(scan_get(scan_get(text, "annotations"),
			      "readOnlyHint")) == SCAN_TRUE;
	if ((twin = RB_INSERT(mcp_tool_tree, &tools->by_name, tool)) != NULL) {
		twin->read_only &= tool->read_only;
		free(tool);
		return (NULL);
	}
	*(tools->last == NULL ? &tools->first : &tools->last->next) = tool;
	tools->last = tool;
	tools->count++;
	return (NULL);
}

/* Adds a checked page of a server's tools.  Returns NULL, or what is wrong. */
const char *
mcp_tools_add(struct mcp_tools *tools, const char *server, struct span page)
{
	char name[TOOL_NAME_MAX + 1];
	size_t prefix = snprintf(name, sizeof(name), "%s.", server), bad = 0;
	struct buf text = { 0 };
	struct span item;
	const char *why = NULL;

	if (scan_kind(page) != SCAN_ARRAY)
		return ("the answer has no list of tools");
	while (why == NULL && scan_next(&page, NULL, &item)) {
		if (scan_copy(scan_get(item, "name"), name + prefix,
			sizeof(name) - prefix) == -1 ||
		    !name_is_valid((
			struct span){ name + prefix, strlen(name + prefix) })) {
			bad++;
			continue;
		}
		buf_drain(&text, buf_len(&text));
		mcp_wire_compact(&text, item);
		why = text.failed ?
		    "out of memory" :
		    mcp_tools_insert(tools, name, buf_peek(&text));
	}
	if (bad > 0)
		log_warnx("server %s: %zu tools are left out for their names",
		    server, bad);
	buf_free(&text);
	return (why);
}

enum tool_kind
mcp_tools_kind(struct mcp_server *server, const char *name)
{
	struct mcp_tool key = { .name = name }, *tool;

	tool = RB_FIND(mcp_tool_tree, &server->session.tools.by_name, &key);
	return (tool == NULL	? TOOL_ABSENT :
		tool->read_only ? TOOL_READ_ONLY :
				  TOOL_WRITES);
}

void
mcp_tools_write(struct buf *out, struct mcp_server *server,
    const struct client *client, const struct run *run)
{
	struct listing listing = { &server->provider, client, run };
	struct mcp_tool *tool;

	buf_puts(out, "[");
	for (tool = server->session.tools.first; tool != NULL;
	     tool = tool->next)
		listing_add(out, &listing, tool->name,
		    tool->read_only ? TOOL_READ_ONLY : TOOL_WRITES,
		    tool->definition);
	buf_puts(out, "]");
}

void
mcp_tools_free(struct mcp_tools *tools)
{
	struct mcp_tool *tool;

	while ((tool = tools->first) != NULL) {
		tools->first = tool->next;
		free(tool);
	}
	memset(tools, 0, sizeof(*tools));
}

static void
mcp_tools_answer(struct peer *conn, struct span id)
{
	uint64_t limit = conf->limits.value[LIMIT_MESSAGE] - ENVELOPE_ROOM;
	struct mcp_server *server;
	struct buf out = { 0 };

	buf_puts(&out, "{\"servers\":[");
	TAILQ_FOREACH(server, &mcp_servers, entry) {
		if (buf_len(&out) > limit)
			break;
		buf_puts(&out, server == TAILQ_FIRST(&mcp_servers) ? "" : ",");
		buf_puts(&out, "{\"name\":");
		quote_string(&out, server->name);
		buf_printf(&out, ",\"state\":\"%s\"",
		    server->session.phase == PHASE_READY ? "ready" :
			server->failed			 ? "failed" :
							   "starting");
		if (*server->fault != '\0') {
			buf_puts(&out, ",\"error\":");
			quote_string(&out, server->fault);
		}
		buf_puts(&out, ",\"tools\":");
		mcp_tools_write(&out, server, conn->client, NULL);
		buf_puts(&out, "}");
	}
	buf_puts(&out, "]}");
	if (buf_len(&out) > limit)
		peer_error(conn, id, ERROR_INTERNAL,
		    "the tools together are above \"limit message\"");
	else
		peer_result(conn, id, &out);
	buf_free(&out);
}

static int
mcp_tools_settled(void)
{
	struct mcp_server *server;
	int settled = 1;

	TAILQ_FOREACH(server, &mcp_servers, entry) {
		if (server->session.phase == PHASE_READY)
			settled &= server->session.list_id == 0;
		else
			settled &=
			    server->failed || mcp_server_patience(server) == 0;
	}
	return (settled);
}

static void
mcp_tools_step(int fd, short what, void *arg)
{
	struct inquiry *inquiry = arg;
	struct peer *conn = peer_find(inquiry->conn);

	if (conn != NULL && loop_now_us() < inquiry->end_us &&
	    !mcp_tools_settled()) {
		loop_after(&inquiry->timer, INQUIRY_STEP_MS);
		return;
	}
	if (conn != NULL) {
		mcp_tools_answer(conn,
		    (struct span){ inquiry->id, strlen(inquiry->id) });
		peer_unhold(conn);
	}
	inquiries--;
	free(inquiry);
}

void
mcp_rpc_tools(struct peer *conn, struct span id, struct span params)
{
	struct mcp_server *server;
	struct inquiry *inquiry;

	if (id.p == NULL)
		return;
	TAILQ_FOREACH(server, &mcp_servers, entry)
		if (server->session.phase == PHASE_READY)
			(void)mcp_session_refresh(server);
	if (mcp_tools_settled() || inquiries == INQUIRIES_MAX ||
	    id.len > RUN_ID_MAX ||
	    (inquiry = calloc(1, sizeof(*inquiry))) == NULL) {
		mcp_tools_answer(conn, id);
		return;
	}
	inquiries++;
	peer_hold(conn);
	inquiry->conn = conn->serial;
	inquiry->end_us =
	    loop_now_us() + 1000 * conf->limits.value[LIMIT_STARTUP];
	memcpy(inquiry->id, id.p, id.len);
	loop_timer(&inquiry->timer, mcp_tools_step, inquiry);
	loop_soon(&inquiry->timer);
}
