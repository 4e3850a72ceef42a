"""The most that each set of agents can get by deviating from a structure.

Under every rule a deviation earns a constant plus the deviators' old payoffs from some of the
coalitions that they share with outsiders. So for a fixed structure it is linear in the payoffs.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..base.bitmasks import masks_of, rows_of, subset_sums
from .game import OCFGame
from .packing import Columns, Means

Arbitration = Literal["conservative", "sensitive", "refined", "optimistic"]
ARBITRATIONS = ("conservative", "sensitive", "refined", "optimistic")


@dataclass(frozen=True, eq=False)
class Move:
    """One deviation, in grid steps.

    `withdrawn` has a row for each listed coalition; those wholly inside the set are dissolved.
    `paying` marks the coalitions whose old payoffs still count, and `constant` is the rest of the
    earnings. `formed` holds the new coalitions, if the search came by them.
    """

    members: np.ndarray
    withdrawn: np.ndarray
    paying: np.ndarray
    constant: float
    formed: Columns | None = None

    def earnings(self, payoffs: np.ndarray) -> float:
        """Return all that the deviators get."""
        return float(self.constant + payoffs[self.paying][:, self.members].sum())

    def gain(self, payoffs: np.ndarray) -> float:
        """Return how much more that is than they had."""
        return float(self.constant - payoffs[~self.paying][:, self.members].sum())


class DeviationSearch(ABC):
    """Finds the best deviations from one structure under one rule, whatever the payoffs."""

    def __init__(
        self, game: OCFGame, structure: Columns, arbitration: Arbitration, means: Means
    ) -> None:
        self.means = means
        self.n, self.structure, self.arbitration = game.n, structure, arbitration
        self.supports = masks_of(structure.usage > 0)

    @abstractmethod
    def earnings_bounds(self, payoffs: np.ndarray) -> np.ndarray:
        """Return, in bitmask order, what each set can earn at most."""

    @abstractmethod
    def best_move(self, mask: int, payoffs: np.ndarray) -> Move:
        """Return a most profitable deviation of one set."""

    def gain_bounds(self, payoffs: np.ndarray) -> np.ndarray:
        """Return, in bitmask order, what each non-empty set can gain at most."""
        gains = self.earnings_bounds(payoffs) - subset_sums(payoffs.sum(axis=0))
        gains[0] = -np.inf
        return gains

    def mixed(self, mask: int) -> np.ndarray:
        """Return the positions of the coalitions that a set shares with outsiders."""
        return np.flatnonzero((self.supports & mask != 0) & (self.supports & ~mask != 0))

    def all_or_nothing_choices(self, mask: int) -> tuple[np.ndarray, np.ndarray]:
        """List which mixed coalitions a set may leave wholly, and which then go on paying it.

        Under the conservative rule it leaves them all. Under the sensitive rule it picks the
        outsiders to hurt, and leaves every coalition that holds no other outsider.
        """
        outsiders = self.supports[self.mixed(mask)] & ~mask
        hurt = np.bitwise_or.reduce(outsiders)[None]
        if self.arbitration == "sensitive":
            hurt = subset_sums(1 << np.flatnonzero(rows_of(hurt[0], self.n)))
        leaves = outsiders & ~hurt[:, None] == 0
        distinct = np.bitwise_or.reduce(leaves * outsiders, axis=1) == hurt
        return leaves[distinct], outsiders & hurt[distinct, None] == 0
