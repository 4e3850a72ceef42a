"""Hedonic games with any preferences: from a function, or from rankings."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from itertools import chain, groupby
from typing import Any

import numpy as np

from ..base.arrays import Floats, Ints
from ..base.errors import GameError
from ..base.numbers import as_floats
from ..base.tolerances import ROUNDING
from ..model.coalitions import Player, show_coalition
from ..model.players import Players, members_of
from .game import EXACT_BELOW, HedonicGame, Sizes, Utilities

Block = tuple[Player, ...]
UtilityFunction = Callable[[Player, Block], Any]


class FunctionGame(HedonicGame):
    """The game that `from_function` builds."""

    def __init__(self, utility: UtilityFunction, players: int | Iterable[Player]) -> None:
        super().__init__(players)
        self._utility = utility

    def _rate(self, who: Ints, blocks: Ints) -> Utilities:
        label = self.players.__getitem__
        labelled = [tuple(map(label, block)) for block in np.sort(blocks).tolist()]
        numbers = [
            self._ask(label(i), block)
            for askers, block in zip(who.tolist(), labelled, strict=True)
            for i in askers
        ]

        def name(k: int) -> str:
            block = show_coalition(labelled[k // who.shape[1]])
            return f"the utility of player {label(who.item(k))!r} in {block}"

        values = as_floats(np.fromiter(numbers, object), name).reshape(who.shape)
        rounded = (values != np.rint(values)) | (np.abs(values) >= EXACT_BELOW)
        return Utilities(values, ROUNDING * np.abs(values) * rounded)

    def _ask(self, player: Player, block: Block) -> Any:
        try:
            return self._utility(player, block)
        except Exception as error:
            raise GameError(
                f"the function raised {error!r} on player {player!r} in {show_coalition(block)}"
            ) from error


class RankingGame(FunctionGame):
    """The game that `from_rankings` builds."""

    def __init__(self, rankings: Mapping[Player, Any]) -> None:
        super().__init__(self._level, rankings.keys())
        self._levels = {
            player: self._read(player, ranking)
            for player, ranking in zip(self.players, rankings.values(), strict=True)
        }

    def _level(self, player: Player, block: Block) -> int:
        return self._levels[player].get(block, 0)

    def _read(self, player: Player, ranking: Any) -> dict[Block, int]:
        if isinstance(ranking, str | Set | Mapping) or not np.iterable(ranking):
            raise GameError(
                f"the ranking of player {player!r} must list blocks, best first, not {ranking!r}"
            )
        levels: dict[Block, int] = {}
        names_partners = names_itself = False
        for level, entry in enumerate(reversed(list(ranking)), 1):
            for block in _tied_blocks(entry, self.players):
                try:
                    members = tuple(self.players.members(self.players.encode(block)))
                except GameError as error:
                    raise type(error)(
                        f"in the ranking of player {player!r}, {error}. "
                        "Give every player a ranking, and write blocks as tuples of labels"
                    ) from None
                names_itself |= members == (player,) and _is_bare(block, self.players)
                if len(members) == 1 and player not in members:
                    members = tuple(self.players.members(self.players.encode([player, *members])))
                    names_partners = True
                ranked = f"player {player!r} ranks {show_coalition(members)}"
                if player not in members:
                    raise GameError(f"{ranked}, which leaves it out: list the whole block")
                if members in levels:
                    raise GameError(f"{ranked} twice")
                levels[members] = level
        if names_partners and names_itself:
            raise GameError(
                f"player {player!r} names themself among their partners: mend or drop the name or, "
                f"to rank being alone there, write the block {(player,)!r}"
            )
        if names_partners and (player,) not in levels:  # an unlisted partner is worse than none
            return {(player,): 1} | {block: level + 1 for block, level in levels.items()}
        return levels

    def _ceilings(self, sizes: Sizes) -> Floats:
        return np.array(
            [max(levels.values(), default=0.0) for levels in self._levels.values()], float
        )

    def _tempting_blocks(self, sizes: Sizes) -> Iterator[Ints]:
        listed = sorted(dict.fromkeys(chain(*self._levels.values())), key=len)
        for size, blocks in groupby(listed, len):
            if sizes.least <= size <= sizes.most:
                yield np.array([self.players.locate(list(block)) for block in blocks])


def _tied_blocks(entry: Any, players: Players) -> list[Any]:
    """Read one place in a ranking. A tie holds a collection, where a block holds only labels."""
    if _is_bare(entry, players):
        return [entry]
    parts = list(members_of(entry, players.positions))
    return [parts] if all(_is_bare(part, players) for part in parts) else parts


def _is_bare(entry: Any, players: Players) -> bool:
    return members_of(entry, players.positions) is not entry


def from_function(utility: UtilityFunction, players: int | Iterable[Player]) -> HedonicGame:
    """Build a hedonic game from a function ``utility(player, block)``.

    The block is a tuple of labels in the order of `players`, and contains the player. Utilities
    that agree to 14 digits count as equal. The function may be called many times for one block, so
    wrap a slow one in `functools.cache`.

    Examples
    --------
    >>> game = from_function(lambda player, block: -abs(len(block) - 2), "ABC")
    >>> game.utility("A", ["A", "B", "C"])
    -1.0
    """
    if not callable(utility):
        raise GameError(f"from_function takes a function, not {type(utility).__name__}")
    return FunctionGame(utility, players)


def from_rankings(rankings: Mapping[Player, Any]) -> HedonicGame:
    """Build a hedonic game from each player's list of blocks, best first.

    A block is a collection of labels that includes the player, or its bare label for being alone.
    To state a tie, put a list of blocks in the place of one block. The blocks that a player does
    not list tie for worst, and have utility 0. The last place in its list has utility 1, the one
    before 2, and so on.

    Another player's bare label stands for the pair with it, so the usual lists of roommates or
    partners work as they are. Such a list ends with being alone, unless it places that itself, as
    ``("A",)``. The player's own bare label is refused there, as a likely slip.

    Examples
    --------
    >>> game = from_rankings({
    ...     "A": [[("A", "B"), ("A", "C")], "A"],
    ...     "B": [("A", "B"), "B"],
    ...     "C": ["C"]})
    >>> [game.utility("A", list(block)) for block in ("AB", "AC", "A", "ABC")]
    [2.0, 2.0, 1.0, 0.0]
    >>> roommates = from_rankings({"A": ["B", "C"], "B": ["A"], "C": ["A"]})
    >>> [roommates.utility("A", list(block)) for block in ("AB", "AC", "A", "ABC")]
    [3.0, 2.0, 1.0, 0.0]
    """
    if not isinstance(rankings, Mapping):
        raise GameError(f"from_rankings takes a mapping, not {type(rankings).__name__}")
    return RankingGame(rankings)
