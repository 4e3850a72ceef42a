"""Optimal partitions by a variable for each pair of players, which is 1 if they share a block.

This is clique partitioning when every rule is about two players who are both present. The triangle
inequalities, which make sharing a block transitive, are added as cutting planes.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...base.arrays import Bools, Floats, Ints
from ...base.deadline import Deadline
from ...base.errors import TimeLimitError, TooLargeError
from ...base.kernels import kernels_until
from ..lp.highs import NO_HEURISTICS, Entries, LinearModel
from .blocks import CoalitionList, Partition, solver_scale, tie_among
from .links import Links, components
from .local_search import search_partitions

MAX_PROVED_PLAYERS = 2000
_SPECTRUM_UP_TO, _SECONDS_A_CUBE = 2000, 1e-9  # players, and a cautious cost of their eigenvalues
_PROOF_FIRST_UP_TO = 200  # players
_ROWS_A_PLAYER = 20  # that are added in one round
_PATIENCE = 3  # walks of the local search for each player, that find nothing better
_OUTLIER = 1e3
_VIOLATION = 1e-5


@dataclass(frozen=True, eq=False)
class Rules:
    """Rule k adds ``values[k]`` to a block that has its present players and none of its absent.

    `present` marks the entries of ``named.members``. Every rule has a present player, so at most
    one block meets it.
    """

    named: CoalitionList
    present: Bools
    values: Floats

    @classmethod
    def of_links(cls, links: Links) -> "Rules":
        """Make the rules by which a block earns every entry of a triangular matrix inside it."""
        first, second, values = links.entries
        members = np.column_stack([first, second]).ravel()
        members = np.delete(members, 2 * np.flatnonzero(first == second))
        named = CoalitionList.of_sizes(1 + (first != second), members, links.near.n)
        return cls(named, np.ones(len(members), dtype=np.bool_), values)

    @cached_property
    def anchors(self) -> Ints:
        """For each entry, the first present player of its rule."""
        named = self.named
        firsts = np.minimum.reduceat(
            np.where(self.present, named.members, named.n), named.starts[:-1]
        )
        return firsts[named.owners]

    def met_by(self, labels: Ints) -> Bools:
        """Mark the rules that a partition meets, given a block's number for each player."""
        holds = (labels[self.named.members] == labels[self.anchors]) == self.present
        return np.logical_and.reduceat(holds, self.named.starts[:-1])


def best_partition_by_rules(rules: Rules, deadline: Deadline) -> Partition:
    """Partition the players so that the rules that the blocks meet are worth most.

    Examples
    --------
    >>> weights = Links.of_matrix(np.array([[0.0, 3, -4], [0, 0, 2], [0, 0, 0]]))
    >>> best = best_partition_by_rules(Rules.of_links(weights), Deadline(None))
    >>> list(best.blocks), best.welfare, best.is_optimal
    ([(0, 1), (2,)], 3.0, True)
    """
    search = _Search(rules, deadline)
    with suppress(TimeLimitError), kernels_until(deadline):
        search.run()
    method = "clique partitioning" if search.only_pairs else "integer program over the rules"
    blocks, worths = (
        CoalitionList.of_labels(search.labels),
        rules.values[rules.met_by(search.labels)],
    )
    return Partition.of(blocks, worths, 0.0 if search.is_proved else search.gap, method)


