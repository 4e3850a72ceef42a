"""Games among some of the players."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..model.arrays import Array, Bools, Ints
from ..model.coalitions import rows_of, subset_sums
from ..model.errors import GameError
from ..model.game import Game, require_game
from ..model.table import TableGame
from .derived import DerivedGame

_BATCH_CELLS = 2**22


def subgame(game: Game, players: Iterable[Any]) -> Game:
    """Return the game among some of the players, in their original order and with the same worths.

    Examples
    --------
    >>> subgame(Game.from_function(sum, [1, 2, 4]), [4, 1]).to_vector(order="bitmask")
    array([0., 1., 4., 5.])
    """
    return subgame_at(game, positions_of(game, players))


def subgame_at(game: Game, positions: Ints) -> Game:
    """Return the subgame of the players at ascending positions."""
    return game if len(positions) == game.n else _Subgame(game, positions).stored_like_source()


def positions_of(game: Game, players: Iterable[Any]) -> Ints:
    """Check the players who stay in a smaller game, and return their positions, ascending."""
    require_game(game)
    positions = np.flatnonzero(game.encode(players))
    if not len(positions):
        raise GameError("a game needs at least one player: name those who stay")
    return positions


def grouped_worths(game: Game, groups: Bools, masks: Ints, exact: bool) -> Array:
    """Return the worths of unions of disjoint `groups`, given as bitmasks over those groups."""
    height = max(_BATCH_CELLS // game.n, 1)
    group_of = np.where(groups.any(axis=0), groups.argmax(axis=0), len(groups))
    parts = [
        game.worths(
            rows_of(masks[start : start + height], len(groups) + 1)[:, group_of], exact=exact
        )
        for start in range(0, max(len(masks), 1), height)
    ]
    return np.concatenate(parts)


class _Subgame(DerivedGame):
    def __init__(self, source: Game, positions: Ints) -> None:
        super().__init__(source, [source.players[i] for i in positions], source.kind)
        self._kept = positions

    def _derive(self, coalitions: Bools, exact: bool) -> Array:
        rows = np.zeros((len(coalitions), self._source.n), dtype=np.bool_)
        rows[:, self._kept] = coalitions
        return self._source.worths(rows, exact=exact)

    def evaluate_all(self) -> Array | None:
        if not isinstance(self._source, TableGame):
            return None
        return self._source.stored()[subset_sums(1 << self._kept)]
