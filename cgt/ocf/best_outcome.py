"""The outcome from which the largest gain by deviating is smallest."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import cgt

from ..base.bitmasks import masks_of
from ..base.checks import require_choice, require_count
from ..base.deadline import Deadline
from ..base.errors import GameError, TimeLimitError, TooLargeError
from ..base.tolerances import SAME_WELFARE
from ..engine import ExcessProgram, Rows, solve
from ..engine.excess.program import Progress
from ..engine.excess.stages import Solver
from ..model.result import Result
from ..model.table import TableGame
from .deviations import ARBITRATIONS, Arbitration, DeviationSearch, Move
from .game import OCFGame
from .outcome import Outcome
from .packing import Means
from .repeatable import RepeatableGame
from .stability import deviation_search, require_splittable
from .ties import optimal_structures
from .welfare import (
    read_structure,
    require_ocf_game,
    require_structure_for,
    task_labels,
)

_MAX_PAYOFFS = 2000
_NO_SHARE = 1e-15  # a smaller part of a coalition's worth is the solver's rounding


@dataclass(frozen=True, eq=False, repr=False)
class LeastCore(Result):
    """An outcome, and the most that a proper set of agents gains by deviating from it.

    Attributes
    ----------
    epsilon
        That gain. An outcome of an optimal structure is stable when it is not positive.
    outcome
        The structure and its payoffs.
    lower_bound
        No outcome of an optimal structure has a smaller epsilon. If this is positive, no outcome
        is stable.
    proved_best
        Whether the structure is optimal and `epsilon` equals `lower_bound`.
    welfare_loss
        How far a given structure falls short of an optimal one: the grand coalition's own gain.
    certificate
        If the superadditive cover of a repeatable game has an empty core, the balanced collection
        that proves it. No outcome is then stable under any rule.
    arbitration, resolution, method
        The rule, the grid of a continuous game, and what produced the answer.
    """

    epsilon: float
    outcome: Outcome
    lower_bound: float
    proved_best: bool
    welfare_loss: float
    certificate: Any
    arbitration: Arbitration
    resolution: int | None
    method: str

    @property
    def bound(self) -> float:
        """`lower_bound`, by the name that every search with a time limit gives it."""
        return self.lower_bound

    @property
    def is_optimal(self) -> bool:
        """Whether the payoffs reach `lower_bound` and the structure is optimal: `proved_best`."""
        return self.proved_best


class _Split(NamedTuple):
    """Payoffs for one structure, their epsilon, and what found them."""

    epsilon: float
    payoffs: np.ndarray
    method: str


def least_core(
    game: OCFGame,
    *,
    arbitration: Arbitration = "refined",
    structure: Any = None,
    tasks: Iterable[int] | None = None,
    max_structures: int | None = None,
    time_limit: float | None = None,
    solver: Solver = None,
) -> LeastCore:
    """Minimise, over the outcomes of optimal structures, the largest gain of a proper set.

    Deviations are those of `is_stable`. For one structure the answer is exact. Optimal structures
    differ in what they allow, and can be too many to try: see the result's `proved_best`.

    Parameters
    ----------
    arbitration
        ``"conservative"``, ``"sensitive"``, ``"refined"`` or ``"optimistic"``.
    structure
        Find the best payoffs for this structure only. It is a matrix of contributions, an
        `OptimalStructure` or an `Outcome`.
    tasks
        With a matrix in a one-off task game, each coalition's task.
    max_structures
        How many other optimal structures to try when the first is not proved best: 100 by default.
    time_limit
        Seconds after which the best outcome so far is returned. If no outcome's epsilon is known
        by then, a `cgt.TimeLimitError` is raised.
    solver
        A PuLP solver that reports duals, for every linear and integer program.

    References
    ----------
    The arbitration rules are those of :cite:t:`Chalkiadakis2010` and :cite:t:`Zick2014`.

    Examples
    --------
    >>> from cgt import ocf
    >>> game = ocf.threshold_task_game([9, 1, 1], [(8, 100), (2, 1)])
    >>> result = ocf.least_core(game, arbitration="conservative")
    >>> round(result.epsilon, 6), result.proved_best
    (0.333333, True)
    """
    require_ocf_game(game)
    require_choice("arbitration", arbitration, ARBITRATIONS)
    if structure is not None and max_structures is not None:
        raise GameError("with structure=, no other is tried: leave max_structures= out.")
    most = require_count("max_structures", 100 if max_structures is None else max_structures, 0)
    means = Means(Deadline(time_limit), solver)
    require_structure_for(tasks, structure)
    game._refuse_many_agents()
    optimal = game._best_structure(game._steps, means)
    welfare = float(optimal.worths.sum())
    chosen = optimal if structure is None else read_structure(game, structure, tasks)
    require_splittable(chosen)
    search = deviation_search(game, chosen, arbitration, means)
    floor, certificate = _lower_bound(game, welfare, arbitration, means)
    rounding = SAME_WELFARE * welfare
    epsilon, payoffs, method = _best_split(search, floor)

    if structure is None and epsilon > floor + rounding:
        with suppress(TimeLimitError):
            means.deadline.check()
            others, complete = optimal_structures(game, welfare, most, means)
            for other in others:
                split = _best_split(deviation_search(game, other, arbitration, means), floor)
                if split.epsilon < epsilon - rounding:
                    chosen, (epsilon, payoffs, method) = other, split
                if epsilon <= floor + rounding:
                    break
            floor = epsilon if complete and not means.deadline.passed else floor
    epsilon, floor, loss = (
        float(x) if abs(x) > rounding else 0.0
        for x in (epsilon, floor, welfare - chosen.worths.sum())
    )
    reached = abs(epsilon - floor) <= rounding
    return LeastCore(
        epsilon=epsilon,
        outcome=Outcome(game._in_units(chosen.usage), payoffs, task_labels(game, chosen)),
        lower_bound=epsilon if reached else floor,
        proved_best=reached and not loss,
        welfare_loss=loss,
        certificate=certificate,
        arbitration=arbitration,
        resolution=game.resolution,
        method=method,
    )


def _lower_bound(
    game: OCFGame, welfare: float, arbitration: Arbitration, means: Means
) -> tuple[float, Any]:
    """Bound every structure's epsilon from below, with the cover's certificate if it has one."""
    if game.n == 1:
        return 0.0, None
    # Under the other rules, a set can deviate by changing nothing.
    floor = -welfare / game.n if arbitration == "conservative" else 0.0
    if not isinstance(game, RepeatableGame):
        return floor, None
    cover = TableGame(game._cover_values(means), game.players)

    def least(**options: Any) -> Any:
        limit = means.deadline.time_limit
        result = cgt.least_core(cover, time_limit=limit, solver=means.solver, **options)
        means.deadline.check()
        return result

    floor = max(floor, float(least(over="nonnegative").epsilon))
    if floor <= SAME_WELFARE * welfare:
        return floor, None
    unbounded = least()
    return floor, unbounded.certificate if unbounded.epsilon > 0 else None


def _best_split(search: DeviationSearch, floor: float) -> _Split:
    """Return the payoffs of least epsilon for one structure, or the best that were met in time."""
    program, (deadline, solver) = _Splits(search), search.means
    if not program.size:
        payoffs = program.payoffs(np.zeros(0))
        gains = [move.gain(payoffs) for move in program.objections(payoffs, floor)]
        return _Split(max(gains, default=floor), payoffs, "the only outcome")
    excess = ExcessProgram(
        program.equalities,
        program.totals,
        generator=program.cuts,
        lower=np.zeros(program.size),
        floor=floor,
        progress=None if deadline.seconds_left == np.inf else Progress(deadline),
    )
    try:
        solution = solve(excess, solver=solver)
    except TimeLimitError:
        if program.best is None:
            raise
        return program.best
    method = f"row generation, {solution.method}"
    return _Split(solution.epsilon, program.payoffs(solution.x), method)


class _Splits:
    """The excess program's variables: each agent's total pay from each kind of shared coalition.

    Equal coalitions may be paid alike, since averaging their payoffs raises no set's best gain.
    """

    def __init__(self, search: DeviationSearch) -> None:
        self._search = search
        self._objectors: list[int] = []
        self.best: _Split | None = None  # of the payoffs to which every set has been heard
        self._kinds, self._kind_of, self._copies = search.structure.distinct()
        members = (self._kinds.usage > 0) & (self._kinds.worths > 0)[:, None]
        self._kind, self._agent = np.nonzero(members)
        self.size = len(self._kind)
        if self.size > _MAX_PAYOFFS:
            raise TooLargeError(
                f"the structure has {self.size:,} distinct payoffs to choose, and the limit is "
                f"{_MAX_PAYOFFS:,}. Give a structure with more of its coalitions alike."
            )
        paid = np.unique(self._kind)
        self.equalities = (self._kind == paid[:, None]).astype(float)
        self.totals = (self._kinds.worths * self._copies)[paid]

    def payoffs(self, x: np.ndarray) -> np.ndarray:
        """Return the payoff matrix of a solution, rid of the solver's rounding."""
        shares = np.zeros(self._kinds.usage.shape)
        shares[self._kind, self._agent] = np.maximum(x, np.finfo(float).tiny)
        shares[self._kind, self._agent] /= shares.sum(axis=1)[self._kind]
        shares[shares < _NO_SHARE] = 0
        return (shares * self._kinds.worths[:, None])[self._kind_of]

    def objections(self, payoffs: np.ndarray, epsilon: float) -> list[Move]:
        """Return some proper sets' best deviations, with the best of all if it beats `epsilon`."""
        bounds = self._search.gain_bounds(payoffs)[:-1]
        suspects = np.flatnonzero(bounds > epsilon + SAME_WELFARE / 1e2 * self.totals.sum())
        moves: list[Move] = []
        best = -np.inf
        for mask in suspects[np.argsort(-bounds[suspects], kind="stable")]:
            if len(moves) >= 8 * self._search.n and bounds[mask] <= best + abs(best) * SAME_WELFARE:
                break
            moves.append(self._search.best_move(int(mask), payoffs))
            best = max(best, moves[-1].gain(payoffs))
        return moves

    def cuts(self, x: np.ndarray, epsilon: float, span: object) -> Rows:
        """State each objection as: what the set gives up, plus epsilon, is at least its gain."""
        payoffs = self.payoffs(x)
        # The sets that objected last usually still do, which spares bounding all the others.
        clear = epsilon + 1e-6 * self.totals.sum()
        moves = [self._search.best_move(mask, payoffs) for mask in self._objectors]
        if not any(move.gain(payoffs) > clear for move in moves):
            moves = self.objections(payoffs, epsilon)
            gain = max([epsilon, *(move.gain(payoffs) for move in moves)])
            if self.best is None or gain < self.best.epsilon:
                self.best = _Split(gain, payoffs, "row generation, stopped by the time limit")
        objecting = [move.members for move in moves if move.gain(payoffs) > clear]
        self._objectors = [int(masks_of(members)) for members in objecting]
        given_up = np.zeros((len(moves), self.size))
        for row, move in zip(given_up, moves, strict=True):
            lost = np.bincount(self._kind_of, ~move.paying) / self._copies
            row[:] = lost[self._kind] * move.members[self._agent]
        return Rows(given_up, np.array([move.constant for move in moves]))
