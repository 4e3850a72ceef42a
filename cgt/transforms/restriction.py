"""Games among some of the players."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints, read_only
from ..base.bitmasks import subset_sums
from ..base.deadline import Deadline
from ..base.errors import GameError
from ..model.capabilities import Capabilities, LazyProperties, ask
from ..model.game import Game, require_game
from ..model.listed import ListedGame
from ..model.oracles import ask_oracle, best_between
from ..model.settled import Settled
from ..model.table import TableGame
from .derived import DerivedGame


def subgame(game: Game, players: Iterable[Any]) -> Game:
    """Return the game among some of the players, in their original order and with the same worths.

    It keeps the game's fast paths: its list, oracle, optimistic bounds or voting rule.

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
    offered = game.capabilities
    if ask(offered.listed) is not None:
        return listed_subgame(game, positions)
    return ask(offered.subgame, positions) or _Subgame(game, positions).stored_like_source()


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
        return self._source.worths(self._widened(coalitions), exact=exact)

    def _widened(self, numbers: Array) -> Array:
        """Give the absent players a zero."""
        wide = np.zeros((*numbers.shape[:-1], self._source.n), dtype=numbers.dtype)
        wide[..., self._kept] = numbers
        return wide

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        offered = self._source.capabilities
        return replace(
            default,
            largest_excess=offered.largest_excess and self._largest_excess,
            optimistic_bounds=offered.optimistic_bounds and self._optimistic_bounds,
            player_types=offered.player_types and self._player_types,
            takes_settled=offered.takes_settled,
            takes_deadline=offered.takes_deadline,
            table_up_to=min(default.table_up_to, offered.table_up_to),
            properties=LazyProperties(lambda name: name != "simple" and name in offered.properties),
            accuracy=offered.accuracy,
            declined=offered.declined,
        )

    def _optimistic_bounds(self, coalitions: Bools) -> tuple[Floats, Floats]:
        offer = self._source.capabilities.optimistic_bounds
        constants, slopes = ask(offer, self._widened(coalitions))
        return constants, np.asarray(slopes)[..., self._kept]

    def _player_types(self) -> Ints | None:
        types = ask(self._source.capabilities.player_types)
        return None if types is None else np.asarray(types)[self._kept]

    def _largest_excess(
        self, x: Floats, settled: Settled | None = None, deadline: Deadline | None = None
    ) -> Bools:
        source, everyone = self._source, np.ones(self.n, dtype=np.bool_)

        def best(allowed: Bools, settled: Settled | None) -> Bools:
            point, nobody, allowed = map(self._widened, (x, ~everyone, allowed))
            settled = settled and settled.among(self._kept, source.n)
            ask_all = partial(ask_oracle, source, settled=settled, deadline=deadline)
            return best_between(source, ask_all, point, nobody, allowed)[:, self._kept]

        if not (found := best(everyone, settled))[0].all():
            return found
        # In the source, all who stay are a proper coalition, which hides the best of the others.
        if source.capabilities.takes_settled:
            return best(everyone, Settled(everyone[None]))
        return np.vstack([best(row, None) for row in ~np.eye(self.n, dtype=np.bool_)])

    @property
    def fills_table_fast(self) -> bool:
        return isinstance(self._source, TableGame)

    def evaluate_all(self) -> Array | None:
        if not isinstance(self._source, TableGame):
            return None
        return worths_among(self._source, self._kept, exact=False)
