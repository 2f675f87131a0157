/* A time zone's yearly rule, as the TZ variable of POSIX states it. */

#ifndef TZRULE_H
#define TZRULE_H

#include <stdint.h>

#include "buf.h"

#define TZRULE_OFFSET_MAX (26 * 3600) /* seconds either way; RFC 8536 */

/* How clocks are set. */
struct local_time {
	int32_t offset; /* seconds east of UTC */
	char name[8];	/* such as CET; empty if it has none */
};

struct tzrule_change {
	enum {
		TZRULE_WEEKDAY,	 /* Mm.w.d */
		TZRULE_NO_LEAP,	 /* Jn: from 1, and 29 February never counts */
		TZRULE_FROM_ZERO /* n */
	} form;
	int month, week, day;
	int32_t seconds; /* after midnight, on the clock that it ends */
};

struct tzrule {
	struct local_time standard, summer;
	int has_summer;
	struct tzrule_change start, end; /* of summer time */
};

/* Reads a text such as CET-1CEST,M3.5.0,M10.5.0/3.  Returns 0 or -1. */
int tzrule_parse(struct tzrule *rule, struct span text);

struct local_time tzrule_at(const struct tzrule *rule, int64_t utc);

#endif
