/* The executor: prepares its guest, locks itself down, and runs one program. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "channel.h"
#include "program.h"
#include "proto.h"
#include "sandbox.h"

static _Noreturn void
executor_fail(const char *step, const char *cause, const char *fix)
{
	char text[FAILURE_MAX];
	struct span failure = { text, 0 };

	(void)snprintf(text, sizeof(text), "%s: %s; %s", step, cause, fix);
	failure.len = strlen(text);
	channel_queue(IMSG_FAILED, 0, &failure, 1);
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
		executor_fail("Lua", cause,
		    "check the limits and filters that brokerd runs under");

	if ((abi = sandbox_landlock()) == -1)
		executor_fail("Landlock", strerror(errno),
		    "let the container or service make the landlock_* calls");
	if (sandbox_seccomp() == -1)
		executor_fail("seccomp", strerror(errno),
		    "use a kernel with CONFIG_SECCOMP_FILTER, and let the "
		    "container or service call prctl");

	channel_queue(IMSG_READY, abi, NULL, 0);
	channel_flush();
	program_run();
}
