/* Reads and writes JSON-RPC envelopes. */

#include <stdio.h>

#include "jsonrpc.h"
#include "scan.h"
#include "writer.h"

/* Takes any bytes.  On -1, the members are those that precede the fault. */
int
jsonrpc_read(struct span text, struct jsonrpc *message)
{
	static const char *const names[] = { "id", "method", "params", "result",
		"error", NULL };
	struct span members[nitems(names) - 1];
	struct scan_fault fault;
	int result;

	result = scan_split(&text, SCAN_ENVELOPE, names, members, &fault);
	message->id = members[0];
	message->method = members[1];
	message->params = members[2];
	message->result = members[3];
	message->error = members[4];
	message->fault[0] = '\0';
	if (result == -1)
		(void)snprintf(message->fault, sizeof(message->fault),
		    "not JSON: %s at byte %zu", fault.why, fault.offset);
	return (result);
}

/* Can it be sent back as it is? */
int
jsonrpc_id_is_valid(struct span id)
{
	size_t longest;

	if (scan_kind(id) == SCAN_STRING)
		longest = JSONRPC_ID_MAX;
	else if (scan_kind(id) == SCAN_NUMBER)
		longest = JSONRPC_ID_MAX - 2;
	else
		return (0);
	return (id.len <= longest && scan_check(&id, SCAN_COMPACT, NULL) == 0);
}

/* A notification has an absent id. */
void
jsonrpc_begin(struct buf *buf, struct span id)
{
	writer_object(buf, NULL);
	writer_string(buf, "jsonrpc", "2.0");
	writer_json(buf, "id", id);
}

void
jsonrpc_request(struct buf *buf, struct span id, const char *method)
{
	jsonrpc_begin(buf, id);
	writer_string(buf, "method", method);
	writer_object(buf, "params");
}

void
jsonrpc_request_end(struct buf *buf)
{
	writer_object_end(buf);
	writer_object_end(buf);
}

void
jsonrpc_result(struct buf *buf, struct span id, struct span result)
{
	jsonrpc_begin(buf, id);
	writer_json(buf, "result", result);
	writer_object_end(buf);
}

void
jsonrpc_error(struct buf *buf, struct span id, int code, const char *why)
{
	jsonrpc_begin(buf, id);
	writer_object(buf, "error");
	writer_int(buf, "code", code);
	writer_string(buf, "message", why);
	writer_object_end(buf);
	writer_object_end(buf);
}
