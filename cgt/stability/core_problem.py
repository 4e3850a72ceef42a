"""The core as a PuLP problem."""

import math
from typing import Any, Self

import numpy as np
import pulp

from ..base.arrays import Floats
from ..base.bitmasks import rows_of
from ..base.errors import TooLargeError
from ..engine.excess.stages import Solver
from ..engine.lp.pulp_problems import linear_expression
from ..model.game import Game
from .constraints import Inequalities
from .least_core import least_core
from .programs import tolerance_at
from .sources.listed import listing_of

MAX_PLAYERS = 18
_SOLVER_TOLERANCE = 1e-7  # absolute, and the default of most solvers
_NEAR_ENOUGH = 2**7  # a unit within this factor of 1 is not worth a change


class CoreProblem(pulp.LpProblem):
    """A minimisation problem with the constraints of an epsilon-core, and no objective yet.

    Variables are named by position (``x0``) and constraints by bitmask (``coalition_5``), so no
    label reaches an LP file. A list's coalitions and a user's constraints are named by position
    too (``coalition_0``, ``constraint_0``). All are in the game's own units. LP solvers have
    absolute tolerances, so `solve` hands them the problem in a unit that suits the game, and
    converts back.

    Attributes
    ----------
    payoffs
        Each player's variable, by label.

    Examples
    --------
    >>> import cgt
    >>> problem = cgt.core(Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20})).to_pulp()
    >>> problem += problem.payoffs["B"] <= 13
    >>> problem += 1 * problem.payoffs["A"]
    >>> cgt.engine.solve_problem(problem)
    >>> problem.payoffs["A"].value()
    7.0
    """

    def __init__(self, game: Game, epsilon: float, constraints: Inequalities | None = None) -> None:
        listing = listing_of(game)
        if listing is None and game.n > MAX_PLAYERS:
            raise TooLargeError(
                f"to_pulp lists every coalition, for at most {MAX_PLAYERS} players, and this game "
                f"has {game.n}. core(game, constraints=...).optimize() has no such limit."
            )
        super().__init__("core", pulp.LpMinimize)
        if listing is None:
            game = game.as_table()
            worths = game.to_vector(order="bitmask")
            coalitions = rows_of(np.arange(len(worths)), game.n)
        else:
            coalitions, worths = listing.coalitions.rows(), listing.worths(False)
        self._unit = _unit_for(game, epsilon)
        variables = [self.add_variable(f"x{i}") for i in range(game.n)]
        self.payoffs = dict(zip(game.players, variables, strict=True))
        everyone = linear_expression(np.ones(game.n), variables)
        self.addConstraint(everyone == game._grand_worth(), "efficiency")

        def add(name: str, row: Floats, least: float) -> None:
            self.addConstraint(linear_expression(game.sign * row, variables) >= least, name)

        for k in np.flatnonzero(coalitions.any(axis=1) & ~coalitions.all(axis=1)).tolist():
            add(f"coalition_{k}", 1.0 * coalitions[k], game.sign * worths.item(k) - epsilon)
        for k, row in enumerate([] if constraints is None else constraints.rows.matrix):
            add(f"constraint_{k}", row[:-2], row.item(-1))

    def copy(self) -> Self:
        """Copy the problem as PuLP does, with its `payoffs`."""
        return self._adopted(super().copy())

    def deepcopy(self) -> Self:
        """Copy the problem and its expressions as PuLP does, with its `payoffs`."""
        return self._adopted(super().deepcopy())

    def _adopted(self, copy: Any) -> Self:
        copy.__class__, copy._unit = type(self), self._unit
        variables = copy.variablesDict()
        copy.payoffs = {player: variables[own.name] for player, own in self.payoffs.items()}
        return copy

    def solve(self, solver: Solver = None, **options: Any) -> Any:
        """Solve as PuLP does. Values, duals and the objective come back in the game's units."""
        unit = self._unit
        if unit == 1:
            return super().solve(solver, **options)
        twin, units = _in_unit(self, unit)
        outcome = twin.solve(solver or self.solver, **options)
        solved = twin.variablesDict()
        for variable in self.variables():
            own, found = units[variable.name], solved.get(variable.name, variable)
            variable.varValue = _times(found.varValue, own)
            variable.dj = _times(found.dj, unit / own)
        for row, found in zip(self.constraints(), twin.constraints(), strict=True):
            own = max((units[variable.name] == unit for variable in row.keys()), default=0)  # noqa: SIM118
            row.pi = _times(found.pi, 1 if own else unit)
            row.slack = _times(found.slack, unit if own else 1)
        self.solverModel = twin.solverModel
        if isinstance(outcome, int):  # PuLP 3
            self.assignStatus(twin.status, twin.sol_status)
        elif outcome.objective is not None:
            outcome.objective = self.objective.value()
            outcome.best_bound = _times(outcome.best_bound, unit)
        return outcome


def _unit_for(game: Game, epsilon: float) -> float:
    """Return a power of two in which a solver overlooks about as much as `core.check` does."""
    least = least_core(game)
    tolerance = tolerance_at(game, least.allocation.values, None)
    tolerance = tolerance or 1e-9 * max(abs(float(least.epsilon)), abs(epsilon))
    unit = 2.0 ** round(math.log2(tolerance / _SOLVER_TOLERANCE)) if tolerance else 1.0
    return 1.0 if 1 / _NEAR_ENOUGH <= unit <= _NEAR_ENOUGH else unit


def _in_unit(problem: Any, unit: float) -> tuple[Any, dict[str, float]]:
    """Restate a problem with its continuous variables, their rows and its objective in `unit`.

    Also return each variable's unit, by name: an integer variable keeps its own.
    """
    data = problem.toDataclass()
    units = {v.name: unit if v.cat == pulp.LpContinuous else 1.0 for v in data.variables}
    for variable in data.variables:
        for number in ("lowBound", "upBound", "varValue"):
            setattr(variable, number, _times(getattr(variable, number), 1 / units[variable.name]))
    for term in data.objective.coefficients:
        term.value *= units[term.name] / unit
    for row in data.constraints:
        if any(units[term.name] == unit for term in row.coefficients):
            row.constant /= unit
            for term in row.coefficients:
                term.value *= units[term.name] / unit
    sense, data.parameters.sense = data.parameters.sense, pulp.LpMinimize
    twin = pulp.LpProblem.fromDataclass(data)[1]  # PuLP 4 would negate a maximum's objective
    twin.sense = sense
    return twin, units


def _times(number: float | None, factor: float) -> float | None:
    return None if number is None else number * factor
