/*
 * brokerctl check: starts a private brokerd, looks at a live executor from
 * outside, and sends programs that the walls must stop.
 */

#include <sys/mman.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ctl.h"
#include "landlock.h"
#include "proto.h"
#include "quote.h"
#include "scan.h"

#define LOG_KEPT 4096
#define REINSTALL "reinstall brokerd: these programs are not as they were built"
#define LOOK_AGAIN                                                            \
	"run the check as an ordinary user, or as root with CAP_SYS_PTRACE, " \
	"where /proc is this PID namespace's own"

enum state {
	HOLDS,
	UNKNOWN,
	FAILS
};

static const char *const state_names[] = { "holds", "unknown", "fails" };

struct finding {
	enum state state;
	struct buf why, cure;
};

/* The brokerd under examination. */
struct subject {
	struct ctl_link link;
	pid_t frontend, launcher, executor;
	uint64_t landlock_abi;
	int namespaces;
};

/* Keeps the first of the worst findings about a wall. */
static void PRINTFLIKE(4, 5) ctl_check_note(struct finding *finding,
    enum state state, const char *cure, const char *format, ...)
{
	va_list ap;

	if (state <= finding->state)
		return;
	buf_free(&finding->why);
	buf_free(&finding->cure);
	finding->state = state;
	buf_puts(&finding->cure, cure);
	va_start(ap, format);
	buf_vprintf(&finding->why, format, ap);
	va_end(ap);
}

/* Takes what a ctl_proc function returned.  Returns whether it saw. */
static int
ctl_check_saw(struct finding *finding, int result, pid_t pid, const char *file)
{
	if (pid == -1)
		ctl_check_note(finding, UNKNOWN, LOOK_AGAIN,
		    "brokerd's processes do not show in /proc");
	else if (result == -1)
		ctl_check_note(finding, UNKNOWN, LOOK_AGAIN,
		    "cannot read /proc/%d/%s: %s", pid, file, strerror(errno));
	return (pid != -1 && result != -1);
}

/* A figure that the kernel gives for the executor must lie within bounds. */
static void
ctl_check_figure(struct finding *finding, pid_t pid, const char *file,
    const char *label, uint64_t least, uint64_t most)
{
	int base = strncmp(label, "Cap", 3) == 0 ? 16 : 10;
	uint64_t figure = 0;

	if (ctl_check_saw(finding,
		ctl_proc_number(pid, file, label, base, &figure), pid, file) &&
	    (figure < least || figure > most))
		ctl_check_note(finding, FAILS, REINSTALL,
		    "/proc/%d/%s has the wrong figure%s%s", pid, file,
		    *label == '\0' ? "" : " for ", label);
}

/* Runs a program up to its answer or its first tool call. */
static struct ctl_message
ctl_check_execute(struct subject *subject, const char *code, const char *limits)
{
	struct ctl_message message;
	struct buf params = { 0 };

	buf_puts(&params, "{\"code\":");
	quote_string(&params, code);
	buf_printf(&params, ",\"limits\":{%s}}", limits);
	ctl_link_request(&subject->link, "execute", ctl_text_held(&params));
	buf_free(&params);
	if (ctl_link_wait(&subject->link, &message) == -1)
		ctl_link_lost(&subject->link);
	return (message);
}

/* A program that a limit must end, for this reason. */
static void
ctl_check_stopped(struct finding *finding, struct subject *subject,
    const char *code, const char *limits, const char *reason)
{
	struct span error = ctl_check_execute(subject, code, limits).error;
	struct buf line = { 0 };

	if (!scan_equals(scan_get(scan_get(error, "data"), "reason"), reason))
		ctl_check_note(finding, FAILS, REINSTALL,
		    "a program that passed its %s limit %s%s", reason,
		    error.p == NULL ? "ran to its end" : "got: ",
		    ctl_text_line(&line, scan_get(error, "message")));
	buf_free(&line);
}

static void
ctl_check_language(struct finding *finding, struct subject *subject)
{
	static const char code[] =
	    "local d, i, o = debug or {}, io or {}, os or {}\n"
	    "local function works(f, ...)\n"
	    "  local ok, result = pcall(f, ...) return ok and result or nil\n"
	    "end\n"
	    "local _, why = load('\\27Lua', 'x', 'b')\n"
	    "return next{ ['io.open'] = works(i.open, '/'),\n"
	    "  ['os.execute'] = works(o.execute),\n"
	    "  ['package.loadlib'] = package and package.loadlib,\n"
	    "  ['debug.getregistry'] = works(d.getregistry),\n"
	    "  ['string.dump'] = works(string.dump, works),\n"
	    "  bytecode = why:find('truncated') } or 'nothing'\n";
	struct ctl_message answer = ctl_check_execute(subject, code, "");
	struct span reached = scan_get(answer.result, "value");
	struct buf line = { 0 };

	if (reached.p == NULL)
		ctl_check_note(finding, UNKNOWN, REINSTALL,
		    "the test program failed: %s",
		    ctl_text_line(&line,
			scan_get(answer.error.p != NULL ?
				answer.error :
				scan_get(answer.result, "error"),
			    "message")));
	else if (!scan_equals(reached, "nothing"))
		ctl_check_note(finding, FAILS, REINSTALL,
		    "a program can use %s", ctl_text_line(&line, reached));
	buf_free(&line);
}

