"""How the solve of a linear or mixed-integer program ended."""

from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Floats
from ...base.errors import InfeasibleError, SolverError, TimeLimitError

Status: TypeAlias = Literal["optimal", "infeasible", "unbounded", "stopped"]


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one solve of a `LinearModel` ended. It does not change when the model does.

    Attributes
    ----------
    status
        ``"stopped"`` means that the deadline, or a limit among the options, came first.
    objective
        The value of `x`. Without a feasible point it is the worst possible: infinite.
    bound
        No feasible point is better than this.
    """

    status: Status
    objective: float
    bound: float
    _solution: Any = None

    @classmethod
    def at(
        cls, x: Floats, objective: float, duals: ArrayLike = (), reduced_costs: ArrayLike = ()
    ) -> "Outcome":
        """Return the outcome that is optimal at `x`."""
        parts = {"col_value": x, "row_dual": duals, "col_dual": reduced_costs}
        return cls("optimal", objective, objective, SimpleNamespace(**parts, dual_valid=True))

    @property
    def has_point(self) -> bool:
        """Whether there is an `x`: an optimum, or the best point found before the stop."""
        return self._solution is not None

    @cached_property
    def x(self) -> Floats:
        """The variables' values. Without a point, asking raises as `require_optimal` does."""
        if not self.has_point:
            self.require_optimal()
        return np.array(self._solution.col_value)

    @cached_property
    def duals(self) -> Floats:
        """For each row of a linear program, the objective's change per unit of its bound."""
        return np.array(self._dual_solution().row_dual)

    @cached_property
    def reduced_costs(self) -> Floats:
        """For each variable of a linear program, the objective's change per unit of its bound."""
        return np.array(self._dual_solution().col_dual)

    def require_optimal(self) -> "Outcome":
        """Return this outcome, or raise `InfeasibleError`, `TimeLimitError` or `SolverError`."""
        if self.status == "infeasible":
            raise InfeasibleError("no point satisfies the constraints")
        if self.status == "unbounded":
            raise SolverError("the program is unbounded")
        if self.status == "stopped":
            raise TimeLimitError("the solver reached its limit before it proved an optimum")
        return self

    def _dual_solution(self) -> Any:
        if not self.require_optimal()._solution.dual_valid:
            raise SolverError("an integer program has no duals")
        return self._solution
