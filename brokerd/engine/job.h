#ifndef JOB_H
#define JOB_H

#include "run.h"

/* These return 0, or a JSON-RPC code and the reason. */
int job_check(struct run *run, const struct run_request *request,
    const char **why);
int job_build(struct run *run, const struct run_request *request,
    const char **why);

void job_free(struct run *run);

#endif
