"""The one place where hedonic games call on the search for optimal structures."""

import numpy as np

from ..base.arrays import Floats, Ints
from ..base.deadline import Deadline
from ..engine.partitions.blocks import CoalitionList, Partition
from ..engine.partitions.table import best_table_partition
from ..model.game import Game
from .game import HedonicGame, Sizes
from .pairwise import PairwiseGame
from .seating import require_time

Listed = list[tuple[Ints, Floats]]  # batches of blocks of one size: their members and worths

_ADDITIVE_BY_TABLE_UP_TO = 20  # players


def blocks_of_most_welfare(game: HedonicGame, sizes: Sizes, deadline: Deadline) -> list[Ints]:
    """Return the members of the blocks of an admissible partition with the largest total."""
    if isinstance(game, PairwiseGame) and sizes == (1, game.n):
        if not game.averaged and game.n > _ADDITIVE_BY_TABLE_UP_TO:
            from ..engine.partitions.pairs import Rules, best_partition_by_rules

            return _proved(
                best_partition_by_rules(Rules.of_matrix(game.values), deadline), deadline
            )
        totals = Game.from_function(game._totals, game.n, vectorized=True).as_table()
        return _proved(best_table_partition(totals.stored(), deadline), deadline)
    listed = []
    for members in game._blocks(sizes):
        require_time(deadline)
        listed.append((members, game._rate(members, members).values.sum(axis=1)))
    return best_listed_blocks(game.n, listed, deadline)


def best_listed_blocks(n: int, listed: Listed, deadline: Deadline) -> list[Ints]:
    """Return the members of the listed blocks that partition `n` players at the largest total."""
    from ..engine.partitions.columns import best_listed_partition

    require_time(deadline)
    sizes = np.concatenate([np.full(*members.shape) for members, _ in listed])
    blocks = CoalitionList.of_sizes(sizes, np.concatenate([m.ravel() for m, _ in listed]), n)
    worths = np.concatenate([worths for _, worths in listed])
    return _proved(best_listed_partition(blocks, worths, deadline), deadline)


def _proved(found: Partition, deadline: Deadline) -> list[Ints]:
    if not found.is_optimal:
        require_time(deadline)
    return list(map(np.array, found.blocks))
