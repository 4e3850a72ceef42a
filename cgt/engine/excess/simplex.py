"""A dual simplex for the excess program, as kernels that other kernels can call.

With d = n + 1 unknowns z = (x, epsilon), a row is d coefficients and a right-hand side. A *pool*
holds candidate rows as its columns, shape ``(d + 1, capacity)``. A `Basis` holds d active rows.

To solve: `new_basis` once; then `restart`, `add_equality` for each equality, and `optimise`.
Add rows to the pool and call `optimise` again to go on from the same basis.

The basis matrix does not depend on the worths, so their scale only enters through tolerances,
and those are relative to the size of the current solution.
"""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.kernels import each, kernel, larger

OPTIMAL, CUT_OFF, INFEASIBLE, FAILED, PAUSED = 0, 1, 2, 3, 4
FREE, EQUALITY, INEQUALITY = 0, 1, 2

TIGHT = 1e-15  # a violation, relative to the solution's size, that is only rounding
LOOSE = 1e-11  # the same before the point has been polished
POSITIVE_DUAL = 1e-9  # relative to the largest
_PIVOT = 1e-9
_REFACTOR_EVERY = 80
_FEWEST_PIVOTS = 8  # in a call, so that polishing alone cannot use it up
_WORK_A_CALL = 2**28  # multiplications, after which the caller may look at its clock


class Basis(NamedTuple):
    """The active rows, and the point at which they all hold with equality.

    Attributes
    ----------
    rows
        ``(d, d + 1)``: the active rows.
    inverse
        ``(d, d)``: ``inverse[k]`` is the direction that raises row k by one and keeps the others.
        Its last entry is the dual of row k.
    role
        FREE for a placeholder that pins one unknown until a real row replaces it, EQUALITY or
        INEQUALITY. One more entry counts the pivots.
    point
        x, then epsilon.
    scratch
        ``(3, d + 1)``: the entering row, that row in terms of the basis, and the perturbed duals.
        The last entry keeps the count of fine pivots during a pause.
    """

    rows: Floats
    inverse: Floats
    role: Ints
    point: Floats
    scratch: Floats


@kernel
def new_basis(n: int) -> Basis:
    """Allocate a basis for n players."""
    d = n + 1
    role = np.zeros(d + 1, np.int64)
    return Basis(np.zeros((d, d + 1)), np.zeros((d, d)), role, np.zeros(d), np.zeros((3, d + 1)))


@kernel
def restart(basis: Basis, floor: float, weight: float) -> None:
    """Start from x = 0 and epsilon = `floor`, a lower bound that makes the basis dual feasible.

    `weight` is the order of magnitude of the rows' weights.
    """
    rows, inverse, role, point, scratch = basis
    n = len(point) - 1
    for k in range(n + 1):
        for i in each(n + 1):
            rows[k, i] = inverse[k, i] = 0.0
        rows[k, k] = inverse[k, k] = 1.0
        rows[k, n + 1] = point[k] = 0.0
        role[k] = FREE
        scratch[2, k] = 1.0
    rows[n, n], rows[n, n + 1], inverse[n, n] = weight, weight * floor, 1 / weight
    role[n], role[n + 1] = INEQUALITY, 0
    point[n], scratch[2, n + 1] = floor, 0.0


@kernel
def express(directions: Floats, row: Floats, products: Floats) -> None:
    """Fill `products` with each direction's product with `row`."""
    for k in each(directions.shape[0]):
        products[k] = 0.0
    for i in range(directions.shape[1]):
        factor = row[i]
        if factor != 0:
            for k in each(directions.shape[0]):
                products[k] += directions[k, i] * factor


@kernel
def eliminate(directions: Floats, products: Floats, chosen: int, pivot: Floats) -> None:
    """Scale the chosen direction's product to 1, and use it to clear the others' products."""
    factor = 1 / products[chosen]
    for i in each(directions.shape[1]):
        pivot[i] = directions[chosen, i] * factor
    for k in range(directions.shape[0]):
        product = products[k]
        if abs(product) > 1e-30:
            for i in each(directions.shape[1]):
                directions[k, i] -= product * pivot[i]
    for i in each(directions.shape[1]):
        directions[chosen, i] = pivot[i]


