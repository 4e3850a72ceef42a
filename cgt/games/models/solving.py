"""Solving one model for coalition after coalition, each time from the last basis."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints
from ...base.errors import SolverError
from ...engine.excess.stages import Solver
from ...engine.lp.highs import NO_HEURISTICS, LinearModel, Outcome
from ..tools.membership_program import MembershipProgram

SMALL_PROGRAM = 10_000  # coefficients

_TOLERANCE = 1e-8
_LINEAR = {
    "primal_feasibility_tolerance": _TOLERANCE,
    "dual_feasibility_tolerance": _TOLERANCE,
    "simplex_scale_strategy": 0,  # the program is scaled already, and HiGHS would redo it each time
}
# In a small program a warm solve takes so few pivots that choosing them well does not pay.
_PLAIN_PRICING = {"simplex_dual_edge_weight_strategy": 0}
_INTEGER = {**NO_HEURISTICS, "mip_feasibility_tolerance": 1e-9}
_TYPICAL = 4  # amounts and profits are brought near 2 to this power, well above the tolerance
_LARGEST = 20  # and no amount far above 2 to this one, where rounding would reach the tolerance
_BIG_M = 2**10  # a coefficient of a membership or an integer, in these units
_DOES_NOT_HOLD = (
    "the solver's optimum does not hold once its integers are rounded. The usual cause is a "
    '"big M" far above the amounts that it limits, or a penalty far above the prices: lower it'
)


class Optimum(NamedTuple):
    """A coalition's gain, ``sign * v(S)``, and the outcomes of its relaxation and of its model."""

    gain: float
    relaxed: Outcome
    final: Outcome


class CoalitionSolver:
    """A program in units that suit the solver. It belongs to one thread at a time.

    Attributes
    ----------
    program, units
        The restated program, and the unit of each of its variables.
    unit
        The gain that the solver sees as 1.
    """

    def __init__(
        self, program: MembershipProgram, units: Floats, solver: Solver, used: Bools | None = None
    ) -> None:
        self.program, self.units, self._solver, self._used = program, units, solver, used
        self.unit = _unit_of(program, used)
        self._members, self._integers = np.arange(program.n), np.flatnonzero(program.integer)
        self._reach = np.zeros(len(program.profits))  # each variable's largest coefficient
        np.maximum.at(self._reach, program.columns, np.abs(program.values))
        self._has_big_m = self._reach[~program.continuous].max() > _BIG_M
        pricing = _PLAIN_PRICING if len(program.values) <= SMALL_PROGRAM else {}
        self._relaxed = program.relaxation(self.unit, solver, _LINEAR | pricing)

    @classmethod
    def fitted(cls, given: MembershipProgram, solver: Solver) -> "CoalitionSolver":
        """Guess the units from the coefficients, and correct them by the optimum of all players."""
        guess = cls(*given.balanced(-_TYPICAL), solver)
        outcome = guess.relax(np.ones(given.n, dtype=np.bool_))
        if not outcome.has_point:
            return guess
        used, error = outcome.x != 0, 0
        if (amounts := np.abs(outcome.x[given.continuous & (given.profits != 0)])).any():
            largest = round(math.log2(amounts.max()))
            error = largest - min(max(largest, _TYPICAL - 2), _LARGEST)
        if not error and guess.unit <= 2**_TYPICAL * _unit_of(guess.program, used):
            return guess
        return cls(*given.balanced(error - _TYPICAL), solver, used)

    def copy(self) -> "CoalitionSolver":
        """Return a solver for another thread."""
        return CoalitionSolver(self.program, self.units, self._solver, self._used)

    def relax(self, coalition: Bools) -> Outcome:
        """Solve a coalition's linear relaxation."""
        self._relaxed.set_bounds(self._members, coalition, coalition)
        return self._solve_relaxed(self._members, coalition)

    def _solve_relaxed(self, fixed: Ints, values: Array) -> Outcome:
        """Solve, and see that no "big M" turns a fixed variable's tolerance into a real amount."""
        for _ in range(2):
            outcome = self._relaxed.solve()
            if not (self._has_big_m and outcome.has_point):
                return outcome
            if (np.abs(outcome.x[fixed] - values) * self._reach[fixed]).max() <= _TOLERANCE:
                return outcome
            self._relaxed.forget_basis()
        raise SolverError(_DOES_NOT_HOLD)

    def solve(self, coalition: Bools) -> Optimum:
        """Solve a coalition's model. The gain is minus infinity if that is infeasible."""
        relaxed = final = self.relax(coalition)
        if len(self._integers) and relaxed.status != "infeasible" and not self._is_whole(relaxed):
            self._integral.set_bounds(self._members, coalition, coalition)
            final = self._integral.solve()
            if final.status == "optimal":
                final = self._polished(final)
        if final.status == "stopped":
            final.require_optimal()
        return Optimum(self.gain(final), relaxed, final)

    def gain(self, outcome: Outcome) -> float:
        """Return an outcome's objective in the game's units."""
        return outcome.objective * self.unit + self.program.constant

    def _is_whole(self, outcome: Outcome) -> bool:
        # No tolerance: a "big M" turns a trace of a binary variable into a real amount.
        return outcome.has_point and not (outcome.x[self._integers] % 1).any()

    @cached_property
    def _integral(self) -> LinearModel:
        model = self.program.relaxation(self.unit, self._solver, _INTEGER)
        model.set_integer(self._integers)
        return model

    def _polished(self, found: Outcome) -> Outcome:
        """Round the integers and solve for the rest, which takes out the solver's tolerances."""
        program, integers = self.program, self._integers
        whole = np.rint(found.x[integers])
        self._relaxed.set_bounds(integers, whole, whole)
        try:
            fixed = np.append(self._members, integers)
            polished = self._solve_relaxed(fixed, np.rint(found.x[fixed]))
        finally:
            self._relaxed.set_bounds(integers, program.lower[integers], program.upper[integers])
        size = 1 + np.abs(program.profits) @ np.abs(found.x) / self.unit
        if polished.objective < found.bound - 1e-7 * size:
            raise SolverError(_DOES_NOT_HOLD)
        return polished


def _unit_of(program: MembershipProgram, used: Bools | None) -> float:
    """Return a power of two in which the solver tells the profits of the variables apart.

    Most of them may be penalties that nobody pays, so those `used` in an optimum count most.
    """
    sizes = np.abs(program.profits)
    if not sizes.any():
        return 1.0
    typical, chosen = np.median(sizes[sizes > 0]), sizes[program.n :]
    if used is not None and chosen.any():
        paid = chosen[used[program.n :] & (chosen > 0)]
        paid = paid if len(paid) else chosen[chosen > 0].min(keepdims=True)
        # The least of them stays well above the tolerance, unless the largest would drown it.
        typical = max(min(typical, np.median(paid), 1e4 * paid.min()), 1e-7 * paid.max())
    return 2.0 ** (round(math.log2(typical)) - _TYPICAL)