/* A container's filter is on every process, so count those beyond ours. */
static void
ctl_check_filter(struct finding *finding, pid_t pid)
{
	uint64_t ours = 0;

	if (ctl_check_saw(finding,
		ctl_proc_number(getpid(), "status", "Seccomp_filters:", 10,
		    &ours),
		getpid(), "status"))
		ctl_check_figure(finding, pid, "status",
		    "Seccomp_filters:", ours + 1, UINT32_MAX);
	ctl_check_figure(finding, pid, "status", "NoNewPrivs:", 1, 1);
}

static void
ctl_check_seccomp(struct finding *finding, struct subject *subject)
{
	ctl_check_filter(finding, subject->executor);
}

static void
ctl_check_frontend(struct finding *finding, struct subject *subject)
{
	ctl_check_filter(finding, subject->frontend);
	ctl_check_figure(finding, subject->frontend, "status", "Uid:", 1,
	    UINT32_MAX);
}

static void
ctl_check_namespaces(struct finding *finding, struct subject *subject)
{
	static const char *const kinds[] = { "ns/user", "ns/pid", "ns/net",
		"ns/ipc", "ns/mnt", "ns/uts", "ns/cgroup" };
	pid_t pid = subject->executor;
	size_t i;
	int n;

	if (!subject->namespaces) {
		ctl_check_note(finding, FAILS, "remove that line",
		    "the configuration says 'namespaces no'");
		return;
	}
	for (i = 0; i < nitems(kinds); i++)
		if (ctl_check_saw(finding, n = ctl_proc_shares(pid, kinds[i]),
			pid, kinds[i]) &&
		    n != 0)
			ctl_check_note(finding, FAILS, REINSTALL,
			    "an executor shares our %s", kinds[i]);
	if ((n = ctl_proc_entries(pid, "root")) == 0)
		n = ctl_proc_root_writable(pid);
	if (ctl_check_saw(finding, n, pid, "root") && n != 0)
		ctl_check_note(finding, FAILS, REINSTALL,
		    "an executor's root is not empty and read-only");
	ctl_check_figure(finding, pid, "status", "CapBnd:", 0, 0);
}

static void
ctl_check_privileges(struct finding *finding, struct subject *subject)
{
	struct buf environment = { 0 };
	pid_t pid = subject->executor;
	int n;

	ctl_check_figure(finding, pid, "status", "Uid:", 1, UINT32_MAX);
	ctl_check_figure(finding, pid, "status", "CapPrm:", 0, 0);
	ctl_check_figure(finding, pid, "status", "NSsid:", pid, pid);
	if (ctl_check_saw(finding, n = ctl_proc_entries(pid, "fd"), pid,
		"fd") &&
	    n != 1)
		ctl_check_note(finding, FAILS, REINSTALL,
		    "an executor holds %d descriptors", n);
	if (ctl_check_saw(finding, ctl_proc_read(pid, "environ", &environment),
		pid, "environ") &&
	    buf_len(&environment) > 0)
		ctl_check_note(finding, FAILS, REINSTALL,
		    "an executor has an environment");
	buf_free(&environment);
}

/* /proc does not show Landlock, so a child of ours tries the same rules. */
static void
ctl_check_landlock(struct finding *finding, struct subject *subject)
{
	static const char cure[] =
	    "boot Linux 5.13 or later with landlock in its lsm= list, and "
	    "let any container pass the landlock_* calls; brokerd runs "
	    "without this wall meanwhile";
	int status;
	pid_t pid;

	if (subject->landlock_abi == 0) {
		ctl_check_note(finding, FAILS, cure,
		    "the kernel does not offer Landlock");
		return;
	}
	if ((pid = fork()) == 0)
		_exit(landlock_deny_all(0) < 1 || open("/", O_RDONLY) != -1 ||
		    errno != EACCES);
	if (pid == -1 || waitpid(pid, &status, 0) == -1)
		ctl_text_die("cannot try Landlock: %s", strerror(errno));
	if (status != 0)
		ctl_check_note(finding, FAILS, cure,
		    "a process under Landlock could still open /");
}

