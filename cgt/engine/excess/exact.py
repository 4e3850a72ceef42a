"""The excess program in rational arithmetic, started from the floating-point answer."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ...base.arrays import Array, Floats, Ints
from ...base.bitmasks import masks_of, subset_sums
from ...base.deadline import Deadline
from ...base.errors import GameError, InfeasibleError, SolverError, TimeLimitError
from ...base.numbers import Number, as_fraction, as_fractions, common_denominator
from .program import CoalitionTable, ExcessProgram, Rows, Solution
from .span import Span
from .stages import UNBOUNDED, Solver, Stages

_FREE, _EQUALITY = -2, -1
_BOTTOM = Fraction(-(10**200))  # far below any epsilon
_PATIENCE = 50  # degenerate pivots before Bland's rule, which cannot cycle, takes over


class ExactStages:
    """`Stages` for a program whose numbers are fractions.

    Each stage is solved in floats first. An integer simplex goes on from the rows that bind
    there, until every row holds exactly.
    """

    def __init__(self, program: ExcessProgram, solver: Solver) -> None:
        if program.generator is not None:
            raise GameError("exact arithmetic needs the rows as a coalition table or a list")
        self._n, self._solver, table = program.n, solver, program.table
        self._deadline = program.deadline
        self._table = None if table is None else _ExactTable(table)
        rounded = None if self._table is None else self._table.rounded
        self._rounded = Stages(replace(program, table=rounded), solver)
        listed = program.rows or Rows.none(self._n)
        if program.lower is not None:
            bounded = program.lower > -np.inf
            listed += Rows(np.eye(self._n, dtype=np.int64)[bounded], program.lower[bounded], 0)
        self._listed, self._floats = listed.matrix, listed.matrix.astype(np.float64)
        self._counts = np.ones(len(listed), dtype=np.bool_)
        self._fixed = _integer_rows(Rows(program.equalities, program.totals, 0).matrix)
        # The table's rows that earlier stages needed. Each is a coalition's, perhaps scaled.
        self._found = Rows.none(self._n).matrix.astype(object)
        self._span: Span | None = None  # until the first call of settle, every row counts

    @property
    def is_point(self) -> bool:
        """Whether the settled rows determine x."""
        return self._span is not None and not len(self._span.directions)

    def settle(self, solution: Solution | None = None) -> None:
        """Do what `Stages.settle` does, in fractions and in floats."""
        if solution is not None:
            rows = solution.binding.coefficients
            numerators, denominator = common_denominator(solution.x)
            settled = Rows(rows, rows @ numerators * Fraction(1, denominator), 0).matrix
            self._fixed = np.vstack([self._fixed, _integer_rows(settled)])
            binding = Rows.of(settled.astype(np.float64))
            solution = replace(solution, x=solution.x.astype(np.float64), binding=binding)
        self._rounded.settle(solution)
        self._span = Span(self._fixed[:, :-2])
        if self._table is not None:
            self._table.settle(self._span)

    def solve(self, floor: Number | None = None) -> Solution:
        """Minimise epsilon, no further than `floor`."""
        guide = self._guide(floor)
        rows, method = Rows.none(self._n).matrix.astype(object), "exact simplex"
        lowest = _BOTTOM if floor is None else floor
        if guide is not None:
            if floor is None:
                room = (np.abs(guide.x).sum() + 1) / guide.binding.weights.max()
                lowest = Fraction(guide.epsilon - abs(guide.epsilon) - room)
            rows = self._nearly_tight(np.append(guide.x, guide.epsilon))
            if self._table is not None:
                rows = np.vstack([rows, self._table.among(guide.binding.coefficients)])
            method = f"{guide.method}, then {method}"
        if self._span is not None and len(self._found):
            self._found = self._found[~self._span.contains(self._found[:, :-2] != 0)]
            rows = np.vstack([rows, self._found])
        simplex = _IntegerSimplex(self._n, as_fraction(lowest), self._fixed)
        while True:
            simplex.add(rows)
            point = simplex.optimise(self._deadline)
            rows = self._nearly_tight(point.astype(np.float64))
            numerators, denominator = common_denominator(point)
            rows = rows[rows[:, -1] * denominator > rows[:, :-1] @ numerators]
            if self._table is not None:
                violated = self._table.violated(point[:-1], point[-1])
                rows, self._found = np.vstack([rows, violated]), np.vstack([self._found, violated])
            if not len(rows):
                break
        if point[-1] == _BOTTOM:
            raise SolverError(UNBOUNDED)
        binding, duals = simplex.binding()
        return Solution(point[:-1], point[-1], Rows.of(binding), duals, method)

    def _guide(self, floor: Number | None) -> Solution | None:
        """Solve the stage in floats. If they are too coarse for that, fractions start alone."""
        try:
            return self._rounded.solve(None if floor is None else float(floor))
        except SolverError as error:
            if self._solver is not None or isinstance(error, TimeLimitError):
                raise
            return None

    def _nearly_tight(self, point: Floats) -> Array:
        """Return the listed rows that are not settled, and that floats do not show to be slack."""
        coefficients, worths = self._floats[:, :-1], self._floats[:, -1]
        margins = 1e-12 * (np.abs(point[:-1]).sum() + np.abs(coefficients[:, -1] * point[-1]))
        near = np.flatnonzero(self._counts & (worths - coefficients @ point >= -margins))
        rows = _integer_rows(self._listed[near])
        if self._span is not None and len(near):
            self._counts[near] = ~self._span.contains(rows[:, :-2])
        return rows[self._counts[near]]


class _ExactTable:
    """The rows of a coalition table outside a span, as integers, beside the table in floats."""

    def __init__(self, table: CoalitionTable) -> None:
        owed = table.worths - table.sign * table.allowance if table.allowance else table.worths
        worths, weights = table.sign * owed.astype(np.float64), np.asarray(table.weights, float)
        self._table = table
        self.rounded = replace(table, worths=worths, sign=1, weights=weights, allowance=0)
        self.settle(Span(np.ones((0 if table.grand else 1, table.n))))

    def settle(self, span: Span) -> None:
        """Leave out the coalitions in a span from now on."""
        # Digits in a base beyond any sum: one integer that is zero only if every sum is.
        directions = span.directions
        base = 2 * np.abs(directions).sum() + 1
        digits = np.array([base**k for k in range(len(directions))], dtype=object)
        self._marks_of = _summing(digits @ directions)

    def among(self, coefficients: Floats) -> Array:
        """Return the rows of those coefficients that are coalitions."""
        masks = masks_of(coefficients[np.isin(coefficients, (0, 1)).all(axis=1)])
        masks = self._unsettled(masks[self.rounded.worths[masks] > -np.inf])
        return _integer_rows(self._table.rows(masks, exact=True).matrix)

    def violated(self, x: Array, epsilon: Fraction) -> Array:
        """Return the rows that are violated most. Floats rule out the clearly slack ones."""
        rounded, charged = x.astype(np.float64), self.rounded.weights * float(epsilon)
        gaps = self.rounded.worths - subset_sums(rounded) - charged
        margin = 1e-12 * (np.abs(rounded).sum() + np.abs(charged))
        masks = self._unsettled(np.flatnonzero(gaps >= -margin))
        masks = masks[np.argsort(-gaps[masks], kind="stable")]
        table, most = self._table, 2 * len(x)
        for chunk in (masks[:most], masks[most:]) if len(masks) > most else (masks,):
            weights = table.weights[chunk] if np.ndim(table.weights) else table.weights
            # Over one denominator, since sums of integers are far quicker than sums of fractions.
            charges = np.atleast_1d(table.allowance + weights * epsilon)
            worths = as_fractions(table.worths[chunk])
            whole, _ = common_denominator(np.concatenate([x, worths, charges]))
            paid, worths, charges = np.split(whole, [len(x), len(x) + len(chunk)])
            violated = chunk[table.sign * worths - charges > _summing(paid)(chunk)]
            if len(violated):
                break
        return _integer_rows(table.rows(violated[:most], exact=True).matrix)

    def _unsettled(self, masks: Ints) -> Ints:
        return masks[self._marks_of(masks) != 0]


def _summing(numbers: Array) -> Callable[[Ints], Array]:
    """Return a function from bitmasks to the sums of their members' numbers."""
    half = len(numbers) // 2
    low, high = subset_sums(numbers[:half]), subset_sums(numbers[half:])
    return lambda masks: low[masks & (len(low) - 1)] + high[masks >> half]


