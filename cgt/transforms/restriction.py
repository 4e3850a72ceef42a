"""Games among some of the players."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, Ints, read_only
from ..base.bitmasks import subset_sums
from ..base.errors import GameError
from ..model.capabilities import ask
from ..model.game import Game, require_game
from ..model.listed import ListedGame
from ..model.table import TableGame
from .derived import DerivedGame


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
    if len(positions) == game.n:
        return game
    if game.capabilities.listed is not None:
        return listed_subgame(game, positions)
    return _Subgame(game, positions).stored_like_source()


def listed_subgame(game: Game, positions: Ints) -> ListedGame:
    """Return the list of a listed game's coalitions among the players at ascending positions."""
    listing, unrounded = ask(game.capabilities.listed), _Subgame(game, positions)
    inside = listing.coalitions.avoiding(np.setdiff1d(np.arange(game.n), positions))
    return ListedGame(
        unrounded.players,
        listing.coalitions.take(inside).renumbered(),
        listing.worths(False)[inside],
        kind=game.kind,
        exact=unrounded,
        accuracy=game.capabilities.accuracy,
    )


def positions_of(game: Game, players: Iterable[Any]) -> Ints:
    """Check the players who stay in a smaller game, and return their positions, ascending."""
    require_game(game)
    positions = np.array(sorted(game.players.locate(players)))
    if not len(positions):
        raise GameError("a game needs at least one player: name those who stay")
    return positions


def worths_among(game: Game, positions: Ints, exact: bool) -> Array:
    """Return the read-only table of the subgame of the players at ascending positions."""
    if len(positions) == game.n:
        return game.as_table().stored(exact)
    if isinstance(game, TableGame) and not exact:
        return read_only(game.stored().take(subset_sums(1 << positions)))
    return subgame_at(game, positions).to_vector(order="bitmask", exact=exact)


class _Subgame(DerivedGame):
    def __init__(self, source: Game, positions: Ints) -> None:
        super().__init__(source, [source.players[i] for i in positions], source.kind)
        self._kept = positions

    def _derive(self, coalitions: Bools, exact: bool) -> Array:
        rows = np.zeros((len(coalitions), self._source.n), dtype=np.bool_)
        rows[:, self._kept] = coalitions
        return self._source.worths(rows, exact=exact)

    @property
    def fills_table_fast(self) -> bool:
        return isinstance(self._source, TableGame)

    def evaluate_all(self) -> Array | None:
        if not isinstance(self._source, TableGame):
            return None
        return worths_among(self._source, self._kept, exact=False)
