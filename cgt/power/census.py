"""Checking that a game is simple, and counting its critical members from the table."""

from functools import cached_property
from typing import Any, NamedTuple

import numba
import numpy as np

from ..model.arrays import MAX_TABLE_PLAYERS, Bools, Ints, require_table
from ..model.errors import UndefinedError
from ..model.game import Game, require_game
from ..model.table import TableGame
from ..properties.players import is_simple

_MASKS_A_CALL = 2**22  # so that Ctrl-C is heard


class Counts(NamedTuple):
    """What one pass over the winning coalitions finds."""

    critical: Ints  # [i, c]: coalitions in which player i is one of c critical members
    minimal: Ints  # [i, s]: minimal winning coalitions of s members that hold player i
    minimal_masks: Ints
    winning: int


class Census:
    """A simple game, with its table read at most once and only when no shortcut answers."""

    def __init__(self, game: Game) -> None:
        require_game(game)
        self.game = game
        self._offers: dict[tuple[str, bool], Any] = {}

    def offered(self, concept: str, exact: bool = False) -> Any:
        """Return the game's shortcut for a concept, or None."""
        if (concept, exact) not in self._offers:
            self._offers[concept, exact] = self.game.closed_form(concept, exact=exact)
        return self._offers[concept, exact]

    def checked(self) -> Game:
        """Return the game, once it is known to be simple."""
        return self.game if self.offered("is_simple") else self._table

    @cached_property
    def _table(self) -> TableGame:
        table = self.game.tabulate()
        verdict = self.offered("is_simple") or is_simple(table)
        if not verdict:
            raise UndefinedError(
                f"this needs a simple game, but {verdict.reason}. "
                "cgt.shapley_value and cgt.banzhaf_value take any game."
            )
        return table

    def _wins(self) -> Bools:
        if self.offered("is_simple") and self.game.n <= MAX_TABLE_PLAYERS:
            require_table(self.game.n, bytes_each=4)
            worths = self.game.evaluate_all()  # may be an eighth of the size of a table
            if worths is not None:
                return worths != 0
        return self._table.stored() > 0.5

    @cached_property
    def counts(self) -> Counts:
        """The counts behind every index but Shapley-Shubik."""
        n, wins = self.game.n, self._wins()
        critical, minimal = np.zeros((2, n, n + 1), dtype=np.int64)
        masks = [
            _count(wins, start, min(start + _MASKS_A_CALL, 1 << n), critical, minimal)
            for start in range(0, 1 << n, _MASKS_A_CALL)
        ]
        return Counts(critical, minimal, np.concatenate(masks), int(np.count_nonzero(wins)))


@numba.njit(cache=True, nogil=True)
def _count(wins: Bools, start: int, stop: int, critical: Ints, minimal: Ints) -> Ints:
    n = len(critical)
    members, masks, found = np.empty(n + 1, np.int64), np.empty(stop - start, np.int64), 0
    for mask in range(start, stop):
        if not wins[mask]:
            continue
        size = count = 0
        for i in range(n):
            size += mask >> i & 1
            members[count] = i
            count += not wins[mask & ~(1 << i)]
        for j in range(count):
            critical[members[j], count] += 1
            minimal[members[j], count] += count == size
        masks[found] = mask
        found += count == size
    return masks[:found].copy()
