"""Players' names in cells, and who is in each row's coalition."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from ..base.arrays import MAX_TABLE_PLAYERS, Ints
from ..base.errors import GameError, TooLargeError, UnknownPlayerError
from ..model.coalitions import Player, in_order, unknown_player
from ..model.players import Players
from .layout import Layout, refuse_unused
from .table import ERROR, HEAD, Table, quoted, text_of

Members = tuple[Players, Ints]  # and each row's coalition as a bitmask

_SIGNS = "|;,+&/"  # between members; an earlier one wins, so GL+PvdA|VVD has two
_BATCH = 1024
_SPELLINGS = 32  # of one name at most, with brackets and spaces
IN = re.compile(r"1([.,]0+)?(e\+00)?|true|yes|x", re.I)
OUT = re.compile(r"-?0([.,]0+)?(e\+00)?|false|no", re.I)
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_CALL = re.compile(r"^(frozenset|set|c|v)(?=\()")
_DATE = re.compile(r"\n *(\d{4}-\d\d-\d\d|\d+[/.]\d+[/.]\d{4}|\d\d?-[A-Z][a-z]{2}\b|\d+:\d\d:).*")


class Quoted(str):
    """A name that stood in quotes, and so is text even if it looks like a number."""


def _member_name(piece: str) -> str | None:
    """Return the name in a piece of a coalition, without the coalition's own brackets."""
    name = _CALL.sub("", piece.strip())
    for opening, closing in ("()", "[]", "{}"):
        surplus = name.count(opening) - name.count(closing)
        starts, ends = name.startswith(opening), name.endswith(closing)
        if starts and (surplus > 0 or (ends and surplus == 0)):
            name = name[1:]
        if ends and (surplus < 0 or (starts and surplus == 0)):
            name = name[:-1]
        name = name.strip()
    if len(name) > 1 and name[0] == name[-1] and name[0] in "'\"":
        with suppress(ValueError):
            return Quoted(json.loads(name))
        return Quoted(name[1:-1])
    return None if name in ("", "∅") else text_of(name)


def require_names(table: Table, texts: list[str], layout: Layout) -> None:
    """Refuse what a spreadsheet leaves in place of a name: an error, or 1-2 turned into a date."""
    text = "\n" + "\n".join(texts)
    dates = [m[0].strip() for m in islice(_DATE.finditer(text), HEAD)]  # players, if they recur
    for found in {m[0] for m in ERROR.finditer(text)} | {d for d in dates if text.count(d) == 1}:
        for k in (k for k, cell in enumerate(texts) if found in cell):
            table.require_kept(k, layout, f"has {quoted(texts[k])} where a name should be")


def labels_for(names: Iterable[Any], players: Sequence[Player] | None = None) -> list[Player]:
    """Turn names into labels: the `players` that print so, or integers if all are such."""
    names = list(names)
    if players is not None:
        printed = {text_of(player): player for player in players}
        return [x if x is None or x in players else printed.get(text_of(x), x) for x in names]
    bare = [name for name in names if type(name) is str]
    numbered = all(INTEGER.fullmatch(name) for name in bare)
    return [
        str(name) if type(name) is Quoted else int(name) if numbered and name in bare else name
        for name in names
    ]


def members_in(table: Table, layout: Layout) -> Members:
    """Read the coalitions as a decided layout says."""
    if isinstance(layout.coalition, tuple):
        refuse_unused(layout, ["joined_by", "order"], "a table with a column for each player")
        return _marked(table, list(map(table.named, layout.coalition)), layout)
    cells = table.columns[table.named(layout.coalition)].tolist()
    if _holds_lists(cells):
        refuse_unused(layout, ["joined_by", "order"], "coalitions that are given as lists")
        with suppress(TypeError):
            lists = [in_order(c) if _holds_lists([c]) else [] if c == "" else [c] for c in cells]
            return _listed(table, lists, list, list, layout)
        raise GameError(f"column {quoted(layout.coalition)} holds lists within lists")
    texts = [cell if isinstance(cell, str) else text_of(cell) for cell in cells]
    if layout.joined_by is None:
        return _bitmasks(table, texts, layout.players)
    refuse_unused(layout, ["order"], "a table that names its coalitions")
    require_names(table, texts, layout)
    sign, players = layout.joined_by, layout.players

    def labels(pieces: Any) -> list[Player]:
        return labels_for(map(_member_name, pieces), players)

    return _listed(table, texts, (lambda text: text.split(sign)) if sign else list, labels, layout)


def joining_sign(table: Table, layout: Layout) -> str | None:
    """Decide what stands between members. In a full list, the right sign gives all coalitions."""
    cells, complete = table.columns[table.named(layout.coalition)].tolist(), layout.is_complete
    if _holds_lists(cells):
        return None
    text = "\n".join(map(str, cells))
    signs = [sign for sign in _SIGNS if sign in text]
    if signs and (signs == ["|"] or not complete or (len(signs) == 1 and len(cells) > HEAD)):
        return signs[0]
    weak = [sign for sign in " -" if re.search(rf"[^\s{{(\[]{sign}", text)]  # not the - of -1
    readings = {}
    for sign in [*(signs or [*weak, ""]), "|"]:  # with "|", each cell is one name
        with suppress(GameError):
            readings[sign] = members_in(table, layout.replace(joined_by=sign))[0]
            if complete and len(cells) >= 2 ** len(readings[sign]) - 1:
                return sign
    nobody_joins = [*readings] == ["|"] and re.search(r"\w[^\w\n]+\w", text) and not layout.players
    if not complete and (len({*readings.values()}) > 1 or nobody_joins):
        raise GameError(
            f"a cell such as {quoted(max(map(str, cells), key=len))} may be one player or more: "
            "say what stands between them with joined_by= ('' for nothing), or give players="
        )
    return [*signs, *sorted(readings, key=lambda sign: len(readings[sign])), *weak, "|"][0]


