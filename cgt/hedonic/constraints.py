"""Players who must share a block, and players who must not."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.errors import GameError, UndefinedError
from ..engine.partitions.blocks import CoalitionList
from ..engine.partitions.links import components
from .game import HedonicGame, Sizes


class Constraints:
    """Checked ``sizes``, ``together`` and ``apart``. It is false if there are only sizes.

    Attributes
    ----------
    units, masses
        A number for each player, shared by those who must be together, and how many have each.
    rivals
        A row for each pair that must be apart, in both orders.
    groups
        Both, as the options of `search_partitions`.
    """

    def __init__(self, game: HedonicGame, sizes: Sizes, together: Any, apart: Any) -> None:
        self.sizes = sizes
        joined, parted = _groups(game, together, "together"), _groups(game, apart, "apart")
        self.units = np.unique(components(game.n, _pairs(joined)), return_inverse=True)[1]
        self.rivals, self.masses = _pairs(parted), np.bincount(self.units)
        units = CoalitionList.of_labels(self.units).take(self.masses > 1)
        self.groups = {"together": list(map(list, units)), "apart": parted}
        if len(both := self.rivals[np.equal(*self.units[self.rivals.T])]):
            raise UndefinedError(
                f"{game._show(both[0])} must be apart, but together joins them: drop one of the two"
            )
        if len(largest := max(units, key=len, default=())) > sizes.most:
            raise UndefinedError(
                f"together joins {game._show(largest)}, and a block has at most {sizes.most} "
                "players: split the group, or widen sizes"
            )
        if len(widest := max(parted, key=len, default=[])) > (most := game.n // sizes.least):
            raise UndefinedError(
                f"{game._show(widest)} must be apart, and there are at most {most} blocks: "
                "shorten the group, or allow smaller blocks"
            )

    def __bool__(self) -> bool:
        return any(self.groups.values())

    def allow(self, members: Ints) -> Bools:
        """Mark the rows of members that break no constraint."""
        if not self:
            return np.ones(len(members), dtype=np.bool_)
        units, n = self.units[members], len(self.units)
        whole = (units[:, :, None] == units[:, None]).sum(axis=2) == self.masses[units]
        meetings = np.isin(members[:, :, None] * n + members[:, None], self.rivals @ [n, 1])
        return whole.all(axis=1) & ~meetings.any(axis=(1, 2))

    def among(self, batches: Iterable[Ints]) -> Iterator[Ints]:
        """Keep the allowed blocks of each batch."""
        return (members[self.allow(members)] for members in batches)

    def broken(self, labels: Ints) -> set[int]:
        """Return players whom a partition parts from their group, or puts with a rival."""
        somewhere = np.zeros_like(labels)
        somewhere[self.units] = labels
        met = self.rivals[np.equal(*labels[self.rivals.T]), 0]
        return {*met, *np.flatnonzero(somewhere[self.units] != labels)}

    @cached_property
    def ties(self) -> Floats:
        """A matrix with 1 for two who must be together, and -1 for two who must be apart."""
        ties = (self.units[:, None] == self.units) - np.eye(len(self.units))
        ties[tuple(self.rivals.T)] = -1
        return ties


def _groups(game: HedonicGame, groups: Any, option: str) -> list[list[int]]:
    if hasattr(groups, "columns"):  # a data frame, with a group in each row
        groups = [row.dropna().tolist() for _, row in groups.iterrows()]
    listed = list(groups) if np.iterable(groups) and not isinstance(groups, str) else [groups]
    found = [] if groups is None else [sorted(game.players.locate(group)) for group in listed]
    if hasattr(groups, "items") or any(len(group) < 2 for group in found):
        raise GameError(
            f"{option} must list groups of two players or more, as [('A', 'B'), ('C', 'D', 'E')]"
        )
    return found


def _pairs(groups: list[list[int]]) -> Ints:
    pairs = [pair for group in groups for pair in permutations(group, 2)]
    return np.array(pairs, np.int64).reshape(-1, 2)
