"""Least squares on every subset of the predictors.

A regression is held as the triangular factor of a QR decomposition of its standardised columns,
with the response last. This square root of the correlation matrix keeps twice as many digits where
columns are nearly collinear. To use the first predictor, cut off the first row and column. To leave
it out, cut off the column and make the rest triangular again. Many factors are treated at once,
stacked along the last axis.
"""

from collections.abc import Iterator

import numpy as np

from ...base.arrays import Floats

COLLINEAR = 1e-9  # a column of which earlier ones leave less than this length adds nothing

_TALLEST_BLOCK = 2**13  # stays in the processor's cache
_MAX_CELLS = 2**22
_FEW_FACTORS = 64


def triangular(matrices: Floats) -> Floats:
    """Return the R of the QR decomposition of a matrix, or of each in a stack."""
    return np.asarray(np.linalg.qr(matrices, mode="r"))


def explained(columns: Floats) -> float:
    """Return the R² of the last of some standardised columns on the others."""
    while True:
        triangle = triangular(columns)
        redundant = np.flatnonzero(np.abs(triangle.diagonal()[:-1]) < COLLINEAR)
        if not len(redundant):
            return min(float(np.square(triangle[:-1, -1]).sum()), 1.0)
        columns = np.delete(triangle, redundant[0], axis=1)


def explained_by_all_subsets(factor: Floats, widths: list[int]) -> Iterator[tuple[int, Floats]]:
    """Yield the R² of all coalitions in blocks of one length, each after its first bitmask.

    Player i has the next ``widths[i]`` columns of the square `factor`.
    """

    def blocks(factors: Floats, fits: Floats, i: int, start: int) -> Iterator[tuple[int, Floats]]:
        if i == len(widths):
            yield start, np.minimum(fits, 1)
            return
        left_out = _without(factors, widths[i])
        used, better = factors, fits
        for _ in range(widths[i]):
            used, better = _with_first(used, better)
        if len(fits) == 1 << i < _TALLEST_BLOCK and used.size < _MAX_CELLS:
            both = np.concatenate([left_out, used], axis=2)
            yield from blocks(both, np.concatenate([fits, better]), i + 1, start)
        else:
            yield from blocks(left_out, fits, i + 1, start)
            yield from blocks(used, better, i + 1, start + (1 << i))

    return blocks(factor[:-1, :, None], np.zeros(1), 0, 0)


def _with_first(factors: Floats, fits: Floats) -> tuple[Floats, Floats]:
    """Use the first predictor. Return the factors of what it leaves, and the new R²."""
    adds = np.abs(factors[0, 0]) >= COLLINEAR
    rest, gain = factors[1:, 1:], np.square(factors[0, -1])
    if adds.all():
        return rest, fits + gain
    return np.where(adds, rest, _without(factors, 1)), fits + adds * gain


def _without(factors: Floats, count: int) -> Floats:
    """Return the factors without their first `count` predictors."""
    rest, height = factors[:, count:], len(factors) - count
    if not height:
        return rest[:0]
    if count > 1 or factors.shape[2] < _FEW_FACTORS:
        return triangular(rest.transpose(2, 0, 1)).transpose(1, 2, 0)[:height]
    # One entry a column lies below the diagonal, and a Givens rotation of two rows removes it.
    triangle, upper = np.zeros_like(rest[:height], order="C"), rest[0]
    for k in range(height):
        lower = rest[k + 1, k:]
        length = np.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        is_zero = length < 1e-150
        cos, sin = (upper[0] + is_zero) / (length + is_zero), lower[0] / (length + is_zero)
        triangle[k, k], triangle[k, k + 1 :] = length, cos * upper[1:] + sin * lower[1:]
        upper = cos * lower[1:] - sin * upper[1:]
    return triangle
