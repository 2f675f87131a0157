#!/usr/bin/python3
"""Statistics, and numbers as people write them."""

import math
import random
import statistics

import atf
from guest import check, run_on


@atf.case
def statistics_agree_with_python():
    rng = random.Random(2)
    lists = [[rng.gauss(mean, 3) for _ in range(n)] for mean in (0, 1e9) for n in range(2, 40)]
    got = run_on(
        lists,
        """return table.map(data, function(x) return {table.mean(x), table.median(x),
          table.percentile(x, 95), table.stdev(x), table.stdev(x, "population")} end)""",
    )
    for numbers, each in zip(lists, got, strict=True):
        want = [statistics.fmean(numbers), statistics.median(numbers)]
        want += [statistics.quantiles(numbers, n=20, method="inclusive")[-1]]
        want += [statistics.stdev(numbers), statistics.pstdev(numbers)]
        assert all(map(math.isclose, each, want)), (each, want)


@atf.case
def statistics_take_keys_and_skip_nulls():
    rows = """local rows = json.decode('[{"n":4},{"n":null},{"n":"1"},{"n":""},{"n":7},{}]')"""
    check(
        """
    {table.mean(rows, "n"), table.median(rows, "n"), table.stddev(rows, "n")} --> [4,4,3]
    {table.percentile(rows, "n", 0), table.percentile(rows, 100, "n")} --> [1,7]
    table.percentile(rows, function(r) return r.n end, 25) --> 2.5
    table.median{9007199254740993} --> 9007199254740993
    {table.mean{} == nil, table.median{} == nil, table.stdev{1} == nil} --> [true,true,true]
    table.stdev({1}, "population") --> 0
    table.mean(rows, "m") !-> no item has the field "m"
    table.median{1, 0/0} !-> item 2 gives NaN
    table.mean{"1,250"} !-> math.parse
    table.percentile({1}, 101) !-> from 0 to 100
    table.percentile(rows, "n") !-> from 0 to 100
    table.stdev(rows, "n", "all") !-> "sample" or "population"
    """,
        rows,
    )


@atf.case
def thousands_separators():
    check("""
    table.map({0, 999, 1000, -123456}, math.format) --> ["0","999","1,000","-123,456"]
    table.map({1234.5, 0.1 + 0.2, 1e6, 1e-3}, math.format) --> ["1,234.5","0.3","1,000,000","0.001"]
    {math.format(999.995, 2), math.format(-0.001, 2)} --> ["1,000.00","0.00"]
    math.format(2.5, 0) --> "3"
    {math.format(1234.5, 2, "."), math.format(1234, 1, " ", ",")} --> ["1.234,50","1 234,0"]
    math.format(math.mininteger) --> "-9,223,372,036,854,775,808"
    #math.format(-1.7e308, 20) --> 433
    math.format(1 / 0) !-> not finite
    math.format(1, 21) !-> from 0 to 20
    """)


@atf.case
def numbers_are_read_as_written():
    good = {
        1250.5: ["1,250.50", "1.250,50", "1 250,5", "1\u202f250,50 €", "CHF 1'250.50", "1250,5"],
        -1250: ["-1,250", "(1,250.00)", "-$1,250", "US$-1250", "1.250,00-", "\u22121,25e3"],
        1234567: ["1,234,567", "1.234.567", "12,34,567", " +1234567\r\n", "\ufeff1 234 567 EUR"],
        0.125: ["0,125", ".125", ",125", "0.125"],
        1.25: ["1.250", "1,25"],
        2**63 - 1: ["9,223,372,036,854,775,807"],
    }
    for value, texts in good.items():
        assert run_on(texts, "return table.map(data, math.parse)") == [value] * len(texts), texts
    bad = ["1,25,0", "1.2.3", "31.01.2025", "1,250.5,0", "12%", "1.5k", "--1", "(1", "-(1)", "."]
    bad += ["1,2345.6", "1 2", "0x10", "nan", "1e999", "9" * 500, "1,250 000.5", "2025-01", "1\0"]
    code = "return table.filter(data, function(text) return (pcall(math.parse, text)) end)"
    assert run_on(bad, code) == []
    check("""
    {math.parse("1.250", ","), math.parse("1,250", ","), math.parse(7)} --> [1250,1.25,7]
    table.sum({"1,000", "", json.null, "2.5"}, math.parse) --> 1002.5
    math.parse("1,5", ".") !-> cannot read "1,5" as a number: its digits are not in groups
    math.parse("1", ";") !-> the decimal mark
    """)


atf.main()
