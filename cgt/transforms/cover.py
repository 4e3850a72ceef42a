"""The worths of the superadditive cover. `cgt.superadditive_cover` builds the game."""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, require_table
from ..base.bitmasks import masks_of, subset_sums
from ..base.errors import TimeLimitError, TooLargeError
from ..base.numbers import common_denominator
from ..engine.partitions.cover import fill_cover, superadditive_cover_table
from ..model.bounds import evaluation_deadline
from ..model.capabilities import ask
from ..model.table import TableGame
from .derived import DerivedGame, derived_table
from .restriction import listed_subgame

MAX_EXACT_COVER_PLAYERS = 16


def cover_of_table(game: TableGame) -> TableGame:
    """Return the superadditive cover of a table."""
    return derived_table(_cover, game, game.players)


class CoverOfList(DerivedGame):
    """The cover of a listed game, in which each worth is one set-partitioning problem."""

    def _derive(self, coalitions: Bools, exact: bool) -> Array:
        if exact and self.n <= MAX_EXACT_COVER_PLAYERS:
            return self._fractions[masks_of(coalitions)]
        return np.array([self._best_split(row, exact) for row in coalitions])

    def _best_split(self, row: Bools, exact: bool) -> Any:
        within = listed_subgame(self._source, np.flatnonzero(row))
        best = ask(within.capabilities.best_structure, evaluation_deadline())
        if not best.is_optimal:
            raise TimeLimitError(f"{self._worth_name(row)} is not proved yet: raise time_limit")
        return (sum if exact else math.fsum)(within.worths(best.blocks.rows(), exact=exact))

    def evaluate_all(self) -> Array:
        """Cover every coalition by dynamic programming."""
        return _cover(self._filled(False), False)

    @cached_property
    def _fractions(self) -> Array:
        return _cover(self._filled(True), True)

    def _filled(self, exact: bool) -> TableGame:
        """Return a table with the same cover: those who cannot form a coalition stay alone."""
        listing = ask(self._source.capabilities.listed)
        table = subset_sums(self._source._singleton_worths(exact))
        table[listing.coalitions.masks] = listing.worths(exact)
        floats = np.asarray(table, dtype=np.float64)
        return TableGame(floats, self.players, kind=self.kind, exact=table if exact else None)


def _cover(game: TableGame, exact: bool) -> Array:
    if not exact:
        require_table(game.n, bytes_each=32)
        return game.sign * superadditive_cover_table(game.sign * game.stored()) + 0.0
    if game.n > MAX_EXACT_COVER_PLAYERS:
        raise TooLargeError(
            f"the cover in fractions takes at most {MAX_EXACT_COVER_PLAYERS} players, "
            f"not {game.n}. Leave exact=True out."
        )
    worths, denominator = common_denominator(game.sign * game.stored(exact=True))
    cover = np.zeros_like(worths)
    done = fill_cover(worths, cover, 1, -1)
    cover[0] = 0  # it was a float, which would round the sums that follow
    fill_cover(worths, cover, done, math.inf)
    return cover * Fraction(game.sign, denominator)
