/* The Gregorian calendar.  It needs neither Lua nor the C library's zones. */

#include "calendar.h"

#define DAYS_IN_400_YEARS 146097
#define DAYS_BEFORE_1970 719468 /* from 1 March of the year 0 */

static int64_t
calendar_floor(int64_t value, int64_t divisor)
{
	return (value / divisor - (value % divisor < 0));
}

/* Days since 1970.  Years start in March here, so that a leap day is last. */
int64_t
calendar_days(int year, int month, int day)
{
	int64_t y = year - (month <= 2), m = (month + 9) % 12;

	return (365 * y + calendar_floor(y, 4) - calendar_floor(y, 100) +
	    calendar_floor(y, 400) + (153 * m + 2) / 5 + day - 1 -
	    DAYS_BEFORE_1970);
}

/* From 0, for Monday.  1970 began on a Thursday. */
int
calendar_weekday(int64_t days)
{
	return (days + 3 - 7 * calendar_floor(days + 3, 7));
}

/* As gmtime_r, for a year that fits an int. */
void
calendar_split(int64_t seconds, struct tm *tm)
{
	int64_t days = calendar_floor(seconds, CALENDAR_DAY);
	int year = 1972 + days * 400 / DAYS_IN_400_YEARS, month = 12;

	while (calendar_days(year, 1, 1) > days)
		year--;
	while (calendar_days(year, month, 1) > days)
		month--;
	seconds -= days * CALENDAR_DAY;
	*tm = (struct tm){ .tm_year = year - 1900,
		.tm_mon = month - 1,
		.tm_mday = days - calendar_days(year, month, 1) + 1,
		.tm_yday = days - calendar_days(year, 1, 1),
		.tm_wday = (calendar_weekday(days) + 1) % 7,
		.tm_hour = seconds / 3600,
		.tm_min = seconds / 60 % 60,
		.tm_sec = seconds % 60,
		.tm_zone = "UTC" };
}
