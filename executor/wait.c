/*
 * All that a program waits for: tool calls, listings, questions to the engine,
 * and time.  Calls go out together, once no branch can run.
 */

#include <stdlib.h>
#include <string.h>

#include "arena.h"
#include "channel.h"
#include "clock.h"
#include "job.h"
#include "memory.h"
#include "wait.h"

#define SECONDS_MAX 1e9
#define SLEEPERS_MAX 4096 /* beyond this, a long list starts no more items */

#define EMPTY(state)                                                \
	{                                                           \
		.waits = TAILQ_HEAD_INITIALIZER(lists[state].waits) \
	}

/* The waits in one pending state, oldest first. */
static struct {
	TAILQ_HEAD(, wait) waits;
	size_t count;
} lists[WAIT_STATES] = {
	[WAIT_SLEEPING] = EMPTY(WAIT_SLEEPING),
	[WAIT_QUEUED] = EMPTY(WAIT_QUEUED),
	[WAIT_OPEN] = EMPTY(WAIT_OPEN),
	[WAIT_FOLLOWING] = EMPTY(WAIT_FOLLOWING),
	[WAIT_ASKING] = EMPTY(WAIT_ASKING),
};

static RB_HEAD(wait_timers, wait) timers;
static struct buf abandoned; /* ids of open calls that nobody waits for */

static int
wait_compare(const struct wait *a, const struct wait *b)
{
	if (a->deadline != b->deadline)
		return (a->deadline < b->deadline ? -1 : 1);
	if (a != b)
		return ((uintptr_t)a < (uintptr_t)b ? -1 : 1);
	return (0);
}

/* NOLINTNEXTLINE */
RB_GENERATE_INTERNAL(wait_timers, wait, timer, wait_compare,
    __attribute__((unused)) static)

static uint64_t
wait_nanoseconds(double seconds)
{
	if (seconds > SECONDS_MAX)
		seconds = SECONDS_MAX;
	return ((uint64_t)(1e9 * seconds) + 1);
}

static void
wait_stop_timer(struct wait *w)
{
	if (w->deadline == 0)
		return;
	RB_REMOVE(wait_timers, &timers, w);
	w->deadline = 0;
}

static void
wait_start_timer(struct wait *w)
{
	wait_stop_timer(w);
	if (w->timeout == 0)
		return;
	w->deadline = clock_monotonic() + w->timeout;
	RB_INSERT(wait_timers, &timers, w);
}

int
wait_is_pending(const struct wait *w)
{
	switch (w->state) {
	case WAIT_SLEEPING:
	case WAIT_QUEUED:
	case WAIT_OPEN:
	case WAIT_FOLLOWING:
	case WAIT_ASKING:
		return (1);
	default:
		return (0);
	}
}

static void
wait_move(struct wait *w, enum wait_state state)
{
	if (wait_is_pending(w)) {
		TAILQ_REMOVE(&lists[w->state].waits, w, entry);
		lists[w->state].count--;
	}
	w->state = state;
	if (wait_is_pending(w)) {
		TAILQ_INSERT_TAIL(&lists[state].waits, w, entry);
		lists[state].count++;
	}
}

/* A request with a value starts with the length of its name. */
static void
wait_send(struct wait *w)
{
	static uint32_t last_id;
	uint32_t len = w->name.len;
	struct span parts[] = { { (char *)&len, sizeof(len) }, w->name,
		w->args };

	w->id = ++last_id;
	if (w->args.p != NULL)
		channel_queue(w->type, w->id, parts, nitems(parts));
	else
		channel_queue(w->type, w->id, &w->name, 1);
}

static void
wait_request(struct wait *w, enum imsg_type type, struct span name,
    struct span args, double timeout)
{
	w->type = type;
	w->name = name;
	w->args = args;
	w->timeout = timeout > 0 ? wait_nanoseconds(timeout) : 0;
}

