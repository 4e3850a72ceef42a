"""The worths of the smallest and the largest coalitions, which need no table."""

from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.tolerances import ROUNDING
from ..model.game import Game, require_game
from .derived import cancelled_in, rounding_error

_BATCH_CELLS = 2**22


class Extremes(NamedTuple):
    """Each player's v({i}) and v(N) - v(N - i), then v(N), as floats or as fractions.

    `surplus_rounding` bounds the error in v(N) minus the sum of `alone`, and `rounding` the error
    in any sum of these numbers. Both are zero for fractions.
    """

    alone: list[Any]
    utopia: list[Any]
    grand: Any
    surplus_rounding: float
    rounding: float


def extremes_of(game: Game, exact: bool = False, *, with_utopia: bool = True) -> Extremes:
    """Evaluate the 2n + 1 coalitions of one player, of all but one, and of all.

    Without the utopia payoffs, it works also where only some coalitions can form.

    Examples
    --------
    >>> extremes_of(Game.from_vector([1, 2, 5], order="size"))[:3]
    ([1.0, 2.0], [3.0, 4.0], 5.0)
    """
    require_game(game)
    n = game.n
    if n <= 2 and with_utopia:  # the coalitions coincide, and each is evaluated once
        game = game.as_table()
    alone, grand = game._singleton_worths(exact).tolist(), game._grand_worth(exact)
    without, height = [], max(_BATCH_CELLS // n, 1)
    for start in range(0, n if with_utopia else 0, height):
        rows = np.arange(start, min(start + height, n))[:, None] != np.arange(n)
        without += game.worths(rows, exact=exact).tolist()
    utopia = [grand - worth for worth in without]
    if exact:
        return Extremes(alone, utopia, grand, 0, 0)
    shared = abs(grand) + cancelled_in(game)
    small, large = shared + sum(map(abs, alone)), n * shared + sum(map(abs, without))
    error, stated = rounding_error(n), (n + 1) * game.capabilities.accuracy
    return Extremes(alone, utopia, grand, error * small + stated, error * large + 2 * stated)


def imputation_bounds(game: Game, alone: Array, total: Any) -> Array | None:
    """Return the least that some players accept from `total`, or None if it cannot pay them that.

    `alone` holds their own worths. The bounds have the sign of gains, also in a cost game. They
    give way only by a shortfall that noise in the worths, or else rounding, explains.
    """
    bounds, sizes = game.sign * alone, np.abs(alone)
    if (lack := bounds.sum() - game.sign * total) <= 0:
        return bounds
    noise = min(lack / len(alone), worth_noise(game))
    lack -= len(alone) * noise
    rounding = ROUNDING * sizes.sum() + 2 * rounding_error(game.n) * cancelled_in(game)
    if alone.dtype == object or lack > rounding:
        return None
    return bounds - noise - lack * (sizes / sizes.sum() if sizes.any() else 1 / len(alone))


def worth_noise(game: Game) -> float:
    """Return the excess that the errors in two worths, a coalition's and v(N), can explain."""
    return 2 * game.capabilities.accuracy