static void
ctl_check_rlimits(struct finding *finding, struct subject *subject)
{
	static const struct {
		const char *label;
		uint64_t most;
	} limits[] = {
		{ "Max address space", INT64_MAX },
		{ "Max cpu time", INT64_MAX },
		{ "Max open files", CHANNEL_FD + 1 },
		{ "Max file size", 0 },
		{ "Max core file size", 0 },
	};
	size_t i;

	for (i = 0; i < nitems(limits); i++)
		ctl_check_figure(finding, subject->executor, "limits",
		    limits[i].label, 0, limits[i].most);
	ctl_check_figure(finding, subject->executor, "oom_score_adj", "", 1000,
	    1000);
}

static void
ctl_check_limits(struct finding *finding, struct subject *subject)
{
	static const char spin[] = "while os.clock() < 5 do end";
	struct span result;

	ctl_check_stopped(finding, subject, spin, "\"cpu_ms\":20", "cpu");
	ctl_check_stopped(finding, subject, spin, "\"timeout_ms\":20",
	    "timeout");
	ctl_check_stopped(finding, subject, "pcall(string.rep, 'x', 32 << 20)",
	    "\"memory_mb\":8", "memory");
	result = ctl_check_execute(subject, "print(('x'):rep(4096))",
	    "\"output_bytes\":1024")
		     .result;
	if (scan_get(result, "dropped").p == NULL)
		ctl_check_note(finding, FAILS, REINSTALL,
		    "output past its limit was not dropped");
}

/* clang-format off */
/* "look" sees an executor that waits for a tool; "try" sends programs. */
static const struct wall {
	const char	*name;
	void		(*look)(struct finding *, struct subject *);
	void		(*try)(struct finding *, struct subject *);
	const char	*seen;
} walls[] = {
	{ "language", NULL, ctl_check_language,
	  "a program reached no file, process, library or bytecode" },
	{ "seccomp", ctl_check_seccomp, NULL,
	  "the executor is under a filter of its own" },
	{ "namespaces", ctl_check_namespaces, NULL,
	  "all seven are new; the root is empty and read-only" },
	{ "landlock", ctl_check_landlock, NULL,
	  "in force in the executor; its rules refused to open /" },
	{ "limits", ctl_check_rlimits, ctl_check_limits,
	  "rlimits are set; CPU, time, memory and output were cut off" },
	{ "privileges", ctl_check_privileges, NULL,
	  "not root; no capability, terminal, environment or file" },
	{ "frontend", ctl_check_frontend, NULL,
	  "not root, and under a filter of its own" },
};
/* clang-format on */

static struct finding findings[nitems(walls)];

/* Returns -1 if brokerd does not start; "why" then has its last message. */
static int
ctl_check_start(struct subject *subject, const struct ctl_options *options,
    struct buf *why)
{
	char text[LOG_KEPT], *line;
	struct ctl_message answer;
	struct span sandbox;
	ssize_t len;
	int log;

	if ((log = memfd_create("log", MFD_CLOEXEC)) == -1)
		ctl_text_die("memfd_create: %s", strerror(errno));
	ctl_link_spawn(&subject->link, options, log);
	ctl_link_request(&subject->link, "status", SPAN("{}"));
	if (ctl_link_wait(&subject->link, &answer) == 0) {
		close(log);
		sandbox = scan_get(answer.result, "sandbox");
		subject->namespaces =
		    scan_kind(scan_get(sandbox, "namespaces")) == SCAN_TRUE;
		if (scan_uint(scan_get(sandbox, "landlock_abi"),
			&subject->landlock_abi) == -1)
			subject->landlock_abi = 0;
		return (0);
	}
	ctl_link_close(&subject->link);
	len = pread(log, text, sizeof(text) - 1, 0);
	close(log);
	text[len > 0 ? len - 1 : 0] = '\0';
	line = strrchr(text, '\n');
	buf_puts(why, line == NULL ? text : line + 1);
	return (-1);
}

/* The finding about the first wall that the text names, or NULL. */
static struct finding *
ctl_check_named(const char *text)
{
	size_t i;

	for (i = 0; i < nitems(walls); i++)
		if (strcasestr(text, walls[i].name) != NULL)
			return (&findings[i]);
	return (NULL);
}

/*
 * Takes the message of a brokerd that did not start, and the wall at fault if
 * that is known.  One from a child reads "step: error: cure" or "step; cure";
 * any other is about the configuration or the installation.
 */