void
wait_sleep(struct wait *w, double seconds)
{
	w->timeout = wait_nanoseconds(seconds);
	wait_start_timer(w);
	wait_move(w, WAIT_SLEEPING);
}

void
wait_listing(struct wait *w, struct span server, double timeout)
{
	wait_request(w, IMSG_LIST, server, (struct span){ NULL, 0 }, timeout);
	wait_move(w, WAIT_QUEUED);
}

void
wait_call(struct wait *w, enum imsg_type type, struct span tool,
    struct span args, double timeout)
{
	wait_request(w, type, tool, args, timeout);
	wait_move(w, WAIT_QUEUED);
}

/* A question does not wait its turn behind calls.  Its value may be absent. */
void
wait_question(struct wait *w, enum imsg_type type, struct span key,
    struct span value)
{
	wait_request(w, type, key, value, 0);
	wait_send(w);
	wait_move(w, WAIT_ASKING);
}

static int
wait_same_listing(const struct wait *a, const struct wait *b)
{
	return (a->type == IMSG_LIST && b->type == IMSG_LIST &&
	    a->name.len == b->name.len &&
	    memcmp(a->name.p, b->name.p, a->name.len) == 0);
}

static void
wait_settle(struct wait *w, enum wait_state state, struct span answer)
{
	if (answer.len > 0 && w->block == NULL) {
		if ((w->block = arena_alloc(answer.len)) == NULL)
			job_out_of_memory();
		answer.p = memcpy(w->block, answer.p, answer.len);
	}
	w->answer = answer;
	memory_charge(answer.len);
	wait_stop_timer(w);
	wait_move(w, state);
	if (w->wake != NULL)
		w->wake(w->sleeper);
}

/*
 * Those who followed a listing share its error.  Else they wake up idle, to
 * find it in the catalog or to ask again.
 */
static void
wait_end(struct wait *w, enum wait_state state, struct span answer)
{
	int leads = w->state == WAIT_OPEN && w->type == IMSG_LIST;
	struct wait *other, *next;

	wait_settle(w, state, answer);
	if (!leads)
		return;
	TAILQ_FOREACH_SAFE(other, &lists[WAIT_FOLLOWING].waits, entry, next) {
		if (!wait_same_listing(w, other))
			continue;
		if (state == WAIT_FAILED)
			wait_settle(other, WAIT_FAILED, answer);
		else
			wait_settle(other, WAIT_IDLE, SPAN(""));
	}
}

static void
wait_withdraw(struct wait *w, enum wait_state state)
{
	if (w->state == WAIT_OPEN)
		channel_queue(IMSG_WITHDRAW, w->id, NULL, 0);
	wait_end(w, state, SPAN(""));
}

/* Makes it idle: withdraws it if it is pending, or frees its answer. */
void
wait_clear(struct wait *w)
{
	w->wake = NULL;
	if (wait_is_pending(w))
		wait_withdraw(w, WAIT_IDLE);
	memory_charge(-(ptrdiff_t)w->answer.len);
	arena_free(w->block, w->answer.len);
	buf_free(&w->remark);
	w->block = NULL;
	w->answer = (struct span){ NULL, 0 };
	w->state = WAIT_IDLE;
}

/*
 * As wait_clear, but an open call is withdrawn only if the program goes on.
 * If the run ends in an error first, the engine can still learn its outcome.
 */
void
wait_abandon(struct wait *w)
{
	if (w->state == WAIT_OPEN) {
		buf_add(&abandoned, &w->id, sizeof(w->id));
		if (abandoned.failed)
			job_out_of_memory();
		w->wake = NULL;
		wait_end(w, WAIT_IDLE, SPAN(""));
	}
	wait_clear(w);
}

void
wait_withdraw_abandoned(void)
{
	uint32_t id;

	while (buf_len(&abandoned) > 0) {
		memcpy(&id, buf_peek(&abandoned).p, sizeof(id));
		buf_drain(&abandoned, sizeof(id));
		channel_queue(IMSG_WITHDRAW, id, NULL, 0);
	}
}

