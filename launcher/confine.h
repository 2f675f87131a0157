#ifndef CONFINE_H
#define CONFINE_H

#include <sys/types.h>

#include "proto.h"

/* What the steps need to know. */
struct cell {
	int namespaces;
	char uid_map[32], gid_map[32];
	int proc;     /* a directory: /proc, which no path reaches later */
	int launcher; /* a pidfd */
	int program;  /* the executor's file */
	int socket;
	struct budget ceiling;
};

enum wall {
	WALL_NAMESPACES,
	WALL_PROCESS,
	WALL_LIMITS
};

struct step {
	const char *name;
	enum wall wall;
	int (*take)(struct cell *);
};

/* Each list ends with a NULL name. */
extern const struct step confine_launcher_steps[], confine_executor_steps[];

void confine_name_ids(struct cell *);
int confine_take(const struct step *, struct cell *, char[FAILURE_MAX]);
pid_t confine_clone(const struct cell *, int *, char[FAILURE_MAX]);
_Noreturn void confine_executor(struct cell *);

#endif
