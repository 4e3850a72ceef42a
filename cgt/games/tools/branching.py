"""The optimum of a mixed-integer program, whatever a solver's tolerances let through.

A solver takes 1e-9 for 0, and a "big M" turns that into a real amount. So here it only proposes.
Without presolve its bound mostly errs toward too good an answer. That shows once the integers are
rounded, and branch and bound on the integer that leaks most then closes the gap.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ...base.arrays import Bools, Floats
from ...base.deadline import Deadline
from ...base.errors import SolverError
from ...base.tolerances import SUM_ROUNDING
from ...engine.excess.stages import Solver
from ...engine.lp.highs import NO_HEURISTICS, LinearModel, Options
from ...engine.lp.outcome import Outcome
from ...model.capabilities import SearchStopped
from .membership_program import HUGE, LINEAR, MembershipProgram

_INTEGER = {**LINEAR, **NO_HEURISTICS, "presolve": "off", "mip_feasibility_tolerance": 1e-8}
_BIG_M = 2**12  # a coefficient of an integer that is worth tightening, in a balanced program
_PLAIN_LEAK = 1e-6  # a violation that no tolerance on the rows explains
STEEP = 2**12  # times the usual price, a price is a penalty
_ROOM = 1e-7  # above the tolerance of a linear program
_CORRECTIONS, _REACH = 3, 1e6  # each first looks within this many times the violation


def calm_optimum(model: LinearModel, program: MembershipProgram) -> Outcome:
    """Solve a program's relaxation, `model`, at a basis that holds no penalty that it can avoid.

    A slack that is 0 may stay in the basis. Its price then multiplies the rounding of the amounts,
    in the objective and in the duals. With a little room in every row, the slack leaves the basis.
    """
    with suppress(SolverError):
        if not (outcome := model.solve()).has_point:
            return outcome
        x = np.where(np.arange(len(outcome.x)) < program.n, 1, outcome.x)  # a cut serves everyone
        if not program.leverage(x, outcome.duals) > STEEP * (1 + abs(outcome.objective)):
            return outcome
    return model.solve_from_inside(_ROOM)


def refined_optimum(program: MembershipProgram, solver: Solver) -> Outcome:
    """Solve the linear relaxation by iterative refinement, until the rows hold to rounding."""
    x, scale = np.where(program.lower == program.upper, program.lower, 0.0), 1.0
    for near in [math.inf] + _CORRECTIONS * [_REACH]:
        sums = program.row_sums(x)  # a correction must not buy off mere rounding at a penalty
        sums = np.where(program.violations(x), sums, np.clip(sums, program.floors, program.limits))
        # Only the second try can show infeasibility: 0.1 + 0.2 <= 0.3 holds only with some give.
        for give, reach in ((0.0, near), (program.rounding(x) / 2, math.inf)):
            around = replace(
                program,
                lower=np.maximum((program.lower - x) / scale, -reach),
                upper=np.minimum((program.upper - x) / scale, reach),
                floors=(program.floors - sums - give) / scale,
                limits=(program.limits - sums + give) / scale,
            )
            step = calm_optimum(around.relaxation(1.0, solver, LINEAR), around)
            if step.status != "infeasible":
                break
        if not step.has_point:
            return step
        x = np.clip(x + scale * step.x, program.lower, program.upper)
        if not (scale := program.violations(x).max(initial=0)):
            break
    return Outcome.at(x, float(program.profits @ x), step.duals)


@dataclass
class IntegerSearch:
    """Branch and bound over a solver's own integer programs.

    Attributes
    ----------
    judge
        Gets proposed points, with their integers rounded. It returns a true objective that it has
        found, and the margin by which a bound may exceed that and still prove it.
    patience
        How often to branch where no integer plainly leaks, before a `SolverError`.
    leak_cost
        How much of that patience a branch on a plain leak takes.
    """

    judge: Callable[[Floats], tuple[float, float]]
    solver: Solver
    options: Options = field(default_factory=dict)
    deadline: Deadline | None = None
    patience: float = math.inf
    leak_cost: float = 0.0
    best: float = field(default=-math.inf, init=False)
    _margin: float = field(default=0.0, init=False)

    def maximise(self, program: MembershipProgram) -> float:
        """Return the best true objective, or raise `SearchStopped` with a bound on it.

        A "big M" is first cut to the size of the amounts, which leaves few leaks but may exclude
        the optimum. The point found then limits the amounts of any better one, and so each M.
        """
        switches = _Switches(program.substituted())
        if switches.found.any():
            relaxed = program.relaxation(1.0, self.solver, LINEAR).solve(deadline=self.deadline)
            amounts = np.abs(relaxed.x[program.continuous]).sum() if relaxed.has_point else 0.0
            guess = max(16 * amounts, _BIG_M)
            try:
                self._branch(switches.clipped(np.full(len(program.limits), guess)))
            except SearchStopped:
                raise SearchStopped(relaxed.bound) from None
            needed = switches.needed(self.best, self.solver, self.deadline)
            if (needed <= guess).all():
                return self.best
            program = switches.clipped(needed)
        self._branch(program)
        return self.best

    def _branch(self, program: MembershipProgram) -> None:
        nodes, options = [(math.inf, program)], {**_INTEGER, **self.options}
        while nodes and self.best < math.inf:
            bound, node = nodes.pop()
            if bound <= self.best + self._margin:
                continue
            free = node.integer & (node.lower < node.upper)
            if not free.any():
                self._offer(node.lower[None])
                continue
            model = _with_room(node).relaxation(1.0, self.solver, options)
            model.set_integer(np.flatnonzero(free))
            outcome = model.solve(deadline=self.deadline)
            bound = min(bound, outcome.bound)
            if outcome.status == "stopped":
                raise SearchStopped(max(bound, self.best, *(other for other, _ in nodes)))
            if outcome.status == "unbounded":  # perhaps only for lack of the rows left out
                if not (huge := node.columns[node.huge]).size:
                    self.best = math.inf
                nodes += [(bound, part) for j in huge[:1] for part in _split(node, j, 0)]
            elif outcome.has_point:
                points = np.vstack([model.improving_points()[-3:], outcome.x])
                points = np.where(node.integer, np.rint(points), points)
                self._offer(points)
                if bound > self.best + self._margin:
                    nodes += [(bound, part) for part in self._parts(node, free, outcome.x)]

    def _offer(self, points: Floats) -> None:
        self.best, self._margin = max((self.best, self._margin), self.judge(points))

    def _parts(self, node: MembershipProgram, free: Bools, x: Floats) -> list[MembershipProgram]:
        """Split a node on the integer that most explains why its bound is not met."""
        whole = np.where(node.integer, np.rint(x), x)
        broken = node.violations(whole)
        shares = np.abs(node.values) * (np.abs(x - whole)[node.columns] + 1e-12 * node.huge + 1e-18)
        blame = free * np.bincount(node.columns, shares * broken[node.rows], len(x))
        leaks = broken.max(initial=0) >= _PLAIN_LEAK
        self.patience -= self.leak_cost if leaks else 1
        if self.patience < 0:
            raise SolverError("the integer program's bound cannot be met")
        if not leaks:
            # If no integer is to blame, the fault may be the same in every branch.
            cutoff = self.best + self._margin
            if not blame.any() and refined_optimum(node, self.solver).objective <= cutoff:
                return []
        j = np.lexsort((np.abs(x - whole), blame, free))[-1]
        return _split(node, j, whole[j])


def _with_room(node: MembershipProgram) -> MembershipProgram:
    """Move each side out by its rounding, which a solver could take for a violation.

    It divides that by a small coefficient, and so can bar a plan that just fits. A side that
    demands a huge amount is opened altogether.
    """
    node = node.substituted()
    floors, limits = node.floors, node.limits
    return replace(
        node,
        floors=np.where(floors > HUGE, -np.inf, floors - SUM_ROUNDING * np.abs(floors)),
        limits=np.where(limits < -HUGE, np.inf, limits + SUM_ROUNDING * np.abs(limits)),
    )


def _split(node: MembershipProgram, j: int, value: float) -> list[MembershipProgram]:
    """Return the programs in which variable j is at, below and above a whole value."""
    at = np.arange(len(node.lower)) == j
    ranges = [(value, value), (node.lower[j], value - 1), (value + 1, node.upper[j])]
    return [
        replace(node, lower=np.where(at, low, node.lower), upper=np.where(at, up, node.upper))
        for low, up in ranges
        if node.lower[j] <= low <= up <= node.upper[j]
    ]


class _Switches:
    """The "big M" entries of a program: those by which an integer switches an inequality off.

    Such a row says that its other terms add up to at most a rest while each of its switches is at
    the bound that tightens it. Every step away from that bound adds M.
    """

    def __init__(self, program: MembershipProgram) -> None:
        self._program, rows, columns = program, program.rows, program.columns
        self._signs = np.isinf(program.floors) * 1.0 - np.isinf(program.limits)
        raised = self._signs[rows] * program.values
        tight = np.where(raised > 0, program.upper[columns], program.lower[columns])
        self.found = program.integer[columns] & (np.abs(raised) > _BIG_M) & np.isfinite(tight)
        self._tight = np.where(self.found, tight, 0.0)

    def clipped(self, most: Floats) -> MembershipProgram:
        """Return the program in which no M exceeds its row's entry of `most`."""
        program, cap = self._program, most[self._program.rows]
        values = np.where(self.found, np.clip(program.values, -cap, cap), program.values)
        # In two steps, since the difference of the two would round the smaller one.
        old, new = (program.by_row(each * self._tight) for each in (program.values, values))
        floors, limits = program.floors - old + new, program.limits - old + new
        return replace(program, values=values, floors=floors, limits=limits)

    def needed(self, cutoff: float, solver: Solver, deadline: Deadline | None) -> Floats:
        """Return, for each row, an M that excludes no point whose objective reaches `cutoff`."""
        program, rests = self._program, self.clipped(np.zeros(len(self._signs)))
        model = program.relaxation(1.0, solver, LINEAR)
        if math.isfinite(cutoff):
            model.add_rows(program.profits[None], lower=cutoff - 1e-6 * (1 + abs(cutoff)))
        needed, width = np.zeros(len(self._signs)), len(program.profits)
        for i in np.unique(program.rows[self.found]):
            sign, own = self._signs[i], program.rows == i
            others = np.bincount(program.columns[own], sign * rests.values[own], width)
            model.set_costs(np.arange(width), others)
            most = model.solve(deadline=deadline)
            rest = rests.limits[i] if sign > 0 else -rests.floors[i]
            is_known = most.status == "optimal"
            needed[i] = 1 + 2 * max(most.objective - rest, 0) if is_known else math.inf
        return needed
