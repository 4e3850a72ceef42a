"""Rows from a table of all worths."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints, require_memory, require_table
from ...base.bitmasks import coalition_sizes, rows_of, subset_sums
from ...base.deadline import Deadline
from ...engine.excess.program import CoalitionTable, ExcessProgram, Solution
from ...engine.excess.span import Span
from ...model.capabilities import ask
from ...model.game import Game
from ...model.table import TableGame
from ..largest_excess import excess_table, top_of_table
from ..span_classes import coset_labels, spanning_masks
from .source import Ranking, RowSource, Solve, Terms, Ties, largest_first

_BYTES_AN_EXCESS = 32
_LONGEST_HEAP = 4096


class TableSource(RowSource):
    """The solver scans the table in place."""

    name = route = "table"
    game: TableGame

    @classmethod
    def open(cls, game: Game, deadline: Deadline | None) -> RowSource:
        """Evaluate every coalition, unless the game is a table already."""
        if deadline is None or isinstance(game, TableGame) or ask(game.capabilities.listed):
            return cls(game.as_table())
        from ...model.tabulation import unasked_table

        return cls(unasked_table(game, deadline.check))

    def solve(self, frame: ExcessProgram, terms: Terms, solve: Solve) -> list[Solution]:
        """Hand the solver the whole table."""
        game, (weights, allowance, exact, _) = self.game, terms
        # If the floats hold every digit, the exact solver converts only the few that it needs.
        worths = game.stored(exact and (game._is_rounded or bool(allowance)))
        if isinstance(weights, str):
            require_table(game.n, bytes_each=9)
            weights = coalition_sizes(game.n).astype(frame.totals.dtype)
        return solve(frame.joined(table=CoalitionTable(worths, game.sign, weights, allowance)))

    def largest(
        self, x: Floats, above: float, top: int, deadline: Deadline | None = None
    ) -> Ranking:
        """Pass over the table once."""
        return Ranking(*top_of_table(self.game.stored(), x, self.game.sign, above, top))

    def ranked(
        self, x: Array, top: int | None, exact: bool, deadline: Deadline | None = None
    ) -> Ranking:
        """Sort the excesses, or keep the largest few in one pass."""
        game = self.game
        if top is not None and top <= _LONGEST_HEAP and not exact:
            return self.largest(x, -np.inf, top)
        require_memory(_BYTES_AN_EXCESS << game.n, f"the excesses of {game.n} players")
        excesses = (game.sign * (game.stored(exact) - subset_sums(x)))[1:-1]
        order = largest_first(excesses, top)
        return Ranking(rows_of(order + 1, game.n), excesses[order])

    def ties(
        self, x: Floats, span: Span, width: Callable[[float], float], deadline: Deadline | None
    ) -> Ties:
        """List the bitmasks of all the ties."""
        require_table(self.game.n, bytes_each=42)
        excesses = excess_table(self.game, x)
        np.copyto(excesses, -np.inf, where=coset_labels(span) == 0)
        level = float(excesses.max())
        masks = np.flatnonzero(excesses >= level - width(level))
        return Ties(level, rows_of(masks[: 4 * len(x)], len(x)), partial(_least_paid, masks))

    def slacks(self, x: Floats, epsilon: float, noise: float) -> tuple[Bools, Bools, Floats]:
        """Leave out each row that follows from those of one member and of the others."""
        n = self.game.n
        require_table(n, bytes_each=48, advice="bounds() and membership tests need no table.")
        slacks = epsilon - excess_table(self.game, x)
        slacks[[0, -1]] = np.inf
        tight = spanning_masks(np.flatnonzero(slacks <= 2 * noise), n)
        needed = (slacks > 2 * noise) & (slacks < np.inf)
        for i in range(n):
            halves = slacks.reshape(-1, 2, 1 << i)
            implied = halves[:, 1] >= halves[:, 0] + slacks[1 << i] - noise
            needed.reshape(halves.shape)[:, 1] &= ~implied
        masks = np.flatnonzero(needed)
        return rows_of(tight, n), rows_of(masks, n), slacks[masks]


def _least_paid(masks: Ints, transfer: Floats) -> Bools:
    n, half = len(transfer), len(transfer) // 2
    low, high = subset_sums(transfer[:half]), subset_sums(transfer[half:])
    paid = low[masks & (len(low) - 1)] + high[masks >> half]
    return rows_of(masks[largest_first(-paid, 4 * n)], n)
