#!/usr/bin/python3
"""From a program's arguments to an HTTP request, and from the response to its result."""

import email
import json
import random
import threading
from urllib.parse import parse_qsl, unquote

import atf
from api import body, call, describe, param, start
from broker import PATIENCE
from web import Web, reply

LIST, PAIRS = ["a b", 2, True], {"k": "v&w"}


def operation(*parameters, method="get", **rest):
    return {method: {"operationId": "op", "parameters": parameters, **rest}}


def echo():
    return Web(lambda request: reply({"target": request.target}))


def refused(client, args, words):
    error = call(client, "op", args).get("error", {})
    assert error.get("code") == -32602 and words in error["message"], (args, error)


@atf.case
def styles_are_written_as_the_specification_has_them():
    rows = [
        ("query", {}, LIST, "/?p=a%20b&p=2&p=true"),
        ("query", {}, PAIRS, "/?k=v%26w"),
        ("query", {}, 9007199254740993, "/?p=9007199254740993"),
        ("query", {}, "", "/?p="),
        ("query", {}, [], "/"),
        ("query", {}, None, "/"),
        ("query", {"explode": False}, ["a,b", "c"], "/?p=a%2Cb,c"),
        ("query", {"explode": False}, PAIRS, "/?p=k,v%26w"),
        ("query", {"style": "pipeDelimited"}, LIST, "/?p=a%20b%7C2%7Ctrue"),
        ("query", {"style": "spaceDelimited"}, [1, 2], "/?p=1%202"),
        ("query", {"style": "deepObject"}, {"k": {"l": [1]}}, "/?p%5Bk%5D%5Bl%5D%5B0%5D=1"),
        ("query", {"schema": None, **body("application/json")}, [1], "/?p=%5B1%5D"),
        ("path", {}, LIST, "/a%20b,2,true"),
        ("path", {"explode": True}, PAIRS, "/k=v%26w"),
        ("path", {"style": "label", "explode": True}, [1, 2], "/.1.2"),
        ("path", {"style": "matrix"}, [1, 2], "/;p=1,2"),
        ("path", {"style": "matrix", "explode": True}, [1, 2], "/;p=1;p=2"),
    ]
    paths = {}
    for number, (place, more, _, _) in enumerate(rows):
        given = {
            key: value for key, value in param("p", place, **more).items() if value is not None
        }
        path = f"/{'{p}' if place == 'path' else ''}#{number}"
        paths[path] = operation(given, operationId=f"op{number}")
    with start(echo().url, {"api": describe(paths)}) as client:
        for number, (*_, value, target) in enumerate(rows):
            assert call(client, f"op{number}", {"p": value}) == {"value": {"target": target}}, (
                number
            )


@atf.case
def argument_stays_text():
    web, pieces = echo(), ["/", "..", ".", "?", "#", "%2e", "%", "\\", "@", "&", "=", ";", "é"]
    pieces += [" ", "\r\n", "\0", "a", "//b.invalid", "{id}", "X-Evil: 1", "+"]
    parameters = param("id", "path"), param("q"), param("X-Note", "header"), param("c", "cookie")
    description = describe({"/items/{id}/tags": operation(*parameters)})
    choose, sent = random.Random(16), 0
    with start(f"{web.url}/v1/?key=fixed", {"api": description}) as client:
        assert "value" in call(client, "op", {"id": "a", "X-Note": "a", "c": "a"})
        usual = set(web.requests[0].headers)
        for _ in range(120):
            text = "".join(choose.choices(pieces, k=choose.randint(1, 4)))
            name = choose.choice(["id", "id", "q", "X-Note", "c"])
            args, before = (
                {"id": "a", "q": "a", "X-Note": "a", "c": "a", name: text},
                len(web.requests),
            )
            if "error" in (outcome := call(client, "op", args)):
                assert outcome["error"]["code"] == -32602 and name in ("id", "X-Note"), outcome
                assert len(web.requests) == before
                continue
            sent += 1
            request = web.requests[-1]
            segments = [unquote(each) for each in request.path.split("/")]
            assert segments == ["", "v1", "items", args["id"], "tags"], request.target
            assert parse_qsl(request.target.split("?")[1]) == [("key", "fixed"), ("q", args["q"])]
            assert set(request.headers) == usual and request.headers["Host"] in web.url
            cookie = request.headers["Cookie"]
            assert ";" not in cookie and unquote(cookie) == f"c={args['c']}"
        assert sent > 80
        for text in (".", "..", "a/../b", "..\\a", "..;x"):
            refused(client, {"id": text}, ". or ..")
        refused(client, {"id": ""}, "empty")
        refused(client, {"id": "a", "X-Note": "a\nX-Evil: 1"}, "control character")
        refused(client, {"id": "a", "q": "x" * 70000}, "longer than")
        refused(client, {"id": "a", "Host": "b.invalid"}, "it takes id, q, X-Note, c")


@atf.case
def argument_cannot_pass_for_the_entrys_or_for_another():
    web = echo()
    headers = [param(name, "header") for name in ("host", "x-key", "X-HTTP-Method-Override")]
    description = describe(
        {"/": operation(*headers, param("key"), param("owner"), param("filter"))}
    )
    with start(f"{web.url}?key=fixed", {"api": description}, headers={"X-Key": "ours"}) as client:
        for name in ("host", "x-key", "X-HTTP-Method-Override", "key"):
            refused(client, {name: "theirs"}, "it takes owner, filter")
        for name in ("owner", "Owner", "key", "_method"):
            refused(client, {"filter": {name: "theirs"}}, "another parameter")
        assert call(client, "op", {"filter": {"a": 1}})["value"]["target"] == "/?key=fixed&a=1"
    assert [each.headers["X-Key"] for each in web.requests] == ["ours"]


