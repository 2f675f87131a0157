#ifndef STORE_H
#define STORE_H

#include "session.h"

/* Handlers of an executor's messages; "arg" is its run. */
int store_on_get(void *arg, struct imsg *imsg);
int store_on_set(void *arg, struct imsg *imsg);
int store_on_keys(void *arg, struct imsg *imsg);
int store_on_shape(void *arg, struct imsg *imsg);

/* The method "store". */
void store_serve(struct peer *peer, struct span id, struct span params);

#endif
