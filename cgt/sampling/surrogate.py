"""A surrogate for a game's odd part, (v(S) - v(N - S)) / 2, used as a control variate.

It has a term for each player, a curve of the coalition's size, a curve of a weighted size (as in
voting, or in learning from data), rules that need some players and exclude others (as in
unanimity games and decision trees), and a kernel regression for many weak interactions (as in
markets). A poor fit costs precision, never correctness.
"""

from dataclasses import dataclass, replace
from math import comb

import numpy as np

from ..base.arrays import Array, Floats, Ints
from ..base.deadline import Deadline
from .design import EXACT_DEGREE, Semivalue
from .regression import Ridge, kernel_regression, select_stepwise
from .terms import Bumps, Curve, SizeCurve, bump_features, ramp_features, rule_features, rule_values

Term = Curve | SizeCurve | Bumps

_ROUNDS = 8
_MAX_TERMS = 160
_RULE_PLAYERS = 100
_PAIRED_PLAYERS = 50
_RULE_DEPTH = 6
_BEAM = 24
_CURVE_THRESHOLD = 6.0
_TOTAL_WEIGHT = 2000
_MAX_BUMPS, _TRIPLES_A_ROW = 2500, 10


@dataclass(frozen=True)
class Surrogate:
    """A sum of terms, as a function of coalitions given as signs."""

    slopes: Floats
    curves: list[Term]
    rules: Array
    heights: Floats

    def __call__(self, signs: Floats) -> Floats:
        """Evaluate the surrogate on coalitions."""
        rules = rule_features(self.rules, signs) @ self.heights
        return signs @ self.slopes + rules + sum(curve(signs) for curve in self.curves)

    def values(self, semivalue: Semivalue) -> Floats:
        """Return the surrogate's exact semivalue."""
        rules = self.heights @ rule_values(self.rules, semivalue)
        return 2 * self.slopes + rules + sum(curve.values(semivalue) for curve in self.curves)


def fit_linear(signs: Floats, worths: Floats, emphasis: Floats) -> Surrogate:
    """Fit the players' terms alone. Each row's error is multiplied by its `emphasis`."""
    ridge = Ridge(signs * emphasis[:, None])
    ridge.tune(worths * emphasis)
    no_rules = np.zeros((0, signs.shape[1]), dtype=np.int8)
    return Surrogate(ridge.coefficients(worths * emphasis), [], no_rules, np.zeros(0))


def fit_plain(signs: Floats, worths: Floats, emphasis: Floats) -> Surrogate:
    """Fit the players' terms and a curve of the size, to worths that need not be odd."""
    (m, n), sizes = signs.shape, (signs > 0).sum(axis=1)
    knots = np.unique(np.quantile(sizes, _even_levels(m)))
    hats = np.array([np.interp(np.arange(n + 1), knots, unit) for unit in np.eye(len(knots))]).T
    curved = hats[sizes] * emphasis[:, None]
    data = np.column_stack([signs, worths]) * emphasis[:, None]
    parts = np.linalg.lstsq(curved, data)[0]
    rest = data - curved @ parts
    linear = fit_linear(rest[:, :-1], rest[:, -1], np.ones(m))
    return replace(linear, curves=[SizeCurve(hats @ (parts @ np.append(-linear.slopes, 1)))])


