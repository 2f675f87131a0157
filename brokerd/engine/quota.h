#ifndef QUOTA_H
#define QUOTA_H

#include "client.h"

/* The bytes that one session keeps. */
struct quota {
	struct client *client;
	uint64_t bytes;
};

const char *quota_obstacle(const struct quota *quota, uint64_t more);
void quota_take(struct quota *quota, uint64_t bytes);
void quota_give(struct quota *quota, uint64_t bytes);

#endif
