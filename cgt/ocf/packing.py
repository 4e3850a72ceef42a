"""Choosing partial coalitions within the agents' resources, each task at most once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..base.deadline import Deadline
from ..base.errors import SolverError, TimeLimitError
from ..engine.excess.stages import Solver
from ..engine.lp.highs import NO_HEURISTICS, LinearModel
from ..engine.lp.master import Master

NO_TASK = -1
_TOLERANCE = 1e-9  # what HiGHS can tell apart, as a part of the worths
_COLUMNS_A_ROUND = 64
_FEW_COLUMNS = 2000  # for an integer program


class Means(NamedTuple):
    """What a search may use: the time until a deadline, and a PuLP solver in place of HiGHS."""

    deadline: Deadline
    solver: Solver = None

    def share(self, part: float) -> "Means":
        """Return the means of a step that may take this part of the time that remains."""
        return Means(self.deadline.share(part), self.solver)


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
    """An optimum in which coalitions may form fractionally, and the prices that prove it.

    If time ran out, the prices still prove that `value` is an upper bound. `columns` are all that
    were generated, so most have no weight.
    """

    value: float
    prices: np.ndarray
    task_prices: np.ndarray
    columns: Columns
    weights: np.ndarray
    is_optimal: bool = True

    def losses(self, columns: Columns) -> np.ndarray:
        """Return how far below `value` the use of each column puts a structure, at least."""
        rents = np.append(self.task_prices, 0.0)[columns.tasks]
        return columns.usage @ self.prices + rents - columns.worths


class _Program:
    """A linear model with a row for each resource and task, in units of the largest worth."""

    def __init__(self, held: np.ndarray, n_tasks: int, scale: float, solver: Solver) -> None:
        self.n_tasks, self.scale = n_tasks, scale
        options = {**NO_HEURISTICS, "dual_feasibility_tolerance": _TOLERANCE / 10}
        self.model = LinearModel(options={**options, "mip_abs_gap": 1e-6}, solver=solver)
        limits = np.concatenate([held, np.ones(n_tasks)])
        self.model.add_rows(np.zeros((len(limits), 0)), upper=limits)

    def described(self, columns: Columns) -> tuple[np.ndarray, np.ndarray]:
        """Return the costs of some columns, and their entries."""
        matrix = np.hstack([columns.usage, columns.tasks[:, None] == np.arange(self.n_tasks)])
        return -columns.worths / self.scale, matrix


def relax(
    offers: Callable[[np.ndarray], Columns], held: np.ndarray, n_tasks: int, means: Means
) -> Relaxation:
    """Solve the linear relaxation by column generation, or return the best bound in the time.

    `offers(prices)` holds, for each task, a column of the highest worth less cost.
    """
    offered = offers(np.zeros(len(held)))
    program = _Program(held, n_tasks, offered.worths.max(initial=0.0), means.solver)
    master, parts, weights, bounds = Master(program.model), [], np.zeros(0), []

    def enter(offered: Columns, prices: np.ndarray, task_prices: np.ndarray) -> None:
        profits = offered.worths - offered.usage @ prices
        bounds.append(_proved_bound(offered, profits, prices, held, n_tasks))
        wanted = offered[_promising(profits - task_prices[offered.tasks], offered)]
        keys = zip(wanted.tasks, (row.tobytes() for row in wanted.usage), strict=True)
        parts.append(wanted[master.enter(keys, *program.described(wanted))])

    enter(offered, np.zeros(len(held)), np.zeros(n_tasks + 1))
    with suppress(TimeLimitError):
        for solution in master.solutions(means.deadline):
            duals = np.maximum(0.0, -program.scale * solution.duals)
            if np.isnan(duals).any():
                raise SolverError("the solver reports no duals: choose another, such as CBC")
            weights, prices = solution.x * (solution.x > _TOLERANCE), duals[: len(held)]
            enter(offers(prices), prices, np.append(duals[len(held) :], 0.0))
        return Relaxation(*bounds[-1], Columns.join(parts), weights)
    added = Columns.join(parts)[: len(weights)]
    return Relaxation(*min(bounds, key=lambda bound: bound[0]), added, weights, is_optimal=False)


def _proved_bound(
    offered: Columns, profits: np.ndarray, prices: np.ndarray, held: np.ndarray, n_tasks: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """Raise the prices of tasks, or else of resources, until no column makes a profit.

    That gives a bound and its prices, whatever the solver's tolerances and however early it is.
    """
    rents = np.zeros(n_tasks)
    if n_tasks:
        np.maximum.at(rents, offered.tasks, profits)
    else:
        prices = prices + (profits / offered.usage.sum(axis=1)).max(initial=0.0)
    return float(prices @ held + rents.sum()), prices, rents


def _promising(gains: np.ndarray, offered: Columns) -> np.ndarray:
    """Return the columns that would improve the program most, a few for each task."""
    rows = np.flatnonzero(gains > _TOLERANCE * offered.worths)
    rows = rows[np.lexsort((-gains[rows], offered.tasks[rows]))]
    tasks = offered.tasks[rows]
    rank = np.arange(len(rows)) - np.searchsorted(tasks, tasks)
    return rows[rank < max(4, _COLUMNS_A_ROUND // (offered.tasks.max(initial=0) + 1))]


class Choice(NamedTuple):
    """The positions of some columns, with repeats, and the most that any choice is worth."""

    rows: np.ndarray
    bound: float
    is_optimal: bool


class Packing:
    """The best choice among listed columns, bounded at once and solved on demand."""

    def __init__(self, columns: Columns, held: np.ndarray, n_tasks: int, means: Means) -> None:
        self._rows = columns.usable(held)
        self._columns, self._held, self._n_tasks = columns[self._rows], held, n_tasks
        self._means = means
        self.relaxation = relax(lambda prices: self._columns, held, n_tasks, means.share(0.7))

    @property
    def best(self) -> np.ndarray:
        """The positions of a choice that is proved best."""
        if not self.choice.is_optimal:
            raise TimeLimitError("the time limit passed in an integer program: raise time_limit")
        return self.choice.rows

    @cached_property
    def choice(self) -> Choice:
        """The best choice found in the time.

        A column that loses more than the gap to the relaxation's value is in no better choice. So
        the integer program takes those that lose least, and more only while the gap needs them.
        """
        value, deadline = self.relaxation.value, self._means.deadline
        losses = self.relaxation.losses(self._columns)
        order = np.argsort(losses, kind="stable")
        losses, slack = np.append(losses[order], np.inf), _TOLERANCE * value
        best, welfare, bound = order[:0], 0.0, value
        count = min(int(np.searchsorted(losses, slack, "right")), _FEW_COLUMNS)
        while True:
            found, most, is_proved = self._best_among(np.sort(order[:count]))
            if (worth := float(self._columns.worths[found].sum())) >= welfare:
                best, welfare = found, worth
            bound = min(bound, float(max(most, value - losses[count])))
            needed = int(np.searchsorted(losses, value - welfare + slack, "right"))
            if welfare >= bound - slack or (is_proved and needed <= count):
                return Choice(self._rows[best], welfare, True)
            affordable = _FEW_COLUMNS * (1 + 4 * deadline.seconds_left)  # HiGHS is slow to stop
            more = int(min(needed, max(8 * count, _FEW_COLUMNS), affordable))
            if not is_proved or more <= count:
                return Choice(self._rows[best], bound, False)
            count = more

    def _best_among(self, rows: np.ndarray) -> Choice:
        if not len(rows):
            return Choice(rows, 0.0, True)
        # At this scale HiGHS's absolute gap of 1e-6 is 1e-9 of the largest worth.
        scale, deadline = self._columns.worths[rows].max() / 1e3, self._means.deadline
        program = _Program(self._held, self._n_tasks, scale, self._means.solver)
        costs, matrix = program.described(self._columns[rows])
        variables = program.model.add_variables(costs, columns=matrix)
        solved = program.model.solve(deadline=deadline)
        weights = solved.x if solved.has_point else np.zeros(len(rows))
        copies = np.floor(weights + _TOLERANCE)
        if (weights - copies > _TOLERANCE).any():
            program.model.set_integer(variables)
            solved = program.model.solve(deadline=deadline)
            copies = solved.x.round() if solved.has_point else copies
        chosen = np.repeat(rows, copies.astype(np.int64))
        if (self._columns.usage[chosen].sum(axis=0) > self._held).any():
            raise SolverError("the solver's structure uses more than the agents hold")
        return Choice(chosen, -scale * solved.bound, solved.status == "optimal")
