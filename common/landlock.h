#ifndef LANDLOCK_H
#define LANDLOCK_H

#include <stddef.h>

#define LANDLOCK_KEEP_SIGNALS 0x1
#define LANDLOCK_KEEP_CONNECT 0x2

/* A file, or all that is beneath a directory, which may be read. */
struct landlock_grant {
	int fd;
	int writable; /* a directory: its files may be made, changed, removed */
};

int landlock_deny_all(int flags);
int landlock_restrict(int flags, const struct landlock_grant *grants,
    size_t count);

#endif
