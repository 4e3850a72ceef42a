"""Splitting a model into cases: one for each setting of a few integer decisions.

One yes-or-no investment can ruin the bounds of the linear relaxation. With that decision fixed,
each case has good bounds of its own, and the best of the cases bounds the model.
"""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import product

import numpy as np

from ...base.arrays import MAX_BOUNDED_PLAYERS, Bools, Floats
from ...base.tolerances import ROUNDING
from ...engine.excess.stages import Solver
from ..tools.membership_program import MembershipProgram
from .solving import CoalitionSolver, Optimum

_MOST_CASES = 16
_CANDIDATES = 6
_BLURRED = 1e-11  # the relative error of an amount that was inferred, or read from a file
_STEP, _GOAL = 0.2, 0.1  # of the gap: what a split must close, and what all of them may leave


class SplitSolver:
    """Solves a model, and bounds it case by case. It belongs to one thread at a time.

    `decisions()` lists the variables to split on. It is asked only when that matters.
    """

    def __init__(
        self, root: CoalitionSolver, solver: Solver, decisions: Callable[[], list[int]]
    ) -> None:
        self.root, self._solver, self._decisions = root, solver, decisions

    @cached_property
    def _cases(self) -> list[CoalitionSolver]:
        return _cases_of(self.root, self._decisions(), self._solver)

    @cached_property
    def _is_split_whole(self) -> bool:
        program = self.root.program
        return _are_few(program, np.flatnonzero(program.integer).tolist()) and bool(self._cases)

    @property
    def parts(self) -> list[CoalitionSolver]:
        """The cases if they fix every integer, and so are linear programs; or else the model."""
        return self._cases if self._is_split_whole else [self.root]

    def solve(self, coalition: Bools) -> Optimum:
        """Solve a coalition's model, as the best of the `parts`."""
        return max((part.solve(coalition) for part in self.parts), key=lambda found: found.gain)

    def cuts(self, coalition: Bools, accuracy: float) -> Floats:
        """Return the slopes and the constant of a bound on the gains: of the model, and each case.

        A case that gives no bound of its own takes the model's. A bound is raised if a penalty
        that the coalition pays may blur it by more than `accuracy`.
        """
        solvers = [self.root, *self._cases]
        cuts = np.array([cut_of(solver, coalition) for solver in solvers])
        blurs = np.array([solver.blur(solver.relax(coalition)) for solver in solvers])
        cuts[:, -1] += np.where(ROUNDING * blurs > accuracy, _BLURRED * blurs, 0)
        cuts[np.isinf(cuts[:, -1])] = cuts[0]
        return cuts


def decisions_of(root: CoalitionSolver, solver: Solver) -> list[int]:
    """Choose the integer variables to split on: all, or a few that close the gap, or none.

    The gap lies between the relaxations' optima and the true ones, on a few coalitions.
    """
    program, n = root.program, root.program.n
    integers = np.flatnonzero(program.integer).tolist()
    if _are_few(program, integers):
        return integers
    if not (candidates := [j for j in integers if _are_few(program, [j])]):
        return []
    rng = np.random.default_rng(0)
    probes = [rng.permutation(n) < math.ceil(share * n) for share in (0.25, 0.5, 0.75)]
    optima = [(row, found) for row in probes if math.isfinite((found := root.solve(row)).gain)]
    if not optima or not all(found.relaxed.has_point for _, found in optima):
        return []

    def gap(chosen: list[int]) -> float:
        cases = _cases_of(root, chosen, solver) or [root]
        return sum(max(s.gain(s.relax(row)) for s in cases) - found.gain for row, found in optima)

    rounding = sum(np.abs(found.relaxed.x - found.final.x) for _, found in optima)
    stakes = rounding * (np.abs(program.profits) + root.unit)
    candidates = sorted(candidates, key=lambda j: -stakes[j])[:_CANDIDATES]
    chosen: list[int] = []
    left = first = gap(chosen)
    while gaps := {j: gap([*chosen, j]) for j in candidates if _are_few(program, [*chosen, j])}:
        if gaps[best := min(gaps, key=gaps.__getitem__)] >= (1 - _STEP) * left - 1e-9 * root.unit:
            break
        chosen, left = [*chosen, best], gaps[best]
        candidates.remove(best)
    return chosen if left <= _GOAL * first else []


def _are_few(program: MembershipProgram, decisions: list[int]) -> bool:
    """Say whether some variables have so few settings that a table of bounds for each fits."""
    sizes = np.floor(program.upper[decisions]) - np.ceil(program.lower[decisions]) + 1
    return math.prod(sizes.tolist()) <= min(_MOST_CASES, 2**MAX_BOUNDED_PLAYERS >> program.n)


def _cases_of(root: CoalitionSolver, decisions: list[int], solver: Solver) -> list[CoalitionSolver]:
    """Return a solver for each setting of the decisions that the rows on them alone allow."""
    program, cases = root.program, []
    which = np.isin(np.arange(len(program.profits)), decisions)
    theirs = np.bincount(program.rows, ~which[program.columns], len(program.limits)) == 0
    spans = (np.ceil(program.lower[decisions]), np.floor(program.upper[decisions]) + 1)
    for setting in product(*map(np.arange, *spans)) if decisions else ():
        x = np.zeros(len(which))
        x[decisions] = setting
        if not program.violations(x)[theirs].any():
            cases.append(CoalitionSolver(program.fixed(which, x), root.units, solver, root._used))
    return cases


def cut_of(solver: CoalitionSolver, coalition: Bools) -> Floats:
    """Return the slopes and then the constant of the bound that a linear relaxation gives."""
    relaxed, n = solver.relax(coalition), len(coalition)
    if not relaxed.has_point or np.isnan(relaxed.reduced_costs).any():  # some report no duals
        return np.append(np.zeros(n), -math.inf if relaxed.status == "infeasible" else math.inf)
    slopes = relaxed.reduced_costs[:n] * solver.unit
    return np.append(slopes, solver.gain(relaxed) - slopes @ coalition)
