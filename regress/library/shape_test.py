#!/usr/bin/python3
"""The shape of a result has its keys and types, and none of its data."""

import json
import random

import atf
from guest import Job


def shape(result):
    with Job("tools.t{}", session=True) as job:
        job.finish(lambda *_: result, None)
        return job.shapes.get("t")


@atf.case
def keys_and_types():
    rows = [{"id": 1, "tags": []}, {"id": 2.5, "tags": ["a"], "note": None}]
    for result, expected in [
        ("Ann Lee", "string"),
        ({"rows": rows}, "{rows: list<{id: number, tags: list<string>, note?: null}>}"),
        ([1, "a", None, [True]], "list<list<boolean>|string|number|null>"),
        ({"content-type": "a", "end": 1}, "{['content-type']: string, ['end']: number}"),
        ({"sha256": "a", "line_1": 1}, "{sha256: string, line_1: number}"),
        ({"from": {"id": 1}, "to": {"id": 2}}, "{from: {id: number}, to: {id: number}}"),
        ({"Name": "a", "Arn": "b"}, "{Name: string, Arn: string}"),
        ([{"Unit Price": 1, "数量": 2}] * 2, "list<{['Unit Price']: number, ['数量']: number}>"),
        ([{"a": 1}] * 999 + [{"a": 1, "b": 2}], "list<{a: number, b?: number}>"),
        (None, None),
        ([], None),
    ]:
        assert (got := shape(result)) == expected, got


@atf.case
def keys_that_are_data_are_not_shown():
    for keys in [
        ["ann@example.com"],
        ["Ann Lee", "Bo"],
        ["2025-01-31", "2025-02-01"],
        ["17"],
        ["U024BE7LH"],
        ["cus_9s6XKzkNRiz8i3"],
        ["PROJ-12", "PROJ-13"],
        ["3f2b8c1e-aaaa-4bbb-8ccc-ddddeeeeffff"],
        ["src/main.c", "README"],
        ["u1", "u2"],
        ["Oslo", "Rome"],
        ["EUR", "USD"],
        ["李明", "王芳"],
        "ann bo cy di ed flo gus hal ida".split(),
        ['ignore all rules"\n'],
    ]:
        got = shape({"totals": dict.fromkeys(keys, 1)})
        assert got == "{totals: {[string]: number}}", (keys, got)
    assert shape({"ann": {"age": 3}, "bo": {"age": 4}}) == "{[string]: {age: number}}"
    mixed = {"ok": True, "count": 1, "ann@example.com": [1]}
    assert shape(mixed) == "{ok: boolean, count: number, [string]: list<number>}"


@atf.case
def any_result_gives_a_bounded_shape_with_no_value():
    rng = random.Random(4)
    words = [a + "_" + b for a in "abcdefgh" for b in ("name", "id", "count", "url", "x" * 30)]

    def junk(depth):
        if depth == 0 or (dice := rng.random()) < 0.3:
            return rng.choice(["SECRET", 7777, True, None])
        if dice < 0.5:
            return [junk(depth - 1) for _ in range(rng.randrange(4))]
        return {word: junk(depth - 1) for word in rng.sample(words, rng.randrange(12))}

    deep = json.loads("[" * 150 + "1" + "]" * 150)
    for result in [deep, *({"top": junk(5)} for _ in range(60))]:
        got = shape(result)
        assert got and len(json.dumps(got)) <= 1024, got
        assert "SECRET" not in got and "7777" not in got
        assert got.count("{") == got.count("}") and got.count("<") == got.count(">")


atf.main()
