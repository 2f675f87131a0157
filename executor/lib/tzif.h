/* A time zone, from a TZif file or a fixed offset. */

#ifndef TZIF_H
#define TZIF_H

#include "tzrule.h"

/* It points into its file. */
struct tzif {
	const unsigned char *times, *indices, *types;
	struct span names;
	size_t count;	 /* of changes */
	size_t time_len; /* bytes of each time */
	int has_rule;
	struct tzrule rule;
};

/* Takes any bytes.  Returns NULL, or why they are refused. */
const char *tzif_open(struct tzif *zone, struct span file);
void tzif_fixed(struct tzif *zone, int32_t offset);

/* Times are seconds since 1970, within a million years of it. */
struct local_time tzif_at(const struct tzif *zone, int64_t utc);

/*
 * When clocks show a time.  If they show it twice, this is the first.  If they
 * skip it, it is read by the offset from before the change.
 */
int64_t tzif_to_utc(const struct tzif *zone, int64_t wall);

#endif
