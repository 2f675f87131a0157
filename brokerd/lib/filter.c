/*
 * Locks down the engine or the frontend: Landlock, and a seccomp filter that
 * allows the calls below and those of the process's own sandbox.c.
 */

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <linux/futex.h>

#include "buf.h"
#include "filter.h"
#include "landlock.h"
#include "log.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer) && !defined(__SANITIZE_ADDRESS__)
#define __SANITIZE_ADDRESS__ /* NOLINT(bugprone-reserved-identifier) */
#endif
#endif

/* clang-format off */
#define AS_IMSG_DOES	2, { { 3, SCMP_CMP_EQ, MSG_DONTWAIT | MSG_NOSIGNAL, 0 }, \
			     { 4, SCMP_CMP_EQ, 0, 0 } }

static const struct filter_rule shared[] = {
	/* Descriptors that it was given, and connections that it accepts. */
	{ SCMP_SYS(read),		ANY },
	{ SCMP_SYS(write),		ANY },
	{ SCMP_SYS(recvmsg),		IS(2, MSG_CMSG_CLOEXEC) },
	{ SCMP_SYS(sendto),		AS_IMSG_DOES },	/* to no address */
	{ SCMP_SYS(accept4),		ANY },
	{ SCMP_SYS(shutdown),		ANY },
	{ SCMP_SYS(close),		ANY },
	/* The event loop. */
	{ SCMP_SYS(epoll_ctl),		ANY },
	{ SCMP_SYS(epoll_pwait),	ANY },
	{ SCMP_SYS(epoll_pwait2),	ANY },
	{ SCMP_SYS(ppoll),		ANY },
#ifdef __NR_epoll_wait
	{ SCMP_SYS(epoll_wait),		ANY },
#endif
#ifdef __NR_poll
	{ SCMP_SYS(poll),		ANY },
#endif
	{ SCMP_SYS(restart_syscall),	ANY },	/* after SIGSTOP */
	/* malloc, and qsort, which asks how much memory there is. */
	{ SCMP_SYS(brk),		ANY },
	{ SCMP_SYS(mmap),		LACKS(2, PROT_EXEC) },
	{ SCMP_SYS(mremap),		ANY },
	{ SCMP_SYS(munmap),		ANY },
	{ SCMP_SYS(madvise),		IS(2, MADV_HUGEPAGE) },
	{ SCMP_SYS(sysinfo),		ANY },
	/* Clocks that the vDSO cannot serve. */
	{ SCMP_SYS(clock_gettime),	ANY },
	{ SCMP_SYS(gettimeofday),	ANY },
	/* Random bytes; a newer glibc blocks signals to set them up. */
	{ SCMP_SYS(getrandom),		ANY },
	{ SCMP_SYS(rt_sigprocmask),	ANY },
	/* OpenSSL: its check for a fork, and pthread_once. */
	{ SCMP_SYS(getpid),		ANY },
	{ SCMP_SYS(futex),		IS(1, FUTEX_WAKE_PRIVATE) },
	{ SCMP_SYS(exit_group),		ANY },
#ifdef __SANITIZE_ADDRESS__
	{ SCMP_SYS(madvise),		IS(2, MADV_DONTNEED) },
	{ SCMP_SYS(madvise),		IS(2, MADV_NOHUGEPAGE) },
	{ SCMP_SYS(madvise),		IS(2, MADV_DONTDUMP) },
	{ SCMP_SYS(sigaltstack),	ANY },
	{ SCMP_SYS(gettid),		ANY },
	{ SCMP_SYS(ioctl),		ANY },
#endif
};
/* clang-format on */

static void
filter_allow(scmp_filter_ctx ctx, const struct filter_rule *rules, size_t count)
{
	size_t i;

	for (i = 0; i < count; i++)
		if (seccomp_rule_add_array(ctx, SCMP_ACT_ALLOW, rules[i].call,
			rules[i].count, rules[i].only_if) != 0)
			fatalx("libseccomp refuses system call %d",
			    rules[i].call);
}

/* From now on, any other call kills the process. */
void
filter_confine(const struct filter_rule *rules, size_t count,
    int landlock_flags)
{
	scmp_filter_ctx ctx;

	/* No other process of the same uid may trace it. */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == -1)
		fatal("prctl");
	if (landlock_deny_all(landlock_flags) == -1)
		fatal("cannot use Landlock; let the landlock_* system calls "
		      "through the container's or service's filter");
	if ((ctx = seccomp_init(SCMP_ACT_KILL_PROCESS)) == NULL ||
	    seccomp_attr_set(ctx, SCMP_FLTATR_ACT_BADARCH,
		SCMP_ACT_KILL_PROCESS) != 0)
		fatalx("cannot use seccomp; the kernel needs "
		       "CONFIG_SECCOMP_FILTER");
	filter_allow(ctx, shared, nitems(shared));
	filter_allow(ctx, rules, count);
	if (seccomp_load(ctx) != 0)
		fatalx("the kernel refuses the seccomp filter");
	seccomp_release(ctx);
}
