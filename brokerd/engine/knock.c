/*
 * A knock is the frontend's word that a client has come.  The frontend passes
 * on what the client showed, and only the engine says who that is.
 */

#include <arpa/inet.h>
#include <bsd/string.h>
#include <openssl/sha.h>
#include <stdio.h>

#include "admin.h"
#include "engine.h"
#include "knock.h"
#include "metrics.h"
#include "record.h"

static int
knock_is_purpose(uint32_t purpose)
{
	return (purpose == LINK_FOR_RPC || purpose == LINK_FOR_MCP ||
	    purpose == LINK_FOR_METRICS || purpose == LINK_FOR_READINESS ||
	    purpose == LINK_FOR_CHECK);
}

/* The credential of a "no auth" listener, if the configuration has that one. */
static int
knock_by_listener(const struct link_knock *said, struct credential *shown)
{
	const struct listen_brief *listener;
	int i;

	for (i = 0; i < conf->nlisteners; i++) {
		listener = &conf->listeners[i];
		if (!listener->no_auth || listener->port == -1 ||
		    (uint32_t)listener->port != said->listener_port ||
		    strncmp(listener->address, said->listener_address,
			sizeof(said->listener_address)) != 0)
			continue;
		shown->kind = BY_LISTENER;
		shown->port = listener->port;
		(void)strlcpy(shown->address, listener->address,
		    sizeof(shown->address));
		return (1);
	}
	return (0);
}

/* Returns -1 for a knock that no honest frontend sends. */
int
knock_read(struct imsg *imsg, struct knock *knock)
{
	struct credential *shown = &knock->credential;
	char host[INET6_ADDRSTRLEN];
	struct link_knock said;

	memset(knock, 0, sizeof(*knock));
	if (imsg_get_buf(imsg, &said, sizeof(said)) == -1 ||
	    !knock_is_purpose(said.purpose))
		return (-1);
	knock->purpose = said.purpose;
	if (said.listener_port == LINK_STDIO) {
		if (conf->mode != MODE_MCP || said.purpose != LINK_FOR_MCP)
			return (-1);
		shown->kind = BY_STDIO;
		return (0);
	}

	/* The address comes as a number, so the logs get no text from here. */
	if (inet_ntop(said.family, said.address, host, sizeof(host)) == NULL)
		return (-1);
	(void)snprintf(knock->address, sizeof(knock->address), "%s port %u",
	    host, said.port);
	if (!knock_by_listener(&said, shown) && imsg->data.len > 0 &&
	    SHA256((const unsigned char *)imsg->data.p, imsg->data.len,
		shown->digest) != NULL)
		shown->kind = BY_TOKEN;
	return (0);
}

static int
knock_is_authentic(const struct knock *knock)
{
	char name[CONFIG_NAME_MAX];

	if (knock->purpose == LINK_FOR_READINESS)
		return (1);
	if (knock->purpose == LINK_FOR_METRICS)
		return (client_may_read_metrics(&knock->credential));
	return (client_identify(&knock->credential, name) == 0);
}

/* A token for the metrics alone is no client's. */
static void
knock_write_metrics(const struct knock *knock, int ready, struct buf *text)
{
	char name[CONFIG_NAME_MAX];

	if (client_identify(&knock->credential, name) == 0)
		metrics_write_prometheus(text, ready, name);
	else
		metrics_write_prometheus(text, ready, NULL);
}

/* Returns an HTTP status, and adds the text that goes with it. */
int
knock_judge(const struct knock *knock, struct buf *text)
{
	const char *unready = admin_unready();

	if (!knock_is_authentic(knock)) {
		metrics.refused_requests++;
		record_auth_failure(knock->address,
		    knock->credential.kind == BY_TOKEN ? "wrong token" :
							 "no token");
		buf_puts(text, "this needs a valid bearer token");
		return (401);
	}
	if ((knock->purpose == LINK_FOR_READINESS && unready != NULL) ||
	    (knock->purpose == LINK_FOR_RPC && engine_draining)) {
		buf_puts(text, unready);
		return (503);
	}
	if (knock->purpose == LINK_FOR_METRICS)
		knock_write_metrics(knock, unready == NULL, text);
	return (200);
}
