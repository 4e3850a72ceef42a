"""One partition that a search changes, and all the partitions of a small game at once."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, Ints
from ..base.deadline import Deadline
from ..base.errors import TooLargeError
from ..engine.partitions.blocks import CoalitionList
from ..engine.partitions.listing import MAX_PARTITIONS, all_partitions, count_partitions
from ..structures.partitions import Structure
from .constraints import Constraints
from .game import HedonicGame, Sizes, Utilities

MAX_LISTED_PLAYERS = 20


def blocks_of(labels: Array) -> list[Ints]:
    """List the players that share each label."""
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


class Seating:
    """A partition in which `labels` numbers each player's block, and `counts` holds the sizes.

    The last block is empty: joining it means being alone.
    """

    def __init__(self, game: HedonicGame, blocks: Iterable[Iterable[int]] = ()) -> None:
        self.game = game
        self.labels, self.counts = np.zeros(game.n, np.int64), np.array([game.n, 0])
        self._known = Utilities(np.zeros(game.n), np.zeros(game.n))
        self._stale = np.ones(game.n, dtype=np.bool_)  # whose utility must be found again
        self.form(blocks)

    def members(self, block: int) -> Ints:
        """List the players in a block."""
        return np.flatnonzero(self.labels == block)

    def move(self, i: int, block: int) -> None:
        """Put player i in a block."""
        own = self.labels[i]
        self._stale |= (self.labels == own) | (self.labels == block)
        self.labels[i] = block
        self.counts[own] -= 1
        self.counts[block] += 1
        if self.counts[-1]:
            self.counts = np.append(self.counts, 0)

    def form(self, blocks: Iterable[Iterable[int]]) -> None:
        """Let some players leave for new blocks, and number the blocks again without gaps."""
        labels = self.labels.copy()
        for label, members in enumerate(map(list, blocks), len(self.counts)):
            labels[members] = label
        self.relabel(labels)

    def relabel(self, labels: Ints) -> None:
        """Go over to other labels, and number the blocks again without gaps."""
        moved, changed = labels != self.labels, np.zeros(len(self.counts) + labels.max(), np.bool_)
        changed[labels[moved]] = changed[self.labels[moved]] = True
        self._stale |= changed[labels]
        counts = np.bincount(labels)
        self.labels = (np.cumsum(counts > 0) - 1)[labels]
        self.counts = np.append(counts[counts > 0], 0)

    def deal(self, players: Ints, blocks: int, rng: np.random.Generator) -> None:
        """Deal some players at random into so many new blocks, of nearly equal sizes."""
        labels = self.labels.copy()
        labels[rng.permutation(players)] = len(self.counts) + np.arange(len(players)) % blocks
        self.relabel(labels)

    def utilities(self) -> Utilities:
        """Return what each player gets. The arrays change with the seating."""
        if self._stale.any():
            for who, rated in self.game._rate_seats(self.labels, self._stale):
                self._known.values[who], self._known.margins[who] = rated.values, rated.margins
            self._stale[:] = False
        return self._known

    def welfare(self) -> float:
        """Return the total utility."""
        return math.fsum(self.utilities().values.tolist())

    def structure(self) -> Structure:
        """Return the blocks as frozensets of labels, in the order of their first members."""
        blocks = CoalitionList.of_labels(self.labels)
        blocks = blocks.take(np.argsort(blocks.members[blocks.starts[:-1]]))
        players = list(map(self.game.players.__getitem__, blocks.members.tolist()))
        return tuple(frozenset(players[a:b]) for a, b in pairwise(blocks.starts.tolist()))


class Listing(NamedTuple):
    """All the admissible partitions of a small game, with its preferences as whole numbers."""

    masks: Array  # [i, p] is player i's block in partition p
    ranks: Array  # [i, mask] is larger for a better block, and -1 for one that i cannot be in

    def held(self) -> Array:
        """Return the rank of each player's block in each partition."""
        return np.array([ranks[masks] for masks, ranks in zip(*self, strict=True)])


def listing_size(n: int, sizes: Sizes) -> int | None:
    """Count the admissible partitions, or return None if they are too many to list."""
    if n > MAX_LISTED_PLAYERS:
        return None
    count = count_partitions(n, least=sizes.least, most=sizes.most)
    return count if count <= MAX_PARTITIONS else None


def list_partitions(game: HedonicGame, constraints: Constraints, deadline: Deadline) -> Listing:
    """List the admissible partitions, and rank the admissible blocks."""
    n, sizes = game.n, constraints.sizes
    if listing_size(n, sizes) is None:
        raise TooLargeError(
            f"{n} players have too many partitions to try them all: the limits are "
            f"{MAX_PARTITIONS:,} partitions (12 players without sizes=) and {MAX_LISTED_PLAYERS} "
            "players. stable_partition finds one in a larger game"
        )
    parts = []
    for members in constraints.among(game._blocks(sizes)):
        deadline.check()
        rated = game._rate(members, members)
        blocks = np.repeat((1 << members).sum(axis=1), members.shape[1])
        parts.append((members.ravel(), blocks, rated.values.ravel(), rated.margins.ravel()))
    who, blocks, values, margins = map(np.concatenate, zip(*parts, strict=True))
    ranks = np.full((n, 1 << n), -1, np.int32)
    for i in range(n):
        deadline.check()
        mine = np.flatnonzero(who == i)
        mine = mine[np.argsort(values[mine])]
        ordered = Utilities(values[mine], margins[mine])
        ranks[i, blocks[mine]] = np.cumsum(np.r_[False, ordered[1:].exceed(ordered[:-1])])
    masks = all_partitions(n, least=sizes.least, most=sizes.most, deadline=deadline)
    for i in range(n) if constraints else ():
        deadline.check()
        masks = masks[ranks[i, masks[:, i]] >= 0]
    deadline.check()
    return Listing(masks.T.copy(), ranks)
