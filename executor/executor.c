/* The executor: prepares its guest, locks itself down, and runs one program. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "arena.h"
#include "channel.h"
#include "program.h"
#include "proto.h"
#include "sandbox.h"

static _Noreturn void
executor_fail(const char *wall, const char *step, const char *cause,
    const char *fix)
{
	static struct failure failure;
	struct span payload = { (char *)&failure, sizeof(failure) };

	(void)snprintf(failure.wall, sizeof(failure.wall), "%s", wall);
	(void)snprintf(failure.why, sizeof(failure.why), "%s: %s", step, cause);
	(void)snprintf(failure.fix, sizeof(failure.fix), "%s", fix);
	channel_queue(IMSG_FAILED, 0, &payload, 1);
	channel_flush();
	_exit(1);
}

static int
executor_compare(const void *a, const void *b)
{
	return (0);
}

/* What libc would do at first use, by system calls that will be forbidden. */
static void
executor_prime_libc(void)
{
	static char *utc[] = { "TZ=:", NULL }; /* no file, and no rule */
	char large[2][1024] = { "", "" };

	environ = utc;
	tzset();
	qsort(large, nitems(large), sizeof(*large), executor_compare);
}

int
main(void)
{
	const char *cause;
	int abi;

	channel_init();
	executor_prime_libc();
	if ((cause = program_prepare()) != NULL)
		executor_fail("language", "Lua", cause,
		    "check the limits and filters that brokerd runs under");

	if ((abi = sandbox_landlock()) == -1)
		executor_fail("landlock", "Landlock", strerror(errno),
		    "let the container or service make the landlock_* calls");
	if (sandbox_seccomp() == -1)
		executor_fail("seccomp", "seccomp", strerror(errno),
		    FAILURE_FIX_SECCOMP);

	channel_queue(IMSG_READY, abi, NULL, 0);
	channel_flush();
	arena_prime();
	program_run();
}
