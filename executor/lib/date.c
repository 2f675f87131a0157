/* Reads dates as ISO 8601, mail and HTTP write them.  It needs no Lua. */

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "calendar.h"
#include "date.h"

static const char date_unknown[] =
    "expected ISO 8601, such as 2025-01-31 or 2025-01-31T09:30:00+01:00";

static const char date_months[][10] = { "January", "February", "March", "April",
	"May", "June", "July", "August", "September", "October", "November",
	"December" };
static const char date_weekdays[][10] = { "Monday", "Tuesday", "Wednesday",
	"Thursday", "Friday", "Saturday", "Sunday" };

/* Takes one of the characters and returns it, or returns 0. */
static int
date_accept(struct span *text, const char *any)
{
	if (text->len == 0 || *text->p == '\0' || strchr(any, *text->p) == NULL)
		return (0);
	text->len--;
	return (*text->p++);
}

static void
date_skip(struct span *text, const char *any)
{
	while (date_accept(text, any))
		continue;
}

static size_t
date_digits(struct span text)
{
	size_t n = 0;

	while (n < text.len && isdigit((unsigned char)text.p[n]))
		n++;
	return (n);
}

/* A number of so many digits, or -1. */
static int
date_number(struct span *text, int fewest, int most)
{
	int value = 0, n, digit;

	for (n = 0; n < most && (digit = date_accept(text, "0123456789")); n++)
		value = 10 * value + digit - '0';
	return (n < fewest ? -1 : value);
}

/* Takes a name or its first letters, at least 3.  Its place from 1, or -1. */
static int
date_name(struct span *text, const char names[][10], size_t count)
{
	size_t len = 0, i;

	while (len < text->len && isalpha((unsigned char)text->p[len]))
		len++;
	for (i = 0; len >= 3 && i < count; i++)
		if (strncasecmp(names[i], text->p, len) == 0) {
			text->p += len;
			text->len -= len;
			return (i + 1);
		}
	return (-1);
}

static const char *
date_check(int year, int month, int day, int64_t *days)
{
	if (year == -1 || month == -1 || day == -1)
		return (date_unknown);
	if (month < 1 || month > 12)
		return ("there is no such month");
	*days = calendar_days(year, month, day);
	if (day < 1 ||
	    *days >= calendar_days(year + month / 12, month % 12 + 1, 1))
		return ("that month has no such day");
	return (NULL);
}

/* The Monday of the week that holds 4 January. */
static int64_t
date_first_week(int year)
{
	int64_t days = calendar_days(year, 1, 4);

	return (days - calendar_weekday(days));
}

/* After "2025-W". */
static const char *
date_week(struct span *text, int year, int64_t *days)
{
	int week = date_number(text, 2, 2), day = 1;

	if (date_accept(text, "-") || date_digits(*text) > 0)
		day = date_number(text, 1, 1);
	if (week == -1 || day < 1 || day > 7)
		return (date_unknown);
	*days = date_first_week(year) + 7 * (week - 1) + day - 1;
	if (week < 1 || *days >= date_first_week(year + 1))
		return ("that year has no such week");
	return (NULL);
}

/* 2025-01-31, 20250131, 2025/1/31, 2025-01 or 2025-W05. */
static const char *
date_year_first(struct span *text, int64_t *days)
{
	int year = date_number(text, 4, 4), month, day = 1;
	char sep[2] = { date_accept(text, "-/."), '\0' };

	if (date_accept(text, "Ww"))
		return (date_week(text, year, days));
	month = date_number(text, sep[0] == '\0' ? 2 : 1, 2);
	if (sep[0] == '\0')
		day = date_number(text, 2, 2);
	else if (date_accept(text, sep))
		day = date_number(text, 1, 2);
	else if (sep[0] != '-' || text->len > 0)
		return (date_unknown);
	return (date_check(year, month, day, days));
}

