"""What every concept of stability can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Ints
from ..base.deadline import Deadline
from ..model.result import Verdict
from .game import HedonicGame, Sizes
from .seating import Listing, Seating


@dataclass
class Concept(ABC):
    """A kind of deviation in one game. A partition is stable when it allows none."""

    name: str
    game: HedonicGame
    sizes: Sizes
    deadline: Deadline

    def start(self, rng: np.random.Generator) -> Seating:
        """Return the partition from which a search sets out: here, one of the smallest blocks."""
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
