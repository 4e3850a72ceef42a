"""Simulated annealing for clique partitioning: players move, one at a time, between blocks."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.deadline import Deadline
from ...base.errors import TimeLimitError
from ...base.kernels import kernel

_SECONDS_A_CALL = 0.02
_FIRST_SWEEPS = 30
_QUENCHING_SWEEPS = 30
_COOLING = 0.03  # the last temperature of a run, beside its first
_NEGLIGIBLE = -20.0  # the logarithm of a chance


class Annealer:
    """Looks for a partition with much weight on the pairs inside its blocks.

    Pair k joins the players ``ends[k]`` and has the weight ``weights[k]``.
    """

    def __init__(self, n: int, ends: Ints, weights: Floats) -> None:
        self._n, self._ends, self._weights = n, ends, weights
        order = np.argsort(ends.ravel(), kind="stable")
        starts = np.searchsorted(ends.ravel()[order], np.arange(n + 1))
        self._graph = starts, ends[:, ::-1].ravel()[order], weights[order // 2]
        self._rng = np.random.default_rng(0)
        self._visits_a_call = 8

    def improved(self, labels: Ints) -> Ints:
        """Move players and merge blocks, for as long as either gains."""
        labels = np.unique(labels, return_inverse=True)[1]
        with suppress(TimeLimitError):  # the labels are a partition at every moment
            for _ in range(_QUENCHING_SWEEPS):
                if not self._visit(labels, self._n, 0.0, 0.0) and not self._merge(labels):
                    break
        return labels

    def runs(self, deadline: Deadline) -> Iterator[Ints]:
        """Yield the partitions of ever longer runs, each of which cools off before the deadline."""
        # A player's pull towards a block grows about as the root of its squared weights' sum.
        pulls = np.bincount(self._ends.ravel(), np.repeat(np.maximum(self._weights, 0) ** 2, 2))
        heat = math.sqrt(np.median(pulls[pulls > 0])) if pulls.any() else 0.0
        sweeps, pace = float(_FIRST_SWEEPS), 0.0
        while not deadline.passed:
            labels, began = np.arange(self._n), time.monotonic()
            visits = int(min(sweeps * self._n, 0.9 * deadline.seconds_left / (pace or 1e-9))) + 1
            hot = heat * self._rng.uniform(0.1, 0.3)
            self._visit(labels, visits, hot, hot * _COOLING, deadline)
            pace = (time.monotonic() - began) / visits
            yield self.improved(labels)
            sweeps *= 1.5

    def _visit(
        self, labels: Ints, visits: int, hot: float, cold: float, deadline: Deadline | None = None
    ) -> int:
        """Visit the players in turn as the temperature falls, and return how many moved."""
        moved, done, seconds = 0, 0, deadline.seconds_left if deadline else math.inf
        end = time.monotonic() + seconds
        while done < visits:
            began, count = time.monotonic(), min(self._visits_a_call, visits - done)
            stage = np.arange(done, done + count) / visits
            if seconds < math.inf:  # a run that is behind its time cools faster
                stage = np.maximum(stage, 1 - (end - began) / (seconds or 1))
                visits = visits if began < end else done + count
            temperatures = hot * (cold / (hot or 1)) ** stage
            draws = self._rng.random(count)
            moved += _move(*self._graph, labels, done, temperatures, draws)
            done += count
            if count == self._visits_a_call:
                quick = time.monotonic() - began < _SECONDS_A_CALL
                self._visits_a_call = 2 * count if quick else max(count // 2, 1)
        return moved

    def _merge(self, labels: Ints) -> bool:
        """Merge disjoint pairs of blocks that gain by it, the largest gain first."""
        first, second = labels[self._ends[:, 0]], labels[self._ends[:, 1]]
        keys = np.minimum(first, second) * self._n + np.maximum(first, second)
        pairs, which = np.unique(keys, return_inverse=True)
        gains = np.bincount(which, self._weights * (first != second), len(pairs))
        renamed, merged = np.arange(self._n), set[int]()
        for pair in pairs[np.argsort(-gains)[: np.count_nonzero(gains > 0)]].tolist():
            if merged.isdisjoint(both := divmod(pair, self._n)):
                merged.update(both)
                renamed[both[1]] = both[0]
        labels[:] = renamed[labels]
        return bool(merged)


@kernel
def _move(
    starts: Ints,
    near: Ints,
    weights: Floats,
    labels: Ints,
    first: int,
    temperatures: Floats,
    draws: Floats,
) -> int:
    """Put each player in turn in a block, or alone, with a chance of exp(gain / temperature)."""
    n = len(labels)
    sizes = np.zeros(n, np.int64)
    for player in range(n):
        sizes[labels[player]] += 1
    gains, met, blocks = np.zeros(n), np.zeros(n, np.bool_), np.zeros(n + 1, np.int64)
    chances = np.zeros(n + 1)
    moved = empty = 0
    for visit in range(len(draws)):
        player = (first + visit) % n
        own = labels[player]
        sizes[own] -= 1
        while sizes[empty]:
            empty = (empty + 1) % n
        blocks[0], met[own], count = own, True, 1
        if sizes[own]:
            blocks[1], met[empty], count = empty, True, 2
        for k in range(starts[player], starts[player + 1]):
            block = labels[near[k]]
            gains[block] += weights[k]
            if not met[block]:
                blocks[count], met[block] = block, True
                count += 1
        chosen = own
        for k in range(count):
            if gains[blocks[k]] > gains[chosen]:
                chosen = blocks[k]
        if temperatures[visit] > 0:
            total, best = 0.0, gains[chosen]
            for k in range(count):
                exponent = (gains[blocks[k]] - best) / temperatures[visit]
                if exponent > _NEGLIGIBLE:
                    total += math.exp(exponent)
                chances[k] = total
            k = 0
            while chances[k] < draws[visit] * total:
                k += 1
            chosen = blocks[k]
        for k in range(count):
            gains[blocks[k]], met[blocks[k]] = 0.0, False
        labels[player] = chosen
        sizes[chosen] += 1
        moved += int(chosen != own)
    return moved
