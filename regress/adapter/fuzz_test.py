#!/usr/bin/python3
"""The properties of the adapter's fuzz targets hold for their corpus."""

import os
import subprocess
import sys
from pathlib import Path

import atf
from broker import BUILDDIR, SRCDIR

UNPACK = SRCDIR / "regress/fuzz/corpus.py"


def replay(program, *targets):
    for target in targets:
        subprocess.run([sys.executable, UNPACK, target, target], check=True)
        files = list(Path(target).iterdir())
        done = subprocess.run(
            [BUILDDIR / "regress/fuzz" / program, *files],
            env={**os.environ, "FUZZ_TARGET": target},
            capture_output=True,
        )
        print(log := done.stderr.decode(errors="replace"))
        assert files and done.stdout == b"%d inputs\n" % len(files), target
        assert done.returncode == 0 and "runtime error" not in log, target


@atf.case
def corpus_is_replayed():
    replay("adapter", "client", "events", "skim", "text")
    replay("description", "description", "challenge")


atf.main()
