#!/usr/bin/python3
"""The time module."""

# A case of a table is one line.
# ruff: noqa: E501

import random
import time
from datetime import UTC, datetime, timedelta, timezone

import atf
from guest import check, run, run_on


@atf.case
def spellings():
    same = [
        "2025-01-31T09:30:00Z",
        " 2025-01-31t09:30z\\r\\n",
        "2025-01-31 09:30:00.000",
        "2025-01-31 09:30:00 UTC",
        "2025-01-31T15:00:00+05:30",
        "2025-01-31 04:30:00-05",
        "2025-01-31 10:30:00 +0100",
        "2025-01-31T10:30+01:00[Europe/Paris]",
        "20250131T093000Z",
        "2025/1/31 9:30 am",
        "2025-W05-5T09:30",
        "Fri, 31 Jan 2025 09:30:00 GMT",
        "Fri, 31 Jan 2025 01:30:00 -0800 (PST)",
        "January 31, 2025 9:30 AM",
        "31-JAN-2025 09:30",
    ]
    check("\n".join(f'time.parse("{text}") --> 1738315800' for text in same))


@atf.case
def edges_and_refusals():
    check(r"""
    {time.parse("1970-01-02"), time.parse("1970-02"), time.parse("1970-W02"), time.parse(5)} --> [86400,2678400,345600,5]
    {time.parse("1970-01-01T00:00:01,25"), time.parse("1970-01-01T24:00"), time.parse("1970-01-01 12:00 AM")} --> [1.25,86400,0]
    time.format("2025-12-31T23:59:59.999999999Z") --> "2025-12-31T23:59:59Z"
    time.format(-0.5) --> "1969-12-31T23:59:59Z"
    time.format("2024-02-29", "%a %-d %B %Y %Z %z %s %%") --> "Thu 29 February 2024 UTC +0000 1709164800 %"
    time.format("!%Y-%m", 0) --> "1970-01"
    time.format(0, nil, "-03:30") --> "1969-12-31T20:30:00-03:30"
    time.format(time.start_of("2025-03-01T01:00Z", "month", "-05:00")) --> "2025-02-01T05:00:00Z"
    {time.week("2024-12-30"), time.week("2021-01-03")} --> ["2025-W01","2020-W53"]
    time.parse("2025-02-29") !-> no such day
    time.parse("2025-13-01") !-> no such month
    time.parse("2025-W53") !-> no such week
    time.parse("2025-01-01T24:01") !-> no such time
    time.parse("2025-01-01T10:00+25:00") !-> no such offset
    time.parse("2025-01-01 10:00 EST") !-> give an offset
    time.parse("01/02/2025") !-> either way round
    time.parse("2025-01-31-02") !-> expected ISO 8601
    time.parse("2025") !-> expected ISO 8601
    time.parse("") !-> expected ISO 8601
    time.parse("1738315800") !-> tonumber
    time.parse(nil) !-> got nil
    time.format() !-> got nil
    time.format(1738315800000) !-> milliseconds
    time.week(1738315800000) !-> milliseconds
    time.parse(1738315800000) !-> milliseconds
    time.format(0/0) !-> finite
    time.format(0, "YYYY-MM-DD") !-> strftime
    time.format(0, "%Q") !-> %Q is no conversion
    time.format(0, "%Y%") !-> ends inside
    time.start_of(0, "fortnight") !-> "quarter"
    time.week(0, "Europe/Atlantis") !-> give an offset
    """)


