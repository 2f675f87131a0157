/*
 * The transport of a TCP connection until its request head is read: checks
 * the origin and the token, before any body, and routes it.  Frontend.
 */

#include <ctype.h>
#include <openssl/sha.h>
#include <string.h>

#include "admin.h"
#include "frontend.h"
#include "http.h"
#include "mcp.h"
#include "metrics.h"

#define TEXT "Content-Type: text/plain; charset=utf-8\r\n"

static const struct {
	int status;
	const char *phrase, *fields;
} statuses[] = {
	{ 101, "Switching Protocols", "" },
	{ 200, "OK", "" },
	{ 202, "Accepted", "" },
	{ 400, "Bad Request", "" },
	{ 401, "Unauthorized", "WWW-Authenticate: Bearer\r\n" },
	{ 403, "Forbidden", "" },
	{ 404, "Not Found", "" },
	{ 405, "Method Not Allowed", "" },
	{ 406, "Not Acceptable", "" },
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

/* With the fields that the status calls for. */
void
http_status_line(struct buf *buf, int status)
{
	size_t i;

	for (i = 0; i < nitems(statuses); i++)
		if (statuses[i].status == status) {
			buf_printf(buf, "HTTP/1.1 %d %s\r\n%s", status,
			    statuses[i].phrase, statuses[i].fields);
			return;
		}
	buf_printf(buf, "HTTP/1.1 %d \r\n", status);
}

/* Answers and closes.  Each of the fields ends with CRLF. */
void
http_finish(struct conn *conn, int status, const char *fields, struct span body)
{
	struct buf *out = &conn->stream.out;

	http_status_line(out, status);
	buf_printf(out, "%sContent-Length: %zu\r\nConnection: close\r\n\r\n",
	    fields, body.len);
	if (!conn->head_only)
		buf_span(out, body);
	conn_close(conn, FAREWELL_NORMAL);
}

static void
http_finish_buf(struct conn *conn, int status, const char *fields,
    struct buf *body)
{
	if (body->failed)
		conn_drop(conn);
	else
		http_finish(conn, status, fields, buf_peek(body));
	buf_free(body);
}

void
http_refuse(struct conn *conn, int status, const char *why)
{
	struct buf body = { 0 };

	buf_printf(&body, "%s\n", why);
	http_finish_buf(conn, status, TEXT, &body);
}

static void
http_health(struct conn *conn, const struct http_request *request)
{
	http_finish(conn, 200, TEXT, SPAN("ok\n"));
}

static void
http_ready(struct conn *conn, const struct http_request *request)
{
	const char *why = admin_unready();

	if (why != NULL)
		http_refuse(conn, 503, why);
	else
		http_finish(conn, 200, TEXT, SPAN("ready\n"));
}

static void
http_metrics(struct conn *conn, const struct http_request *request)
{
	struct buf body = { 0 };

	metrics_write_prometheus(&body, admin_unready() == NULL, NULL);
	http_finish_buf(conn, 200,
	    "Content-Type: text/plain; version=0.0.4\r\n", &body);
}

/* clang-format off */
static const struct route {
	const char	*path;
	enum { OPEN, TOKEN, ADMITTED } access;
	int		 get_only;
	void		(*serve)(struct conn *, const struct http_request *);
} routes[] = {
	{ "/",		TOKEN,		1, websocket_accept },
	{ "/healthz",	OPEN,		1, http_health },
	{ "/readyz",	OPEN,		1, http_ready },
	{ "/metrics",	TOKEN,		1, http_metrics },
	{ "/mcp",	ADMITTED,	0, mcp_serve_http },
};
/* clang-format on */

static int
http_authenticate(struct conn *conn, const struct http_request *request)
{
	struct span token = request_field(request, "Authorization");
	struct credential *shown = &conn->peer.credential;
	size_t skip = strlen("Bearer ");
	char name[CONFIG_NAME_MAX];

	if (shown->kind != BY_LISTENER) {
		if (token.len <= skip ||
		    !request_is((struct span){ token.p, skip }, "Bearer "))
			return (-1);
		while (token.p[skip] == ' ')
			skip++;
		if (SHA256((const unsigned char *)token.p + skip,
			token.len - skip, shown->digest) == NULL)
			return (-1);
		shown->kind = BY_TOKEN;
	}
	return (client_identify(shown, name));
}

static int
http_origin_allowed(struct span origin)
{
	int i;

	for (i = 0; i < conf->norigins; i++)
		if (request_is(origin, conf->origins[i]))
			return (1);
	return (0);
}

static void
http_route(struct conn *conn, const struct http_request *request)
{
	struct span origin = request_field(request, "Origin");
	const struct route *route = NULL;
	const char *why;
	int status;
	size_t i;

	for (i = 0; i < nitems(routes); i++)
		if (request_is(request->path, routes[i].path) &&
		    routes[i].serve != NULL)
			route = &routes[i];
	conn->head_only = request_is(request->method, "HEAD");
	if (origin.p != NULL && !http_origin_allowed(origin)) {
		metrics.refused_requests++;
		http_refuse(conn, 403, "this Origin is not allowed");
	} else if (route == NULL)
		http_refuse(conn, 404, "no such path");
	else if (route->access != OPEN &&
	    http_authenticate(conn, request) == -1) {
		metrics.refused_requests++;
		http_refuse(conn, 401, "this needs a valid bearer token");
	} else if (route->get_only && !conn->head_only &&
	    !request_is(request->method, "GET"))
		http_finish(conn, 405, "Allow: GET, HEAD\r\n", SPAN(""));
	else if (route->access == ADMITTED &&
	    (status = conn_admit(conn, NULL, &why)) != 0)
		http_refuse(conn, status, why);
	else
		route->serve(conn, request);
}

static int
http_input(struct conn *conn)
{
	uint64_t limit = conf->limits.value[LIMIT_HEADER];
	struct span head = buf_peek(&conn->stream.in);
	struct http_request request;
	const char *blank;
	int status;

	if (head.len > limit)
		head.len = limit;
	if ((blank = memmem(head.p, head.len, "\r\n\r\n", 4)) != NULL) {
		head.len = blank + 4 - head.p;
		status = request_parse(head, &request);
	} else if (head.len == limit)
		status = 431;
	else if (head.len == 0 ||
	    (isupper((unsigned char)*head.p) &&
		memmem(head.p, head.len, "\n\n", 2) == NULL))
		return (0);
	else
		status = 400;
	buf_drain(&conn->stream.in, head.len);
	if (status == 0)
		http_route(conn, &request);
	else
		http_refuse(conn, status,
		    status == 431 ? "the request head is too large" :
				    "the request head is not valid HTTP/1.1");
	return (1);
}

/* No face has a message for a connection that is between requests. */
static void
http_send(struct conn *conn, struct span message)
{
	conn_drop(conn);
}

static void
http_timeout(struct conn *conn)
{
	if (buf_len(&conn->stream.in) == 0)
		conn_drop(conn);
	else
		http_refuse(conn, 408, "the request head took too long");
}

const struct transport http_transport = { .input = http_input,
	.send = http_send,
	.timeout = http_timeout };
