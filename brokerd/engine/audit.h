#ifndef AUDIT_H
#define AUDIT_H

#include "run.h"

#define AUDIT_FAILED "the audit log cannot be written"

struct audit_end {
	uint64_t run;
	const char *cause;
	uint64_t wall_us, relayed, denied;
};

void audit_init(void);
void audit_use(int, struct audit_file);
int audit_failing(void);

/* -1 if the record was not written whole. */
int audit_connect(const struct conn *, const char *);
int audit_run(const struct run *, int);
int audit_call(const struct call *, struct span, int);
void audit_end(const struct audit_end *, const struct exit_report *);

#endif
