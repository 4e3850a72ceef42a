"""Travelling salesman games: a coalition pays for the shortest round trip to its members."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, Floats, require_memory
from ..base.bitmasks import coalition_sizes, masks_of
from ..base.errors import TooLargeError
from ..model.coalitions import Player
from .tools.family import Family
from .tools.frames import rooted_matrix

MAX_CUSTOMERS = 26
_CELLS_IN_CACHE = 2**15


def travelling_salesman(
    distances: Any, depot: Any = 0, *, players: Iterable[Player] | None = None
) -> "TourGame":
    """Build the cost game of the shortest tour from a depot through a coalition's customers.

    A tour visits each member once, and no outsider. The dynamic program of Held and Karp gives
    the tours of all coalitions together, in about n² 2ⁿ steps, for up to 26 customers. The core
    may be empty.

    Parameters
    ----------
    distances
        A square matrix, or a frame with the same labels on its rows and columns. The entry in row
        i and column j is the cost of going from i to j, which may differ from the way back.
    depot
        The label, or the row of the matrix, where every tour starts and ends.
    players
        New labels for the customers, in their order. By default they keep their own, which for a
        matrix are the row numbers.

    References
    ----------
    :cite:t:`Potters1992` for the game, and :cite:t:`HeldKarp1962` for the dynamic program.

    Examples
    --------
    >>> import cgt
    >>> game = travelling_salesman([[0, 3, 4], [3, 0, 5], [4, 5, 0]])
    >>> game([1]), game([1, 2]), list(cgt.shapley_value(game))
    (6.0, 12.0, [5.0, 7.0])
    """
    return TourGame(distances, depot, players)


class TourGame(Family):
    """The game that `travelling_salesman` builds."""

    def __init__(self, distances: Any, depot: Any, players: Iterable[Player] | None) -> None:
        labels, self._amounts = rooted_matrix(distances, depot, "depot", players)
        super().__init__(labels, kind="cost")
        self._tours: dict[bool, Array] = {}  # all tours, by whether they are exact

    def _worths(self, coalitions: Bools, amounts: Array) -> Array:
        # A coalition of s members takes 2**s steps alone, and about 2**11 more to set up.
        steps = (1 << coalitions.sum(axis=1).clip(11, MAX_CUSTOMERS)).sum()
        is_known = self._is_exact(amounts) in self._tours
        if is_known or (self.n <= MAX_CUSTOMERS and steps >= 1 << self.n):
            return self._all_tours(amounts)[masks_of(coalitions)]
        stops = [np.flatnonzero(np.append(True, row)) for row in coalitions]
        return np.array([shortest_tours(amounts[np.ix_(s, s)])[-1] for s in stops], amounts.dtype)

    def _table(self, amounts: Floats) -> Floats:
        return self._all_tours(amounts).copy()

    def _all_tours(self, amounts: Array) -> Array:
        if (exact := self._is_exact(amounts)) not in self._tours:
            self._tours[exact] = shortest_tours(amounts)
        return self._tours[exact]

    def _is_exact(self, amounts: Array) -> bool:
        return amounts is not self._amounts.scaled[0]

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        return "travelling_salesman", {"distances": self._amounts.given, "players": self.players}


def shortest_tours(distances: Array) -> Array:
    """Return the shortest tour from node 0 through each set of the others, in bitmask order.

    Sets are taken by size, so that only the paths through two sizes are held at once.
    """
    n = len(distances) - 1
    if n > MAX_CUSTOMERS:
        raise TooLargeError(f"a shortest tour takes at most {MAX_CUSTOMERS} customers, not {n}")
    require_memory((90 if distances.dtype == float else 400) << n, f"the tours of {n} customers")
    sizes, tours = coalition_sizes(n), np.zeros(1 << n, distances.dtype)
    too_long = 2 * distances.sum() + 1
    # onward[j, k] is the shortest path from the depot through the k-th set, and then to node j.
    masks, onward = np.zeros(1, np.int64), distances[0, :, None]
    for size in range(1, n + 1):
        smaller, masks = masks, np.flatnonzero(sizes == size)
        paths = np.full((n + 1, len(masks)), too_long, distances.dtype)
        for i in range(n):  # adding a customer to the sets that lack it keeps their order
            paths[i + 1, np.flatnonzero(masks & 1 << i != 0)] = onward[i + 1].compress(
                smaller & 1 << i == 0
            )
        onward = _extended(paths, distances)
        tours[masks] = onward[0]
    return tours


def _extended(paths: Array, distances: Array) -> Array:
    """Replace the paths that end at each customer by the shortest that go one node further."""
    width = _CELLS_IN_CACHE // len(paths)
    for start in range(0, paths.shape[1], width):
        block = paths[:, start : start + width]
        best = block[1] + distances[1, :, None]
        step = np.empty_like(best)
        for i in range(2, len(paths)):
            np.minimum(best, np.add(block[i], distances[i, :, None], out=step), out=best)
        block[:] = best
    return paths
