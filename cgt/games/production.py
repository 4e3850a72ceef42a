"""Linear production games: a coalition pools its resources and sells what it makes of them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, Floats
from ..base.deadline import Deadline
from ..base.errors import GameError, SolverError
from ..base.kernels import kernel
from ..model.allocation import Allocation
from ..model.capabilities import Capabilities
from ..model.coalitions import Player, aligned
from ..model.game import Game
from ..model.players import Players
from .tools.family import Amounts, by_label, in_slices
from .tools.integer_program import WorthProgram

_CANCELLED = 1e-12  # a difference this small beside its terms is rounding, and counts as zero


class LinearProductionGame(Game):
    """The game that `linear_production` builds."""

    def __init__(
        self,
        technology: Any,
        prices: Any,
        resources: Any,
        *,
        players: Iterable[Player] | None = None,
    ) -> None:
        if hasattr(resources, "items"):
            rows = list(
                resources.iterrows() if hasattr(resources, "columns") else resources.items()
            )
            owners = Players([label for label, _ in rows])
            players = owners if players is None else Players(players)
            resources = aligned(dict(rows), players)
        kinds, goods = technology.axes if hasattr(technology, "columns") else (None, None)
        if np.iterable(resources):
            resources = by_label(list(resources), kinds, "resources")
        (prices,) = by_label([prices], goods, "prices")
        self._technology = Amounts(technology, "the technology")
        self._prices = Amounts(prices, "the prices", signed=True)
        self._resources = Amounts(resources, "the resources")
        needs, sold, held = self._data(exact=False)
        if needs.ndim != 2 or (sold.shape, held.shape[1:]) != (needs.shape[1:], needs.shape[:1]):
            raise GameError(
                "expected a technology of resources by goods, a price a good, and players by "
                f"resources, not the shapes {needs.shape}, {sold.shape} and {held.shape}"
            )
        for good in np.flatnonzero((sold > 0) & ~needs.any(axis=0)):
            raise GameError(f"good {good} sells but needs no resource, so profit has no bound")
        super().__init__(len(held) if players is None else players)
        if self.n != len(held):
            raise GameError(f"there are resources for {len(held)} players, not {self.n}")

    def _data(self, exact: bool) -> tuple[Array, Array, Array]:
        parts = (self._technology, self._prices, self._resources)
        needs, prices, held = (part.values(exact) for part in parts)
        return needs, prices, held

    def _plans(self, coalitions: Bools, exact: bool) -> Array:
        """Return, for each coalition, the resources' shadow prices and then the profit."""
        needs, prices, held = self._data(exact)
        start = np.block([[needs, np.eye(len(needs), dtype=np.int64), 0 * needs[:, :1]]])
        start = np.vstack([start, np.concatenate([-prices, np.zeros(len(needs) + 1, np.int64)])])
        start = start + 0 * needs.sum()  # in an exact tableau, even the ones are fractions
        tolerance = 0 if exact else _CANCELLED
        work = 4 * start.size * len(start)
        plans = in_slices(lambda rows: _best_plans(start, rows @ held, tolerance), coalitions, work)
        if (plans < 0).any():
            raise SolverError("rounding derailed the production plan: pass exact=True")
        return plans

    def evaluate(self, coalitions: Bools) -> Floats:
        """Return the best profit from each coalition's resources."""
        return self._plans(coalitions, exact=False)[:, -1]

    def evaluate_exact(self, coalitions: Bools) -> Array:
        """Return the same profits as fractions."""
        return self._plans(coalitions, exact=True)[:, -1]

    def optimistic_bounds(self, coalitions: Bools) -> tuple[Floats, Floats]:
        """Bound every profit by the resources' value at each of these coalitions' shadow prices."""
        shadow_prices = self._plans(coalitions, exact=False)[:, :-1]
        return np.zeros(len(coalitions)), shadow_prices @ self._resources.floats.T

    def owen_allocation(self, *, exact: bool = False) -> Allocation:
        """Return Owen's point of the core, in which each player is paid for its resources.

        The prices are the shadow prices, or dual values, of the grand coalition's program.

        Examples
        --------
        >>> list(linear_production([[1], [1]], [5], [[2, 0], [0, 3]]).owen_allocation())
        [10.0, 0.0]
        """
        shadow_prices = self._plans(np.ones((1, self.n), dtype=np.bool_), exact)[0, :-1]
        payoffs = self._resources.values(exact) @ shadow_prices
        return Allocation(self.players, payoffs, "shadow prices")

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """State the size up to which the table beats the optimistic bounds."""
        return replace(default, table_up_to=12)

    def largest_excess(
        self, x: Floats, settled: Any = None, deadline: Deadline | None = None
    ) -> Bools:
        """Solve an integer program for the coalition and its production together."""
        return self._program.largest_excess(self, x, settled, deadline)

    @cached_property
    def _program(self) -> WorthProgram:
        needs, prices, held = self._data(exact=False)
        needs, prices, stock = needs[:, prices > 0], prices[prices > 0], held.sum(axis=0)[:, None]
        most = np.divide(stock, needs, out=np.full(needs.shape, np.inf), where=needs > 0).min(
            axis=0
        )
        uses = needs * most
        unit = uses.sum(axis=1, keepdims=True)  # nobody needs more of a resource than this
        members = -np.minimum(held.T, unit)
        unit[unit == 0] = 1
        return WorthProgram(prices * most, members / unit, uses / unit, np.zeros(len(needs)))

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        return "linear_production", {
            "technology": self._technology.given,
            "prices": self._prices.given,
            "resources": self._resources.given,
            "players": self.players,
        }


