/* Checks a request, and makes of it what an executor is sent.  Frontend. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frontend.h"
#include "job.h"
#include "mcp.h"
#include "scan.h"

static int
job_compare(const void *a, const void *b)
{
	return (strcmp(*(char *const *)a, *(char *const *)b));
}

/* Adds PART_TOOLS, and notes the names. */
static int
job_add_tools(struct run *run, struct span tools)
{
	char name[TOOL_NAME_MAX + 1];
	struct span tool, string;
	size_t count = 0;

	buf_puts(&run->parts, "[");
	while (scan_next(&tools, NULL, &tool)) {
		string = scan_kind(tool) == SCAN_OBJECT ?
		    scan_get(tool, "name") :
		    tool;
		if (scan_copy(string, name, sizeof(name)) == -1 ||
		    !call_name_valid((struct span){ name, strlen(name) }))
			return (-1);
		buf_add(&run->names, name, strlen(name) + 1);
		run->ntools++;
		/* A program's attempt is audited; a model is not told of it. */
		if (run->job.kind != JOB_EXECUTE &&
		    !client_may_call(run->conn->client, name, 0))
			continue;
		if (count++ > 0)
			buf_puts(&run->parts, ",");
		buf_span(&run->parts, tool);
	}
	buf_puts(&run->parts, "]");
	return (0);
}

static int
job_index_tools(struct run *run)
{
	char *name = run->names.data;
	size_t i;

	if (run->names.failed ||
	    (run->tools = calloc(run->ntools + 1, sizeof(char *))) == NULL)
		return (-1);
	for (i = 0; i < run->ntools; i++, name += strlen(name) + 1)
		run->tools[i] = name;
	qsort(run->tools, run->ntools, sizeof(char *), job_compare);
	return (0);
}

static void
job_end_part(struct run *run, enum job_part part, size_t *start)
{
	run->job.len[part] = buf_len(&run->parts) - *start;
	*start = buf_len(&run->parts);
}

/* Returns 0, or a JSON-RPC code and the reason. */
int
job_build(struct run *run, const struct run_request *request, const char **why)
{
	enum scan_kind tools = scan_kind(request->tools);
	enum scan_kind limits = scan_kind(request->limits);
	static char fault[256];
	size_t start = 0;

	*why = "params.limits must be an object";
	if (limits > SCAN_NULL && limits != SCAN_OBJECT)
		return (ERROR_PARAMS);
	*why = fault;
	if (limit_request(&run->conn->client->limits, request->limits,
		run->limits, fault, sizeof(fault)) == -1)
		return (ERROR_PARAMS);
	run->job = (struct job){ .memory = run->limits[LIMIT_MEMORY],
		.output = run->limits[LIMIT_OUTPUT],
		.message = conf->limits.value[LIMIT_MESSAGE],
		.parallel = run->limits[LIMIT_PARALLEL],
		.kind = request->kind,
		.only_servers = run->conn->face->tools == NULL };

	scan_text(request->text, &run->parts);
	job_end_part(run, PART_TEXT, &start);
	buf_span(&run->parts, request->input);
	job_end_part(run, PART_INPUT, &start);
	*why = "params.tools must be a list of names, or of objects with a "
	       "name; a name is 1 to 256 bytes with no control character";
	if (tools > SCAN_NULL &&
	    (tools != SCAN_ARRAY || job_add_tools(run, request->tools) == -1))
		return (ERROR_PARAMS);
	job_end_part(run, PART_TOOLS, &start);
	mcp_write_servers(&run->parts);
	job_end_part(run, PART_SERVERS, &start);

	*why = RUN_BROKER_MEMORY;
	if (run->parts.failed ||
	    (tools == SCAN_ARRAY && job_index_tools(run) == -1))
		return (ERROR_UNAVAILABLE);
	return (0);
}

/* The request's own word on a tool. */
int
job_lists_tool(const struct run *run, const char *name)
{
	return (run->tools == NULL ||
	    bsearch(&name, run->tools, run->ntools, sizeof(char *),
		job_compare) != NULL);
}

void
job_free(struct run *run)
{
	buf_free(&run->parts);
	buf_free(&run->names);
	free(run->tools);
}
