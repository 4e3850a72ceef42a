"""What every source of rows can do."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints
from ...base.deadline import Deadline
from ...base.errors import TimeLimitError
from ...base.numbers import Number
from ...engine.excess.program import ExcessProgram, Rows, Solution
from ...engine.excess.span import Span
from ...model.game import Game
from ...model.settled import type_counts

Route = Literal["table", "list", "oracle", "bounds"]
Weights = int | Literal["size"] | Array
Solve = Callable[[ExcessProgram], list[Solution]]

_MOST_AT_HAND = 3000  # rows, each with a number for every player


class Terms(NamedTuple):
    """How a coalition S becomes the row ``x(S) + weight * epsilon >= gain - allowance``.

    The gain is v(S), or -c(S) in a cost game, and x has the same sign.

    Attributes
    ----------
    weights
        One number, ``"size"``, or for a table one number for each coalition.
    types
        With these, x has one entry for each type of player.
    """

    weights: Weights = 1
    allowance: Number = 0
    exact: bool = False
    types: Ints | None = None

    def rows(self, coalitions: Bools, gains: Array) -> Rows:
        """Return the rows of some coalitions."""
        weights = coalitions.sum(axis=1) if isinstance(self.weights, str) else self.weights
        counts = type_counts(coalitions.view(np.int8), self.types)
        return Rows(counts, gains - self.allowance if self.allowance else gains, weights)

    def epsilon_for(self, largest: float, n: int) -> float:
        """Return an epsilon that meets all rows at a point with this largest excess."""
        largest -= float(self.allowance)
        if isinstance(self.weights, str):
            return largest / max(n - 1, 1) if largest < 0 else largest
        return largest / float(self.weights or 1)


class Ranking(NamedTuple):
    """Some coalitions and their excesses, the largest first."""

    coalitions: Bools
    excesses: Array

    @classmethod
    def of(cls, coalitions: Bools, excesses: Array, above: float, top: int) -> Ranking:
        """Keep at most `top` coalitions whose excess is `above` a level."""
        order = largest_first(excesses, top)
        order = order[excesses[order] > above]
        return cls(coalitions[order], excesses[order])


class Ties(NamedTuple):
    """The coalitions that share the largest excess outside a span, of which there may be millions.

    Attributes
    ----------
    level
        That excess.
    some
        A few of them.
    least_paid
        For a transfer of gains, gives some of them, with one to whom it pays least.
    """

    level: float
    some: Bools
    least_paid: Callable[[Floats], Bools]


class RowSource:
    """Where an excess concept learns which coalitions object to a point.

    `choose_source` picks one for a game. Points `x` are payoffs, or cost shares, in player order,
    and only proper non-empty coalitions count.

    Attributes
    ----------
    game
        The game, whose worths the source reads.
    forced
        The route, if the user chose it.
    remark
        Why a faster route was not taken, if the game has said.
    """

    name: ClassVar[str]
    route: ClassVar[Route]

    def __init__(self, game: Game) -> None:
        self.game = game
        self.forced: Route | None = None
        self.remark = ""

    @classmethod
    def open(cls, game: Game, deadline: Deadline | None) -> RowSource:
        """Make the source, in time."""
        return cls(game)

    @property
    def label(self) -> str:
        """The source's part of a result's ``method``."""
        return self.name + self.remark

    def player_types(self) -> Ints | None:
        """Return the players' types, if the source can give each type one variable."""
        return None

    def solve(self, frame: ExcessProgram, terms: Terms, solve: Solve) -> list[Solution]:
        """Add the coalitions' rows to a program that has none, and return what `solve` gives."""
        raise NotImplementedError

    def start(self, concept: str) -> Floats | None:
        """Return a concept's closed form, if it is worth trying as the optimum of a program."""
        return None

    def rows_at_hand(self, terms: Terms) -> Rows:
        """Return the singletons' rows, which bound epsilon, if they cost next to nothing."""
        game, first = self.game, first_of_each(self.game.n, terms.types)
        if len(first) > _MOST_AT_HAND:
            raise TimeLimitError("the time limit passed before any answer: raise time_limit")
        alone = first[:, None] == np.arange(game.n)
        return terms.rows(alone, game.sign * game.worths(alone))

    def ceiling(self, x: Floats, terms: Terms) -> float:
        """Return an epsilon that `x` meets, or infinity if finding one takes a search."""
        return terms.epsilon_for(self.largest(x, -np.inf, 1).excesses.sum(), len(x))

    def spares_search(self, x: Floats, level: float) -> bool:
        """Say whether a shortcut shows that no excess is above `level`."""
        return False

    def largest(
        self, x: Floats, above: float, top: int, deadline: Deadline | None = None
    ) -> Ranking:
        """Return up to `top` excesses `above` a level: the largest, and others that are at hand."""
        raise NotImplementedError

    def ranked(
        self, x: Array, top: int | None, exact: bool, deadline: Deadline | None = None
    ) -> Ranking:
        """Return the `top` largest excesses, or all."""
        raise NotImplementedError

    def ties(
        self, x: Floats, span: Span, width: Callable[[float], float], deadline: Deadline | None
    ) -> Ties | None:
        """Find the excesses outside a span within ``width(level)`` of the largest, if any is."""
        raise NotImplementedError

    def slacks(self, x: Floats, epsilon: float, noise: float) -> tuple[Bools, Bools, Floats]:
        """Describe an epsilon-core from a point `x` in it, by all its inequalities.

        Returns coalitions that span those with no slack at `x`, the others, and their slacks.
        """
        raise NotImplementedError


def first_of_each(n: int, types: Ints | None) -> Ints:
    """Return the position of one player for each variable."""
    return np.arange(n) if types is None else np.unique(types, return_index=True)[1]


def largest_first(numbers: Array, top: int | None) -> Ints:
    """Return the positions of the `top` largest numbers, or of all. Ties keep their order."""
    order = np.arange(len(numbers))
    if top is not None and top < len(numbers):
        order = np.flatnonzero(numbers >= np.partition(numbers, -int(top))[-int(top)])
    return order[np.argsort(-numbers[order], kind="stable")[:top]]
