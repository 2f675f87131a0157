/* brokerctl run: sends one program, and shows what comes of it. */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "ctl.h"
#include "proto.h"
#include "quote.h"
#include "scan.h"

#define READ_SIZE 65536

/* One of the program's two outputs, on its way to ours. */
static struct outlet {
	const char *name;
	FILE *file;
	int raw, mid_line;
	size_t received;
	struct buf unshown;
} outlets[OUTPUT_COUNT] = { { .name = "stdout" }, { .name = "stderr" } };

static const char *
ctl_run_name(const char *path)
{
	return (strcmp(path, "-") == 0 ? "standard input" : path);
}

/* The text of a file, which "bytes" then holds. */
static struct span
ctl_run_read(const char *path, struct buf *bytes)
{
	const char *name = ctl_run_name(path);
	struct span text;
	size_t i, line = 1;
	int fd, width;
	char *room;
	ssize_t n;

	fd = name == path ? open(path, O_RDONLY) : dup(STDIN_FILENO);
	do {
		if ((room = buf_reserve(bytes, READ_SIZE)) == NULL ||
		    fd == -1 || (n = read(fd, room, READ_SIZE)) == -1)
			ctl_text_die("%s: %s", name, strerror(errno));
		if ((bytes->wpos += n) > CTL_MESSAGE_MAX)
			ctl_text_die("%s: larger than any message may be (%dM)",
			    name, CTL_MESSAGE_MAX >> 20);
	} while (n > 0);
	close(fd);

	text = buf_skip_bom(buf_peek(bytes));
	if (text.len >= 2 &&
	    (memcmp(text.p, "\xff\xfe", 2) == 0 ||
		memcmp(text.p, "\xfe\xff", 2) == 0 ||
		(text.p[0] == '\0') != (text.p[1] == '\0')))
		ctl_text_die("%s: this is UTF-16; save it as UTF-8", name);
	for (i = 0; i < text.len; i += width) {
		if ((width = scan_utf8(text.p + i, text.len - i)) < 0)
			ctl_text_die("%s:%zu: byte 0x%02x is not UTF-8; "
				     "save the file as UTF-8 text",
			    name, line, (unsigned char)text.p[i]);
		line += text.p[i] == '\n';
	}
	return (text);
}

static void
ctl_run_add_code(struct buf *params, const char *path)
{
	struct buf bytes = { 0 };
	struct span code = ctl_run_read(path, &bytes);

	/* A first line of "#!" is a comment, as it is to lua(1). */
	buf_printf(params, "\"code\":\"%s",
	    code.len > 0 && code.p[0] == '#' ? "--" : "");
	quote_fit(params, code.p, code.len, SIZE_MAX);
	buf_puts(params, "\"");
	buf_free(&bytes);
}

static void
ctl_run_add_input(struct buf *params, const char *word)
{
	struct span input = { word, strlen(word) };
	struct scan_fault fault;
	struct buf bytes = { 0 };
	size_t i, line = 1;

	if (*word == '@')
		input = ctl_run_read(word + 1, &bytes);
	if (scan_check(&input, 0, &fault) == -1) {
		if (*word != '@')
			ctl_text_die("-i takes JSON or @file: %s at byte %zu",
			    fault.why, fault.offset);
		for (i = 0; i < fault.offset; i++)
			line += input.p[i] == '\n';
		ctl_text_die("%s:%zu: not JSON: %s", ctl_run_name(word + 1),
		    line, fault.why);
	}
	buf_puts(params, ",\"input\":");
	buf_span(params, input);
	buf_free(&bytes);
}

/* brokerd knows the names, and says which it does not. */
static void
ctl_run_add_limits(struct buf *params, const struct ctl_words *limits)
{
	const char *word, *digits;
	uint64_t value;
	size_t i;

	buf_puts(params, ",\"limits\":{");
	for (i = 0; i < limits->count; i++) {
		word = limits->word[i];
		if ((digits = strchr(word, '=')) == NULL ||
		    scan_uint((struct span){ digits + 1, strlen(digits + 1) },
			&value) == -1)
			ctl_text_die("-l %s: expected a limit and a whole "
				     "number, as in timeout_ms=5000",
			    word);
		buf_puts(params, i == 0 ? "" : ",");
		quote_text(params, word, digits - word);
		buf_printf(params, ":%" PRIu64, value);
	}
	buf_puts(params, "}");
}

