"""Assignment games: two sides of a market, and a profit for each pair that trades."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from ..base.arrays import Array, Bools, Floats, Ints
from ..base.checks import require_choice
from ..base.deadline import Deadline
from ..base.errors import GameError
from ..model.allocation import Allocation
from ..model.coalitions import Player
from .oracle_tools import largest, marks_outside
from .tools.family import Amounts, Family
from .tools.integer_program import WorthProgram

Side = Literal["rows", "columns"]
_SIDES: tuple[Side, ...] = ("rows", "columns")


class AssignmentGame(Family):
    """The game that `assignment` builds."""

    def __init__(self, profit_matrix: Any, *, players: Iterable[Player] | None = None) -> None:
        if hasattr(profit_matrix, "columns"):
            labels = [*profit_matrix.index, *profit_matrix.columns]
            if players is None and len(set(labels)) == len(labels):
                players = labels
            profit_matrix = profit_matrix.to_numpy(dtype=object).tolist()
        self._amounts = Amounts(profit_matrix, "the profit matrix", signed=True)
        shape = self._amounts.floats.shape
        if len(shape) != 2 or 0 in shape:
            raise GameError(f"the profit matrix needs rows and columns, not the shape {shape}")
        super().__init__(sum(shape) if players is None else players)
        if self.n != sum(shape):
            raise GameError(f"a {shape} matrix has {sum(shape)} players, not {self.n}")
        self._rows = shape[0]

    def _worths(self, coalitions: Bools, amounts: Array) -> Array:
        profits = np.maximum(amounts, 0)
        markets = (profits[row[: self._rows]][:, row[self._rows :]] for row in coalitions)
        return np.array([market[_best_pairs(market)].sum() for market in markets], amounts.dtype)

    def _table(self, amounts: Floats) -> Floats:
        table = np.zeros(1 << self.n)
        for j, profits in enumerate(amounts.T, start=self._rows):
            without, joined = table[: 1 << j], table[1 << j : 2 << j]
            joined[:] = without
            for i in np.flatnonzero(profits > 0):
                paired = joined.reshape(-1, 2, 1 << i)[:, 1]
                np.maximum(paired, without.reshape(-1, 2, 1 << i)[:, 0] + profits[i], out=paired)
        return table

    def matching(self) -> list[tuple[Player, Player]]:
        """Return the (row, column) pairs that trade in one best matching.

        Examples
        --------
        >>> assignment([[5, 8], [1, 7]]).matching()
        [(0, 2), (1, 3)]
        """
        profits = np.maximum(self._amounts.whole[0], 0)
        pairs = zip(*_best_pairs(profits), strict=True)
        return [(self.players[i], self.players[self._rows + j]) for i, j in pairs if profits[i, j]]

    def best_for(self, side: Side, *, exact: bool = False) -> Allocation:
        """Return the point of the core that every player of one side likes best.

        Examples
        --------
        >>> list(assignment([[5, 8], [1, 7]]).best_for("rows"))
        [5.0, 4.0, 0.0, 3.0]
        """
        require_choice("side", side, _SIDES)
        market = _Market(self._numerators(exact)[0])
        distance = market.slack.copy()
        for k in range(len(distance)):
            distance = np.minimum(distance, distance[:, k, None] + distance[k])
        shares = distance[-1] if side == "rows" else -distance[:, -1]
        return self._allocation(market.payoffs(shares), f"best for the {side}", exact)

    def closed_form(self, concept: str, *, exact: bool = False) -> Array | None:
        """Give the tau value, and the nucleolus, which only pairs and single players decide."""
        if concept == "tau_value":
            rows, columns = (self.best_for(side, exact=exact).values for side in _SIDES)
            return (rows + columns) / 2
        if concept not in ("nucleolus", "prenucleolus"):
            return None
        profits, denominator = self._numerators(exact)
        market = _Market(np.vectorize(int, otypes=[object])(profits) if exact else profits)
        payoffs = market.payoffs(_balanced_shares(market.slack))
        return payoffs / (Fraction(denominator) if exact else denominator)

    def largest_excess(
        self, x: Floats, settled: Any = None, deadline: Deadline | None = None
    ) -> Bools:
        """Match the pairs that gain most by leaving, and list the most dissatisfied pairs too."""
        if settled is not None:
            return self._program.largest_excess(self, x, settled, deadline)
        everyone = np.ones(self.n, dtype=np.bool_)
        best = [self._best_within(everyone, x)]
        if best[0].all():
            best = [self._best_within(np.arange(self.n) != i, x) for i in range(self.n)]
        gains = np.maximum(self._amounts.floats, 0) - x[: self._rows, None] - x[self._rows :]
        firsts, seconds = np.unravel_index(largest(gains.ravel(), 2 * self.n), gains.shape)
        singles = np.eye(self.n, dtype=np.bool_)
        pairs = singles[firsts] | singles[self._rows + seconds]
        rows = np.vstack([*best, pairs, singles[x.argmin()]])
        return rows[rows @ marks_outside(None, self.n) != 0]

    def _best_within(self, allowed: Bools, x: Floats) -> Bools:
        price = np.where(allowed, np.maximum(x, 0), np.inf)  # who is paid below zero joins anyway
        gains = np.maximum(
            self._amounts.floats - price[: self._rows, None] - price[self._rows :], 0
        )
        firsts, seconds = _best_pairs(gains)
        trading = gains[firsts, seconds] > 0
        row = allowed & (x < 0)
        row[firsts[trading]] = row[self._rows + seconds[trading]] = True
        return row

    @cached_property
    def _program(self) -> WorthProgram:
        firsts, seconds = np.nonzero(self._amounts.floats > 0)
        each = sparse.eye_array(self.n, format="csc")
        uses = each[:, firsts] + each[:, self._rows + seconds]
        return WorthProgram(self._amounts.floats[firsts, seconds], -each, uses, np.zeros(self.n))

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        return "assignment", {"profit_matrix": self._amounts.given, "players": self.players}


def assignment(profit_matrix: Any, *, players: Iterable[Player] | None = None) -> AssignmentGame:
    """Build an assignment game: a two-sided market in which each player trades with at most one.

    The two sides are the rows and the columns of a matrix. A coalition is worth the largest total
    profit of a matching between its rows and its columns. The nucleolus is found in polynomial
    time, and the core and least core use a separation oracle.

    Parameters
    ----------
    profit_matrix
        The profit of each pair. A pair whose profit is negative does not trade.
    players
        The labels of the rows, then of the columns. By default they are a data frame's index
        and columns if these share no label, and otherwise ``0..n-1``.

    See Also
    --------
    AssignmentGame.best_for : The point of the core that is best for one side.

    References
    ----------
    :cite:t:`ShapleyShubik1971`. :cite:t:`SolymosiRaghavan1994` show that the nucleolus takes
    polynomial time.

    Examples
    --------
    >>> import cgt
    >>> list(cgt.nucleolus(assignment([[18, 15, 24], [12, 9, 18], [0, 0, 6]])))
    [16.5, 10.5, 0.0, 1.5, 0.0, 7.5]
    """
    return AssignmentGame(profit_matrix, players=players)


def _best_pairs(profits: Array) -> tuple[Ints, Ints]:
    """Return the rows and columns of a best matching that uses the whole smaller side."""
    if profits.dtype != object:
        return linear_sum_assignment(profits, maximize=True)
    import networkx as nx  # its matching does not round Python ints

    height = len(profits)
    graph = nx.Graph((i, height + j, {"weight": p}) for (i, j), p in np.ndenumerate(profits))
    pairs = sorted(map(sorted, nx.max_weight_matching(graph, maxcardinality=True)))
    firsts, seconds = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return firsts, seconds - height


class _Market:
    """The core as differences between the rows' shares u of the pairs of a best matching.

    It is ``slack[k, l] + u[k] - u[l] >= 0``, which says that the row of pair k and the column
    of pair l do not object. The last index stands for having no partner, and its share is 0.
    """

    def __init__(self, profits: Array) -> None:
        profits = np.maximum(profits, 0)
        self.height, self.width = profits.shape
        self.rows, self.columns = _best_pairs(profits)
        self.made = profits[self.rows, self.columns]
        idle_rows = np.delete(profits, self.rows, axis=0)[:, self.columns]
        idle_columns = np.delete(profits, self.columns, axis=1)[self.rows]
        self.slack = np.zeros((len(self.made) + 1,) * 2, dtype=profits.dtype)
        self.slack[:-1, :-1] = self.made - profits[np.ix_(self.rows, self.columns)]
        self.slack[-1, :-1] = self.made - idle_rows.max(axis=0, initial=0)
        self.slack[:-1, -1] = -idle_columns.max(axis=1, initial=0)

    def payoffs(self, shares: Array) -> Array:
        """Pay the rows their shares, the columns the rest, and the unmatched nothing."""
        payoffs = np.zeros(self.height + self.width, dtype=shares.dtype)
        payoffs[self.rows] = np.clip(shares[:-1], 0, self.made)
        payoffs[self.height + self.columns] = self.made - payoffs[self.rows]
        return payoffs


def _balanced_shares(slack: Array) -> Array:
    """Return the shares that maximise the smallest slack, then the next smallest, and so on.

    The smallest slack can reach the least mean of a cycle, and no more. That ties the shares
    on the cycle together, so it shrinks to one node, and the rest repeats.
    """
    exact = slack.dtype == object
    shares = np.zeros(len(slack), dtype=slack.dtype)
    node = np.arange(len(slack))
    denominator = 1
    while len(slack) > 1:
        cycle = _least_mean_cycle(slack)
        if exact:  # stay in integers, which are far faster than fractions
            slack, shares = slack * len(cycle), shares * len(cycle)
            denominator *= len(cycle)
        steps = slack[cycle, np.roll(cycle, -1)]
        mean = steps.sum() // len(cycle) if exact else steps.mean()
        shift = np.zeros(len(slack), dtype=slack.dtype)
        shift[cycle[1:]] = np.cumsum(steps - mean)[:-1]
        shares = shares + shift[node]
        slack = slack + shift[:, None] - shift
        slack[cycle[0]] = slack[cycle].min(axis=0)
        slack[:, cycle[0]] = slack[:, cycle].min(axis=1)
        kept = np.delete(np.arange(len(slack)), cycle[1:])
        node = np.searchsorted(kept, np.where(np.isin(node, cycle), cycle[0], node))
        slack = slack[np.ix_(kept, kept)]
    return (shares - shares[-1]) / (Fraction(denominator) if exact else 1)


def _least_mean_cycle(lengths: Array) -> Ints:
    """Find a cycle of the least mean length by Karp's algorithm, ignoring loops."""
    size = len(lengths)
    nodes = np.arange(size)
    shortest = np.zeros((size + 1, size), dtype=lengths.dtype)  # walks, by arcs and by first node
    onward = np.zeros((size + 1, size), dtype=np.int64)
    for arcs in range(1, size + 1):
        walks = lengths + shortest[arcs - 1]
        walks[nodes, nodes] = np.inf
        onward[arcs] = walks.argmin(axis=1)
        shortest[arcs] = walks[nodes, onward[arcs]]
    spans = np.arange(size, 0, -1).astype(lengths.dtype)
    weights = math.lcm(*spans) // spans if lengths.dtype == object else 1 / spans
    walk = [int(((shortest[-1] - shortest[:-1]) * weights[:, None]).max(axis=0).argmin())]
    while (step := int(onward[size + 1 - len(walk), walk[-1]])) not in walk:
        walk.append(step)
    return np.array(walk[walk.index(step) :])
