"""Set partitioning: the listed coalitions that hold each player once, at the largest total."""

import math
from contextlib import suppress

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.deadline import Deadline
from ...base.errors import InfeasibleError, TimeLimitError
from ...base.kernels import kernels_until
from ..lp.highs import Options
from .blocks import CoalitionList, Partition, solver_scale, tie_among
from .cover import best_partition
from .cuts import incidence
from .prices import covering, improving_prices, slacks_under, typical
from .relaxation import Relaxation, covering_model, greedy_packing, least

_TABLE_UP_TO, _FULL_TABLE_UP_TO = 8, 20  # players: of any list, and of one that is nearly a table
_REGION, _REGION_NODES = 50, 50  # players whose blocks are chosen anew together, and the effort
_REGIONS_FROM = 150  # players
_FIRST_COLUMNS, _WIDENING = 5, 2  # for each player
_OUTLIER = 1e3
_PRESOLVE_UP_TO = 3000  # coalitions; on a long list, presolving runs far past the time limit
_PROGRESS = 0.02  # of the bound, which three rounds of cuts must make
# The cuts that matter are in the program already, and HiGHS's own cost more than they save.
_BRANCHING: Options = {
    "mip_allow_cut_separation_at_nodes": False,
    "mip_detect_symmetry": False,
    "mip_heuristic_effort": 0.0,
    "mip_lp_age_limit": 1,
    "mip_pool_soft_limit": 1,
    "mip_pscost_minreliable": 0,
}


def best_listed_partition(
    listed: CoalitionList, worths: Floats, deadline: Deadline, start: Ints | None = None
) -> Partition:
    """Partition the players into listed coalitions of the largest total worth.

    The linear relaxation gives the bound, and a first partition. Integer programs then improve it:
    on a few blocks at a time, and at last on all coalitions whose slack is below the gap. `start`
    has a block's number for each player, and is used if all its blocks are listed.

    Raises
    ------
    InfeasibleError, TimeLimitError
        If there is no partition, or none was found in time. Neither happens to a list that has
        every singleton.

    Examples
    --------
    >>> pairs = CoalitionList.of([[0, 1], [1, 2], [2, 3], [0, 3]], 4)
    >>> best = best_listed_partition(pairs, np.array([4.0, 5, 4, 1]), Deadline(None))
    >>> sorted(best.blocks), best.welfare, best.is_optimal
    ([(0, 1), (2, 3)], 8.0, True)
    """
    if not np.bincount(listed.members, minlength=listed.n).all():
        raise InfeasibleError("a player is in none of the coalitions")
    search, n = _Search(listed, worths, deadline), listed.n
    if start is not None:
        own = start[listed.members[listed.starts[:-1]]]
        whole = np.logical_and.reduceat(
            start[listed.members] == own[listed.owners], listed.starts[:-1]
        )
        search.offer(np.flatnonzero(whole & (listed.sizes == np.bincount(start)[own])))
    by_table = n <= _TABLE_UP_TO or (n <= _FULL_TABLE_UP_TO and 2**n <= 16 * len(listed))
    with suppress(TimeLimitError), kernels_until(deadline):
        search.by_table() if by_table else search.by_programs()
    return search.result("dynamic programming" if by_table else "set partitioning")


