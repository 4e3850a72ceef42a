"""Other weightings of the marginal contributions: semivalues and their relatives."""

from fractions import Fraction
from math import comb
from typing import Any, Literal

import numpy as np

from ..base.arrays import Array, require_table
from ..base.checks import require_choice
from ..base.errors import GameError
from ..base.numbers import as_floats, as_fractions
from ..model.allocation import Allocation, closed_form_first, offered_allocation
from ..model.game import Game, require_game
from ..model.text import show_number
from .marginals import by_size, joining, shapley_weights, weighted_difference
from .shapley import banzhaf_value

_METHOD = "sum over all coalitions"


def semivalue(
    game: Game,
    weights: Any,
    *,
    per: Literal["coalition", "size"] = "coalition",
    exact: bool = False,
) -> Allocation:
    """Return each player's expected marginal contribution to a random coalition of the others.

    The probability of a coalition depends only on its size. The `shapley_value` makes all sizes
    equally likely, and the `banzhaf_value` all coalitions.

    Parameters
    ----------
    weights
        A number for each size of that coalition, from 0 to n - 1.
    per
        ``"coalition"``: ``weights[s]`` is the probability of each coalition of size s.
        ``"size"``: it is the probability of the size, shared equally by its coalitions.

    References
    ----------
    :cite:t:`Dubey1981`.

    Examples
    --------
    >>> majority = Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size")
    >>> list(semivalue(majority, [0.25, 0.25, 0.25]))  # the Banzhaf value
    [0.5, 0.5, 0.5]
    >>> list(semivalue(majority, [0.5, 0.25, 0.25], per="size"))
    [0.25, 0.25, 0.25]
    """
    require_game(game)
    n, of_sizes = game.n, size_probabilities(game.n, weights, per, exact)
    given = as_fractions(weights) if exact else as_floats(weights, "the weights")
    offered = offered_allocation(game, "semivalue", exact=exact, weights=given, per=per)
    if offered is not None:
        return offered
    require_table(n)
    worths = game.to_vector(order="bitmask", exact=exact)
    payoffs = weighted_difference(worths, joining((of_sizes / _counts(n)).tolist(), exact))
    return Allocation(game.players, payoffs, _METHOD)


def size_probabilities(n: int, weights: Any, per: str, exact: bool = False) -> Array:
    """Check the `weights` of a `semivalue`, and return the probability of each size."""
    require_choice("per", per, ("coalition", "size"))
    floats = as_floats(weights, "the weights")
    if floats.shape != (n,) or floats.min() < 0:
        raise GameError(f"expected {n} weights, for the sizes 0 to {n - 1}, all non-negative")
    of_sizes = as_fractions(weights) * (1 if per == "size" else _counts(n))
    if abs(of_sizes.sum() - 1) > (0 if exact else 1e-9):
        hint = 'If they are the probabilities of the sizes, pass per="size". ' * (per != "size")
        hint += "With exact=True, write a weight such as 1/3 as a Fraction." * exact
        raise GameError(
            "over all the coalitions that a player can join, the weights must add up to 1, "
            f"not {show_number(of_sizes.sum() if exact else float(of_sizes.sum()))}. {hint}".strip()
        )
    return of_sizes


def _counts(n: int) -> Array:
    """Count the coalitions that a player can join, by size, in integers that cannot overflow."""
    return np.array([comb(n - 1, size) for size in range(n)], dtype=object)


@closed_form_first
def least_squares_prenucleolus(game: Game, *, exact: bool = False) -> Allocation:
    """Return the efficient allocation with the least sum of squared excesses.

    The excesses of all coalitions have the same weight. The answer is the Banzhaf value, plus an
    equal share of the difference between v(N) and that value's total. So it needs no table where
    the Banzhaf value needs none. It need not be an imputation, or lie in the core.

    See Also
    --------
    prenucleolus : Minimises the largest excesses instead.

    References
    ----------
    :cite:t:`Ruiz1996`.

    Examples
    --------
    >>> gloves = Game.from_vector([0, 0, 0, 1, 1, 0, 1], order="size")
    >>> [str(payoff) for payoff in least_squares_prenucleolus(gloves, exact=True)]
    ['2/3', '1/6', '1/6']
    """
    banzhaf = banzhaf_value(game, exact=exact)
    payoffs = banzhaf.values + (game._grand_worth(exact) - banzhaf.sum()) / game.n
    return Allocation(game.players, payoffs, f"shifted Banzhaf value, by {banzhaf.method}")


@closed_form_first
def solidarity_value(game: Game, *, exact: bool = False) -> Allocation:
    """Return the solidarity value, in which a coalition's members pool their contributions.

    It is computed like the Shapley value, with one change. A player whose arrival completes the
    coalition S is credited with the mean of ``v(S) - v(S - k)`` over all members k of S, and not
    with its own marginal contribution. The value is efficient and symmetric, and a null player
    shares in the others' gains.

    References
    ----------
    :cite:t:`NowakRadzik1994`.

    Examples
    --------
    >>> list(solidarity_value(Game.from_dict({"A": 8, "B": 0, ("A", "B"): 8})))
    [6.0, 2.0]
    """
    worths = game.to_vector(order="bitmask", exact=exact)
    payoffs = weighted_difference(worths, _solidarity_weights(game.n, exact))
    return Allocation(game.players, payoffs, _METHOD)


def _solidarity_weights(n: int, exact: bool) -> Array:
    """Collect each worth's coefficient: it counts for S, and against each S with one more."""
    completes = [*shapley_weights(n, True)[0], 0]
    outside = [Fraction(completes[s + 1], s + 1) for s in range(n + 1)]
    inside = [completes[s] - (n - s) * outside[s] for s in range(n + 1)]
    return by_size(inside, outside, exact)
