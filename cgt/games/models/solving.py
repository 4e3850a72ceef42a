"""Solving one model for coalition after coalition, each time from the last basis."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from ...base.arrays import Bools, Floats
from ...base.errors import GameError, TimeLimitError
from ...engine.excess.stages import Solver
from ...engine.lp.outcome import Outcome
from ...model.bounds import evaluation_deadline
from ...model.capabilities import SearchStopped
from ..tools.branching import STEEP, IntegerSearch, calm_optimum, refined_optimum
from ..tools.membership_program import LINEAR, MembershipProgram

SMALL_PROGRAM = 10_000  # coefficients

# The program is scaled already, and HiGHS would redo it each time.
_WARM = LINEAR | {"simplex_scale_strategy": 0}
# In a small program a warm solve takes so few pivots that choosing them well does not pay.
_PLAIN_PRICING = {"simplex_dual_edge_weight_strategy": 0}
_TYPICAL = 4  # amounts and profits are brought near 2 to this power, well above the tolerance
_LARGEST = 16  # and no amount far above 2 to this one, where rounding would reach the tolerance
_REMEMBERED = 2**19  # relaxations, times the program's coefficients
_NO_VIOLATION = 1e-11  # in a linear model; the rounding of a warm solve stays below it
_OWN_DIGITS, _OTHERS_DIGITS = 1e-11, 1e-7  # to which an optimum must meet a solver's bound
# Near its tolerance HiGHS can cut off the optimum. Every point is checked, so a second search with
# another tolerance can only improve on the first.
_TINY_AMOUNT, _SECOND_OPINION = 1e-2, {"mip_feasibility_tolerance": 1e-9, "random_seed": 1}


class Optimum(NamedTuple):
    """A coalition's gain, ``sign * v(S)``, and the outcomes of its relaxation and of its model.

    A relative error in the amounts, times `leverage`, is the error of the gain.
    """

    gain: float
    relaxed: Outcome
    final: Outcome
    leverage: float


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
        self._recent: dict[bytes, tuple[Outcome, float]] = {}  # with their largest violations
        self._members = np.arange(program.n)
        # A solver would overlook a tiny coefficient of a membership, and multiply its tolerance by
        # a large one. So those go into the right-hand sides, coalition by coalition.
        extreme = (program.columns < program.n) & (
            np.abs(np.log2(np.abs(program.values))) > _LARGEST
        )
        self._extreme, left_out = program.only(extreme), program.by_row(program.huge) > 0
        self._moving = np.flatnonzero((program.by_row(extreme) > 0) & ~left_out)
        self._is_linear = not program.integer.any()
        entries = np.abs(program.values[program.continuous[program.columns]])
        spread = entries.max(initial=1) / entries.min(initial=1)  # a penalty may stand in a row
        self._has_penalty = spread * np.abs(program.profits).max() > 2**_TYPICAL * STEEP * self.unit
        pricing = _PLAIN_PRICING if len(program.values) <= SMALL_PROGRAM else {}
        self._relaxed = program.only(~extreme).relaxation(self.unit, solver, _WARM | pricing)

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
        """Solve a coalition's linear relaxation, unless its cut or its worth has just done so."""
        if (key := coalition.tobytes()) not in self._recent:
            if len(self._recent) * len(self.program.values) > _REMEMBERED:
                self._recent.clear()
            self._recent[key] = self._relax(coalition), self._relaxed.largest_violation()
        return self._recent[key][0]

    def _relax(self, coalition: Bools) -> Outcome:
        program, extreme, moving = self.program, self._extreme, self._moving
        self._relaxed.set_bounds(self._members, coalition, coalition)
        model = self._relaxed
        solve = partial(calm_optimum, model, program) if self._has_penalty else model.solve
        if not len(moving):
            return solve()
        moved = extreme.row_sums(coalition)[moving]
        floors, limits = program.floors[moving] - moved, program.limits[moving] - moved
        self._relaxed.set_row_bounds(moving, floors, limits)
        if not (outcome := solve()).has_point:
            return outcome
        prices = outcome.duals[extreme.rows] * extreme.values
        slopes = outcome.reduced_costs - np.bincount(extreme.columns, prices, len(outcome.x))
        return Outcome.at(outcome.x, outcome.objective, outcome.duals, slopes)

    def solve(self, coalition: Bools) -> Optimum:
        """Solve a coalition's model. The gain is minus infinity if that is infeasible."""
        relaxed = final = self.relax(coalition)
        if self.needs_search(coalition):
            final = self._searched(coalition, relaxed)
        if final.has_point and not relaxed.has_point:  # only a "big M" bounds it: there is no cut
            relaxed = Outcome.at(final.x, final.objective, (), np.full(len(final.x), np.nan))
        return Optimum(self.gain(final), relaxed, final, self.leverage(final))

    def needs_search(self, coalition: Bools) -> bool:
        """Say whether a coalition's linear relaxation leaves its model unsolved."""
        is_feasible = self.relax(coalition).status != "infeasible"
        return is_feasible and not self._solves_the_model(*self._recent[coalition.tobytes()])

    def leverage(self, outcome: Outcome) -> float:
        """Return what an outcome's amounts are worth at its prices, if those may hold a penalty."""
        if not (self._has_penalty and outcome.has_point):
            return 0.0
        return self.unit * self.program.leverage(outcome.x * self.program.continuous, outcome.duals)

    def gain(self, outcome: Outcome) -> float:
        """Return an outcome's objective in the game's units."""
        return outcome.objective * self.unit + self.program.constant

    def blur(self, relaxed: Outcome) -> float:
        """Return the `leverage` on a relaxation's cut, which all the members' amounts have."""
        if not (self._has_penalty and relaxed.has_point):
            return 0.0
        x = np.where(self.program.continuous, relaxed.x, ~self.program.integer)
        whole = self.program.leverage(x, relaxed.duals) - self._extreme.leverage(x, relaxed.duals)
        return self.unit * whole

    def _is_whole(self, relaxed: Outcome) -> bool:
        # No tolerance: a "big M" turns a trace of a binary variable into a real amount.
        return relaxed.has_point and not (relaxed.x[self.program.integer] % 1).any()

    def _solves_the_model(self, relaxed: Outcome, violation: float) -> bool:
        if self._is_linear and violation <= _NO_VIOLATION and not self._has_penalty:
            return relaxed.has_point
        if not self._is_whole(relaxed):
            return False
        x = np.clip(relaxed.x, self.program.lower, self.program.upper)
        return not self.program.violations(x).any()

    def _searched(self, coalition: Bools, relaxed: Outcome) -> Outcome:
        """Return the best of the points that hold with whole integers, or why there is none."""
        n, width = self.program.n, len(self.program.profits)
        program = replace(self.program, profits=self.program.profits / self.unit)
        program = program.fixed(np.arange(width) < n, np.pad(coalition, (0, width - n)))
        digits = _OWN_DIGITS if self._solver is None else _OTHERS_DIGITS
        found = [Outcome("infeasible", -math.inf, -math.inf)]

        def judge(points: Floats) -> tuple[float, float]:
            polished = refined_optimum(program.fixed(program.integer, points[-1]), self._solver)
            found.append(polished)
            size = np.abs(program.profits) @ np.abs(polished.x) if polished.has_point else 0
            return polished.objective, digits * (1 + size)

        if self._is_whole(relaxed) and sum(judge(relaxed.x[None])) >= relaxed.objective:
            return found[-1]
        search = IntegerSearch(judge, self._solver, deadline=evaluation_deadline())
        try:
            best = search.maximise(program)
            if self._solver is None and _has_tiny_amounts(program):
                search.options = _SECOND_OPINION
                best = search.maximise(program)
        except SearchStopped:  # its bound is on this worth, and says nothing of the excesses
            raise TimeLimitError(
                "the time limit passed during a coalition's model: raise time_limit"
            ) from None
        if best == math.inf:
            return Outcome("unbounded", math.inf, math.inf)
        return max(found, key=lambda outcome: outcome.objective)


