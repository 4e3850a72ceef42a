"""The coalitions that a separation oracle must pass over in the later stages of the nucleolus."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, Ints
from ..engine.excess.span import Span


class Settled:
    """The coalitions whose excess the earlier stages of the nucleolus have fixed.

    They are the coalitions that were binding in those stages, and all others in their linear span.
    A separation oracle must skip them. ``np.asarray(settled)`` gives rows that span them.

    Examples
    --------
    >>> settled = Settled([[1, 1, 1], [1, 0, 0]])
    >>> settled.contains([[False, True, True], [False, True, False]])
    array([ True, False])
    """

    def __init__(self, rows: Any, types: Ints | None = None) -> None:
        self._span = rows if isinstance(rows, Span) else Span(np.asarray(rows))
        self._types = types

    @cached_property
    def directions(self) -> Array:
        """Integer rows, one entry per player. A coalition is settled when all sum to 0 over it."""
        directions = self._span.directions
        return directions if self._types is None else directions[:, self._types]

    def contains(self, coalitions: Any) -> Bools:
        """Say which of some boolean rows are settled."""
        return self._span.contains(type_counts(np.asarray(coalitions), self._types))

    def reordered(self, positions: Ints) -> Settled:
        """Return the same coalitions, for a game whose i-th player is at ``positions[i]`` here."""
        return Settled(self._span, positions if self._types is None else self._types[positions])

    def among(self, positions: Ints, n: int) -> Settled:
        """Return the same coalitions, in a game of `n` players with these at `positions`.

        The other players get one more type, which decides nothing.
        """
        rows = self._span.rows
        count, kinds = rows.shape
        types = np.full(n, kinds)
        types[positions] = np.arange(kinds) if self._types is None else self._types
        wider = np.zeros((count + 1, kinds + 1), dtype=rows.dtype)
        wider[:-1, :-1], wider[-1, -1] = rows, 1
        return Settled(wider, types)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        rows = self._span.rows if self._types is None else Span(self.directions).directions
        return np.array(rows, dtype=dtype or np.float64)


def type_counts(coalitions: Array, types: Ints | None) -> Array:
    """Count each coalition's members of each type. Types are numbered from 0 without gaps."""
    if types is None:
        return coalitions
    order = np.argsort(types, kind="stable")
    starts = np.flatnonzero(np.diff(types[order], prepend=-1))
    return np.add.reduceat(coalitions[..., order], starts, axis=-1, dtype=np.int64)
