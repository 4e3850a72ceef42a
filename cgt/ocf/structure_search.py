"""The best structure that can be found in a given time, in a game of any size."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..base.deadline import Deadline
from ..base.errors import TimeLimitError, TooLargeError
from ..base.tolerances import CHECKED_DIGITS
from .game import OCFGame
from .local_search import Explored, iterated_search
from .one_off import OneOffTaskGame, Task
from .packing import Columns, Means, Packing
from .repeatable import RepeatableGame

_ROUNDS = (0.4, 0.6, 1.0)  # each one's part of the time that remains


class Found(NamedTuple):
    """A structure, the most that any is worth, and what found it."""

    structure: Columns
    bound: float
    is_optimal: bool
    method: str


def best_found(game: OCFGame, means: Means) -> Found:
    """Search exactly, and if there is a deadline keep some time for a search that needs no end."""
    if isinstance(game, OneOffTaskGame):
        if means.deadline.seconds_left < math.inf:
            return _best_of_one_off(game, means)
        return _proved(game._best_structure(game._steps, means), "integer program")
    assert isinstance(game, RepeatableGame)
    with suppress(TimeLimitError):
        return _proved(game._best_structure(game._steps, means.share(0.5)), "dynamic program")
    found = _packed(game._at_cells(game._rising_cells), game._steps @ game._axes, 0, means)
    usage = game._dealt(found.structure.usage, game._steps)
    return found._replace(structure=replace(found.structure, usage=usage))


def _proved(structure: Columns, method: str) -> Found:
    return Found(structure, float(structure.worths.sum()), True, method)


def _packed(columns: Columns, held: np.ndarray, n_tasks: int, means: Means) -> Found:
    rows, bound, is_optimal = Packing(columns, held, n_tasks, means).choice
    return Found(columns[rows], bound, is_optimal, "integer program")


def _best_of_one_off(game: OneOffTaskGame, means: Means) -> Found:
    held, n_tasks = game._steps, len(game.tasks)
    found = Found(game._joined([]), math.inf, False, "integer program")
    try:
        found = _packed(game._columns(means.deadline.share(0.6)), held, n_tasks, means.share(0.7))
    except (TooLargeError, TimeLimitError):
        if any(type(task).best_coalitions is not Task.best_coalitions for task in game.tasks):
            with suppress(TooLargeError, TimeLimitError):
                relaxation = game._relaxation(means.share(0.4))
                found = _packed(relaxation.columns, held, n_tasks, means.share(0.3))
                found = found._replace(bound=relaxation.value, is_optimal=False)
    if found.is_optimal:
        return found
    best, target = found.structure, found.bound * (1 - CHECKED_DIGITS)
    explored, rng = Explored(game), np.random.default_rng(0)
    for part in _ROUNDS:
        if best.worths.sum() < target and not means.deadline.passed:
            best = _improved(explored, best, target, rng, means.share(part), means.deadline)
    method = found.method if best is found.structure else "iterated local search"
    if best.worths.sum() >= target:
        return _proved(best, method)
    return Found(best, found.bound, False, method)


def _improved(
    game: Explored,
    start: Columns,
    target: float,
    rng: np.random.Generator,
    means: Means,
    end: Deadline,
) -> Columns:
    """Search locally, then pack the best structure from the coalitions that were met on the way."""
    found = iterated_search(game, start, target, rng, means.deadline.share(0.7), end)
    structures = [start, replace(found, usage=game.refined(found.usage))]
    if found.worths.sum() < target and not means.deadline.passed:
        met = game._joined([*structures, *game.valued])
        met = met[met.worths > 0].distinct()[0]
        structures.append(_packed(met, game.usable, len(game.tasks), means).structure)
    return max(structures, key=lambda structure: structure.worths.sum())
