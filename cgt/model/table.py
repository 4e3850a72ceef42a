"""Games stored as a table of all their worths."""

from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints, read_only, require_table
from ..base.bitmasks import masks_of, rows_of
from ..base.checks import require_choice
from ..base.errors import GameError
from ..base.numbers import as_float, as_fraction, as_fractions
from ..engine.partitions.blocks import CoalitionList
from .capabilities import Capabilities
from .coalitions import (
    ORDERS,
    CoalitionLike,
    Order,
    Player,
    are_single,
    in_order,
    items_of,
    masks_in_order,
    show_coalition,
)
from .game import Game, Kind
from .listed import ListedGame, game_from_list
from .players import Players, members_of
from .worths import Worths, is_infinite, require_one_worth, require_signed, split_worths

_BYTES_A_FRACTION = 160
_PAST_A_TABLE = "Use Game.from_function, or cgt.games.listed if only these coalitions can form."

_MISSING_ADVICE = (
    "List it, or say what a missing coalition means. If it is worth nothing, pass default=0. "
    'If it cannot form, use cgt.games.listed, or missing="infeasible" for a file. If the numbers '
    "are counts, such as conversions by channel, use cgt.games.attribution."
)


class TableGame(Game):
    """A game whose 2**n worths are stored, in bitmask order.

    Users get one from `Game.from_vector`, `Game.from_dict` or `Game.tabulate`, which check and
    copy. This constructor does neither: it takes over a float array that nobody else holds.

    Parameters
    ----------
    exact
        The worths before rounding, if the floats lose digits: an array of anything that
        ``Fraction`` reads, or a game that evaluates them.
    accuracy
        How far a worth may be from the true one: see `Capabilities`.

    Examples
    --------
    >>> TableGame(np.array([0.0, 1.0, 2.0, 5.0]), "AB")(["A", "B"])
    5.0
    """

    def __init__(
        self,
        worths: Floats,
        players: int | Iterable[Player],
        *,
        kind: Kind = "profit",
        exact: Array | Game | None = None,
        accuracy: float = 0.0,
    ) -> None:
        super().__init__(players, kind=kind)
        if worths.shape != (1 << self.n,):
            raise GameError(f"{self.n} players have {1 << self.n} coalitions, not {len(worths)}")
        if worths[0] != 0:
            raise GameError(
                f"the empty coalition is worth {worths[0]:g}, and must be worth 0: "
                "subtract that amount from every worth"
            )
        self._worths = read_only(np.ascontiguousarray(worths, dtype=np.float64))
        self._exact = exact
        self._accuracy = accuracy

    def __init_subclass__(cls) -> None:
        if cls.evaluate is not TableGame.evaluate:
            raise GameError(
                "concepts read a TableGame's stored worths, so it cannot override evaluate: "
                "subclass cgt.Game, and keep the table as an attribute"
            )

    def evaluate(self, coalitions: Bools) -> Floats:
        """Look the worths up."""
        return self._worths[masks_of(coalitions)]

    def evaluate_exact(self, coalitions: Bools) -> Any:
        """Look the unrounded worths up."""
        if isinstance(self._exact, Game):
            return self._exact.worths(coalitions, exact=True)
        return (self._worths if self._exact is None else self._exact)[masks_of(coalitions)]

    def evaluate_all(self) -> Floats:
        """Return the stored worths."""
        return self._worths

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """State the accuracy of the stored worths."""
        return replace(default, accuracy=self._accuracy) if self._accuracy else default

    def __call__(self, coalition: CoalitionLike) -> float:
        """Return the worth of a collection of labels, or of one label."""
        return self._worths.item(self.players.mask(coalition))

    def _look_up(self, coalitions: Bools, exact: bool) -> Array:
        return super()._look_up(coalitions, exact) if exact else self.evaluate(coalitions)

    def _grand_worth(self, exact: bool = False) -> Any:
        return super()._grand_worth(exact) if exact else self._worths.item(-1)

    def _singleton_worths(self, exact: bool = False) -> Array:
        return super()._singleton_worths(exact) if exact else self._worths[1 << np.arange(self.n)]

    def _evaluated(self) -> tuple[Bools, Floats]:
        return rows_of(np.arange(1, 1 << self.n), self.n), self._worths[1:]

    def as_table(self) -> Self:
        """Return this game, which is a table already."""
        return self

    @property
    def _is_rounded(self) -> bool:
        """Whether the exact worths may differ from the decimals that the floats print as."""
        return self._exact is not None

    def stored(self, exact: bool = False) -> Array:
        """Return the read-only table in bitmask order, as floats or as fractions."""
        if not exact:
            return self._worths
        require_table(self.n, bytes_each=_BYTES_A_FRACTION, advice="Leave exact=True out.")
        if isinstance(self._exact, Game):
            return read_only(self.worths(rows_of(np.arange(1 << self.n), self.n), exact=True))
        return read_only(as_fractions(self._worths if self._exact is None else self._exact))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        read_only(self._worths)  # pickling forgets the lock


