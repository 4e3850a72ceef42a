"""Listing the structures that tie for the highest total worth."""

import math
from collections.abc import Callable

import numpy as np

from ..base.tolerances import SAME_WELFARE
from .game import OCFGame
from .one_off import OneOffTaskGame, vectors_within
from .packing import NO_TASK, Columns, Means
from .repeatable import RepeatableGame

MAX_GRID = 20_000
_MAX_NODES = 5_000
_TOLERANCE = 1e-9  # of the bounds, which only prune

# Given the resources left and the columns just taken, what the rest can add at most.
Bound = Callable[[np.ndarray, Columns], np.ndarray]


def optimal_structures(
    game: OCFGame, welfare: float, most: int, means: Means
) -> tuple[list[Columns], bool]:
    """Return up to `most` optimal lists of coalitions of positive worth, and whether that is all.

    Coalitions with resources to spare are included, because a spare member can share the pay.
    """
    if math.prod((game._steps + 1).tolist()) > MAX_GRID:
        return [], False
    target = welfare * (1 - _TOLERANCE)
    columns, bound = _candidates(game, target, means)
    found: list[Columns] = []
    stack: list[list[int]] = [[]]
    for _ in range(_MAX_NODES):
        if not stack or len(found) == most:
            break
        means.deadline.check()
        rows = stack.pop()
        taken = columns[rows]
        if taken.worths.sum() >= welfare * (1 - SAME_WELFARE):
            found.append(taken)
            continue
        left, start = game._steps - taken.usage.sum(axis=0), max(rows, default=0)
        options = start + columns[start:].usable(left)
        options = options[~np.isin(columns.tasks[options], taken.tasks[taken.tasks != NO_TASK])]
        added = columns[options]
        hopeful = taken.worths.sum() + added.worths + bound(left - added.usage, added) >= target
        stack.extend([*rows, row] for row in options[hopeful][::-1].tolist())
    return found, not stack


def _candidates(game: OCFGame, target: float, means: Means) -> tuple[Columns, Bound]:
    """Return the coalitions that a structure worth `target` may hold, in the order of search."""
    if isinstance(game, RepeatableGame):
        grid = vectors_within(game._steps, None, MAX_GRID, means.deadline)[::-1]
        tasks, strides = np.full(len(grid), NO_TASK), game._strides
        cover = game._knapsack(means.deadline)[0].ravel()
        every = Columns(grid, game._worths(grid, tasks), tasks)
        possible = every.worths + cover[(game._steps - grid) @ strides] >= target
        return every[possible & (every.worths > 0)], lambda left, _: cover[left @ strides]
    assert isinstance(game, OneOffTaskGame)
    relaxation = game._relaxation(means)
    every = game._joined(game._every_coalition(t, means.deadline) for t in range(len(game.tasks)))
    possible = relaxation.value - relaxation.losses(every) >= target
    later_tasks = relaxation.task_prices.sum() - relaxation.task_prices.cumsum()
    return (
        every[possible & (every.worths > 0)],
        lambda left, taken: left @ relaxation.prices + later_tasks[taken.tasks],
    )
