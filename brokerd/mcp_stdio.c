/* MCP on standard input and output: one message a line.  Frontend. */

#include "frontend.h"
#include "log.h"
#include "mcp.h"
#include "mcp_face.h"
#include "mcp_wire.h"

static int
mcp_stdio_input(struct conn *conn)
{
	static size_t searched; /* there is one such connection */
	uint64_t limit = conf->limits.value[LIMIT_MESSAGE];
	struct span line;
	int got;

	got = mcp_wire_line(&conn->stream.in, &searched, limit,
	    conn->stream.at_end, &line);
	if (got == 1)
		conn->face->message(conn, line);
	else if (got == -1)
		(void)conn_too_large(conn, line.len);
	return (got == 1);
}

static void
mcp_stdio_send(struct conn *conn, struct span message)
{
	buf_span(&conn->stream.out, message);
	buf_puts(&conn->stream.out, "\n");
}

void
mcp_serve_stdio(int in, int out)
{
	static const struct transport lines = { .input = mcp_stdio_input,
		.send = mcp_stdio_send };
	const char *why = "out of memory";
	struct conn *conn;

	if ((conn = conn_new(in, out, NULL, &lines)) != NULL)
		conn->peer.credential.kind = BY_STDIO;
	if (conn == NULL || conn_admit(conn, &mcp_face, &why) != 0)
		fatalx("cannot serve standard input: %s", why);
}
