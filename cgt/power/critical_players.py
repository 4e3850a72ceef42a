"""Checking that a game is simple, and counting its critical members from the table."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import MAX_TABLE_PLAYERS, Array, Ints, require_table
from ..base.errors import UndefinedError
from ..base.kernels import count_bits, kernel
from ..model.capabilities import ask
from ..model.game import Game, require_game
from ..properties.simple import is_simple, winning_bits, with_and_without

_WORDS_A_CALL = 2**20  # return to Python this often, so that Ctrl-C works


class Counts(NamedTuple):
    """What one pass over the winning coalitions finds."""

    critical: Ints  # [i, c]: coalitions in which player i is one of c critical members
    minimal: Ints  # [i, s]: minimal winning coalitions of s members that hold player i
    minimal_bits: Array  # one for each coalition, in words of 64


class Census:
    """A simple game, with its table read at most once and only when no shortcut answers."""

    def __init__(self, game: Game) -> None:
        require_game(game)
        self.game = game
        self._offered = offered = game.capabilities
        # Several indices of one table need these, and each may be a long count.
        self.swing_chances = cache(lambda exact: ask(offered.swing_chances, exact))
        self.minimal_winning = cache(lambda: ask(offered.minimal_winning))
        self._table: Game | None = None
        self._bits: Any = None
        self._swings: Any = None
        self._counts: Counts | None = None

    @classmethod
    def of(cls, game: "Game | Census") -> "Census":
        """Start a census, unless `power_table` has passed its own in place of the game."""
        return game if isinstance(game, Census) else cls(game)

    def checked(self) -> Game:
        """Return the game, once it is known to be simple."""
        return self.game if "simple" in self._offered.properties else self._tabulated()

    def swings(self) -> tuple[Ints, int]:
        """Return how often each player is critical, and how many coalitions win."""
        if self._swings is None:
            self._swings = _count_swings(self._wins(), self.game.n)
        return self._swings[:-1], self._swings.item(-1)

    def counts(self) -> Counts:
        """Return the counts behind the Johnston, Deegan-Packel and Holler indices."""
        if self._counts is None:
            n, bits = self.game.n, self._wins()
            tallies, minimal_bits = np.zeros((2, n, n + 1), np.int64), bits.copy()
            for start in range(0, len(bits), _WORDS_A_CALL):
                stop = min(start + _WORDS_A_CALL, len(bits))
                _count(bits, start, stop, tallies, minimal_bits)
            self._counts = Counts(tallies[0], tallies[1], minimal_bits)
        return self._counts

    def _tabulated(self) -> Game:
        if self._table is None:
            table = self.game.as_table()
            self._bits, plainly_simple = winning_bits(table.stored())
            if not plainly_simple and not (verdict := is_simple(table)):
                raise UndefinedError(
                    f"this needs a simple game, but {verdict.reason}. "
                    "cgt.shapley_value and cgt.banzhaf_value take any game."
                )
            self._table = table
        return self._table

    def _wins(self) -> Array:
        game = self.game
        if (
            self._bits is None
            and game.n <= MAX_TABLE_PLAYERS
            and "simple" in self._offered.properties
        ):
            require_table(game.n, bytes_each=4)
            worths = ask(self._offered.evaluate_all)  # may be an eighth of the size of a table
            self._bits = None if worths is None else winning_bits(worths)[0]
        if self._bits is None:
            self._tabulated()
        return self._bits


@kernel
def _count_swings(bits: Array, n: int) -> Ints:
    counts = np.zeros(n + 1, np.int64)
    for word in range(len(bits)):
        counts[n] += count_bits(bits[word])
        for i in range(n):
            wins, wins_without = with_and_without(bits, word, i)
            counts[i] += count_bits(wins & ~wins_without)
    return counts


@kernel
def _count(bits: Array, start: int, stop: int, tallies: Ints, minimal_bits: Array) -> None:
    """Tally 64 coalitions at a time."""
    n = tallies.shape[1]
    swings, members = np.empty(n, np.uint64), np.empty(n, np.int64)
    exactly = np.empty(n + 1, np.uint64)  # [c]: the coalitions with c critical members
    for word in range(start, stop):
        minimal = exactly[0] = bits[word]
        found = 0
        for i in range(n):
            wins, wins_without = with_and_without(bits, word, i)
            minimal &= ~wins_without
            swings[found], members[found] = wins & ~wins_without, i
            found += swings[found] != 0
        minimal_bits[word] = minimal
        for k in range(found):
            swing, carried = swings[k], np.uint64(0)
            for c in range(k + 1):
                exactly[c], carried = exactly[c] & ~swing | carried, exactly[c] & swing
            exactly[k + 1] = carried
        for c in range(1, found + 1):
            for k in range(found if exactly[c] else 0):
                tallies[0, members[k], c] += count_bits(swings[k] & exactly[c])
                tallies[1, members[k], c] += count_bits(swings[k] & exactly[c] & minimal)
