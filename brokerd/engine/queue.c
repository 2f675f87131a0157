/*
 * Runs that wait for an executor.  Clients take turns, and so do a client's
 * connections.  Frontend.
 */

#include <sys/param.h>

#include "frontend.h"
#include "metrics.h"
#include "queue.h"

static TAILQ_HEAD(, client) turns = TAILQ_HEAD_INITIALIZER(turns);
static int64_t named_running; /* configured clients that have a run */

static int64_t
queue_free_in_all(void)
{
	int64_t most = conf->limits.value[LIMIT_EXECUTORS];

	return (MAX(0, most - (int64_t)metrics.running));
}

/* How many more runs it may start.  Some places are kept for idle clients. */
static int64_t
queue_free(const struct client *client)
{
	int64_t own = client->limits.value[LIMIT_EXECUTORS] - client->running;
	int64_t idle = conf->nclients - named_running,
		all = queue_free_in_all();
	int64_t most_kept = conf->limits.value[LIMIT_EXECUTORS] / 4;
	int first = client->running == 0;

	idle = MAX(0, idle - (first && client->named));
	all = MAX(all - MIN(idle, most_kept), first && all > 0);
	return (MAX(0, MIN(own, all)));
}

int
queue_has_room(const struct client *client)
{
	return (client->waiting <
	    client->limits.value[LIMIT_QUEUE] + queue_free(client));
}

/* How many runs wait for nothing but the pool. */
uint64_t
queue_startable(void)
{
	const struct client *client;
	int64_t count = 0;

	TAILQ_FOREACH(client, &turns, turn)
		count += MIN((int64_t)client->waiting, queue_free(client));
	return (MIN(count, queue_free_in_all()));
}

static void
queue_join(struct conn *conn)
{
	if (TAILQ_EMPTY(&conn->client->queue))
		TAILQ_INSERT_TAIL(&turns, conn->client, turn);
	TAILQ_INSERT_TAIL(&conn->client->queue, conn, turn);
}

void
queue_add(struct run *run)
{
	if (TAILQ_EMPTY(&run->conn->waiting))
		queue_join(run->conn);
	TAILQ_INSERT_TAIL(&run->conn->waiting, run, turn);
	run->conn->client->waiting++;
	run->queued = 1;
	metrics.queued++;
}

/* A run that ends gives up its place in the queue, or among the running. */
void
queue_remove(struct run *run)
{
	struct conn *conn = run->conn;
	struct client *client = conn->client;

	if (!run->queued) {
		metrics.running--;
		named_running -= --client->running == 0 && client->named;
		return;
	}
	run->queued = 0;
	metrics.queued--;
	client->waiting--;
	TAILQ_REMOVE(&conn->waiting, run, turn);
	if (TAILQ_EMPTY(&conn->waiting))
		TAILQ_REMOVE(&client->queue, conn, turn);
	if (TAILQ_EMPTY(&client->queue))
		TAILQ_REMOVE(&turns, client, turn);
}

/* The first run of the first connection, which both go to the back. */
static struct run *
queue_take_turn(struct client *client)
{
	struct conn *conn = TAILQ_FIRST(&client->queue);

	TAILQ_REMOVE(&turns, client, turn);
	TAILQ_INSERT_TAIL(&turns, client, turn);
	TAILQ_REMOVE(&client->queue, conn, turn);
	TAILQ_INSERT_TAIL(&client->queue, conn, turn);
	return (TAILQ_FIRST(&conn->waiting));
}

void
queue_dispatch(void)
{
	struct client *client, *next;
	struct run *run;

	while (metrics.pool > 0) {
		/* One with no run goes before the turn of one with some. */
		next = NULL;
		TAILQ_FOREACH(client, &turns, turn)
			if (queue_free(client) > 0 &&
			    (next == NULL ||
				(next->running > 0 && client->running == 0)))
				next = client;
		if (next == NULL)
			return;
		queue_remove(run = queue_take_turn(next));
		metrics.running++;
		named_running += next->running++ == 0 && next->named;
		run_start(run);
	}
}

void
queue_refuse_all(const char *why)
{
	while (!TAILQ_EMPTY(&turns))
		run_abort(queue_take_turn(TAILQ_FIRST(&turns)),
		    OUTCOME_UNAVAILABLE, why);
}
