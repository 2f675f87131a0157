#!/usr/bin/python3
"""A frontend that lies, against the real engine and parent. The test holds its two channels."""

import hashlib
import json
import os
import re
import shutil
import socket
import struct
from contextlib import contextmanager, suppress
from pathlib import Path

import atf
import install
import procs
import tcp
from broker import BUILDDIR, PATIENCE, SRCDIR, Client, Closed, Daemon, eventually
from expect import AUDIT, error, hold, records, release, silent

HEADER = struct.Struct("=HHII")
KNOCK = struct.Struct("=II46sHH16s2x")
VERDICT = struct.Struct("=QQ64s")
STDIO = 0xFFFFFFFF
RPC, MCP, METRICS = 0, 1, 2
MESSAGE_MAX = 1 << 20


def enumerated(path, prefix, first):
    """The values of the first enumeration of a header."""
    text = re.sub(r"/\*.*?\*/", "", (SRCDIR / path).read_text(), flags=re.S)
    body = re.search(rf"enum[^{{]*\{{([^}}]*\b{prefix}_[^}}]*)\}}", text)[1]
    names = re.findall(rf"(?:^|,)\s*{prefix}_(\w+)", body)
    return {name: first + index for index, name in enumerate(names)}


PRIVATE = enumerated("common/proto.h", "IMSG", 1)["PRIVATE"]
LINK = enumerated("brokerd/lib/link_proto.h", "LINK", PRIVATE)
PARENT = enumerated("brokerd/lib/brokerd.h", "IMSG", PRIVATE)


def imsg(kind, link=0, data=b""):
    return HEADER.pack(LINK.get(kind, kind), 0, len(data), link) + data


def knock(token="", purpose=RPC, port=0, listener=b"127.0.0.1", family=socket.AF_INET):
    return KNOCK.pack(purpose, port, listener, family, 7, b"\x7f\0\0\1") + token.encode()


class Link(Client):
    """JSON-RPC on one link."""

    def __init__(self, mole, number):
        super().__init__(None)
        self.mole, self.number = mole, number

    def send_raw(self, body):
        self.mole.send("MESSAGE", self.number, body)

    def receive_raw(self, seconds=PATIENCE):
        return self.mole.expect("MESSAGE", self.number)


class Mole:
    """One life of the frontend."""

    def __init__(self, daemon, door):
        self.daemon, self.door = daemon, door
        self.pid = procs.frontend(daemon)
        with door.accept()[0] as sock:
            fds = [socket.recv_fds(sock, HEADER.size, 1)[1][0] for _ in range(2)]
        self.parent, self.engine = (socket.socket(fileno=fd) for fd in fds)
        self.engine.settimeout(PATIENCE)
        self.input = self.engine.makefile("rb")
        self.links = 0
        self.expect("HELLO", 0)

    def close(self):
        for each in self.input, self.engine, self.parent:
            each.close()

    def send(self, kind, link=0, data=b""):
        self.engine.sendall(imsg(kind, link, data))

    def receive(self):
        if not (header := self.input.read(HEADER.size)):
            raise Closed()
        kind, _, size, link = HEADER.unpack(header)
        return kind, link, self.input.read(size)

    def expect(self, kind, link):
        got = self.receive()
        assert got[:2] == (LINK[kind], link), got
        return got[2]

    def knock(self, data, link=None):
        """The verdict's status, and the client that it names."""
        self.links += link is None
        self.send("KNOCK", link or self.links, data)
        status, _, client = VERDICT.unpack_from(self.expect("VERDICT", link or self.links))
        return status, client.rstrip(b"\0").decode()

    def open(self, name, purpose=RPC):
        assert self.knock(knock(tcp.token(name), purpose)) == (200, name)
        return Link(self, self.links)

    def quiet(self):
        """The engine has handled all that was sent, and has had nothing to say."""
        assert self.knock(knock())[0] == 401

    def is_replaced(self):
        eventually(lambda: not procs.alive(self.pid), "the frontend's death")
        self.close()
        self.__init__(self.daemon, self.door)


