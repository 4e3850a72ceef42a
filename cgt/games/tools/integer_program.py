"""A separation oracle by integer programming, for games whose worths are optima of programs."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from ...base.arrays import Bools, Floats, Ints
from ...base.bitmasks import rows_of, subset_sums
from ...base.deadline import Deadline
from ...base.errors import SolverError, TimeLimitError
from ...engine.excess.stages import Solver
from ...engine.lp.chosen import CHOSEN
from ...engine.lp.highs import Matrix
from ...model.capabilities import SearchStopped
from ...model.game import Game
from ...model.settled import Settled
from ...model.tabulation import unasked_table
from ...stability.programs import tolerance_at
from ...transforms.extremes import worth_noise
from ..oracle_tools import excesses, largest, marks_outside, with_neighbours
from .branching import IntegerSearch
from .membership_program import MembershipProgram

_OPTIONS = {
    "mip_improving_solution_save": True,
    # The programs are small and many, so these cost more than they save.
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pscost_minreliable": 0,
}
_FEASIBILITY = 1e-8
_RESOLUTION = 1e-13  # the part of the largest payoff or profit at which we put HiGHS's 1e-7
_SMALLEST_ENTRY = 1e-6  # in a row; HiGHS may overlook a smaller one
_PROHIBITIVE = 1e3  # times the largest payoff or profit; a larger penalty is cut to this
_PATIENCE = 8  # branches for each player, on a bound that is not met though no integer leaks
_MAX_PLAYERS_TO_FALL_BACK = 22  # on the game's table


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
        self._table: Floats | None = None

    def largest_excess(
        self, game: Game, x: Floats, settled: Settled | None, deadline: Deadline | None = None
    ) -> Bools:
        """Return coalitions that are not settled, one of the largest excess among them."""
        marks = marks_outside(settled, game.n)
        if not marks.any():
            return np.zeros((0, game.n), dtype=np.bool_)
        if self._table is None:
            if (found := self._search(game, x, settled, marks, deadline)) is not None:
                return found
            if game.n > _MAX_PLAYERS_TO_FALL_BACK:
                raise SolverError(
                    "the game's numbers differ too much in size for an integer program to find "
                    "the largest excess. Bring the outliers nearer to the rest, or pass "
                    f"game.tabulate(), which lists all 2**{game.n} worths."
                )
            self._table = unasked_table(game, partial(_require_time, deadline)).stored()
        scores = game.sign * (self._table - subset_sums(x))
        scores[subset_sums(marks) == 0] = -np.inf
        return rows_of(largest(scores), game.n)

    def _search(
        self, game: Game, x: Floats, settled: Settled | None, marks: Ints, deadline: Deadline | None
    ) -> Bools | None:
        """Let the program choose the coalition too. Return None if no choice can be proved."""
        has_table = game.n <= _MAX_PLAYERS_TO_FALL_BACK
        if self._cheap_worths and has_table and _has_near_ties(self._program.values):
            return None
        program = _choosing(self._program, game.sign * x, settled)
        profits, shares = program.profits, _shares(program)
        size = max(np.abs(x).max(), profits.max()) or -profits.min() or 1.0
        # A penalty far above the rest sets the scale only if the answer cannot avoid it.
        penalties = -profits[shares & (profits < -_PROHIBITIVE * size)]
        for scale in [size, *_PROHIBITIVE ** np.unique(np.log10(penalties) // 3)]:
            cut = np.where(shares, np.maximum(profits, -_PROHIBITIVE * scale), profits)
            found = self._proved(game, x, replace(program, profits=cut), scale, marks, deadline)
            if found is not None:
                return found
        return None

    def _proved(
        self,
        game: Game,
        x: Floats,
        program: MembershipProgram,
        size: float,
        marks: Ints,
        deadline: Deadline | None,
    ) -> Bools | None:
        """Search in the unit that suits numbers of this `size`."""
        unit, tolerance = size * _RESOLUTION / 1e-7, tolerance_at(game, x, None)
        found, allowed = np.zeros((0, game.n), dtype=np.bool_), math.inf

        def judge(points: Floats) -> tuple[float, float]:
            nonlocal found, allowed
            found = self._best_of(game, x, np.vstack([found[:1], points[:, : game.n] > 0.5]), marks)
            if not len(found):
                return -math.inf, 0.0
            best = excesses(game, x, found[:1])[0]
            margin = allowed = tolerance + 10 * _RESOLUTION * abs(best)
            if game.n <= _MAX_PLAYERS_TO_FALL_BACK:
                margin = min(margin, 10 * _RESOLUTION * (size + abs(best)) + worth_noise(game))
            return (best - program.constant) / unit, margin / unit

        solver = self._solver or CHOSEN.get()
        options = _OPTIONS | {"mip_abs_gap": 1e-7 + game.capabilities.accuracy / unit}
        # After as many branches as there are coalitions, the table is the quicker way.
        patience = _PATIENCE * game.n
        leak_cost = patience / 2**game.n if game.n <= _MAX_PLAYERS_TO_FALL_BACK else 0.0
        search = IntegerSearch(judge, solver, options, deadline, patience, leak_cost)
        try:
            best = search.maximise(replace(program, profits=program.profits / unit))
        except SearchStopped as stopped:
            raise SearchStopped(stopped.bound * unit + program.constant + tolerance) from None
        except SolverError as error:
            if isinstance(error, TimeLimitError) or (solver is not None and search.patience >= 0):
                raise
            return None
        is_resolved = _RESOLUTION * size <= allowed or not program.profits.any()
        return found if math.isfinite(best) and is_resolved else None

    def _best_of(self, game: Game, x: Floats, rows: Bools, marks: Ints) -> Bools:
        if self._cheap_worths:
            return with_neighbours(game, x, rows, marks)
        rows = np.unique(rows[rows @ marks != 0], axis=0)
        rows = rows[np.isfinite(game.evaluate(rows))]  # a tolerance may have let one form
        return rows[largest(excesses(game, x, rows))] if len(rows) else rows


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


def _require_time(deadline: Deadline | None) -> None:
    if deadline is not None and deadline.passed:
        raise SearchStopped


def _shares(program: MembershipProgram) -> Bools:
    return (program.lower == 0) & (program.upper <= 1)


def _choosing(program: MembershipProgram, x: Floats, settled: Settled | None) -> MembershipProgram:
    """Return the program that maximises the excess, over the proper coalitions not `settled`."""
    n, width, height = program.n, len(program.profits), len(program.limits)
    # Under a limit, rounding down the tiny entry of a variable that is not negative loosens it.
    tiny = np.abs(program.values) < _SMALLEST_ENTRY
    tiny &= _shares(program)[program.columns] & np.isinf(program.floors[program.rows])
    values = np.where(tiny, np.where(program.values < 0, -_SMALLEST_ENTRY, 0.0), program.values)

    # The sum over some unsettled direction is at least 1 or at most -1. A binary picks which.
    directions = np.zeros((0, n)) if settled is None else np.array(settled.directions, np.float64)
    sides = np.vstack([directions, -directions])
    count, reach = len(sides), np.maximum(sides, 0).sum(axis=1)
    picks = np.arange(n + count) >= n
    added = np.vstack([~picks, np.hstack([sides, np.diag(reach + 1)]), picks])
    rows, columns = np.nonzero(added)
    return MembershipProgram(
        n,
        profits=np.concatenate([program.profits[:n] - x, program.profits[n:], np.zeros(count)]),
        lower=np.append(program.lower, np.zeros(count)),
        upper=np.append(program.upper, np.ones(count)),
        integer=np.append(~program.continuous, picks[n:]),
        rows=np.append(program.rows, height + rows),
        columns=np.append(program.columns, columns + picks[columns] * (width - n)),
        values=np.append(values, added[rows, columns]),
        floors=np.concatenate([program.floors, [1], np.full(count, -np.inf), [min(count, 1)]]),
        limits=np.concatenate([program.limits, [n - 1], reach, [1]]),
        constant=program.constant,
    )
