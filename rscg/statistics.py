"""What the agents have observed, and what they estimate from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .checks import Bools, Floats, Ints
from .coalitions import members


@dataclass(frozen=True, eq=False)
class Statistics:
    """What a strategy knows at one step (the paper's definitions 7 and 8).

    Several games are played in lockstep, so arrays have one row a game, and one column a
    coalition in bitmask order. Code written with NumPy's broadcasting need not notice the rows.
    The arrays are read-only, and valid for this step only.

    Attributes
    ----------
    counts
        How often each coalition was observed.
    means, variances
        The mean and the biased variance of its observations, or 0 if it has none.
    step
        The number of decisions made before this one.
    total
        The number of observations in each game, as a column.
    observed, values
        Each game's observations in order: the coalition's bitmask, and the worth. Rows are
        padded with the empty coalition.

    Examples
    --------
    >>> log = Observations(games=1, n=2)
    >>> log.add(np.array([[3]]), np.array([[1.0]]))
    >>> log.add(np.array([[3]]), np.array([[2.0]]))
    >>> stats = log.statistics(step=2)
    >>> stats.means, stats.moment(2)
    (array([[0. , 0. , 0. , 1.5]]), array([[0.  , 0.  , 0.  , 0.25]]))
    """

    counts: Ints
    means: Floats
    variances: Floats
    step: int
    total: Ints
    observed: Ints
    values: Floats

    @property
    def games(self) -> int:
        """The number of games in lockstep."""
        return len(self.counts)

    @property
    def n(self) -> int:
        """The number of agents."""
        return self.counts.shape[1].bit_length() - 1

    @property
    def members(self) -> Bools:
        """A row of members for each coalition."""
        return members(self.n)

    @property
    def sizes(self) -> Ints:
        """The size of each coalition."""
        return self.members.sum(axis=1)

    def moment(self, order: int) -> Floats:
        """Return a central moment of each coalition's observations, or 0 if it has none."""
        where = np.arange(self.games)[:, None], self.observed
        sums = np.zeros(self.means.shape)
        np.add.at(sums, where, (self.values - self.means[where]) ** order)
        sums[:, 0] = 0
        return sums / np.maximum(self.counts, 1)


class Observations:
    """The growing record of several games, with running means and variances."""

    def __init__(self, games: int, n: int) -> None:
        self._counts = np.zeros((games, 1 << n), dtype=np.int64)
        self._means, self._variances = np.zeros((2, games, 1 << n))
        self._total = np.zeros((games, 1), dtype=np.int64)
        self._observed = np.zeros((games, n), dtype=np.int64)
        self._values = np.zeros((games, n))
        self._length = 0

    def add(self, coalitions: Ints, values: Floats) -> None:
        """Record a row of distinct coalitions in each game. The empty coalition is padding."""
        start, self._length = self._length, self._length + coalitions.shape[1]
        if self._length > self._observed.shape[1]:
            room = (0, 0), (0, self._length)
            self._observed, self._values = np.pad(self._observed, room), np.pad(self._values, room)
        self._observed[:, start : self._length] = coalitions
        self._values[:, start : self._length] = values

        formed = coalitions > 0
        where, new = (np.nonzero(formed)[0], coalitions[formed]), values[formed]
        counts, old = self._counts[where] + 1, self._means[where]
        means, variances = old + (new - old) / counts, self._variances[where]
        self._counts[where], self._means[where] = counts, means
        self._variances[where] = variances + ((new - old) * (new - means) - variances) / counts
        self._total += formed.sum(axis=1, keepdims=True)

    def statistics(self, step: int) -> Statistics:
        """Return a read-only view of the record."""
        return Statistics(
            _locked(self._counts),
            _locked(self._means),
            _locked(self._variances),
            step,
            _locked(self._total),
            _locked(self._observed[:, : self._length]),
            _locked(self._values[:, : self._length]),
        )


def _locked(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.setflags(write=False)
    return view
