"""Rows from optimistic bounds, with few evaluations of the game.

An optimistic bound is an upper bound on the worths, or a lower bound on the costs. So an excess
computed from bounds is never too low, and an answer is exact as soon as the coalitions that bind in
it have their true worths.

While the bounds are strong and fit in a table, the solver works on that table. Otherwise local
search over the bounds proposes objections, and the game's oracle proves the outcome.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np

from ...base.arrays import MAX_BOUNDED_PLAYERS, Array, Bools, Floats, Ints
from ...base.bitmasks import coalition_sizes
from ...base.deadline import Deadline
from ...base.errors import InfeasibleError
from ...base.tolerances import ROUNDING
from ...engine.excess.program import CoalitionTable, ExcessProgram, RowGenerator, Rows, Solution
from ...engine.excess.span import Span, coalition_span
from ...model.bounds import BoundsWithdrawn
from ...model.game import Game
from ...model.settled import Settled
from ..largest_excess import top_of_table
from ..span_classes import marks_outside
from .known_bounds import KnownBounds
from .oracle import OracleSource
from .source import Ranking, Solve, Terms

_MISSES, _EVALUATIONS = 6, 100  # for each player, before the oracle takes over from the table
_EVALUATIONS_WITHOUT_AN_ORACLE = 1000
# Rounds of local search: at any point, before a proof, and when the dual prices are nearly optimal.
_PATIENCE, _LAST_PATIENCE, _LONGEST_PATIENCE = 2, 6, 16
_NEARLY_CLOSED = 1e-5
_LAST_SECONDS = 0.8  # after a deadline, for the two worths that bound epsilon
_WITNESSES = 4  # players whose worths, alone and absent, must agree with a cut that proves a point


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


class BoundsSource(OracleSource):
    """The solver works on the bounds, and the coalitions that bind are then evaluated."""

    name, route = "optimistic bounds", "bounds"

    def __init__(self, game: Game, deadline: Deadline | None = None) -> None:
        super().__init__(game)
        self._known, self._offered = KnownBounds(game), game.capabilities
        self._has_asked_oracle = self._has_answered = False
        self._known.confirm(np.ones((1, game.n), dtype=np.bool_), deadline)

    @classmethod
    def open(cls, game: Game, deadline: Deadline | None) -> "BoundsSource":
        """Make the source, with the worth of all the players, in time."""
        return cls(game, deadline)

    @property
    def label(self) -> str:
        """The bounds, and what took over when they were too weak."""
        helpers = {OracleSource.name: self._has_asked_oracle, "table": self._known.is_full}
        return " and ".join([self.name, *filter(helpers.get, helpers)]) + self.remark

    def player_types(self) -> None:
        """Return None: the cuts tell all players apart."""

    def start(self, concept: str) -> None:
        """Return None: the bounds give their own first point."""

    @property
    def _has_strong_cuts(self) -> bool:
        known, n = self._known, self.game.n
        return known.misses <= _MISSES * n and known.blanks < n and len(known.cuts.constants) > 0

    def _drop_withdrawn_bounds(self, deadline: Deadline | None) -> None:
        offered = self.game.capabilities
        if offered.optimistic_bounds is None:
            self.remark = f" (no bounds: {(offered.declined or {}).get('bounds')})"
            self._known.fill_table(deadline)

    def _keeps_table(self, deadline: Deadline | None) -> bool:
        """Say whether to go on with the table. Without an oracle, the way out is to fill it."""
        self._drop_withdrawn_bounds(deadline)
        known, n, strong = self._known, self.game.n, self._has_strong_cuts
        if self._offered.takes_settled and not known.is_full:
            if strong and len(known.gains) <= _EVALUATIONS * n and n <= MAX_BOUNDED_PLAYERS:
                return True
            known.drop_table()
            return False
        most = (_EVALUATIONS_WITHOUT_AN_ORACLE if strong else _EVALUATIONS) * n
        if not len(known.cuts.constants) or len(known.gains) > most:
            known.fill_table(deadline)
        return True

    def _gains(self, coalitions: Bools) -> Floats:
        self._known.confirm(coalitions)
        return self._known.gains[self._known.places_of(coalitions)]

    def _ask(self, x: Floats, settled: Settled | None, deadline: Deadline | None) -> Bools:
        """Evaluate the coalitions that head the table of bounds, until the first one is exact."""
        known, n, gains = self._known, self.game.n, self.game.sign * x
        marks = marks_outside(settled, n)
        while self._keeps_table(deadline):
            hopeful = known.most_hopeful(gains, marks, n // 2 + 1)
            if not (known.learn(hopeful[:1], deadline) or known.confirm(hopeful[:1], deadline)):
                return known.strongest(gains, marks, 4 * n, exact=True)[0]
            known.learn(hopeful, deadline)
        self._has_asked_oracle = True
        return super()._ask(x, settled, deadline)[: n // 4 + 1]

    def ranked(
        self, x: Array, top: int | None, exact: bool, deadline: Deadline | None = None
    ) -> Ranking:
        """Evaluate the coalitions that head the table of bounds, until they are all exact."""
        assert top is not None
        gains, count = self.game.sign * x, max(top, self.game.n)
        while self._keeps_table(deadline):
            hopeful, bounds = top_of_table(self._known.table(), gains, 1, -np.inf, count)
            if not self._known.confirm(hopeful[:top], deadline):
                return Ranking(hopeful[:top], bounds[:top])
            self._known.learn(hopeful, deadline)
        return super().ranked(x, top, exact, deadline)

    def ceiling(self, x: Floats, terms: Terms) -> float:
        """Return the bound that the best single cut gives."""
        return max(terms.epsilon_for(self._known.ceiling(self.game.sign * x), len(x)), 0)

    def spares_search(self, x: Floats, level: float) -> bool:
        """Try one cut, which proves the dual prices of a linear model stable."""
        self._drop_withdrawn_bounds(None)
        if self._known.ceiling(self.game.sign * x) > level:
            return False
        n = self.game.n
        alone = np.linspace(0, n - 1, _WITNESSES).round()[:, None] == np.arange(n)
        self._known.confirm(np.vstack([alone, ~alone]))
        return True

    def rows_at_hand(self, terms: Terms) -> Rows:
        """Return the rows of the coalitions evaluated so far, which split the players somehow."""
        first = np.eye(1, self.game.n, dtype=np.bool_)
        if (self._known.coalitions.sum(axis=1) == 1).sum() < self.game.n:
            self._known.confirm(np.vstack([first, ~first]), Deadline(_LAST_SECONDS))
        return self._rows(self._known.coalitions[self._known.is_exact], terms)

    def _rows(self, coalitions: Bools, terms: Terms) -> Rows:
        gains = self._known.gains[self._known.places_of(coalitions)]
        counts = np.isfinite(gains) & ~coalitions.all(axis=1)
        return terms.rows(coalitions[counts], gains[counts])

    def solve(self, frame: ExcessProgram, terms: Terms, solve: Solve) -> list[Solution]:
        """Solve until the coalitions that bind in the answer have their true worths."""
        known, is_first, self._has_answered = self._known, not self._has_answered, True
        if frame.progress is not None and frame.progress.needs_proof:
            known.is_lazy = False  # only exact gains bound epsilon from below
        while True:
            try:
                stages = self._solve_on_bounds(frame, terms, solve)
                if not known.confirm(_binding_coalitions(stages)):
                    return stages
            except InfeasibleError:
                if not known.confirm(known.coalitions):
                    raise
            except BoundsWithdrawn as error:  # start again, unless another answer rests on them
                if not is_first or error.uses > known.uses or frame.progress is not None:
                    raise

    def _solve_on_bounds(self, frame: ExcessProgram, terms: Terms, solve: Solve) -> list[Solution]:
        """Solve with what is known, and learn more, until nothing refutes the answer."""
        known, progress, deadline, n = self._known, frame.progress, frame.deadline, self.game.n
        self._drop_withdrawn_bounds(deadline)
        if progress is not None and (priced := self._priced_point(frame, terms)) is not None:
            progress.offer(*priced)
        known.confirm(np.eye(n, dtype=np.bool_), deadline)
        if self._has_strong_cuts:
            known.confirm(~np.eye(n, dtype=np.bool_), deadline)
        sizes = isinstance(terms.weights, str) and self._keeps_table(deadline)
        weights = coalition_sizes(n).astype(np.float64) if sizes else terms.weights
        with suppress(InfeasibleError):  # the bounds may leave no point where the worths do
            while self._keeps_table(deadline):
                table = CoalitionTable(known.table(), 1, weights, terms.allowance)
                stages = solve(replace(frame, table=table, progress=None))
                if progress is not None:
                    progress.offer(stages[0].x, stages[0].epsilon)
                if not known.learn(_binding_coalitions(stages), deadline):
                    return stages

        proved: list[Level] = []
        evaluated = 0
        while True:
            program = self._generating(frame, terms, self._rows(known.coalitions, terms))
            if evaluated == (evaluated := len(known.gains)):
                return solve(program)  # local search has nothing new; the oracle alone always ends
            search = partial(self._search, terms, deadline, _PATIENCE)
            stages = solve(replace(program, generator=search))
            if self._are_proved(stages, program, frame, terms, proved):
                return stages

    def _are_proved(
        self,
        stages: list[Solution],
        program: ExcessProgram,
        frame: ExcessProgram,
        terms: Terms,
        proved: list[Level],
    ) -> bool:
        """Try to refute each level that is not `proved` yet: by local search, then the oracle."""
        x, patience = stages[-1].x, _LAST_PATIENCE
        margin = self._margin(x)
        if len(stages) == 1 and (priced := self._priced_point(frame, terms)) is not None:
            gap = priced[1] - stages[0].epsilon
            if gap <= margin + 2 * self._offered.accuracy:
                stages[0].x = priced[0]
                return True
            if gap < _NEARLY_CLOSED * np.abs(x).sum():  # the worst case for an integer program
                patience = _LONGEST_PATIENCE
        levels = [
            level
            for level in _levels(frame, stages, margin)
            if not any(level.equals(other, margin) for other in proved)
        ]
        search = partial(self._search, terms, frame.deadline, patience)
        if sum(self._refutes(search, level, x) for level in levels):
            return False
        assert program.generator is not None
        for level in levels:
            if self._refutes(program.generator, level, x):
                return False
            proved.append(level)
        return True

    def _refutes(self, generator: RowGenerator, level: Level, x: Floats) -> bool:
        """Say whether a generator finds an excess above a level."""
        rows = generator(x, level.epsilon, level.span)
        gaps = rows.worths - rows.coefficients @ x - rows.weights * level.epsilon
        return bool((gaps > self._margin(x)).any())

    def _margin(self, x: Floats) -> float:
        return 10 * ROUNDING * float(np.abs(x).sum()) + self._offered.accuracy / 1000

    def _search(
        self,
        terms: Terms,
        deadline: Deadline | None,
        patience: int,
        x: Floats,
        epsilon: float,
        span: Span | None,
    ) -> Rows:
        """Return the rows of the strongest objections that local search finds."""
        known, n = self._known, self.game.n
        point, level = x, float(terms.allowance) + self._margin(x)
        if isinstance(terms.weights, str):
            point = x + epsilon
        else:
            level += float(terms.weights) * epsilon
        marks: Ints = marks_outside(None if span is None else Settled(span), n)
        for attempt in range(patience if self._has_strong_cuts else 0):
            if known.strongest(point, marks, 1)[1].max(initial=-np.inf) > level:
                break
            known.learn(known.promising(point, marks, level, attempt // 2), deadline)
        return self._rows(known.strongest(point, marks, n)[0], terms)

    def _priced_point(self, frame: ExcessProgram, terms: Terms) -> tuple[Floats, float] | None:
        """Return the slopes of the first cut, made efficient, and an epsilon that they meet.

        These are the dual prices of a linear model. Return None if they break a constraint.
        """
        known, n = self._known, self.game.n
        if not len(known.cuts.constants) or terms.weights == 0:
            return None
        x = known.cuts.slopes[0] + (frame.totals[0] - known.cuts.slopes[0].sum()) / n
        epsilon = self.ceiling(self.game.sign * x, terms)
        gaps = [np.abs(frame.equalities @ x - frame.totals)]
        if (rows := frame.rows) is not None:
            gaps.append(rows.worths - rows.coefficients @ x - rows.weights * epsilon)
        if frame.lower is not None:
            gaps.append(frame.lower - x)
        return (x, epsilon) if np.concatenate(gaps).max() <= self._margin(x) else None


def _levels(program: ExcessProgram, stages: list[Solution], margin: float) -> list[Level]:
    """List what the stages claim. One that leaves epsilon where it was claims nothing new."""
    settled = program.equalities
    levels = [Level(coalition_span(settled) if len(settled) > 1 else None, stages[0].epsilon)]
    for before, stage in pairwise(stages):
        settled = np.vstack([settled, before.binding.coefficients])
        if stage.epsilon < levels[-1].epsilon - margin:
            levels.append(Level(coalition_span(settled), stage.epsilon))
    return levels


def _binding_coalitions(stages: list[Solution]) -> Bools:
    """Return the coalitions with a positive dual. A user's constraint may look like one too."""
    rows = np.vstack([stage.binding.coefficients for stage in stages])
    return rows[((rows == 0) | (rows == 1)).all(axis=1) & rows.any(axis=1)] > 0
