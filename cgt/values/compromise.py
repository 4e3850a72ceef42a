"""Utopia payoffs, minimal rights, and the tau value between them."""

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import UndefinedError
from ..base.kernels import choose, each, kernel, larger
from ..model.allocation import Allocation, closed_form_first
from ..model.game import Game
from ..model.table import TableGame
from ..model.text import show_number
from ..transforms.extremes import Extremes, extremes_of

_CHECK_BEFORE_TABULATING = 12  # players


@closed_form_first
def utopia_payoffs(game: Game, *, exact: bool = False) -> Allocation:
    """Return the utopia payoffs ``M[i] = v(N) - v(N - i)``: what each player adds to the rest.

    No point of the core gives player i more than M[i]. In a cost game these are the separable
    costs, and no point of the core charges i less.

    See Also
    --------
    minimal_rights : The bound from the other side.

    References
    ----------
    :cite:t:`Tijs1981`.

    Examples
    --------
    >>> list(utopia_payoffs(Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size")))
    [3.0, 4.0, 5.0]
    """
    utopia = np.array(extremes_of(game, exact).utopia)
    return Allocation(game.players, utopia, "marginal contributions to N")


@closed_form_first
def minimal_rights(game: Game, *, exact: bool = False) -> Allocation:
    """Return the most that each player can keep after paying its partners their utopia payoffs.

    That is, m[i] is the maximum of ``v(S) - M(S - i)`` over the coalitions S that contain i, where
    M holds the `utopia_payoffs`. No point of the core gives i less. In a cost game m[i] is the
    minimum, and no point of the core charges i more.

    References
    ----------
    :cite:t:`Tijs1981`.

    Examples
    --------
    >>> list(minimal_rights(Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size")))
    [0.0, 1.0, 2.0]
    """
    return Allocation(game.players, _bounds(game.as_table(), exact)[0], "largest remainders")


@closed_form_first
def tau_value(game: Game, *, exact: bool = False) -> Allocation:
    """Return the tau value: a compromise between the minimal rights and the utopia payoffs.

    It is ``m + t * (M - m)``, where m holds the `minimal_rights`, M holds the `utopia_payoffs`, and
    the number t makes the payoffs add up to v(N).

    Raises
    ------
    UndefinedError
        Unless the game is quasi-balanced: m <= M and m(N) <= v(N) <= M(N), or the reverse in a
        cost game. Every game with a non-empty core is.

    See Also
    --------
    core_cover : All the efficient allocations between m and M.

    References
    ----------
    :cite:t:`Tijs1981`.

    Examples
    --------
    >>> list(tau_value(Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size")))
    [2.0, 3.0, 4.0]
    """
    if game.n > _CHECK_BEFORE_TABULATING:  # this condition needs only 2n + 1 worths
        ends = extremes_of(game, exact)
        if game.sign * (ends.grand - sum(ends.utopia)) > game.n * ends.rounding:
            raise _not_quasi_balanced(
                f"the utopia payoffs add up to {show_number(sum(ends.utopia))}, "
                f"which does not use up v(N) = {show_number(ends.grand)}"
            )
    table = game.as_table()
    rights, utopia = _bounds(table, exact)
    _require_quasi_balance(game, rights.tolist(), extremes_of(table, exact))
    span, left = (utopia - rights).sum(), table._grand_worth(exact) - rights.sum()
    share = min(max(left / span, 0), 1) if span else 0
    payoffs = rights + share * (utopia - rights)
    return Allocation(game.players, payoffs, "compromise of the core's bounds")


def _require_quasi_balance(game: Game, rights: list[Any], ends: Extremes) -> None:
    """Refuse a game whose bounds cross by more than rounding."""
    sign, rounding = game.sign, ends.rounding
    for player, right, utopia in zip(game.players, rights, ends.utopia, strict=True):
        if sign * (right - utopia) > rounding:
            raise _not_quasi_balanced(
                f"the minimal right of player {player!r}, {show_number(right)}, "
                f"is better than its utopia payoff, {show_number(utopia)}"
            )
    # v(N) <= M(N) follows from m <= M, since N is among the coalitions that set m.
    if sign * (sum(rights) - ends.grand) > game.n * rounding:
        raise _not_quasi_balanced(
            f"the minimal rights add up to {show_number(sum(rights))}, "
            f"which v(N) = {show_number(ends.grand)} cannot grant"
        )


def _not_quasi_balanced(reason: str) -> UndefinedError:
    return UndefinedError(
        f"the tau value needs a quasi-balanced game, but {reason}. "
        "The prenucleolus and the Shapley value exist for every game."
    )


def _bounds(table: TableGame, exact: bool) -> Array:
    return _rights_and_utopia(table.stored(exact), table.n, table.sign)


@kernel
def _rights_and_utopia(worths: Array, n: int, sign: int) -> Array:
    """Read the table once, as a matrix whose rows and columns are half the players each."""
    bounds = np.empty((2, n), worths.dtype)
    rights, utopia = bounds[0], bounds[1]
    for i in range(n):
        rights[i] = utopia[i] = worths[-1] - worths[-1 - (1 << i)]
    half = n // 2
    width, height = 1 << half, 1 << (n - half)
    # Entry k is for column k, or for row k - width.
    paid = np.zeros(width + height, utopia.dtype)
    for i in range(n):
        start, bit = (0, 1 << i) if i < half else (width, 1 << (i - half))
        for k in range(start, start + bit):
            paid[k + bit] = paid[k] + sign * utopia[i]

    best = np.full(width + height, -np.inf, utopia.dtype)
    for row in range(height):
        line, row_paid = worths[row * width : (row + 1) * width], paid[width + row]
        row_best = -np.inf
        for column in each(width):
            gap = sign * line[column] - paid[column] - row_paid
            row_best = larger(row_best, gap)
            best[column] = choose(gap > best[column], gap, best[column])
        best[width + row] = row_best

    for i in range(n):
        start, size, bit = (0, width, 1 << i) if i < half else (width, height, 1 << (i - half))
        gap = -np.inf
        for k in range(size):
            if k & bit:
                gap = max(gap, best[start + k])
        rights[i] += sign * gap
    return bounds