def fit_surrogate(signs: Floats, worths: Floats, emphasis: Floats, deadline: Deadline) -> Surrogate:
    """Fit the players' terms, then add the curves and rules that explain most of the rest."""
    m, n = signs.shape
    linear, target = signs * emphasis[:, None], worths * emphasis
    ridge = Ridge(linear)
    ridge.tune(target)
    slopes = ridge.coefficients(target)
    rules = np.zeros((0, n), dtype=np.int8)
    residual = target - linear @ slopes
    rounding = 1e-26 * (target @ target)
    if residual @ residual <= rounding or deadline.passed:
        return Surrogate(slopes, [], rules, np.zeros(0))

    weightings, ramps = [np.ones(n, dtype=np.int64)], [_ramps(signs.sum(axis=1), _even_levels(m))]
    if n <= EXACT_DEGREE and m >= 3 * n and slopes.any():
        weights, levels = _fit_weights(signs, target, emphasis, slopes)
        weightings.append(weights)
        ramps.append(_ramps(signs @ weights, levels))
    curved = np.hstack(
        [ramp_features(signs @ w, r) for w, r in zip(weightings, ramps, strict=True)]
    )
    starts = np.cumsum([len(r) for r in ramps])
    important = np.argsort(-abs(slopes))[:_RULE_PLAYERS]
    error = np.inf
    for _ in range(_ROUNDS):
        rules = _propose_rules(rules, signs, residual * emphasis, important)
        columns = np.column_stack([curved, rule_features(rules, signs), worths])
        columns *= emphasis[:, None]
        thresholds = np.append(np.full(starts[-1], _CURVE_THRESHOLD), _thresholds(rules))
        scales = np.einsum("ij,ij->j", columns, columns)[:-1]
        chosen, coefficients = select_stepwise(
            ridge.gram(columns), scales, thresholds, m, min(_MAX_TERMS, m // 5)
        )
        heights = np.zeros(len(scales))
        heights[chosen] = coefficients
        rest = target - columns[:, chosen] @ coefficients
        ridge.tune(rest)
        slopes = ridge.coefficients(rest)
        residual = rest - linear @ slopes
        *curve_heights, rule_heights = np.split(heights, starts)
        rules, rule_heights = rules[rule_heights != 0], rule_heights[rule_heights != 0]
        previous, error = error, residual @ residual
        if error <= rounding or error > 0.9 * previous or deadline.passed:
            break
    curves: list[Term] = [
        Curve(weights, ramp[height != 0], height[height != 0])
        for weights, ramp, height in zip(weightings, ramps, curve_heights, strict=True)
        if height.any()
    ]
    surrogate = Surrogate(slopes, curves, rules, rule_heights)
    learnable = 2 * n <= m <= _MAX_BUMPS and comb(n, 3) <= _TRIPLES_A_ROW * m
    if not learnable or error <= rounding or deadline.passed:
        return surrogate
    return _with_bumps(surrogate, signs, residual, emphasis)


def _with_bumps(
    surrogate: Surrogate, signs: Floats, residual: Floats, emphasis: Floats
) -> Surrogate:
    """Add what the rules miss: many interactions, each too weak to be picked out on its own."""
    kernel = bump_features(signs, signs)
    kernel *= emphasis
    kernel *= emphasis[:, None]
    features = np.hstack([signs, rule_features(surrogate.rules, signs)]) * emphasis[:, None]
    if (fit := kernel_regression(kernel, features, residual)) is None:
        return surrogate
    slopes, heights = np.split(fit[0], [signs.shape[1]])
    curves = [*surrogate.curves, Bumps(signs, fit[1] * emphasis)]
    return Surrogate(
        surrogate.slopes + slopes, curves, surrogate.rules, surrogate.heights + heights
    )


def _even_levels(rows: int) -> Array:
    """Return the quantiles at which a curve has its knots, before its shape is known."""
    return np.linspace(0, 1, 1 + int(np.clip(np.sqrt(rows) / 2, 3, 20)))


def _knots(index: Array, levels: Floats) -> Floats:
    knots = np.append(0, np.quantile(abs(index), levels[1:]))
    return knots[np.diff(knots, prepend=-np.inf) > 1e-9 * knots[-1]]


def _ramps(index: Array, levels: Floats) -> Floats:
    """Return ramps between neighbouring knots, for jumps, and from zero, for smooth curves."""
    knots = _knots(index, levels)
    return np.column_stack([np.append(knots[:-1], 0 * knots[2:]), np.append(knots[1:], knots[2:])])


def _fit_weights(
    signs: Floats, target: Floats, emphasis: Floats, start: Floats
) -> tuple[Ints, Floats]:
    """Find whole weights of whose total the target is nearly a function, and the knots' quantiles.

    Gauss-Newton moves the weights. Then the knots crowd to where the curve is steep, and so on.
    """

    def fit_curve(weights: Floats) -> tuple[Floats, Floats, Floats]:
        index = signs @ weights
        knots = _knots(index, levels)
        features = ramp_features(index, np.column_stack([knots[:-1], knots[1:]]))
        features *= emphasis[:, None]
        heights = _least_squares(features, target)
        slope = emphasis * (heights / np.diff(knots))[np.searchsorted(knots[1:-1], abs(index))]
        climbed = np.interp(np.sort(abs(index)), knots, np.append(0, abs(heights).cumsum()))
        return target - features @ heights, np.hstack([signs * slope[:, None], features]), climbed

    weights = start / abs(start).sum()
    levels = even = _even_levels(len(target))
    ranks = np.linspace(0, 1, len(target))
    for _ in range(3):
        residual, jacobian, climbed = fit_curve(weights)
        for _ in range(6):
            step = _least_squares(jacobian, residual)[: len(weights)]
            for trial in (weights + step, weights + 0.3 * step):
                fit = fit_curve(trial)
                if fit[0] @ fit[0] < 0.98 * (residual @ residual):
                    weights, (residual, jacobian, climbed) = trial, fit
                    break
            else:
                break
        progress = 3 * ranks + climbed / (climbed[-1] or 1.0)
        levels = np.interp(even * progress[-1], progress, ranks)
    return np.round(weights * (_TOTAL_WEIGHT / abs(weights).sum())).astype(np.int64), levels


def _least_squares(features: Floats, target: Floats) -> Array:
    gram = features.T @ features
    return np.linalg.solve(gram + np.diag(1e-8 * gram.diagonal() + 1e-12), features.T @ target)


def _propose_rules(rules: Array, signs: Floats, residual: Floats, players: Ints) -> Array:
    """Return the rules in use, their most promising neighbours, and new ones grown from pairs."""
    both = np.concatenate([signs[:, players], -signs[:, players]]).astype(np.float32)
    errors = (np.concatenate([residual, -residual]) / abs(residual).max()).astype(np.float32)
    current = rules[:, players]
    owner, dropped = np.nonzero(current)
    shorter = current[owner]
    shorter[np.arange(len(owner)), dropped] = 0
    shorter = _distinct_rules(shorter)
    fit = abs(residual @ rule_features(shorter, signs[:, players]))
    shorter = shorter[np.argsort(-fit)[: 4 * _BEAM]]
    found = [current, shorter, _best_splits(np.vstack([current, shorter]), both, errors, 3 * _BEAM)]
    # A pair's feature is linear, so pairs cannot be ranked: the search starts from all of them.
    singles = np.eye(len(players), dtype=np.int8)[:_PAIRED_PLAYERS]
    beam = np.add(*singles[np.array(np.triu_indices(len(singles), 1))])
    for _ in range(_RULE_DEPTH - 2):
        beam = _best_splits(beam, both, errors, _BEAM)
        found.append(beam)
    distinct = _distinct_rules(np.vstack(found))
    proposed = np.zeros((len(distinct), signs.shape[1]), dtype=np.int8)
    proposed[:, players] = distinct
    return proposed


def _thresholds(rules: Array) -> Floats:
    """Return the F statistic that admits each rule: higher where more like it could fit by luck."""
    length = np.count_nonzero(rules, axis=1)
    return 4.0 + length * np.where(abs(rules.sum(axis=1)) == length, 3, 5)


def _best_splits(parents: Array, both: Array, errors: Array, count: int) -> Array:
    """Split rules on the players that best separate their errors, as a regression tree would."""
    length = np.count_nonzero(parents, axis=1).astype(np.float32)[:, None]
    meets = (parents.astype(np.float32) @ both.T == length).astype(np.float32)
    total = meets.sum(axis=1, keepdims=True).clip(min=1)
    balance = meets @ both / total
    meets *= errors
    contrast = meets @ both - balance * meets.sum(axis=1, keepdims=True)
    merit = contrast**2 / (total * (1 - balance**2)).clip(min=1) * (parents == 0)
    best = np.argsort(-merit, axis=None)[:count]
    parent, player = np.unravel_index(best[merit.flat[best] > 0], merit.shape)
    added = np.eye(parents.shape[1], dtype=np.int8)[player]
    return _distinct_rules(np.vstack([parents[parent] + added, parents[parent] - added]))


def _distinct_rules(rules: Array) -> Array:
    """Drop empty rules and repeats. A rule and its mirror image have the same feature."""
    rules = rules[rules.any(axis=1)]
    first = rules[np.arange(len(rules)), (rules != 0).argmax(axis=1)]
    rules = rules * first[:, None]
    return rules[list({rule.tobytes(): k for k, rule in enumerate(rules)}.values())]
