"""The best partition of players of a few types, where a block is just a count for each type."""

import math
from contextlib import suppress
from functools import reduce
from itertools import islice

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.deadline import Deadline
from ...base.errors import TimeLimitError
from ...base.tolerances import SUM_ROUNDING
from ..lp.highs import LinearModel
from ..lp.master import Master
from .blocks import CoalitionList, Partition, tie_among

_PRICING_ROUNDS = 50
_RANGE = 1e9  # of the worths in the linear program


def best_partition_by_counts(worths: Floats, deadline: Deadline) -> Partition:
    """Partition players who are ordered by type. `worths` has an axis for each type's count.

    It is an unbounded knapsack problem, whose dynamic program takes the profiles by increasing
    slack under the prices of the linear relaxation, and stops when the slack exceeds the gap.

    Examples
    --------
    >>> best = best_partition_by_counts(np.array([0.0, 1, 5, 5, 8, 9]), Deadline(None))
    >>> np.sort(best.blocks.sizes), best.welfare
    (array([1, 2, 2]), 11.0)
    """
    counts = np.array(worths.shape) - 1
    sizes = _paid(np.ones(len(counts)), worths.shape)
    prices = _prices(worths, sizes, deadline)
    slacks = (_paid(prices, worths.shape) - worths).ravel()
    ceiling, rounding = prices @ counts, SUM_ROUNDING * len(counts) * np.abs(prices) @ counts

    alone = [math.prod(worths.shape[t + 1 :]) for t in range(worths.ndim)]
    # The best partition of each profile so far, and the profile of one of its blocks.
    best, block = worths.copy(), np.arange(worths.size).reshape(worths.shape)
    for profile in alone:
        _allow(profile, worths, best, block)
    unexplored = math.inf  # the least slack of a profile that has not been tried
    wanted = np.flatnonzero(slacks <= ceiling - best.item(-1) + rounding)
    for profile in wanted[np.argsort(slacks[wanted], kind="stable")].tolist():
        gap = ceiling - slacks[profile] + rounding - best.item(-1)
        if gap <= tie_among(best.flat[-1:]):
            break
        if deadline.passed:
            unexplored = slacks[profile]
            break
        if profile and block.item(profile) == profile:  # otherwise it does better in parts
            _allow(profile, worths, best, block)

    profiles, rest = [], worths.size - 1
    while rest:
        profiles.append(block.item(rest))
        rest -= profiles[-1]
    taken = np.unravel_index(profiles, worths.shape)
    labels = np.concatenate([np.repeat(np.arange(len(profiles)), each) for each in taken])
    gap = ceiling - unexplored + rounding - best.item(-1)
    method = "dynamic programming over counts"
    return Partition.of(CoalitionList.of_labels(labels), worths[taken], gap, method)


def _allow(profile: int, worths: Floats, best: Floats, block: Ints) -> None:
    """Let every partition use a block any number of times, by adding 1, 2, 4, ... copies."""
    step, worth = np.array(np.unravel_index(profile, worths.shape)), worths.item(profile)
    while (step < worths.shape).all():
        after = tuple(slice(count, None) for count in step)
        offers = best[tuple(map(slice, worths.shape - step))] + worth
        better = offers > best[after]
        best[after][better], block[after][better] = offers[better], profile
        step, worth = 2 * step, 2 * worth


def _paid(prices: Floats, shape: tuple[int, ...]) -> Floats:
    return reduce(
        np.add.outer, [p * np.arange(size) for p, size in zip(prices, shape, strict=True)]
    )


def _prices(worths: Floats, sizes: Floats, deadline: Deadline) -> Floats:
    """Return a price for each type that pays every profile, at nearly the least total."""
    counts, heads = np.array(worths.shape) - 1, np.maximum(sizes, 1).ravel()[1:]
    level = (worths.ravel()[1:] / heads).max()
    best = np.full(len(counts), level)
    scale = abs(level) or float(np.median(np.abs(worths))) or 1.0
    model = LinearModel(maximize=True)
    model.add_rows(np.zeros((len(counts), 0)), counts, counts)
    master = Master(model)

    def enter(profiles: Ints) -> None:
        costs = np.maximum(worths[tuple(profiles.T)], -_RANGE * scale) / scale
        master.enter(map(tuple, profiles), costs, profiles)

    enter(np.eye(len(counts), dtype=np.int64))
    with suppress(TimeLimitError):
        for outcome in islice(master.solutions(deadline), _PRICING_ROUNDS):
            prices = scale * outcome.duals
            underpaid = (worths - _paid(prices, worths.shape)).ravel()[1:] / heads
            worst = int(underpaid.argmax())
            raised = prices + underpaid[worst] + SUM_ROUNDING * np.abs(prices).sum()
            best = min(best, raised, key=counts.__matmul__)
            if underpaid[worst] > 1e-9 * np.abs(prices).max():
                enter(np.array([np.unravel_index(worst + 1, worths.shape)]))
    return best