@contextmanager
def lying(*config):
    """A copy of the daemon with the mole as its frontend, which knows only the token of "a"."""
    clients = tcp.client_line("a", 'deny tools "secret"'), tcp.client_line("b")
    with install.copied() as (program, libexec), socket.socket(socket.AF_UNIX) as door:
        shutil.copy(BUILDDIR / "regress/walls/mole", libexec / "frontend")
        door.bind(f"{libexec}/frontend.sock")
        os.chmod(f"{libexec}/frontend.sock", 0o777)
        door.listen()
        door.settimeout(PATIENCE)
        lines = "pool 1", tcp.LISTEN, AUDIT, *clients, *config
        with Daemon(*lines, program=program) as daemon, daemon.connect() as local:
            engine, mole = procs.engine(daemon), Mole(daemon, door)
            yield mole, local
            assert local.value("return 1") == 1 and procs.engine(daemon) == engine
            mole.close()


@atf.case
def the_truth_is_believed():
    with lying() as (mole, _):
        link = mole.open("a")
        assert link.value("return tools.echo{7}[1]") == 7 and link.status()["client"] == "a"


@atf.case
def it_is_no_client_whose_token_it_lacks():
    digest = hashlib.sha256(tcp.token("b").encode()).digest()
    with lying("listen on 127.0.0.2 port 0 no auth") as (mole, _):
        for lie in (
            knock(),
            knock("b"),
            knock(tcp.token("b")[:-1]),
            knock() + digest,
            knock(listener=b"127.0.0.3"),
            knock(listener=b"127.0.0.2", port=1),
            knock(listener=b"127.0.0.2".ljust(46, b"x")),
            knock(purpose=METRICS),
        ):
            assert mole.knock(lie) == (401, ""), lie
            Link(mole, mole.links).start("execute", code="tools.ran()")
            mole.quiet()
        assert mole.knock(knock(listener=b"127.0.0.2")) == (200, "anonymous")

        # A link that was let in is not kept by a later knock that fails.
        link = mole.open("a")
        assert mole.knock(knock("b"), link.number)[0] == 401
        link.start("execute", code="tools.ran()")
        mole.quiet()

        mole.send("KNOCK", 99, knock(purpose=MCP, port=STDIO))
        mole.is_replaced()
    assert {run["client"] for run in records("run")} == {f"uid:{os.geteuid()}"}


@atf.case
def metrics_token_opens_no_link():
    tcp.secret("m.token", tcp.token("m"))
    with lying('metrics token file "m.token"') as (mole, _):
        assert mole.knock(knock(tcp.token("m"), METRICS)) == (200, "")
        Link(mole, mole.links).start("status")
        for purpose in RPC, MCP:
            assert mole.knock(knock(tcp.token("m"), purpose))[0] == 401


@atf.case
def it_passes_no_policy():
    code = "return select(2, call_tool(input)).code"
    with lying('block tools "pay"') as (mole, _):
        link = mole.open("a")
        for tool in "secret", "pay":
            forged = {"client": "b", "tools": [tool], "approve": True, "allow": True}
            assert link.value(code, input=tool, **forged) == -32009 and link.calls == []
        replay = {"seed": 1, "clock_ms": 1}
        error(link.execute("return 1", replay=replay), -32602)


@atf.case
def it_answers_no_call_and_ends_no_run_of_another():
    with lying() as (mole, local):
        run, call = hold(local)
        first, second = mole.open("a"), mole.open("a")
        own = hold(first)
        for each in range(own[1] + 5):
            second.send(id=each, result="forged")
            second.send(method="$/cancelRequest", params={"id": each})
            mole.send("CLOSE", 1000 + each)
        mole.quiet()
        silent(local)
        release(first, *own)
        release(local, run, call)


@atf.case
def it_is_not_the_operator():
    with lying('ask tools "pay" by operator') as (mole, local):
        link = mole.open("a")
        run = link.start("execute", code="return select(2, call_tool('pay')).data", approve=True)
        (question,) = eventually(lambda: local.request("pending")["result"]["pending"])
        for method in "runs", "kill", "reload", "pending", "decide":
            error(link.request(method, run=1, id=question["id"], allow=True), -32601)
        for each in range(20):
            link.send(id=each, result={"allow": True})
        mole.quiet()
        assert "result" in local.request("decide", id=question["id"], allow=False)
        assert link.finish(run)["result"]["value"]["reason"] == "refused" and link.calls == []