class _Search:
    """The best partition so far. Its loss is the rewards it misses, and the penalties it pays."""

    def __init__(self, rules: Rules, deadline: Deadline) -> None:
        self.rules, self.deadline, self.n = rules, deadline, rules.named.n
        named = rules.named
        self.stakes = np.where(named.sizes > 1, rules.values, 0.0)  # any partition meets the others
        self.is_pair = (named.sizes == 2) & np.logical_and.reduceat(
            rules.present, named.starts[:-1]
        )
        self.only_pairs = not self.stakes[~self.is_pair].any()
        self.ends = named.take(self.is_pair).members.reshape(-1, 2)
        # A rule draws a player to its anchor if it rewards their meeting or punishes their parting.
        draws = self.stakes[named.owners] * np.where(rules.present, 1, -1) > 0
        self.drawn = np.column_stack([rules.anchors, named.members])[draws]
        self.drawn = self.drawn[self.drawn[:, 0] != self.drawn[:, 1]]
        self.least_loss, self.loss, self.tie = 0.0, math.inf, 0.0
        self.coarseness = 0.0  # the largest cost in the programs behind `least_loss`
        self.rng = np.random.default_rng(0)
        self.offer(np.arange(self.n))
        self.offer(components(self.n, self.drawn))

    @property
    def gap(self) -> float:
        return self.loss - self.least_loss

    @property
    def is_proved(self) -> bool:
        return self.gap <= self.tie

    def offer(self, labels: Ints) -> bool:
        met = self.rules.met_by(labels)
        loss = float(np.abs(self.stakes[met != (self.stakes > 0)]).sum())
        if better := loss < self.loss:
            self.labels, self.loss = labels, loss
            if self.coarseness > _OUTLIER * loss:  # their rounding is no longer negligible
                self.least_loss = self.coarseness = 0.0
            whole = not (self.stakes % 1).any()
            self.tie = max(tie_among(self.stakes[met]), 0.99 * whole)
        return better

    @cached_property
    def links(self) -> Links:
        weights = self.stakes[self.is_pair]
        # A penalty above all the rewards is never paid, and a huge one would blur the others.
        weights = weights.clip(-2 * weights.clip(0).sum() or -np.inf)
        return Links.mutual(self.n, self.ends[:, 0], self.ends[:, 1], weights)

    def improve(self, start: Ints | None, patience: int, deadline: Deadline) -> None:
        """Run the local search on the rules that are pairs."""
        found = search_partitions(
            self.links, self.n, start=start, patience=patience, seed=self.rng, deadline=deadline
        )
        self.offer(found.labels)

    def run(self) -> None:
        left = self.deadline.seconds_left
        if self.is_proved:
            return
        if self.n > MAX_PROVED_PLAYERS and left == math.inf:
            raise TooLargeError(
                f"a structure can be proved optimal for up to {MAX_PROVED_PLAYERS:,} players, not "
                f"{self.n:,}: pass time_limit= to get a good one, with a bound"
            )
        self.improve(None, 0, self.deadline)
        if self.only_pairs and self.n <= _SPECTRUM_UP_TO and self.n**3 * _SECONDS_A_CUBE < left:
            self._bound_by_spectrum()
        program = _Program(self) if self.n <= MAX_PROVED_PLAYERS else None
        if program and self.n <= _PROOF_FIRST_UP_TO:  # real networks often need nothing more
            self._cut(program, self.deadline.share(0.4))
        if self.only_pairs and not self.is_proved:
            self.improve(
                self.labels, _PATIENCE * self.n, self.deadline.share(0.7 if program else 1)
            )
        while program and not self.is_proved:
            if program.largest_cost > _OUTLIER * self.loss:  # it would drown what is left to decide
                program = _Program(self)
            self._cut(program, self.deadline)
            if self.deadline.passed:
                return
            if not self.is_proved and program.largest_cost <= _OUTLIER * self.loss:
                program.make_integer()

    def _bound_by_spectrum(self) -> None:
        """Bound the pairs' weight by n / 2 times the largest eigenvalue of their matrix."""
        weights = np.zeros((self.n, self.n))
        np.add.at(weights, tuple(self.ends.T), self.stakes[self.is_pair])
        spectrum = np.linalg.eigvalsh(weights, "U")
        most = self.n / 2 * (spectrum[-1] + 1e-9 * np.abs(spectrum).max())
        self.least_loss = max(
            self.least_loss, np.maximum(self.stakes, 0).sum() * (1 - 1e-14) - most
        )

    def _cut(self, program: "_Program", deadline: Deadline) -> None:
        for least, together in program.rounds(deadline):
            if together is not None:
                labels = components(self.n, self.drawn[together[tuple(self.drawn.T)] > 0.6])
                if self.offer(labels) | (together % 1 > _VIOLATION).any() and self.only_pairs:
                    self.improve(labels, 0, self.deadline)
            if program.largest_cost > _OUTLIER * self.loss:
                return
            self.least_loss = max(self.least_loss, least)
            self.coarseness = max(self.coarseness, program.largest_cost)
            if self.is_proved:
                return
        if program.is_exact:
            self.least_loss = self.loss


