"""A Bayesian regression of worths on a coalition's members, refitted at every step.

A worth is the sum of shared effects (a constant, a slope times the size, an effect of that size,
one of each member, one of each pair of members) and a part of the coalition's own. Each kind of
effect is normal, with a variance that is fitted by marginal likelihood.
"""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cgt.base import each, kernel

from .checks import Bools, Floats, Ints
from .coalitions import members
from .statistics import Summary, row_of

Design = tuple[Ints, Ints, Floats]  # compressed rows: where each starts, its columns, their loads

# The variances are drawn toward these, in units of the observations' mean square. In order: the
# five shared effects; then the own part's, which is a constant plus a multiple of the squared line.
_PRIOR = np.array([0.2, 0.1, 0.001, 0.001, 0.0005, 0.02, 0.12])
_PRIOR_WEIGHT = np.array([2.0, 2, 2, 2, 2, 3, 3])  # in observations
# The same for worths known to lie in [0, 1]. The line's two are in units of that range.
_BOUNDED_PRIOR = np.array([0.13, 0.1, 0.001, 0.0005, 0.00015, 0.05, 0.33])
_BOUNDED_WEIGHT = np.array([12.0, 12, 12, 12, 12, 3, 3])
_BOUNDED_UNIT = 1 / 3  # the mean square of a uniform draw from [0, 1]
_HEADROOM = 3.0  # the unit is at most so many observed mean squares, in case the range is loose
_SLOPE, _OWN, _OWN_GROWING = 1, 5, 6
_NOISE, _NOISE_WEIGHT = 0.35, 0.5
_POOLING = 1.2  # observations' worth of pooled noise variance behind each coalition's own
_PROPORTIONAL = 0.4  # the line's centre, from flat (0) to proportional to the size (1)
_MAX_ROUNDS = 10


class Prior(NamedTuple):
    """What is believed of one game before the fit."""

    unit: float  # a typical squared worth
    constant: float
    slope: float
    spread: Floats  # the variance of each kind of effect
    weight: Floats  # how many observations each of those variances counts for


def posterior(summary: Summary, staleness: Floats, bounded: Bools) -> tuple[Floats, Floats, Floats]:
    """Return each coalition's posterior mean, and the own and shared parts of its variance.

    `staleness` adds to the variance of each sample mean, in units of a typical squared worth.
    `bounded` marks the games whose worths are known to lie in [0, 1].
    """
    design, kinds = _features(summary.counts.shape[1].bit_length() - 1)
    answer = np.zeros((3, *summary.means.shape))
    _fit_all(tuple(summary), staleness, bounded, design, kinds, _MAX_ROUNDS, answer)
    return answer[0], answer[1], answer[2]


@cache
def _features(n: int) -> tuple[Design, Ints]:
    """Return the design matrix, and the kind of effect of each column."""
    rows = members(n)
    sizes = rows.sum(axis=1, keepdims=True)
    first, second = np.array(list(combinations(range(n), 2)), dtype=np.int64).reshape(-1, 2).T
    of_size = sizes * (sizes == np.arange(1, n + 1))
    parts = sizes > 0, sizes, of_size, rows, rows[:, first] & rows[:, second]
    matrix = np.hstack(parts).astype(np.float64)
    row, columns = np.nonzero(matrix)
    starts = np.searchsorted(row, np.arange(len(rows) + 1))
    kinds = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    return (starts, columns.copy(), matrix[row, columns]), kinds


