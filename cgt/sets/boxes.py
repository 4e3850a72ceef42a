"""Sets of efficient allocations that only bound each player's payoff."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ..base.arrays import Floats, require_memory, require_table
from ..base.errors import TooLargeError
from ..model.allocation import Allocation, AllocationLike
from ..model.game import Game, require_game
from ..model.points import Points
from ..model.result import Result, Verdict
from ..model.text import show_number
from ..stability.largest_excess import check_efficiency
from ..stability.programs import tolerance_at
from ..transforms.derived import rounding_error
from ..transforms.extremes import extremes_of, imputation_bounds
from ..values.compromise import minimal_rights
from .ordering import in_dictionary_order

MAX_VERTICES = 10**6


@dataclass(frozen=True, repr=False)
class BoundedAllocations(Result):
    """The allocations that share out `total` and keep each player between two bounds.

    `imputations`, `core_cover` and `reasonable_set` return one. Test a point with ``x in s``,
    or with `check` for the reason.

    Attributes
    ----------
    lower, upper
        Each player's least and greatest payoff, or cost share.
    total
        The worth of the grand coalition.
    method
        Which set this is.
    is_empty
        Whether no allocation meets the bounds.

    Examples
    --------
    >>> s = imputations(Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20}))
    >>> [7, 13] in s, s.check([5, 15])
    (True, Verdict(False: player 'A' has 5, below its bound of 6))
    """

    lower: Allocation
    upper: Allocation
    total: float
    method: str
    _game: Game = field(repr=False, compare=False)
    _noise: float = field(repr=False, compare=False)
    is_empty: bool = field(repr=False, compare=False)

    def __contains__(self, x: AllocationLike) -> bool:
        return bool(self.check(x))

    def __bool__(self) -> bool:
        return not self.is_empty

    def check(self, x: AllocationLike, *, tol: float | None = None) -> Verdict:
        """Say whether `x` is in the set.

        The witness is a player whose payoff is out of bounds, or N if `x` is not efficient. An
        error up to `tol` is ignored, as in `Core.check`.
        """
        x, lower, upper = self._game.align(x), self.lower.values, self.upper.values
        tol = tolerance_at(self._game, x, tol) + self._noise
        beyond = np.maximum(lower - x, x - upper)
        i = int(beyond.argmax())
        if beyond[i] > tol:
            side, bound = ("below", lower[i]) if x[i] < lower[i] else ("above", upper[i])
            player = self._game.players[i]
            has = f"player {player!r} has {show_number(x[i])}"
            return Verdict(False, player, f"{has}, {side} its bound of {show_number(bound)}")
        return check_efficiency(self._game, x, tol)

    def vertices(self) -> Points:
        """Return the vertices, one per row, in dictionary order. An empty set has none.

        At a vertex every player but at most one is at a bound.
        """
        lower, upper, noise = self.lower.values, self.upper.values, self._noise
        if self.is_empty:
            return Points(np.empty((0, len(lower))), self.lower.players, "vertex")
        if upper.sum() - self.total < self.total - lower.sum():  # count from the nearer corner
            vertices = -_box_vertices(-upper, -lower, -self.total, noise)
        else:
            vertices = _box_vertices(lower, upper, self.total, noise)
        return Points(in_dictionary_order(vertices, noise), self.lower.players, "vertex")


def imputations(game: Game) -> BoundedAllocations:
    """Return the imputations: the efficient allocations at which no player does better alone.

    That is, ``x(N) = v(N)``, and ``x[i] >= v({i})`` for every player i. In a cost game,
    ``x[i] <= c({i})``.

    See Also
    --------
    core : Requires the same of every coalition.

    References
    ----------
    :cite:t:`VonNeumannMorgenstern1944`.

    Examples
    --------
    >>> imputations(Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20})).vertices()
       A   B
    1  6  14
    2  8  12
    """
    ends = extremes_of(game, with_utopia=False)
    alone = np.array(ends.alone)
    surplus, noise = ends.grand - math.fsum(alone), ends.surplus_rounding
    is_empty = imputation_bounds(game, alone, ends.grand) is None  # as the nucleolus decides it
    if not is_empty:
        noise = max(noise, -game.sign * surplus)
    box = _bounded(game, alone, alone + surplus, ends.grand, "imputations", noise)
    return replace(box, is_empty=is_empty)


def core_cover(game: Game) -> BoundedAllocations:
    """Return the efficient allocations between the minimal rights and the utopia payoffs.

    It contains the core and the tau value, and is non-empty when the game is quasi-balanced.

    See Also
    --------
    minimal_rights, utopia_payoffs : The two bounds.
    tau_value : One point of the set.

    References
    ----------
    :cite:t:`TijsLipperts1982`.

    Examples
    --------
    >>> core_cover(Game.from_vector([0, 0, 0, 3, 3, 3, 6], order="size")).vertices()
       0  1  2
    1  0  3  3
    2  3  0  3
    3  3  3  0
    """
    rights, ends = minimal_rights(game).values, extremes_of(game)
    noise = game.n * ends.rounding
    return _bounded(game, rights, np.array(ends.utopia), ends.grand, "core cover", noise)


def reasonable_set(game: Game) -> BoundedAllocations:
    """Return the imputations that give no player more than its largest marginal contribution.

    In a cost game, no player pays less than its smallest marginal cost. The set contains the
    core, the kernel and the nucleolus.

    References
    ----------
    :cite:t:`Milnor1953`.

    Examples
    --------
    >>> list(reasonable_set(Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size")).upper)
    [5.0, 6.0, 6.0]
    """
    require_game(game)
    require_table(game.n, bytes_each=12)
    table = game.as_table()
    ends, pick = extremes_of(table), np.max if game.sign > 0 else np.min
    halves = (table.stored().reshape(-1, 2, 1 << i) for i in range(game.n))
    best = np.array([pick(half[:, 1] - half[:, 0]) for half in halves])
    noise = ends.surplus_rounding + ends.rounding + rounding_error(game.n) * np.abs(best).sum()
    return _bounded(game, np.array(ends.alone), best, ends.grand, "reasonable set", noise)


def _bounded(
    game: Game, worst: Floats, best: Floats, total: float, name: str, noise: float
) -> BoundedAllocations:
    lower, upper = (Allocation(game.players, bound, name) for bound in (worst, best)[:: game.sign])
    shortfalls = (lower.values - upper.values).max(), lower.sum() - total, total - upper.sum()
    noise = 2 * float(noise)
    return BoundedAllocations(lower, upper, total, name, game, noise, bool(max(shortfalls) > noise))


def _box_vertices(lower: Floats, upper: Floats, total: float, noise: float) -> Floats:
    """Raise one player at a time to its upper bound, or leave it, while the total allows."""
    n, gap = len(lower), total - math.fsum(lower)
    widths = np.where(upper - lower > noise, upper - lower, 0)
    to_come = widths.sum() - np.cumsum(widths)
    raised, left = np.zeros((1, n), dtype=np.bool_), np.array([gap])
    for i in np.flatnonzero(widths):
        can_stay = left <= to_come[i] + widths[: i + 1].max() + noise
        can_rise = left >= widths[i] - noise
        _require_few(int(can_stay.sum() + can_rise.sum()), n)
        raised = np.concatenate([raised[can_stay], raised[can_rise] | (np.arange(n) == i)])
        left = np.concatenate([left[can_stay], left[can_rise] - widths[i]])
    takes_the_rest = ~raised & (left[:, None] > noise) & (left[:, None] < widths - noise)
    partial, taker = np.nonzero(takes_the_rest)
    chosen = np.concatenate([partial, np.flatnonzero(left <= noise)])
    _require_few(len(chosen), n)
    vertices = np.where(raised[chosen], upper, lower)
    vertices[np.arange(len(partial)), taker] += left[partial]
    return vertices


def _require_few(count: int, n: int) -> None:
    if count > MAX_VERTICES:
        raise TooLargeError(
            f"at most {MAX_VERTICES:,} vertices are listed, and this set may have more: "
            "its lower and upper bounds describe it in full"
        )
    require_memory(40 * count * n, "listing these vertices")
