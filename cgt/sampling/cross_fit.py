"""A semivalue from a stratified sample: that of a surrogate, corrected by the held-out misfits."""

import numpy as np
from scipy import special

from ..base.arrays import Floats
from ..base.deadline import Deadline
from .design import BATCH_ENTRIES, Design, Semivalue
from .surrogate import fit_linear, fit_plain, fit_surrogate

_FOLDS = 5
_LEAST_EMPHASIS = 0.2  # a size evaluated in full adds no error, but improves the surrogate
_LARGE_GAME = 1500  # players; a fit costs the cube of this or of its rows, whichever is less


def scatter_by_size(design: Design, worths: Floats) -> Floats:
    """Smooth the scatter of the worths about a plain fit, size by size."""
    sizes, signs, worths = design.sizes[1:], 2.0 * design.coalitions[1:] - 1, worths[1:]
    n, worths = signs.shape[1], worths / (abs(worths).max() or 1.0)
    every = np.arange(n // 2 + 1 if design.paired else n + 1)
    distances = np.subtract.outer(every**0.5, sizes**0.5) / (0.07 * n**0.5)
    nearness = special.softmax(-(distances**2), axis=1)
    scatter = np.ones(len(every))
    for _ in range(3):  # reweighted, so that the rough sizes do not spoil the fit at the others
        fit = fit_linear if design.paired else fit_plain
        squares = (worths - fit(signs, worths, 1 / scatter[sizes])(signs)) ** 2
        scatter = np.sqrt(nearness @ squares + 0.03 * squares.mean() + 1e-20)
    return scatter


def cross_fit(
    design: Design,
    worths: Floats,
    noise: float,
    semivalue: Semivalue,
    rng: np.random.Generator,
    deadline: Deadline,
) -> tuple[Floats, float]:
    """Return the estimate and its standard error, as two rows, and the tallest rule's height.

    `worths` are the odd parts if the design is paired, and `noise` is that of one evaluation.
    """
    (m, n), scale = design.coalitions.shape, abs(worths).max() or 1.0
    worths, noise = worths / scale, (noise / scale) ** 2 / (1 + design.paired)
    coverage, (inside, outside) = design.coverage, design.coefficients()
    ranks = np.argsort(np.argsort(design.sizes, kind="stable"))
    fold = (ranks + rng.integers(_FOLDS)) % _FOLDS  # even within each size
    influence = design.influence
    usual = np.median(influence[influence > 0]) if influence.any() else 1.0
    emphasis = np.maximum(influence / usual, _LEAST_EMPHASIS)
    fold[coverage == 1] = -1  # a size that was asked in full needs no holding out
    # A known row counts for itself alone, and the held-out ones for all the rest of their size.
    held_out_weight = _FOLDS - (_FOLDS - 1) * coverage
    most_rows = max(2500, 8 * n) if n <= _LARGE_GAME else min(_LARGE_GAME, 2 * 10**7 // n + 2)
    estimates, fitted, variance = np.zeros((_FOLDS, n)), np.zeros((_FOLDS, n)), np.zeros(n)
    jump = 0.0
    for k in range(_FOLDS):
        # Row 0 is known, and would be an outlier. Out of time, a fit gets few rows.
        training = rng.permutation(np.flatnonzero(fold != k)[1:])
        training = training[: 200 if deadline.passed else most_rows]
        data = 2.0 * design.coalitions[training] - 1, worths[training], emphasis[training]
        share = deadline.share(1 / (_FOLDS + 1 - k))
        surrogate = fit_surrogate(*data, share) if design.paired else fit_plain(*data)
        estimates[k] = fitted[k] = surrogate.values(semivalue)
        jump += 2 * abs(surrogate.heights).max(initial=0) / _FOLDS
        for rows in np.array_split(np.arange(m), 1 + m * max(n, 200) // BATCH_ENTRIES):
            coalitions, held_out = design.coalitions[rows], fold[rows] == k
            misfit = worths[rows] - surrogate(2.0 * coalitions - 1)
            terms = np.where(coalitions, inside[rows, None], outside[rows, None])
            if k == 0:  # a known row adds no error of sampling, but keeps its noise
                variance += noise * coverage[rows] @ terms**2
            terms *= misfit[:, None]
            estimates[k] += np.where(held_out, held_out_weight[rows], coverage[rows]) @ terms
            fitted[k] += (fold[rows] == -1) @ terms
            variance += (1 - coverage[rows][held_out]) @ terms[held_out] ** 2
    # Where the surrogates disagree, outside the sizes known in full, some of them are wrong in
    # ways that the sample may not show.
    variance += fitted.var(axis=0, ddof=1) / _FOLDS
    return scale * np.array([estimates.mean(axis=0), np.sqrt(variance)]), scale * jump
