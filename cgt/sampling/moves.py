"""Ways to propose objectors without a surrogate. They find what a smooth one does not suspect."""

import numpy as np

from ..base.arrays import Bools, Floats
from .design import of_sizes


class Moves:
    """Each method draws some coalitions.

    `ranked` holds the known ones from the largest excess down. Each row of `gaps` is the
    allocation less a simple split.
    """

    def __init__(self, ranked: Bools, gaps: Floats, rng: np.random.Generator) -> None:
        self._n, self._gaps, self._rng = ranked.shape[1], gaps, rng
        self._worst = ranked[: 4 * self._n]

    def _parents(self, count: int) -> Bools:
        return self._worst[(len(self._worst) * self._rng.random(count) ** 3).astype(np.int64)]

    def neighbours(self, count: int) -> Bools:
        """Take one of the worst coalitions, and add a member, drop one, or do both."""
        parents, way = self._parents(count), self._rng.integers(4, size=(count, 1))
        draws, players = self._rng.random(parents.shape), np.arange(self._n)
        drop, add = (players == (draws * z).argmax(axis=1)[:, None] for z in (parents, ~parents))
        return parents ^ (drop & (way != 0)) ^ (add & (way != 1))

    def crosses(self, count: int) -> Bools:
        """Combine two of the worst coalitions as sets, or take the complement of one."""
        first, second = self._parents(count), self._parents(count)
        ways = [first | second, first & second, first & ~second, first | ~second, ~first]
        return np.choose(self._rng.integers(len(ways), size=(count, 1)), ways)

    def underpaid(self, count: int) -> Bools:
        """Take about as many players as one of the worst has, from the lowest of a row of gaps."""
        rng = self._rng
        gaps = self._gaps[rng.integers(len(self._gaps), size=count)]
        blur = gaps.std(axis=1)[:, None] * rng.random((count, 1)) * rng.normal(size=gaps.shape)
        sizes = self._parents(count).sum(axis=1) + rng.normal(size=count) * self._n**0.5 / 2
        return (gaps + blur).argsort(axis=1).argsort(axis=1) < sizes.round()[:, None]

    def small(self, count: int) -> Bools:
        """Draw pairs and a few triples, of which a large objector is often a mere union."""
        return of_sizes(2 + (self._rng.random(count) < 0.1), self._n, self._rng)

    def random(self, count: int) -> Bools:
        """Draw as `random_coalitions` does."""
        return random_coalitions(count, self._n, self._rng)


def random_coalitions(count: int, n: int, rng: np.random.Generator) -> Bools:
    """Draw proper coalitions: a uniform size, and then uniform members."""
    draws = rng.random((count, n + 1))
    return draws[:, 1:].argsort(axis=1) < 1 + (draws[:, :1] * (n - 1)).astype(np.int64)
