"""The best partition of a hedonic game: found by local search, and proved where that can be."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.checks import Seed
from ..base.deadline import Deadline
from ..base.errors import InfeasibleError, TimeLimitError
from ..base.tolerances import SAME_WELFARE
from ..engine.partitions.blocks import CoalitionList, Partition
from ..engine.partitions.links import Links
from ..engine.partitions.local_search import search_partitions
from ..model.game import Game
from ..structures.optimal import MAX_TABLE_STRUCTURE_PLAYERS, best_partition_of
from .constraints import Constraints
from .game import MAX_SEATS, HedonicGame, Rated, Sizes, Utilities
from .pairwise import PairwiseGame
from .seating import Seating

Score = Callable[[Ints, Utilities], Floats]  # from a batch of blocks, for each of their members

_ADDITIVE_BY_TABLE_UP_TO = 20  # players
_SEARCH_FIRST_FROM = 13  # players, if there is no time limit
_SEATS_A_SECOND = 1e6  # a cautious pace for listing the blocks, and for one pass over them
_PATIENCE, _BRIEFLY = 20, 8  # idle walks: for each player, and in all if more is to follow
_RAISES = (0.5, 0.1, 0, 0)  # tried for the worst-off, as parts of the spread of the utilities


@dataclass
class Utilitarian:
    """The search for the largest total utility, within some sizes and constraints."""

    game: HedonicGame
    sizes: Sizes
    constraints: Constraints
    deadline: Deadline

    def best(self) -> Partition:
        """Return the best partition found, or raise `InfeasibleError` if there is none."""
        game, left = self.game, self.deadline.seconds_left
        is_limited = left < math.inf
        has_time_for_pairs = game.n**2 <= _SEATS_A_SECOND * (left + 0.1)
        if isinstance(game, PairwiseGame) and self.sizes == (1, game.n) and has_time_for_pairs:
            if not game.averaged and (is_limited or game.n > _ADDITIVE_BY_TABLE_UP_TO):
                return self._by_pairs(game.links)
            if not self.constraints and game.n <= MAX_TABLE_STRUCTURE_PLAYERS:
                totals = Game.from_function(self._totals, game.n, vectorized=True, remember=False)
                return best_partition_of(totals, self.deadline)
        if not self._can_list():
            return _feasible(self._most_welfare(self.deadline, _PATIENCE * game.n))
        found = self._most_welfare(self.deadline.share(0.3), _BRIEFLY) if is_limited else None
        if not (found and found.is_optimal):
            with suppress(TimeLimitError):
                listed = self._among(self._rated(), start=found)
                found = listed if found is None else found.joined(listed)
        return _feasible(found)

    def bound(self, found: Partition, utilities: Floats) -> float:
        """Return what no partition exceeds in the objective, given the best and its utilities."""
        bound = (
            found.bound if found.bound < math.inf else math.fsum(self.game._ceilings(self.sizes))
        )
        return max(math.fsum(utilities), -math.inf if found.is_optimal else self._reachable(bound))

    def _reachable(self, bound: float) -> float:
        """Round a bound down if every total is whole. A solver's bound may be a little too low."""
        is_whole = isinstance(self.game, PairwiseGame) and not self.game._rounding.any()
        return float(np.floor(bound + 1e-3)) if is_whole else bound

    def _can_list(self) -> bool:
        """Say whether there is time to list all the blocks. Without a limit they must be listed."""
        if (left := self.deadline.seconds_left) == math.inf:
            self.game._require_listable(self.sizes, ", or pass time_limit= for the best found")
        return self.sizes.seats(self.game.n) <= min(MAX_SEATS, _SEATS_A_SECOND * left)

    def _totals(self, rows: Bools) -> Floats:
        return self.game._rate_rows(rows).sum(axis=1)

    def _rated(self) -> Rated:
        batches = self.constraints.among(self.game._blocks(self.sizes))
        return self.game._rate_all(batches, self.deadline)

    def _among(
        self, rated: Rated, score: Score = lambda _, u: u.values, start: Partition | None = None
    ) -> Partition:
        """Find the largest total of the players' scores. Minus infinity bars a block."""
        from ..engine.partitions.columns import best_listed_partition

        listed, worths = [], []
        for members, offered in rated:
            self.deadline.check()
            totals = score(members, offered).sum(axis=1)
            listed.append(members[totals > -np.inf])
            worths.append(totals[totals > -np.inf])
        sizes = np.concatenate([np.full(*members.shape) for members in listed])
        blocks = CoalitionList.of_sizes(sizes, np.concatenate(listed, axis=None), self.game.n)
        labels = None if start is None else start.labels
        return best_listed_partition(blocks, np.concatenate(worths), self.deadline, labels)

    def _by_pairs(self, links: Links) -> Partition:
        """Solve a clique partitioning, in which those who must be together count as one."""
        from ..engine.partitions.pairs import Rules, best_partition_by_rules

        units, rivals = self.constraints.units, self.constraints.rivals
        who, whom, values = links.entries
        ends = units[np.append(who, rivals[:, 0])], units[np.append(whom, rivals[:, 1])]
        values = np.append(values, [-2 * np.abs(values).sum() or -1] * len(rivals))
        merged = Links.of(units.max() + 1, np.minimum(*ends), np.maximum(*ends), values)
        found = best_partition_by_rules(Rules.of_links(merged), self.deadline)
        return replace(found, blocks=CoalitionList.of_labels(found.labels[units]))

    def _search(self, worths: Links | Callable[[Bools], Floats], **options: Any) -> Partition:
        options |= self.constraints.groups
        return search_partitions(worths, self.game.n, sizes=self.sizes, **options)

    def _most_welfare(self, deadline: Deadline, patience: int, seed: Seed = 0) -> Partition:
        game, bound = self.game, math.fsum(self.game._ceilings(self.sizes))
        search = partial(self._search, patience=patience, seed=seed, deadline=deadline)
        if not isinstance(game, PairwiseGame):
            return search(self._totals, bound=bound)
        mutual = game._mutual()
        bound = self._reachable(min(bound, math.fsum(mutual._ceilings(self.sizes))))
        return search(self._totals if game.averaged else mutual.links, bound=bound)


