"""A coalition's worth as a linear or mixed-integer program in which memberships are variables."""

from dataclasses import dataclass, replace

import numpy as np

from ...base.arrays import Array, Bools, Floats, Ints
from ...base.tolerances import ROUNDING, SUM_ROUNDING
from ...engine.excess.stages import Solver
from ...engine.lp.highs import Entries, LinearModel, Options

LINEAR = {
    "primal_feasibility_tolerance": 1e-8,
    "dual_feasibility_tolerance": 1e-8,
    "small_matrix_value": 1e-12,
}
HUGE = 2**22  # in a balanced program; a solver's rounding of a larger number nears its tolerance

_PASSES = 3
_SPREAD = 24  # the smallest amount is at most 2 to this power below the typical one
_NOISE = 1e-13  # a smaller coefficient is taken for rounding in the data, and sets no scale


@dataclass(frozen=True, eq=False)
class MembershipProgram:
    """``sign * v(S)`` as the largest ``constant + profits @ y``, over the y that meet the bounds.

    The first `n` variables are the memberships: 1 for the players in S, and 0 for the others.
    The matrix of `rows`, `columns` and `values`, times y, lies between `floors` and `limits`.
    """

    n: int
    profits: Floats
    lower: Floats
    upper: Floats
    integer: Bools  # False for the memberships, which are fixed until an oracle frees them
    rows: Ints
    columns: Ints
    values: Floats
    floors: Floats
    limits: Floats
    constant: float = 0.0

    def relaxation(self, unit: float, solver: Solver, options: Options) -> LinearModel:
        """Return a model that maximises the profits, in `unit`, with no variable an integer.

        It has none of the numbers that a solver would mishandle: fixed variables are
        `substituted`, and the rows of `huge` entries are left empty and open.
        """
        program = self.substituted()
        left_out = program.by_row(program.huge) > 0
        kept, shape = ~left_out[program.rows], (len(self.limits), len(self.profits))
        model = LinearModel(maximize=True, options=options, solver=solver)
        model.add_variables(self.profits / unit, self.lower, self.upper)
        model.add_rows(
            Entries(program.rows[kept], program.columns[kept], program.values[kept], shape),
            np.where(left_out, -np.inf, program.floors),
            np.where(left_out, np.inf, program.limits),
        )
        return model

    @property
    def huge(self) -> Bools:
        """Which entries are a "big M" beyond any solver, of an integer that may be 0 or not."""
        switches = self.integer & (self.lower <= 0) & (self.upper >= 0) & (self.lower < self.upper)
        return switches[self.columns] & (np.abs(self.values) > HUGE)

    def fixed(self, which: Bools, x: Floats) -> "MembershipProgram":
        """Return the program in which some variables keep their values in `x`."""
        return replace(
            self, lower=np.where(which, x, self.lower), upper=np.where(which, x, self.upper)
        )

    def substituted(self) -> "MembershipProgram":
        """Move the terms of the fixed variables to the right-hand sides."""
        fixed = self.lower == self.upper
        moved = self.row_sums(np.where(fixed, self.lower, 0))
        rest = self.only(~fixed[self.columns])
        return replace(rest, floors=self.floors - moved, limits=self.limits - moved)

    def only(self, entries: Bools) -> "MembershipProgram":
        """Keep some entries of the matrix."""
        rows, columns, values = self.rows[entries], self.columns[entries], self.values[entries]
        return replace(self, rows=rows, columns=columns, values=values)

    def by_row(self, terms: Array) -> Floats:
        """Add up one number for each entry, row by row."""
        return np.asarray(np.bincount(self.rows, terms, len(self.limits)), np.float64)

    def row_sums(self, x: Array) -> Floats:
        """Return the matrix times `x`."""
        return self.by_row(self.values * x[self.columns])

    def rounding(self, x: Floats) -> Floats:
        """Return each row's error at `x` that rounding explains, in the data or in a solver."""
        sizes, amounts = np.abs(x), self.continuous
        noise = 0.05 * min(sizes[amounts].max(initial=0), HUGE)
        errors = np.where(amounts, ROUNDING * (sizes + noise), SUM_ROUNDING / 2 * sizes)
        return self.by_row(np.abs(self.values) * errors[self.columns])

    def leverage(self, x: Floats, duals: Floats) -> float:
        """Return what the rows' terms at `x` are worth at the rows' prices.

        Rounding moves the objective by about 1e-16 of that.
        """
        return float(np.abs(duals[self.rows] * self.values * x[self.columns]).sum())

    def violations(self, x: Floats) -> Floats:
        """Return by how much `x` breaks each row, or 0 where that is only rounding."""
        sums = self.row_sums(x)
        gaps = np.maximum(self.floors - sums, sums - self.limits)
        return np.where(gaps > self.rounding(x), gaps, 0.0)

    @property
    def continuous(self) -> Bools:
        """Which variables are neither memberships nor integers, and so may change their unit."""
        return ~self.integer & (np.arange(len(self.profits)) >= self.n)

    def balanced(self, shift: int = 0) -> tuple["MembershipProgram", Floats]:
        """Restate the program in units that suit a solver's absolute tolerances.

        Geometric scaling brings the coefficients of the continuous variables near 1, and the
        typical amount that a member or a constant brings to a row near ``2**-shift``. Return also
        each variable's unit. All are powers of two, so no digit is lost.
        """
        free, height, width = self.continuous, len(self.limits), len(self.profits)
        logs, moves = np.log2(np.abs(self.values)), free[self.columns]
        rows, columns = self.rows[moves], self.columns[moves]
        of_columns = np.zeros(width)
        for _ in range(_PASSES):
            of_rows = -_means(rows, logs[moves] + of_columns[columns], height)
            of_columns = -_means(columns, logs[moves] + of_rows[rows], width)

        mixed = np.bincount(rows, minlength=height) > 0
        brings = ~moves & mixed[self.rows] & (np.abs(self.values) > _NOISE)
        brought, by_member = (logs + of_rows[self.rows])[brings], self.columns[brings] < self.n
        sides = (_logs(self.floors, self.limits) + of_rows)[:, mixed]
        bounds = (_logs(self.lower, self.upper) - of_columns)[:, free]
        # Bounds and the coefficients of integers are often a "big M", so they come last.
        amounts = [np.append(brought[by_member], sides), np.append(brought, bounds), np.zeros(1)]
        known = next(some for some in (some[np.isfinite(some)] for some in amounts) if len(some))
        typical = shift + min(np.median(known), known.min() + _SPREAD)

        # In a row of integers alone, a "big M" must not push the other coefficients out of sight.
        of_whole = np.where(self.columns < self.n, np.inf, logs + _SPREAD / 4)
        scales = _means(self.rows, logs, height)
        np.minimum.at(scales, self.rows, of_whole)
        units = np.exp2(np.rint(np.where(free, of_columns + typical, 0)))
        factors = np.exp2(np.rint(np.where(mixed, of_rows - typical, -scales)))
        restated = replace(
            self,
            profits=self.profits * units,
            lower=self.lower / units,
            upper=self.upper / units,
            values=self.values * factors[self.rows] * units[self.columns],
            floors=self.floors * factors,
            limits=self.limits * factors,
        )
        return restated, units


def _means(groups: Ints, numbers: Floats, count: int) -> Floats:
    return np.bincount(groups, numbers, count) / np.maximum(np.bincount(groups, minlength=count), 1)


def _logs(*numbers: Floats) -> Floats:
    sizes = np.abs(numbers)
    return np.log2(np.where(sizes > _NOISE, sizes, np.inf))
