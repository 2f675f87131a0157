/*
 * Reads dates as ISO 8601, mail, HTTP, git and asctime write them.  It needs no
 * Lua.
 */

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "calendar.h"
#include "cursor.h"
#include "date.h"

#define EPOCH_DIGITS 11

static const char date_unknown[] =
    "expected ISO 8601, such as 2025-01-31 or 2025-01-31T09:30:00+01:00; for "
    "another layout, give time.parse a format such as \"%d.%m.%Y %H:%M\"";

/* Takes a name or its first letters, at least 3.  Its place from 1, or -1. */
static int
date_take_name(struct span *text, const char names[][10], size_t count)
{
	size_t len = cursor_letters(*text), i;

	for (i = 0; len >= 3 && i < count; i++)
		if (strncasecmp(names[i], text->p, len) == 0) {
			cursor_advance(text, len);
			return (i + 1);
		}
	return (-1);
}

int
date_take_month(struct span *text)
{
	static const char months[][10] = { "January", "February", "March",
		"April", "May", "June", "July", "August", "September",
		"October", "November", "December" };

	return (date_take_name(text, months, nitems(months)));
}

int
date_take_weekday(struct span *text)
{
	static const char weekdays[][10] = { "Monday", "Tuesday", "Wednesday",
		"Thursday", "Friday", "Saturday", "Sunday" };

	return (date_take_name(text, weekdays, nitems(weekdays)));
}

void
date_take_fraction(struct span *text, struct date *date)
{
	int scale = 100000000, digit;

	date->nanoseconds = 0;
	for (; (digit = cursor_number(text, 1, 1)) != -1; scale /= 10)
		date->nanoseconds += digit * scale;
}

const char *
date_take_epoch(struct span *text, struct date *date)
{
	size_t digits = cursor_digits(*text);

	if (digits == 0 || digits > EPOCH_DIGITS)
		return ("expected seconds since 1970");
	for (date->seconds = 0; digits > 0; digits--)
		date->seconds = 10 * date->seconds + cursor_number(text, 1, 1);
	return (NULL);
}

const char *
date_set_day(struct date *date, int year, int month, int day)
{
	int64_t days;

	if (year == -1 || month == -1 || day == -1)
		return (date_unknown);
	if (month < 1 || month > 12)
		return ("there is no such month");
	days = calendar_days(year, month, day);
	if (day < 1 ||
	    days >= calendar_days(year + month / 12, month % 12 + 1, 1))
		return ("that month has no such day");
	date->seconds += days * CALENDAR_DAY;
	return (NULL);
}

