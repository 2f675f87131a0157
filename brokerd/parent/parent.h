#ifndef PARENT_H
#define PARENT_H

#include <sys/resource.h>

#include <pwd.h>

#include "channel.h"
#include "config.h"

/* parent.c */
extern struct channel parent_engine;
extern struct rlimit
    parent_files_limit; /* RLIMIT_NOFILE, before we raised it */
extern int parent_self; /* brokerd's own file, to exec */

_Noreturn void parent_main(const struct config_source *, int, int,
    const char *);

/* spawn.c */
struct account {
	uid_t uid;
	gid_t gid;
};

int spawn_open_self(void);
int spawn_open_helper(const char *);
int spawn_account(struct account *);
pid_t spawn(int, char *const[], const int[], int, const struct account *);

#endif
