/* Connections to one remote server: its address, TLS, and reuse.  Bridge. */

#include <sys/socket.h>

#include <bsd/string.h>
#include <bsd/sys/queue.h>
#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "brokerd.h"
#include "keeper.h"
#include "mcp_link.h"

#define CONNECT_S 5
#define HEAD_MAX 65536
#define IDLE_MS 1500 /* below servers' own limits: a call cannot be retried */
#define READ_S 86400 /* the frontend knows when a server is hung */

struct mcp_link {
	LIST_ENTRY(mcp_link) entry;
	struct evhttp_connection *http;
	struct event timer;
	SSL *ssl;
	int closed;
};

static LIST_HEAD(, mcp_link) idle;
static SSL_CTX *tls;
static char host[NI_MAXHOST], authority[NI_MAXHOST + 8], address[NI_MAXHOST];
static char *target; /* the path and query, which may hold a secret */
static int port;
static size_t body_max;

static int
mcp_link_port(const struct evhttp_uri *uri)
{
	if (evhttp_uri_get_port(uri) != -1)
		return (evhttp_uri_get_port(uri));
	return (tls != NULL ? 443 : 80);
}

static void
mcp_link_aim(const struct evhttp_uri *uri)
{
	const char *path = evhttp_uri_get_path(uri);
	const char *query = evhttp_uri_get_query(uri);

	free(target);
	if (asprintf(&target, "%s%s%s", *path == '\0' ? "/" : path,
		query == NULL ? "" : "?", query == NULL ? "" : query) == -1)
		mcp_keeper_fail("out of memory");
}

/* The URL starts with http:// or https://. */
void
mcp_link_init(const char *url, size_t longest_body)
{
	struct evhttp_uri *uri;
	const char *name;

	body_max = longest_body;
	if ((uri = evhttp_uri_parse(url)) == NULL ||
	    (name = evhttp_uri_get_host(uri)) == NULL || *name == '\0' ||
	    strlcpy(host, name + (*name == '['), sizeof(host)) >= sizeof(host))
		mcp_keeper_fail("its \"url\" is malformed");
	if (evhttp_uri_get_userinfo(uri) != NULL)
		mcp_keeper_fail("its \"url\" holds a user; send an "
				"Authorization header by \"headers\" instead");
	host[strcspn(host, "]")] = '\0';
	if (strcasecmp(evhttp_uri_get_scheme(uri), "https") == 0) {
		if ((tls = SSL_CTX_new(TLS_client_method())) == NULL ||
		    !SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION) ||
		    !SSL_CTX_set_default_verify_paths(tls))
			mcp_keeper_fail("cannot set up TLS");
		SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
		SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
	}
	port = mcp_link_port(uri);
	(void)snprintf(authority, sizeof(authority),
	    evhttp_uri_get_port(uri) == -1 ? "%s" : "%s:%d", name, port);
	mcp_link_aim(uri);
	evhttp_uri_free(uri);
	mcp_link_find_address();
}

/* libevent would try the first address alone, and give no cause. */
void
mcp_link_find_address(void)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *all, *ai;
	struct timeval patience = { CONNECT_S, 0 };
	char service[NI_MAXSERV];
	int error, fd;

	(void)snprintf(service, sizeof(service), "%d", port);
	if ((error = getaddrinfo(host, service, &hints, &all)) != 0)
		mcp_keeper_fail("cannot find %s: %s", host,
		    gai_strerror(error));
	for (ai = all; ai != NULL; ai = ai->ai_next) {
		error = 0;
		if ((fd = socket(ai->ai_family, SOCK_STREAM, 0)) == -1 ||
		    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience,
			sizeof(patience)) == -1 ||
		    connect(fd, ai->ai_addr, ai->ai_addrlen) == -1)
			error = errno == EINPROGRESS ? ETIMEDOUT : errno;
		if (fd != -1)
			close(fd);
		if (error == 0 &&
		    getnameinfo(ai->ai_addr, ai->ai_addrlen, address,
			sizeof(address), NULL, 0, NI_NUMERICHOST) == 0)
			break;
	}
	if (ai == NULL)
		mcp_keeper_fail("cannot connect to %s: %s", authority,
		    strerror(error));
	freeaddrinfo(all);
}

static void
mcp_link_free(struct mcp_link *link)
{
	evhttp_connection_free(link->http);
	event_del(&link->timer);
	free(link);
}

