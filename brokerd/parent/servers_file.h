#ifndef MCP_FILE_H
#define MCP_FILE_H

#include <bsd/sys/queue.h>

#include "buf.h"
#include "mcp_wire.h"

/*
 * A recipe tells a keeper or a bridge all that it knows.  It is a run of C
 * strings, each of which starts with one of these.
 */
enum mcp_tag {
	TAG_NAME = 'n',
	TAG_USER = 'U',	   /* whom to become; absent to stay as it is */
	TAG_MESSAGE = 'm', /* the limit, in bytes */
	TAG_LABEL = 'l',   /* the command as written, which holds no secret */
	TAG_ARGUMENT = 'a',
	TAG_VARIABLE = 'e', /* NAME=value; the last of a name holds */
	TAG_DIRECTORY = 'd',
	TAG_URL = 'u',
	TAG_HEADER = 'h', /* name:value */
	TAG_SECRET = 's'  /* to keep out of the log */
};

struct mcp_entry {
	TAILQ_ENTRY(mcp_entry) entry;
	char name[MCP_NAME_MAX];
	char fault[MCP_FAULT_MAX]; /* why it cannot be served, and the cure */
	struct buf recipe;
};
TAILQ_HEAD(mcp_entries, mcp_entry);

int mcp_file_parse(const char *, struct span, struct span,
    struct mcp_entries *);
void mcp_file_add(struct buf *, enum mcp_tag, const char *, ...)
    PRINTFLIKE(3, 4);
const char *mcp_file_next(struct span, enum mcp_tag, const char *);
void mcp_file_mask(struct span, char *);
void mcp_file_free(struct mcp_entry *);

#endif
