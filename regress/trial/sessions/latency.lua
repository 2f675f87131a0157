-- search: measure hosts response time
-- execute
local regions = tools.office.list_hosts{}
store.set("regions", regions)
return regions
-- execute
local hosts = table.flatten(table.values(store.get("regions")))
local results = parallel.map(hosts, function(host) return tools.office.probe_latency{host = host} end)
local by_host = {}
for i, host in ipairs(hosts) do by_host[host] = results[i] end
store.set("probes", by_host)
print(inspect(results[1]))
-- execute
local out = {}
for host, probe in pairs(store.get("probes")) do
  out[host] = math.round(table.percentile(probe.samples_ms, nil, 95), 2)
end
return out
-- answer
-- execute
local probes, all = store.get("probes"), {}
for _, host in ipairs(store.get("regions").us) do table.extend(all, probes[host].samples_ms) end
return math.round(table.stdev(all), 2)
-- answer
