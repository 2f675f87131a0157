/* All that an adapter may ask of the kernel, and the files that it may open. */

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <nss.h>
#include <openssl/x509.h>
#include <sched.h>
#include <seccomp.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "adapter_proto.h"
#include "buf.h"
#include "landlock.h"
#include "log.h"
#include "sandbox.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer) && !defined(__SANITIZE_ADDRESS__)
#define __SANITIZE_ADDRESS__ /* NOLINT(bugprone-reserved-identifier) */
#endif
#endif

#define FD_HIGHEST_BIT 2048 /* main.c allows 4096 descriptors */
#define RESOLVER_FILE "/etc/resolv.conf"
#define SOCKET_TYPE_MASK 0xf

struct sandbox_rule {
	int call;
	unsigned int count;
	struct scmp_arg_cmp only_if[2];
};

/* clang-format off */
#define ANY		0, { { 0 } }
#define IS(arg, value)	1, { { arg, SCMP_CMP_EQ, value, 0 } }
#define HAS(arg, bit)	1, { { arg, SCMP_CMP_MASKED_EQ, bit, bit } }
#define LACKS(arg, bit)	1, { { arg, SCMP_CMP_MASKED_EQ, bit, 0 } }
#define KIND(family, type) \
	2, { { 0, SCMP_CMP_EQ, family, 0 }, \
	     { 1, SCMP_CMP_MASKED_EQ, SOCKET_TYPE_MASK, type } }

/*
 * Any other call fails with ENOSYS.  It does not kill, since the calls that
 * libcurl and the resolver try, and can do without, differ by version.
 */
static const struct sandbox_rule for_all[] = {
	/* The descriptors that it was given. */
	{ SCMP_SYS(read),		ANY },
	{ SCMP_SYS(pread64),		ANY },
	{ SCMP_SYS(write),		ANY },
	{ SCMP_SYS(recvmsg),		ANY },
	{ SCMP_SYS(sendto),		IS(4, 0) },	/* to no address */
	{ SCMP_SYS(shutdown),		ANY },
	{ SCMP_SYS(close),		ANY },
	{ SCMP_SYS(fcntl),		IS(1, F_GETFL) },
	{ SCMP_SYS(fcntl),		IS(1, F_SETFL) },
	/* The event loop, SIGTERM, and the alarm that bounds its exit. */
	{ SCMP_SYS(epoll_ctl),		ANY },
	{ SCMP_SYS(epoll_pwait),	ANY },
	{ SCMP_SYS(ppoll),		ANY },
	{ SCMP_SYS(restart_syscall),	ANY },
	{ SCMP_SYS(rt_sigaction),	ANY },
	{ SCMP_SYS(rt_sigprocmask),	ANY },
	{ SCMP_SYS(rt_sigreturn),	ANY },
	{ SCMP_SYS(setitimer),		ANY },
#ifdef SYS_epoll_wait
	{ SCMP_SYS(epoll_wait),		ANY },
	{ SCMP_SYS(poll),		ANY },
	{ SCMP_SYS(alarm),		ANY },
#endif
	/* malloc, which may ask for huge pages, and qsort. */
	{ SCMP_SYS(brk),		ANY },
	{ SCMP_SYS(mmap),		LACKS(2, PROT_EXEC) },
	{ SCMP_SYS(mprotect),		LACKS(2, PROT_EXEC) },
	{ SCMP_SYS(mremap),		ANY },
	{ SCMP_SYS(munmap),		ANY },
	{ SCMP_SYS(madvise),		ANY },
	{ SCMP_SYS(sysinfo),		ANY },
	/* Clocks that the vDSO cannot serve, seeds, and locks. */
	{ SCMP_SYS(clock_gettime),	ANY },
	{ SCMP_SYS(gettimeofday),	ANY },
	{ SCMP_SYS(getrandom),		ANY },
	{ SCMP_SYS(getpid),		ANY },
	{ SCMP_SYS(futex),		ANY },
	{ SCMP_SYS(exit_group),		ANY },
#ifdef __SANITIZE_ADDRESS__
	{ SCMP_SYS(sigaltstack),	ANY },
	{ SCMP_SYS(gettid),		ANY },
	{ SCMP_SYS(sched_getaffinity),	ANY },
	{ SCMP_SYS(sched_yield),	ANY },
	{ SCMP_SYS(prlimit64),		IS(2, 0) },
#endif
};

