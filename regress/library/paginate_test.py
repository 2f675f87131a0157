#!/usr/bin/python3
"""paginate follows each usual style of paging to the end, or says why it cannot."""

import atf
from guest import Raised, run

ROWS = list(range(1, 11))


def by_cursor(argument, wrap):
    """A tool with three rows a page. wrap makes a result of the rows and the next cursor."""

    def serve(_, args):
        assert args.keys() <= {"q", argument} and args["q"] == "x", args
        start = int(args.get(argument, 0))
        return wrap(ROWS[start : start + 3], str(start + 3) if start + 3 < len(ROWS) else None)

    return serve


def fetch(serve, options="nil", **settings):
    return run(f'return paginate(tools.t, {{q = "x"}}, {options})', serve, **settings)


def refusal(serve, options="nil"):
    try:
        return f"it gave {fetch(serve, options)}"
    except Raised as error:
        return str(error)


@atf.case
def usual_cursors_need_no_option():
    for argument, wrap in [
        ("cursor", lambda rows, next: {"orders": rows, "next_cursor": next}),
        ("cursor", lambda rows, next: {"tools": rows} | ({"nextCursor": next} if next else {})),
        ("pageToken", lambda rows, next: {"files": rows, "nextPageToken": next or ""}),
        ("offset", lambda rows, next: {"rows": rows, "next_offset": next and int(next)}),
        ("cursor", lambda rows, next: {"members": rows, "meta": {"next_cursor": next}}),
        ("cursor", lambda rows, next: {"errors": [], "data": rows, "next": next}),
        ("cursor", lambda rows, next: {"a": rows, "cursor": next or "9", "has_more": bool(next)}),
    ]:
        assert fetch(by_cursor(argument, wrap)) == ROWS, wrap([], "1")


@atf.case
def the_schema_names_the_argument():
    serve = by_cursor("start_cursor", lambda rows, next: {"results": rows, "next_cursor": next})
    schema = {"properties": {"q": {}, "start_cursor": {}}}
    assert fetch(serve, tools=[{"name": "t", "inputSchema": schema}]) == ROWS


@atf.case
def options_name_the_rest():
    serve = by_cursor("from", lambda rows, next: {"a": {"b": rows, "c": next}, "d": []})
    assert fetch(serve, '{items = "a.b", next = "a.c", cursor = "from"}') == ROWS
    assert fetch(lambda _, args: ROWS[args["p"] * 4 - 4 :][:4], '{page = "p"}') == ROWS
    assert fetch(lambda _, args: {"rows": ROWS[args["o"] :][:4]}, '{offset = "o"}') == ROWS
    pages = {1: ROWS[:6], 2: ROWS[6:]}
    assert fetch(lambda _, a: {"rows": pages[a["p"]], "total_pages": 2}, '{page = "p"}') == ROWS


@atf.case
def a_limit_stops_the_calls():
    calls = []

    def endless(_, args):
        calls.append(args)
        return {"items": [1, 2], "next": len(calls)}

    assert fetch(endless, "{limit = 3}") == [1, 2, 1] and len(calls) == 2


@atf.case
def an_empty_page_is_not_the_end_and_arguments_stay():
    pages = {None: {"items": [], "next": "a"}, "a": {"next": "b"}, "b": {"items": [None, 2]}}
    code = "local args = {} return {paginate(tools.t, args), args}"
    assert run(code, lambda _, args: pages[args.get("cursor")]) == [[None, 2], []]


@atf.case
def branches_page_at_once():
    order = []

    def serve(_, args):
        order.append(args["q"])
        return {"items": [args["q"]], "next": None if "cursor" in args else "more"}

    code = "return parallel.map({1, 2}, function(q) return paginate(tools.t, {q = q}) end)"
    assert run(code, serve) == [[1, 1], [2, 2]] and order == [1, 2, 1, 2]


@atf.case
def it_never_stops_short_or_loops():
    for result, options, sign in [
        ({"items": [1], "next": "same"}, "nil", "page 2 repeats a cursor"),
        ({"items": [1], "has_more": True}, "nil", "there may be more"),
        ({"items": [1], "total": 5}, "nil", "there may be more"),
        ({"items": [1], "go_on": "a", "total": 2}, '{next = "goOn"}', "keys: items, go_on"),
        ([1, 2], "nil", '{page = "argument"}'),
        ([1, 2], '{page = "p"}', "the same as the one before"),
        ({"a": [1], "b": [2]}, "nil", "keys: a, b"),
        ("text", "nil", "cannot find the items"),
        ({"a": [1]}, '{items = "b"}', "cannot find the items"),
        ([], "{pages = 1}", "no option is called"),
        (OSError("down"), "nil", "down"),
    ]:
        assert sign in (got := refusal(lambda *_, result=result: result, options)), got


atf.main()
