"""Choosing partial coalitions within the agents' resources, each task at most once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..engine.lp.highs import NO_HEURISTICS, LinearModel

NO_TASK = -1
_TOLERANCE = 1e-9  # what HiGHS can tell apart, as a part of the worths
_COLUMNS_A_ROUND = 64


@dataclass(frozen=True, eq=False)
class Columns:
    """Partial coalitions: the resources that each uses, its worth and its task."""

    usage: np.ndarray
    worths: np.ndarray
    tasks: np.ndarray

    def __len__(self) -> int:
        return len(self.worths)

    def __getitem__(self, rows: Any) -> "Columns":
        return Columns(self.usage[rows], self.worths[rows], self.tasks[rows])

    @staticmethod
    def join(parts: Sequence["Columns"]) -> "Columns":
        """Put several lists end to end."""
        return Columns(
            np.concatenate([part.usage for part in parts]),
            np.concatenate([part.worths for part in parts]),
            np.concatenate([part.tasks for part in parts]),
        )

    def distinct(self) -> tuple["Columns", np.ndarray, np.ndarray]:
        """Return the different columns, which of them each column is, and their counts."""
        _, first, kinds, counts = np.unique(
            np.column_stack([self.usage, self.tasks]),
            axis=0,
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        return self[first], kinds.ravel(), counts

    def usable(self, held: np.ndarray) -> np.ndarray:
        """Return the positions of those that fit within `held` and earn something."""
        return np.flatnonzero((self.usage <= held).all(axis=1) & (self.worths > 0))


@dataclass(frozen=True, eq=False)
class Relaxation:
    """An optimum in which coalitions may form fractionally, and the prices that prove it."""

    value: float
    prices: np.ndarray
    task_prices: np.ndarray
    columns: Columns
    weights: np.ndarray

    def losses(self, columns: Columns) -> np.ndarray:
        """Return how far below `value` the use of each column puts a structure, at least."""
        rents = np.append(self.task_prices, 0.0)[columns.tasks]
        return columns.usage @ self.prices + rents - columns.worths


class _Program:
    """A linear model with a row for each resource and task, in units of the largest worth."""

    def __init__(self, held: np.ndarray, n_tasks: int, scale: float) -> None:
        self.n_tasks, self.scale = n_tasks, scale
        options = {**NO_HEURISTICS, "dual_feasibility_tolerance": _TOLERANCE / 10}
        self.model = LinearModel(options={**options, "mip_abs_gap": 1e-6})
        limits = np.concatenate([held, np.ones(n_tasks)])
        self.model.add_rows(np.zeros((len(limits), 0)), upper=limits)

    def add(self, columns: Columns) -> np.ndarray:
        matrix = np.hstack([columns.usage, columns.tasks[:, None] == np.arange(self.n_tasks)])
        return self.model.add_variables(-columns.worths / self.scale, columns=matrix)


def relax(offers: Callable[[np.ndarray], Columns], held: np.ndarray, n_tasks: int) -> Relaxation:
    """Solve the linear relaxation by column generation.

    `offers(prices)` holds, for each task, a column of the highest worth less cost.
    """
    prices, task_prices = np.zeros(len(held)), np.zeros(n_tasks + 1)
    offered = offers(prices)
    program = _Program(held, n_tasks, offered.worths.max(initial=0.0))
    added, weights, seen = [offered[:0]], np.zeros(0), set()
    while True:
        profits = offered.worths - offered.usage @ prices
        fresh = []
        for row in _promising(profits - task_prices[offered.tasks], offered):
            key = (offered.tasks[row], offered.usage[row].tobytes())
            if key not in seen:
                seen.add(key)
                fresh.append(row)
        if not fresh:
            break
        added.append(offered[fresh])
        program.add(added[-1])
        solution = program.model.solve()
        weights = solution.x
        duals = np.maximum(0.0, -program.scale * solution.duals)
        prices, task_prices = duals[: len(held)], np.append(duals[len(held) :], 0.0)
        offered = offers(prices)
    # Each task's best profit makes the duals feasible, whatever the solver's tolerances were.
    rents = np.zeros(n_tasks + 1)
    np.maximum.at(rents, offered.tasks, profits)
    used = weights > _TOLERANCE
    value = float(prices @ held + rents[:-1].sum())
    return Relaxation(value, prices, rents[:-1], Columns.join(added)[used], weights[used])


def _promising(gains: np.ndarray, offered: Columns) -> np.ndarray:
    """Return the columns that would improve the program most, a few for each task."""
    rows = np.flatnonzero(gains > _TOLERANCE * offered.worths)
    rows = rows[np.lexsort((-gains[rows], offered.tasks[rows]))]
    tasks = offered.tasks[rows]
    rank = np.arange(len(rows)) - np.searchsorted(tasks, tasks)
    return rows[rank < max(4, _COLUMNS_A_ROUND // (offered.tasks.max(initial=0) + 1))]


class Packing:
    """The best choice among listed columns, bounded at once and solved on demand."""

    def __init__(self, columns: Columns, held: np.ndarray, n_tasks: int) -> None:
        self._rows = columns.usable(held)
        self._columns, self._held, self._n_tasks = columns[self._rows], held, n_tasks
        self.relaxation = relax(lambda prices: self._columns, held, n_tasks)

    @cached_property
    def best(self) -> np.ndarray:
        """The positions of a best choice. Only columns that lose little can be part of it."""
        bound = self.relaxation.value
        losses = self.relaxation.losses(self._columns)
        slack = _TOLERANCE * bound
        best = self._best_among(losses <= slack)
        gap = bound - self._columns.worths[best].sum()
        if gap > slack:
            best = self._best_among(losses <= gap + slack)
        return self._rows[best]

    def _best_among(self, allowed: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(allowed)
        if not len(rows):
            return rows
        # At this scale HiGHS's absolute gap of 1e-6 is 1e-9 of the largest worth.
        program = _Program(self._held, self._n_tasks, self._columns.worths[rows].max() / 1e3)
        variables = program.add(self._columns[rows])
        weights = program.model.solve().x
        if (abs(weights - weights.round()) > _TOLERANCE).any():
            program.model.set_integer(variables)
            weights = program.model.solve().x
        return rows[weights > 0.5]
