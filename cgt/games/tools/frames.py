"""Reading the data of a game from frames and arrays, matched by label."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array, Floats, read_only
from ...base.errors import GameError
from ...base.numbers import as_array, as_floats
from ...model.coalitions import Player, in_order, is_missing
from ...model.players import Players
from .family import Amounts


class Observations(NamedTuple):
    """A matrix of numbers, with the labels of its rows and columns if it came as a frame."""

    numbers: Floats
    index: Any
    columns: list[Player] | None
    precision: Floats  # the relative rounding error of each column's type


def is_frame(data: Any) -> bool:
    """Say whether `data` is a data frame, without importing pandas."""
    return hasattr(type(data), "columns")


def is_number(cell: Any) -> bool:
    """Say whether `float` takes a cell."""
    with suppress(TypeError, ValueError):
        return float(cell) is not None
    return False


def column_of(frame: Any, heading: Any, option: str) -> Any:
    """Return the one column of a frame that an option names."""
    headings = list(frame.columns)
    if not isinstance(heading, Hashable):
        raise GameError(f"{option}= takes the heading of a column, not a {type(heading).__name__}")
    if headings.count(heading) != 1:
        raise GameError(
            f"the frame needs exactly one column {heading!r}, and has {headings[:20]}: "
            f"name the right one with {option}="
        )
    return frame[heading]


def observations(data: Any, name: str) -> Observations:
    """Copy a frame or matrix that has a row for each observation. A vector is one column."""
    data = data.to_frame() if hasattr(data, "to_frame") else data
    index, columns = (data.index, list(data.columns)) if is_frame(data) else (None, None)
    array = as_array(data)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or not array.size:
        raise GameError(
            f"{name} must be a frame or a dense matrix with a row for each observation, not a "
            f"{type(data).__name__} of shape {array.shape}"
        )

    def place(position: int) -> str:
        row, column = divmod(position, array.shape[1])
        if is_frame(data):
            row, column = data.index[row], data.columns[column]
        return f"row {row}, column {column!r},"

    types = list(data.dtypes) if is_frame(data) else [array.dtype] * array.shape[1]
    precision = np.array(
        [np.finfo("f4" if str(t).lower() == "float32" else "f8").eps for t in types], float
    )
    if array.dtype.kind in "fO":  # as_floats would take these one entry at a time
        with suppress(TypeError, ValueError, OverflowError):
            array = array.astype(np.float64, copy=False)
    try:
        numbers = as_floats(array, lambda k: f"the entry of {name} in {place(k)}")
    except GameError:
        _refuse_gaps_and_text(array, lambda k: f"{name} in {place(k)}")
        raise
    return Observations(read_only(numbers), index, columns, precision)


def _refuse_gaps_and_text(array: Array, place: Callable[[int], str]) -> None:
    for k, cell in enumerate(array.ravel().tolist()):
        if is_missing(cell):
            raise GameError(
                f"the value of {place(k)} is missing: fill it in, or drop such rows with "
                "frame.dropna()"
            ) from None
        if isinstance(cell, str) and not is_number(cell):
            raise GameError(
                f"the entry of {place(k)} is {cell!r}, which is text: drop that column, or turn "
                "its categories into columns of 0 and 1 with pandas.get_dummies"
            ) from None


def by_row(values: Any, name: str, rows: Observations) -> Any:
    """Return one value for each observation. Beside a frame, a Series is matched by its index."""
    index = rows.index
    if index is not None and hasattr(values, "reindex") and not values.index.equals(index):
        odd = in_order(set(index) ^ set(values.index))
        if len(odd) or not (values.index.is_unique and index.is_unique):
            why = f"only one of them has row {odd[0]}" if len(odd) else "labels are repeated"
            raise GameError(
                f"{name} cannot be matched with its frame by label, since {why}: "
                f"to match by position, pass {name}.to_numpy()"
            )
        values = values.reindex(index)
    array = as_array(values)
    if array.shape not in ((len(rows.numbers),), (len(rows.numbers), 1)):
        raise GameError(
            f"{name} needs one value for each of {len(rows.numbers)} rows, "
            f"not the shape {array.shape}"
        )
    return array.ravel()


def square_matrix(matrix: Any, name: str) -> tuple[list[Any], Amounts]:
    """Return the labels and entries of a square matrix, in the order of a frame's rows."""
    labels = None
    if is_frame(matrix):
        labels = list(matrix.index)
        if len(labels) != len(matrix.columns) or set(labels) != set(matrix.columns):
            raise GameError(f"{name} needs the same labels on its rows and columns")
        matrix = matrix.loc[:, list(Players(labels))]
    array = as_array(matrix)
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise GameError(
            f"{name} must be a square matrix or frame, not a {type(matrix).__name__} "
            f"of shape {array.shape}"
        )
    named = labels or list(range(len(array)))

    def entry(position: int) -> str:
        row, column = divmod(position, len(named))
        return f"the entry of {name} for {named[row]!r} and {named[column]!r}"

    return named, Amounts(array, entry, signed=True)


def require_root(root: Any, option: str, nodes: list[Any]) -> None:
    """Refuse a source or depot that is not among the nodes."""
    if root not in nodes:
        raise GameError(f"the {option} {root!r} is not a node: name one with {option}=")


def new_labels(players: int | Iterable[Player], own: list[Any]) -> Players:
    """Read labels that replace the data's own in order. Refuse its own labels in another order."""
    labels = Players(players)
    are_row_numbers = set(own) <= set(range(len(own) + 1)) and own == sorted(own)
    if set(labels) == set(own) and list(labels) != own and not are_row_numbers:
        raise GameError(
            "players= renames the players in the data's order, and these are the data's own labels "
            "in another order: leave players= out, or reorder the data"
        )
    return labels


def rooted_matrix(
    matrix: Any,
    root: Any,
    option: str,
    players: Iterable[Player] | None,
    nodes: list[Any] | None = None,
) -> tuple[Players, Amounts]:
    """Return the players, and the costs between all nodes with the source or depot first."""
    labels, costs = square_matrix(matrix, "the cost matrix")
    nodes = nodes or labels
    require_root(root, option, nodes)
    order = sorted(range(len(nodes)), key=lambda k: nodes[k] != root)
    own = [nodes[k] for k in order[1:]]
    others = Players(own) if players is None else new_labels(players, own)
    if len(others) != len(nodes) - 1:
        raise GameError(f"{len(nodes)} nodes make {len(nodes) - 1} players, not {len(others)}")

    def link(position: int) -> str:
        start, end = divmod(position, len(order))
        return f"the cost from {nodes[order[start]]!r} to {nodes[order[end]]!r}"

    return others, Amounts(costs.given[np.ix_(order, order)], link)
