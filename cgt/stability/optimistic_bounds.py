"""Solving a game's excess program from optimistic bounds, with few evaluations of the game.

An optimistic bound is an upper bound on the worths, or a lower bound on the costs. So an excess
computed from bounds is never too low, and an answer is exact as soon as the coalitions that bind in
it have their true worths.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints
from ..base.bitmasks import coalition_sizes
from ..base.deadline import Deadline
from ..base.errors import InfeasibleError, TimeLimitError
from ..base.tolerances import ROUNDING
from ..engine.excess.program import (
    CoalitionTable,
    ExcessProgram,
    Progress,
    RowGenerator,
    Rows,
    Solution,
)
from ..engine.excess.solvers import solve as solve_once
from ..engine.excess.span import Span, coalition_span
from ..model.capabilities import Capabilities
from ..model.game import Game
from ..model.settled import Settled
from ..transforms.derived import DerivedGame
from .known_bounds import KnownBounds
from .oracle import OracleRows, ask_oracle
from .span_classes import marks_outside

Solve = Callable[[ExcessProgram], list[Solution]]

MAX_TABLE_PLAYERS = 26
_MISSES, _EVALUATIONS = 6, 100  # for each player, before the oracle takes over from the table
# Rounds of local search: at any point, before a proof, and when the dual prices are nearly optimal.
_PATIENCE, _LAST_PATIENCE, _LONGEST_PATIENCE = 2, 6, 16
_NEARLY_CLOSED = 1e-5


class Level(NamedTuple):
    """A stage's claim: outside `span`, no coalition needs an excess above `epsilon`."""

    span: Span | None
    epsilon: float

    def equals(self, other: "Level", margin: float) -> bool:
        """Say whether another level makes the same claim."""
        if abs(self.epsilon - other.epsilon) > margin:
            return False
        if self.span is None or other.span is None:
            return self.span is other.span
        return all(a.contains(b.rows).all() for a, b in permutations([self.span, other.span]))


def gains_from_bounds(n: int, offered: Capabilities) -> bool:
    """Say whether a game offers optimistic bounds, and a table or an oracle can prove them."""
    return offered.optimistic_bounds is not None and (
        n <= MAX_TABLE_PLAYERS or offered.takes_settled
    )