class _Program:
    """A relaxation that minimises the loss. A pair gets its variable when a row first needs it."""

    def __init__(self, search: _Search) -> None:
        self._search, n = search, search.n
        # A rule that is worth more than the loss so far is kept anyway, so its size is no matter.
        stakes = np.clip(search.stakes, -2 * search.loss, 2 * search.loss)
        self.largest_cost, self._scale = np.abs(stakes).max(), solver_scale(stakes)
        stakes = self._scale * stakes
        self._rewards = math.fsum(stakes[stakes > 0])
        self._weights = np.zeros((n, n))
        np.add.at(self._weights, tuple(search.ends.T), stakes[search.is_pair])
        self._variables = np.full((n, n), -1)
        self._is_drawn = np.zeros((n, n), dtype=np.bool_)
        self._is_drawn[tuple(search.drawn.T)] = self._is_drawn[tuple(search.drawn.T[::-1])] = True
        self._model = LinearModel(options=NO_HEURISTICS)
        self._integer = self.is_exact = False
        self._variables_of(*search.drawn.T)
        self._add_rules(np.flatnonzero(~search.is_pair & (stakes != 0)), stakes)

    def _variables_of(self, i: Ints, j: Ints) -> Ints:
        new = np.unique(
            (np.minimum(i, j) * len(self._weights) + np.maximum(i, j))[self._variables[i, j] < 0]
        )
        low, high = np.divmod(new, len(self._weights))
        added = self._model.add_variables(-self._weights[low, high], upper=1, integer=self._integer)
        self._variables[low, high] = self._variables[high, low] = added
        return self._variables[i, j]

    def _add_rules(self, which: Ints, stakes: Floats) -> None:
        """Give a variable to each rule that is not a pair. A literal holds to sign * x + absent."""
        rules, model = self._search.rules, self._model
        named = rules.named
        entries = np.flatnonzero(np.isin(named.owners, which) & (named.members != rules.anchors))
        rule = np.searchsorted(which, named.owners[entries])
        pairs = self._variables_of(rules.anchors[entries], named.members[entries])
        met = model.add_variables(-stakes[which], upper=1)
        absent = 1.0 - rules.present[entries]
        # A reward is capped by each of its literals. A penalty is forced when all of them hold.
        reward = stakes[which][rule] > 0
        row = np.unique(np.where(reward, len(which) + entries, rule), return_inverse=True)[1]
        firsts = np.unique(row, return_index=True)[1]
        side = np.where(reward, -1.0, 1.0)
        matrix = Entries(
            np.append(row, row[firsts]),
            np.append(pairs, met[rule[firsts]]),
            np.append(side * (1 - 2 * absent), -side[firsts]),
            (len(firsts), model.n_variables),
        )
        limits = np.bincount(row, np.where(reward, absent, 1 - absent)) - ~reward[firsts]
        model.add_rows(matrix, upper=limits)

    def make_integer(self) -> None:
        self._model.set_integer(np.unique(self._variables[self._variables >= 0]))
        self._integer = True

    def rounds(self, deadline: Deadline) -> Iterator[tuple[float, Floats | None]]:
        """Solve and cut in turn. Yield a bound on the loss, and the pairs' values as a matrix."""
        while not deadline.passed:
            outcome = self._model.solve(deadline=deadline, start=self._start())
            least = (self._rewards + outcome.bound) / self._scale
            if not outcome.has_point:
                yield least, None
                return
            together = np.append(outcome.x, 0.0)[self._variables]
            yield least, together
            if not self._add_triangles(together, deadline):
                self.is_exact = (
                    self._integer and outcome.status == "optimal" and not deadline.passed
                )
                return

    def _start(self) -> Floats | None:
        if not self._integer:
            return None
        labels, (i, j) = self._search.labels, np.nonzero(self._variables >= 0)
        start = np.zeros(self._model.n_variables)
        start[self._variables[i, j]] = labels[i] == labels[j]
        return start

    def _add_triangles(self, together: Floats, deadline: Deadline) -> bool:
        """Add violated rows x(i, j) + x(j, k) - x(i, k) <= 1, at most one for each pair i, k.

        Only those in which i is drawn to j matter: blocks fall apart where nobody is drawn.
        """
        n = len(together)
        worst, middle = np.zeros((n, n)), np.zeros((n, n), dtype=np.int64)
        noise = np.random.default_rng(self._model.n_rows)  # so that ties spread over the players
        for hub in range(n):
            if deadline.passed:
                return False
            near = np.flatnonzero(together[hub] > _VIOLATION)
            drawn = near[self._is_drawn[hub, near]]
            cells = np.ix_(drawn, near)
            excess = together[hub, drawn][:, None] + together[hub, near] - together[cells] - 1
            excess = np.where(excess > _VIOLATION, excess + 1e-3 * noise.random(excess.shape), 0)
            middle[cells] = np.where(excess > worst[cells], hub, middle[cells])
            worst[cells] = np.maximum(worst[cells], excess)
        i, k = np.nonzero(worst > worst.T)
        most = np.argsort(-worst[i, k], kind="stable")[: _ROWS_A_PLAYER * n]
        i, k = i[most], k[most]
        j, rows = middle[i, k], np.arange(len(i))
        sides = self._variables_of(np.concatenate([i, j, i]), np.concatenate([j, k, k]))
        signs = np.repeat([1.0, 1.0, -1.0], len(i))
        shape = len(i), self._model.n_variables
        self._model.add_rows(Entries(np.tile(rows, 3), sides, signs, shape), upper=1)
        return bool(len(i))
