"""Standardising a regression's data, so that least squares cannot fit their rounding errors."""

import numpy as np

from ...base.arrays import Floats
from .all_subsets import COLLINEAR, triangular

_EPSILON = float(np.finfo(np.float64).eps)


def standardised(data: Floats, precision: Floats) -> Floats:
    """Return vectors whose cosines are the correlations of the columns, the response last.

    A column that varies only by rounding becomes 0. A predictor that is a combination of earlier
    ones but for rounding, as an end time is of a start and a duration, becomes exactly that.
    `precision` is each column's relative rounding error.
    """
    spread, largest = np.ptp(data, axis=0), np.abs(data).max(axis=0)
    spread[spread <= 4 * _EPSILON * largest] = np.inf
    errors = precision * largest / spread * np.sqrt(len(data))
    data = (data - data[0]) / spread
    data -= data.mean(axis=0)
    lengths = np.where(spread < np.inf, np.linalg.norm(data, axis=0), 1)
    vectors = triangular(data / lengths)
    growth = _make_dependence_exact(vectors[:, :-1], errors / lengths)
    # A small difference of other columns is left with their rounding, magnified. Shortening it
    # changes no R², and brings that remainder below the length that counts as collinear.
    vectors[:, :-1] /= np.maximum(1, 64 * _EPSILON * growth.clip(max=1 / COLLINEAR) / COLLINEAR)
    return vectors


def _make_dependence_exact(vectors: Floats, errors: Floats) -> Floats:
    """Replace each column that earlier ones explain to within the `errors` in their lengths.

    Return for each column the size of the largest weights that make it from the others.
    """
    growth = np.zeros(vectors.shape[1])
    # The independent columns so far are orthonormal @ inv(inverse), as in a QR decomposition.
    basis, orthonormal, inverse = np.zeros(0, np.int64), vectors[:, :0], np.zeros((0, 0))
    for k, column in enumerate(vectors.T):
        rest = column - orthonormal @ (column @ orthonormal)
        rest -= orthonormal @ (rest @ orthonormal)  # Gram-Schmidt is accurate the second time
        weights, length = inverse @ (column @ orthonormal), np.linalg.norm(rest)
        noise = errors[k] + np.abs(weights) @ errors[basis] + len(vectors) * _EPSILON
        if length > noise:
            basis, orthonormal = np.append(basis, k), np.column_stack([orthonormal, rest / length])
            inverse = np.pad(inverse, (0, 1))
            inverse[:, -1] = np.append(-weights, 1) / length
            continue
        # A trace of any other column would let the regressions without that one fit it.
        is_used = np.abs(weights) > noise * np.linalg.norm(inverse, axis=1)
        used = vectors[:, basis[is_used]]
        exact = used @ np.linalg.lstsq(used, column)[0]
        sizes = np.append(np.abs(weights[is_used]), 1)
        np.maximum.at(growth, np.append(basis[is_used], k), sizes.sum() / sizes)
        column[:] = exact if np.linalg.norm(column - exact) <= 2 * noise else column - rest
    return growth
