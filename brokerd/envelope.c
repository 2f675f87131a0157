/* JSON-RPC envelopes, for either face.  Frontend. */

#include <stdio.h>

#include "quote.h"
#include "conn.h"
#include "scan.h"

/* On -1, the members are those before the fault, which "why" places. */
int
envelope_split(struct span text, struct span members[RPC_MEMBERS], char *why,
    size_t size)
{
	static const char *const names[] = { "id", "method", "params", "result",
		"error", NULL };
	struct scan_fault fault;

	if (scan_split(&text, SCAN_ENVELOPE, names, members, &fault) == 0)
		return (0);
	(void)snprintf(why, size, "not JSON: %s at byte %zu", fault.why,
	    fault.offset);
	return (-1);
}

/* Up to the next member.  A notification has an absent id. */
void
envelope_begin(struct buf *buf, struct span id)
{
	buf_puts(buf, "{\"jsonrpc\":\"2.0\",");
	if (id.p == NULL)
		return;
	buf_puts(buf, "\"id\":");
	buf_span(buf, id);
	buf_puts(buf, ",");
}

/* The inside of an error object. */
void
envelope_error_members(struct buf *buf, int code, const char *message)
{
	buf_printf(buf, "\"code\":%d,\"message\":", code);
	quote_string(buf, message);
}
