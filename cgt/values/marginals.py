"""Sums over coalitions, weighted by size: the one pass behind every semivalue."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from math import comb
from typing import Any

import numpy as np
from numba import njit

from ..model.arrays import Array, Floats
from ..model.coalitions import coalition_sizes
from ..model.numbers import as_fractions, common_denominator


def weighted_difference(worths: Array, inside: Sequence[Any], outside: Sequence[Any]) -> Array:
    """For each player, add the worths of the coalitions with them and subtract those without.

    A coalition of s members counts ``inside[s]`` times for its members and ``outside[s]`` times
    for the others. `worths` is a read-only table in bitmask order, of floats or of fractions.

    Examples
    --------
    >>> import cgt
    >>> table = cgt.Game.from_vector([6, 12, 20], order="size").to_vector(order="bitmask")
    >>> weighted_difference(table, [0, 0.5, 0.5], [0.5, 0.5, 0])
    array([ 7., 13.])
    """
    if worths.dtype != object:
        return _weighted_difference(worths, np.array(inside, float), np.array(outside, float))
    n = len(inside) - 1
    numerators, denominator = common_denominator(worths)
    (gain, loss), scale = common_denominator(as_fractions(np.array([inside, outside], object)))
    sizes = coalition_sizes(n)
    everyone_loses = numerators @ loss[sizes]
    terms = numerators * (gain + loss)[sizes]
    totals = np.empty(n, dtype=object)
    for i in reversed(range(n)):
        totals[i] = Fraction(terms[1 << i :].sum() - everyone_loses, denominator * scale)
        terms = terms[: 1 << i] + terms[1 << i :]
    return totals


@cache
def shapley_weights(n: int, exact: bool) -> tuple[Any, ...]:
    """Return the chance, for each size, that a player arrives just after a given coalition."""
    weights = (Fraction(1, n * comb(n - 1, size)) for size in range(n))
    return tuple(weights if exact else map(float, weights))


def banzhaf_weights(n: int, exact: bool) -> tuple[Any, ...]:
    """Return the chance of each coalition of the others when all are equally likely."""
    return ((Fraction(1, 2) if exact else 0.5) ** (n - 1),) * n


def semivalue_payoffs(worths: Array, weights: Sequence[Any]) -> Array:
    """Sum each player's marginal contributions, ``weights[s]`` for joining s others."""
    return weighted_difference(worths, [0.0, *weights], [*weights, 0.0])


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"})
def _weighted_difference(worths: Floats, inside: Floats, outside: Floats) -> Floats:
    # The table is a matrix of high players by low players; its row and column sums suffice.
    n = len(inside) - 1
    low = min(n, max(n // 2 - 1, 4))
    width, height = 1 << low, 1 << (n - low)
    sizes = np.zeros(max(width, height), np.int64)
    for mask in range(1, len(sizes)):
        sizes[mask] = sizes[mask >> 1] + (mask & 1)
    both, lost = np.empty((n - low + 1, width)), np.empty((n - low + 1, width))
    for s in range(n - low + 1):
        for j in range(width):
            lost[s, j] = outside[s + sizes[j]]
            both[s, j] = inside[s + sizes[j]] + lost[s, j]

    by_size, rows = np.zeros((n - low + 1, width)), np.empty(height)
    for h in range(height):
        s, total = sizes[h], 0.0
        for j in range(width):
            worth = worths[np.uint64((h << low) + j)]
            by_size[s, j] += worth
            total += both[s, j] * worth
        rows[h] = total

    columns, loss, magnitude = np.zeros(width), 0.0, 0.0
    for s in range(n - low + 1):
        subtotal = 0.0
        for j in range(width):
            columns[j] += both[s, j] * by_size[s, j]
            subtotal += lost[s, j] * by_size[s, j]
            magnitude += abs(both[s, j] * by_size[s, j])
        loss += subtotal
    payoffs = np.empty(n)
    for i in range(n - 1, -1, -1):
        sums, half = (columns, 1 << i) if i < low else (rows, 1 << (i - low))
        total = 0.0
        for j in range(half):
            total += sums[half + j]
            sums[j] += sums[half + j]
        # What is left of a null player's terms is rounding, and should read as zero.
        payoffs[i] = total - loss if abs(total - loss) > 1e-15 * magnitude else 0.0
    return payoffs
