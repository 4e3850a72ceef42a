"""The linear span of the rows whose sums are already fixed."""

import math
from functools import cached_property

import numpy as np
from numba import njit

from ..model.arrays import Array, Bools, Floats
from ..model.numbers import as_fractions, common_denominator
from .simplex import eliminate, express

_DEPENDENT = 1e-9


@njit(cache=True, nogil=True)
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
        chosen, largest = -1, _DEPENDENT
        for k in range(n - rank):
            if abs(products[k]) > largest:
                chosen, largest = k, abs(products[k])
        if chosen >= 0:
            eliminate(remaining, products, chosen, pivot)
            for i in range(n):
                remaining[chosen, i] = remaining[0, i]
                fixed[rank, i] = row[i]
            fixed[rank, n] = 0.0 if len(x) else row[-1]
            for i in range(len(x)):
                fixed[rank, n] += row[i] * x[i]
            rank += 1
    return rank


@njit(cache=True, nogil=True)
def _drop_settled(pool: Floats, pinned: int, count: int, free: Floats) -> tuple[int, int]:
    """Remove the pool's rows that no free direction moves. Return the new pinned and count."""
    kept = kept_pinned = 0
    for j in range(count):
        for k in range(len(free)):
            product = 0.0
            for i in range(free.shape[1]):
                product += free[k, i] * pool[i, j]
            if abs(product) > _DEPENDENT:
                for i in range(len(pool)):
                    pool[i, kept] = pool[i, j]
                kept += 1
                kept_pinned += j < pinned
                break
    return kept_pinned, kept


@njit(cache=True, nogil=True)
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
    pinned, count = _drop_settled(pool, pinned, count, free[rank:])
    return rank, pinned, count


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
        directions = np.eye(self.rows.shape[1], dtype=np.int64).astype(object)
        for row in _as_integers(self.rows):
            support = np.flatnonzero(row)
            products = directions[:, support] @ row[support]
            moved = np.flatnonzero(products)
            if len(moved):
                chosen = min(moved, key=lambda k: abs(products[k]))
                for k in moved[moved != chosen]:
                    cleared = products[chosen] * directions[k] - products[k] * directions[chosen]
                    directions[k] = cleared // math.gcd(*cleared)
                directions = np.delete(directions, chosen, axis=0)
        return directions

    def contains(self, rows: Array) -> Bools:
        """Say which of the rows lie in the span."""
        if _are_whole(rows) and self._reach * np.abs(rows).max(initial=0) < 2**53:
            return np.asarray(~(rows @ self._float_directions.T).any(axis=-1))
        return np.asarray((_as_integers(rows) @ self.directions.T == 0).all(axis=-1), dtype=bool)

    @cached_property
    def _float_directions(self) -> Floats:
        return self.directions.astype(np.float64)

    @cached_property
    def _reach(self) -> float:
        return float(np.abs(self._float_directions).sum(axis=1).max(initial=0))


def _are_whole(rows: Array) -> bool:
    return rows.dtype != object and (rows.dtype.kind != "f" or bool((rows == rows.round()).all()))


def _as_integers(rows: Array) -> Array:
    if _are_whole(rows):
        return rows.astype(np.int64).astype(object)
    return common_denominator(as_fractions(rows))[0]