def linear_production(
    technology: Any, prices: Any, resources: Any, *, players: Iterable[Player] | None = None
) -> LinearProductionGame:
    """Build a linear production game, in which a coalition pools its resources to make goods.

    A coalition S is worth the optimum of the linear program::

        maximise prices @ y subject to technology @ y <= resources(S), y >= 0

    Here y holds the amounts of the goods, and resources(S) is the sum of the members' resources.
    The core, least core and nucleolus need no table of exact worths: they use upper bounds from
    shadow prices, and an integer program as their separation oracle.

    Parameters
    ----------
    technology
        How much of each resource (row) a unit of each good (column) takes. If it is a data
        frame, then prices and resources that have labels are aligned with it by label.
    prices
        What a unit of each good sells for.
    resources
        How much each player (row) holds of each resource (column): a matrix, a data frame, or
        a mapping from players to rows.

    See Also
    --------
    LinearProductionGame.owen_allocation : A point of the core.
    from_pulp : The game of any linear or integer model.

    References
    ----------
    :cite:t:`Owen1975`.

    Examples
    --------
    >>> game = linear_production([[1, 2], [2, 1]], [6, 8], {"A": [28, 0], "B": [14, 42]})
    >>> game(["A"]), game(["B"]), game(["A", "B"])
    (0.0, 84.0, 196.0)
    """
    return LinearProductionGame(technology, prices, resources, players=players)


@kernel
def _best_plans(start: Array, stocks: Array, tolerance: float) -> Array:
    """Run the simplex method with Bland's rule on the tableau `start`, for each stock.

    Return the end of each last objective row, or -1 if rounding kept the method from ending.
    """
    height, width = start.shape[0] - 1, start.shape[1] - 1
    plans = np.full((len(stocks), height + 1), -1, dtype=start.dtype)
    tableau = start.copy()
    basis = np.zeros(height, dtype=np.int64)
    for k in range(len(stocks)):
        for i in range(height + 1):
            for j in range(width + 1):
                tableau[i, j] = start[i, j]
        for i in range(height):
            tableau[i, width], basis[i] = stocks[k, i], width - height + i
        for _ in range(1000 * width):
            column = 0
            while column < width and tableau[height, column] >= 0:
                column += 1
            if column == width:
                for i in range(height + 1):
                    plans[k, i] = tableau[height, width - height + i]
                break
            row, least = -1, tableau[0, 0]
            for i in range(height):
                if tableau[i, column] > 0:
                    ratio = tableau[i, width] / tableau[i, column]
                    if row < 0 or ratio < least or (ratio == least and basis[i] < basis[row]):
                        row, least = i, ratio
            if row < 0:
                break
            basis[row], pivot = column, tableau[row, column]
            for j in range(width + 1):
                tableau[row, j] /= pivot
            for i in range(height + 1):
                factor = tableau[i, column]
                if i != row and factor != 0:
                    for j in range(width + 1):
                        entry = tableau[i, j] - factor * tableau[row, j]
                        cancelled = abs(entry) <= tolerance * abs(tableau[i, j])
                        tableau[i, j] = 0 * entry if cancelled else entry
    return plans
