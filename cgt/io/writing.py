"""Writing games so that they read back exactly."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import Any

from ..base.arrays import require_table
from ..base.errors import GameError, TooLargeError
from ..base.files import as_path, replace_atomically
from ..games.tools.recipes import encoded
from ..model.capabilities import ask
from ..model.entries import written_entries
from ..model.game import Game, require_game
from ..transforms.limitation import limit_coalitions
from .documents import FORMAT, decoded
from .members import INTEGER
from .sources import FilePath
from .table import text_of

_DIGITS_IN_A_SHEET = 15
_PLAIN = re.compile(r"\w+([ .'-]\w+)*")


def write_game(game: Game, path: FilePath) -> None:
    """Write a game so that `read_game` gives back its exact worths, its labels and its kind.

    A ``.csv``, ``.tsv`` or ``.xlsx`` file gets a row for each coalition. A ``.json`` file keeps a
    game from `cgt.games` as its few parameters. If the write fails, the old file is still there.
    A table of a listed game has only its coalitions: read it with ``missing="infeasible"``.

    Examples
    --------
    >>> import tempfile, cgt
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_game(cgt.games.airport([6, 12]), f"{folder}/game.csv")
    ...     cgt.read_game(f"{folder}/game.csv")([0, 1])
    12.0
    """
    require_game(game)
    writers = dict.fromkeys([".csv", ".tsv"], _write_text)
    writers |= {".xlsx": _write_sheet, ".json": _write_json}
    write = writers.get(as_path(path).suffix.lower())
    if write is None:
        raise GameError(f"cannot write {path}: its name must end in {', '.join(writers)}")
    if not game.capabilities.recipe and ask(game.capabilities.listed):
        game = limit_coalitions(game)  # such as the savings of a listed game
    with replace_atomically(path) as temporary:
        write(game, temporary)


def _write_text(game: Game, path: Path) -> None:
    # Without the byte-order mark, Excel garbles accents.
    encoding = "utf-8" if str(game.players).isascii() else "utf-8-sig"
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(_rows(game))


def _write_sheet(game: Game, path: Path) -> None:
    from openpyxl import Workbook

    listing = ask(game.capabilities.listed)
    if (len(listing.coalitions) if listing else 2**game.n - 1) >= 2**20:
        raise TooLargeError("a worksheet holds the coalitions of up to 20 players: write .csv")
    rows = list(_rows(game))
    book = Workbook(write_only=True)
    sheet = book.create_sheet("game")
    for coalition, worth in rows:
        fits = not isinstance(worth, str) and len(str(worth)) <= _DIGITS_IN_A_SHEET
        sheet.append([coalition, worth if fits else str(worth)])
    book.save(path)


def _rows(game: Game) -> Iterator[tuple[str, Any]]:
    """Yield the headings and the coalitions. Braces keep a name like =1+1 from being a formula."""
    numbered = any(isinstance(player, int) for player in game.players)
    names = [_written_name(player, numbered) for player in game.players]
    yield "coalition", "cost" if game.kind == "cost" else "value"
    for row, worth in written_entries(game):
        yield "{" + "|".join(compress(names, row)) + "}", worth


def _written_name(label: Any, among_numbers: bool) -> str:
    """Return a name that reads back as exactly this label, in quotes if it must be."""
    if type(label) is int:
        return str(label)
    if type(label) is not str:
        raise GameError(f"a table's labels are text or integers, not {label!r}: write .json")
    plain = _PLAIN.fullmatch(label) and label == text_of(label) and not INTEGER.fullmatch(label)
    if plain and not among_numbers:
        return label
    text = json.dumps(label, ensure_ascii=not label.isprintable())
    return re.sub(r"[][(){}|#]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _write_json(game: Game, path: Path) -> None:
    try:
        rebuilt = decoded(body := encoded(game))
    except GameError:  # it has no recipe that JSON can hold
        rebuilt = None
    if type(rebuilt) is not type(game) or rebuilt.players != game.players:
        require_table(game.n, bytes_each=96, advice="Only the families of cgt.games are compact.")
        body = {"players": encoded(list(game.players)), "kind": game.kind, "order": "bitmask"}
        body["values"] = [0, *(worth for _, worth in written_entries(game, "bitmask"))]
    lines = [f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in (FORMAT.header() | body).items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
