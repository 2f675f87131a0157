/* The set of tool servers, kept in step with the parent's.  Frontend. */

#include <bsd/string.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "frontend.h"
#include "log.h"
#include "mcp.h"
#include "mcp_server.h"
#include "quote.h"

struct mcp_servers mcp_servers = TAILQ_HEAD_INITIALIZER(mcp_servers);
static struct mcp_servers retired = TAILQ_HEAD_INITIALIZER(retired);

static void
mcp_server_tell(const struct mcp_server *server, int kind)
{
	struct mcp_notice notice = { .kind = kind, .life = server->life };

	channel_send(&frontend_parent, IMSG_SERVER, server->id, -1, &notice,
	    sizeof(notice));
}

/* Ends this life of a server.  The parent will start the next. */
void
mcp_server_fail(struct mcp_server *server, const char *format, ...)
{
	char why[MCP_FAULT_MAX];
	enum mcp_phase phase = server->session.phase;
	va_list ap;
	int excused;

	va_start(ap, format);
	(void)vsnprintf(why, sizeof(why), format, ap);
	va_end(ap);

	/* Some old servers die of the probe, so they get a try without. */
	excused = phase == PHASE_GREETING && !server->greet_first &&
	    mcp_server_patience(server) > 0;
	if (phase == PHASE_GREETING)
		server->greet_first = !server->greet_first;
	if (!excused && (!server->failed || strcmp(why, server->fault) != 0))
		log_warnx("server %s failed: %s", server->name, why);
	if (phase == PHASE_READY)
		server->wanted_us = loop_now_us();
	if (server->retired || (phase != PHASE_READY && !excused))
		server->failed = 1;
	(void)strlcpy(server->fault, why, sizeof(server->fault));

	mcp_session_end(server);
	mcp_server_tell(server, NOTICE_STOP);
	mcp_call_lost_all(server);
	loop_soon(&server->work);
}

/* How many more ms a search or a list of all servers waits for this one. */
uint64_t
mcp_server_patience(const struct mcp_server *server)
{
	uint64_t waited = (loop_now_us() - server->wanted_us) / 1000;
	uint64_t limit = conf->limits.value[LIMIT_STARTUP];

	return (waited < limit ? limit - waited : 0);
}

/* What may not be done from within a callback of the stream or of a call. */
static void
mcp_server_work(int fd, short what, void *arg)
{
	struct mcp_server *server = arg;

	if (server->session.ended)
		mcp_session_finish(server);
	mcp_call_pump(server, 0);
	if (!server->retired || !RB_EMPTY(&server->requests))
		return;
	mcp_session_end(server);
	mcp_server_tell(server, NOTICE_RELEASE);
	event_del(&server->work);
	TAILQ_REMOVE(&retired, server, entry);
	free(server);
}

static void
mcp_server_declare(uint32_t id, const struct mcp_notice *notice)
{
	struct mcp_server *server;

	if ((server = calloc(1, sizeof(*server))) == NULL)
		fatal("calloc");
	server->id = id;
	(void)strlcpy(server->name, notice->name, sizeof(server->name));
	(void)strlcpy(server->fault, notice->fault, sizeof(server->fault));
	server->failed = *server->fault != '\0';
	server->stdin_fd = -1;
	server->wanted_us = loop_now_us();
	server->provider.ops = &mcp_call_ops;
	server->provider.arg = server;
	server->provider.kind = PROVIDER_SERVER;
	server->provider.name = server->name;
	provider_register(&server->provider);
	TAILQ_INIT(&server->listings);
	TAILQ_INIT(&server->unsent);
	TAILQ_INIT(&server->sent);
	loop_timer(&server->work, mcp_server_work, server);
	loop_timer(&server->watch, mcp_session_watch, server);
	TAILQ_INSERT_TAIL(&mcp_servers, server, entry);
}

int
mcp_frontend_imsg(void *arg, struct imsg *imsg)
{
	struct mcp_notice notice;
	struct mcp_server *server;
	int fd;

	if (imsg_get_data(imsg, &notice, sizeof(notice)) == -1)
		return (-1);
	if (notice.kind == NOTICE_DECLARE) {
		mcp_server_declare(imsg->hdr.id, &notice);
		return (0);
	}
	TAILQ_FOREACH(server, &mcp_servers, entry)
		if (server->id == imsg->hdr.id)
			break;
	if (server == NULL)
		return (-1);

	switch (notice.kind) {
	case NOTICE_RETIRE:
		/* It finishes the calls that it has, but is not restarted. */
		server->retired = 1;
		provider_unregister(&server->provider);
		if (server->session.phase == PHASE_DOWN) {
			server->failed = 1;
			(void)strlcpy(server->fault, "a reload has replaced it",
			    sizeof(server->fault));
		}
		TAILQ_REMOVE(&mcp_servers, server, entry);
		TAILQ_INSERT_TAIL(&retired, server, entry);
		loop_soon(&server->work);
		return (0);
	case NOTICE_STDIN:
		server->stdin_fd = imsg_get_fd(imsg);
		return (0);
	case NOTICE_STDOUT:
		if (server->session.phase != PHASE_DOWN)
			mcp_session_finish(server);
		server->life = notice.life;
		if (server->stdin_fd != -1 && imsg->fd != -1)
			mcp_session_begin(server, imsg_get_fd(imsg),
			    server->stdin_fd);
		else {
			if ((fd = server->stdin_fd) != -1)
				close(fd);
			mcp_server_fail(server, "cannot start it: %s",
			    *notice.fault != '\0' ? notice.fault :
						    "out of descriptors");
		}
		server->stdin_fd = -1;
		return (0);
	default:
		return (-1);
	}
}
