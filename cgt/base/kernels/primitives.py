"""Operations that compile to particular machine instructions, defined here as Python."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..arrays import Floats

LANES = 16


def each(count: int) -> Iterable[Any]:
    """Stand for ``range(count)`` in a `kernel`'s loop whose turns do not depend on each other.

    As Python the loop has one turn, whose index is a slice, so NumPy does all the turns at once.
    So use the index only by itself within ``[]``. An entry that is read is then a view: do not add
    to a variable that holds it, or use that variable after writing over the entry.

    Examples
    --------
    >>> from cgt.base import each, kernel
    >>> @kernel
    ... def double(values):
    ...     for k in each(len(values)):
    ...         values[k] *= 2
    ...     return values
    >>> double(np.array([1.0, 4.0]))
    array([2., 8.])
    """
    return [slice(count)] if count > 0 else []


def choose(condition: Any, yes: Any, no: Any) -> Any:
    """Return ``yes if condition else no``, for floats within a loop over `each`."""
    return np.where(condition, yes, no)


def larger(best: float, number: Any) -> float:
    """Update a running maximum of floats. Unlike ``max``, it is vectorised, and suits `each`."""
    if type(number) is np.ndarray:
        number = number[number.argmax()]
    return best if best > number else number


def count_bits(word: np.uint64) -> int:
    """Return the number of ones in an unsigned word."""
    return int(word).bit_count()


def sum_in_lanes(*factors: Floats) -> float:
    """Add up a contiguous vector, or the products of two of one length.

    A processor keeps `LANES` running sums side by side. Their order is fixed, so the digits are
    the same on every processor.
    """
    values = functools.reduce(np.multiply, factors)
    whole = len(values) - len(values) % LANES
    lanes = values[:whole].reshape(-1, LANES).sum(axis=0)
    while len(lanes) > 1:
        lanes = lanes[: len(lanes) // 2] + lanes[len(lanes) // 2 :]
    total = lanes[0]
    for value in values[whole:]:
        total += value
    return total
