"""Recomputing a few saved results, to detect changes that the fingerprint cannot see."""

import math
import time
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

_SECONDS = 10  # after this long, no further check starts
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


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


def first_change(
    chosen: list[int], changes: Callable[[list[int]], Iterable[str]], at_once: int, fewest: int = 1
) -> str | None:
    """Recompute as many of the `chosen` as time allows, and return the first of their `changes`."""
    end = time.perf_counter() + _SECONDS
    for start in range(0, len(chosen), at_once):
        if start >= fewest and time.perf_counter() > end:
            break
        if change := next(iter(changes(chosen[start : start + at_once])), None):
            return change
    return None


def difference(saved: ArrayLike, fresh: ArrayLike, slack: float = 0.0) -> str | None:
    """Say how two results differ, beyond `slack` and the rounding in which machines may differ."""
    old, new = np.asarray(saved), np.asarray(fresh)
    if old.shape != new.shape:
        return f"had the shape {old.shape} and now has {new.shape}"
    if old.dtype.kind in "fc" and new.dtype.kind in "fc":
        tolerance = float(np.finfo(old.dtype).eps) ** 0.7  # 1e-11, or 1e-5 in single precision
        sizes = np.abs(old[np.isfinite(old)])
        slack += tolerance * (np.quantile(sizes, 0.5, method="lower") if sizes.size else 0)
        equal = np.isclose(new, old, rtol=tolerance, atol=slack, equal_nan=True)
    else:
        equal = np.asarray(old.astype(object) == new.astype(object))
    if equal.all():
        return None
    position = int(np.argmin(equal))
    return f"was {old.item(position)!r:.40} and is now {new.item(position)!r:.40}"
