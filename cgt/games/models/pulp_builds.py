"""Running a user's ``build(problem, member)``, and reading the PuLP problem as arrays."""

from collections import Counter
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pulp

from ...base.errors import GameError
from ...engine.lp.pulp_guards import guarded_pulp
from ...model.coalitions import Player
from ...model.game import Kind
from ...model.players import Players
from ..tools.membership_program import MembershipProgram

Build: TypeAlias = Callable[[pulp.LpProblem, dict[Player, pulp.LpVariable]], object]

_BOUND_ADVICE = (
    "A variable's bounds must be numbers: state one that depends on the members as a constraint, "
    "as in `problem += x <= cap * member[p]`"
)


def program_of(build: Build, players: Players, kind: Kind) -> tuple[MembershipProgram, list[str]]:
    """Run `build`, and return its model as arrays, with the names of its own variables."""
    if not callable(build):
        raise GameError(
            f"from_pulp takes a function build(problem, member), not {type(build).__name__}"
        )
    sense = pulp.LpMaximize if kind == "profit" else pulp.LpMinimize
    problem = pulp.LpProblem("coalition", sense)
    members = [problem.add_variable(f"_member_{i}", cat="Binary") for i in range(len(players))]
    try:
        with guarded_pulp({member.name for member in members}):
            build(problem, dict(zip(players, members, strict=True)))
    except Exception as error:
        advice = f". {_BOUND_ADVICE}" if "real number, not Lp" in str(error) else ""
        raise GameError(f"build(problem, member) raised {error!r}{advice}") from error
    if problem.sense != sense:
        raise GameError(f"build turned the problem's sense against kind={kind!r}, which sets it")
    program, names = read_problem(problem, members)
    unpaid = np.flatnonzero(program.profits[: len(members)] == 0)
    if len(absent := np.setdiff1d(unpaid, program.columns)):
        player = players[absent[0]]
        raise GameError(
            f"player {player!r} appears nowhere in the model: multiply their data by "
            f"member[{player!r}]"
        )
    return program, names


def read_problem(problem: Any, members: list[Any]) -> tuple[MembershipProgram, list[str]]:
    """Return a PuLP problem as arrays, the `members` first, and the other variables' names."""
    if problem.objective is None:
        raise GameError(
            "the model has no objective: in build, add one to the problem that it is given, "
            "as in `problem += 3 * bought`"
        )
    if problem.has_sos() if hasattr(problem, "has_sos") else problem.sos1 or problem.sos2:
        raise GameError("special ordered sets are not supported: use binary variables")
    n, sign = len(members), 1 if problem.sense == pulp.LpMaximize else -1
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
    (rows, columns), values = entries[:, :2].T.astype(np.int64), entries[:, 2]
    sides = -np.array([row.constant for row in constraints], dtype=np.float64)
    senses = np.array([row.sense for row in constraints])
    if not np.isfinite(values).all() or np.isnan(sides).any():
        raise GameError("the model has a coefficient that is not a finite number")
    try:
        lower = np.array([-np.inf if v.lowBound is None else v.lowBound for v in variables], float)
        upper = np.array([np.inf if v.upBound is None else v.upBound for v in variables], float)
    except (TypeError, ValueError):
        raise GameError(_BOUND_ADVICE) from None
    if lower[:n].any() or (upper[:n] != 1).any():
        raise GameError("build must leave the bounds of the member variables at 0 and 1")

    in_rows = rows < len(constraints)
    profits = np.zeros(len(variables))
    profits[columns[~in_rows]] = sign * values[~in_rows]
    program = MembershipProgram(
        n,
        profits=profits,
        lower=lower,
        upper=upper,
        integer=np.array([j >= n and v.cat == "Integer" for j, v in enumerate(variables)], bool),
        rows=rows[in_rows],
        columns=columns[in_rows],
        values=values[in_rows],
        floors=np.where(senses >= 0, sides, -np.inf),
        limits=np.where(senses <= 0, sides, np.inf),
        constant=sign * float(problem.objective.constant),
    )
    return program, [variable.name for variable in variables[n:]]
