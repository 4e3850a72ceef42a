"""The coalitions that can form, which are the columns of every array in the package."""

import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

import cgt
from cgt.base import masks_of, read_only, require_count, rows_of, subset_sums
from cgt.engine import CoalitionList

from .checks import MAX_COALITIONS, MAX_LISTED_AGENTS, Bools, Floats, Ints, require_agents

Structure = tuple[frozenset[Any], ...]

# Small teams of like agents tie in millions of structures, which no bound tells apart.
_MAX_SEARCHED_IN_A_LIST = 10


@dataclass(frozen=True, eq=False)
class Coalitions:
    """All coalitions in bitmask order, or some in lexicographic order. The empty one is first.

    A structure is stored as *blocks*: for each agent, the column of its coalition.

    Attributes
    ----------
    listed
        None for all coalitions. Otherwise their `positions`.

    Examples
    --------
    >>> pairs = Coalitions.up_to(cgt.Players("ABC"), 2)
    >>> pairs.positions[:5].tolist()
    [[-1, -1], [0, -1], [0, 1], [0, 2], [1, -1]]
    >>> pairs.blocks_of(np.array([[7, 3, 7]]))
    array([[3, 4, 3]])
    """

    players: cgt.Players
    listed: Ints | None = None

    def __post_init__(self) -> None:
        if self.n > MAX_LISTED_AGENTS:
            raise cgt.TooLargeError(
                f"rscg keeps a number for every pair, so it takes at most {MAX_LISTED_AGENTS:,} "
                f"agents, not {self.n:,}: split them into groups"
            )

    @classmethod
    def up_to(cls, players: cgt.Players, max_size: int | None) -> "Coalitions":
        """List the coalitions of at most `max_size` members."""
        if max_size is not None and require_count("max_size", max_size) < len(players):
            return cls(players, _small_coalitions(len(players), max_size))
        require_agents(len(players))
        return cls(players)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.players, self.listed)  # without what is cached

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def n(self) -> int:
        """The number of agents."""
        return len(self.players)

    @property
    def is_searchable(self) -> bool:
        """Whether the exact search over structures is quick enough for every step."""
        return self.listed is None or self.n <= _MAX_SEARCHED_IN_A_LIST

    @cached_property
    def positions(self) -> Ints:
        """A row for each coalition: its members' positions in rising order, padded with -1."""
        return _all_coalitions(self.n) if self.listed is None else read_only(self.listed.view())

    @cached_property
    def sizes(self) -> Ints:
        """The size of each coalition."""
        return sizes(self.n) if self.listed is None else read_only((self.listed >= 0).sum(axis=1))

    @cached_property
    def members(self) -> Bools:
        """A boolean row for each coalition."""
        return members(self.n) if self.listed is None else read_only(self.rows(slice(None)))

    @cached_property
    def as_list(self) -> CoalitionList:
        """The coalitions but the empty one, as `cgt.engine` takes them."""
        return CoalitionList.of_sizes(self.sizes[1:], self.positions[self.positions >= 0], self.n)

    @cached_property
    def masks(self) -> Ints:
        """The bitmask of each coalition, for few agents."""
        return self.sums(1 << np.arange(self.n))

    @cached_property
    def by_mask(self) -> Ints:
        """The column of each bitmask, for few agents, or 0 if that coalition cannot form."""
        columns = np.zeros(1 << self.n, dtype=np.int64)
        columns[self.masks] = np.arange(len(self))
        return columns

    @cached_property
    def _keys(self) -> Any:
        return keys_of(self.positions)

    def rows(self, columns: Any) -> Bools:
        """Return the boolean rows of some coalitions."""
        positions = self.positions[columns]
        rows = np.zeros((len(positions), self.n + 1), dtype=np.bool_)
        np.put_along_axis(rows, positions, True, axis=1)
        return rows[:, :-1]

    def sums(self, x: Any) -> Any:
        """Return x(S) for each coalition. The agents lie along the last axis."""
        if self.listed is None:
            return subset_sums(x)
        padded = np.concatenate([x, np.zeros_like(x[..., :1])], axis=-1)
        return sum(padded.take(place, axis=-1) for place in self.listed.T)

    def find(self, positions: Ints, *, required: bool = True) -> Ints:
        """Return the columns of coalitions that are given like `positions`, or else 0."""
        if self.listed is None:
            return np.where(positions < 0, 0, 1 << positions.clip(0)).sum(axis=1)
        keys = keys_of(positions)
        columns = np.searchsorted(self._keys[:-1], keys.astype(self._keys.dtype))
        absent = self._keys[columns] != keys
        if required and absent.any():
            shown = [self.players[i] for i in positions[absent.argmax()] if i >= 0]
            raise cgt.GameError(
                f"the coalition {shown} cannot form: only the listed ones can, and they have at "
                f"most {self.listed.shape[1]} members (max_size)"
            )
        return np.where(absent, 0, columns)

    def blocks_of(self, labels: Ints) -> Ints:
        """Give each agent of each game the column of the agents that carry its label."""
        if self.listed is None:
            return masks_of(labels[..., :, None] == labels[..., None, :])
        numbered = (np.unique(row, return_inverse=True)[1] for row in labels)
        return np.array([self.find(padded(CoalitionList.of_labels(k)))[k] for k in numbered])

    def distinct(self, blocks: Ints) -> Ints:
        """Keep each block at its first member only, and put the empty coalition elsewhere."""
        return np.where(self.positions[blocks, 0] == np.arange(self.n), blocks, 0)

    def structure(self, blocks: Ints) -> Structure:
        """Turn one game's blocks into sets of labels, in the order of their first members."""
        formed = self.distinct(blocks)
        rows = self.positions[formed[formed > 0]].tolist()
        return tuple(frozenset(self.players[i] for i in row if i >= 0) for row in rows)

    def among(self, agents: Ints) -> tuple["Coalitions", Ints]:
        """Return the coalitions of the agents at some positions, and their columns here."""
        players = cgt.Players(self.players[i] for i in agents)
        if self.listed is None:
            return Coalitions(players), subset_sums(1 << agents)
        renumbered = np.full(self.n + 1, -1)
        renumbered[agents] = np.arange(len(agents))
        kept = np.flatnonzero(self.sums((renumbered[:-1] < 0).astype(np.int64)) == 0)
        return Coalitions(players, renumbered[self.listed[kept]]), kept

    def limited(self, max_size: int | None) -> tuple["Coalitions", Any]:
        """Return the coalitions of at most `max_size` members, and their columns here."""
        if max_size is None or require_count("max_size", max_size) >= self.positions.shape[1]:
            return self, slice(None)
        kept = in_order(self.positions[self.sizes <= max_size, :max_size])
        return Coalitions(self.players, kept), self.find(kept)

    def game(self, worths: Floats) -> cgt.Game:
        """Wrap a worth for each coalition."""
        if self.listed is None:
            return as_game(worths, self.players)
        labels = ([self.players[i] for i in row] for row in self.as_list)
        pairs = list(zip(labels, worths[1:].tolist(), strict=True))
        return cgt.games.listed(pairs, players=self.players)


