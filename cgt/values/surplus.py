"""Rules that need only the worths v({i}), v(N - i) and v(N)."""

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import GameError, UndefinedError
from ..model.allocation import Allocation, closed_form_first, offered_allocation
from ..model.game import Game, require_game
from ..model.text import show_number
from ..transforms.extremes import Extremes, extremes_of, imputation_bounds


def proportional_value(game: Game, weights: Any, *, exact: bool = False) -> Allocation:
    """Divide v(N) in proportion to non-negative `weights`, such as population or demand.

    References
    ----------
    :cite:t:`Young1982` compare it with the game-theoretic rules.

    Examples
    --------
    >>> game = Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20})
    >>> list(proportional_value(game, {"B": 3, "A": 1}))
    [5.0, 15.0]
    """
    require_game(game)
    weights = _read_weights(game, weights, exact)
    by_label = dict(zip(game.players, weights, strict=True))
    if offered := offered_allocation(game, "proportional_value", exact=exact, weights=by_label):
        return offered
    grand = game._grand_worth(exact)
    return Allocation(game.players, weights / weights.sum() * grand, "proportional division")


def equal_surplus_value(game: Game, *, weights: Any = None, exact: bool = False) -> Allocation:
    """Give each player v({i}), and an equal share of what remains of v(N).

    It is also called the centre of the imputation set (CIS).

    With non-negative `weights`, the remainder is shared in proportion to them. If it is positive,
    that is the weighted Nash bargaining solution with transfers: the efficient x that maximises the
    product of ``(x[i] - v({i})) ** weights[i]``.

    See Also
    --------
    egalitarian_nonseparable_value : Starts from v(N) - v(N - i) instead.

    References
    ----------
    :cite:t:`DriessenFunaki1991`.

    Examples
    --------
    >>> list(equal_surplus_value(Game.from_vector([1, 2, 3, 4, 5, 6, 9], order="size")))
    [2.0, 3.0, 4.0]
    >>> list(equal_surplus_value(Game.from_vector([1, 2, 7], order="size"), weights=[3, 1]))
    [4.0, 3.0]
    """
    require_game(game)
    if weights is None and (
        offered := offered_allocation(game, "equal_surplus_value", exact=exact)
    ):
        return offered
    shares = [1] * game.n if weights is None else _read_weights(game, weights, exact).tolist()
    ends = extremes_of(game, exact, with_utopia=False)
    method = f"{'equal' if weights is None else 'weighted'} surplus division"
    return _topped_up(game, ends.alone, shares, ends.grand, method)


@closed_form_first
def egalitarian_nonseparable_value(game: Game, *, exact: bool = False) -> Allocation:
    """Give each player its separable part v(N) - v(N - i), and an equal share of the rest.

    It is the egalitarian non-separable cost (ENSC) method, and the equal surplus value of the
    dual game.

    See Also
    --------
    equal_surplus_value : Starts from v({i}) instead.

    References
    ----------
    :cite:t:`DriessenFunaki1991`.

    Examples
    --------
    >>> game = Game.from_vector([6, 6, 6, 8, 9, 10, 12], order="size", kind="cost")
    >>> list(egalitarian_nonseparable_value(game))
    [3.0, 4.0, 5.0]
    """
    ends = extremes_of(game, exact)
    return _topped_up(game, ends.utopia, [1] * game.n, ends.grand, "equal non-separable shares")


@closed_form_first
def alternate_cost_avoided_value(game: Game, *, exact: bool = False) -> Allocation:
    """Return the alternate cost avoided (ACA) allocation.

    Player i first pays its separable cost ``s[i] = c(N) - c(N - i)``. The rest of c(N) is shared in
    proportion to the cost that each player avoids by cooperating, ``c({i}) - s[i]``. The same
    formula serves a profit game. It equals the `gately_point` wherever that exists.

    Raises
    ------
    UndefinedError
        If there is something to share, and the avoided costs add up to zero.

    References
    ----------
    :cite:t:`Young1982` discuss the closely related separable costs-remaining benefits method.

    Examples
    --------
    >>> game = Game.from_vector([6, 6, 6, 8, 9, 10, 12], order="size", kind="cost")
    >>> alternate_cost_avoided_value(game, exact=True)
    0  10/3
    1     4
    2  14/3
    method: shares of the avoided costs
    """
    ends = extremes_of(game, exact)
    return _between_extremes(game, ends, "alternate-cost-avoided value", "avoided costs")


@closed_form_first
def gately_point(game: Game, *, exact: bool = False) -> Allocation:
    """Return the imputation at which all players have the same propensity to disrupt.

    Player i's propensity to disrupt is what the others lose if i leaves, divided by what i loses:
    ``(M[i] - x[i]) / (x[i] - v({i}))``, where M holds the `utopia_payoffs`. So each player gets
    v({i}), plus a share of the rest of v(N) in proportion to ``M[i] - v({i})``.

    Raises
    ------
    UndefinedError
        If there is no imputation, or no single one with equal propensities.

    See Also
    --------
    disruption_nucleolus : The same idea for all coalitions.

    References
    ----------
    :cite:t:`Gately1974`.

    Examples
    --------
    >>> list(gately_point(Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size")))
    [2.25, 3.0, 3.75]
    """
    ends = extremes_of(game, exact)
    if imputation_bounds(game, np.array(ends.alone), ends.grand) is None:
        raise UndefinedError(
            "the Gately point is an imputation, and there is none: the players alone, at "
            f"{show_number(sum(ends.alone))}, do better than v(N) = {show_number(ends.grand)}. "
            "alternate_cost_avoided_value applies its formula to any game."
        )
    return _between_extremes(game, ends, "Gately point", "marginal gains", one_sign=True)


def _between_extremes(
    game: Game, ends: Extremes, concept: str, shared_by: str, one_sign: bool = False
) -> Allocation:
    """Return the efficient point on the line through the stand-alone and the utopia payoffs."""
    method = f"shares of the {shared_by}"
    if abs(ends.grand - sum(ends.alone)) <= ends.surplus_rounding:
        return Allocation(game.players, np.array(ends.alone), method)
    rounding = ends.rounding + ends.surplus_rounding
    gaps = [best - alone for best, alone in zip(ends.utopia, ends.alone, strict=True)]
    if abs(sum(gaps)) <= rounding:
        raise UndefinedError(
            f"the {concept} shares in proportion to v(N) - v(N - i) - v({{i}}), and these add up "
            "to zero. equal_surplus_value exists for every game."
        )
    if one_sign and min(gaps) < -rounding and max(gaps) > rounding:
        below, above = (game.players[gaps.index(pick(gaps))] for pick in (min, max))
        raise UndefinedError(
            f"the {concept} does not exist: v(N) - v(N - i) is below v({{i}}) for player {below!r} "
            f"and above it for {above!r}, so no imputation equalises the propensities to disrupt. "
            "alternate_cost_avoided_value applies its formula all the same."
        )
    return _topped_up(game, ends.alone, gaps, ends.grand, method)


def _read_weights(game: Game, weights: Any, exact: bool) -> Array:
    aligned = game.align(weights, exact=exact)
    if aligned.min() < 0 or not aligned.any():
        raise GameError("the weights must be non-negative, and at least one must be positive")
    return aligned


def _topped_up(
    game: Game, base: list[Any], weights: list[Any], total: Any, method: str
) -> Allocation:
    rate = (total - sum(base)) / sum(weights)
    return Allocation(game.players, np.add(base, rate * np.array(weights)), method)
