"""What the families share: data that serves both float and exact arithmetic."""

from collections import Counter
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints, read_only
from ...base.errors import GameError
from ...base.numbers import as_fractions, common_denominator, split_exact
from ...model.allocation import Allocation
from ...model.coalitions import Player, aligned
from ...model.game import Game
from ...model.players import labelled
from ...model.table import players_in

_EXACT_IN_FLOATS = 2**51  # integers below this in total can be added and subtracted unrounded
_MAX_DECIMALS = 9


class Amounts:
    """The numbers that define a game, as floats and as exact fractions.

    `what` names them in an error, or names one given its flat position.

    Examples
    --------
    >>> Amounts([0.1, 0.25], "costs").scaled
    (array([10., 25.]), 100)
    """

    def __init__(
        self, numbers: Any, what: str | Callable[[int], str], *, signed: bool = False
    ) -> None:
        self.floats, originals = split_exact(numbers, what)
        self.given = read_only(self.floats if originals is None else originals)
        if not signed and (self.floats < 0).any():
            k = int(np.argmax(self.floats < 0))
            name = what(k) if callable(what) else f"entry {k} of {what}"
            raise GameError(f"{name} is {self.floats.item(k):g}, and must not be negative")

    def values(self, exact: bool) -> Array:
        """Return a copy, of fractions or of floats."""
        return as_fractions(self.given) if exact else self.floats.copy()

    def ranks(self) -> Ints:
        """Return the rank of each amount among the distinct ones, comparing them exactly."""
        values = self.values(exact=self.given is not self.floats)
        return np.unique(values, return_inverse=True)[1]

    @cached_property
    def scaled(self) -> tuple[Floats, int]:
        """Floats over a denominator: whole ones for decimal data, so that no sum is rounded."""
        for decimals in range(_MAX_DECIMALS + 1):
            whole = np.rint(self.floats * 10**decimals)
            if np.abs(whole).sum() >= _EXACT_IN_FLOATS:
                break
            if np.array_equal(whole / 10**decimals, self.floats):
                return whole, 10**decimals
        return self.floats.copy(), 1

    @cached_property
    def whole(self) -> tuple[Array, int]:
        """Exact numerators over a denominator: floats if no sum is rounded, else Python ints."""
        numerators, denominator = common_denominator(self.values(exact=True))
        small = np.abs(numerators).sum() < _EXACT_IN_FLOATS
        return numerators.astype(np.float64) if small else numerators, denominator


class Family(Game):
    """A game whose worths scale with its amounts, so that one routine serves floats and ints."""

    _amounts: Amounts

    def _worths(self, coalitions: Bools, amounts: Array) -> Array:
        raise NotImplementedError

    def _table(self, amounts: Floats) -> Floats | None:
        return None

    def evaluate(self, coalitions: Bools) -> Floats:
        """Return the worths of a batch of coalitions."""
        amounts, denominator = self._amounts.scaled
        return self._worths(coalitions, amounts) / denominator

    def evaluate_exact(self, coalitions: Bools) -> list[Fraction]:
        """Return the worths of a batch of coalitions as fractions."""
        amounts, denominator = self._amounts.whole
        return [Fraction(int(worth), denominator) for worth in self._worths(coalitions, amounts)]

    @property
    def fills_table_fast(self) -> bool:
        """Whether the family has a recurrence for its table."""
        return super().fills_table_fast and type(self)._table is not Family._table

    def evaluate_all(self) -> Floats | None:
        """Return the whole table, if the family has a recurrence for it."""
        amounts, denominator = self._amounts.scaled
        table = self._table(amounts)
        return None if table is None else np.divide(table, denominator, out=table)

    def _allocation(self, whole: Array, method: str, exact: bool) -> Allocation:
        """Wrap payoffs that were computed from `_numerators`."""
        denominator = self._numerators(exact)[1]
        if exact:
            whole = np.array([Fraction(int(payoff)) for payoff in whole])
        return Allocation(self.players, whole / denominator, method)

    def _numerators(self, exact: bool) -> tuple[Array, int]:
        return self._amounts.whole if exact else self._amounts.scaled


def one_each(
    numbers: Any, players: int | Iterable[Player] | None, noun: str
) -> tuple[tuple[Player, ...], Amounts]:
    """Read one non-negative number per player from a sequence, mapping or Series."""
    labels, listed = labelled(numbers, players)
    return labels, Amounts(listed, lambda i: f"the {noun} of player {labels[i]!r}")


def by_label(rows: list[Any], labels: Any, what: str) -> list[Any]:
    """Put each mapping or Series in the order of `labels`, or else in that of the first one."""
    ordered = []
    for row in rows:
        if hasattr(row, "items"):
            labels = row.keys() if labels is None else labels
            if Counter(row.keys()) != Counter(set(labels)) or len(row) != len(labels):
                raise GameError(
                    f"the {what} are labelled {list(row.keys())}, not {list(labels)}: "
                    "use the same labels throughout, once each"
                )
            row = aligned(row, list(labels))
        ordered.append(row)
    return ordered


def players_named(coalitions: list[Any]) -> list[Player]:
    """List the labels in some coalitions as `Game.from_dict` does, refusing text like "AB"."""
    if coalitions and all(isinstance(text, str) and len(text) > 1 for text in coalitions):
        raise GameError(
            f"{coalitions[0]!r} could be a player or a coalition: "
            "write coalitions as tuples, or pass players="
        )
    try:
        return players_in(coalitions)
    except TypeError:
        raise GameError("each coalition must be a flat collection of hashable labels") from None


def in_slices(job: Callable[[Bools], Array], coalitions: Bools, work_each: int) -> Array:
    """Run a kernel on a few coalitions at a time, so that Ctrl-C works."""
    height = max(10**8 // max(work_each, 1), 1)
    starts = range(0, len(coalitions), height)
    return np.concatenate([job(np.array(coalitions[k : k + height], order="C")) for k in starts])
