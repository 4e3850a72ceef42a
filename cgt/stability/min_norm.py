"""The point of the least core that is nearest to the origin."""

import numpy as np

from ..engine.excess.program import Rows
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation, closed_form_first
from ..model.game import Game
from .least_core import least_core
from .nearest import nearest_point
from .programs import Over, table_or_oracle


@closed_form_first
def min_norm_least_core(
    game: Game, *, over: Over = "preimputations", solver: Solver = None
) -> Allocation:
    """Return the point of the least core with the smallest Euclidean norm.

    It is the one nearest to the equal split, and is also called the egalitarian least core. The
    options are those of `least_core`.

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
    game = table_or_oracle(game)
    least, zeros, bounds = least_core(game, over=over, solver=solver), np.zeros(game.n), None
    if over == "imputations":
        bounds = Rows(np.eye(game.n), game.sign * game._singleton_worths())
    elif over == "nonnegative":
        bounds = Rows(game.sign * np.eye(game.n), zeros)
    x = nearest_point(game, float(least.epsilon), least.allocation.values, zeros, bounds)
    return Allocation(game.players, x, f"{least.method}, then dual active set")
