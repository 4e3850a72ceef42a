"""The layout of a file: every decision about how to read it, as one value."""

import dataclasses
from collections.abc import Iterable
from numbers import Integral
from typing import Any, Literal, Self

from ..base.checks import require_choice
from ..base.errors import GameError
from ..model.coalitions import Order
from ..model.game import Kind
from ..model.players import Players


@dataclasses.dataclass(frozen=True)
class Layout:
    """How to read a file. `cgt.sniff` returns one, and each field is an option of the readers.

    None means undecided. Rows count from 1. A column goes by its heading, or as ``"column 3"``.

    Examples
    --------
    >>> print(Layout(header=1, value="cost").replace(skip=[9]))
    header=1, skip=[9], value='cost'
    """

    # In the order of deciding: each may depend on those above it.
    encoding: str | None = None  #: Of a text file; UTF-8 unless given.
    sheet: str | int | None = None  #: A worksheet, or the table's key in a JSON object.
    separator: str | None = None  #: What stands between the cells of a row.
    header: int | None = None  #: The row of headings, or 0 if there is none.
    skip: tuple[int, ...] = ()  #: Rows to leave out.
    keep: tuple[int, ...] = ()  #: Rows that are data, though they look like a total or a note.
    by: str | None = None  #: The column that tells several games apart.
    value: str | None = None  #: The column of worths, or a MATLAB variable.
    weight: str | None = None  #: The column of voters' weights.
    coalition: str | tuple[str, ...] | None = None  #: Their column, or one for each player.
    name: str | None = None  #: The column of voters.
    joined_by: str | None = None  #: What stands between a coalition's members; "" for nothing.
    decimal: str | None = None  #: The decimal mark, "." or ",".
    kind: Kind | None = None  #: This and the next four are as in `cgt.read_game`.
    order: Order | None = None
    players: Any = None
    default: Any = None
    missing: Literal["infeasible", "unknown"] | None = None
    ignore: tuple[str, ...] = ()  #: The columns that are not read.
    sniffed: frozenset[str] = dataclasses.field(default=frozenset(), compare=False)

    def __post_init__(self) -> None:
        for name, given in vars(self).items():
            several = isinstance(given, Iterable) and not isinstance(given, str)
            if name == "players" and given is not None:
                vars(self)[name] = Players(given)
            elif name in ("skip", "keep", "ignore") or (name == "coalition" and several):
                vars(self)[name] = tuple(given) if several else (given,)
        require_choice("decimal", self.decimal or ".", (".", ","))
        require_choice("missing", self.missing or "infeasible", ("infeasible", "unknown"))
        if self.missing and self.default is not None:
            raise GameError("default= and missing= both say what a gap means: leave one out")
        if not all(isinstance(row, Integral) for row in (*self.skip, *self.keep, self.header or 0)):
            raise GameError("header=, skip= and keep= take the numbers of rows")
        if not isinstance(self.joined_by, str | None) or str(self.separator or "")[1:]:
            raise GameError("joined_by= takes text, such as '+', and separator= one character")

    @property
    def is_complete(self) -> bool:
        """Whether every coalition must be listed, so that a misread row would be noticed."""
        return self.default is None and self.missing is None

    def replace(self, **changes: Any) -> Self:
        """Return a changed copy, in which what was sniffed after a changed field is undecided."""
        changed = dataclasses.replace(self, **changes)
        same = [getattr(changed, name) == entry for name, entry in vars(self).items()]
        later = list(vars(self))[[*same, False].index(False) :]
        stale = {name: getattr(Layout, name) for name in self.sniffed & {*later} - {*changes}}
        return dataclasses.replace(changed, sniffed=self.sniffed - {*stale, *changes}, **stale)

    def __str__(self) -> str:
        return ", ".join(
            f"{name}={list(entry) if isinstance(entry, tuple) else entry!r}"
            for name, entry in vars(self).items()
            if name != "sniffed" and entry is not getattr(Layout, name)
        )

    def __repr__(self) -> str:
        return f"Layout({self})"


FIELDS = tuple(field.name for field in dataclasses.fields(Layout) if field.compare)
OF_GAMES = ("value", "coalition", "joined_by", "kind", "order", "default", "missing")
OF_VOTERS = ("weight", "name")


def given_among(layout: Layout, names: Iterable[str]) -> list[str]:
    """List those of some fields that the caller set."""
    changed = [name for name in names if getattr(layout, name) != getattr(Layout, name)]
    return [name for name in changed if name not in layout.sniffed]


def refuse_unused(layout: Layout, names: Iterable[str], what: str, advice: str = "") -> None:
    """Refuse an option that the caller set, and that reading `what` would ignore."""
    if unused := given_among(layout, names):
        raise GameError(f"{unused[0]}= does not apply to {what}: {advice or 'leave it out'}")


def refuse_all_but(layout: Layout, names: Iterable[str], what: str) -> None:
    """Refuse every option that the caller set, except some."""
    refuse_unused(layout, [name for name in FIELDS if name not in names], what)


def layout_of(layout: Layout | None = None, **options: Any) -> Layout:
    """Return a reader's `layout`, overruled by its other options."""
    if not isinstance(layout, Layout | None):
        raise GameError(f"layout= takes what cgt.sniff returns, not {layout!r}")
    return (layout or Layout()).replace(**{k: v for k, v in options.items() if v is not None})


def settle(layout: Layout, **found: Any) -> Layout:
    """Fill undecided fields with what was found in the file."""
    found = {k: v for k, v in found.items() if getattr(layout, k) is getattr(Layout, k)}
    return dataclasses.replace(layout, sniffed=layout.sniffed | {*found}, **found)
