/* An executor's one job, from IMSG_RUN to its last message. */

#include <unistd.h>

#include <lauxlib.h>

#include "catalog.h"
#include "channel.h"
#include "decode.h"
#include "describe.h"
#include "encode.h"
#include "job.h"
#include "memory.h"
#include "output.h"
#include "report.h"
#include "source.h"

struct job job;

static struct span parts[PART_COUNT]; /* valid until the channel is used */
static int syntax_error;

static _Noreturn void
job_finish(int type, struct span payload)
{
	output_finish();
	channel_queue(type, 0, &payload, 1);
	channel_linger();
}

void
job_out_of_memory(void)
{
	job_finish(IMSG_NO_MEMORY, SPAN(""));
}

/* Pushes the function to run and its arguments. */
static void
job_load(lua_State *L)
{
	catalog_init(L, parts[PART_TOOLS], parts[PART_SERVERS]);
	if (job.kind == JOB_DESCRIBE)
		lua_pushcfunction(L, describe_prompt);
	else if (job.kind == JOB_SEARCH) {
		lua_pushcfunction(L, describe_search);
		lua_pushlstring(L, parts[PART_TEXT].p, parts[PART_TEXT].len);
	} else if (source_load(L, parts[PART_TEXT]) != LUA_OK) {
		syntax_error = 1;
		lua_error(L);
	}
	if (job.kind != JOB_EXECUTE)
		lua_pushinteger(L, job.message);
	if (parts[PART_INPUT].len > 0) {
		decode_checked(L, parts[PART_INPUT]);
		lua_setglobal(L, "input");
	}
}

static size_t
job_room_for_value(void)
{
	return (job.message - ENVELOPE_ROOM - output_finish());
}

/* Returns only by an error. */
static int
job_main(lua_State *L)
{
	struct encode_options options = { "result", ENCODE_MEND, 0, 0, 0 };
	struct imsg none;

	job_load(L);
	(void)channel_get(&none); /* frees the request */
	lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
	if (lua_gettop(L) == 0)
		job_finish(IMSG_RESULT, SPAN(""));
	lua_settop(L, 1);

	/* No finalizer may print once the room is measured. */
	lua_gc(L, LUA_GCSTOP);
	options.most = job_room_for_value();
	job_finish(IMSG_RESULT, encode_value(L, 1, &options));
}

void
job_run(lua_State *L, struct imsg *imsg)
{
	struct span report;
	size_t i;

	if (imsg->hdr.type != IMSG_RUN ||
	    imsg_get_buf(imsg, &job, sizeof(job)) == -1)
		_exit(1);
	for (i = 0; i < PART_COUNT; i++)
		if (imsg_get_span(imsg, &parts[i], job.len[i]) == -1)
			_exit(1);
	memory_set_limit(job.memory);

	lua_pushcfunction(L, report_format);
	lua_pushcfunction(L, report_handler);
	lua_pushcfunction(L, job_main);
	(void)lua_pcall(L, 0, 0, -2);
	lua_remove(L, -2);
	lua_pushboolean(L, syntax_error);
	if (lua_pcall(L, 2, 1, 0) != LUA_OK)
		_exit(1);
	report.p = lua_tolstring(L, -1, &report.len);
	job_finish(IMSG_RAISED, report);
}
