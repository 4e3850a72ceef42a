"""The priors of the learners that use a regression, and what they then believe of each coalition.

A worth is the sum of effects that coalitions share, and a part of the coalition's own. The priors
differ in which of the two they expect to matter.
"""

import math
from typing import NamedTuple

import numpy as np

from cgt.base import kernel

from .checks import Floats, Ints
from .regression import (
    CONSTANT,
    OWN,
    OWN_GROWING,
    SLOPE,
    Design,
    Fit,
    Layout,
    Prior,
    design_of,
    doubt,
    fit,
    size_in,
    square,
    squared_line,
    trend,
)
from .statistics import Summary, row_of

# Coalitions differ in ways of their own; the same, with worths in [0, 1]; members and pairs explain
# nearly all; the same, among many agents; and ridge regression, whose variances are not fitted.
IRREGULAR, BOUNDED, PAIRWISE, CROWD, RIDGE = range(5)

# The variance of each kind of effect is drawn toward its entry here, times the prior's unit.
_SPREADS = np.array(
    [
        [0.2, 0.1, 0.001, 0.001, 0.0005, 0.02, 0.02, 0.02, 0.12],
        [0.13, 0.1, 0.001, 0.0005, 0.00015, 0.02, 0.02, 0.05, 0.33],
        [0.03, 0.01, 0.0002, 0.09, 0.13, 0.09, 0.13, 0.002, 0.0005],
        [0.1, 0.1, 0.01, 0.3, 0.2, 0.3, 0.3, 0.01, 1e-12],
        [1e-12, 1e-12, 1e-12, 1, 1, 1, 1, 1e-12, 1e-12],
    ]
)
# How many observations each of those entries counts for.
_WEIGHTS = np.array(
    [
        [2.0, 2, 2, 2, 2, 2, 2, 3, 3],
        [12, 12, 12, 12, 12, 2, 2, 3, 3],
        [20, 20, 20, 20, 6, 2, 2, 3, 3],
        [2, 2, 2, 2, 2, 2, 2, 3, 3],
        [1, 1, 1, 1, 1, 1, 1, 1, 1],
    ]
)
# The pairwise prior's log odds, and how fast they fall as worths stray from being in proportion.
_PAIRWISE_ODDS, _STRAYING = 2.0, 4.0
_BOUNDED_UNIT = 1 / 3  # the mean square of a uniform draw from [0, 1]
_HEADROOM = 3.0  # the unit is at most so many observed mean squares, in case the range is loose
_NOISE, _NOISE_WEIGHT = np.array([0.35, 0.35, 0.175, 0.5, 0]), 0.5
_POOLING = 1.2  # observations' worth of pooled noise variance behind each coalition's own
_PROPORTIONAL = 0.4  # the irregular line's centre, from flat (0) to proportional to the size (1)
_MAX_ROUNDS = 10
_ROWS_AT_ONCE = 1024


class Posterior(NamedTuple):
    """What is believed of several games, a row each."""

    means: Floats
    own: Floats  # the variance of each coalition's own part
    shared: Floats  # the variance of the effects that it shares
    evidence: Floats  # the prior's log probability, up to a constant, as a column


def posterior(summary: Summary, staleness: Floats, priors: Ints, layout: Layout) -> Posterior:
    """Fit each game with the prior that `priors` names.

    `staleness` adds to the variance of each sample mean, in units of a typical squared worth.
    """
    answer, evidence = np.zeros((3, *summary.means.shape)), np.zeros(len(priors))
    _fit_all(tuple(summary), staleness, priors, layout, answer, evidence)
    return Posterior(answer[0], answer[1], answer[2], evidence[:, None])


