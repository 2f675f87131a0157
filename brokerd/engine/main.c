/* The engine's own life: its start, the parent's messages, and the drain. */

#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <string.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "admin.h"
#include "approval.h"
#include "audit.h"
#include "frontend.h"
#include "listener.h"
#include "log.h"
#include "mcp.h"
#include "metrics.h"
#include "pool.h"
#include "queue.h"
#include "rpc.h"
#include "sandbox.h"

#define TICK_MS 5
#define QUIET_US 1000000 /* for clients to learn of a drain */
#define CLOSING_US 5000000

/* A configuration that is still arriving. */
static struct {
	struct config *config;
	struct policy *policy;
	int audit;
	struct audit_file audit_file;
} next = { .audit = -1 };

static struct event tick;
static uint64_t active_us, deadline_us;
static int stdio[2] = { -1, -1 }, stopping, commit_failed;

/* No client is served before one executor has stood behind every wall. */
void
frontend_sandbox_works(void)
{
	const char *why = "out of memory";
	struct conn *conn;

	channel_send(&engine_parent, IMSG_STARTED, 0, -1, NULL, 0);
	if (conf->mode == MODE_DAEMON)
		listener_enable(!stopping);
	else if (stdio[0] == -1 || stdio[1] == -1)
		fatalx("standard input or output did not arrive");
	else if (conf->mode == MODE_MCP)
		mcp_serve_stdio(stdio[0], stdio[1]);
	else {
		if ((conn = conn_new(stdio[0], stdio[1], NULL,
			 &framing_transport)) == NULL)
			fatalx("%s", why);
		conn->peer.credential.kind = BY_STDIO;
		if (conn_admit(conn, &rpc_face, &why) != 0)
			fatalx("%s", why);
	}
}

/* Exits, once the last answers and audit records are written. */
void
frontend_stop(void)
{
	if (stopping)
		return;
	stopping = engine_draining = 1;
	deadline_us = loop_now_us() + CLOSING_US;
	listener_enable(0);
	conn_close_all();
	loop_soon(&tick);
}

static void
main_tick(int fd, short what, void *arg)
{
	uint64_t now = loop_now_us();
	struct run *run, *after;

	loop_after(&tick, TICK_MS);
	if (stopping) {
		if (now >= deadline_us || (conn_count() == 0 && pool_settled()))
			_exit(0);
	} else if (now >= deadline_us) {
		TAILQ_FOREACH_SAFE(run, &run_all, entry, after)
			run_abort(run, OUTCOME_CANCELLED,
			    "cancelled: brokerd is stopping");
		frontend_stop();
	} else if (TAILQ_EMPTY(&run_all) &&
	    (metrics.connections == 0 ||
		now -
			MAX(active_us,
			    conf->mode == MODE_DAEMON ? run_last_end_us : 0) >=
		    QUIET_US))
		frontend_stop();
}

static int
main_on_drain(void *arg, struct imsg *imsg)
{
	if (stopping)
		return (0);
	engine_draining = 1;
	deadline_us = loop_now_us() +
	    (imsg->hdr.id ? 0 : conf->limits.value[LIMIT_GRACE] * 1000);
	run_refuse_waiting(RUN_DRAINING);
	if (conf->mode == MODE_DAEMON)
		active_us = loop_now_us();
	loop_soon(&tick);
	return (0);
}

static void
main_unstage(void)
{
	listener_unstage();
	if (next.audit != -1)
		close(next.audit);
	if (next.policy != NULL)
		policy_release(next.policy);
	next.policy = NULL;
	free(next.config);
	next.config = NULL;
	next.audit = -1;
}

/* If a part is lost, for lack of memory or descriptors, the whole is. */
static int
main_on_config(void *arg, struct imsg *imsg)
{
	main_unstage();
	if ((next.config = malloc(sizeof(*next.config))) == NULL)
		return (0);
	return (imsg_get_data(imsg, next.config, sizeof(*next.config)));
}

static int
main_on_policy(void *arg, struct imsg *imsg)
{
	if (next.config != NULL &&
	    (next.policy = policy_load(imsg->data)) == NULL)
		main_unstage();
	return (0);
}

static int
main_on_listener(void *arg, struct imsg *imsg)
{
	if (next.config != NULL && listener_stage(next.config, imsg) == -1)
		main_unstage();
	return (0);
}

