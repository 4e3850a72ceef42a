"""The local search of a one-off task game: one agent moves units from one task to another."""

from collections.abc import Callable

import numpy as np

from ..base.deadline import Deadline
from ..base.errors import TooLargeError
from ..base.tolerances import SAME_WELFARE
from .one_off import OneOffTaskGame
from .packing import Columns

_MAX_ENTRIES = 2 * 10**7

# From a list of coalitions to a row of payoffs for each.
Pay = Callable[[Columns], np.ndarray]


class Transfers:
    """Where every unit is, and what each agent could change about that.

    `units` has a row for each task, then one for idle units. An agent raises the total worth or,
    given `pay`, its own payoff. With `harmless`, it may not lower another agent's payoff.
    """

    def __init__(
        self,
        game: OneOffTaskGame,
        start: Columns,
        deadline: Deadline,
        pay: Pay | None = None,
        harmless: bool = False,
    ) -> None:
        self._game, self._deadline, self._pay, self._harmless = game, deadline, pay, harmless
        count = len(game.tasks)
        width = max(count, game.n) if pay is None else count * game.n
        if width * int(game._steps.max()) > _MAX_ENTRIES:
            raise TooLargeError(
                f"an agent with {game._steps.max():,} units has too many ways to move them among "
                f"{count:,} tasks of {game.n:,} agents. Choose a larger unit of resources."
            )
        self.units = np.zeros((count + 1, game.n), dtype=np.int64)
        self.units[-1] = game._steps
        self.worths = np.zeros(count + 1)
        # For each task and agent, the worth at each amount that the agent might put in.
        self._curves: list[dict[int, np.ndarray]] = [{} for _ in range(count)]
        self.idle_pay = 0.0  # what a unit counts for while it is idle
        self.place(start)

    @property
    def structure(self) -> Columns:
        """The coalitions that earn something."""
        return self.at(np.flatnonzero(self.worths > 0))

    def at(self, tasks: np.ndarray) -> Columns:
        """Return the coalitions of some tasks."""
        return Columns(self.units[tasks], self.worths[tasks], tasks)

    def place(self, coalitions: Columns) -> None:
        """Replace the coalitions of some tasks. The difference comes from the idle units."""
        tasks = coalitions.tasks
        for task in tasks[(self.units[tasks] != coalitions.usage).any(axis=1)]:
            self._curves[task] = {}
        self.units[-1] += (self.units[tasks] - coalitions.usage).sum(axis=0)
        self.units[tasks], self.worths[tasks] = coalitions.usage, coalitions.worths

    def disband(self) -> bool:
        """Send home the coalitions that earn nothing, and say whether there were any."""
        tasks = np.flatnonzero((self.worths[:-1] <= 0) & self.units[:-1].any(axis=1))
        self.place(Columns(0 * self.units[tasks], np.zeros(len(tasks)), tasks))
        return len(tasks) > 0

    def sweep(self, agents: np.ndarray) -> bool:
        """Give each agent a turn, or disband if none moves. Say whether anything changed."""
        moved = [self._turn(agent) for agent in agents.tolist() if self._game._steps[agent]]
        return any(moved) or self.disband()

    def _turn(self, agent: int) -> bool:
        """Let an agent make its best transfer until it has none left."""
        self._deadline.check()
        worths = np.zeros((len(self.worths), self._game._steps[agent] + 1))
        worths[-1] = self.idle_pay * np.arange(worths.shape[1])
        for task, curves in enumerate(self._curves):
            if agent not in curves:
                curves[agent] = self._curve(task, agent)
            worths[task] = curves[agent]
        own, payoffs = worths, None
        if self._pay is not None:
            payoffs = self._payoffs(self._pay, agent, worths)
            own = payoffs[:, :, agent]
        held = self.units[:, agent].copy()
        while transfer := _best_transfer(held, own, payoffs if self._harmless else None):
            source, target, amount = transfer
            held[source] -= amount
            held[target] += amount
        changed = np.flatnonzero(held[:-1] != self.units[:-1, agent]).tolist()
        for task in changed:
            self._curves[task] = {agent: self._curves[task][agent]}
            self.worths[task] = worths[task, held[task]]
        self.units[:, agent] = held
        return len(changed) > 0

    def _curve(self, task: int, agent: int) -> np.ndarray:
        amounts = np.arange(self._game._steps[agent] + 1)
        other = amounts != self.units[task, agent]
        rows = np.repeat(self.units[None, task], len(amounts) - 1, axis=0)
        rows[:, agent] = amounts[other]
        curve = np.full(len(amounts), self.worths[task])
        curve[other] = self._game._at(task, rows, self._deadline).worths
        return curve

    def _payoffs(self, pay: Pay, agent: int, worths: np.ndarray) -> np.ndarray:
        """Return what each task pays everyone, at each amount that one agent might put in."""
        count, amounts = worths.shape
        rows = np.repeat(self.units[:-1], amounts, axis=0)
        rows[:, agent] = np.tile(np.arange(amounts), count - 1)
        payoffs = np.zeros((count * amounts, self._game.n))
        tasks = np.repeat(np.arange(count - 1), amounts)
        payoffs[: len(rows)] = pay(Columns(rows, worths[:-1].ravel(), tasks))
        return payoffs.reshape(count, amounts, -1)


def _best_transfer(
    held: np.ndarray, own: np.ndarray, protected: np.ndarray | None
) -> tuple[int, int, int] | None:
    """Return the source, target and amount that raise `own` most and lower none of `protected`.

    Both are indexed by a place and the amount held there.
    """
    source = np.repeat(np.arange(len(held)), held)
    amount = np.arange(1, len(source) + 1) - (held.cumsum() - held)[source]
    target = np.arange(len(held))[:, None]
    gains = np.where(source != target, _change(own, held, source, target, amount, -1), 0)
    if protected is not None:
        to, move = np.nonzero(gains > 0)
        changes = _change(protected, held, source[move], to, amount[move], 1)
        gains[to, move] *= (changes >= 0).all(axis=1)
    place, best = divmod(int(gains.argmax()), len(source))
    return (int(source[best]), place, int(amount[best])) if gains[place, best] > 0 else None


def _change(
    table: np.ndarray,
    held: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    amount: np.ndarray,
    lean: int,
) -> np.ndarray:
    """Return what transfers add to a table's total, with rounding counted for (1) or against."""
    left, joined = held[source] - amount, np.minimum(held[target] + amount, table.shape[1] - 1)
    before = table[source, held[source]], table[target, held[target]]
    after = table[source, left], table[target, joined]
    rounding = SAME_WELFARE * sum(map(abs, before + after))
    return (after[0] - before[0]) + (after[1] - before[1]) + lean * rounding


def random_structure(game: OneOffTaskGame, rng: np.random.Generator, deadline: Deadline) -> Columns:
    """Deal every unit to a random task. What exceeds a task's `max_size` stays idle."""
    count = len(game.tasks)
    if not count:
        return game._joined([])
    rows = rng.multinomial(game._steps, np.full(count, 1 / count)).T
    return game._joined(
        game._at(task, within_size(game, task, row[None], rng), deadline)
        for task, row in enumerate(rows)
    )


def within_size(
    game: OneOffTaskGame, task: int, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Cut coalitions down to a task's `max_size`, by taking agents in a random order."""
    if (max_size := game.tasks[task].max_size) is None:
        return rows
    order = rng.permutation(game.n)
    return np.diff(rows[:, order].cumsum(axis=1).clip(max=max_size), prepend=0)[:, order.argsort()]
