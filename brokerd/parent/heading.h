#ifndef HEADING_H
#define HEADING_H

#include "buf.h"

/* What a stored program's head comment says.  All zero is an empty one. */
struct heading {
	struct buf description;
	struct span input, output; /* checked JSON objects, or absent */
	int read_only;

	char fault[160]; /* after a failure */
	int line;

	struct buf comment; /* without its dashes; it holds the schemas */
};

int heading_read(struct heading *heading, struct span text);
void heading_free(struct heading *heading);

#endif
