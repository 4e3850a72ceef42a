"""The least core and the nucleolus from a budget of evaluations, by cutting planes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

import numpy as np

import cgt

from ..base.arrays import Floats
from ..base.checks import Seed, random_generator, require_choice
from ..base.errors import TooLargeError
from ..base.tolerances import ESTIMATE_TIE
from ..engine import Solver
from ..model.allocation import Allocation
from ..model.game import Game, require_game
from ..model.result import Result
from ..model.text import show_number
from ..stability.programs import Over
from .relaxation import Relaxation
from .sample import Sample, checked_budget
from .search import Search

MAX_LEAST_CORE_PLAYERS, MAX_NUCLEOLUS_PLAYERS = 1000, 100
_TRIAL_SHARE, _PRESSING_SHARE = 0.08, 0.06  # of the budget
_LAST_POINTS = 12


@dataclass(frozen=True, repr=False)
class LeastCoreEstimate(Result):
    """An allocation chosen from some of the worths, with what they prove about it.

    Attributes
    ----------
    epsilon
        The least-core epsilon of the coalitions that were used. The true one is at least this, so
        a positive one proves that the core is empty.
    allocation
        An efficient allocation. It is not proved to be stable.
    objection_rate
        The share of the trials whose excess is above `epsilon`. A trial is a random coalition that
        played no part in the choice: its size is uniform from 1 to n - 1, and its members are
        uniform given the size. None if there were no trials, as for an observed game.
    objection_bound
        A one-sided 95% upper confidence bound on that rate (Clopper-Pearson).
    largest_excess
        The allocation's largest excess that a search found. The true one is at least this.
    trials, evaluations
        The number of trials, and of coalitions evaluated in all.
    method
        What produced it.
    proved, not_refuted
        The same in words. Nothing is merely not refuted if every coalition was evaluated.
    """

    epsilon: float
    allocation: Allocation
    objection_rate: float | None
    objection_bound: float | None
    largest_excess: float
    trials: int
    evaluations: int
    method: str
    proved: str
    not_refuted: str | None


def estimate_least_core(
    game: Game,
    *,
    budget: int | None = None,
    time_limit: float | None = None,
    seed: Seed = 0,
    over: Over = "preimputations",
    solver: Solver = None,
) -> LeastCoreEstimate:
    """Estimate a point of the least core, and bound its epsilon from below.

    This is a cutting-plane method, whose separation oracle is a surrogate of the game. Each round
    minimises the excesses lexicographically over the worths known and predicted so far, and asks
    about the unknown coalitions whose predicted excess is largest. The last rounds keep the answer
    fixed, and search for its largest excess. Random coalitions that are set aside show how often it
    meets an objection. A budget that covers every coalition gives the exact least core.

    Parameters
    ----------
    game
        Any game of up to 1,000 players. An observed game is asked nothing.
    budget
        The most evaluations: by default 5,000, and at least four per player.
    time_limit, seed
        As in `estimate_shapley`.
    over, solver
        As in `least_core`.

    See Also
    --------
    least_core : The exact answer.
    estimate_objections : Tests any allocation in the same way.

    References
    ----------
    :cite:t:`YanProcaccia2021` approximate the least core from samples. The confidence bound is that
    of :cite:t:`ClopperPearson1934`.

    Examples
    --------
    >>> game = cgt.Game.from_function(lambda members: len(members) > 6, 12)
    >>> estimate = cgt.estimate_least_core(game, budget=200)
    >>> round(estimate.epsilon, 4), round(estimate.largest_excess, 4)  # truly 5/12
    (0.4167, 0.4167)
    """
    require_choice("over", over, get_args(Over))
    _require_players(game, MAX_LEAST_CORE_PLAYERS, "least core", "cgt.estimate_shapley")

    def exact(table: Game) -> tuple[Allocation, float]:
        found = cgt.least_core(table, over=over, solver=solver)
        return found.allocation, float(found.epsilon)

    return _estimate(game, "least core", exact, over, solver, budget, time_limit, seed)


def estimate_nucleolus(
    game: Game,
    *,
    budget: int | None = None,
    time_limit: float | None = None,
    seed: Seed = 0,
    solver: Solver = None,
) -> LeastCoreEstimate:
    """Estimate the nucleolus of a game of up to 100 players from at most `budget` evaluations.

    The nucleolus depends on at most two coalitions a player, so the task is to find those. The
    method and the parameters are those of `estimate_least_core`, over the imputations. So `epsilon`
    bounds the largest excess of any imputation from below. There is no standard error: if
    `largest_excess` is well above `epsilon`, a larger budget may move the answer.

    See Also
    --------
    nucleolus : The definition, and the exact answer.

    Examples
    --------
    >>> game = Game.from_function(lambda members: sum(members) ** 0.5, range(1, 11), kind="cost")
    >>> estimate = cgt.estimate_nucleolus(game, budget=100)
    >>> round(estimate.allocation[10], 3), round(cgt.nucleolus(game)[10], 3)
    (1.066, 1.066)
    """
    _require_players(game, MAX_NUCLEOLUS_PLAYERS, "nucleolus", "cgt.estimate_least_core")

    def exact(table: Game) -> tuple[Allocation, float]:
        least = cgt.least_core(table, over="imputations", solver=solver)
        return cgt.nucleolus(table, solver=solver), float(least.epsilon)

    return _estimate(game, "nucleolus", exact, "imputations", solver, budget, time_limit, seed)


def _require_players(game: Game, most: int, concept: str, other: str) -> None:
    require_game(game)
    if game.n > most:
        raise TooLargeError(
            f"an estimated {concept} takes at most {most:,} players, and this game has "
            f"{game.n:,}: group them, or use {other}"
        )


def _estimate(
    game: Game,
    concept: str,
    exact: Callable[[Game], tuple[Allocation, float]],
    over: Over,
    solver: Solver,
    budget: int | None,
    time_limit: float | None,
    seed: Seed,
) -> LeastCoreEstimate:
    n, rng = game.n, random_generator(seed)
    budget = checked_budget(game, budget, 4 * n, 10 * n + 250)
    if budget >= 2**n - 1 and time_limit is None:
        return _exactly(*exact(game.tabulate()), concept)
    with Sample(game, budget, time_limit) as sample:
        search = Search(sample, rng, _TRIAL_SHARE)
        if not sample.is_complete:
            relaxation = Relaxation(search, over=over, solver=solver)
            x, epsilon = _cutting_planes(sample, search, relaxation)
            search.press(x)
    if sample.is_complete:
        return _exactly(*exact(sample.table()), concept)

    tie = float(ESTIMATE_TIE * (abs(x).sum() + abs(search.worths).mean()))
    level = epsilon + tie
    _, largest, rate, bound, trials = search.findings(x, level)
    largest, method = (largest if largest > level else epsilon), f"estimated {concept}"
    empty = epsilon > tie and relaxation.proves_empty_core
    return LeastCoreEstimate(
        epsilon=epsilon,
        allocation=Allocation(game.players, game.sign * x, method),
        objection_rate=rate,
        objection_bound=bound,
        largest_excess=largest,
        trials=trials,
        evaluations=sample.evaluations,
        method="cutting planes, with a surrogate as the separation oracle",
        proved=f"epsilon is at least {show_number(epsilon)}{', so the core is empty' * empty}; "
        f"this allocation's largest excess is at least {show_number(largest)}",
        not_refuted="that no coalition outside those evaluated has a larger excess",
    )


def _cutting_planes(sample: Sample, search: Search, relaxation: Relaxation) -> tuple[Floats, float]:
    """Alternate between a point and its likely objectors. Return a point, and a bound on epsilon.

    Every third point ignores the predictions, whose errors would spoil a core that many coalitions
    touch. The answer is the mean of the last few points that no coalition has refuted or, failing
    those, of the better ones that used predictions. A mean has no larger excesses than its parts.
    """
    deadline, keep = sample.deadline.share(0.5), int(_PRESSING_SHARE * sample.budget)
    points = list[Floats]()
    if sample.is_observed:  # whose known rows alone may leave the program unbounded
        while len(points) < _LAST_POINTS and not (points and deadline.passed):
            search.guess(relaxation.start)
            points.append(relaxation.point(guessing=True))
    while not points or (search.can_ask(keep) and not deadline.passed):
        points.append(relaxation.point(guessing=len(points) % 3 > 0))
        search.guess(points[-1])
        search.probe(points[-1], keep)
    last, epsilon = np.array(points[-_LAST_POINTS:]), relaxation.bound()
    largest = (search.worths - last @ search.coalitions.T).max(axis=1)
    tie = ESTIMATE_TIE * abs(last[-1]).sum()
    chosen = largest <= epsilon + tie
    if chosen.sum() < 2:
        guessed = (np.arange(len(points)) % 3 > 0)[-_LAST_POINTS:] | (len(points) == 1)
        chosen = guessed & (largest <= np.median(largest[guessed]) + tie)
    return last[chosen].mean(axis=0), epsilon


def _exactly(x: Allocation, epsilon: float, concept: str) -> LeastCoreEstimate:
    proved = f"this is the exact {concept}, and its largest excess is {show_number(epsilon)}"
    evaluations = 2 ** len(x.players) - 1
    return LeastCoreEstimate(
        epsilon, x, 0.0, 0.0, epsilon, 0, evaluations, "every coalition", proved, None
    )
