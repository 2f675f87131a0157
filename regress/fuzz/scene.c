/*
 * The real frontend in this process, between a client, a launcher, executors
 * and a tool server "s" that an input plays.  Its steps are separated by "|":
 *
 *	cTEXT	the client sends it		q	the client's input ends
 *	sTEXT	the server sends this line	k	the server dies
 *	eTIDATA	the last executor to get a run sends a message: T is a letter
 *		of "types", I a digit for the id; a call's data is "NAME JSON"
 *	x	that executor dies
 *
 * All that the frontend writes must be JSON, no denied tool may be relayed, and
 * when the client has left nothing of it may remain.
 */

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "admin.h"
#include "frontend.h"
#include "fuzz.h"
#include "http.h"
#include "log.h"
#include "mcp.h"
#include "metrics.h"
#include "pool.h"
#include "rpc.h"
#include "run.h"
#include "scan.h"
#include "scene.h"
#ifdef WITH_MCP
#include "mcp_wire.h"
#endif

#define CONFIGURATION                                                   \
	"pool 1\nlimit runs 2\nlimit executors 3\nlimit queue 2\n"      \
	"limit calls 4\nlimit parallel 2\nlimit output 64\n"            \
	"limit header 1K\nallow origin \"https://a\"\n"                 \
	"client \"web\" token file \"unread\"\nallow tools { \"*\" }\n" \
	"deny tools { \"*delete*\" }\n"

/* From IMSG_READY to IMSG_NO_MEMORY. */
static const char types[] = "yodclwrem";

static struct player {
	int fd; /* 0 for a free place */
	uint32_t id;
} players[32], *last_to_run;

static struct imsgbuf launcher;
static int dead_process, client, server = -1;
static struct buf client_heard, server_heard;

/* The real one asks frontend_main, which never ran. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
uint64_t __wrap_engine_connection_limit(void);

uint64_t
__wrap_engine_connection_limit(void)
{
	return (1);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void
scene_pair(int *ours, int *theirs)
{
	int pair[2];

	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
	*ours = pair[0];
	*theirs = pair[1];
}

/* Frees the bytes.  The frontend may have hung up, which is its right. */
static void
scene_write(int fd, struct buf *bytes)
{
	(void)send(fd, buf_peek(bytes).p, buf_len(bytes), MSG_NOSIGNAL);
	buf_free(bytes);
}

/* Returns how much came, or -1 if nothing more will. */
static ssize_t
scene_read(int fd, struct buf *heard)
{
	static char data[65536];
	ssize_t len = read(fd, data, sizeof(data));

	if (len <= 0)
		return (len == -1 && errno == EAGAIN ? 0 : -1);
	if (heard != NULL)
		buf_add(heard, data, len);
	return (len);
}

static void
scene_say(struct player *player, int type, uint32_t id, struct span data)
{
	struct imsgbuf ibuf;
	struct span parts[3] = { data };
	uint32_t len;

	if (type == IMSG_CALL) {
		fuzz_split(&data, ' ', &parts[1]);
		len = parts[1].len;
		parts[0] = (struct span){ (char *)&len, sizeof(len) };
		parts[2] = data;
	}
	imsgbuf_init(&ibuf, player->fd);
	REQUIRE(imsg_composev(&ibuf, type, id, -1, parts, nitems(parts)) == 0);
	scene_write(player->fd, &ibuf.w);
}

static void
scene_spawn(uint32_t id)
{
	struct player *player = players;
	int32_t pid = 1;
	int theirs;

	while (player->fd != 0)
		REQUIRE(++player < players + nitems(players));
	player->id = id;
	scene_pair(&player->fd, &theirs);
	imsg_compose(&launcher, IMSG_PIDFD, id, dup(dead_process), &pid,
	    sizeof(pid));
	imsg_compose(&launcher, IMSG_SOCKET, id, theirs, NULL, 0);
	scene_say(player, IMSG_READY, 0, SPAN(""));
}

