"""Membership of the Aumann-Davis-Maschler bargaining set."""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.bitmasks import masks_of, rows_of
from ..base.checks import require_choice
from ..base.errors import TooLargeError
from ..base.kernels import kernel
from ..base.progress import progress_bar
from ..engine.excess.program import CoalitionTable, ExcessProgram
from ..engine.excess.solvers import solve
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation, AllocationLike
from ..model.coalitions import Coalition, Player, show_coalition
from ..model.game import Game, require_game
from ..model.result import Result, Verdict
from .largest_excess import check_domain, excess_table
from .programs import Over, tolerance_at
from .surplus import SURPLUS_ROUNDING, largest_surpluses

MAX_PLAYERS = 20
_BATCH = 256


@dataclass(frozen=True, repr=False)
class Objection(Result):
    """An objection to which there is no counter-objection.

    Attributes
    ----------
    objector, target
        The player who objects, and the one against whom.
    coalition
        It has the objector and not the target.
    payoffs
        A division of the coalition's worth that each of its members prefers.
    method
        The solver that found it.

    Examples
    --------
    >>> majority = Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size", players="ABC")
    >>> objection = is_in_bargaining_set(majority, [0.5, 0.5, 0]).witness
    >>> objection.objector, objection.target, sorted(objection.coalition)
    ('C', 'A', ['B', 'C'])
    """

    objector: Player
    target: Player
    coalition: Coalition
    payoffs: Allocation
    method: str


def is_in_bargaining_set(
    game: Game,
    x: AllocationLike,
    *,
    over: Over = "imputations",
    tol: float | None = None,
    solver: Solver = None,
) -> Verdict:
    """Say whether `x` is in the bargaining set: every objection to it has a counter-objection.

    `x` must be an imputation. An objection of player i against j is a coalition S that contains i
    but not j, and a division y of v(S) that every member of S prefers to `x`. A counter-objection
    is a coalition T that contains j but not i, and a division of v(T) that gives the members of T
    at least `x`, and those who are also in S at least y.

    The witness is an `Objection` or, if `x` is not an imputation, a coalition that shows this.

    Parameters
    ----------
    over
        ``"preimputations"`` asks about the prebargaining set, where `x` need only be efficient.
    tol
        A gain this small is ignored, as in `Core.check`.
    solver
        A PuLP solver to use instead of the default.

    See Also
    --------
    is_in_kernel : A subset of the bargaining set.

    References
    ----------
    :cite:t:`AumannMaschler1964`.

    Examples
    --------
    >>> majority = Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size")
    >>> is_in_bargaining_set(majority, [1 / 3, 1 / 3, 1 / 3])
    Verdict(True)
    >>> is_in_bargaining_set(majority, [0.5, 0.5, 0])
    Verdict(False: player 0 cannot counter an objection of player 2 through {1, 2})
    """
    require_game(game)
    require_choice("over", over, ("imputations", "preimputations"))
    x, table = game.align(x), game.as_table()
    tolerance = tolerance_at(table, x, tol)
    in_domain = check_domain(table, x, tolerance, over == "imputations")
    if not in_domain:
        return in_domain

    # A coalition whose excess matches the objection's can always counter, and so can j alone.
    surplus, _ = largest_surpluses(table.stored(), x, game.sign)
    tolerance += SURPLUS_ROUNDING * max(surplus.max(), 0)
    bars = np.maximum(surplus.T, 0) + tolerance
    alone = game.sign * (table.stored()[1 << np.arange(game.n)] - x)
    pairs = np.argwhere((surplus > bars) & (alone < -tolerance))
    if not len(pairs):
        return Verdict(True)
    if game.n > MAX_PLAYERS:
        raise TooLargeError(
            f"x is in neither the core nor the kernel, and the search for an objection takes at "
            f"most {MAX_PLAYERS} players, not {game.n}"
        )

    excess = excess_table(table, x)
    able = np.flatnonzero(excess >= -tolerance)
    able = able[np.argsort(-excess[able], kind="stable")]
    pairs = pairs[np.argsort((bars - surplus)[tuple(pairs.T)], kind="stable")]
    for i, j in progress_bar(pairs.tolist(), desc="pairs", leave=False):
        sides = able & (1 << i | 1 << j)
        counters = able[sides == 1 << j]
        candidates = able[(sides == 1 << i) & (excess[able] > bars[i, j])]
        for start in range(0, len(candidates), _BATCH):
            batch = candidates[start : start + _BATCH]
            for mask in batch[_may_be_justified(excess, batch, counters, tolerance)].tolist():
                members = rows_of(mask, game.n)
                found = _unanswerable_gains(excess, members, counters, tolerance, solver)
                if found is not None:
                    return _refuted(game, x, i, j, members, *found)
    return Verdict(True)


@kernel
def _may_be_justified(excess: Floats, candidates: Ints, counters: Ints, tolerance: float) -> Bools:
    """Rule out the coalitions that a counter avoids, or that cannot outbid disjoint counters."""
    possible = np.ones(len(candidates), np.bool_)
    for k, mask in enumerate(candidates):
        taken, left = 0, excess[mask] - tolerance
        for counter in counters:
            shared = counter & mask
            if not shared & taken:
                taken |= shared
                left -= max(excess[counter], 0.0)
                if shared == 0 or left <= 0:
                    possible[k] = False
                    break
    return possible


def _unanswerable_gains(
    excess: Floats, members: Bools, counters: Ints, tolerance: float, solver: Solver
) -> tuple[Floats, str] | None:
    """Share a coalition's excess so that no counter can match what its own members are offered."""
    size, gain = int(members.sum()), excess[masks_of(members)]
    bids = np.full(1 << size, -np.inf)
    np.maximum.at(bids, masks_of(rows_of(counters, len(members))[:, members]), excess[counters])
    program = ExcessProgram(
        np.ones((1, size)),
        np.array([gain]),
        CoalitionTable(bids),
        lower=np.zeros(size),
        floor=-gain,
    )
    best = solve(program, solver=solver)
    if best.epsilon >= -tolerance:
        return None
    spread = -best.epsilon / 2  # half the margin makes every member strictly better off
    return best.x * (1 - spread / gain) + spread / size, best.method


def _refuted(
    game: Game, x: Floats, i: int, j: int, members: Bools, gains: Floats, method: str
) -> Verdict:
    objector, target, coalition = game.players[i], game.players[j], game.decode(members)
    labels = tuple(player for player in game.players if player in coalition)
    payoffs = Allocation(labels, x[members] + game.sign * gains, method)
    reason = (
        f"player {target!r} cannot counter an objection of player {objector!r} "
        f"through {show_coalition(coalition)}"
    )
    return Verdict(False, Objection(objector, target, coalition, payoffs, method), reason)
