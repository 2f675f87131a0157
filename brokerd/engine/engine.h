/* What every module of the engine may read.  It calls nothing. */

#ifndef ENGINE_H
#define ENGINE_H

#include <stdint.h>

#include "channel.h"
#include "config.h"

/* The configuration in force.  A reload replaces it, so keep no pointer. */
extern struct engine_conf *conf;

extern struct policy *engine_policy;
extern struct channel engine_parent;
extern int engine_draining;	 /* no new run may start */
extern uint64_t engine_fd_limit; /* RLIMIT_NOFILE, as it was at the start */

uint64_t engine_connection_limit(void);

#endif
