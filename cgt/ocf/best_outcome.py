"""The outcome from which the largest gain by deviating is smallest."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

import cgt

from ..base.bitmasks import masks_of
from ..base.checks import require_choice
from ..base.errors import GameError, TooLargeError
from ..base.tolerances import SAME_WELFARE
from ..engine import ExcessProgram, Rows, solve
from ..engine.excess.stages import Solver
from ..model.result import Result
from .deviations import ARBITRATIONS, Arbitration, DeviationSearch, Move
from .game import OCFGame
from .outcome import Outcome
from .repeatable import RepeatableGame
from .stability import deviation_search, require_splittable
from .ties import optimal_structures
from .welfare import (
    read_structure,
    require_ocf_game,
    require_structure_for,
    superadditive_cover,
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


def least_core(
    game: OCFGame,
    *,
    arbitration: Arbitration = "refined",
    structure: Any = None,
    tasks: Iterable[int] | None = None,
    max_structures: int = 100,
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
        How many other optimal structures to try when the first is not proved best.
    solver
        A PuLP solver that reports duals, for the payoffs. Structures are found with HiGHS.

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
    if not isinstance(max_structures, int | np.integer) or max_structures < 0:
        raise GameError(f"max_structures is {max_structures!r}. Give a count of structures.")
    require_structure_for(tasks, structure)
    game._refuse_many_agents()
    optimal = game._best_structure(game._steps)
    welfare = float(optimal.worths.sum())
    chosen = optimal if structure is None else read_structure(game, structure, tasks)
    require_splittable(chosen)
    search = deviation_search(game, chosen, arbitration)
    floor, certificate = _lower_bound(game, welfare, arbitration, solver)
    rounding = SAME_WELFARE * welfare
    epsilon, payoffs, method = _best_split(search, floor, solver)

    if structure is None and epsilon > floor + rounding:
        others, complete = optimal_structures(game, welfare, max_structures)
        for other in others:
            split = _best_split(deviation_search(game, other, arbitration), floor, solver)
            if split[0] < epsilon - rounding:
                chosen, (epsilon, payoffs, method) = other, split
            if epsilon <= floor + rounding:
                break
        floor = epsilon if complete else floor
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
    game: OCFGame, welfare: float, arbitration: Arbitration, solver: Solver
) -> tuple[float, Any]:
    """Bound every structure's epsilon from below, with the cover's certificate if it has one."""
    if game.n == 1:
        return 0.0, None
    # Under the other rules, a set can deviate by changing nothing.
    floor = -welfare / game.n if arbitration == "conservative" else 0.0
    if not isinstance(game, RepeatableGame):
        return floor, None
    cover = superadditive_cover(game)
    floor = max(floor, float(cgt.least_core(cover, over="nonnegative", solver=solver).epsilon))
    if floor <= SAME_WELFARE * welfare:
        return floor, None
    return floor, cgt.core(cover, solver=solver).certificate


def _best_split(
    search: DeviationSearch, floor: float, solver: Solver
) -> tuple[float, np.ndarray, str]:
    """Return the least epsilon of one structure, its payoffs, and the method."""
    program = _Splits(search)
    if not program.size:
        payoffs = program.payoffs(np.zeros(0))
        gains = [move.gain(payoffs) for move in program.objections(payoffs, floor)]
        return max(gains, default=floor), payoffs, "the only outcome"
    solution = solve(
        ExcessProgram(
            program.equalities,
            program.totals,
            generator=program.cuts,
            lower=np.zeros(program.size),
            floor=floor,
        ),
        solver=solver,
    )
    return solution.epsilon, program.payoffs(solution.x), f"row generation, {solution.method}"


class _Splits:
    """The excess program's variables: each agent's total pay from each kind of shared coalition.

    Equal coalitions may be paid alike, since averaging their payoffs raises no set's best gain.
    """

    def __init__(self, search: DeviationSearch) -> None:
        self._search = search
        self._objectors: list[int] = []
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
        objecting = [move.members for move in moves if move.gain(payoffs) > clear]
        self._objectors = [int(masks_of(members)) for members in objecting]
        given_up = np.zeros((len(moves), self.size))
        for row, move in zip(given_up, moves, strict=True):
            lost = np.bincount(self._kind_of, ~move.paying) / self._copies
            row[:] = lost[self._kind] * move.members[self._agent]
        return Rows(given_up, np.array([move.constant for move in moves]))
