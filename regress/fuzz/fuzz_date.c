/* The guest's reader of dates, against libc's calendar and its own output. */

#include <stdlib.h>
#include <time.h>

#include "calendar.h"
#include "date.h"
#include "date_format.h"
#include "fuzz.h"

void
fuzz_date(struct span input)
{
	struct date at, again;
	struct tm ours, theirs;
	char text[64];
	struct span written = { text, 0 };
	time_t seconds;
	int offset;

	if (date_parse_offset(input, &offset) == NULL)
		REQUIRE(abs(offset) < CALENDAR_DAY && offset % 60 == 0);
	if (date_parse(input, &at) != NULL)
		return;
	REQUIRE(at.nanoseconds >= 0 && at.nanoseconds < 1000000000);

	seconds = at.seconds;
	calendar_split(seconds, &ours);
	REQUIRE(gmtime_r(&seconds, &theirs) != NULL);
	REQUIRE(ours.tm_year == theirs.tm_year &&
	    ours.tm_mon == theirs.tm_mon && ours.tm_mday == theirs.tm_mday &&
	    ours.tm_yday == theirs.tm_yday && ours.tm_wday == theirs.tm_wday);
	REQUIRE(timegm(&ours) == seconds);

	if (theirs.tm_year + 1900 <= 1000 || theirs.tm_year + 1900 >= 9999)
		return;
	written.len = strftime(text, sizeof(text), "%G-W%V-%uT%TZ", &theirs);
	REQUIRE(
	    date_parse(written, &again) == NULL && again.seconds == seconds);
	written.len =
	    strftime(text, sizeof(text), "%a, %d %b %Y %T GMT", &theirs);
	REQUIRE(
	    date_parse(written, &again) == NULL && again.seconds == seconds);
	written.len = strftime(text, sizeof(text), "%a %b %e %T %Y", &theirs);
	REQUIRE(
	    date_parse(written, &again) == NULL && again.seconds == seconds);
	REQUIRE(date_format_parse(&written, SPAN("%c"), &again) == NULL);
	REQUIRE(again.seconds == seconds);
}
