#ifndef LIB_DATE_H
#define LIB_DATE_H

#include <stdint.h>
#include <time.h>

#include "buf.h"

#define DATE_DAY 86400 /* seconds */

struct instant {
	int64_t seconds; /* since 1970, in UTC */
	int32_t nanoseconds;
};

/* These return NULL, or why the text is refused. */
const char *date_parse(struct span, struct instant *);
const char *date_parse_offset(struct span, int *);

int64_t date_days(int, int, int);
void date_split(int64_t, struct tm *);

#endif