@kernel
def _fit_all(
    summary: Summary,
    staleness: Floats,
    bounded: Bools,
    design: Design,
    kinds: Ints,
    most_rounds: int,
    answer: Floats,
) -> None:
    for game in range(len(bounded)):
        counts, means, variances, _ = row_of(summary, game)
        seen = np.flatnonzero(counts)
        prior = _empirical_prior(seen, means, variances, design)
        if bounded[game]:
            prior = _bounded_prior(_size(len(counts) - 1, design), prior.unit)
        noise = _noise(seen, counts, variances, staleness[game], prior.unit)
        rounds = min(2 + len(seen) // 20, most_rounds)  # more data move further from the prior
        weights, covariance, spread = _fit(seen, means, noise, prior, design, kinds, rounds)
        for s in range(1, len(noise)):
            trend, doubt = _predict(s, design, weights, covariance)
            growing = _squared_line(_size(s, design), weights, covariance) / prior.unit
            own = spread[_OWN] + spread[_OWN_GROWING] * growing
            trust = own / (own + noise[s])
            answer[0, game, s] = trend + trust * (means[s] - trend)
            answer[1, game, s] = (1 - trust) * own
            answer[2, game, s] = _square(1 - trust) * max(doubt, 0.0)


@kernel
def _empirical_prior(seen: Ints, means: Floats, variances: Floats, design: Design) -> Prior:
    """Take the unit and the line from the observations."""
    unit = total = heads = 0.0
    for s in seen:
        unit += (_square(means[s]) + variances[s]) / len(seen)
        total, heads = total + means[s], heads + _size(s, design)
    unit = unit if unit > 1e-280 else 1.0
    constant = (1 - _PROPORTIONAL) * total / max(len(seen), 1)
    slope = _PROPORTIONAL * total / max(heads, 1.0)
    return Prior(unit, constant, slope, _PRIOR * unit, _PRIOR_WEIGHT.copy())


@kernel
def _bounded_prior(n: float, mean_square: float) -> Prior:
    """Expect worths to rise from the middle of [0, 1] to its top, as coalitions grow."""
    unit = min(_BOUNDED_UNIT, _HEADROOM * mean_square)
    spread = _BOUNDED_PRIOR * unit
    spread[0], spread[_SLOPE] = _BOUNDED_PRIOR[0], _BOUNDED_PRIOR[_SLOPE] / (n * n)
    return Prior(unit, 0.5, 0.5 / n, spread, _BOUNDED_WEIGHT.copy())


@kernel
def _noise(seen: Ints, counts: Ints, variances: Floats, staleness: Floats, unit: float) -> Floats:
    """Return the variance of each sample mean, around the coalition's present worth."""
    squares = repeats = 0.0
    for s in seen:
        # A coalition that formed often says no more about the others' noise than a few do.
        squares += counts[s] * variances[s] / (counts[s] + 2)
        repeats += (counts[s] - 1) / (counts[s] + 2)
    pooled = (squares + _NOISE_WEIGHT * _NOISE * unit) / (repeats + _NOISE_WEIGHT)
    noise = np.full(len(counts), np.inf)
    for s in seen:
        variance = (counts[s] * variances[s] + _POOLING * pooled) / (counts[s] - 1 + _POOLING)
        noise[s] = variance / counts[s] + staleness[s] * unit
    return noise


@kernel
def _fit(
    seen: Ints, means: Floats, noise: Floats, prior: Prior, design: Design, kinds: Ints, rounds: int
) -> tuple[Floats, Floats, Floats]:
    """Return the shared effects' posterior mean and covariance, and the fitted variances."""
    starts, columns, loads = design
    width, unit, spread = len(kinds), prior.unit, prior.spread
    centre, pull, covariance = np.zeros(width), np.empty(width), np.zeros((width, width))
    centre[0], centre[_SLOPE] = prior.constant, prior.slope
    weights, growing, precision = centre.copy(), np.empty(len(means)), np.empty(len(means))

    for round_ in range(rounds + 1):
        for s in seen:
            growing[s] = _squared_line(_size(s, design), weights, covariance) / unit
            precision[s] = 1 / (spread[_OWN] + spread[_OWN_GROWING] * growing[s] + noise[s])
        covariance.fill(0.0)
        for a in range(width):
            covariance[a, a], pull[a] = 1 / spread[kinds[a]], centre[a] / spread[kinds[a]]
        for s in seen:
            for i in range(starts[s], starts[s + 1]):
                pull[columns[i]] += precision[s] * loads[i] * means[s]
                for j in range(starts[s], i + 1):
                    covariance[columns[i], columns[j]] += precision[s] * loads[i] * loads[j]
        _invert(covariance)
        weights.fill(0.0)
        for b in range(width):
            for a in each(width):
                weights[a] += covariance[b, a] * pull[b]
        if round_ == rounds:
            break

        # MacKay's fixed point: a variance is the squared size of its effects, over how many of
        # them the data determine.
        fitted, determined = prior.weight * prior.spread, prior.weight.copy()
        for a in range(width):
            fitted[kinds[a]] += _square(weights[a] - centre[a])
            determined[kinds[a]] += 1 - covariance[a, a] / spread[kinds[a]]
        for s in seen:
            trend, doubt = _predict(s, design, weights, covariance)
            for kind, load in ((_OWN, 1.0), (_OWN_GROWING, growing[s])):
                share = spread[kind] * precision[s]
                fitted[kind] += load * _square(share * (means[s] - trend))
                determined[kind] += load * share * (1 - doubt * precision[s])
        spread = fitted / determined
    return weights, covariance, spread


@kernel(inline=True)
def _square(x: float) -> float:
    return x * x


@kernel(inline=True)
def _size(s: int, design: Design) -> float:
    return design[2][design[0][s] + 1]


@kernel(inline=True)
def _squared_line(size: float, weights: Floats, covariance: Floats) -> float:
    """Return the expected square of the constant plus the slope times `size`."""
    doubt = covariance[0, 0] + size * (2 * covariance[0, 1] + size * covariance[1, 1])
    return _square(weights[0] + size * weights[1]) + doubt


@kernel
def _predict(s: int, design: Design, weights: Floats, covariance: Floats) -> tuple[float, float]:
    """Return the mean and the variance of the shared effects in coalition `s`."""
    starts, columns, loads = design
    mean = variance = 0.0
    for i in range(starts[s], starts[s + 1]):
        a, below = columns[i], 0.0
        for j in range(starts[s], i):
            below += covariance[a, columns[j]] * loads[j]
        mean += weights[a] * loads[i]
        variance += loads[i] * (2 * below + covariance[a, a] * loads[i])
    return mean, variance


@kernel
def _invert(matrix: Floats) -> None:
    """Invert a positive definite matrix, given by its lower triangle, in place.

    LAPACK's rounding depends on its number of threads, and so on the number of workers.
    """
    width = len(matrix)
    for a in range(width):
        for b in each(a):
            matrix[b, a] = matrix[a, b]
    row = np.empty(width)
    for k in range(width):
        scale = 1 / matrix[k, k]
        matrix[k, k] = 1
        for b in each(width):
            row[b] = matrix[k, b] * scale
        for a in range(width):
            factor = matrix[a, k]
            matrix[a, k] = 0
            for b in each(width):
                matrix[a, b] -= factor * row[b]
        for b in each(width):
            matrix[k, b] = row[b]
