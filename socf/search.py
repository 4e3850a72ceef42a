"""The exact best actions among billions, by branch and bound over (task, set of types) cells.

A coalition's worth depends only on its task, on which types it holds, and on whether it meets the
quota. So one number bounds all the actions in a cell, and few cells ever need to be opened.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from cgt import GameError
from cgt.engine import interruptible

from .actions import Action, coalition_number, multiset_counts
from .cells import (
    descending,
    extreme_contribution,
    first_coalition,
    keep_if_good,
    next_coalition,
    subset_sums,
    total_contribution,
)
from .problem import Problem
from .rules import View


class Option(NamedTuple):
    """An action with the `value` by which it is ranked, and the `share` expected of it."""

    action: Action
    value: float
    share: float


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

    def __contains__(self, action: Action) -> bool:
        return self._find(action)[2]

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
    """The value of every action under one weight a term, held as one table row a task.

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
        _fill(self._tables, self._filled, tasks, self._weights, problem.rewards, problem.term_sets)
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
            One number a task.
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
        keys, counts = _best(
            min(n, problem.n_actions),
            (view.kind, view.available, tasks, bonus),
            (self.worths(tasks), problem.smallest_sizes),
            (problem.contributions, problem.quotas, multiset_counts(problem.n_types)),
            (table.numbers, table.counts, table.values, table_replaces, table_only),
        )
        return [
            Option(Action(tuple(row), int(number) % problem.n_tasks), -loss, share)
            for (loss, _, number, share), row in zip(keys.tolist(), counts.tolist(), strict=True)
        ]


@njit(cache=True, nogil=True)
def _fill(
    tables: np.ndarray,
    filled: np.ndarray,
    tasks: np.ndarray,
    weights: np.ndarray,
    rewards: np.ndarray,
    term_sets: np.ndarray,
) -> None:
    """Give every set of types the sum of the terms inside it."""
    for task in tasks:
        if filled[task]:
            continue
        filled[task] = True
        for side in range(2):
            row = tables[side, task]
            row[:] = 0.0
            for term in range(len(term_sets)):
                row[term_sets[term]] = weights[side, term] * rewards[task, term]
            subset_sums(row)


@interruptible
@njit(cache=True, nogil=True)
def _best(
    n: int, query: tuple, tables: tuple, rules: tuple, listed: tuple
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best actions' keys (-value, waste, number, share) and counts."""
    own, available, tasks, bonus = query
    worths, smallest = tables
    n_types = len(available)
    keys = np.full((n, 4), np.inf)
    rows = np.zeros((n, n_types), np.int64)
    scratch = np.empty(n_types, np.int64), np.empty(n_types, np.int64)
    _rank_listed(keys, rows, query, worths, rules, listed, scratch[1])

    others = 0
    for kind in range(n_types):
        others |= int(available[kind] > 0 and kind != own) << kind
    order = descending(rules[0])
    # Open each task's most promising cell first, so that the bar is high for all the others.
    leaders = np.zeros(len(tasks), np.int64)
    for sweep in range(0 if listed[4] or not available[own] else 2):
        for place, task in enumerate(tasks):
            met, failed, fewest = worths[0, task], worths[1, task], smallest[task]
            highest = -np.inf
            subset = others + 1
            while subset:
                subset = (subset - 1) & others
                cell = subset | 1 << own
                size = fewest[cell]
                bound = failed[cell] / (2 if failed[cell] > 0 else n_types)
                if size <= n_types:
                    bound = max(bound, met[cell] / (size if met[cell] > 0 else n_types))
                if sweep == 0:
                    if bound > highest:
                        highest, leaders[place] = bound, cell
                elif bound + bonus[task] >= -keys[-1, 0] and cell != leaders[place]:
                    _open(keys, rows, task, cell, query, worths, rules, listed[0], order, scratch)
            if sweep == 0 and highest + bonus[task] >= -keys[-1, 0]:
                cell = leaders[place]
                _open(keys, rows, task, cell, query, worths, rules, listed[0], order, scratch)
    while n and keys[n - 1, 0] == np.inf:
        n -= 1
    return keys[:n], rows[:n]


@njit(cache=True, nogil=True)
def _rank_listed(
    keys: np.ndarray,
    rows: np.ndarray,
    query: tuple,
    worths: np.ndarray,
    rules: tuple,
    listed: tuple,
    counts: np.ndarray,
) -> None:
    own, available, tasks, bonus = query
    contributions, quotas, _ = rules
    numbers, members, values, replaces, _ = listed
    wanted = np.zeros(len(quotas), np.bool_)
    for task in tasks:
        wanted[task] = True
    for index, number in enumerate(numbers):
        task = number % len(quotas)
        if not (wanted[task] and members[index, own]):
            continue
        cell = 0
        for kind in range(len(counts)):
            counts[kind] = members[index, kind]
            cell |= int(counts[kind] > 0) << kind
        total = total_contribution(counts, available, contributions)
        if total >= 0:
            share = values[index]
            if not replaces:
                share += worths[int(total < quotas[task]), task, cell] / counts.sum()
            waste = float(abs(total - quotas[task]))
            keep_if_good(keys, rows, (-share - bonus[task], waste, float(number), share), counts)


@njit(cache=True, nogil=True)
def _open(
    keys: np.ndarray,
    rows: np.ndarray,
    task: int,
    cell: int,
    query: tuple,
    worths: np.ndarray,
    rules: tuple,
    listed: np.ndarray,
    order: np.ndarray,
    scratch: tuple,
) -> None:
    """Offer the cell's unlisted actions, skipping every size that cannot reach the bar."""
    _, available, _, bonus = query
    contributions, quotas, fewer = rules
    kinds, counts = scratch
    quota = quotas[task]
    for size in range(2, len(counts) + 1):
        met, failed = worths[0, task, cell] / size, worths[1, task, cell] / size
        bar = -keys[-1, 0]
        if not (
            (
                met + bonus[task] >= bar
                and extreme_contribution(cell, size, available, contributions, order) >= quota
            )
            or (
                failed + bonus[task] >= bar
                and 0
                <= extreme_contribution(cell, size, available, contributions, order[::-1])
                < quota
            )
        ):
            continue
        width, more = first_coalition(cell, size, kinds, counts), True
        while more:
            total = total_contribution(counts, available, contributions)
            share = met if total >= quota else failed
            loss, waste = -share - bonus[task], float(abs(total - quota))
            if total >= 0 and (loss, waste) <= (keys[-1, 0], keys[-1, 1]):
                number = coalition_number(counts, fewer) * len(quotas) + task
                place = np.searchsorted(listed, number)
                if place == len(listed) or listed[place] != number:
                    keep_if_good(keys, rows, (loss, waste, float(number), share), counts)
            more = next_coalition(kinds, width, counts)