def table_from_vector(
    values: Any, order: Order, players: int | Iterable[Player] | None, kind: Kind
) -> TableGame | ListedGame:
    """Do the work of `Game.from_vector`."""
    require_choice("order", order, ORDERS)
    if isinstance(values, Mapping):
        raise GameError("from_vector takes a sequence of worths; use Game.from_dict for a mapping")
    if isinstance(values, Sized) and getattr(values, "ndim", 1) == 1:
        require_table(max(len(values) - 1, 1).bit_length())
    floats, exact = split_worths(values, kind, "entry {} of the vector".format)
    if floats.ndim != 1:
        raise GameError(f"the worths must be a flat vector, not of shape {floats.shape}")
    length = len(floats)
    n = max(length - 1, 1).bit_length()
    if length not in ((1 << n) - 1, 1 << n):
        raise GameError(
            f"a vector of n players has 2**n or 2**n - 1 worths, and this one has {length}"
        )
    labels = Players(n if players is None else players)
    if len(labels) != n:
        raise GameError(f"{length} worths make a game of {n} players, not {len(labels)}")

    def in_bitmask_order(vector: Array) -> Array:
        if order == "bitmask" and length == 1 << n:
            return vector
        table = np.full(1 << n, 0, dtype=vector.dtype)
        table[
            slice(-length, None) if order == "bitmask" else masks_in_order(n, order)[-length:]
        ] = vector
        return table

    exact = None if exact is None else in_bitmask_order(exact)
    return _from_all_worths(labels, (in_bitmask_order(floats), exact), kind)


def _from_all_worths(players: Players, worths: Worths, kind: Kind) -> TableGame | ListedGame:
    """Store a table, or list the coalitions that can form if some cannot."""
    floats, exact = worths
    if floats[0] or (feasible := np.isfinite(floats)).all():
        return TableGame(floats, players, kind=kind, exact=exact)
    masks = np.flatnonzero(feasible)[1:]
    coalitions = CoalitionList.of_rows(rows_of(masks, len(players)))
    exact = None if exact is None else exact[masks]
    return ListedGame(players, coalitions, floats[masks], kind=kind, exact=exact)


def table_from_dict(
    worths: Mapping[Any, Any], players: int | Iterable[Player] | None, kind: Kind, default: Any
) -> TableGame | ListedGame:
    """Do the work of `Game.from_dict`."""
    if not hasattr(worths, "items"):
        raise GameError(f"from_dict takes a mapping, not {type(worths).__name__}")
    if is_infinite(default):
        require_signed(np.array([float(default)]), kind, lambda _: "default")
        return game_from_pairs(items_of(worths), players, kind)
    keys = [key for key, _ in worths.items()]
    game = Game(players_in(keys) if players is None else players)
    require_table(game.n, bytes_each=25, advice=_PAST_A_TABLE)
    masks = np.array([game.players.mask(key) for key in keys], dtype=np.int64)
    checked = checked_worths(items_of(worths), game.players, kind)
    return table_from_list(game.players, masks, checked, kind, default)


