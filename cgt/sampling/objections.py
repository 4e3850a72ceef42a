"""A sampled check of an allocation: how often coalitions object, and the worst that is found."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..base.arrays import Floats
from ..base.bitmasks import coalition_sizes
from ..base.checks import Seed, random_generator
from ..base.errors import GameError
from ..base.numbers import as_float
from ..base.tolerances import ROUNDING
from ..model.allocation import AllocationLike
from ..model.coalitions import Coalition
from ..model.game import Game, require_game
from ..model.result import Result
from ..stability.largest_excess import check_efficiency, excess_table
from ..stability.programs import tolerance_at
from .sample import Sample, checked_budget
from .search import Search


@dataclass(frozen=True, repr=False)
class ObjectionEstimate(Result):
    """What a sample of coalitions says about an allocation.

    Attributes
    ----------
    objector
        The coalition with the largest excess found, if that exceeds epsilon. It proves that the
        allocation is outside the core. None does not prove that it is inside.
    largest_excess
        The largest excess found. The true one is at least this.
    objection_rate, objection_bound
        The share of the trials that object, and a one-sided 95% upper confidence bound on it
        (Clopper-Pearson). A trial has a uniform size from 1 to n - 1, and then uniform members.
        Without trials, as for an observed game, both are None.
    trials, evaluations
        The number of trials, and of coalitions evaluated in all.
    method
        What produced it.
    """

    objector: Coalition | None
    largest_excess: float
    objection_rate: float | None
    objection_bound: float | None
    trials: int
    evaluations: int
    method: str


def estimate_objections(
    game: Game,
    x: AllocationLike,
    *,
    epsilon: float = 0.0,
    tol: float | None = None,
    budget: int | None = None,
    time_limit: float | None = None,
    seed: Seed = 0,
) -> ObjectionEstimate:
    """Look for coalitions that object to an efficient allocation, in a game too large for `core`.

    Half of the budget measures how often random coalitions have an excess above `epsilon`. The
    rest searches for the largest excess: among single players, their complements, and those
    that a surrogate of the game expects to object. A budget that covers every coalition gives exact
    answers. As in `estimate_least_core`, the worths that a game remembers from other calls do not
    change the answer: pass their observed game to test `x` against them all.

    Parameters
    ----------
    tol
        An excess this small is ignored. Without it, ``round(x, 2)`` is judged as it was before
        rounding. Both are as in `Core.check`.
    budget
        The most evaluations: by default 5,000, and at least eight per player.
    time_limit, seed
        As in `estimate_shapley`.

    See Also
    --------
    Core.check : The exact test.

    References
    ----------
    The confidence bound is that of :cite:t:`ClopperPearson1934`.

    Examples
    --------
    >>> game = Game.from_function(lambda members: len(members) > 15, 30)
    >>> found = estimate_objections(game, [1 / 30] * 30)
    >>> len(found.objector), round(found.largest_excess, 4), round(found.objection_rate, 1)
    (16, 0.4667, 0.5)
    """
    require_game(game)
    n, rng, epsilon = game.n, random_generator(seed), as_float(epsilon, "epsilon")
    budget = checked_budget(game, budget, 8 * n, 10 * n + 250)
    x = x if tol is not None else getattr(x, "unrounded", None) or x
    shares = game.align(x)
    if budget >= 2**n - 1 and time_limit is None:
        table = game.tabulate()
        return _over_all_coalitions(table, shares, _level(table, shares, epsilon, tol))

    # The level needs N and the single players, which a game that does not remember is asked twice.
    with Sample(game, budget - n - 1, time_limit) as sample:
        sample.ask(np.vstack([np.ones(n, dtype=np.bool_), np.eye(n, dtype=np.bool_)]))
        sample.require(n + 1)
        level = _level(game, shares, epsilon, tol)
        search, gains = Search(sample, rng, trial_share=0.5), game.sign * shares
        search.press(gains, rounds=6)
    if sample.is_complete:
        return _over_all_coalitions(sample.table(), shares, level)
    row, largest, rate, bound, trials = search.findings(gains, level)
    objector = game.decode(row) if largest > level else None
    method = "random coalitions, and a search guided by a surrogate"
    return ObjectionEstimate(objector, largest, rate, bound, trials, sample.evaluations, method)


def _level(game: Game, shares: Floats, epsilon: float, tol: float | None) -> float:
    """Return the excess above which a coalition objects. Refuse shares that do not add up."""
    tolerance = tolerance_at(game, shares, tol)
    if not (efficient := check_efficiency(game, shares, tolerance)):
        raise GameError(f"{efficient.reason}: if it is only rounded, raise tol")
    return epsilon + ROUNDING * abs(epsilon) + tolerance


def _over_all_coalitions(game: Game, shares: Floats, level: float) -> ObjectionEstimate:
    n, excesses = game.n, excess_table(game.as_table(), shares)
    excesses[[0, -1]] = -np.inf
    rate = float((1 / special.comb(n, coalition_sizes(n)[excesses > level]) / (n - 1)).sum())
    largest = float(excesses.max())
    objector = game.decode(excesses.argmax()) if largest > level else None
    return ObjectionEstimate(objector, largest, rate, rate, 0, 2**n - 1, "every coalition")
