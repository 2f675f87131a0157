/* A Landlock domain that grants nothing, or only the files that are named. */

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <errno.h>
#include <stdint.h>
#include <unistd.h>

#include "landlock.h"

/* The kernel's structure and bits: its headers lag behind it. */
struct ruleset {
	uint64_t files, network, scopes;
};

struct beneath {
	uint64_t rights;
	int32_t fd;
} __attribute__((packed));

#define ASK_VERSION 0x1
#define RULE_BENEATH 1
#define WRITE_FILE 0x2
#define READ_FILE 0x4
#define READ_DIR 0x8
#define REMOVE_FILE 0x20
#define MAKE_FILE 0x100
#define TRUNCATE 0x4000
#define TCP_BIND 0x1
#define TCP_BIND_CONNECT 0x3
#define UDP_BIND_CONNECT 0xc
#define SCOPE_ABSTRACT_SOCKET 0x1
#define SCOPE_SIGNAL 0x2

static int
landlock_add(int ruleset, int abi, const struct landlock_grant *grant)
{
	struct beneath rule = { READ_FILE, grant->fd };
	struct stat st;

	if (fstat(grant->fd, &st) == -1)
		return (-1);
	if (S_ISDIR(st.st_mode))
		rule.rights |= READ_DIR;
	if (grant->writable)
		rule.rights |= WRITE_FILE | REMOVE_FILE | MAKE_FILE;
	if (grant->writable && abi >= 3)
		rule.rights |= TRUNCATE;
	return (
	    syscall(SYS_landlock_add_rule, ruleset, RULE_BENEATH, &rule, 0));
}

int
landlock_deny_all(int flags)
{
	return (landlock_restrict(flags, NULL, 0));
}

/* Versions 2, 3, 5 and 9 each added one. */
static int
landlock_count_file_rights(int abi)
{
	if (abi >= 9)
		return (17);
	if (abi >= 5)
		return (16);
	if (abi >= 3)
		return (15);
	return (abi == 2 ? 14 : 13);
}

/* Returns the ABI version in force, 0 if the kernel has none, or -1. */
int
landlock_restrict(int flags, const struct landlock_grant *grants, size_t count)
{
	struct ruleset rules = { 0, 0, 0 };
	int abi, fd, result = 0;
	size_t i;

	abi = syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION);
	if (abi == -1)
		return (errno == ENOSYS || errno == EOPNOTSUPP ? 0 : -1);

	rules.files = (1ULL << landlock_count_file_rights(abi)) - 1;
	if (abi >= 4)
		rules.network = TCP_BIND_CONNECT;
	if (abi >= 10)
		rules.network |= UDP_BIND_CONNECT;
	if (flags & LANDLOCK_KEEP_CONNECT)
		rules.network &= TCP_BIND;
	if (abi >= 6)
		rules.scopes = SCOPE_ABSTRACT_SOCKET |
		    (flags & LANDLOCK_KEEP_SIGNALS ? 0 : SCOPE_SIGNAL);

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == -1)
		return (-1);
	fd = syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules), 0);
	if (fd == -1)
		return (-1);
	for (i = 0; i < count && result == 0; i++)
		result = landlock_add(fd, abi, &grants[i]);
	if (result == 0)
		result = syscall(SYS_landlock_restrict_self, fd, 0);
	close(fd);
	return (result == -1 ? -1 : abi);
}
