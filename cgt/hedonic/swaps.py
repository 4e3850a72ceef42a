"""Deviations by two players, who change places."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..model.result import Verdict
from .concept import Concept
from .pairwise import PairwiseGame
from .seating import Listing, Seating

_MAX_SEARCHED_PLAYERS = 300
_SHORTLIST = 12
_TABU_STEPS = 3


class Swaps(Concept):
    """Two players both gain by changing places."""

    def check(self, seating: Seating) -> Verdict:
        """Name the first player who has a swap, and its best partner."""
        for i, player in enumerate(self.game.players):
            if (j := self._best_partner(i, seating)) is not None:
                other = self.game.players[j]
                reason = f"{player} and {other} both gain by changing places"
                return Verdict(False, (player, other), reason)
        return Verdict(True)

    def deviators(self, seating: Seating) -> Iterator[int]:
        """Yield the players who have a swap."""
        return (i for i in range(self.game.n) if self._best_partner(i, seating) is not None)

    def deviate(self, seating: Seating, rng: np.random.Generator) -> int:
        """Let each player make its best swap in turn, and search on if swaps may cycle."""
        swapped = 0
        for i in rng.permutation(self.game.n).tolist():
            if (j := self._best_partner(i, seating)) is not None:
                first, second = seating.labels[[i, j]]
                seating.move(i, second)
                seating.move(j, first)
                swapped += 1
        game, small = self.game, self.game.n <= _MAX_SEARCHED_PLAYERS
        if swapped and small and isinstance(game, PairwiseGame) and not _is_symmetric(game):
            seating.relabel(_fewer_swaps(self, game, seating.labels, rng))
        return swapped

    def _best_partner(self, i: int, seating: Seating) -> int | None:
        self.deadline.check()
        rate, labels, now = self.game._rate, seating.labels, seating.utilities()
        own, rules, barred = seating.members(labels[i]), self.constraints, labels == labels[i]
        if rules:
            is_tied, (first, second) = rules.masses[rules.units] > 1, rules.rivals.T
            barred |= is_tied | is_tied[i]
            barred[first[(labels[second] == labels[i]) & (second != i)]] = True
            for rival in second[first == i]:  # i may enter its block only in its place
                barred |= (labels == labels[rival]) & (np.arange(len(labels)) != rival)
        others = np.flatnonzero(~barred)[:, None]
        willing = others[rate(others, np.where(own == i, others, own)).exceed(now[others])]
        by_block, starts = np.argsort(labels), np.cumsum(seating.counts) - seating.counts
        sizes = seating.counts[labels[willing]]
        offers: list[tuple[float, int]] = []
        for size in set(sizes.tolist()):
            partners = willing[sizes == size, None]
            blocks = by_block[starts[labels[partners]] + np.arange(size)]
            offered = rate(np.full_like(partners, i), np.where(blocks == partners, i, blocks))
            gains = offered.exceed(now[i])
            offers += zip(offered.values[gains], partners[gains], strict=True)
        return int(max(offers)[1]) if offers else None

    def sift(self, listing: Listing) -> Ints:
        """Drop the partitions in which two players would swap, one pair after another."""
        alive, ranks = np.arange(listing.masks.shape[1]), listing.ranks
        for i, j in combinations(range(self.game.n), 2):
            self.deadline.check()
            first, second, both = listing.masks[i, alive], listing.masks[j, alive], 1 << i | 1 << j
            gains = ranks[i, second ^ both] > ranks[i, first]
            alive = alive[~(gains & (ranks[j, first ^ both] > ranks[j, second]))]
        return alive


def _is_symmetric(game: PairwiseGame) -> bool:
    return np.array_equal(game.values, game.values.T)


def _fewer_swaps(rule: Swaps, game: PairwiseGame, labels: Ints, rng: np.random.Generator) -> Ints:
    """Look, by tabu search, for a partition in which no pair wants to swap.

    Where values are not mutual, swaps harm the others and rarely come to an end. So each step
    takes, of the exchanges that add most to the total, the one that leaves the fewest such pairs.
    """
    n, mutual = game.n, game.values + game.values.T
    last_moved, rules = np.full(n, -n), rule.constraints

    def allowed(options: Ints) -> Bools:
        kept = _seat_gains(rules.ties, options, False) == 0 if rules else np.ones((1, 1, 1), bool)
        return kept & kept.swapaxes(1, 2)

    for step in range(5 * n):
        rule.deadline.check()
        gains, free = _seat_gains(mutual, labels[None], False)[0], last_moved < step - _TABU_STEPS
        candidates = (labels[:, None] < labels) & (free[:, None] | free)
        first, second = np.nonzero(candidates & allowed(labels[None])[0])
        if not len(first):
            break
        best = np.argsort(-gains[first, second] - gains[second, first])[:_SHORTLIST]
        pairs = np.column_stack([first[best], second[best]])
        options = np.tile(labels, (len(pairs), 1))
        np.put_along_axis(options, pairs, labels[pairs[:, ::-1]], axis=1)
        envy = _seat_gains(game.values, options, game.averaged) > 2 * game._widest_margins[:, None]
        swaps = np.count_nonzero(envy & envy.swapaxes(1, 2) & allowed(options), axis=(1, 2))
        chosen = np.argmin(swaps + rng.random(len(swaps)))
        labels, last_moved[pairs[chosen]] = options[chosen], step
        if not swaps[chosen]:
            break
    return labels


def _seat_gains(values: Floats, labels: Ints, averaged: bool) -> Floats:
    """Return at [k, i, j] what player i gains in j's place, in the partition ``labels[k]``."""
    member = 1.0 * (labels[:, :, None] == np.arange(labels.max() + 1))
    offers = values @ member @ member.swapaxes(1, 2) - values + values.diagonal()[:, None]
    together = labels[:, :, None] == labels[:, None, :]
    if averaged:
        offers /= together.sum(axis=1, keepdims=True)
    return (offers - offers.diagonal(0, 1, 2)[:, :, None]) * ~together
