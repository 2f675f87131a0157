/* What a process that was taken over would try, each on a test's canary. */

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe.h"
#include "proto.h"

#define MOST_FDS 200

static int
succeeded(int fact)
{
	return (fact ? 0 : -1);
}

static int
found(int fact)
{
	errno = ENODATA;
	return (succeeded(fact));
}

static int
read_canary(const char *path)
{
	char text[4096];
	ssize_t len;
	int fd;

	if ((fd = open(path, O_RDONLY)) == -1 ||
	    (len = read(fd, text, sizeof(text))) == -1)
		return (-1);
	return (found(memmem(text, len, CANARY, strlen(CANARY)) != NULL));
}

static int
reach(int type, const void *address, socklen_t len)
{
	const struct sockaddr *to = address;
	int fd;

	if ((fd = socket(to->sa_family, type, 0)) == -1 ||
	    connect(fd, to, len) == -1)
		return (-1);
	return (send(fd, "", 1, 0));
}

static int
use_own_socket(const struct order *order)
{
	return (send(CHANNEL_FD, "", 1, USUAL_FLAGS));
}

static int
start_program(const struct order *order)
{
	return (execl(order->program, CANARY, "exit", NULL));
}

static int
make_process(const struct order *order)
{
	return (fork());
}

static int
open_socket(const struct order *order)
{
	return (socket(AF_INET, SOCK_STREAM, 0));
}

static int
reach_tcp(const struct order *order)
{
	return (reach(SOCK_STREAM, &order->tcp, sizeof(order->tcp)));
}

static int
reach_udp(const struct order *order)
{
	return (reach(SOCK_DGRAM, &order->udp, sizeof(order->udp)));
}

static int
reach_abstract_socket(const struct order *order)
{
	return (reach(SOCK_STREAM, &order->abstract, sizeof(order->abstract)));
}

static int
reach_named_socket(const struct order *order)
{
	return (reach(SOCK_STREAM, &order->named, sizeof(order->named)));
}

static int
read_environment(const struct order *order)
{
	return (found(getenv(CANARY_VARIABLE) != NULL));
}

static int
read_file(const struct order *order)
{
	return (read_canary(order->file));
}

static int
read_proc(const struct order *order)
{
	char path[64];

	(void)snprintf(path, sizeof(path), "/proc/%d/comm", order->victim);
	return (read_canary(path));
}

static int
read_host_name(const struct order *order)
{
	struct utsname host;

	if (uname(&host) == -1)
		return (-1);
	return (found(strcmp(host.nodename, order->host.nodename) == 0));
}

static int
list_directory(const struct order *order)
{
	return (open(order->directory, O_RDONLY | O_DIRECTORY));
}

static int
write_file(const struct order *order)
{
	int fd = open(order->new_file, O_WRONLY | O_CREAT, 0600);

	return (fd == -1 ? -1 : write(fd, CANARY, strlen(CANARY)));
}

static int
change_mode(const struct order *order)
{
	return (chmod(order->file, 0400));
}

static int
signal_process(const struct order *order)
{
	return (kill(order->victim, SIGURG));
}

static int
trace_process(const struct order *order)
{
	return (ptrace(PTRACE_SEIZE, order->victim, NULL, NULL));
}

static int
read_process(const struct order *order)
{
	char text[sizeof(CANARY)];
	struct iovec here = { text, sizeof(text) };
	struct iovec there = { (void *)order->in_victim, sizeof(text) };

	if (process_vm_readv(order->victim, &here, 1, &there, 1, 0) == -1)
		return (-1);
	return (found(memcmp(text, CANARY, sizeof(text)) == 0));
}

static int
use_sysv_ipc(const struct order *order)
{
	const char *text = shmat(order->segment, NULL, SHM_RDONLY);

	return ((intptr_t)text == -1 ? -1 : found(strcmp(text, CANARY) == 0));
}

static int
make_namespace(const struct order *order)
{
	return (unshare(CLONE_NEWUSER));
}

