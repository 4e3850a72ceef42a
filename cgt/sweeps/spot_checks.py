"""Recomputing a few saved results, to detect changes that the fingerprint cannot see."""

import math
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from .folder import Arrays

Runner = Callable[[Sequence[int]], Iterable[tuple[int, Arrays]]]

CHECK_SECONDS = 10  # after this long, no further check starts

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
_TIMING = re.compile(  # a word of a name, as in "fit_time", "runtime" or "cpu ms"
    r"(time(r|stamp)?|timing|second|elapsed|duration|latency|clock"
    r"|(?<![a-z])(sec|took|cpu|wall|speed|d?t|[mun]?s))s?(?![a-z])",
    re.IGNORECASE,
)


def spread(count: int) -> Iterator[int]:
    """Yield each of ``range(count)``: the last, and then so that any first few lie well apart.

    Examples
    --------
    >>> list(spread(10))
    [9, 6, 3, 0, 7, 4, 1, 8, 5, 2]
    """
    stride = round(count / _GOLDEN_RATIO)
    while count and math.gcd(stride, count) != 1:
        stride += 1
    return ((k * stride - 1) % count for k in range(count))


def rerun_some(run: Runner, saved: dict[int, Arrays], most: int, workers: int) -> str | None:
    """Run up to `most` saved jobs again, and say how the first changed result differs."""
    indices, began = sorted(saved), time.perf_counter()
    chosen = (indices[k] for k in islice(spread(len(indices)), most))
    while time.perf_counter() < began + CHECK_SECONDS and (batch := list(islice(chosen, workers))):
        started = time.perf_counter()
        results = dict(run(batch))
        seconds = time.perf_counter() - started
        for index in batch:
            old, new = saved[index], results[index]
            if old.keys() != new.keys():
                return f"task {index} gave {sorted(old)} and now gives {sorted(new)}"
            for name in old:
                change = _change(old[name], new[name])
                if change and not _is_timing(run, index, name, new[name], seconds):
                    return f"in task {index}, {name!r} {change}"
    return None


def _is_timing(run: Runner, index: int, name: str, value: np.ndarray, seconds: float) -> bool:
    """Tell a clock's reading from a result such as a travel time, which its name alone cannot."""
    if not _TIMING.search(name):
        return False
    if value.dtype.kind == "f" and np.all((value >= 0) & (value <= 2 * seconds)):
        return True
    return _change(value, dict(run([index]))[index][name]) is not None


def _change(old: np.ndarray, new: np.ndarray) -> str | None:
    """Say how two arrays differ, beyond the rounding in which machines may differ."""
    if old.shape != new.shape:
        return f"had the shape {old.shape} and now has {new.shape}"
    if old.dtype.kind in "fc" and new.dtype.kind in "fc":
        tolerance = float(np.finfo(old.dtype).eps) ** 0.7  # 1e-11, or 1e-5 in single precision
        sizes = np.abs(old[np.isfinite(old)])
        typical = np.quantile(sizes, 0.5, method="lower") if sizes.size else 0
        equal = np.isclose(new, old, rtol=tolerance, atol=tolerance * typical, equal_nan=True)
    else:
        equal = np.asarray(old.astype(object) == new.astype(object))
    if equal.all():
        return None
    position = int(np.argmin(equal))
    return f"was {old.item(position)!r:.40} and is now {new.item(position)!r:.40}"
