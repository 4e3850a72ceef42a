"""Rounding shares so that they still add up."""

from fractions import Fraction

import numpy as np

from ..base.arrays import Array
from ..base.numbers import as_fraction, as_fractions

_TOTAL_DIGITS = 13  # beyond these, a sum of floats holds only the solver's rounding


def rounded_shares(shares: Array, decimals: int) -> Array:
    """Round all shares down, and then those with the largest remainders up, to the rounded total.

    Examples
    --------
    >>> rounded_shares(np.full(3, 100 / 3), 2)
    array([33.34, 33.33, 33.33])
    """
    unit, exact = Fraction(10) ** -decimals, shares.dtype.hasobject
    whole, remainders = np.array([divmod(x, unit) for x in as_fractions(shares)]).T
    total = sum(as_fractions(shares), Fraction())
    if not exact and abs((short := float(f"{float(total):.{_TOTAL_DIGITS}g}")) - total) < unit / 99:
        total = as_fraction(round(short, decimals))  # as Python rounds the game's own total
    # Remainders that differ only by a solver's rounding are ties, which the first player wins.
    ranks = remainders if exact else (remainders / unit).astype(np.float64).round(7)
    whole[np.argsort(-ranks, kind="stable")[: round(total / unit) - whole.sum()]] += 1
    return (whole * unit).astype(shares.dtype)
