"""The compiled solver: the dual simplex, fed by scans of the table."""

import numpy as np

from ...base.arrays import Floats
from ...base.kernels import each, kernel, larger
from .scan import Table, append_row, new_sums, scan
from .simplex import (
    FAILED,
    INFEASIBLE,
    LOOSE,
    OPTIMAL,
    TIGHT,
    Basis,
    add_equality,
    checked_duals,
    optimise,
    price,
    restart,
)

_MAX_SCANS = 20_000


@kernel
def seed_pool(table: Table, grand: bool, pool: Floats, count: int) -> int:
    """Add the singletons and their complements, which bound epsilon and often decide it."""
    n = len(pool) - 2
    everyone = (1 << n) - 1
    if grand:
        count = append_row(table, everyone, pool, count)
    for i in range(n if n > 1 else 0):
        count = append_row(table, 1 << i, pool, count)
        count = append_row(table, everyone ^ (1 << i), pool, count)
    return count


@kernel
def seed_bounds(lower: Floats, pool: Floats, count: int) -> int:
    """Add a hard row for each finite lower bound."""
    n = len(lower)
    for player in range(n):
        for i in each(n + 1):
            pool[i, count] = 0.0
        pool[player, count], pool[n + 1, count] = 1.0, lower[player]
        count += lower[player] > -np.inf
    return count


@kernel
def magnitudes(pool: Floats, count: int, fixed: Floats) -> tuple[float, float]:
    """Return the largest right-hand side and the largest weight, or 1 for either if it is 0."""
    worth = weight = 0.0
    for j in each(count):
        worth, weight = larger(worth, abs(pool[-1, j])), larger(weight, pool[-2, j])
    for k in range(len(fixed)):
        worth = max(worth, abs(fixed[k, -1]))
    return worth if worth > 0 else 1.0, weight if weight > 0 else 1.0


@kernel
def evict(pool: Floats, pinned: int, count: int, violations: Floats, keep: int) -> int:
    """Drop the slackest rows that are not pinned until `keep` are left, and return that count."""
    while count > max(keep, pinned):
        slackest = pinned
        for j in range(pinned, count):
            slackest = j if violations[j] < violations[slackest] else slackest
        count -= 1
        violations[slackest] = violations[count]
        for i in each(len(pool)):
            pool[i, slackest] = pool[i, count]
    return count


@kernel
def _sift(basis: Basis, pool: Floats, count: int, violations: Floats) -> tuple[int, float]:
    """Do what `optimise` does for a long pool, pricing most of it only now and then.

    The pivots see the rows at the front. Once those hold, the most violated row of each stretch
    of the others moves there.
    """
    stretches = 3 * len(pool)
    front = min(3 * stretches, count)
    while True:
        status, tolerance = optimise(basis, pool, front, violations, np.inf)
        if status != OPTIMAL:
            return status, tolerance
        price(pool, count, basis.point, violations)
        before, length = front, count // stretches + 1
        for start in range(before, count, length):
            worst = start
            for j in range(start, min(start + length, count)):
                worst = j if violations[j] > violations[worst] else worst
            if violations[worst] > tolerance:
                for i in range(len(pool)):
                    pool[i, front], pool[i, worst] = pool[i, worst], pool[i, front]
                front += 1
        if front == before:
            return status, tolerance


@kernel
def solve_compiled(
    table: Table,
    free: Floats,
    memory: Floats,
    fixed: Floats,
    floor: float,
    weight: float,
    pool: Floats,
    pinned: int,
    count: int,
    sift: bool,
    basis: Basis,
    resume: bool,
) -> tuple[int, int, Floats, Floats, Floats]:
    """Solve over the pool and the table's coalitions that some direction in `free` moves.

    With `sift`, which suits a long pool, its rows change places. With `resume`, `basis` is where
    a call on the same program paused, or its optimum with fewer rows, and the dual simplex goes on
    from there.

    Returns the status, the pool's new count, the point, and the binding rows with their duals.
    """
    n = len(pool) - 2
    status = OPTIMAL
    if not resume:
        restart(basis, floor, weight)
    for k in range(0 if resume else len(fixed)):
        if not add_equality(basis, fixed[k], fixed[k, n]):
            status = INFEASIBLE
    has_table = len(table[0]) > 0
    sums = new_sums(free) if has_table else np.empty((0, 0))
    violations = np.empty(pool.shape[1])
    batch, budget, leeway, pivots = n + 2, 1 << max(13, n - 5), 2.0, -1
    for scans in range(_MAX_SCANS):
        if status == OPTIMAL and sift:
            status, tolerance = _sift(basis, pool, count, violations)
        elif status == OPTIMAL:
            status, tolerance = optimise(basis, pool, count, violations, np.inf)
        if status != OPTIMAL or not has_table:
            break
        if basis.role[-1] == pivots:  # the scan and the pool round differently
            leeway *= 2
        pivots = basis.role[-1]
        count = evict(pool, pinned, count, violations, pool.shape[1] - batch)
        before = count
        count = scan(
            table, basis.point, leeway * tolerance, sums, memory, budget, pool, count, batch
        )
        if count == before:
            break
        if leeway * TIGHT > LOOSE or scans == _MAX_SCANS - 1:
            status = FAILED

    duals = checked_duals(basis)
    binding, rows, point = 0, np.empty((n + 1, n + 2)), np.empty(n + 1)
    for i in each(n + 1):
        point[i] = basis.point[i]
    for k in range(len(duals)):
        if duals[k] > 0:
            duals[binding] = duals[k]
            for i in each(n + 2):
                rows[binding, i] = basis.rows[k, i]
            binding += 1
    if binding == 0 and status == OPTIMAL:
        status = FAILED
    return status, count, point, rows[:binding], duals[:binding]
