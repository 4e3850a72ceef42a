"""The excess program in floating point: row generation on either solver, stage after stage."""

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...base.arrays import Floats, read_only
from ...base.errors import SolverError
from ...base.tolerances import INDEPENDENCE, SOLVER_ACCURACY
from .compiled import evict, magnitudes, seed_bounds, seed_pool, solve_compiled
from .program import CoalitionTable, ExcessProgram, Progress, Rows, Solution
from .scan import Table, new_memory, new_sums, scan
from .separation import Separator
from .simplex import OPTIMAL, PAUSED, new_basis, price
from .span import Span, coalition_span, settle_rows

if TYPE_CHECKING:
    import pulp

Solver: TypeAlias = "pulp.LpSolver | None"  # None stands for the compiled simplex, then HiGHS

DUAL_SIMPLEX = "dual simplex"
UNBOUNDED = "the excess program is unbounded: its rows do not limit epsilon"

_NOTHING = np.empty(0)
_UNIT = read_only(np.ones(1))
_NO_TABLE = (read_only(np.empty(0)), _UNIT, 1.0, 0.0)
_DEPTH = 100.0  # of the artificial floor under epsilon, relative to the worths
_MAX_LOWERINGS = 12
_DWARFS = 1e3  # a number this many times larger than the answer makes it too imprecise
_LONG_POOL = 2000
SPARSE_FROM = 150  # variables. A pivot of the compiled simplex costs their number squared
_MAX_PIVOTS = 1000  # times the number of variables squared
_MAX_SHIFTS = 2
_MAX_STALLS = 3  # rounds in which new rows leave the point where it was


