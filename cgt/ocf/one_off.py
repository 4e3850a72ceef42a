"""Games whose tasks each pay once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from ..base.bitmasks import rows_of
from ..base.deadline import Deadline
from ..base.errors import GameError, TooLargeError
from .arrays import checked_worths
from .game import OCFGame
from .packing import Columns, Means, Packing, Relaxation, relax

MAX_LISTED = 1_000_000
MAX_AGENTS_FOR_ALL_SETS = 8
_ENTRIES_A_SECOND = 10**7  # of a list that must be made within a time limit


class Task(ABC):
    """A task of a one-off task game: subclass it to evaluate in batches, or to offer pricing.

    Attributes
    ----------
    max_size
        The largest total contribution that can be worth anything, or None. Setting it keeps the
        list of coalitions short when endowments are large.

    Examples
    --------
    >>> from cgt import ocf
    >>> class Delivery(ocf.Task):
    ...     max_size = 3
    ...     def worth(self, contributions):
    ...         return 10.0 * (contributions.sum(axis=1) == 3)
    >>> game = ocf.one_off_task_game([400, 500], [Delivery(), Delivery()])
    >>> ocf.optimal_structure(game).welfare
    20.0
    """

    max_size: int | None = None

    @abstractmethod
    def worth(self, contributions: np.ndarray) -> np.ndarray:
        """Return the worth of each row of an integer matrix of contributions."""

    def best_coalitions(self, prices: np.ndarray, endowments: np.ndarray) -> np.ndarray | None:
        """Return rows within `endowments`, among them one that maximises worth less cost.

        A row c costs ``prices @ c``, and prices are never negative. No rows are needed when none
        is profitable. With this method `welfare_bound` never lists the task's coalitions; the
        default, None, has them listed.
        """
        return None


class _FunctionTask(Task):
    def __init__(self, f: Callable[[np.ndarray], float]) -> None:
        self.f = f

    def worth(self, contributions: np.ndarray) -> np.ndarray:
        return checked_worths(self.f, contributions, vectorized=False)


class OneOffTaskGame(OCFGame):
    """A game in which each task has its own worth function and pays once.

    See `one_off_task_game`.
    """

    def __init__(
        self,
        endowments: Any,
        tasks: Iterable[Task | Callable[[np.ndarray], float]],
        *,
        players: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(endowments, players)
        given = list(tasks)
        for task in given:
            if not isinstance(task, Task) and (not callable(task) or isinstance(task, type)):
                raise GameError(
                    f"{task!r} is not a task. Give functions of the contributions, or instances "
                    "of ocf.Task; threshold_task_game takes (threshold, utility) pairs."
                )
        self._tasks = tuple(t if isinstance(t, Task) else _FunctionTask(t) for t in given)
        self._listings: dict[int, Columns] = {}

    @property
    def tasks(self) -> tuple[Task, ...]:
        """The tasks. Structures and outcomes name them by position."""
        return self._tasks

    def _task_numbers(self, tasks: Any, count: int) -> np.ndarray:
        numbers = [] if tasks is None else list(tasks)
        known = all(task in range(len(self.tasks)) for task in numbers)
        if len(numbers) != count or not known:
            raise GameError(
                f"name one task for each coalition, by its position below {len(self.tasks)}."
            )
        if len(set(numbers)) < count:
            raise GameError("a task pays once, but several coalitions name the same one.")
        return np.array(numbers, dtype=np.int64)

    def _worths(
        self, steps: np.ndarray, tasks: np.ndarray, deadline: Deadline | None = None
    ) -> np.ndarray:
        worths = np.zeros(len(steps))
        for task in np.unique(tasks):
            worths[tasks == task] = self._at(task, steps[tasks == task], deadline).worths
        return worths

    def _at(self, task: int, steps: np.ndarray, deadline: Deadline | None = None) -> Columns:
        """Value partial coalitions at one task."""
        given = self.tasks[task]
        max_size = given.max_size
        allowed = steps if max_size is None else steps * (steps.sum(axis=1) <= max_size)[:, None]
        if isinstance(given, _FunctionTask):
            worths = checked_worths(given.f, allowed, deadline, vectorized=False)
        else:
            worths = checked_worths(given.worth, allowed, deadline)
        return Columns(steps, worths, np.full(len(steps), task))

    def _every_coalition(self, task: int, deadline: Deadline) -> Columns:
        affordable = _ENTRIES_A_SECOND * max(deadline.seconds_left, 1) / self.n
        limit = int(min(MAX_LISTED, affordable)) // len(self.tasks)
        vectors = vectors_within(self._steps, self.tasks[task].max_size, limit, deadline)
        return self._at(task, vectors, deadline)

    def _lean_coalitions(self, task: int, deadline: Deadline) -> Columns:
        """List a task's profitable coalitions, less those with a unit to spare."""
        if task not in self._listings:
            every = self._every_coalition(task, deadline)
            keys = _sort_keys(every.usage)
            lean = every.worths > 0
            for agent, unit in enumerate(np.eye(self.n, dtype=np.int64)):
                deadline.check()
                rows = np.flatnonzero(lean & (every.usage[:, agent] > 0))
                smaller = np.searchsorted(keys, _sort_keys(every.usage[rows] - unit))
                lean[rows] = every.worths[rows] > every.worths[smaller]
            self._listings[task] = every[lean]
        return self._listings[task]

    def _joined(self, parts: Iterable[Columns]) -> Columns:
        none = Columns(np.zeros((0, self.n), np.int64), np.zeros(0), np.zeros(0, np.int64))
        return Columns.join([none, *parts])

    def _columns(self, deadline: Deadline) -> Columns:
        return self._joined(self._lean_coalitions(t, deadline) for t in range(len(self.tasks)))

    def _best_structure(self, held: np.ndarray, means: Means) -> Columns:
        columns = self._columns(means.deadline)
        return columns[Packing(columns, held, len(self.tasks), means).best]

    def _refuse_many_agents(self) -> None:
        if self.n > MAX_AGENTS_FOR_ALL_SETS:
            raise TooLargeError(
                f"this takes an integer program for each set of the {self.n} agents, and the "
                f"limit in a one-off task game is {MAX_AGENTS_FOR_ALL_SETS} agents. "
                "ocf.welfare_bound has no such limit."
            )

    def _cover_values(self, means: Means) -> np.ndarray:
        self._refuse_many_agents()
        sets = rows_of(np.arange(2**self.n), self.n) * self._steps
        return np.array([self._best_structure(held, means).worths.sum() for held in sets])

    def _relaxation(self, means: Means) -> Relaxation:
        def offers(prices: np.ndarray) -> Columns:
            tasks = range(len(self.tasks))
            return self._joined(self._offer(task, prices, means.deadline) for task in tasks)

        return relax(offers, self._steps, len(self.tasks), means)

    def _offer(self, task: int, prices: np.ndarray, deadline: Deadline) -> Columns:
        deadline.check()
        offered = self.tasks[task].best_coalitions(prices.copy(), self._steps.copy())
        if offered is None:
            return self._lean_coalitions(task, deadline)
        rows = np.asarray(offered) if len(offered) else np.zeros((0, self.n))
        steps = rows.astype(np.int64)
        if rows.shape[1:] != (self.n,) or (rows != steps.clip(0, self._steps)).any():
            raise GameError(
                f"best_coalitions of task {task} must return rows of {self.n} whole contributions "
                f"within the endowments, but returned {rows.tolist()!r:.100}."
            )
        return self._at(task, steps, deadline)


