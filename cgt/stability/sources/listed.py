"""Rows from a list of the coalitions that can form."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints, require_memory
from ...base.deadline import Deadline
from ...base.errors import SolverError, UndefinedError
from ...engine.excess.program import ExcessProgram, Rows, Solution
from ...engine.excess.span import Span
from ...engine.excess.stages import SPARSE_FROM, UNBOUNDED
from ...model.capabilities import ask
from ...model.game import Game
from ..span_classes import span_marks
from .source import Ranking, RowSource, Solve, Terms, Ties, largest_first

if TYPE_CHECKING:
    from ...model.listed import Listing


def listing_of(game: Game) -> Listing | None:
    """Return the coalitions that can form, if not all can."""
    return ask(game.capabilities.listed)


class ListSource(RowSource):
    """Every row is stated at the start."""

    name = route = "list"

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._listing: Listing = ask(game.capabilities.listed)
        self._list = self._listing.coalitions
        self._proper = np.flatnonzero(self._list.sizes < game.n)

    def solve(self, frame: ExcessProgram, terms: Terms, solve: Solve) -> list[Solution]:
        """Hand the solver the whole list."""
        try:
            return solve(frame.joined(self._rows(terms)))
        except SolverError as error:
            if str(error) != UNBOUNDED:
                raise
            raise UndefinedError(
                "the listed coalitions leave some shares free to grow without limit: give each "
                "player a worth alone, even a poor one, or bound the shares with constraints="
            ) from None

    def _rows(self, terms: Terms) -> Rows:
        n, some = self.game.n, self._list.take(self._proper)
        gains = self.game.sign * self._listing.worths(terms.exact)[self._proper]
        size = (
            40 * n * n
            if (is_sparse := n >= SPARSE_FROM and not terms.exact)
            else 28 * n * len(some)
        )
        require_memory(size, f"a program of {n:,} players and {len(some):,} coalitions")
        if not is_sparse:
            return terms.rows(some.rows(), gains)
        from scipy import sparse

        weights = some.sizes if isinstance(terms.weights, str) else terms.weights
        sides = np.column_stack(np.broadcast_arrays(weights, gains - terms.allowance))
        counts = sparse.csr_array(
            (np.ones(len(some.members)), some.members, some.starts), (len(some), n)
        )
        return Rows.of(sparse.hstack([counts, sparse.csr_array(sides)]))

    def ceiling(self, x: Floats, terms: Terms) -> float:
        """Return the least epsilon that `x` meets."""
        sizes = self._list.sizes[self._proper] if isinstance(terms.weights, str) else terms.weights
        return float(((self._excesses(x, False) - terms.allowance) / sizes).max())

    def largest(
        self, x: Floats, above: float, top: int, deadline: Deadline | None = None
    ) -> Ranking:
        """Pass over the list once."""
        excesses = self._excesses(x, False)
        found = np.flatnonzero(excesses > above)
        return self._ranking(excesses, found[largest_first(excesses[found], top)])

    def ranked(
        self, x: Array, top: int | None, exact: bool, deadline: Deadline | None = None
    ) -> Ranking:
        """Sort the list."""
        excesses = self._excesses(x, exact)
        return self._ranking(excesses, largest_first(excesses, top))

    def ties(
        self, x: Floats, span: Span, width: Callable[[float], float], deadline: Deadline | None
    ) -> Ties | None:
        """List all the ties."""
        members, starts = self._list.members, np.cumsum(self._list.sizes) - self._list.sizes
        marks = np.add.reduceat(span_marks(span.compact_directions)[members], starts)
        excesses = np.where(marks[self._proper] == 0, -np.inf, self._excesses(x, False))
        if (level := float(excesses.max(initial=-np.inf))) == -np.inf:
            return None
        tied, batch = self._list.take(self._proper[excesses >= level - width(level)]), 4 * len(x)

        def least_paid(transfer: Floats) -> Bools:
            return tied.rows(largest_first(-tied.sums(transfer), batch))

        return Ties(level, least_paid(np.zeros(len(x))), least_paid)

    def slacks(self, x: Floats, epsilon: float, noise: float) -> tuple[Bools, Bools, Floats]:
        """Give every listed coalition its row."""
        slacks = epsilon - self._excesses(x, False)
        loose = slacks > 2 * noise
        rows = self._list.rows(self._proper)
        return rows[~loose], rows[loose], slacks[loose]

    def _excesses(self, x: Array, exact: bool) -> Array:
        return (self.game.sign * (self._listing.worths(exact) - self._list.sums(x)))[self._proper]

    def _ranking(self, excesses: Array, order: Ints) -> Ranking:
        return Ranking(self._list.rows(self._proper[order]), excesses[order])
