"""Deviations by any set of agents, found by an integer program with no list of the sets."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from cgt import SolverError, TimeLimitError, ocf
from cgt.base import Deadline, read_only, rows_of

if TYPE_CHECKING:
    from .task_game import PricedTask, TypeGame


class _Binaries:
    """A program that maximises a gain over 0-1 variables, which are known by their numbers."""

    def __init__(self) -> None:
        self.gains: list[float] = []
        self._entries: list[tuple[float, int, int]] = []
        self._limits: list[tuple[float, float]] = []

    def add(self, gains: Iterable[float]) -> np.ndarray:
        """Return a new variable for each gain."""
        first = len(self.gains)
        self.gains.extend(gains)
        return np.arange(first, len(self.gains))

    def require(self, *terms: tuple, most: float = 0.0, least: float = -np.inf) -> None:
        """Bound a sum of terms, each of which is (coefficients, variables)."""
        for term in terms:
            pairs = np.broadcast(*term)
            self._entries += [(c, len(self._limits), x) for c, x in pairs if c]
        self._limits.append((least, most))

    def solve(self, deadline: Deadline) -> np.ndarray:
        """Return which variables are 1 in a best solution."""
        values, rows, columns = zip(*self._entries, strict=True)
        matrix = coo_array((values, (rows, columns)), (len(self._limits), len(self.gains)))
        # At this scale the solver's absolute gap of 1e-6 is 1e-9 of the largest gain.
        costs = np.multiply(self.gains, -1e3 / (np.abs(self.gains).max() or 1))
        result = milp(
            costs,
            integrality=1,
            bounds=Bounds(0, 1),
            constraints=LinearConstraint(matrix, *zip(*self._limits, strict=True)),
            # Presolving takes several times as long as the search that it saves.
            options={"presolve": False, "mip_rel_gap": 0, "time_limit": deadline.seconds_left},
        )
        if deadline.passed:
            raise TimeLimitError("No deviation was found in time, nor ruled out. Give more time.")
        if not result.success:
            raise SolverError(f"The search for a deviation failed: {result.message}")
        return result.x > 0.5


class DeviationProgram(_Binaries):
    """The best deviation from an outcome by agent, with new coalitions for `tasks` only.

    The rules are those of `cgt.ocf.is_stable`. A deviator gives up all its payoffs, and its
    capacity goes to seats in new coalitions, or to staying in old ones that still pay.
    """

    def __init__(
        self, game: "TypeGame", outcome: ocf.Outcome, arbitration: str, tasks: Sequence[int]
    ) -> None:
        super().__init__()
        self.game, self.problem, self.outcome = game, game.problem, outcome
        self.arbitration = arbitration
        self.deviates = self.add(-outcome.totals)
        self.new = {task: self._new_coalition(game.priced[task]) for task in tasks}
        self.stays: list[dict[int, int]] = []  # for each old coalition, by agent
        for row, task in enumerate(outcome.tasks or ()):
            self._old_coalition(row, task)
        if arbitration == "sensitive":
            self._forfeit_where_outsiders_are_hurt()
        for agent, capacity in enumerate(self.problem.capacities):
            places = [seats[agent] for seats, _ in self.new.values()]
            places += [stays[agent] for stays in self.stays if agent in stays]
            self.require((1, places), (-min(capacity, len(places)), self.deviates[agent]))
            for place in places:
                self.require((1, place), (-1, self.deviates[agent]))

    def _new_coalition(self, task: "PricedTask") -> tuple[np.ndarray, np.ndarray]:
        """Return a seat for each agent, and a choice among the sets of types that can earn."""
        problem = self.problem
        cells = np.flatnonzero((task.worths > 0) & (task.smallest <= task.max_size))
        seats, chosen = self.add(np.zeros(problem.n_agents)), self.add(task.worths[cells])
        self.require((1, chosen), most=1)
        for kind, present in enumerate(rows_of(cells, problem.n_types).T):
            own = seats[problem.types == kind]
            self.require((1, chosen[present]), (-1, own))
            self.require((1, own), (-task.max_size, chosen[present]))
        self.require((task.smallest[cells], chosen), (-1, seats))
        self.require((1, seats), (-task.max_size, chosen))
        brought = np.minimum(problem.contributions[problem.types], task.quota)
        self.require((task.quota, chosen), (-brought, seats))
        return seats, chosen

    def _old_coalition(self, row: int, task: int) -> None:
        """Let the deviators be paid by what is left of a coalition, or else take over its task."""
        members = np.flatnonzero(self.outcome.contributions[row])
        counts = np.bincount(self.problem.types[members], minlength=self.problem.n_types)
        rests, arbitration = counts[None], self.arbitration
        if task in self.new or arbitration == "optimistic":
            rests = np.array(list(product(*map(range, counts + 1))))
        worths = self.game.priced[task].worth(rests)
        claims = np.empty(0, int)
        self.stays.append({})
        if arbitration != "conservative":
            paying = (rests == counts).all(axis=1) | (worths > 0) & (arbitration == "optimistic")
            claims, stays = self.add(worths[paying]), self.add(np.zeros(len(members)))
            self._leave(members, rests[paying], claims, stays, self.outcome.payoffs[row, members])
            self.stays[row] = dict(zip(members.tolist(), stays, strict=True))
        if task in self.new:
            releases, (_, chosen) = self.add(worths[worths == 0]), self.new[task]
            self._leave(members, rests[worths == 0], releases, None, np.zeros(len(members)))
            self.require((1, chosen), (-1, releases))
            self.require((1, releases), (-1, self.deviates[members]))
            self.require((1, releases), (1, claims), most=1)

    def _leave(
        self,
        members: np.ndarray,
        rests: np.ndarray,
        chosen: np.ndarray,
        stays: np.ndarray | None,
        owed: np.ndarray,
    ) -> None:
        """If one of `rests` is chosen, make it the outsiders, who are `owed`, plus who `stays`."""
        outside = self.add(-owed)
        [any_chosen] = self.add([0])
        self.require((1, chosen), (-1, any_chosen), least=0)
        for outsider, deviator in zip(outside, self.deviates[members], strict=True):
            self.require((1, any_chosen), (-1, deviator), (-1, outsider))
            self.require((1, [outsider, deviator]), most=1)
        left = outside[None] if stays is None else np.array([outside, stays])
        for kind, counts in enumerate(rests.T):
            own = left[:, self.problem.types[members] == kind]
            self.require((counts, chosen), (-1, own), least=0)

    def _forfeit_where_outsiders_are_hurt(self) -> None:
        """Apply the sensitive rule. An outsider is hurt if a deviator leaves its coalition."""
        hurt = self.add(np.zeros(self.problem.n_agents))
        for stays, payoffs in zip(self.stays, self.outcome.payoffs, strict=True):
            # Nobody can escape a charge by hurting someone: it may as well leave.
            forfeits = dict(zip(stays, self.add(-payoffs[list(stays)].clip(0)), strict=True))
            for one, other in product(stays, repeat=2):
                absent = [stays[one], self.deviates[other], hurt[other]]
                self.require((1, self.deviates[one]), (-1, absent))
                self.require((1, [stays[one], hurt[other]]), (-1, forfeits[one]), most=1)

    def best(self, deadline: Deadline) -> ocf.Deviation:
        """Solve the program. The deviation's arrays have a column for each agent."""
        is_one = self.solve(deadline)
        members, gain = is_one[self.deviates], float(is_one @ self.gains)
        formed = {task: is_one[s] for task, (s, chosen) in self.new.items() if is_one[chosen].any()}
        brought = self.problem.contributions[self.problem.types]
        if any(brought @ seats < self.problem.quotas[task] for task, seats in formed.items()):
            raise SolverError(
                "A coalition misses its quota by less than the solver can see. "
                "Count contributions and quotas in larger units."
            )
        worth = sum(is_one[chosen] @ np.take(self.gains, chosen) for _, chosen in self.new.values())
        withdrawn = self.outcome.contributions * members
        for row, stays in enumerate(self.stays):
            withdrawn[row, list(stays)] -= is_one[list(stays.values())]
        # Drop those who only stand by. Under the sensitive rule, even one who stays put matters.
        involved = self.outcome.contributions if self.arbitration == "sensitive" else withdrawn
        members &= np.vstack([involved, *formed.values()]).any(axis=0)
        earnings = gain + float(self.outcome.totals @ members)
        return ocf.Deviation(
            coalition=self.problem.agent_names.decode(members),
            gain=gain,
            earnings=earnings,
            retained=earnings - float(worth),
            withdrawn=read_only(withdrawn),
            structure=read_only(np.array([*formed.values()], int).reshape(-1, len(members))),
            tasks=tuple(formed),
        )
