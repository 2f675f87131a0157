/* Bounds what sessions keep: for each one, for its client, and in all. */

#include "quota.h"

static uint64_t all_bytes;

/* Why so many more bytes cannot be kept, or NULL. */
const char *
quota_obstacle(const struct quota *quota, uint64_t more)
{
	const struct client *client = quota->client;

	if (quota->bytes + more > client->limits.value[LIMIT_STORE])
		return ("the session's store is full (limit store)");
	if (client->stored_bytes + more >
	    client->limits.value[LIMIT_CLIENT_STORE])
		return ("this client's stores are full (limit client-store)");
	if (all_bytes + more > conf->limits.value[LIMIT_DAEMON_STORE])
		return ("brokerd's stores are full (limit daemon-store)");
	return (NULL);
}

void
quota_take(struct quota *quota, uint64_t bytes)
{
	quota->bytes += bytes;
	quota->client->stored_bytes += bytes;
	all_bytes += bytes;
}

void
quota_give(struct quota *quota, uint64_t bytes)
{
	quota->bytes -= bytes;
	quota->client->stored_bytes -= bytes;
	all_bytes -= bytes;
}