def _holds_lists(cells: list[Any]) -> bool:
    return any(hasattr(t, "__iter__") and not issubclass(t, str) for t in {*map(type, cells)})


def _listed(
    table: Table, cells: list[Any], split: Callable, labels: Callable, layout: Layout
) -> Members:
    """Read cells that `split` into pieces, whose `labels` are players, or None for nobody."""
    pieces: dict[Any, None] = {}
    for start in range(0, len(cells), _BATCH):
        pieces |= dict.fromkeys(chain.from_iterable(map(split, cells[start : start + _BATCH])))
        _require_few(len(pieces) // _SPELLINGS, layout)
    label_of = {p: x for p, x in zip(pieces, labels(pieces), strict=True) if x is not None}
    found = layout.players or Players(dict.fromkeys(label_of.values()))
    _require_few(len(found), layout)
    for piece, label in label_of.items():
        if label not in found:
            position = next(k for k, cell in enumerate(cells) if piece in split(cell))
            raise UnknownPlayerError(f"{table.where(position)}: {unknown_player(label, found)}")
    bit_of = dict.fromkeys(pieces, 0) | {p: 1 << found.position(x) for p, x in label_of.items()}
    masks = _no_masks(len(cells), found)
    for position, cell in enumerate(cells):
        bits = list(map(bit_of.__getitem__, split(cell)))
        masks[position] = mask = sum(bits)
        if mask.bit_count() != len(bits) - bits.count(0):
            raise GameError(f"{table.where(position)} lists a player twice")
    if layout.players or (ordered := _in_natural_order(found, masks)) == found:
        return found, masks
    return _listed(table, cells, split, labels, replace(layout, players=ordered))


def _no_masks(count: int, players: Players) -> Ints:
    return np.zeros(count, dtype=np.int64 if len(players) < 64 else object)


def _in_natural_order(players: Players, masks: Ints) -> Players:
    """Put players in the order of their own rows. Numbers are sorted unless those rows lead."""
    alone = np.bitwise_count(masks) == 1
    order = [mask.bit_length() - 1 for mask in dict.fromkeys(masks[alone].tolist())]
    leading = len(order) == len(players) and alone[: len(order)].all()
    if not leading and all(isinstance(player, int) for player in players):
        order = np.argsort(np.array(players)).tolist()
    return players if len(order) < len(players) else Players(players[i] for i in order)


def _require_few(players: int, layout: Layout) -> None:
    if players > MAX_TABLE_PLAYERS and not layout.missing:
        raise TooLargeError(
            f"a table holds at most {MAX_TABLE_PLAYERS} players, and these are more: say "
            'missing="infeasible" if only the listed coalitions can form, or give what stands '
            "between the members with joined_by=. Names run together have one character"
        )


def _bitmasks(table: Table, texts: list[str], players: Players | None) -> Members:
    limit = 1 << min(len(players or range(MAX_TABLE_PLAYERS)), MAX_TABLE_PLAYERS)
    for position, text in enumerate(texts):
        if not re.fullmatch(r"(0|[1-9]\d{0,9}) *", text) or int(text) >= limit:
            raise GameError(f"{table.where(position)}: {quoted(text)} is no bitmask below {limit}")
    masks = list(map(int, texts))
    return Players(players or max(masks).bit_length()), np.array(masks)


def _marked(table: Table, columns: list[str], layout: Layout) -> Members:
    _require_few(len(columns), layout)
    headings = [table.headings[column] for column in columns]
    numbered = layout.players or len(columns)
    labels = Players(labels_for(headings, layout.players) if any(headings) else numbered)
    if len(labels) != len(columns) or any(map(ERROR.match, headings)):
        raise GameError(f"the columns of 0 and 1, {columns}, do not match the players")
    players, masks = layout.players or labels, _no_masks(len(table.rows), labels)
    for label, column in zip(labels, columns, strict=True):
        cells = table.columns[column]
        cells = np.fromiter(map(str, cells), object) if cells.dtype == object else cells
        spellings = set(cells.tolist())
        inside = {cell for cell in spellings if IN.fullmatch(str(cell).strip())}
        outside = {cell for cell in spellings if OUT.fullmatch(str(cell).strip())} or {"", " "}
        if unreadable := spellings - inside - outside:
            position = next(k for k, cell in enumerate(cells) if cell in unreadable)
            raise GameError(
                f"{table.where(position)}: {quoted(cells[position])} in column {quoted(column)} is "
                "neither 0 nor 1: mend it, or if the column is no player, name it with ignore="
            )
        masks[np.isin(cells, [*inside])] |= 1 << players.position(label)
    return players, masks
