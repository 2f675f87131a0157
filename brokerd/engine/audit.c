/* The audit log: a line of JSON for each event, in one append.  Frontend. */

#include <sys/wait.h>

#include <bsd/stdlib.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <time.h>
#include <unistd.h>

#include "audit.h"
#include "frontend.h"
#include "log.h"
#include "metrics.h"
#include "pool.h"
#include "quote.h"

#define FORMAT_VERSION 1
#define RETRY_MS 1000

static struct buf record;
static struct event retry;
static uint64_t start_id, sequence;
static int file = -1, torn, failing;

/* Returns 0 if no log is kept. */
static int
audit_begin(const char *event)
{
	char date[sizeof("2000-01-01T00:00:00")];
	struct timespec now;
	struct tm tm;

	if (file == -1)
		return (0);
	if (clock_gettime(CLOCK_REALTIME, &now) == -1 ||
	    gmtime_r(&now.tv_sec, &tm) == NULL ||
	    strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", &tm) == 0)
		fatalx("cannot tell the time");
	buf_printf(&record,
	    "%s{\"v\":%d,\"time\":\"%s.%06ldZ\",\"start\":\"%016" PRIx64
	    "\",\"seq\":%" PRIu64 ",\"event\":\"%s\"",
	    torn ? "\n" : "", FORMAT_VERSION, date, now.tv_nsec / 1000,
	    start_id, ++sequence, event);
	return (1);
}

static int
audit_commit(void)
{
	struct span line;
	ssize_t n = -1;
	int whole;

	buf_puts(&record, "}\n");
	line = buf_peek(&record);
	if (!record.failed && (n = write(file, line.p, line.len)) > 0)
		torn = line.p[n - 1] != '\n';
	whole = n == (ssize_t)line.len;
	buf_free(&record);
	if (whole && failing)
		log_info("the audit log can be written again");
	else if (!whole && !failing)
		log_warnx("%s; refusing new work", AUDIT_FAILED);
	if ((failing = !whole) == 0)
		return (0);
	metrics.audit_failures++;
	/* No load balancer sends work to one that is not ready. */
	if (!evtimer_pending(&retry, NULL))
		loop_after(&retry, RETRY_MS);
	return (-1);
}

static void
audit_retry(int fd, short what, void *arg)
{
	if (failing && audit_begin("resume"))
		(void)audit_commit();
}

static void
audit_text(const char *name, const char *text)
{
	buf_printf(&record, ",\"%s\":", name);
	quote_string(&record, text);
}

static void
audit_number(const char *name, uint64_t number)
{
	buf_printf(&record, ",\"%s\":%" PRIu64, name, number);
}

static void
audit_milliseconds(const char *name, uint64_t us)
{
	buf_printf(&record, ",\"%s\":", name);
	quote_thousandths(&record, us);
}

static void
audit_digest(struct span data)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	char hex[2 * sizeof(digest) + 1] = "";
	size_t i;

	if (SHA256((const unsigned char *)data.p, data.len, digest) == NULL) {
		record.failed = 1;
		return;
	}
	for (i = 0; i < 2 * sizeof(digest); i++)
		hex[i] =
		    "0123456789abcdef"[digest[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
	audit_number("bytes", data.len);
	audit_text("sha256", hex);
}

void
audit_init(void)
{
	arc4random_buf(&start_id, sizeof(start_id));
	loop_timer(&retry, audit_retry, NULL);
}

/* The file of a new configuration, or -1. */
void
audit_use(int fd, struct audit_file next)
{
	static struct audit_file last;

	/* Of our own file we know better: the parent may have met a write. */
	if (file == -1 || next.device != last.device ||
	    next.inode != last.inode)
		torn = next.torn;
	if (file != -1)
		close(file);
	file = fd;
	last = next;
	failing = 0;
	if (!audit_begin(sequence == 0 ? "start" : "reload"))
		return;
	audit_text("version", VERSION);
	buf_printf(&record, ",\"namespaces\":%s",
	    conf->namespaces ? "true" : "false");
	(void)audit_commit();
}

int
audit_failing(void)
{
	return (failing);
}

int
audit_connect(const struct conn *conn, const char *client)
{
	if (!audit_begin("connect"))
		return (0);
	audit_number("conn", conn->serial);
	audit_text("client", client);
	audit_text("peer", conn->peer);
	return (audit_commit());
}

int
audit_run(const struct run *run, int pid)
{
	static const char *const kinds[] = { "execute", "describe", "search" };
	struct span text = { buf_peek(&run->parts).p, run->job.len[PART_TEXT] };

	if (!audit_begin("run"))
		return (0);
	audit_number("run", run->serial);
	audit_number("conn", run->conn->serial);
	audit_text("client", run->conn->client->name);
	audit_text("kind", kinds[run->job.kind]);
	audit_digest(text);
	if (conf->audit_programs) {
		buf_puts(&record, ",\"program\":");
		quote_text(&record, text.p, text.len);
	}
	buf_puts(&record, ",\"limits\":");
	limit_write(&record, run->limits, LIMITS_OF_RUN);
	buf_puts(&record, ",\"sandbox\":");
	pool_write_walls(&record);
	audit_number("pid", pid);
	return (audit_commit());
}

int
audit_call(const struct call *call, struct span args, int allowed)
{
	if (!audit_begin("call"))
		return (0);
	audit_number("run", call->run->serial);
	audit_number("call", call->number);
	audit_text("tool", call->tool);
	audit_digest(args);
	buf_printf(&record, ",\"allowed\":%s", allowed ? "true" : "false");
	return (audit_commit());
}

/* The report is NULL if none came. */
void
audit_end(const struct audit_end *end, const struct exit_report *report)
{
	if (!audit_begin("end"))
		return;
	audit_number("run", end->run);
	audit_text("cause", end->cause);
	audit_milliseconds("wall_ms", end->wall_us);
	audit_number("tool_calls", end->relayed);
	audit_number("denied", end->denied);
	if (report != NULL) {
		if (WIFSIGNALED(report->status))
			audit_number("signal", WTERMSIG(report->status));
		else
			audit_number("exit", WEXITSTATUS(report->status));
		audit_milliseconds("cpu_ms", report->cpu_us);
		audit_number("peak_kb", report->peak_kb);
	}
	(void)audit_commit();
}
