#ifndef SPAWN_H
#define SPAWN_H

#include <sys/types.h>

#include <pwd.h>

struct account {
	uid_t uid;
	gid_t gid;
};

int spawn_open_self(void);
int spawn_open_helper(const char *name);
int spawn_account(struct account *account);
pid_t spawn(int program, char *const argv[], const int fds[], int count,
    const struct account *account);

#endif
