"""Linear regression of worths on a coalition's size, members, pairs and their features.

Each kind of effect is normal, with a variance that is fitted by marginal likelihood. With few
effects the posterior is exact. With many, its mean comes from conjugate gradients, and its
variances from Gaussian belief propagation.
"""

import math
from typing import NamedTuple

import numpy as np

from cgt.base import each, kernel

from .checks import Floats, Ints
from .coalitions import Coalitions

# The kinds of effect. A coalition's own part has a variance that is a constant plus a multiple of
# the squared line.
CONSTANT, SLOPE, SIZE, MEMBER, PAIR, MEMBER_FEATURE, PAIR_FEATURE, OWN, OWN_GROWING = range(9)

_ACCURACY, _MAX_ITERATIONS = 1e-10, 500  # of conjugate gradients, on the squared residual

Design = tuple[Ints, Ints, Floats]  # compressed rows: where each starts, its effects, their loads


class Layout(NamedTuple):
    """The coalitions, and the effects that explain their worths."""

    columns: Ints  # 0, 1, 2, ..., since np.arange is slow to compile
    positions: Ints
    traits: Floats  # a row for each agent: a constant and its features, or nothing
    kinds: Ints  # of each effect
    firsts: Ints  # the first effect of each kind


class Prior(NamedTuple):
    """What is believed of one game before the fit."""

    unit: float  # a typical squared worth
    constant: float
    slope: float
    spread: Floats  # the variance of each kind of effect
    weight: Floats  # how many observations each of those variances counts for


class Fit(NamedTuple):
    """The posterior of the effects that coalitions share."""

    weights: Floats
    variances: Floats
    covariance: Floats  # empty if only the variances are known
    doubts: Floats  # the variance of their sum in each observed coalition
    spread: Floats


def layout_of(coalitions: Coalitions, features: Floats | None = None) -> Layout:
    """List the effects. A pair's are a bilinear form of its members' traits, and one of its own."""
    n, largest = coalitions.n, coalitions.positions.shape[1]
    d = 0 if features is None else features.shape[1]
    traits = np.empty((n, 0)) if features is None else np.c_[np.ones(n), features] / (d + 1) ** 0.5
    counts = [1, 1, largest, n, math.comb(n, 2), d, math.comb(traits.shape[1] + 1, 2)]
    kinds = np.repeat(np.arange(len(counts)), counts)
    columns, firsts = np.arange(len(coalitions)), np.cumsum([0, *counts])
    return Layout(columns, coalitions.positions, np.ascontiguousarray(traits), kinds, firsts)


@kernel
def design_of(layout: Layout, columns: Ints) -> Design:
    """Return the rows of the design matrix for some coalitions."""
    _, positions, traits, _, firsts = layout
    n, d = traits.shape
    room = len(columns) * (3 + firsts[-1] - firsts[MEMBER_FEATURE])
    for s in columns:
        for k in range(positions.shape[1]):
            room += k + 1 if positions[s, k] >= 0 else 0
    starts, effects = np.empty(len(columns) + 1, np.int64), np.empty(room, np.int64)
    loads, totals, starts[0], at = np.empty(room), np.empty(d), 0, 0
    for i in each(room):
        loads[i] = 1.0
    for row in range(len(columns)):
        team, size = positions[columns[row]], 0
        while size < len(team) and team[size] >= 0:
            size += 1
        effects[at], effects[at + 1], effects[at + 2] = CONSTANT, SLOPE, firsts[SIZE] + size - 1
        loads[at + 1] = loads[at + 2] = size
        at += 3
        for j in range(size):
            effects[at], at = firsts[MEMBER] + team[j], at + 1
        for j in range(size):
            before = firsts[PAIR] + team[j] * (2 * n - 3 - team[j]) // 2 - 1
            for k in range(j + 1, size):
                effects[at], at = before + team[k], at + 1
        for a in range(d):
            totals[a] = 0.0
            for j in range(size):
                totals[a] += traits[team[j], a]
            if a:
                effects[at], loads[at], at = firsts[MEMBER_FEATURE] + a - 1, totals[a], at + 1
        effect = firsts[PAIR_FEATURE]
        for a in range(d):
            for b in range(a + 1):
                effects[at], loads[at] = effect, totals[a] * totals[b]
                for j in range(size):
                    loads[at] -= traits[team[j], a] * traits[team[j], b]
                effect, at = effect + 1, at + 1
        starts[row + 1] = at
    return starts, effects, loads


