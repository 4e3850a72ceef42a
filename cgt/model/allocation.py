"""A payoff for each player."""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, wraps
from html import escape
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar, cast

import numpy as np

from ..base.arrays import MAX_TABLE_PLAYERS, Array, Floats, read_only
from ..base.checks import require_number
from ..base.errors import GameError
from ..base.numbers import Number, as_fractions, is_masked
from .capabilities import ask
from .coalitions import Player, unknown_player
from .game import Game, require_game
from .latex import latex_table
from .rounding import rounded_shares
from .text import html_table, plain, text_table

if TYPE_CHECKING:
    import pandas as pd

CLOSED_FORM = "closed form"

SingleValued = TypeVar("SingleValued", bound=Callable[..., "Allocation"])


def _as_series(operation: str) -> Callable[..., pd.Series]:
    def operate(*operands: Any) -> pd.Series:
        first, *rest = (x.to_pandas() if isinstance(x, Allocation) else x for x in operands)
        return getattr(first, operation)(*rest)

    return operate


@dataclass(frozen=True, eq=False, repr=False)
class Allocation:
    """A payoff, or a cost share, for each player. It behaves like a read-only pandas Series.

    Index it by label, iterate over its payoffs, or pass it to NumPy. Arithmetic aligns by
    label and returns a Series. ``round(x, 2)`` gives shares that add up to the rounded total, each
    within 0.01 of its own, by the method of largest remainders.

    Attributes
    ----------
    players
        The labels.
    values
        The payoffs in player order: floats, or fractions in an exact allocation.
    method
        What produced it.
    unrounded
        For ``round(x, decimals)``, the allocation `x`. Otherwise None.

    Examples
    --------
    >>> x = Allocation(("A", "B"), np.array([7.0, 13.0]), "example")
    >>> x["B"], list(x)
    (13.0, [7.0, 13.0])
    >>> x
    A   7
    B  13
    method: example
    >>> list(round(Allocation(("A", "B", "C"), np.full(3, 100 / 3), "equal"), 2))
    [33.34, 33.33, 33.33]
    """

    players: tuple[Player, ...]
    values: Array
    method: str
    unrounded: Allocation | None = None

    def __post_init__(self) -> None:
        if is_masked(self.values):
            raise GameError("a masked entry is no payoff")
        values = np.asarray(self.values)
        if values.shape != (len(self.players),):
            raise GameError(f"{len(self.players)} players cannot have {values.shape} payoffs")
        # Adding zero copies, and turns -0.0 into 0.0.
        values = as_fractions(values) if values.dtype.hasobject else values + np.float64(0)
        object.__setattr__(self, "values", read_only(values))

    @cached_property
    def _positions(self) -> dict[Player, int]:
        return {player: i for i, player in enumerate(self.players)}

    @property
    def exact(self) -> bool:
        """Whether the payoffs are fractions."""
        return bool(self.values.dtype == object)

    def __getitem__(self, player: Player) -> Any:
        try:
            return self.values.item(self._positions[player])
        except (KeyError, TypeError):
            raise unknown_player(player, self.players) from None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values.tolist())

    def __len__(self) -> int:
        return len(self.players)

    def __contains__(self, player: object) -> bool:
        return player in self.players

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype=dtype or np.float64, copy=copy)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Allocation):
            return NotImplemented
        return self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.players, self.values, self.method, self.unrounded)

    def __round__(self, decimals: int | None = None) -> Allocation:
        origin = self.unrounded or self
        shares = rounded_shares(origin.values, operator.index(decimals or 0))
        return Allocation(self.players, shares, f"{origin.method}, rounded", origin)

    __add__, __radd__ = _as_series("__add__"), _as_series("__radd__")
    __sub__, __rsub__ = _as_series("__sub__"), _as_series("__rsub__")
    __mul__, __rmul__ = _as_series("__mul__"), _as_series("__rmul__")
    __truediv__, __neg__ = _as_series("__truediv__"), _as_series("__neg__")

    def keys(self) -> tuple[Player, ...]:
        """Return the labels."""
        return self.players

    def items(self) -> Iterator[tuple[Player, Any]]:
        """Iterate over (label, payoff) pairs."""
        return zip(self.players, self, strict=True)

    def sum(self, **_: Any) -> Any:
        """Return the total payoff."""
        return sum(self) if self.exact else math.fsum(self)

    def to_dict(self) -> dict[Player, Any]:
        """Return the payoffs by label."""
        return dict(self.items())

    def to_pandas(self) -> pd.Series:
        """Return the payoffs as a Series indexed by player."""
        import pandas as pd

        index = pd.Index(self.players, name="player", tupleize_cols=False)
        return pd.Series(self.values, index=index, copy=True)

    def to_json(self) -> str:
        """Return the players, payoffs and method as JSON. Fractions become text, as ``"8/3"``."""
        return json.dumps(plain(self.as_record()))

    def to_latex(self, *, decimals: int | None = None) -> str:
        """Return the payoffs as a LaTeX table, as `cgt.to_latex` describes."""
        return latex_table("player", self.players, [("value", self)], decimals=decimals)

    def as_record(self) -> dict[str, Any]:
        """Return the fields that `to_json` writes."""
        return {"players": self.players, "values": self.values, "method": self.method}

    def __repr__(self) -> str:
        return f"{text_table(self.players, {'': self.values})}\nmethod: {self.method}"

    def _repr_html_(self) -> str:
        table = html_table(self.to_pandas().to_frame("value"))
        return f"{table}<p>method: {escape(self.method)}</p>"


class HasAllocation(Protocol):
    """A result with one allocation, such as a least core or an estimate."""

    @property
    def allocation(self) -> Allocation:
        """That allocation."""


# A number for each player: by label, in player order, or as a result's ``allocation``.
AllocationLike: TypeAlias = "Allocation | HasAllocation | Mapping[Any, Number] | Iterable[Number]"


def offered_allocation(
    game: Game, concept: str, *, exact: bool = False, **options: Any
) -> Allocation | None:
    """Return the allocation that a game's closed form gives for a concept, if it has one.

    `options` are the concept's further arguments, checked, and stated in the players' labels.
    """
    payoffs = ask(game.capabilities.closed_form, concept, exact=exact, **options)
    if payoffs is None:
        return None
    return Allocation(game.players, game.align(payoffs, exact=exact), CLOSED_FORM)


def closed_form_first(concept: SingleValued) -> SingleValued:
    """Make ``concept(game, *, options)`` check its game, and ask it for a closed form first.

    Options that differ from their defaults go to the closed form. A named `solver` is used as long
    as the game could be tabulated. A `route` is always taken, and no closed form knows a user's
    `constraints`.
    """
    defaults = concept.__kwdefaults__ or {}

    @wraps(concept)
    def answer(game: Game, **options: Any) -> Allocation:
        require_game(game)
        changed = {k: v for k, v in options.items() if k not in defaults or _differ(v, defaults[k])}
        if game.n > MAX_TABLE_PLAYERS:
            changed.pop("solver", None)
        if not isinstance(changed.get("route"), str):  # one concept has handed another its source
            changed.pop("route", None)
        if changed.keys() & {"solver", "constraints", "route"}:
            return concept(game, **options)
        if "time_limit" in changed and "time_limit" in defaults:
            require_number("time_limit", changed.pop("time_limit"), 0)
        offered = offered_allocation(game, concept.__name__, **changed)
        return concept(game, **options) if offered is None else offered

    return cast(SingleValued, answer)


def _differ(option: object, default: object) -> bool:
    return type(option) is not type(default) or option != default
