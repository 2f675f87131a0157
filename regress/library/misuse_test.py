#!/usr/bin/python3
"""Whatever its arguments, a function of the library returns or raises."""

import atf
from guest import run

PROGRAM = r"""
math.randomseed(8)
local function values()
  local loop = {} loop[1] = loop loop.a = loop
  local ring = {} ring[1] = ring
  return {"", "a", "a.a", "desc", "day", "%", "%-", "$", "${", "(a)|(b)", "\xff\0", "a,\"\n",
    "+01:00",
    "2025-01-31", 0, 1, -1, 2.5, 0/0, math.huge, math.maxinteger, math.mininteger, true, false,
    json.null, {}, {1, 2}, {"a", 1}, {{a = 1}, {a = "x"}, json.null}, {{1}, {nil, 2}}, {[2] = 1},
    {header = false}, {columns = {{}}}, {[{}] = 1, [print] = 2, [1.5] = 3}, {{[print] = print}},
    json.decode('{"a":null,"b":[null]}'), loop, ring, type, error, coroutine.create(type),
    function(x) return x end, function() return {} end,
    setmetatable({1}, {__index = function() return "a" end, __len = function() return 3 end})}
end
local own = {inspect, math.round, math.format, math.parse, utf8.lower, utf8.upper, utf8.sub,
  utf8.unaccent, paginate}
for name in ("split lines trim contains startswith endswith replace"):gmatch("%a+") do
  own[#own + 1] = string[name]
end
local stock = {concat = 1, insert = 1, move = 1, pack = 1, remove = 1, sort = 1, unpack = 1}
for _, module in ipairs{table, regex, time, csv, base64, hex, url} do
  for _, name in ipairs(table.keys(module)) do
    if not stock[name] then own[#own + 1] = module[name] end
  end
end
local returned, raised = 0, 0
for _, f in ipairs(own) do
  for first = 1, #values() do
    local all = values()
    for _ = 1, 12 do
      local function any() return all[math.random(#all + 5)] end
      if pcall(f, table.unpack({all[first], any(), any(), any()}, 1, math.random(4))) then
        returned = returned + 1
      else
        raised = raised + 1
      end
    end
  end
end
return {returned, raised}
"""


@atf.case
def no_arguments_crash_the_executor():
    returned, raised = run(PROGRAM)
    assert returned > 1000 and raised > 1000


atf.main()
