"""Solving through PuLP, the same way under PuLP 3 and PuLP 4."""

import copy
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import highspy
import numpy as np
import pulp

from ...base.arrays import Array, Bools
from ...base.deadline import Deadline
from ...base.errors import GameError, InfeasibleError, SolverError
from .outcome import Outcome, Status

# A setting above zero whose name has the word "gap", such as "gapRel': 0.01", or CBC's "ratio 0.1".
_GAP = re.compile(r"(gap|\bratio)[\w']*[\s:=,'\"]+0*\.?0*[1-9]", re.IGNORECASE)


def default_solver() -> pulp.LpSolver:
    """Return HiGHS, which comes with the library, so that no solver program is needed.

    Examples
    --------
    >>> default_solver().name
    'HiGHS'
    """
    return pulp.HiGHS(msg=False, gapRel=0, gapAbs=0)


def linear_expression(coefficients: Array, variables: Sequence[Any]) -> Any:
    """Return ``coefficients @ variables`` as a PuLP expression.

    Examples
    --------
    >>> problem = pulp.LpProblem("example")
    >>> print(linear_expression(np.array([2, 0]), [problem.add_variable(name) for name in "xy"]))
    2*x
    """
    build = getattr(pulp.LpAffineExpression, "from_list", pulp.LpAffineExpression)  # 4, or 3
    return build([(v, c) for v, c in zip(variables, coefficients.tolist(), strict=True) if c])


def solve_problem(problem: Any, solver: pulp.LpSolver | None = None) -> None:
    """Solve a PuLP problem, and raise unless the solver proved an optimum.

    Raises
    ------
    InfeasibleError
        If the problem has no feasible point.
    SolverError
        If the solver is missing, stops early or finds the problem unbounded.

    Examples
    --------
    >>> problem = pulp.LpProblem("example", pulp.LpMinimize)
    >>> x = problem.add_variable("x", 3)
    >>> problem += 2 * x
    >>> solve_problem(problem)
    >>> x.value()
    3.0
    """
    solver = default_solver() if solver is None else require_solver(solver)
    if (status := _status_after(problem, solver)) == "infeasible":
        raise InfeasibleError("no point satisfies the constraints")
    if status != "optimal":
        raise _no_optimum(solver, status)


def require_solver(solver: Any) -> pulp.LpSolver:
    """Return a user's `solver`, or refuse it."""
    if not isinstance(solver, pulp.LpSolver):
        raise GameError(f"solver must be a PuLP solver such as pulp.HiGHS(), not {solver!r}")
    return solver


def solve_stored(
    stored: highspy.HighsLp, integer: Bools, solver: pulp.LpSolver, deadline: Deadline
) -> Outcome | Status:
    """Solve a program that HiGHS stores by rows. Return the optimum, or say why there is none."""
    require_solver(solver)
    if deadline.passed:
        return "stopped"
    # Solvers disagree on the signs of a maximum's duals, so they always minimise.
    sense, costs = int(stored.sense_), np.array(stored.col_cost_)
    problem, variables, rows = _written(stored, integer, elastic=False)
    problem += linear_expression(sense * costs, variables)
    try:
        with _set_for(solver, bool(integer.any()), deadline):
            status = _status_after(problem, solver)
            # PuLP also says these when some solvers run out of time, or find no bound.
            if "infeasible" in status or status == "undefined":
                elastic = _written(stored, integer, elastic=True)[0]
                if (status := _status_after(elastic, solver)) == "optimal":
                    if elastic.objective.value() > 0:
                        return "infeasible"
                    status = "stopped or unbounded" if integer.any() else "unbounded"
        if status == "unbounded":
            return "unbounded"
        if status != "optimal":
            raise _no_optimum(solver, status)
    except SolverError:
        if deadline.passed:
            return "stopped"
        raise

    x = np.clip([v.value() or 0.0 for v in variables], stored.col_lower_, stored.col_upper_)
    prices = np.array([row.pi for row in problem.constraints()], np.float64)
    duals = sense * np.bincount(np.array(rows, np.int64), prices, stored.num_row_)
    entries = stored.a_matrix_
    charged = np.repeat(duals, np.diff(entries.start_)) * entries.value_
    reduced_costs = costs - np.bincount(np.array(entries.index_, np.int64), charged, len(x))
    return Outcome.at(x, float(costs @ x), duals, reduced_costs)


