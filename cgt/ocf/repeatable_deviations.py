"""Best deviations in a repeatable game, by dynamic programming over what is withdrawn."""

import numpy as np

from ..base.bitmasks import mask_batches, rows_of
from ..base.errors import TooLargeError
from ..base.kernels import kernel
from .deviations import Arbitration, DeviationSearch, Move
from .packing import Columns, Means
from .repeatable import RepeatableGame, advance, strides_of

MAX_AGENTS = 14
_MAX_WORK = 2 * 10**10
_MAX_CELLS = 3 * 10**7


class RepeatableSearch(DeviationSearch):
    """The search whose bounds are exact."""

    def __init__(
        self, game: RepeatableGame, structure: Columns, arbitration: Arbitration, means: Means
    ) -> None:
        self._cover_values = game._cover_values(means)
        self._cover = game._knapsack(means.deadline)[0].ravel()
        super().__init__(game, structure, arbitration, means)
        self._game = game
        self._axis = game._axes.argmax(axis=1)
        self._shared = np.flatnonzero(np.bitwise_count(self.supports) > 1)
        self._strides = strides_of(np.array(game._table.shape))
        if arbitration != "conservative" and not self._affordable():
            raise TooLargeError(
                f"checking every {arbitration} deviation of {game.n} agents from "
                f"{len(self._shared):,} shared coalitions would take too long (the limit is "
                f"{MAX_AGENTS} agents, and fewer with many or large shared coalitions). "
                'arbitration="conservative" needs only the superadditive cover.'
            )

    def _affordable(self) -> bool:
        count = len(self._shared)
        if self.n > MAX_AGENTS or count << self.n > _MAX_CELLS:
            return False
        if self.arbitration == "sensitive":
            return count * 3**self.n <= _MAX_WORK // 20
        table = self._game._table
        most = np.count_nonzero(np.diff(table)) + 2 if table.ndim == 1 else table.size
        most = 2 if self.arbitration == "refined" else most
        sets = rows_of(np.arange(1 << self.n), self.n)
        spans, options = np.ones((len(sets), table.ndim)), np.zeros(len(sets))
        for row in self.structure.usage[self._shared]:
            own = (sets * row) @ self._game._axes * (~sets @ row > 0)[:, None]
            spans += own
            options += np.minimum((own + 1).prod(axis=1), most) * own.any(axis=1)
        cells = spans.prod(axis=1)
        return bool(cells @ options <= _MAX_WORK and cells.max() * count <= _MAX_CELLS)

    def earnings_bounds(self, payoffs: np.ndarray) -> np.ndarray:
        """Return, in bitmask order, what each set can earn."""
        if self.arbitration == "conservative":
            return self._cover_values
        earnings = np.zeros(1 << self.n)
        arrays = self._kernel_arguments(payoffs)
        for masks in mask_batches(self.n, 1 << 10):
            for mask, members in zip(masks.tolist(), rows_of(masks, self.n), strict=True):
                self.means.deadline.check()
                if self.arbitration == "sensitive":
                    earnings[mask] = self._best_choice(mask, members, payoffs)[0]
                else:
                    earnings[mask] = _best_withdrawal(members, *arrays)[0]
        return earnings

    def best_move(self, mask: int, payoffs: np.ndarray) -> Move:
        """Return a most profitable deviation of one set."""
        self.means.deadline.check()
        game, usage = self._game, self.structure.usage
        members, mixed = rows_of(mask, self.n), self.mixed(mask)
        withdrawn, paying = usage * members, np.zeros(len(usage), dtype=np.bool_)
        change = np.zeros(len(usage))
        if self.arbitration in ("conservative", "sensitive"):
            _, leaves, paying[mixed] = self._best_choice(mask, members, payoffs)
            withdrawn[mixed[~leaves]] = 0
        else:
            taken = _best_withdrawal(members, *self._kernel_arguments(payoffs))[1]
            withdrawn[mixed] = taken[np.searchsorted(self._shared, mixed)]
            rests = usage[mixed] - withdrawn[mixed]
            change[mixed] = game._worths(rests, mixed) - self.structure.worths[mixed]
            if self.arbitration == "refined":
                paying[mixed] = ~withdrawn[mixed].any(axis=1)
            else:
                paying[mixed] = payoffs[mixed] @ members + change[mixed] > 0
        held = (game._steps - (usage - withdrawn).sum(axis=0)) * members
        earned = self._cover[held @ game._strides]
        return Move(members, withdrawn, paying, float(earned + change[paying].sum()))

    def _best_choice(
        self, mask: int, members: np.ndarray, payoffs: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        mixed, strides = self.mixed(mask), self._game._strides * members
        leaves, paying = self.all_or_nothing_choices(mask)
        cells = self._game._steps @ strides - ~leaves @ (self.structure.usage[mixed] @ strides)
        earnings = self._cover[cells] + paying @ (payoffs[mixed] @ members)
        best = earnings.argmax()
        return earnings[best], leaves[best], paying[best]

    def _kernel_arguments(self, payoffs: np.ndarray) -> tuple:
        game = self._game
        return (
            self.structure.usage[self._shared],
            payoffs[self._shared],
            game._steps,
            self._axis,
            self._strides,
            game._table.ravel(),
            self._cover,
            self.arbitration == "optimistic",
        )


@kernel
def _best_withdrawal(
    members: np.ndarray,
    usage: np.ndarray,
    payoffs: np.ndarray,
    endowments: np.ndarray,
    axis_of: np.ndarray,
    strides: np.ndarray,
    table: np.ndarray,
    cover: np.ndarray,
    optimistic: bool,
) -> tuple[float, np.ndarray]:
    """Return a set's best refined or optimistic earnings, and what it withdraws for them."""
    count, n = usage.shape
    axes = len(strides)
    own, span = np.zeros((count, axes), np.int64), np.zeros(axes, np.int64)
    cells, pays = np.zeros(count, np.int64), np.zeros(count)
    free = 0
    for i in range(n):
        free += members[i] * endowments[i] * strides[axis_of[i]]
    for j in range(count):
        outside = 0
        for i in range(n):
            outside += usage[j, i] * (not members[i])
            cells[j] += usage[j, i] * strides[axis_of[i]]
        for i in range(n):
            if outside and members[i]:
                own[j, axis_of[i]] += usage[j, i]
                span[axis_of[i]] += usage[j, i]
                free -= usage[j, i] * strides[axis_of[i]]
                pays[j] += payoffs[j, i]

    # best[j, w]: the most from coalitions j onwards, with w (a point of `span`) withdrawn so far.
    local, size = np.zeros(axes, np.int64), 1
    for axis in range(axes - 1, -1, -1):
        local[axis] = size
        size *= span[axis] + 1
    best = np.empty((count + 1, size))
    choice = np.empty((count, size), np.int32)
    point, cell = np.zeros(axes, np.int64), free
    for w in range(size):
        best[count, w] = cover[cell]
        cell += advance(point, span, strides)

    reach = size
    for j in range(count - 1, -1, -1):
        whole = 0
        for axis in range(axes):
            whole += own[j, axis] * local[axis]
        reach -= whole
        for w in range(reach):
            best[j, w] = -np.inf
        rest, moved = cells[j], 1
        while moved:
            shift, useful = 0, True
            for axis in range(axes):
                shift += point[axis] * local[axis]
                if point[axis] < own[j, axis] and table[rest - strides[axis]] >= table[rest]:
                    useful = False  # one more unit can go for nothing
            if optimistic:
                pay = max(0.0, pays[j] + (table[rest] - table[cells[j]]))
            else:
                pay, useful = pays[j] * (shift == 0), True
            if shift == whole or (useful and pay > 0):
                for w in range(reach):
                    if pay + best[j + 1, w + shift] > best[j, w]:
                        best[j, w] = pay + best[j + 1, w + shift]
                        choice[j, w] = shift
            moved = advance(point, own[j], strides)
            rest -= moved

    withdrawn, w = np.zeros((count, n), np.int64), 0
    for j in range(count):
        for axis in range(axes):
            point[axis] = choice[j, w] // local[axis] % (span[axis] + 1)
        for i in range(n):
            withdrawn[j, i] = min(usage[j, i] * members[i], point[axis_of[i]])
            point[axis_of[i]] -= withdrawn[j, i]
        w += choice[j, w]
    return best[0, 0], withdrawn
