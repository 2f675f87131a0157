#!/usr/bin/python3
"""Each fuzz target's properties hold for its corpus."""

import os
import subprocess
from pathlib import Path

import atf
from broker import BUILDDIR
from corpus import unpack


def replay(program, *targets):
    for target in targets:
        files = unpack(target, Path(target))
        done = subprocess.run(
            [BUILDDIR / "regress/fuzz" / program, *files],
            env={**os.environ, "FUZZ_TARGET": target},
            capture_output=True,
        )
        print(log := done.stderr.decode(errors="replace"))
        assert files and done.stdout == b"%d inputs\n" % len(files), target
        assert done.returncode == 0 and "runtime error" not in log, target


@atf.case
def daemon_parsers():
    replay("daemon", "scan", "imsg", "framing", "http", "rpc")
    replay("parent", "config")


@atf.case
def guest_parsers():
    replay("guest", "json", "csv", "date", "number", "zone")


def mcp_parsers():
    replay("daemon", "mcp", "sse")


if (BUILDDIR / "regress/fuzz/daemon-fuzz_sse.o").exists():  # not with --disable-mcp
    atf.case(mcp_parsers)

atf.main()
