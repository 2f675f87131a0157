/* What the callers use until they have moved to record.h. */

#include <bsd/stdlib.h>

#include "pool.h"
#include "record.h"

void
audit_use(int fd, struct audit_file file)
{
	struct audit_target target = { .device = file.device,
		.inode = file.inode,
		.torn = file.torn,
		.regular = 1 };
	static uint64_t id;

	if (id == 0)
		arc4random_buf(&id, sizeof(id));
	digest_format_id(id, target.start);
	audit_configure(fd, &target);
}

#if !__has_include("outcome.h")
int
audit_connect(const struct conn *conn, const char *client)
{
	return (record_connect(conn->serial, client, conn->peer));
}

int
audit_run(const struct run *run, int pid)
{
	struct buf limits = { 0 }, walls = { 0 };
	struct record_trail trail = { 0 };
	enum audit_result result;

	limit_write(&limits, run->limits, LIMITS_OF_RUN);
	pool_write_walls(&walls);
	result = record_run(&trail,
	    &(struct record_run){ .run = run->serial,
		.conn = run->conn->serial,
		.run_id = "",
		.client = run->conn->client->name,
		.job = &run->job,
		.parts = buf_peek(&run->parts),
		.limits = buf_peek(&limits),
		.sandbox = buf_peek(&walls),
		.pid = pid },
	    NULL);
	buf_free(&limits);
	buf_free(&walls);
	return (result == AUDIT_DONE ? 0 : -1);
}

int
audit_call(const struct call *call, struct span args, int allowed)
{
	struct record_trail trail = { .tag.run = call->run->serial };
	struct record_call record = { .number = call->number,
		.tool = call->tool,
		.args = args,
		.allowed = allowed,
		.verdict = allowed ? "pass" : "block" };

	return (record_call(&trail, &record, NULL) == AUDIT_DONE ? 0 : -1);
}

void
audit_end(const struct audit_end *end, const struct exit_report *report)
{
	struct record_end record = { { .run = end->run }, end->cause,
		end->wall_us, end->relayed, end->denied };

	record_end(&record, report);
}
#endif
