#!/usr/bin/python3
"""Good and hostile runs over 64 connections: every answer right, and nothing grows.

"make check" makes a few runs. "make soak" starts this program as "soak_test.py soak COUNT".
"""

import sys
import time
from collections import Counter
from functools import partial

import atf
import procs
import tcp
from expect import AUDIT
from load import Load
from tcp import LISTEN, Daemon, WebSocket, client_line

POOL = 16
GROWTH_KB = 1024  # in a long soak, less than 6 bytes a run


def soak(runs, rounds):
    """The first round warms the daemon up, and the others are compared with it."""
    secure = f"listen on 127.0.0.2 port 0 {tcp.certificate()}"
    config = (f"pool {POOL}", "limit executors 48", LISTEN, secure, AUDIT)
    with Daemon(*config, client_line("a"), client_line("b")) as daemon, daemon.connect() as admin:
        plain, tls = tcp.ports(daemon)
        dials = [daemon.connect] * 32 + [partial(WebSocket, plain, "a")] * 24
        dials += [partial(WebSocket, tls, "b", tls=tcp.trusting(), host="127.0.0.2")] * 8
        pids = daemon.process.pid, procs.engine(daemon), procs.launcher(daemon)
        before = procs.at_rest(daemon, admin, POOL)
        ends, memory, recorded, began = Counter(), [], 0, time.monotonic()

        print("   runs seconds  kB: parent engine launcher  descriptors and executors")
        for seed in range(rounds):
            ends += Load(dials, runs // rounds, seed=seed).wait()
            procs.at_rest(daemon, admin, POOL)
            procs.returns_to(daemon, before)
            memory.append([procs.kilobytes(pid, "RssAnon") for pid in pids])
            sizes = "".join(f"{size:9}" for size in memory[-1])
            seconds = time.monotonic() - began
            print(f"{ends.total():7} {seconds:7.0f}   {sizes}  {procs.census(daemon)}", flush=True)
            with open("audit.log", "r+b") as log:
                recorded += sum(b'"event":"end"' in line for line in log)
                log.truncate(0)
        counters = admin.status()["counters"]

    print(dict(ends), f"{recorded} ends in the audit log", sep="\n")
    ends["cancelled"] += ends.pop("left", 0)
    assert ends.total() == runs and +Counter(counters["runs"]) == ends, counters
    assert counters["violations"] == counters["spawn_failures"] == counters["audit_failures"] == 0
    assert runs >= recorded >= ends["completed"] + ends["error"]
    # ASan keeps what was freed.
    if not procs.SANITIZED:
        for first, last in zip(memory[0], memory[-1], strict=True):
            assert last - first < GROWTH_KB, memory


@atf.case
def short_soak():
    soak(1500, 3)


if sys.argv[1:2] == ["soak"]:
    soak(int(sys.argv[2]), 10)
else:
    atf.main()
