#ifndef CONN_H
#define CONN_H

#include <bsd/sys/queue.h>

#include "jsonrpc.h"
#include "peer.h"
#include "stream.h"

#define RUN_ID_MAX JSONRPC_ID_MAX
#define envelope_id_valid jsonrpc_id_is_valid

/* Why a connection closes, in WebSocket's numbers. */
enum farewell {
	FAREWELL_NORMAL = 1000,
	FAREWELL_GOING_AWAY = 1001,
	FAREWELL_PROTOCOL = 1002,
	FAREWELL_POLICY = 1008,
	FAREWELL_TOO_LARGE = 1009
};

struct conn;

/* Turns bytes into messages and back.  The last three are optional. */
struct transport {
	int (*input)(struct conn *); /* takes from stream.in; 1: call again */
	void (*send)(struct conn *, struct span);
	void (*timeout)(struct conn *); /* of conn_timeout */
	void (*farewell)(struct conn *, enum farewell);
	void (*release)(struct conn *); /* frees "state" */
};

/* Gives messages their meaning. */
struct face {
	void (*message)(struct conn *, struct span); /* bytes not yet checked */
};

struct conn {
	TAILQ_ENTRY(conn) entry;
	struct peer peer;
	int counted;
	struct stream stream;
	struct event timer;
	const struct transport *transport;
	void *state; /* the transport's */
	const struct face *face;
	enum {
		CONN_OPEN,
		CONN_CLOSING,
		CONN_DEAD
	} phase;
	int stalled;   /* a run waits for the client to read */
	int shut;      /* our side has ended */
	int head_only; /* an HTTP request for no body */
};

struct conn *conn_new(int, int, SSL_CTX *, const struct transport *);
int conn_admit(struct conn *, const struct face *, const char **);
void conn_make_room(void);
void conn_timeout(struct conn *, uint64_t);
void conn_send(struct conn *, struct buf *);
int conn_congested(struct conn *);
void conn_refuse(struct conn *, int, const char *);
int conn_too_large(struct conn *, uint64_t);
void conn_close(struct conn *, enum farewell);
void conn_drop(struct conn *);
void conn_close_all(void);
size_t conn_count(void);

extern const struct face rpc_face;

/* envelope.c */
enum {
	RPC_ID,
	RPC_METHOD,
	RPC_PARAMS,
	RPC_RESULT,
	RPC_ERROR,
	RPC_MEMBERS
};
int envelope_split(struct span, struct span[RPC_MEMBERS], char *, size_t);
void envelope_begin(struct buf *, struct span);
void envelope_error_members(struct buf *, int, const char *);

/* framing.c */
extern const struct transport framing_transport;
int framing_parse(struct span, size_t *, uint64_t *, const char **);

#endif
