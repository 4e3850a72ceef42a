"""The one model of a linear or mixed-integer program, with arrays in and arrays out."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import highspy
import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, Floats
from ...base.deadline import Deadline
from ...base.errors import SolverError
from .outcome import Outcome, Status

if TYPE_CHECKING:
    import pulp
    from scipy.sparse import sparray


@dataclass(frozen=True, eq=False)
class Entries:
    """A sparse matrix that needs no scipy. Entries that share a position are added up."""

    rows: ArrayLike
    columns: ArrayLike
    values: ArrayLike
    shape: tuple[int, int]


Matrix: TypeAlias = "Array | Entries | sparray"
Options: TypeAlias = Mapping[str, bool | int | float | str]

# For programs that are small and many, or nearly integral, these cost more than they save.
NO_HEURISTICS: Options = {
    "mip_allow_restart": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
}
_DEFAULTS: Options = {"output_flag": False, "mip_rel_gap": 0.0, "mip_abs_gap": 0.0}
_DEAF_SECONDS = 0.25  # how long a linear program may run before it listens for Ctrl-C
_ENDED = highspy.HighsModelStatus
_STATUSES: dict[Any, Status] = {
    _ENDED.kOptimal: "optimal",
    _ENDED.kInfeasible: "infeasible",
    _ENDED.kUnbounded: "unbounded",
    _ENDED.kTimeLimit: "stopped",
    _ENDED.kIterationLimit: "stopped",
    _ENDED.kSolutionLimit: "stopped",
    _ENDED.kObjectiveBound: "stopped",
    _ENDED.kObjectiveTarget: "stopped",
}


class LinearModel:
    """A linear or mixed-integer program that HiGHS keeps, and solves again from its last basis.

    Bounds and costs are arrays, or one number for all. HiGHS's tolerances are absolute, near
    1e-7, so scale the numbers, and check an answer before it decides anything. A model belongs
    to one thread at a time. Solving releases the GIL, so give each thread a `copy`.

    Parameters
    ----------
    options
        HiGHS's options, by name. Here its log is off and its gaps are zero.
    solver
        A PuLP solver. HiGHS then only stores the program, and each solve writes it out for this
        solver, which takes neither the `options` nor a start. Duals that it lacks are NaN.

    Examples
    --------
    >>> model = LinearModel(maximize=True)
    >>> goods = model.add_variables([3, 2], upper=4)
    >>> rows = model.add_rows(np.array([[1, 1]]), upper=5.5)
    >>> outcome = model.solve()
    >>> outcome.objective, outcome.x, outcome.duals
    (15.0, array([4. , 1.5]), array([2.]))
    >>> model.set_integer(goods)
    >>> model.solve().x
    array([4., 1.])
    >>> model.set_bounds(goods, 3, 4)
    >>> model.solve().status
    'infeasible'
    """

    def __init__(
        self,
        *,
        maximize: bool = False,
        options: Options | None = None,
        solver: "pulp.LpSolver | None" = None,
    ) -> None:
        self._highs = highspy.Highs()
        self._maximize, self._solver = maximize, solver
        self._integer = np.zeros(0, dtype=np.bool_)
        self._options: dict[str, Any] = {}
        self.set_options({**_DEFAULTS, **(options or {})})
        if maximize:
            self._highs.changeObjectiveSense(highspy.ObjSense.kMaximize)

    @property
    def n_variables(self) -> int:
        """The number of variables."""
        return len(self._integer)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self._highs.getNumRow()

    def copy(self) -> "LinearModel":
        """Return an independent model with the same program and options."""
        twin = LinearModel(maximize=self._maximize, options=self._options, solver=self._solver)
        twin._highs.passModel(self._highs.getLp())
        twin._integer = self._integer.copy()
        return twin

    def set_options(self, options: Options) -> None:
        """Set HiGHS's options, by name."""
        for name, value in options.items():
            _check(self._highs.setOptionValue(name, value), f"option {name}")
        self._options.update(options)

    def add_variables(
        self,
        costs: ArrayLike,
        lower: ArrayLike = 0.0,
        upper: ArrayLike = math.inf,
        *,
        integer: ArrayLike = False,
        columns: "Matrix | None" = None,
    ) -> Array:
        """Add one variable for each cost, and return their positions.

        `columns` has a row for each new variable: its coefficients in the model's first rows.
        """
        count = np.size(costs)
        added = np.arange(self.n_variables, self.n_variables + count)
        entries = _compressed(np.zeros((count, 0)) if columns is None else columns)
        numbers = _spread(count, costs, lower, upper)
        _check(self._highs.addCols(count, *numbers, *entries), "variables")
        self._integer = np.append(self._integer, np.zeros(count, dtype=np.bool_))
        if np.any(integer):
            self.set_integer(added, integer)
        return added

    def add_rows(
        self, matrix: Matrix, lower: ArrayLike = -math.inf, upper: ArrayLike = math.inf
    ) -> Array:
        """Add ``lower <= matrix @ x <= upper``, and return the rows' positions.

        The matrix may leave out the last variables.
        """
        count, first = matrix.shape[0], self.n_rows
        bounds = _spread(count, lower, upper)
        _check(self._highs.addRows(count, *bounds, *_compressed(matrix)), "rows")
        return np.arange(first, first + count)

    def delete_rows(self, rows: ArrayLike) -> None:
        """Delete rows. The later ones move up."""
        positions = np.unique(rows).astype(np.int32)
        _check(self._highs.deleteRows(len(positions), positions), "rows")

    def set_bounds(self, variables: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> None:
        """Change the bounds of the variables at these positions."""
        _check(self._highs.changeColsBounds(*_at(variables, lower, upper)), "bounds")

    def set_row_bounds(self, rows: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> None:
        """Change the bounds of the rows at these positions."""
        _check(self._highs.changeRowsBounds(*_at(rows, lower, upper)), "bounds")

    def set_costs(self, variables: ArrayLike, costs: ArrayLike) -> None:
        """Change the objective's coefficients of the variables at these positions."""
        _check(self._highs.changeColsCost(*_at(variables, costs)), "costs")

    def set_integer(self, variables: ArrayLike, integer: ArrayLike = True) -> None:
        """Make the variables at these positions integer, or continuous again."""
        count, positions, flags = _at(variables, integer)
        _check(self._highs.changeColsIntegrality(count, positions, flags.astype(np.uint8)), "types")
        self._integer[positions] = flags

    def solve(self, *, deadline: Deadline | None = None, start: ArrayLike | None = None) -> Outcome:
        """Solve the program. Ctrl-C stops it, and leaves the model usable.

        Parameters
        ----------
        deadline
            When it passes, the outcome is ``"stopped"``, with the best point and bound so far.
        start
            Values of the first variables, or of all. An integer program completes them to its
            first solution, if it can.

        Raises
        ------
        SolverError
            If the solver fails, as it may on badly scaled numbers, or stops at a limit of its own.
        """
        deadline = deadline or Deadline(None)
        if not self.n_variables:  # HiGHS would not look at the rows
            twin = self.copy()
            twin.add_variables([0.0])
            status = twin.solve().status
            empty = Outcome.at(np.zeros(0), 0.0, np.zeros(self.n_rows))
            return empty if status == "optimal" else self._without_point(status)
        if self._solver is not None:
            from .pulp_problems import solve_stored

            self._highs.ensureRowwise()
            answer = solve_stored(self._highs.getLp(), self._integer, self._solver, deadline)
            return answer if isinstance(answer, Outcome) else self._without_point(answer)
        if start is not None:
            _check(self._highs.setSolution(*_at(np.arange(np.size(start)), start)), "start")
        ended = self._run(deadline)
        if ended not in _STATUSES and ended != _ENDED.kUnboundedOrInfeasible:
            self.forget_basis()  # an old basis can be too ill-conditioned to go on from
            ended = self._run(deadline)
        if ended == _ENDED.kUnboundedOrInfeasible:
            twin = self.copy()
            twin.set_costs(np.arange(self.n_variables), 0.0)
            status = twin.solve(deadline=deadline).status
            return self._without_point("unbounded" if status == "optimal" else status)
        if ended not in _STATUSES:
            raise SolverError(f"HiGHS ended with {self._highs.modelStatusToString(ended)!r}")
        return self._outcome(_STATUSES[ended])

    def solve_from_inside(self, room: float) -> Outcome:
        """Solve with `room` added to each side of each row, and then from that basis without."""
        stored, rows = self._highs.getLp(), np.arange(self.n_rows)
        lower, upper = np.array(stored.row_lower_), np.array(stored.row_upper_)
        self.set_row_bounds(rows, lower - room, upper + room)
        try:
            self.solve()
        finally:
            self.set_row_bounds(rows, lower, upper)
        if (basis := self._highs.getBasis()).valid:  # the pivots that led to it lost digits
            self.forget_basis()
            self._highs.setBasis(basis)
        return self.solve()

    def forget_basis(self) -> None:
        """Make the next solve start afresh, so that presolve takes the fixed variables out."""
        self._highs.clearSolver()

    def improving_points(self) -> Floats:
        """Return the points that the last integer solve met, each better than the one before.

        HiGHS keeps them if the option ``mip_improving_solution_save`` is set.
        """
        points = [solution.col_value for solution in self._highs.getSavedMipSolutions()]
        return np.array(points).reshape(len(points), self.n_variables)

    def largest_violation(self) -> float:
        """Return by how much the last linear optimum broke a bound: infinity if that is unknown."""
        status, violation = self._highs.getInfoValue("max_primal_infeasibility")
        return violation if status == highspy.HighsStatus.kOk else math.inf

    def _run(self, deadline: Deadline) -> Any:
        """Run HiGHS: in this thread while it is quick, and otherwise where it can be stopped."""
        highs = self._highs
        clock = 0.0
        if not self._integer.any():
            # A linear program's time limit counts all the model's runs. An integer one's does not.
            slice_ = min(deadline.seconds_left, _DEAF_SECONDS)
            highs.setOptionValue("time_limit", highs.getRunTime() + slice_)
            highs.run()
            if highs.getModelStatus() != _ENDED.kTimeLimit or deadline.passed:
                return highs.getModelStatus()
            clock = highs.getRunTime()
        highs.setOptionValue("time_limit", clock + deadline.seconds_left)
        _run_until_interrupted(highs)
        return highs.getModelStatus()

    def _outcome(self, status: Status) -> Outcome:
        if status in ("infeasible", "unbounded"):
            return self._without_point(status)
        highs, integer = self._highs, self._integer.any()
        worst = -math.inf if self._maximize else math.inf
        if status == "optimal" and not integer:
            objective = highs.getObjectiveValue()
            return Outcome(status, objective, objective, highs.getSolution())
        info = highs.getInfo()
        bound = info.mip_dual_bound if integer and info.mip_node_count >= 0 else -worst
        if status == "stopped" and info.primal_solution_status != highspy.kSolutionStatusFeasible:
            return Outcome(status, worst, bound)
        return Outcome(status, info.objective_function_value, bound, highs.getSolution())

    def _without_point(self, status: Status) -> Outcome:
        worst = -math.inf if self._maximize else math.inf
        objective = -worst if status == "unbounded" else worst
        return Outcome(status, objective, worst if status == "infeasible" else -worst)


def _run_until_interrupted(highs: Any) -> None:
    """Run HiGHS in another thread, so that this one hears Ctrl-C and stops it."""
    interrupted = False

    def poll(event: Any) -> None:
        event.interrupt(interrupted)

    callbacks = highs.cbSimplexInterrupt, highs.cbIpmInterrupt, highs.cbMipInterrupt
    for callback in callbacks:
        callback.subscribe(poll)
    try:
        with ThreadPoolExecutor(1) as worker:
            try:
                running = worker.submit(highs.run)
                while not wait([running], _DEAF_SECONDS).done:  # Windows cannot break a long wait
                    pass
                running.result()
            finally:
                interrupted = True
    finally:
        for callback in callbacks:
            callback.unsubscribe(poll)


def _check(status: Any, what: str) -> None:
    if status == highspy.HighsStatus.kError:
        raise SolverError(f"HiGHS refused the {what}: a number is too large, or out of place")


def _spread(count: int, *numbers: ArrayLike) -> list[Floats]:
    return [np.full(count, each, dtype=np.float64) for each in numbers]


def _at(positions: ArrayLike, *numbers: ArrayLike) -> tuple[Any, ...]:
    """Return the arguments with which HiGHS changes something at a set of positions."""
    indices = np.array(positions, dtype=np.int32, ndmin=1)
    return len(indices), indices, *_spread(len(indices), *numbers)


def _compressed(matrix: Matrix) -> tuple[int, Array, Array, Floats]:
    """Return the number of entries, where each row starts, and the entries' columns and values."""
    if isinstance(matrix, np.ndarray):
        rows, columns = np.nonzero(matrix)
        values = matrix[rows, columns]
    else:
        if not isinstance(matrix, Entries):
            listed = matrix.tocoo()
            matrix = Entries(listed.row, listed.col, listed.data, listed.shape)
        width = max(matrix.shape[1], 1)
        cells = np.asarray(matrix.rows, dtype=np.int64) * width + np.asarray(matrix.columns)
        cells, which = np.unique(cells.astype(np.int64), return_inverse=True)
        rows, columns = np.divmod(cells, width)
        values = np.bincount(which, _spread(len(which), matrix.values)[0])
    starts = np.searchsorted(rows, np.arange(matrix.shape[0]))
    return len(values), starts.astype(np.int32), columns.astype(np.int32), values.astype(np.float64)