def one_off_task_game(
    endowments: Any,
    tasks: Iterable[Task | Callable[[np.ndarray], float]],
    *,
    players: Iterable[Hashable] | None = None,
) -> OneOffTaskGame:
    """Build a game in which each task has its own worth function, and pays one coalition.

    Parameters
    ----------
    endowments
        Each agent's whole number of units: a list, a mapping or a Series.
    tasks
        Functions from a vector of contributions to a worth, or instances of `Task`.
    players
        Labels, by default ``0..n-1`` or the mapping's keys.

    Examples
    --------
    >>> from cgt import ocf
    >>> game = ocf.one_off_task_game([2, 1], [lambda c: 6 * c.min(), lambda c: 2 * c[0]])
    >>> best = ocf.optimal_structure(game)
    >>> best.structure.tolist(), best.tasks, best.welfare
    ([[1, 1], [1, 0]], (0, 1), 8.0)
    """
    return OneOffTaskGame(endowments, tasks, players=players)


def vectors_within(
    held: np.ndarray, max_size: int | None, limit: int, deadline: Deadline
) -> np.ndarray:
    """List, in dictionary order, the vectors up to `held` whose sum is at most `max_size`."""
    vectors = np.zeros((1, 0), dtype=np.int64)
    for most in held:
        deadline.check()
        room = np.full(len(vectors), most) if max_size is None else max_size - vectors.sum(axis=1)
        counts = np.minimum(room, most) + 1
        if counts.sum(dtype=float) > limit:
            raise TooLargeError(
                f"a task has over {limit:,} possible coalitions, too many to list. Set its "
                "max_size. ocf.form and ocf.optimal_structure(game, time_limit=) need no list, and "
                "nor does ocf.welfare_bound if the task has best_coalitions."
            )
        last = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        vectors = np.column_stack([np.repeat(vectors, counts, axis=0), last])
    return vectors


def _sort_keys(vectors: np.ndarray) -> np.ndarray:
    """Return byte strings that sort as the rows do."""
    return np.ascontiguousarray(vectors, dtype=">u4").view(f"S{4 * vectors.shape[1]}").ravel()
