/* The executor: builds a Lua state, locks itself down, and runs one program. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "channel.h"
#include "guest.h"
#include "job.h"
#include "memory.h"
#include "sandbox.h"

#define GC_CREDIT_KB 64

static _Noreturn void
executor_fail(const char *step, const char *cause, const char *cure)
{
	char text[FAILURE_MAX];
	struct span failure = { text, 0 };

	(void)snprintf(text, sizeof(text), "%s: %s; %s", step, cause, cure);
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

static lua_State *
executor_new_state(void)
{
	lua_State *L;

	if ((L = memory_new_state()) == NULL)
		executor_fail("Lua", strerror(ENOMEM), "raise limit memory");
	lua_gc(L, LUA_GCSTOP);
	lua_pushcfunction(L, guest_open);
	if (lua_pcall(L, 0, 0, 0) != LUA_OK)
		executor_fail("Lua", lua_tostring(L, -1),
		    "check the limits and filters that brokerd runs under");
	lua_gc(L, LUA_GCRESTART);
	/* A credit, or the first allocation of a run would start a cycle. */
	lua_gc(L, LUA_GCSTEP, -GC_CREDIT_KB);
	return (L);
}

int
main(void)
{
	struct imsg imsg;
	lua_State *L;
	int abi;

	channel_init();
	executor_prime_libc();
	L = executor_new_state();

	if ((abi = sandbox_landlock()) == -1)
		executor_fail("Landlock", strerror(errno),
		    "let the container or service make the landlock_* calls");
	if (sandbox_seccomp() == -1)
		executor_fail("seccomp", strerror(errno),
		    "use a kernel with CONFIG_SECCOMP_FILTER, and let the "
		    "container or service call prctl");

	channel_queue(IMSG_READY, abi, NULL, 0);
	channel_flush();
	while (!channel_get(&imsg))
		channel_read(CHANNEL_FOREVER);
	job_run(L, &imsg);
}
