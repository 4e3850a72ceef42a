"""The least core of a sample of coalitions, tested on a second, independent sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

import numpy as np

import cgt

from ..base.arrays import Floats, require_memory
from ..base.checks import Seed, random_generator, require_choice
from ..base.errors import TooLargeError, UndefinedError
from ..base.tolerances import ESTIMATE_TIE
from ..engine import ExcessProgram, Rows, solve
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation
from ..model.game import Game, require_game
from ..model.result import Result
from ..stability.programs import Over
from .design import require_budget
from .objections import SEARCH_ROUNDS, Sample, random_coalitions

MAX_PLAYERS = 200


@dataclass(frozen=True, repr=False)
class LeastCoreEstimate(Result):
    """The least core of a sample of coalitions, and how often other coalitions object to it.

    Attributes
    ----------
    epsilon
        The largest excess in the sample. The true least-core epsilon is at least this, so a
        positive one proves that the core is empty.
    allocation
        An efficient allocation that attains it.
    objection_rate
        The share of the trials whose excess is above `epsilon`. A trial is a new random coalition:
        its size is uniform from 1 to n - 1, and its members are uniform given the size.
    objection_bound
        A one-sided 95% upper confidence bound on that rate (Clopper-Pearson).
    largest_excess
        The largest excess in the sample and the trials together.
    trials, evaluations
        The number of trials, and of coalitions evaluated in all.
    method
        What produced it.
    """

    epsilon: float
    allocation: Allocation
    objection_rate: float
    objection_bound: float
    largest_excess: float
    trials: int
    evaluations: int
    method: str


def estimate_least_core(
    game: Game,
    *,
    budget: int = 5000,
    seed: Seed = 0,
    over: Over = "preimputations",
    solver: Solver = None,
) -> LeastCoreEstimate:
    """Solve the least core on a sample of coalitions, and test the answer on new ones.

    The sample holds the single players, random coalitions, and neighbours of those with the largest
    excess. A fifth of the budget is kept for the trials: new random coalitions, which show how
    often the answer meets an objection. A budget that covers every coalition gives the exact least
    core.

    Parameters
    ----------
    budget
        The most coalitions to evaluate: at least four per player.
    seed
        An integer or a NumPy Generator.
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
    >>> game = cgt.Game.from_function(lambda members: len(members) > 15, 30)
    >>> estimate = cgt.estimate_least_core(game, budget=3000, seed=0)
    >>> round(estimate.epsilon, 4), estimate.objection_rate
    (0.4667, 0.0)
    """
    require_game(game)
    require_choice("over", over, get_args(Over))
    n, rng = game.n, random_generator(seed)
    if n > MAX_PLAYERS:
        raise TooLargeError(
            f"a sampled least core takes at most {MAX_PLAYERS} players, and this game has {n}: "
            "group them, or use cgt.estimate_shapley"
        )
    require_budget(budget, 4 * n, n)
    if budget >= 2**n - 1:
        exact = cgt.least_core(game.tabulate(), over=over, solver=solver)
        epsilon = float(exact.epsilon)
        return LeastCoreEstimate(
            epsilon, exact.allocation, 0.0, 0.0, epsilon, 0, 2**n - 1, "every coalition"
        )
    require_memory(int(budget) * (10 * n + 100), f"a sample of {budget:,}", "Lower the budget.")

    sample, trials = Sample(game), budget // 5
    solve_sample = _least_core_solver(game, sample, over, solver)
    spare = budget - trials - sample.evaluations
    sample.add(random_coalitions(spare // 2, n, rng), spare)
    x, epsilon = solve_sample()
    for rounds_left in range(SEARCH_ROUNDS, 0, -1):
        sample.add_neighbours(x, (budget - trials - sample.evaluations) // rounds_left, rng)
        x, epsilon = solve_sample()

    level = epsilon + ESTIMATE_TIE * (abs(x).sum() + abs(epsilon))
    rate, bound = sample.try_fresh(x, level, trials, rng)
    largest, method = float(sample.excesses(x).max()), "least core of a sample"
    return LeastCoreEstimate(
        epsilon=epsilon,
        allocation=Allocation(game.players, game.sign * x, method),
        objection_rate=rate,
        objection_bound=bound,
        largest_excess=largest if largest > level else epsilon,
        trials=trials,
        evaluations=sample.evaluations,
        method=method,
    )


def _least_core_solver(
    game: Game, sample: Sample, over: str, solver: Solver
) -> Callable[[], tuple[Floats, float]]:
    """Return a function that solves the least core of the sample as it then stands."""
    n, total = game.n, game.sign * np.array([game._grand_worth()])
    rows = Rows(sample.coalitions, sample.worths)
    if over != "preimputations":
        signs = np.full(n, game.sign if over == "nonnegative" else 1)
        bounds = np.zeros(n) if over == "nonnegative" else sample.worths[:n]
        shortfall = bounds.sum() - signs[0] * total[0]
        if shortfall > 1e-14 * abs(bounds).sum():
            raise UndefinedError(
                f"no efficient allocation lies within over={over!r}: leave that option out"
            )
        rows += Rows(np.diag(signs), bounds - max(shortfall, 0) / n, 0)

    def worst(x: Floats, epsilon: float, span: object) -> Rows:
        chosen = np.argsort(-sample.excesses(x))[: 8 * n]
        return Rows(sample.coalitions[chosen], sample.worths[chosen])

    def solve_sample() -> tuple[Floats, float]:
        program = ExcessProgram(np.ones((1, n)), total, rows=rows, generator=worst)
        solution = solve(program, solver=solver)
        return solution.x, solution.epsilon

    return solve_sample
