/* Writes HTTP responses. */

#include "response.h"

static const struct status {
	int code;
	const char *phrase;
	const char *fields; /* that it calls for */
} statuses[] = {
	{ 101, "Switching Protocols", "" },
	{ 200, "OK", "" },
	{ 202, "Accepted", "" },
	{ 204, "No Content", "" },
	{ 400, "Bad Request", "" },
	{ 401, "Unauthorized", "WWW-Authenticate: Bearer\r\n" },
	{ 403, "Forbidden", "" },
	{ 404, "Not Found", "" },
	{ 405, "Method Not Allowed", "" },
	{ 408, "Request Timeout", "" },
	{ 411, "Length Required", "" },
	{ 413, "Content Too Large", "" },
	{ 415, "Unsupported Media Type", "" },
	{ 426, "Upgrade Required",
	    "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n" },
	{ 429, "Too Many Requests", "" },
	{ 431, "Request Header Fields Too Large", "" },
	{ 503, "Service Unavailable", "" },
};

/* Writes the status line and the first fields.  The caller adds the rest. */
void
response_begin(struct conn *conn, int code)
{
	struct status status = { code, "", "" };
	struct buf *out = &conn->stream.out;
	size_t i;

	for (i = 0; i < nitems(statuses); i++)
		if (statuses[i].code == code)
			status = statuses[i];
	buf_printf(out, "HTTP/1.1 %d %s\r\n%s", code, status.phrase,
	    status.fields);
	if (conn->origin != NULL)
		buf_printf(out,
		    "Access-Control-Allow-Origin: %s\r\nVary: Origin\r\n"
		    "Access-Control-Expose-Headers: Mcp-Session-Id, "
		    "WWW-Authenticate\r\n",
		    conn->origin);
	stream_flush(&conn->stream);
}

/* Answers and closes.  Each of the fields ends with CRLF. */
void
response_finish(struct conn *conn, int status, const char *fields,
    struct span body)
{
	struct buf *out = &conn->stream.out;

	response_begin(conn, status);
	buf_printf(out, "%sContent-Length: %zu\r\nConnection: close\r\n\r\n",
	    fields, body.len);
	if (!conn->head_only)
		buf_span(out, body);
	conn_close(conn, FAREWELL_NORMAL);
}

void
response_refuse_text(struct conn *conn, int status, struct span why)
{
	struct buf body = { 0 };

	buf_span(&body, why);
	buf_puts(&body, "\n");
	if (body.failed)
		stream_drop(&conn->stream);
	else
		response_finish(conn, status, RESPONSE_TEXT, buf_peek(&body));
	buf_free(&body);
}

void
response_refuse(struct conn *conn, int status, const char *why)
{
	response_refuse_text(conn, status, (struct span){ why, strlen(why) });
}