def keys_of(positions: Ints) -> Any:
    """Spell each coalition as bytes that sort in lexicographic order, whatever its padding."""
    return np.ascontiguousarray(positions + 1, dtype=">u4").view(f"S{4 * positions.shape[1]}")[:, 0]


def in_order(positions: Ints) -> Ints:
    """Sort padded coalitions lexicographically."""
    return positions[np.argsort(keys_of(positions), kind="stable")]


def padded(coalitions: CoalitionList) -> Ints:
    """Give each coalition a row of its members' positions, padded with -1."""
    inside = np.arange(coalitions.sizes.max()) < coalitions.sizes[:, None]
    positions = np.full(inside.shape, -1)
    positions[inside] = coalitions.members
    return positions


@lru_cache(1)
def _small_coalitions(n: int, max_size: int) -> Ints:
    if sum(math.comb(n, k) for k in range(1, min(max_size, 24) + 1)) > MAX_COALITIONS:
        raise cgt.TooLargeError(
            f"rscg keeps statistics of every coalition that can form, and {n} agents have more "
            f"than {MAX_COALITIONS:,} of up to {max_size} members: lower max_size"
        )
    layers, last = [np.full((1, max_size), -1)], np.array([-1])
    for size in range(max_size):
        choices = n - 1 - last
        last = np.arange(choices.sum()) + np.repeat(n - choices.cumsum(), choices)
        layers.append(np.repeat(layers[-1], choices, axis=0))
        layers[-1][:, size] = last
    return read_only(in_order(np.vstack(layers)))


@cache
def _all_coalitions(n: int) -> Ints:
    return read_only(padded(CoalitionList.of_rows(members(n))))


@cache
def members(n: int) -> Bools:
    """Return a read-only row of members for each of the 2**n coalitions.

    Examples
    --------
    >>> members(2).astype(int).tolist()
    [[0, 0], [1, 0], [0, 1], [1, 1]]
    """
    return read_only(rows_of(np.arange(1 << n), n))


@cache
def sizes(n: int) -> Ints:
    """Return the size of each of the 2**n coalitions, read-only."""
    return read_only(members(n).sum(axis=1))


def as_game(table: Floats, players: tuple[object, ...]) -> cgt.Game:
    """Wrap a table in bitmask order."""
    return cgt.Game.from_vector(table, order="bitmask", players=players)
