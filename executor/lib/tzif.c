/* Reads the files of the time zone database (RFC 8536), and copies nothing. */

#include <ctype.h>

#include "cursor.h"
#include "tzif.h"

#define HEADER_LEN 44
#define VERSION_AT 4
#define COUNTS_AT 20
#define TYPE_LEN \
	6 /* an offset, whether it is summer time, and a name's place */
#define TYPE_NAME_AT 5

static const char tzif_damaged[] = "its file is damaged";

struct counts {
	uint64_t is_utc, is_standard, leaps, times, types, names;
};

/* A signed number of 4 or 8 bytes. */
static int64_t
tzif_number(const unsigned char *p, size_t len)
{
	uint64_t value = p[0] >= 0x80 ? UINT64_MAX : 0;
	size_t i;

	for (i = 0; i < len; i++)
		value = value << 8 | p[i];
	return ((int64_t)value);
}

/* Takes a header, and returns the length of the data after it, or 0. */
static uint64_t
tzif_header(struct span *file, size_t time_len, struct counts *counts)
{
	const unsigned char *p = (const unsigned char *)file->p;
	uint64_t len;

	if (file->len < HEADER_LEN || memcmp(p, "TZif", 4) != 0)
		return (0);
	p += COUNTS_AT;
	counts->is_utc = (uint32_t)tzif_number(p, 4);
	counts->is_standard = (uint32_t)tzif_number(p + 4, 4);
	counts->leaps = (uint32_t)tzif_number(p + 8, 4);
	counts->times = (uint32_t)tzif_number(p + 12, 4);
	counts->types = (uint32_t)tzif_number(p + 16, 4);
	counts->names = (uint32_t)tzif_number(p + 20, 4);
	cursor_advance(file, HEADER_LEN);
	len = counts->times * (time_len + 1) + counts->types * TYPE_LEN +
	    counts->names + counts->leaps * (time_len + 4) +
	    counts->is_standard + counts->is_utc;
	return (counts->types == 0 || len > file->len ? 0 : len);
}

static int64_t
tzif_time(const struct tzif *zone, size_t i)
{
	return (tzif_number(zone->times + i * zone->time_len, zone->time_len));
}

static int
tzif_is_sound(const struct tzif *zone, size_t types)
{
	const unsigned char *type;
	int64_t offset;
	size_t i;

	for (i = 0; i < zone->count; i++) {
		if (zone->indices[i] >= types)
			return (0);
		if (i > 0 && tzif_time(zone, i) <= tzif_time(zone, i - 1))
			return (0);
	}
	for (i = 0; i < types; i++) {
		type = zone->types + i * TYPE_LEN;
		offset = tzif_number(type, 4);
		if (offset < -TZRULE_OFFSET_MAX || offset > TZRULE_OFFSET_MAX)
			return (0);
		if (type[TYPE_NAME_AT] >= zone->names.len)
			return (0);
	}
	return (1);
}

/* The rule stands between two newlines, and may be empty. */
static const char *
tzif_footer(struct tzif *zone, struct span rest)
{
	const char *end;

	if (!cursor_accept(&rest, "\n") ||
	    (end = memchr(rest.p, '\n', rest.len)) == NULL)
		return (tzif_damaged);
	rest.len = end - rest.p;
	zone->has_rule = rest.len > 0;
	if (zone->has_rule && tzrule_parse(&zone->rule, rest) == -1)
		return (tzif_damaged);
	return (NULL);
}

const char *
tzif_open(struct tzif *zone, struct span file)
{
	struct counts counts;
	uint64_t len;

	*zone = (struct tzif){ .time_len = 4 };
	if ((len = tzif_header(&file, zone->time_len, &counts)) == 0)
		return ("its file is not in the TZif format");
	/* From version 2 on, all is said again with longer times. */
	if (file.p[VERSION_AT - HEADER_LEN] != '\0') {
		cursor_advance(&file, len);
		zone->time_len = 8;
		if ((len = tzif_header(&file, zone->time_len, &counts)) == 0)
			return (tzif_damaged);
	}
	if (counts.leaps > 0)
		return ("it counts leap seconds, and epoch seconds do not");
	zone->count = counts.times;
	zone->times = (const unsigned char *)file.p;
	zone->indices = zone->times + zone->count * zone->time_len;
	zone->types = zone->indices + zone->count;
	zone->names.p = (const char *)zone->types + counts.types * TYPE_LEN;
	zone->names.len = counts.names;
	if (!tzif_is_sound(zone, counts.types))
		return (tzif_damaged);
	cursor_advance(&file, len);
	return (zone->time_len == 8 ? tzif_footer(zone, file) : NULL);
}

void
tzif_fixed(struct tzif *zone, int32_t offset)
{
	*zone = (struct tzif){ .has_rule = 1 };
	zone->rule.standard.offset = offset;
	if (offset == 0)
		memcpy(zone->rule.standard.name, "UTC", sizeof("UTC"));
}

static struct local_time
tzif_type(const struct tzif *zone, size_t index)
{
	const unsigned char *type = zone->types + index * TYPE_LEN;
	struct local_time local = { tzif_number(type, 4), "" };
	struct span name = zone->names;
	size_t i;

	cursor_advance(&name, type[TYPE_NAME_AT]);
	for (i = 0; i < name.len && i < sizeof(local.name) - 1; i++) {
		if (!isgraph((unsigned char)name.p[i]))
			break;
		local.name[i] = name.p[i];
	}
	return (local);
}

struct local_time
tzif_at(const struct tzif *zone, int64_t utc)
{
	size_t past = 0, end = zone->count, middle;

	while (past < end) {
		middle = past + (end - past) / 2;
		if (tzif_time(zone, middle) <= utc)
			past = middle + 1;
		else
			end = middle;
	}
	if (past == zone->count && zone->has_rule)
		return (tzrule_at(&zone->rule, utc));
	return (tzif_type(zone, past == 0 ? 0 : zone->indices[past - 1]));
}

int64_t
tzif_to_utc(const struct tzif *zone, int64_t wall)
{
	int32_t before = tzif_at(zone, wall - TZRULE_OFFSET_MAX).offset;
	int32_t after = tzif_at(zone, wall - before).offset;

	if (tzif_at(zone, wall - after).offset == after)
		return (wall - after);
	return (wall - before);
}
