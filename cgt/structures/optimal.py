"""The partition of the players that is worth most."""

import math
from dataclasses import dataclass

import numpy as np

from ..base.arrays import require_table
from ..base.deadline import Deadline
from ..base.errors import TimeLimitError, TooLargeError
from ..engine.partitions.blocks import CoalitionList, Partition
from ..engine.partitions.cover import MAX_COVER_PLAYERS
from ..engine.partitions.table import best_table_partition
from ..model.capabilities import ask
from ..model.game import Game, require_game
from ..model.result import Result
from ..model.table import TableGame
from ..model.tabulation import unasked_table
from .partitions import Structure

_MAX_PLAYERS = MAX_COVER_PLAYERS + 1


@dataclass(frozen=True, repr=False)
class OptimalStructure(Result):
    """A partition of the players with the largest total worth, or the least total cost.

    Attributes
    ----------
    structure
        The blocks, as frozensets in the order of their first members.
    welfare
        Their total worth, or total cost.
    method
        The search that found it.
    bound
        No partition is worth more than this, or costs less.
    is_optimal
        Whether the search proved the structure optimal, so that `bound` equals `welfare`. It is
        False only if the time limit came first.

    Examples
    --------
    >>> optimal_structure(Game.from_dict({"A": 2, "B": 3, ("A", "B"): 4}))
    OptimalStructure
      structure: {A}, {B}
      welfare: 5
      method: dynamic programming
      bound: 5
      is_optimal: True
    """

    structure: Structure
    welfare: float
    method: str
    bound: float
    is_optimal: bool


def optimal_structure(game: Game, *, time_limit: float | None = None) -> OptimalStructure:
    """Find a partition of the players whose blocks are worth most in total, or cost least.

    This is coalition structure generation. Any game of up to 26 players is solved from its table.
    Listed games, induced subgraph games, marginal contribution nets and games of few types need no
    table, and may have hundreds of players or more.

    Parameters
    ----------
    time_limit
        Seconds after which to return the best structure so far, with a bound on the optimum.
        The problem is NP-hard, so without a limit the proof for a large game may never end.

    See Also
    --------
    structure_least_core : The most stable partition, which may be another.
    superadditive_cover : The worth of the best partition of every coalition.

    References
    ----------
    :cite:t:`Rahwan2015` survey the problem. The
    dynamic program is that of :cite:t:`Yeh1986`. The cutting planes are those of
    :cite:t:`GrotschelWakabayashi1989` for graphs, and Chvátal-Gomory cuts :cite:p:`Chvatal1973` for
    lists.

    Examples
    --------
    >>> costs = {"A": 4, "B": 4, "C": 1, ("A", "B"): 5}
    >>> best = optimal_structure(Game.from_dict(costs, default=9, kind="cost"))
    >>> [sorted(block) for block in best.structure], best.welfare
    ([['A', 'B'], ['C']], 6.0)
    """
    require_game(game)
    deadline = Deadline(time_limit)
    found = (
        ask(game.capabilities.best_structure, deadline)
        or _from_list(game, deadline)
        or _from_table(game, deadline)
    )
    blocks = tuple(frozenset(game.players[i] for i in block) for block in sorted(found.blocks))
    welfare, bound = (game.sign * float(worth) + 0.0 for worth in (found.welfare, found.bound))
    return OptimalStructure(blocks, welfare, found.method, bound, welfare == bound)


def _from_list(game: Game, deadline: Deadline) -> Partition | None:
    if (listing := ask(game.capabilities.listed)) is None:
        return None
    from ..engine.partitions.columns import best_listed_partition

    return best_listed_partition(listing.coalitions, game.sign * listing.worths(False), deadline)


def _from_table(game: Game, deadline: Deadline) -> Partition:
    if game.n > _MAX_PLAYERS:
        raise TooLargeError(
            f"an optimal structure may take 3**n / 6 steps, so it is limited to {_MAX_PLAYERS} "
            f"players, not {game.n}. With more, say which coalitions can form: "
            "cgt.limit_coalitions(game, graph=..., max_size=...)"
        )
    require_table(game.n, bytes_each=64)
    try:
        stored = _table_in_time(game, deadline).stored()
    except TimeLimitError:  # any worth that is still unknown could be the largest
        alone, worths = CoalitionList.of_labels(np.arange(game.n)), game._singleton_worths()
        return Partition.of(alone, game.sign * worths, math.inf, "none: no time for all the worths")
    return best_table_partition(stored if game.sign > 0 else -stored, deadline)


def _table_in_time(game: Game, deadline: Deadline) -> TableGame:
    def check() -> None:
        if deadline.passed:
            raise TimeLimitError

    unhurried = deadline.seconds_left == math.inf or game.fills_table_fast
    return game.as_table() if unhurried else unasked_table(game, check)
