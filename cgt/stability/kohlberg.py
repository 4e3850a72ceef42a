"""Kohlberg's criterion: checking anyone's nucleolus."""

from typing import Literal

import numpy as np

from ..base.arrays import Array, Floats, Ints, require_table
from ..base.bitmasks import BATCH_HEIGHT, rows_of, subset_sums
from ..base.checks import require_choice
from ..base.tolerances import ROUNDING
from ..engine.excess.program import CoalitionTable, ExcessProgram, Rows
from ..engine.excess.solvers import solve
from ..engine.excess.span import Span
from ..engine.excess.stages import Solver
from ..model.allocation import AllocationLike
from ..model.game import Game, require_game
from ..model.result import Verdict
from ..model.table import TableGame
from ..model.text import show, show_number
from .largest_excess import check_domain, excess_table, room_at
from .programs import listing_of, tolerance_at
from .span_classes import coset_labels

_LONGEST_WITNESS = 1000
_SCATTER = 2654435761  # a prime above the length of any table


def verify_nucleolus(
    game: Game,
    x: AllocationLike,
    *,
    over: Literal["imputations", "preimputations"] = "imputations",
    tol: float | None = None,
    solver: Solver = None,
) -> Verdict:
    """Say whether `x` is the nucleolus, by Kohlberg's criterion.

    For every level t, take the coalitions whose excess is at least t. They must form a balanced
    collection. The singletons of the players who get exactly v({i}) may be added to it, with any
    weights that are not negative. In a listed game, only the coalitions that can form count.

    If the criterion fails, some transfer between players lowers the excess of one of these
    coalitions and raises none. The witness is then those coalitions (1,000 at most). If `x` is not
    an imputation, the witness is a coalition that shows this.

    Parameters
    ----------
    over
        ``"preimputations"`` checks for the prenucleolus.
    tol
        Excesses this close count as equal. If a level fails, it is tried again with a tolerance
        that is a tenth larger. By default `tol` is about 1e-9 times the smallest payoff or gain, so
        raise it for a rounded allocation.
    solver
        A PuLP solver to use instead of the default.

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
    require_game(game)
    require_choice("over", over, ("imputations", "preimputations"))
    shares, n = game.align(x), game.n
    require_table(n, bytes_each=42)
    table = _table_of_demands(game)
    tolerance, bounded = tolerance_at(table, shares, tol), over == "imputations"
    in_domain = check_domain(table, shares, tolerance, bounded)
    if not in_domain:
        return in_domain
    lower = np.where(room_at(table, shares, bounded) <= tolerance, 0.0, -np.inf)
    excesses = excess_table(table, shares)
    span = Span(np.ones((1, n)))
    while len(span.compact_directions):
        labels = coset_labels(span)
        np.copyto(excesses, -np.inf, where=labels == 0)
        level = float(excesses.max())
        width = tolerance + ROUNDING * abs(level)
        highest = np.flatnonzero(excesses >= level - width)
        transfer = _helpful_transfer(span, labels, highest, lower, solver)
        if transfer is not None:  # the edge of the tolerance may have fallen among ties
            wider = np.flatnonzero(excesses >= level - 1.1 * width)
            if len(wider) > len(highest):
                highest, transfer = wider, _helpful_transfer(span, labels, wider, lower, solver)
        if transfer is not None:
            paid = subset_sums(transfer)[highest]
            helped = highest[paid > 1e-9 * paid.max()][:_LONGEST_WITNESS]
            witness = tuple(map(game.decode, helped))
            reason = (
                f"a transfer lowers the excess of {show_number(level)} that {show(witness)} has"
            )
            return Verdict(False, witness, reason)
        # What a sample leaves outside the span comes up again, at the same level.
        sample = highest[np.arange(min(len(highest), 4 * n)) * _SCATTER % len(highest)]
        span = Span(np.concatenate([span.rows, rows_of(sample, n)]))
    return Verdict(True)


def _table_of_demands(game: Game) -> TableGame:
    """Return the game's table. A coalition that cannot form gets an excess of minus infinity."""
    listing = listing_of(game)
    if listing is None:
        return game.as_table()
    worths = np.full(1 << game.n, -game.sign * np.inf)
    worths[listing.coalitions.masks] = listing.worths(False)
    worths[0], worths[-1] = 0, game._grand_worth()
    return TableGame(worths, game.players, kind=game.kind, accuracy=game.capabilities.accuracy)


def _helpful_transfer(
    span: Span, labels: Array, highest: Ints, lower: Floats, solver: Solver
) -> Floats | None:
    """Find a transfer that pays the `highest` in total, takes from none, and keeps the span."""
    if not labels[highest].sum():  # labels add like rows, so equal weights balance them
        return None
    n = len(lower)
    parts = (highest[k : k + BATCH_HEIGHT] for k in range(0, len(highest), BATCH_HEIGHT))
    cover = np.sum([rows_of(part, n).sum(axis=0) for part in parts], axis=0)
    demands = np.full(1 << n, -np.inf)
    demands[highest] = 0
    program = ExcessProgram(
        span.rows,
        np.zeros(len(span.rows)),
        CoalitionTable(demands, weights=0),
        Rows([cover - cover.min()], [0.0]),
        lower=lower,
        floor=-1.0,
    )
    transfer = solve(program, solver=solver)
    return transfer.x if transfer.epsilon < -0.5 else None
