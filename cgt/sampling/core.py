"""The least core and the nucleolus from a budget of evaluations, by cutting planes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle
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
from ..model.observed import observations
from ..model.result import Result
from ..model.text import show_number
from ..stability.programs import Over
from .relaxation import Relaxation
from .sample import Sample, checked_budget, may_be_noisy, second_look
from .search import Search

MAX_LEAST_CORE_PLAYERS, MAX_NUCLEOLUS_PLAYERS = 1000, 100
_TRIAL_SHARE, _SETTLING_SHARE, _PRESSING_SHARE = 0.08, 0.09, 0.03  # of the budget
_SETTLING_ROUNDS, _OBSERVED_ROUNDS = 6, 12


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
    minimises the largest excesses among the worths known and predicted so far, and asks about the
    unknown coalitions that are most likely to object. The last rounds keep the answer fixed, and
    search for its largest excess. Random coalitions that are set aside show how often it meets an
    objection. A budget that covers every coalition gives the exact least core.

    Parameters
    ----------
    game
        Any game of up to 1,000 players. Two or more evaluations are repeats, which show whether
        its function is noisy. An observed game is asked nothing. Worths that a game remembers
        from other calls save time, but do not change the answer: to use them all, pass
        ``cgt.games.observed(game.evaluations(), kind=game.kind)``.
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
    >>> estimate = cgt.estimate_least_core(game, budget=400)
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
    bounds the largest excess of any imputation from below. There is no standard error. The
    shares also depend on the smaller excesses, so a larger budget may move them even if
    `largest_excess` equals `epsilon`.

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
    if (spare := budget - (2**n - 1)) >= 0 and time_limit is None:
        table, noise, repeats = game.tabulate(), 0.0, 0
        if spare:
            noise, repeats, _ = second_look(game, table.stored(), np.eye(n, dtype=np.bool_), spare)
        proviso = _proviso(game, noise, repeats)
        return _exactly(*exact(table), concept, proviso, 2**n - 1 + repeats)
    with Sample(game, budget, time_limit) as sample:
        search = Search(sample, rng, _TRIAL_SHARE)
        sample.check_noise()
        if not sample.is_complete:
            relaxation = Relaxation(search, over=over, solver=solver)
            x = (_from_observations if sample.is_observed else _cutting_planes)(search, relaxation)
            epsilon = relaxation.bound()
            search.press(x, rounds=2)
    proviso = _proviso(game, sample.noise, sample.evaluations - len(sample.worths) + 1)
    if sample.is_complete:
        return _exactly(*exact(sample.table()), concept, proviso, sample.evaluations)

    tie = float(ESTIMATE_TIE * (abs(x).sum() + abs(search.worths).mean()))
    tie += 2 * game.capabilities.accuracy
    epsilon = 0.0 if 0 < epsilon <= tie else epsilon
    level = epsilon + tie
    _, largest, rate, bound, trials = search.findings(x, level)
    largest, method = (largest if largest > level else epsilon), f"estimated {concept}"
    empty = epsilon > 0 and relaxation.proves_empty_core
    proved = (
        f"{proviso}epsilon over the {over} is at least {show_number(epsilon)}"
        f"{', so the core is empty' * empty}; "
        f"this allocation's largest excess is at least {show_number(largest)}"
    )
    return LeastCoreEstimate(
        epsilon=epsilon,
        allocation=Allocation(game.players, game.sign * x, method),
        objection_rate=rate,
        objection_bound=bound,
        largest_excess=largest,
        trials=trials,
        evaluations=sample.evaluations,
        method="cutting planes, with a surrogate as the separation oracle",
        proved=proved,
        not_refuted="that no coalition has a larger excess, as far as the "
        f"{len(sample.worths) - 1:,} coalitions of this estimate show",
    )


def _cutting_planes(search: Search, relaxation: Relaxation) -> Floats:
    """Alternate between a point and its likely objectors.

    The points take turns: one of the known worths alone, since errors of prediction would spoil a
    core that many coalitions touch; one of the predicted too; and a blend of the last ones.
    """
    sample = search.sample
    settling, pressing = (int(s * sample.budget) for s in (_SETTLING_SHARE, _PRESSING_SHARE))
    deadline, blends = sample.deadline.share(0.4), list[Floats]()
    for turn in cycle(range(3)):
        if not search.can_ask(settling + pressing) or deadline.passed:
            break
        x = (relaxation.blend if turn == 2 else relaxation.soft_point)(guessing=turn > 0)
        surprise = search.probe(x, settling + pressing)
        if turn == 0:
            relaxation.cool(surprise)
        elif turn == 2:
            blends.append(x)

    # The exact solution for the known worths is tried first, and again whenever a blend stands a
    # round. It is the answer only if it stands the last two.
    stood, deadline = 1, sample.deadline.share(0.3)
    while search.can_ask(pressing) and not deadline.passed:
        if stood == 0:
            blends.append(x := relaxation.blend(guessing=False))
        elif stood == 1:
            x = relaxation.sharp_point(guessing=False)
        surprise = search.probe(x, pressing, max(4, settling // _SETTLING_ROUNDS))
        stood = stood + 1 if surprise <= ESTIMATE_TIE * abs(x).sum() else 0
    if stood > 2:
        return x
    # A new blend would look better than these only because nobody has tried to refute it.
    return min(blends[::-1] or [relaxation.blend(guessing=False)], key=search.largest_excess)


def _from_observations(search: Search, relaxation: Relaxation) -> Floats:
    """Alternate between a point and the guesses, without which the program may be unbounded.

    The exact solution for the known worths is preferred, unless a guess clearly objects to it.
    """
    deadline = search.sample.deadline.share(0.5)
    for turn in range(1, _OBSERVED_ROUNDS + 1):
        search.guess(relaxation.latest)
        if turn == _OBSERVED_ROUNDS or deadline.passed:
            break
        (relaxation.sharp_point if turn > 8 else relaxation.soft_point)(guessing=True)
    guided = relaxation.blend(guessing=True)
    if (search.coalitions.sum(axis=1) == 1).sum() < len(guided):
        return guided
    exact = relaxation.sharp_point(guessing=False)
    search.guess(exact)
    return min(exact, relaxation.towards(exact, guided), key=search.likely_excess)


def _proviso(game: Game, noise: float, repeats: int) -> str:
    """Say to which worths a proof refers, unless they are the game's only ones."""
    if noise:
        return (
            f"nothing about the mean worths, since a repeat showed noise of about {noise:.2g}. "
            "For the first answer about each coalition, "
        )
    if may_be_noisy(game):  # whole numbers often agree by chance, so a few repeats prove nothing
        tested = "a few repeats agreed" if repeats else "none was tested for noise"
        return f"for the first answer about each coalition ({tested}), "
    return "for the worths as observed, with any noise in them, " if observations(game) else ""


def _exactly(
    x: Allocation, epsilon: float, concept: str, proviso: str, evaluations: int
) -> LeastCoreEstimate:
    proved = f"this is the exact {concept}, and its largest excess is {show_number(epsilon)}"
    return LeastCoreEstimate(
        epsilon, x, 0.0, 0.0, epsilon, 0, evaluations, "every coalition", proviso + proved, None
    )
