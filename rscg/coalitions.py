"""Coalitions as bitmasks, and structures as the bitmask of each agent's block."""

from functools import cache
from typing import Any

import numpy as np

import cgt

from .checks import Bools, Floats, Ints, require_agents


@cache
def members(n: int) -> Bools:
    """Return a read-only row of members for each of the 2**n coalitions.

    Examples
    --------
    >>> members(2).astype(int).tolist()
    [[0, 0], [1, 0], [0, 1], [1, 1]]
    """
    rows = np.arange(1 << n)[:, None] >> np.arange(n) & 1 == 1
    rows.setflags(write=False)
    return rows


def coalition_sums(numbers: Floats) -> Floats:
    """Sum one number an agent over every coalition, along the last axis.

    Examples
    --------
    >>> coalition_sums(np.array([1.0, 10.0]))
    array([ 0.,  1., 10., 11.])
    """
    n = numbers.shape[-1]
    sums = np.zeros((*numbers.shape[:-1], 1 << n))
    for i in range(n):
        sums[..., 1 << i : 2 << i] = sums[..., : 1 << i] + numbers[..., i, None]
    return sums


def blocks_of_labels(labels: Ints) -> Ints:
    """Give each agent the bitmask of the agents that carry its label.

    Examples
    --------
    >>> blocks_of_labels(np.array([7, 3, 7]))
    array([5, 2, 5])
    """
    return (labels[..., :, None] == labels[..., None, :]) @ (1 << np.arange(labels.shape[-1]))


def distinct_blocks(blocks: Ints) -> Ints:
    """Keep each block at its first member only, and put the empty coalition elsewhere.

    Examples
    --------
    >>> distinct_blocks(np.array([5, 2, 5]))
    array([5, 2, 0])
    """
    return np.where(blocks & -blocks == 1 << np.arange(blocks.shape[-1]), blocks, 0)


@cache
def all_structures(n: int) -> Ints:
    """Return a read-only row for every structure of `n` agents.

    Examples
    --------
    >>> all_structures(2).tolist()
    [[3, 3], [1, 2]]
    """
    labellings: list[list[int]] = [[0]]
    for _ in range(n - 1):
        labellings = [[*old, label] for old in labellings for label in range(max(old) + 2)]
    structures = blocks_of_labels(np.array(labellings))
    structures.setflags(write=False)
    return structures


def as_game(table: Floats, players: tuple[object, ...]) -> cgt.Game:
    """Wrap a table in bitmask order."""
    return cgt.Game.from_vector(table, order="bitmask", players=players)


def table_of(name: str, game: Any, like: cgt.Game | None = None) -> Floats:
    """Return the worths of a profit game in bitmask order, its players ordered as in `like`."""
    if not isinstance(game, cgt.Game):
        raise cgt.GameError(
            f"{name} must be a cgt.Game, not {type(game).__name__}: "
            "build one with cgt.Game.from_dict or cgt.Game.from_vector"
        )
    require_agents(game.n)
    if game.kind != "profit":
        raise cgt.GameError(
            f"{name} is a cost game, and the λ-core shares gains: "
            "pass the savings over acting alone, as a profit game"
        )
    if like is None or like.players == game.players:
        return game.to_vector(order="bitmask")
    if set(like.players) != set(game.players):
        raise cgt.GameError(f"{name} has the players {game.players}, and needs {like.players}")
    return game.worths(members(game.n)[:, [like.players.index(p) for p in game.players]])
