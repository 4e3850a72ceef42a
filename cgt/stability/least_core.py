"""The least core."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..base.arrays import Floats
from ..base.errors import TimeLimitError
from ..base.numbers import Number
from ..base.tolerances import ROUNDING
from ..engine.excess.program import ExcessProgram, Progress, Rows
from ..engine.excess.solvers import solve
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation, offered_allocation
from ..model.game import Game, require_game
from ..model.result import Result
from ..transforms.extremes import worth_noise
from .certificate import Certificate
from .constraints import Constraints, read_constraints
from .programs import (
    GameProgram,
    Over,
    first_of_each,
    game_program,
    listing_of,
    start_clock,
    table_or_oracle,
    types_of,
)


@dataclass(frozen=True, repr=False)
class LeastCore(Result):
    """The result of `least_core`.

    Attributes
    ----------
    epsilon
        The least possible value of the largest excess. It is positive if the core is empty, and
        negative if some allocation pays every proper coalition strictly more than its worth. If the
        time limit passed, it is an upper bound, which is infinite if the oracle had given none yet.
    allocation
        A point at which no excess is above it. An optimal one is the same on every run.
    certificate
        The balanced collection that proves no point does better than `bound`.
    method
        The solver that found it.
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
        The seconds after which a search with a separation oracle, or over a list, stops. The result
        then has the best point so far, with the true epsilon between its `bound` and its `epsilon`.

    Raises
    ------
    InfeasibleError
        If no allocation meets the constraints. It names a minimal set of them that conflict.
    TimeLimitError
        If the time limit passes while a game is being tabulated, or before the structure whose
        worth a list's players share is proved optimal.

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
      method: compiled dual simplex
         allocation
      A           7
      B          13
    """
    require_game(game)
    progress, rules = start_clock(time_limit), read_constraints(game, constraints, exact)
    game = table_or_oracle(game, exact=exact, progress=progress)
    stated = game_program(
        game,
        over=over,
        weights="size" if per_capita else 1,
        exact=exact,
        types=types_of(game, rules),
        constraints=rules,
        progress=progress,
    )
    if game.n == 1:
        stated.program.floor = 0.0
    elif stated.program.unit_weights and rules is None:
        stated.program.start = _known_optimum(stated, over)
    try:
        solution = stated.solve(solver)
    except TimeLimitError:
        if progress is None:
            raise
        return _best_so_far(stated, progress)
    allocation = stated.allocation(solution.x, solution.method)
    epsilon = solution.epsilon
    if not exact and abs(epsilon) <= ROUNDING * np.abs(allocation.values).sum() + worth_noise(game):
        epsilon = 0.0
    return LeastCore(epsilon, allocation, Certificate.of(stated, solution), solution.method)


def _known_optimum(stated: GameProgram, over: Over) -> Floats | None:
    """Return a point of the least core if a closed form gives one. Then only epsilon is sought."""
    game, concepts = stated.game, {"preimputations": "prenucleolus", "imputations": "nucleolus"}
    if stated.program.generator is None or over not in concepts:
        return None
    point = offered_allocation(game, concepts[over])
    return None if point is None else game.sign * point.values[first_of_each(game, stated.types)]


def _best_so_far(stated: GameProgram, progress: Progress) -> LeastCore:
    program = replace(stated.program, generator=None, progress=None)
    if listing_of(stated.game) is not None:
        _bound_by_singletons(program, progress)
    relaxed = progress.relaxed or solve(program)
    method = f"{relaxed.method}, stopped at the time limit"
    allocation = stated.allocation(relaxed.x if progress.point is None else progress.point, method)
    certificate = Certificate.of(stated, relaxed)
    return LeastCore(progress.ceiling, allocation, certificate, method, is_optimal=False)


def _bound_by_singletons(program: ExcessProgram, progress: Progress) -> None:
    """Solve for the singletons and the hard rows alone, and rate that point on the whole list."""
    rows = program.rows
    assert rows is not None
    soft = rows.weights > 0
    kept = ~soft | (np.count_nonzero(rows.coefficients, axis=1) == 1)
    progress.relaxed = relaxed = solve(replace(program, rows=Rows.of(rows.matrix[kept])))
    gaps = rows.worths - rows.coefficients @ relaxed.x
    progress.offer(relaxed.x, float((gaps[soft] / rows.weights[soft]).max(initial=relaxed.epsilon)))
