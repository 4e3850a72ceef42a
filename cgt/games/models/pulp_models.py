"""Games from a user's PuLP model."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from math import isfinite
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...base.checks import require_choice
from ...base.errors import GameError
from ...engine.excess.stages import Solver
from ...model.coalitions import CoalitionLike, Player
from ...model.function import empty_coalition_error
from ...model.game import Empty, Kind
from ...model.players import Players
from ..tools.membership_program import MembershipProgram
from .model_game import ModelGame
from .solving import SMALL_PROGRAM, CoalitionSolver

if TYPE_CHECKING:
    import pulp

Build: TypeAlias = "Callable[[pulp.LpProblem, dict[Player, pulp.LpVariable]], object]"


class PulpGame(ModelGame):
    """The game that `from_pulp` builds."""

    def __init__(
        self,
        build: Build,
        players: int | Iterable[Player],
        *,
        kind: Kind,
        empty: Empty | None = None,
        solver: Solver = None,
    ) -> None:
        import pulp

        require_choice("kind", kind, ("profit", "cost"))
        if empty is not None:
            require_choice("empty", empty, ("subtract", "zero"))
        if solver is not None and not isinstance(solver, pulp.LpSolver):
            raise GameError(f"solver must be a PuLP solver such as pulp.HiGHS(), not {solver!r}")
        players = Players(players)
        program, self._names = _program_of(build, players, kind)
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
    build: Build,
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
        any constraint and in the objective. The function runs once.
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


def _program_of(build: Build, players: Players, kind: Kind) -> tuple[MembershipProgram, list[str]]:
    """Run `build`, and return its model as arrays, with the names of its own variables."""
    problem, members = _built(build, players, kind)
    n, sign = len(players), 1 if kind == "profit" else -1
    membership_names = {variable.name for variable in members}
    found = problem.variables()
    if repeated := [name for name, count in Counter(v.name for v in found).items() if count > 1]:
        raise GameError(
            f"the model has two variables named {repeated[0]!r}: give each its own name"
        )
    variables = [*members, *(v for v in found if v.name not in membership_names)]
    position = {variable.name: j for j, variable in enumerate(variables)}

    if strangers := [v.name for v, _ in problem.objective.items() if v.name not in position]:
        raise GameError(f"the objective uses {strangers[0]!r}, a variable of another PuLP problem")
    constraints = problem.constraints()
    terms = [
        (i, position[variable.name], value)
        for i, row in enumerate([*constraints, problem.objective])
        for variable, value in row.items()
        if value
    ]
    entries = np.array(terms, dtype=np.float64).reshape(-1, 3)
    rows, columns, values = (
        entries[:, 0].astype(np.int64),
        entries[:, 1].astype(np.int64),
        entries[:, 2],
    )
    if len(absent := np.setdiff1d(np.arange(n), columns)):
        player = players[absent[0]]
        raise GameError(
            f"player {player!r} appears nowhere in the model: multiply their data by "
            f"member[{player!r}]"
        )
    sides = -np.array([row.constant for row in constraints], dtype=np.float64)
    senses = np.array([row.sense for row in constraints])
    if not np.isfinite(values).all() or np.isnan(sides).any():
        raise GameError("the model has a coefficient that is not a finite number")

    in_rows = rows < len(constraints)
    profits = np.zeros(len(variables))
    profits[columns[~in_rows]] = sign * values[~in_rows]
    program = MembershipProgram(
        n,
        profits=profits,
        lower=np.array([-np.inf if v.lowBound is None else v.lowBound for v in variables], float),
        upper=np.array([np.inf if v.upBound is None else v.upBound for v in variables], float),
        integer=np.array([j >= n and v.cat == "Integer" for j, v in enumerate(variables)]),
        rows=rows[in_rows],
        columns=columns[in_rows],
        values=values[in_rows],
        floors=np.where(senses >= 0, sides, -np.inf),
        limits=np.where(senses <= 0, sides, np.inf),
        constant=sign * float(problem.objective.constant),
    )
    if program.lower[:n].any() or (program.upper[:n] != 1).any():
        raise GameError("build must leave the bounds of the member variables at 0 and 1")
    return program, [variable.name for variable in variables[n:]]


def _built(build: Build, players: Players, kind: Kind) -> tuple[Any, list[Any]]:
    import pulp

    from ...engine.lp.pulp_guards import guarded_pulp

    if not callable(build):
        raise GameError(
            f"from_pulp takes a function build(problem, member), not {type(build).__name__}"
        )
    sense = pulp.LpMaximize if kind == "profit" else pulp.LpMinimize
    problem = pulp.LpProblem("coalition", sense)
    members = [problem.add_variable(f"_member_{i}", cat="Binary") for i in range(len(players))]
    try:
        with guarded_pulp():
            build(problem, dict(zip(players, members, strict=True)))
    except Exception as error:
        raise GameError(f"build(problem, member) raised {error!r}") from error
    if problem.objective is None:
        raise GameError(
            "the model has no objective: in build, add one to the problem that it is given, "
            "as in `problem += 3 * bought`"
        )
    if problem.sense != sense:
        raise GameError(f"build turned the problem's sense against kind={kind!r}, which sets it")
    if problem.has_sos() if hasattr(problem, "has_sos") else problem.sos1 or problem.sos2:
        raise GameError("special ordered sets are not supported: use binary variables")
    return problem, members
