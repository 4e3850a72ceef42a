"""The excess program: the one linear program behind the core and its relatives."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array, Floats
from ...base.bitmasks import rows_of
from ...base.deadline import Deadline
from ...base.numbers import as_fractions

if TYPE_CHECKING:
    from .span import Span


class Rows:
    """Constraints ``coefficients @ x + weights * epsilon >= worths``.

    A row of weight 0 is a hard constraint on x. Some weight must be positive.

    Attributes
    ----------
    matrix
        The three side by side, of shape ``(m, n + 2)``: coefficients, weight, worth. It may
        be a SciPy sparse array in a program of many variables, with no table and no generator.

    Examples
    --------
    >>> Rows([[1, 0], [0, 1]], [3, 4]).matrix
    array([[1., 0., 1., 3.],
           [0., 1., 1., 4.]])
    """

    __slots__ = ("matrix",)

    def __init__(self, coefficients: Any, worths: Any, weights: Any = 1) -> None:
        m, n = np.shape(coefficients)
        exact = np.asarray(worths).dtype == object
        self.matrix = np.empty((m, n + 2), dtype=object if exact else np.float64)
        self.matrix[:, :n] = coefficients
        self.matrix[:, n] = weights
        self.matrix[:, n + 1] = worths

    @classmethod
    def of(cls, matrix: Array) -> Rows:
        """Wrap a matrix that has the layout of `matrix`."""
        rows = cls.__new__(cls)
        rows.matrix = matrix
        return rows

    @classmethod
    def none(cls, n: int) -> Rows:
        """Return no rows, for an x of length `n`."""
        return cls.of(np.empty((0, n + 2)))

    @property
    def coefficients(self) -> Array:
        """The ``(m, n)`` coefficients of x."""
        return self.matrix[:, :-2]

    @property
    def weights(self) -> Array:
        """The coefficients of epsilon."""
        return self.matrix[:, -2]

    @property
    def worths(self) -> Array:
        """The right-hand sides."""
        return self.matrix[:, -1]

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def __add__(self, other: Rows) -> Rows:
        if isinstance(other.matrix, np.ndarray):
            return Rows.of(np.concatenate([self.matrix, other.matrix]))
        from scipy import sparse

        return Rows.of(sparse.vstack([sparse.csr_array(self.matrix), other.matrix]))


@dataclass(frozen=True, slots=True)
class CoalitionTable:
    """A row ``x(S) + weights[S] * epsilon >= sign * worths[S] - allowance`` for each coalition.

    The empty coalition has no row, and nor has one whose ``sign * worth`` is minus infinity.

    Attributes
    ----------
    worths
        2**n numbers in bitmask order. They are read in place.
    weights
        One number for all coalitions, or 2**n numbers.
    grand
        Whether the coalition of all players has a row.
    """

    worths: Array
    sign: int = 1
    weights: Any = 1
    allowance: Any = 0
    grand: bool = False

    @property
    def n(self) -> int:
        """The number of players."""
        return len(self.worths).bit_length() - 1

    def rows(self, masks: Array, *, exact: bool = False) -> Rows:
        """Return the rows of some coalitions. With `exact`, float worths become fractions."""
        weights = self.weights[masks] if np.ndim(self.weights) else self.weights
        worths = as_fractions(self.worths[masks]) if exact else self.worths[masks]
        worths = worths if self.sign > 0 else -worths
        if self.allowance:  # even subtracting 0 is slow in fractions
            worths = worths - self.allowance
        return Rows(rows_of(masks, self.n).astype(np.int64), worths, weights)


RowGenerator = Callable[[Array, float, "Span | None"], Rows]


@dataclass(slots=True)
class Progress:
    """A deadline, and the bounds on the least epsilon that hold when it passes.

    Attributes
    ----------
    needs_proof
        Whether `relaxed` will be reported if the deadline passes.
    relaxed
        The optimum over the rows generated so far. Its epsilon is a lower bound.
    point, ceiling
        The best x so far, and an epsilon with which it meets every row.
    """

    deadline: Deadline
    needs_proof: bool = False
    relaxed: Solution | None = None
    point: Floats | None = None
    ceiling: float = math.inf

    def offer(self, x: Floats, ceiling: float) -> None:
        """Keep `x` if no earlier point has a lower ceiling."""
        if ceiling < self.ceiling:
            self.point, self.ceiling = x.copy(), ceiling


@dataclass(frozen=True, slots=True)
class ExcessProgram:
    """Minimise epsilon subject to ``equalities @ x == totals``, ``x >= lower`` and rows.

    The rows are those of `table`, `rows` and `generator` together. No scaling is needed: the
    solvers' tolerances are relative to the solution.

    Attributes
    ----------
    lower
        Bounds on x; minus infinity where there is none.
    generator
        A separation oracle. ``generator(x, epsilon, span)`` returns rows that include a most
        violated one, if any is violated. Only rows outside `span` count. It is None in `solve`. In
        `solve_lexicographic` it is a `Span` once any row is settled, which the equalities can do in
        the first stage.
    floor
        A lower bound on epsilon, for `solve`.
    unit_weights
        A promise that every row that is not hard has weight 1, and that the generator always
        returns one of the largest excess among them all. Row generation then needs fewer rounds.
    start
        With `unit_weights`, a feasible x that may be optimal. `solve` tries it first.
    progress
        The deadline, if there is one, and what has been found before it.

    Examples
    --------
    The least core of the majority game of three:

    >>> from cgt.engine import solve
    >>> table = CoalitionTable(np.array([0.0, 0, 0, 1, 0, 1, 1, 1]))
    >>> round(solve(ExcessProgram(np.ones((1, 3)), np.ones(1), table=table)).epsilon, 6)
    0.333333
    """

    equalities: Array
    totals: Array
    table: CoalitionTable | None = None
    rows: Rows | None = None
    generator: RowGenerator | None = None
    lower: Array | None = None
    floor: Any = None
    unit_weights: bool = False
    progress: Progress | None = None
    start: Floats | None = None

    @property
    def n(self) -> int:
        """The length of x."""
        return int(self.equalities.shape[1])

    @property
    def deadline(self) -> Deadline | None:
        """The deadline, if there is one."""
        return None if self.progress is None else self.progress.deadline

    def joined(
        self,
        rows: Rows | None = None,
        *,
        table: CoalitionTable | None = None,
        generator: RowGenerator | None = None,
        unit_weights: bool = False,
    ) -> ExcessProgram:
        """Return this program with more rows after its own, and with another table or generator."""
        if self.rows is not None:
            rows = self.rows if rows is None else self.rows + rows
        rest = self.lower, self.floor, unit_weights, self.progress, self.start
        return ExcessProgram(self.equalities, self.totals, table, rows, generator, *rest)


@dataclass(slots=True)
class Solution:
    """An optimum of the excess program, with the dual solution that proves it.

    Attributes
    ----------
    binding, duals
        The rows with a positive dual, and those duals. ``duals @ binding.weights`` is 1, and
        ``duals @ binding.coefficients`` is a combination of the equalities.
    method
        The solver that found it.
    """

    x: Array
    epsilon: Any
    binding: Rows
    duals: Array
    method: str
