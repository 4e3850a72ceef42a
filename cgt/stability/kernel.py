"""The kernel and the prekernel: points of them, and membership."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.arrays import Bools, Floats
from ..base.bitmasks import rows_of
from ..base.errors import GameError, SolverError
from ..base.kernels import kernel
from ..base.tolerances import ROUNDING
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation, AllocationLike, closed_form_first
from ..model.game import Game, require_game
from ..model.result import Verdict
from ..model.text import show_number
from .largest_excess import check_domain, room_at
from .nucleolus import nucleolus, prenucleolus
from .programs import tolerance_at
from .sources.choice import RouteLike
from .surplus import SURPLUS_ROUNDING, largest_surpluses

_MAX_ROUNDS = 2000
_SWEEPS_A_ROUND = 200


@closed_form_first
def kernel_point(
    game: Game,
    *,
    start: AllocationLike | None = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return an imputation in the kernel: by default the `nucleolus`, which always lies in it.

    The surplus s(i, j) of player i against j is the largest excess of a coalition that contains i
    but not j. Player i outweighs j if ``s(i, j) > s(j, i)`` and j gets more than v({j}). The kernel
    is the set of imputations at which no player outweighs another.

    Parameters
    ----------
    start
        An imputation from which players make transfers in pairs until their surpluses balance.
        When the kernel has several points, different starts reach different ones.
    exact, solver, time_limit, route
        As in `nucleolus`. They do not apply to the transfers, so `start` refuses them.

    See Also
    --------
    kernel_set : The whole kernel of a small game.
    is_in_kernel : Tests a given point.

    References
    ----------
    :cite:t:`DavisMaschler1965`. The transfer scheme is that of :cite:t:`Stearns1968`.

    Examples
    --------
    >>> kernel_point(Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size"))
    0  2
    1  3
    2  4
    method: nucleolus, by table, dual simplex
    """
    options: dict[str, Any] = {
        "exact": exact,
        "solver": solver,
        "time_limit": time_limit,
        "route": route,
    }
    if start is None:
        x = nucleolus(game, **options)
        return Allocation(x.players, x.values, f"nucleolus, by {x.method}")
    return _transfer_scheme(game, start, options, bounded=True)


