/* What a model must know to write a program.  At most 1,400 bytes. */

#ifndef DIALECT_H
#define DIALECT_H

#define DIALECT_ESSENTIALS                                                    \
	"Write a Lua 5.4 program. Only what it prints or returns comes "      \
	"back, as JSON. No files or network.\n"                               \
	"```lua\n"                                                            \
	"local r = tools.list_orders{status = \"open\"} -- already decoded\n" \
	"local users = parallel.map(r.orders, function(o) return "            \
	"tools.get_user{id = o.user_id} end)\n"                               \
	"local ok, err = pcall(tools.set_user, {id = 1, email = "             \
	"json.null}) -- tools raise\n"                                        \
	"return {total = table.sum(r.orders, \"amount\"), names = "           \
	"table.map(users, \"name\")}\n"                                       \
	"```\n"                                                               \
	"- A null field reads as nil; in a list it is json.null (truthy). "   \
	"To send null, assign json.null.\n"                                   \
	"- {} is []; json.object{} is {}. Unsure of a shape? "                \
	"print(inspect(r))\n"                                                 \
	"- Lists start at 1. Use ~=; no != += continue. "                     \
	"0 and \"\" are true.\n"                                              \
	"- store.set(key, v), store.get(key) keep data between runs. Pass "   \
	"resume to retry a failed run: calls that succeeded are not "         \
	"repeated.\n"                                                         \
	"Built in (key = field name or function):\n"                          \
	"- paginate(tools.x, args): all pages' items\n"                       \
	"- table.map/filter/find/unique/sum/mean/median/stdev/min_by/"        \
	"max_by/group_by/index_by/count_by(list, key), "                      \
	"percentile(list, key, 95), sort_by(list, key, \"desc\") (new "       \
	"list), slice, extend, contains, flatten, keys, values\n"             \
	"- plain text: s:split(sep), lines, trim, contains, startswith, "     \
	"replace(old, new)\n"                                                 \
	"- time.parse(text, format?, zone?) in seconds, "                     \
	"format(t, \"%F %T\", \"Asia/Tokyo\"); "                              \
	"math.round/format(x, digits), parse(\"1,250.5\"); "                  \
	"json.encode/decode; csv.parse; regex.match(s, re); sleep(seconds)\n"

#endif
