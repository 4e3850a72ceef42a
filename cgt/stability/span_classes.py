"""Telling, for all coalitions at once, which differ by a combination of some given rows."""

import numpy as np

from ..base.arrays import Array, Ints
from ..base.bitmasks import masks_of, rows_of, subset_sums
from ..engine.excess.span import Span
from ..model.settled import Settled


def span_marks(directions: Array) -> Array:
    """Give each player a mark, so that a coalition's marks sum to 0 when it lies in a span.

    The marks are a fixed random mix of the span's free `directions`, modulo 2**64. A coalition
    outside the span sums to 0 with a chance of about 2**-64.
    """
    factors = np.random.default_rng(0).integers(2**64, size=len(directions), dtype=np.uint64) | 1
    if directions.dtype.hasobject:
        directions = directions % 2**64
    return factors @ directions.astype(np.uint64)


def marks_outside(settled: Settled | None, n: int) -> Ints:
    """Give each player a mark, so that a coalition is wanted when its marks do not sum to zero.

    The marks are a fixed random mix of the free directions, modulo 2**64: an unwanted coalition
    always sums to zero, and a wanted one with a chance of about 2**-64.

    Examples
    --------
    >>> np.array([[0, 0], [1, 0], [1, 1]]) @ marks_outside(None, 2) != 0
    array([False,  True, False])
    """
    if settled is None:
        draws = np.random.default_rng(0).integers(2**64, size=n, dtype=np.uint64)
        draws[-1:] = -draws[:-1].sum(keepdims=True)
        return draws.view(np.int64)
    return span_marks(np.reshape(settled.directions, (-1, n))).view(np.int64)


def coset_labels(span: Span) -> Array:
    """Label the coalitions, alike when they differ by a row in the span. Those in it get 0."""
    return subset_sums(span_marks(span.compact_directions))


def spanning_masks(masks: Ints, n: int) -> Ints:
    """Return the grand coalition, and some of `masks` that make a basis of the others with it.

    Dependent rows would be equations that the errors in the worths can make contradictory.
    """
    rows = np.ones((1, n), dtype=np.bool_)
    while len(masks := masks[coset_labels(Span(rows))[masks] != 0]):
        some = rows_of(masks[:: len(masks) // n + 1], n)
        while len(some):
            rows = np.vstack([rows, some[:1]])
            some = some[~Span(rows).contains(some)]
    return masks_of(rows)