@closed_form_first
def prekernel_point(
    game: Game,
    *,
    start: AllocationLike | None = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return an allocation in the prekernel: by default the `prenucleolus`, which lies in it.

    The prekernel is the set of efficient allocations at which ``s(i, j) = s(j, i)`` for all players
    i and j. `kernel_point` defines this surplus s, and has the same options, except that here
    `start` only has to be efficient.

    See Also
    --------
    prekernel_set : The whole prekernel of a small game.

    References
    ----------
    :cite:t:`Maschler1979`.

    Examples
    --------
    Four players in a ring, where neighbours earn 1, have a whole segment:

    >>> ring = Game.from_vector([0, 0, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1, 1, 1, 2], order="size")
    >>> prekernel_point(ring).values.round(9)
    array([0.5, 0.5, 0.5, 0.5])
    >>> prekernel_point(ring, start=[1, 0, 1, 0]).values.round(9)
    array([1., 0., 1., 0.])
    """
    options: dict[str, Any] = {
        "exact": exact,
        "solver": solver,
        "time_limit": time_limit,
        "route": route,
    }
    if start is None:
        x = prenucleolus(game, **options)
        return Allocation(x.players, x.values, f"prenucleolus, by {x.method}")
    return _transfer_scheme(game, start, options, bounded=False)


def is_in_kernel(game: Game, x: AllocationLike, *, tol: float | None = None) -> Verdict:
    """Say whether `x` is in the kernel: an imputation at which no player outweighs another.

    `kernel_point` has the definition. The witness is the pair (i, j) in which i outweighs j most
    or, if `x` is not an imputation, a coalition that shows this. A difference up to `tol` is
    ignored, as in `Core.check`.

    References
    ----------
    :cite:t:`DavisMaschler1965`.

    Examples
    --------
    >>> is_in_kernel(Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size"), [3, 3, 3])
    Verdict(False: player 2 has a surplus of 0 against player 0, who has only -2 in return)
    """
    return _check_balance(game, x, tol, bounded=True)


def is_in_prekernel(game: Game, x: AllocationLike, *, tol: float | None = None) -> Verdict:
    """Say whether `x` is in the prekernel, which `prekernel_point` defines.

    That is, `x` is efficient, and any two players have equal surpluses against each other. The
    witness and `tol` are as in `is_in_kernel`.

    References
    ----------
    :cite:t:`Maschler1979`.

    Examples
    --------
    >>> game = Game.from_vector([0, 0, 0, 10, 0, 0, 2], order="size")
    >>> bool(is_in_prekernel(game, [3, 3, -4])), bool(is_in_prekernel(game, [1, 1, 0]))
    (True, False)
    """
    return _check_balance(game, x, tol, bounded=False)


def _check_balance(game: Game, x: AllocationLike, tol: float | None, bounded: bool) -> Verdict:
    require_game(game)
    x, table = game.align(x), game.as_table()
    surplus, _ = largest_surpluses(table.stored(), x, game.sign)
    tolerance = tolerance_at(table, x, tol)
    in_domain = check_domain(table, x, tolerance, bounded)
    if not in_domain:
        return in_domain
    claim, i, j = _largest_claim(surplus, room_at(table, x, bounded))
    if claim <= tolerance:
        return Verdict(True)
    stronger, weaker = game.players[i], game.players[j]
    reason = (
        f"player {stronger!r} has a surplus of {show_number(surplus[i, j])} against player "
        f"{weaker!r}, who has only {show_number(surplus[j, i])} in return"
    )
    return Verdict(False, (stronger, weaker), reason)


def _transfer_scheme(
    game: Game, start: AllocationLike, options: dict[str, Any], bounded: bool
) -> Allocation:
    """Balance the surpluses over a growing pool of coalitions, until no other one matters."""
    if given := [
        name for name, value in options.items() if value is not None and value is not False
    ]:
        raise GameError(f"the transfers from a start take no {given[0]}=: leave one of the two out")
    x, table = game.align(start), game.as_table()
    in_domain = check_domain(table, x, tolerance_at(table, x, None), bounded)
    if not in_domain:
        wanted = "an imputation" if bounded else "efficient"
        raise GameError(f"start must be {wanted}, but {in_domain.reason}")
    worths, pool = table.stored(), 1 << np.arange(game.n)
    for _ in range(_MAX_ROUNDS):
        surplus, masks = largest_surpluses(worths, x, game.sign)
        room, tolerance = room_at(table, x, bounded), ROUNDING * np.abs(x).sum()
        if _largest_claim(surplus, room)[0] <= tolerance:
            return Allocation(game.players, x, "transfer scheme")
        pool = np.union1d(pool, masks)
        members = rows_of(pool, game.n)
        excess = game.sign * (worths[pool] - members @ x)
        x += game.sign * _transfers(members.T.copy(), excess, room, tolerance / 4)
        x[room.argmax()] += worths[-1] - x.sum()  # a distant start leaves its rounding behind
    raise SolverError("the transfers from this start did not settle: leave start= out")


def _largest_claim(surplus: Floats, room: Floats) -> tuple[float, int, int]:
    """Return the largest lead of one surplus over its opposite that a transfer could close."""
    claims = np.minimum(surplus - surplus.T - SURPLUS_ROUNDING * np.abs(surplus), 2 * room)
    i, j = divmod(int(claims.argmax()), len(room))
    return claims[i, j], i, j


@kernel
def _transfers(members: Bools, excess: Floats, room: Floats, tolerance: float) -> Floats:
    """Let each pair in turn even out its surpluses, and return what each player has gained."""
    n, m = members.shape
    gained = np.zeros(n)
    for _ in range(_SWEEPS_A_ROUND):
        largest = 0.0
        for i in range(n):
            for j in range(i):
                for_i = for_j = -np.inf
                for k in range(m):
                    for_i = max(for_i, excess[k] if members[i, k] > members[j, k] else -np.inf)
                    for_j = max(for_j, excess[k] if members[j, k] > members[i, k] else -np.inf)
                paid = min((for_i - for_j) / 2, max(room[j] + gained[j], 0.0))
                paid = max(paid, -max(room[i] + gained[i], 0.0))
                gained[i] += paid
                gained[j] -= paid
                for k in range(m):
                    excess[k] -= paid * members[i, k] - paid * members[j, k]
                largest = max(largest, abs(paid))
        if largest <= tolerance:
            break
    return gained
