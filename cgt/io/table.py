"""A user's table, with each cell as it was written."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np

from ..base.arrays import Array
from ..base.errors import GameError
from .layout import Layout

HEAD = 100  # rows that show where the headings are, and what a column holds
UNSAVED = "#FORMULA! (no saved result: open the workbook and save it)"
ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # in a spreadsheet
TOTAL = re.compile(
    r"(?i)(grand |sub-?)?(tota+l[est]?|sum(m[ae])?|(ins)?gesamt)( seats| votes| \(.*\))?:?"
)
YEAR = re.compile(r"\b(19|20)\d\d\b")
INFINITE = re.compile(r"\s*([-−]?)\+?((?i:inf(inity)?)|∞)\s*$")
_NUMBER_FIRST = re.compile(rf"\W*\d|{ERROR.pattern}|{INFINITE.pattern}")


@dataclass(frozen=True)
class Table:
    """Columns of cells, by their headings or as ``"column 3"``. An empty cell is ``""``."""

    columns: dict[str, Array]
    headings: dict[str, str]
    rows: Array  # what the user calls each row
    row_word: str = "row"
    notes: str = ""  # the titles and comments around it

    def where(self, position: int) -> str:
        """Name a row for a message."""
        return f"{self.row_word} {self.rows[position]}"

    def take(self, positions: Any) -> Self:
        """Keep some rows."""
        columns = {name: cells[positions] for name, cells in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[positions])

    def sample(self, column: str) -> list[str]:
        """Return the texts of a column's first filled cells."""
        return list(islice(filter(None, map(text_of, self.columns[column])), HEAD))

    def is_numeric(self, column: str) -> bool:
        """Whether most of a column's filled cells look like numbers."""
        return 2 * sum(map(looks_numeric, texts := self.sample(column))) > len(texts)

    def named(self, name: Any) -> str:
        """Find the column that an option names, in any letter case."""
        text = text_of(name)
        found = {text} & {*self.columns} or {c for c in self.columns if c.lower() == text.lower()}
        if len(found) != 1:
            raise GameError(f"no column is headed {name!r}: the columns are {[*self.columns][:30]}")
        return found.pop()

    def require_kept(self, position: int, layout: Layout, problem: str) -> None:
        """Refuse a row that may not be data, unless the caller vouches for it."""
        if (row := int(self.rows[position])) not in layout.keep:
            raise GameError(
                f"{self.where(position)} {problem}. Leave it out with skip={[*layout.skip, row]}, "
                f"or read it as it stands with keep={[*layout.keep, row]}"
            )


def table_of(headings: Iterable[Any], columns: Any, rows: Any = None, **about: str) -> Table:
    """Name the columns, and drop those that are wholly empty."""
    rows = np.arange(max(map(len, columns), default=0)) + 1 if rows is None else rows
    table, texts = Table({}, {}, rows, **about), list(map(text_of, headings))
    for j, (text, cells) in enumerate(zip(texts, columns, strict=True)):
        if text or any(map(text_of, cells)):
            name = text if text and texts.count(text) == 1 else f"column {j + 1}"
            table.columns[name], table.headings[name] = cells, text
    return table


def require_rows(rows: Array, layout: Layout) -> None:
    """Refuse a row to skip or keep that is not there."""
    for option, named in (("skip", layout.skip), ("keep", layout.keep)):
        if absent := [row for row in named if row not in rows]:
            raise GameError(f"there is no row {absent[0]} for {option}=")
    if both := {*layout.skip} & {*layout.keep}:
        raise GameError(f"row {min(both)} is in both skip= and keep=: leave it out of one")


@contextmanager
def read_as(what: str) -> Iterator[None]:
    """Turn a failure on damaged input, which may be of any type, into a `GameError`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, GameError) or getattr(error, "errno", None):
            raise
        raise GameError(f"this is not {what}: {error}") from error


def text_of(cell: Any) -> str:
    """Return a name without stray spaces, in one Unicode spelling; Excel's 1.0 is ``"1"``."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return unicodedata.normalize("NFC", " ".join(str(cell).split()))


def quoted(cell: Any) -> str:
    """Quote a cell for a message, on one short line."""
    return repr(textwrap.shorten(str(cell)[:70], 65, placeholder="..."))


def looks_numeric(cell: Any) -> bool:
    """Whether a cell seems meant as a number, readable or not: 12, $12, 12[a] or #N/A."""
    return bool(_NUMBER_FIRST.match(str(cell)))


def counts_rows(texts: list[str]) -> bool:
    """Whether texts run 0, 1, 2, ... or 1, 2, 3, ...."""
    return any(texts == [str(k + start) for k in range(len(texts))] for start in (0, 1))
