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
	int (*take)(struct cell *cell);
};

/* Each list ends with a NULL name. */
extern const struct step confine_launcher_steps[], confine_executor_steps[];

void confine_name_ids(struct cell *cell);
int confine_fail(struct failure *failure, const char *wall, const char *step,
    const char *fix);
int confine_take(const struct step *step, struct cell *cell,
    struct failure *failure);
pid_t confine_clone(const struct cell *cell, int *pidfd,
    struct failure *failure);
_Noreturn void confine_executor(struct cell *cell);

#endif
