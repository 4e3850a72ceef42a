"""What every action is worth under a belief, and which actions are best."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from cgt import GameError

from ..search.actions import Action
from ..search.cells import (
    fill_worths,
)
from ..search.pricing import most_profitable
from ..search.ranking import best_actions
from .problem import Problem
from .views import View


class Option(NamedTuple):
    """An action with the `value` by which it is ranked, and the `share` expected of it."""

    action: Action
    value: float
    share: float


def with_untried(
    best: list[Option],
    value: float,
    tried: Container[Action],
    problem: Problem,
    view: View,
    n: int,
    task: int | None,
    rng: np.random.Generator,
) -> list[Option]:
    """Return the top `n` of the `best` tried actions and of untried ones, each worth `value`."""
    if not len(tasks := view.tasks(task)):
        return best
    places = min(n, problem.n_actions) - sum(option.value > value for option in best)
    drawn = [problem.random_action(view.kind, view.available, tasks, rng) for _ in range(places)]
    untried = [Option(a, value, value) for a in dict.fromkeys(drawn) if a not in tried]
    return sorted(best + untried, key=lambda option: -option.value)[:n]


class ActionTable:
    """A sparse table from action numbers to values, in a form that the search can read."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.numbers: np.ndarray = np.empty(0, np.int64)
        self.counts: np.ndarray = np.empty((0, problem.n_types), np.int8)
        self.values: np.ndarray = np.empty(0)

    def get(self, action: Action, default: float = 0.0) -> float:
        """Return the action's value, or `default` if it has none."""
        _, place, found = self._find(action)
        return float(self.values[place]) if found else default

    def __contains__(self, action: object) -> bool:
        return isinstance(action, Action) and self._find(action)[2]

    def __setitem__(self, action: Action, value: float) -> None:
        number, place, found = self._find(action)
        if found:
            self.values[place] = value
            return
        self.numbers, self.counts, self.values = (
            np.concatenate([column[:place], np.array([entry], column.dtype), column[place:]])
            for column, entry in (
                (self.numbers, number),
                (self.counts, action.counts),
                (self.values, value),
            )
        )

    def _find(self, action: Action) -> tuple[int, int, bool]:
        number = self._problem.action_number(action)
        place = int(self.numbers.searchsorted(number))
        return number, place, place < len(self.numbers) and self.numbers[place] == number


class ActionValues:
    """The values of all actions, given a weight for each term, with a table row for each task.

    Parameters
    ----------
    problem
        The problem.
    met, failed
        What a unit of each term's reward earns when the quota is met, and when it is not.

    Examples
    --------
    >>> import socf
    >>> scenario = socf.setup_b()
    >>> values = socf.ActionValues(scenario.problem, *scenario.weights(scenario.truth))
    >>> view = socf.Episode(scenario).view(0)
    >>> values.best(view, 1)[0].action.counts
    (1, 1, 1, 1, 1, 1, 1, 1, 1, 1)
    """

    def __init__(self, problem: Problem, met: np.ndarray, failed: np.ndarray) -> None:
        self.problem = problem
        self._tables = np.empty((2, problem.n_tasks, 1 << problem.n_types))
        self._filled = np.zeros(problem.n_tasks, bool)
        self._weights = np.empty((2, problem.n_terms))
        self._no_bonus = np.zeros(problem.n_tasks)
        self._no_table = ActionTable(problem)
        self.reweigh(met, failed)

    def reweigh(self, met: np.ndarray, failed: np.ndarray) -> None:
        """Change the weights. A task's row is worked out again when it is next searched."""
        self._weights[0], self._weights[1] = met, failed
        self._filled[:] = False

    def worths(self, tasks: np.ndarray) -> np.ndarray:
        """Return the worths at ``[failed, task, set of types]``, up to date for `tasks`."""
        problem = self.problem
        fill_worths(
            self._tables, self._filled, tasks, self._weights, problem.rewards, problem.term_sets
        )
        return self._tables

    def share(self, action: Action) -> float:
        """Return the action's worth to each member."""
        weights = self._weights[0 if self.problem.meets_quota(action) else 1]
        return float(self.problem.features(action) @ weights) / action.size

    def best(
        self,
        view: View,
        n: int,
        task: int | None = None,
        *,
        bonus: np.ndarray | None = None,
        table: ActionTable | None = None,
        table_replaces: bool = False,
        table_only: bool = False,
    ) -> list[Option]:
        """Return the `n` best actions that `view` allows, best first.

        An action's value is its share plus its task's `bonus`. Ties go to the action whose
        contributions are nearest to the quota, and then to the lower number.

        Parameters
        ----------
        view, n
            Who asks, and for how many.
        task
            Search this task only.
        bonus
            One number per task.
        table
            Added to the shares of the actions that it lists.
        table_replaces
            The table's values replace those shares.
        table_only
            Rank only the table's actions.
        """
        problem = self.problem
        bonus = self._no_bonus if bonus is None else bonus
        # The kernel checks no bounds.
        if n < 1 or not (task is None or 0 <= task < problem.n_tasks):
            raise GameError(
                f"n is {n} and task is {task}. Ask for at least one action, and for None or a "
                f"task from 0 to {problem.n_tasks - 1}."
            )
        if len(view.available) != problem.n_types or not (
            len(view.open) == len(bonus) == problem.n_tasks
        ):
            raise GameError(
                f"The view or the bonus does not fit this problem. Give them {problem.n_types} "
                f"types and {problem.n_tasks} tasks."
            )
        tasks = view.tasks(task)
        table = self._no_table if table is None else table
        keys, counts = best_actions(
            min(n, problem.n_actions),
            (view.kind, view.available, tasks, bonus),
            (self.worths(tasks), problem.smallest_sizes),
            (problem.contributions, problem.quotas, problem.numbering, problem.max_size),
            (table.numbers, table.counts, table.values, table_replaces, table_only),
        )
        return [
            Option(Action(tuple(row), int(number) % problem.n_tasks), -loss, share)
            for (loss, _, number, share), row in zip(keys.tolist(), counts.tolist(), strict=True)
        ]

    def most_profitable(
        self, task: int, prices: np.ndarray, available: np.ndarray, n: int = 1
    ) -> np.ndarray:
        """Return the counts of up to `n` coalitions that complete `task` most above `prices`."""
        problem = self.problem
        return most_profitable(
            n,
            self.worths(np.array([task]))[0, task],
            problem.smallest_sizes[task],
            problem.quotas[task],
            problem.contributions,
            problem.max_size,
            np.array(prices, float),
            np.array(available, np.int64),
        )
