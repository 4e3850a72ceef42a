"""Finding the table in a sheet of cells, among titles, comments and blank rows."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..base.errors import GameError
from .headings import Subject, says_only
from .layout import Layout, settle
from .table import HEAD, YEAR, Table, looks_numeric, require_rows, table_of, text_of

COMMENT_MARK = "\0"  # which no file holds
_NO_NUMBER = re.compile(r"n\.?/?a\.?|nan|null|none|inf|unknown|tb[acd]|[-–—?.*]+|.*\d.*", re.I)
_ROWS_TO_A_NUMBER = 3  # a row of units or an unreadable cell may come first
_MOST_NUMBERED_NOTES = 2  # above the headings; more would be a table of their own


class Row(NamedTuple):
    """A row's filled cells by position, and which of them look like numbers."""

    number: int
    cells: dict[int, str]
    numeric: set[int]
    block: int  # how many blank rows lie above it

    def __str__(self) -> str:
        return ", ".join(self.cells.values())


class Sheet:
    """The cells of a text file or a worksheet, and what its first rows show."""

    def __init__(self, rows: Iterable[list[Any]], subject: Subject, layout: Layout) -> None:
        flat, widths, comments = [], [], set()
        for cells in rows:
            widths.append(len(cells))
            if cells and str(cells[0]).startswith(COMMENT_MARK):
                cells[0] = cells[0][1:]
                comments.add(len(widths))
            flat += cells
        self.cells = np.full((len(widths), max([1, *widths])), "", dtype=object)
        present = np.arange(self.cells.shape[1]) < np.array(widths)[:, None]
        self.cells[present] = np.fromiter(flat, object)
        self.subject = subject
        self.comments = [self._row(k, comment=True) for k in sorted(comments - {*layout.skip})]
        self.rows: list[Row] = []
        top = range(1, min(len(widths), HEAD + len(comments)) + 1)
        for k, number in enumerate(sorted({*top} - comments - {*layout.skip})):
            if (row := self._row(number, k - len(self.rows))).cells:
                self.rows.append(row)
        self.width = 1 + any(row.numeric and len(row.cells) > 1 for row in self.rows)
        self.data = [row for row in self.rows if row.numeric and len(row.cells) >= self.width]
        if layout.header is None:
            self.header = self._find_header(self.rows) or self._commented_header()
        elif 0 <= layout.header <= len(widths):
            self.header = self._row(layout.header, comment=layout.header in comments)
        else:
            raise GameError(f"there is no row {layout.header} for header=")
        self.known = any(map(subject.over_numbers, self.header.cells.values()))

    def _row(self, number: int, block: int = 0, comment: bool = False) -> Row:
        texts = [text_of(cell) for cell in self.cells[number - 1]] if number else []
        if comment:
            texts = [texts[0].lstrip("# "), *texts[1:]] if texts[0].strip("#") else texts[1:]
        cells = {j: text for j, text in enumerate(texts) if text}
        return Row(number, cells, {j for j, text in cells.items() if looks_numeric(text)}, block)

    def _find_header(self, rows: list[Row]) -> Row | None:
        """Find the row with the best-known headings. Of two that are alike the upper one wins.

        The lower is then read as data, and so is refused, and not lost, if it is unreadable.
        """
        found: list[tuple[tuple[int, ...], Row]] = []
        subject, data_above = self.subject, 0
        for k, row in enumerate(rows):
            below = {j for later in rows[k + 1 :][:_ROWS_TO_A_NUMBER] for j in later.numeric}
            over = [text for j, text in row.cells.items() if j in below]
            wanted = list(filter(subject.over_numbers, over))
            exact = any(says_only(t, subject.numbers) or t.lower() in subject.given for t in over)
            score = 2 * exact + 3 * any(says_only(t, subject.names) for t in row.cells.values())
            if len(row.cells) < self.width and not (over and 0 not in row.cells):
                possible = False  # a title, unless row labels go unheaded beside it
            elif row.numeric:  # players may be numbered
                possible = bool(wanted) and (score > 0 or not any(map(looks_numeric, wanted)))
            else:
                like_data = data_above or (not subject.complete and _lacks_a_number(row, over))
                apart = self.width == 1 and rows[k + 1 :] and rows[k + 1].block > row.block
                possible = bool(score or wanted) or not (like_data or apart)
            if possible:
                sure = exact or (str(row).islower() and not str(rows[-1]).islower())
                rank = (score, -data_above, row.block, len(row.cells), k if sure else -k)
                found.append((rank, row))
            elif row in self.data:
                if found and any(map(subject.over_numbers, max(found)[1].cells.values())):
                    break
                data_above += 1
        return max(found)[1] if found else None

    def _commented_header(self) -> Row:
        """Find headings in the last comment above the data, where numpy.savetxt writes them."""
        words = self.subject.numbers | self.subject.names
        for row in reversed(self.comments if self.data else []):
            fits = row.number < self.data[0].number and len(row.cells) == len(self.data[0].cells)
            known = any(says_only(text, words) for text in row.cells.values())
            if fits and (known or len(row.cells) > 2):
                return self._find_header([row, *self.data]) or self._row(0)
        return self._row(0)

    def table(self, layout: Layout, name: str = "") -> tuple[Table, Layout]:
        """Cut the table out, and leave the titles and comments as its notes."""
        header, told = self.header.number, layout.header is not None
        layout = settle(layout, header=header)
        # Without headings, a row right above the data lacks its number, and is no title.
        body = [row.number for row in self.rows if self.data and row.block == self.data[0].block]
        first = header + 1 if header or not body else body[0]
        comments = [row for row in self.comments if row.number != header]
        titles = [self._row(k) for k in range(1, header or first)]
        titles += [row for row in comments if row.number > len(titles)]
        notes = " ".join([name, *map(str, titles)]).strip()
        numeric = [row for row in self.rows if row.numeric or len(row.cells) > 1]
        if not header and self.width > 1 and numeric == self.rows[-1:]:  # a vector along a row?
            number, filled, *_ = numeric[0]
            heading = [row for row in self.rows[-2:-1] if row.number in body]
            cells = self.cells[number - 1, min(filled) : max(filled) + 1]
            if layout.order and not looks_numeric(cells[0]):
                heading, cells = [cells[0]], cells[1:]
            if looks_numeric(cells[0]):
                return table_of(heading or [""], [cells], row_word="entry", notes=notes), layout
        every = table_of([], [], np.arange(len(self.cells)) + 1)
        require_rows(every.rows, layout)
        for row in self._doubtful(comments, told):
            every.require_kept(row.number - 1, layout, f"({row}) may be a note or data")
        left_out = np.isin(every.rows, [*layout.skip, *(row.number for row in comments)])
        rows = every.rows[(every.rows >= first) & ~left_out | np.isin(every.rows, layout.keep)]
        headings = [self.header.cells.get(j, "") for j in range(self.cells.shape[1])]
        return table_of(headings, self.cells[rows - 1].T, rows, notes=notes), layout

    def _doubtful(self, comments: list[Row], header_given: bool) -> list[Row]:
        """List the titles and comments that may be data, and whose loss nothing would show."""
        header = self.header
        below = [c for c in comments if c.number > header.number and c.numeric and len(c.cells) > 1]
        names = [c for c in below if self.cells[c.number - 1, 0].strip()[1:2].isalpha()]  # #Forward
        above = [row for row in self.data if row.number < header.number and not header_given]
        if len(above) <= _MOST_NUMBERED_NOTES:
            above = [row for row in above if row.block == header.block]
        undated = [row for row in above + below if not YEAR.search(str(row))]
        return names if self.subject.complete else names + undated


def _lacks_a_number(row: Row, over_numbers: list[str]) -> bool:
    """Whether unknown words are more like ``Reds,n/a`` or ``Reds,many`` than like headings."""
    capitalised = str(row)[0].isupper()
    is_remark = len(over_numbers) == 1 and capitalised and over_numbers[0].islower()
    return is_remark or any(_NO_NUMBER.fullmatch(YEAR.sub("", text)) for text in over_numbers[-1:])
