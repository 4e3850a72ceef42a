"""What the agents have observed, and what they estimate from it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

import cgt
from cgt.base import kernel, read_only, require_count

from .checks import Bools, Floats, Ints
from .coalitions import Coalitions


class Summary(NamedTuple):
    """Running figures of each coalition's observations. `peaks` are their largest sizes."""

    counts: Ints
    means: Floats
    variances: Floats
    peaks: Floats


@dataclass(frozen=True, eq=False)
class Statistics:
    """What a strategy knows at one step (the paper's definitions 7 and 8).

    An experiment plays several games at once, so each array has a row for each game. It has a
    column for each coalition in bitmask order: agent i is in column k if bit i of k is set. With
    ``max_size=`` or a listed game, only the coalitions that can form have a column, in
    lexicographic order. Column 0 is always the empty coalition. Code that uses NumPy's
    broadcasting need not notice the rows. The arrays are read-only, and valid for this step only.

    Attributes
    ----------
    counts
        How often each coalition was observed.
    means, variances, peaks
        The mean, the biased variance and the largest absolute value of its observations, or 0 if
        it has none.
    step
        The number of decisions made before this one.
    total
        The number of observations in each game, as a column.
    observed, values
        Each game's observations in order: the coalition's column, and the worth. Rows are
        padded with the empty coalition.
    steps
        The step to which each column of `observed` belongs, or -1 if it precedes all decisions.
    agents
        The agents' positions among all the players: ``0..n-1``, unless some are absent.
    coalitions
        The coalitions of the columns. Read them through `members` and `sizes`.
    everyone
        If some players are absent, the statistics that include them. Otherwise None.

    Examples
    --------
    >>> log = Observations(games=1, n=2)
    >>> log.add(np.array([[3, 3]]), np.array([[1.0, 2.0]]), steps=np.array([0, 1]))
    >>> stats = log.statistics(step=2)
    >>> stats.means, stats.moment(2)
    (array([[0. , 0. , 0. , 1.5]]), array([[0.  , 0.  , 0.  , 0.25]]))
    >>> stats.recent(1).means
    array([[0., 0., 0., 2.]])
    """

    counts: Ints
    means: Floats
    variances: Floats
    peaks: Floats
    step: int
    total: Ints
    observed: Ints
    values: Floats
    steps: Ints
    agents: Ints
    coalitions: Coalitions
    everyone: Self | None = None

    @property
    def games(self) -> int:
        """The number of games that are played at once."""
        return len(self.counts)

    @property
    def n(self) -> int:
        """The number of agents."""
        return len(self.agents)

    @property
    def members(self) -> Bools:
        """A row for each coalition, with True in its members' columns."""
        return self.coalitions.members

    @property
    def sizes(self) -> Ints:
        """The size of each coalition."""
        return self.coalitions.sizes

    @property
    def max_size(self) -> int:
        """The most members that a coalition can have."""
        return int(self.sizes.max())

    def moment(self, order: int) -> Floats:
        """Return the mean of ``(x - mean) ** order`` over each coalition's observations, or 0."""
        where = np.arange(self.games)[:, None], self.observed
        sums = np.zeros(self.means.shape)
        np.add.at(sums, where, (self.values - self.means[where]) ** order)
        sums[:, 0] = 0
        return sums / np.maximum(self.counts, 1)

    def recent(self, steps: int) -> "Statistics":
        """Return the statistics of the observations of the last `steps` steps only.

        Any strategy can be given the result, which makes it forget what is older.
        """
        first = np.searchsorted(self.steps, self.step - require_count("steps", steps, 0))
        log = Observations(self.games, self.coalitions)
        log.add(self.observed[:, first:], self.values[:, first:], self.steps[first:])
        everyone = self.everyone and self.everyone.recent(steps)
        return replace(log.statistics(self.step), agents=self.agents, everyone=everyone)


def among(stats: Statistics, agents: Ints) -> Statistics:
    """Return the statistics of the coalitions of `agents`, as if nobody else existed."""
    if len(agents) == stats.n:
        return stats
    coalitions, columns = stats.coalitions.among(agents)
    renumbered = np.zeros(len(stats.coalitions), dtype=np.int64)
    renumbered[columns] = np.arange(len(columns))
    observed = renumbered[stats.observed]
    log = Observations(stats.games, coalitions)
    log.add(observed, stats.values * (observed > 0), stats.steps)
    return replace(log.statistics(stats.step), agents=read_only(agents), everyone=stats)


class Observations:
    """The growing record of several games, with its running summary.

    A number of agents stands for all their coalitions.
    """

    def __init__(self, games: int, n: Coalitions | int) -> None:
        self.coalitions = n if isinstance(n, Coalitions) else Coalitions(cgt.Players(n))
        shape = games, len(self.coalitions)
        self._summary = Summary(np.zeros(shape, np.int64), *np.zeros((3, *shape)))
        self._total = np.zeros((games, 1), dtype=np.int64)
        self._observed: Ints = np.zeros((games, 0), dtype=np.int64)
        self._values: Floats = np.zeros((games, 0))
        self._steps: Ints = np.zeros(0, dtype=np.int64)
        self._agents = np.arange(self.coalitions.n)
        self._length = 0

    def add(self, coalitions: Ints, values: Floats, steps: int | Ints = 0) -> None:
        """Record a row of observations in each game. The empty coalition is padding."""
        start, self._length = self._length, self._length + coalitions.shape[1]
        if self._length > len(self._steps):
            room = (0, 0), (0, self._length)
            self._observed, self._values = np.pad(self._observed, room), np.pad(self._values, room)
            self._steps = np.pad(self._steps, room[1])
        new = slice(start, self._length)
        self._observed[:, new], self._values[:, new], self._steps[new] = coalitions, values, steps
        tally(tuple(self._summary), self._observed, self._values, start, self._length)
        self._total += (coalitions > 0).sum(axis=1, keepdims=True)

    def statistics(self, step: int) -> Statistics:
        """Return a read-only view of the record."""
        filled = slice(self._length)
        arrays: dict[str, Any] = self._summary._asdict() | {
            "total": self._total,
            "observed": self._observed[:, filled],
            "values": self._values[:, filled],
            "steps": self._steps[filled],
            "agents": self._agents,
        }
        views = {name: read_only(array.view()) for name, array in arrays.items()}
        return Statistics(step=step, coalitions=self.coalitions, **views)


@kernel
def tally(summary: tuple[Any, ...], observed: Ints, values: Floats, start: int, stop: int) -> None:
    """Add some columns of observations to each game's `Summary`, by Welford's method.

    Callers pass it as a plain tuple, which numba types faster.
    """
    counts, means, variances, peaks = summary
    for game in range(len(observed)):
        for k in range(start, stop):
            at, value = (game, observed[game, k]), values[game, k]
            if observed[game, k]:
                counts[at] += 1
                surprise = value - means[at]
                means[at] += surprise / counts[at]
                variances[at] += (surprise * (value - means[at]) - variances[at]) / counts[at]
                peaks[at] = max(peaks[at], abs(value))
