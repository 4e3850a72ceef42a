"""The best partition of the players of a table of all worths."""

import math
from contextlib import suppress

import numpy as np

from ...base.arrays import Floats, Ints, read_only
from ...base.bitmasks import coalition_sizes, rows_of, subset_sums
from ...base.deadline import Deadline
from ...base.errors import TimeLimitError
from ...base.kernels import kernels_until
from ..excess.program import CoalitionTable, ExcessProgram
from ..excess.solvers import solve
from .blocks import CoalitionList, Partition
from .cover import best_partition, players_of_table
from .search import partition_by_slack

_SEARCH_FROM = 15  # players; below that the dynamic program is over before the search has prices


def best_table_partition(worths: Floats, deadline: Deadline) -> Partition:
    """Search by slack, or else by dynamic programming. Out of time, return a greedy partition.

    Examples
    --------
    >>> best_table_partition(np.array([0.0, 1, 2, 1, 0, 5, 0, 4]), Deadline(None)).welfare
    7.0
    """
    n = players_of_table(worths)

    def partition(blocks: Ints, bound: float, method: str) -> Partition:
        gap = bound - math.fsum(worths[blocks])
        return Partition.of(CoalitionList.of_rows(rows_of(blocks, n)), worths[blocks], gap, method)

    is_limited = deadline.seconds_left < math.inf
    greedy, bound = _greedy(worths, n) if is_limited else (1 << np.arange(n), math.inf)
    with suppress(TimeLimitError), kernels_until(deadline):
        if n >= _SEARCH_FROM:
            prices = _least_prices(worths, n)
            bound = min(bound, prices.sum() + 1e-12 * np.abs(prices).sum())
            if (blocks := partition_by_slack(worths, prices, steps=3**n // 24)) is not None:
                return partition(blocks, -math.inf, "search by slack under least prices")
        return partition(best_partition(worths), -math.inf, "dynamic programming")
    return partition(greedy, bound, "greedy choice by worth per head")


def _greedy(worths: Floats, n: int) -> tuple[Ints, float]:
    """Take the largest worth per head that is left, again and again. The first gives a bound."""
    sizes = coalition_sizes(n)
    sizes[0] = 1
    per_head, left, blocks = worths / sizes, 1 << np.arange(n), []
    per_head[0] = -np.inf
    most = n * per_head.max()
    while len(left):
        taken = rows_of(per_head.argmax(), len(left))
        blocks.append(left[taken].sum())
        without_them = tuple(0 if gone else slice(None) for gone in taken[::-1])
        per_head, left = per_head.reshape((2,) * len(left))[without_them].ravel(), left[~taken]
    plain = np.array(blocks), np.array([len(worths) - 1]), 1 << np.arange(n)
    return max(plain, key=lambda masks: worths[masks].sum()), most


def _least_prices(worths: Floats, n: int) -> Floats:
    """Minimise x(N) subject to x(S) >= v(S): epsilon is the mean price, x the rest."""
    table = CoalitionTable(worths, weights=read_only(subset_sums(np.ones(n))), grand=True)
    found = solve(ExcessProgram(np.ones((1, n)), np.zeros(1), table, floor=worths[-1] / n))
    return found.x + found.epsilon