@kernel
def _leaving_row(inverse: Floats, role: Ints, scratch: Floats, is_equality: bool) -> int:
    """Choose the row that leaves, keeping every dual non-negative; -1 if there is none.

    Ties are broken by a second, randomly perturbed dual solution. Its objective rises with every
    degenerate pivot, so no basis comes back.
    """
    n = len(inverse) - 1
    leaving, largest, largest_dual = -1, _PIVOT, 0.0
    for k in range(n + 1):
        if role[k] == FREE and abs(scratch[1, k]) > largest:
            leaving, largest = k, abs(scratch[1, k])
        elif role[k] == INEQUALITY:
            largest_dual = max(largest_dual, inverse[k, n])
    degenerate, step = False, np.inf
    if leaving < 0 and not is_equality:
        for k in range(n + 1):
            if role[k] == INEQUALITY and scratch[1, k] > _PIVOT:
                is_zero = inverse[k, n] <= 1e-13 * largest_dual
                ratio = (scratch[2, k] if is_zero else inverse[k, n]) / scratch[1, k]
                if is_zero > degenerate or (is_zero == degenerate and ratio < step):
                    leaving, degenerate, step = k, is_zero, ratio
    for k in range(n + 1):
        if degenerate:
            scratch[2, k] = step if k == leaving else scratch[2, k] - step * scratch[1, k]
        else:
            scratch[2, k] = 1 + ((k + role[n + 1]) ** 2 * 40503 & 65535) / 65536
    return leaving


@kernel
def _enter(basis: Basis, is_equality: bool) -> bool:
    """Bring the row in ``scratch[0]`` into the basis, and say whether that was possible."""
    rows, inverse, role, point, scratch = basis
    d = len(point)
    row, products = scratch[0], scratch[1]
    express(inverse, row, products)
    leaving = _leaving_row(inverse, role, scratch, is_equality)
    if leaving < 0:
        return False
    violation = rows[leaving, d] = row[d]
    for i in range(d):
        rows[leaving, i] = row[i]
        violation -= row[i] * point[i]
    eliminate(inverse, products, leaving, row)
    for i in each(d):
        point[i] += violation * row[i]
    role[leaving] = EQUALITY if is_equality else INEQUALITY
    role[d] += 1
    return True


@kernel
def add_equality(basis: Basis, coefficients: Floats, total: float) -> bool:
    """Impose ``coefficients @ x == total`` before optimising. False: it contradicts the others."""
    n = len(basis.point) - 1
    gap, size = total, abs(total)
    for i in range(n):
        basis.scratch[0, i] = coefficients[i]
        gap -= coefficients[i] * basis.point[i]
        size += abs(basis.point[i])
    basis.scratch[0, n], basis.scratch[0, n + 1] = 0.0, total
    return _enter(basis, True) or abs(gap) <= LOOSE * size


@kernel
def _refactor(basis: Basis) -> None:
    """Invert the basis afresh, which clears the rounding that updates have gathered."""
    rows, inverse, _, _, scratch = basis
    d = len(inverse)
    for k in range(d):
        for i in each(d):
            inverse[k, i] = 0.0
        inverse[k, k] = 1.0
    products = scratch[1]
    for k in range(d):
        express(inverse, rows[k], products)
        best = k
        for j in range(k, d):
            if abs(products[j]) > abs(products[best]):
                best = j
        products[k], products[best] = products[best], products[k]
        for i in range(d):
            inverse[k, i], inverse[best, i] = inverse[best, i], inverse[k, i]
        if products[k] != 0:  # else the basis is singular, and the final check fails
            eliminate(inverse, products, k, scratch[0])


@kernel
def _polish(rows: Floats, inverse: Floats, point: Floats, residuals: Floats) -> float:
    """Recompute the point to the last digit, and return its size; infinity if that fails.

    The residuals are summed with their rounding errors carried, so that one correction removes
    the error of the inverse.
    """
    d = len(point)
    size = 0.0
    for k in range(d):
        point[k] = 0.0
        residuals[k] = rows[k, d]
        size = max(size, abs(rows[k, d]))
    for corrections in range(4):
        norm = 0.0
        for k in range(d):
            for i in each(d):
                point[i] += residuals[k] * inverse[k, i]
        for i in range(d - 1):
            norm += abs(point[i])
        worst = 0.0
        for k in each(d):
            total, lost = rows[k, d], 0.0
            for i in range(d):
                term = -rows[k, i] * point[i]
                summed = total + term
                kept = summed - total
                lost += (total - (summed - kept)) + (term - kept)
                total = summed
                size = larger(size, abs(term))
            residuals[k] = total + lost
            worst = larger(worst, abs(residuals[k]))
        if worst <= (0.2 * TIGHT * (size + norm) if corrections else 0.0):
            return size + norm
    return size + norm if worst <= 100 * TIGHT * (size + norm) else np.inf


