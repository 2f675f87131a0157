/* The former names of what is in engine/engine.h and engine/main.c. */

#ifndef FRONTEND_H
#define FRONTEND_H

#include "engine.h"

#define frontend_parent engine_parent
#define frontend_draining engine_draining
#define frontend_connection_limit engine_connection_limit

const char *frontend_unready(void);
void frontend_sandbox_works(void);
void frontend_activity(void);
void frontend_stop(void);

#endif