static int
main_on_audit(void *arg, struct imsg *imsg)
{
	if ((next.audit = imsg_get_fd(imsg)) == -1)
		main_unstage();
	return (imsg_get_data(imsg, &next.audit_file, sizeof(next.audit_file)));
}

static int
main_on_commit(void *arg, struct imsg *imsg)
{
	struct config *old = conf;

	if ((commit_failed = next.config == NULL)) {
		if (conf == NULL)
			fatalx("out of memory or descriptors");
		log_warnx("reload failed: out of memory or descriptors");
		main_unstage();
		return (0);
	}
	conf = next.config;
	if (engine_policy != NULL)
		policy_release(engine_policy);
	engine_policy = next.policy;
	next.policy = NULL;
	audit_use(next.audit, next.audit_file);
	next.config = NULL;
	next.audit = -1;
	listener_commit();
	client_reload();
	peer_reload();
	pool_reload();
	if (old != NULL)
		log_info("reloaded");
	free(old);
	return (0);
}

static int
main_on_reloaded(void *arg, struct imsg *imsg)
{
	char fault[FAULT_MAX + 1] = "";

	memcpy(fault, imsg->data.p, imsg->data.len);
	admin_reloaded(fault[0] == '\0' && commit_failed ?
		"out of memory or descriptors" :
		fault);
	return (0);
}

static int
main_on_launcher(void *arg, struct imsg *imsg)
{
	pool_launcher(imsg_get_fd(imsg));
	return (0);
}

static int
main_on_stdio(void *arg, struct imsg *imsg)
{
	stdio[imsg->hdr.id != 0] = imsg_get_fd(imsg);
	return (0);
}

static void
main_on_closed(void *arg, int error)
{
	fatalx("lost the parent: %s", error == 0 ? "gone" : strerror(error));
}

/* clang-format off */
static const struct imsg_rule rules[] = {
	/* type		 state	longest		handler */
	{ IMSG_CONFIG,	 0,	UP_TO_LIMIT,	main_on_config },
	{ IMSG_POLICY,	 0,	UP_TO_LIMIT,	main_on_policy },
	{ IMSG_APPROVED, 0,	sizeof(uint32_t), approval_on_command },
	{ IMSG_LISTENER, 0,	UP_TO_LIMIT,	main_on_listener },
	{ IMSG_AUDIT,	 0,	UP_TO_LIMIT,	main_on_audit },
	{ IMSG_COMMIT,	 0,	0,		main_on_commit },
	{ IMSG_LAUNCHER, 0,	0,		main_on_launcher },
	{ IMSG_STDIO,	 0,	0,		main_on_stdio },
	{ IMSG_RELOADED, 0,	FAULT_MAX,	main_on_reloaded },
	{ IMSG_DRAIN,	 0,	0,		main_on_drain },
	{ IMSG_SERVER,	 0,	UP_TO_LIMIT,	mcp_frontend_imsg },
};
/* clang-format on */

static const struct channel_ops parent_ops = { rules, nitems(rules),
	main_on_closed, NULL };

int
main(int argc, char *argv[])
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	struct rlimit files;

	if (argc != 3 || geteuid() == 0)
		fatalx("the engine is for brokerd to start");
	log_init(LOG_TO_PARENT, "frontend");
	log_setverbose(strcmp(argv[1], "verbose") == 0);
	if (prctl(PR_SET_NAME, "frontend", 0, 0, 0) == -1 ||
	    getrlimit(RLIMIT_NOFILE, &files) == -1)
		fatal("cannot set up");
	engine_fd_limit = files.rlim_cur;

	/* Later these would open files, or fail for good if memory is short. */
	tzset();
	if (OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, NULL) != 1 ||
	    SHA256(NULL, 0, digest) == NULL)
		fatalx("cannot start OpenSSL");

	loop_init(strcmp(argv[2], "poll") == 0);
	loop_timer(&tick, main_tick, NULL);
	admin_init();
	audit_init();
	run_init(frontend_sandbox_works);
	if (channel_open(&engine_parent, CHANNEL_FD, &parent_ops, NULL) == -1)
		fatalx("no channel to the parent");
	imsgbuf_allow_fdpass(&engine_parent.ibuf);
	imsgbuf_set_maxsize(&engine_parent.ibuf, 8 * CONFIG_FILE_MAX);

	sandbox_engine();

	event_base_dispatch(loop);
	fatalx("the event loop failed");
}
