#!/usr/bin/python3
"""The time of every function of the library grows no faster than its job.

Each job is run at one size and at 16 times that size, and is timed by the executor's own CPU
clock, which other processes do not advance. Linear work gives a ratio of 16, and quadratic work
256. The bound lies between, and the best of several tries counts.
"""

import atf
from guest import run

BOUND = 80
PRELUDE = r"""
local function rows(n)
  local list = {}
  for i = 1, n do list[i] = {id = i * 7919 % n, group = i % 10, name = "n" .. i} end
  return list
end
local function object(n) return table.index_by(rows(n), "name") end
local function numbers(n) return table.map(rows(n), "id") end
local function text(n) return ("héllo wörld, a Line\n"):rep(n) end
local function each(n, f, ...) for _ = 1, n do f(...) end end
"""
# The functions, how to make their input x for a size n, and the job. f is the function.
JOBS = [
    ("table.map table.filter table.unique table.count table.all", "rows(n)", "f(x, 'name')"),
    ("table.group_by table.index_by table.count_by", "rows(n)", "f(x, 'id') f(x, 'group')"),
    ("table.sort_by table.min_by table.max_by table.unique", "rows(n)", "f(x, {'group', 'id'})"),
    ("table.find table.any", "rows(n)", "f(x, 'id', -1)"),
    ("table.sum table.sum_by table.mean table.median", "rows(n)", "f(x, 'id')"),
    ("table.stdev table.stddev", "numbers(n)", "f(x)"),
    ("table.percentile table.chunk table.slice table.contains", "numbers(n)", "f(x, 2.0)"),
    ("table.contains", "rows(n)", "f(x, {id = -1})"),
    ("table.unique table.reverse inspect json.encode csv.encode", "rows(n)", "f(x)"),
    ("table.flatten", "table.chunk(numbers(n), 2)", "f(x)"),
    ("table.extend", "{1, 2}", "each(n, f, {}, x)"),
    ("table.reduce", "numbers(n)", "f(x, math.max)"),
    ("table.keys table.values table.entries table.merge", "object(n)", "f(x)"),
    ("json.keys json.encode inspect table.count", "object(n)", "f(x)"),
    ("json.array json.object", "numbers(n)", "f(x)"),
    ("json.decode", "json.encode(object(n))", "f(x)"),
    ("url.encode", "table.count_by(rows(n), 'name')", "f(x)"),
    ("csv.parse csv.decode", "csv.encode(rows(n))", "f(x)"),
    ("csv.parse", "csv.encode{table.count_by(rows(n), 'name')}", "f(x)"),
    ("string.split string.lines string.trim string.strip", "text(n)", "f(x)"),
    ("string.split string.contains", "('a'):rep(20 * n)", "f(x, ('a'):rep(n) .. 'b')"),
    ("string.trim", "('a'):rep(20 * n)", "f(x, ('b'):rep(n) .. 'a')"),
    ("string.replace regex.replace", "text(n)", "f(x, 'l', 'LL')"),
    ("string.startswith string.starts_with", "text(n)", "each(n, f, x, 'h')"),
    ("string.endswith string.ends_with", "text(n)", "each(n, f, x, 'h')"),
    ("utf8.lower utf8.upper utf8.unaccent regex.escape", "text(n)", "f(x)"),
    ("utf8.sub", "text(n // 10)", "for i = 1, n do f(x, i, i) f(x, -i, -i) end"),
    ("utf8.sub", "{text(n // 10), text(n // 9)}", "for i = 1, n do f(x[i % 2 + 1], i, i) end"),
    ("base64.encode hex.encode url.encode url.decode", "text(n)", "f(x)"),
    ("base64.decode hex.decode", "('abcd'):rep(5 * n)", "f(x)"),
    ("regex.test regex.match", "text(n)", r"f(x, [[(?i)line\d]])"),
    ("regex.find_all regex.findall regex.split", "text(n)", r"f(x, [[(\w)(\w+)]])"),
    ("regex.find_all", "text(12 * n)", "f(x, 'hé', 'i')"),
    ("regex.split", "text(4 * n)", "f(x, '(?i).ine') f(x, '[Hh]')"),
    ("regex.replace", "text(4 * n)", "f(x, '(?i)WÖRLD', 'x')"),
    ("math.round math.format", "1234.5", "each(n, f, x, 2)"),
    ("math.parse time.parse", "(' '):rep(20 * n) .. '20250131'", "f(x)"),
    ("time.format", "('%F '):rep(n)", "f(0, x, 'Europe/Paris')"),
    ("time.parse", "{('1 '):rep(n), ('%d '):rep(n)}", "f(x[1], x[2])"),
    ("time.week time.now", "'Europe/Paris'", "each(n, f, 4e9, x)"),
    ("time.start_of", "'Europe/Paris'", "each(n, f, 0, 'week', x)"),
    (
        "paginate",
        "function(a) local at = a.cursor or 1 return {items = {at}, next = at < n and at + 1} end",
        "f(x)",
    ),
]
MEASURE = """
local f = %s
local function seconds(n)
  local x = %s
  collectgarbage()
  local start = os.clock()
  %s
  return os.clock() - start
end
local ratio = math.huge
for _ = 1, 5 do
  -- A job that takes no time at all must not be judged by the clock's grain.
  ratio = math.min(ratio, seconds(8000) / math.max(seconds(500), 1e-4))
  if ratio < %d then break end
end
return ratio
"""
STOCK = """table.concat table.insert table.move table.pack table.remove table.sort table.unpack
utf8.char utf8.codepoint utf8.codes utf8.len utf8.offset""".split()
STOCK += [f"string.{name}" for name in "byte char find format gmatch gsub len lower".split()]
STOCK += [f"string.{name}" for name in "match pack packsize rep reverse sub unpack upper".split()]


def ratio(function, make, job):
    return run(PRELUDE + MEASURE % (function, make, job, BOUND))


@atf.case
def no_function_is_quadratic():
    ratios = {
        f"{function}: {job}": ratio(function, make, job)
        for functions, make, job in JOBS
        for function in functions.split()
    }
    assert not (slow := {job: times for job, times in ratios.items() if times >= BOUND}), slow


@atf.case
def a_quadratic_job_is_noticed():
    assert ratio("table.contains", "numbers(n // 4)", "each(n // 4, f, x, -1)") >= BOUND


@atf.case
def every_function_has_a_job():
    names = run("""local names = {}
    for module in ("base64 csv hex json regex string table time url utf8"):gmatch("%w+") do
      for name, value in pairs(_G[module]) do
        if type(value) == "function" then names[#names + 1] = module .. "." .. name end
      end
    end
    return names""")
    covered = {function for functions, _, _ in JOBS for function in functions.split()}
    assert not (missing := set(names) - covered - set(STOCK)), missing


atf.main()