@atf.case
def it_writes_no_record():
    forged = b'"}\n{"event":"forged"}\n'
    with lying() as (mole, _):
        assert mole.knock(knock(forged.decode(), listener=forged))[0] == 401
        assert mole.knock(knock(tcp.token("a"), listener=forged)) == (200, "a")
        link = Link(mole, mole.links)
        link.value("return 1", session=forged.decode(), labels={forged.decode(): forged.decode()})
        assert "audit.log" not in str([*map(os.readlink, Path(f"/proc/{mole.pid}/fd").iterdir())])
    assert not records("forged")
    assert [each["peer"] for each in records("connect") if each["client"] == "a"] == [
        "127.0.0.1 port 7"
    ]


@atf.case
def broken_rule_gets_it_killed_and_spares_the_socket():
    lies = [
        imsg("HELLO"),
        imsg(0),
        imsg("KNOCK", 1, knock()[:-1]),
        imsg("KNOCK", 1, knock(purpose=9)),
        imsg("KNOCK", 1, knock(family=socket.AF_UNIX)),
        imsg("TAKEN", 1, b"1"),
        imsg("CLOSE", 1, b"1"),
        HEADER.pack(LINK["MESSAGE"], 0, 2 * MESSAGE_MAX, 1),
        HEADER.pack(LINK["MESSAGE"], 1, 0, 1),
    ]
    # A new daemon spares the wait for the back-off.
    for start in range(0, len(lies), 3):
        with lying() as (mole, local):
            held = hold(local)
            for lie in lies[start : start + 3]:
                hold(mole.open("a"))
                mole.engine.sendall(lie)
                mole.is_replaced()
                assert local.status()["counters"]["running"] == 1, lie
            release(local, *held)


@atf.case
def parent_does_nothing_for_it():
    with lying() as (mole, _):
        for name in "RELOAD", "SEAL", "COMMITTED":
            mole.parent.sendall(imsg(PARENT[name]))
            mole.is_replaced()
        assert "reloaded" not in mole.daemon.log()


def stuff(mole, data, most=32 << 20):
    """Sends until the engine takes no more. Returns how much it took."""
    sent = 0
    mole.engine.settimeout(0.5)
    with suppress(TimeoutError):
        while sent < most:
            sent += mole.engine.send(data[sent % len(data) :])
    return sent


def is_small(daemon):
    return procs.SANITIZED or procs.kilobytes(procs.engine(daemon), "VmHWM") < 40 << 10


@atf.case
def deaf_frontend_neither_stalls_nor_bloats_the_engine():
    with lying() as (mole, local):
        link = mole.open("a")
        status = imsg("MESSAGE", link.number, b'{"id":1,"method":"status"}')
        boast = imsg("TAKEN", link.number, struct.pack("=Q", 2**64 - 1))
        assert stuff(mole, (status + boast) * 1000, 8 << 20) < 8 << 20
        assert local.value("return 1") == 1 and is_small(mole.daemon)


@atf.case
def link_that_ignores_its_window_is_ended():
    body = json.dumps({"id": 1, "method": "status", "pad": "x" * 100}).encode()
    with lying() as (mole, _):
        link = mole.open("a")
        for _ in range(200):
            mole.engine.sendall(
                imsg("MESSAGE", link.number, body) * 500 + imsg("KNOCK", 9, knock())
            )
            kinds = {kind for kind, *_ in iter(lambda: until_verdict(mole), None)}
            if LINK["END"] in kinds:
                break
        assert LINK["END"] in kinds and is_small(mole.daemon)
        assert mole.open("a").value("return 1") == 1


def until_verdict(mole):
    message = mole.receive()
    return None if message[0] == LINK["VERDICT"] else message


@atf.case
def links_count_as_connections():
    with lying("limit connections 5") as (mole, _):
        verdicts = [mole.knock(knock(tcp.token("a")))[0] for _ in range(6)]
        assert verdicts == [200] * 4 + [503] * 2


atf.main()
