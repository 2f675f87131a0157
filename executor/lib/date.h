/* Dates as text.  Each reader returns NULL, or why the text is refused. */

#ifndef DATE_H
#define DATE_H

#include <stdint.h>

#include "buf.h"

struct date {
	int64_t seconds; /* since 1970, on the clock that the text shows */
	int32_t nanoseconds;
	int has_offset;
	int offset;	  /* of that clock, in seconds east of UTC */
	struct span zone; /* a name such as Europe/Paris; empty if none */
};

/* These read a whole text. */
const char *date_parse(struct span text, struct date *date);
const char *date_parse_offset(struct span text, int *offset);

/* These take their part from the start of a text. */
const char *date_take_zone(struct span *text, struct date *date);
int date_take_month(struct span *text);	  /* from 1, or -1 */
int date_take_weekday(struct span *text); /* from 1 for Monday, or -1 */
void date_take_fraction(struct span *text, struct date *date);
const char *date_take_epoch(struct span *text, struct date *date);

const char *date_set_day(struct date *date, int year, int month, int day);
const char *date_add_clock(struct date *date, int hour, int minute, int second);

#endif