def _integer_rows(matrix: Array) -> Array:
    """Scale each row so that all but its right-hand side are integers."""
    scaled = matrix.astype(object)
    for row in scaled:
        row[-1] = as_fraction(row[-1])
        if set(map(type, row[:-1].tolist())) != {int}:  # a coalition's row is whole already
            row[:-1], denominator = common_denominator(as_fractions(row[:-1]))
            row[-1] *= denominator
    return scaled


class _IntegerSimplex:
    """The dual simplex without fractions: the basis inverse is integers over one determinant."""

    def __init__(self, n: int, floor: Fraction, equalities: Array) -> None:
        self._inverse = np.eye(n + 1, dtype=np.int64).astype(object)
        self._determinant = 1
        self._pool = np.array([[0] * n + [1, floor]], dtype=object)
        self._sides = np.array([Fraction(0)] * n + [floor], dtype=object)
        self._origins = [_FREE] * n + [0]
        for row in equalities:
            self._enter(row, _EQUALITY)

    def add(self, rows: Array) -> None:
        self._pool = np.vstack([self._pool, rows])

    def optimise(self, deadline: Deadline | None) -> Array:
        whole, scale = common_denominator(np.concatenate([self._sides, self._pool[:, -1]]))
        sides, worths = whole[: len(self._sides)], whole[len(self._sides) :]
        stalled, last = 0, None
        while True:
            if deadline is not None:
                deadline.check()
            point = sides @ self._inverse
            gaps = worths * self._determinant - self._pool[:, :-1] @ point
            if gaps.max() <= 0:
                return np.array([Fraction(entry, scale * self._determinant) for entry in point])
            epsilon = Fraction(point[-1], self._determinant)
            stalled, last = stalled + 1 if epsilon == last else 0, epsilon
            entering = int(np.argmax(gaps if stalled < _PATIENCE else gaps > 0))
            if (place := self._enter(self._pool[entering], entering)) is None:
                raise InfeasibleError("no point satisfies the constraints")
            sides[place] = worths[entering]

    def _enter(self, row: Array, origin: int) -> int | None:
        """Bring a row into the basis, and return its place, or None if no row can leave."""
        inverse, origins = self._inverse, self._origins
        products = inverse @ row[:-1]
        k = next((k for k, product in enumerate(products) if product and origins[k] == _FREE), None)
        if k is None:  # no placeholder can leave, so the ratio test chooses an inequality
            candidates = [k for k, product in enumerate(products) if product > 0 <= origins[k]]
            if not candidates or origin == _EQUALITY:
                return None
            k = min(candidates, key=lambda k: (Fraction(inverse[k, -1], products[k]), origins[k]))
        updated = (products[k] * inverse - products[:, None] * inverse[k]) // self._determinant
        updated[k] = inverse[k]
        self._inverse = updated if products[k] > 0 else -updated
        self._determinant = abs(products[k])
        self._sides[k], origins[k] = row[-1], origin
        return k

    def binding(self) -> tuple[Array, Array]:
        duals = self._inverse[:, -1]
        active = [k for k, origin in enumerate(self._origins) if origin >= 0 and duals[k] > 0]
        rows = self._pool[[self._origins[k] for k in active]]
        norms = np.array([np.abs(row[:-2]).max() or 1 for row in rows], dtype=object)
        for k in np.flatnonzero(norms != 1):
            rows[k] /= Fraction(norms[k])
        return rows, duals[active] * norms * Fraction(1, self._determinant)
