"""The table in a text file, a workbook, a MATLAB file, a JSON document or a data frame."""

import csv
import io
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from ..base.errors import GameError
from ..base.files import as_path
from .documents import document_table, parse
from .headings import Subject, subject_of
from .layout import Layout, refuse_unused, settle
from .sheets import COMMENT_MARK, Sheet
from .table import (
    ERROR,
    HEAD,
    UNSAVED,
    Table,
    counts_rows,
    quoted,
    read_as,
    require_rows,
    table_of,
    text_of,
)

Found = tuple[Table, Layout]
FilePath = str | os.PathLike[str]

# Not comments: a name like #1, a column headed #, and a spreadsheet's error such as #N/A.
COMMENT = re.compile(rf"^[ \t]*(?!{ERROR.pattern})#(?![\d,;\t]).*", re.M)
_NO_CELLS = re.compile(r"\Asep=.$|^[ \t]*```\w*$|(?<=\S)[ \t]+#[ \t][^,;\t\"\n]*$", re.M)
_BRACKETED = re.compile(r"(\w+\s*(=|<-)\s*)?c?[\[({](?P<inside>[^][(){}]*)[])}]\s*;?")
_OUR_OWN = re.compile(r"coalition\t(value|cost)\n(\"?\{.*\t[^,\n]*\n)*+")  # as write_game writes
_ASSIGNED = re.compile(r"[^=:\t]*[^=:\s,;] *([=:]) *[-+−]?\d[\d.,/ ]*%?[,;\s]*")  # North=9
_OF_TEXT = ("encoding", "separator")


class Percent(float):
    """A number that a workbook shows as a percentage."""


@contextmanager
def opened(path: FilePath, layout: Layout) -> Iterator[Any]:
    """Yield a file's text, its JSON or, if it is neither, its path; and name it in any error."""
    if hasattr(path, "columns"):
        raise GameError("this takes the path of a file: use Game.from_frame for a data frame")
    file, encoding = as_path(path), layout.encoding or "utf-8-sig"
    try:
        if file.suffix.lower() in (".xlsx", ".xlsm", ".mat"):
            yield file
            return
        with read_as(f"{layout.encoding or 'UTF-8'} text (name its encoding with encoding=)"):
            text = file.read_text(encoding=encoding)
        yield parse(text) if file.suffix.lower() == ".json" else text
    except OSError as error:
        raise GameError(f"cannot read {path}: {error.strerror or error}") from error
    except GameError as error:
        raise type(error)(f"{path}: {error}") from None


def table_in(content: Any, layout: Layout, *headings: Any, voters: bool = False) -> Found:
    """Return the table in what `opened` gave, or in a data frame, and where it was found."""
    read: Any = _text_table if isinstance(content, str) else _frame_table
    if isinstance(content, Path):
        read = _matlab_table if content.suffix.lower() == ".mat" else _workbook_table
    elif isinstance(content, list | dict):
        read = document_table
    table, layout = read(content, subject_of(layout, *headings, voters=voters), layout)
    if layout.header is None:  # a sheet has skipped them already
        require_rows(table.rows, layout)
        table = table.take(~np.isin(table.rows, layout.skip))
    blank = list(range(len(table.rows)))
    for cells in table.columns.values():
        blank = [k for k in blank if isinstance(cell := cells[k], str) and not cell.strip()]
    filled = np.delete(np.arange(len(table.rows)), blank)
    if not len(filled):
        raise GameError("there are no numbers in it: no worths, and no voters")
    if len(table.columns) == 1 and blank:  # in a vector, a blank may stand for a number
        if layout.header is None or table.row_word != "row":
            return table, layout
        span = np.arange(filled[0], filled[-1] + 1)
        from_empty = not re.search("[1-9]", str(cells[filled[0]]))
        if (len(span) + 1).bit_count() == 1 or (from_empty and len(span).bit_count() == 1):
            filled = span
    return table.take(filled), layout


