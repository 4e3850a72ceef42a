"""The least core."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..base.numbers import Number
from ..base.tolerances import ROUNDING
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation
from ..model.game import Game
from ..model.result import Result
from ..transforms.extremes import worth_noise
from .certificate import Certificate
from .constraints import Constraints
from .programs import Over, Problem, pose
from .sources.choice import RouteLike
from .sources.source import first_of_each

_INNER_POINTS = {"preimputations": "prenucleolus", "imputations": "nucleolus"}


@dataclass(frozen=True, repr=False)
class LeastCore(Result):
    """The result of `least_core`.

    Attributes
    ----------
    epsilon
        The least possible value of the largest excess. It is positive if the core is empty, and
        negative if some allocation pays every proper coalition strictly more than its worth. If the
        time limit passed, it is an upper bound, which is infinite if an oracle had given none yet.
    allocation
        A point at which no excess is above it. An optimal one is the same on every run.
    certificate
        The balanced collection that proves no point does better than `bound`.
    method
        The route, and the solver that found it.
    is_optimal
        False if the time limit passed first.
    """

    epsilon: Number
    allocation: Allocation
    certificate: Certificate
    method: str
    is_optimal: bool = field(default=True, repr=False)

    @property
    def bound(self) -> Number:
        """A lower bound on the true least-core value. It equals `epsilon` if that is optimal."""
        return self.epsilon if self.is_optimal else min(self.certificate.epsilon, self.epsilon)

    def as_record(self) -> dict[str, Any]:
        """Return the fields that the repr, `to_pandas` and `to_json` show."""
        unfinished = {} if self.is_optimal else {"is_optimal": False, "bound": self.bound}
        return unfinished | super().as_record() | self.certificate.constraint_record()


def least_core(
    game: Game,
    *,
    over: Over = "preimputations",
    per_capita: bool = False,
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> LeastCore:
    """Find an efficient allocation whose largest excess is as small as possible.

    It solves the linear program::

        minimise ε subject to x(N) = v(N), and v(S) - x(S) <= ε for each proper non-empty S

    In a cost game the excess is x(S) - c(S). The core is empty exactly when ε is positive. A game
    of one player has no proper non-empty coalition, and gets ε = 0.

    The least core is the set of all optimal x, and the result holds one of them. For a uniquely
    defined point, use the `prenucleolus`.

    Parameters
    ----------
    over
        ``"preimputations"`` allows all efficient allocations, ``"imputations"`` those that no
        player alone can beat, and ``"nonnegative"`` those with no negative entry.
    per_capita
        Divide each excess by the coalition's size.
    constraints
        Linear constraints on the shares, as in `core`.
    exact
        Return fractions, proved in rational arithmetic.
    solver
        A PuLP solver to use instead of the default.
    time_limit
        The seconds after which the search stops. The result then has the best point so far, with
        the true epsilon between its `bound` and its `epsilon`.
    route
        Where the coalitions come from: ``"table"``, ``"list"``, ``"oracle"`` or ``"bounds"``. By
        default it is the fastest that the game offers.

    Raises
    ------
    InfeasibleError
        If no allocation meets the constraints. It names a minimal set of them that conflict.
    TimeLimitError
        If the time limit passes while a game is being tabulated, before the structure whose worth
        a list's players share is proved optimal, or with `exact`.

    See Also
    --------
    min_norm_least_core : The point of the least core that is nearest to the equal split.
    cost_of_stability : The subsidy that makes the core non-empty.
    estimate_least_core : An estimate by sampling.

    References
    ----------
    :cite:t:`ShapleyShubik1966` introduce the ε-core, and :cite:t:`Maschler1979` the least core.
    Large games are solved by row generation, as in :cite:t:`Hallefjord1995`.

    Examples
    --------
    >>> least_core(Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size"), exact=True).epsilon
    Fraction(1, 3)
    >>> least_core(Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20}))
    LeastCore
      epsilon: -1
      certificate: {A}: 1, {B}: 1
      method: table, dual simplex
         allocation
      A           7
      B          13
    """
    problem = pose(game, constraints, exact, solver, time_limit, route)
    return solve_least_core(problem, over, per_capita, best_so_far=True)


def solve_least_core(
    problem: Problem,
    over: Over = "preimputations",
    per_capita: bool = False,
    *,
    best_so_far: bool = False,
) -> LeastCore:
    """Do the work of `least_core`. Without `best_so_far`, a deadline that passes is an error."""
    game, stated = problem.game, problem.program(over=over, weights="size" if per_capita else 1)
    if game.n == 1:
        stated = stated.with_frame(floor=0.0)
    elif not per_capita and problem.constraints is None and over in _INNER_POINTS:
        start = problem.source.start(_INNER_POINTS[over])
        if start is not None:
            first = first_of_each(game.n, stated.terms.types)
            stated = stated.with_frame(start=game.sign * start[first])
    x, epsilon, proof, method, is_optimal = stated.minimum(best_so_far=best_so_far)
    allocation = stated.allocation(x, method)
    is_rounded = is_optimal and not problem.exact
    if is_rounded and abs(epsilon) <= ROUNDING * np.abs(allocation.values).sum() + worth_noise(
        game
    ):
        epsilon = 0.0
    return LeastCore(epsilon, allocation, Certificate.of(stated, proof), method, is_optimal)
