"""Timing one job beside its baseline."""

import statistics
import time
from dataclasses import dataclass

TURNS = 3
SECONDS_A_TURN = 0.02
MAX_CALLS = 200


class Disagreement(AssertionError):
    """The two sides gave different answers."""


@dataclass(frozen=True)
class Row:
    job: str
    case: str
    seconds: float
    baseline: str | None
    baseline_seconds: float | None
    times_faster: float | None
    within: float | None

    @property
    def ratio(self):
        return self.baseline_seconds / self.seconds if self.baseline_seconds else None

    @property
    def met(self):
        fast_enough = self.times_faster is None or self.ratio >= self.times_faster
        return fast_enough and (self.within is None or self.seconds <= self.within)


def measure(call):
    """Return the median seconds of a call, and its answer.

    A quick call is repeated, and its first run, which may load compiled code, is dropped.
    """
    times = []
    while sum(times[1:]) < SECONDS_A_TURN and len(times) <= MAX_CALLS:
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
        if times[0] > 10 * SECONDS_A_TURN:
            return times[0], answer
    return statistics.median(times[1:]), answer


def compare(
    job, case, ours, baseline=None, theirs=None, *, agree=None, times_faster=None, within=None
):
    """Time `ours()`, and `theirs()` under the name `baseline`.

    `agree(our_answer, their_answer)` must hold. The target is a ratio, `times_faster`, or a
    number of seconds, `within`. Run a slow job once on a tiny input first, so that it is compiled.
    """
    seconds, our_answer = measure(ours)
    baseline_seconds, their_answer = measure(theirs) if theirs else (None, None)
    if theirs and agree and not agree(our_answer, their_answer):
        raise Disagreement(f"{job}, {case}: {our_answer} but {baseline} has {their_answer}")
    for _ in range(TURNS - 1):  # the sides take turns, so that a busy moment slows neither alone
        if seconds < 2.5:
            seconds = min(seconds, measure(ours)[0])
        if theirs and baseline_seconds < 1:
            baseline_seconds = min(baseline_seconds, measure(theirs)[0])
    return Row(job, case, seconds, baseline, baseline_seconds, times_faster, within)


def duration(seconds):
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{figure(seconds * factor)} {unit}"


def figure(number):
    return f"{float(f'{number:.3g}'):,g}"
