/* The bounds on what passes to and from a peer, for conn.c and link.c alike. */

#include <inttypes.h>
#include <stdio.h>

#include "engine.h"
#include "flow.h"
#include "link_proto.h"
#include "rpc.h"

/* With so many bytes unread by a peer, its executors wait. */
int
flow_is_congested(uint64_t unread)
{
	return (unread > LINK_WINDOW);
}

/*
 * With so many, its requests wait too.  Its runs alone cannot queue this much,
 * so a client that writes before it reads is never left waiting for us.
 */
int
flow_is_flooded(const struct peer *peer, uint64_t unread)
{
	uint64_t per_run = 3 * conf->limits.value[LIMIT_MESSAGE];

	return (unread > LINK_WINDOW + per_run * (peer->nruns + 1));
}

/* Tells the peer and its runs.  The caller then closes it. */
void
flow_refuse_too_large(struct peer *peer)
{
	char why[80];

	(void)snprintf(why, sizeof(why),
	    "message too large: the limit is %" PRIu64 " bytes",
	    conf->limits.value[LIMIT_MESSAGE]);
	rpc_refuse(peer, ERROR_TOO_LARGE, why);
}
