"""The partition of the players that is worth most."""

import math
from contextlib import suppress
from dataclasses import dataclass

from ..base.arrays import Bools, Floats, read_only, require_table
from ..base.deadline import Deadline
from ..base.errors import TimeLimitError, TooLargeError, UndefinedError
from ..engine.partitions.blocks import Partition
from ..engine.partitions.cover import MAX_COVER_PLAYERS
from ..engine.partitions.local_search import search_partitions
from ..engine.partitions.table import best_table_partition
from ..model.capabilities import ask
from ..model.game import Game, require_game
from ..model.result import Result
from ..model.table import TableGame
from ..model.tabulation import unasked_table
from .partitions import Structure

MAX_TABLE_STRUCTURE_PLAYERS = MAX_COVER_PLAYERS + 1
_SECONDS_AN_ENTRY = 3e-8  # of a table, for the passes over it that no deadline interrupts
_PATIENCE = 20  # walks of the local search for each player, that find nothing better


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
    table, and may have hundreds of players or more. With a `time_limit`, so may any other game: a
    tabu search then evaluates only the coalitions that it meets, and its bound is infinite.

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
    found = best_partition_of(game, Deadline(time_limit))
    blocks = tuple(frozenset(game.players[i] for i in block) for block in sorted(found.blocks))
    welfare, bound = (game.sign * float(worth) + 0.0 for worth in (found.welfare, found.bound))
    return OptimalStructure(blocks, welfare, found.method, bound, welfare == bound)


def best_partition_of(game: Game, deadline: Deadline) -> Partition:
    """Do the work of `optimal_structure`, with the first search that takes the game."""
    return (
        ask(game.capabilities.best_structure, deadline)
        or _from_list(game, deadline)
        or (_from_table if deadline.seconds_left == math.inf else _in_time)(game, deadline)
    )


def _from_list(game: Game, deadline: Deadline) -> Partition | None:
    if (listing := ask(game.capabilities.listed)) is None:
        return None
    from ..engine.partitions.columns import best_listed_partition

    return best_listed_partition(listing.coalitions, game.sign * listing.worths(False), deadline)


def table_until(game: Game, deadline: Deadline, most: float = math.inf) -> TableGame:
    """Tabulate a game until the deadline, but refuse as soon as that would take `most` seconds."""
    if deadline.seconds_left == math.inf or game.fills_table_fast:
        return game.as_table()
    return unasked_table(game, deadline.check, max_seconds=most)


def _from_table(game: Game, deadline: Deadline) -> Partition:
    if game.n > MAX_TABLE_STRUCTURE_PLAYERS:
        raise TooLargeError(
            f"a proof of the optimal structure may take 3**n / 6 steps, so it is limited to "
            f"{MAX_TABLE_STRUCTURE_PLAYERS} players, not {game.n}. Pass time_limit= for the best "
            "structure found, or say which coalitions can form: "
            "cgt.limit_coalitions(game, graph=..., max_size=...)"
        )
    require_table(game.n, bytes_each=64)
    table = table_until(game, deadline, deadline.seconds_left)
    return best_table_partition(table.stored() if game.sign > 0 else -table.stored(), deadline)


def _in_time(game: Game, deadline: Deadline) -> Partition:
    """Try for a proof if a table can be had in time, and give the rest to the local search."""
    tabled = None
    if game.n < math.log2((deadline.seconds_left + 1) / _SECONDS_AN_ENTRY):
        # The table is refused if it would be late, or if some coalitions cannot form.
        with suppress(TimeLimitError, TooLargeError, UndefinedError):
            tabled = _from_table(game, deadline.share(0.85))
    if tabled and (tabled.is_optimal or deadline.passed):
        return tabled

    def profits(rows: Bools) -> Floats:
        return game.sign * game._split_answer(game.evaluate(read_only(rows)), rows)[0]

    found = search_partitions(profits, game.n, patience=_PATIENCE * game.n, deadline=deadline)
    if found.welfare == -math.inf:
        raise TimeLimitError(
            "no structure was found whose blocks can all form: allow more time, or list those "
            "that can with cgt.limit_coalitions(game, max_size=...)"
        )
    return found if tabled is None else found.joined(tabled)
