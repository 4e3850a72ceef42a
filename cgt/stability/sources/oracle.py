"""Row generation: rows from a game's separation oracle, ``largest_excess``."""

import heapq
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import ClassVar

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints, require_memory
from ...base.deadline import Deadline
from ...base.errors import SolverError, TimeLimitError
from ...engine.excess.program import ExcessProgram, Progress, Rows, Solution
from ...engine.excess.span import Span
from ...model.allocation import offered_allocation
from ...model.capabilities import SearchStopped, ask
from ...model.game import Game
from ...model.oracles import ask_oracle, best_between
from ...model.settled import Settled
from .source import Ranking, Route, RowSource, Solve, Terms, Ties, first_of_each

_SEEDS_A_BATCH = 64  # between two looks at the clock
_MAX_SHORTENINGS = 100
_BYTES_A_SQUARE = 80  # of the number of variables: the solver's matrices are dense
_STEPS_A_SECOND = 1e10  # more than any processor's core manages


class OracleSource(RowSource):
    """The solver starts with a few rows, and asks the oracle for one that its optimum violates."""

    name = "separation oracle"
    route: ClassVar[Route] = "oracle"

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        # Those who objected in programs over a fixed set, which later ones try before the oracle.
        self._objectors, self._their_gains = np.zeros((0, game.n), dtype=np.bool_), np.zeros(0)

    def player_types(self) -> Ints | None:
        """Return the types that the game declares."""
        return ask(self.game.capabilities.player_types)

    def start(self, concept: str) -> Floats | None:
        """Return the closed form, if there is one. The oracle then only has to prove it."""
        point = offered_allocation(self.game, concept)
        return None if point is None else point.values

    def solve(self, frame: ExcessProgram, terms: Terms, solve: Solve) -> list[Solution]:
        """Start with each player alone, and with all but each player."""
        first, deadline = first_of_each(self.game.n, terms.types), frame.deadline or Deadline(None)
        require_memory(_BYTES_A_SQUARE * frame.n**2, f"a program of {frame.n:,} players")
        if frame.n**3 > _STEPS_A_SECOND * deadline.seconds_left:  # n pivots, of n² steps each
            raise TimeLimitError(f"the time limit is too short for {frame.n:,} players: raise it")
        alone = first[:, None] == np.arange(self.game.n)
        seeds, gains = np.vstack([alone, ~alone]), []
        for start in range(0, len(seeds), _SEEDS_A_BATCH):
            deadline.check()
            gains.append(self._gains(seeds[start : start + _SEEDS_A_BATCH]))
        return solve(self._generating(frame, terms, terms.rows(seeds, np.concatenate(gains))))

    def _generating(self, frame: ExcessProgram, terms: Terms, rows: Rows) -> ExcessProgram:
        """Return the program with some first rows, and the oracle for the others."""
        known = None if terms.weights != 0 else terms.rows(self._objectors, self._their_gains)
        sees_all = frame.rows is None or not frame.rows.weights.any()  # of the excesses
        return frame.joined(
            rows,
            generator=partial(self._generate, terms, frame.progress, known),
            unit_weights=terms.weights == 1 and sees_all,
        )

    def _generate(
        self,
        terms: Terms,
        progress: Progress | None,
        known: Rows | None,
        x: Floats,
        epsilon: float,
        span: Span | None,
    ) -> Rows:
        """Return the rows that the oracle finds at a point of the program."""
        if known is not None:
            gaps = known.worths - known.coefficients @ x
            if gaps.max(initial=0) > 1e-9 * (np.abs(x).sum() + np.abs(known.worths).max(initial=0)):
                return Rows.of(known.matrix[np.argsort(-gaps)[: len(x)]])
        charge = epsilon if isinstance(terms.weights, str) else 0.0  # on each member, as in the row
        gains = x + charge if terms.types is None else (x + charge)[terms.types]
        # A settled row that is hard holds everywhere, so it cannot hide a violated one.
        settled = None if span is None or known is not None else Settled(span, terms.types)

        deadline = None if progress is None else progress.deadline

        def report(largest: float) -> None:
            if progress is not None:
                progress.offer(x, charge + terms.epsilon_for(largest, self.game.n))

        try:
            found = self._ask(self.game.sign * gains, settled, deadline)
        except SearchStopped as stopped:
            report(stopped.bound)
            raise
        claims = self._gains(found)
        excesses = claims - found @ gains
        report(float(excesses.max()))
        if known is not None:
            objecting = excesses > float(terms.allowance)
            self._objectors = np.vstack([self._objectors, found[objecting]])
            self._their_gains = np.append(self._their_gains, claims[objecting])
        return terms.rows(found, claims)

    def _ask(self, x: Floats, settled: Settled | None, deadline: Deadline | None) -> Bools:
        return ask_oracle(self.game, x, settled, deadline)

    def _gains(self, coalitions: Bools) -> Floats:
        return self.game.sign * self.game.worths(coalitions)

    def _ranking(self, found: Bools, x: Floats, above: float, top: int) -> Ranking:
        found = np.unique(found, axis=0)
        return Ranking.of(found, self._gains(found) - self.game.sign * (found @ x), above, top)

    def ceiling(self, x: Floats, terms: Terms) -> float:
        """Return infinity: nothing is known without a search."""
        return np.inf

    def largest(
        self, x: Floats, above: float, top: int, deadline: Deadline | None = None
    ) -> Ranking:
        """Ask the oracle once."""
        return self._ranking(self._ask(x, None, deadline), x, above, top)

    def ranked(
        self, x: Array, top: int | None, exact: bool, deadline: Deadline | None = None
    ) -> Ranking:
        """Take the best coalition out, split the others into n parts, and find the best of each.

        In part i, a coalition agrees with the one taken out on the players before i, and not on i.
        """
        assert top is not None
        n, turn, ask_all = self.game.n, count(), partial(ask_oracle, self.game, deadline=deadline)
        parts: list[tuple[float, int, Bools, int]] = []  # the best of each, and who is fixed in it

        def add_part(row: Bools, fixed: int) -> None:
            if deadline is not None:
                deadline.check()
            free = np.arange(n) >= fixed
            if fixed < n:
                row = best_between(self.game, ask_all, x, row & ~free, row | free)[0]
            if not 0 < row.sum() < n:
                return
            if len(excess := self._ranking(row[None], x, -np.inf, 1).excesses):  # if it can form
                heapq.heappush(parts, (-excess[0], next(turn), row, fixed))

        add_part(np.zeros(n, dtype=np.bool_), 0)
        taken: list[Bools] = []
        while parts and len(taken) < top:
            _, _, row, fixed = heapq.heappop(parts)
            taken.append(row)
            for i in range(fixed, n if len(taken) < top else 0):
                add_part(row ^ (np.arange(n) == i), i + 1)
        return self._ranking(np.array(taken), x, -np.inf, top)

    def ties(
        self, x: Floats, span: Span, width: Callable[[float], float], deadline: Deadline | None
    ) -> Ties:
        """Find a tie that a transfer pays least by asking a short way along that transfer."""
        settled, batch = Settled(span), 4 * len(x)
        first = self._ranking(self._ask(x, settled, deadline), x, -np.inf, batch)
        level, leader = float(first.excesses[0]), first.coalitions[0]
        lowest = level - width(level)

        def least_paid(transfer: Floats) -> Bools:
            step = (np.abs(x).mean() + abs(level) or 1.0) / np.abs(transfer).sum() / len(x)
            for _ in range(_MAX_SHORTENINGS):
                moved = x + self.game.sign * step * transfer
                found, _ = self._ranking(self._ask(moved, settled, deadline), moved, -np.inf, batch)
                excesses = self._gains(found) - self.game.sign * (found @ x)
                if excesses[0] >= lowest:
                    return found[excesses >= lowest]
                # A lower excess has overtaken the ties, so stop halfway to where it does.
                gaining = leader @ transfer - found[0] @ transfer
                step = (level - excesses[0]) / max(gaining, (level - excesses[0]) / step) / 2
            raise SolverError("the oracle's answers at nearby points contradict each other")

        return Ties(level, first.coalitions[first.excesses >= lowest], least_paid)