/* For a server that is reached by HTTP. */
static const struct sandbox_rule for_network[] = {
	/* Connections and lookups.  No Unix socket can be made to connect. */
	{ SCMP_SYS(socket),		KIND(AF_INET, SOCK_STREAM) },
	{ SCMP_SYS(socket),		KIND(AF_INET, SOCK_DGRAM) },
	{ SCMP_SYS(socket),		KIND(AF_INET6, SOCK_STREAM) },
	{ SCMP_SYS(socket),		KIND(AF_INET6, SOCK_DGRAM) },
	{ SCMP_SYS(socketpair),		KIND(AF_UNIX, SOCK_STREAM) },
	{ SCMP_SYS(getsockname),	ANY },
	{ SCMP_SYS(getpeername),	ANY },
	{ SCMP_SYS(getsockopt),		ANY },
	{ SCMP_SYS(setsockopt),		ANY },
	{ SCMP_SYS(recvfrom),		ANY },
	{ SCMP_SYS(writev),		ANY },	/* DNS over TCP */
	{ SCMP_SYS(ioctl),		IS(1, FIONREAD) },
	{ SCMP_SYS(fcntl),		IS(1, F_SETFD) },
	{ SCMP_SYS(uname),		ANY },	/* the default domain */
	/* libcurl wakes itself, and looks a name up in a thread. */
	{ SCMP_SYS(eventfd2),		ANY },
	{ SCMP_SYS(pipe2),		ANY },
	{ SCMP_SYS(clone),		HAS(0, CLONE_THREAD) },
	{ SCMP_SYS(set_robust_list),	ANY },
	{ SCMP_SYS(rseq),		ANY },
	{ SCMP_SYS(exit),		ANY },
	/* The files that Landlock leaves to it. */
	{ SCMP_SYS(openat),		ANY },
	{ SCMP_SYS(newfstatat),		ANY },
	{ SCMP_SYS(fstat),		ANY },
	{ SCMP_SYS(lseek),		ANY },
	/* Its tokens, which it replaces under a lock. */
	{ SCMP_SYS(flock),		ANY },
	{ SCMP_SYS(fchmod),		IS(1, S_IRUSR | S_IWUSR) },
	{ SCMP_SYS(fsync),		ANY },
	{ SCMP_SYS(renameat),		ANY },
	{ SCMP_SYS(renameat2),		ANY },
	{ SCMP_SYS(unlinkat),		ANY },
};

/*
 * The same, but not on the first four descriptors: the log's socket could be
 * pointed at any other Unix socket for datagrams.
 */
static const struct sandbox_rule with_address[] = {
	{ SCMP_SYS(connect),		ANY },
	{ SCMP_SYS(sendmmsg),		ANY },	/* two questions to DNS */
};
/* clang-format on */

static const char *const name_files[] = { RESOLVER_FILE, "/etc/gai.conf",
	"/etc/host.conf", "/etc/hosts" };

/* A file that is missing needs no grant. */
static void
sandbox_grant(struct buf *grants, int directory, const char *path)
{
	struct landlock_grant grant = { 0 };

	if ((grant.fd = openat(directory, path, O_PATH | O_CLOEXEC)) != -1)
		buf_add(grants, &grant, sizeof(grant));
}

/* A grant ends when its file is replaced, as a resolver's daemon does. */
static void
sandbox_grant_resolver(struct buf *grants)
{
	char path[PATH_MAX];
	const char *directory;

	if (realpath(RESOLVER_FILE, path) == NULL)
		return;
	directory = dirname(path);
	if (strncmp(directory, "/run/", strlen("/run/")) == 0)
		sandbox_grant(grants, AT_FDCWD, directory);
}

/* OpenSSL finds an authority by a link such as 5ad8a5d6.0, to any place. */
static void
sandbox_grant_hashed(struct buf *grants, const char *path)
{
	const struct dirent *entry;
	DIR *directory;

	if ((directory = opendir(path)) == NULL)
		return;
	while ((entry = readdir(directory)) != NULL)
		if (strspn(entry->d_name, "0123456789abcdef") == 8 &&
		    entry->d_name[8] == '.')
			sandbox_grant(grants, dirfd(directory), entry->d_name);
	closedir(directory);
}

