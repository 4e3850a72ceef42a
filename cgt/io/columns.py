"""Deciding which column is which, so that each is either read or known to be beside the point."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ..base.errors import GameError
from .headings import NUMBERS, Subject, kind_of, says_only, subject_of, words_of
from .layout import OF_VOTERS, Layout, refuse_unused, settle
from .members import IN, OUT, joining_sign
from .numbers import decimal_mark, says_who_wins
from .table import Table, counts_rows, looks_numeric, quoted, text_of

_ROW_LABEL = re.compile(r"|#|id|n[or]\.?|rank|index|row|position|unnamed: 0", re.I)
_REMARK = {"note", "comment", "remark", "source"}
_SPLIT_NUMBER = re.compile(r"[-+]?[\d.]+,(\d{1,3}|\d{3}\.\d+)")


def _free_columns(table: Table, layout: Layout, *taken: str) -> list[str]:
    """List the columns that no option names."""
    marks = layout.coalition if isinstance(layout.coalition, tuple) else [layout.coalition]
    named = [layout.by, layout.value, layout.weight, layout.name, *marks, *layout.ignore, *taken]
    used = {table.named(name) for name in named if name is not None}
    return [column for column in table.columns if column not in used]


def _roles(table: Table, free: list[str], subject: Subject, layout: Layout) -> dict[str, list[str]]:
    """Sort columns by what they seem meant to hold. Whether their cells are clean plays no part."""
    roles, headed, voters = defaultdict(list), any(table.headings.values()), subject.voters
    listed = voters or layout.coalition or any(says_only(c, subject.names) for c in free)
    for column in free:
        heading, texts = table.headings[column], table.sample(column)
        with_digits = sum(bool(re.search(r"\d", text)) for text in texts)
        digits = 2 * with_digits > len(texts) or any(map(looks_numeric, texts))
        marks = sum(bool(IN.fullmatch(text) or OUT.fullmatch(text)) for text in texts)
        counts = column == free[0] and counts_rows(texts)
        labels_rows = _ROW_LABEL.fullmatch(heading) if headed else counts
        # A column that is mostly marks is a player's with a dirty cell, which reading will refuse.
        mostly = 2 * marks > len(texts) and not labels_rows and len(table.columns) > 2
        if says_only(heading, subject.names) and not (voters and table.is_numeric(column)):
            roles["names"].append(column)
        elif not listed and (heading or not headed) and (mostly or 0 < marks == len(texts)):
            roles["marks"].append(column)
        elif subject.over_numbers(heading) and (digits or says_only(heading, subject.numbers)):
            roles["numbers"].append(column)
        else:
            roles["row labels" if labels_rows else "digits" if digits else "text"].append(column)
    return roles


def _number_column(table: Table, subject: Subject, layout: Layout) -> str:
    """Choose the column of worths or of weights: the one so headed, or the only one that may be."""
    option, free = "weight" if subject.voters else "value", _free_columns(table, layout)
    first_row = [text_of(cells[0]) for cells in table.columns.values()]
    like_headings = any(says_only(text, subject.names) for text in first_row)  # as party,2021 is
    if like_headings and "header" in layout.sniffed and not layout.header:
        raise GameError(
            f"{table.where(0)} may be headings or data: say header={table.rows[0]} or 0"
        )
    if getattr(layout, option) is not None or len(table.columns) == 1:
        return table.named(getattr(layout, option) or next(iter(table.columns)))
    roles, pair = _roles(table, free, subject, layout), [*table.headings.values()] == ["", ""]
    digits, wanted = roles["digits"], list(filter(subject.over_numbers, free))
    if len(digits) == len(table.columns):  # then one holds names: P1, or coalitions such as 12
        names = [c for c in digits if not table.is_numeric(c)]
        names += digits if pair and not subject.voters else []
        digits = [column for column in digits if column not in names[:1]]
    found = roles["numbers"] or [c for c in wanted if c.lower() != "v"] or digits  # V may play
    found = found or wanted or roles["marks"][-1:] or (roles["row labels"] if pair else [])
    if len(found) != 1:
        raise GameError(
            f"choose the column of numbers from {(found or free)[:30]} with {option}=, "
            "unless a comma has split one number in two: then put quotes round it"
        )
    return found[0]


def _account_for_columns(table: Table, layout: Layout, *numbers: str) -> Layout:
    """Set the other columns aside, unless one may hold the rest of a number."""
    unused, last = _free_columns(table, layout, *numbers), [*table.columns][-1]
    for before, column in pairwise(table.columns):
        heading, cells = table.headings[column], table.columns[column]
        stray = column == last and not heading and any(table.headings.values())
        if column not in unused or not (stray or (before in numbers and layout.separator == ",")):
            continue
        numbers_of_its_own = words_of(heading) & NUMBERS or all(map(looks_numeric, cells))
        if heading and numbers_of_its_own and not words_of(heading) & _REMARK:
            continue
        for k, (number, cell) in enumerate(zip(table.columns[before], cells, strict=True)):
            if text_of(cell) if stray else _SPLIT_NUMBER.fullmatch(f"{number},{cell}"):
                place = "beyond the last heading" if stray else "that may belong to its number"
                raise GameError(
                    f"{table.where(k)} has a cell, {quoted(cell)}, {place}: put quotes round a "
                    f"cell that holds a comma, or else say ignore={[*layout.ignore, column]}"
                )
    return replace(settle(layout, ignore=unused), ignore=(*layout.ignore, *unused))


def decide_voters(table: Table, layout: Layout, *headings: str | None) -> tuple[Table, Layout]:
    """Decide the columns of a list of voters. Rules name `headings`, or None for the weights."""
    subject = subject_of(layout, voters=True)
    numbers = [table.named(h) if h else _number_column(table, subject, layout) for h in headings]
    if numbers:
        layout = settle(layout, weight=numbers[0], decimal=decimal_mark(table, numbers[0], layout))
    free = _free_columns(table, layout, *numbers)
    texts = [c for c in free if table.sample(c) and not table.is_numeric(c)]
    headed = [column for column in texts or free if words_of(column) & subject.names]
    layout = settle(layout, name=next(iter(headed or texts or free), None))
    return table, _account_for_columns(table, layout, *numbers)


def decide_worths(table: Table, layout: Layout) -> tuple[Table, Layout]:
    """Decide the column of worths, its decimal mark and the kind of game."""
    refuse_unused(layout, OF_VOTERS, "a table of coalitions", "read voters with cgt.read_voting")
    column = _number_column(table, subject_of(layout), layout)
    kind = kind_of(table.headings[column], table.notes)
    if layout.separator == "=" and text_of(next(iter(table.columns.values()))[-1])[:2] == "c(":
        kind = "cost"
    kind = kind or ("profit" if says_who_wins(table, column) else None)
    decimal = decimal_mark(table, column, layout)
    return table, settle(layout, value=column, decimal=decimal, kind=kind)


def decide_coalitions(table: Table, layout: Layout) -> tuple[Table, Layout]:
    """Decide where the coalitions are, and how they are written. A bare vector has none."""
    if layout.coalition is None:
        layout = settle(layout, coalition=_coalition_columns(table, layout))
    if not isinstance(layout.coalition, tuple | None) and layout.joined_by is None:
        column = table.named(layout.coalition)
        masks = words_of(column) & {"mask", "bitmask"} or _lists_all_masks(table, column, layout)
        if masks and layout.order != "bitmask":
            raise GameError(f"column {quoted(column)} seems to hold bitmasks: say order='bitmask'")
        layout = settle(layout, joined_by=None if masks else joining_sign(table, layout))
    return table, _account_for_columns(table, layout, table.named(layout.value))


def _lists_all_masks(table: Table, column: str, layout: Layout) -> bool:
    masks = map(str, range(1 << (len(table.rows) - 1).bit_length()))
    return layout.order == "bitmask" and {*map(text_of, table.columns[column]), "0"} == {*masks}


def _coalition_columns(table: Table, layout: Layout) -> Any:
    free, columns = _free_columns(table, layout), list(table.columns)
    roles = _roles(table, free, subject_of(layout), layout)
    others = [c for c in free if c not in roles["row labels"]]
    before = [c for c in columns[: columns.index(table.named(layout.value))] if c in free]
    found = [c for c in roles["names"] if "coalition" in words_of(c)] or roles["names"]
    if roles["marks"]:  # unless all coalitions are listed, nothing would show a wrong player
        found = roles["marks"]
        if layout.is_complete or [c for c in others if c in before] in (found, []):
            return tuple(found)
    elif not found and layout.order is not None:  # a vector, unless a column gives the true order
        texts = {column: list(map(text_of, table.columns[column])) for column in before}
        found = [c for c, t in texts.items() if len({*t}) == len(t) and not counts_rows(t)]
        if not found or _lists_all_masks(table, found[0], layout):
            return found[0] if found else None
    elif len(found := found or others or free) <= 1:
        return found[0] if found else None
    raise GameError(
        f"any of {free[:30]} may tell the coalitions: name those that do with coalition=, or the "
        "others with ignore=. If a comma has split one cell in two, put quotes round it"
    )
