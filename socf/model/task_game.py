"""The link to `cgt.ocf`: a problem's one-off task games, among its types and among its agents."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cgt import GameError, TimeLimitError, Verdict, ocf
from cgt.base import Deadline, tolerances

from ..search.pricing import most_profitable

if TYPE_CHECKING:
    from .problem import Problem

_OFFERS = 4  # a few columns per round save rounds of column generation


@dataclass(eq=False, repr=False)
class PricedTask(ocf.Task):
    """One task of `Problem.ocf_game`. `worths` and `smallest` have an entry a set of types."""

    worths: np.ndarray
    smallest: np.ndarray
    quota: int
    by_type: np.ndarray
    headcount: np.ndarray
    max_size: int

    def worth(self, contributions: np.ndarray) -> np.ndarray:
        """Return the worth of each row of counts: 0 unless it completes the task at a profit."""
        completes = (
            (contributions.sum(axis=1) <= self.max_size)
            & (contributions <= self.headcount).all(axis=1)
            & (contributions @ self.by_type >= self.quota)
        )
        worths = self.worths[(contributions > 0) @ (1 << np.arange(len(self.by_type)))]
        return np.where(completes, np.maximum(worths, 0), 0)

    def best_coalitions(self, prices: np.ndarray, endowments: np.ndarray) -> np.ndarray:
        """Return a few coalitions that earn most above `prices`."""
        available = np.minimum(endowments, self.headcount).astype(np.int64)
        rules = self.smallest, self.quota, self.by_type, self.max_size
        return most_profitable(_OFFERS, self.worths, *rules, np.array(prices, float), available)


class AgentTask(ocf.Task):
    """A task among the agents, each of whom takes at most one seat."""

    def __init__(self, task: PricedTask, types: np.ndarray) -> None:
        self.max_size, self._task = task.max_size, task
        self._kinds = np.eye(len(task.by_type), dtype=np.int64)[types]

    def worth(self, contributions: np.ndarray) -> np.ndarray:
        """Return the worth of each row's counts by type."""
        return self._task.worth(contributions @ self._kinds) * (contributions.max(axis=1) <= 1)


class TypeGame(ocf.OneOffTaskGame):
    """The game whose players are the types. Its `is_stable` lets part of a type deviate."""

    def __init__(self, problem: "Problem", tasks: list[PricedTask]) -> None:
        super().__init__(problem.endowments, tasks)
        self.problem, self.priced = problem, tasks

    def among_agents(self) -> ocf.OneOffTaskGame:
        """Return the same game with the agents as players."""
        problem = self.problem
        tasks = [AgentTask(task, problem.types) for task in self.priced]
        return ocf.one_off_task_game(problem.capacities, tasks, players=problem.agent_names)

    def stability_within_players(
        self, outcome: ocf.Outcome, arbitration: str, tol: float, **search: Any
    ) -> Verdict:
        """Look for a deviation with one new coalition, and if none gains, for the best of all."""
        from .deviations import DeviationProgram

        if search.get("solver") is not None:
            raise GameError("A scenario's deviations are found by HiGHS. Leave out solver=.")
        deadline = Deadline(search.get("time_limit"))
        by_agent = getattr(outcome, "by_agent", None)
        if by_agent is None or not self._seats_fit(by_agent.contributions, outcome.contributions):
            raise GameError(
                "Stability depends on which agent was paid what, and this outcome does not say "
                "that of this scenario's agents. Give the outcome of a run of it, or use "
                'scenario.ocf_game(players="agents") with a column for each agent.'
            )
        floor, best = tolerances.SOLVER_ACCURACY * outcome.welfare, None
        most = np.array([task.worths.max() for task in self.priced])
        singly = [[task] for task in np.argsort(-most).tolist()]
        try:
            for tasks in (*singly, range(len(most))):
                if best and (len(tasks) > 1 or most[tasks[0]] <= best.gain):
                    break
                found = DeviationProgram(self, by_agent, arbitration, tasks).best(deadline)
                if found.gain > max(floor, tol * abs(found.earnings)):
                    best, floor = found, found.gain
        except TimeLimitError:
            if best is None:
                raise
        if best is None:
            return Verdict(True)
        names = [name for name in self.problem.agent_names if name in best.coalition]
        amounts = f"{best.earnings:.10g} instead of {best.earnings - best.gain:.10g}"
        return Verdict(False, best, f"the agents {names} can earn {amounts}")

    def _seats_fit(self, seats: np.ndarray, counts: np.ndarray) -> bool:
        problem = self.problem
        return (
            seats.shape[1] == problem.n_agents
            and bool((seats.sum(axis=0) <= problem.capacities).all())
            and np.array_equal(seats @ np.eye(problem.n_types)[problem.types], counts)
        )
