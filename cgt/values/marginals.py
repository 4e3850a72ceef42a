"""Sums over coalitions, weighted by size: the one pass behind every semivalue."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from math import comb
from typing import Any

import numpy as np

from ..base.arrays import Array, Floats, read_only
from ..base.bitmasks import coalition_sizes
from ..base.kernels import each, kernel, sum_in_lanes
from ..base.numbers import as_fractions, common_denominator


def weighted_difference(worths: Array, weights: Array) -> Array:
    """For each player, add the worths of the coalitions with them and subtract those without.

    A coalition of s members counts ``weights[0, s]`` times for its members and ``weights[1, s]``
    times for the others. `worths` is a read-only table in bitmask order, of floats or fractions.

    Examples
    --------
    >>> table = read_only(np.array([0.0, 6, 12, 20]))
    >>> weighted_difference(table, joining([0.5, 0.5], exact=False))
    array([ 7., 13.])
    """
    if not worths.dtype.hasobject:
        return difference_kernel(worths, weights)
    n = len(worths).bit_length() - 1
    numerators, denominator = common_denominator(worths)
    (gain, loss), scale = common_denominator(weights)
    sizes = coalition_sizes(n)
    everyone_loses = numerators @ loss[sizes]
    terms = numerators * (gain + loss)[sizes]
    totals = np.empty(n, dtype=object)
    for i in reversed(range(n)):
        totals[i] = Fraction(terms[1 << i :].sum() - everyone_loses, denominator * scale)
        terms = terms[: 1 << i] + terms[1 << i :]
    return totals


def by_size(inside: Sequence[Any], outside: Sequence[Any], exact: bool) -> Array:
    """Return the `weights` of `weighted_difference`."""
    weights = np.array([inside, outside], dtype=object if exact else float)
    return read_only(as_fractions(weights) if exact else weights)


def joining(chances: Sequence[Any], exact: bool) -> Array:
    """Weigh each player's marginal contribution to s others by ``chances[s]``."""
    return by_size([0, *chances], [*chances, 0], exact)


@cache
def shapley_weights(n: int, exact: bool) -> Array:
    """Weigh a contribution by the chance that the player arrives just after that coalition."""
    return joining([Fraction(1, n * comb(n - 1, size)) for size in range(n)], exact)


@cache
def banzhaf_weights(n: int, exact: bool) -> Array:
    """Weigh the contributions to all coalitions alike."""
    return joining([Fraction(2, 2**n)] * n, exact)


def shapley_of_table(worths: Array) -> Array:
    """Return the Shapley value of a table that nobody else writes to."""
    weights = shapley_weights(len(worths).bit_length() - 1, worths.dtype.hasobject)
    return weighted_difference(read_only(worths), weights)


@kernel
def difference_kernel(worths: Floats, weights: Floats) -> Floats:
    """Do the work of `weighted_difference` in floats. `weights` may have spare columns."""
    # The table is a matrix of high players by low players; its row and column sums suffice.
    inside, outside, n = weights[0], weights[1], int(np.log2(len(worths)) + 0.5)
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
        s, row = sizes[h], worths[h << low : (h + 1) << low]
        rows[h] = sum_in_lanes(both[s], row)
        for j in each(width):
            by_size[s, j] += row[j]

    columns, magnitudes, loss = np.zeros(width), np.zeros(width), 0.0
    for s in range(n - low + 1):
        for j in each(width):
            columns[j] += both[s, j] * by_size[s, j]
            magnitudes[j] += abs(both[s, j] * by_size[s, j])
        loss += sum_in_lanes(lost[s], by_size[s])
    payoffs, rounding = np.empty(n), 1e-15 * sum_in_lanes(magnitudes)
    for i in range(n - 1, -1, -1):
        sums, half = (columns, 1 << i) if i < low else (rows, 1 << (i - low))
        upper = sums[half : 2 * half]
        total = sum_in_lanes(upper)
        for j in each(half):
            sums[j] += upper[j]
        # What is left of a null player's terms is rounding, and should read as zero.
        payoffs[i] = total - loss if abs(total - loss) > rounding else 0.0
    return payoffs
