"""Games in which only some coalitions can form."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array, Bools, Floats, read_only
from ..base.bitmasks import BATCH_HEIGHT
from ..base.deadline import Deadline
from ..base.errors import GameError, TimeLimitError, UndefinedError
from ..base.numbers import as_fractions, split_exact
from ..engine.partitions.blocks import CoalitionList, Partition
from .bounds import evaluation_deadline
from .capabilities import Capabilities, Recipe
from .coalitions import Coalition, CoalitionLike, Player, show_coalition
from .game import Game, Kind
from .players import Players
from .spellings import require_one_spelling
from .worths import Worths, require_one_worth

if TYPE_CHECKING:
    from .table import TableGame

_NEEDS_EVERY_WORTH = (
    "The core, least core, nucleolus, cost of stability and optimal structure use the list alone. "
    "For a concept that needs every worth, pass cgt.superadditive_cover(game), which gives each "
    "coalition the worth of its best partition. That is another game, whose least core, nucleolus "
    "and kernel may differ from the list's."
)


@dataclass(frozen=True, eq=False)
class Listing:
    """The coalitions that can form: each once, and no empty one. Every player is in some.

    ``worths(exact)`` gives their worths, or their costs, as floats or as fractions.
    """

    coalitions: CoalitionList
    worths: Callable[..., Array]


class ListedGame(Game):
    """A game in which only the listed coalitions can form. `cgt.games.listed` builds one.

    Examples
    --------
    >>> import cgt
    >>> game = cgt.games.listed({"A": 4, "B": 5, "C": 6, ("A", "B"): 7}, kind="cost")
    >>> len(game.coalitions), game(["A", "B"]), game(["A", "C"])
    (4, 7.0, inf)
    """

    def __init__(
        self,
        players: int | Iterable[Player],
        coalitions: CoalitionList,
        worths: Any,
        *,
        kind: Kind = "profit",
        exact: Array | Game | None = None,
        accuracy: float = 0.0,
    ) -> None:
        super().__init__(players, kind=kind)
        floats, unrounded = split_exact(worths, "the worths")
        self._list, self._floats = coalitions, read_only(floats)
        # The worths before rounding, if the floats lose digits, or a game that evaluates them.
        self._exact = unrounded if exact is None else exact
        self._accuracy = accuracy
        self._proved: Partition | None = None
        if not (times := np.bincount(coalitions.members, minlength=self.n)).all():
            who = repr(self.players[times.argmin()]) if coalitions.n == self.n else "one player"
            raise GameError(f"{who} is in no coalition that can form: list one, or drop the player")

    @cached_property
    def coalitions(self) -> tuple[Coalition, ...]:
        """The coalitions that can form, as frozensets of labels."""
        label = self.players.__getitem__
        return tuple(frozenset(map(label, members)) for members in self._list)

    @cached_property
    def _positions(self) -> dict[tuple[int, ...], int]:
        return {members: k for k, members in enumerate(self._list)}

    @cached_property
    def _fractions(self) -> Array:
        if not isinstance(self._exact, Game):
            return read_only(as_fractions(self._floats if self._exact is None else self._exact))
        batches = self._list.batches(BATCH_HEIGHT)
        return read_only(np.concatenate([self._exact.worths(rows, exact=True) for rows in batches]))

    def _worths(self, exact: bool = False) -> Array:
        return self._fractions if exact else self._floats

    def _find(self, coalitions: CoalitionList) -> list[int]:
        try:
            return list(map(self._positions.__getitem__, coalitions))
        except KeyError as error:
            shown = show_coalition([self.players[i] for i in error.args[0]])
            raise UndefinedError(f"{shown} cannot form. {_NEEDS_EVERY_WORTH}") from None

    def evaluate(self, coalitions: Bools) -> Floats:
        """Look the worths up, and refuse a coalition that cannot form."""
        return self._floats[self._find(CoalitionList.of_rows(coalitions))]

    def evaluate_exact(self, coalitions: Bools) -> Array:
        """Look the unrounded worths up."""
        return self._worths(exact=True)[self._find(CoalitionList.of_rows(coalitions))]

    def __call__(self, coalition: CoalitionLike) -> float:
        """Return a coalition's worth: minus infinity, or an infinite cost, if it cannot form."""
        members = tuple(sorted(self.players.locate(coalition)))
        if members in self._positions:
            return self._floats.item(self._positions[members])
        return -self.sign * math.inf if members else 0.0

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """Offer the list, and the search for its best partition."""
        return replace(
            default,
            listed=lambda: Listing(self._list, self._worths),
            best_structure=self._best_structure,
            accuracy=self._accuracy,
        )

    def _best_structure(self, deadline: Deadline) -> Partition:
        from ..engine.partitions.columns import best_listed_partition

        if self._proved is not None:
            return self._proved
        found = best_listed_partition(self._list, self.sign * self._floats, deadline)
        self._proved = found if found.is_optimal else None
        return found

    def _grand_worth(self, exact: bool = False) -> Any:
        """Return what the players share: v(N) if N can form, and else the best structure's."""
        shared = np.flatnonzero(self._list.sizes == self.n).tolist()
        if not shared:
            if not (best := self._best_structure(evaluation_deadline())).is_optimal:
                raise TimeLimitError(
                    "the players share the worth of an optimal structure, and none was proved in "
                    "time: raise time_limit, or list the coalition of all players with the worth "
                    "to share"
                )
            shared = self._find(best.blocks)
        return (sum if exact else math.fsum)(self._worths(exact)[shared])

    def _singleton_worths(self, exact: bool = False) -> Array:
        alone = np.flatnonzero(self._list.sizes == 1)
        members = self._list.take(alone).members
        if len(lacking := np.setdiff1d(np.arange(self.n), members)):
            others = f", nor can {len(lacking) - 1:,} more" * (len(lacking) > 1)
            raise UndefinedError(
                f"player {self.players[lacking[0]]!r} cannot stand alone{others}. "
                "cgt.optimal_structure takes such a list, but this needs what each player would "
                f"{'earn' if self.sign > 0 else 'pay'} alone: list each singleton"
            )
        return self._worths(exact)[alone[np.argsort(members)]]

    def as_table(self) -> TableGame:
        """Return the table if every coalition is listed, and otherwise refuse."""
        if len(self._list) < 2**self.n - 1:
            raise UndefinedError(
                f"only {len(self._list):,} coalitions of these {self.n} players can form. "
                f"{_NEEDS_EVERY_WORTH}"
            )
        return super().as_table()

    def recipe(self) -> Recipe:
        """Name the builder and the arguments that rebuild this game."""
        label = self.players.__getitem__
        worths = self._worths(exact=self._exact is not None).tolist()
        pairs = [[list(map(label, S)), v] for S, v in zip(self._list, worths, strict=True)]
        return "listed", {"worths": pairs, "players": self.players, "kind": self.kind}


def game_from_list(
    players: Players,
    coalitions: CoalitionList,
    worths: Worths,
    kind: Kind,
    where: Callable[[int], str] = "entry {}".format,
) -> ListedGame:
    """Build a listed game from a user's list, in which entries may repeat or be infinite.

    `where` names a position in the list, for errors.
    """
    floats, exact = worths
    firsts: dict[tuple[int, ...], int] = {}
    for k, members in enumerate(coalitions):
        if (first := firsts.setdefault(members, k)) != k:
            require_one_worth([players[i] for i in members], worths, first, k, where)
    if (empty := firsts.pop((), None)) is not None and floats[empty]:
        raise GameError(f"{where(empty)}: the empty coalition is worth {floats[empty]:g}, not 0")
    if odd := {player for i, player in enumerate(players) if (i,) not in firsts}:
        alone = "a worth of -inf" if kind == "profit" else "a cost of inf"
        require_one_spelling(
            players, odd, f"list each alone, with {alone} if need be", only_odd=True
        )
    kept = np.fromiter(firsts.values(), np.int64)
    kept = kept[np.isfinite(floats[kept])]
    exact = None if exact is None else exact[kept]
    return ListedGame(players, coalitions.take(kept), floats[kept], kind=kind, exact=exact)