@kernel
def fit(
    layout: Layout,
    design: Design,
    means: Floats,
    noise: Floats,
    prior: Prior,
    rounds: int,
    sweeps: int | None,
) -> tuple[Fit, float]:
    """Regress sample means with some noise variances, and refit the variances `rounds` times.

    Each round makes `sweeps` sweeps of belief propagation. With None the posterior is exact, the
    approximate solvers are not compiled, and the second result is the log marginal likelihood, up
    to a constant.
    """
    kinds, spread = layout.kinds, prior.spread.copy()
    width, count = len(kinds), len(means)
    centre, covariance = np.zeros(width), np.zeros((width, width) if sweeps is None else (0, 0))
    centre[CONSTANT], centre[SLOPE] = prior.constant, prior.slope
    found = Fit(centre.copy(), np.zeros(width), covariance, np.zeros(count), spread)
    growing, precision, messages = np.empty(count), np.empty(count), np.zeros(len(design[1]))
    stiffness, cost = np.empty(width), 0.0

    for round_ in range(rounds + 1):
        for k in range(count):
            growing[k] = squared_line(size_in(design, k), found) / prior.unit
            precision[k] = 1 / (spread[OWN] + spread[OWN_GROWING] * growing[k] + noise[k])
        for a in range(width):
            stiffness[a] = 1 / spread[kinds[a]]
        if sweeps is None:
            cost = _solve_exactly(design, means, precision, centre, stiffness, found)
        else:
            _descend(design, means, precision, centre, stiffness, found.weights)
            _propagate(design, precision, stiffness, messages, found, sweeps)
        if round_ == rounds:
            break

        # MacKay's fixed point: a variance is the squared size of its effects, over how many of
        # them the data determine.
        fitted, determined = prior.spread.copy(), prior.weight.copy()
        for kind in range(len(spread)):
            fitted[kind] *= determined[kind]
        for a in range(width):
            fitted[kinds[a]] += square(found.weights[a] - centre[a])
            determined[kinds[a]] += 1 - found.variances[a] * stiffness[a]
        for k in range(count):
            residual = means[k] - trend(design, k, found.weights)
            for kind, load in ((OWN, 1.0), (OWN_GROWING, growing[k])):
                share = spread[kind] * precision[k]
                fitted[kind] += load * square(share * residual)
                determined[kind] += load * share * (1 - found.doubts[k] * precision[k])
        for kind in range(len(spread)):
            spread[kind] = fitted[kind] / determined[kind]

    for kind in range(len(spread)):
        ratio = prior.spread[kind] / spread[kind]
        cost += prior.weight[kind] * (ratio - 1 - math.log(ratio))
    for a in range(width):
        cost += stiffness[a] * square(found.weights[a] - centre[a])
    for k in range(count):
        residual = means[k] - trend(design, k, found.weights)
        cost += precision[k] * square(residual) - math.log(precision[k])
    return found, -cost / 2


@kernel
def square(x: float) -> float:
    """Multiply a number by itself, to the same digits in Python and compiled."""
    return x * x


@kernel
def size_in(design: Design, row: int) -> float:
    """Return the size of a row's coalition."""
    return design[2][design[0][row] + 1]


@kernel
def squared_line(size: float, found: Fit) -> float:
    """Return the expected square of the constant plus the slope times `size`."""
    both = found.covariance[CONSTANT, SLOPE] if len(found.covariance) else 0.0
    spread = found.variances[CONSTANT] + size * (2 * both + size * found.variances[SLOPE])
    return square(found.weights[CONSTANT] + size * found.weights[SLOPE]) + spread


@kernel
def trend(design: Design, row: int, weights: Floats) -> float:
    """Return the sum of a row's effects."""
    starts, effects, loads = design
    total = 0.0
    for i in range(starts[row], starts[row + 1]):
        total += weights[effects[i]] * loads[i]
    return total


@kernel
def doubt(design: Design, row: int, variances: Floats, covariance: Floats) -> float:
    """Return the variance of the sum of a row's effects."""
    starts, effects, loads = design
    total = 0.0
    for i in range(starts[row], starts[row + 1]):
        a, below = effects[i], 0.0
        for j in range(starts[row], i if len(covariance) else 0):
            below += covariance[a, effects[j]] * loads[j]
        total += loads[i] * (2 * below + variances[a] * loads[i])
    return max(total, 0.0)


