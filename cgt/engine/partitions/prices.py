"""Prices for the players of a list of coalitions, from the linear relaxation.

Under prices with x(S) >= v(S) for every listed S, a partition is worth x(N) less the slacks
x(B) - v(B) of its blocks. So x(N) is a bound, and the best partition has the least total slack.
"""

import math
from collections.abc import Iterator

import numpy as np

from ...base.arrays import Floats
from ...base.deadline import Deadline
from .blocks import CoalitionList
from .relaxation import Relaxation, least

_RESCALINGS = 4
_SUBGRADIENT_FROM, _SUBGRADIENT_STEPS = 200, 200  # players, and steps


def slacks_under(listed: CoalitionList, worths: Floats, prices: Floats) -> Floats:
    """Return x(S) - v(S), without the rounding that large prices would leave in a small slack."""
    unit = math.ldexp(1, math.frexp(np.abs(prices).sum())[1] - 50) or 1.0
    coarse = np.rint(prices / unit) * unit  # these add up exactly
    return listed.sums(coarse) - worths + listed.sums(prices - coarse)


def covering(listed: CoalitionList, worths: Floats, prices: Floats) -> Floats:
    """Raise each price by the most per head that one of the player's coalitions is underpaid."""
    deficits = -slacks_under(listed, worths, prices) / listed.sizes
    raised = prices + listed.largest_by_player(deficits, 0.0) * (1 + 1e-15)
    return np.where(raised > prices, np.nextafter(raised, np.inf), prices)


def typical(slacks: Floats, n: int) -> float:
    """Return the size of the slacks that decide the relaxation: the least few for each player."""
    positive = np.sort(slacks[slacks > 0])
    return float(positive[min(10 * n, len(positive) // 2)]) if len(positive) else 1.0


def improving_prices(
    listed: CoalitionList, worths: Floats, prices: Floats, deadline: Deadline
) -> Iterator[Floats]:
    """Yield prices that approach the optimal ones. They may leave coalitions underpaid."""
    if listed.n >= _SUBGRADIENT_FROM:
        prices = prices + _by_subgradient(listed, slacks_under(listed, worths, prices), deadline)
        yield prices
    solved_at = math.nan
    for _ in range(_RESCALINGS):  # HiGHS resolves only a few digits of the slacks at a time
        slacks = slacks_under(listed, worths, prices)
        scale = max(typical(slacks, listed.n), -1e-6 * slacks.min())
        if 1e-3 < scale / solved_at < 1e3:
            return
        start, solved_at = prices, scale
        for change in Relaxation(listed, slacks, scale, deadline).price_changes():
            yield (prices := start + change)


def _by_subgradient(listed: CoalitionList, slacks: Floats, deadline: Deadline) -> Floats:
    """Move the prices near the optimum cheaply, so that the simplex method has good columns."""
    n = listed.n
    step, change, direction = 0.3 * typical(slacks, n), np.zeros(n), np.zeros(n)
    for k in range(_SUBGRADIENT_STEPS):
        if deadline.passed:
            break
        if k % 10 == 0:
            near = least(slacks + listed.sums(change), 15 * n)
            core = listed.take(near)
        underpaid = slacks[near] + core.sums(change) < 0
        demand = np.bincount(core.members, underpaid[core.owners], n) - 1
        direction = 0.7 * direction + 0.3 * np.clip(demand, -1, 3)
        change += step * 0.02 ** (k / _SUBGRADIENT_STEPS) * direction
    return change