def _text_table(text: str, subject: Subject, layout: Layout) -> Found:
    refuse_unused(layout, ["sheet"], "a text file")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise GameError(f"row {line} holds a NUL character: save it as UTF-8, or pass encoding=")
    if _OUR_OWN.fullmatch(text):
        layout = settle(layout, decimal=".")
    if "#" in text or "`" in text or text.startswith("sep="):
        text = _NO_CELLS.sub("", text)
    if vector := _BRACKETED.fullmatch(COMMENT.sub("", text).strip()):  # as in R and MATLAB
        inside = re.sub(r" ?([,;]) ?| ", lambda m: m[1] or ",", text_of(vector["inside"]))
        text = "# " + " ".join(re.findall(r"[^\W\d_]+", text)) + "\n" + inside
    if text.count("=") > 1 and "\n" not in text.strip():  # North=9, South=3
        text = re.sub(r"(?<=\d)[,; ]+(?=[^\W\d])", "\n", text)
    # A comment loses its quotes, since a lone one would run on into the table.
    text = COMMENT.sub(lambda line: COMMENT_MARK + line[0].replace('"', ""), text)
    head = "\n".join(text[: 1 << 16].split("\n")[: 3 * HEAD + (layout.header or 0)])
    layout = settle(layout, separator=layout.separator or _separator_of(head, subject, layout))
    return _split(text, str(layout.separator), subject, layout).table(layout)


def _separator_of(text: str, subject: Subject, layout: Layout) -> str:
    """Choose the sign that gives known headings or, failing that, the most rows of one width."""
    scores: dict[str, tuple[bool, int]] = {}
    for separator in "\t;, ":
        sheet = _split(text, separator, subject, layout)
        data = [row for row in sheet.data if row.number > sheet.header.number and sheet.width > 1]
        even = max(Counter(len(row.cells) for row in data).values(), default=0)
        numeric = sum(bool(row.numeric) for row in sheet.rows if row.number > sheet.header.number)
        glued = (re.search(r"[,;][^\W\d]", row.cells.get(0, "")) for row in data)  # Reds,ca. 1
        if separator == " " and (scores or not 0 < even == numeric or all(glued)):
            break
        if separator in ", " and layout.order and not sheet.header.number and numeric > 1:
            starts = sorted((str(row).split(",")[0] for row in data), key=lambda t: (len(t), t))
            if len(starts) > 2 and counts_rows(starts) and not layout.decimal:
                raise GameError(
                    "each row may hold one worth, or its position and a worth: "
                    "say decimal=',' for the first, or separator=',' for the second"
                )
        elif even or (sheet.known and len(sheet.header.cells) > 1):
            # Decimal commas split rows as evenly as the true separator does, and titles add some.
            scores[separator] = (sheet.known, even * (2 if separator == "," else 3))
    best = max(scores, key=scores.__getitem__, default="\n")
    has_headings = best in "\t;," and scores[best][0]
    return best if has_headings else _assigning_sign(text, layout) or best


def _assigning_sign(text: str, layout: Layout) -> str | None:
    """Find the sign in rows such as ``North=9`` or ``v(A, B) = 9``, if most are such."""
    lines = [line for line in text.split("\n") if re.match(rf"[^{COMMENT_MARK}]*\d", line)]
    rows = [row for row in map(_ASSIGNED.fullmatch, lines) if row and row[1] != layout.joined_by]
    if 2 * len(rows) <= len(lines):
        return None
    if all(re.search(r"\d, *\d", row.string[row.end(1) :]) for row in rows):
        raise GameError(
            f"in {quoted(rows[0].string)} the number may follow {rows[0][1]!r} or the comma: "
            "say which with separator="
        )
    return rows[0][1]


