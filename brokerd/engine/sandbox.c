/*
 * All that the engine may ask of the kernel.  The executor's list is in
 * executor/mkfilter.c.
 */

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <fcntl.h>
#include <linux/futex.h>
#include <seccomp.h>
#include <signal.h>

#include "buf.h"
#include "landlock.h"
#include "log.h"
#include "sandbox.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer) && !defined(__SANITIZE_ADDRESS__)
#define __SANITIZE_ADDRESS__ /* NOLINT(bugprone-reserved-identifier) */
#endif
#endif

/* clang-format off */
#define ANY		0, { { 0 } }
#define IS(arg, value)	1, { { arg, SCMP_CMP_EQ, value, 0 } }
#define LACKS(arg, bit)	1, { { arg, SCMP_CMP_MASKED_EQ, bit, 0 } }
#define AS_IMSG_DOES	2, { { 3, SCMP_CMP_EQ, MSG_DONTWAIT | MSG_NOSIGNAL, 0 }, \
			     { 4, SCMP_CMP_EQ, 0, 0 } }

/* Anything else kills it.  libseccomp skips what an architecture lacks. */
static const struct {
	int			call;
	unsigned int		count;
	struct scmp_arg_cmp	only_if[2];
} allowed[] = {
	/* Descriptors that it was given, and connections that it accepts. */
	{ SCMP_SYS(read),		ANY },
	{ SCMP_SYS(write),		ANY },
	{ SCMP_SYS(recvmsg),		IS(2, MSG_CMSG_CLOEXEC) },
	{ SCMP_SYS(sendto),		AS_IMSG_DOES },	/* to no address */
	{ SCMP_SYS(accept4),		ANY },
	{ SCMP_SYS(getsockopt),		IS(2, SO_PEERCRED) },
	{ SCMP_SYS(shutdown),		ANY },
	{ SCMP_SYS(close),		ANY },
	{ SCMP_SYS(fcntl),		IS(1, F_GETFL) },	/* libevent */
	{ SCMP_SYS(fstat),		ANY },	/* was the log deleted? */
	/* The event loop. */
	{ SCMP_SYS(epoll_ctl),		ANY },
	{ SCMP_SYS(epoll_wait),		ANY },
	{ SCMP_SYS(epoll_pwait),	ANY },
	{ SCMP_SYS(poll),		ANY },
	{ SCMP_SYS(ppoll),		ANY },
	{ SCMP_SYS(restart_syscall),	ANY },	/* after SIGSTOP */
	/* Ending an executor, by the pidfd that the launcher gave. */
	{ SCMP_SYS(pidfd_send_signal),	IS(1, SIGKILL) },
	/* malloc, and qsort, which asks how much memory there is. */
	{ SCMP_SYS(brk),		ANY },
	{ SCMP_SYS(mmap),		LACKS(2, PROT_EXEC) },
	{ SCMP_SYS(mremap),		ANY },
	{ SCMP_SYS(munmap),		ANY },
	{ SCMP_SYS(sysinfo),		ANY },
	/* Clocks that the vDSO cannot serve. */
	{ SCMP_SYS(clock_gettime),	ANY },
	{ SCMP_SYS(gettimeofday),	ANY },
	/* OpenSSL: its seed, its check for a fork, and pthread_once. */
	{ SCMP_SYS(getrandom),		ANY },
	{ SCMP_SYS(getpid),		ANY },
	{ SCMP_SYS(futex),		IS(1, FUTEX_WAKE_PRIVATE) },
	{ SCMP_SYS(exit_group),		ANY },
#ifdef __SANITIZE_ADDRESS__
	{ SCMP_SYS(madvise),		ANY },
	{ SCMP_SYS(sigaltstack),	ANY },
	{ SCMP_SYS(gettid),		ANY },
	{ SCMP_SYS(ioctl),		ANY },
#endif
};
/* clang-format on */

void
sandbox_engine(void)
{
	scmp_filter_ctx ctx;
	size_t i;

	/* Not even the launcher, of the same uid, may trace it. */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == -1)
		fatal("prctl");
	if (landlock_deny_all(LANDLOCK_KEEP_SIGNALS) == -1)
		fatal("cannot use Landlock; let the landlock_* system calls "
		      "through the container's or service's filter");
	if ((ctx = seccomp_init(SCMP_ACT_KILL_PROCESS)) == NULL ||
	    seccomp_attr_set(ctx, SCMP_FLTATR_ACT_BADARCH,
		SCMP_ACT_KILL_PROCESS) != 0)
		fatalx("cannot use seccomp; the kernel needs "
		       "CONFIG_SECCOMP_FILTER");
	for (i = 0; i < nitems(allowed); i++)
		if (seccomp_rule_add_array(ctx, SCMP_ACT_ALLOW, allowed[i].call,
			allowed[i].count, allowed[i].only_if) != 0)
			fatalx("libseccomp refuses rule %zu", i + 1);
	if (seccomp_load(ctx) != 0)
		fatalx("the kernel refuses the seccomp filter");
	seccomp_release(ctx);
}
