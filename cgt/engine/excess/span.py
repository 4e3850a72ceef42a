"""The linear span of the rows whose sums are already fixed."""

import math
from functools import cached_property

import numpy as np

from ...base.arrays import Array, Bools, Floats
from ...base.kernels import each, kernel
from ...base.numbers import as_fractions, common_denominator
from ...base.tolerances import INDEPENDENCE
from .simplex import eliminate, express

_SMALL = 2**40


@kernel
def _extend_span(free: Floats, fixed: Floats, rank: int, rows: Floats, x: Floats) -> int:
    """Keep the rows that are independent of those before, and return the new rank.

    ``fixed[:rank]`` holds coefficients and a total; ``free[rank:]`` the directions orthogonal to
    them.
    """
    n = len(free)
    products, pivot = np.empty(n), np.empty(n)
    for j in range(len(rows)):
        row, remaining = rows[j], free[rank:]
        express(remaining, row, products)
        chosen, largest = -1, INDEPENDENCE
        for k in range(n - rank):
            if abs(products[k]) > largest:
                chosen, largest = k, abs(products[k])
        if chosen >= 0:
            eliminate(remaining, products, chosen, pivot)
            for i in each(n):
                remaining[chosen, i] = remaining[0, i]
                fixed[rank, i] = row[i]
            fixed[rank, n] = 0.0 if len(x) else row[-1]
            for i in range(len(x)):
                fixed[rank, n] += row[i] * x[i]
            rank += 1
    return rank


@kernel
def drop_settled(pool: Floats, pinned: int, count: int, free: Floats) -> tuple[int, int]:
    """Remove the pool's rows that no free direction moves. Return the new pinned and count."""
    kept = kept_pinned = 0
    support = np.empty(free.shape[1], np.int64)  # a row of many players is mostly zeros
    for j in range(count if len(free) else 0):
        size = 0
        for i in range(len(support)):
            support[size] = i
            size += int(pool[i, j] != 0)
        for k in range(len(free)):
            product = 0.0
            for place in range(size):
                product += free[k, support[place]] * pool[support[place], j]
            if abs(product) > INDEPENDENCE:
                for i in each(len(pool)):
                    pool[i, kept] = pool[i, j]
                kept += 1
                kept_pinned += j < pinned
                break
    return kept_pinned, kept


@kernel
def settle_rows(
    free: Floats,
    fixed: Floats,
    rank: int,
    rows: Floats,
    x: Floats,
    pool: Floats,
    pinned: int,
    count: int,
) -> tuple[int, int, int]:
    """Fix the sums that `rows` have at `x`, or at their last entries if `x` is empty.

    Returns the new rank, and the pool's pinned and count without the rows in the span.
    """
    rank = _extend_span(free, fixed, rank, rows, x)
    pinned, count = drop_settled(pool, pinned, count, free[rank:])
    return rank, pinned, count


def coalition_span(rows: Floats) -> "Span":
    """Return the span of those rows that count coalitions' members, which an oracle can work with.

    A user's constraint may have any coefficients. The coalitions that it helps to settle join the
    span when an oracle comes upon them.
    """
    return Span(rows[(rows == rows.round()).all(axis=1)])


class Span:
    """The rows that are linear combinations of some given rows, in exact arithmetic.

    Examples
    --------
    >>> span = Span(np.array([[1, 1, 1], [1, 0, 0]]))
    >>> span.contains(np.array([[0, 1, 1], [0, 1, 0]]))
    array([ True, False])
    >>> span.directions
    array([[0, 1, -1]], dtype=object)
    """

    def __init__(self, rows: Array) -> None:
        self.rows = rows

    @cached_property
    def directions(self) -> Array:
        """A basis of the directions orthogonal to the rows, as Python integers."""
        return self.compact_directions.astype(object)

    @cached_property
    def compact_directions(self) -> Array:
        """The same as machine integers, if they fit."""
        n, rows = self.rows.shape[1], _as_integers(self.rows)
        reach = int(np.abs(rows).max(initial=1)) * n
        if reach < _SMALL:
            directions = np.eye(n, dtype=np.int64)
            count = _clear(directions, rows.astype(np.int64, order="C"), math.isqrt(2**61 // reach))
            if count >= 0:
                return directions[:count]
        directions = np.eye(n, dtype=np.int64).astype(object)
        return directions[: _clear(directions, rows.astype(object), math.inf)]

    def contains(self, rows: Array) -> Bools:
        """Say which of the rows lie in the span."""
        if _are_whole(rows) and self._reach * np.abs(rows).max(initial=0) < 2**53:
            return np.asarray(~(rows @ self._float_directions.T).any(axis=-1))
        return np.asarray(
            (_as_integers(rows).astype(object) @ self.directions.T == 0).all(axis=-1), dtype=bool
        )

    @cached_property
    def _float_directions(self) -> Floats:
        return self.compact_directions.astype(np.float64)

    @cached_property
    def _reach(self) -> float:
        return float(np.abs(self._float_directions).sum(axis=1).max(initial=0))


@kernel
def _clear(directions: Array, rows: Array, limit: int) -> int:
    """Combine directions until the first few are orthogonal to the rows, and return how many.

    Return -1 if an entry passes `limit`, beyond which the next step could overflow.
    """
    count, n = directions.shape
    products = np.zeros(count, directions.dtype)
    for row in rows:
        chosen = -1
        for k in range(count):
            product = 0
            for i in range(n):
                product += directions[k, i] * row[i]
            products[k] = product
            if product and (chosen < 0 or abs(product) < abs(products[chosen])):
                chosen = k
        if chosen < 0:
            continue
        for k in range(count):
            if products[k] and k != chosen:
                divisor = 0
                for i in range(n):
                    directions[k, i] *= products[chosen]
                    directions[k, i] -= products[k] * directions[chosen, i]
                    divisor = divisor if divisor == 1 else math.gcd(divisor, directions[k, i])
                for i in range(n):
                    if divisor > 1:
                        directions[k, i] //= divisor
                    if abs(directions[k, i]) > limit:
                        return -1
        count -= 1
        for k in range(chosen, count):
            for i in range(n):
                directions[k, i] = directions[k + 1, i]
    return count


def _are_whole(rows: Array) -> bool:
    return rows.dtype != object and (rows.dtype.kind != "f" or bool((rows == rows.round()).all()))


def _as_integers(rows: Array) -> Array:
    if _are_whole(rows):
        return rows.astype(np.int64, order="C")
    if set(map(type, rows.flat)) == {int}:
        return rows
    return common_denominator(as_fractions(rows))[0]