@atf.case
def calendar_agrees_with_python():
    rng = random.Random(5)
    moments = [
        datetime.fromtimestamp(
            rng.randrange(-(10**10), 9 * 10**10),
            timezone(timedelta(minutes=rng.randrange(-720, 840))),
        )
        for _ in range(2000)
    ]
    code = """return table.map(data, function(s)
        local t = time.parse(s)
        return {t, time.format(t, "%F %T %j %a"), time.week(t), time.parse(time.week(t)),
            table.map({"minute", "hour", "day", "week", "month", "quarter", "year"},
                function(unit) return time.start_of(t, unit) end)} end)"""
    for moment, got in zip(moments, run_on([m.isoformat() for m in moments], code), strict=True):
        at = moment.astimezone(UTC)
        day = at.replace(hour=0, minute=0, second=0)
        monday = day - timedelta(at.weekday())
        starts = [at.replace(second=0), at.replace(minute=0, second=0), day, monday]
        starts += [
            day.replace(day=1, month=m) for m in (at.month, at.month - (at.month - 1) % 3, 1)
        ]
        assert got == [
            at.timestamp(),
            at.strftime("%F %T %j %a"),
            "{}-W{:02}".format(*at.isocalendar()),
            monday.timestamp(),
            [start.timestamp() for start in starts],
        ], moment


@atf.case
def now_is_the_clock():
    before = int(time.time())
    assert before <= run("return time.now()") <= time.time()


@atf.case
def dates_as_programs_write_them():
    texts = [
        "Fri Jan 31 09:30:00 2025",
        "Fri Jan 31 10:30:00 2025 +0100",
        "Fri Jan 31 09:30:00 UTC 2025",
        "Fri Jan 31 09:30:00 AM UTC 2025",
        "Fri Jan 31 04:30:00 -0500 2025",
        "Jan 31 09:30 2025",
        "2025-01-31 10:30:00 +0100",
        "2025-01-31 10:30:00 +0100 CET",
        "2025-01-31 10:30 Europe/Paris",
        "2025-01-31 04:30 America/New_York",
        "1738315800 +0100",
        "31/Jan/2025:10:30:00 +0100",
    ]
    assert run_on(texts, "return table.map(data, time.parse)") == [1738315800] * len(texts)
    check("""
    time.format("Fri Jan  3 09:30:00 2025") --> "2025-01-03T09:30:00Z"
    time.parse("Fri Feb 30 09:30:00 2025") !-> no such day
    time.parse("Fri Jan 31 09:30:00") !-> expected ISO 8601
    time.parse("Fri Jan 31 09:30:00 CST 2025") !-> ambiguous
    time.parse("Fri Jan 31 09:30:00 +0100 2025 +0200") !-> expected ISO 8601
    """)


@atf.case
def dates_by_a_format():
    rng = random.Random(3)
    formats = ["%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M:%S.%f", "%Y%m%d%H%M%S%z"]
    formats += ["%A, %B %d, %Y at %H:%M", "%Y-%j", "%d %b %y 100%%"]
    cases = []
    for form in formats * 60:
        zone = timezone(timedelta(minutes=rng.randrange(-720, 840)))
        text = datetime.fromtimestamp(rng.randrange(2**33) / 4, zone).strftime(form)
        moment = datetime.strptime(text, form)
        cases.append([text, form, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()])
    got = run_on(cases, "return table.map(data, function(c) return time.parse(c[1], c[2]) end)")
    assert got == [case[2] for case in cases]
    check("""
    time.parse("1/2/2025 9:05", "%d/%m/%Y %H:%M", "Asia/Tokyo") --> 1738368300
    time.parse("1/2/2025 9:05 Z", "%d/%m/%Y %H:%M %Z", "Asia/Tokyo") --> 1738400700
    time.parse("12:30 PM", "%H:%M %p") --> 45000
    time.parse("90000", "%s", "Asia/Tokyo") --> 90000
    time.parse("31/02/2025", "%d/%m/%Y") !-> no such day
    time.parse("31/01/2025", "%m/%d/%Y") !-> no such month
    time.parse("31/01/25", "%d/%m/%Y") !-> four digits
    time.parse("31-01-2025", "%d/%m/%Y") !-> differs from the format, at byte 3
    time.parse("31/01/2025 10:00", "%d/%m/%Y") !-> goes on after the format
    time.parse("2025-366", "%Y-%j") !-> no such day
    time.parse("13", "%I") !-> use %H
    time.parse("5", "%U") !-> cannot be read
    time.parse("5", "%d%") !-> ends inside
    time.parse("31/01/2025", "DD/MM/YYYY") !-> as for strptime
    """)


atf.main()
