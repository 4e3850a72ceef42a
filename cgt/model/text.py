"""Numbers, tables and results as text and as plain data."""

import dataclasses
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from .coalitions import in_order, show_coalition

_MAX_ROWS = 60
_MAX_ITEMS = 12
_SIMPLE = 10**4  # the largest denominator


def show_number(number: Any) -> str:
    """Write a float to ten significant digits, and anything else in full.

    Examples
    --------
    >>> from fractions import Fraction
    >>> show_number(0.1 + 0.2), show_number(Fraction(8, 3))
    ('0.3', '8/3')
    """
    return f"{number + 0.0:.10g}" if isinstance(number, float) else str(number)


def show_fraction(number: Any) -> str:
    """Write a float as the simple fraction that it stands for, if there is one.

    Examples
    --------
    >>> show_fraction(1 - 2 / 3), show_fraction(2**0.5)
    ('1/3', '1.414213562')
    """
    simple = Fraction(number).limit_denominator(_SIMPLE) if isinstance(number, float) else number
    is_simple = simple is number or abs(simple - number) <= 1e-13 * max(abs(number), 1e-2)
    return show_number(simple if is_simple else number)


def show(value: Any) -> str:
    """Write a result's field on one line.

    Examples
    --------
    >>> show({frozenset("AB"): 0.5})
    '{A, B}: 0.5'
    """
    if isinstance(value, set | frozenset):
        return show_coalition(value)
    if isinstance(value, Mapping):
        parts = [f"{show(key)}: {show(item)}" for key, item in value.items()]
    elif isinstance(value, tuple | list | np.ndarray):
        nested = tuple | list | np.ndarray
        parts = [f"({show(item)})" if isinstance(item, nested) else show(item) for item in value]
    else:
        return show_number(value)
    return ", ".join(parts[:_MAX_ITEMS]) + (", ..." if len(parts) > _MAX_ITEMS else "")


def text_table(labels: Sequence[Any], columns: Mapping[str, Any]) -> str:
    """Lay out columns of numbers beside their row labels, leaving out the middle of a long one."""
    n, half = len(labels), _MAX_ROWS // 2
    shown = range(n) if n <= _MAX_ROWS else [*range(half), *range(n - half, n)]
    rows = [[str(labels[i]), *(show_number(c[i]) for c in columns.values())] for i in shown]
    if n > _MAX_ROWS:
        rows.insert(half, ["..."] * len(rows[0]))
    if any(columns):
        rows.insert(0, ["", *columns])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )


def html_table(frame: Any) -> str:
    """Lay out a data frame of numbers as HTML, in which its labels stay text."""
    return frame.map(show_number).to_html(max_rows=_MAX_ROWS, index_names=False, border=0)


def plain(value: Any) -> Any:
    """Turn a result into the lists, dicts, numbers and text that JSON holds.

    Examples
    --------
    >>> from fractions import Fraction
    >>> plain({frozenset("AB"): Fraction(1, 2)})
    [[['A', 'B'], '1/2']]
    """
    if hasattr(value, "as_record"):
        return plain(value.as_record())
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        if all(isinstance(key, str) for key in value):
            return {key: plain(item) for key, item in value.items()}
        return plain(list(value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in in_order(value)]
    if dataclasses.is_dataclass(value):
        return plain(public_fields(value))
    return value if isinstance(value, int | float | str | None) else str(value)


def public_fields(result: Any) -> dict[str, Any]:
    """Return the fields of a dataclass that its repr shows."""
    return {f.name: getattr(result, f.name) for f in dataclasses.fields(result) if f.repr}
