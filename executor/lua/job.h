#ifndef JOB_H
#define JOB_H

#include <lua.h>

#include "imsg.h"
#include "proto.h"

extern struct job job;

_Noreturn void job_run(lua_State *, struct imsg *);
_Noreturn void job_out_of_memory(void);

#endif