@atf.case
def bodies_are_json_or_forms():
    web, file = echo(), {"type": "string", "format": "binary"}
    types = {
        "json": body("application/merge-patch+json"),
        "form": body("application/x-www-form-urlencoded", encoding={"m": {"style": "deepObject"}}),
        "parts": body("multipart/form-data", {"properties": {"f": file}}),
    }
    paths = {
        f"/{name}": operation(method="post", operationId=name, requestBody=each)
        for name, each in types.items()
    }

    def sent(name, value):
        assert "value" in call(client, name, {"body": value})
        return web.requests[-1].headers["Content-Type"], web.requests[-1].body

    with start(web.url, {"api": describe(paths)}) as client:
        kind, text = sent("json", [{"a": [], "b": {}, "c": None}])
        assert kind == "application/merge-patch+json"
        assert json.loads(text) == [{"a": [], "b": {}, "c": None}]
        assert sent("json", None) == (None, b"")

        kind, text = sent("form", {"a": "1&b=2", "l": [1, 2], "m": {"k": "v"}, "o": {"a": 1}})
        assert kind == "application/x-www-form-urlencoded"
        fields = [("a", "1&b=2"), ("l", "1"), ("l", "2"), ("m[k]", "v"), ("o", '{"a":1}')]
        assert sorted(parse_qsl(text.decode())) == fields

        kind, text = sent("parts", {"f": "a\r\n--b", 'x"\r\nEvil: 1': 2})
        parts = email.message_from_bytes(f"Content-Type: {kind}\n\n".encode() + text).get_payload()
        found = {part.get_filename(): (part.keys(), part.get_payload()) for part in parts}
        assert found == {
            "f": (["Content-Disposition"], "a\r\n--b"),
            None: (["Content-Disposition"], "2"),
        }


@atf.case
def version_2_has_the_same_arguments():
    web, strings = echo(), {"type": "array", "items": {"type": "string"}}
    parameters = [
        {"name": "id", "in": "path", "type": "string"},
        {"name": "id", "in": "query", **strings},
        {"name": "m", "in": "query", "collectionFormat": "multi", **strings},
        {"name": "f", "in": "formData", "collectionFormat": "pipes", **strings},
    ]
    description = describe({"/{id}": operation(*parameters, method="put")}, swagger="2.0")
    with start(web.url, {"api": description}) as client:
        args = {"id": "a", "id_query": ["b", "c"], "m": ["d", "e"], "body": {"f": ["g", "h"]}}
        assert call(client, "op", args) == {"value": {"target": "/a?id=b,c&m=d&m=e"}}
    assert (web.requests[0].method, web.requests[0].body) == ("PUT", b"f=g%7Ch")


@atf.case
def result_is_the_body_and_an_error_has_the_servers_words():
    other = echo()
    replies = {
        "list": reply([1, 2], Link='</page2>; rel="next"', Set_Cookie="session=private"),
        "text": reply(b"12", Content_Type="text/plain"),
        "number": reply(12),
        "bytes": reply(b"\xff\0", Content_Type="image/png"),
        "none": reply(status=204),
        "missing": reply({"detail": "no such pet"}, 404),
        "broken": reply(b"bad key the-secret-key\n", 500),
        "moved": reply(status=302, Location="/number"),
        "away": reply(status=307, Location=other.url),
        "large": reply(b"x" * (2 << 20)),
        "lost": None,
    }
    web = Web(lambda request: replies[request.path[1:]])
    description = describe({"/{p}": operation(param("p", "path"))})
    entry = {"headers": {"X-Key": "the-secret-key"}}
    with start(web.url, {"api": description}, **entry) as client:

        def get(name, **options):
            return call(client, "op", {"p": name}, **options)

        assert [get(name)["value"] for name in ("list", "text", "moved")] == [[1, 2], "12", 12]
        assert get("bytes")["value"] == {"mimeType": "image/png", "blob": "/wA="}
        assert "error" not in get("none")
        assert [get(name, items=True)["value"] for name in ("list", "number", "none")] == [
            [1, 2],
            [12],
            [],
        ]
        raw = get("list", raw=True)["value"]
        assert (raw["status"], raw["body"]) == (200, [1, 2]) and "set-cookie" not in raw["headers"]
        assert raw["headers"]["link"] == '</page2>; rel="next"'

        for options in ({}, {"raw": True}):
            error = get("missing", **options)["error"]
            assert (
                error["code"] == -32000
                and error["message"] == 'HTTP 404: {"detail": "no such pet"}'
            )
            assert (error["data"]["status"], error["data"]["body"]) == (
                404,
                {"detail": "no such pet"},
            )
        error = get("broken")["error"]
        assert error["message"] == "HTTP 500: bad key " + "*" * 14 and "secret" not in str(error)
        assert "HTTP 307" in get("away")["error"]["message"] and other.requests == []
        assert get("away", raw=True)["value"]["headers"]["location"] == other.url
        assert get("large")["error"]["code"] == -32007
        assert get("lost")["error"]["code"] == -32001
        assert [each.path for each in web.requests].count("/lost") == 1


@atf.case
def calls_run_at_once_and_only_get_is_read_only():
    together = threading.Barrier(4, timeout=PATIENCE)
    web = Web(lambda _: reply(together.wait()))
    description = describe({"/": {"get": {}, "delete": {}}})
    with start(web.url, {"api": description}, 'block tools "*" writes') as client:
        code = "return parallel.map({1, 2, 3, 4}, function() return tools.api.get{} end)"
        assert sorted(client.value(code)) == [0, 1, 2, 3]
        assert call(client, "delete")["error"]["code"] == -32009 and len(web.requests) == 4


atf.main()
