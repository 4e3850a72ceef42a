"""Properties of the core: balanced, totally balanced, exact."""

from collections.abc import Callable

import numpy as np

from ..base.arrays import Floats, Ints
from ..base.bitmasks import coalition_sizes, rows_of, subset_sums
from ..base.errors import TooLargeError
from ..base.progress import progress_bar
from ..engine.excess.stages import Solver
from ..model.coalitions import show_coalition
from ..model.game import Game, require_game
from ..model.result import Verdict
from ..model.table import TableGame
from ..model.text import show_number
from ..stability.least_core import least_core
from ..transforms.restriction import subgame_at
from .marginals import is_concave, is_convex
from .worth_intervals import bracket_of

MAX_PROGRAM_PLAYERS = 16


def is_balanced(game: Game, *, solver: Solver = None) -> Verdict:
    """Tell whether the game is balanced, which means that its core is not empty.

    By the Bondareva-Shapley theorem, the core is empty exactly when some balanced collection of
    coalitions, with weights w, has ``sum of w(S) v(S) > v(N)``, or the reverse in a cost game. The
    witness is such a collection, as a `Certificate`. `solver` is a PuLP solver to use instead of
    the default.

    See Also
    --------
    core : The core itself.
    least_core : How far the core is from being empty.

    References
    ----------
    :cite:t:`Bondareva1963` and :cite:t:`Shapley1967`.

    Examples
    --------
    >>> is_balanced(Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size")).witness
    Certificate({0, 1}: 0.5, {0, 2}: 0.5, {1, 2}: 0.5)
    """
    least = least_core(game, solver=solver)
    if least.epsilon <= 0:
        return Verdict(True)
    certificate = least.certificate
    worth = show_number(certificate.worth)
    return Verdict(
        False, certificate, f"a balanced collection, at {worth}, beats the grand coalition"
    )


def is_totally_balanced(game: Game, *, solver: Solver = None) -> Verdict:
    """Tell whether every subgame has a non-empty core.

    The witness is a coalition whose `subgame` has an empty core. `solver` is as in `is_balanced`.

    References
    ----------
    :cite:t:`ShapleyShubik1969a`.

    Examples
    --------
    >>> is_totally_balanced(Game.from_vector([1, 1, 0, 1, 1, 1, 9], order="size"))
    Verdict(False: the subgame of {0, 1} has an empty core)
    """

    def point_of_subgame(table: TableGame, mask: int) -> tuple[Ints, Floats | None]:
        members = np.flatnonzero(rows_of(mask, table.n))
        return members, _core_point(subgame_at(table, members), solver)

    return _each_coalition_is_tight(
        game, point_of_subgame, "the subgame of {} has an empty core", solver
    )


def is_exact(game: Game, *, solver: Solver = None) -> Verdict:
    """Tell whether the game is exact: for every coalition S, some core point has x(S) = v(S).

    The witness is a coalition for which there is no such point. If the core is empty, it is the
    grand coalition. `solver` is as in `is_balanced`.

    References
    ----------
    :cite:t:`Schmeidler1972`.

    Examples
    --------
    >>> is_exact(Game.from_vector([0, 0, 0, 1, 1, 0, 1], order="size"))
    Verdict(False: no point of the core gives {0} exactly its worth)
    """

    def point_on_face(table: TableGame, mask: int) -> tuple[Ints, Floats | None]:
        # Letting N - S claim v(N) - v(S) forces x(S) = v(S) in the core.
        worths, better = table.stored().copy(), max if table.sign > 0 else min
        worths[-1 - mask] = better(worths[-1 - mask], worths[-1] - worths[mask])
        face = TableGame(worths, table.n, kind=table.kind, accuracy=table.capabilities.accuracy)
        return np.arange(table.n), _core_point(face, solver)

    return _each_coalition_is_tight(
        game, point_on_face, "no point of the core gives {} exactly its worth", solver
    )


def _core_point(game: Game, solver: Solver) -> Floats | None:
    least = least_core(game, solver=solver)
    return None if least.epsilon > 0 else least.allocation.values


def _each_coalition_is_tight(
    game: Game,
    point_for: Callable[[TableGame, int], tuple[Ints, Floats | None]],
    failure: str,
    solver: Solver,
) -> Verdict:
    """Look for a point with x(S) = v(S) for each coalition S. One point often serves many."""

    def refuted(mask: int) -> Verdict:
        coalition = game.decode(mask)
        return Verdict(False, coalition, failure.format(show_coalition(coalition)))

    require_game(game)
    table = game.as_table()
    if (is_convex if game.sign > 0 else is_concave)(table):
        return Verdict(True)
    if _core_point(table, solver) is None:
        return refuted((1 << game.n) - 1)
    if game.n > MAX_PROGRAM_PLAYERS:
        raise TooLargeError(
            "this test solves a linear program for nearly every coalition, so it takes at most "
            f"{MAX_PROGRAM_PLAYERS} players, not {game.n}, unless the game is convex or its core "
            "is empty. is_balanced needs only one program."
        )
    bracket = bracket_of(table, 0, False)
    served = np.zeros(1 << game.n, dtype=np.bool_)
    largest_first = np.argsort(-coalition_sizes(game.n), kind="stable")[:-1].tolist()
    for mask in progress_bar(largest_first, desc="solving", leave=False):
        if not served[mask]:
            members, x = point_for(table, mask)
            if x is None:
                return refuted(mask)
            masks, paid = subset_sums(1 << members), subset_sums(x)
            served[masks[(bracket.lower[masks] <= paid) & (paid <= bracket.upper[masks])]] = True
    return Verdict(True)
