"""Deviations by one player, who moves to another block."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.kernels import kernels_until
from ..model.coalitions import Coalition, Player
from ..model.result import Verdict
from .concept import Concept
from .pairwise import PairwiseGame
from .seating import Listing, Seating

# Whether a move needs the consent of those whom the player joins, and of those whom it leaves.
CONSENT = {
    "individually_rational": (False, False),
    "nash": (False, False),
    "individual": (True, False),
    "contractual_nash": (False, True),
    "contractual_individual": (True, True),
}
_MAX_TRACKED_BLOCKS = 128
_TRACKED_FROM = 100  # players
_UNASKED_SWEEPS, _RUN = 100, 32


class Move(NamedTuple):
    """A player, and the block that it gains by joining. An empty block means being alone.

    Examples
    --------
    >>> import cgt
    >>> game = cgt.hedonic.additive({"A": {"B": 1}})
    >>> cgt.hedonic.is_stable(game, ["A", "B"], "nash").witness
    Move(player='A', joins=frozenset({'B'}))
    """

    player: Player
    joins: Coalition


class Moves(Concept):
    """One player gains by joining another block, or by being alone."""

    def start(self, rng: np.random.Generator) -> Seating:
        """In a large network, set out from where moves without consent lead, which is quick."""
        seating = super().start(rng)
        for _ in range(_UNASKED_SWEEPS if self._is_network and any(CONSENT[self.name]) else 0):
            if self.deadline.passed or not len(self._sweep(seating, rng)):
                break
        return seating

    def check(self, seating: Seating) -> Verdict:
        """Name the first player who has a move, and its best one."""
        for i in self.deviators(seating):
            player, joined = self.game.players[i], seating.labels == self._best_move(i, seating)
            how = (
                f"joining {self.game._show(np.flatnonzero(joined))}"
                if joined.any()
                else "being alone"
            )
            return Verdict(
                False, Move(player, self.game.players.decode(joined)), f"{player} gains by {how}"
            )
        ways = (self._destinations(i, seating) for i in range(self.game.n))
        if self._open(seating).any() and any(way is not None and way.any() for way in ways):
            return Verdict(True)
        return Verdict(True, reason="but only as the limits allow no move. Check 'swap' or 'core'")

    def deviators(self, seating: Seating) -> Iterator[int]:
        """Yield the players who have a move."""
        is_sure = self._is_network and not any(CONSENT[self.name])
        for i in self._suspects(seating).tolist():
            if is_sure or self._best_move(i, seating) is not None:
                yield i

    def deviate(self, seating: Seating, rng: np.random.Generator) -> int:
        """Let each player make its best move in turn, and then those who are still restless."""
        game = self.game
        if self._is_network and not any(CONSENT[self.name]):
            return len(self._sweep(seating, rng))
        moved = self._take_turns(rng.permutation(self._suspects(seating)), seating)
        seating.form([])
        few = len(seating.counts) <= _MAX_TRACKED_BLOCKS and game.n >= _TRACKED_FROM
        if moved and few and isinstance(game, PairwiseGame) and not game.is_sparse:
            self._follow_the_restless(game, seating, rng)
        return moved

    @property
    def _is_network(self) -> bool:
        return isinstance(self.game, PairwiseGame) and self.game.is_sparse and not self.constraints

    def _suspects(self, seating: Seating) -> Ints:
        """List some players, among whom are all who have a move."""
        return self._sweep(seating, None) if self._is_network else np.arange(self.game.n)

    def _sweep(self, seating: Seating, rng: np.random.Generator | None) -> Ints:
        """Give all a turn, asking no consent. List who moved or, with no `rng`, who would."""
        game, labels, n = cast(PairwiseGame, self.game), seating.labels.copy(), self.game.n
        sizes = self.sizes.least, 1 if self.name == "individually_rational" else self.sizes.most
        order = np.arange(n)
        if rng is not None:  # in short runs, whose links lie together in memory
            order = np.argsort(np.repeat(rng.random(n // _RUN + 1), _RUN)[:n], kind="stable")
        with kernels_until(self.deadline):
            try:
                return game.links.take_turns(
                    order,
                    labels,
                    sizes,
                    game._rounding,
                    averaged=game.averaged,
                    act=rng is not None,
                )
            finally:
                seating.relabel(labels)

    def _follow_the_restless(
        self, game: PairwiseGame, seating: Seating, rng: np.random.Generator
    ) -> None:
        """Give turns only to players whose running sums show a gain, while they get fewer."""
        everyone, slots = np.arange(game.n), np.arange(len(seating.counts))
        sums: Floats = game.values @ (seating.labels[:, None] == slots)
        own_values, fewest, setbacks = game.values.diagonal()[:, None], game.n, 0
        while len(slots) <= _MAX_TRACKED_BLOCKS and setbacks < game.n // 25:
            before, counts = seating.labels.copy(), seating.counts
            now = sums[everyone, before] / (counts[before] if game.averaged else 1)
            offers = (sums + own_values) / (counts + 1 if game.averaged else 1)
            offers[everyone, before] = -np.inf
            restless = np.flatnonzero(offers[:, self._open(seating)].max(1, initial=-np.inf) > now)
            if not self._take_turns(rng.permutation(restless), seating):
                return
            moved = np.flatnonzero(seating.labels != before)
            slots = np.arange(len(seating.counts))
            sums = np.pad(sums, [(0, 0), (0, len(slots) - sums.shape[1])])
            shifts = 1.0 * (seating.labels[moved, None] == slots) - (before[moved, None] == slots)
            sums += game.values.take(moved, axis=1) @ shifts
            fewest, setbacks = min(fewest, len(moved)), setbacks + (len(moved) >= fewest)

    def _take_turns(self, players: Ints, seating: Seating) -> int:
        moved = 0
        for i in players.tolist():
            if (block := self._best_move(i, seating)) is not None:
                seating.move(i, block)
                moved += 1
        return moved

    def _open(self, seating: Seating) -> Bools:
        """Mark the blocks that have room for one more."""
        most = 1 if self.name == "individually_rational" else self.sizes.most
        allowed = (seating.counts > 0) & (seating.counts < most)
        allowed[-1] = self.sizes.least == 1
        return allowed

    def _destinations(self, i: int, seating: Seating) -> Bools | None:
        """Mark the blocks that player i may join, or return None if it may not leave its own."""
        own, rules = seating.labels[i], self.constraints
        if 1 < seating.counts[own] <= self.sizes.least or rules.masses[rules.units[i]] > 1:
            return None
        allowed = self._open(seating)
        allowed[own] = allowed[seating.labels[rules.rivals[rules.rivals[:, 0] == i, 1]]] = False
        return allowed

    def _best_move(self, i: int, seating: Seating) -> int | None:
        self.deadline.check()
        game, own = self.game, seating.labels[i]
        if (allowed := self._destinations(i, seating)) is None:
            return None
        better = game._better_blocks(i, seating.labels, seating.counts, allowed)
        joined_agree, left_agree = CONSENT[self.name]
        if left_agree and len(better):
            left = seating.members(own)
            if game._harms(i, left[left != i], joining=False):
                return None
        for block in better:
            if not (joined_agree and game._harms(i, seating.members(block), joining=True)):
                return int(block)
        return None

    def sift(self, listing: Listing) -> Ints:
        """Drop the partitions in which a player has a move, one player after another."""
        n, ranks = self.game.n, listing.ranks
        alive, blocks = np.arange(listing.masks.shape[1]), np.arange(1 << n)
        joined_agree, left_agree = CONSENT[self.name]
        for i in range(n):
            self.deadline.check()
            # Both are indexed by a block with i in it.
            may_leave = np.isin(np.bitwise_count(blocks), [1, *range(self.sizes.least + 1, n + 1)])
            offers = ranks[i].copy()
            for j in set(range(n)) - {i} if joined_agree or left_agree else ():
                change = ranks[j] - ranks[j, blocks & ~(1 << i)]
                offers[joined_agree & (change < 0)] = -1
                may_leave &= ~(left_agree & (change > 0))
            masks = listing.masks[:, alive]
            best = np.full(len(alive), offers[1 << i])
            for joined in masks if self.name != "individually_rational" else ():
                best = np.maximum(best, offers[joined | 1 << i])
            alive = alive[~(may_leave[masks[i]] & (best > ranks[i, masks[i]]))]
        return alive
