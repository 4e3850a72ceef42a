"""Coalitions as collections of labels, numbers given by label, and the orders of a vector."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from itertools import compress
from typing import Any, Literal, get_args

import numpy as np

from ..base.arrays import Bools, Ints, require_table
from ..base.checks import require_choice
from ..base.errors import GameError, UnknownPlayerError

Player = Hashable
Coalition = frozenset[Any]
CoalitionLike = Iterable[Player] | Player  # some labels, or one
Order = Literal["bitmask", "size", "dictionary"]

ORDERS = get_args(Order)


def in_order(labels: Iterable[Player]) -> list[Player]:
    """List labels as given, or sorted if they are a set, whose own order varies between runs."""
    if isinstance(labels, (set, frozenset)):
        return sorted(labels, key=lambda p: (0, p, "") if isinstance(p, int) else (1, 0, str(p)))
    return list(labels)


def is_missing(label: Any) -> bool:
    """Say whether a label is None, blank, NaN or another of pandas' missing values."""
    try:
        return label is None or bool(label != label or label == "")
    except TypeError:  # pandas.NA has no truth value
        return True


def items_of(numbers: Any) -> list[tuple[Any, Any]]:
    """List the items of a mapping or Series. pandas would turn a float32 0.3 into 0.30000001."""
    if getattr(numbers, "dtype", None) in (np.float16, np.float32):
        return list(zip(numbers.index, numbers.to_numpy(), strict=True))
    return list(numbers.items())


def aligned(numbers: Any, players: Sequence[Player]) -> list[Any]:
    """List one number per player, in player order. Mappings and Series are read by label."""
    require_one_column(numbers)
    if not hasattr(numbers, "items"):
        listed = as_list(numbers)
        if len(listed) != len(players):
            raise GameError(f"expected {len(players)} numbers, one a player, not {len(listed)}")
        return listed
    by_label: Mapping[Player, Any] = dict(items_of(numbers))
    if len(by_label) < len(numbers):
        raise GameError("a player's label is listed twice")
    if unknown := set(by_label) - set(players):
        raise unknown_player(in_order(unknown)[0], players)
    if missing := set(players) - set(by_label):
        raise GameError(f"no number is given for player {in_order(missing)[0]!r}")
    return [by_label[label] for label in players]


def require_one_column(numbers: Any) -> None:
    """Refuse a data frame where one number per player is expected."""
    if hasattr(type(numbers), "columns"):
        raise GameError(
            "expected one number a player, not a data frame: pass one column, "
            "as in frame.set_index('name')['weight']"
        )


def as_list(numbers: Any) -> list[Any]:
    """Return a flat sequence of numbers as a list."""
    if isinstance(numbers, np.ndarray) and numbers.ndim == 1 and numbers.dtype in (float, int):
        return numbers.tolist()
    if isinstance(numbers, str | Set) or not np.iterable(numbers):
        raise GameError(f"expected a sequence, mapping or Series of numbers, not {numbers!r}")
    listed = list(numbers)
    if not are_single(listed):
        raise GameError("expected one number a player, not nested sequences")
    return listed


def are_single(numbers: list[Any]) -> bool:
    """Say whether every entry is one number, or text, and not itself a collection."""
    one_of_each = dict(zip(map(type, numbers), numbers, strict=True)).values()
    return not any(np.iterable(number) and not isinstance(number, str) for number in one_of_each)


def unknown_player(label: Any, players: Sequence[Player]) -> GameError:
    """Return the error for a label that is not among `players`."""
    shown = ", ".join(map(repr, players[:10])) + (", ..." if len(players) > 10 else "")
    return UnknownPlayerError(f"unknown player {label!r}: the players are {shown}")


def show_coalition(members: Iterable[Player]) -> str:
    """Write a coalition for a message or a table.

    Examples
    --------
    >>> show_coalition(frozenset("BA"))
    '{A, B}'
    """
    return "{" + ", ".join(map(str, in_order(members))) + "}"


def labels_of(rows: Bools, players: Sequence[Player]) -> list[tuple[Player, ...]]:
    """Turn boolean rows into tuples of labels.

    Examples
    --------
    >>> labels_of(np.array([[True, False, False], [False, True, True]]), "ABC")
    [('A',), ('B', 'C')]
    """
    if len(rows) < 64 or len(players) > 32:
        return [tuple(compress(players, row)) for row in rows.tolist()]
    # Joining ready-made tuples, eight players at a time, is several times faster.
    octets, parts = np.packbits(rows, axis=1, bitorder="little"), []
    for start in range(0, len(players), 8):
        subsets: list[tuple[Player, ...]] = [()]
        for player in players[start : start + 8]:
            subsets += [(*subset, player) for subset in subsets]
        parts.append(np.fromiter(subsets, object, len(subsets)).take(octets[:, start // 8]))
    return sum(parts[1:], parts[0]).tolist()


def masks_in_order(n: int, order: Order) -> Ints:
    """Return the bitmask at each position of a vector, the empty coalition first.

    Examples
    --------
    >>> masks_in_order(3, "size")
    array([0, 1, 2, 4, 3, 5, 6, 7])
    """
    require_choice("order", order, ORDERS)
    require_table(n, bytes_each=32)
    if order == "bitmask":
        return np.arange(1 << n)
    masks = np.zeros(1, dtype=np.int64)
    for i in reversed(range(n)):
        masks = np.concatenate([masks[:1], masks | 1 << i, masks[1:]])
    if order == "size":
        return masks[np.argsort(np.bitwise_count(masks), kind="stable")]
    return masks
