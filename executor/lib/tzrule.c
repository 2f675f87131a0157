/* The rule at the end of a TZif file, for all times after its last change. */

#include "calendar.h"
#include "cursor.h"
#include "tzrule.h"

#define NAME_CHARACTERS \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+-"

/* CET, or <+0530>. */
static int
tzrule_name(struct span *text, struct local_time *local)
{
	int quoted = cursor_accept(text, "<");
	const char *name = text->p;
	size_t len;

	if (quoted)
		cursor_skip(text, NAME_CHARACTERS);
	else
		cursor_advance(text, cursor_letters(*text));
	len = text->p - name;
	if (len == 0 || len >= sizeof(local->name))
		return (-1);
	memcpy(local->name, name, len);
	local->name[len] = '\0';
	return (quoted && !cursor_accept(text, ">") ? -1 : 0);
}

/* [+-]hh[:mm[:ss]] */
static int
tzrule_time(struct span *text, int most_hours, int32_t *seconds)
{
	int sign = cursor_accept(text, "+-");
	int hours = cursor_number(text, 1, 3), minutes = 0, rest = 0;

	if (cursor_accept(text, ":"))
		minutes = cursor_number(text, 1, 2);
	if (cursor_accept(text, ":"))
		rest = cursor_number(text, 1, 2);
	if (hours == -1 || minutes == -1 || rest == -1)
		return (-1);
	if (hours > most_hours || minutes > 59 || rest > 59)
		return (-1);
	*seconds = 3600 * hours + 60 * minutes + rest;
	if (sign == '-')
		*seconds = -*seconds;
	return (0);
}

/* The text counts west of UTC. */
static int
tzrule_offset(struct span *text, struct local_time *local)
{
	if (tzrule_time(text, 24, &local->offset) == -1)
		return (-1);
	local->offset = -local->offset;
	return (0);
}

static int
tzrule_day(struct span *text, struct tzrule_change *change)
{
	if (cursor_accept(text, "J")) {
		change->form = TZRULE_NO_LEAP;
		change->day = cursor_number(text, 1, 3);
		return (change->day >= 1 && change->day <= 365 ? 0 : -1);
	}
	if (!cursor_accept(text, "M")) {
		change->form = TZRULE_FROM_ZERO;
		change->day = cursor_number(text, 1, 3);
		return (change->day >= 0 && change->day <= 365 ? 0 : -1);
	}
	change->form = TZRULE_WEEKDAY;
	change->month = cursor_number(text, 1, 2);
	if (change->month < 1 || change->month > 12 ||
	    !cursor_accept(text, "."))
		return (-1);
	change->week = cursor_number(text, 1, 1);
	if (change->week < 1 || change->week > 5 || !cursor_accept(text, "."))
		return (-1);
	change->day = cursor_number(text, 1, 1);
	return (change->day >= 0 && change->day <= 6 ? 0 : -1);
}

static int
tzrule_change(struct span *text, struct tzrule_change *change)
{
	if (!cursor_accept(text, ",") || tzrule_day(text, change) == -1)
		return (-1);
	change->seconds = 2 * 3600;
	if (cursor_accept(text, "/"))
		return (tzrule_time(text, 167, &change->seconds));
	return (0);
}

int
tzrule_parse(struct tzrule *rule, struct span text)
{
	*rule = (struct tzrule){ 0 };
	if (tzrule_name(&text, &rule->standard) == -1 ||
	    tzrule_offset(&text, &rule->standard) == -1)
		return (-1);
	if (text.len == 0)
		return (0);
	rule->has_summer = 1;
	rule->summer.offset = rule->standard.offset + 3600;
	if (tzrule_name(&text, &rule->summer) == -1 || text.len == 0)
		return (-1);
	if (*text.p != ',' && tzrule_offset(&text, &rule->summer) == -1)
		return (-1);
	if (tzrule_change(&text, &rule->start) == -1 ||
	    tzrule_change(&text, &rule->end) == -1)
		return (-1);
	return (text.len == 0 ? 0 : -1);
}

/* The day of a change, counted from 1970.  Week 5 is a month's last. */
static int64_t
tzrule_day_in(const struct tzrule_change *change, int year)
{
	int64_t day, next_month;

	if (change->form == TZRULE_FROM_ZERO)
		return (calendar_days(year, 1, 1) + change->day);
	if (change->form == TZRULE_NO_LEAP && change->day < 60)
		return (calendar_days(year, 1, change->day));
	if (change->form == TZRULE_NO_LEAP)
		return (calendar_days(year, 3, 1) + change->day - 60);
	day = calendar_days(year, change->month, 1);
	next_month =
	    calendar_days(year + change->month / 12, change->month % 12 + 1, 1);
	/*
	 * The rule counts weekdays from Sunday, and the calendar from Monday.
	 */
	day += (change->day + 6 - calendar_weekday(day)) % 7;
	day += 7 * (change->week - 1);
	return (day >= next_month ? day - 7 : day);
}

/* When a change last took place, at or before a time. */
static int64_t
tzrule_last(const struct tzrule_change *change, int32_t offset, int64_t utc)
{
	struct tm tm;
	int64_t at;
	int year;

	calendar_split(utc, &tm);
	year = tm.tm_year + 1900 + 2;
	do {
		year--;
		at = tzrule_day_in(change, year) * CALENDAR_DAY;
		at += change->seconds - offset;
	} while (at > utc);
	return (at);
}

/* Summer time that ends as it starts again lasts all year. */
struct local_time
tzrule_at(const struct tzrule *rule, int64_t utc)
{
	if (!rule->has_summer)
		return (rule->standard);
	if (tzrule_last(&rule->start, rule->standard.offset, utc) >=
	    tzrule_last(&rule->end, rule->summer.offset, utc))
		return (rule->summer);
	return (rule->standard);
}
