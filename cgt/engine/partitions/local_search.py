"""Iterated tabu search over partitions, for any worths and any number of players."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from ...base.arrays import Bools, Floats, Ints
from ...base.checks import Seed, random_generator
from ...base.deadline import Deadline
from ...base.errors import GameError, InfeasibleError, TimeLimitError
from ...base.kernels import kernels_until
from .blocks import CoalitionList, Partition, tie_among
from .gains import PROHIBITIVE, FunctionGains, PairGains
from .links import Links
from .tabu import RECORD_STEP, STEP, TIE, Walk, take_steps

Groups = Iterable[Sequence[int]]

_REGION, _FUNCTION_REGION, _LARGEST_REGION = 256, 128, 2048  # players who take part in one walk
_CELLS_A_CALL = 2**24  # per compiled call, so that Ctrl-C and the deadline work
_WALKS_A_RUN = 8  # that find nothing better, before the search starts afresh
_DEEPEST = 20  # steps for each player that a walk goes on after its last record
_SWEEPS = 20


def search_partitions(
    worths: Floats | Links | Callable[[Bools], Floats],
    n: int,
    *,
    sizes: tuple[int, int] | None = None,
    together: Groups = (),
    apart: Groups = (),
    start: Ints | None = None,
    bound: float = math.inf,
    patience: float = 50,
    seed: Seed = 0,
    deadline: Deadline | None = None,
) -> Partition:
    """Look for a partition of `n` players with a large total worth, by iterated tabu search.

    Each walk moves one player, or swaps two, at a time. The next walk sets out from a disturbed
    copy of the best partition, and after some failures from a new one. With many players, each
    walk changes only a region of them. Nothing is proved, unless the worth reaches `bound`.

    Parameters
    ----------
    worths
        An ``(n, n)`` matrix, of which a block earns every entry inside it. Or a function from a
        batch of boolean rows to their worths, with minus infinity for those that cannot form.
    sizes
        The least and the most players in a block.
    together, apart
        Groups of positions. All of a group must share a block, or no two of it may.
    start
        A block's number for each player, within `sizes`.
    bound
        A worth that no partition exceeds. The search stops there.
    patience
        The search stops when so many walks in a row have found nothing better. With 0 there is
        one short walk. Without a `deadline`, the same arguments give the same partition.

    Returns
    -------
    Partition
        Its welfare is minus infinity if it breaks a constraint, or has a block that cannot form.

    Examples
    --------
    >>> weights = np.array([[0.0, 3, 2, 0], [0, 0, 0, 2], [0, 0, 0, 0], [0, 0, 0, 0]])
    >>> found = search_partitions(weights, 4, sizes=(2, 2))
    >>> sorted(found.blocks), found.welfare
    ([(0, 2), (1, 3)], 4.0)
    """
    least, most = sizes or (1, n)
    if not 1 <= least <= most or n // least < -(-n // most):
        raise InfeasibleError(f"{n} players cannot be split into blocks of {least} to {most}")
    deadline, ties = deadline or Deadline(None), _ties(n, together, apart)
    if isinstance(worths, np.ndarray):
        if worths.shape != (n, n) or not np.isfinite(worths).all():
            raise GameError(f"the weights must be a finite matrix of the shape {(n, n)}")
        worths = Links.of_matrix((worths + worths.T) / 2)
    gains = FunctionGains(worths, ties, deadline) if callable(worths) else PairGains(worths, ties)
    search = _Search(gains, ties, (least, min(most, n)), random_generator(seed), deadline)
    if start is not None:
        start = np.unique(start, return_inverse=True)[1]
        if len(start) != n or not least <= min(used := np.bincount(start)) <= max(used) <= most:
            raise GameError(f"start must give {n} players blocks of {least} to {most}")
    search.offer(search.dealt(search.counts[0]) if start is None else start)
    with suppress(TimeLimitError), kernels_until(deadline):
        search.run(search.best.labels if start is not None else None, bound, patience)
    best, method = search.best, "tabu search"
    blocks = CoalitionList.of_labels(best.labels)
    if best.faults:
        return Partition(blocks, -math.inf, bound, method)
    found = Partition.of(blocks, best.terms, bound - best.worth, method)
    return found if found.is_optimal else Partition(blocks, found.welfare, bound, method)


def _ties(n: int, together: Groups, apart: Groups) -> Links:
    """Link the players who must be together by 1, and those who must be apart by -1."""
    joined, parted = (
        {pair for group in groups for pair in combinations(sorted(group), 2)}
        for groups in (together, apart)
    )
    if both := joined & parted:
        raise InfeasibleError(f"the players {min(both)} cannot be both together and apart")
    first, second = np.array([*joined, *parted], np.int64).reshape(-1, 2).T
    return Links.mutual(n, first, second, np.repeat([2.0, -2], [len(joined), len(parted)]))


class _Scored(NamedTuple):
    labels: Ints
    faults: int  # broken ties, and players in blocks that cannot form
    worth: float
    terms: Floats

    def beats(self, other: "_Scored") -> bool:
        return (other.faults, self.worth - tie_among(self.terms)) > (self.faults, other.worth)


class _Search:
    def __init__(
        self,
        gains: PairGains | FunctionGains,
        ties: Links,
        sizes: tuple[int, int],
        rng: np.random.Generator,
        deadline: Deadline,
    ) -> None:
        self.gains, self.ties, self.sizes, self.rng = gains, ties, sizes, rng
        self.deadline, self.n = deadline, ties.near.n
        self.links = gains.links if isinstance(gains, PairGains) else None
        self.counts = range(-(-self.n // sizes[1]), self.n // sizes[0] + 1)  # of blocks
        self.is_free, self.walks = sizes == (1, self.n), 0
        self.best = _Scored(np.zeros(0, np.int64), 2**62, -math.inf, np.zeros(0))

    def offer(self, labels: Ints) -> _Scored:
        labels = np.unique(labels, return_inverse=True)[1]
        terms = self.gains.terms(labels)
        faults = int(np.maximum(self.ties.values, 0).sum() - self.ties.inside(labels).sum())
        if (barred := np.isinf(terms)).any():
            faults, terms = faults + int(np.bincount(labels)[barred].sum()), terms[~barred]
        scored = _Scored(labels, faults, float(terms.sum()), terms)
        if scored.beats(self.best):
            self.best = scored
        return scored

    def dealt(self, blocks: int) -> Ints:
        return self.rng.permutation(self.n) % blocks

    def run(self, start: Ints | None, bound: float, patience: float) -> None:
        idle = 0.0  # walks since the best, each counted by the share of the players that it had
        for runs in count():
            current = self.offer(self._fresh(runs) if start is None or runs else start)
            failures, is_new = 0, True
            while failures < _WALKS_A_RUN:
                before = self.best
                if not before.faults and before.worth + tie_among(before.terms) >= bound:
                    return
                region = self._region(current.labels)
                share, labels = len(region) / self.n, current.labels
                found = self._explore(labels if is_new else self._kicked(labels, region), region)
                # A new start would throw away the work on all the other regions.
                failures = 0 if found.beats(current) else failures + (share == 1)
                current, is_new = current if current.beats(found) else found, False
                idle = idle + share if self.best is before else 0
                if idle >= patience:
                    return

    def _fresh(self, runs: int) -> Ints:
        """Choose where a run starts."""
        links, counts = self.links, self.counts
        if links is None and self.sizes[0] == 1 and runs % 2 == 0:
            return np.arange(self.n)  # a function may punish large blocks all alike
        if links and self.is_free and len(links.values) < (self.n - _REGION) * self.n / 8:
            return self._agglomerated(links)
        usual = self.best.labels.max() + 1 if runs else self.n**0.3  # a walk opens blocks easily
        blocks = round(usual * self.rng.uniform(0.7, 1.4))
        return self.dealt(min(max(blocks, counts[0]), counts[-1]))

    def _agglomerated(self, links: Links) -> Ints:
        """Move players while that gains, then whole blocks, and so on: the Louvain method."""
        labels = np.arange(self.n)
        while True:
            n, (first, second, values) = links.near.n, links.entries
            blocks, rounding = np.arange(n), np.full(n, 1e-12)
            try:
                for _ in range(_SWEEPS):
                    if not len(links.take_turns(self.rng.permutation(n), blocks, (1, n), rounding)):
                        break
            finally:  # keep what is done when time runs out, too
                used, blocks = np.unique(blocks, return_inverse=True)
                self.offer(labels := blocks[labels])
            if len(used) == n:
                return labels
            links = Links.of(len(used), blocks[first], blocks[second], values)

    def _region(self, labels: Ints) -> Ints:
        """Choose the players of the next walk: all, if its steps stay quick, or else neighbours."""
        if self.links is None:  # small at first, so that even a slow function gets somewhere
            hurried = self.deadline.seconds_left < math.inf
            size = min(8 << self.walks, _FUNCTION_REGION) if hurried else _FUNCTION_REGION
        else:
            roomy = _REGION**2 // (labels.max() + 1) if self.is_free else 0
            size = min(max(roomy, _REGION), _LARGEST_REGION)
            # A wide walk is seldom at its best everywhere at once, so mend small regions too.
            if self.n > _REGION and self.walks > _WALKS_A_RUN and self.walks % 128:
                size = int(_REGION * self.rng.uniform(0.2, 0.7))
        if size >= self.n or self.links is None:
            return np.sort(self.rng.permutation(self.n)[:size])
        region = newest = np.zeros(0, np.int64)
        while len(region) < size:
            near = self._friends(newest)
            newest = self.rng.permutation(np.setdiff1d(near, region))
            region = np.append(region, newest)
        return region[:size]

    def _friends(self, players: Ints) -> Ints:
        """Return those to whom some players are drawn or, failing that, a few others."""
        if self.links:
            entries = self.links.near.entries(players)
            if len(drawn := entries[self.links.values[entries] > 0]):
                return self.links.near.members[drawn]
        return self.rng.integers(self.n, size=8)

    def _kicked(self, labels: Ints, region: Ints) -> Ints:
        """Merge two blocks, split one, or shuffle some players."""
        kicked, rng, blocks = labels.copy(), self.rng, labels.max() + 1
        first = labels[rng.choice(region)]
        way, inside = rng.integers(4), region[labels[region] == first]
        others = labels[self._friends(inside)]
        if way == 0 and (others != first).any() and blocks - 1 in self.counts:
            kicked[inside] = rng.choice(others[others != first])
        elif way == 1 and blocks + 1 in self.counts:
            kicked[inside[::2]] = blocks
        if (kicked != labels).any():
            sizes = np.unique(kicked, return_counts=True)[1]
            if self.sizes[0] <= sizes.min() and sizes.max() <= self.sizes[1]:
                return kicked
            if len(region) == self.n:  # deal again, evenly, keeping most together who were
                kicked[np.argsort(kicked, kind="stable")] = region * len(sizes) // self.n
                return kicked
        some = rng.permutation(region)[: 2 + int(len(region) * rng.uniform(0.05, 0.5))]
        kicked[:], kicked[some] = labels, labels[np.roll(some, 1)]
        return kicked

    def _explore(self, labels: Ints, region: Ints) -> _Scored:
        """Walk with weak ties, so that a group can move one by one, and then with strong ones."""
        scale = self.gains.scale or 1.0
        found = self._walk(labels, region, scale * 10 ** self.rng.uniform(-2, 0))
        if found.faults and len(self.ties.values):
            return self._walk(found.labels, region, PROHIBITIVE * scale)
        return found

    def _walk(self, labels: Ints, region: Ints, strength: float) -> _Scored:
        rng, gains, size = self.rng, self.gains, len(region)
        self.walks += 1
        used, places = np.unique(labels[region], return_inverse=True)
        spare = 1 + (self.sizes[0] == 1) * min(size, 8 + size // 4)
        blocks = np.append(used, labels.max() + 1 + np.arange(spare))
        slot_of = np.full(blocks[-1] + 1, -1)
        slot_of[blocks] = np.arange(len(blocks))
        walk = Walk(
            pull=np.zeros((len(blocks), size)),
            overlap=np.zeros((size, size)),
            labels=places,
            sizes=np.bincount(labels, minlength=len(slot_of))[blocks],
            best=places.copy(),
            free_at=np.zeros(size, np.int64),
            worths=np.zeros(3),
            counters=np.zeros(4, np.int64),
        )
        # Without bounds on the sizes two moves make a swap, but a function may punish the first.
        swaps = not self.is_free or (self.links is None and self.walks % 2 == 0)
        is_patch = size < min(self.n, _REGION)
        depth = min(self.walks, 2 if is_patch else _DEEPEST) * size // (4 if swaps else 1) + 4
        height = min(_CELLS_A_CALL // (size * (size if swaps else len(blocks))), depth)
        if self.links is None:
            depth, height = min(2 + self.walks, size), 1
        tenure = 2 + int((size / 4) ** rng.uniform(0.4, 1))
        try:
            gains.fill(walk, region, slot_of[labels], strength, swaps)
            pulls = np.abs(walk.pull[places, np.arange(size)])
            walk.worths[TIE] = tie = 1e-11 * (np.median(pulls) or pulls.max() or gains.scale or 1)
            # Rounding, or a noisy function, could go on setting records for ever.
            while walk.counters[STEP] < min(walk.counters[RECORD_STEP], _DEEPEST * size) + depth:
                tenures, noise = rng.integers(tenure, size=height), rng.random(size + height)
                take_steps(walk, *self.sizes, swaps, tenures, 100 * tie * noise, depth)
                if isinstance(gains, FunctionGains):
                    gains.mend(walk)
        finally:  # keep the record of a walk that ran out of time, too
            labels = labels.copy()
            labels[region] = blocks[walk.best]
            found = self.offer(labels)
        return found
