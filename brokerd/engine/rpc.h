#ifndef RPC_H
#define RPC_H

#include "conn.h"
#include "scan.h"

/* The members of a message; any may be absent. */
enum {
	RPC_ID,
	RPC_METHOD,
	RPC_PARAMS,
	RPC_RESULT,
	RPC_ERROR,
	RPC_MEMBERS
};

/* envelope.c: what both faces share. */
int envelope_split(struct span, struct span[RPC_MEMBERS], char *, size_t);
int envelope_id_valid(struct span);
void envelope_begin(struct buf *, struct span);
void envelope_error_members(struct buf *, int, const char *);
void envelope_error(struct conn *, struct span, int, const char *);
void envelope_result(struct conn *, struct span, struct buf *);

/* rpc.c */
extern const struct face rpc_face;

#endif
