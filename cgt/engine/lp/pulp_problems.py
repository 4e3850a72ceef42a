"""Solving through PuLP, the same way under PuLP 3 and PuLP 4."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pulp

from ...base.arrays import Array, Floats
from ...base.errors import GameError, InfeasibleError, SolverError
from .highs import release_threads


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
    solver = default_solver() if solver is None else solver
    if not isinstance(solver, pulp.LpSolver):
        raise GameError(f"solver must be a PuLP solver such as pulp.HiGHS(), not {solver!r}")
    if isinstance(solver, pulp.HiGHS) and solver.threads:
        release_threads()
    try:
        outcome = problem.solve(solver)
    except Exception as error:  # PuLP's readers raise anything on the files of a stopped solver
        raise SolverError(
            f"the solver {solver.name} failed, as it does when it is not installed or stops at a "
            f"limit: {error!r}"
        ) from error
    if not isinstance(outcome, int):
        status = outcome.status.name
    elif isinstance(solver, pulp.HiGHS):  # PuLP 3 calls a run optimal when it hits a limit
        status = problem.solverModel.getModelStatus().name.removeprefix("k")
    else:
        status = pulp.LpStatus[outcome]
        if status == "Optimal" and problem.sol_status != pulp.LpSolutionOptimal:
            status = "stopped"
    if status.lower() == "infeasible":
        raise InfeasibleError("no point satisfies the constraints")
    if status.lower() != "optimal":
        raise SolverError(
            f"the solver {solver.name} ended without an optimum ({status}): "
            "lift its limits, or leave solver= out"
        )


class PulpRows:
    """The `RowSolver` that states each solve as a PuLP problem."""

    def __init__(self, coefficients: Floats, k: int, solver: pulp.LpSolver | None) -> None:
        self._coefficients, self._k = coefficients, k
        self._solver = default_solver() if solver is None else solver
        self.name = f"PuLP ({getattr(self._solver, 'name', solver)})"

    def solve(self, worths: Floats) -> tuple[Floats, Floats]:
        """Return the optimal point and the duals."""
        problem = pulp.LpProblem("excess", pulp.LpMinimize)
        variables = [problem.add_variable(f"z{i}") for i in range(self._coefficients.shape[1])]
        problem += 1 * variables[-1]
        for j, (row, worth) in enumerate(zip(self._coefficients, worths.tolist(), strict=True)):
            total = linear_expression(row, variables)
            problem += (total == worth if j < self._k else total >= worth), f"r{j}"
        solve_problem(problem, self._solver)
        duals = [problem.get_constraint_by_name(f"r{j}").pi for j in range(len(worths))]
        if None in duals:
            raise SolverError(
                f"the solver {self._solver.name} reports no duals: choose one that does, such as "
                "pulp.HiGHS()"
            )
        return np.array([v.value() or 0.0 for v in variables]), np.array(duals, dtype=np.float64)
