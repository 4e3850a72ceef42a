"""Games in which a partial coalition earns its worth as often as it forms."""

import math
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ..base.bitmasks import subset_sums
from ..base.deadline import Deadline
from ..base.errors import GameError, TooLargeError
from ..base.kernels import kernel
from ..base.tolerances import SAME_WELFARE
from .arrays import amounts, checked_worths
from .game import OCFGame
from .packing import NO_TASK, Columns, Means, Relaxation, relax

MAX_GRID = 2**20
MAX_TOTAL_ENDOWMENT = 10**7
MAX_COVER_AGENTS = 24
_MAX_COVER_WORK = 10**10
_CELLS_BETWEEN_CHECKS = 2**24
_MAX_STRUCTURE_ENTRIES = 2 * 10**7


class RepeatableGame(OCFGame):
    """A game whose worths are a table over a grid.

    The grid has an axis for each kind of resource: one per agent in general, and a single one when
    only the total matters. `_axes` maps contributions to it, and `_table` holds the worths.
    """

    _axes: np.ndarray
    _table: np.ndarray
    _solved: tuple[np.ndarray, Columns] | None = None

    @property
    def _strides(self) -> np.ndarray:
        """What one unit of each agent adds to a flat position in the table."""
        return self._axes @ strides_of(np.array(self._table.shape))

    def _at_cells(self, cells: np.ndarray) -> Columns:
        usage = np.column_stack(np.unravel_index(cells, self._table.shape))
        return Columns(usage, self._table.ravel()[cells], np.full(len(cells), NO_TASK))

    @cached_property
    def _rising_cells(self) -> np.ndarray:
        """The cells that are worth more than any with a unit less. No structure needs another."""
        rising = self._table > 0
        for axis in range(self._table.ndim):
            rising &= np.diff(self._table, axis=axis, prepend=0) > 0
        return np.flatnonzero(rising)

    def _knapsack(self, deadline: Deadline) -> tuple[np.ndarray, Columns]:
        """Return the best total worth within each cell, and the cells best left unsplit."""
        if self._solved is None:
            shape, cover = np.array(self._table.shape), np.zeros(self._table.size)
            table, strides, atoms = self._table.ravel(), strides_of(shape), [np.zeros(0, np.int64)]
            step = min(64, 1 + _CELLS_BETWEEN_CHECKS // len(table))
            for start in range(0, len(self._rising_cells), step):
                deadline.check()
                cells = self._rising_cells[start : start + step]
                atoms.append(cells[_absorb(cover, table, shape, strides, cells)])
            self._solved = cover.reshape(shape), self._at_cells(np.concatenate(atoms))
        return self._solved

    def _task_numbers(self, tasks: Any, count: int) -> np.ndarray:
        if tasks is not None:
            raise GameError("only a one-off task game's coalitions name tasks. Leave them out.")
        return np.full(count, NO_TASK)

    def _worths(
        self, steps: np.ndarray, tasks: np.ndarray, deadline: Deadline | None = None
    ) -> np.ndarray:
        return self._table.ravel()[steps @ self._strides]

    def _best_structure(self, held: np.ndarray, means: Means) -> Columns:
        cover, atoms = self._knapsack(means.deadline)
        left = held @ self._axes
        chosen = [np.zeros(0, dtype=np.int64)]
        while len(fitting := atoms.usable(left)):
            usage, worths = atoms.usage[fitting], atoms.worths[fitting]
            best = np.argmax(worths + cover[tuple((left - usage).T)])
            used = usage[best] > 0
            copies = np.arange(1, (left[used] // usage[best, used]).min() + 1)
            rests = cover[tuple((left - np.outer(copies, usage[best])).T)]
            totals = copies * worths[best] + rests
            count = copies[totals >= totals[0] * (1 - SAME_WELFARE)].max()
            chosen.append(np.full(count, fitting[best]))
            left = left - count * usage[best]
        structure = atoms[np.concatenate(chosen)]
        return Columns(self._dealt(structure.usage, held), structure.worths, structure.tasks)

    def _dealt(self, cells: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Say which agents supply the resources of each grid cell."""
        return cells

    def _refuse_many_agents(self) -> None:
        if self.n > MAX_COVER_AGENTS:
            raise TooLargeError(
                f"this takes a table over the sets of {self.n} agents, and the limit is "
                f"{MAX_COVER_AGENTS}. ocf.optimal_structure and ocf.welfare_bound need none."
            )

    def _cover_values(self, means: Means) -> np.ndarray:
        self._refuse_many_agents()
        return self._knapsack(means.deadline)[0].ravel()[subset_sums(self._steps * self._strides)]

    def _relaxation(self, means: Means) -> Relaxation:
        columns = self._at_cells(self._rising_cells)
        return relax(lambda prices: columns, self._steps, 0, means)


class FunctionGame(RepeatableGame):
    """A game given by a function of the contributions. See `OCFGame.from_function`."""

    def __init__(
        self,
        f: Callable[[np.ndarray], Any],
        endowments: Any,
        players: Iterable[Hashable] | None,
        resolution: int | None,
        vectorized: bool,
    ) -> None:
        super().__init__(endowments, players, resolution)
        shape = (self._steps + 1).tolist()
        pairs = math.prod(side * (side + 1) // 2 for side in shape)
        if math.prod(shape) > MAX_GRID or pairs > _MAX_COVER_WORK or self.n > MAX_COVER_AGENTS:
            raise TooLargeError(
                f"a grid of {self._steps.tolist()!r:.100} steps is too large: the limits are "
                f"{MAX_COVER_AGENTS} agents, {MAX_GRID:,} points, and {_MAX_COVER_WORK:.0e} pairs "
                "of a point and one below it. Use a coarser grid, or threshold_task_game."
            )
        self._axes = np.eye(self.n, dtype=np.int64)
        grid = np.indices(shape).reshape(self.n, -1).T
        self._table = checked_worths(f, self._in_units(grid), vectorized=vectorized).reshape(shape)


class ThresholdTaskGame(RepeatableGame):
    """A game in which only a coalition's total matters. See `threshold_task_game`."""

    def __init__(self, endowments: Any, tasks: Any, players: Iterable[Hashable] | None) -> None:
        super().__init__(endowments, players)
        pairs = amounts(list(tasks), "tasks", ndim=2)
        if len(pairs) and (pairs.shape[1] != 2 or not pairs[:, 0].all()):
            raise GameError("each task must be a pair (threshold, utility), its threshold above 0.")
        total = sum(self._steps.tolist())
        if total > MAX_TOTAL_ENDOWMENT:
            raise TooLargeError(
                f"the endowments total {total:,}, and the limit is {MAX_TOTAL_ENDOWMENT:,}. "
                "Choose a larger unit of resources."
            )
        self._axes = np.ones((self.n, 1), dtype=np.int64)
        self._table = np.zeros(total + 1)
        for threshold, utility in pairs:
            met = self._table[math.ceil(min(threshold, total + 1)) :]
            np.maximum(met, utility, out=met)

    def _dealt(self, cells: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Let the largest coalitions draw on all agents in proportion, and fill the rest in turn.

        Coalitions with many members can pay them in many ways, which helps stability. Mixing only
        a few keeps the number of distinct coalitions small.
        """
        if len(cells) * self.n > _MAX_STRUCTURE_ENTRIES:
            raise TooLargeError(
                f"the structure has {len(cells):,} coalitions of {self.n} agents, too many to "
                "list. ocf.welfare_bound needs no list."
            )
        order = np.argsort(-cells[:, 0], kind="stable")
        mixed, rest = order[: 2 * self.n], order[2 * self.n :]
        steps = np.zeros((len(cells), self.n), dtype=np.int64)
        left = held.copy()
        for row in mixed:
            steps[row], remainders = np.divmod(cells[row, 0] * left, left.sum())
            short = cells[row, 0] - steps[row].sum()
            steps[row, np.argsort(-remainders, kind="stable")[:short]] += 1
            left -= steps[row]
        demand, supply = cells[rest, 0].cumsum()[:, None], left.cumsum()
        overlap = np.minimum(demand, supply) - np.maximum(demand - cells[rest], supply - left)
        steps[rest] = overlap.clip(min=0)
        return steps

    def _relaxation(self, means: Means) -> Relaxation:
        """Put everything in the task that pays most for a unit."""
        if means.solver is not None:
            raise GameError("a threshold task game's bound is a formula: leave solver= out")
        total = len(self._table) - 1
        rates = self._table / np.arange(total + 1).clip(min=1)
        size = int(rates.argmax())
        best = Columns(
            self._steps[None] * size / max(total, 1), self._table[[size]], np.array([NO_TASK])
        )
        weights = np.array([total / size] if size else [])
        prices = np.full(self.n, rates[size])
        return Relaxation(
            float(rates[size] * total), prices, np.zeros(0), best[: size > 0], weights
        )


def threshold_task_game(
    endowments: Any,
    tasks: Iterable[tuple[float, float]],
    *,
    players: Iterable[Hashable] | None = None,
) -> OCFGame:
    """Build a threshold task game, in which a task pays if enough resources are put into it.

    Each task has a threshold and a utility. A partial coalition earns the largest utility among the
    tasks whose threshold is at most its total contribution. A task can be done any number of times.
    The best total worth of a set of agents is then an unbounded knapsack problem, so large
    endowments are cheap.

    Parameters
    ----------
    endowments
        Each agent's whole number of units: a list, a mapping or a Series.
    tasks
        Pairs of a threshold and a utility.
    players
        Labels, by default ``0..n-1`` or the mapping's keys.

    References
    ----------
    :cite:t:`Chalkiadakis2010`.

    Examples
    --------
    >>> from cgt import ocf
    >>> game = ocf.threshold_task_game(endowments=[4, 6], tasks=[(5, 15), (4, 10)])
    >>> game([1, 3]), game([1, 4]), ocf.optimal_structure(game).welfare
    (10.0, 15.0, 30.0)
    """
    return ThresholdTaskGame(endowments, tasks, players)


def strides_of(shape: np.ndarray) -> np.ndarray:
    """Return what a step along each axis adds to a flat position."""
    return np.append(shape[:0:-1].cumprod()[::-1], 1)


@kernel
def advance(point: np.ndarray, last: np.ndarray, strides: np.ndarray) -> int:
    """Move to the next point of the box up to `last`. Return the flat distance, or 0 at its end."""
    moved = 0
    for axis in range(len(point) - 1, -1, -1):
        if point[axis] < last[axis]:
            point[axis] += 1
            return moved + strides[axis]
        moved -= point[axis] * strides[axis]
        point[axis] = 0
    return 0


@kernel
def _absorb(
    cover: np.ndarray, table: np.ndarray, shape: np.ndarray, strides: np.ndarray, cells: np.ndarray
) -> np.ndarray:
    """Add rising cells to an unbounded knapsack, and mark those that improved it."""
    improved = np.zeros(len(cells), dtype=np.bool_)
    point, room = np.zeros_like(shape), np.zeros_like(shape)
    for position, cell in enumerate(cells):
        if table[cell] <= cover[cell] * (1 + SAME_WELFARE):
            continue
        improved[position] = True
        for axis in range(len(shape)):
            room[axis] = shape[axis] - 1 - cell // strides[axis] % shape[axis]
        rest, moved = 0, 1
        while moved:
            cover[rest + cell] = max(cover[rest + cell], cover[rest] + table[cell])
            moved = advance(point, room, strides)
            rest += moved
    return improved
