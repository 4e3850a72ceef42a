"""Partitions of the players, as users write them and as results show them."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from ..base.arrays import Bools, Ints
from ..base.errors import GameError
from ..model.coalitions import Coalition, Player, aligned, require_one_column, show_coalition
from ..model.game import Game, require_game

Structure = tuple[Coalition, ...]


def parse_partition(game: Game, partition: Any, *, what: str = "the partition") -> Bools:
    """Check a partition of a game's players, and return a boolean row for each block.

    Parameters
    ----------
    game
        Supplies the players.
    partition
        A collection of blocks, each a collection of labels or one bare label; or a mapping or
        Series from each player to the name of its block. Blocks keep their order, except that a
        set of blocks is ordered by first members.
    what
        The argument's name in error messages.

    Raises
    ------
    GameError
        If a block is empty, or a player is unknown, left out or in two blocks.

    Examples
    --------
    >>> parse_partition(Game("ABC"), [["A", "C"], "B"]).astype(int)
    array([[1, 0, 1],
           [0, 1, 0]])
    >>> parse_partition(Game("ABC"), [["A", "C"]])
    Traceback (most recent call last):
    cgt.base.errors.GameError: the partition leaves out {B}: put every player in one block
    """
    blocks = positions_by_block(game, partition, what)
    return block_numbers(blocks, game.n) == np.arange(len(blocks))[:, None]


def positions_by_block(game: Game, partition: Any, what: str) -> list[list[int]]:
    """Do the work of `parse_partition`, and list each block's positions."""
    require_game(game)
    if isinstance(partition, (str, bytes)) or not np.iterable(partition):
        raise GameError(f"{what} must list blocks, as [['A', 'B'], ['C']], not {partition!r}")
    listed = _grouped(game, partition, what) if hasattr(partition, "items") else partition
    blocks = list(map(game.players.locate, listed))
    if not all(blocks):
        raise GameError(f"{what} has an empty block: leave it out")
    placed = list(chain(*blocks))
    if not len(placed) == len(set(placed)) == game.n:
        times = np.bincount(placed, minlength=game.n)
        fault, players = ("repeats", times > 1) if times.max() > 1 else ("leaves out", times == 0)
        shown = show_coalition(game.decode(players))
        raise GameError(f"{what} {fault} {shown}: put every player in one block")
    return sorted(blocks, key=min) if isinstance(partition, (set, frozenset)) else blocks


def _grouped(game: Game, names: Any, what: str) -> Iterable[list[Player]]:
    require_one_column(names)
    rule = f"{what} must map each player to the name of its block"
    if any(np.iterable(name) and not np.isscalar(name) for _, name in names.items()):
        raise GameError(f"{rule}. If the values are the blocks, pass a list of them")
    if game.players.positions.keys().isdisjoint(names.keys()):
        raise GameError(
            f"{rule}, and no key is one of the players, such as {game.players[0]!r}. "
            "In a table, put the names in the index, as with index_col=0"
        )
    blocks: dict[Any, list[Player]] = {}
    for player, name in zip(game.players, aligned(names, game.players), strict=True):
        if not np.isscalar(name) or name != name or not str(name).strip():
            raise GameError(f"{what} must name a block for player {player!r}, not {name!r}")
        blocks.setdefault(name, []).append(player)
    return blocks.values()


def block_numbers(blocks: list[list[int]], n: int) -> Ints:
    """Return the number of each player's block."""
    numbers = np.empty(n, dtype=np.int64)
    for k, block in enumerate(blocks):
        numbers[block] = k
    return numbers


def structure_of(game: Game, masks: Iterable[int]) -> Structure:
    """Turn the bitmasks of a partition's blocks into frozensets, ordered by first members.

    Repeated and empty masks are dropped.

    Examples
    --------
    >>> structure_of(Game(3), [2, 5])
    (frozenset({0, 2}), frozenset({1}))
    """
    blocks = sorted(set(map(int, masks)) - {0}, key=lambda mask: mask & -mask)
    return tuple(map(game.decode, blocks))
