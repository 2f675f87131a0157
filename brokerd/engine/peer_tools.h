#ifndef PEER_TOOLS_H
#define PEER_TOOLS_H

#include "peer.h"

/* NULL if the peer serves no tools. */
struct provider *peer_tools_provider(struct peer *peer);

#endif