static void
ctl_run_vet_tools(const struct ctl_words *tools)
{
	const char *word;
	size_t i, j, len;

	for (i = 0; i < tools->count; i++) {
		word = tools->word[i];
		len = strcspn(word, "=");
		if (len == 0 || word[len] == '\0' || word[len + 1] == '\0')
			ctl_text_die("-t %s: expected name=command", word);
		if (len > TOOL_NAME_MAX || !scan_is_utf8(word, len))
			ctl_text_die("-t: a name is at most %d bytes of UTF-8",
			    TOOL_NAME_MAX);
		for (j = 0; j < i; j++)
			if (strncmp(word, tools->word[j], len + 1) == 0)
				ctl_text_die("-t %.*s is given twice", (int)len,
				    word);
	}
}

static size_t
ctl_run_message_limit(struct ctl_link *link)
{
	struct span status = ctl_link_ask(link, "status", SPAN("{}"));
	uint64_t bytes;

	if (scan_uint(scan_get(scan_get(status, "limits"), "message_bytes"),
		&bytes) == -1 ||
	    bytes <= ENVELOPE_ROOM || bytes > CTL_MESSAGE_MAX)
		ctl_text_die("brokerd's status gives no message limit");
	return (bytes);
}

static int
ctl_run_has_servers(struct ctl_link *link, const struct ctl_options *options)
{
	struct ctl_message answer;
	struct span servers, first;

	if (options->servers != NULL)
		return (1);
	ctl_link_request(link, "tools", SPAN("{}"));
	if (ctl_link_wait(link, &answer) == -1)
		ctl_link_lost(link);
	/* They may have too many tools to list. */
	if (answer.result.p == NULL)
		return (ctl_link_code(&answer) != ERROR_METHOD);
	servers = scan_get(answer.result, "servers");
	return (scan_next(&servers, NULL, &first));
}

/* Shows a JSON string: the next part, or with "whole" all from the start. */
static void
ctl_run_show(struct outlet *outlet, struct span string, int whole)
{
	struct buf part = { 0 }, safe = { 0 };
	struct span text;

	scan_text(string, &part);
	if (whole)
		buf_drain(&part, outlet->received);
	outlet->received += buf_len(&part);
	buf_span(&outlet->unshown, ctl_text_held(&part));
	buf_free(&part);

	/* A last CR waits to see whether it is half of a line end. */
	text = ctl_text_held(&outlet->unshown);
	if (!whole && text.len > 0 && text.p[text.len - 1] == '\r')
		text.len--;
	if (text.len == 0)
		return;
	if (!outlet->raw)
		ctl_text_escape(&safe, text, 1);
	ctl_text_write(outlet->file, outlet->raw ? text : ctl_text_held(&safe));
	outlet->mid_line = text.p[text.len - 1] != '\n';
	buf_drain(&outlet->unshown, text.len);
	buf_free(&safe);
}

static void
ctl_run_end_line(struct outlet *outlet)
{
	if (outlet->mid_line)
		ctl_text_write(outlet->file, SPAN("\n"));
	outlet->mid_line = 0;
}

/* Before a message of our own, which should start a line. */
static void
ctl_run_interrupt(void)
{
	if (isatty(STDOUT_FILENO))
		ctl_run_end_line(&outlets[OUTPUT_STDOUT]);
	ctl_run_end_line(&outlets[OUTPUT_STDERR]);
}

/* Serves the run until its answer. */
static void
ctl_run_converse(struct ctl_link *link, struct ctl_message *message)
{
	struct span params;

	for (;;) {
		while (!ctl_link_next(link, message)) {
			ctl_tool_serve(link);
			if (ctl_link_transfer(link) == -1)
				ctl_link_lost(link);
		}
		params = message->params;
		if (message->method.p == NULL)
			return;
		if (scan_equals(message->method, "call_tool"))
			ctl_tool_call(link, message->id, params);
		else if (scan_equals(message->method, "$/cancelRequest"))
			ctl_tool_withdraw(scan_get(params, "id"));
		else if (scan_equals(message->method, "output"))
			ctl_run_show(&outlets[scan_equals(scan_get(params,
							      "stream"),
					 "stderr")],
			    scan_get(params, "text"), 0);
	}
}

/* Says which tools were called, since a second try would call them again. */
static void
ctl_run_report_calls(struct span calls)
{
	struct buf text = { 0 }, last = { 0 };
	struct span call, next, same;
	size_t times = 0;
	int more;

	for (more = scan_next(&calls, NULL, &next); more;) {
		call = next;
		more = scan_next(&calls, NULL, &next);
		same = (struct span){ next.p, more ? next.len : 0 };
		times++;
		if (same.len == call.len &&
		    memcmp(same.p, call.p, call.len) == 0)
			continue;
		buf_printf(&text, "%s (",
		    ctl_text_line(&last, scan_get(call, "tool")));
		if (times > 1)
			buf_printf(&text, "%zu times ", times);
		buf_printf(&text, "%s)%s",
		    ctl_text_line(&last, scan_get(call, "state")),
		    more ? ", " : "");
		times = 0;
	}
	if (buf_len(&text) > 0)
		ctl_text_warn("last tool calls: %s", ctl_text_string(&text));
	buf_free(&text);
	buf_free(&last);
}

