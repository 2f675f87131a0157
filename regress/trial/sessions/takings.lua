-- search: shop takings
-- execute
local text = tools.office.download_takings{}
store.set("takings", text)
return text:sub(1, 200)
-- execute
local rows = csv.parse(store.get("takings"))
for _, row in ipairs(rows) do row.amount = math.parse(row.Betrag) end
store.set("rows", rows)
return math.format(table.sum(rows, "amount"), 2)
-- answer
-- execute
local out = {}
for branch, rows in pairs(table.group_by(store.get("rows"), "Filiale")) do
  out[branch] = table.median(rows, "amount")
end
return out
-- answer
-- execute
return #table.filter(store.get("rows"), function(row)
  return time.format(time.parse(row.Datum, "%d.%m.%Y"), "%A") == "Sunday"
end)
-- answer
