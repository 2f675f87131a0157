/* Makes a server's list of tools as strict as the engine wants it. */

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>

#include <stdlib.h>

#include "adapter_proto.h"
#include "listing.h"
#include "name.h"
#include "quote.h"
#include "scan.h"
#include "writer.h"

/* A definition is wrapped a few times on its way to a client. */
#define DEPTH_MAX (SCAN_DEPTH - 8)

struct listed {
	RB_ENTRY(listed) by_name;
	STAILQ_ENTRY(listed) in_order;
	struct span definition;
	int read_only;
	char name[TOOL_NAME_MAX + 1];
};

struct listing {
	RB_HEAD(listed_tree, listed) by_name;
	STAILQ_HEAD(, listed) in_order;
	size_t count, left_out;
};

static int
listing_order(const struct listed *a, const struct listed *b)
{
	return (strcmp(a->name, b->name));
}

RB_GENERATE_INTERNAL(listed_tree, listed, by_name, listing_order,
    __attribute__((unused)) static)

static int
listing_is_too_deep(struct span rest)
{
	struct span token;
	enum scan_kind kind;
	int depth = 0;

	while ((kind = scan_token(&rest, &token)) != SCAN_ABSENT) {
		if (kind == SCAN_ARRAY || kind == SCAN_OBJECT)
			depth++;
		else if (kind == SCAN_CLOSE)
			depth--;
		if (depth > DEPTH_MAX)
			return (1);
	}
	return (0);
}

static int
listing_is_read_only(struct span definition)
{
	struct span annotations = scan_get(definition, "annotations");

	return (scan_kind(scan_get(annotations, "readOnlyHint")) == SCAN_TRUE);
}

/* Of two with one name the first stays, unless only the second may write. */
static const char *
listing_add(struct listing *listing, struct span definition)
{
	struct listed key = { .definition = definition }, *tool;
	struct span name = scan_get(definition, "name");

	if (scan_copy(name, key.name, sizeof(key.name)) == -1 ||
	    !name_is_valid((struct span){ key.name, strlen(key.name) }) ||
	    listing_is_too_deep(definition)) {
		listing->left_out++;
		return (NULL);
	}
	if ((tool = RB_FIND(listed_tree, &listing->by_name, &key)) != NULL) {
		if (!listing_is_read_only(definition) && tool->read_only) {
			tool->definition = definition;
			tool->read_only = 0;
		}
		return (NULL);
	}
	if (listing->count == ADAPTER_TOOLS_MAX)
		return ("it has more than 10000 tools");
	if ((tool = malloc(sizeof(*tool))) == NULL)
		return ("out of memory");
	*tool = key;
	tool->read_only = listing_is_read_only(definition);
	RB_INSERT(listed_tree, &listing->by_name, tool);
	STAILQ_INSERT_TAIL(&listing->in_order, tool, in_order);
	listing->count++;
	return (NULL);
}

static void
listing_write_instructions(struct buf *buf, struct span instructions)
{
	struct buf text = { 0 }, inside = { 0 };

	scan_text(instructions, &text);
	(void)quote_fit(&inside, buf_peek(&text).p, buf_len(&text),
	    ADAPTER_INSTRUCTIONS_MAX - 2);
	if (buf_len(&inside) > 0)
		writer_escaped(buf, "instructions", buf_peek(&inside));
	if (text.failed || inside.failed)
		buf->failed = 1;
	buf_free(&text);
	buf_free(&inside);
}

const char *
listing_write(struct buf *buf, struct span tools, struct span instructions,
    size_t *left_out)
{
	struct listing listing = { 0 };
	struct listed *tool, *next;
	struct span definition;
	const char *why = NULL;

	STAILQ_INIT(&listing.in_order);
	while (why == NULL && scan_next(&tools, NULL, &definition))
		why = listing_add(&listing, definition);
	*left_out = listing.left_out;

	writer_object(buf, NULL);
	writer_array(buf, "tools");
	STAILQ_FOREACH_SAFE(tool, &listing.in_order, in_order, next) {
		writer_compact(buf, NULL, tool->definition);
		free(tool);
	}
	writer_array_end(buf);
	listing_write_instructions(buf, instructions);
	writer_object_end(buf);
	return (buf->failed ? "out of memory" : why);
}
