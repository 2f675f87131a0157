/* A tool server, as the frontend sees it. */

#ifndef MCP_SERVER_H
#define MCP_SERVER_H

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>

#include "call.h"
#include "conn.h"
#include "mcp_wire.h"
#include "stream.h"

/* A request's id is its serial times this, plus how often it was repeated. */
#define MCP_ROUNDS 8

struct mcp_tool {
	RB_ENTRY(mcp_tool) by_name;
	struct mcp_tool *next;
	const char *name; /* with its server's */
	struct span definition;
	int read_only;
};

/* All zero is an empty list. */
struct mcp_tools {
	RB_HEAD(mcp_tool_tree, mcp_tool) by_name;
	struct mcp_tool *first, *last;
	size_t count, bytes, pages;
};

enum mcp_phase {
	PHASE_DOWN,	/* it has no process */
	PHASE_GREETING, /* to find its revision */
	PHASE_LISTING,
	PHASE_READY
};

/* What ends with the server's process. */
struct mcp_session {
	enum mcp_phase phase;
	struct stream stream;
	size_t searched;
	int modern, probe_repeated, probe_refused, greeting_refused, ended;
	uint64_t probe_id, greeting_id, list_id, listen_id; /* 0: none open */
	int may_listen, stale, pinged;
	uint64_t began_us, listed_us, skipped;
	struct mcp_tools tools, pages;
};

TAILQ_HEAD(mcp_queue, mcp_request);

struct mcp_server {
	TAILQ_ENTRY(mcp_server) entry;
	uint32_t id, life;
	char name[MCP_NAME_MAX];
	char fault[MCP_FAULT_MAX]; /* the last */
	int failed;		   /* to start; nobody waits for its next try */
	int greet_first;	   /* the probe may be what killed it */
	int retired, stdin_fd;
	uint64_t wanted_us; /* since when it has not been ready */
	struct event work, watch;
	struct mcp_session session;

	/* mcp_call.c */
	struct provider provider;
	RB_HEAD(mcp_requests, mcp_request) requests;
	struct mcp_queue listings, unsent, sent;
};
TAILQ_HEAD(mcp_servers, mcp_server);

/* mcp_server.c */
extern struct mcp_servers mcp_servers; /* all but the retired */
void mcp_server_fail(struct mcp_server *, const char *, ...) PRINTFLIKE(2, 3);
uint64_t mcp_server_patience(const struct mcp_server *);

/* mcp_session.c */
void mcp_session_begin(struct mcp_server *, int, int);
void mcp_session_end(struct mcp_server *);
void mcp_session_message(struct mcp_server *, struct span);
struct buf *mcp_session_request(struct mcp_server *, uint64_t, const char *);
void mcp_session_send(struct mcp_server *);
void mcp_session_cancel(struct mcp_server *, uint64_t);
int mcp_session_refresh(struct mcp_server *);
void mcp_session_finish(struct mcp_server *);
void mcp_session_watch(int, short, void *);

/* mcp_call.c */
extern const struct provider_ops mcp_call_ops;
void mcp_call_pump(struct mcp_server *, int);
void mcp_call_answered(struct mcp_server *, uint64_t, struct span, struct span);
void mcp_call_lost(struct mcp_server *, uint64_t, int, const char *);
void mcp_call_lost_all(struct mcp_server *);

/* mcp_tools.c */
const char *mcp_tools_add(struct mcp_tools *, const char *, struct span);
enum tool_kind mcp_tools_kind(struct mcp_server *, const char *);
void mcp_tools_write(struct buf *, struct mcp_server *, const struct client *,
    const struct run *);
void mcp_tools_free(struct mcp_tools *);

#endif
