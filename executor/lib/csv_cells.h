#ifndef LIB_CELLS_H
#define LIB_CELLS_H

#include "buf.h"

#define CELLS_SEPARATORS ",;\t|" /* that are found without being named */

struct cells {
	struct span rest; /* empty when no row is left */
	size_t line;	  /* of the next cell, from 1 */
	char separator;
	int padded; /* spaces that start a cell are not part of it */
};

struct cell {
	struct span text; /* if quoted, its own quotes are still doubled */
	int quoted;
	int last; /* of its row */
};

/* These return NULL, or what is wrong at the line. */
const char *cells_open(struct cells *, struct span, char, size_t);
const char *cells_next(struct cells *, struct cell *);

size_t cells_unquote(struct span, char *);

#endif