/* "Fri, 31 Jan 2025", "31-Jan-2025" or "January 31, 2025". */
static const char *
date_in_words(struct span *text, int64_t *days)
{
	int day, month;

	date_name(text, date_weekdays, nitems(date_weekdays));
	date_skip(text, ", ");
	day = date_number(text, 1, 2);
	if (day != -1 && date_accept(text, "/.-") && date_digits(*text) > 0)
		return ("day and month could be either way round; "
			"rearrange it as 2025-01-31");
	date_skip(text, " ");
	month = date_name(text, date_months, nitems(date_months));
	date_skip(text, ".- ");
	if (day == -1 && date_digits(*text) <= 2)
		day = date_number(text, 1, 2);
	date_skip(text, ", ");
	return (date_check(date_number(text, 4, 4), month, day, days));
}

static const char *
date_clock(struct span *text, struct instant *at)
{
	int hour = date_number(text, 1, 2), minute = 0, second = 0;
	int scale = 100000000, digit, half;

	if (date_accept(text, ":") || date_digits(*text) > 0)
		minute = date_number(text, 2, 2);
	if (date_accept(text, ":") || date_digits(*text) > 0) {
		second = date_number(text, 2, 2);
		if (date_accept(text, ".,") && date_digits(*text) == 0)
			return (date_unknown);
		for (; (digit = date_number(text, 1, 1)) != -1; scale /= 10)
			at->nanoseconds += digit * scale;
	}
	if (hour == -1 || minute == -1 || second == -1)
		return (date_unknown);
	date_skip(text, " ");
	if ((half = date_accept(text, "AaPp"))) {
		if (!date_accept(text, "Mm") || hour < 1 || hour > 12)
			return (date_unknown);
		hour = hour % 12 + (tolower(half) == 'p' ? 12 : 0);
	}
	/* 24:00 ends a day, and :60 is a leap second. */
	if (minute > 59 || second > 60 || hour > 24 ||
	    (hour == 24 && minute + second + at->nanoseconds > 0))
		return ("there is no such time of day");
	at->seconds += 3600 * hour + 60 * minute + second;
	return (NULL);
}

/* Nothing, Z, UTC or GMT, then perhaps +01:00; in seconds east of UTC. */
const char *
date_parse_offset(struct span text, int *offset)
{
	static const char zones[][10] = { "UTC", "GMT" };
	int sign, hours = 0, minutes = 0;

	date_skip(&text, " ");
	if (date_name(&text, zones, nitems(zones)) == -1)
		date_accept(&text, "Zz");
	if ((sign = date_accept(&text, "+-"))) {
		hours = date_number(&text, 1, 2);
		if (date_accept(&text, ":") || date_digits(text) > 0)
			minutes = date_number(&text, 2, 2);
		date_skip(&text, " ");
		/* Mail adds the zone's name as a comment, and Java in []. */
		if (date_accept(&text, "([") && text.len > 0 &&
		    (text.p[text.len - 1] == ')' ||
			text.p[text.len - 1] == ']'))
			text.len = 0;
	}
	if (text.len > 0 && isalpha((unsigned char)*text.p))
		return ("zones have no names here; give an offset such as "
			"+01:00");
	if (text.len > 0 || hours == -1 || minutes == -1)
		return (date_unknown);
	if (hours > 23 || minutes > 59)
		return ("there is no such offset from UTC");
	*offset = (sign == '-' ? -60 : 60) * (60 * hours + minutes);
	return (NULL);
}

const char *
date_parse(struct span text, struct instant *at)
{
	const char *why;
	int64_t days;
	size_t digits;
	int offset;

	date_skip(&text, " \t\r\n");
	while (text.len > 0 && isspace((unsigned char)text.p[text.len - 1]))
		text.len--;
	if ((digits = date_digits(text)) > 8)
		return ("if it counts seconds, use tonumber");
	why = digits >= 4 ? date_year_first(&text, &days) :
			    date_in_words(&text, &days);
	if (why != NULL)
		return (why);
	*at = (struct instant){ days * CALENDAR_DAY, 0 };
	if (date_accept(&text, "Tt, ")) {
		date_skip(&text, " ");
		if (date_digits(text) == 0)
			return (date_unknown);
		if ((why = date_clock(&text, at)) != NULL)
			return (why);
	} else if (text.len > 0 && *text.p == '-' && text.len != 6)
		return (date_unknown); /* 2025-01-31-02 is no offset */
	if ((why = date_parse_offset(text, &offset)) != NULL)
		return (why);
	at->seconds -= offset;
	return (NULL);
}