def _has_tiny_amounts(program: MembershipProgram) -> bool:
    """Say whether a bound or a side is so small that an integer within its tolerance covers it."""
    program = program.substituted()
    sizes = np.abs(np.concatenate([program.lower, program.upper, program.floors, program.limits]))
    return bool(((sizes > 0) & (sizes < _TINY_AMOUNT)).any())


def exact_worths(worths: Floats, accuracy: float) -> list[Fraction]:
    """Return the fractions that a solver's optima stand for, or refuse.

    A fraction is accepted if it matches to the last digits, and is so simple that chance would
    hardly explain the match.
    """
    fractions = []
    for worth in worths.tolist():
        if not math.isfinite(worth):
            return list(worths)  # the game says which coalition cannot form
        error = 1e-14 * abs(worth) + 1e-6 * accuracy
        decimal = Fraction(f"{worth:.11g}")
        simple = Fraction(worth).limit_denominator(max(int((1e-3 / error) ** 0.5), 1))
        if not (matches := [f for f in (simple, decimal) if abs(f - worth) <= error]):
            raise GameError(
                f"a solver gives the worth {worth!r} only to rounding, and it is no simple "
                "fraction, so an exact answer would be that of another game: leave exact=True out"
            )
        fractions.append(matches[0])
    return fractions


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
