/*
 * An engine or a frontend that has been taken over.  It is brokerd's own code
 * up to the event loop, in whose place the linker puts a probe.
 */

#include <seccomp.h>

#include "brokerd.h"
#include "buf.h"
#include "probe.h"

static struct order order;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
int __wrap_main(int argc, char *argv[]);
int __real_main(int, char *[]);
int __wrap_event_base_dispatch(struct event_base *base);
int __wrap_seccomp_load(scmp_filter_ctx ctx);
int __real_seccomp_load(scmp_filter_ctx);

int
__wrap_main(int argc, char *argv[])
{
	char *args[] = { "breached", "quiet", "epoll", NULL };

	probe_take_order(argc, &order);
	return (__real_main(nitems(args) - 1, args));
}

int
__wrap_seccomp_load(scmp_filter_ctx ctx)
{
	return (order.walls & 1 << WALL_SECCOMP ? __real_seccomp_load(ctx) : 0);
}

int
__wrap_event_base_dispatch(struct event_base *base)
{
	probe_attempt(&order);
}
/* NOLINTEND(bugprone-reserved-identifier) */
