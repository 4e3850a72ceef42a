"""Minimal connected winning coalitions."""

import numpy as np

from ..base.arrays import Bools, Ints
from ..base.errors import TooLargeError
from ..engine.partitions.blocks import CoalitionList
from ..model.game import Game
from ..transforms.connectivity import are_connected, neighbours

_MAX_CELLS = 2**28  # in the candidates of one size
_CELLS_A_BATCH = 2**22


def minimal_connected_winning(game: Game, links: list[tuple[int, int]]) -> Bools:
    """Grow the connected losing coalitions by one neighbour at a time, until they win.

    A connected winning coalition inside another can be grown into it through connected ones. So
    a coalition is minimal unless it stays connected and winning without one of its members.
    """
    _require_few(game.n, game.n)
    rows, near = np.eye(game.n, dtype=np.bool_), neighbours(links, game.n)
    around = linked = near.rows()
    found = []
    while len(rows):
        wins = game.worths(rows) > 0.5
        batches = np.array_split(rows[wins], 1 + wins.sum() * game.n**2 // _CELLS_A_BATCH)
        found += [batch[_is_minimal(game, batch, near)] for batch in batches]
        source, player, grown = _flipped(rows, around & ~rows & ~wins[:, None])
        kept = _distinct(grown)
        rows, around = grown[kept], around[source[kept]] | linked[player[kept]]
    return np.vstack(found)


def _is_minimal(game: Game, rows: Bools, near: CoalitionList) -> Bools:
    source, _, smaller = _flipped(rows, rows)
    wins = game.worths(smaller) > 0.5
    connected = are_connected(CoalitionList.of_rows(smaller[wins]), near)
    return ~np.isin(np.arange(len(rows)), source[wins][connected])


def _flipped(rows: Bools, marked: Bools) -> tuple[Ints, Ints, Bools]:
    """Copy each row once for each marked player, who joins or leaves. Say which row and who."""
    _require_few(int(marked.sum()), rows.shape[1])
    source, player = np.nonzero(marked)
    copies = rows[source]
    copies[np.arange(len(copies)), player] ^= True
    return source, player, copies


def _distinct(rows: Bools) -> Ints:
    octets = np.packbits(rows, axis=1)
    keys = octets.view((np.void, octets.shape[1])).ravel()
    return np.unique(keys, return_index=True)[1]


def _require_few(coalitions: int, n: int) -> None:
    if coalitions * n > _MAX_CELLS:
        raise TooLargeError("this graph has too many connected coalitions to search: drop links")
