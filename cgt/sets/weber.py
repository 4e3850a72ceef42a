"""The Weber set: the convex hull of the marginal vectors."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, permutations
from typing import Any

import numpy as np

from ..base.arrays import Array, Floats, Ints
from ..base.errors import SolverError, TooLargeError
from ..base.kernels import kernel
from ..base.tolerances import ROUNDING
from ..model.allocation import Allocation
from ..model.coalitions import Player
from ..model.game import Game, require_game
from ..model.players import Players
from ..model.points import Points
from ..model.result import Result, Verdict
from ..model.table import TableGame
from ..properties.marginals import is_concave, is_convex
from ..stability.largest_excess import check_efficiency
from ..stability.programs import tolerance_at
from ..transforms.derived import cancelled_in
from .ordering import in_dictionary_order
from .polytope import extreme_points

MAX_PLAYERS = 9
MAX_PLAYERS_TO_CHECK = 20
_MAX_STEPS = 10_000
_RESOLUTION = 1e-7  # of a least-squares fit, relative to the nearest marginal vector


@dataclass(frozen=True, repr=False, eq=False)
class WeberSet(Result):
    """The result of `weber_set`. Test a point with ``x in s``, or with `check` for the reason.

    Examples
    --------
    >>> gloves = weber_set(Game.from_vector([0, 0, 0, 1, 1, 0, 1], order="size"))
    >>> [0.5, 0.25, 0.25] in gloves, [1.5, -0.25, -0.25] in gloves
    (True, False)
    """

    game: Game
    method: str = "convex hull of the marginal vectors"

    @cached_property
    def _table(self) -> TableGame:
        return self.game.as_table()

    def marginal_vectors(self, *, exact: bool = False) -> Points:
        """Return what each player adds on arrival, with a row for each order of arrival.

        The orders are those of ``itertools.permutations(game.players)``, and label the rows.
        """
        n = self.game.n
        if n > MAX_PLAYERS:
            raise TooLargeError(
                f"the n! marginal vectors are listed for at most {MAX_PLAYERS} players, and this "
                f"game has {n}: check(x) takes up to {MAX_PLAYERS_TO_CHECK}"
            )
        orders = np.fromiter(chain.from_iterable(permutations(range(n))), np.int64)
        vectors = _marginal_vectors(self._table.stored(exact), orders.reshape(-1, n))
        return Points(vectors, self.game.players, "order", partial(_orders, self.game.players))

    def vertices(self, *, exact: bool = False) -> Points:
        """Return the marginal vectors that are extreme points, in dictionary order."""
        vectors = np.asarray(self.marginal_vectors())
        noise = ROUNDING * (np.abs(vectors).sum(axis=1).max() + cancelled_in(self._table)) / 10
        distinct = in_dictionary_order(vectors, noise)
        if not (is_convex(self._table) or is_concave(self._table)):
            distinct = distinct[np.sort(extreme_points(distinct, noise))]
        if exact:
            places = {row.tobytes(): k for k, row in enumerate(vectors + 0.0)}
            chosen = [places[row.tobytes()] for row in distinct]
            distinct = self.marginal_vectors(exact=True)[chosen]
        return Points(distinct, self.game.players, "vertex")

    def to_latex(self, *, decimals: int | None = None) -> str:
        """Return a LaTeX table with a row for each vertex, as `cgt.to_latex` describes."""
        return self.vertices().to_latex(decimals=decimals)

    def __contains__(self, x: Any) -> bool:
        return bool(self.check(x))

    def check(self, x: Any, *, tol: float | None = None) -> Verdict:
        """Say whether `x` is a convex combination of marginal vectors.

        The witness is a separating hyperplane: a weight for each player, under which `x` has a
        larger weighted sum than every marginal vector. If `x` is not efficient, the witness is N. A
        distance up to `tol` is ignored, as in `Core.check`.
        """
        x, n = self.game.align(x), self.game.n
        if n > MAX_PLAYERS_TO_CHECK:
            raise TooLargeError(
                f"the Weber set takes at most {MAX_PLAYERS_TO_CHECK} players, not {n}: "
                "it contains the core, which has no such limit"
            )
        game = self._table
        tolerance = tolerance_at(game, x, tol)
        efficient = check_efficiency(game, x, tolerance)
        weights = _separating_weights(game.stored(), x, tolerance) if efficient else None
        if weights is None:
            return efficient
        reason = "under the witness's weights, x has a larger sum than every marginal vector"
        return Verdict(False, Allocation(game.players, weights, "separating weights"), reason)


def weber_set(game: Game) -> WeberSet:
    """Return the Weber set: the convex hull of the marginal vectors.

    There is a marginal vector for each order of the players. It gives each player what it adds to
    those before it. The set contains the core and the Shapley value. It equals the core exactly
    when the game is convex, or a cost game concave.

    References
    ----------
    :cite:t:`Weber1988`. For convex games, see :cite:t:`Shapley1971` and :cite:t:`Ichiishi1981`.

    Examples
    --------
    >>> weber_set(Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20})).vertices()
       A   B
    1  6  14
    2  8  12
    """
    require_game(game)
    return WeberSet(game)


def _orders(players: Players) -> list[tuple[Player, ...]]:
    return list(permutations(players))


def _marginal_vectors(worths: Array, orders: Ints) -> Array:
    added = np.diff(worths[np.cumsum(1 << orders, axis=-1)], prepend=0)
    vectors = np.empty(orders.shape, worths.dtype)
    np.put_along_axis(vectors, orders, added, axis=-1)
    return vectors


def _separating_weights(worths: Floats, x: Floats, tolerance: float) -> Floats | None:
    """Move towards `x` within the hull of a few marginal vectors, adding the best each time."""
    from scipy.optimize import nnls

    n = len(x)
    offsets = _marginal_vectors(worths, np.arange(n)[None]) - x
    gap = offsets[0]
    for _ in range(_MAX_STEPS):
        distance, lengths = math.hypot(*gap), np.linalg.norm(offsets, axis=1)
        slack = tolerance + ROUNDING * lengths.min()
        if distance <= slack:
            return None
        weights = -gap / distance
        best = _marginal_vectors(worths, _best_order(worths, weights)) - x
        lead = weights @ best + ROUNDING * math.hypot(*best)
        if lead < -slack:
            return weights
        if (offsets == best).all(axis=1).any():  # rounding has stopped the progress
            if lead < -distance / 2:
                return weights
            if distance <= _RESOLUTION * lengths.min() + 2 * (slack + ROUNDING * lengths.max()):
                return None
            break
        offsets, lengths = np.vstack([offsets, best]), np.append(lengths, math.hypot(*best))
        if lengths[-1] <= slack:
            return None
        # Scaled to sum to 1, this solution is the mixture that is nearest to x.
        system = np.vstack([offsets.T, np.full(len(offsets), lengths.min())]) / lengths
        mixture = nnls(system, np.eye(n + 1)[-1], maxiter=100 * n)[0] / lengths
        gap, face = mixture @ offsets / mixture.sum(), offsets[mixture > 0]
        # A short gap has few digits of direction, until it is squared up to its face again.
        edges = np.vstack([face - face[np.abs(face).sum(axis=1).argmin()], np.ones(n)])
        axes = np.linalg.qr(edges[edges.any(axis=1)].T)[0]
        for _ in range(2):
            gap -= axes @ (gap @ axes)
        offsets = offsets[(mixture > 0) | (np.arange(len(offsets)) == len(offsets) - 1)]
    raise SolverError("the search in the Weber set did not settle: pass a larger tol")


@kernel
def _best_order(worths: Floats, weights: Floats) -> Ints:
    """Return the order whose marginal vector has the largest weighted sum: a longest chain."""
    n = len(weights)
    best, last = np.zeros(len(worths)), np.zeros(len(worths), np.int8)
    for mask in range(1, len(worths)):
        longest, arrival = -np.inf, 0
        for i in range(n):
            if mask >> i & 1:
                before = mask ^ 1 << i
                length = best[before] + weights[i] * (worths[mask] - worths[before])
                if length > longest:
                    longest, arrival = length, i
        best[mask], last[mask] = longest, arrival
    order, mask = np.empty(n, np.int64), len(worths) - 1
    for place in range(n - 1, -1, -1):
        order[place] = last[mask]
        mask ^= 1 << order[place]
    return order
