/* The regular expressions of a JSON Schema. */

#ifndef PATTERN_H
#define PATTERN_H

#include "buf.h"

/* A pattern that is invalid, or too costly, fits nothing. */
int pattern_fits(struct span pattern, struct span text);

#endif