class _Search:
    """The best partition so far, and the prices that bound what any other can be worth.

    A partition's loss is its total slack. A coalition's floor is a bound on the loss of any
    partition that uses it.
    """

    def __init__(self, listed: CoalitionList, worths: Floats, deadline: Deadline) -> None:
        self.listed, self.worths, self.deadline = listed, worths, deadline
        self.chosen = np.zeros(0, dtype=np.int64)
        self._grain = 0.0 if (worths % 1).any() else 0.999  # whole worths improve by 1 or more
        self.least_loss = 0.0  # no partition has less slack in total
        by_head = listed.largest_by_player(worths / listed.sizes, -np.inf)
        self.prices = covering(listed, worths, by_head)
        self.slacks = slacks_under(listed, worths, self.prices)
        self.offer(np.flatnonzero(listed.sizes == 1))

    @property
    def loss(self) -> float:
        """The total slack of the best partition so far."""
        return math.fsum(self.slacks[self.chosen]) if len(self.chosen) else math.inf

    @property
    def to_beat(self) -> float:
        """The total slack below which a partition is better, and does not just tie."""
        return self.loss - max(tie_among(self.worths[self.chosen]), self._grain)

    @property
    def is_open(self) -> bool:
        """Whether a better partition may exist."""
        return self.least_loss < self.to_beat

    def result(self, method: str) -> Partition:
        if not len(self.chosen):
            if self.least_loss == math.inf:
                raise InfeasibleError(
                    "no partition of the players is made of the listed coalitions: list more"
                )
            raise TimeLimitError("no partition was found in time: raise time_limit")
        gap = self.loss - self.least_loss if self.is_open else 0.0
        return Partition.of(self.listed.take(self.chosen), self.worths[self.chosen], gap, method)

    def offer(self, blocks: Ints) -> bool:
        """Keep some disjoint blocks if they hold every player, and are the best so far."""
        gain = math.fsum(np.append(self.worths[blocks], -self.worths[self.chosen]))
        complete = self.listed.sizes[blocks].sum() == self.listed.n
        if better := bool(complete and (gain > 0 or not len(self.chosen))):
            self.chosen = blocks
        return better

    def _round_greedily(self) -> None:
        by_head = self.slacks / self.listed.sizes
        self.offer(greedy_packing(self.listed, np.argsort(by_head, kind="stable")))

    def by_table(self) -> None:
        if self.deadline.seconds_left < math.inf:
            self._round_greedily()
        masks = self.listed.masks
        table, entry = np.full(1 << self.listed.n, -np.inf), np.full(1 << self.listed.n, -1)
        table[0], table[masks], entry[masks] = 0, self.worths, np.arange(len(masks))
        if (blocks := entry[best_partition(table)]).min() >= 0:
            self.offer(blocks)
        self.least_loss = math.inf

    def by_programs(self) -> None:
        self._bound_and_dive()
        if self.listed.n >= _REGIONS_FROM and len(self.chosen):
            self._improve_regions()
        count = _FIRST_COLUMNS * self.listed.n
        while self.is_open:
            self._branch(count, {})
            count *= _WIDENING
        self._look_past_outliers()

    def _bound_and_dive(self) -> None:
        self._find_prices()
        if self.is_open:
            scale = typical(self.slacks, self.listed.n)
            self.relaxation = Relaxation(self.listed, self.slacks, scale, self.deadline)
            self.relaxation.solve()
            self._tighten()
        if self.is_open:
            by_floor = np.argsort(self.floors, kind="stable")
            dived = self.relaxation.dive(self.deadline.share(0.5))
            self.offer(greedy_packing(self.listed, np.append(dived, by_floor)))

    def _among(self, kept: Ints, start: Ints) -> "_Search":
        """Begin a search among some coalitions, from a partition `start` of their players."""
        part = _Search(self.listed.take(kept).renumbered(), self.worths[kept], self.deadline)
        part.offer(np.searchsorted(kept, start))
        return part

    def _find_prices(self) -> None:
        found = [self.prices]
        try:
            found.extend(improving_prices(self.listed, self.worths, self.prices, self.deadline))
        finally:
            prices = covering(self.listed, self.worths, found[-1])
            if math.fsum(prices) < math.fsum(self.prices):
                self.prices, self.slacks = prices, slacks_under(self.listed, self.worths, prices)
            self._round_greedily()

    def _tighten(self) -> None:
        """Add cuts for as long as they raise the bound, and the coalitions' floors with it."""
        allowed, history = self.deadline.share(0.3), [-math.inf] * 3
        while True:
            bound, added = self.relaxation.bounds()
            self.least_loss = max(self.least_loss, bound)
            self.floors = np.maximum(bound + added, self.slacks)
            history.append(bound)
            stalled = bound - history[-4] < _PROGRESS * bound
            if stalled or allowed.passed or not self.is_open or not self.relaxation.cut():
                return

    def _improve_regions(self) -> None:
        """Choose a few neighbouring blocks anew at a time, for as long as that helps."""
        rng, n, size, failures = np.random.default_rng(0), self.listed.n, _REGION, 0
        while size <= n / 3 and self.is_open:
            freed = self._region(least(self.floors, 4 * n), size, rng)
            others = np.setdiff1d(self.chosen, freed)
            kept = np.flatnonzero(self.listed.avoiding(self.listed.take(others).members))
            part = self._among(kept, freed)
            part._bound_and_dive()
            if part.is_open:
                part._branch(_FIRST_COLUMNS * size, {"mip_max_nodes": _REGION_NODES})
            failures = 0 if self.offer(np.append(others, kept[part.chosen])) else failures + 1
            if failures > n / size:
                size, failures = size * 4 // 3, 0

    def _region(self, links: Ints, size: int, rng: np.random.Generator) -> Ints:
        """Grow a set of blocks from a poor one, by adding those that `links` tie to it most."""
        blocks, near = self.listed.take(self.chosen), self.listed.take(links)
        met = blocks.owners[np.argsort(blocks.members)][near.members]
        inside = np.zeros(len(blocks), dtype=np.bool_)
        pull = (self.floors[self.chosen] - self.floors.min()) ** 2
        while blocks.sizes[inside].sum() < size:
            draws = (pull + 1e-300) / rng.exponential(size=len(pull))
            inside[np.where(inside, -1, draws).argmax()] = True
            held = np.bincount(near.owners, inside[met], len(near)) / near.sizes
            pull = np.bincount(met, (held**2)[near.owners], len(blocks)) ** 2
        return self.chosen[inside]

    def _branch(self, count: int, options: Options) -> None:
        """Solve the integer program on about `count` coalitions, those with the lowest floors."""
        if self.deadline.passed:
            raise TimeLimitError
        order = np.argsort(self.floors, kind="stable")
        floors = np.append(self.floors[order], np.inf)
        needed = int(np.searchsorted(floors, self.to_beat))
        count = needed if needed <= _WIDENING * count else count
        kept = np.union1d(order[:count], self.chosen)
        costs = self.slacks[kept]
        scale = solver_scale(costs)
        model = covering_model(self.listed.n, {**_BRANCHING, **options})
        presolve = "on" if len(kept) <= _PRESOLVE_UP_TO else "off"
        model.set_options({"mip_abs_gap": 0.5 * scale * self._grain, "presolve": presolve})
        columns = incidence(self.listed.take(kept))
        model.add_variables(scale * costs, upper=1, integer=True, columns=columns)
        model.add_rows(self.relaxation.cuts[:, kept], lower=self.relaxation.limits)
        start = np.isin(kept, self.chosen) if len(self.chosen) else None
        outcome = model.solve(deadline=self.deadline, start=start)
        if outcome.has_point:
            self.offer(kept[outcome.x > 0.5])
        bound = self.loss if outcome.status == "optimal" else outcome.bound / scale
        # Beside a far larger slack, the solver's tolerance could hide a better partition.
        if costs.max(initial=0) <= _OUTLIER * self.loss:
            self.least_loss = max(self.least_loss, min(bound, floors[count]))

    def _look_past_outliers(self) -> None:
        """Search again without huge worths that raised the bound, and drowned the small ones."""
        sizes = np.abs(self.worths)
        modest = np.flatnonzero(sizes <= self.loss / _OUTLIER)
        if sizes[self.chosen].sum() * _OUTLIER < self.loss < math.inf and len(modest) < len(sizes):
            again = self._among(modest, self.chosen)
            self.least_loss = 0.0
            again.by_programs()
            self.offer(modest[again.chosen])
            self.least_loss = self.loss
