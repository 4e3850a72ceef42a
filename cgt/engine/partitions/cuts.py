"""Rounding cuts for set partitioning, which the linear relaxation breaks and no partition does.

The blocks hold each player of a set C once. Divide by any d, of either sign, and round up: the sum
of ceil(|B & C| / d) over the blocks B is at least ceil(|C| / d). For example, nine riders need
three cars of four, where the relaxation hires two and a quarter. These are Chvatal-Gomory cuts.
"""

import numpy as np
from scipy import sparse

from ...base.arrays import Floats
from .blocks import CoalitionList

_SEEDS, _LARGEST_SET, _LARGEST_DIVISOR = 400, 32, 8
_VIOLATION = 0.05


def incidence(listed: CoalitionList) -> sparse.csr_array:
    """Return a matrix with a row for each coalition, and a 1 for each of its members."""
    ones = np.ones(len(listed.members))
    return sparse.csr_array((ones, listed.members, listed.starts), shape=(len(listed), listed.n))


def violated_cuts(
    holders: sparse.csr_array, used: CoalitionList, x: Floats, rng: np.random.Generator
) -> tuple[sparse.csr_array, Floats]:
    """Return rows ``matrix @ x >= limits`` that the weights `x` on the coalitions `used` violate.

    `holders` has a row for each player, and a column for each coalition that the rows cover.
    Each set grows from one player, by whoever shares the most weight with it.
    """
    n, members = used.n, incidence(used)
    most = int(min(used.sizes.max(), _LARGEST_SET))
    divisors = np.outer([1, -1], np.arange(2, min(most, _LARGEST_DIVISOR) + 1)).ravel()
    rounded = np.ceil(np.arange(most + 1)[:, None] / divisors)
    seeds = np.unique(used.take(x < 1 - 1e-6).members)
    added = rng.permutation(seeds)[:_SEEDS]
    each, by_player = np.arange(len(added)), members.T.tocsr()
    joined = np.full((len(added), n), _LARGEST_SET + 1)  # the size at which a player joined a set
    counts = sparse.csr_array((len(added), len(used)))
    jitter = 1 + 0.2 * rng.random(joined.shape)
    best, sizes, chosen = np.zeros(len(added)), np.zeros_like(added), np.ones_like(added)
    for size in range(1, min(n, _LARGEST_SET) + 1):
        joined[each, added] = size
        counts = counts + by_player[added]
        of_set, weights = np.repeat(each, np.diff(counts.indptr)), x[counts.indices]
        cells = of_set * (most + 1) + counts.data.astype(np.int64)
        by_count = np.bincount(cells, weights, len(each) * (most + 1)).reshape(-1, most + 1)
        violations: Floats = np.ceil(size / divisors) - by_count @ rounded
        depth = violations.max(axis=1, initial=0)
        better = (depth > _VIOLATION) & (depth / size**0.25 > best)
        if better.any():
            best[better], sizes[better] = depth[better] / size**0.25, size
            chosen[better] = divisors[violations[better].argmax(axis=1)]
        met = sparse.csr_array((weights, counts.indices, counts.indptr), shape=counts.shape)
        added = np.where(joined <= size, -1, (met @ members).toarray() * jitter).argmax(axis=1)

    # The first set makes way for that of all the players, if that is violated.
    violations = np.ceil(n / divisors) - x @ np.ceil(used.sizes[:, None] / divisors)
    if violations.max(initial=0) > _VIOLATION and len(each):
        best[0], joined[0], sizes[0], chosen[0] = 1, 0, n, divisors[violations.argmax()]

    order = np.argsort(-best, kind="stable")[: np.count_nonzero(best)]
    sets = joined[order] <= sizes[order, None]
    distinct = np.unique(sets @ rng.random(n) * chosen[order], return_index=True)[1]
    kept = np.sort(distinct)[: n // 3 + 1]
    matrix = sparse.csr_array(sets[kept].astype(np.float64)) @ holders
    matrix.data = np.ceil(matrix.data / np.repeat(chosen[order[kept]], np.diff(matrix.indptr)))
    matrix.eliminate_zeros()
    return matrix, np.ceil(sizes / chosen)[order[kept]]
