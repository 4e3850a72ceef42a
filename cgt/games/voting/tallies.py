"""Shapley and Banzhaf values of one weighted rule, from the distribution of the votes cast.

Let each player vote yes with probability p. A player's probability of being critical is the Banzhaf
value at p = 1/2, and its integral over p is the Shapley value. That probability is a derivative of
Owen's multilinear extension: a polynomial of degree n - 1, so Gauss-Legendre quadrature on n/2
points has no error but rounding.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints, require_memory
from ...base.errors import TooLargeError
from ...base.kernels import each, kernel, sum_in_lanes
from ...base.progress import progress_bar

_STEPS_A_CALL = 2**28  # return to Python this often, so that Ctrl-C works
_NEGLIGIBLE = 1e-30  # smaller probabilities are dropped: the Shapley values add up to 1
_NEAR_UNDERFLOW = 1e-300
_MAX_QUADRATURE_PLAYERS = 20_000
_MAX_EXACT_STEPS = 10**9
_ADVICE = "Round the weights to fewer digits, or sample with cgt.estimate_shapley."


def blocking_weight(votes: Ints, needed: int) -> int:
    """Return the weight that blocks a decision. As the quota, it gives the same swings."""
    return int(votes.sum()) - needed + 1


def dummies(votes: Ints, needed: int) -> Bools:
    """Mark the players without a swing, who are the lightest."""
    needed = min(needed, blocking_weight(votes, needed))
    losing, below_quota, lightest = 1, (1 << needed) - 1, 0  # bit t: heavier players can sum to t
    for weight in np.sort(votes)[::-1].tolist():
        if losing.bit_length() + weight > needed:
            lightest = weight
        losing = (losing | losing << weight) & below_quota
    return votes < lightest


def swing_chances(votes: Ints, needed: int) -> tuple[Floats, float, float]:
    """Return the Banzhaf value, and the chances that a random coalition wins and that it loses."""
    tally = Tally(votes, min(needed, blocking_weight(votes, needed)))
    [(_, _, quota)] = tally.even_point(needed)
    short = float(tally.chances[tally.low : tally.high].sum())
    outcomes = (1 - short, short) if quota == needed else (short, 1 - short)
    return _by_player(tally.swings(0.5, quota), votes, needed), *outcomes


def shapley_shubik(votes: Ints, needed: int) -> Floats:
    """Return the Shapley value."""
    tally = Tally(votes, max(needed, blocking_weight(votes, needed)))
    values = np.zeros(len(tally.distinct))
    for p, mass, quota in tally.points(needed):
        values += mass * tally.swings(p, quota)
    return _by_player(values, votes, needed)


def quadrature(count: int) -> list[tuple[float, float]]:
    """Return points of (0, 1) and their masses, which integrate up to the degree 2 count - 1."""
    nodes, masses = _gauss_legendre(count)
    return list(zip((1 + nodes) / 2, masses / 2, strict=True))


def _gauss_legendre(count: int) -> tuple[Floats, Floats]:
    if count <= 100:  # as far as NumPy vouches for its own, which spares importing SciPy
        return np.polynomial.legendre.leggauss(count)
    from scipy.special import roots_legendre

    return roots_legendre(count)


def _by_player(values: Floats, votes: Ints, needed: int) -> Floats:
    spread = np.maximum(values, 0)[np.unique(votes).searchsorted(votes)]
    return np.where(dummies(votes, needed), 0.0, spread)


class Tally:
    """The chance of each number of yes votes. Outside ``low:high`` it counts as zero."""

    def __init__(self, votes: Ints, length: int) -> None:
        require_memory(16 * length, "counting these votes", _ADVICE)
        self.ascending = np.sort(votes)  # keeps the range of tallies narrow for longest
        self.distinct = np.unique(votes)
        self.chances, self.spare = np.empty(length), np.empty(length)
        self.low, self.high = 0, 1
        self._batch = max(_STEPS_A_CALL // length, 1)

    def points(self, needed: int) -> Iterator[tuple[float, float, int]]:
        """Cast the votes at each p of the Shapley value's integral. Yield p, its mass, a quota."""
        votes = self.ascending
        if len(votes) > _MAX_QUADRATURE_PLAYERS:
            raise TooLargeError(
                f"the Shapley-Shubik index takes at most {_MAX_QUADRATURE_PLAYERS:,} voters, not "
                f"{len(votes):,}: sample with cgt.estimate_shapley"
            )
        # Voting yes with probability 1 - p is voting with probability p to block.
        quotas = (needed, blocking_weight(votes, needed))
        pairs = (len(votes) + 3) // 4

        # By Hoeffding's inequality, a quota further than this from the mean tally sees no swings.
        spread = np.linalg.norm(votes.astype(np.float64))
        reach = spread * math.sqrt(-math.log(_NEGLIGIBLE) / 2) + votes.max() + 1
        for p, mass in progress_bar(quadrature(2 * pairs)[:pairs], desc="counting", leave=False):
            if near := [quota for quota in quotas if abs(p * votes.sum() - quota) <= reach]:
                self._cast(p, max(near), _NEGLIGIBLE)
                yield from ((p, mass * near.count(quota), quota) for quota in set(near))

    def even_point(self, needed: int) -> list[tuple[float, float, int]]:
        """Do the same for the Banzhaf value, whose only point is p = 1/2."""
        quota = min(needed, blocking_weight(self.ascending, needed))
        self._cast(0.5, quota, _NEAR_UNDERFLOW)
        return [(0.5, 1.0, quota)]

    def _cast(self, p: float, length: int, floor: float) -> None:
        self.chances[0], self.low, self.high = 1.0, 0, 1
        for start in range(0, len(self.ascending), self._batch):
            voters = self.ascending[start : start + self._batch]
            self.chances, self.spare, self.low, self.high = _add_voters(
                self.chances, self.spare, self.low, self.high, voters, p, length, floor
            )

    def shortfalls(self, weight: int, p: float, quota: int) -> Floats:
        """Return the terms of a swing: the chances that the others lack 1, 2, ..., `weight`."""
        high = min(self.high, quota)
        if not weight or high <= self.low:
            return np.zeros(weight)
        rounds = -((self.low - quota) // weight)
        lacking = np.zeros(rounds * weight)
        lacking[quota - high : quota - self.low] = self.chances[self.low : high][::-1]
        return (-p / (1 - p)) ** np.arange(rounds) @ lacking.reshape(rounds, weight) / (1 - p)

    def swings(self, p: float, quota: int) -> Floats:
        """Return the chance to swing for each distinct weight."""
        return np.concatenate(
            [
                _swings(
                    self.chances, self.low, self.high, self.distinct[i : i + self._batch], p, quota
                )
                for i in range(0, len(self.distinct), self._batch)
            ]
        )


@kernel
def _add_voters(
    old: Floats, new: Floats, low: int, high: int, voters: Ints, p: float, length: int, floor: float
) -> tuple[Floats, Floats, int, int]:
    for weight in voters:
        end = min(high + weight, length)
        split = min(low + weight, end)
        old[high:end] = 0.0
        target, no = new[low:split], old[low:split]
        for t in each(len(target)):
            target[t] = (1 - p) * no[t]
        target, no, yes = new[split:end], old[split:end], old[low:]
        for t in each(len(target)):
            target[t] = (1 - p) * no[t] + p * yes[t]
        old, new, high = new, old, end
        while low < high and old[low] < floor:
            low += 1
        while low < high and old[high - 1] < floor:
            high -= 1
    return old, new, low, high


@kernel
def _swings(chances: Floats, low: int, high: int, weights: Ints, p: float, quota: int) -> Floats:
    """Take one voter of each weight out of the tally, by a series that is stable for p <= 1/2."""
    swings = np.zeros(len(weights))
    for i, weight in enumerate(weights):
        factor, stop = 1 / (1 - p), quota
        while weight > 0 and stop > low and abs(factor) > _NEGLIGIBLE:
            swings[i] += factor * sum_in_lanes(chances[max(stop - weight, low) : min(stop, high)])
            factor *= -p / (1 - p)
            stop -= weight
    return swings


def swing_counts(votes: Ints, needed: int) -> tuple[Array, int]:
    """Return each player's number of swings, and the number of winning coalitions, exactly."""
    quota = min(needed, blocking_weight(votes, needed))
    swings, short = _exact_swings(votes, quota, 0)
    counts = np.array([swings[weight] for weight in votes.tolist()], dtype=object)
    return counts, 2 ** len(votes) - short if quota == needed else short


def exact_shapley_shubik(votes: Ints, needed: int) -> Array:
    """Return the Shapley value as fractions."""
    n = len(votes)
    swings, _ = _exact_swings(votes, min(needed, blocking_weight(votes, needed)), n)
    scale = math.lcm(*range(1, n + 1))
    chances = [scale // (n * math.comb(n - 1, size)) for size in range(n)]
    values = {
        weight: sum(c * (packed >> n * size & (1 << n) - 1) for size, c in enumerate(chances))
        for weight, packed in swings.items()
    }
    return np.array([Fraction(values[weight], scale) for weight in votes.tolist()], dtype=object)


def _exact_swings(votes: Ints, quota: int, bits: int) -> tuple[dict[int, int], int]:
    """Count each weight's swings, and the losing coalitions.

    One integer holds the counts for all sizes, `bits` apart, or with no bits their total.
    """
    n = len(votes)
    length = n * max(bits, 1) // 8
    if n * quota * (1 + length // 200) > _MAX_EXACT_STEPS:
        raise TooLargeError(
            "this voting rule has too many coalitions to count in fractions: leave exact=True out"
        )
    require_memory(3 * quota * (40 + length), "counting in fractions", "Leave exact=True out.")
    counts, high = np.zeros(quota, dtype=object), 1
    counts[0] = 1
    for weight in np.sort(votes).tolist():
        high = min(high + weight, quota)
        if weight < quota:
            joined = counts[: high - weight]
            counts[weight:high] += joined << bits if bits else joined
    below = np.append(0, np.cumsum(counts))
    swings = dict.fromkeys(votes.tolist(), 0)
    for weight in swings.keys() - {0}:
        for stop in reversed(range(quota, 0, -weight)):
            swings[weight] = below[stop] - below[max(stop - weight, 0)] - (swings[weight] << bits)
    return swings, below[-1]
