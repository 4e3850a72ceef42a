"""Games, allocations, results and data frames as LaTeX tables."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from ..base.checks import require_count
from ..base.errors import GameError
from .coalitions import Player, in_order, items_of
from .text import show_number

_ROWS_ON_A_PAGE = 40
# What pdfLaTeX prints with the T1 and TS1 encodings: European letters, punctuation and arrows.
_IN_T1 = re.compile(
    "[\0-\xb7\xb9-\u0125\u0128-\u0137\u0139-\u013e\u0141-\u0148\u014a-\u0165\u0168-\u017e"
    "\u0218-\u021b\u1e9e\u2010-\u2016\u2018-\u201a\u201c-\u201e\u2020-\u2022\u2026\u2030"
    "\u2039\u203a\u20ac\u2116\u2122\u2190-\u2193]*"
)
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # These would be read as an argument of the line break or rule before them, or join a ligature.
    | {sign: f"{{{sign}}}" for sign in "[*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
    }
)


def to_latex(table: Any, *, decimals: int | None = None) -> str:
    r"""Return a LaTeX table of a data frame, Series or mapping, or of a game or any result.

    Coalitions are written as sets and fractions as fractions. Names are escaped, so they print
    as they are. The first line is a comment that names the packages needed: ``booktabs``,
    ``longtable`` for more than 40 rows, and ``fontenc`` for accented letters. Letters that pdfLaTeX
    lacks get ``fontspec``, which needs XeLaTeX or LuaLaTeX, and a font that has them.

    Parameters
    ----------
    decimals
        How many decimal places floats get. By default they have up to ten significant digits.

    Examples
    --------
    >>> import cgt
    >>> game = cgt.Game.from_dict({"R&D": 1, "Sales": 0, ("R&D", "Sales"): 2})
    >>> print(to_latex(cgt.harsanyi_dividends(game)))
    % \usepackage{booktabs}
    \begin{tabular}{lr}
    \toprule
    coalition & value \\
    \midrule
    \{R\&D\} & $1$ \\
    \{Sales\} & $0$ \\
    \{R\&D, Sales\} & $1$ \\
    \bottomrule
    \end{tabular}
    """
    if hasattr(table, "iloc"):  # pandas has a to_latex of its own, which escapes nothing
        frame = table.to_frame(table.name or "value") if table.ndim == 1 else table
        columns = [(name, [cell for _, cell in items_of(column)]) for name, column in frame.items()]
        return latex_table(frame.index.name or "", frame.index, columns, decimals=decimals)
    if hasattr(table, "to_latex"):
        return str(table.to_latex(decimals=decimals))
    if isinstance(table, Mapping):
        corner = "coalition" if all(isinstance(key, Set) for key in table) else ""
        return latex_table(corner, table, [("value", table.values())], decimals=decimals)
    raise GameError(
        f"expected a game, a result, a data frame or a mapping, not {type(table).__name__}"
    )


def coalitions_table(
    coalitions: Iterable[Iterable[Player]], worths: Iterable[Any], symbol: str, decimals: int | None
) -> str:
    """Lay out a characteristic function, with each coalition's members in the order given."""
    _require_decimals(decimals)
    rows = [[_set(S), _cell(worth, decimals)] for S, worth in zip(coalitions, worths, strict=True)]
    return _tabular([["$S$", f"${symbol}(S)$"], *rows], [])


def latex_table(
    corner: str,
    labels: Iterable[Player],
    columns: Iterable[tuple[Any, Iterable[Any]]],
    fields: Mapping[str, Any] | None = None,
    *,
    decimals: int | None,
) -> str:
    """Lay out named columns beside their row labels, with a result's other `fields` below."""
    _require_decimals(decimals)
    cells = [[_name(name), *(_cell(x, decimals) for x in column)] for name, column in columns]
    rows = list(zip(map(_name, [corner, *labels]), *cells, strict=True)) if cells else []
    notes = [
        ("" if k else _name(name), line)
        for name, value in (fields or {}).items()
        if value is not None
        for k, line in enumerate(_lines(value, decimals))
    ]
    return _tabular(rows, notes)