@kernel
def _solve_exactly(
    design: Design, means: Floats, precision: Floats, centre: Floats, stiffness: Floats, found: Fit
) -> float:
    """Fill in `found`. Return the log determinant of the posterior's precision over the prior's."""
    starts, effects, loads = design
    weights, variances, covariance, doubts, _ = found
    width, pull = len(centre), centre.copy()
    covariance.fill(0.0)
    for a in range(width):
        covariance[a, a], pull[a] = stiffness[a], centre[a] * stiffness[a]
    for k in range(len(means)):
        for i in range(starts[k], starts[k + 1]):
            pull[effects[i]] += precision[k] * loads[i] * means[k]
            for j in range(starts[k], i + 1):
                covariance[effects[i], effects[j]] += precision[k] * loads[i] * loads[j]
    pivots, volume = _invert(covariance), 0.0
    weights.fill(0.0)
    for b in range(width):
        variances[b], volume = covariance[b, b], volume + math.log(pivots[b] / stiffness[b])
        for a in each(width):
            weights[a] += covariance[b, a] * pull[b]
    for k in range(len(means)):
        doubts[k] = doubt(design, k, variances, covariance)
    return volume


@kernel
def _invert(matrix: Floats) -> Floats:
    """Invert a positive definite matrix, given by its lower triangle, in place. Return the pivots.

    LAPACK's rounding depends on its number of threads, and so on the number of workers.
    """
    width = len(matrix)
    for a in range(width):
        for b in each(a):
            matrix[b, a] = matrix[a, b]
    row, pivots = np.empty(width), np.empty(width)
    for k in range(width):
        pivots[k], scale = matrix[k, k], 1 / matrix[k, k]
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
    return pivots


@kernel
def _descend(
    design: Design,
    means: Floats,
    precision: Floats,
    centre: Floats,
    stiffness: Floats,
    weights: Floats,
) -> None:
    """Move `weights` to the posterior mean, by conjugate gradients with Jacobi's preconditioner."""
    starts, effects, loads = design
    residual, diagonal, goal = stiffness * (centre - weights), stiffness.copy(), 0.0
    for k in range(len(means)):
        miss = means[k] - trend(design, k, weights)
        goal += _ACCURACY * precision[k] * square(means[k])
        for i in range(starts[k], starts[k + 1]):
            residual[effects[i]] += precision[k] * loads[i] * miss
            diagonal[effects[i]] += precision[k] * loads[i] * loads[i]
    direction, previous = np.zeros(len(weights)), np.inf
    for _ in range(_MAX_ITERATIONS):
        scaled = residual / diagonal
        left = _dot(residual, scaled)
        if left <= goal:
            break
        direction, previous = scaled + left / previous * direction, left
        image = stiffness * direction
        for k in range(len(means)):
            pull = precision[k] * trend(design, k, direction)
            for i in range(starts[k], starts[k + 1]):
                image[effects[i]] += pull * loads[i]
        length = left / _dot(direction, image)
        for a in each(len(weights)):
            weights[a] += length * direction[a]
            residual[a] -= length * image[a]


@kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for a in range(len(first)):
        total += first[a] * second[a]
    return total


@kernel
def _propagate(
    design: Design, precision: Floats, stiffness: Floats, messages: Floats, found: Fit, sweeps: int
) -> None:
    """Approximate the variances. A message is the precision that one row lends to one effect."""
    starts, effects, loads = design
    totals = stiffness.copy()
    for i in range(len(messages)):
        totals[effects[i]] += messages[i]
    for _ in range(sweeps):
        for k in range(len(precision)):
            unaided = 0.0  # the variance of the row's sum, given the other rows
            for i in range(starts[k], starts[k + 1]):
                a = effects[i]
                totals[a] = max(totals[a] - messages[i], stiffness[a])
                unaided += square(loads[i]) / totals[a]
            for i in range(starts[k], starts[k + 1]):
                others = max(unaided - square(loads[i]) / totals[effects[i]], 0.0)
                messages[i] = square(loads[i]) / (1 / precision[k] + others)
                totals[effects[i]] += messages[i]
            found.doubts[k] = unaided / (1 + unaided * precision[k])
    for a in each(len(totals)):
        found.variances[a] = 1 / totals[a]
