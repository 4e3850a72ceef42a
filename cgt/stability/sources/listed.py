"""Rows from a list of the coalitions that can form."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints, require_memory
from ...base.deadline import Deadline
from ...base.errors import SolverError, TimeLimitError, UndefinedError
from ...base.numbers import Number
from ...engine.excess.program import ExcessProgram, Rows, Solution
from ...engine.excess.span import Span
from ...engine.excess.stages import UNBOUNDED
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

    def total(self, exact: bool, deadline: Deadline | None) -> Number:
        """Return v(N) or, if all cannot join, the worth of an optimal structure."""
        if deadline is not None and len(self._proper) == len(self._list):
            found = ask(self.game.capabilities.best_structure, deadline)  # the game keeps it
            if found is not None and not found.is_optimal:
                raise TimeLimitError(
                    "the players share the worth of an optimal structure, and none was proved in "
                    "time: raise time_limit, or list the coalition of all players with the worth "
                    "to share"
                )
        return super().total(exact, deadline)

    def solve(self, frame: ExcessProgram, terms: Terms, solve: Solve) -> list[Solution]:
        """Hand the solver the whole list."""
        game, count = self.game, len(self._list)
        require_memory(28 * count * game.n, f"a program of {count:,} coalitions")
        gains = game.sign * self._listing.worths(terms.exact)[self._proper]
        try:
            return solve(frame.joined(terms.rows(self._list.rows(self._proper), gains)))
        except SolverError as error:
            if str(error) != UNBOUNDED:
                raise
            raise UndefinedError(
                "the listed coalitions leave some shares free to grow without limit: give each "
                "player a worth alone, even a poor one, or bound the shares with constraints="
            ) from None

    def rows_at_hand(self, terms: Terms) -> Rows:
        """Return the singletons' rows. Without those, a stopped search has no answer."""
        if np.count_nonzero(self._list.sizes == 1) < self.game.n:
            raise TimeLimitError("the time limit passed before any answer: raise time_limit")
        return super().rows_at_hand(terms)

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