def _require_decimals(decimals: int | None) -> None:
    if decimals is not None:
        require_count("decimals", decimals, least=0)


def _tabular(rows: Sequence[Sequence[str]], notes: list[tuple[str, str]]) -> str:
    """Join rows of cells, the headings first, and below them notes that span the columns."""
    span = len(rows[0]) - 1 if rows else 1
    long = len(rows[1:]) + len(notes) > _ROWS_ON_A_PAGE
    lines = [" & ".join(row) + r" \\" for row in rows]
    if rows:
        lines.insert(1, r"\midrule" + r" \endhead" * long)
        lines += [r"\midrule"] * bool(notes)
    lines += [rf"{name} & \multicolumn{{{span}}}{{l}}{{{text}}} \\" for name, text in notes]
    environment = "longtable" if long else "tabular"
    return "\n".join(
        [
            rf"% \usepackage{{booktabs{', longtable' * long}}}{_fonts_for(''.join(lines))}",
            rf"\begin{{{environment}}}{{l{'r' * span}}}",
            r"\toprule",
            *lines,
            r"\bottomrule",
            rf"\end{{{environment}}}",
        ]
    )


def _fonts_for(text: str) -> str:
    """Name the package without which some letter of a text would not compile."""
    if text.isascii():
        return ""
    if _IN_T1.fullmatch(text):
        return r" \usepackage[T1]{fontenc}"
    return r" \usepackage{fontspec} % for XeLaTeX or LuaLaTeX; \setmainfont must have these letters"


def _set(members: Iterable[Player]) -> str:
    names = [_name(member) for member in in_order(members)]
    return rf"\{{{', '.join(names)}\}}" if names else r"$\emptyset$"


def _name(label: Any) -> str:
    """Write a label as text, and a coalition as a set of labels."""
    if isinstance(label, Set):
        return _set(label)
    text = "".join(sign if sign.isprintable() else " " for sign in str(label))
    return unicodedata.normalize("NFC", text).translate(_ESCAPES).replace("--", "-{}-{}")


def _number(number: Any, decimals: int | None) -> str:
    if isinstance(number, Fraction) and number.denominator > 1:
        return rf"{'-' * (number < 0)}\frac{{{abs(number.numerator)}}}{{{number.denominator}}}"
    if isinstance(number, float) and not math.isfinite(number):
        return r"\mathrm{NaN}" if math.isnan(number) else "-" * (number < 0) + r"\infty"
    if isinstance(number, float) and decimals is not None:
        return f"{number:z.{decimals}f}"
    digits, _, power = show_number(number).partition("e")
    return rf"{digits} \times 10^{{{int(power)}}}" if power else digits


def _cell(value: Any, decimals: int | None) -> str:
    """Write any value on one line."""
    value = _unwrapped(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Real):
        return f"${_number(value, decimals)}$"
    if isinstance(value, Mapping):
        return ", ".join(_lines(value, decimals))
    if isinstance(value, list | tuple):
        return f"({', '.join(_cell(item, decimals) for item in value)})"
    return _name(value)


def _lines(value: Any, decimals: int | None) -> list[str]:
    """Write a field, with a line for each entry of a mapping or row of a matrix."""
    value = _unwrapped(value)
    if isinstance(value, Mapping):
        return [f"{_name(key)}: {_cell(item, decimals)}" for key, item in value.items()]
    if isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple):
        return [_cell(row, decimals) for row in value]
    return [_cell(value, decimals)]


def _unwrapped(value: Any) -> Any:
    if isinstance(value, np.floating):
        return float(str(value))  # a float32 0.3 would widen to 0.3000000119
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if hasattr(value, "items"):
        return dict(value.items())
    return value.as_record() if hasattr(value, "as_record") else value
