#ifndef FLOW_H
#define FLOW_H

#include "peer.h"

int flow_is_congested(uint64_t unread);
int flow_is_flooded(const struct peer *peer, uint64_t unread);
void flow_refuse_too_large(struct peer *peer);

#endif
