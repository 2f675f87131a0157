#!/usr/bin/python3
"""One client cannot take a server from the others."""

import threading

import atf
import procs
from broker import PATIENCE, eventually
from habits import Gateway, Piped, Remote, encoded, event, text

LARGE = 'x\\"id\\":1,' * 200000


def oversized(call):
    answer = {"result": {"id": 1, "content": [LARGE]}}
    return {
        "first": {"id": call.id, **answer},
        "last": {**answer, "id": call.id},
        "middle": {**answer, "id": str(call.id), "jsonrpc": "2.0"},
        "listed": [{**answer, "id": call.id}],
    }[call.name]


@atf.case
def oversized_answer_fails_its_own_call_alone():
    def serve(call):
        if call.name == "noisy":
            call.send({"id": call.id, "method": "notifications/message", "params": LARGE})
            call.send(LARGE.encode())
            call.usual()
        elif call.name != "hold":
            call.send(oversized(call))

    server = Piped(tools_call=serve, more="noisy hold first last middle listed".split())
    with Gateway({"s": server}, "limit message 1M") as gateway:
        held = gateway.start("execute", code="return tools.s.hold{}")
        eventually(lambda: server.calls)
        for name in "first", "last", "middle", "listed":
            error = gateway.error(f"s.{name}")
            assert error["code"] == -32007 and "limit message" in error["message"], error
        assert gateway.call("s.noisy") == "fine"
        server.calls[0].answer(text("kept"))
        assert gateway.finish(held)["result"]["value"] == "kept"
    assert server.lives == 1


@atf.case
def oversized_event_is_skipped():
    def serve(call):
        notice = {"method": "notifications/message", "params": LARGE}
        call.wire.stream(event(notice) + event(call.result(text("fine"))))

    with Gateway({"s": Remote(tools_call=serve)}, "limit message 1M") as gateway:
        assert gateway.call("s.get") == "fine"


@atf.case
def oversized_line_takes_bounded_memory():
    server = Piped(tools_call=lambda call: call.send(encoded(call.result("x" * (24 << 20)))))
    with Gateway({"s": server}, "limit message 1M") as gateway:
        gateway.server("s")
        adapter = procs.helper(gateway, "adapter")
        before = procs.kilobytes(adapter, "VmHWM")
        assert gateway.error("s.get")["code"] == -32007
        assert procs.kilobytes(adapter, "VmHWM") - before < 12 << 10


@atf.case
def calls_beyond_the_window_wait_and_the_ping_does_not():
    release = threading.Event()
    remote = Remote(tools_call=lambda call: (release.wait(PATIENCE), call.usual()))
    code = """local all = {} for i = 1, 530 do all[i] = i end
        return #parallel.map(all, function() return tools.s.get{} end)"""
    with Gateway({"s": remote}, "limit parallel 530", "limit silence 6s") as gateway:
        run = gateway.start("execute", code=code)
        eventually(lambda: len(remote.calls) >= 448, "one client's share")
        pings = len(remote.of("ping"))
        eventually(lambda: len(remote.of("ping")) > pings)
        assert len(remote.calls) <= 512
        release.set()
        assert gateway.finish(run)["result"]["value"] == 530
    assert remote.session == 1


@atf.case
def cancelled_call_that_waits_for_the_pipe_is_never_sent():
    release = threading.Event()
    server = Piped(tools_call=lambda call: (release.wait(PATIENCE), call.usual()))
    code = """parallel.map({1, 2, 3, 4, 5}, function()
        call_tool('s.get', {pad = ('x'):rep(300000)}) end)"""
    with Gateway({"s": server}) as gateway:
        run = gateway.start("execute", code=code)
        eventually(lambda: server.calls)
        gateway.send(method="$/cancelRequest", params={"id": run})
        gateway.finish(run)
        release.set()
        assert gateway.call("s.get") == "fine"
    assert len(server.calls) < 6


atf.main()