@kernel
def _fit_all(
    summary: Summary,
    staleness: Floats,
    priors: Ints,
    layout: Layout,
    answer: Floats,
    evidence: Floats,
) -> None:
    for game in range(len(priors)):
        counts, means, variances, _ = row_of(summary, game)
        which, seen = priors[game], np.flatnonzero(counts)
        counts, means, variances = counts[seen], means[seen], variances[seen]
        design = design_of(layout, seen)
        prior, unit = _prior(which, counts, means, variances, design, layout.positions.shape[1])
        if which == RIDGE:
            noise, rounds = 1 / counts, 0
        else:
            noise = _noise(counts, variances, _NOISE[which] * unit) + staleness[game][seen] * unit
            # More data move further from the prior.
            rounds = min((1 if which == PAIRWISE else 2) + len(seen) // 20, _MAX_ROUNDS)
        found, evidence[game] = fit(layout, design, means, noise, prior, rounds)
        if which == PAIRWISE:
            evidence[game] += _PAIRWISE_ODDS + _STRAYING * math.log(prior.unit / unit)
        _predict(layout, found, prior.unit, seen, means, noise, answer, game)


@kernel
def _predict(
    layout: Layout,
    found: Fit,
    unit: float,
    seen: Ints,
    means: Floats,
    noise: Floats,
    answer: Floats,
    game: int,
) -> None:
    """Give every coalition its shared effects, and an observed one its own part too."""
    count = len(layout.positions)
    for first in range(1, count, _ROWS_AT_ONCE):
        design = design_of(layout, np.arange(first, min(first + _ROWS_AT_ONCE, count)))
        for row in range(len(design[0]) - 1):
            growing = squared_line(size_in(design, row), found) / unit
            answer[0, game, first + row] = trend(design, row, found.weights)
            answer[1, game, first + row] = found.spread[OWN] + found.spread[OWN_GROWING] * growing
            answer[2, game, first + row] = doubt(design, row, found.variances, found.covariance)
    for k in range(len(seen)):
        s = seen[k]
        trust = answer[1, game, s] / (answer[1, game, s] + noise[k])
        answer[0, game, s] += trust * (means[k] - answer[0, game, s])
        answer[1, game, s] *= 1 - trust
        answer[2, game, s] = square(1 - trust) * found.doubts[k]


@kernel
def _prior(
    which: int, counts: Ints, means: Floats, variances: Floats, design: Design, largest: int
) -> tuple[Prior, float]:
    """Take a prior's line and unit from the observations. Return also the noise's unit."""
    unit = total = heads = squared_size = 0.0
    for k in range(len(means)):
        size, weight = size_in(design, k), counts[k] if which == RIDGE else 1
        unit += (square(means[k]) + variances[k]) / len(means)
        total, heads = total + weight * means[k], heads + weight * size
        squared_size += size * size / len(means)
    unit, a_head = unit if unit > 1e-280 else 1.0, total / max(heads, 1.0)
    spread, weights = _SPREADS[which].copy(), _WEIGHTS[which].copy()
    if which == IRREGULAR:
        constant = (1 - _PROPORTIONAL) * total / max(len(means), 1)
        return Prior(unit, constant, _PROPORTIONAL * a_head, spread * unit, weights), unit
    if which == BOUNDED:  # worths rise from the middle of [0, 1] to its top, as coalitions grow
        unit = min(_BOUNDED_UNIT, _HEADROOM * unit)
        spread[CONSTANT], spread[SLOPE] = (
            spread[CONSTANT] / unit,
            spread[SLOPE] / (unit * largest * largest),
        )
        return Prior(unit, 0.5, 0.5 / largest, spread * unit, weights), unit
    if which == RIDGE:
        return Prior(1e12 * unit, 0.0, a_head, spread, weights), 1.0
    unit /= max(squared_size, 1.0)
    scale = max(square(a_head), 1e-3 * unit)
    if which == CROWD:  # there are enough agents to see how far worths scatter about the line
        scatter = 0.0
        for k in range(len(means)):
            scatter += (square(means[k] - a_head * size_in(design, k)) + variances[k]) / heads
        unit = scale = scatter if scatter > 1e-12 * unit else unit
    return Prior(scale, 0.0, a_head, spread * scale, weights), unit


@kernel
def _noise(counts: Ints, variances: Floats, expected: float) -> Floats:
    """Return the variance of each sample mean."""
    squares = repeats = 0.0
    for k in range(len(counts)):
        # A coalition that formed often says no more about the others' noise than a few do.
        squares += counts[k] * variances[k] / (counts[k] + 2)
        repeats += (counts[k] - 1) / (counts[k] + 2)
    pooled = (squares + _NOISE_WEIGHT * expected) / (repeats + _NOISE_WEIGHT)
    return (counts * variances + _POOLING * pooled) / (counts - 1 + _POOLING) / counts
