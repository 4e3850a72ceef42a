"""An answer as a table, JSON, CSV or a picture."""

import csv
import io
import json
import math
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..base.errors import GameError
from ..base.files import replace_atomically
from ..base.tolerances import DISPLAY_NOISE
from ..model.coalitions import Player
from ..model.text import plain, show_number

_DIGITS = 6
_PICTURES = (".png", ".pdf", ".svg", ".eps", ".jpg")


@dataclass
class Answer:
    """What the command found: a number for each player in each column, and other facts."""

    source: str  # how the file was read
    title: str
    players: Sequence[Player]
    record: dict[str, Any]  # for JSON
    columns: dict[str, list[Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # under the table
    constants: dict[str, Any] = field(default_factory=dict)  # the same facts, for CSV


def check_destinations(options: Namespace) -> None:
    """Refuse, before any work, a picture of no known type or a file that is needed twice."""
    if options.plot is not None and Path(options.plot).suffix.lower() not in _PICTURES:
        raise GameError(f"cannot draw {options.plot}: its name must end in {', '.join(_PICTURES)}")
    if options.output is not None and Path(options.output).suffix.lower() in (".xlsx", ".xls"):
        raise GameError(f"cannot write {options.output}: write .csv, which spreadsheets open")
    if (page := getattr(options, "report", None)) is not None:
        from ..reporting.page import require_page

        require_page(page)
    paths = [os.path.realpath(p) for p in (options.file, options.output, options.plot, page) if p]
    if len(set(paths)) < len(paths):
        raise GameError("the input, --output, --plot and --report must be different files")


def deliver(answer: Answer, options: Namespace) -> None:
    """Print the answer, or write it to the file asked for."""
    chosen = options.format or Path(options.output or "").suffix.lower()[1:]
    text = {"json": _as_json, "csv": _as_csv}.get(chosen, _as_table)(answer)
    if options.output is None:
        encoding = sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), end="", flush=True)
    else:
        # Without the byte-order mark, Excel garbles accents.
        encoding = "utf-8-sig" if chosen == "csv" and not text.isascii() else "utf-8"
        with replace_atomically(options.output) as temporary:
            temporary.write_text(text, encoding=encoding, errors="backslashreplace")
    if options.output is not None or chosen in ("json", "csv"):
        print(answer.source, file=sys.stderr)


@contextmanager
def picture(path: str, panels: int, height: float = 5) -> Iterator[Any]:
    """Yield a row of axes, and save them when the block ends."""
    from matplotlib.figure import Figure

    figure = Figure((6.4 * panels, height), layout="constrained")
    yield figure.subplots(1, panels, squeeze=False)[0]
    with replace_atomically(path) as temporary:
        figure.savefig(temporary, dpi=150)


def _as_json(answer: Answer) -> str:
    return json.dumps(plain({"players": answer.players, **answer.record})) + "\n"


def _as_csv(answer: Answer) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["player", *answer.columns, *answer.constants])
    for player, *numbers in zip(answer.players, *answer.columns.values(), strict=True):
        is_formula = isinstance(player, str) and player.lstrip().startswith(tuple("=+-@"))
        writer.writerow(
            [f"'{player}" if is_formula else player, *numbers, *answer.constants.values()]
        )
    return text.getvalue()


def _as_table(answer: Answer) -> str:
    names = ["player", *(p if p.isprintable() else repr(p) for p in map(str, answer.players))]
    columns = [[name, *_aligned(numbers)] for name, numbers in answer.columns.items()]
    columns = [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in columns]
    width = max(map(len, names))
    rows = ["  ".join(row) for row in zip([n.ljust(width) for n in names], *columns, strict=True)]
    parts = [
        f"{answer.title}\n{answer.source}",
        "\n".join(rows) if columns else "",
        "\n".join(answer.notes),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _aligned(numbers: list[Any]) -> list[str]:
    """Write a column's floats with one number of decimals, where that suits their size."""
    largest = max(map(abs, numbers))
    if not isinstance(numbers[0], float) or not 1e-4 < largest < 1e15:
        return [show_number(number) for number in numbers]
    decimals = max(2, _DIGITS - 1 - math.floor(math.log10(largest)))
    # A small share beside a large one must not read as nothing, unless it is only rounding.
    hidden = any(DISPLAY_NOISE * largest < abs(number) < 10.0**-decimals for number in numbers)
    return [show_number(number) if hidden else f"{number:z.{decimals}f}" for number in numbers]
