"""How samples are taken, for brokerd and its peers alike."""

import os
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

import probe
from peers import Peer
from probe import Command, Process, Samples
from work import ONE, Work

QUICK = os.environ.get("BENCH_QUICK", "") not in ("", "0")
CORES = len(os.sched_getaffinity(0))
PACE = 10  # milliseconds


def scaled(full: int) -> int:
    return min(full, max(2, full // 20)) if QUICK else full


def warm(peer: Peer, job: Work, count: int, pause: int = PACE) -> Samples:
    """Samples, after a tenth as many that are thrown away."""
    spare = 1 + scaled(count) // 10
    return peer(job, spare + scaled(count), pause)[spare:]


def each_call(peer: Peer, job: Work, calls: int, count: int) -> Samples:
    """What a call adds to a run, so that no peer is charged for its start."""
    start = statistics.median(warm(peer, ONE, 5))
    return [(took - start) / calls for took in warm(peer, job, count)]


def by_turns(rounds: int, *measures: Callable[[], Samples]) -> list[Callable[[], Samples]]:
    """So that a slow second falls on all.  Each result gives its samples, or is absent."""
    taken: list[Samples] = [[] for _ in measures]
    for _ in range(scaled(rounds)):
        for samples, measure in zip(taken, measures, strict=True):
            with suppress(probe.Absent):
                samples += measure()
    return [s.copy if s else measure for s, measure in zip(taken, measures, strict=True)]


def sustained(command: Command, seconds: float) -> float:
    """Samples a second, from two copies of a probe for each core."""
    with ExitStack() as stack:
        began = time.monotonic()
        workers = [stack.enter_context(Process(command)) for _ in range(2 * CORES)]
        time.sleep(seconds)
        for worker in workers:
            worker.stop()
        elapsed = time.monotonic() - began
        done = sum(len(worker.samples()) for worker in workers)
    # The kernel frees network namespaces in the background.
    time.sleep(2)
    return done / elapsed