class BoundedGame(DerivedGame):
    """A game with optimistic bounds, seen as one with an oracle. It keeps what it has learnt."""

    def __init__(self, game: Game) -> None:
        super().__init__(game, game.players, game.kind)
        self._known, self._offered = KnownBounds(game), game.capabilities

    def _derive(self, coalitions: Bools, exact: bool) -> Array:
        return self._source.worths(coalitions, exact=exact)

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """Offer the oracle below, at any size."""
        return replace(
            default,
            table_up_to=1,
            accuracy=self._offered.accuracy,
            properties=self._offered.properties,
        )

    @property
    def _has_strong_cuts(self) -> bool:
        return self._known.misses <= _MISSES * self.n and len(self._known.constants) > 0

    def _keeps_table(self) -> bool:
        """Say whether to go on with the table. Without an oracle, the way out is to fill it."""
        known = self._known
        closes_gap = self._has_strong_cuts and len(known.gains) <= _EVALUATIONS * self.n
        if self._offered.takes_settled:
            if not closes_gap or self.n > MAX_TABLE_PLAYERS:
                known.drop_table()
                return False
        elif not len(known.constants) or len(known.gains) > _EVALUATIONS * self.n:
            known.fill_table()
        return True

    def largest_excess(
        self, x: Floats, settled: Settled | None = None, deadline: Deadline | None = None
    ) -> Bools:
        """Evaluate the coalitions that head the table of bounds, until the first one is exact."""
        marks = marks_outside(settled, self.n)
        progress = None if deadline is None else Progress(deadline)
        self._known.learn(np.ones((1, self.n), dtype=np.bool_))
        while self._keeps_table():
            hopeful = self._known.most_hopeful(self.sign * x, marks, self.n // 2 + 1)
            if not self._known.learn(hopeful[:1], progress):
                return self._known.strongest(self.sign * x, marks, self.n)[0]
            self._known.learn(hopeful, progress)
        found = ask_oracle(self._source, x, settled, deadline)
        self._known.learn(found[: self.n // 4 + 1])
        return found

    def excess_bound(self, x: Floats) -> float:
        """Return a bound on every excess at `x`, for which only v(N) is evaluated."""
        self._known.learn(np.ones((1, self.n), dtype=np.bool_))
        return self._known.ceiling(self.sign * x)

    def solve(self, program: ExcessProgram, solve: Solve) -> list[Solution]:
        """Return the stages that `solve` gives for a program whose generator is this game's."""
        source, progress = program.generator, program.progress
        assert isinstance(source, OracleRows)
        alone = np.eye(self.n, dtype=np.bool_)
        self._known.learn(np.ones((1, self.n), dtype=np.bool_))
        if progress is not None and (priced := self._priced_point(program)) is not None:
            progress.offer(*priced)
        try:
            self._known.learn(alone, progress)
            self._known.learn(~alone, progress)
            with suppress(InfeasibleError):  # the bounds may leave no point where the worths do
                while self._keeps_table():
                    stages = solve(self._over_bounds(program, source))
                    if progress is not None:
                        progress.offer(stages[0].x, stages[0].epsilon)
                    if not self._known.learn(_binding_coalitions(stages), progress):
                        return stages
            return self._generate_rows(program, source, solve)
        except TimeLimitError:
            if progress is not None:
                self._known.learn(alone[:1])
                self._known.learn(~alone[:1])
                known = replace(program, generator=None, progress=None, rows=self._rows(program))
                progress.relaxed = relaxed = solve_once(known)
                progress.offer(relaxed.x, self._ceiling(relaxed.x, source))
            raise

    def _over_bounds(self, program: ExcessProgram, source: OracleRows) -> ExcessProgram:
        sizes = source.weight is None
        weights = coalition_sizes(self.n).astype(np.float64) if sizes else source.weight
        table = CoalitionTable(self._known.table(), 1, weights, source.allowance)
        return replace(program, table=table, generator=None, progress=None)

    def _rows_of(self, coalitions: Bools, source: OracleRows) -> Rows:
        gains = self._known.gains_of(coalitions)
        weights = coalitions.sum(axis=1) if source.weight is None else source.weight
        rows = Rows(coalitions, gains - source.allowance, weights)
        return Rows.of(rows.matrix[np.isfinite(gains) & ~coalitions.all(axis=1)])

    def _rows(self, program: ExcessProgram) -> Rows:
        """Return the program's own rows, and those of all the coalitions evaluated so far."""
        assert isinstance(program.generator, OracleRows)
        rows = self._rows_of(self._known.coalitions, program.generator)
        return rows if program.rows is None else program.rows + rows

    def _generate_rows(
        self, program: ExcessProgram, source: OracleRows, solve: Solve
    ) -> list[Solution]:
        """Take objections from local search, and ask the oracle only to prove the outcome."""
        searching = replace(program, generator=partial(self._search, source, _PATIENCE))
        proved: list[Level] = []
        evaluated = 0
        while evaluated < (evaluated := len(self._known.gains)):
            stages = solve(replace(searching, rows=self._rows(program)))
            x, patience = stages[-1].x, _LAST_PATIENCE
            if len(stages) == 1 and (priced := self._priced_point(program)) is not None:
                gap = priced[1] - stages[0].epsilon
                if gap <= self._margin(x) + 2 * self._offered.accuracy:
                    stages[0].x = priced[0]
                    return stages
                if gap < _NEARLY_CLOSED * np.abs(x).sum():  # the worst case for an integer program
                    patience = _LONGEST_PATIENCE
            levels = [
                level
                for level in _levels(program, stages, self._margin(x))
                if not any(level.equals(other, self._margin(x)) for other in proved)
            ]
            search = partial(self._search, source, patience)
            if sum(self._refutes(search, level, x) for level in levels):
                continue
            for level in levels:
                if self._refutes(source, level, x):
                    break
                proved.append(level)
            else:
                return stages
        return solve(replace(program, rows=self._rows(program)))  # the oracle alone always ends

    def _refutes(self, generator: RowGenerator, level: Level, x: Floats) -> bool:
        """Say whether a generator finds an excess above a level, and keep what it finds."""
        rows = generator(x, level.epsilon, level.span)
        gaps = rows.worths - rows.coefficients @ x - rows.weights * level.epsilon
        violated = gaps > self._margin(x)
        self._known.learn(rows.coefficients[violated] > 0)
        return bool(violated.any())

    def _margin(self, x: Floats) -> float:
        return 10 * ROUNDING * float(np.abs(x).sum()) + self._offered.accuracy / 1000

    def _search(
        self, source: OracleRows, patience: int, x: Floats, epsilon: float, span: Span | None
    ) -> Rows:
        """Return the rows of the strongest objections that local search finds."""
        known = self._known
        point = x + epsilon if source.weight is None else x
        level = source.allowance + (source.weight or 0) * epsilon + self._margin(x)
        marks: Ints = marks_outside(None if span is None else Settled(span), self.n)
        for attempt in range(patience if self._has_strong_cuts else 0):
            if known.strongest(point, marks, 1)[1].max(initial=-np.inf) > level:
                break
            known.learn(known.promising(point, marks, level, attempt // 2), source.progress)
        return self._rows_of(known.strongest(point, marks, self.n)[0], source)

    def _ceiling(self, x: Floats, source: OracleRows) -> float:
        """Return an epsilon with which `x` meets every coalition's row, by the cuts alone."""
        return max(self._known.ceiling(x) - source.allowance, 0) / (source.weight or 1)

    def _priced_point(self, program: ExcessProgram) -> tuple[Floats, float] | None:
        """Return the slopes of the first cut, made efficient, and an epsilon that they meet.

        These are the dual prices of a linear model. Return None if they break a constraint.
        """
        source, known = program.generator, self._known
        if not len(known.constants) or not isinstance(source, OracleRows) or source.weight == 0:
            return None
        x = known.slopes[0] + (program.totals[0] - known.slopes[0].sum()) / self.n
        epsilon = self._ceiling(x, source)
        gaps = [np.abs(program.equalities @ x - program.totals)]
        if (rows := program.rows) is not None:
            gaps.append(rows.worths - rows.coefficients @ x - rows.weights * epsilon)
        if program.lower is not None:
            gaps.append(program.lower - x)
        return (x, epsilon) if np.concatenate(gaps).max() <= self._margin(x) else None


def _levels(program: ExcessProgram, stages: list[Solution], margin: float) -> list[Level]:
    """List what the stages claim. One that leaves epsilon where it was claims nothing new."""
    levels, settled = [Level(None, stages[0].epsilon)], program.equalities
    for before, stage in pairwise(stages):
        settled = np.vstack([settled, before.binding.coefficients])
        if stage.epsilon < levels[-1].epsilon - margin:
            levels.append(Level(coalition_span(settled), stage.epsilon))
    return levels


def _binding_coalitions(stages: list[Solution]) -> Bools:
    """Return the coalitions with a positive dual. A user's constraint may look like one too."""
    rows = np.vstack([stage.binding.coefficients for stage in stages])
    return rows[((rows == 0) | (rows == 1)).all(axis=1) & rows.any(axis=1)] > 0
