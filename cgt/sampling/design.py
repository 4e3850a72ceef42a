"""Which coalitions to ask about, and how much each one counts.

A semivalue that treats sizes s and n - 1 - s alike depends only on the odd part of a game,
u(S) = (v(S) - v(N - S)) / 2. So coalitions are drawn with their complements, size by size.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from ..model.arrays import Bools, Floats, Ints
from ..model.errors import GameError

EXACT_DEGREE = 256


@dataclass(frozen=True)
class Semivalue:
    """The mean marginal contribution when all others join with the same random probability.

    `sizes` is the distribution of the number who join. `nodes` and `weights` are a quadrature rule
    for the probability, exact for functions of up to `EXACT_DEGREE` players.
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


@dataclass(frozen=True)
class Design:
    """Pairs of a coalition and its complement, each given by its smaller side, sorted by size.

    With c = `inside` for members and `outside` for others, the sum of c * u over the rows is an
    unbiased estimate of the semivalue. `coverage` is each row's chance of being drawn.
    """

    coalitions: Bools
    inside: Floats
    outside: Floats
    coverage: Floats


def draw_pairs(semivalue: Semivalue, pairs: int, rng: np.random.Generator) -> Design:
    """Draw distinct pairs, the empty coalition's first, with more where they weigh more."""
    n = len(semivalue.sizes)
    sizes = np.arange(n // 2 + 1)
    sides = np.where(2 * sizes == n, 1, 2)
    inside = sides * n * np.append(0, semivalue.sizes[sizes[1:] - 1] / sizes[1:])
    outside = -sides * n * semivalue.sizes[sizes] / (n - sizes)
    population = np.round(special.comb(n, sizes).clip(max=1e100) * sides / 2)
    spread = np.hypot(inside * np.sqrt(sizes / n), outside * np.sqrt(1 - sizes / n))
    # Lean towards the Shapley value's shares: a surrogate errs most at the rarest sizes.
    shares = np.sqrt(spread[1:] * sides[1:] / np.sqrt(sizes[1:] * (n - sizes[1:])))
    expected = np.append(1.0, _share_out(pairs - 1, shares, population[1:]))
    edges = np.minimum(np.floor(np.cumsum(expected) + rng.random()), pairs)
    counts = np.minimum(np.diff(edges, prepend=0), population).astype(np.int64)
    drawn = [
        _distinct(n, s, counts[s], population[s], rng) for s in np.flatnonzero(counts).tolist()
    ]
    size = np.repeat(sizes, counts)
    divisor = np.where(expected >= 1, counts, expected)[size]
    return Design(
        np.concatenate(drawn),
        inside[size] / divisor,
        outside[size] / divisor,
        divisor / population[size],
    )


def _share_out(total: int, shares: Floats, caps: Floats) -> Floats:
    """Divide `total` in proportion to `shares`, giving nobody more than its cap."""
    full = np.zeros(len(shares), dtype=np.bool_)
    while True:
        amounts = np.where(full, caps, shares * (total - caps[full].sum()) / shares[~full].sum())
        if not (amounts > caps).any():
            return amounts
        full |= amounts > caps


def _distinct(n: int, size: int, count: int, population: float, rng: np.random.Generator) -> Bools:
    """Draw distinct coalitions of one size; of two halves, only the one without the last player."""
    among = n - (2 * size == n)
    rows = np.zeros((count, n), dtype=np.bool_)
    if population <= 2 * count:
        members = np.array(list(combinations(range(among), size)), dtype=np.int64)
        np.put_along_axis(rows, rng.permutation(members)[:count], True, axis=1)
        return rows
    seen: set[bytes] = set()
    while (filled := len(seen)) < count:
        batch = min(count - filled, 1 + 2**22 // n)
        fresh = unseen(of_sizes(np.full(batch, size), among, rng), seen, batch)
        rows[filled : len(seen), :among] = fresh
    return rows


def of_sizes(sizes: Ints, n: int, rng: np.random.Generator) -> Bools:
    """Draw one uniform coalition of each given size."""
    return rng.permuted(np.arange(n) < sizes[:, None], axis=1)


def unseen(coalitions: Bools, seen: set[bytes], most: int) -> Bools:
    """Return up to `most` coalitions that `seen` lacks, once each, and add them to it."""
    fresh: list[int] = []
    for row, key in enumerate(map(bytes, np.packbits(coalitions, axis=1))):
        if key not in seen and len(fresh) < most:
            seen.add(key)
            fresh.append(row)
    return coalitions[fresh]


def require_budget(budget: int, least: int, n: int) -> None:
    """Refuse a budget below `least`, unless it pays for every coalition."""
    least = min(least, 2 ** min(n, 62) - 1)
    if not isinstance(budget, int | np.integer) or budget < least:
        raise GameError(
            f"budget must be a whole number of evaluations, for this game at least {least}, "
            f"not {budget!r}"
        )