static void
sandbox_grant_authorities(struct buf *grants)
{
	const char *file = getenv("SSL_CERT_FILE");
	const char *list = getenv("SSL_CERT_DIR");
	char *copy, *rest, *path;

	if (file == NULL)
		file = X509_get_default_cert_file();
	sandbox_grant(grants, AT_FDCWD, file);
	if (list == NULL)
		list = X509_get_default_cert_dir();
	if ((copy = strdup(list)) == NULL)
		fatal("strdup");
	rest = copy;
	while ((path = strsep(&rest, ":")) != NULL)
		sandbox_grant_hashed(grants, path);
	free(copy);
}

static void
sandbox_grant_tokens(struct buf *grants)
{
	struct landlock_grant grant = { .writable = 1 };
	struct stat st;

	if (fstat(ADAPTER_FD_TOKENS, &st) == -1 || !S_ISDIR(st.st_mode))
		return;
	if ((grant.fd = dup(ADAPTER_FD_TOKENS)) == -1)
		fatal("dup");
	buf_add(grants, &grant, sizeof(grant));
}

static void
sandbox_restrict_files(int network)
{
	const struct landlock_grant *all;
	struct buf grants = { 0 };
	size_t count, i;

	if (network) {
		sandbox_grant_tokens(&grants);
		for (i = 0; i < nitems(name_files); i++)
			sandbox_grant(&grants, AT_FDCWD, name_files[i]);
		sandbox_grant_resolver(&grants);
		sandbox_grant_authorities(&grants);
	}
	if (grants.failed)
		fatalx("out of memory");
	all = (const struct landlock_grant *)grants.data;
	count = buf_len(&grants) / sizeof(*all);
	if (landlock_restrict(network ? LANDLOCK_KEEP_CONNECT : 0, all,
		count) == -1)
		fatal("cannot use Landlock; let the landlock_* system calls "
		      "through the container's or service's filter");
	for (i = 0; i < count; i++)
		close(all[i].fd);
	buf_free(&grants);
}

static void
sandbox_allow(scmp_filter_ctx ctx, const struct sandbox_rule *rules,
    size_t count)
{
	size_t i;

	for (i = 0; i < count; i++)
		if (seccomp_rule_add_array(ctx, SCMP_ACT_ALLOW, rules[i].call,
			rules[i].count, rules[i].only_if) != 0)
			fatalx("libseccomp refuses rule %zu", i + 1);
}

/* It tests bits, since the kernel ignores a descriptor's upper half. */
static void
sandbox_allow_addresses(scmp_filter_ctx ctx)
{
	struct sandbox_rule rule;
	uint64_t bit;
	size_t i;

	for (i = 0; i < nitems(with_address); i++)
		for (bit = 4; bit <= FD_HIGHEST_BIT; bit *= 2) {
			rule = (struct sandbox_rule){ with_address[i].call,
				HAS(0, bit) };
			sandbox_allow(ctx, &rule, 1);
		}
}

static void
sandbox_restrict_calls(int network)
{
	scmp_filter_ctx ctx;

	if ((ctx = seccomp_init(SCMP_ACT_ERRNO(ENOSYS))) == NULL ||
	    seccomp_attr_set(ctx, SCMP_FLTATR_ACT_BADARCH,
		SCMP_ACT_KILL_PROCESS) != 0)
		fatalx("cannot use seccomp; the kernel needs "
		       "CONFIG_SECCOMP_FILTER");
	sandbox_allow(ctx, for_all, nitems(for_all));
	if (network) {
		sandbox_allow(ctx, for_network, nitems(for_network));
		sandbox_allow_addresses(ctx);
	}
	if (seccomp_load(ctx) != 0)
		fatalx("the kernel refuses the seccomp filter");
	seccomp_release(ctx);
}

void
sandbox_enter(int network)
{
	/* Not even its server, of the same uid, may trace it. */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == -1)
		fatal("prctl");
	/* No other source of names could be loaded behind the filter. */
	if (network && __nss_configure_lookup("hosts", "files dns") == -1)
		fatalx("cannot set up the resolver");
	tzset();
	sandbox_restrict_files(network);
	sandbox_restrict_calls(network);
}
