"""The cover of a list of coalitions, as a model whose right-hand sides are the memberships."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ...base.arrays import Array, Bools, Floats
from ...base.deadline import Deadline
from ...engine.partitions.blocks import CoalitionList
from ...engine.partitions.columns import best_listed_partition
from ...model.capabilities import SearchStopped
from ...model.listed import Listing
from ...model.settled import Settled
from ...transforms.cover import CoverOfList
from ..oracle_tools import largest, marks_outside
from ..tools.membership_program import MembershipProgram
from .cases import cut_of
from .model_game import ModelGame


class PartitioningGame(ModelGame):
    """The game that `cgt.superadditive_cover` builds from a list of many players."""

    def __init__(self, cover: CoverOfList, listing: Listing) -> None:
        self._cover, self._blocks = cover, listing.coalitions
        self._gains = cover.sign * listing.worths(False)
        super().__init__(_program_of(self._blocks, self._gains), cover.players, cover.kind, None)

    def _solve(self, coalition: Bools) -> float:
        return float(self._cover.evaluate(coalition[None])[0])

    def _cuts_at(self, coalition: Bools) -> Floats:
        """Give only the prices of all the players. Other cuts are too weak to repay their time."""
        if coalition.all():
            with self._borrowed() as solver:
                return cut_of(solver.root, coalition)[None]
        return np.append(np.zeros(self.n), np.inf)[None]

    def evaluate_exact(self, coalitions: Bools) -> Any:
        """Add up the unrounded worths of a best partition."""
        return self._cover.evaluate_exact(coalitions)

    def evaluate_all(self) -> Array:
        """Cover every coalition by dynamic programming."""
        return self._cover.evaluate_all()

    def largest_excess(
        self, x: Floats, settled: Settled | None = None, deadline: Deadline | None = None
    ) -> Bools:
        """Pack the listed coalitions whose excesses are positive, since excesses add up.

        If their union is settled, an integer program goes on. It needs no listed coalition that
        loses more than the best packing is ahead of some packing that is not settled.
        """
        from ..tools.integer_program import IntegerOracle  # it loads SciPy

        blocks, marks = self._blocks, marks_outside(settled, self.n)
        excesses = self._gains - self.sign * blocks.sums(x)
        useful = (excesses > 0) | (blocks.sizes == 1)  # a player alone may also stay out
        best = best_listed_partition(
            blocks.take(useful), excesses[useful].clip(0), deadline or Deadline(None)
        )
        if not best.is_optimal:
            raise SearchStopped(best.bound + self._accuracy)
        chosen = np.array([self._positions[members] for members in best.blocks])
        chosen = chosen[excesses[chosen] > 0]
        union = blocks.rows(chosen).sum(axis=0) > 0
        if union @ marks:
            worth = self.sign * math.fsum(self._gains[chosen])
            self._memory.keep(union[None], np.array([worth]))
            # The blocks that object most are quick to evaluate, and spare many calls.
            others = np.flatnonzero((excesses > 0) & (blocks.sums(marks) != 0))
            return np.vstack([union, blocks.rows(others[largest(excesses[others])])])

        # Take one coalition out of the packing, or add one, or take one alone.
        losses = np.where(blocks.avoiding(union), 0, best.welfare) - excesses
        losses[chosen] = excesses[chosen]
        behind = losses[blocks.sums(marks) != 0].min(initial=np.inf)
        needed = excesses >= -behind - self._accuracy
        program = _program_of(blocks.take(needed), self._gains[needed])
        return IntegerOracle(program, cheap_worths=False).largest_excess(self, x, settled, deadline)

    @cached_property
    def _positions(self) -> dict[tuple[int, ...], int]:
        return {members: k for k, members in enumerate(self._blocks)}


def _program_of(blocks: CoalitionList, gains: Floats) -> MembershipProgram:
    """State that each member is in exactly one of the chosen blocks, and nobody else is in any."""
    n = blocks.n
    everyone, width = np.arange(n), n + len(blocks)
    return MembershipProgram(
        n,
        profits=np.append(np.zeros(n), gains),
        lower=np.zeros(width),
        upper=np.append(np.ones(n), np.full(len(blocks), np.inf)),
        integer=np.arange(width) >= n,
        rows=np.append(everyone, blocks.members),
        columns=np.append(everyone, n + blocks.owners),
        values=np.append(-np.ones(n), np.ones(len(blocks.members))),
        floors=np.zeros(n),
        limits=np.zeros(n),
    )
