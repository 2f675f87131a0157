-- search: members who owe dues, send reminder
-- search: list members
-- execute
local members = paginate(tools.office.list_members, {})
print(inspect(members))
-- execute
local members = paginate(tools.office.list_members, {})
local owing = table.filter(members, function(m) return m.dues_owed > 0 end)
parallel.map(owing, function(m) return tools.office.send_reminder{member_id = m.id} end)
return #owing
-- resume
local members = paginate(tools.office.list_members, {})
local owing = table.filter(members, function(m) return m.dues_owed > 0 end)
parallel.map(owing, function(m)
  local ok, err = pcall(tools.office.send_reminder, {member_id = m.id})
  if ok then return end
  if not err:contains("use post_letter") then error(err) end
  tools.office.post_letter{member_id = m.id}
end)
return #owing
-- answer
