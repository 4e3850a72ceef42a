"""Games from a user's PuLP model."""

from collections.abc import Iterable
from dataclasses import replace
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from ...base.checks import require_choice
from ...engine.excess.stages import Solver
from ...model.coalitions import CoalitionLike, Player
from ...model.function import empty_coalition_error
from ...model.game import Empty, Kind
from ...model.players import Players
from .model_game import ModelGame
from .solving import SMALL_PROGRAM, CoalitionSolver

if TYPE_CHECKING:
    from .pulp_builds import Build


class PulpGame(ModelGame):
    """The game that `from_pulp` builds."""

    def __init__(
        self,
        build: "Build",
        players: int | Iterable[Player],
        *,
        kind: Kind,
        empty: Empty | None = None,
        solver: Solver = None,
    ) -> None:
        from ...engine.lp.pulp_problems import require_solver
        from .pulp_builds import program_of

        require_choice("kind", kind, ("profit", "cost"))
        if empty is not None:
            require_choice("empty", empty, ("subtract", "zero"))
        if solver is not None:
            require_solver(solver)
        players = Players(players)
        program, self._names = program_of(build, players, kind)
        nobody = np.zeros(len(players), dtype=np.bool_)
        if empty == "subtract":
            gain = CoalitionSolver.fitted(program, solver).solve(nobody).gain
            program = replace(program, constant=program.constant - (gain if isfinite(gain) else 0))
        super().__init__(program, players, kind, solver)
        if len(program.values) <= SMALL_PROGRAM:  # a larger model tells its faults when asked
            self.evaluate(np.eye(self.n, dtype=np.bool_))
        if empty is None:
            gain = self._fitted.copy().solve(nobody).gain  # a copy, to keep the basis of all
            if isfinite(gain) and abs(gain) > self._accuracy:
                raise empty_coalition_error("the model", self.sign * gain)

    def solution(self, coalition: CoalitionLike) -> dict[str, float]:
        """Return the values of the model's variables, by name, at an optimum for a coalition.

        `from_pulp` has an example.
        """
        values = self._values(self.encode(coalition))[self.n :]
        return dict(zip(self._names, values.tolist(), strict=True))


def from_pulp(
    build: "Build",
    players: int | Iterable[Player],
    *,
    kind: Kind,
    empty: Empty | None = None,
    solver: Solver = None,
) -> PulpGame:
    """Build the game in which a coalition's worth is the optimum of a linear or integer model.

    Write the model once, for all the players, with a 0/1 variable for each one's membership.
    The core, least core and nucleolus then solve it for few coalitions, and are still exact.
    A coalition whose model is infeasible cannot form, and so cannot object.

    Parameters
    ----------
    build
        ``build(problem, member)`` adds variables, constraints and an objective to a PuLP problem.
        ``member[p]`` is the variable that is 1 when player p is in the coalition. It may appear in
        any constraint and in the objective. A Python test of it, or of its value, is refused.
    kind
        ``"cost"`` minimises the objective, and ``"profit"`` maximises it.
    empty
        What to do if the model with nobody in it is not worth 0, as in `Game.from_function`.
    solver
        A PuLP solver for every solve of the model. The default is far faster, because it keeps
        one model in HiGHS and starts each solve from the last.

    See Also
    --------
    PulpGame.solution : The optimal values of the model's variables for one coalition.

    References
    ----------
    :cite:t:`Owen1975` studies games from linear programs. :cite:t:`Hallefjord1995` and
    :cite:t:`Fioriti2025` solve such games by row generation.

    Examples
    --------
    >>> import cgt, pulp
    >>> demand, battery = {"A": 10, "B": 2, "C": 6}, {"A": 0, "B": 9, "C": 3}
    >>> def build(problem, member):
    ...     bought = problem.add_variable("bought", lowBound=0)
    ...     stored = problem.add_variable("stored", lowBound=0)
    ...     problem += stored <= pulp.lpSum(battery[p] * member[p] for p in member)
    ...     problem += bought + stored >= pulp.lpSum(demand[p] * member[p] for p in member)
    ...     problem += 3 * bought + stored
    >>> game = from_pulp(build, "ABC", kind="cost")
    >>> game(["A", "B"]), game.solution(["A", "B"])
    (18.0, {'bought': 3.0, 'stored': 9.0})
    >>> list(cgt.nucleolus(game).to_pandas().round(6))
    [26.0, -8.0, 12.0]
    """
    return PulpGame(build, players, kind=kind, empty=empty, solver=solver)
