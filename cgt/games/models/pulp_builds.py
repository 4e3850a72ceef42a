"""Running a user's ``build(problem, member)``, and reading the PuLP problem as arrays."""

from collections import Counter
from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np
import pulp

from ...base.arrays import Bools, Floats
from ...base.bitmasks import rows_of
from ...base.errors import GameError
from ...engine.lp.pulp_guards import guarded_pulp
from ...model.coalitions import Player, show_coalition
from ...model.game import Kind
from ...model.players import Players
from ..tools.membership_program import MembershipProgram

Build: TypeAlias = Callable[[pulp.LpProblem, dict[Player, pulp.LpVariable]], object]

_CHECKED_ENTRIES, _MOST_CHECKS = 2_000, 32  # in all the builds of the check; the number of those
_DIGITS = 1e-10  # to which two builds agree, though they add up in other orders
_BOUND_ADVICE = (
    "A variable's bounds must be numbers: state one that depends on the members as a constraint, "
    "as in `problem += x <= cap * member[p]`"
)


def program_of(build: Build, players: Players, kind: Kind) -> tuple[MembershipProgram, list[str]]:
    """Run `build`, and return its model as arrays, with the names of its own variables.

    Python gives a test of a PuLP variable, such as ``if member[p]``, one answer for all coalitions.
    So `build` runs again for a few coalitions, with plain 0s and 1s, and must give the same model.
    """
    if not callable(build):
        raise GameError(
            f"from_pulp takes a function build(problem, member), not {type(build).__name__}"
        )
    sense = pulp.LpMaximize if kind == "profit" else pulp.LpMinimize
    problem = pulp.LpProblem("coalition", sense)
    members = [problem.add_variable(f"_member_{i}", cat="Binary") for i in range(len(players))]
    _run(build, problem, dict(zip(players, members, strict=True)), "")
    if problem.sense != sense:
        raise GameError(f"build turned the problem's sense against kind={kind!r}, which sets it")
    program, names = read_problem(problem, members)

    for coalition in _probes(len(players), len(program.values)):
        plain = _PlainProblem("coalition", sense)
        shown = show_coalition([players[i] for i in np.flatnonzero(coalition)])
        when = f" when member held the plain 0s and 1s of {shown}, as it does for a check"
        _run(build, plain, dict(zip(players, map(int, coalition), strict=True)), when)
        ours, errors = _outline(program, coalition, holds=True)
        theirs, _ = _outline(read_problem(plain, [])[0], coalition[:0], holds=plain.holds)
        if ours.shape != theirs.shape or not np.isclose(ours, theirs, _DIGITS, errors).all():
            raise GameError(
                f"build(problem, member) made another model{when}. A PuLP variable is neither "
                "true nor false, and has no value yet: multiply by member[p] in place of testing "
                "it. Draw any random data outside build."
            )
    unpaid = np.flatnonzero(program.profits[: len(members)] == 0)
    if len(absent := np.setdiff1d(unpaid, program.columns)):
        player = players[absent[0]]
        raise GameError(
            f"player {player!r} appears nowhere in the model: multiply their data by "
            f"member[{player!r}]"
        )
    return program, names


class _PlainProblem(pulp.LpProblem):
    """A problem that also takes what plain numbers make of a constraint: True or False."""

    holds = True

    def __iadd__(self, other: Any) -> Self:
        part = other[0] if isinstance(other, tuple) else other
        if isinstance(part, bool | np.bool_):
            self.addConstraint(part)
            return self
        return super().__iadd__(float(part) if isinstance(part, np.number) else other)

    def addConstraint(self, constraint: Any, name: str | None = None) -> Any:
        if not isinstance(constraint, bool | np.bool_):
            return super().addConstraint(constraint, name)
        self.holds &= bool(constraint)
        return None


def _run(build: Build, problem: pulp.LpProblem, member: dict[Player, Any], when: str) -> None:
    try:
        with guarded_pulp():
            build(problem, member)
    except Exception as error:
        advice = f". {_BOUND_ADVICE}" if "real number, not Lp" in str(error) else ""
        raise GameError(f"build(problem, member) raised {error!r}{when}{advice}") from error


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


def _probes(n: int, entries: int) -> Bools:
    """Choose all coalitions if that is quick, or else everyone, nobody and some of mixed sizes."""
    count = min(max(_CHECKED_ENTRIES // (entries + 1), 3), _MOST_CHECKS)
    if 2**n <= count:
        return rows_of(np.arange(2**n)[::-1], n)
    rng = np.random.default_rng(0)
    sizes = [n, 0, *(1 + np.arange(n // 2, n // 2 + count - 2) % (n - 1))]
    return np.array([rng.permutation(n) < size for size in sizes])


def _outline(program: MembershipProgram, coalition: Bools, *, holds: bool) -> tuple[Floats, Floats]:
    """List the numbers of a coalition's model, and the error that rounding allows in each.

    They depend neither on the variables' names, nor on the side of a row that its terms are on.
    `holds` is False if a constraint without variables has failed already.
    """
    n, x = program.n, np.zeros(len(program.profits))
    x[:n] = coalition
    own = program.only(program.columns >= n)
    rows, starts, row_of = np.unique(own.rows, return_index=True, return_inverse=True)
    can_form = holds and not np.delete(program.violations(x), rows).any()

    # A variable is known by its first entry, and each row is turned so that its first is positive.
    _, firsts, variable_of = np.unique(own.columns, return_index=True, return_inverse=True)
    signs = np.sign(own.values[starts])
    matrix = [row_of, firsts[variable_of], signs[row_of] * own.values]
    variables = np.array([program.profits, program.lower, program.upper, program.integer])
    paid = variables[:, n:][:, program.profits[n:] != 0]  # some may be in no row
    fixed = np.hstack([can_form, *matrix, *variables[:, own.columns], *paid[:, np.lexsort(paid)]])

    sides = np.array([program.floors, program.limits]) - program.row_sums(x)
    moving = np.append(
        np.sort(signs * sides[:, rows], axis=0), program.constant + program.profits @ x
    )
    terms = program.by_row(np.abs(program.values) * (program.columns < n))[rows]
    sizes = np.hstack([terms, terms, abs(program.constant) + np.abs(program.profits[:n]).sum()])
    return np.append(fixed, moving), np.append(np.zeros(len(fixed)), 1e-13 + _DIGITS * sizes)
