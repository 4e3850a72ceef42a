"""A separation oracle by integer programming, for games whose worths are optima of programs."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from ...base.arrays import Bools, Floats, Ints
from ...base.bitmasks import rows_of, subset_sums
from ...base.deadline import Deadline
from ...base.errors import SolverError, TimeLimitError
from ...engine.excess.stages import Solver
from ...engine.lp.highs import NO_HEURISTICS, LinearModel, Matrix
from ...model.capabilities import SearchStopped
from ...model.game import Game
from ...model.settled import Settled
from ...stability.programs import tolerance_at
from ...transforms.extremes import worth_noise
from ..oracle_tools import excesses, largest, marks_outside, with_neighbours
from .membership_program import MembershipProgram

_FEASIBILITY = 1e-8
_OPTIONS = {
    **NO_HEURISTICS,
    "mip_feasibility_tolerance": _FEASIBILITY,
    "mip_improving_solution_save": True,
    # The programs are small and many, so these cost more than they save.
    "presolve": "off",
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pscost_minreliable": 0,
}
_RESOLUTION = 1e-13  # the part of the largest payoff or profit at which we put HiGHS's 1e-7
_SMALLEST_ENTRY = 1e-6  # in a row; HiGHS may overlook a smaller one
_PROHIBITIVE = 1e3  # times the largest payoff or profit; a larger penalty is cut to this
_MAX_RETRIES, _STRICT_RETRIES = 50, 5
_MAX_TABLE_PLAYERS = 22


class IntegerOracle:
    """Finds the largest excess by one integer program, in which the memberships are variables too.

    The solver only proposes. It gets a relaxation without the numbers that it would mishandle, so
    its bound is never too low. A coalition is accepted when its true excess meets that bound to
    twelve digits, or to the game's accuracy. If none does, the game's table answers from then on.
    A game too large for a table may settle for the tolerance of `core.check`.

    Parameters
    ----------
    cheap_worths
        Whether it pays to evaluate many coalitions in place of one more integer program.
    """

    def __init__(
        self, program: MembershipProgram, solver: Solver = None, *, cheap_worths: bool = True
    ) -> None:
        self._program, self._solver, self._cheap_worths = program, solver, cheap_worths
        self._shares = (program.lower == 0) & (program.upper <= 1)
        self._table: Floats | None = None

    def largest_excess(
        self, game: Game, x: Floats, settled: Settled | None, deadline: Deadline | None = None
    ) -> Bools:
        """Return coalitions that are not settled, one of the largest excess among them."""
        marks = marks_outside(settled, game.n)
        if not marks.any():
            return np.zeros((0, game.n), dtype=np.bool_)
        if self._table is None:
            try:
                if (found := self._search(game, x, settled, marks, deadline)) is not None:
                    return found
            except SolverError as error:
                if isinstance(error, TimeLimitError) or self._solver is not None:
                    raise
            if game.n > _MAX_TABLE_PLAYERS:
                raise SolverError(
                    "the game's numbers differ too much in size for an integer program to find "
                    "the largest excess. Bring the outliers nearer to the rest, or pass "
                    f"game.tabulate(), which lists all 2**{game.n} worths."
                )
            self._table = game.to_vector(order="bitmask")
        scores = game.sign * (self._table - subset_sums(x))
        scores[subset_sums(marks) == 0] = -np.inf
        return rows_of(largest(scores), game.n)

    def _search(
        self, game: Game, x: Floats, settled: Settled | None, marks: Ints, deadline: Deadline | None
    ) -> Bools | None:
        """Let the program choose the coalition too. Return None if no choice can be proved."""
        n, program = game.n, self._program
        if self._cheap_worths and n <= _MAX_TABLE_PLAYERS and _has_near_ties(program.values):
            return None
        objective = program.profits.copy()
        objective[:n] -= game.sign * x
        size = max(np.abs(x).max(), objective.max()) or -objective.min() or 1.0
        tolerance = tolerance_at(game, x, None)
        model = self._relaxation()
        if settled is not None:
            _require_unsettled(model, np.asarray(settled.directions, dtype=np.float64))
        found = np.zeros((0, n), dtype=np.bool_)
        for attempt in range(_MAX_RETRIES):
            unit = size * _RESOLUTION / 1e-7
            costs = np.where(self._shares, np.maximum(objective, -_PROHIBITIVE * size), objective)
            model.set_costs(np.arange(len(costs)), costs / unit)
            model.set_options({"mip_abs_gap": 1e-7 + game.capabilities.accuracy / unit})
            outcome = model.solve(deadline=deadline)
            if outcome.status == "infeasible" and len(found):  # every coalition has been tried
                return found
            bound = outcome.bound * unit + program.constant
            if outcome.status == "stopped":
                raise SearchStopped(max([bound, *excesses(game, x, found[:1])]) + tolerance)
            rows = np.vstack([model.improving_points()[-3:], outcome.x])[:, :n] > 0.5
            found = self._best_of(game, x, np.vstack([found[:1], rows]), marks)
            if len(found):
                best = excesses(game, x, found[:1])[0]
                allowed = tolerance + 10 * _RESOLUTION * abs(best)
                last_resort = n > _MAX_TABLE_PLAYERS and attempt >= _STRICT_RETRIES
                rounding = math.inf if last_resort else 10 * _RESOLUTION * (size + abs(best))
                if bound <= best + min(allowed, rounding + worth_noise(game)):
                    return found if _RESOLUTION * size <= allowed or not objective.any() else None
            cut_penalties = objective[(objective < costs) & (outcome.x[: len(costs)] > 0.5)]
            if len(cut_penalties):  # they cannot be avoided, so they set the scale after all
                size = -cut_penalties.min()
            else:  # the relaxation overstated this worth: exclude it, and solve again
                model.add_rows(np.where(rows[-1:], 1.0, -1.0), upper=rows[-1].sum() - 1)
        return None

    def _best_of(self, game: Game, x: Floats, rows: Bools, marks: Ints) -> Bools:
        if self._cheap_worths:
            return with_neighbours(game, x, rows, marks)
        rows = np.unique(rows[rows @ marks != 0], axis=0)
        return rows[largest(excesses(game, x, rows))] if len(rows) else rows

    def _relaxation(self) -> LinearModel:
        program, n = self._program, self._program.n
        # Under a limit, rounding down the tiny entry of a variable that is not negative loosens it.
        tiny = np.abs(program.values) < _SMALLEST_ENTRY
        tiny &= self._shares[program.columns] & np.isinf(program.floors[program.rows])
        rounded = np.where(program.values < 0, -_SMALLEST_ENTRY, 0.0)
        loosened = replace(program, values=np.where(tiny, rounded, program.values))
        model = loosened.relaxation(math.inf, self._solver, _OPTIONS)  # the costs come later
        model.set_integer(np.flatnonzero(~program.continuous))
        model.add_rows(np.ones((1, n)), 1, n - 1)
        return model


class WorthProgram(IntegerOracle):
    """``sign * v(S)`` as the largest ``profits @ y`` with ``members @ S + uses @ y <= limits``.

    Each activity y lies between 0 and 1, and no entry of a row is far above 1.
    """

    def __init__(self, profits: Floats, members: Matrix, uses: Matrix, limits: Floats) -> None:
        matrix = sparse.hstack([sparse.coo_array(members), sparse.coo_array(uses)], format="coo")
        n, count = members.shape[1], matrix.shape[1]
        program = MembershipProgram(
            n,
            profits=np.append(np.zeros(n), profits),
            lower=np.zeros(count),
            upper=np.ones(count),
            integer=np.zeros(count, dtype=np.bool_),
            rows=matrix.row,
            columns=matrix.col,
            values=matrix.data.astype(np.float64),
            floors=np.full(len(limits), -np.inf),
            limits=limits,
        )
        super().__init__(program)


def _has_near_ties(entries: Floats) -> bool:
    """Say whether two entries differ in size by more than rounding, but too little for HiGHS."""
    sizes = np.unique(np.abs(entries[entries != 0]))
    gaps = np.diff(sizes) / sizes[1:]
    return bool(((gaps > _RESOLUTION) & (gaps < _FEASIBILITY)).any())


def _require_unsettled(model: LinearModel, directions: Floats) -> None:
    """Demand that the coalition's sum over some direction is at least 1 or at most -1."""
    sides = np.vstack([directions, -directions])
    reach = np.maximum(sides, 0).sum(axis=1)
    between = sparse.csr_array((len(sides), model.n_variables - sides.shape[1]))
    switches = model.add_variables(np.zeros(len(sides)), upper=1, integer=True)
    parts = [sparse.csr_array(sides), between, sparse.diags_array(reach + 1)]
    model.add_rows(sparse.hstack(parts), upper=reach)
    model.add_rows(np.isin(np.arange(model.n_variables), switches)[None], 1, 1)