static void
scene_bury(struct player *player)
{
	const struct exit_report report = { .status = SIGKILL };

	imsg_compose(&launcher, IMSG_EXITED, player->id, -1, &report,
	    sizeof(report));
	close(player->fd);
	player->fd = 0;
	if (player == last_to_run)
		last_to_run = NULL;
}

/* Lets everyone talk until nobody has more to say. */
static void
scene_settle(void)
{
	struct player *player;
	struct imsg imsg;
	ssize_t len;
	int busy;

	do {
		REQUIRE(imsgbuf_write(&launcher) == 0);
		REQUIRE(event_base_loop(loop, EVLOOP_NONBLOCK) != -1);
		busy = imsgbuf_read(&launcher) == 1;
		while (imsg_get(&launcher, &imsg) == 1)
			if (imsg.hdr.type == IMSG_SPAWN)
				scene_spawn(imsg.hdr.id);
		for (player = players; player < players + nitems(players);
		     player++) {
			if (player->fd == 0 ||
			    (len = scene_read(player->fd, NULL)) == 0)
				continue;
			busy = 1;
			if (len == -1)
				scene_bury(player);
			else
				last_to_run = player;
		}
		busy |= client != -1 && scene_read(client, &client_heard) > 0;
		busy |= server != -1 && scene_read(server, &server_heard) > 0;
	} while (busy);
}

static void
scene_init(void)
{
	int ours, theirs;
	pid_t pid;

	/* The frontend kills by pidfd, and here has nobody to kill. */
	if ((pid = fork()) == 0)
		_exit(0);
	REQUIRE((dead_process = syscall(SYS_pidfd_open, pid, 0)) != -1);
	REQUIRE(waitpid(pid, NULL, 0) == pid);
	REQUIRE(signal(SIGPIPE, SIG_IGN) != SIG_ERR);

	REQUIRE((conf = config_new(MODE_DAEMON)) != NULL);
	REQUIRE(parse_config(conf, "scene", 1, SPAN(CONFIGURATION)) == 0);
	conf->clients[0].limits = conf->limits;
	SHA256((const unsigned char *)"token", strlen("token"),
	    conf->clients[0].token_digest);
	loop_init(0);
	{
		struct buf b = { 0 };
		config_policy(conf, &b);
		engine_policy = policy_load(buf_peek(&b));
		buf_free(&b);
	}
	admin_init();
	audit_init();
	audit_use(open("/dev/null", O_WRONLY), (struct audit_file){ 0 });
	run_init(frontend_sandbox_works);
	scene_pair(&ours, &theirs);
	imsgbuf_init(&launcher, ours);
	pool_launcher(theirs);
	pool_reload();
	pool_tend_soon();
}

#ifdef WITH_MCP
static void
scene_notice(int kind, int fd)
{
	const struct mcp_notice notice = { .kind = kind, .name = "s" };
	struct imsg imsg = { .data = { (const char *)&notice, sizeof(notice) },
		.fd = fd };

	REQUIRE(mcp_frontend_imsg(NULL, &imsg) == 0);
	imsg_free(&imsg);
}

static void
scene_start_server(void)
{
	int theirs;

	scene_pair(&server, &theirs);
	scene_notice(NOTICE_DECLARE, -1);
	scene_notice(NOTICE_STDIN, dup(theirs));
	scene_notice(NOTICE_STDOUT, theirs);
}

#define scene_retire_server() scene_notice(NOTICE_RETIRE, -1)
#else
#define scene_start_server() ((void)0)
#define scene_retire_server() ((void)0)
#endif

static void
scene_connect(enum scene_client kind)
{
	struct conn *conn;
	const char *why;
	int theirs;

	scene_pair(&client, &theirs);
	if (kind == CLIENT_MCP) {
		mcp_serve_stdio(theirs, theirs);
		return;
	}
	conn = conn_new(theirs, theirs, NULL,
	    kind == CLIENT_HTTP ? &http_transport : &framing_transport);
	REQUIRE(conn != NULL);
	if (kind == CLIENT_HTTP)
		return;
	conn->peer.credential.kind = BY_UID;
	REQUIRE(conn_admit(conn, &rpc_face, &why) == 0);
}

