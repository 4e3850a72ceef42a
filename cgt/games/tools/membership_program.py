"""A coalition's worth as a linear or mixed-integer program in which memberships are variables."""

from dataclasses import dataclass, replace

import numpy as np

from ...base.arrays import Bools, Floats, Ints
from ...engine.excess.stages import Solver
from ...engine.lp.highs import Entries, LinearModel, Options

_PASSES = 3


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
        """Return a model that maximises the profits, in `unit`, with no variable an integer."""
        model = LinearModel(maximize=True, options=options, solver=solver)
        model.add_variables(self.profits / unit, self.lower, self.upper)
        shape = len(self.limits), len(self.profits)
        model.add_rows(
            Entries(self.rows, self.columns, self.values, shape), self.floors, self.limits
        )
        return model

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
        brought = (logs + of_rows[self.rows])[~moves & mixed[self.rows]]
        by_member = self.columns[~moves & mixed[self.rows]] < self.n
        sides = (_logs(self.floors, self.limits) + of_rows)[:, mixed]
        bounds = (_logs(self.lower, self.upper) - of_columns)[:, free]
        # Bounds and the coefficients of integers are often a "big M", so they come last.
        amounts = [np.append(brought[by_member], sides), np.append(brought, bounds), np.zeros(1)]
        known = (some[np.isfinite(some)] for some in amounts)
        typical = shift + np.median(next(some for some in known if len(some)))

        units = np.exp2(np.rint(np.where(free, of_columns + typical, 0)))
        factors = np.exp2(
            np.rint(np.where(mixed, of_rows - typical, -_means(self.rows, logs, height)))
        )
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
    with np.errstate(divide="ignore"):
        return np.log2(np.abs(numbers))