/* Whether so much is waiting that a new branch would only add to the pile. */
int
wait_is_crowded(void)
{
	size_t calls = lists[WAIT_QUEUED].count + lists[WAIT_OPEN].count +
	    lists[WAIT_FOLLOWING].count;

	return (calls >= job.parallel ||
	    lists[WAIT_SLEEPING].count >= SLEEPERS_MAX);
}

static int
wait_listing_is_open(const struct wait *w)
{
	struct wait *other;

	if (w->type != IMSG_LIST)
		return (0);
	TAILQ_FOREACH(other, &lists[WAIT_OPEN].waits, entry)
		if (wait_same_listing(w, other))
			return (1);
	return (0);
}

static void
wait_send_queued(void)
{
	struct wait *w;

	while (lists[WAIT_OPEN].count < job.parallel &&
	    (w = TAILQ_FIRST(&lists[WAIT_QUEUED].waits)) != NULL) {
		if (wait_listing_is_open(w)) {
			wait_move(w, WAIT_FOLLOWING);
			continue;
		}
		wait_send(w);
		wait_start_timer(w);
		wait_move(w, WAIT_OPEN);
	}
}

static struct wait *
wait_find(enum wait_state state, uint32_t id)
{
	struct wait *w;

	TAILQ_FOREACH(w, &lists[state].waits, entry)
		if (w->id == id)
			return (w);
	return (NULL);
}

static void
wait_answer(struct wait *w, enum wait_state state, const struct imsg *imsg)
{
	w->block = channel_keep();
	wait_end(w, state, imsg->data);
}

static void
wait_dispatch(struct wait *w, const struct imsg *imsg)
{
	switch (imsg->hdr.type) {
	case IMSG_HELD:
		wait_stop_timer(w);
		break;
	case IMSG_SENT:
		wait_start_timer(w);
		break;
	case IMSG_REMARK:
		buf_free(&w->remark);
		buf_span(&w->remark, imsg->data);
		if (w->remark.failed)
			job_out_of_memory();
		break;
	case IMSG_ANSWER:
		wait_answer(w, WAIT_ANSWERED, imsg);
		break;
	case IMSG_BYTES:
		wait_answer(w, WAIT_BYTES, imsg);
		break;
	default:
		wait_answer(w, WAIT_FAILED, imsg);
	}
}

/* Hands out the messages that were read, and returns how many there were. */
static size_t
wait_deliver(void)
{
	struct imsg imsg;
	struct wait *w;
	size_t count;

	for (count = 0; channel_get(&imsg); count++) {
		if ((w = wait_find(WAIT_OPEN, imsg.hdr.id)) == NULL)
			w = wait_find(WAIT_ASKING, imsg.hdr.id);
		if (w != NULL)
			wait_dispatch(w, &imsg);
	}
	return (count);
}

static void
wait_expire(void)
{
	uint64_t now = clock_monotonic();
	struct wait *w;

	while ((w = RB_MIN(wait_timers, &timers)) != NULL && w->deadline <= now)
		wait_withdraw(w, WAIT_EXPIRED);
	channel_flush();
}

/* Sends what may be sent, and blocks until something has happened. */
void
wait_step(void)
{
	struct wait *first;

	wait_withdraw_abandoned();
	wait_send_queued();
	channel_flush();
	if (wait_deliver() == 0) {
		first = RB_MIN(wait_timers, &timers);
		channel_read(first == NULL ? CHANNEL_FOREVER : first->deadline);
		wait_deliver();
	}
	if (!RB_EMPTY(&timers))
		wait_expire();
}

/* Blocks until it is over.  No branch runs meanwhile. */
void
wait_finish(struct wait *w)
{
	while (wait_is_pending(w))
		wait_step();
}
