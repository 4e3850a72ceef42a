"""A stratified sample of coalitions, and how much each one counts towards a semivalue.

A semivalue that treats sizes s and n - 1 - s alike depends only on the odd part of a game,
u(S) = (v(S) - v(N - S)) / 2. Coalitions are then drawn in pairs, each with its complement.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from ..base.arrays import Array, Bools, Floats, Ints
from ..model.memory import keys_of

EXACT_DEGREE = 256
BATCH_ENTRIES = 2**21
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Semivalue:
    """The mean marginal contribution to a random coalition, whose size has the law `sizes`.

    For the Shapley and Banzhaf values all others join with the same random probability. `nodes`
    and `weights` are a quadrature rule for it, exact for functions of up to `EXACT_DEGREE` players.
    """

    sizes: Floats
    nodes: Floats
    weights: Floats

    @staticmethod
    def shapley(n: int) -> "Semivalue":
        """Let the probability be uniform."""
        nodes, weights = special.roots_sh_legendre(min(n, EXACT_DEGREE) // 2 + 1)
        return Semivalue(np.full(n, 1 / n), nodes, weights)

    @staticmethod
    def banzhaf(n: int) -> "Semivalue":
        """Let the probability be one half."""
        logs = -special.gammaln(np.arange(1, n + 1)) - special.gammaln(np.arange(n, 0, -1))
        return Semivalue(special.softmax(logs), np.array([0.5]), np.array([1.0]))

    @staticmethod
    def of(sizes: Floats) -> "Semivalue":
        """Return one of those two if it has these sizes, or else one without a quadrature rule."""
        for known in (Semivalue.shapley(len(sizes)), Semivalue.banzhaf(len(sizes))):
            if abs(known.sizes - sizes).sum() < 1e-9:
                return known
        return Semivalue(sizes, np.zeros(0), np.zeros(0))

    @property
    def by_size(self) -> tuple[Floats, Floats]:
        """For each size, the total coefficient of its worths in a member's value, and another's."""
        n, counts = len(self.sizes), np.arange(1, len(self.sizes) + 1)
        return n * np.append(0, self.sizes / counts), -n * np.append(self.sizes / counts[::-1], 0)

    @property
    def noise_gain(self) -> float:
        """The standard deviation of a value from worths that each have a unit of noise."""
        n = len(self.sizes)
        return float(np.sqrt(2 * np.sum(self.sizes**2 / special.comb(n - 1, np.arange(n)))))

    def unseen(self, seen: Array) -> float:
        """Return the root of the unknown share of the weight, with `seen` coalitions by size."""
        n, weights = len(self.sizes), np.convolve(self.sizes, [0.5, 0.5])
        known = seen / special.comb(n, np.arange(n + 1)).clip(max=1e300)
        return float(np.sqrt(weights @ (1 - known).clip(min=0)))

    def coefficients(self, coalitions: Bools) -> Floats:
        """Return the coefficient of each coalition's worth in each player's value."""
        sizes, (inside, outside) = coalitions.sum(axis=1, keepdims=True), self.by_size
        counts = special.comb(len(self.sizes), sizes).clip(max=1e300)
        return np.where(coalitions, inside[sizes] / counts, outside[sizes] / counts)


class Design:
    """Distinct coalitions or, if `paired`, the smaller sides of distinct pairs.

    The first is the empty coalition. Each size then comes up at a steady rate of its own, so the
    sample can be cut anywhere.
    """

    def __init__(self, semivalue: Semivalue, rng: np.random.Generator) -> None:
        n = self._n = len(semivalue.sizes)
        self.paired = len(semivalue.nodes) > 0
        sizes = np.arange(n // 2 + 1 if self.paired else n + 1)
        sides = 1 + self.paired * (2 * sizes != n)
        self._inside, self._outside = (sides * c[sizes] for c in semivalue.by_size)
        self._spread = np.hypot(self._inside * np.sqrt(sizes), self._outside * np.sqrt(n - sizes))
        # Lean towards the Shapley value's shares: a surrogate errs most at the rarest sizes.
        self._shares = np.sqrt(self._spread * sides / np.sqrt(sizes * (n - sizes)).clip(min=1))
        self._population = np.round(special.comb(n, sizes).clip(max=1e100))
        self._population[-1] /= 1 + (self.paired and n % 2 == 0)
        self._offsets = (rng.random() + _GOLDEN_RATIO * sizes) % 1
        self._rng, self._seen = rng, set[object]()
        self.coalitions = np.zeros((1, n), dtype=np.bool_)
        self.sizes = np.zeros(1, dtype=np.int64)
        # The number of draws that each size was due, before the last stage and at its end.
        self._due_before = self._due = 1.0 * (sizes == 0)
        self._start, self._rates, self._times = 1, self._shares, np.zeros(1)

    def grow_to(self, rows: int, noise: Floats | float = 1.0) -> None:
        """Draw up to `rows` in all. `noise` is the standard deviation to expect at each size."""
        counts, more = self._counts, rows - len(self.sizes)
        room, rates = self._population - counts, self._shares * noise
        self._rates = (rates / rates.max()).clip(min=1e-200)
        # The k-th draw of a size is due at the time (k + offset) / rate.
        early, late = 1e-3, 1e250
        for _ in range(40):
            time = np.sqrt(early) * np.sqrt(late)
            due = np.ceil(time * self._rates - self._offsets - counts).clip(0, room)
            early, late = (early, time) if due.sum() > more else (time, late)
        due = np.ceil(late * self._rates - self._offsets - counts).clip(0, room).astype(np.int64)
        sizes = np.repeat(np.arange(len(due)), due)
        turns = counts[sizes] + np.arange(len(sizes)) - (due.cumsum() - due)[sizes]
        times = (turns + self._offsets[sizes]) / self._rates[sizes]
        order = np.argsort(times, kind="stable")
        self._times, self._due_before = np.append(times[order], late), self._due
        order = order[:more]
        due = np.bincount(sizes[order], minlength=len(due))
        drawn = [self._distinct(s, due[s], room[s]) for s in np.flatnonzero(due).tolist()]
        by_size = np.concatenate([self.coalitions[:0], *drawn])
        self._start = len(self.sizes)
        self.coalitions = np.concatenate([self.coalitions, by_size[order.argsort().argsort()]])
        self.sizes = np.append(self.sizes, sizes[order])
        self.cut(len(self.sizes))

    def cut(self, rows: int) -> None:
        """End the sample within its last stage."""
        self.coalitions, self.sizes = self.coalitions[:rows], self.sizes[:rows]
        self._due = np.maximum(self._due_before, self._times[rows - self._start] * self._rates)

    @property
    def _counts(self) -> Ints:
        return np.bincount(self.sizes, minlength=len(self._population))

    @property
    def _draws(self) -> Floats:
        """For each row, the number of draws that stand for its size."""
        return np.where(self._due >= 1, self._counts, self._due)[self.sizes]

    @property
    def coverage(self) -> Floats:
        """For each row, the share of its size that is drawn."""
        return self._draws / self._population[self.sizes]

    @property
    def influence(self) -> Floats:
        """For each row, in proportion, how much a unit of its worth adds to the error."""
        return self._spread[self.sizes] / self._draws * np.sqrt(1 - self.coverage)

    def coefficients(self) -> tuple[Floats, Floats]:
        """Return each row's c for members and for others: the sum of c * u is the estimate."""
        return self._inside[self.sizes] / self._draws, self._outside[self.sizes] / self._draws

    def _distinct(self, size: int, count: int, room: float) -> Bools:
        """Draw new coalitions of one size; of two paired halves, that without the last player."""
        among = self._n - (self.paired and 2 * size == self._n)
        rows, filled = np.zeros((count, self._n), dtype=np.bool_), 0
        while filled < count:
            if room <= 2 * count:
                members = self._rng.permutation(list(combinations(range(among), size)))
                tried = np.zeros((len(members), self._n), dtype=np.bool_)
                np.put_along_axis(tried, members, True, axis=1)
            else:
                sizes = np.full(min(2 * (count - filled), 1 + 2**22 // among), size)
                tried = np.zeros((len(sizes), self._n), dtype=np.bool_)
                tried[:, :among] = of_sizes(sizes, among, self._rng)
            fresh = unseen(tried, self._seen, count - filled)
            rows[filled : filled + len(fresh)] = fresh
            filled += len(fresh)
        return rows


def of_sizes(sizes: Ints, n: int, rng: np.random.Generator) -> Bools:
    """Draw one uniform coalition of each given size."""
    return rng.permuted(np.arange(n) < sizes[:, None], axis=1)


def in_turn_by_size(coalitions: Bools, rng: np.random.Generator) -> Ints:
    """Order coalitions at random, but with one of each size before a second of any."""
    sizes = coalitions.sum(axis=1)
    order = np.lexsort([rng.random(len(sizes)), sizes])
    turns = np.arange(len(order)) - np.searchsorted(sizes[order], sizes[order])
    return order[np.lexsort([rng.random(len(order)), turns])]


def unseen(coalitions: Bools, seen: set[object], most: int) -> Bools:
    """Return up to `most` coalitions that `seen` lacks, once each, and add them to it."""
    return coalitions[fresh_rows(coalitions, seen, most)]


def fresh_rows(coalitions: Bools, seen: set[object], most: int) -> list[int]:
    """Return the rows of the coalitions that `unseen` returns."""
    fresh: list[int] = []
    for row, key in enumerate(keys_of(coalitions).tolist()):
        if key not in seen and len(fresh) < most:
            seen.add(key)
            fresh.append(row)
    return fresh
