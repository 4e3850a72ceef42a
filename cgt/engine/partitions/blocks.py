"""What the searches for optimal structures share: lists of coalitions, and their answer."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints
from ...base.tolerances import SAME_WELFARE

BATCH_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class CoalitionList:
    """Coalitions of `n` players, in memory that follows their sizes and not `n`.

    Coalition k has the players at the positions ``members[starts[k]:starts[k + 1]]``, in
    increasing order.

    Examples
    --------
    >>> coalitions = CoalitionList.of([[0], [2, 0]], 3)
    >>> coalitions.sums(np.array([1, 10, 100])), list(coalitions)
    (array([  1, 101]), [(0,), (0, 2)])
    """

    n: int
    starts: Ints
    members: Ints

    @classmethod
    def of(cls, coalitions: Iterable[Sequence[int]], n: int) -> CoalitionList:
        """List coalitions that are given by their members' positions, in any order."""
        listed = list(map(sorted, coalitions))
        members = np.fromiter(chain.from_iterable(listed), np.int64)
        return cls.of_sizes(np.fromiter(map(len, listed), np.int64), members, n)

    @classmethod
    def of_rows(cls, rows: Bools) -> CoalitionList:
        """List coalitions that are given as boolean rows."""
        return cls.of_sizes(rows.sum(axis=1), np.flatnonzero(rows) % rows.shape[1], rows.shape[1])

    @classmethod
    def of_sizes(cls, sizes: Ints, members: Ints, n: int) -> CoalitionList:
        """List coalitions whose members follow one another in `members`."""
        return cls(n, np.concatenate([[0], np.cumsum(sizes)]), members)

    @classmethod
    def of_labels(cls, labels: Ints) -> CoalitionList:
        """List the blocks of a partition that is given by a block's number for each player."""
        sizes = np.unique(labels, return_counts=True)[1]
        return cls.of_sizes(sizes, np.argsort(labels, kind="stable"), len(labels))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        members = tuple(self.members.tolist())
        return (members[start:stop] for start, stop in pairwise(self.starts.tolist()))

    @cached_property
    def sizes(self) -> Ints:
        """Each coalition's number of members."""
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> Ints:
        """For each entry of `members`, the position of its coalition."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def masks(self) -> Ints:
        """Each coalition's bitmask, which is its place in a table."""
        return self.sums(1 << np.arange(self.n))

    def sums(self, x: Array) -> Array:
        """Return x(S) for each coalition, in the dtype of `x`. No coalition may be empty."""
        return np.add.reduceat(x[self.members], self.starts[:-1])

    def avoiding(self, players: Any) -> Bools:
        """Mark the coalitions that have none of the players at these positions."""
        marks = np.zeros(self.n, dtype=np.int64)
        marks[players] = 1
        return self.sums(marks) == 0

    def largest_by_player(self, numbers: Floats, least: float) -> Floats:
        """Return for each player the largest number of a coalition that it is in, or `least`."""
        largest = np.full(self.n, least)
        np.maximum.at(largest, self.members, numbers[self.owners])
        return largest

    def entries(self, which: Any) -> Ints:
        """Return where the coalitions that an index array, a mask or a slice selects are stored."""
        firsts, sizes = self.starts[:-1][which], self.sizes[which]
        return np.repeat(firsts + sizes - np.cumsum(sizes), sizes) + np.arange(sizes.sum())

    def take(self, which: Any) -> CoalitionList:
        """Keep the coalitions that an index array, a mask or a slice selects."""
        return CoalitionList.of_sizes(self.sizes[which], self.members[self.entries(which)], self.n)

    def renumbered(self) -> CoalitionList:
        """Leave out the players who are in none of the coalitions, and number the others anew."""
        players, members = np.unique(self.members, return_inverse=True)
        return CoalitionList(len(players), self.starts, members)

    def rows(self, which: Any = None) -> Bools:
        """Return a boolean row for each coalition, or for those that `which` selects."""
        some = self if which is None else self.take(which)
        rows = np.zeros((len(some), self.n), dtype=np.bool_)
        rows[some.owners, some.members] = True
        return rows

    def batches(self, height: int) -> Iterator[Bools]:
        """Yield all the boolean rows, at most `height` at a time, and fewer if they are long."""
        height = max(1, min(height, BATCH_CELLS // self.n))
        return (self.rows(slice(start, start + height)) for start in range(0, len(self), height))


@dataclass(frozen=True, eq=False)
class Partition:
    """The best partition that a search found. Worths are profits here: costs are negated.

    Attributes
    ----------
    blocks
        Its blocks.
    welfare
        Their total worth.
    bound
        No partition is worth more. It equals `welfare` exactly when the search proved it optimal.
    method
        The search.

    Examples
    --------
    >>> Partition(CoalitionList.of([[0], [1]], 2), 5.0, 6.0, "guess").is_optimal
    False
    """

    blocks: CoalitionList
    welfare: float
    bound: float
    method: str

    @classmethod
    def of(cls, blocks: CoalitionList, worths: Floats, gap: float, method: str) -> Partition:
        """Add up a partition's worths. No other is worth over `gap` more, rounding aside."""
        welfare, rounding = math.fsum(worths), tie_among(worths)
        return cls(
            blocks, welfare, welfare if gap <= rounding else welfare + gap + rounding, method
        )

    def joined(self, other: Partition) -> Partition:
        """Return the better of two searches' partitions, with the lower of their bounds."""
        best = other if other.is_optimal or other.welfare >= self.welfare else self
        bound = max(min(self.bound, other.bound), best.welfare)
        return best if best.is_optimal else replace(best, bound=bound)

    @property
    def labels(self) -> Ints:
        """The number of each player's block."""
        return self.blocks.owners[np.argsort(self.blocks.members)]

    @property
    def is_optimal(self) -> bool:
        """Whether it is proved that no partition is worth more."""
        return bool(self.bound == self.welfare)


def tie_among(worths: Floats) -> float:
    """Return the difference below which another partition ties with one of these worths."""
    return SAME_WELFARE * float(np.abs(worths).sum())


def solver_scale(costs: Floats) -> float:
    """Return the power of two that brings the largest cost near a million.

    HiGHS overlooks a difference of a millionth, which is then in the twelfth digit.
    """
    return math.ldexp(1, min(20 - math.frexp(np.abs(costs).max(initial=0))[1], 1000))
