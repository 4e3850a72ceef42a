"""Best deviations in a one-off task game, by integer programs that their relaxations rank."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..base.bitmasks import rows_of
from .deviations import Arbitration, DeviationSearch, Move
from .one_off import MAX_LISTED, OneOffTaskGame, vectors_within
from .packing import Columns, Means, Packing


@dataclass(frozen=True, eq=False)
class _Plan:
    """One integer program of a set: new coalitions, and ways to stay in mixed ones for pay.

    The set is bound to stay in the coalitions `kept`, of which `paying` pay it. Each of `stays`
    is what it leaves in another, and competes with the new coalitions for that one's task.
    """

    kept: np.ndarray
    paying: np.ndarray
    stays: Columns
    fresh: Columns
    packing: Packing


class OneOffSearch(DeviationSearch):
    """The search whose bounds are linear relaxations."""

    def __init__(
        self, game: OneOffTaskGame, structure: Columns, arbitration: Arbitration, means: Means
    ) -> None:
        game._refuse_many_agents()
        super().__init__(game, structure, arbitration, means)
        self._game, self._columns = game, game._columns(means.deadline)
        self._row_of_task = np.zeros(len(game.tasks), dtype=np.int64)
        self._row_of_task[structure.tasks] = np.arange(len(structure))
        self._plans: dict[int, tuple[bytes, list[_Plan]]] = {}

    def earnings_bounds(self, payoffs: np.ndarray) -> np.ndarray:
        """Return, in bitmask order, what each set can earn at most."""
        proper = (self._ranked(mask, payoffs)[0][0] for mask in range(1, 1 << self.n))
        return np.array([0.0, *proper])

    def best_move(self, mask: int, payoffs: np.ndarray) -> Move:
        """Return a most profitable deviation of one set."""
        moves: list[Move] = []
        for bound, plan in self._ranked(mask, payoffs):
            if any(move.earnings(payoffs) >= bound for move in moves):
                break
            moves.append(self._carry_out(plan, rows_of(mask, self.n), payoffs))
        return max(moves, key=lambda move: move.earnings(payoffs))

    def _ranked(self, mask: int, payoffs: np.ndarray) -> list[tuple[float, _Plan]]:
        pays = payoffs @ rows_of(mask, self.n)
        priced = self.arbitration in ("refined", "optimistic")
        key = pays[self.mixed(mask)].tobytes() if priced else b""
        if mask not in self._plans or self._plans[mask][0] != key:
            self._plans[mask] = key, list(self._draw_up(mask, pays))
        plans = self._plans[mask][1]
        bounds = [plan.packing.relaxation.value + pays[plan.paying].sum() for plan in plans]
        return sorted(zip(bounds, plans, strict=True), key=lambda pair: -pair[0])

    def _draw_up(self, mask: int, pays: np.ndarray) -> Iterator[_Plan]:
        game, structure = self._game, self.structure
        members, mixed = rows_of(mask, self.n), self.mixed(mask)
        taken = self.supports & ~mask != 0
        taken[mixed] = game._worths(structure.usage[mixed] * ~members, structure.tasks[mixed]) > 0
        columns = self._columns[self._columns.usable(game._steps * members)]
        if self.arbitration in ("conservative", "sensitive"):
            stays = game._joined([])
            choices = [
                (mixed[~leaves], mixed[paying])
                for leaves, paying in zip(*self.all_or_nothing_choices(mask), strict=True)
            ]
        else:
            stays = game._joined(self._stays(row, members, pays[row]) for row in mixed)
            choices = [(mixed[:0], mixed[:0])]
        for kept, paying in choices:
            self.means.deadline.check()
            closed = np.concatenate([structure.tasks[taken], structure.tasks[kept]])
            fresh = columns[~np.isin(columns.tasks, closed)]
            held = (game._steps - structure.usage[kept].sum(axis=0)) * members
            packing = Packing(Columns.join([stays, fresh]), held, len(game.tasks), self.means)
            yield _Plan(kept, paying, stays, fresh, packing)

    def _stays(self, row: int, members: np.ndarray, pay: float) -> Columns:
        """List what a set may leave in a mixed coalition, with what that pays it."""
        usage, task = self.structure.usage[row], self.structure.tasks[row]
        if self.arbitration == "refined":
            return Columns((usage * members)[None], np.array([pay]), np.array([task]))
        left = vectors_within(usage * members, None, MAX_LISTED, self.means.deadline)
        rests = self._game._at(task, left + usage * ~members, self.means.deadline)
        return Columns(left, pay + (rests.worths - self.structure.worths[row]), rests.tasks)

    def _carry_out(self, plan: _Plan, members: np.ndarray, payoffs: np.ndarray) -> Move:
        chosen = plan.packing.best
        stays = plan.stays[chosen[chosen < len(plan.stays)]]
        formed = plan.fresh[chosen[chosen >= len(plan.stays)] - len(plan.stays)]
        rows = self._row_of_task[stays.tasks]
        withdrawn = self.structure.usage * members
        withdrawn[plan.kept] = 0
        withdrawn[rows] -= stays.usage
        paying = np.zeros(len(withdrawn), dtype=np.bool_)
        paying[plan.paying] = paying[rows] = True
        change = stays.worths - (payoffs @ members)[rows]
        return Move(members, withdrawn, paying, float(formed.worths.sum() + change.sum()), formed)
