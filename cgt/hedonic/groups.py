"""Deviations by a coalition, which blocks, and by everyone, who prefer another partition."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from ..base.arrays import Array, Floats, Ints
from ..base.deadline import Deadline
from ..base.errors import TimeLimitError
from ..model.result import Verdict
from ..model.text import show
from .blocking import blocking_coalition
from .concept import Concept
from .game import Rated, Utilities
from .pairwise import PairwiseGame
from .seating import Listing, Seating

_CHOOSINESS = 0.75
_DEALS = 50  # of those whom a coalition leaves behind, until one meets the constraints


class Coalitions(Concept):
    """A coalition is better for all its members or, for the strict core, for one at no loss."""

    def start(self, rng: np.random.Generator) -> Seating:
        """Refuse a game with too many blocks before searching for a start."""
        _ = self._blocking
        return super().start(rng)

    def check(self, seating: Seating) -> Verdict:
        """Name a blocking coalition."""
        found = self._blocking(self.deadline, seating.utilities(), np.arange(self.game.n))
        if found is None:
            return Verdict(True)
        how = "better for all its members"
        if self.name == "strict_core":
            how = "as good for all its members, and better for one"
        witness = frozenset(self.game.players[i] for i in found)
        return Verdict(False, witness, f"{self.game._show(found)} is {how}")

    def deviators(self, seating: Seating) -> Iterator[int]:
        """Yield the members of the blocking coalitions."""
        seen = np.zeros(self.game.n, dtype=np.bool_)
        while (
            found := self._blocking(self.deadline, seating.utilities(), np.argsort(seen))
        ) is not None:
            if seen[found].all():
                return
            yield from found[~seen[found]].tolist()
            seen[found] = True

    def deviate(self, seating: Seating, rng: np.random.Generator) -> int:
        """Form a blocking coalition, and regroup the blocks that it leaves too small."""
        order = rng.permutation(self.game.n)
        if (found := self._blocking(self.deadline, seating.utilities(), order)) is None:
            return 0
        now = seating.utilities()
        while rng.random() < _CHOOSINESS:  # a coalition with no poor member is likelier to last
            poorest = self.game._rate(found[None], found[None]).values.min()
            raised = Utilities(np.maximum(now.values, poorest), now.margins)
            if (better := self._blocking(self.deadline, raised, order)) is None:
                break
            found = better
        seating.form([found])
        pool = seating.counts[seating.labels] < self.sizes.least
        while not (counts := self.sizes.block_counts(int(pool.sum()))):
            pool |= seating.labels == rng.choice(seating.labels[~pool])
        for _ in range(_DEALS):
            if pool.any():
                seating.deal(np.flatnonzero(pool), counts[-1], rng)
            if not self.constraints.broken(seating.labels):
                return 1
        seating.relabel(self.start(rng).labels)
        return 1

    @cached_property
    def _blocking(self) -> Callable[[Deadline, Utilities, Ints], Ints | None]:
        """From utilities and an order of the players to a blocking coalition with an early one."""
        weak = self.name == "strict_core"
        if isinstance(self.game, PairwiseGame):
            return partial(blocking_coalition, self.game, self.constraints, weak)
        batches = self.constraints.among(self.game._tempting_blocks(self.sizes))
        return partial(_scan, self.game._rate_all(batches, self.deadline), weak)

    def sift(self, listing: Listing) -> Ints:
        """Drop the partitions that a coalition blocks, the smallest coalitions first."""
        alive, held = np.arange(listing.masks.shape[1]), listing.held()
        weak = self.name == "strict_core"
        for batch in self.game._tempting_blocks(self.sizes):
            for members, mask in zip(batch, (1 << batch).sum(axis=1), strict=True):
                self.deadline.check()
                gains = listing.ranks[members, mask, None] - held[members]
                blocked = (gains.min(axis=0) >= (0 if weak else 1)) & gains.any(axis=0)
                if blocked.any():
                    alive, held = alive[~blocked], held.compress(~blocked, axis=1)
        return alive


class Rivals(Concept):
    """Another partition wins a head count or, for Pareto optimality, wins it with no loser."""

    def start(self, rng: np.random.Generator) -> Seating:
        """Set out from the largest total utility, which is Pareto optimal."""
        return Seating(self.game, self._among(self._candidates).blocks)

    def check(self, seating: Seating) -> Verdict:
        """Name the partition that wins by the most."""
        rival = self._strongest_rival(seating)
        if rival is None:
            return Verdict(True)
        now, then = seating.utilities(), rival.utilities()
        count = f"better for {then.exceed(now).sum()} and worse for {now.exceed(then).sum()}"
        witness = rival.structure()
        return Verdict(False, witness, f"the partition {show(witness)} is {count} of the players")

    def deviators(self, seating: Seating) -> Iterator[int]:
        """Yield those who prefer the partition that wins by the most."""
        if (rival := self._strongest_rival(seating)) is not None:
            yield from np.flatnonzero(rival.utilities().exceed(seating.utilities())).tolist()

    def deviate(self, seating: Seating, rng: np.random.Generator) -> int:
        """Go over to the partition that wins by the most."""
        rival = self._strongest_rival(seating)
        if rival is not None:
            seating.relabel(rival.labels)
        return int(rival is not None)

    @cached_property
    def _candidates(self) -> Rated:
        return self._rated()

    def _strongest_rival(self, seating: Seating) -> Seating | None:
        def votes(members: Ints, offered: Utilities) -> Floats:
            held, against = seating.utilities()[members], -np.inf if self.name == "pareto" else -1.0
            return np.where(held.exceed(offered), against, offered.exceed(held))

        found = self._among(self._candidates, votes)
        rival = Seating(self.game, found.blocks)
        now, then = seating.utilities(), rival.utilities()
        if then.exceed(now).sum() > now.exceed(then).sum():
            return rival
        if not found.is_optimal:
            raise TimeLimitError("the time limit passed before there was a proof: raise time_limit")
        return None

    def sift(self, listing: Listing) -> Ints:
        """Take the most promising partition left, and drop those that it or its rival beats."""
        held = listing.held()
        self.deadline.check()
        order = np.argsort(-held.sum(axis=0), kind="stable")
        self.deadline.check()
        left, ranks, stable = order, held.take(order, axis=1), []
        while len(left):
            self.deadline.check()
            winner = first = ranks[:, :1]
            if self.name == "pareto":  # whatever dominates the first has a larger sum of ranks
                beaten = (ranks <= first).all(axis=0)
            else:
                leads = _lead(held, first)
                winner = held[:, [leads.argmax()]] if leads.max() > 0 else first
                beaten = _lead(ranks, winner) < 0
            same = (ranks == first).all(axis=0)
            if winner is first:
                stable.append(left[same])
            kept = ~(beaten | same)
            left, ranks = left[kept], ranks.compress(kept, axis=1)
        return np.sort(np.concatenate([order[:0], *stable]))


def _scan(rated: Rated, weak: bool, deadline: Deadline, now: Utilities, order: Ints) -> Ints | None:
    turns, found = np.argsort(order), []
    for members, offered in rated:
        deadline.check()
        gains = offered.exceed(now[members])
        blocks = gains.any(1) & ~now[members].exceed(offered).any(1) if weak else gains.all(1)
        if blocks.any():
            found.append(members[blocks][turns[members[blocks]].min(axis=1).argmin()])
    return min(found, key=lambda block: turns[block].min(), default=None)


def _lead(ranks: Array, other: Array) -> Array:
    """Count the votes for each column of `ranks`, less those for the one `other` column."""
    return (ranks > other).sum(axis=0, dtype=np.int8) - (ranks < other).sum(axis=0, dtype=np.int8)