/* 24:00 ends a day, and :60 is a leap second. */
const char *
date_add_clock(struct date *date, int hour, int minute, int second)
{
	if (minute > 59 || second > 60 || hour > 24 ||
	    (hour == 24 && minute + second + date->nanoseconds > 0))
		return ("there is no such time of day");
	date->seconds += 3600 * hour + 60 * minute + second;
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
date_week(struct span *text, int year, struct date *date)
{
	int week = cursor_number(text, 2, 2), day = 1;
	int64_t days;

	if (cursor_accept(text, "-") || cursor_digits(*text) > 0)
		day = cursor_number(text, 1, 1);
	if (week == -1 || day < 1 || day > 7)
		return (date_unknown);
	days = date_first_week(year) + 7 * (week - 1) + day - 1;
	if (week < 1 || days >= date_first_week(year + 1))
		return ("that year has no such week");
	date->seconds = days * CALENDAR_DAY;
	return (NULL);
}

/* 2025-01-31, 20250131, 2025/1/31, 2025-01 or 2025-W05. */
static const char *
date_year_first(struct span *text, struct date *date)
{
	int year = cursor_number(text, 4, 4), month, day = 1;
	char sep[2] = { cursor_accept(text, "-/."), '\0' };

	if (cursor_accept(text, "Ww"))
		return (date_week(text, year, date));
	month = cursor_number(text, sep[0] == '\0' ? 2 : 1, 2);
	if (sep[0] == '\0')
		day = cursor_number(text, 2, 2);
	else if (cursor_accept(text, sep))
		day = cursor_number(text, 1, 2);
	else if (sep[0] != '-' || text->len > 0)
		return (date_unknown);
	return (date_set_day(date, year, month, day));
}

static const char *
date_clock(struct span *text, struct date *date)
{
	int hour = cursor_number(text, 1, 2), minute = 0, second = 0, half;

	if (cursor_accept(text, ":") || cursor_digits(*text) > 0)
		minute = cursor_number(text, 2, 2);
	if (cursor_accept(text, ":") || cursor_digits(*text) > 0) {
		second = cursor_number(text, 2, 2);
		if (cursor_accept(text, ".,") && cursor_digits(*text) == 0)
			return (date_unknown);
		date_take_fraction(text, date);
	}
	if (hour == -1 || minute == -1 || second == -1)
		return (date_unknown);
	cursor_skip(text, " ");
	if (cursor_letters(*text) == 2 &&
	    (half = cursor_accept(text, "AaPp")) != 0) {
		if (!cursor_accept(text, "Mm") || hour < 1 || hour > 12)
			return (date_unknown);
		hour = hour % 12 + (tolower(half) == 'p' ? 12 : 0);
	}
	return (date_add_clock(date, hour, minute, second));
}

/* Takes a name such as Europe/Paris.  An abbreviation may mean several. */
static const char *
date_zone_name(struct span *text, struct date *date)
{
	struct span name = *text, rest = *text;

	while (
	    cursor_accept(&rest, "0123456789/_+-") || cursor_letters(rest) > 0)
		cursor_advance(&rest, cursor_letters(rest));
	name.len -= rest.len;
	if (memchr(name.p, '/', name.len) == NULL)
		return (
		    "a zone's abbreviation is ambiguous; give an offset such "
		    "as +01:00, or a name such as Europe/Paris");
	date->zone = name;
	cursor_advance(text, name.len);
	return (NULL);
}

/* Nothing, a zone's name, or Z, UTC or GMT and then perhaps +01:00. */
const char *
date_take_zone(struct span *text, struct date *date)
{
	static const char zones[][10] = { "UTC", "GMT" };
	int sign, hours, minutes = 0;

	if (date_take_name(text, zones, nitems(zones)) != -1 ||
	    (cursor_letters(*text) == 1 && cursor_accept(text, "Zz")))
		date->has_offset = 1;
	else if (cursor_letters(*text) > 0)
		return (date_zone_name(text, date));
	if ((sign = cursor_accept(text, "+-")) == 0)
		return (NULL);
	hours = cursor_number(text, 1, 2);
	if (cursor_accept(text, ":") || cursor_digits(*text) > 0)
		minutes = cursor_number(text, 2, 2);
	if (hours == -1 || minutes == -1)
		return (date_unknown);
	if (hours > 23 || minutes > 59)
		return ("there is no such offset from UTC");
	date->has_offset = 1;
	date->offset = (sign == '-' ? -60 : 60) * (60 * hours + minutes);
	return (NULL);
}

/* Mail adds the zone's name as a comment, Java in brackets, and Go bare. */
static int
date_is_zone_remark(struct span text)
{
	if (text.len > 1 && strchr("([", text.p[0]) != NULL)
		return (
		    text.p[text.len - 1] == ')' || text.p[text.len - 1] == ']');
	return (cursor_letters(text) == text.len && text.len <= 5);
}

/* The rest of a text, after its clock. */
static const char *
date_ending(struct span text, struct date *date)
{
	const char *why;

	cursor_skip(&text, " ");
	if ((why = date_take_zone(&text, date)) != NULL)
		return (why);
	if (text.len > 0 && cursor_letters(text) > 0)
		return (date_unknown);
	cursor_skip(&text, " ");
	if (text.len == 0 || (date->has_offset && date_is_zone_remark(text)))
		return (NULL);
	return (date_unknown);
}

/* After "Fri Jan 31 ": a clock, a year, and a zone before or after the year. */
static const char *
date_clock_then_year(struct span text, int month, int day, struct date *date)
{
	const char *why;

	if ((why = date_clock(&text, date)) != NULL)
		return (why);
	cursor_skip(&text, " ");
	if ((why = date_take_zone(&text, date)) != NULL)
		return (why);
	cursor_skip(&text, " ");
	why = date_set_day(date, cursor_number(&text, 4, 4), month, day);
	if (why != NULL)
		return (why);
	if (date->has_offset || date->zone.len > 0)
		return (text.len == 0 ? NULL : date_unknown);
	return (date_ending(text, date));
}

/* The rest of a text, after its day. */
static const char *
date_after_day(struct span text, struct date *date)
{
	const char *why;

	if (cursor_accept(&text, "Tt, :")) {
		cursor_skip(&text, " ");
		if (cursor_digits(text) == 0)
			return (date_unknown);
		if ((why = date_clock(&text, date)) != NULL)
			return (why);
	} else if (text.len > 0 && *text.p == '-' && text.len != 6)
		return (date_unknown); /* 2025-01-31-02 is no offset */
	return (date_ending(text, date));
}

/* "Fri, 31 Jan 2025", "31-Jan-2025", "January 31, 2025" or "Fri Jan 31". */
static const char *
date_in_words(struct span text, struct date *date)
{
	const char *why;
	int day, month;
	size_t digits;

	date_take_weekday(&text);
	cursor_skip(&text, ", ");
	day = cursor_number(&text, 1, 2);
	if (day != -1 && cursor_accept(&text, "/.-") && cursor_digits(text) > 0)
		return ("day and month could be either way round; give "
			"time.parse a format such as \"%d/%m/%Y\"");
	cursor_skip(&text, " ");
	month = date_take_month(&text);
	cursor_skip(&text, "./- ");
	if (day == -1 && cursor_digits(text) <= 2)
		day = cursor_number(&text, 1, 2);
	cursor_skip(&text, ", ");
	digits = cursor_digits(text);
	if (digits <= 2 && digits < text.len && text.p[digits] == ':')
		return (date_clock_then_year(text, month, day, date));
	why = date_set_day(date, cursor_number(&text, 4, 4), month, day);
	return (why != NULL ? why : date_after_day(text, date));
}

/* "1738312200 +0100", as git stores it. */
static const char *
date_raw(struct span text, struct date *date)
{
	static const char bare[] = "if it counts seconds, use tonumber";

	if (date_take_epoch(&text, date) != NULL || !cursor_accept(&text, " "))
		return (bare);
	if (date_take_zone(&text, date) != NULL || !date->has_offset ||
	    text.len > 0)
		return (bare);
	date->seconds += date->offset;
	return (NULL);
}

const char *
date_parse_offset(struct span text, int *offset)
{
	struct date date = { 0 };
	const char *why;

	if ((why = date_ending(text, &date)) != NULL)
		return (why == date_unknown ? "it is no offset" : why);
	if (date.zone.len > 0)
		return ("it is no offset");
	*offset = date.offset;
	return (NULL);
}

const char *
date_parse(struct span text, struct date *date)
{
	const char *why;
	size_t digits;

	*date = (struct date){ 0 };
	text = cursor_trim(text);
	digits = cursor_digits(text);
	if (digits > 8)
		return (date_raw(text, date));
	if (digits < 4)
		return (date_in_words(text, date));
	if ((why = date_year_first(&text, date)) != NULL)
		return (why);
	return (date_after_day(text, date));
}
