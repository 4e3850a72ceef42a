"""One partition that a search changes, and all the partitions of a small game at once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, Ints
from ..base.deadline import Deadline
from ..base.errors import TimeLimitError, TooLargeError
from ..engine.partitions.listing import MAX_PARTITIONS, all_partitions, count_partitions
from ..structures.partitions import Structure
from .game import HedonicGame, Sizes, Utilities

MAX_LISTED_PLAYERS = 20


def require_time(deadline: Deadline) -> None:
    """Stop a search whose time is up."""
    if deadline.passed:
        raise TimeLimitError(
            "time_limit passed before the search found an answer or proved that there is none: "
            "allow more time, or fewer blocks with sizes=(least, most)"
        )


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
        self._changed = {0}
        self.form(blocks)

    def members(self, block: int) -> Ints:
        """List the players in a block."""
        return np.flatnonzero(self.labels == block)

    def move(self, i: int, block: int) -> None:
        """Put player i in a block."""
        own = self.labels[i]
        self._changed.update((own, block))
        self.labels[i] = block
        self.counts[own] -= 1
        self.counts[block] += 1
        if self.counts[-1]:
            self.counts = np.append(self.counts, 0)

    def form(self, blocks: Iterable[Iterable[int]]) -> None:
        """Let some players leave for new blocks, and number the blocks again without gaps."""
        for label, members in enumerate(map(list, blocks), len(self.counts)):
            self._changed.update([label, *self.labels[members]])
            self.labels[members] = label
        used, self.labels = np.unique(self.labels, return_inverse=True)
        self._changed = {new for new, old in enumerate(used) if old in self._changed}
        self.counts = np.append(np.bincount(self.labels), 0)

    def deal(self, players: Ints, blocks: int, rng: np.random.Generator) -> None:
        """Deal some players at random into so many new blocks, of nearly equal sizes."""
        self.form(np.array_split(rng.permutation(players), blocks))

    def utilities(self) -> Utilities:
        """Return what each player gets. The arrays change with the seating."""
        while self._changed:
            if len(members := self.members(self._changed.pop())):
                rated = self.game._rate(members[None], members[None])
                self._known.values[members] = rated.values[0]
                self._known.margins[members] = rated.margins[0]
        return self._known

    def structure(self) -> Structure:
        """Return the blocks as frozensets of labels, in the order of their first members."""
        blocks: dict[int, list[object]] = {}
        for player, label in zip(self.game.players, self.labels.tolist(), strict=True):
            blocks.setdefault(label, []).append(player)
        return tuple(map(frozenset, blocks.values()))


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


def list_partitions(game: HedonicGame, sizes: Sizes, deadline: Deadline) -> Listing:
    """List the admissible partitions, and rank the admissible blocks."""
    n = game.n
    if listing_size(n, sizes) is None:
        raise TooLargeError(
            f"{n} players have too many partitions to try them all: the limits are "
            f"{MAX_PARTITIONS:,} partitions (12 players without sizes=) and {MAX_LISTED_PLAYERS} "
            "players. stable_partition finds one in a larger game"
        )
    parts = []
    for members in game._blocks(sizes):
        require_time(deadline)
        rated = game._rate(members, members)
        blocks = np.repeat((1 << members).sum(axis=1), members.shape[1])
        parts.append((members.ravel(), blocks, rated.values.ravel(), rated.margins.ravel()))
    who, blocks, values, margins = map(np.concatenate, zip(*parts, strict=True))
    ranks = np.full((n, 1 << n), -1, np.int32)
    for i in range(n):
        mine = np.flatnonzero(who == i)
        mine = mine[np.argsort(values[mine])]
        ordered = Utilities(values[mine], margins[mine])
        ranks[i, blocks[mine]] = np.cumsum(np.r_[False, ordered[1:].exceed(ordered[:-1])])
    return Listing(all_partitions(n, least=sizes.least, most=sizes.most).T.copy(), ranks)
