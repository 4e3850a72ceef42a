"""Kohlberg's criterion: checking anyone's nucleolus."""

from typing import Literal

import numpy as np

from ..base.arrays import Floats
from ..base.checks import require_choice
from ..base.tolerances import ROUNDING
from ..engine.excess.program import ExcessProgram, Progress, Rows, Solution
from ..engine.excess.solvers import solve
from ..engine.excess.span import Span
from ..engine.excess.stages import Solver
from ..model.allocation import AllocationLike
from ..model.game import Game
from ..model.result import Verdict
from ..model.text import show, show_number
from .constraints import Constraints
from .largest_excess import check_constraints, check_domain, room_at
from .programs import Problem, pose, tolerance_at
from .sources.choice import RouteLike
from .sources.source import Ties

_HELPS = -0.5  # the program's optimum is -1 if a transfer helps all the ties, and otherwise 0


def verify_nucleolus(
    game: Game,
    x: AllocationLike,
    *,
    over: Literal["imputations", "preimputations"] = "imputations",
    tol: float | None = None,
    constraints: Constraints = None,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Verdict:
    """Say whether `x` is the nucleolus, by Kohlberg's criterion.

    For every level t, take the coalitions whose excess is at least t. They must form a balanced
    collection. The singletons of the players who get exactly v({i}) may be added to it, with any
    weights that are not negative. In a listed game, only the coalitions that can form count.

    If the criterion fails, some transfer between players lowers the excess of one of these
    coalitions and raises none. The witness is then some of those that it helps. If `x` is not
    an imputation, the witness is a coalition that shows this.

    Parameters
    ----------
    over
        ``"preimputations"`` checks for the prenucleolus.
    tol
        Excesses this close count as equal. By default `tol` is about 1e-9 times the smallest
        payoff or gain, so raise it for a rounded allocation.
    constraints, solver, time_limit, route
        As in `nucleolus`. A constraint that binds counts as a singleton at its bound does.

    References
    ----------
    :cite:t:`Kohlberg1971`. See :cite:t:`Benedek2021` on checking it efficiently, and
    :cite:t:`GuajardoJornsten2015` on wrong nucleoli in the literature.

    Examples
    --------
    >>> estate = Game.from_vector([0, 0, 0, 0, 0, 100, 200], order="size")
    >>> verify_nucleolus(estate, [50, 75, 75])
    Verdict(True)
    >>> verify_nucleolus(estate, [50, 100, 50]).witness
    (frozenset({2}),)
    """
    require_choice("over", over, ("imputations", "preimputations"))
    problem = pose(game, constraints, False, solver, time_limit, route, settled=True)
    game, shares = problem.game, game.align(x)
    tolerance, bounded = tolerance_at(game, shares, tol), over == "imputations"
    with problem.running():
        allowed = check_domain(game, shares, tolerance, bounded)
    if not (allowed := allowed and check_constraints(game, problem.constraints, shares, tolerance)):
        return allowed
    limits = np.eye(game.n)[room_at(game, shares, bounded) <= tolerance]
    if problem.constraints is not None:
        rows = problem.constraints.rows
        coefficients = rows.coefficients.astype(np.float64)
        binds = coefficients @ (game.sign * shares) - rows.worths <= tolerance
        limits = np.vstack([limits, coefficients[binds]])

    def width(level: float) -> float:
        return tolerance + ROUNDING * abs(level)

    span = Span(np.ones((1, game.n)))
    with problem.running():
        while len(span.compact_directions):
            if (ties := problem.source.ties(shares, span, width, problem.deadline)) is None:
                break
            transfer = _best_transfer(problem, ties, span, limits)
            if transfer.epsilon < _HELPS:
                witness = tuple(map(game.decode, ties.some))
                level = show_number(ties.level)
                reason = f"a transfer lowers the excess of {level} that {show(witness)} has"
                return Verdict(False, witness, reason)
            # The duals balance some ties, so no transfer can change their excesses.
            balanced = transfer.binding.coefficients[transfer.binding.weights > 0]
            span = Span(np.vstack([span.rows, balanced]))
    return Verdict(True)


def _best_transfer(problem: Problem, ties: Ties, span: Span, limits: Floats) -> Solution:
    """Look for a transfer that pays each tie 1, nothing to the span, and no less to `limits`."""

    def least_paid(transfer: Floats, epsilon: float, _: Span | None) -> Rows:
        found = ties.least_paid(transfer) if epsilon < _HELPS else ties.some[:0]
        return Rows(found, np.zeros(len(found)))

    program = ExcessProgram(
        span.rows,
        np.zeros(len(span.rows)),
        rows=Rows(ties.some, np.zeros(len(ties.some))) + Rows(limits, np.zeros(len(limits)), 0),
        generator=least_paid,
        floor=-1.0,
        progress=None if problem.deadline is None else Progress(problem.deadline),
    )
    return solve(program, solver=problem.solver)
