"""The excess program of the coalitions that a search knows, or has guessed."""

import numpy as np
from scipy import optimize, special

from ..base.arrays import Bools, Floats
from ..base.deadline import Deadline
from ..base.errors import GameError, SolverError, TimeLimitError, UndefinedError
from ..base.tolerances import SOLVER_ACCURACY
from ..engine import ExcessProgram, Rows, Solver, solve, solve_lexicographic
from ..engine.excess.program import Progress
from .search import Search

_SIMPLEX_PLAYERS = 100
_SMOOTH_STEPS = 40


class Relaxation:
    """Finds allocations, with the sign of profits, that lie within `over`.

    `start` is the latest, or at first that of a plain fit.
    """

    def __init__(self, search: Search, *, over: str, solver: Solver) -> None:
        game, n = search.sample.game, search.sample.game.n
        self._search, self._solver = search, solver
        self.proves_empty_core = over != "nonnegative"  # the core lies within the other two
        self._hard, self._corner = Rows.none(n), None
        self.start = search.plain_allocation()
        if over == "preimputations":
            return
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
                f"the game has no allocation among the {over}: "
                'cgt.estimate_least_core needs none, with over="preimputations"'
            )
        shares = (side * (self.start - corner)).clip(min=0)
        shares = shares / shares.sum() if shares.any() else np.full(n, 1 / n)
        self.start, self._corner = corner + surplus * shares, corner
        self._hard = Rows(side * np.eye(n), side * corner + min(side * surplus, 0) / n, 0)

    def point(self, *, guessing: bool) -> Floats:
        """Return an allocation at which the largest excesses, known or also guessed, are small.

        A vertex of the least core would leave most to the unknown coalitions, so it is the
        lexicographic minimum or, for many players, that of a smooth maximum.
        """
        search = self._search
        rows, worths = search.coalitions, search.worths
        if guessing:
            rows = np.concatenate([rows, search.guesses])
            worths = np.append(worths, search.predictions)
        if len(self.start) > _SIMPLEX_PLAYERS:
            self.start = self._smoothly(rows, worths)
        else:
            program = self._program(rows, worths, search.sample.deadline.share(0.5))
            try:
                self.start = solve_lexicographic(program, solver=self._solver)[-1].x
            except TimeLimitError:
                self.start = self._smoothly(rows, worths)
        return self.start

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
        n = len(self.start)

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

    def _smoothly(self, rows: Bools, worths: Floats) -> Floats:
        """Take a proximal step from the last point down the log-sum-exp of the excesses."""
        corner, n = self._corner, len(self.start)
        # First shrink towards equal shares of the surplus, which undoes most of a fit to noise.
        even = 0 * self.start if corner is None else corner
        line = np.linspace(self.start, even + (self.start - even).mean(), 21)
        start = line[(worths - line @ rows.T).max(axis=1).argmin()]
        excesses = worths - rows @ start
        heat = np.ptp(np.sort(excesses)[-n:]) / 4 or abs(worths).max() / 1e6
        surplus = start.sum() - (0 if corner is None else corner.sum())
        if not heat or (corner is not None and not surplus):
            return start
        matrix, levels = rows.astype(np.float32), excesses / heat
        stiffness = n / 20  # a step then raises no unknown excess by much

        def allocation(y: Floats) -> Floats:
            return (
                start + heat * (y - y.mean()) if corner is None else corner + surplus * y / y.sum()
            )

        def smooth_maximum(y: Floats) -> tuple[float, Floats]:
            step = (allocation(y) - start) / heat
            moved = levels - matrix @ step.astype(np.float32)
            value = special.logsumexp(moved) + stiffness * (step @ step) / 2
            pull = stiffness * step - special.softmax(moved).astype(np.float32) @ matrix
            if corner is None:
                return value, pull - pull.mean()
            return value, surplus / heat / y.sum() * (pull - pull @ y / y.sum())

        found = optimize.minimize(
            smooth_maximum,
            np.zeros(n) if corner is None else (start - corner) / heat * np.sign(surplus),
            jac=True,
            method="L-BFGS-B",
            bounds=None if corner is None else optimize.Bounds(0, np.inf),
            options={"maxfun": _SMOOTH_STEPS},
        )
        return allocation(found.x)
