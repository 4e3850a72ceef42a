"""The link to `cgt.ocf`: the game that a scenario plays, and the outcome of an episode."""

from collections.abc import Sequence

import numpy as np

from cgt import ocf

from .actions import Action
from .pricing import most_profitable
from .problem import Problem
from .scenario import Scenario
from .search import ActionValues

_OFFERS = 4  # a few columns a round save rounds of column generation


class _PricedTask(ocf.Task):
    def __init__(self, values: ActionValues, task: int) -> None:
        self._values, self._task = values, task
        self.max_size = values.problem.n_types

    def worth(self, contributions: np.ndarray) -> np.ndarray:
        problem, task = self._values.problem, self._task
        completes = (
            (contributions.sum(axis=1) <= problem.n_types)
            & (contributions <= problem.headcount).all(axis=1)
            & (contributions @ problem.contributions >= problem.quotas[task])
        )
        worths = self._values.worths(np.array([task]))[0, task, problem.cells(contributions)]
        return np.where(completes, np.maximum(worths, 0), 0)

    def best_coalitions(self, prices: np.ndarray, endowments: np.ndarray) -> np.ndarray:
        available = np.minimum(endowments, self._values.problem.headcount)
        return most_profitable(self._values, self._task, prices, available, _OFFERS)


def task_game(problem: Problem, doc: np.ndarray) -> ocf.OneOffTaskGame:
    """Return the game among the types when the DoC is `doc`. It lists no coalitions."""
    values = ActionValues(problem, *problem.weights(doc))
    tasks = [_PricedTask(values, task) for task in range(problem.n_tasks)]
    return ocf.one_off_task_game(problem.endowments, tasks)


def equal_split(scenario: Scenario, completed: Sequence[Action]) -> ocf.Outcome:
    """Split each completed coalition's true worth among its members, leaving out the losses."""
    worths = {action: scenario.worth(action, scenario.truth) for action in completed}
    kept = [action for action, worth in worths.items() if worth >= 0]
    counts = np.reshape([action.counts for action in kept], (-1, scenario.n_types))
    shares = np.array([worths[action] / action.size for action in kept])
    return ocf.Outcome(counts, counts * shares[:, None], [action.task for action in kept])
