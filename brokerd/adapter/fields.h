#ifndef FIELDS_H
#define FIELDS_H

#include <bsd/sys/queue.h>

#include "buf.h"

/* A header.  Names match in any letter case. */
struct field {
	SLIST_ENTRY(field) entry;
	char *name;
	struct buf value; /* ends with a NUL */
};

/* All zero is an empty list. */
SLIST_HEAD(fields, field);

const char *fields_get(const struct fields *fields, const char *name);

/* Replaces a header, or with NULL removes it. */
void fields_set(struct fields *fields, const char *name, const char *value);

/* Takes a line of a response's head.  Repeated headers are joined. */
void fields_parse(struct fields *fields, struct span line);
void fields_copy(struct fields *to, const struct fields *from);
void fields_free(struct fields *fields);

#endif
