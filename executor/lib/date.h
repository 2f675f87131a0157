/* Dates as text. */

#ifndef DATE_H
#define DATE_H

#include <stdint.h>

#include "buf.h"

struct instant {
	int64_t seconds; /* since 1970, in UTC */
	int32_t nanoseconds;
};

/* These return NULL, or why the text is refused. */
const char *date_parse(struct span text, struct instant *at);
const char *date_parse_offset(struct span text, int *offset);

#endif
