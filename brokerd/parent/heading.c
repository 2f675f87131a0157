/*
 * Reads the comment at the head of a stored program.  Parent.
 *
 *	-- Refunds an order.
 *	-- input: {"type": "object", "required": ["id"]}
 *	-- output: {"type": "boolean"}
 *	-- read-only
 */

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "heading.h"
#include "scan.h"

#define LEVEL_MAX 16 /* of a long comment: the = between its brackets */

static int
heading_fail(struct heading *heading, const char *what, const char *detail)
{
	(void)snprintf(heading->fault, sizeof(heading->fault), "%s%s", what,
	    detail);
	return (-1);
}

static struct span
heading_skip(struct span text, size_t count)
{
	return ((struct span){ text.p + count, text.len - count });
}

static struct span
heading_trim(struct span text)
{
	while (text.len > 0 && isspace((unsigned char)*text.p))
		text = heading_skip(text, 1);
	while (text.len > 0 && isspace((unsigned char)text.p[text.len - 1]))
		text.len--;
	return (text);
}

/* Steps over a word, in any letter case, if the text starts with it. */
static int
heading_take(struct span *text, const char *word)
{
	size_t len = strlen(word);

	if (text->len < len || strncasecmp(text->p, word, len) != 0)
		return (0);
	*text = heading_skip(*text, len);
	return (1);
}

/* Takes the next line, and gives it without its end. */
static struct span
heading_next_line(struct span *rest)
{
	struct span line = { rest->p, 0 };

	while (line.len < rest->len && line.p[line.len] != '\n' &&
	    line.p[line.len] != '\r')
		line.len++;
	*rest = heading_skip(*rest, line.len);
	heading_take(rest, "\r");
	heading_take(rest, "\n");
	return (line);
}

/* How many line ends the first so many bytes hold. */
static int
heading_count_ends(struct span text, size_t len)
{
	struct span line;
	int count = 0;

	text.len = len;
	while (text.len > 0) {
		line = heading_next_line(&text);
		if (line.p + line.len != text.p)
			count++;
	}
	return (count);
}

/* If the text starts with a long comment, narrows it to the inside. */
static int
heading_enter_long_comment(struct span *text)
{
	char close[LEVEL_MAX + sizeof("]]")] = "]";
	struct span inside = *text;
	const char *end;
	size_t len = 1;

	if (!heading_take(&inside, "--["))
		return (0);
	while (len <= LEVEL_MAX && heading_take(&inside, "="))
		close[len++] = '=';
	close[len++] = ']';
	if (!heading_take(&inside, "[") ||
	    (end = memmem(inside.p, inside.len, close, len)) == NULL)
		return (0);
	*text = (struct span){ inside.p, end - inside.p };
	return (1);
}

/* A head comment is a long comment, or all the -- lines before the code. */
static void
heading_copy_comment(struct buf *comment, struct span text)
{
	struct span line;

	if (heading_enter_long_comment(&text)) {
		buf_span(comment, text);
		return;
	}
	while (text.len > 0) {
		line = heading_trim(heading_next_line(&text));
		if (line.len > 0 && !heading_take(&line, "--"))
			break;
		while (heading_take(&line, "-"))
			continue;
		buf_span(comment, line);
		buf_puts(comment, "\n");
	}
}

/*
 * Takes the JSON object that the text starts with, however many lines it has.
 */
static int
heading_take_schema(struct heading *heading, struct span *rest,
    struct span *schema)
{
	struct span json = *rest, after;
	struct scan_fault fault;

	if (schema->p != NULL)
		return (
		    heading_fail(heading, "this schema is given twice", ""));

	/* Where text follows a whole value, the fault is at the value's end. */
	if (scan_check(&json, 0, &fault) == -1) {
		json.len = fault.offset;
		if (scan_check(&json, 0, NULL) == -1) {
			heading->line +=
			    heading_count_ends(*rest, fault.offset);
			return (heading_fail(heading,
			    "the schema is not JSON: ", fault.why));
		}
	}
	if (scan_kind(json) != SCAN_OBJECT)
		return (
		    heading_fail(heading, "a schema must be an object", ""));
	after = heading_skip(*rest, json.p + json.len - rest->p);
	heading->line += heading_count_ends(*rest, after.p - rest->p);
	if (heading_trim(heading_next_line(&after)).len > 0)
		return (heading_fail(heading, "text follows the schema", ""));
	*schema = json;
	*rest = after;
	return (0);
}

static void
heading_describe(struct heading *heading, struct span line)
{
	if (line.len == 0)
		return;
	if (buf_len(&heading->description) > 0)
		buf_puts(&heading->description, "\n");
	buf_span(&heading->description, line);
}

/* Takes one line, or all the lines of a schema. */
static int
heading_take_entry(struct heading *heading, struct span *rest)
{
	struct span line = heading_trim(heading_next_line(rest)), word = line;
	const char *end = rest->p + rest->len;
	struct span *schema;

	if (heading_take(&word, "input:"))
		schema = &heading->input;
	else if (heading_take(&word, "output:"))
		schema = &heading->output;
	else {
		if (heading_take(&word, "read-only") && word.len == 0)
			heading->read_only = 1;
		else
			heading_describe(heading, line);
		return (0);
	}
	*rest = (struct span){ word.p, end - word.p };
	return (heading_take_schema(heading, rest, schema));
}

/* Returns -1 with the fault and its line. */
int
heading_read(struct heading *heading, struct span text)
{
	struct span rest = text, line;
	int first;

	for (heading->line = 1; text.len > 0; heading->line++) {
		line = heading_trim(heading_next_line(&rest));
		if (line.len > 0 && !heading_take(&line, "#!"))
			break;
		text = rest;
	}
	first = heading->line;
	heading_copy_comment(&heading->comment, heading_trim(text));
	for (rest = buf_peek(&heading->comment); rest.len > 0; heading->line++)
		if (heading_take_entry(heading, &rest) == -1)
			return (-1);
	heading->line = first;
	if (heading->comment.failed || heading->description.failed)
		return (heading_fail(heading, "out of memory", ""));
	if (buf_len(&heading->description) == 0)
		return (heading_fail(heading,
		    "a program must start with a comment that describes it",
		    ""));
	return (0);
}

void
heading_free(struct heading *heading)
{
	buf_free(&heading->description);
	buf_free(&heading->comment);
}
