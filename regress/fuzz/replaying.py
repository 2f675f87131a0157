"""Runs fuzz targets on their corpora."""

import os
import subprocess
from pathlib import Path

from broker import BUILDDIR
from corpus import unpack


def replay(program: str, *targets: str) -> None:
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
