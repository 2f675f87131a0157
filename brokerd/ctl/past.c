/* brokerctl policy -a: the clients, sessions, runs and calls of a log. */

#include <search.h>
#include <stdlib.h>

#include "past.h"
#include "scan.h"
#include "text.h"

static void *clients, *sessions, *runs;
static TAILQ_HEAD(, past_session) idle = TAILQ_HEAD_INITIALIZER(idle);

static int
past_compare(const void *a, const void *b)
{
	return (strcmp(*(char *const *)a, *(char *const *)b));
}

/* Of up to three JSON values.  Each start of brokerd has its own keys. */
static char *
past_key(struct span first, struct span second, struct span third)
{
	struct buf text = { 0 };
	char *key;

	buf_span(&text, first);
	buf_puts(&text, " ");
	buf_span(&text, second);
	buf_puts(&text, " ");
	buf_span(&text, third);
	if ((key = strdup(text_string(&text))) == NULL)
		text_die("out of memory");
	buf_free(&text);
	return (key);
}

static void *
past_find(void **tree, char *key)
{
	void **found = tfind(&key, tree, past_compare);

	return (found == NULL ? NULL : *found);
}

/* Without a key it is in no tree. */
static void *
past_new(void **tree, char *key, size_t size)
{
	char **item;

	if ((item = calloc(1, size)) == NULL)
		text_die("out of memory");
	*item = key;
	if (key != NULL && tsearch(item, tree, past_compare) == NULL)
		text_die("out of memory");
	return (item);
}

static struct past_client *
past_client(const struct reader_line *line, const char *name)
{
	char *key =
	    past_key(line->start, scan_get(line->text, "client"), SPAN(""));
	struct past_client *client = past_find(&clients, key);
	size_t size = strlen(name) + 1;

	if (client != NULL) {
		free(key);
		return (client);
	}
	client = past_new(&clients, key, sizeof(*client) + size);
	client->state.name = memcpy(client->name, name, size);
	return (client);
}

static void
past_free_session(struct past_session *session)
{
	if (session->key != NULL)
		(void)tdelete(session, &sessions, past_compare);
	policy_session_free(&session->state);
	buf_free(&session->marks);
	free(session->key);
	free(session);
}

/* So memory follows the sessions that were live, not the length of the log. */
static void
past_expire(uint64_t now_ms, uint64_t session_ms)
{
	struct past_session *session;

	while ((session = TAILQ_FIRST(&idle)) != NULL &&
	    session->used_ms + session_ms < now_ms) {
		TAILQ_REMOVE(&idle, session, idle);
		past_free_session(session);
	}
}

static struct past_session *
past_session(const struct reader_line *line, struct past_client *client)
{
	struct span name = scan_get(line->text, "session");
	struct past_session *session = NULL;
	char *key = NULL;

	if (scan_is_given(name)) {
		key =
		    past_key(line->start, scan_get(line->text, "client"), name);
		session = past_find(&sessions, key);
	}
	if (session != NULL) {
		free(key);
		if (session->runs == 0)
			TAILQ_REMOVE(&idle, session, idle);
		return (session);
	}
	session = past_new(&sessions, key, sizeof(*session));
	session->has_results = 1;
	policy_session_init(&session->state, &client->state,
	    key == NULL ? POLICY_ALONE : POLICY_CLEAN);
	return (session);
}

/* For a name that the daemon had forgotten, and then took for a new session. */
void
past_restart_session(struct past_session *session)
{
	struct policy_client *client = session->state.client;

	policy_session_free(&session->state);
	policy_session_init(&session->state, client, POLICY_CLEAN);
	buf_free(&session->marks);
	session->has_results = 1;
}

static char *
past_run_key(const struct reader_line *line)
{
	return (past_key(line->start, scan_get(line->text, "run"), SPAN("")));
}

struct past_run *
past_find_run(const struct reader_line *line)
{
	char *key = past_run_key(line);
	struct past_run *run = past_find(&runs, key);

	free(key);
	return (run);
}

struct past_run *
past_begin_run(const struct reader_line *line, const char *client,
    uint64_t now_ms, uint64_t session_ms)
{
	struct past_run *run;

	if ((run = past_find_run(line)) != NULL)
		past_end_run(run, now_ms);
	past_expire(now_ms, session_ms);
	run = past_new(&runs, past_run_key(line), sizeof(*run));
	run->session = past_session(line, past_client(line, client));
	run->session->runs++;
	return (run);
}

void
past_free_call(void *arg)
{
	struct past_call *call = arg;

	free(call->key);
	free(call);
}

void
past_end_run(struct past_run *run, uint64_t now_ms)
{
	struct past_session *session = run->session;

	session->runs--;
	session->used_ms = now_ms;
	if (session->key == NULL)
		past_free_session(session);
	else if (session->runs == 0)
		TAILQ_INSERT_TAIL(&idle, session, idle);
	(void)tdelete(run, &runs, past_compare);
	tdestroy(run->calls, past_free_call);
	policy_counts_free(&run->counts);
	free(run->key);
	free(run);
}

static char *
past_call_key(const struct reader_line *line)
{
	return (past_key(scan_get(line->text, "call"), SPAN(""), SPAN("")));
}

/* The caller frees it with past_free_call.  NULL if there is none. */
struct past_call *
past_take_call(struct past_run *run, const struct reader_line *line)
{
	char *key = past_call_key(line);
	struct past_call *call = past_find(&run->calls, key);

	free(key);
	if (call != NULL)
		(void)tdelete(call, &run->calls, past_compare);
	return (call);
}

void
past_add_call(struct past_run *run, const struct reader_line *line,
    const struct policy_tool *tool)
{
	size_t size = strlen(tool->name) + 1;
	struct past_call *call;

	if ((call = past_take_call(run, line)) != NULL)
		past_free_call(call);
	call = past_new(&run->calls, past_call_key(line), sizeof(*call) + size);
	call->tool = *tool;
	call->tool.name = memcpy(call->name, tool->name, size);
}
