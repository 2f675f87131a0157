/* What describe says of the library, beyond the essentials in dialect.h. */

#ifndef DESCRIBE_TEXT_H
#define DESCRIBE_TEXT_H

#define DESCRIBE_REFERENCE                                                   \
	"More:\n"                                                            \
	"- parallel(f, g) returns each result. parallel.map(list, f, "       \
	"limit) keeps order. parallel.map_settled gives {ok, value, error} " \
	"for each item.\n"                                                   \
	"- call_tool(name, args, {timeout = seconds}) raises no tool "       \
	"error: local r, err = call_tool(...), err is nil or {code, "        \
	"message, data}.\n"                                                  \
	"- input is the caller's input. json.keys(t) lists null fields "     \
	"too. json.encode(v, {indent = 2}).\n"                               \
	"- table.chunk(list, n), count(t), entries(t) as {key, value}, "     \
	"merge(a, b), reverse, any, all, reduce(list, f, init). Only "       \
	"extend changes its argument. find/min_by/max_by return the item. "  \
	"sum skips nulls. group_by/count_by file a nil key under "           \
	"\"null\".\n"                                                        \
	"- Several keys: table.sort_by(rows, {\"total\", \"name\"}, "        \
	"{\"desc\", \"asc\"}); stable, nulls last.\n"                        \
	"- regex.test/match/find_all/split(s, re), replace(s, re, \"$1\"), " \
	"escape(s): PCRE, written as [[(?i)\\d+]]. match returns captures "  \
	"as string.match does; find_all a list of strings (of lists, with "  \
	"2+ groups).\n"                                                      \
	"- Unicode: utf8.lower/upper/unaccent/len, sub(s, i, j).\n"          \
	"- UTC, in seconds: time.now(), week(t) as \"2025-W07\", "           \
	"start_of(t, \"day\"|\"week\"|\"month\"|\"year\"), format(t) as "    \
	"ISO; t may be an ISO string.\n"                                     \
	"- csv.parse(text) gives objects by the header, all cells strings "  \
	"(use tonumber); options {sep = \";\", header = false, skip = 1}. "  \
	"csv.encode(rows, {columns = {\"a\", \"b\"}}).\n"                    \
	"- base64.encode/decode, hex.encode/decode, url.encode/decode.\n"

/* How to read a signature. */
#define DESCRIBE_LEGEND \
	"Tools (? marks an optional field; call as tools.name{field = value}):"

#endif
