"""The cost of stability."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from ..base.errors import InfeasibleError, TimeLimitError
from ..base.numbers import Number
from ..base.tolerances import ROUNDING
from ..engine.excess.program import Rows
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation
from ..model.coalitions import CoalitionLike, Player
from ..model.game import Game, require_game
from ..model.result import Result
from ..structures.partitions import parse_partition
from ..transforms.extremes import worth_noise
from .certificate import Certificate
from .constraints import Constraints, Inequalities
from .programs import GameProgram, Minimum, pose
from .sources.choice import RouteLike


@dataclass(frozen=True, repr=False)
class CostOfStability(Result):
    """The result of `cost_of_stability`.

    Attributes
    ----------
    subsidy
        The least outside payment that makes the players stay.
    allocation
        Payoffs that include the subsidy, or cost shares net of it, to which no coalition objects.
    certificate
        A balanced collection whose worth is the total of `allocation`, so that no smaller subsidy
        will do. None when the core is not empty: the grand coalition is then such a collection.
    method
        The route, and the solver that found it.
    bound
        No smaller subsidy will do. It equals `subsidy`, unless the time limit passed first.
    is_optimal
        False if it did.

    Examples
    --------
    >>> majority = Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size")
    >>> cost_of_stability(majority).certificate.worth
    1.5
    """

    subsidy: Number
    allocation: Allocation
    certificate: Certificate | None
    method: str
    bound: Number = field(repr=False)
    is_optimal: bool = field(repr=False)

    def as_record(self) -> dict[str, Any]:
        """Return the fields that the repr, `to_pandas` and `to_json` show."""
        named = {} if self.certificate is None else self.certificate.constraint_record()
        unfinished = {} if self.is_optimal else {"is_optimal": False, "bound": self.bound}
        return unfinished | super().as_record() | named


def cost_of_stability(
    game: Game,
    *,
    structure: Iterable[CoalitionLike] | Mapping[Player, object] | None = None,
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> CostOfStability:
    """Return the least subsidy to the grand coalition that gives the game a non-empty core.

    That is the smallest Δ >= 0 for which some x has ``x(N) = v(N) + Δ``, and ``x(S) >= v(S)`` for
    every coalition S. In a cost game the subsidy lowers the cost to be shared.

    Parameters
    ----------
    structure
        A partition of the players to keep together instead. Its blocks share the subsidy.
    constraints
        Linear constraints, as in `core`, on the payoffs with the subsidy, or the cost shares net
        of it. If no subsidy will do, an `InfeasibleError` names a minimal set that conflict.
    exact, solver, route
        As in `least_core`.
    time_limit
        The seconds after which the search stops, with the least subsidy between the result's
        `bound` and its `subsidy`. If no subsidy is known to be enough by then, or with
        `constraints` or `exact`, that is a `TimeLimitError`.

    See Also
    --------
    least_core : Relaxes the coalitions' claims, and adds no money.

    References
    ----------
    :cite:t:`Bachrach2009`.

    Examples
    --------
    >>> majority = Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size")
    >>> result = cost_of_stability(majority, exact=True)
    >>> result.subsidy, result.allocation[0]
    (Fraction(1, 2), Fraction(1, 2))
    """
    require_game(game)
    blocks = None if structure is None else parse_partition(game, structure, what="the structure")
    problem = pose(game, constraints, exact, solver, time_limit, route)
    stated = problem.program(weights="size", constrained=False)
    game, (grand,) = problem.game, stated.frame.totals.tolist()
    held = grand if blocks is None else sum(game.sign * game.worths(blocks, exact=exact))
    # The subsidy is n times the per-capita least-core value, if that is positive. The program is
    # solved with payoffs that sum to zero, so its epsilon is the least mean payoff that satisfies
    # every proper coalition. That keeps v(N) out of it, which may be huge beside the other worths.
    floor = grand / game.n if game.n == 1 else None
    stated = stated.with_frame(totals=0 * stated.frame.totals, floor=floor)
    if problem.constraints is None:
        least = stated.minimum(best_so_far=True)
    else:
        stated, least = _solve_under(stated, problem.constraints.by_type(stated.terms.types), grand)
    if least.epsilon == np.inf:
        raise TimeLimitError("no subsidy was shown to be enough in time: raise time_limit")
    needed, proved = (max(game.n * mean, grand) for mean in (least.epsilon, least.proof.epsilon))
    allocation = stated.allocation(least.x + needed / game.n, least.method)
    shares = allocation.values
    rounding = 0 if exact else game.n * (ROUNDING * np.abs(shares).sum() + worth_noise(game))
    number = Fraction if exact else float
    subsidy, bound = (number(x - held if x - held > rounding else 0) for x in (needed, proved))
    certificate = Certificate.of(stated, least.proof) if proved - grand > rounding else None
    is_optimal = least.is_optimal or subsidy <= bound
    return CostOfStability(subsidy, allocation, certificate, least.method, bound, is_optimal)


def _solve_under(
    stated: GameProgram, rules: Inequalities, grand: Number
) -> tuple[GameProgram, Minimum]:
    """Solve with constraints on the payoffs x + epsilon, which must also add up to `grand`."""
    coefficients, n = rules.rows.coefficients, stated.problem.game.n
    rules = replace(rules, rows=Rows(coefficients, rules.rows.worths, coefficients.sum(axis=1)))
    stated = stated.with_rows(Rows(stated.frame.equalities.astype(int), [grand], n))
    constrained = stated.under(rules)
    try:
        return constrained, constrained.minimum()
    except InfeasibleError:
        domain = "stable allocation, whatever the subsidy,"
        raise rules.conflict(partial(_shortfall, stated), domain) from None


def _shortfall(stated: GameProgram, rules: Inequalities) -> float:
    try:
        stated.under(rules).minimum()
    except InfeasibleError:
        return np.inf
    return 0
