"""Additive and fractional hedonic games, in which each player puts a value on each other."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..base.arrays import Bools, Floats, Ints, read_only, require_memory
from ..engine.partitions.links import Links
from ..model.players import Players
from .game import EXACT_BELOW, HedonicGame, Sizes, Utilities
from .values import Labels, read_values


class PairwiseGame(HedonicGame):
    """A game in which a player's utility is the sum, or the mean, of its values for its block.

    It has its values both as the matrix `values` and as `links`, each made when first needed.
    """

    averaged: bool

    def __init__(self, players: Players, values: Floats | Links) -> None:
        super().__init__(players)
        self._given = values if isinstance(values, Links) else read_only(values)
        self.is_sparse = isinstance(values, Links) and not values.is_dense
        if isinstance(values, Links):
            masses = values.sums(np.abs(values.values))
            fractions = values.sums(np.abs(values.values - np.rint(values.values)))
        else:
            masses = np.array([np.abs(row).sum() for row in values])
            fractions = np.array([(row != np.rint(row)).any() for row in values])
        whole = (fractions == 0) & (masses < EXACT_BELOW)
        # A sum of n terms, each rounded a few times itself, errs by at most this share of them.
        self._rounding = np.where(whole & (not self.averaged), 0, (self.n + 8) * 2.0**-52)
        self._widest_margins = self._rounding * masses

    @cached_property
    def values(self) -> Floats:
        """What the player of each row gets from that of each column."""
        return self._given.matrix if isinstance(self._given, Links) else self._given

    @cached_property
    def links(self) -> Links:
        """The values that are not 0."""
        return self._given if isinstance(self._given, Links) else Links.of_matrix(self._given)

    def _between(self, who: Any, whom: Any) -> Floats:
        if not self.is_sparse:
            return self.values[who, whom]
        require_memory(40 * np.broadcast(who, whom).size, "comparing such large blocks")
        return self.links.at(who, whom)

    def _rate(self, who: Ints, blocks: Ints) -> Utilities:
        terms = self._between(who[:, :, None], blocks[:, None, :])
        size = blocks.shape[1] if self.averaged else 1
        totals = terms.sum(axis=2)
        return Utilities(totals / size, self._rounding[who] * np.abs(terms).sum(axis=2) / size)

    def _rate_rows(self, rows: Bools) -> Floats:
        if self.is_sparse:
            return super()._rate_rows(rows)
        sums = rows @ self.values.T * rows
        return sums / rows.sum(axis=1, keepdims=True) if self.averaged else sums

    def _rate_seats(self, labels: Ints, who: Bools) -> Iterator[tuple[Ints, Utilities]]:
        if not self.is_sparse:
            yield from super()._rate_seats(labels, who)
            return
        terms, size = self.links.inside(labels), np.bincount(labels)[labels] if self.averaged else 1
        margins = self._rounding * self.links.sums(np.abs(terms))
        yield np.arange(self.n), Utilities(self.links.sums(terms) / size, margins / size)

    def _ceilings(self, sizes: Sizes) -> Floats:
        """Give each player its favourites or, in a network, all whom it likes at their best."""
        if self.is_sparse:
            liked, top = np.maximum(self.links.values, 0), np.zeros(self.n)
            np.maximum.at(top, self.links.near.owners, liked)
            own = np.maximum(self.links.diagonal, 0)
            sums = np.minimum(self.links.sums(liked), own + (sizes.most - 1) * top)
            return np.minimum(sums / sizes.least, top) if self.averaged else sums
        others = np.where(np.eye(self.n, dtype=np.bool_), np.inf, -self.values)
        favourites = -np.sort(others)[:, : sizes.most - 1]
        sums = np.column_stack([self.values.diagonal(), favourites]).cumsum(axis=1)
        offers = sums / np.arange(1, sizes.most + 1) if self.averaged else sums
        return offers[:, sizes.least - 1 :].max(axis=1)

    def _mutual(self) -> Self:
        """Return the game with the same totals in which each pair shares its two values equally."""
        if self.is_sparse:
            return type(self)(self.players, Links.mutual(self.n, *self.links.entries))
        return type(self)(self.players, (self.values + self.values.T) / 2)

    def _better_blocks(self, i: int, labels: Ints, counts: Ints, allowed: Bools) -> Ints:
        row, own = self._between(i, np.arange(self.n) if self.is_sparse else slice(None)), labels[i]

        def in_each_block(terms: Floats) -> Floats:
            sums = np.bincount(labels, terms, len(counts))
            offers = (sums + terms[i]) / (counts + 1) if self.averaged else sums + terms[i]
            offers[own] = sums[own] / counts[own] if self.averaged else sums[own]
            return offers

        offers = in_each_block(row)
        (better,) = ((offers > offers[own]) & allowed).nonzero()
        if not len(better):
            return better
        better = better[(-offers[better]).argsort(kind="stable")]
        if offers[better[-1]] - offers[own] <= 2 * self._widest_margins[i]:
            close = Utilities(offers, self._rounding[i] * in_each_block(np.abs(row)))
            better = better[close[better].exceed(close[own])]
        return better

    def _gain_terms(self, utilities: Floats, error: int) -> Floats:
        """Return terms whose sum over a block has the sign of a member's gain on `utilities`.

        Row i is for player i. With an `error` of 1 rounding favours the block, and with -1 not.
        """
        terms = self.values + error * self._rounding[:, None] * np.abs(self.values)
        terms -= utilities[:, None] if self.averaged else np.diag(utilities)
        return terms


class AdditiveGame(PairwiseGame):
    """The game that `additive` builds."""

    averaged = False

    def _harms(self, i: int, others: Ints, *, joining: bool) -> bool:
        values = self._between(others, i)
        return bool((values < 0 if joining else values > 0).any())


class FractionalGame(PairwiseGame):
    """The game that `fractional` builds."""

    averaged = True


def additive(values: Any, *, players: Labels = None, weight: str | None = "weight") -> HedonicGame:
    """Build an additively separable hedonic game.

    Player i's utility in a block S is the sum of ``values[i][j]`` over the members j of S.

    Parameters
    ----------
    values
        ``values[i][j]`` is what i gets from j: a square matrix, dense or sparse, a data frame with
        a row for each i, a mapping of mappings, or a NetworkX graph, directed or not. A survey's
        frame may instead have a row for each pair, with the columns who, whom and score. A pair
        that is left out is worth 0, and takes no memory. The diagonal is what a player gets from
        itself; it is usually 0, and a frame may leave it blank. In a survey it must be 0.
    players
        The labels of a matrix's rows, or all the players of labelled values, in order. Without
        it, a survey's players are those who answer, and two spellings of one name are refused.
    weight
        The edge attribute to read. Each edge counts 1 if this is None or the edges are bare.

    See Also
    --------
    fractional : Uses the mean instead of the sum.

    References
    ----------
    :cite:t:`BogomolnaiaJackson2002`. On computing stable partitions, see :cite:t:`Aziz2013`.

    Examples
    --------
    >>> game = additive({"A": {"B": 2, "C": -1}, "B": {"A": 1}})
    >>> game.players, game.utility("A", ["A", "B", "C"])
    (('A', 'B', 'C'), 1.0)
    """
    return AdditiveGame(*read_values(values, players, weight))


def fractional(
    values: Any, *, players: Labels = None, weight: str | None = "weight"
) -> HedonicGame:
    """Build a fractional hedonic game.

    Player i's utility in a block S is the sum of ``values[i][j]`` over the members j of S, divided
    by the size of S. That size counts i itself. The arguments are those of `additive`.

    References
    ----------
    :cite:t:`Aziz2019`.

    Examples
    --------
    >>> fractional([[0, 3, 0], [1, 0, 0], [0, 0, 0]]).utility(0, [0, 1, 2])
    1.0
    """
    return FractionalGame(*read_values(values, players, weight))
