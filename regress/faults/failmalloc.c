/*
 * Linked into copies of brokerd and its helpers, to make allocations fail:
 * their libraries' too.  A test steers it through the file PROGRAM.faults.
 */

#include <sys/mman.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SUFFIX ".faults"

/* ASan allocates while it starts, before it can check an access. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define OPTIONAL __attribute__((weak))

struct plan {
	uint32_t succeed, fail; /* so many more, and then so many */
	uint32_t failed;
};

/* NOLINTBEGIN: the allocators' own names. */
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
OPTIONAL void *__interceptor_malloc(size_t);
OPTIONAL void *__interceptor_calloc(size_t, size_t);
OPTIONAL void *__interceptor_realloc(void *, size_t);
/* NOLINTEND */

#define REAL(name) \
	(__interceptor_##name != NULL ? __interceptor_##name : __libc_##name)

static volatile struct plan *plan;

/* Before main, and so before any wall. */
__attribute__((constructor)) static void
failmalloc_init(void)
{
	char path[PATH_MAX + sizeof(SUFFIX)];
	struct plan *mapped;
	ssize_t len;
	int fd;

	if ((len = readlink("/proc/self/exe", path, PATH_MAX)) == -1)
		abort();
	memcpy(path + len, SUFFIX, sizeof(SUFFIX));
	if ((fd = open(path, O_RDWR)) == -1 ||
	    (mapped = mmap(NULL, sizeof(*mapped), PROT_READ | PROT_WRITE,
		 MAP_SHARED, fd, 0)) == MAP_FAILED)
		abort();
	close(fd);
	plan = mapped;
}

UNCHECKED static int
failmalloc_now(void)
{
	if (plan == NULL || plan->failed >= plan->fail)
		return (0);
	if (plan->succeed > 0) {
		plan->succeed--;
		return (0);
	}
	plan->failed++;
	errno = ENOMEM;
	return (1);
}

UNCHECKED void *
malloc(size_t size)
{
	return (failmalloc_now() ? NULL : REAL(malloc)(size));
}

UNCHECKED void *
calloc(size_t count, size_t size)
{
	return (failmalloc_now() ? NULL : REAL(calloc)(count, size));
}

UNCHECKED void *
realloc(void *old, size_t size)
{
	return (failmalloc_now() ? NULL : REAL(realloc)(old, size));
}
