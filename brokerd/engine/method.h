#ifndef METHOD_H
#define METHOD_H

#include "peer.h"

void method_execute(struct peer *peer, struct span id, struct span params);
void method_describe(struct peer *peer, struct span id, struct span params);
void method_search(struct peer *peer, struct span id, struct span params);
void method_cancel(struct peer *peer, struct span id, struct span params);
void method_progress(struct peer *peer, struct span id, struct span params);
void method_session(struct peer *peer, struct span id, struct span params);
void method_servers(struct peer *peer, struct span id, struct span params);

#endif
