/* brokerctl: the commands that are one request and a table of its result. */

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "ctl.h"
#include "scan.h"

#define SUMMARY_MAX 100 /* bytes of a tool's description */

#define OPERATORS_ONLY "brokerd serves this to root and its own user alone"

/* Prints the result as JSON, or as the table that "tabulate" makes of it. */
static int
ctl_ask_show(struct ctl_link *link, const struct ctl_options *options,
    struct span result, void (*tabulate)(struct buf *, struct span))
{
	struct buf table = { 0 };

	if (options->json)
		buf_span(&table, result);
	else
		tabulate(&table, result);
	ctl_text_print(stdout, ctl_text_held(&table));
	buf_free(&table);
	ctl_link_close(link);
	return (CTL_OK);
}

static int
ctl_ask(const struct ctl_options *options, const char *method,
    struct span params, void (*tabulate)(struct buf *, struct span))
{
	struct ctl_link link;
	struct span result;

	ctl_link_connect(&link, options->socket);
	if ((result = ctl_link_ask(&link, method, params)).p == NULL)
		ctl_text_die("%s: " OPERATORS_ONLY, method);
	return (ctl_ask_show(&link, options, result, tabulate));
}

/* Adds a value, padded as printf pads, and a space. */
static void
ctl_ask_cell(struct buf *table, int width, struct span value)
{
	struct buf line = { 0 };

	if (scan_kind(value) <= SCAN_NULL)
		value = SPAN("\"-\"");
	else if (scan_kind(value) <= SCAN_TRUE)
		value = *value.p == 't' ? SPAN("\"yes\"") : SPAN("\"no\"");
	buf_printf(table, "%*s ", width, ctl_text_line(&line, value));
	buf_free(&line);
}

static void
ctl_ask_end_row(struct buf *table)
{
	while (buf_len(table) > 0 && table->data[table->wpos - 1] == ' ')
		table->wpos--;
	buf_puts(table, "\n");
}

/* Every member, so that a newer daemon's additions show too. */
static void
ctl_ask_members(struct buf *table, struct span object, int indent)
{
	struct span key, value;

	while (scan_next(&object, &key, &value)) {
		buf_printf(table, "%*s", indent, "");
		ctl_ask_cell(table, indent - 24, key);
		if (scan_kind(value) != SCAN_OBJECT || indent > 4)
			ctl_ask_cell(table, 0, value);
		ctl_ask_end_row(table);
		if (scan_kind(value) == SCAN_OBJECT && indent <= 4)
			ctl_ask_members(table, value, indent + 2);
	}
}

static void
ctl_ask_status_table(struct buf *table, struct span status)
{
	ctl_ask_members(table, status, 0);
}

int
ctl_ask_status(const struct ctl_options *options)
{
	return (ctl_ask(options, "status", SPAN("{}"), ctl_ask_status_table));
}

static void
ctl_ask_runs_table(struct buf *table, struct span result)
{
	static const struct {
		const char *member, *title;
		int width;
	} columns[] = {
		{ "run", "RUN", 8 },
		{ "state", "STATE", -7 },
		{ "pid", "PID", 7 },
		{ "wall_ms", "WALL_MS", 11 },
		{ "tool_calls", "CALLS", 6 },
		{ "open_calls", "OPEN", 4 },
		{ "client", "CLIENT", 0 },
	};
	struct span runs = scan_get(result, "runs"), run;
	uint64_t shown, total;
	size_t i;

	for (i = 0; i < nitems(columns); i++)
		buf_printf(table, "%*s ", columns[i].width, columns[i].title);
	ctl_ask_end_row(table);
	for (shown = 0; scan_next(&runs, NULL, &run); shown++) {
		for (i = 0; i < nitems(columns); i++)
			ctl_ask_cell(table, columns[i].width,
			    scan_get(run, columns[i].member));
		ctl_ask_end_row(table);
	}
	if (scan_uint(scan_get(result, "total"), &total) == 0 && total > shown)
		buf_printf(table, "and %" PRIu64 " more\n", total - shown);
}

