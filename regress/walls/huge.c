/*
 * Stands where a helper does, and runs PROGRAM.real with a malloc that asks for
 * huge pages, as glibc's does by default on some hosts.  A helper starts with
 * no environment, so a test cannot ask for that itself.
 */

#include <err.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define SUFFIX ".real"

int
main(int argc, char *argv[])
{
	char *const envp[] = { "GLIBC_TUNABLES=glibc.malloc.hugetlb=1", NULL };
	char path[PATH_MAX + sizeof(SUFFIX)];
	ssize_t len;

	if ((len = readlink("/proc/self/exe", path, PATH_MAX)) == -1)
		err(1, "/proc/self/exe");
	memcpy(path + len, SUFFIX, sizeof(SUFFIX));
	execve(path, argv, envp);
	err(1, "%s", path);
}
