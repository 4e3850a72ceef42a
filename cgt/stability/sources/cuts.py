"""A family of cuts: affine functions of the memberships, each of which bounds every gain."""

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Bools, Floats, Ints, require_table
from ...base.bitmasks import subset_sums
from .cut_search import lower_table

_LOW_PLAYERS = 10  # a block of the table fits the processor's fastest cache
_CUTS_A_PASS = 32
_BOUND_DIGITS = 1e-8  # to which a cut must hold


class Cuts:
    """No coalition S gains more than ``constants[k] + slopes[k] @ S``, for any k.

    Attributes
    ----------
    ceilings
        For each of the coalitions given to `add`, the least bound, with room for rounding.
    """

    def __init__(self, n: int) -> None:
        self.constants, self.slopes, self.ceilings = np.zeros(0), np.zeros((0, n)), np.zeros(0)
        self._distinct: set[bytes] = set()
        self._table: Floats | None = None
        self._applied = 0

    def add(self, constants: Floats, slopes: Floats, coalitions: Bools) -> None:
        """Add the cuts that are finite and new. The list of `coalitions` may only grow."""
        cuts = np.column_stack([slopes, constants])
        cuts = cuts[np.isfinite(cuts).all(axis=1)]
        fresh = {cut.tobytes(): cut for cut in cuts if cut.tobytes() not in self._distinct}
        self._distinct.update(fresh)
        cuts = np.reshape(list(fresh.values()), (-1, cuts.shape[1]))
        by_old = _loosely(self.constants, self.slopes, coalitions[len(self.ceilings) :])
        by_new = _loosely(cuts[:, -1], cuts[:, :-1], coalitions)
        self.ceilings = np.minimum(np.append(self.ceilings, by_old), by_new)
        self.slopes = np.vstack([self.slopes, cuts[:, :-1]])
        self.constants = np.append(self.constants, cuts[:, -1])

    def at(self, coalitions: Bools) -> Floats:
        """Return the least bound on each coalition's gain."""
        return (self.constants + coalitions @ self.slopes.T).min(axis=1, initial=np.inf)

    def ceiling(self, x: Floats) -> float:
        """Return a bound on the largest excess at `x`, from the best single cut."""
        bounds = self.constants + np.maximum(self.slopes - x, 0).sum(axis=1)
        return float(bounds.min(initial=np.inf))

    def table(self) -> Floats:
        """Return the least bound of every coalition, in bitmask order. The array is kept."""
        if self._table is None:
            require_table(n := self.slopes.shape[1])
            self._table, self._applied = np.full(1 << n, np.inf), 0
        for start in range(self._applied, len(self.constants), _CUTS_A_PASS):
            some = slice(start, start + _CUTS_A_PASS)
            low, high = split_sums(self.slopes[some])
            lower_table(self._table, low, high + self.constants[some, None])
        self._applied = len(self.constants)
        return self._table

    def drop_table(self) -> None:
        """Free the table's memory."""
        self._table = None


def best_case(bounds: ArrayLike) -> Floats:
    """Combine the bounds of a game, which come first, with those of each of its cases."""
    whole, *cases = np.asarray(bounds)
    return np.minimum(whole, np.max(cases, axis=0)) if cases else whole


def split_sums(numbers: Floats | Ints) -> tuple[Floats, Floats]:
    """Return the subset sums over the players within a block of the table, and over the others."""
    return subset_sums(numbers[..., :_LOW_PLAYERS]), subset_sums(numbers[..., _LOW_PLAYERS:])


def _loosely(constants: Floats, slopes: Floats, coalitions: Bools) -> Floats:
    room = _BOUND_DIGITS * (np.abs(constants) + np.abs(slopes).sum(axis=1))
    return (constants + room + coalitions @ slopes.T).min(axis=1, initial=np.inf)
