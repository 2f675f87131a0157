-- search: commits
-- execute
print(inspect(tools.office.repo_history{}))
-- execute
return #table.filter(tools.office.repo_history{}.branch.log, function(c)
  local hour = tonumber(time.format(time.parse(c.when), "%H", "America/New_York"))
  return hour >= 9 and hour < 17
end)
-- answer
-- execute
local out = {}
for who, commits in pairs(table.group_by(tools.office.repo_history{}.branch.log, "who")) do
  out[who] = #table.unique(commits, function(c)
    return time.format(time.parse(c.when), "%F", "America/New_York")
  end)
end
return out
-- answer
