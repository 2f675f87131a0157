/* Accepts connections on the sockets that the parent opened.  Frontend. */

#include <sys/socket.h>

#include <event2/listener.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "frontend.h"
#include "http.h"
#include "listener.h"
#include "log.h"
#include "rpc.h"
#include "tls.h"

#define PAUSE_MS 100

struct listener {
	struct evconnlistener *socket;
	SSL_CTX *tls;
	struct credential credential;
};

/* Those in force, and those of a configuration that is still arriving. */
static struct listener sets[2][LISTENERS_MAX];
static struct listener *current = sets[0], *staged = sets[1];
static struct event pause_timer;
static int enabled;

static void
listener_accept_unix(struct conn *conn, int fd)
{
	const char *why = "the peer has no credentials";
	socklen_t len = sizeof(struct ucred);
	struct ucred peer;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) == 0) {
		conn->peer.credential.kind = BY_UID;
		conn->peer.credential.uid = peer.uid;
		(void)snprintf(conn->peer.address, sizeof(conn->peer.address),
		    "uid %u pid %d", peer.uid, peer.pid);
		if (conn_admit(conn, &rpc_face, &why) == 0)
			return;
	}
	conn_refuse(conn, ERROR_UNAVAILABLE, why);
}

static void
listener_accept(struct evconnlistener *socket, int fd, struct sockaddr *address,
    int len, void *arg)
{
	int local = address->sa_family == AF_UNIX;
	char host[INET6_ADDRSTRLEN], port[sizeof("65535")];
	const struct listener *listener = arg;
	struct conn *conn;

	conn_make_room();
	if ((conn = conn_new(fd, fd, listener->tls,
		 local ? &framing_transport : &http_transport)) == NULL)
		return;
	if (local) {
		listener_accept_unix(conn, fd);
		return;
	}
	conn->peer.credential = listener->credential;
	if (getnameinfo(address, len, host, sizeof(host), port, sizeof(port),
		NI_NUMERICHOST | NI_NUMERICSERV) == 0)
		(void)snprintf(conn->peer.address, sizeof(conn->peer.address),
		    "%s port %s", host, port);
	conn_timeout(conn, conf->limits.value[LIMIT_HANDSHAKE]);
}

static void
listener_switch(int on)
{
	int i;

	for (i = 0; i < LISTENERS_MAX && current[i].socket != NULL; i++)
		if (!on)
			evconnlistener_disable(current[i].socket);
		else if (evconnlistener_enable(current[i].socket) == -1)
			loop_after(&pause_timer, PAUSE_MS);
}

static void
listener_resume(int fd, short what, void *arg)
{
	listener_switch(enabled);
}

/* Out of descriptors, most likely; the connection waits in the backlog. */
static void
listener_failed(struct evconnlistener *socket, void *arg)
{
	log_debug("accept failed; pausing");
	listener_switch(0);
	loop_after(&pause_timer, PAUSE_MS);
}

int
listener_stage(const struct config *config, struct imsg *imsg)
{
	const struct listen_conf *lc;
	struct listener *listener;
	struct span certificates;
	const char *fault;
	uint32_t len;

	if (imsg->hdr.id >= (uint32_t)config->nlisteners || imsg->fd == -1 ||
	    imsg_get_buf(imsg, &len, sizeof(len)) == -1 ||
	    imsg_get_span(imsg, &certificates, len) == -1)
		return (-1);
	lc = &config->listeners[imsg->hdr.id];
	listener = &staged[imsg->hdr.id];
	if (lc->certificate[0] != '\0' &&
	    (listener->tls = tls_context(certificates, imsg->data, &fault)) ==
		NULL)
		return (-1);
	if (lc->no_auth) {
		listener->credential.kind = BY_LISTENER;
		listener->credential.port = lc->port;
		memcpy(listener->credential.address, lc->address,
		    sizeof(listener->credential.address));
	}
	if ((listener->socket = evconnlistener_new(loop, listener_accept,
		 listener, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_DISABLED, 0,
		 imsg->fd)) == NULL)
		return (-1);
	imsg_get_fd(imsg);
	evconnlistener_set_error_cb(listener->socket, listener_failed);
	return (0);
}

void
listener_unstage(void)
{
	int i;

	for (i = 0; i < LISTENERS_MAX; i++) {
		if (staged[i].socket != NULL)
			evconnlistener_free(staged[i].socket);
		SSL_CTX_free(staged[i].tls);
		memset(&staged[i], 0, sizeof(staged[i]));
	}
}

void
listener_commit(void)
{
	struct listener *old = current;

	if (!event_initialized(&pause_timer))
		loop_timer(&pause_timer, listener_resume, NULL);
	current = staged;
	staged = old;
	listener_unstage();
	listener_switch(enabled);
}

void
listener_enable(int on)
{
	listener_switch(enabled = on);
}