def _written(
    stored: highspy.HighsLp, integer: Bools, *, elastic: bool
) -> tuple[Any, list[Any], list[int]]:
    """Return the constraints as a PuLP problem, its variables, and the row of each constraint.

    An `elastic` problem may break its constraints, and minimises the largest violation.
    """
    problem = pulp.LpProblem("model", pulp.LpMinimize)
    bounds = np.array([stored.col_lower_, stored.col_upper_]).T
    variables = [
        problem.add_variable(f"y{j}", *ends, "Integer" if integer[j] else "Continuous")
        for j, ends in enumerate(np.where(np.isinf(bounds), None, bounds).tolist())  # type: ignore[call-overload]
    ]
    give = 0
    if elastic:
        give = problem.add_variable("give", 0)
        problem += 1 * give
    entries, rows = stored.a_matrix_, list[int]()
    starts, columns, values = entries.start_, entries.index_, np.array(entries.value_)
    for i, (low, up) in enumerate(zip(stored.row_lower_, stored.row_upper_, strict=True)):
        span = slice(starts[i], starts[i + 1])
        total = linear_expression(values[span], [variables[j] for j in columns[span]])
        if low == up and not elastic:
            constraints = [total == low]
        else:
            constraints = [total + give >= low] if low > -math.inf else []
            constraints += [total - give <= up] if up < math.inf else []
        for constraint in constraints:
            problem += constraint, f"r{len(rows)}"
            rows.append(i)
    return problem, variables, rows


def _status_after(problem: Any, solver: pulp.LpSolver) -> str:
    """Run a solver, and return how it ended, in lower case."""
    if isinstance(solver, pulp.HiGHS) and solver.threads:
        # HiGHS refuses another number of threads otherwise. This touches only the calling thread.
        highspy.Highs.resetGlobalScheduler(True)
    if hasattr(solver, "init_gurobi"):  # it keeps its first problem, and ignores gapRel=0
        solver = copy.copy(solver)
        solver.init_gurobi = False
        solver.solver_params = {"MIPGap": 0, "MIPGapAbs": 0} | solver.solver_params
    try:
        outcome = problem.solve(solver)
    except Exception as error:  # PuLP's readers raise anything on the files of a stopped solver
        raise SolverError(
            f"the solver {solver.name} failed, as it does when it is not installed or stops at a "
            f"limit: {error!r}"
        ) from error
    if not isinstance(outcome, int):
        return outcome.status.name.lower()
    if isinstance(solver, pulp.HiGHS):  # PuLP 3 calls a run optimal when it hits a limit
        return problem.solverModel.getModelStatus().name.removeprefix("k").lower()
    stopped = outcome == pulp.LpStatusOptimal and problem.sol_status != pulp.LpSolutionOptimal
    return "stopped" if stopped else pulp.LpStatus[outcome].lower()


def _no_optimum(solver: pulp.LpSolver, status: str) -> SolverError:
    return SolverError(
        f"the solver {solver.name} ended without an optimum ({status}): "
        "lift its limits, or leave solver= out"
    )


@contextmanager
def _set_for(solver: pulp.LpSolver, integer: bool, deadline: Deadline) -> Iterator[None]:
    """Give a solver the deadline, and close its default gap. Refuse a gap that the user chose."""
    before = dict(vars(solver))
    changes: dict[str, Any] = {"mip": integer}  # CPLEX reports no duals otherwise
    if deadline.seconds_left < (solver.timeLimit or math.inf):
        changes["timeLimit"] = deadline.seconds_left
    if integer:
        if not solver.mip or _GAP.search(str(before)):
            raise SolverError(
                f"the solver {solver.name} is set to accept a gap, or to ignore integers, so its "
                "answers would not be optima: take that setting out"
            )
        closed = {"gapRel": 0, "gapAbs": 0}
        changes |= closed if "gapRel" in before else {"optionsDict": solver.optionsDict | closed}
    vars(solver).update(changes)
    try:
        yield
    finally:
        vars(solver).update({name: before[name] for name in changes})
