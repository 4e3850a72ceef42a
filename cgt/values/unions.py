"""Values for players who are already organised in groups."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..base.arrays import Array, Floats, Ints, read_only, require_table
from ..base.bitmasks import coalition_sizes, rows_of
from ..base.kernels import kernel
from ..model.allocation import Allocation, offered_allocation
from ..model.coalitions import Coalition
from ..model.game import Game
from ..model.table import TableGame
from ..structures.partitions import block_numbers, positions_by_block
from ..transforms.restriction import worths_among
from .marginals import (
    banzhaf_weights,
    difference_kernel,
    shapley_of_table,
    shapley_weights,
    weighted_difference,
)

Weighting = Callable[[int, bool], Array]

_BATCH_CELLS = 2**22


def owen_value(game: Game, unions: Any, *, exact: bool = False) -> Allocation:
    """Return the Owen value: the Shapley value for players who act in groups, called unions.

    It is each player's marginal contribution, averaged over the orders of arrival in which the
    members of each union arrive consecutively. Together, the members of a union get that union's
    Shapley value in the game between the unions.

    `unions` is a list of blocks that partitions the players, or a mapping from each player to its
    union's name. Only coalitions that split at most one union are evaluated, so the game may be
    large.

    See Also
    --------
    aumann_dreze_value : For groups that do not cooperate with each other.
    estimate_owen : An estimate by sampling.

    References
    ----------
    :cite:t:`Owen1977`.

    Examples
    --------
    >>> majority = Game.from_vector([0, 0, 0, 1, 1, 1, 1], order="size", players="ABC")
    >>> list(owen_value(majority, [["A", "B"], ["C"]]))
    [0.5, 0.5, 0.0]
    """
    return _two_level_value(game, unions, "owen_value", shapley_weights, exact)


def banzhaf_owen_value(game: Game, unions: Any, *, exact: bool = False) -> Allocation:
    """Return the Banzhaf-Owen value: the Banzhaf value for players who act in unions.

    It is player i's mean marginal contribution to a coalition that consists of some of the other
    unions, each whole, and some of the other members of i's own union. Every such coalition is
    equally likely, so the payoffs need not add up to v(N). `unions` is as in `owen_value`.

    References
    ----------
    :cite:t:`Owen1982`.

    Examples
    --------
    >>> unanimity = Game.from_vector([0, 0, 0, 0, 0, 0, 1], order="size", players="ABC")
    >>> list(banzhaf_owen_value(unanimity, [["A", "B"], ["C"]]))
    [0.25, 0.25, 0.5]
    """
    return _two_level_value(game, unions, "banzhaf_owen_value", banzhaf_weights, exact)


def aumann_dreze_value(game: Game, structure: Any, *, exact: bool = False) -> Allocation:
    """Return the Aumann-Drèze value: each block shares its own worth by the Shapley value.

    A player in the block B gets its Shapley value in the subgame on B. `structure` is a partition,
    written like the unions of `owen_value`. Only the subsets of the blocks are evaluated, so the
    game may be large.

    See Also
    --------
    owen_value : For groups that share v(N) between them.
    structure_nucleolus : The nucleolus for the same setting.

    References
    ----------
    :cite:t:`AumannDreze1974`.

    Examples
    --------
    >>> game = Game.from_vector([1, 2, 3, 7, 8, 9, 20], order="size", players="ABC")
    >>> list(aumann_dreze_value(game, [["A", "B"], ["C"]]))
    [3.0, 4.0, 3.0]
    """
    blocks = positions_by_block(game, structure, "the structure")
    named = _labelled(game, blocks)
    if offered := offered_allocation(game, "aumann_dreze_value", exact=exact, structure=named):
        return offered
    if isinstance(game, TableGame) and not exact:
        payoffs = _on_table(game, blocks, shapley_weights, apart=True)
    else:
        require_table(max(map(len, blocks)))
        payoffs = np.zeros(game.n, dtype=object if exact else float)
        for block in map(np.sort, blocks):
            payoffs[block] = shapley_of_table(worths_among(game, block, exact))
    return Allocation(game.players, payoffs, "Shapley value within each block")


def _two_level_value(
    game: Game, unions: Any, concept: str, weights_of: Weighting, exact: bool
) -> Allocation:
    blocks = positions_by_block(game, unions, "the list of unions")
    if offered := offered_allocation(game, concept, exact=exact, unions=_labelled(game, blocks)):
        return offered
    if isinstance(game, TableGame) and not exact:
        payoffs = _on_table(game, blocks, weights_of, apart=False)
    else:
        require_table(
            len(blocks) - 1 + max(map(len, blocks)),
            bytes_each=200 if exact else 32,
            advice="Here the players are the members of the largest union, and the other unions.",
        )
        chances = weights_of(len(blocks), exact)[1]
        payoffs = np.zeros(game.n, dtype=chances.dtype)
        for block, worths in zip(blocks, _games_within(game, blocks, chances), strict=True):
            payoffs[block] = weighted_difference(read_only(worths), weights_of(len(block), exact))
    return Allocation(game.players, payoffs, "sum over the coalitions that split one union")


def _labelled(game: Game, blocks: list[list[int]]) -> list[Coalition]:
    return [frozenset(game.players[i] for i in block) for block in blocks]


def _games_within(game: Game, unions: list[list[int]], chances: Array) -> Iterator[Array]:
    """Yield for each union the expected worth of each part of it, with some others at its side."""
    m, exact = len(unions), chances.dtype == object
    chances = chances[coalition_sizes(m - 1)]
    union_of = block_numbers(unions, game.n)
    # Coalitions of whole unions are common to all the unions, and are evaluated once.
    joined = _worths_of_groups(game, union_of, np.arange(1 << m), exact)
    for k, union in enumerate(unions):
        size = len(union)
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


def _on_table(
    game: TableGame, blocks: list[list[int]], weights_of: Weighting, *, apart: bool
) -> Floats:
    """Share within each block, which stands `apart` or has some other blocks at its side."""
    n = game.n
    require_table(max(map(len, blocks)), bytes_each=24)
    weights = _weights_of_all_sizes(weights_of, n)
    return _share_within(game.stored(), block_numbers(blocks, n), len(blocks), apart, weights)


def _weights_of_all_sizes(weights_of: Weighting, n: int) -> Floats:
    weights = np.zeros((n + 1, 2, n + 1))
    for size in range(1, n + 1):
        weights[size, :, : size + 1] = weights_of(size, False)
    return read_only(weights)


@kernel
def _share_within(table: Floats, block_of: Ints, m: int, apart: bool, weights: Floats) -> Floats:
    payoffs, masks = np.empty(len(block_of)), np.empty(m, np.uint64)
    for own in range(m):
        size = 0
        for k in range(m):
            masks[k] = 0
        for i, k in enumerate(block_of):
            masks[m - 1 if k == own else k - (k > own)] |= np.uint64(1 << i)
            size += k == own
        others = 0 if apart else m - 1
        worths = _game_within(table, masks[-1], size, masks[:others], weights[others + 1, 1])
        shares, done = difference_kernel(worths, weights[size]), 0
        for i, k in enumerate(block_of):
            if k == own:
                payoffs[i] = shares[done]
                done += 1
    return payoffs


@kernel
def _game_within(table: Floats, own: Any, members: int, masks: Array, chances: Floats) -> Floats:
    """Return the mean worth of each part of the bitmask `own`, with some of `masks` at its side."""
    count = 1 << members
    parts = np.zeros(count, np.uint64)
    for k in range(1, count):
        parts[k] = np.subtract(parts[k - 1], own) & own
    # The sets of other unions come in Gray-code order: one joins or leaves at each step.
    worths, recent = np.zeros(count), np.zeros(count)
    others, size, last = np.uint64(0), 0, (1 << len(masks)) - 1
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
