"""Starts the probes and servers, and reads the kernel's figures.

A probe takes a count and a pause first, and prints the nanoseconds of each sample.
"""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

SOURCE = Path(__file__).resolve().parent
PROBES = Path(os.environ["BENCH_PROBES"])
PATIENCE = 90  # seconds
UNTIL_STOPPED = 1_000_000

Command = Sequence[object]
Samples = list[float]  # seconds, unless a row says otherwise


class Failed(Exception):
    """A wrong answer, or a program that broke."""


class Absent(Exception):
    """A peer cannot be used; the text says what is needed, and what went wrong."""


def save(text: str) -> str:
    """Writes a file in the working directory, which is a temporary one."""
    with tempfile.NamedTemporaryFile("w", dir=".", delete=False) as file:
        file.write(text)
    return file.name


class Process:
    """A child that does not outlive its "with"."""

    def __init__(self, command: Command):
        self.output, self.errors = Path(save("")), Path(save(""))
        with self.output.open("w") as output, self.errors.open("w") as errors:
            argv = [str(word) for word in command]
            self.child = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=output, stderr=errors)
        self.name = Path(argv[0]).name

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()
        self.child.communicate()

    def failure(self, what: str) -> Failed:
        return Failed(f"{self.name} {what}: {self.errors.read_text().strip()[-1000:]}")

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self.child.poll() is not None or time.monotonic() > deadline:
                raise self.failure("did not get ready")
            time.sleep(0.05)

    def finish(self) -> None:
        """Ends its input, and waits for it to succeed."""
        self.child.communicate(timeout=PATIENCE)
        if self.child.returncode != 0:
            raise self.failure(f"ended with status {self.child.returncode}")

    def samples(self) -> Samples:
        self.finish()
        return [int(line) / 1e9 for line in self.output.read_text().split()]

    def stop(self) -> None:
        if self.child.poll() is not None:
            raise self.failure("ended early")
        self.child.terminate()

    def family(self) -> list[int]:
        """Its process id and those of all its descendants."""
        pids = [self.child.pid]
        for pid in pids:
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                pids += map(int, children.read_text().split())
        return pids


def run(command: Command) -> Samples:
    with Process(command) as process:
        return process.samples()


def kernel_bytes(pid: int, file: str, field: str) -> int:
    found = re.search(rf"^{field}:\s+(\d+) kB", Path(f"/proc/{pid}/{file}").read_text(), re.M)
    if not found:
        raise Failed(f"process {pid} ended while its memory was read")
    return int(found[1]) * 1024


def pss(pids: Sequence[int]) -> int:
    """Only root may read the PSS of a process that is not dumpable; its RSS is never less."""
    total = 0
    for pid in pids:
        try:
            total += kernel_bytes(pid, "smaps_rollup", "Pss")
        except PermissionError:
            total += kernel_bytes(pid, "status", "VmRSS")
    return total


def anonymous(pids: Sequence[int]) -> int:
    """Unlike PSS, this stays put when some other process maps the same library."""
    return sum(kernel_bytes(pid, "status", "RssAnon") for pid in pids)


def peak_rss(pids: Sequence[int]) -> int:
    return sum(kernel_bytes(pid, "status", "VmHWM") for pid in pids)


@contextmanager
def pinned(pin: bool = True) -> Iterator[None]:
    """Keeps this process, and all that it starts meanwhile, on one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)} if pin else cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