static void
ctl_check_blame(const char *message, struct finding *finding)
{
	const size_t prefix = strlen("brokerd: launcher: ");
	const char *why = message + prefix, *cure, *colon;

	if (strncmp(message, "brokerd: launcher: ", prefix) != 0 &&
	    strncmp(message, "brokerd: frontend: ", prefix) != 0)
		ctl_text_die("%s", message);
	if (finding == NULL && (finding = ctl_check_named(why)) == NULL)
		ctl_text_die("%s", message);
	cure = strchrnul(why, ';');
	if ((colon = strchr(why, ':')) != NULL &&
	    (colon = strchr(colon + 1, ':')) != NULL && colon < cure)
		cure = colon;
	ctl_check_note(finding, FAILS, cure + strspn(cure, ":; "), "%.*s",
	    (int)(cure - why), why);
}

static void
ctl_check_examine(struct subject *subject)
{
	struct ctl_message message;
	struct buf answer = { 0 };
	size_t i;

	message = ctl_check_execute(subject, "call_tool('check')", "");
	if (!scan_equals(message.method, "call_tool"))
		ctl_text_die("a program could not call a tool: %.*s",
		    (int)message.error.len, message.error.p);
	subject->frontend = ctl_proc_child(subject->link.pid, "frontend");
	subject->launcher = ctl_proc_child(subject->link.pid, "launcher");
	subject->executor = ctl_proc_child(subject->launcher, "executor");
	for (i = 0; i < nitems(walls); i++)
		if (walls[i].look != NULL)
			walls[i].look(&findings[i], subject);

	buf_printf(&answer, "{\"id\":%.*s,\"result\":null}",
	    (int)message.id.len, message.id.p);
	ctl_link_send(&subject->link, &answer);
	if (ctl_link_wait(&subject->link, &message) == -1)
		ctl_link_lost(&subject->link);
	for (i = 0; i < nitems(walls); i++)
		if (walls[i].try != NULL)
			walls[i].try(&findings[i], subject);
	ctl_link_close(&subject->link);
}

static enum ctl_exit
ctl_check_report(int json)
{
	enum ctl_exit verdict = CTL_OK;
	struct finding *finding;
	struct buf out = { 0 };
	const char *why, *cure;
	size_t i;

	for (i = 0; i < nitems(walls); i++) {
		finding = &findings[i];
		why = finding->state == HOLDS ? walls[i].seen :
						ctl_text_string(&finding->why);
		cure = ctl_text_string(&finding->cure);
		if (finding->state != HOLDS)
			verdict = CTL_FAILED;
		if (!json) {
			buf_printf(&out, "%-11s %-8s %s\n", walls[i].name,
			    state_names[finding->state], why);
			if (*cure != '\0')
				buf_printf(&out, "%-11s %-8s %s\n", "",
				    "cure:", cure);
			continue;
		}
		buf_printf(&out,
		    "%c\"%s\":{\"state\":\"%s\",\"why\":", i == 0 ? '{' : ',',
		    walls[i].name, state_names[finding->state]);
		quote_string(&out, why);
		if (*cure != '\0') {
			buf_puts(&out, ",\"cure\":");
			quote_string(&out, cure);
		}
		buf_puts(&out, i + 1 < nitems(walls) ? "}" : "}}");
	}
	ctl_text_print(stdout, ctl_text_held(&out));
	buf_free(&out);
	return (verdict);
}

int
ctl_check(const struct ctl_options *given)
{
	static struct ctl_options options;
	static struct buf why[2];
	struct subject subject;
	const char *first;
	int started;
	size_t i;

	/* With no pool, the launcher's one child is the run that we hold. */
	options = *given;
	options.lines = (struct ctl_words){ 0 };
	for (i = 0; i < given->lines.count; i++)
		ctl_append(&options.lines, given->lines.word[i]);
	ctl_append(&options.lines, "pool 0");
	ctl_append(&options.lines, "allow tools { \"check\" }");
	if (ctl_check_start(&subject, &options, &why[0]) == 0) {
		ctl_check_examine(&subject);
		return (ctl_check_report(given->json));
	}

	ctl_append(&options.lines, "namespaces no");
	started = ctl_check_start(&subject, &options, &why[1]) == 0;
	first = ctl_text_string(&why[0]);
	if (!started)
		ctl_check_blame(ctl_text_string(&why[1]), NULL);
	if (started || strstr(first, "'namespaces no'") != NULL)
		ctl_check_blame(first, ctl_check_named("namespaces"));
	if (started)
		ctl_check_examine(&subject);
	for (i = 0; i < nitems(walls) && !started; i++)
		ctl_check_note(&findings[i], UNKNOWN, "",
		    "not tried, since brokerd does not start");
	return (ctl_check_report(given->json));
}
