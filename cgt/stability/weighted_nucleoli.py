"""Nucleoli that divide each coalition's excess by a weight."""

from typing import Any

import numpy as np

from ..base.arrays import require_table
from ..base.bitmasks import rows_of
from ..base.checks import require_choice
from ..base.errors import UndefinedError
from ..base.tolerances import ROUNDING
from ..engine.excess.program import CoalitionTable, ExcessProgram, Solution
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation, closed_form_first
from ..model.coalitions import show_coalition
from ..model.game import Game
from ..model.text import show_number
from ..transforms.derived import cancelled_in
from ..transforms.extremes import worth_noise
from ..transforms.normalization import savings_game
from .constraints import Constraints
from .least_core import solve_least_core
from .programs import Over, Problem, pose
from .sources.choice import RouteLike
from .sources.source import Solve, Terms
from .sources.table import TableSource
from .span_classes import spanning_masks


@closed_form_first
def per_capita_nucleolus(
    game: Game,
    *,
    over: Over = "imputations",
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return the nucleolus of the excesses per member, ``(v(S) - x(S)) / |S|``.

    It is also called the weak nucleolus. Unlike the `nucleolus`, whose options it shares, it
    gives no player less when v(N) alone rises. ``over="preimputations"`` drops the requirement that
    each player does at least as well as alone. The answer then exists for every game.

    References
    ----------
    :cite:t:`Young1982`. On its monotonicity, see :cite:t:`Young1985`.

    Examples
    --------
    >>> list(per_capita_nucleolus(Game.from_vector([0, 0, 0, 0, 0, 90, 180], order="size")))
    [30.0, 75.0, 75.0]
    """
    require_choice("over", over, ("imputations", "preimputations"))
    problem = pose(game, constraints, exact, solver, time_limit, route, settled=True)
    return problem.program(over=over, weights="size").lexicographic_minimum()


@closed_form_first
def proportional_nucleolus(
    game: Game,
    *,
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return the nucleolus of the relative excesses, ``(v(S) - x(S)) / v(S)``, over imputations.

    A coalition that is worth nothing has no relative excess. The ordinary excesses of such
    coalitions are minimised last, so they matter only where the other coalitions leave a choice. A
    cost game is solved through its `savings_game`. The options are those of `nucleolus`.

    Raises
    ------
    UndefinedError
        If a worth, or a saving, is negative, or there is no imputation.

    References
    ----------
    :cite:t:`Young1982`.

    Examples
    --------
    >>> game = Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size")
    >>> proportional_nucleolus(game, exact=True)
    0  9/5
    1    3
    2  21/5
    method: ...
    """
    problem = _tabulated(game, constraints, exact, solver, time_limit, route)
    table, exact = problem.game, problem.exact
    gains = (table if game.sign > 0 else savings_game(table)).as_table()
    worths = gains.stored(exact)
    if worths.min() < 0:
        mask, verb = int(worths.argmin()), "is worth" if game.sign > 0 else "saves"
        raise UndefinedError(
            "the proportional nucleolus divides by worths, so none may be negative, but "
            f"{show_coalition(game.decode(mask))} {verb} {show_number(worths.item(mask))}. "
            "The nucleolus and the per-capita nucleolus allow negative worths."
        )
    positive = worths > 0
    least = worths[positive].min() if positive.any() else 1
    alone, rules = table._singleton_worths(exact), problem.constraints
    if game.sign < 0 and rules is not None:
        rules = rules.shifted(alone)
    problem = problem._replace(source=_RelativeRows(gains), constraints=rules)
    stated = problem.program(over="imputations", weights=np.where(positive, worths, least))
    x = stated.lexicographic_minimum()
    if game.sign > 0:
        return x
    return Allocation(game.players, alone.astype(x.values.dtype) - x.values, x.method)


class _RelativeRows(TableSource):
    """A table in which the coalitions that are worth nothing come after all the others."""

    def solve(self, frame: ExcessProgram, terms: Terms, solve: Solve) -> list[Solution]:
        worths = self.game.stored(terms.exact)
        # At an imputation a relative excess is above -v(N) / the least weight, and these are not.
        demands = np.where(worths > 0, worths, -worths[-1])
        return solve(frame.joined(table=CoalitionTable(demands, weights=terms.weights)))


@closed_form_first
def disruption_nucleolus(
    game: Game,
    *,
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return the point of the core whose propensities to disrupt are lexicographically least.

    A coalition's propensity to disrupt is what the others lose if it leaves, divided by what it
    loses itself: ``e(N - S, x) / e(S, x)``, where e is the excess. This is undefined on the
    boundary of the core. So the function minimises ``e(S, x) / (v(N) - v(S) - v(N - S))`` instead,
    which orders the coalitions in the same way. The core therefore need not have an interior. The
    options are those of `nucleolus`.

    Raises
    ------
    UndefinedError
        If the core is empty, or none of its points meets the constraints.

    See Also
    --------
    gately_point : The same idea for single players only.

    References
    ----------
    :cite:t:`LittlechildVaidya1976`.

    Examples
    --------
    >>> game = Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size")
    >>> disruption_nucleolus(game, exact=True).to_dict()
    {0: Fraction(9, 4), 1: Fraction(3, 1), 2: Fraction(15, 4)}
    """
    problem = _tabulated(game, constraints, exact, solver, time_limit, route)
    table, exact, least = problem.game.as_table(), problem.exact, solve_least_core(problem)
    if least.epsilon > 0:
        why = "the core is empty, as cgt.core(game).certificate shows"
        why = why if problem.constraints is None else "none of those meets the constraints"
        raise UndefinedError(
            f"the disruption nucleolus is a point of the core, and {why}. The prenucleolus exists "
            "for every game."
        )
    worths = table.stored(exact)
    gaps = game.sign * (worths[-1] - (worths + worths[::-1]))
    if not exact:
        size = np.abs(least.allocation.values).sum() + cancelled_in(table)
        gaps[gaps <= 2 * (ROUNDING * size + worth_noise(table))] = 0
    # Where a coalition and the rest gain nothing together, each gets exactly its worth.
    fixed = rows_of(spanning_masks(np.flatnonzero(gaps == 0), game.n), game.n)
    return problem.program(weights=gaps, blocks=fixed).lexicographic_minimum()


def _tabulated(game: Game, *options: Any) -> Problem:
    require_table(game.n, bytes_each=48)
    return pose(game, *options, settled=True, table=True)
