"""Games of a few player types, where a worth depends only on how many of each type join."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints
from ..base.bitmasks import subset_sums
from ..base.deadline import Deadline
from ..base.errors import GameError, TooLargeError
from ..engine.partitions.blocks import Partition
from ..model.capabilities import Capabilities
from ..model.coalitions import Player
from ..model.game import Kind
from ..model.players import labelled
from .oracle_tools import largest, marks_outside
from .tools.family import Amounts, Family

MAX_PROFILES = 2**22


class FewTypesGame(Family):
    """The game that `few_types` builds."""

    def __init__(
        self,
        counts: Any,
        worth: Callable[..., Any] | Any,
        *,
        players: Iterable[Player] | None = None,
        kind: Kind = "profit",
    ) -> None:
        names, listed = labelled(counts)
        if not all(isinstance(count, Integral) and int(count) > 0 for count in listed):
            raise GameError(f"each type needs a positive whole number of players, not {listed}")
        self._counts = tuple(map(int, listed))
        shape = tuple(count + 1 for count in self._counts)
        require_profiles(shape)
        if players is None and hasattr(counts, "items"):
            players = [(name, k) for name, count in counts.items() for k in range(count)]
        super().__init__(sum(self._counts) if players is None else players, kind=kind)
        if self.n != sum(self._counts):
            raise GameError(f"the types have {sum(self._counts)} players, not {self.n}")
        if callable(worth):
            profiles = product(*map(range, shape))
            worth = np.fromiter((worth(*k) if any(k) else 0 for k in profiles), dtype=object)
            worth = worth.reshape(shape).tolist()
        self._amounts = Amounts(worth, lambda k: _profile_name(k, shape), signed=True)
        if self._amounts.floats.shape != shape:
            raise GameError(
                f"expected one worth for each count of the types {names}, in the shape {shape}, "
                f"not {self._amounts.floats.shape}"
            )
        if self._amounts.floats.item(0):
            raise GameError("the empty coalition must be worth 0: subtract its worth from all")
        self._starts = np.cumsum([0, *self._counts[:-1]])

    def _worths(self, coalitions: Bools, amounts: Array) -> Array:
        return amounts[tuple(np.add.reduceat(coalitions, self._starts, axis=1, dtype=np.int64).T)]

    def _table(self, amounts: Floats) -> Floats:
        strides = [math.prod(amounts.shape[t + 1 :]) for t in range(amounts.ndim)]
        return amounts.ravel()[subset_sums(np.repeat(strides, self._counts).astype(np.int32))]

    def closed_form(self, concept: str, *, exact: bool = False) -> Array | None:
        """Give the Shapley and Banzhaf values, as sums over the profiles."""
        if concept not in ("shapley_value", "banzhaf_value"):
            return None
        worths = self._amounts.values(exact)
        values = []
        for t in range(worths.ndim):
            others = [count - (s == t) for s, count in enumerate(self._counts)]
            chances = _chances(others, concept == "shapley_value", exact)
            values.append((chances * np.diff(worths, axis=t)).sum())
        return np.repeat(np.array(values), self._counts)

    def largest_excess(self, x: Floats, settled: Any = None) -> Bools:
        """Fill each profile with the most dissatisfied players, and return the best profiles."""
        marks = marks_outside(settled, self.n)
        queues = [
            _Queue(members, -self.sign * x[members], marks[members])
            for members in np.split(np.arange(self.n), self._starts[1:])
        ]
        excess = self.sign * self._amounts.floats + reduce(np.add.outer, [q.gain for q in queues])
        unwanted = reduce(np.add.outer, [q.mark for q in queues]) == 0
        excess[unwanted] -= reduce(np.minimum.outer, [q.swap_loss for q in queues])[unwanted]
        best = np.transpose(np.unravel_index(largest(excess.ravel()), excess.shape))
        rows = np.zeros((len(best), self.n), dtype=np.bool_)
        for row, profile in zip(rows, best, strict=True):
            taken = list(zip(queues, profile, strict=True))
            for queue, count in taken:
                row[queue.players[:count]] = True
            if unwanted[tuple(profile)]:
                queue, count = min(taken, key=lambda pair: pair[0].swap_loss[pair[1]])
                row[queue.players[queue.swaps[count - 1]]] ^= True
        return rows

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """Offer the search for an optimal structure over the profiles."""
        return replace(default, best_structure=self._best_structure)

    def _best_structure(self, deadline: Deadline) -> Partition:
        from ..engine.partitions.counts import best_partition_by_counts

        return best_partition_by_counts(self.sign * self._amounts.floats, deadline)

    def player_types(self) -> Ints:
        """Give each player the position of its type."""
        return np.repeat(np.arange(len(self._counts)), self._counts)

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Name the builder and the arguments that rebuild this game."""
        data = {"counts": list(self._counts), "worth": self._amounts.given}
        return "few_types", {**data, "players": self.players, "kind": self.kind}


