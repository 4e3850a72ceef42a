"""What every concept of stability can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import filterfalse

import numpy as np

from ..base.arrays import Ints
from ..model.result import Verdict
from .optimum import Utilitarian
from .seating import Listing, Seating


@dataclass
class Concept(Utilitarian, ABC):
    """A kind of deviation, with the search for a start. A stable partition allows none."""

    name: str

    def start(self, rng: np.random.Generator) -> Seating:
        """Set out from a large total if there are limits, which would freeze a poor partition."""
        if self.sizes == (1, self.game.n) and not self.constraints:
            return self.dealt(rng)
        found = self._most_welfare(self.deadline.share(0.5), patience=1, seed=rng)
        return Seating(self.game, (found if found.welfare > -np.inf else self.best()).blocks)

    def dealt(self, rng: np.random.Generator) -> Seating:
        """Return a random partition into the smallest blocks, whatever the constraints."""
        seating, n = Seating(self.game), self.game.n
        seating.deal(np.arange(n), self.sizes.block_counts(n)[-1], rng)
        return seating

    @abstractmethod
    def check(self, seating: Seating) -> Verdict:
        """Look for a deviation from one partition."""

    @abstractmethod
    def deviate(self, seating: Seating, rng: np.random.Generator) -> int:
        """Carry out some deviations, and count them: 0 only if the partition is stable."""

    @abstractmethod
    def deviators(self, seating: Seating) -> Iterator[int]:
        """Yield, once each, the players who would take part in a deviation."""

    @abstractmethod
    def sift(self, listing: Listing) -> Ints:
        """Return the numbers of the stable partitions among all."""


@dataclass
class Several(Concept):
    """Any deviation of some other concepts."""

    parts: list[Concept]

    def start(self, rng: np.random.Generator) -> Seating:
        """Set out as the first concept does."""
        return self.parts[0].start(rng)

    def check(self, seating: Seating) -> Verdict:
        """Name a deviation of the first concept that has one."""
        verdicts = (part.check(seating) for part in self.parts)
        return next((verdict for verdict in verdicts if not verdict), Verdict(True))

    def deviate(self, seating: Seating, rng: np.random.Generator) -> int:
        """Give each concept a turn."""
        return sum(part.deviate(seating, rng) for part in self.parts)

    def deviators(self, seating: Seating) -> Iterator[int]:
        """Yield the players who would deviate under any of the concepts."""
        seen: set[int] = set()
        for part in self.parts:
            part.deadline = self.deadline
            for i in filterfalse(seen.__contains__, part.deviators(seating)):
                seen.add(i)
                yield i

    def sift(self, listing: Listing) -> Ints:
        """Keep the partitions that every concept keeps."""
        return reduce(np.intersect1d, (part.sift(listing) for part in self.parts))