class Stages:
    """An excess program whose binding rows can be settled between solves.

    The pool of rows found so far carries over from one stage to the next.
    """

    def __init__(self, program: ExcessProgram, solver: Solver) -> None:
        n = self._n = program.n
        self._program, self._solver = program, solver
        self._free, self._fixed = np.eye(n), np.empty((n, n + 1))
        self._given = np.empty((len(program.totals), n + 1))
        self._given[:, :n], self._given[:, n] = program.equalities, program.totals
        self._homogeneous, self._noise = not any(program.totals.tolist()), 0.0
        self._rank = -1  # until the first call of settle, every row counts
        self._span: Span | None = None
        self._point, self._basis, self._is_warm = np.zeros(n + 1), new_basis(n), False

        self._only_pool = program.table is None and program.generator is None
        self._sparse: Any = None  # the coefficients, if the pool has only weights and worths
        if self._only_pool and n >= SPARSE_FROM:
            self._sparse, self._pool = _sparse_pool(program)
            self._count = self._pool.shape[1]
        else:
            self._count = 0 if program.rows is None else len(program.rows)
            self._pool = np.empty((n + 2, self._count + 9 * n + 8))
            if program.rows is not None:
                self._pool[:, : self._count] = program.rows.matrix.T
            if program.lower is not None:
                self._count = seed_bounds(program.lower.astype(np.float64), self._pool, self._count)
        self._pinned = self._count
        self._table, self._memory = _NO_TABLE, _NOTHING
        if program.table is not None:
            self._table, self._memory = _kernel_table(program.table), new_memory(n)
            self._count = seed_pool(self._table, program.table.grand, self._pool, self._count)

    @property
    def is_point(self) -> bool:
        """Whether the settled rows determine x."""
        return self._rank == self._n

    def settle(self, solution: Solution | None = None) -> None:
        """Turn a solution's binding rows into equalities, and ignore rows in their linear span.

        The first call has no solution, and settles the program's equalities.
        """
        if solution is None:
            self._rank, rows, x = 0, self._given, _NOTHING
        else:  # the sums come from x, because worth - epsilon would lose digits to an outlier
            rows, x = solution.binding.matrix, solution.x
            if self._program.generator is not None:
                self._span = coalition_span(np.vstack([self._given[:, :-1], rows[:, :-2]]))
        dense = self._count if self._sparse is None else 0
        self._rank, self._pinned, self._count = settle_rows(
            self._free, self._fixed, self._rank, rows, x, self._pool, self._pinned, dense
        )
        self._given = self._fixed[: self._rank]
        if self._sparse is not None:  # a few random mixtures stand for all the free directions
            mixtures = np.random.default_rng(0).normal(size=(4, self._n - self._rank))
            moves = self._sparse @ (mixtures @ self._free[self._rank :]).T
            kept = np.flatnonzero(np.abs(moves).max(axis=1) > INDEPENDENCE)
            self._sparse, self._pool = self._sparse[kept], self._pool.take(kept, axis=1)
            self._count = len(kept)

    def solve(self, floor: float | None = None) -> Solution:
        """Minimise epsilon, no further than `floor`."""
        if floor is not None:
            return self._generate_rows(floor, magnitudes(self._pool, self._count, self._given)[1])
        return self._solve_without_floor(_MAX_SHIFTS)

    def _solve_without_floor(self, shifts: int) -> Solution:
        """Minimise epsilon, and solve again if one huge worth has made the answer imprecise."""
        worth, weight = magnitudes(self._pool, self._count, self._given)
        solution = self._lower_floor(worth, weight)
        # One huge worth makes the lower bound on epsilon huge too. Then x can end at an optimal
        # vertex with huge entries, so solve again with a bound of the right size.
        while True:
            needed = self._deciding_worth(solution)
            if _DWARFS * needed >= min(worth, np.abs(solution.x).sum()):
                break
            worth, self._point = needed, np.zeros(self._n + 1)
            solution = self._lower_floor(worth, weight)
        sums = (solution.binding.coefficients @ solution.x).tolist() + self._given[:, -1].tolist()
        is_huge = abs(solution.epsilon) * weight > _DWARFS * max(map(abs, sums))
        # Rows of negative weight cap epsilon, and after a shift their rounding would conflict.
        if shifts and is_huge and self._pool[-2, : self._count].min(initial=0) >= 0:
            return self._solve_from(solution.epsilon, shifts - 1)
        if self._homogeneous:  # x may be zero, and then has no size to judge rounding by
            self._noise = max(self._noise, SOLVER_ACCURACY * np.abs(solution.binding.worths).max())
            if np.abs(solution.x).max() <= self._noise:  # epsilon has that noise too
                worths, weights = solution.binding.worths, solution.binding.weights
                solution.x *= 0
                solution.epsilon = float((worths[weights > 0] / weights[weights > 0]).max())
        return solution

    def _lower_floor(self, worth: float, weight: float) -> Solution:
        """Solve with an artificial lower bound on epsilon, lowered until it no longer binds."""
        depth = _DEPTH * worth / weight
        for _ in range(_MAX_LOWERINGS):
            solution = self._generate_rows(-depth, weight)
            if solution.epsilon > -0.999 * depth:
                return solution
            depth = min(depth * 1e16, 1e250)
        raise SolverError(UNBOUNDED)

    def _deciding_worth(self, solution: Solution) -> float:
        """Return the largest worth that sets epsilon or, if all are 0, the smallest other one."""
        deciding = max(map(abs, solution.binding.worths.tolist() + self._given[:, -1].tolist()))
        worths = self._pool[-1, : self._count]
        return deciding or float(np.abs(worths[worths != 0]).min(initial=np.inf))

    def _solve_from(self, level: float, shifts: int) -> Solution:
        """Solve again for epsilon minus `level`, because a huge epsilon makes x imprecise."""
        shifted = copy.copy(self)
        shifted._pool, shifted._point = self._pool.copy(), np.zeros(self._n + 1)
        shifted._pool[-1, : self._count] -= level * self._pool[-2, : self._count]
        if self._program.table is not None:
            worths, weights, sign, allowance = self._table
            shifted._table = read_only(worths - sign * level * weights), weights, sign, allowance
            shifted._memory = new_memory(self._n)
        if (generate := self._program.generator) is not None:
            progress = self._program.progress
            shifted._program = replace(
                self._program,
                generator=lambda x, rest, span: _lowered(generate(x, level + rest, span), level),
                progress=progress and Progress(progress.deadline),  # its epsilons are shifted
            )
        solution = shifted._solve_without_floor(shifts)
        self._noise = shifted._noise
        binding = _lowered(solution.binding, -level)
        return replace(solution, epsilon=level + solution.epsilon, binding=binding)

    def _generate_rows(self, floor: float, weight: float) -> Solution:
        """Solve over the pool, add rows that the optimum violates, and repeat until none is."""
        program, progress, self._is_warm = self._program, self._program.progress, False
        separator, best, stalls = None, -np.inf, 0
        if program.generator is not None:
            free = self._free[self._rank :] if self._rank >= 0 else None
            separator = Separator(program, self._span, free)
        is_ours = self._solver is None and self._sparse is None
        while True:
            # Our solver scans the table itself. After it fails, an outside solver has the stage.
            solution = self._solve_compiled(floor, weight) if is_ours else None
            tolerance, last, cuts = 0.0, self._point, _NOTHING
            if solution is None:
                solution, tolerance = self._solve_outside(floor, weight)
                is_ours &= program.table is None
                stalls = stalls + 1 if np.array_equal(self._point, last) else 0
                if stalls > _MAX_STALLS and program.table is not None:
                    raise SolverError(f"{solution.method} makes no progress on this program")
                cuts = self._scanned(2 * tolerance)
            if not len(cuts) and separator is not None:
                size = np.abs(solution.x).sum() + np.abs(solution.binding.worths).max()
                # A row in the pool is never found again, however the solver rounded it.
                margin = max(tolerance, self._violations().max(initial=0), SOLVER_ACCURACY * size)
                if progress is not None and solution.epsilon > floor:
                    progress.relaxed = solution
                cuts = separator.cuts(solution, 2 * margin)
                # Drop slack rows only after real progress, or they could come and go for ever.
                if len(cuts) and solution.epsilon > best + 1e-9 * size / weight:
                    best = solution.epsilon
                    self._evict(4 * self._n + 4)
            if not len(cuts):
                self._noise = max(self._noise, tolerance)
                return solution
            self._check_time()
            self._append(cuts)

    def _check_time(self) -> None:
        if self._program.progress is not None:
            self._program.progress.deadline.check()

    def _scanned(self, tolerance: float) -> Floats:
        """Return some rows of the table that the last point violates."""
        if self._program.table is None:
            return _NOTHING
        n, sums = self._n, new_sums(self._table_directions())
        found = np.empty((n + 2, 6 * n + 4))
        count = scan(
            self._table, self._point, tolerance, sums, self._memory, 1 << n, found, 0, 4 * n
        )
        return found[:, :count].T

    def _table_directions(self) -> Floats:
        """Return directions that move the table's coalitions, except those without a row."""
        if self._rank >= 0:
            return self._free[self._rank :]
        table = self._program.table
        return self._free if table is None or table.grand else self._free[1:] - self._free[0]

    def _solve_compiled(self, floor: float, weight: float) -> Solution | None:
        """Return the compiled solver's answer, or None if it has none that passes its check."""
        if self._program.generator is not None:
            self._reserve(0)  # generated rows are kept, so a scan needs room beside them
        was_warm, status = self._is_warm, PAUSED
        while status == PAUSED and self._basis.role[-1] * self._is_warm < _MAX_PIVOTS * self._n**2:
            self._check_time()
            status, self._count, point, binding, duals = solve_compiled(
                self._table,
                self._table_directions(),
                self._memory,
                self._given,
                floor,
                weight,
                self._pool,
                self._pinned if self._program.generator is None else self._count,
                self._count,
                self._only_pool and self._count > _LONG_POOL,
                self._basis,
                self._is_warm,
            )
            self._is_warm = status in (OPTIMAL, PAUSED)
        if status != OPTIMAL:
            self._is_warm = False
            return self._solve_compiled(floor, weight) if was_warm else None
        self._point = point
        return Solution(point[:-1], float(point[-1]), Rows.of(binding), duals, DUAL_SIMPLEX)

    def _solve_outside(self, floor: float, weight: float) -> tuple[Solution, float]:
        """Solve over the pool. Return also the violation that the solver accepted."""
        from scipy import sparse

        from .refinement import solve_rows

        solver, deadline = self._solver, self._program.deadline
        if solver is None and self._sparse is None:
            from ..lp.pulp_problems import default_solver

            solver = default_solver()
        given, pool, k = self._given, self._pool[:, : self._count], len(self._given)
        pooled = pool[:-2].T if self._sparse is None else self._sparse
        parts = given[:, :-1], pooled, np.zeros((1, self._n))  # the last row is the floor
        counts = sparse.vstack(list(map(sparse.csr_array, parts)), format="csr")
        weights = np.concatenate([np.zeros(k), pool[-2], [weight]])
        worths = np.concatenate([given[:, -1], pool[-1], [weight * floor]])
        self._point, duals, tolerance, method = solve_rows(
            counts, weights, worths, k, self._point, solver, deadline
        )
        x, epsilon = self._point[:-1], float(self._point[-1])
        binding = k + np.flatnonzero(duals[k:] > 0)
        rows = Rows(counts[binding].toarray(), worths[binding], weights[binding])
        return Solution(x, epsilon, rows, duals[binding], method), tolerance

    def _violations(self) -> Floats:
        violations = np.empty(self._count)
        price(self._pool, self._count, self._point, violations)
        return violations

    def _evict(self, spare: int) -> None:
        violations = self._violations()
        self._count = evict(self._pool, self._pinned, self._count, violations, self._pinned + spare)

    def _reserve(self, more: int) -> None:
        needed = self._count + more + 2 * self._n + 4
        if needed > self._pool.shape[1]:
            pool = np.empty((self._n + 2, 2 * needed))
            pool[:, : self._count] = self._pool[:, : self._count]
            self._pool = pool

    def _append(self, rows: Floats) -> None:
        self._reserve(len(rows))
        self._pool[:, self._count : self._count + len(rows)] = rows.T
        self._count += len(rows)


