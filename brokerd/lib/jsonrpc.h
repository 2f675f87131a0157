#ifndef JSONRPC_H
#define JSONRPC_H

#include "buf.h"

#define JSONRPC_ID_MAX 258 /* 256 bytes and their quotes */
#define JSONRPC_NO_ID ((struct span){ NULL, 0 })

/* The members of a message, as checked JSON.  Any may be absent. */
struct jsonrpc {
	struct span id, method, params, result, error;
	char fault[128]; /* why jsonrpc_read failed */
};

int jsonrpc_read(struct span text, struct jsonrpc *message);
int jsonrpc_id_is_valid(struct span id);

/* Opens a message.  Add its members, then call writer_object_end. */
void jsonrpc_begin(struct buf *buf, struct span id);

/* Opens a request and its params.  Add those, then call jsonrpc_request_end. */
void jsonrpc_request(struct buf *buf, struct span id, const char *method);
void jsonrpc_request_end(struct buf *buf);

/* These write a whole message. */
void jsonrpc_result(struct buf *buf, struct span id, struct span result);
void jsonrpc_error(struct buf *buf, struct span id, int code, const char *why);

#endif
