"""Airport games: a coalition pays for the largest need among its members."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints
from ..model.capabilities import Capabilities
from ..model.coalitions import Player
from .oracle_tools import best_superset, largest, marks_outside
from .tools.family import Family, one_each


class AirportGame(Family):
    """The game that `airport` builds."""

    def __init__(self, costs: Any, *, players: int | Iterable[Player] | None = None) -> None:
        labels, self._amounts = one_each(costs, players, "cost")
        super().__init__(labels, kind="cost")

    def _worths(self, coalitions: Bools, amounts: Array) -> Array:
        dearest_first = np.argsort(-amounts)
        return amounts[dearest_first][coalitions[:, dearest_first].argmax(axis=1)]

    def _table(self, amounts: Floats) -> Floats:
        table = np.zeros(1 << self.n)
        for i, cost in enumerate(amounts):
            np.maximum(table[: 1 << i], cost, out=table[1 << i : 2 << i])
        return table

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """State that the game is concave."""
        return replace(default, properties={"concave"})

    def closed_form(self, concept: str, *, exact: bool = False) -> Array | None:
        """Give the Shapley, Banzhaf and tau values, the nucleolus and the prenucleolus."""
        if concept not in _SHARES:
            return None
        costs = self._amounts.values(exact)
        levels, level_of, counts = np.unique(costs, return_inverse=True, return_counts=True)
        return _SHARES[concept](levels, counts)[level_of]

    def largest_excess(self, x: Floats, settled: Any = None) -> Bools:
        """Find the best coalition under each cost level, and return the best of those."""
        marks = marks_outside(settled, self.n)
        order = np.argsort(self._amounts.floats, kind="stable")
        costs, gains = self._amounts.floats[order], x[order]
        unwanted = np.cumsum(np.where(gains > 0, marks[order], 0)) == 0
        repair = np.minimum.accumulate(np.where(marks[order] != 0, np.abs(gains), np.inf))
        excess = np.cumsum(np.maximum(gains, 0)) - costs - np.where(unwanted, repair, 0)
        excess[:-1][costs[:-1] == costs[1:]] = -np.inf  # the level has more players to offer
        ends = largest(excess)
        rows = np.zeros((len(ends), self.n), dtype=np.bool_)
        for row, end in zip(rows, ends, strict=True):
            served = order[: end + 1]
            row[served] = best_superset(x[served], row[served], marks[served])
        return rows

    def player_types(self) -> Ints:
        """Players of equal cost are interchangeable."""
        return self._amounts.ranks()

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        return "airport", {"costs": self._amounts.given, "players": self.players}


def airport(costs: Any, *, players: int | Iterable[Player] | None = None) -> AirportGame:
    """Build an airport game: the cost game in which c(S) is the largest cost of a member of S.

    It models a shared facility, such as a runway, that must be large enough for its most demanding
    user. Any number of players works: the Shapley, Banzhaf and tau values, the nucleolus and the
    prenucleolus have closed forms, and the core and least core use a separation oracle.

    Parameters
    ----------
    costs
        One non-negative cost per player: a sequence, mapping or Series.

    References
    ----------
    :cite:t:`LittlechildOwen1973` for the Shapley value, and :cite:t:`Littlechild1974` for the
    nucleolus.

    Examples
    --------
    >>> import cgt
    >>> game = airport({"small": 6, "medium": 12, "large": 30})
    >>> list(cgt.shapley_value(game)), list(cgt.nucleolus(game))
    ([2.0, 5.0, 23.0], [3.0, 4.5, 22.5])
    """
    return AirportGame(costs, players=players)


def _steps_and_users(levels: Array, counts: Ints) -> tuple[Array, Ints]:
    return np.diff(levels, prepend=0), np.cumsum(counts[::-1])[::-1]


def _shapley(levels: Array, counts: Ints) -> Array:
    steps, users = _steps_and_users(levels, counts)
    return np.cumsum(steps / users)


def _banzhaf(levels: Array, counts: Ints) -> Array:
    steps, users = _steps_and_users(levels, counts)
    if levels.dtype == object:
        return np.cumsum(steps / 2 ** (users - 1).astype(object))
    return np.cumsum(np.ldexp(steps, 1 - users))


def _tau(levels: Array, counts: Ints) -> Array:
    """Charge what only one player needs to that player, and the rest in proportion to need."""
    shared_most = np.concatenate([0 * levels[:1], levels])[-2 if counts[-1] == 1 else -1]
    shared = np.minimum(levels, shared_most)
    return levels - shared + (shared * (shared_most / (shared @ counts)) if shared_most else 0)


def _nucleolus(levels: Array, counts: Ints) -> Array:
    """Share by Littlechild's recurrence.

    The unpaid players up to a level pay alike, and leave as much unpaid of its cost as each of
    them pays. The level that makes this share smallest binds, and the rest start again.
    """
    shares = levels.copy()
    heads = np.cumsum(counts) + 1
    heads[-1] -= 1  # the grand coalition leaves nothing unpaid
    start, paid, payers = 0, 0, 0
    while start < len(levels):
        offers = (levels[start:] - paid) / (heads[start:] - payers)
        stop = len(levels) - int(np.argmin(offers[::-1]))
        shares[start:stop] = share = offers[stop - start - 1]
        paid, payers = levels[stop - 1] - share, int(heads[stop - 1]) - 1
        start = stop
    return shares


_SHARES = {
    "shapley_value": _shapley,
    "banzhaf_value": _banzhaf,
    "tau_value": _tau,
    "nucleolus": _nucleolus,
    "prenucleolus": _nucleolus,  # the same, because the core is not empty
}
