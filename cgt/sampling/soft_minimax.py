"""The allocation that minimises a soft maximum of the excesses, by Newton's method.

The soft maximum is heat * log Σ exp(excess / heat). As the heat falls, its minimiser tends to the
nucleolus of the rows. Unlike a vertex of their least core, it leaves room for rows not yet seen.
"""

import numpy as np
from scipy import linalg

from ..base.arrays import Floats
from ..base.deadline import Deadline
from ..base.tolerances import ROUNDING

_COOLING = 4
_NEGLIGIBLE = 1e-9  # a row's weight beside the largest
_RIDGE = 1e-7  # keeps a step finite in a direction that no heavy row constrains
_BARRIER = 0.01


def soft_minimax(
    rows: Floats, worths: Floats, x: Floats, heat: float, corner: Floats | None, deadline: Deadline
) -> Floats:
    """Start from `x` and keep its sum. Each payoff stays on the same side of `corner` as their sum.

    The heat starts high and falls in stages, since Newton's steps are no longer than the heat.
    """
    if corner is None:
        return _cooled(rows, worths, x, heat, deadline, bounded=False)
    # Measured from the corner, a payoff keeps its distance from it however small that is.
    surplus = (x - corner).mean()
    if abs(surplus) <= 1e-9 * heat + ROUNDING * abs(corner).mean():
        return x
    shares = ((x - corner) / surplus).clip(min=0) + 1e-3  # off the boundary
    start = surplus * shares / shares.mean()
    return corner + _cooled(rows, worths - rows @ corner, start, heat, deadline, bounded=True)


def _cooled(
    rows: Floats, worths: Floats, x: Floats, heat: float, deadline: Deadline, *, bounded: bool
) -> Floats:
    n = len(x)
    stage = max(heat, np.ptp(np.sort(worths - rows @ x)[-3 * n :]) / _COOLING)
    while True:
        for _ in range(12 if n <= 100 else 3):
            if deadline.passed:
                return x
            room = x / stage if bounded else None
            step, gain = _newton_step(rows, (worths - rows @ x) / stage, room)
            x = x + stage * step
            if gain < 0.01:
                break
        if stage <= heat:
            return x
        stage = max(heat, stage / _COOLING)


def _newton_step(rows: Floats, excesses: Floats, room: Floats | None) -> tuple[Floats, float]:
    """Return a damped step that sums to zero, and what the full step promised. The heat is 1."""
    n, excesses = rows.shape[1], excesses - excesses.max()
    heavy = excesses > np.log(_NEGLIGIBLE)
    weights = np.exp(excesses[heavy]) / np.exp(excesses[heavy]).sum()
    pull = weights @ rows[heavy]
    centred = (rows[heavy] - pull) * np.sqrt(weights)[:, None]
    push = np.zeros(n) if room is None else 1 / room  # of a logarithmic barrier
    pull += _BARRIER / n * push
    # The 1 changes no step that sums to zero, and makes the matrix definite along the sum.
    curvature = centred.T @ centred + 1 + np.diag(_RIDGE + _BARRIER / n * push**2)
    root = linalg.cho_factor(curvature, check_finite=False)
    free, along = linalg.cho_solve(root, np.column_stack([pull, np.ones(n)])).T
    step = free - along * free.sum() / along.sum()
    gain, falls = float(step @ pull), rows @ step

    def objective(length: float) -> float:
        moved, kept = excesses - length * falls, 1 + length * step * push
        if kept.min() <= 0:
            return np.inf
        soft = moved.max() + np.log(np.exp(moved - moved.max()).sum())
        return float(soft - _BARRIER / n * np.log(kept).sum())

    length, before = 1.0, objective(0)
    while gain > 1e-6 and length > 1e-12:
        if objective(length) <= before - 0.2 * length * gain:
            return length * (step - step.mean()), gain
        length /= 3
    return np.zeros(n), 0.0
