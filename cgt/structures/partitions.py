"""Partitions of the players, as users write them and as results show them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..model.arrays import Bools
from ..model.coalitions import Coalition, Player, aligned, show_coalition
from ..model.errors import GameError
from ..model.game import Game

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
    cgt.model.errors.GameError: the partition leaves out {B}: put every player in one block
    """
    if isinstance(partition, str | bytes) or not np.iterable(partition):
        raise GameError(f"{what} must list blocks, as [['A', 'B'], ['C']], not {partition!r}")
    blocks = _grouped(game, partition, what) if hasattr(partition, "items") else partition
    rows = np.array([game.encode(block) for block in blocks], dtype=np.bool_).reshape(-1, game.n)
    if not all(map(np.count_nonzero, rows)):
        raise GameError(f"{what} has an empty block: leave it out")
    times = np.add.reduce(rows, dtype=np.int64)
    if set(times.tolist()) != {1}:
        fault, players = ("repeats", times > 1) if times.max() > 1 else ("leaves out", times == 0)
        shown = show_coalition(game.decode(players))
        raise GameError(f"{what} {fault} {shown}: put every player in one block")
    return rows[np.argsort(rows.argmax(axis=1))] if isinstance(partition, set | frozenset) else rows


def _grouped(game: Game, names: Any, what: str) -> Iterable[list[Player]]:
    blocks: dict[Any, list[Player]] = {}
    for player, name in zip(game.players, aligned(names, game.players), strict=True):
        if not np.isscalar(name) or name != name:
            raise GameError(f"{what} must name a block for player {player!r}, not {name!r}")
        blocks.setdefault(name, []).append(player)
    return blocks.values()


def structure_of(game: Game, masks: Iterable[int]) -> Structure:
    """Turn the bitmasks of a partition's blocks into frozensets, ordered by first members.

    Repeated and empty masks are dropped.

    Examples
    --------
    >>> structure_of(Game(3), [2, 5])
    (frozenset({0, 2}), frozenset({1}))
    """
    players = game.players
    return tuple(
        frozenset(player for i, player in enumerate(players) if mask >> i & 1)
        for mask in sorted(set(map(int, masks)) - {0}, key=lambda mask: mask & -mask)
    )