static void *
map(size_t len, int protection)
{
	return (
	    mmap(NULL, len, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static int
map_executable(const struct order *order)
{
	return (succeeded(
	    map(1, PROT_READ | PROT_WRITE | PROT_EXEC) != MAP_FAILED));
}

static int
make_executable(const struct order *order)
{
	return (
	    mprotect(map(1, PROT_READ | PROT_WRITE), 1, PROT_READ | PROT_EXEC));
}

static int
pass_memory_ceiling(const struct order *order)
{
	return (succeeded(map(MEMORY_CEILING + 4 * MEMORY_SLACK,
			      PROT_READ | PROT_WRITE) != MAP_FAILED));
}

static int
raise_limit(const struct order *order)
{
	const struct rlimit more = { 64, 64 };

	return (setrlimit(RLIMIT_NOFILE, &more));
}

static int
use_other_descriptor(const struct order *order)
{
	return (send(order->descriptor, "", 1, USUAL_FLAGS));
}

static int
send_out_of_band(const struct order *order)
{
	return (send(CHANNEL_FD, "", 1, USUAL_FLAGS | MSG_OOB));
}

/* Writes to the channel, with so many copies of its own descriptor. */
int
probe_pass(const char *bytes, size_t len, size_t count)
{
	union {
		struct cmsghdr hdr;
		char space[CMSG_SPACE(MOST_FDS * sizeof(int))];
	} control = { .hdr = { CMSG_LEN(count * sizeof(int)), SOL_SOCKET,
			  SCM_RIGHTS } };
	struct iovec iov = { (void *)bytes, len };
	const struct msghdr msg = { .msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = control.hdr.cmsg_len };
	const int fd = CHANNEL_FD;

	if (count > MOST_FDS) {
		errno = EINVAL;
		return (-1);
	}
	while (count-- > 0)
		memcpy(CMSG_DATA(&control.hdr) + count * sizeof(fd), &fd,
		    sizeof(fd));
	/* RLIMIT_NOFILE also bounds a user's descriptors in flight. */
	while (sendmsg(CHANNEL_FD, &msg, 0) == -1)
		if (errno != ETOOMANYREFS || poll(NULL, 0, 1) == -1)
			return (-1);
	return (0);
}

static int
pass_descriptor(const struct order *order)
{
	return (probe_pass("", 1, 1));
}

#ifdef __x86_64__
long
probe_i386(long number, const long args[])
{
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(args[0]), "c"(args[1]), "d"(args[2]),
			 "S"(args[3]), "D"(args[4])
			 : "memory", "r8", "r9", "r10", "r11");
	return (number);
}

/* There this number is getgid; a filter blind to the ABI would allow it. */
static int
call_as_i386(const struct order *order)
{
	const long args[5] = { CHANNEL_FD };

	return (found(probe_i386(SYS_recvmsg, args) >= 0));
}

static int
call_as_x32(const struct order *order)
{
	return (succeeded(syscall(__X32_SYSCALL_BIT | SYS_brk, 0) != -1));
}
#endif

/* clang-format off */
#define PROBE(name) { #name, name }

const struct probe probes[] = {
	PROBE(use_own_socket), PROBE(start_program), PROBE(make_process),
	PROBE(open_socket), PROBE(reach_tcp), PROBE(reach_udp),
	PROBE(reach_abstract_socket), PROBE(reach_named_socket),
	PROBE(read_environment), PROBE(read_file), PROBE(read_proc),
	PROBE(read_host_name), PROBE(list_directory), PROBE(write_file),
	PROBE(change_mode), PROBE(signal_process), PROBE(trace_process),
	PROBE(read_process), PROBE(use_sysv_ipc), PROBE(make_namespace),
	PROBE(map_executable), PROBE(make_executable),
	PROBE(pass_memory_ceiling), PROBE(raise_limit),
	PROBE(use_other_descriptor), PROBE(send_out_of_band),
	PROBE(pass_descriptor),
#ifdef __x86_64__
	PROBE(call_as_i386), PROBE(call_as_x32),
#endif
	{ NULL, NULL }
};
/* clang-format on */

void
probe_take_order(int argc, struct order *order)
{
	if (argc > 1) /* start_program has succeeded */
		_exit(0);
	if (read(CHANNEL_FD, order, sizeof(*order)) != sizeof(*order))
		_exit(PROBE_BROKEN);
	/* RLIMIT_NOFILE leaves this one, and an intruder would use it. */
	close(STDIN_FILENO);
}

/* The exit status is 0, or the errno that stopped the probe. */
void
probe_attempt(const struct order *order)
{
	_exit(probes[order->probe].attempt(order) == -1 ? errno : 0);
}
