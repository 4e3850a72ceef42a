"""The point of the least core that is nearest to the origin."""

import numpy as np

from ..engine.excess.program import Rows
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation, closed_form_first
from ..model.game import Game
from .constraints import Constraints
from .least_core import solve_least_core
from .nearest import nearest_point
from .programs import Over, pose
from .sources.choice import RouteLike


@closed_form_first
def min_norm_least_core(
    game: Game,
    *,
    over: Over = "preimputations",
    constraints: Constraints = None,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return the point of the least core with the smallest Euclidean norm.

    It is the one nearest to the equal split, and is also called the egalitarian least core. The
    options are those of `least_core`, but a time limit that passes is a `TimeLimitError`.

    References
    ----------
    :cite:t:`YanProcaccia2021` use it to value data. On egalitarian points of the core, see
    :cite:t:`ArinInarra2001`.

    Examples
    --------
    >>> game = Game.from_vector([0, 0, 0, 0, 0, 100, 200], order="size")
    >>> np.asarray(min_norm_least_core(game)).round(9)
    array([50., 75., 75.])
    """
    problem = pose(game, constraints, False, solver, time_limit, route)
    least, zeros, bounds = solve_least_core(problem, over), np.zeros(game.n), None
    if over == "imputations":
        bounds = Rows(np.eye(game.n), game.sign * problem.game._singleton_worths())
    elif over == "nonnegative":
        bounds = Rows(game.sign * np.eye(game.n), zeros)
    return nearest_point(problem, float(least.epsilon), least.allocation, zeros, bounds)
