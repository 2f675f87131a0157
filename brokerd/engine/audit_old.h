/* What the callers use until they have moved to record.h. */

#ifndef AUDIT_OLD_H
#define AUDIT_OLD_H

#include "brokerd.h"

struct audit_file;
void audit_use(int, struct audit_file);

#if !__has_include("outcome.h")
#include "run.h"

struct audit_end {
	uint64_t run;
	const char *cause;
	uint64_t wall_us, relayed, denied;
};

int audit_connect(const struct conn *, const char *);
int audit_run(const struct run *, int);
int audit_call(const struct call *, struct span, int);
void audit_end(const struct audit_end *, const struct exit_report *);
#endif

#endif
