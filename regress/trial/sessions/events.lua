-- search: waiting events
-- execute
return tools.office.drain_events{}
-- answer
-- execute
local events = store.get("last")
store.set("events", events)
return table.find(events, function(e) return e.seq == 2000 end)
-- answer
-- execute
return table.count_by(store.get("events"), "kind")
-- answer
