#!/usr/bin/python3
"""A server's list of tools: its pages, and when it is fetched again."""

import itertools

import atf
from broker import eventually
from habits import Gateway, Piped, Remote


def paged(pages):
    """Maps a cursor to a tool's name and the next cursor."""

    def serve(request):
        if (page := pages.get(request.params.get("cursor"))) is None:
            request.send(request.error("invalid cursor", -32602))
        else:
            request.answer({"tools": [{"name": page[0]}], "nextCursor": page[1]})

    return Piped(tools_list=serve)


@atf.case
def odd_cursors_end_with_every_tool():
    count = itertools.count()

    def restless(request):
        request.answer({"tools": [{"name": "a"}], "nextCursor": str(next(count))})

    servers = {
        "empty": (paged({None: ("a", ""), "": ("b", None)}), "ab"),
        "empty_is_the_start": (paged({None: ("a", "1"), "1": ("b", ""), "": ("a", "1")}), "ab"),
        "empty_is_refused": (paged({None: ("a", "")}), "a"),
        "stuck": (paged({None: ("a", "1"), "1": ("b", "1")}), "ab"),
        "circle": (paged({None: ("a", "1"), "1": ("b", "2"), "2": ("c", "1")}), "abc"),
        "number": (paged({None: ("a", 5), 5: ("b", None)}), "ab"),
        "restless": (Piped(tools_list=restless), "a"),
        "none": (Piped(tools=None), ""),
    }
    with Gateway({name: server for name, (server, _) in servers.items()}) as gateway:
        for name, (_, tools) in servers.items():
            assert gateway.server(name)["state"] == "ready", gateway.server(name)
            assert gateway.names(name) == list(tools), name


@atf.case
def list_lasts_as_long_as_the_server_says():
    def lasting(ms):
        def serve(request):
            request.answer({"tools": request.server.tools, "ttlMs": ms})

        return Piped(modern=True, tools_list=serve)

    servers = {"never": lasting(0), "short": lasting(50), "long": lasting(10**9)}
    with Gateway(servers) as gateway:
        assert gateway.names("long") == ["get"]
        for server in servers.values():
            server.tools = [{"name": "new"}]
        assert gateway.names("never") == ["new"]
        eventually(lambda: gateway.names("short") == ["new"])
        assert gateway.names("long") == ["get"]


@atf.case
def ended_subscription_is_renewed():
    def notice(listen):
        return {"method": "notifications/cancelled", "params": {"requestId": listen.id}}

    def end_once(listen):
        if len(listen.server.of("subscriptions/listen")) == 1:
            eventually(lambda: listen.server.of("tools/call"))
            listen.wire.stream()
        else:
            listen.wire.stream()
            listen.wire.rfile.read(1)

    answered = Piped(modern=True, subscriptions_listen=lambda _: None)
    cancelled = Piped(modern=True, subscriptions_listen=lambda _: None)
    closed = Remote(modern=True, subscriptions_listen=end_once)
    servers = {"answered": answered, "cancelled": cancelled, "closed": closed}
    with Gateway(servers) as gateway:
        for name, server in servers.items():
            assert gateway.names(name) == ["get"]
            server.tools = [{"name": "new"}]
        answered.of("subscriptions/listen")[0].answer({})
        cancelled.seen[0].send(notice(cancelled.of("subscriptions/listen")[0]))
        gateway.call("closed.get")
        for name, server in servers.items():
            eventually(lambda name=name: gateway.names(name) == ["new"], name)
            eventually(lambda server=server: len(server.of("subscriptions/listen")) == 2, name)


@atf.case
def header_mismatch_fetches_the_schema_and_tries_once_more():
    def serve(call):
        if call.headers["Mcp-Param-Region"] == "north":
            call.usual()
        else:
            call.send(call.error("Header mismatch", -32020), 400)

    remote = Remote(modern=True, tools_call=serve)
    with Gateway({"s": remote}) as gateway:
        assert gateway.names("s") == ["get"]
        region = {"type": "string", "x-mcp-header": "Region"}
        remote.tools = [{"name": "get", "inputSchema": {"properties": {"region": region}}}]
        assert gateway.call("s.get", {"region": "north"}) == "fine"
        assert gateway.error("s.get", {"region": "south"})["code"] == -32020
    assert len(remote.calls) == 4


@atf.case
def twin_that_may_write_is_not_read_only():
    reads = {"name": "get", "annotations": {"readOnlyHint": True}}
    with Gateway({"s": Piped(tools=[reads, {"name": "get"}, reads])}) as gateway:
        assert gateway.server("s")["tools"] == [{"name": "get"}]


atf.main()