def few_types(
    counts: Any,
    worth: Callable[..., Any] | Any,
    *,
    players: Iterable[Player] | None = None,
    kind: Kind = "profit",
) -> FewTypesGame:
    """Build a game whose worths depend only on how many players of each type a coalition has.

    A profile says how many players of each type a coalition has. The work grows with the number of
    profiles, which is the product of ``count + 1`` over the types, and may be up to 2**22. The
    Shapley and Banzhaf values have closed forms, and the core, least core and nucleolus use a
    separation oracle.

    Parameters
    ----------
    counts
        How many players each type has: a sequence, or a mapping from the types' names.
    worth
        A function with one count per type as its arguments, or the array of its values.
    players
        The labels, type by type. By default ``0..n-1``, or ``(name, k)`` for named types.

    References
    ----------
    :cite:t:`Chalkiadakis2011` survey compact representations of games.

    Examples
    --------
    >>> import cgt
    >>> farm = few_types({"owner": 1, "worker": 200}, lambda owner, workers: owner * workers)
    >>> x = cgt.shapley_value(farm, exact=True)
    >>> x["owner", 0], x["worker", 7]
    (Fraction(100, 1), Fraction(1, 2))
    """
    return FewTypesGame(counts, worth, players=players, kind=kind)


def require_profiles(shape: tuple[int, ...]) -> None:
    """Refuse to list more than `MAX_PROFILES` profiles."""
    if math.prod(shape) > MAX_PROFILES:
        raise TooLargeError(
            f"these types have more than {MAX_PROFILES:,} profiles. "
            "Game.from_function with cgt.estimate_shapley or estimate_least_core needs no list."
        )


def _profile_name(position: int, shape: tuple[int, ...]) -> str:
    counts = np.unravel_index(position % math.prod(shape), shape)
    return f"the worth of the profile {tuple(map(int, counts))}"


def _chances(counts: list[int], by_arrival: bool, exact: bool) -> Array:
    """Return the chance of each profile of the other players: in a random order, or by coins."""
    total = sum(counts)
    sizes = reduce(np.add.outer, [np.arange(count + 1) for count in counts])
    ways = [_binomials(count, exact) for count in counts]
    if exact:
        orders = _binomials(total, exact)[sizes] * (total + 1) if by_arrival else 2**total
        return reduce(np.multiply.outer, ways) * Fraction(1) / orders
    logs = reduce(np.add.outer, ways)
    if not by_arrival:
        chances = np.exp(logs - logs.max())
        return chances / chances.sum()
    chances = np.exp(logs - _binomials(total, exact)[sizes])
    # Every size is equally likely. Imposing that removes most of the logarithms' rounding.
    return chances / np.bincount(sizes.ravel(), chances.ravel())[sizes] / (total + 1)


def _binomials(count: int, exact: bool) -> Array:
    """Return a row of Pascal's triangle: exact, or as logarithms."""
    if not exact:
        from scipy.special import gammaln

        factorials = gammaln(np.arange(count + 1) + 1)
        return factorials[-1] - factorials - factorials[::-1]
    row = [1]
    for k in range(count):
        row.append(row[-1] * (count - k) // (k + 1))
    return np.array(row, dtype=object)


class _Queue:
    """The players of one type, the largest gain first, and what taking the first k amounts to.

    If those k make an unwanted coalition, the best repair swaps two players of unlike marks.
    """

    def __init__(self, members: Ints, gains: Floats, marks: Ints) -> None:
        order = np.argsort(-gains, kind="stable")
        self.players, gains, marks = members[order], gains[order], marks[order]
        self.gain = np.concatenate([[0.0], np.cumsum(gains)])
        self.mark = np.concatenate([[0], np.cumsum(marks)])
        cuts = np.arange(1, len(gains))
        changes = np.concatenate([[0], cuts[marks[1:] != marks[:-1]], [len(gains)]])
        last_unlike = changes[np.searchsorted(changes, cuts, side="right") - 1] - 1
        next_unlike = changes[np.searchsorted(changes, cuts, side="left")]
        padded = np.concatenate([gains, [-np.inf, np.inf]])  # for "nobody after", "nobody before"
        options = np.array([[last_unlike, cuts], [cuts - 1, next_unlike]])
        losses = padded[options[:, 0]] - padded[options[:, 1]]
        self.swaps = options[losses.argmin(axis=0), :, cuts - 1]
        self.swap_loss = np.concatenate([[np.inf], losses.min(axis=0), [np.inf]])