def _split(text: str, separator: str, subject: Subject, layout: Layout) -> Sheet:
    if separator == "\n":  # one cell a line
        text, separator = re.sub(r"[,;\t]+$", "", text, flags=re.M), "\1"
    with read_as("a table: look for a quote that is never closed"):
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        sheet = Sheet(rows, subject, layout)
    if rows.line_num > len(sheet.cells):  # a cell runs over several lines
        for (k, _), cell in np.ndenumerate(sheet.cells):
            if separator in "\t;," and re.search(rf"\n(.*{separator} *\d|\d.*{separator})", cell):
                raise GameError(f"row {k + 1} opens a quote that swallows the next rows: close it")
    return sheet


def _workbook_table(path: Path, subject: Subject, layout: Layout) -> Found:
    """Read the sheet named, or else the one visible sheet with known headings, or with cells."""
    from openpyxl import load_workbook

    refuse_unused(layout, _OF_TEXT, "a workbook")
    with read_as("an .xlsx workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles that openpyxl skips
        file, sheets = io.BytesIO(path.read_bytes()), {}
        books = [load_workbook(file, read_only=True, data_only=only) for only in (True, False)]
        # A program that writes a formula saves 0 or nothing, and asks for it to be computed.
        stale = b'fullCalcOnLoad="1"' in ZipFile(file).read("xl/workbook.xml")
        content = partial(_workbook_cell, (None, 0) if stale else (None,))
        for k, (saved, typed) in enumerate(zip(*(book.worksheets for book in books), strict=True)):
            visible = saved.sheet_state == "visible"
            if visible if layout.sheet is None else layout.sheet in (k, saved.title):
                saved.reset_dimensions(), typed.reset_dimensions()  # which may be stated wrongly
                rows = (list(map(content, *pair)) for pair in zip(saved, typed, strict=True))
                sheets[saved.title] = Sheet(rows, subject, layout)
    filled = [name for name, sheet in sheets.items() if sheet.rows]
    best = [name for name in filled if sheets[name].known and sheets[name].data] or filled
    if len(best) != 1:
        raise GameError(f"choose one of the sheets {best or books[0].sheetnames} with sheet=")
    return sheets[best[0]].table(settle(layout, sheet=best[0]), best[0])


def _workbook_cell(placeholders: tuple[Any, ...], saved: Any, typed: Any) -> Any:
    if saved.data_type == "n" and typed.data_type == "f" and saved.value in placeholders:
        return UNSAVED
    if saved.value is None:
        return ""
    is_percent = saved.data_type == "n" and "%" in saved.number_format
    return Percent(saved.value) if is_percent else saved.value


def _matlab_table(path: Path, _: Subject, layout: Layout) -> Found:
    """Read the vector named, or the file's only vector of numbers."""
    from scipy.io import loadmat

    refuse_unused(layout, [*_OF_TEXT, "sheet", "header", "decimal"], "a MATLAB file")
    with read_as("a MATLAB file up to version 7 (save it with -v7)"), path.open("rb") as file:
        stored = loadmat(file)
    vectors = {
        name: array.ravel()
        for name, array in stored.items()
        if name[:1].isalpha() and isinstance(array, np.ndarray) and array.dtype.kind in "biuf"
        if array.size == max(array.shape) and (array.size > 1 or name == layout.value)
    }
    name = layout.value or (next(iter(vectors)) if len(vectors) == 1 else "")
    if name not in vectors:
        raise GameError(f"name the vector of worths with value=: the file has {list(vectors)}")
    table = table_of([name], [vectors[name]], row_word="entry")
    table.headings[name] += " value"  # a variable's name need not say what kind of game it holds
    return table, layout


def _frame_table(frame: Any, _: Subject, layout: Layout) -> Found:
    """Read a data frame. An index that is more than row numbers counts as a column."""
    refuse_unused(layout, [*_OF_TEXT, "sheet", "header"], "a data frame")
    if frame.index.name is not None or frame.index.dtype.kind not in "iu":
        names = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    columns = [
        column.to_numpy()
        if column.dtype.kind in "biuf" and not column.hasnans
        else np.where(column.isna(), "", column.to_numpy(dtype=object))
        for _, column in frame.items()
    ]
    return table_of(frame.columns, columns, frame.index.to_numpy()), layout