int
ctl_ask_runs(const struct ctl_options *options)
{
	return (ctl_ask(options, "runs", SPAN("{}"), ctl_ask_runs_table));
}

static void
ctl_ask_killed(struct buf *table, struct span result)
{
	buf_puts(table, "cancelled\n");
}

int
ctl_ask_kill(const struct ctl_options *options)
{
	struct span word = { options->operand, strlen(options->operand) };
	struct buf params = { 0 };
	uint64_t run;
	int verdict;

	if (scan_uint(word, &run) == -1)
		ctl_text_die("kill: \"%s\" is not a number from brokerctl runs",
		    word.p);
	buf_printf(&params, "{\"run\":%" PRIu64 "}", run);
	verdict =
	    ctl_ask(options, "kill", ctl_text_held(&params), ctl_ask_killed);
	buf_free(&params);
	return (verdict);
}

static void
ctl_ask_reloaded(struct buf *table, struct span result)
{
	buf_puts(table, "reloaded\n");
}

int
ctl_ask_reload(const struct ctl_options *options)
{
	return (ctl_ask(options, "reload", SPAN("{}"), ctl_ask_reloaded));
}

/* The first line of a description, cut between characters. */
static void
ctl_ask_summary(struct buf *table, struct span description)
{
	struct buf whole = { 0 };
	const char *text;
	size_t len, cut;

	scan_text(description, &whole);
	text = ctl_text_string(&whole);
	text += strspn(text, " \t\r\n");
	len = strcspn(text, "\r\n");
	cut = len < SUMMARY_MAX ? len : SUMMARY_MAX;
	while ((text[cut] & 0xc0) == 0x80)
		cut--;
	ctl_text_escape(table, (struct span){ text, cut }, 0);
	buf_puts(table, cut < len ? "..." : "");
	buf_free(&whole);
}

static void
ctl_ask_tools_table(struct buf *table, struct span result)
{
	struct span servers = scan_get(result, "servers"), server, tools, tool;
	struct buf name = { 0 }, line = { 0 };
	int pad;

	while (scan_next(&servers, NULL, &server)) {
		buf_printf(table,
		    "%s: ", ctl_text_line(&name, scan_get(server, "name")));
		buf_puts(table,
		    ctl_text_line(&line, scan_get(server, "state")));
		if (*ctl_text_line(&line, scan_get(server, "error")) != '\0')
			buf_printf(table, ": %s", ctl_text_string(&line));
		ctl_ask_end_row(table);
		tools = scan_get(server, "tools");
		pad = buf_len(&name) < 32 ? 32 - buf_len(&name) : 0;
		while (scan_next(&tools, NULL, &tool)) {
			buf_printf(table, "  %s.", ctl_text_string(&name));
			ctl_ask_cell(table, -pad, scan_get(tool, "name"));
			ctl_ask_summary(table, scan_get(tool, "description"));
			ctl_ask_end_row(table);
		}
	}
	if (buf_len(table) == 0)
		buf_puts(table, "no tool servers are configured\n");
	buf_free(&name);
	buf_free(&line);
}

static int
ctl_ask_any_server(struct span result, const char *state)
{
	struct span servers = scan_get(result, "servers"), server;

	while (scan_next(&servers, NULL, &server))
		if (scan_equals(scan_get(server, "state"), state))
			return (1);
	return (0);
}

int
ctl_ask_tools(const struct ctl_options *options)
{
	struct ctl_link link;
	struct span result;
	int well;

	if (options->config != NULL || options->servers != NULL ||
	    options->lines.count > 0)
		ctl_link_spawn(&link, options, STDERR_FILENO);
	else
		ctl_link_connect(&link, options->socket);

	if ((result = ctl_link_ask(&link, "tools", SPAN("{}"))).p == NULL)
		ctl_text_die("tools: this brokerd was built without MCP");
	well = !ctl_ask_any_server(result, "failed") &&
	    !ctl_ask_any_server(result, "starting");
	ctl_ask_show(&link, options, result, ctl_ask_tools_table);
	return (well ? CTL_OK : CTL_FAILED);
}