def _sparse_pool(program: ExcessProgram) -> tuple[Any, Floats]:
    """Return the coefficients of a program's rows and bounds, and their weights and worths."""
    from scipy import sparse

    n, given = program.n, (program.rows or Rows.none(program.n)).matrix
    rows = sparse.csr_array(given if sparse.issparse(given) else given.astype(np.float64))
    lower = np.full(n, -np.inf) if program.lower is None else program.lower.astype(np.float64)
    held = np.flatnonzero(lower > -np.inf)
    counts = sparse.vstack([rows[:, :n], sparse.eye_array(n, format="csr")[held]], format="csr")
    return counts, np.hstack([rows[:, n:].toarray().T, [np.zeros(len(held)), lower[held]]]).copy()


def _lowered(rows: Rows, level: float) -> Rows:
    return Rows(rows.coefficients, rows.worths - level * rows.weights, rows.weights)


def _kernel_table(table: CoalitionTable) -> Table:
    # Read-only views throughout, because numba compiles writable arrays separately.
    worths = read_only(np.ascontiguousarray(table.worths, dtype=np.float64).view())
    weights = _UNIT
    if not isinstance(table.weights, int) or table.weights != 1:
        weights = read_only(np.ascontiguousarray(table.weights, dtype=np.float64).view())
    return worths, weights, float(table.sign), float(table.allowance)
