"""Additive and fractional hedonic games, in which each player puts a value on each other."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints, read_only, require_memory
from ..base.errors import GameError
from ..base.numbers import as_array, as_floats
from ..model.coalitions import Player, in_order
from ..model.players import Players
from .game import EXACT_BELOW, HedonicGame, Utilities

Labels = int | Iterable[Player] | None


class PairwiseGame(HedonicGame):
    """A game in which a player's utility is the sum, or the mean, of its values for its block."""

    averaged: bool

    def __init__(self, values: Any, players: Labels, weight: str | None) -> None:
        labels, matrix = _read(values, players, weight)
        super().__init__(labels)
        self.values = read_only(matrix)
        masses = np.array([np.abs(row).sum() for row in matrix])
        whole = np.array([(row == np.rint(row)).all() for row in matrix]) & (masses < EXACT_BELOW)
        # A sum of n terms, each rounded a few times itself, errs by at most this share of them.
        self._rounding = np.where(whole & (not self.averaged), 0, (self.n + 8) * 2.0**-52)
        self._widest_margins = self._rounding * masses

    def _rate(self, who: Ints, blocks: Ints) -> Utilities:
        terms = self.values[who[:, :, None], blocks[:, None, :]]
        size = blocks.shape[1] if self.averaged else 1
        totals = terms.sum(axis=2)
        return Utilities(totals / size, self._rounding[who] * np.abs(terms).sum(axis=2) / size)

    def _better_blocks(self, i: int, labels: Ints, counts: Ints, allowed: Bools) -> Ints:
        row, own = self.values[i], labels[i]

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

    def _totals(self, coalitions: Bools) -> Floats:
        """Return the total utility of each coalition's members."""
        totals = np.einsum("ij,ij->i", coalitions @ self.values, coalitions)
        return totals / coalitions.sum(axis=1) if self.averaged else totals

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
        values = self.values[others, i]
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
        ``values[i][j]`` is what i gets from j: a square matrix, a data frame with a row for each
        i, a mapping of mappings, or a NetworkX graph, directed or not. A pair that a mapping or
        graph leaves out is worth 0. The diagonal is what a player gets from itself; it is usually
        0, and a frame may leave it blank.
    players
        The labels of a matrix's rows, or the order of labelled values.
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
    return AdditiveGame(values, players, weight)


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
    return FractionalGame(values, players, weight)


def _read(values: Any, players: Labels, weight: str | None) -> tuple[Players, Floats]:
    if hasattr(values, "is_directed"):
        from ..games.tools.graphs import weighted_edges

        edges = weighted_edges(values, weight)
        back = [] if values.is_directed() else [(j, i, value) for i, j, value in edges if i != j]
        return _from_pairs(edges + back, Players(list(values) if players is None else players))
    if isinstance(values, Mapping):
        if not all(hasattr(row, "items") for row in values.values()):
            raise GameError("values must map each player to a mapping, as {'A': {'B': 2}}")
        pairs = [(i, j, value) for i, row in values.items() for j, value in row.items()]
        named = dict.fromkeys(chain(values, (j for _, j, _ in pairs)))
        return _from_pairs(pairs, Players(list(named) if players is None else players))
    if hasattr(values, "columns"):
        players = Players(values.index if players is None else players)
        values = _from_frame(values, players)
    matrix = as_array(values.toarray() if hasattr(values, "toarray") else values)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise GameError(f"values must be a square matrix, not of shape {matrix.shape}")
    labels, n = Players(len(matrix) if players is None else players), len(matrix)
    if len(labels) != n:
        raise GameError(f"values has {n} rows, and there are {len(labels)} players")
    _require_matrix(n)
    return labels, as_floats(matrix, lambda k: _pair_name(labels[k // n], labels[k % n]))


def _from_frame(frame: Any, players: Players) -> Array:
    frame = frame.rename(columns={str(p): p for p in players})  # a file's header is read as text
    for axis, found in (("row", frame.index), ("column", frame.columns)):
        if odd := set(Players(found)) ^ set(players):
            raise GameError(
                f"a frame needs one row and one column for each player, and its {axis}s do not "
                f"match at {in_order(odd)[0]!r}: put the names in the index, as with index_col=0"
            )
    frame = frame.reindex(index=list(players), columns=list(players))
    return np.where(frame.isna() & np.eye(len(players), dtype=bool), 0, frame.to_numpy())


def _from_pairs(pairs: list[tuple[Any, Any, Any]], players: Players) -> tuple[Players, Floats]:
    _require_matrix(len(players))
    ends = np.array([(players.position(i), players.position(j)) for i, j, _ in pairs], np.int64)
    numbers = np.fromiter((value for *_, value in pairs), object)
    matrix = np.zeros((len(players), len(players)))
    amounts = as_floats(numbers, lambda k: _pair_name(*pairs[k][:2]))
    np.add.at(matrix, tuple(ends.reshape(-1, 2).T), amounts)
    return players, matrix


def _require_matrix(n: int) -> None:
    require_memory(8 * n * n, f"the matrix of the values of {n:,} players")


def _pair_name(i: Player, j: Player) -> str:
    return f"what player {i!r} gets from {j!r}"
