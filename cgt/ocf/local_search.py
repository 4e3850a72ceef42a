"""Iterated local search for a structure of a one-off task game: transfers, and random kicks."""

import math
from collections import deque
from contextlib import suppress
from itertools import cycle

import numpy as np

from ..base.deadline import Deadline
from ..base.errors import TimeLimitError
from .one_off import OneOffTaskGame
from .packing import Columns
from .transfers import Transfers, random_structure, within_size

_MOST_STEPS = 64  # in which an endowment is divided, so that an agent can try every amount
_MOST_ENTRIES = 2 * 10**6  # in the coalitions that are remembered
_DEALS = 24  # of which a kick takes the best
_SETBACK = 0.1  # that is accepted, on average, as a part of a task's mean worth
# Paying idle units a part of the mean rate makes coalitions lean, which frees units for more tasks.
_IDLE_RATES = [1e-9] * 20 + [0.5] * 20


class Explored(OneOffTaskGame):
    """A game with few steps in each endowment, which remembers the coalitions valued lately."""

    def __init__(self, game: OneOffTaskGame) -> None:
        room = sum(math.inf if task.max_size is None else task.max_size for task in game.tasks)
        self.usable = np.minimum(game._steps, room).astype(np.int64)
        super().__init__(self.usable.clip(max=_MOST_STEPS), game.tasks)
        self.valued: deque[Columns] = deque()
        self._entries = 0

    def refined(self, steps: np.ndarray) -> np.ndarray:
        """Turn steps into the units of the original game."""
        return steps * self.usable // self._steps.clip(min=1)

    def _at(self, task: int, steps: np.ndarray, deadline: Deadline | None = None) -> Columns:
        self.valued.append(columns := super()._at(task, self.refined(steps), deadline))
        self._entries += steps.size
        while self._entries > _MOST_ENTRIES:
            self._entries -= self.valued.popleft().usage.size
        return Columns(steps, columns.worths, columns.tasks)


def iterated_search(
    game: Explored,
    start: Columns,
    target: float,
    rng: np.random.Generator,
    last_kick: Deadline,
    deadline: Deadline,
) -> Columns:
    """Return the best structure met, in steps, when time is up or the `target` is reached.

    Only `deadline` cuts a descent short. Without a `start`, the first descent is that of `form`.
    """
    best = kept = game._joined([])
    search, tasks = Transfers(game, best, deadline), np.arange(len(game.tasks))
    agents, mean_rate = rng.permutation(game.n), 0.0

    def score(structure: Columns) -> float:
        return structure.worths.clip(min=0).sum() - search.idle_pay * structure.usage.sum()

    with suppress(TimeLimitError):
        steps = start.usage * game._steps // game.usable.clip(min=1)
        first = Columns(steps, game._worths(steps, start.tasks, deadline), start.tasks)
        search.place(first if len(first) else random_structure(game, rng, deadline))
        for idle_rate in cycle(_IDLE_RATES):
            search.idle_pay = idle_rate * mean_rate
            while search.sweep(agents):
                pass
            if (welfare := search.worths.sum()) > best.worths.sum():
                best, mean_rate = search.structure, welfare / game._steps.sum()
            if welfare >= target or last_kick.passed:
                break
            setback = rng.exponential(_SETBACK * welfare / len(tasks))
            if not len(kept) or score(search.at(tasks)) + setback >= score(kept):
                kept = search.at(tasks)
            search.place(kept)
            search.place(_kick(game, search.units, rng, deadline))
            for _ in range(game.n // 4):  # beside a descent, these cost little
                kick = _kick(game, search.units, rng, deadline)
                if score(kick) > score(search.at(kick.tasks)):
                    search.place(kick)
    return max(best, search.structure, key=lambda structure: structure.worths.sum())


def _kick(
    game: OneOffTaskGame, units: np.ndarray, rng: np.random.Generator, deadline: Deadline
) -> Columns:
    """Deal some units of a few tasks anew, with the idle ones, and return the best of many deals.

    Several agents move at once, which swaps units, and lifts a task over a threshold.
    """
    tasks = rng.permutation(len(game.tasks))[: rng.integers(2, 5)]
    now = units[[*tasks, -1]]
    part = max(now.sum(), 1) ** -rng.random()  # from one unit to all
    freed = rng.binomial(now, min(2 * part, 1), (_DEALS, *now.shape))
    appeal = rng.dirichlet(np.full(len(now), 0.5), _DEALS)
    deals = now - freed + rng.multinomial(freed.sum(axis=1), appeal[:, None]).swapaxes(1, 2)
    rows = np.stack([within_size(game, t, deals[:, k], rng) for k, t in enumerate(tasks)], axis=1)
    worths = np.column_stack(
        [game._at(t, rows[:, k], deadline).worths for k, t in enumerate(tasks)]
    )
    is_new = (rows != now[:-1]).any(axis=(1, 2))
    best = np.where(is_new, worths.clip(min=0).sum(axis=1), -1).argmax()
    return Columns(rows[best], worths[best], tasks)
