#ifndef JOB_H
#define JOB_H

#include "run.h"

int job_build(struct run *, const struct run_request *, const char **);
int job_lists_tool(const struct run *, const char *);
void job_free(struct run *);

#endif
