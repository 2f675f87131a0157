/* What programs keep in their session: the store, and results' shapes. */

#include <string.h>

#include "journal.h"
#include "name.h"
#include "pool.h"
#include "scan.h"
#include "store.h"
#include "writer.h"

#define NO_STORE "this run has no session, so it has no store"

_Static_assert(STORE_KEY_MAX == TOOL_NAME_MAX, "a key is checked as a name");

static int
store_copy_key(struct span name, char key[STORE_KEY_MAX + 1])
{
	if (!name_is_valid(name))
		return (-1);
	memcpy(key, name.p, name.len);
	key[name.len] = '\0';
	return (0);
}

/* Takes a length and a key so long, and checks the JSON that may follow. */
static int
store_get_entry(struct imsg *imsg, char key[STORE_KEY_MAX + 1])
{
	struct span name;
	uint32_t len;

	if (imsg_get_buf(imsg, &len, sizeof(len)) == -1 ||
	    imsg_get_span(imsg, &name, len) == -1 ||
	    store_copy_key(name, key) == -1)
		return (-1);
	if (imsg->data.len == 0)
		return (0);
	return (scan_check(&imsg->data, SCAN_COMPACT, NULL));
}

static void
store_refuse(struct run *run, uint32_t id, int code, const char *why)
{
	struct buf error = { 0 };

	call_write_error(&error, code, why, NULL);
	call_tell_error(run, id, &error);
}

static void
store_answer(struct run *run, uint32_t id, struct span json)
{
	/* A reload may have lowered the limit since the value was set. */
	if (json.len > run->job.message)
		store_refuse(run, id, ERROR_TOO_LARGE,
		    "the answer is larger than the message limit");
	else
		channel_send(&run->executor->channel, IMSG_ANSWER, id, -1,
		    json.p, json.len);
}

/* Is the question to be served?  If the run has no store, it is told. */
static int
store_is_open(struct run *run, uint32_t id)
{
	if (run->ending || run->must_end)
		return (0);
	if (run->session == NULL)
		store_refuse(run, id, ERROR_UNAVAILABLE, NO_STORE);
	return (run->session != NULL);
}

int
store_on_get(void *arg, struct imsg *imsg)
{
	char key[STORE_KEY_MAX + 1];
	struct run *run = arg;
	struct span value;

	if (run->job.kind != JOB_EXECUTE ||
	    call_claim_id(run, imsg->hdr.id) == -1 ||
	    store_copy_key(imsg->data, key) == -1)
		return (-1);
	if (!store_is_open(run, imsg->hdr.id))
		return (0);
	value = shelf_get(&run->session->store, key);
	record_store_get(&run->trail, key, value);
	store_answer(run, imsg->hdr.id, value.p == NULL ? SPAN("null") : value);
	return (0);
}

/* The run's journal gives way to what the program asks to keep. */
static const char *
store_set(struct run *run, const char *key, struct span value)
{
	struct session *session = run->session;
	const char *why;

	why = shelf_set(&session->store, &session->quota, key, value);
	if (why == NULL || run->journal->done_bytes == 0)
		return (why);
	if (value.len > run->journal->done_bytes &&
	    quota_obstacle(&session->quota,
		value.len - run->journal->done_bytes) != NULL)
		return (why);
	journal_overflow(run->journal);
	return (shelf_set(&session->store, &session->quota, key, value));
}

int
store_on_set(void *arg, struct imsg *imsg)
{
	char key[STORE_KEY_MAX + 1];
	struct run *run = arg;
	const char *why;

	if (run->job.kind != JOB_EXECUTE ||
	    call_claim_id(run, imsg->hdr.id) == -1 ||
	    store_get_entry(imsg, key) == -1)
		return (-1);
	if (!store_is_open(run, imsg->hdr.id))
		return (0);
	if ((why = store_set(run, key, imsg->data)) != NULL) {
		store_refuse(run, imsg->hdr.id, ERROR_TOO_LARGE, why);
		return (0);
	}
	record_store_set(&run->trail, key);
	store_answer(run, imsg->hdr.id, SPAN("null"));
	return (0);
}

int
store_on_keys(void *arg, struct imsg *imsg)
{
	struct run *run = arg;
	struct buf keys = { 0 };

	if (run->job.kind != JOB_EXECUTE ||
	    call_claim_id(run, imsg->hdr.id) == -1)
		return (-1);
	if (!store_is_open(run, imsg->hdr.id))
		return (0);
	shelf_write_keys(&run->session->store, &keys, run->job.message);
	if (keys.failed)
		store_refuse(run, imsg->hdr.id, ERROR_INTERNAL,
		    RUN_BROKER_MEMORY);
	else {
		if (buf_len(&keys) <= run->job.message)
			record_store_keys(&run->trail, buf_peek(&keys));
		store_answer(run, imsg->hdr.id, buf_peek(&keys));
	}
	buf_free(&keys);
	return (0);
}

/* A shape is only a help to the model, so one that does not fit is dropped. */
int
store_on_shape(void *arg, struct imsg *imsg)
{
	char tool[TOOL_NAME_MAX + 1];
	struct run *run = arg;

	if (run->session == NULL || store_get_entry(imsg, tool) == -1 ||
	    scan_kind(imsg->data) != SCAN_STRING || imsg->data.len > SHAPE_MAX)
		return (-1);
	(void)shelf_set(&run->session->shapes, &run->session->quota, tool,
	    imsg->data);
	return (0);
}

void
store_serve(struct peer *peer, struct span id, struct span params)
{
	struct span json = scan_get(params, "value");
	char key[STORE_KEY_MAX + 1];
	struct buf value = { 0 };
	struct session *session;
	const char *why;
	int code;

	if (scan_copy(scan_get(params, "key"), key, sizeof(key)) == -1 ||
	    !name_is_valid((struct span){ key, strlen(key) })) {
		peer_error(peer, id, ERROR_PARAMS,
		    "params.key must be 1 to 256 bytes with no control "
		    "character");
		return;
	}
	code = session_get(peer->client, scan_get(params, "session"),
	    scan_get(params, "expect_session"), &session, &why);
	if (code != 0) {
		peer_error(peer, id, code, why);
		return;
	}
	if (scan_is_given(json))
		writer_compact(&value, NULL, json);
	why = RUN_BROKER_MEMORY;
	if (!value.failed)
		why = shelf_set(&session->store, &session->quota, key,
		    buf_peek(&value));
	buf_free(&value);
	session_put(session);
	if (why != NULL)
		peer_error(peer, id, ERROR_TOO_LARGE, why);
	else
		peer_done(peer, id);
}
