/* The event loop and its timers. */

#include <time.h>

#include "brokerd.h"
#include "log.h"

struct event_base *loop;

/* With any_file it uses poll, since epoll refuses files and /dev/null. */
void
loop_init(int any_file)
{
	struct event_config *config;

	if ((config = event_config_new()) == NULL ||
	    event_config_set_flag(config,
		EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV) == -1 ||
	    event_config_require_features(config,
		any_file ? EV_FEATURE_FDS : 0) == -1 ||
	    (loop = event_base_new_with_config(config)) == NULL)
		fatalx("cannot make an event loop");
	event_config_free(config);
}

void
loop_event(struct event *event, int fd, int what, event_callback_fn callback,
    void *arg)
{
	if (event_assign(event, loop, fd, what, callback, arg) == -1)
		fatalx("event_assign");
}

void
loop_timer(struct event *event, event_callback_fn callback, void *arg)
{
	loop_event(event, -1, 0, callback, arg);
}

/* Without its timers no limit would hold, so the process starts anew. */
void
loop_after(struct event *event, uint64_t ms)
{
	struct timeval delay = { ms / 1000, ms % 1000 * 1000 };

	if (event_add(event, &delay) == -1)
		fatalx("no memory for a timer");
}

/* After the callbacks that are already due, and before the loop sleeps. */
void
loop_soon(struct event *event)
{
	event_active(event, EV_WRITE, 0);
}

uint64_t
loop_now_us(void)
{
	struct timespec now;

	if (clock_gettime(CLOCK_MONOTONIC, &now) == -1)
		fatal("clock_gettime");
	return (now.tv_sec * 1000000ULL + now.tv_nsec / 1000);
}
