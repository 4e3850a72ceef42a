"""The players' labels, and the translation between labels and positions."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import compress
from numbers import Integral
from typing import Any, Self

import numpy as np

from ..base.arrays import Array, Bools
from ..base.errors import GameError
from ..base.numbers import as_floats, as_fractions
from .coalitions import (
    Coalition,
    CoalitionLike,
    Player,
    aligned,
    as_list,
    in_order,
    is_missing,
    require_one_column,
    unknown_player,
)

MAX_PLAYERS = 10**7
_BOOLEANS = frozenset([bool, np.bool_])


class Players(tuple[Player, ...]):
    """A tuple of distinct labels, which encodes coalitions and aligns numbers by label.

    Every kind of game keeps its players in one. A count stands for the labels ``0..n-1``.

    Examples
    --------
    >>> players = Players("ABC")
    >>> players, Players(2)
    (('A', 'B', 'C'), (0, 1))
    >>> players.encode(["C", "A"]), players.mask(["C", "A"])
    (array([ True, False,  True]), 5)
    >>> players.decode(2)
    frozenset({'B'})
    >>> players.align({"C": 3, "A": 1, "B": 2})
    array([1., 2., 3.])
    """

    def __new__(cls, players: int | Iterable[Player]) -> Self:
        """Check the labels, unless they are `Players` already."""
        return players if isinstance(players, cls) else super().__new__(cls, _labels(players))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (tuple(self),)  # without the cached positions

    @cached_property
    def positions(self) -> dict[Player, int]:
        """Each label's position."""
        return {player: i for i, player in enumerate(self)}

    def position(self, label: Player) -> int:
        """Return one label's position, or raise `UnknownPlayerError`."""
        try:
            return self.positions[label]
        except (KeyError, TypeError):
            raise unknown_player(label, self) from None

    def locate(self, coalition: CoalitionLike) -> list[int]:
        """Return the positions of a collection of labels, or of one label."""
        members = list(members_of(coalition, self.positions))
        if not _BOOLEANS.isdisjoint(map(type, members)):  # a row would pass for players 0 and 1
            raise GameError("a coalition lists labels; game.worths takes boolean rows")
        positions = list(map(self.position, members))
        if len(set(positions)) < len(positions):
            twice = self[Counter(positions).most_common(1)[0][0]]
            raise GameError(f"player {twice!r} is listed twice in one coalition")
        return positions

    def encode(self, coalition: CoalitionLike) -> Bools:
        """Turn a collection of labels, or one label, into a boolean row."""
        row = np.zeros(len(self), dtype=np.bool_)
        row[self.locate(coalition)] = True
        return row

    def mask(self, coalition: CoalitionLike) -> int:
        """Turn a collection of labels, or one label, into a bitmask."""
        return sum(1 << i for i in self.locate(coalition))

    def members(self, coalition: int | np.integer | Array) -> list[Player]:
        """List the labels in a boolean row or a bitmask, in player order."""
        if not isinstance(coalition, int | np.integer):
            return list(compress(self, np.asarray(coalition).tolist()))
        members, rest = [], int(coalition) & ((1 << len(self)) - 1)
        while rest:
            members.append(self[(rest & -rest).bit_length() - 1])
            rest &= rest - 1
        return members

    def decode(self, coalition: int | np.integer | Array) -> Coalition:
        """Turn a boolean row, or a bitmask, into a frozenset of labels."""
        return frozenset(self.members(coalition))

    def align(self, x: Any, *, exact: bool = False) -> Array:
        """Turn an allocation, mapping, Series or sequence into an array in player order.

        A result that holds an allocation, such as an `Estimate`, stands for that allocation.
        """
        if dataclasses.is_dataclass(x):
            x = getattr(x, "allocation", x)
        in_this_order = getattr(x, "players", None) == self and hasattr(x, "values")
        numbers = x.values if in_this_order else aligned(x, self)
        floats = as_floats(numbers, lambda i: f"the number for player {self[i]!r}")
        return as_fractions(numbers) if exact else floats


def _labels(players: int | Iterable[Player]) -> tuple[Player, ...]:
    if isinstance(players, Integral):
        if int(players) > MAX_PLAYERS:
            raise GameError(f"a game has at most {MAX_PLAYERS:,} players, not {players}")
        if int(players) > 0:
            return tuple(range(int(players)))
        players = ()
    try:
        listed = in_order(players)  # type: ignore[arg-type]
        kinds = set(map(type, listed))
        if any(issubclass(kind, np.generic) for kind in kinds):
            listed = [p.item() if isinstance(p, np.generic) else p for p in listed]
        labels = tuple(listed)
        repeated = len(set(labels)) < len(labels)
    except TypeError:
        raise GameError(f"players must be a count or hashable labels, not {players!r}") from None
    if not labels:
        raise GameError("a game needs at least one player")
    if not kinds <= {int, str}:  # None and "" are names that can be looked up, and NaN is not
        require_names(p for p in labels if not isinstance(p, str | None))
    if repeated:
        raise GameError(f"player {Counter(labels).most_common(1)[0][0]!r} is listed twice")
    return labels


def require_names(labels: Iterable[Player]) -> None:
    """Refuse a blank among labels, which would become one more player."""
    if blanks := list(filter(is_missing, labels)):
        raise GameError(f"a player's name is missing ({blanks[0]!r}): fill it in, or leave it out")


def members_of(coalition: Any, players: Mapping[Player, int]) -> Iterable[Any]:
    """Return a coalition's members, reading a bare label as a coalition of one."""
    if type(coalition) is list:
        return coalition
    if isinstance(coalition, (str, bytes)) or not np.iterable(coalition):
        return (coalition,)
    if isinstance(coalition, (tuple, frozenset)) and _is_label(coalition, players):
        return (coalition,)
    if isinstance(coalition, dict) and any(
        isinstance(v, Integral | np.bool_) and not v for v in coalition.values()
    ):
        raise GameError("a coalition lists its members, and a dict would count its False ones too")
    return coalition


def _is_label(candidate: Any, players: Mapping[Player, int]) -> bool:
    try:
        return candidate in players
    except TypeError:  # a tuple of lists
        return False


def labelled(
    numbers: Any, players: int | Iterable[Player] | None = None
) -> tuple[Players, list[Any]]:
    """Split one number per player (a sequence, mapping or Series) into labels and numbers.

    Examples
    --------
    >>> labelled({"A": 3, "B": 1}), labelled([3, 1])
    ((('A', 'B'), [3, 1]), ((0, 1), [3, 1]))
    """
    require_one_column(numbers)
    if hasattr(numbers, "items"):
        labels = Players([label for label, _ in numbers.items()] if players is None else players)
        return labels, aligned(numbers, labels)
    listed = as_list(numbers)
    if players is None:
        return Players(len(listed)), listed
    labels = Players(players)
    return labels, aligned(listed, labels)
