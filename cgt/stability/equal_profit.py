"""The equal profit method."""

import numpy as np

from ..base.arrays import require_memory
from ..base.errors import UndefinedError
from ..engine.excess.program import Rows
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation
from ..model.game import Game
from ..model.text import show_number
from .constraints import Constraints
from .least_core import solve_least_core
from .programs import pose
from .region import CoreRegion, read_epsilon
from .sources.choice import RouteLike
from .sources.source import first_of_each


def equal_profit_allocation(
    game: Game,
    *,
    epsilon: float = 0.0,
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return the point of the core at which the players' relative gains are most nearly equal.

    A player's ratio is its share divided by its stand-alone worth or cost, ``x[i] / v({i})``. The
    equal profit method minimises the largest difference between two players' ratios. Ties are
    broken by the next largest difference, and so on, which makes the answer unique.

    Parameters
    ----------
    epsilon
        Use the epsilon-core instead, as for a game whose core is empty.
    constraints, exact, solver, time_limit, route
        As in `core`.

    Raises
    ------
    UndefinedError
        If the core is empty, or a player's stand-alone worth or cost is not positive.

    See Also
    --------
    Core.nearest : The point of the core nearest to any other split.

    References
    ----------
    :cite:t:`Frisk2010`.

    Examples
    --------
    Everyone saving the same 25% would cost A and B together 22.5, but they can pay 21 alone:

    >>> costs = Game.from_vector([10, 20, 30, 21, 40, 50, 45], order="size", kind="cost")
    >>> equal_profit_allocation(costs).values.round(9)
    array([ 7., 14., 24.])
    """
    problem = pose(game, constraints, exact, solver, time_limit, route)
    alone = problem.game._singleton_worths(exact)
    if alone.min() <= 0:
        raise UndefinedError(
            "the equal profit method divides by the stand-alone worths, so each must be positive, "
            f"but that of player {game.players[alone.argmin()]!r} is {show_number(alone.min())}. "
            "Use the game of costs and not of savings, or cgt.core(game).nearest(reference)."
        )
    region = CoreRegion.of(problem, read_epsilon(epsilon, exact), solve_least_core(problem))
    stated = region.program()
    alone = alone[first_of_each(game.n, stated.terms.types)]
    require_memory(48 * len(alone) ** 3, "a row for each pair of players")
    # A row for each ordered pair: x_i / v_i - x_j / v_j <= epsilon, times the smaller worth.
    i, j = np.nonzero(~np.eye(len(alone), dtype=np.bool_))
    smaller, unit = np.minimum(alone[i], alone[j]), np.eye(len(alone), dtype=np.int64)
    coefficients = unit[j] * (smaller / alone[j])[:, None] - unit[i] * (smaller / alone[i])[:, None]
    pairs = Rows(coefficients, 0 * smaller, smaller / alone.max())
    return stated.with_rows(pairs).lexicographic_minimum()
