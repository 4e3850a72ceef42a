"""The hedonic game, and utilities that know their own rounding error."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, combinations, islice
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.checks import require_count
from ..base.deadline import Deadline
from ..base.errors import GameError, TooLargeError, UndefinedError
from ..model.coalitions import Player, show_coalition
from ..model.game import Game
from ..model.players import Players, require_names

MAX_SEATS = 2**24  # in a list of blocks: enough for 20 players, or for 100 in teams of four
EXACT_BELOW = 1e15  # smaller whole numbers add up without rounding
_BLOCKS_A_BATCH, _SECONDS_A_BATCH = 2**11, 0.05


@dataclass(frozen=True, eq=False)
class Utilities:
    """An array of utilities, and for each the most that rounding can have moved it."""

    values: Floats
    margins: Floats

    def __getitem__(self, index: Any) -> Utilities:
        return Utilities(self.values[index], self.margins[index])

    def exceed(self, other: Utilities) -> Bools:
        """Mark the utilities that are larger than the others by more than rounding."""
        return self.values - other.values > self.margins + other.margins


Rated = list[tuple[Ints, Utilities]]  # batches of blocks of one size: members and their utilities


class Sizes(NamedTuple):
    """The fewest and the most players that a block may have."""

    least: int
    most: int

    @staticmethod
    def parse(sizes: Any, n: int) -> Sizes:
        """Check a ``sizes`` argument, and that `n` players can be split accordingly."""
        if sizes is None:
            return Sizes(1, n)
        if not np.iterable(sizes):
            sizes = (require_count("sizes", sizes),) * 2
        if not isinstance(sizes, tuple | list) or len(sizes) != 2:
            raise GameError(
                f"sizes must be one size or a pair (least, most), not {sizes!r}: for blocks of "
                "3, 3 and 4, pass (3, 4)"
            )
        least = require_count("the least of sizes", sizes[0])
        most = require_count("the most of sizes", sizes[1], least)
        if not Sizes(least, most).block_counts(n):
            allowed = least if least == most else f"{least} to {most}"
            raise UndefinedError(
                f"{n} players cannot be split into blocks of {allowed}: widen sizes=(least, most)"
            )
        return Sizes(least, min(most, n))

    def block_counts(self, players: int) -> range:
        """Return the numbers of blocks into which so many players can be split."""
        return range(-(-players // self.most), players // self.least + 1)

    def seats(self, players: int) -> int:
        """Count the members of all the admissible blocks, but only until they pass `MAX_SEATS`."""
        seats = 0
        for size in range(self.least, self.most + 1):
            if (seats := seats + size * math.comb(players, size)) > MAX_SEATS:
                break
        return seats


class HedonicGame:
    """A game in which each player has a utility for every block that it may belong to.

    Build one with `additive`, `fractional`, `from_rankings` or `from_function`.

    Attributes
    ----------
    players, n
        The labels, and their number.

    References
    ----------
    :cite:t:`DrezeGreenberg1980`, :cite:t:`Banerjee2001` and :cite:t:`BogomolnaiaJackson2002`.

    Examples
    --------
    >>> import cgt
    >>> game = cgt.hedonic.additive([[0, 2, -1], [1, 0, 0], [3, 0, 0]], players="ABC")
    >>> game.utility("A", ["A", "B", "C"])
    1.0
    """

    def __init__(self, players: int | Iterable[Player]) -> None:
        self._frame = Game(Players(players))
        self.players, self.n = self._frame.players, self._frame.n
        require_names(p.strip() if isinstance(p, str) else p for p in self.players)

    def utility(self, player: Player, block: Any) -> float:
        """Return what a player gets in a block that contains it."""
        i, members = self.players.position(player), self.players.locate(block)
        if i not in members:
            raise GameError(f"player {player!r} is not in the block {self._show(members)}")
        return self._rate(np.array([[i]]), np.array([members])).values.item()

    def _rate(self, who: Ints, blocks: Ints) -> Utilities:
        """Return what the players in each row of `who` get in that row of `blocks`."""
        raise NotImplementedError

    def _rate_all(self, batches: Iterable[Ints], deadline: Deadline) -> Rated:
        """Rate batches of blocks for all their members."""
        rated = []
        for members in batches:
            deadline.check()
            rated.append((members, self._rate(members, members)))
        return rated

    def _rate_rows(self, rows: Bools) -> Floats:
        """Return what each member of some boolean rows gets there, and 0 for the others."""
        utilities, sizes = np.zeros(rows.shape), rows.sum(axis=1)
        for size in np.unique(sizes):
            some = np.flatnonzero(sizes == size)
            members = np.nonzero(rows[some])[1].reshape(-1, size)
            utilities[some[:, None], members] = self._rate(members, members).values
        return utilities

    def _rate_seats(self, labels: Ints, who: Bools) -> Iterator[tuple[Ints, Utilities]]:
        """Yield players and what they get in a partition, until all of `who` are covered."""
        for block in np.unique(labels[who]):
            members = np.flatnonzero(labels == block)
            yield members, self._rate(members[None], members[None])[0]

    def _ceilings(self, sizes: Sizes) -> Floats:
        """Return for each player a utility that no admissible block exceeds."""
        return np.full(self.n, np.inf)

    def _better_blocks(self, i: int, labels: Ints, counts: Ints, allowed: Bools) -> Ints:
        """List the allowed blocks that player i gains by joining, the best first."""
        blocks = np.flatnonzero(allowed)
        me = np.array([[i]])
        now = self._rate(me, np.flatnonzero(labels == labels[i])[None])
        offers = [self._rate(me, np.append(np.flatnonzero(labels == b), i)[None]) for b in blocks]
        better = [k for k, offer in enumerate(offers) if offer.exceed(now)]
        return blocks[sorted(better, key=lambda k: -offers[k].values.item())]

    def _harms(self, i: int, others: Ints, *, joining: bool) -> bool:
        """Say whether one of some players loses when player i joins them, or leaves them."""
        apart = self._rate(others[None], others[None])
        together = self._rate(others[None], np.append(others, i)[None])
        return bool((apart.exceed(together) if joining else together.exceed(apart)).any())

    def _require_listable(self, sizes: Sizes, advice: str = "") -> None:
        if sizes.seats(self.n) > MAX_SEATS:
            raise TooLargeError(
                f"this needs every block of {sizes.least} to {sizes.most} of the {self.n} players, "
                f"and they are too many: allow fewer with sizes=(least, most){advice}. The limit "
                f"is {MAX_SEATS:,} members in all, as for 20 players, or 100 in fours"
            )

    def _blocks(self, sizes: Sizes) -> Iterator[Ints]:
        """Yield the members of all admissible blocks, in batches of one size, smallest first.

        Batches grow only while the caller is quick with them, so that it can keep a deadline.
        """
        self._require_listable(sizes)
        height = 16
        for size in range(sizes.least, sizes.most + 1):
            blocks = combinations(range(self.n), size)
            while len(batch := np.fromiter(chain(*islice(blocks, height)), np.int64)):
                began = time.monotonic()
                yield batch.reshape(-1, size)
                quick = time.monotonic() - began < _SECONDS_A_BATCH
                height = min(2 * height, _BLOCKS_A_BATCH) if quick else max(height // 4, 1)

    def _tempting_blocks(self, sizes: Sizes) -> Iterator[Ints]:
        """Yield batches as `_blocks` does. Blocks in which nobody can gain may be left out."""
        return self._blocks(sizes)

    def _show(self, positions: Iterable[int]) -> str:
        return show_coalition(self.players[i] for i in sorted(positions))

    def __repr__(self) -> str:
        return repr(self._frame).replace("Game: profit", f"{type(self).__name__}: hedonic", 1)
