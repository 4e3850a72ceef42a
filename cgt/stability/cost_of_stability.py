"""The cost of stability."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from ..base.errors import InfeasibleError
from ..base.numbers import Number
from ..base.tolerances import ROUNDING
from ..engine.excess.program import Rows, Solution
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation
from ..model.coalitions import CoalitionLike, Player
from ..model.game import Game, require_game
from ..model.result import Result
from ..structures.partitions import parse_partition
from .certificate import Certificate
from .constraints import Constraints, Inequalities, read_constraints
from .programs import GameProgram, game_program, table_or_oracle, types_of, worth_noise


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
        The solver that found it.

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

    def as_record(self) -> dict[str, Any]:
        """Return the fields that the repr, `to_pandas` and `to_json` show."""
        named = {} if self.certificate is None else self.certificate.constraint_record()
        return super().as_record() | named


def cost_of_stability(
    game: Game,
    *,
    structure: Iterable[CoalitionLike] | Mapping[Player, object] | None = None,
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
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
    exact
        Return fractions, proved in rational arithmetic.
    solver
        A PuLP solver to use instead of the default.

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
    rules = read_constraints(game, constraints, exact)
    blocks = None if structure is None else parse_partition(game, structure, what="the structure")
    game = table_or_oracle(game, exact=exact)
    grand = game.sign * game._grand_worth(exact)
    worths = [grand] if blocks is None else game.sign * game.worths(blocks, exact=exact)
    # The subsidy is n times the per-capita least-core value, if that is positive. The program is
    # solved with payoffs that sum to zero, so its epsilon is the least mean payoff that satisfies
    # every proper coalition. That keeps v(N) out of it, which may be huge beside the other worths.
    stated = game_program(game, weights="size", exact=exact, types=types_of(game, rules))
    floor = grand / game.n if game.n == 1 else None
    stated.program = replace(stated.program, totals=0 * stated.program.totals, floor=floor)
    if rules is None:
        solution = stated.solve(solver)
    else:
        stated, solution = _solve_under(stated, rules.by_type(stated.types), grand, solver)
    needed = game.n * solution.epsilon
    payoffs = solution.x + max(needed, grand) / game.n
    allocation = stated.allocation(payoffs, solution.method)
    shares = allocation.values
    rounding = 0 if exact else game.n * (ROUNDING * np.abs(shares).sum() + worth_noise(game))
    number = Fraction if exact else float
    subsidy = max(needed, grand) - sum(worths)
    core_is_empty = needed - grand > rounding
    return CostOfStability(
        number(subsidy if subsidy > rounding else 0),
        allocation,
        Certificate.of(stated, solution) if core_is_empty else None,
        solution.method,
    )


def _solve_under(
    stated: GameProgram, rules: Inequalities, grand: Number, solver: Solver
) -> tuple[GameProgram, Solution]:
    """Solve with constraints on the payoffs x + epsilon, which must also add up to `grand`."""
    coefficients = rules.rows.coefficients
    rules = replace(rules, rows=Rows(coefficients, rules.rows.worths, coefficients.sum(axis=1)))
    stated = stated.with_rows(Rows(stated.program.equalities.astype(int), [grand], stated.game.n))
    constrained = stated.under(rules)
    try:
        return constrained, constrained.solve(solver)
    except InfeasibleError:
        domain = "stable allocation, whatever the subsidy,"
        raise rules.conflict(partial(_can_be_stable, stated, solver), domain) from None


def _can_be_stable(stated: GameProgram, solver: Solver, rules: Inequalities) -> bool:
    try:
        stated.under(rules).solve(solver)
    except InfeasibleError:
        return False
    return True
