"""What the learners that use a regression expect of the worths, in the observations' own units.

A worth is the sum of effects that coalitions share, and a part of the coalition's own. The priors
differ in which of the two they expect to matter. Each lists the variance of every kind of effect in
the order of `regression`, and then how many observations each of those variances counts for.
"""

from typing import Any, NamedTuple

import numpy as np

from .checks import Floats, Ints
from .regression import CONSTANT, SLOPE
from .statistics import Summary

_NOISE_WEIGHT = 0.5  # observations' worth of the prior behind the pooled noise variance
_PROPORTIONAL = 0.45  # the irregular line's centre, from flat (0) to proportional to the size (1)
_BOUNDED_UNIT = 1 / 3  # the mean square of a uniform draw from [0, 1]
_HEADROOM = 3.0  # the unit is at most so many observed mean squares, in case the range is loose
# The pairwise prior's log odds, and how fast they fall as worths stray from being in proportion.
_PAIRWISE_ODDS, _STRAYING = 1.8, 5.0
_MAX_ROUNDS = 10


class Sample(NamedTuple):
    """The coalitions that were observed in several games, one game after another."""

    games: int
    largest: int  # the size of the largest coalition that can form
    game: Ints
    columns: Ints
    sizes: Ints
    counts: Ints
    means: Floats
    variances: Floats
    staleness: Floats  # adds to the variance of a mean, in units of a typical squared worth

    def total(self, values: Any = None) -> Any:
        """Sum over each game's coalitions, or count them."""
        return np.bincount(self.game, values, self.games)

    def ratio(self, above: Any, below: Any = None) -> Floats:
        """Divide two sums over each game's coalitions. The default `below` gives a mean."""
        return self.total(above) / np.maximum(self.total(below), 1)

    def mean_square(self, divisor: Any = 1) -> Floats:
        """Return the mean squared observation of each game, or 1 if all are 0."""
        found = self.ratio((self.means**2 + self.variances) / divisor**2)
        return np.where(found > 1e-280, found, 1.0)

    def noise(self, unit: Floats, expected: float, pooling: float = 1.2) -> Floats:
        """Return the variance of each mean, if that of one observation is near `expected` units.

        The pooled variance counts for `pooling` observations beside each coalition's own.
        """
        counts, squares = self.counts, self.counts * self.variances
        # A coalition that formed often says no more about the others' noise than a few do.
        repeats = self.total((counts - 1) / (counts + 2)) + _NOISE_WEIGHT
        pooled = (self.total(squares / (counts + 2)) + _NOISE_WEIGHT * expected * unit) / repeats
        each = (squares + pooling * pooled[self.game]) / (counts - 1 + pooling)
        return each / counts + self.staleness * unit[self.game]

    def rounds(self, least: int) -> Ints:
        """Return how often to refit each game's variances: more data move further from a prior."""
        return np.minimum(least + self.total() // 20, _MAX_ROUNDS)


def sample_of(summary: Summary, sizes: Ints, staleness: Any) -> Sample:
    """Keep the coalitions that were observed."""
    game, columns = np.divmod(np.flatnonzero(summary.counts), len(sizes))
    figures: list[Any] = [table[game, columns] for table in (*summary[:3], staleness)]
    return Sample(len(staleness), sizes.max(), game, columns, sizes[columns], *figures)


class Priors(NamedTuple):
    """A `regression.Prior` for each game, and how to use it."""

    unit: Floats
    constant: Floats
    slope: Floats
    spread: Floats
    weight: Floats  # the same in every game
    noise: Floats  # the variance of each mean of the sample
    rounds: Ints
    shared: float  # the weight in the interest of the variance that coalitions share
    odds: Floats | float = 0.0  # the log of its probability beside other priors, up to a constant


def irregular(sample: Sample) -> Priors:
    """Expect coalitions to differ in ways of their own."""
    unit = sample.mean_square()
    return Priors(
        unit,
        (1 - _PROPORTIONAL) * sample.ratio(sample.means),
        _PROPORTIONAL * sample.ratio(sample.means, sample.sizes),
        np.outer(unit, [0.16, 0.13, 0.003, 0.001, 0.0005, 0.02, 0.02, 0.014, 0.12]),
        np.array([3.0, 3, 3, 3, 3, 3, 3, 4, 4]),
        sample.noise(unit, 0.35),
        sample.rounds(2),
        shared=2.0,
    )


def bounded(sample: Sample) -> Priors:
    """Expect the same of worths that rise from the middle of [0, 1] to its top with the size."""
    unit = np.minimum(_BOUNDED_UNIT, _HEADROOM * sample.mean_square())
    spread = np.outer(unit, [0, 0, 0.001, 0.0005, 0.00015, 0.02, 0.02, 0.05, 0.33])
    spread[:, CONSTANT], spread[:, SLOPE] = 0.13, 0.1 / sample.largest**2
    half, weight = np.full(sample.games, 0.5), np.array([12.0, 12, 12, 12, 12, 2, 2, 3, 3])
    noise, rounds = sample.noise(unit, 0.35), sample.rounds(2)
    return Priors(unit, half, half / sample.largest, spread, weight, noise, rounds, shared=5.0)


def pairwise(sample: Sample) -> Priors:
    """Expect worths in proportion to the size, of which members and pairs explain nearly all."""
    unit, a_head = sample.mean_square(sample.sizes), sample.ratio(sample.means, sample.sizes)
    return Priors(
        unit,
        0 * unit,
        a_head,
        np.outer(unit, [0.06, 0.01, 0.0002, 0.09, 0.13, 0.09, 0.13, 0.001, 0.0005]),
        np.array([12.0, 12, 12, 12, 5, 2, 2, 3, 3]),
        sample.noise(unit, 0.175, pooling=8),
        sample.rounds(1),
        shared=0.7,
        odds=_PAIRWISE_ODDS + _STRAYING * np.log(np.maximum(a_head**2 / unit, 1e-3)),
    )


def crowd(sample: Sample) -> Priors:
    """Expect the same among so many agents that the worths' scatter about the line can be seen."""
    usual, a_head = sample.mean_square(sample.sizes), sample.ratio(sample.means, sample.sizes)
    misses = sample.means - a_head[sample.game] * sample.sizes
    scatter = sample.ratio(misses**2 + sample.variances, sample.sizes)
    unit = np.where(scatter > 1e-12 * usual, scatter, usual)
    spread = np.outer(unit, [0.1, 0.1, 0.01, 0.3, 0.2, 0.3, 0.3, 0.01, 1e-12])
    weight, noise = np.array([2.0, 2, 2, 2, 2, 2, 2, 3, 3]), sample.noise(unit, 0.5)
    return Priors(unit, 0 * unit, a_head, spread, weight, noise, sample.rounds(2), shared=0.5)


def ridge(sample: Sample) -> Priors:
    """Give members, pairs and the noise a variance of 1, which is never refitted."""
    a_head = sample.ratio(sample.counts * sample.means, sample.counts * sample.sizes)
    spread = np.tile([1e-12, 1e-12, 1e-12, 1, 1, 1, 1, 1e-12, 1e-12], (sample.games, 1))
    unit, rounds = np.full(sample.games, np.inf), np.zeros(sample.games, np.int64)
    return Priors(unit, 0 * a_head, a_head, spread, np.ones(9), 1 / sample.counts, rounds, 1.0)
