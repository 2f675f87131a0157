/* The time module: instants as seconds since 1970, in UTC. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "args.h"
#include "calendar.h"
#include "date.h"
#include "modules.h"

/* The year 5138 in seconds, and 1973 in milliseconds. */
#define SECONDS_MAX 1e11

/* Pushes the instant that a number or a date's text gives. */
static lua_Number
time_push(lua_State *L, int arg)
{
	struct instant at;
	const char *why;

	if (lua_type(L, arg) == LUA_TNUMBER) {
		if (!isfinite(lua_tonumber(L, arg)))
			args_fail(L, "a time must be a finite number");
		if (fabs(lua_tonumber(L, arg)) >= SECONDS_MAX)
			args_fail(L,
			    "%s is too large for seconds; if it is "
			    "milliseconds, divide it by 1000",
			    luaL_tolstring(L, arg, NULL));
		lua_pushvalue(L, arg);
		return (lua_tonumber(L, -1));
	}
	if (lua_type(L, arg) != LUA_TSTRING)
		args_fail(L,
		    "expected epoch seconds or an ISO 8601 string, got %s",
		    args_kind(L, arg));
	if ((why = date_parse(args_text(L, arg), &at)) != NULL)
		args_fail(L, "cannot read %s as a time: %s",
		    args_sample(L, args_text(L, arg)), why);
	if (at.nanoseconds == 0)
		lua_pushinteger(L, at.seconds);
	else /* .999999999 must not round up into the next second */
		lua_pushnumber(L,
		    fmin((lua_Number)at.seconds + at.nanoseconds / 1e9,
			nextafter(at.seconds + 1, -INFINITY)));
	return (lua_tonumber(L, -1));
}

/* Splits the first argument, as seen from the offset that arg may give. */
static int
time_split(lua_State *L, int arg, struct tm *tm)
{
	const char *why;
	int offset = 0;

	if (!lua_isnoneornil(L, arg)) {
		if (lua_type(L, arg) != LUA_TSTRING)
			args_fail(L,
			    "an offset is a string such as \"+01:00\"");
		if ((why = date_parse_offset(args_text(L, arg), &offset)) !=
		    NULL)
			args_fail(L, "cannot read %s as an offset: %s",
			    args_sample(L, args_text(L, arg)), why);
	}
	calendar_split((int64_t)floor(time_push(L, 1)) + offset, tm);
	lua_pop(L, 1);
	return (offset);
}

static int
time_now(lua_State *L)
{
	struct timespec now;

	if (clock_gettime(CLOCK_REALTIME, &now) == -1)
		args_fail(L, "the clock cannot be read");
	lua_pushinteger(L, now.tv_sec);
	return (1);
}

static int
time_parse(lua_State *L)
{
	time_push(L, 1);
	return (1);
}

/* strftime would consult the time zone for %s, %z and %Z. */
static void
time_convert(lua_State *L, luaL_Buffer *out, const char *spec,
    const struct tm *tm, int offset)
{
	char text[64], letter = spec[strlen(spec) - 1];
	int minutes = abs(offset) / 60;

	if (letter == 's')
		snprintf(text, sizeof(text), "%.0f", floor(lua_tonumber(L, 4)));
	else if (letter == 'Z' && offset == 0)
		snprintf(text, sizeof(text), "UTC");
	else if (letter == 'z' || letter == 'Z')
		snprintf(text, sizeof(text), "%c%02d%s%02d",
		    offset < 0 ? '-' : '+', minutes / 60,
		    spec[1] == ':' ? ":" : "", minutes % 60);
	else if (spec[1] == ':' ||
	    strchr("aAbBcCdDeFgGhHIjklmMnprRStTuUVwWxXyY%", letter) == NULL ||
	    strftime(text, sizeof(text), spec, tm) == 0)
		args_fail(L, "%s is no conversion of strftime", spec);
	luaL_addstring(out, text);
}

static int
time_format(lua_State *L)
{
	struct span format;
	luaL_Buffer out;
	struct tm tm;
	char spec[4];
	size_t i, len;
	int offset;

	lua_settop(L, 3);
	/* os.date takes them the other way round. */
	if (lua_type(L, 1) == LUA_TSTRING &&
	    strchr(lua_tostring(L, 1), '%') != NULL) {
		lua_pushvalue(L, 1);
		lua_copy(L, 2, 1);
		lua_replace(L, 2);
	}
	offset = time_split(L, 3, &tm);
	time_push(L, 1);
	if (!lua_isnil(L, 2))
		format = args_text(L, 2);
	else
		format = offset == 0 ? SPAN("%FT%TZ") : SPAN("%FT%T%:z");
	if (memchr(format.p, '%', format.len) == NULL)
		args_fail(L,
		    "the format %s has no %%; write it as for strftime, "
		    "such as \"%%Y-%%m-%%d %%H:%%M:%%S\"",
		    args_sample(L, format));
	luaL_buffinit(L, &out);
	for (i = format.p[0] == '!'; i < format.len; i += len) {
		len = 1;
		if (format.p[i] != '%') {
			luaL_addchar(&out, format.p[i]);
			continue;
		}
		len = format.p[i + 1] == '-' || format.p[i + 1] == ':' ? 3 : 2;
		if (format.p[i + len - 1] == '\0')
			args_fail(L, "the format ends inside a %% conversion");
		memcpy(spec, format.p + i, len);
		spec[len] = '\0';
		time_convert(L, &out, spec, &tm, offset);
	}
	luaL_pushresult(&out);
	return (1);
}

static int
time_week(lua_State *L)
{
	char text[32];
	struct tm tm;

	time_split(L, 2, &tm);
	lua_pushlstring(L, text, strftime(text, sizeof(text), "%G-W%V", &tm));
	return (1);
}

static int
time_start_of(lua_State *L)
{
	enum {
		YEAR,
		QUARTER,
		MONTH,
		WEEK,
		DAY,
		HOUR,
		MINUTE
	};
	static const char *const units[] = { "year", "quarter", "month", "week",
		"day", "hour", "minute", NULL };
	const char *name =
	    lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
	struct tm tm;
	int64_t days;
	int unit = 0, offset;

	while (units[unit] != NULL && strcmp(units[unit], name) != 0)
		unit++;
	if (units[unit] == NULL)
		args_fail(L,
		    "the second argument must be \"minute\", \"hour\", "
		    "\"day\", \"week\", \"month\", \"quarter\" or \"year\"");
	offset = time_split(L, 3, &tm);
	if (unit <= QUARTER)
		tm.tm_mon -= tm.tm_mon % (unit == YEAR ? 12 : 3);
	days = calendar_days(tm.tm_year + 1900, tm.tm_mon + 1,
	    unit <= MONTH ? 1 : tm.tm_mday);
	if (unit == WEEK)
		days -= (tm.tm_wday + 6) % 7;
	lua_pushinteger(L,
	    days * CALENDAR_DAY + (unit >= HOUR ? 3600 * tm.tm_hour : 0) +
		(unit == MINUTE ? 60 * tm.tm_min : 0) - offset);
	return (1);
}

const luaL_Reg time_functions[] = {
	{ "format", time_format },
	{ "now", time_now },
	{ "parse", time_parse },
	{ "start_of", time_start_of },
	{ "week", time_week },
	{ NULL, NULL },
};