@kernel
def price(pool: Floats, count: int, point: Floats, violations: Floats) -> int:
    """Fill in how far each row of the pool is violated, and return the worst row; -1 if none."""
    d = len(point)
    for j in each(count):
        violations[j] = pool[d, j]
    for i in range(0, d - 1, 2):
        first, second = point[i], point[i + 1]
        for j in each(count):
            violations[j] -= first * pool[i, j] + second * pool[i + 1, j]
    last = point[d - 1] if d % 2 else 0.0
    largest = 0.0
    for j in each(count):
        violation = violations[j] - last * pool[d - 1, j]
        violations[j] = violation
        largest = larger(largest, violation)
    if largest > 0:
        for j in range(count):
            if violations[j] == largest:
                return j
    return -1


@kernel
def optimise(
    basis: Basis, pool: Floats, count: int, violations: Floats, cutoff: float
) -> tuple[int, float]:
    """Pivot until the first `count` rows of the pool hold, or epsilon passes `cutoff`.

    Epsilon never falls, so at CUT_OFF it is a lower bound on the optimum. `violations` is work
    space, as long as the pool. After PAUSED, which only a large program returns, call it again.

    Returns the status, and the violation that counted as rounding.
    """
    rows, inverse, role, point, scratch = basis
    d = len(point)
    size, polished, fine_pivots = 0.0, False, int(scratch[2, d])
    tight, scratch[2, d] = min(TIGHT * (1 << min(fine_pivots // (4 * d), 20)), LOOSE), 0.0
    for pivots in range(2000 + 100 * d * d):
        if pivots > _FEWEST_PIVOTS and pivots * d * (2 * d + count) > _WORK_A_CALL:
            scratch[2, d] = fine_pivots
            return PAUSED, 0.0
        if not polished:
            norm = 0.0
            for i in range(d - 1):
                norm += abs(point[i])
            size = max(size, norm)
        worst = price(pool, count, point, violations)
        violation = violations[worst] if worst >= 0 else 0.0
        if violation > (tight if polished else LOOSE) * size:
            for i in each(d + 1):
                scratch[0, i] = pool[i, worst]
            if _enter(basis, False):
                if role[d] % max(_REFACTOR_EVERY, d) == 0:  # it costs as much as d pivots
                    _refactor(basis)
                if point[d - 1] > cutoff + LOOSE * size:
                    return CUT_OFF, 0.0
                if violation > LOOSE * size:
                    size, polished = max(size, violation), False
                    continue
                fine_pivots += 1
                if fine_pivots % (4 * d) == 0:  # chasing rounding errors
                    tight = min(2 * tight, LOOSE)
            elif polished:
                if violation > LOOSE * size:
                    return INFEASIBLE, 0.0
                tight = 2 * violation / size  # hard rows that only rounding sets apart
                continue
        elif polished:
            return OPTIMAL, tight * size
        size, polished = _polish(rows, inverse, point, scratch[1]), True
        if size == np.inf:
            break
    return FAILED, 0.0


@kernel
def checked_duals(basis: Basis) -> Floats:
    """Return the active inequalities' duals, zero where not clearly positive; empty if unsound.

    The duals are checked against the rows themselves, not the updated inverse. Together with a
    feasible point, they prove the optimum.
    """
    rows, inverse, role, _, scratch = basis
    n = len(inverse) - 1
    duals = np.empty(n + 1)
    largest = 0.0
    for i in range(n + 1):
        scratch[0, i] = 1.0 if i == n else 0.0
        for k in range(n + 1):
            scratch[0, i] -= inverse[k, n] * rows[k, i]
        if role[i] == INEQUALITY:
            largest = max(largest, inverse[i, n])
    express(inverse, scratch[0], scratch[1])
    noise = POSITIVE_DUAL * largest
    for k in range(n + 1):
        dual = inverse[k, n] + scratch[1, k]
        wrong_sign = dual < -0.01 * noise or (role[k] == FREE and dual > 0.01 * noise)
        if not abs(scratch[1, k]) < noise or (wrong_sign and role[k] != EQUALITY):
            return np.empty(0)
        duals[k] = dual if role[k] == INEQUALITY and dual > noise else 0.0
    return duals
