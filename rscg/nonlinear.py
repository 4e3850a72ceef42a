"""The least λ-core under product and maximum, which are not the least core of any one game.

For a fixed structure the collective interests are numbers. Product is then one excess program,
and maximum a search over the threshold above which a coalition needs payoffs.
"""

from bisect import bisect_left
from dataclasses import replace
from functools import cache

import numpy as np

import cgt
from cgt.base import tolerances
from cgt.engine import ExcessProgram, Rows, Solver, all_partitions, solve

from .checks import Bools, Floats, Ints
from .coalitions import Coalitions
from .shares import OPERATORS, Aggregation, Split, fractions_of, least_payoffs, own_interests

MAX_AGENTS = 8


def least_lambda(
    aggregation: Aggregation,
    coalitions: Coalitions,
    means: Floats,
    interest: Floats,
    split: Split | None,
    rng: np.random.Generator | None,
    solver: Solver,
) -> tuple[Ints, Floats, float]:
    """Return the blocks, payoffs and λ of one game, trying structures by a lower bound on λ."""
    n = coalitions.n
    if n > MAX_AGENTS:
        raise cgt.TooLargeError(
            f"{aggregation} goes through every structure, so it takes at most {MAX_AGENTS} "
            f"agents, not {n}: use addition"
        )
    structures = coalitions.by_mask[all_partitions(n)]
    structures, members = structures[structures.all(axis=1)], coalitions.members
    structures = structures if rng is None else rng.permutation(structures)
    formed, combine = coalitions.distinct(structures), OPERATORS[aggregation]
    fractions = fractions_of(split, coalitions)
    parts = own_interests(
        np.broadcast_to(interest, (len(formed), len(means))), fractions, structures
    )
    collective, targets = coalitions.sums(parts), combine(means, interest)
    welfare, floors = (means + interest)[formed].sum(axis=1), least_payoffs(means, coalitions)
    least, most = (table[formed].sum(axis=1) for table in _payoff_ranges(members, means, floors))
    bounds = (targets - np.maximum(combine(least, collective), combine(most, collective))).max(
        axis=1
    )

    tie, welfare_tie = (
        tolerances.ESTIMATE_TIE * targets.max(),
        tolerances.ESTIMATE_TIE * abs(welfare.max()),
    )
    solve_structure = _solve_product if aggregation == "product" else _solve_maximum
    best, best_payoffs, best_lambda = 0, np.zeros(n), np.inf
    for k in np.lexsort((-welfare, bounds)):
        if bounds[k] > best_lambda + tie:
            break
        limit = best_lambda + (tie if welfare[k] > welfare[best] + welfare_tie else -tie)
        if bounds[k] >= limit and welfare[k] <= welfare[best] + welfare_tie:
            continue
        blocks = formed[k][formed[k] > 0]
        lower = floors[structures[k]]
        program = ExcessProgram(1.0 * members[blocks], means[blocks], lower=lower, floor=0.0)
        payoffs, value = solve_structure(program, members, collective[k], targets, limit, solver)
        if value <= limit:
            best, best_payoffs, best_lambda = k, np.maximum(payoffs, lower), max(value, 0.0)
    return structures[best], best_payoffs, best_lambda


def _payoff_ranges(members: Bools, means: Floats, floors: Floats) -> tuple[Floats, Floats]:
    """Return the least and the most that each block (a row) can pay each coalition."""
    overlaps = 1.0 * members @ members.T
    owed, spare = floors[:, None] * overlaps, means.clip(0)[:, None]
    return owed + spare * (overlaps == overlaps.diagonal()[:, None]), owed + spare * (overlaps > 0)


def _solve_product(
    program: ExcessProgram,
    members: Bools,
    collective: Floats,
    targets: Floats,
    limit: float,
    solver: Solver,
) -> tuple[Floats, float]:
    unit = np.abs(collective).max() or 1.0  # the solvers expect coefficients near 1
    rows = Rows(members * (collective / unit)[:, None], targets / unit)
    found = solve(replace(program, rows=rows), solver=solver)
    return found.x, found.epsilon * unit


def _solve_maximum(
    program: ExcessProgram,
    members: Bools,
    collective: Floats,
    targets: Floats,
    limit: float,
    solver: Solver,
) -> tuple[Floats, float]:
    """Find the least λ at which payoffs can satisfy all whom their interest leaves short of it."""
    gaps = targets - collective
    thresholds = np.unique(gaps[(gaps >= 0) & (gaps <= limit)])

    @cache
    def attempt(k: int) -> tuple[Floats, float]:
        short = gaps > thresholds[k]
        short[0] = True  # the empty coalition asks for nothing, and keeps a row in the program
        rows = Rows(members[short], targets[short])
        found = solve(replace(program, rows=rows), solver=solver)
        return found.x, found.epsilon

    last = len(thresholds) - 1
    if last < 0 or attempt(last)[1] > limit:
        return np.zeros(program.n), np.inf
    # What payoffs leave over falls as the threshold rises: the best is where the two cross.
    k = bisect_left(range(last), True, key=lambda k: attempt(k)[1] <= thresholds[k + 1])
    return attempt(k)[0], max(attempt(k)[1], thresholds[k])