static void
scene_step(enum scene_client kind, struct span step)
{
	unsigned int actor = fuzz_byte(&step), type, id;
	struct buf bytes = { 0 };
	const char *letter;

	if (actor == 'c' || actor == 's') {
		if (actor == 'c' && kind == CLIENT_RPC)
			buf_printf(&bytes, "Content-Length: %zu\r\n\r\n",
			    step.len);
		buf_span(&bytes, step);
		if (actor == 's' || kind == CLIENT_MCP)
			buf_puts(&bytes, "\n");
		scene_write(actor == 'c' ? client : server, &bytes);
	} else if (actor == 'q' || actor == 'k')
		(void)shutdown(actor == 'q' ? client : server, SHUT_WR);
	else if (actor == 'x' && last_to_run != NULL)
		scene_bury(last_to_run);
	else if (actor == 'e' && last_to_run != NULL) {
		type = fuzz_byte(&step);
		if ((letter = memchr(types, type, sizeof(types) - 1)) != NULL)
			type = IMSG_READY + (letter - types);
		id = fuzz_byte(&step) - '0';
		scene_say(last_to_run, type, id, step);
	}
}

static void
scene_check_message(struct span message, const char *tool_member)
{
	static const char *const names[] = { "jsonrpc", "params", NULL };
	struct buf tool = { 0 };
	struct span m[2];

	REQUIRE(scan_split(&message, SCAN_ENVELOPE, names, m, NULL) == 0);
	REQUIRE(scan_equals(m[0], "2.0"));
	scan_text(scan_get(m[1], tool_member), &tool);
	REQUIRE(!fuzz_holds(buf_peek(&tool), "delete"));
	buf_free(&tool);
}

static void
scene_check(enum scene_client kind)
{
	struct span heard = buf_peek(&server_heard), line;
	const char *why;
	uint64_t length;
	size_t size;

	while (fuzz_split(&heard, '\n', &line))
		scene_check_message(line, "name");
	heard = buf_peek(&client_heard);
	if (kind == CLIENT_HTTP)
		REQUIRE(heard.len == 0 ||
		    fuzz_same(fuzz_take(&heard, 9), SPAN("HTTP/1.1 ")));
	else if (kind == CLIENT_MCP)
		while (fuzz_split(&heard, '\n', &line))
			scene_check_message(line, "tool");
	else
		while (heard.len > 0) {
			REQUIRE(
			    framing_parse(heard, &size, &length, &why) == 1);
			fuzz_take(&heard, size);
			scene_check_message(fuzz_take(&heard, length), "tool");
		}
}

void
scene_play(enum scene_client kind, struct span input)
{
	int with_server = fuzz_holds(input, "|s");
	struct span step;

	if (conf == NULL)
		scene_init();
	if (with_server)
		scene_start_server();
	scene_connect(kind);
	scene_settle();
	while (fuzz_split(&input, '|', &step)) {
		scene_step(kind, step);
		scene_settle();
	}
	scene_check(kind);

	close(client);
	client = -1;
	if (with_server)
		scene_retire_server();
	scene_settle();
	/* One whose input had ended is looked at only now and then. */
	conn_close_all();
	scene_settle();
	REQUIRE(conn_count() == 0 && TAILQ_EMPTY(&run_all) && pool_settled());
	REQUIRE(metrics.running == 0 && metrics.queued == 0);
	REQUIRE(metrics.executors == metrics.pool);
	if (server != -1) {
		REQUIRE(scene_read(server, NULL) == -1);
		close(server);
	}
	server = -1;
	buf_free(&client_heard);
	buf_free(&server_heard);
}