/* "end" is the result or the error's data; "error" is either kind. */
static void
ctl_run_report(const char *path, struct span end, struct span error)
{
	struct span value = scan_get(end, "value");
	struct buf text = { 0 };
	uint64_t dropped;
	size_t i;

	for (i = 0; i < nitems(outlets); i++) {
		ctl_run_show(&outlets[i], scan_get(end, outlets[i].name), 1);
		buf_free(&outlets[i].unshown);
	}
	if (value.p != NULL) {
		ctl_run_end_line(&outlets[OUTPUT_STDOUT]);
		ctl_text_print(stdout, value);
	}
	for (i = 0; i < nitems(outlets); i++)
		if (scan_uint(scan_get(scan_get(end, "dropped"),
				  outlets[i].name),
			&dropped) == 0 &&
		    dropped > 0) {
			ctl_run_interrupt();
			ctl_text_warn("%" PRIu64 " bytes of %s were dropped; "
				      "raise 'limit output' to keep them",
			    dropped, outlets[i].name);
		}
	if (error.p == NULL)
		return;

	ctl_run_interrupt();
	buf_printf(&text, "brokerctl: %s: ", ctl_run_name(path));
	scan_text(scan_get(error, "message"), &text);
	buf_puts(&text, "\n");
	scan_text(scan_get(error, "traceback"), &text);
	ctl_text_print(stderr, ctl_text_held(&text));
	buf_free(&text);
	ctl_run_report_calls(scan_get(end, "calls"));
}

static enum ctl_exit
ctl_run_verdict(const struct ctl_message *answer)
{
	if (answer->result.p != NULL)
		return (scan_equals(scan_get(answer->result, "status"),
			    "completed") ?
			CTL_OK :
			CTL_FAILED);
	switch (ctl_link_code(answer)) {
	case ERROR_DIED:
	case ERROR_TIME:
	case ERROR_MEMORY:
	case ERROR_PROTOCOL:
		return (CTL_FAILED);
	default:
		return (CTL_TROUBLE);
	}
}

int
ctl_run(const struct ctl_options *options)
{
	struct ctl_message answer;
	struct buf params = { 0 };
	struct ctl_link link;
	enum ctl_exit verdict;

	outlets[OUTPUT_STDOUT].file = stdout;
	outlets[OUTPUT_STDOUT].raw = options->raw;
	outlets[OUTPUT_STDERR].file = stderr;
	if (options->input != NULL && strcmp(options->input, "@-") == 0 &&
	    strcmp(options->operand, "-") == 0)
		ctl_text_die("the program and its input cannot both come from "
			     "standard input");
	ctl_run_vet_tools(&options->tools);
	buf_printf(&params, "{\"stream\":%s,",
	    options->json ? "false" : "true");
	ctl_run_add_code(&params, options->operand);
	if (options->input != NULL)
		ctl_run_add_input(&params, options->input);
	ctl_run_add_limits(&params, &options->limits);

	if (options->socket != NULL)
		ctl_link_connect(&link, options->socket);
	else
		ctl_link_spawn(&link, options, STDERR_FILENO);
	ctl_tool_init(&options->tools, ctl_run_message_limit(&link));
	/* A list gives hints for a wrong name, but would shut out servers. */
	if (options->tools.count > 0 && !ctl_run_has_servers(&link, options)) {
		buf_puts(&params, ",\"tools\":");
		ctl_tool_names(&params);
	}
	buf_puts(&params, "}");
	ctl_link_request(&link, "execute", ctl_text_held(&params));
	buf_free(&params);

	ctl_run_converse(&link, &answer);
	if (answer.result.p == NULL && answer.error.p == NULL)
		ctl_text_die("brokerd's answer has no result and no error");
	if (options->json)
		ctl_text_print(stdout,
		    answer.result.p != NULL ? answer.result : answer.error);
	else if (answer.result.p != NULL)
		ctl_run_report(options->operand, answer.result,
		    scan_get(answer.result, "error"));
	else
		ctl_run_report(options->operand, scan_get(answer.error, "data"),
		    answer.error);
	verdict = ctl_run_verdict(&answer);
	ctl_link_close(&link);
	return (verdict);
}
