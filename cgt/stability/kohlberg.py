"""Kohlberg's criterion: checking anyone's nucleolus."""

from typing import Any, Literal

import numpy as np

from ..engine.program import CoalitionTable, ExcessProgram
from ..engine.solvers import solve
from ..engine.span import Span
from ..model.arrays import Bools, require_table
from ..model.coalitions import show_coalition, subset_sums
from ..model.errors import require_choice
from ..model.game import Game, require_game
from ..model.result import Verdict
from ..model.text import show, show_number
from .objections import check_efficiency, excess_table
from .programs import ROUNDING, singleton_worths, tolerance_at

_LONGEST_WITNESS = 1000


def verify_nucleolus(
    game: Game,
    x: Any,
    *,
    over: Literal["imputations", "preimputations"] = "imputations",
    tol: float | None = None,
    solver: Any = None,
) -> Verdict:
    """Say whether `x` is the nucleolus, by Kohlberg's criterion.

    At every level, the coalitions with at least that excess must form a balanced collection,
    helped by the players who get only what they have alone. Otherwise some transfer lowers
    them all. The witness is then the coalitions at the first level that fails (1,000 at most).

    Parameters
    ----------
    over
        ``"preimputations"`` checks for the prenucleolus.
    tol
        Excesses this close count as equal. By default it is about nine digits of the smallest
        payoff or gain: raise it for a rounded allocation.
    solver
        A PuLP solver to use instead of the default.

    Examples
    --------
    >>> estate = Game.from_vector([0, 0, 0, 0, 0, 100, 200], order="size")
    >>> verify_nucleolus(estate, [50, 75, 75])
    Verdict(True)
    >>> verify_nucleolus(estate, [50, 100, 50]).witness
    (frozenset({2}),)
    """
    require_game(game)
    require_choice("over", over, ("imputations", "preimputations"))
    shares, table, n = game.align(x), game.tabulate(), game.n
    require_table(n, bytes_each=26)
    tolerance = tolerance_at(table, shares, tol)
    efficient = check_efficiency(table, shares, tolerance)
    if not efficient:
        return efficient
    lower = None
    if over == "imputations":
        gains = game.sign * (shares - singleton_worths(table, np.arange(n)))
        if gains.min() < -tolerance:
            loser = game.decode(1 << int(gains.argmin()))
            return Verdict(False, (loser,), f"{show_coalition(loser)} does better alone")
        lower = np.where(gains <= tolerance, 0.0, -np.inf)

    excesses = excess_table(table, shares)
    span = Span(np.ones((1, n)))
    while len(span.directions):
        excesses[_in_span(span)] = -np.inf
        level = float(excesses.max())
        highest = excesses >= level - tolerance - ROUNDING * abs(level)
        # The same program, asked for a transfer that pays each of the highest at least 1.
        demands = CoalitionTable(np.where(highest, 0.0, -np.inf))
        program = ExcessProgram(
            span.rows, np.zeros(len(span.rows)), demands, lower=lower, floor=-1.0
        )
        transfer = solve(program, solver=solver)
        if transfer.epsilon < -0.5:
            witness = tuple(map(game.decode, np.flatnonzero(highest)[:_LONGEST_WITNESS]))
            reason = (
                f"a transfer lowers the excess of {show_number(level)} that {show(witness)} has"
            )
            return Verdict(False, witness, reason)
        span = Span(np.vstack([span.rows, transfer.binding.coefficients]))
    return Verdict(True)


def _in_span(span: Span) -> Bools:
    """Mark the coalitions in the span, by a 64-bit hash of their sums along its directions."""
    factors = np.random.default_rng(0).integers(2**63, size=len(span.directions)).astype(object)
    return subset_sums(((2 * factors + 1) @ span.directions % 2**64).astype(np.uint64)) == 0
