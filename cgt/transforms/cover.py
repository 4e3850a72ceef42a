"""The superadditive cover."""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, require_table
from ..base.bitmasks import masks_of, subset_sums
from ..base.deadline import Deadline
from ..base.errors import TooLargeError
from ..base.numbers import common_denominator
from ..engine.partitions.cover import fill_cover, superadditive_cover_table
from ..model.capabilities import ask
from ..model.game import Game, require_game
from ..model.table import TableGame
from .derived import DerivedGame, derived_table
from .restriction import listed_subgame

MAX_EXACT_COVER_PLAYERS = 16
_LIST_TO_TABLE_PLAYERS = 20


def superadditive_cover(game: Game) -> Game:
    """Return the game in which each coalition is worth its best partition.

    That is, S is worth the largest sum of v(B) over the blocks B of a partition of S. It is the
    smallest superadditive game w with ``w(S) >= v(S)`` for every S. In a cost game the best
    partition is the cheapest, so the result is the subadditive cover.

    In a game of `cgt.games.listed`, the parts must be listed coalitions, so every coalition gets a
    worth. Past 20 players that cover is no table: it finds a best partition when asked for a worth.

    See Also
    --------
    optimal_structure : The best partition of all the players.

    References
    ----------
    :cite:t:`AumannDreze1974`.

    Examples
    --------
    >>> superadditive_cover(Game.from_dict({"A": 6, "B": 12, ("A", "B"): 15}))(["A", "B"])
    18.0
    """
    require_game(game)
    if ask(game.capabilities.listed) is None:
        return derived_table(_cover, game.as_table(), game.players)
    cover = _CoverOfList(game, game.players, game.kind)
    return cover.as_table() if game.n <= _LIST_TO_TABLE_PLAYERS else cover


class _CoverOfList(DerivedGame):
    """The cover of a listed game, in which each worth is one set-partitioning problem."""

    def _derive(self, coalitions: Bools, exact: bool) -> Array:
        if exact and self.n <= MAX_EXACT_COVER_PLAYERS:
            return self._fractions[masks_of(coalitions)]
        return np.array([self._best_split(row, exact) for row in coalitions])

    def _best_split(self, row: Bools, exact: bool) -> Any:
        within = listed_subgame(self._source, np.flatnonzero(row))
        best = ask(within.capabilities.best_structure, Deadline(None))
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