static void
mcp_link_expired(int fd, short what, void *arg)
{
	struct mcp_link *link = arg;

	LIST_REMOVE(link, entry);
	mcp_link_free(link);
}

/* libevent would connect again with a TLS state that is used up. */
static void
mcp_link_closed(struct evhttp_connection *http, void *arg)
{
	((struct mcp_link *)arg)->closed = 1;
}

static struct bufferevent *
mcp_link_secure(struct mcp_link *link)
{
	if ((link->ssl = SSL_new(tls)) == NULL)
		return (NULL);
	if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(link->ssl), host) &&
	    (!SSL_set1_host(link->ssl, host) ||
		!SSL_set_tlsext_host_name(link->ssl, host)))
		return (NULL);
	return (bufferevent_openssl_socket_new(loop, -1, link->ssl,
	    BUFFEREVENT_SSL_CONNECTING,
	    BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS));
}

/* A connection for one request at a time. */
struct mcp_link *
mcp_link_get(void)
{
	struct bufferevent *secure = NULL;
	struct mcp_link *link;

	LIST_FOREACH(link, &idle, entry)
		if (!link->closed) {
			LIST_REMOVE(link, entry);
			event_del(&link->timer);
			return (link);
		}
	/* Given no buffer event, libevent would speak plain text. */
	if ((link = calloc(1, sizeof(*link))) == NULL ||
	    (tls != NULL && (secure = mcp_link_secure(link)) == NULL) ||
	    (link->http = evhttp_connection_base_bufferevent_new(loop, NULL,
		 secure, address, port)) == NULL)
		mcp_keeper_fail("cannot set up a connection");
	loop_timer(&link->timer, mcp_link_expired, link);
	evhttp_connection_set_closecb(link->http, mcp_link_closed, link);
	evhttp_connection_set_timeout(link->http, READ_S);
	evhttp_connection_set_max_headers_size(link->http, HEAD_MAX);
	evhttp_connection_set_max_body_size(link->http, body_max);
	return (link);
}

int
mcp_link_request(struct mcp_link *link, struct evhttp_request *request,
    enum evhttp_cmd_type verb)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	if (evhttp_find_header(headers, "Host") == NULL &&
	    evhttp_add_header(headers, "Host", authority) == -1)
		return (-1);
	return (evhttp_make_request(link->http, request, verb, target));
}

/* After a request that got no answer: ends the bridge if TLS was the cause. */
void
mcp_link_check_tls(struct mcp_link *link)
{
	const char *reason;
	long verdict;

	if (link->ssl == NULL)
		return;
	if ((verdict = SSL_get_verify_result(link->ssl)) != X509_V_OK)
		mcp_keeper_fail("the certificate of %s is refused: %s; for a "
				"private authority, set SSL_CERT_FILE",
		    authority, X509_verify_cert_error_string(verdict));
	reason = ERR_reason_error_string(bufferevent_get_openssl_error(
	    evhttp_connection_get_bufferevent(link->http)));
	if (SSL_get0_peer_certificate(link->ssl) == NULL && reason != NULL)
		mcp_keeper_fail("no TLS with %s: %s", authority, reason);
}

/* Not from within a callback of its request. */
void
mcp_link_put(struct mcp_link *link, int reusable)
{
	if (reusable && !link->closed) {
		loop_after(&link->timer, IDLE_MS);
		LIST_INSERT_HEAD(&idle, link, entry);
	} else
		mcp_link_free(link);
}

/* Follows a redirect, but never to another origin: the headers are secrets. */
int
mcp_link_redirect(const char *location)
{
	struct evhttp_uri *uri;
	const char *scheme, *name;
	size_t len = strlen(host);
	int same;

	if (location == NULL || (uri = evhttp_uri_parse(location)) == NULL)
		return (-1);
	scheme = evhttp_uri_get_scheme(uri);
	if ((name = evhttp_uri_get_host(uri)) == NULL)
		same = scheme == NULL && *location == '/';
	else
		same = scheme != NULL &&
		    strcasecmp(scheme, tls != NULL ? "https" : "http") == 0 &&
		    strncasecmp(name + (*name == '['), host, len) == 0 &&
		    strlen(name) == len + (*name == '[' ? 2 : 0) &&
		    mcp_link_port(uri) == port;
	if (same)
		mcp_link_aim(uri);
	evhttp_uri_free(uri);
	return (same ? 0 : -1);
}
