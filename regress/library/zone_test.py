#!/usr/bin/python3
"""Named time zones, against Python's reader of the same files."""

import io
import random
import struct
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import atf
from guest import ZONEINFO, Job, Raised, check, run, run_on

# Half-hour summer time, negative summer time, a skipped day, changes at midnight and at -1:00.
ZONES = """America/New_York Europe/Dublin Australia/Lord_Howe Pacific/Apia America/Sao_Paulo
America/Nuuk Africa/Casablanca Asia/Kathmandu America/Santiago Asia/Jerusalem Etc/GMT+12""".split()
COMPARE = """return table.map(data.times, function(t)
  local wall = time.format(t, "%Y-%m-%d %H:%M:%S")
  return {time.format(t, "%Y-%m-%d %H:%M:%S %Z", data.zone), time.parse(wall, data.zone),
    time.start_of(t, "day", data.zone)}
end)"""


def expected(seconds, zone):
    local = datetime.fromtimestamp(seconds, zone)
    wall = datetime(1970, 1, 1, tzinfo=zone) + timedelta(seconds=seconds)
    midnight = local.replace(hour=0, minute=0, second=0, fold=0)
    return [local.strftime("%Y-%m-%d %H:%M:%S %Z"), wall.timestamp(), midnight.timestamp()]


def near_changes(zone, year):
    """Every half hour of the days on which the offset changes, and the second before each."""
    start = int(datetime(year, 1, 1, tzinfo=zone).timestamp())
    for day in range(start, start + 366 * 86400, 86400):
        offsets = {datetime.fromtimestamp(t, zone).utcoffset() for t in (day, day + 86400)}
        if len(offsets) == 2:
            yield from range(day - 43200, day + 129600, 1800)
            yield from range(day - 1, day + 86400, 1800)


def rule_file(rule):
    """A file with no changes of its own, so that its rule decides every time."""
    block = b"TZif3" + bytes(15) + struct.pack(">6I", 0, 0, 0, 0, 1, 4) + bytes(6) + b"UTC\0"
    return block * 2 + b"\n" + rule.encode() + b"\n"


def compare(name, zone, times, **settings):
    got = run_on({"zone": name, "times": times}, COMPARE, **settings)
    for seconds, each in zip(times, got, strict=True):
        assert each == expected(seconds, zone), (name, seconds, each)


@atf.case
def zones_agree_with_python():
    rng = random.Random(5)
    for name in ZONES:
        zone = ZoneInfo(name)
        times = [rng.randrange(-(2**32), 2**33) for _ in range(200)]
        times += [t for year in (2011, 2025, 2100) for t in near_changes(zone, year)]
        compare(name, zone, times)


@atf.case
def every_form_of_rule():
    for rule in [
        "CET-1CEST,M3.5.0,M10.5.0/3",
        "<-04>4<-03>,M9.1.6/24,M4.1.6/24",
        "AAA-5:45BBB-6:15,J45/3:15,J300/23",
        "<+0530>-5:30",
    ]:
        zone = ZoneInfo.from_file(io.BytesIO(rule_file(rule)))
        times = [0, *near_changes(zone, 2023), *near_changes(zone, 2024)]
        compare("Test/Rule", zone, times, zones={"Test/Rule": rule_file(rule)})
    # Python counts the form with no letter from 1, where POSIX counts from 0.
    code = 'return table.map(data, function(t) return time.format(t, "%Z", "Test/Rule") end)'
    days = ["2024-02-28T12:00", "2024-02-29T12:00", "2025-01-01T04:00", "2025-01-01T05:00"]
    for rule, names in ("AAA0BBB,59,300", "ABAA"), ("AAA5BBB,0/0,J365/25", "BBBB"):
        got = run_on(days, code, zones={"Test/Rule": rule_file(rule)})
        assert got == [letter * 3 for letter in names], (rule, got)


@atf.case
def zones_in_each_function():
    check("""
    time.format("2025-07-01T12:00Z", nil, "Europe/Paris") --> "2025-07-01T14:00:00+02:00"
    time.week("2025-01-05T23:30Z", "Asia/Tokyo") --> "2025-W02"
    time.format(time.start_of("2025-03-31", "month", "America/New_York")) --> "2025-03-01T05:00:00Z"
    time.start_of("2025-11-02T06:30Z", "hour", "America/New_York") --> 1762063200
    time.format(time.parse("2025-11-02 01:30", "America/New_York")) --> "2025-11-02T05:30:00Z"
    time.format(time.parse("2025-03-09 02:30", "America/New_York")) --> "2025-03-09T07:30:00Z"
    time.format(time.parse("2025-01-01T00:00Z", "Asia/Tokyo")) --> "2025-01-01T00:00:00Z"
    time.format(0, "%F", "Mars/Olympus") !-> cannot use "Mars/Olympus" as a time zone
    time.format(0, "%F", "zone.tab") !-> as a time zone
    time.format(0, "Europe/Paris") !-> a zone is the third argument
    """)


@atf.case
def a_zone_is_fetched_once():
    code = 'for i = 1, 99 do time.week(i, "Asia/Tokyo") collectgarbage() time.week(i, "UTC") end'
    with Job(code) as job:
        job.finish(None, None)
        assert job.fetched == ["Asia/Tokyo"]


@atf.case
def damaged_files_are_refused():
    whole, rng = (ZONEINFO / "Europe/Paris").read_bytes(), random.Random(1)
    cut = {f"Cut/N{n}": whole[:n] for n in range(1, len(whole), 37)}
    changed = {}
    for n in range(300):
        at = rng.randrange(len(whole))
        changed[f"Changed/N{n}"] = whole[:at] + rng.randbytes(1) + whole[at + 1 :]
    code = "return table.count(data, function(z) return pcall(time.format, 4e9, nil, z) end)"
    assert run_on(list(cut), code, zones=cut) == 0
    assert 0 < run_on(list(changed), code, zones=changed) < len(changed)
    try:
        run('time.week(0, "Test/Rule")', zones={"Test/Rule": rule_file("AAA1BBB,M13.1.0,J1")})
    except Raised as error:
        assert "its file is damaged" in str(error)
    else:
        raise AssertionError("a thirteenth month passed")


atf.main()