class Egalitarian(Utilitarian):
    """The search for the largest least utility, then the fewest who get it, then the total."""

    def best(self) -> Partition:
        """Return the best partition found, or raise `InfeasibleError` if there is none."""
        if not self._can_list():
            return _feasible(self._raised(self.deadline, self.game.n))
        found = None
        if self.deadline.seconds_left < math.inf or self.game.n >= _SEARCH_FIRST_FROM:
            found = self._raised(self.deadline.share(0.4), _BRIEFLY)
        with suppress(TimeLimitError):
            rated = self._rated()
            if found is None or found.welfare == -math.inf:
                found = self._among(rated)
            with suppress(InfeasibleError):
                while True:
                    found = self._among(rated, partial(_scores, self._least(found), np.inf))
            floor, top = self._least(found), max(u.values.max(initial=-np.inf) for _, u in rated)
            penalty = float(self.game.n * (top - floor.values))  # outweighs any change of the total
            return self._among(rated, partial(_scores, floor, penalty), found)
        return replace(_feasible(found), bound=math.inf)

    def bound(self, found: Partition, utilities: Floats) -> float:
        """Return what no partition exceeds in the objective, given the best and its utilities."""
        ceiling = -math.inf if found.is_optimal else self.game._ceilings(self.sizes).min()
        return float(max(utilities.min(), ceiling))

    def _least(self, found: Partition) -> Utilities:
        utilities = Seating(self.game, found.blocks).utilities()
        return utilities[utilities.values.argmin()]

    def _raised(self, deadline: Deadline, patience: int) -> Partition:
        """Raise the worst-off for as long as the search finds a way, and then the others."""
        try:
            found = _feasible(self._most_welfare(deadline.share(0.1), _BRIEFLY))
        except TimeLimitError:
            found = self._most_welfare(deadline, patience)
        if deadline.passed:
            return replace(found, bound=math.inf)
        search = partial(self._search, patience=patience, seed=np.random.default_rng(0))
        now = Seating(self.game, found.blocks).utilities().values
        ceiling = self.game._ceilings(self.sizes).min()
        least, spread, tie = now.min(), now.std() or 1.0, SAME_WELFARE * np.abs(now).max()

        def shortfalls(level: float, rows: Bools) -> Floats:
            gaps = level - self.game._rate_rows(rows)
            return -(rows * (gaps >= 0) * (spread + gaps)).sum(axis=1)

        def totals(rows: Bools) -> Floats:
            offered = Utilities(self.game._rate_rows(rows), np.zeros(1))
            scores = _scores(Utilities(least, tie), self.game.n * spread, rows, offered)
            return scores.sum(axis=1, where=rows)

        with suppress(TimeLimitError):
            for step in _RAISES:
                while (level := least + step * spread + tie) < ceiling and not deadline.passed:
                    worths, until = partial(shortfalls, level), deadline.share(0.3)
                    tried = search(worths, start=found.labels, bound=0, deadline=until)
                    if not (reached := self._least(tried).values) > least + tie:
                        break
                    found, least = tried, reached
            found = search(totals, start=found.labels, deadline=deadline)
        return replace(found, bound=math.inf)


def _scores(floor: Utilities, penalty: float, _: object, offered: Utilities) -> Floats:
    """Bar the utilities below a floor, and take a penalty from those that are at it."""
    scores = np.where(offered.exceed(floor), offered.values, offered.values - penalty)
    return np.where(floor.exceed(offered), -np.inf, scores)


def _feasible(found: Partition | None) -> Partition:
    if found is None or found.welfare == -math.inf:
        raise TimeLimitError(
            "no partition was found in time that meets sizes, together and apart. There may be "
            "none: relax them, or allow more time"
        )
    return found
