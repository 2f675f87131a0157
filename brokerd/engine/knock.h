#ifndef KNOCK_H
#define KNOCK_H

#include "link_proto.h"
#include "peer.h"

/* What a knock says, once it has been checked. */
struct knock {
	enum link_purpose purpose;
	struct credential credential;
	char address[PEER_ADDRESS_MAX];
};

int knock_read(struct imsg *imsg, struct knock *knock);
int knock_judge(const struct knock *knock, struct buf *text);

#endif
