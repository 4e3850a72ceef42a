"""The linear relaxation of set partitioning, solved by column generation and cutting planes."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from ...base.arrays import Bools, Floats, Ints
from ...base.deadline import Deadline
from ..lp.highs import NO_HEURISTICS, LinearModel, Options
from ..lp.master import Master
from .blocks import CoalitionList
from .cuts import incidence, violated_cuts

_RANGE = 1e6  # of the costs in one linear program
_COLUMNS_A_PLAYER = 4  # that enter at first; later rounds take fewer
_PLAYERS_A_FIXING = 100


def covering_model(n: int, options: Options | None = None) -> LinearModel:
    """Start a program in which each of `n` players is in exactly one block."""
    model = LinearModel(options={**NO_HEURISTICS, "presolve": "off", **(options or {})})
    model.add_rows(np.zeros((n, 0)), 1, 1)
    return model


def least(numbers: Floats, count: int) -> Ints:
    """Return the positions of the `count` smallest numbers, in no order."""
    return np.argpartition(numbers, min(count, len(numbers)) - 1)[:count]


def greedy_packing(listed: CoalitionList, order: Ints) -> Ints:
    """Take in turn each coalition whose members are all still free. Some may be left over."""
    taken, used = [], set[int]()
    while len(order):
        head, order = order[: 4 * listed.n], order[4 * listed.n :]
        for k, members in zip(head.tolist(), listed.take(head), strict=True):
            if used.isdisjoint(members):
                used.update(members)
                taken.append(k)
        order = order[listed.take(order).avoiding(list(used))]
    return np.array(taken, dtype=np.int64)


class Relaxation:
    """Minimises the total slack of weights on the coalitions, which add up to 1 for each player.

    `scale` is the size of the slacks that matter. Far larger ones count as less than they are.

    Attributes
    ----------
    cuts, limits
        Rows ``cuts @ x >= limits`` that hold for every partition.
    """

    def __init__(
        self, listed: CoalitionList, slacks: Floats, scale: float, deadline: Deadline
    ) -> None:
        n, self._given, self._scale, self._deadline = listed.n, len(listed), scale, deadline
        # At a high cost a player may be left over, so that every program has a solution.
        sizes, members = np.append(listed.sizes, [1] * n), np.append(listed.members, np.arange(n))
        self._listed = CoalitionList.of_sizes(sizes, members, n)
        self._matrix = incidence(self._listed)
        self._costs = np.append(np.minimum(slacks, _RANGE * scale) / scale, [10 * _RANGE] * n)
        self.cuts, self.limits = sparse.csc_array((0, len(sizes))), np.zeros(0)
        self._model, self._entered = covering_model(n), np.zeros(0, dtype=np.int64)
        self._master = Master(self._model)
        self._rng = np.random.default_rng(0)
        self._enter(np.union1d(least(self._costs, _COLUMNS_A_PLAYER * n), np.where(sizes == 1)))

    def price_changes(self, allowed: Bools | bool = True) -> Iterator[Floats]:
        """Solve, yield the change in the players' prices, and let the underpaid coalitions in."""
        listed = self._listed
        for outcome in self._master.solutions(self._deadline):
            self._outcome = outcome
            yield -self._scale * self._outcome.duals[: listed.n]
            reduced = np.where(allowed, self._reduced_costs(), 0)
            reduced[self._entered] = 0
            if not len(wanted := np.flatnonzero(reduced < -1e-7)):
                return
            # The most underpaid tend to share a few players, so add some that cover the others.
            wanted = wanted[np.argsort(reduced[wanted] / listed.sizes[wanted], kind="stable")]
            spread = greedy_packing(listed, wanted[: 500 * listed.n])
            self._enter(np.union1d(wanted[: listed.n], spread))

    def solve(self, allowed: Bools | bool = True) -> None:
        """Solve the program over all coalitions, or over those allowed."""
        list(self.price_changes(allowed))

    def bounds(self) -> tuple[float, Floats]:
        """Return a least total slack for any partition, and what using each coalition adds to it.

        They follow from the duals alone, so they hold whatever HiGHS's tolerances let pass.
        """
        listed, duals, reduced = self._listed, self._duals(), self._reduced_costs()
        deficits = listed.largest_by_player(-reduced / listed.sizes, 0.0)
        terms = np.append(duals[: listed.n] - deficits, duals[listed.n :] * self.limits)
        added = (reduced + self._matrix @ deficits)[: self._given]
        return self._scale * (terms.sum() - 1e-13 * np.abs(terms).sum()), self._scale * added

    def cut(self) -> bool:
        """Replace the idle cuts by violated ones, if there are any, and solve again."""
        n, x = self._listed.n, self._outcome.x
        used = self._listed.take(self._entered[x > 1e-6])
        cuts, limits = violated_cuts(self._holders, used, x[x > 1e-6], self._rng)
        if not len(limits):
            return False
        idle = self.cuts[:, self._entered] @ x > self.limits + 1e-6
        self._model.delete_rows(n + np.flatnonzero(idle))
        self._model.add_rows(cuts[:, self._entered], lower=limits)
        self.cuts = sparse.vstack([self.cuts.tocsr()[~idle], cuts]).tocsc()
        self.limits = np.append(self.limits[~idle], limits)
        self.solve()
        return True

    def dive(self, until: Deadline) -> Ints:
        """Fix the coalitions that the optimum uses most, and solve again, until it is whole.

        Return the fixed coalitions and then, if time ran out, the others by falling use.
        """
        listed, fixed = self._listed, np.zeros(0, dtype=np.int64)
        allowed = np.ones(len(listed), dtype=np.bool_)
        while (used := self._outcome.x * allowed[self._entered]).max() > 1e-6 and not until.passed:
            count = np.count_nonzero(used > 0.99) + np.count_nonzero(used) // _PLAYERS_A_FIXING + 1
            order = np.argsort(-used, kind="stable")[: min(count, np.count_nonzero(used > 1e-6))]
            fixed = np.append(fixed, greedy_packing(listed.take(self._entered), order))
            self._model.set_bounds(fixed, 1, 1)
            self.solve(allowed := listed.avoiding(listed.take(self._entered[fixed]).members))
        ranked = self._entered[np.append(fixed, np.argsort(-used)[: np.count_nonzero(used)])]
        return ranked[ranked < self._given]

    @cached_property
    def _holders(self) -> sparse.csr_array:
        return self._matrix.T.tocsr()

    def _duals(self) -> Floats:
        duals, n = self._outcome.duals, self._listed.n
        return np.append(duals[:n], np.maximum(duals[n:], 0))

    def _reduced_costs(self) -> Floats:
        duals, n = self._duals(), self._listed.n
        return self._costs - self._matrix @ duals[:n] - duals[n:] @ self.cuts

    def _enter(self, wanted: Ints) -> None:
        columns = sparse.hstack([self._matrix[wanted], self.cuts[:, wanted].T], format="csr")
        new = self._master.enter(wanted.tolist(), self._costs[wanted], columns)
        self._entered = np.append(self._entered, wanted[new])
