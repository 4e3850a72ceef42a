"""The most stable way to split the players into blocks that share their own worths."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.arrays import Floats
from ..base.bitmasks import subset_sums
from ..base.deadline import Deadline
from ..base.errors import InfeasibleError, TimeLimitError
from ..base.numbers import as_float
from ..engine.excess.stages import Solver
from ..engine.partitions.structure_search import (
    StructureSolutions,
    least_core_structures,
    require_searchable,
)
from ..engine.partitions.table import best_table_partition
from ..model.allocation import Allocation
from ..model.game import Game, require_game
from ..model.result import Result
from .optimal import table_until
from .partitions import Structure, structure_of


@dataclass(frozen=True, repr=False)
class StructureLeastCore(Result):
    """A partition and payoffs whose largest excess is the least of all.

    Attributes
    ----------
    structure
        The blocks, as frozensets in the order of their first members.
    allocation
        Payoffs, or cost shares, that add up to each block's worth.
    epsilon
        Their largest excess. It is never negative, and 0 when no coalition can object.
    method
        What produced it.
    bound
        No structure has a smaller epsilon.
    is_optimal
        Whether that is proved of `epsilon` itself. It is False only if the time limit came first.

    Examples
    --------
    >>> structure_least_core(Game.from_dict({"A": 2, "B": 3, ("A", "B"): 4})).epsilon
    0.0
    """

    structure: Structure
    allocation: Allocation
    epsilon: float
    method: str
    bound: float
    is_optimal: bool


def structure_least_core(
    game: Game, *, lower_bounds: Any = None, time_limit: float | None = None, solver: Solver = None
) -> StructureLeastCore:
    """Minimise the largest excess over all partitions, each block sharing its own worth.

    It minimises ε over the partitions, and over the payoffs x with ``x(B) = v(B)`` for each block
    B, subject to ``v(S) - x(S) <= ε`` for every non-empty coalition S. That includes the coalitions
    with members in several blocks, and the grand coalition. The most stable partition need not have
    the most welfare. Among equally stable partitions, this returns one with the most welfare.

    Parameters
    ----------
    game
        A profit or cost game of at most 20 players.
    lower_bounds
        The least payoff, or in a cost game the least cost share: one number, or one per player.
    time_limit
        Seconds after which to return the most stable structure so far, with a bound.
    solver
        A ``pulp.LpSolver``, in place of our dual simplex.

    Raises
    ------
    InfeasibleError
        If every partition has a block that is worth less than its members' bounds.
    TimeLimitError
        If `time_limit` passes before the game is tabulated, or before `lower_bounds` are met.

    See Also
    --------
    optimal_structure : The partition with the most welfare.
    least_core : Keeps all the players together.

    References
    ----------
    :cite:t:`AumannDreze1974` define the core for a coalition structure. See also
    :cite:t:`Chalkiadakis2011`.

    Examples
    --------
    Any two of three players earn 6, and all three only 3:

    >>> game = Game.from_function(lambda members: [0, 0, 6, 3][len(members)], "ABC")
    >>> result = structure_least_core(game)
    >>> sorted(map(len, result.structure)), sorted(result.allocation), result.epsilon
    ([1, 2], [0.0, 3.0, 3.0], 3.0)
    """
    require_game(game)
    require_searchable(game.n)
    deadline = Deadline(time_limit)
    if lower_bounds is None:
        lower = np.full(game.n, -np.inf)
    elif np.iterable(lower_bounds):
        lower = game.align(lower_bounds)
    else:
        lower = np.full(game.n, as_float(lower_bounds, "lower_bounds"))
    worths = game.sign * table_until(game, deadline).stored()
    bounds: dict[str, Any] = {"lower": lower} if game.sign > 0 else {"upper": -lower}
    try:
        found = least_core_structures(worths[None], deadline=deadline, solver=solver, **bounds)
    except InfeasibleError:
        raise InfeasibleError(
            "every partition has a block that is worth less than its members' lower_bounds: "
            "lower them, or leave them out"
        ) from None
    except TimeLimitError:
        found = _greedy(worths)
        if (game.sign * found.x[0] < lower).any():
            raise
    method = f"branch and bound over partitions; {found.method}"
    epsilon = float(found.epsilon[0])
    bound = epsilon if found.bound is None else min(found.bound, epsilon)
    return StructureLeastCore(
        structure_of(game, found.blocks[0]),
        Allocation(game.players, np.maximum(game.sign * found.x[0], lower), method),
        epsilon,
        method,
        bound,
        bound == epsilon,
    )


def _greedy(worths: Floats) -> StructureSolutions:
    """Take the greedy partition, and let each block share its gain over standing alone equally."""
    found = best_table_partition(worths, Deadline(0))
    blocks, alone = found.blocks, worths[1 << np.arange(found.blocks.n)]
    x = alone + ((worths[blocks.masks] - blocks.sums(alone)) / blocks.sizes)[found.labels]
    epsilon = np.array([(worths - subset_sums(x)).max()])
    method = "stopped before it, so a greedy partition with equal gains"
    return StructureSolutions(blocks.masks[None], x[None], epsilon, np.zeros(1, int), method, 0.0)
