/*
 * Keeps runs that compute for long from slowing the short ones.  Once such
 * runs could fill every core, it lowers their priority.
 *
 * Each executor has a session of its own.  Where the kernel schedules by
 * session (autogroup), only the session's nice value counts; in a cgroup with
 * the cpu controller, only the process's.  So both are set.
 */

#include <sys/syscall.h>

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "log.h"
#include "share.h"

#define HEAVY_NS 25000000 /* of CPU time: most runs end before */
#define ACTIVE_MS 1000	  /* one that has not run for so long is waiting */

#define NICE_BUSY 10	/* a tenth of the usual weight */
#define NICE_CROWDED 19 /* a seventieth */
#define CROWD 3		/* heavy runs for each core */

/*
 * Linux 6.12 and later prefer the process with the shorter time slice.  With
 * the usual slice, a run can wait for half a second behind heavy ones.
 */
#define HEAVY_SLICE_NS 10000000

/* From sched_setattr(2), which older C libraries lack. */
#define KEEP_POLICY 0x08
struct share_attr {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t slice_ns, deadline_ns, period_ns;
};

static size_t cores;

/* Before the filter. */
void
share_init(void)
{
	cpu_set_t set;

	/* It fails on a host with more cores than the set holds. */
	if (sched_getaffinity(0, sizeof(set), &set) == -1)
		cores = CPU_SETSIZE;
	else
		cores = CPU_COUNT(&set);
}

static int
share_is_heavy(const struct child *child, uint64_t now_ms)
{
	return (
	    child->cpu_ns >= HEAVY_NS && now_ms - child->ran_ms < ACTIVE_MS);
}

/* The nice value that heavy runs should have. */
static int
share_level(struct child_list *children, uint64_t now_ms)
{
	struct child *child;
	size_t heavy = 0;

	LIST_FOREACH(child, children, entry)
		if (share_is_heavy(child, now_ms))
			heavy++;
	if (heavy >= CROWD * cores)
		return (NICE_CROWDED);
	return (heavy >= cores ? NICE_BUSY : 0);
}

/* Without privilege this cannot be undone, and the kernel refuses to. */
static void
share_lower_process(struct child *child, int nice)
{
	struct share_attr attr = { .size = sizeof(attr),
		.flags = KEEP_POLICY,
		.nice = nice,
		.slice_ns = HEAVY_SLICE_NS };

	if (nice <= child->nice)
		return;
	child->nice = nice;
	if (syscall(SYS_sched_setattr, child->pid, &attr, 0) == -1)
		log_debug("cannot lower the priority of executor %d",
		    child->pid);
}

/* The kernel takes ten such changes a second, for the whole host. */
static void
share_set_group(struct child *child, int proc, int nice)
{
	char path[32], text[8];
	int fd, len, too_soon = 0;

	(void)snprintf(path, sizeof(path), "%d/autogroup", child->pid);
	len = snprintf(text, sizeof(text), "%d", nice);
	if ((fd = openat(proc, path, O_WRONLY)) != -1) {
		too_soon = write(fd, text, len) == -1 && errno == EAGAIN;
		close(fd);
	}
	/* Any other failure would repeat itself, as where there is no file. */
	if (!too_soon)
		child->group_nice = nice;
}

/* Of two groups that need a change, the one with more weight goes first. */
static int
share_is_more_urgent(const struct child *child, const struct child *than)
{
	if (than == NULL)
		return (1);
	if (child->group_nice != than->group_nice)
		return (child->group_nice < than->group_nice);
	return (child->cpu_ns > than->cpu_ns);
}

/* After each patrol. */
void
share_adjust(struct child_list *children, int proc, uint64_t now_ms)
{
	int nice = share_level(children, now_ms);
	struct child *child, *next = NULL;

	LIST_FOREACH(child, children, entry) {
		if (!share_is_heavy(child, now_ms))
			continue;
		share_lower_process(child, nice);
		if (child->group_nice != nice &&
		    share_is_more_urgent(child, next))
			next = child;
	}
	if (next != NULL)
		share_set_group(next, proc, nice);
}
