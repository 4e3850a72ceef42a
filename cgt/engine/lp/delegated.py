"""A `LinearModel` that a PuLP solver of the user's choice solves."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pulp
from numpy.typing import ArrayLike
from scipy import sparse

from ...base.arrays import Floats
from ...base.deadline import Deadline
from ...base.errors import InfeasibleError, SolverError
from .highs import LinearModel, Outcome
from .pulp_problems import linear_expression, solve_problem

_GAP = re.compile(r"(gap|ratio)\w*\W+0*\.?0*[1-9]", re.IGNORECASE)  # such as "gapRel': 0.01"


class DelegatedModel(LinearModel):
    """HiGHS only stores the program. Each solve writes it out in PuLP, for `solver`.

    A solver that stops early raises a `SolverError`. The deadline is looked at between solves.
    """

    def __init__(self, solver: pulp.LpSolver, *, maximize: bool = False) -> None:
        super().__init__(maximize=maximize)
        self._solver = solver

    def solve(self, *, deadline: Deadline | None = None, start: ArrayLike | None = None) -> Outcome:
        """Solve the program from scratch. Duals that the solver does not report are NaN."""
        sense = -1 if self._maximize else 1  # solvers disagree on the signs of a maximum's duals
        if deadline is not None and deadline.passed:
            return Outcome("stopped", sense * math.inf, -sense * math.inf)
        self._highs.ensureRowwise()
        stored = self._highs.getLp()
        entries, costs = stored.a_matrix_, np.array(stored.col_cost_)
        shape = self.n_rows, self.n_variables
        matrix = sparse.csr_array((entries.value_, entries.index_, entries.start_), shape)

        problem = pulp.LpProblem("model", pulp.LpMinimize)
        bounds = zip(stored.col_lower_, stored.col_upper_, self._integer, strict=True)
        variables = [
            problem.add_variable(
                f"y{j}", _finite(low), _finite(up), "Integer" if whole else "Continuous"
            )
            for j, (low, up, whole) in enumerate(bounds)
        ]
        problem += linear_expression(sense * costs, variables)
        names: dict[str, int] = {}
        for i, (low, up) in enumerate(zip(stored.row_lower_, stored.row_upper_, strict=True)):
            span = slice(*matrix.indptr[i : i + 2])
            total = linear_expression(
                matrix.data[span], [variables[j] for j in matrix.indices[span]]
            )
            for side, relation in (
                [(low, "__eq__")] if low == up else [(low, "__ge__"), (up, "__le__")]
            ):
                if math.isfinite(side):
                    names[name := f"r{len(names)}"] = i
                    problem += getattr(total, relation)(side), name
        try:
            with _without_gap(self._solver, bool(self._integer.any())):
                solve_problem(problem, self._solver)
        except InfeasibleError:
            return self._outcome("infeasible")

        x = np.clip([v.value() or 0.0 for v in variables], stored.col_lower_, stored.col_upper_)
        prices = np.array([problem.get_constraint_by_name(name).pi for name in names], np.float64)
        duals = sense * np.bincount(np.fromiter(names.values(), np.int64), prices, self.n_rows)
        solution = SimpleNamespace(
            col_value=x, row_dual=duals, col_dual=costs - duals @ matrix, dual_valid=True
        )
        return Outcome("optimal", float(costs @ x), float(costs @ x), solution)

    def improving_points(self) -> Floats:
        """Return no points, since PuLP reports only the last."""
        return np.zeros((0, self.n_variables))


def _finite(bound: float) -> float | None:
    return bound if math.isfinite(bound) else None


@contextmanager
def _without_gap(solver: pulp.LpSolver, integer: bool) -> Iterator[None]:
    """Refuse a solver that was told to stop short of the optimum, and close its default gap."""
    if not integer:
        yield
        return
    own = {name: getattr(solver, name) for name in ("gapRel", "gapAbs") if hasattr(solver, name)}
    options = solver.optionsDict
    if not solver.mip or _GAP.search(f"{own} {options} {solver.options}"):
        raise SolverError(
            f"the solver {solver.name} is set to accept a gap, or to ignore integers, so its "
            "answers would not be optima: take that setting out"
        )
    closed = {"gapRel": 0, "gapAbs": 0}
    vars(solver).update(closed if own else {"optionsDict": options | closed})
    try:
        yield
    finally:
        vars(solver).update(own, optionsDict=options)
