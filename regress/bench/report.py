"""Prints figures as they come, and judges the targets."""

import math
import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from probe import Absent, Samples

Unit = Callable[[float], str]

verdicts: Counter[str] = Counter()
absent: set[str] = set()


def digits(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def seconds(value: float) -> str:
    return f"{digits(value * 1e6)} us" if value < 1e-3 else f"{digits(value * 1e3)} ms"


def size(value: float) -> str:
    return f"{digits(value / 2**10)} KiB" if value < 2**20 else f"{digits(value / 2**20)} MiB"


def per_second(value: float) -> str:
    return f"{digits(value)}/s"


@dataclass(frozen=True)
class Figure:
    """An absent peer's figures are NaN, and so is every ratio to them."""

    p50: float = math.nan
    p99: float = math.nan


def ratio(ours: float, theirs: float) -> float:
    """Noise can leave nothing of a difference; that gives no ratio."""
    return ours / theirs if ours > 0 and theirs > 0 else math.nan


def note_absent(label: str, what: Absent) -> None:
    absent.add(str(what).splitlines()[0])
    print(f"  {label}: needs the {what}")


def figure(
    name: str, measure: Callable[[], Samples], ours: Figure | None = None, unit: Unit = seconds
) -> Figure:
    try:
        samples = sorted(measure())
    except Absent as what:
        note_absent(f"{name:<40} absent", what)
        return Figure()
    result = Figure(statistics.median(samples), samples[math.ceil(0.99 * len(samples)) - 1])
    line = f"  {name:<40} {unit(result.p50):>10}"
    if len(samples) > 1:
        # Of fewer than 100 samples, the 99th percentile is the largest.
        tail = "p99" if len(samples) >= 100 else "max"
        line += f"  {tail} {unit(result.p99):>9}  n={len(samples)}"
    if ours:
        line = f"{line:<77} {digits(ratio(result.p50, ours.p50))} x brokerd's"
    print(line)
    return result


def single(name: str, value: float, unit: Unit, ours: Figure | None = None) -> Figure:
    return figure(name, lambda: [value], ours, unit)


def target(claim: str, value: float, met: bool, unit: Unit) -> None:
    verdict = "UNMEASURED" if math.isnan(value) else "met" if met else "MISSED"
    verdicts[verdict.lower()] += 1
    print(f"  {verdict:<6} {claim}" + ("" if math.isnan(value) else f": {unit(value)}"))


def exact(number: float) -> str:
    """So that a near miss does not read as the bound itself."""
    return f"{number:,.4g}"


def at_most(what: str, value: float, bound: float) -> None:
    target(f"{what} at most {digits(bound)}", value, value <= bound, exact)


def at_least(what: str, value: float, bound: float) -> None:
    target(f"{what} at least {digits(bound)}", value, value >= bound, exact)


def under(what: str, value: float, bound: float, unit: Unit) -> None:
    target(f"{what} under {unit(bound)}", value, value < bound, unit)
