"""JSON: the library's own versioned format, and the shapes in which people write games."""

import json
from decimal import Decimal
from typing import Any

import numpy as np

from ..base.errors import GameError
from ..base.formats import Format
from ..games.tools import recipes
from ..model.game import Game
from .headings import Subject
from .layout import Layout, refuse_all_but, refuse_unused, settle
from .table import Table, quoted, read_as, table_of, text_of

FORMAT = Format("coalitional-game", 1)

_SETTINGS = ("players", "kind", "order", "default", "missing")

# A recipe's arguments can fail its family in any way.
decoded = read_as("a stored game, or it is damaged")(recipes.decoded)


def parse(text: str) -> Any:
    """Parse JSON, keeping every digit and refusing a key that has two values."""
    with read_as("JSON"):
        document = json.loads(text, parse_float=_float_or_decimal, object_pairs_hook=_object)
    if not isinstance(document, list | dict):
        raise GameError("expected a list or an object of worths")
    return document


def _float_or_decimal(text: str) -> float | Decimal:
    number = float(text)
    return number if repr(number) == text else Decimal(text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if entries.setdefault(key, value) is not value and entries[key] != value:
            raise GameError(f"{quoted(key)} is listed twice, with two values")
    return entries


def is_stored(document: Any) -> bool:
    """Whether `cgt.write_game` wrote a document."""
    return isinstance(document, dict) and document.get("format") == FORMAT.name


def stored_game(document: Any, layout: Layout) -> tuple[Game, Layout]:
    """Build a game that `cgt.write_game` stored, and add what the document says to `layout`."""
    FORMAT.version_of(document | {"version": text_of(document.get("version"))}, "it")
    if "family" in document:
        refuse_all_but(
            layout, ["encoding"], "a structured game, which has its own players and kind"
        )
        return decoded(document), layout
    refuse_all_but(layout, ["encoding", "players", "kind", "order"], "a stored game")
    if lost := [key for key in ("players", "kind", "order", "values") if not document.get(key)]:
        raise GameError(f"the stored game is damaged: it has no {lost[0]}")
    layout = _with_settings(layout, document)
    settings = {name: getattr(layout, name) for name in ("players", "kind", "order")}
    return Game.from_vector(document["values"], **settings), layout


def document_table(document: Any, subject: Subject, layout: Layout) -> tuple[Table, Layout]:
    """Return a document's numbers as a table, and `layout` with what the document says of them."""
    refuse_unused(layout, ["separator", "header"], "JSON")
    refuse_unused(layout, ["sheet"] * isinstance(document, list), "a JSON list")
    names, heading = ("name", "weight") if subject.voters else ("coalition", "value")
    heading, notes = text_of(layout.value or layout.weight or heading), ""
    if isinstance(document, dict) and (keys := _table_keys(document, subject, layout)):
        notes = " ".join(text for text in document.values() if isinstance(text, str))
        layout = layout if subject.voters else _with_settings(layout, document)
        if len(keys) > 1:
            document = {key: document[key] for key in keys}
        else:
            heading = keys[0] if subject.over_numbers(keys[0]) and not subject.given else heading
            document, layout = document[keys[0]], settle(layout, sheet=keys[0])
    if isinstance(document, dict):
        is_columns = all(isinstance(column, list) for column in document.values())
        columns = document if is_columns else {names: [*document], heading: [*document.values()]}
    elif all(isinstance(entry, dict) for entry in document):
        keys = list(dict.fromkeys(key for record in document for key in record))
        columns = {key: [record.get(key) for record in document] for key in keys}
    elif all(isinstance(entry, list) and len(entry) == 2 for entry in document):
        columns = dict(zip([names, heading], zip(*document, strict=True), strict=True))
    else:
        columns = {heading: document}
    if len({len(column) for column in columns.values()}) > 1:
        raise GameError(f"the lists {list(columns)} differ in length: choose one with sheet=")
    cells = [np.fromiter(("" if x is None else x for x in c), object) for c in columns.values()]
    return table_of(columns, cells, row_word="entry", notes=notes), layout


def _table_keys(document: dict[str, Any], subject: Subject, layout: Layout) -> list[str]:
    """List the keys under which the table, or its columns, lie; none if the object is the table."""
    nested = [key for key, entry in document.items() if isinstance(entry, list | dict)]
    nested = [key for key in nested if key.lower() != "players" or subject.voters]
    records = [k for k in nested if dict in map(type, document[k])]
    found = [k for k in nested if k == layout.sheet] if layout.sheet else records
    if not (found or layout.sheet) and all(isinstance(document[k], list) for k in nested):
        # One short list among numbers is an unreadable number, and not the table.
        numbers = sum(isinstance(entry, int | float | Decimal) for entry in document.values())
        return [k for k in nested if subject.over_numbers(k) or len(document[k]) > numbers]
    found = found or [k for k in nested if subject.over_numbers(k) or len(nested) == 1]
    if len(found) != 1 or layout.sheet not in (None, *found):
        raise GameError(f"the table may be under any of {nested}: choose with sheet=")
    return found


def _with_settings(layout: Layout, document: dict[str, Any]) -> Layout:
    stated = {text_of(key).casefold(): value for key, value in document.items()}
    settings = {name: decoded(stated[name]) for name in _SETTINGS if stated.get(name) is not None}
    for name in {"kind", "order"} & {*settings}:
        settings[name] = text_of(settings[name]).casefold()
    for name in {"players", "order"} & {*settings}:  # others would hand worths to other coalitions
        if getattr(layout, name) not in (None, getattr(Layout(**settings), name)):
            raise GameError(f"the file gives its own {name}: leave {name}= out")
    return settle(layout, **settings)
