"""The point of an epsilon-core that is nearest to a given point."""

from collections.abc import Callable

import numpy as np

from ..base.arrays import Array, Floats
from ..base.deadline import Deadline
from ..base.errors import SolverError
from ..engine.excess.program import Rows
from ..model.allocation import Allocation
from .programs import Problem

_BATCH = 256
_MAX_STEPS = 100_000
_FAR = 1e3  # a reference this many times larger than the answer costs it too many digits
_MOST_ROUNDING = 1e5  # times the tolerance; a row that lacks more has really failed
_ZERO = 1e-10  # in combinations of rows whose largest entry is 1, whatever the scale of the worths


def nearest_point(
    problem: Problem,
    epsilon: float,
    point: Allocation,
    reference: Floats,
    bounds: Rows | None = None,
) -> Allocation:
    """Project `reference` on the points of the epsilon-core that meet the constraints and `bounds`.

    Steps are taken from a `point` of the set, so that the set is never empty by rounding, flat as
    it may be.
    """
    game, sign, inside = problem.game, problem.game.sign, point.values
    hard = bounds or Rows.none(game.n)
    if problem.constraints is not None:
        hard += problem.constraints.rows

    def from_inside(coefficients: Array, worths: Floats) -> Rows:
        return Rows(coefficients, np.minimum(worths - coefficients @ (sign * inside), 0))

    def objections(step: Floats) -> Rows:
        coalitions, _ = problem.largest(inside + sign * step, epsilon, _BATCH)
        return from_inside(coalitions, sign * game.worths(coalitions) - epsilon)

    known, size = from_inside(hard.coefficients, hard.worths), np.abs(inside).sum() + abs(epsilon)
    step = sign * (reference - inside)
    while True:
        reach = np.abs(step).sum()
        step = _project(
            step - step.mean(), known, objections, 1e-15 * (size + reach), problem.deadline
        )
        if reach <= _FAR * (size + np.abs(step).sum()) or not size:
            method = f"{point.method}, then dual active set"
            return Allocation(game.players, inside + sign * step, method)


def _project(
    step: Floats,
    pool: Rows,
    objections: Callable[[Floats], Rows],
    tolerance: float,
    deadline: Deadline | None,
) -> Floats:
    """Project `step`, which sums to 0, on the steps that do so too and that meet every row.

    This is the dual method of Goldfarb and Idnani: a violated row is pushed until it holds, and
    an active row leaves when its multiplier reaches 0. When the pool is clean, `objections`
    supplies more rows.
    """
    active, multipliers = np.ones((1, len(step))), np.array([np.inf])
    levels, given = np.zeros(1), tolerance  # the active rows hold at these levels
    for _ in range(_MAX_STEPS):
        if deadline is not None:
            deadline.check()
        gaps = pool.worths - pool.coefficients @ step
        if gaps.max(initial=0) <= tolerance:
            found = objections(step)
            violated = found.worths - found.coefficients @ step > 2 * tolerance
            if not violated.any():
                return step
            pool += Rows.of(found.matrix[violated])
            continue
        worst, lack, pushed = gaps.argmax(), gaps.max(), 0.0
        row = pool.coefficients[worst]
        while True:
            parts = np.linalg.lstsq(active.T, row)[0]
            direction = row - parts @ active
            reach = direction @ direction
            limits = np.append(
                np.full(len(parts), np.inf), lack / reach if reach > _ZERO**2 else np.inf
            )
            np.divide(multipliers, parts, out=limits[:-1], where=parts > _ZERO)
            first = int(limits.argmin())
            if limits[first] == np.inf:  # the active rows imply this one, up to rounding
                if lack > _MOST_ROUNDING * given:
                    raise SolverError("rounding hides the nearest point: raise epsilon a little")
                tolerance = max(tolerance, 2 * lack)
                break
            length = limits[first]
            if reach > _ZERO**2:
                step, lack = step + length * direction, lack - length * reach
            multipliers, pushed = np.maximum(multipliers - length * parts, 0), pushed + length
            if first == len(parts):
                active, multipliers = np.vstack([active, row]), np.append(multipliers, pushed)
                levels = np.append(levels, pool.worths[worst])
                # Nearly dependent rows would magnify any drift, so meet them all again.
                step = step + np.linalg.lstsq(active, levels - active @ step)[0]
                break
            active, multipliers = np.delete(active, first, axis=0), np.delete(multipliers, first)
            levels = np.delete(levels, first)
    raise SolverError("the search for the nearest point did not settle")
