"""The excess program over explicit rows, on an outside solver, refined to full precision."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from ...base.arrays import Floats
from ...base.deadline import Deadline
from ...base.errors import InfeasibleError, SolverError
from ...base.tolerances import SOLVER_ACCURACY
from ..lp.highs import LinearModel

if TYPE_CHECKING:
    import pulp

_REACH = 1e5  # how far one solve may move, in units of its scale
_FINEST_SCALE = 1e-7  # relative to the solution; a solver's own tolerance is 1e-7 of that
_POSITIVE_DUAL = 1e-6  # relative to the largest, and well above a solver's dual tolerance
_GIVE = 1e-6  # in units of the scale, and above a solver's tolerance
_REAL_CONFLICT = 100 * SOLVER_ACCURACY  # relative to the solution; rounding cannot explain it
_MAX_SOLVES, _MAX_CONFLICTS = 60, 5


class _DualRows:
    """Minimises z[-1] subject to ``coefficients @ z >= worths``. The first k rows are equations.

    The solver gets the dual program, which has a row for each player and not for each coalition.
    Without a PuLP `solver`, HiGHS's interior-point method finds the first vertex, and its simplex
    method goes on from there.
    """

    def __init__(
        self,
        coefficients: sparse.csr_array,
        k: int,
        solver: "pulp.LpSolver | None",
        deadline: Deadline | None,
    ) -> None:
        count, width = coefficients.shape
        objective = np.eye(1, width, width - 1)[0]
        options = {"presolve": "off", "solver": "ipm"}
        self._model = LinearModel(maximize=True, options=options, solver=solver)
        named = f"PuLP ({getattr(solver, 'name', solver)})"
        self.name = "HiGHS interior point" if solver is None else named
        self._model.add_rows(np.zeros((width, 0)), objective, objective)
        lower = np.where(np.arange(count) < k, -np.inf, 0)
        self._duals = self._model.add_variables(np.zeros(count), lower, columns=coefficients)
        self._deadline = deadline

    def solve(self, worths: Floats) -> tuple[Floats, Floats]:
        """Return the optimal point and the duals."""
        self._model.set_costs(self._duals, worths)
        outcome = self._model.solve(deadline=self._deadline)
        self._model.set_options({"solver": "simplex"})
        if outcome.status == "unbounded":
            raise InfeasibleError("no point satisfies the constraints")
        if np.isnan(outcome.duals).any():
            raise SolverError(
                f"the solver {self.name} reports no duals: choose one that does, such as "
                "pulp.HiGHS()"
            )
        return outcome.duals, outcome.x


def solve_rows(
    counts: sparse.csr_array,
    weights: Floats,
    worths: Floats,
    k: int,
    start: Floats,
    solver: "pulp.LpSolver | None",
    deadline: Deadline | None,
) -> tuple[Floats, Floats, float, str]:
    """Solve over some rows, as in `Rows`, to the last digit. The first `k` are equations.

    Solvers have absolute tolerances near 1e-7, so this uses iterative refinement. Each solve finds
    a correction to the last point, rescaled by the size of that point's error, until only rounding
    error is left. No scale, additive shift or outlier in the worths can then hide the rows that
    bind.

    Returns the point, the duals (zero unless clearly positive), the error that was accepted, and
    the solver's name.

    References
    ----------
    :cite:t:`Gleixner2016`.
    """
    unit = np.ones(len(start))
    unit[-1] = weights.max()
    coefficients = sparse.hstack([counts, sparse.csr_array(weights[:, None] / unit[-1])], "csr")
    rows, point = _DualRows(coefficients, k, solver, deadline), start * unit
    gaps = worths - coefficients @ point
    size, is_inequality = np.abs(point[:-1]).sum(), np.arange(len(gaps)) >= k
    scale = max(gaps.max(), np.abs(gaps[:k]).max(initial=0))
    if scale <= _FINEST_SCALE * size:  # the start is feasible, so the slacks set the scale
        slacks = -gaps[gaps < -_FINEST_SCALE * size]
        scale = float(np.quantile(slacks, 0.25, method="lower")) if len(slacks) else size or 1.0
    first_scale, conflicts, error, give = scale, 0, 0.0, 0.0

    for _ in range(_MAX_SOLVES):
        far = gaps < -_REACH * scale
        try:
            step, duals = rows.solve(np.maximum(gaps / scale - give * is_inequality, -_REACH))
        except InfeasibleError:
            # A larger scale hides a small conflict, which then comes back as the same error.
            conflicts += scale == max(error, _FINEST_SCALE * size) and error > _REAL_CONFLICT * size
            if give or conflicts > _MAX_CONFLICTS:
                raise
            if far[k:-1].any() or scale < size:
                scale *= 1e3
            else:  # the set may only be thinner than the solver's tolerance
                give = _GIVE
            continue
        point, give = point + scale * step, 0.0
        duals[k:] *= duals[k:] >= _POSITIVE_DUAL * duals[k:].max()
        binding = duals > 0
        binding[:k] = True
        gaps = worths - coefficients @ point
        if (far & binding).any():
            scale *= 1e3
            continue
        reference = np.abs(worths[binding]).max()
        size = np.abs(point[:-1]).sum() + (reference or first_scale)
        error = max(gaps.max(), np.abs(gaps[binding]).max())
        if error <= SOLVER_ACCURACY * size * (100 if scale <= 2 * _FINEST_SCALE * size else 1):
            _check_duals(coefficients, duals, k, rows.name)
            return point / unit, duals / unit[-1], max(error, SOLVER_ACCURACY * size), rows.name
        scale = max(error, _FINEST_SCALE * size)
    raise SolverError(f"the answers of {rows.name} did not converge: try another solver=")


def _check_duals(coefficients: sparse.csr_array, duals: Floats, k: int, name: str) -> None:
    """Check that the binding rows balance, and polish their duals, which may have few digits."""
    used = np.flatnonzero((duals > 0) | (np.arange(len(duals)) < k))
    system, polished = coefficients[used].T, duals[used]
    objective = np.eye(1, system.shape[0], system.shape[0] - 1)[0]
    residual = objective - system @ polished
    if np.abs(residual).max() > SOLVER_ACCURACY * np.abs(polished).sum():
        polished += np.linalg.lstsq(system.toarray(), residual)[0]
        residual = objective - system @ polished
    if np.abs(residual).max() > 1e-4 * max(polished[k:].max(initial=0), 1):
        raise SolverError(f"the duals of {name} do not prove its answer")
    duals[used] = polished
    duals[duals < 1e-3 * _POSITIVE_DUAL * polished[k:].max()] = 0
