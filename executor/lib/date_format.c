/*
 * Reads a date by a format.  The C library's strptime would take 31 February,
 * has no %f, and consults the time zone for %s.
 */

#include <ctype.h>

#include "calendar.h"
#include "cursor.h"
#include "date_format.h"

#define SPACES " \t\n\v\f\r"

enum part {
	PART_YEAR,
	PART_SHORT_YEAR,
	PART_MONTH,
	PART_DAY,
	PART_DAY_OF_YEAR,
	PART_HOUR,
	PART_SHORT_HOUR,
	PART_MINUTE,
	PART_SECOND,
	PART_AFTERNOON,
	PARTS
};

struct reading {
	struct span *text;
	struct date *date;
	int parts[PARTS]; /* or -1 */
	int is_epoch;
};

static const struct {
	char letters[3];
	enum part part;
	int fewest, most; /* digits */
} numbers[] = {
	{ "Y", PART_YEAR, 4, 4 },
	{ "y", PART_SHORT_YEAR, 2, 2 },
	{ "m", PART_MONTH, 1, 2 },
	{ "de", PART_DAY, 1, 2 },
	{ "j", PART_DAY_OF_YEAR, 1, 3 },
	{ "Hk", PART_HOUR, 1, 2 },
	{ "Il", PART_SHORT_HOUR, 1, 2 },
	{ "M", PART_MINUTE, 1, 2 },
	{ "S", PART_SECOND, 1, 2 },
};

static const struct {
	char letter;
	char format[21];
} shorthands[] = {
	{ 'c', "%a %b %e %H:%M:%S %Y" },
	{ 'D', "%m/%d/%y" },
	{ 'F', "%Y-%m-%d" },
	{ 'n', " " },
	{ 'r', "%I:%M:%S %p" },
	{ 'R', "%H:%M" },
	{ 't', " " },
	{ 'T', "%H:%M:%S" },
	{ 'x', "%m/%d/%y" },
	{ 'X', "%H:%M:%S" },
};

static const char *date_format_read(struct reading *r, struct span format);

static const char *
date_format_half(struct reading *r)
{
	int half = cursor_accept(r->text, "AaPp");

	if (half == 0 || !cursor_accept(r->text, "Mm"))
		return ("expected AM or PM");
	r->parts[PART_AFTERNOON] = tolower(half) == 'p';
	return (NULL);
}

static const char *
date_format_zone(struct reading *r)
{
	size_t before = r->text->len;
	const char *why;

	if ((why = date_take_zone(r->text, r->date)) != NULL)
		return (why);
	return (r->text->len == before ? "expected an offset or a zone" : NULL);
}

static const char *
date_format_convert(struct reading *r, char letter)
{
	size_t i;

	for (i = 0; letter != '\0' && i < nitems(numbers); i++) {
		if (strchr(numbers[i].letters, letter) == NULL)
			continue;
		cursor_skip(r->text, " ");
		r->parts[numbers[i].part] =
		    cursor_number(r->text, numbers[i].fewest, numbers[i].most);
		if (r->parts[numbers[i].part] != -1)
			return (NULL);
		return (letter == 'Y' ? "expected a year of four digits" :
					"expected a number");
	}
	for (i = 0; i < nitems(shorthands); i++)
		if (shorthands[i].letter == letter)
			return (date_format_read(r,
			    (struct span){ shorthands[i].format,
				strlen(shorthands[i].format) }));
	switch (letter) {
	case 'a':
	case 'A':
		if (date_take_weekday(r->text) == -1)
			return ("expected a weekday's English name");
		return (NULL);
	case 'b':
	case 'B':
	case 'h':
		if ((r->parts[PART_MONTH] = date_take_month(r->text)) == -1)
			return ("expected a month's English name");
		return (NULL);
	case 'f':
		if (cursor_digits(*r->text) == 0)
			return ("expected a fraction of a second");
		date_take_fraction(r->text, r->date);
		return (NULL);
	case 'p':
	case 'P':
		return (date_format_half(r));
	case 's':
		r->is_epoch = 1;
		return (date_take_epoch(r->text, r->date));
	case 'z':
	case 'Z':
		return (date_format_zone(r));
	case '%':
		return (cursor_accept(r->text, "%") ? NULL : "expected %");
	default:
		return (
		    "the format has a conversion that cannot be read; these "
		    "can: %Y %y %m %b %B %d %e %j %a %A %H %I %p %M %S %f "
		    "%z %Z %s %F %T");
	}
}

static const char *
date_format_read(struct reading *r, struct span format)
{
	const char *why;

	while (format.len > 0) {
		if (cursor_accept(&format, SPACES)) {
			cursor_skip(r->text, SPACES);
			continue;
		}
		if (cursor_accept(&format, "%")) {
			cursor_accept(&format, "-_0:");
			if (format.len == 0)
				return (
				    "the format ends inside a % conversion");
			if ((why = date_format_convert(r, *format.p)) != NULL)
				return (why);
		} else if (r->text->len > 0 && *r->text->p == *format.p)
			cursor_advance(r->text, 1);
		else
			return ("the text differs from the format");
		cursor_advance(&format, 1);
	}
	return (NULL);
}

static int
date_format_part(const struct reading *r, enum part part, int otherwise)
{
	return (r->parts[part] == -1 ? otherwise : r->parts[part]);
}

static const char *
date_format_day(const struct reading *r)
{
	int year = date_format_part(r, PART_YEAR, 1970);
	int two = r->parts[PART_SHORT_YEAR], day = r->parts[PART_DAY_OF_YEAR];

	if (two != -1)
		year = two + (two < 69 ? 2000 : 1900); /* as POSIX says */
	if (day == -1)
		return (date_set_day(r->date, year,
		    date_format_part(r, PART_MONTH, 1),
		    date_format_part(r, PART_DAY, 1)));
	if (day < 1 ||
	    calendar_days(year, 1, day) > calendar_days(year, 12, 31))
		return ("that year has no such day");
	r->date->seconds = calendar_days(year, 1, day) * CALENDAR_DAY;
	return (NULL);
}

static const char *
date_format_clock(const struct reading *r)
{
	int hour = date_format_part(r, PART_HOUR, 0);
	int afternoon = r->parts[PART_AFTERNOON];

	hour = date_format_part(r, PART_SHORT_HOUR, hour);
	/* "%H:%M %p" is a common slip, and must not lose the PM. */
	if (afternoon != -1 && hour >= 1 && hour <= 12)
		hour = hour % 12 + 12 * afternoon;
	else if (r->parts[PART_SHORT_HOUR] > 12)
		return ("%I is an hour from 1 to 12; use %H");
	return (
	    date_add_clock(r->date, hour, date_format_part(r, PART_MINUTE, 0),
		date_format_part(r, PART_SECOND, 0)));
}

const char *
date_format_parse(struct span *text, struct span format, struct date *date)
{
	struct reading r = { .text = text, .date = date };
	const char *why;
	size_t i;

	*date = (struct date){ 0 };
	*text = cursor_trim(*text);
	for (i = 0; i < PARTS; i++)
		r.parts[i] = -1;
	if ((why = date_format_read(&r, cursor_trim(format))) != NULL)
		return (why);
	if (text->len > 0)
		return ("the text goes on after the format ends");
	if (r.is_epoch) {
		*date = (struct date){ .seconds = date->seconds,
			.nanoseconds = date->nanoseconds,
			.has_offset = 1 };
		return (NULL);
	}
	if ((why = date_format_day(&r)) != NULL)
		return (why);
	return (date_format_clock(&r));
}