def game_from_pairs(
    pairs: list[Any], players: int | Iterable[Player] | None, kind: Kind
) -> ListedGame:
    """Do the work of `cgt.games.listed`, on pairs of a coalition and its worth."""
    keys = [key for key, _ in pairs]
    labels = Players(players_in(keys) if players is None else players)
    coalitions = CoalitionList.of(map(labels.locate, keys), len(labels))
    return game_from_list(labels, coalitions, checked_worths(pairs, labels, kind), kind)


def checked_worths(pairs: list[Any], players: Players, kind: Kind) -> Worths:
    """Check the worths in pairs of a coalition and its worth."""
    numbers = [worth for _, worth in pairs]
    if not are_single(numbers):
        raise GameError("each coalition's worth must be one number")

    def name(k: int) -> str:
        return f"the worth of {show_coalition(players.decode(players.encode(pairs[k][0])))}"

    return split_worths(numbers, kind, name)


def table_from_list(
    players: Players,
    masks: Ints,
    worths: Worths,
    kind: Kind,
    default: Any,
    where: Callable[[int], str] = "entry {}".format,
) -> TableGame | ListedGame:
    """Fill a table from bitmasks and their worths, as `split_worths` gives those.

    `where` names a position in the list, for errors.
    """
    floats, exact = worths
    numbers = floats if exact is None else exact
    listed, firsts, which = np.unique(masks, return_index=True, return_inverse=True)
    for k in np.flatnonzero(firsts[which] != np.arange(len(masks))).tolist():
        require_one_worth(players.members(masks[k]), worths, int(firsts[which[k]]), k, where)
    listed = np.union1d(listed, [0])
    if default is None and len(listed) < 1 << len(players):
        gap = np.argmax(np.append(listed, -1) != np.arange(len(listed) + 1))
        raise GameError(
            f"coalition {show_coalition(players.members(gap))} is missing "
            f"({(1 << len(players)) - len(listed):,} in all). {_MISSING_ADVICE}"
        )
    require_table(len(players), bytes_each=25, advice=_PAST_A_TABLE)
    entry = np.full(1 << len(players), len(masks))
    entry[0] = len(masks) + 1
    entry[masks] = np.arange(len(masks))
    filler = 0.0 if default is None else as_float(default, "default")
    if exact is not None or as_fraction(filler) != as_fraction(default or 0):
        exact = np.concatenate([numbers, np.array([default or 0, 0], dtype=object)])[entry]
    return _from_all_worths(players, (np.append(floats, [filler, 0])[entry], exact), kind)


def players_in(keys: list[Any]) -> list[Player]:
    """List the labels in some coalitions: sorted if integers, and else as they first appear."""
    labels: dict[Any, None] = {}
    in_groups: set[Player] = set()
    for key in keys:
        if isinstance(key, tuple | frozenset) and in_groups.issuperset(key):
            continue
        members = in_order(members_of(key, {}))
        labels.update(dict.fromkeys(members))
        in_groups.update([] if isinstance(key, str) else members)
    names = set(map(str, labels))
    for label in labels:
        if isinstance(label, str) and label not in in_groups and _joins_names(label, names):
            raise GameError(
                f"{label!r} could be a player or a coalition: write coalitions as tuples, or "
                "pass players=. Game.from_frame and read_game read coalitions written as text"
            )
    integers = all(isinstance(label, int | np.integer) for label in labels)
    return sorted(labels) if integers else list(labels)


def _joins_names(text: str, names: set[str]) -> bool:
    """Whether text is made of other names: letters run together, or with any sign between them."""
    if len(text) != 1 and set(text) - set(",|+ ") <= names:
        return True
    splits = (text.split(sign) for sign in set(text) if not sign.isalnum())
    return any(len({part.strip(" \t()[]{}'\"") for part in parts} & names) > 1 for parts in splits)
