"""Values for players who are already organised in groups."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numba import njit

from ..model.allocation import Allocation
from ..model.arrays import Array, Bools, Floats, read_only, require_table
from ..model.coalitions import coalition_sizes, rows_of
from ..model.game import Game, require_game
from ..model.table import TableGame
from ..structures.partitions import parse_partition
from ..transforms.restriction import worths_among
from .marginals import banzhaf_weights, semivalue_payoffs, shapley_weights
from .semivalues import shapley_of_table

_BATCH_CELLS = 2**22


def owen_value(game: Game, unions: Any, *, exact: bool = False) -> Allocation:
    """Return the mean marginal contribution over the orders that keep each union together.

    The members of a union share its Shapley value in the game between the unions. `unions` is a
    list of blocks that partitions the players, or a mapping from each player to its union's name.
    Only coalitions that split at most one union are evaluated, so the game may be large.

    Examples
    --------
    >>> majority = Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size", players="ABC")
    >>> list(owen_value(majority, [["A", "B"], ["C"]]))
    [0.5, 0.5, 0.0]
    """
    return _two_level_value(game, unions, shapley_weights, exact)


def banzhaf_owen_value(game: Game, unions: Any, *, exact: bool = False) -> Allocation:
    """Return the mean marginal contribution to some other unions and a part of one's own.

    Every such coalition is equally likely, so the payoffs need not add up to v(N). `unions` is as
    in `owen_value`.

    Examples
    --------
    >>> unanimity = Game.from_vector([0, 0, 0, 0, 0, 0, 1], order="size", players="ABC")
    >>> list(banzhaf_owen_value(unanimity, [["A", "B"], ["C"]]))
    [0.25, 0.25, 0.5]
    """
    return _two_level_value(game, unions, banzhaf_weights, exact)


def aumann_dreze_value(game: Game, structure: Any, *, exact: bool = False) -> Allocation:
    """Share each block's own worth by the Shapley value of its subgame.

    `structure` is a partition, written like the unions of `owen_value`. Only the subsets of the
    blocks are evaluated, so the game may be large.

    Examples
    --------
    >>> game = Game.from_vector([1, 2, 3, 7, 8, 9, 20], order="size", players="ABC")
    >>> list(aumann_dreze_value(game, [["A", "B"], ["C"]]))
    [3.0, 4.0, 3.0]
    """
    require_game(game)
    blocks = parse_partition(game, structure, what="the structure")
    require_table(_largest(blocks))
    payoffs = np.zeros(game.n, dtype=object if exact else float)
    for block in blocks:
        if isinstance(game, TableGame) and not exact:
            worths = _game_within(game.stored(), block[None], 0, np.ones(1))
        else:
            worths = worths_among(game, np.flatnonzero(block), exact)
        payoffs[block] = shapley_of_table(worths)
    return Allocation(game.players, payoffs, "Shapley value within each block")


def _largest(blocks: Bools) -> int:
    return int(max(map(np.count_nonzero, blocks)))


def _two_level_value(
    game: Game, unions: Any, weights_of: Callable[[int, bool], Sequence[Any]], exact: bool
) -> Allocation:
    require_game(game)
    rows = parse_partition(game, unions, what="the list of unions")
    require_table(
        len(rows) - 1 + _largest(rows),
        bytes_each=200 if exact else 32,
        advice="Here the players are the members of the largest union, and the other unions.",
    )
    chances = np.array(weights_of(len(rows), exact))
    payoffs = np.zeros(game.n, dtype=chances.dtype)
    for union, worths in zip(rows, _games_within(game, rows, chances), strict=True):
        weights = weights_of(len(worths).bit_length() - 1, exact)
        payoffs[union] = semivalue_payoffs(read_only(worths), weights)
    return Allocation(game.players, payoffs, "sum over the coalitions that split one union")


def _games_within(game: Game, unions: Bools, chances: Array) -> Iterator[Array]:
    """Yield for each union the expected worth of each part of it, with some others at its side."""
    m, exact = len(unions), chances.dtype == object
    if isinstance(game, TableGame) and not exact:
        yield from (_game_within(game.stored(), unions, k, chances) for k in range(m))
        return

    chances = chances[coalition_sizes(m - 1)]
    union_of = unions.argmax(axis=0)
    # Coalitions of whole unions are common to all the unions, and are evaluated once.
    joined = _worths_of_groups(game, union_of, np.arange(1 << m), exact)
    for k, union in enumerate(unions):
        size = np.count_nonzero(union)
        bit_of = size + union_of - (union_of > k)
        bit_of[union] = np.arange(size)
        split = np.arange(1 << (m - 1 + size)).reshape(-1, 1 << size)[:, 1:-1]
        inner = _worths_of_groups(game, bit_of, split.ravel(), exact).reshape(split.shape)
        whole = joined.reshape(-1, 2, 1 << k)
        yield chances @ np.column_stack([whole[:, 0].ravel(), inner, whole[:, 1].ravel()])


def _worths_of_groups(game: Game, bit_of: Array, masks: Array, exact: bool) -> Array:
    """Evaluate the coalitions that hold each player whose bit is set in a mask."""
    batches = np.array_split(masks, 1 + len(masks) * game.n // _BATCH_CELLS)
    bits = int(bit_of.max()) + 1
    return np.concatenate([game.worths(rows_of(b, bits)[:, bit_of], exact=exact) for b in batches])


@njit(cache=True, nogil=True)
def _game_within(table: Floats, unions: Bools, own: int, chances: Floats) -> Floats:
    m, n = unions.shape
    masks = np.zeros(m, np.uint64)
    parts, count = np.zeros(1 << unions[own].sum(), np.uint64), 1
    for i in range(n):
        bit = np.uint64(1 << i)
        for k in range(m):
            if k != own and unions[k, i]:
                masks[k - (k > own)] |= bit
        if unions[own, i]:
            for k in range(count):
                parts[count + k] = parts[k] | bit
            count *= 2

    # The sets of other unions come in Gray-code order: one joins or leaves at each step.
    worths, recent = np.zeros(count), np.zeros(count)
    others, size, last = np.uint64(0), 0, (1 << (m - 1)) - 1
    for step in range(last + 1):
        if step:
            k = 0
            while not step >> k & 1:
                k += 1
            size += -1 if others & masks[k] else 1
            others ^= masks[k]
        chance = chances[size]
        for k in range(count):
            recent[k] += chance * table[others | parts[k]]
        if step % 1024 == 1023 or step == last:  # short partial sums keep the rounding small
            for k in range(count):
                worths[k] += recent[k]
                recent[k] = 0
    return worths
