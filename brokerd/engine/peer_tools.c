/* The provider of the tools that a client serves to its own runs. */

#include <string.h>

#include "listing.h"
#include "peer_tools.h"
#include "run.h"
#include "writer.h"

static enum tool_kind
peer_tools_look_up(const struct call *call)
{
	return (listing_requested(call->run, call->tool));
}

static void
peer_tools_relay(struct call *call, struct span args)
{
	const struct run *run = call->run;
	struct buf message = { 0 };

	peer_request(&message, call->serial, "call_tool");
	writer_string(&message, "tool", call->tool);
	writer_json(&message, "args", args);
	writer_json(&message, "run", (struct span){ run->id, strlen(run->id) });
	if (run->traceparent[0] != '\0')
		writer_string(&message, "traceparent", run->traceparent);
	jsonrpc_request_end(&message);
	call_sent(call);
	peer_send(run->peer, &message);
}

static void
peer_tools_withdraw(struct call *call)
{
	peer_cancel(call->run->peer, call->serial);
}

struct provider *
peer_tools_provider(struct peer *peer)
{
	static const struct provider_ops ops = { .look_up = peer_tools_look_up,
		.relay = peer_tools_relay,
		.withdraw = peer_tools_withdraw };

	if (peer->kind != PEER_RPC)
		return (NULL);
	peer->provider.ops = &ops;
	return (&peer->provider);
}
