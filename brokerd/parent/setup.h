#ifndef SETUP_H
#define SETUP_H

#include "channel.h"
#include "config.h"

/* A configuration, with all that it names. */
struct setup {
	struct config *config;
	int audit;
	struct {
		int fd;
		int borrowed; /* from the setup in force: its index + 1 */
		struct buf certificates, key;
	} listeners[LISTENERS_MAX];
};

struct setup *setup_read(const struct config_source *);
int setup_open(struct setup *, const struct setup *);
void setup_take_over(struct setup *, struct setup *);
void setup_send(const struct setup *, struct channel *);
void setup_free(struct setup *);

#endif
