#ifndef SCENE_H
#define SCENE_H

#include "buf.h"

enum scene_client {
	CLIENT_BYTES,	/* anything, on a Unix socket */
	CLIENT_RPC,	/* messages, which the scene frames */
	CLIENT_FRONTEND /* messages on the frontend's channel */
};

/* One more party, such as an adapter. */
struct scene_guest {
	void (*enter)(void); /* before the client connects */
	void (*step)(unsigned int actor,
	    struct span rest); /* of no other actor */
	int (*listen)(void);   /* reads what came; 1 if anything did */
	void (*leave)(void);   /* after the client has */
};

/* The guest may be NULL. */
void scene_play(enum scene_client kind, const struct scene_guest *guest,
    struct span input);

#endif
