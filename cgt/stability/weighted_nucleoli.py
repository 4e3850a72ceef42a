"""Nucleoli that divide each coalition's excess by a weight."""

import numpy as np

from ..base.arrays import require_table
from ..base.bitmasks import rows_of
from ..base.checks import require_choice
from ..base.errors import UndefinedError
from ..base.tolerances import ROUNDING
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation, closed_form_first
from ..model.coalitions import show_coalition
from ..model.game import Game
from ..model.table import TableGame
from ..model.text import show_number
from ..transforms.derived import cancelled_in
from ..transforms.extremes import worth_noise
from ..transforms.normalization import savings_game
from .least_core import least_core
from .programs import Over, game_program, table_or_oracle, types_of
from .span_classes import spanning_masks


@closed_form_first
def per_capita_nucleolus(
    game: Game, *, over: Over = "imputations", exact: bool = False, solver: Solver = None
) -> Allocation:
    """Return the nucleolus of the excesses per member, ``(v(S) - x(S)) / |S|``.

    It is also called the weak nucleolus. Unlike the `nucleolus`, whose options it shares, it
    gives no player less when v(N) alone rises. ``over="preimputations"`` drops the requirement that
    each player does at least as well as alone. The answer then exists for every game.

    References
    ----------
    :cite:t:`Young1982`. On its monotonicity, see :cite:t:`Young1985`.

    Examples
    --------
    >>> list(per_capita_nucleolus(Game.from_vector([0, 0, 0, 0, 0, 90, 180], order="size")))
    [30.0, 75.0, 75.0]
    """
    require_choice("over", over, ("imputations", "preimputations"))
    game = table_or_oracle(game, settled=True, exact=exact)
    stated = game_program(game, over=over, weights="size", exact=exact, types=types_of(game))
    return stated.lexicographic_minimum(solver)


@closed_form_first
def proportional_nucleolus(game: Game, *, exact: bool = False, solver: Solver = None) -> Allocation:
    """Return the nucleolus of the relative excesses, ``(v(S) - x(S)) / v(S)``, over imputations.

    A coalition that is worth nothing has no relative excess. The ordinary excesses of such
    coalitions are minimised last, so they matter only where the other coalitions leave a choice. A
    cost game is solved through its `savings_game`. The options are those of `nucleolus`.

    Raises
    ------
    UndefinedError
        If a worth, or a saving, is negative, or there is no imputation.

    References
    ----------
    :cite:t:`Young1982`.

    Examples
    --------
    >>> game = Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size")
    >>> proportional_nucleolus(game, exact=True)
    0  9/5
    1    3
    2  21/5
    method: ...
    """
    table = _tabulated(game)
    gains = table if game.sign > 0 else savings_game(table).as_table()
    worths = gains.stored(exact)
    if worths.min() < 0:
        mask, verb = int(worths.argmin()), "is worth" if game.sign > 0 else "saves"
        raise UndefinedError(
            "the proportional nucleolus divides by worths, so none may be negative, but "
            f"{show_coalition(game.decode(mask))} {verb} {show_number(worths.item(mask))}. "
            "The nucleolus and the per-capita nucleolus allow negative worths."
        )
    # At an imputation a relative excess is above -v(N) / least, and these rows are not.
    positive = worths > 0
    least = worths[positive].min() if positive.any() else 1
    stated = game_program(gains, over="imputations", exact=exact)
    assert stated.program.table is not None
    stated.program.table.worths = np.where(positive, worths, -worths[-1])
    stated.program.table.weights = np.where(positive, worths, least)
    x = stated.lexicographic_minimum(solver)
    if game.sign > 0:
        return x
    alone = table.stored(exact)[1 << np.arange(game.n)]
    return Allocation(game.players, alone - x.values, x.method)


@closed_form_first
def disruption_nucleolus(game: Game, *, exact: bool = False, solver: Solver = None) -> Allocation:
    """Return the point of the core whose propensities to disrupt are lexicographically least.

    A coalition's propensity to disrupt is what the others lose if it leaves, divided by what it
    loses itself: ``e(N - S, x) / e(S, x)``, where e is the excess. This is undefined on the
    boundary of the core. So the function minimises ``e(S, x) / (v(N) - v(S) - v(N - S))`` instead,
    which orders the coalitions in the same way. The core therefore need not have an interior. The
    options are those of `nucleolus`.

    Raises
    ------
    UndefinedError
        If the core is empty.

    See Also
    --------
    gately_point : The same idea for single players only.

    References
    ----------
    :cite:t:`LittlechildVaidya1976`.

    Examples
    --------
    >>> game = Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size")
    >>> disruption_nucleolus(game, exact=True).to_dict()
    {0: Fraction(9, 4), 1: Fraction(3, 1), 2: Fraction(15, 4)}
    """
    table = _tabulated(game)
    least = least_core(table, exact=exact, solver=solver)
    if least.epsilon > 0:
        raise UndefinedError(
            "the disruption nucleolus is a point of the core, and the core is empty, as "
            "cgt.core(game).certificate shows. The prenucleolus exists for every game."
        )
    worths = table.stored(exact)
    gaps = game.sign * (worths[-1] - (worths + worths[::-1]))
    if not exact:
        size = np.abs(least.allocation.values).sum() + cancelled_in(table)
        gaps[gaps <= 2 * (ROUNDING * size + worth_noise(table))] = 0
    stated = game_program(table, weights=gaps, exact=exact)
    # Where a coalition and the rest gain nothing together, each gets exactly its worth.
    fixed = spanning_masks(np.flatnonzero(gaps == 0), game.n)
    stated.program.equalities = rows_of(fixed, game.n).astype(np.float64)
    stated.program.totals = game.sign * worths[fixed]
    return stated.lexicographic_minimum(solver)


def _tabulated(game: Game) -> TableGame:
    require_table(game.n, bytes_each=48)
    return game.as_table()
