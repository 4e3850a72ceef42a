"""Values that players put on each other, in memory that follows the links, and moves by them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...base.arrays import Floats, Ints, read_only, require_memory
from ...base.kernels import kernel
from .blocks import CoalitionList

_SMALL_MATRIX = 2**17  # cells


@dataclass(frozen=True, eq=False)
class Links:
    """A sparse square matrix.

    Row i has entries in the columns of coalition i of `near`. They follow one another in `values`.
    """

    near: CoalitionList
    values: Floats

    @classmethod
    def of(cls, n: int, rows: Ints, columns: Ints, values: Floats) -> Links:
        """Collect entries that come in any order. Those of one cell add up."""
        cells = rows.astype(np.int64) * n + columns
        if (np.diff(cells) <= 0).any():
            order = np.argsort(cells)
            firsts = np.flatnonzero(np.diff(cells[order], prepend=-1))
            cells, values = cells[order[firsts]], np.add.reduceat(values[order], firsts)
        rows, columns = np.divmod(cells[values != 0], n)
        near = CoalitionList.of_sizes(np.bincount(rows, minlength=n), columns, n)
        return cls(near, values[values != 0])

    @classmethod
    def of_matrix(cls, matrix: Floats) -> Links:
        """Keep the entries of a dense matrix that are not zero."""
        return cls(CoalitionList.of_rows(matrix != 0), matrix[matrix != 0])

    @classmethod
    def mutual(cls, n: int, first: Ints, second: Ints, values: Floats) -> Links:
        """Give half of each value to each direction of its pair."""
        return cls.of(n, np.append(first, second), np.append(second, first), np.tile(values / 2, 2))

    @property
    def entries(self) -> tuple[Ints, Ints, Floats]:
        """The rows, the columns and the values."""
        return self.near.owners, self.near.members, self.values

    @cached_property
    def diagonal(self) -> Floats:
        """What each player gets from itself."""
        return self.sums(self.values * (self.near.owners == self.near.members))

    @cached_property
    def matrix(self) -> Floats:
        """The dense matrix."""
        n = self.near.n
        require_memory(8 * n * n, f"the matrix of the values of {n:,} players")
        matrix = np.zeros((n, n))
        matrix[self.entries[:2]] = self.values
        return read_only(matrix)

    def at(self, rows: Ints, columns: Ints) -> Floats:
        """Return the values in some cells, as indexing the dense matrix would."""
        cells = rows * self.near.n + columns
        stored, values = self._by_cell
        places = np.searchsorted(stored, cells)
        return np.where(stored[places] == cells, values[places], 0)

    @cached_property
    def _by_cell(self) -> tuple[Ints, Floats]:
        n, (rows, columns, values) = self.near.n, self.entries
        return np.append(rows * n + columns, n * n), np.append(values, 0)

    @property
    def is_dense(self) -> bool:
        """Whether the dense matrix takes little more memory than the links."""
        return self.near.n**2 <= 8 * len(self.values) + _SMALL_MATRIX

    def sums(self, terms: Floats) -> Floats:
        """Add up a term for each entry, row by row."""
        return np.bincount(self.near.owners, terms, self.near.n).astype(np.float64)

    def inside(self, labels: Ints) -> Floats:
        """Return the values, with 0 for those between two blocks of a partition."""
        return self.values * (np.repeat(labels, self.near.sizes) == labels[self.near.members])

    def take_turns(
        self,
        players: Ints,
        labels: Ints,
        sizes: tuple[int, int],
        rounding: Floats,
        *,
        averaged: bool = False,
        act: bool = True,
    ) -> Ints:
        """Move each of `players` in turn to the block where its values add up to most.

        Return those who moved or, without `act`, would. `labels` are below n, and change in place.
        A gain must exceed a player's `rounding` times the sizes of the values that make it up.
        """
        matrix = self.near.starts, self.near.members, self.values
        return _take_turns(*matrix, rounding, players, labels, *sizes, averaged, act)


def components(n: int, links: Ints) -> Ints:
    """Give each player the first player of its connected component."""
    labels = np.arange(n)
    while ((ends := labels[links])[:, 0] != ends[:, 1]).any():
        np.minimum.at(labels, ends.max(axis=1), ends.min(axis=1))
        while ((above := labels[labels]) != labels).any():
            labels = above
    return labels


@kernel
def _take_turns(
    starts: Ints,
    near: Ints,
    values: Floats,
    rounding: Floats,
    players: Ints,
    labels: Ints,
    least: int,
    most: int,
    averaged: bool,
    act: bool,
) -> Ints:
    n = len(labels)
    counts, empty, top = np.zeros(n + 1, np.int64), 0, 0
    for i in range(n):
        counts[labels[i]] += 1
        top = max(top, labels[i])
    sums, moved, movers = np.zeros((n + 1, 2)), np.empty(len(players), np.int64), 0
    for i in players:
        own, first, degree = labels[i], starts[i], starts[i + 1] - starts[i]
        if 1 < counts[own] <= least:
            continue
        while counts[empty]:
            empty = (empty + 1) % (n + 1)
        itself = 0.0
        for k in range(first, first + degree):
            if near[k] == i:
                itself = values[k]
            else:
                sums[labels[near[k]], 0] += values[k]
                sums[labels[near[k]], 1] += abs(values[k])
        size = counts[own] if averaged else 1
        now = (sums[own, 0] + itself) / size
        margin = rounding[i] * (sums[own, 1] + abs(itself)) / size
        # A block of strangers is no better than being alone, where that is allowed and undiluted.
        strangers = top + 1 if least > 1 or (averaged and itself < 0) else 0
        chosen, best = own, now
        for k in range(-1 if least == 1 else 0, degree + strangers):
            block = empty if k < 0 else labels[near[first + k]] if k < degree else k - degree
            size = counts[block] + 1 if averaged else 1
            offer = (sums[block, 0] + itself) / size
            if offer > best and block != own and (k < 0 or 0 < counts[block] < most):
                doubt = rounding[i] * (sums[block, 1] + abs(itself)) / size
                if offer - now > margin + doubt:
                    chosen, best = block, offer
        for k in range(first, first + degree):
            sums[labels[near[k]], 0] = sums[labels[near[k]], 1] = 0.0
        if chosen != own:
            moved[movers] = i
            movers += 1
            if act:
                labels[i], top = chosen, max(top, chosen)
                counts[own] -= 1
                counts[chosen] += 1
    return moved[:movers]
