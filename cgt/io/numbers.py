"""A column of numbers as people write them, with nothing rounded and nothing guessed."""

import re
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import GameError
from ..base.numbers import LARGEST, as_fraction, split_exact
from ..model.worths import Worths
from .layout import Layout
from .table import INFINITE, Table, looks_numeric, quoted, text_of

_SPACES = "'’ \u00a0\u2009\u202f"
_OTHER_MARK = {".": ",", ",": "."}
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[-+]?([1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+|\d*)([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_FRACTION = re.compile(r"[-+]?\d+ ?/ ?\d+")
_DIGITS_IN_A_FLOAT = 15
_WINS = re.compile(r"yes|y|true|w|win(s|ning|ner)?|won|pass(es|ed)?", re.I)
_LOSES = re.compile(r"no|n|false|l|los(es?|ing|er|t|s)|fail(s|ed)?", re.I)


def decimal_mark(table: Table, column: str, layout: Layout) -> str | None:
    """Return the mark of the column's first cell with only one reading, or None if none has one."""
    cells = table.columns[column]
    if layout.decimal is not None or cells.dtype != object:
        return layout.decimal
    # Spreadsheets that write decimal commas, and 1.234 for 1234, separate cells by ; or tabs.
    points_may_group = layout.header is not None and layout.separator not in (",", " ", "\n")
    doubtful = None
    for position, cell in enumerate(cells):
        if not isinstance(cell, str) or not ("." in cell or "," in cell):
            continue
        text = _tidy(cell).rstrip("% ")
        marks = [mark for mark, form in _WRITTEN_WITH.items() if form.fullmatch(text)]
        if len(marks) == 1:
            return marks[0]
        if marks and doubtful is None and ("," in cell or points_may_group):
            doubtful = position
    if doubtful is not None:
        raise GameError(
            f"{table.where(doubtful)}: {quoted(cells[doubtful])} may have decimals or thousands: "
            "say which is the decimal mark, with decimal='.' or decimal=','"
        )
    return None


def read_numbers(table: Table, column: str, layout: Layout) -> Worths:
    """Return a column as floats and, if those may have lost digits, as exact cells."""
    cells = table.columns[column]
    if cells.dtype != object or {*map(type, cells)} <= {float, int, Decimal}:
        numbers = cells.tolist() if cells.dtype == object else cells  # a list may become floats
        return split_exact(numbers, lambda k: f"the number in {table.where(k)}")
    mark = decimal_mark(table, column, layout) or "."
    with suppress(TypeError, ValueError):
        return _plain_numbers(cells, mark)
    exact = np.empty(len(cells), dtype=object)
    for position, cell in enumerate(cells):
        try:
            exact[position] = _exact_number(cell, mark)
        except GameError:
            raise _fault(table, position, cell, mark, layout) from None
    return exact.astype(np.float64), exact


def says_who_wins(table: Table, column: str) -> bool:
    """Whether a column mostly holds words such as Yes and No, as a simple game's may."""
    texts = table.sample(column)
    return 2 * sum(bool(_WINS.fullmatch(t) or _LOSES.fullmatch(t)) for t in texts) > len(texts)


def read_worths(table: Table, column: str, layout: Layout) -> Worths:
    """Read a column as `read_numbers` does, but let infinities through, and Yes and No."""
    if table.columns[column].dtype == object and says_who_wins(table, column):
        texts = list(map(text_of, table.columns[column]))
        wins = {text: bool(_WINS.fullmatch(text)) for text in dict.fromkeys(texts)}
        if odd := [text for text in wins if not (wins[text] or _LOSES.fullmatch(text))]:
            where = table.where(texts.index(odd[0]))
            raise GameError(f"{where}: {quoted(odd[0])} is neither yes nor no: mend or skip= it")
        return np.array([wins[text] for text in texts], dtype=np.float64), None
    with suppress(GameError):
        return read_numbers(table, column, layout)
    cells = table.columns[column].copy()
    found = {k: match for k, cell in enumerate(cells) if (match := INFINITE.match(str(cell)))}
    cells[list(found)] = 0
    floats, exact = read_numbers(replace(table, columns={column: cells}), column, layout)
    floats[list(found)] = [-np.inf if match[1] else np.inf for match in found.values()]
    return floats, exact


def _plain_numbers(cells: Array, mark: str) -> Worths:
    """Read at speed a column of text that `float` understands, or raise."""
    text = "\0".join(cells.tolist())
    if _OTHER_MARK[mark] in text or "_" in text:
        raise ValueError
    if mark == ",":
        cells = np.array(text.replace(",", ".").split("\0"), dtype=object)
    floats = cells.astype(np.float64)
    if not (np.abs(floats) < LARGEST).all():
        raise ValueError
    short = max(map(len, cells.tolist())) <= _DIGITS_IN_A_FLOAT and "e" not in text.lower()
    return floats, None if short else cells.copy()


def _tidy(text: str) -> str:
    return text.strip().replace("−", "-")


def _exact_number(cell: Any, mark: str) -> Any:
    if isinstance(cell, str):
        cell = _tidy(cell)
        if not (_FRACTION.fullmatch(cell) or _WRITTEN_WITH[mark].fullmatch(cell)):
            raise GameError
        cell = re.sub(f"[{_OTHER_MARK[mark]}{_SPACES}]", "", cell).replace(",", ".")
    number = as_fraction(cell)
    if abs(number) >= LARGEST:
        raise GameError
    return number


def _fault(table: Table, position: int, cell: Any, mark: str, layout: Layout) -> GameError:
    problem = "the number is missing: fill it in"
    if text_of(cell):
        problem = f"{quoted(cell)} is not a finite number below {LARGEST:g} in size: "
        problem += "write it like 12.5, -3 or 8/3, without a unit"
    with suppress(GameError):
        _exact_number(cell, _OTHER_MARK[mark])
        problem = f"{quoted(cell)} does not use {mark!r} for decimals: mend it, or set decimal="
    is_unsplit = len(table.columns) == 1 and not table.is_numeric(*table.columns)
    if layout.separator and is_unsplit and re.search(r"[^\W\d]\W+\d", str(cell)):
        problem = f"{quoted(cell)} has a name and a number in one cell: give each name a row, and "
        problem += "say what stands before its number with separator="
    elif layout.header is not None and table.row_word == "row" and not looks_numeric(cell):
        row = int(table.rows[position])
        problem += f". If the row is no part of the table, say skip={[*layout.skip, row]}"
        problem += f", or header={row} for headings" * (position == layout.header == 0)
    return GameError(f"{table.where(position)}: {problem}")
