"""The excess program of the coalitions that a search knows, or has guessed."""

import numpy as np

from ..base.arrays import Bools, Floats
from ..base.deadline import Deadline
from ..base.errors import GameError, SolverError, TimeLimitError, UndefinedError
from ..base.tolerances import SOLVER_ACCURACY
from ..engine import ExcessProgram, Rows, Solver, solve, solve_lexicographic
from ..engine.excess.program import Progress
from .search import Search
from .soft_minimax import soft_minimax

_SIMPLEX_PLAYERS = 100
_HEAT, _BLENDING_HEAT = 0.01, 0.1  # as parts of the search's last surprises
_BLENDED_POINTS = 15
_MOST_SACRIFICE = 0.3  # of the spread of the excesses


class Relaxation:
    """Finds allocations, with the sign of profits, that lie within `over`."""

    def __init__(self, search: Search, *, over: str, solver: Solver) -> None:
        n = search.sample.game.n
        self._search, self._solver = search, solver
        self.proves_empty_core = over != "nonnegative"  # the core lies within the other two
        self._hard = Rows.none(n)
        self._corner: Floats | None = None
        self._points = [search.plain_allocation()]
        if over != "preimputations":
            self._confine(over)
        self._splits = [x for x in search.simple_splits if self._is_allowed(x)]
        spread = np.std(search.worths - search.coalitions @ self.latest)
        self._unit = max(spread, 1e-6 * abs(search.worths).max()) or 1.0
        self._surprise = self._unit / 3

    def _confine(self, over: str) -> None:
        search, game, n = self._search, self._search.sample.game, len(self.latest)
        side, corner = game.sign, np.zeros(n)
        if over == "imputations":
            found = search.sample.find(np.eye(n, dtype=np.bool_))
            if (found < 0).any():
                raise GameError(
                    f"an imputation needs the worth of {game.players[found.argmin()]!r} alone, "
                    "which was not observed: add it, or use cgt.estimate_least_core"
                )
            side, corner = 1, game.sign * search.sample.worths[found]
        surplus = search.total - corner.sum()
        if side * surplus < -SOLVER_ACCURACY * abs(corner).sum():
            raise UndefinedError(
                f"the game has no allocation among the {over}. Check that kind={game.kind!r} is "
                'right. cgt.estimate_least_core needs none, with over="preimputations"'
            )
        shares = (side * (self.latest - corner)).clip(min=0)
        shares = shares / shares.sum() if shares.any() else np.full(n, 1 / n)
        self._points, self._corner = [corner + surplus * shares], corner
        self._hard = Rows(side * np.eye(n), side * corner + min(side * surplus, 0) / n, 0)

    def _is_allowed(self, x: Floats) -> bool:
        return bool((self._hard.coefficients @ x >= self._hard.worths).all())

    @property
    def latest(self) -> Floats:
        """The last point that was found, or at first that of a plain fit."""
        return self._points[-1]

    def cool(self, surprise: float) -> None:
        """Note by how much new coalitions raised a point's largest excess. It sets the heat."""
        self._surprise = max((self._surprise + surprise) / 2, 1e-7 * self._unit)

    def soft_point(self, *, guessing: bool) -> Floats:
        """Minimise a soft maximum of the excesses, known or also guessed."""
        rows, worths = self._search.rows(guessing)
        heat, deadline = _HEAT * self._surprise, self._search.sample.deadline.share(0.2)
        x = soft_minimax(rows.astype(float), worths, self.latest, heat, self._corner, deadline)
        self._points.append(x)
        return x

    def sharp_point(self, *, guessing: bool) -> Floats:
        """Minimise the excesses lexicographically or, if that takes too long, softly."""
        if len(self.latest) > _SIMPLEX_PLAYERS:
            return self.soft_point(guessing=guessing)
        deadline = self._search.sample.deadline.share(0.3)
        program = self._program(*self._search.rows(guessing), deadline)
        try:
            self._points.append(solve_lexicographic(program, solver=self._solver)[-1].x)
        except TimeLimitError:
            return self.soft_point(guessing=guessing)
        return self.latest

    def blend(self, *, guessing: bool) -> Floats:
        """Return the best mixture of the last points and of some simple splits.

        So few weights cannot be fitted to the gaps between the rows, as a payoff each can.
        """
        points = np.array(self._splits + self._points[-_BLENDED_POINTS:])
        rows, worths = self._search.rows(guessing)
        excesses = (worths[:, None] - rows @ points.T) / self._unit
        heat, zeros = _BLENDING_HEAT * self._surprise / self._unit, np.zeros(len(points))
        even = zeros + 1 / len(points)
        weights = soft_minimax(-excesses, 0 * excesses[:, 0], even, heat, zeros, Deadline(None))
        return weights @ points

    def towards(self, start: Floats, end: Floats) -> Floats:
        """Move to `end`, or as far as raises the known excesses little: guesses can be wild."""
        rise = self._search.largest_excess(end) - self._search.largest_excess(start)
        allowed = _MOST_SACRIFICE * self._unit
        return start + (end - start) * allowed / max(rise, allowed)

    def bound(self) -> float:
        """Return a lower bound on epsilon: the least for the known worths, if time allows."""
        search = self._search
        program = self._program(search.coalitions, search.worths, search.sample.deadline.share(0.3))
        try:
            return float(solve(program, solver=self._solver).epsilon)
        except SolverError as error:
            # Only observed worths can leave it unbounded.
            if not (isinstance(error, TimeLimitError) or search.sample.is_observed):
                raise
            relaxed = program.progress and program.progress.relaxed
            return float(relaxed.epsilon) if relaxed else -np.inf

    def _program(self, rows: Bools, worths: Floats, deadline: Deadline) -> ExcessProgram:
        """State the program. Under a deadline a large one adds rows in rounds, each a bound."""
        n = len(self.latest)

        def worst(x: Floats, *_: object) -> Rows:
            chosen = np.argsort(rows @ x - worths)[: 4 * n]
            return Rows(rows[chosen], worths[chosen])

        large = n > _SIMPLEX_PLAYERS and deadline.seconds_left < np.inf
        given = np.isin(rows.sum(axis=1), (1, n - 1)) | (not large)
        return ExcessProgram(
            np.ones((1, n)),
            np.array([self._search.total]),
            rows=Rows(rows[given], worths[given]) + self._hard,
            generator=worst if large else None,
            progress=Progress(deadline),
        )
