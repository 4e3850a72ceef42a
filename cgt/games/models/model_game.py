"""The game of a linear or mixed-integer model."""

import math
import multiprocessing
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import MAX_BOUNDED_PLAYERS, Bools, Floats, Ints
from ...base.deadline import Deadline
from ...base.errors import GameError, SolverError, UndefinedError
from ...base.tolerances import CHECKED_DIGITS, ROUNDING
from ...engine.excess.stages import Solver
from ...engine.lp.highs import Outcome
from ...model.allocation import Allocation
from ...model.capabilities import Capabilities, ask
from ...model.coalitions import CoalitionLike, Player, show_coalition
from ...model.game import Game, Kind
from ...model.memory import Memory
from ...model.settled import Settled
from ..tools.membership_program import MembershipProgram
from .solving import CoalitionSolver, Optimum, exact_worths

if TYPE_CHECKING:
    from ...model.listed import Listing
    from ..tools.integer_program import IntegerOracle

_WALK = 64  # coalitions that a thread takes at a time
MAX_LISTED_PLAYERS = 16
_MAX_CUTS = 2**14  # that are remembered
_OTHERS_DIGITS = 1e-7  # some solvers report only eight digits


class ModelGame(Game):
    """A game whose worths are the optima of a `MembershipProgram`. It remembers what it solves."""

    def __init__(
        self, program: MembershipProgram, players: Iterable[Player], kind: Kind, solver: Solver
    ) -> None:
        super().__init__(players, kind=kind)
        if solver is not None:
            import pulp

            if not isinstance(solver, pulp.LpSolver):
                raise GameError(
                    f"solver must be a PuLP solver such as pulp.HiGHS(), not {solver!r}"
                )
        self._program, self._solver = program, solver

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the solvers' state, which a copy rebuilds."""
        rebuilt = ("_fitted", "_idle", "_oracle")
        return {name: value for name, value in vars(self).items() if name not in rebuilt}

    @cached_property
    def _fitted(self) -> CoalitionSolver:
        return CoalitionSolver.fitted(self._program, self._solver)

    @cached_property
    def _idle(self) -> list[CoalitionSolver]:
        return [self._fitted]

    @cached_property
    def _memory(self) -> Memory:
        return Memory(self.n)

    @cached_property
    def _cuts(self) -> dict[bytes, Floats]:
        """For a solved coalition, the slopes and then the constant of its bound on the gains."""
        return {}

    @contextmanager
    def _borrowed(self) -> Iterator[CoalitionSolver]:
        """Lend a solver that no other thread is using."""
        try:
            solver = self._idle.pop()
        except IndexError:
            solver = self._fitted.copy()
        try:
            yield solver
        finally:
            self._idle.append(solver)

    def _optimum(self, coalition: Bools, own: MembershipProgram | None = None) -> Optimum:
        """Solve the game's program for a coalition, or else the coalition's `own`."""
        return self._optimum_and_units(coalition, own)[0]

    def _optimum_and_units(
        self, coalition: Bools, own: MembershipProgram | None
    ) -> tuple[Optimum, Floats]:
        try:
            alone = own and nullcontext(CoalitionSolver.fitted(own, self._solver))
            with alone or self._borrowed() as solver:
                optimum = solver.solve(coalition)
            if optimum.gain == math.inf:
                raise SolverError("it is unbounded, so a constraint or a bound is missing")
        except SolverError as error:
            raise SolverError(f"{self._model_name(coalition)} has no optimum: {error}") from error
        if optimum.gain == -math.inf and coalition.sum() == 1:
            raise GameError(
                f"{self._model_name(coalition)} is infeasible, but each player must be able to "
                "stand alone: give the model a way out, such as buying at a high price"
            )
        return optimum, solver.units

    def _model_name(self, coalition: Bools) -> str:
        return f"the model of {show_coalition(self.decode(coalition))}"

    def _worth(self, coalition: Bools, optimum: Optimum) -> float:
        worth = self.sign * optimum.gain
        short = float(f"{worth:.9g}")  # so that 340 is not 339.99999999999994
        return (short if abs(short - worth) <= 1e-14 * abs(worth) else worth) + 0.0

    def evaluate(self, coalitions: Bools) -> Floats:
        """Solve the models that are new. One that is infeasible is infinitely bad."""
        return self._solve_all(coalitions)

    def evaluate_exact(self, coalitions: Bools) -> list[Fraction]:
        """Return the simple fractions that the solver's optima stand for, or refuse."""
        return exact_worths(self.evaluate(coalitions), self._accuracy)

    def _solve_all(self, coalitions: Bools) -> Floats:
        worths = self._memory.recall(coalitions)
        new = np.flatnonzero(np.isnan(worths))
        if len(new) <= 2 * self.n + 1:  # few enough to keep their bounds too
            for k in new:
                worths[k] = self._solve_with_cut(coalitions[k])
            return worths

        def walk(positions: Ints) -> None:
            worths[positions] = [
                self._worth(row, self._optimum(row)) for row in coalitions[positions]
            ]

        walks = np.array_split(new[self._gray_order(coalitions[new])], -(-len(new) // _WALK))
        threads = 1 if self._solver is not None or len(walks) == 1 else _free_cores()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(walk, walks))
        self._memory.keep(coalitions[new], worths[new])
        return worths

    def _gray_order(self, coalitions: Bools) -> Ints:
        """Sort so that neighbours differ little, and least often in the members with most rows."""
        heaviest = np.argsort(-self._reach, kind="stable")
        ranks = np.logical_xor.accumulate(coalitions[:, heaviest], axis=1)
        return np.lexsort(np.packbits(ranks, axis=1).T[::-1])

    @cached_property
    def _reach(self) -> Ints:
        return np.bincount(self._program.columns, minlength=self.n)[: self.n]

    def _solve_with_cut(self, coalition: Bools) -> float:
        optimum = self._optimum(coalition)
        worth = self._worth(coalition, optimum)
        self._memory.keep(coalition[None], np.array([worth]))
        self._keep_cut(coalition, optimum.relaxed)
        return worth

    def _keep_cut(self, coalition: Bools, relaxed: Outcome) -> Floats:
        cut = np.append(np.zeros(self.n), -math.inf if relaxed.status == "infeasible" else math.inf)
        if relaxed.has_point and not np.isnan(relaxed.reduced_costs).any():  # some give no duals
            cut[:-1] = relaxed.reduced_costs[: self.n] * self._fitted.unit
            cut[-1] = self._fitted.gain(relaxed) - cut[:-1] @ coalition
        if len(self._cuts) < _MAX_CUTS:
            self._cuts[coalition.tobytes()] = cut
        return cut

    def _cut(self, coalition: Bools) -> Floats:
        if (known := self._cuts.get(coalition.tobytes())) is not None:
            return known
        with self._borrowed() as solver:
            return self._keep_cut(coalition, solver.relax(coalition))

    def optimistic_bounds(self, coalitions: Bools) -> tuple[Floats, Floats]:
        """Bound every worth by the reduced costs of the memberships in each linear relaxation."""
        cuts = np.empty((len(coalitions), self.n + 1))
        for k in self._gray_order(coalitions):
            cannot_form = np.isinf(self.evaluate(coalitions[k, None])[0])
            cuts[k] = self._cut(coalitions[k])
            cuts[k, -1] = -math.inf if cannot_form else cuts[k, -1]
        return self.sign * cuts[:, -1], self.sign * cuts[:, :-1]

    def largest_excess(
        self, x: Floats, settled: Settled | None = None, deadline: Deadline | None = None
    ) -> Bools:
        """Solve one integer program, in which the memberships are binary variables too."""
        return self._oracle.largest_excess(self, x, settled, deadline)

    @cached_property
    def _oracle(self) -> "IntegerOracle":
        from ..tools.integer_program import IntegerOracle  # it loads SciPy

        return IntegerOracle(self._fitted.program, self._solver, cheap_worths=False)

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """State the solver's accuracy, and that the bounds beat the table at any size."""
        listed = self._listing if self._splits else None
        return replace(default, table_up_to=1, accuracy=self._accuracy, listed=listed)

    @cached_property
    def _splits(self) -> bool:
        """Whether all the players cannot form a coalition, and are few enough to list who can."""
        everyone = np.ones((1, self.n), dtype=np.bool_)
        return self.n <= MAX_LISTED_PLAYERS and bool(np.isinf(self.evaluate(everyone)[0]))

    @cached_property
    def _listed(self) -> Game:
        from ...transforms.limitation import limit_coalitions

        options: dict[str, Any] = {
            "kind": self.kind,
            "vectorized": True,
            "empty": "zero",
            "remember": False,
        }
        return limit_coalitions(Game.from_function(self.evaluate, self.players, **options))

    def _listing(self) -> "Listing":
        return ask(self._listed.capabilities.listed)

    def _grand_worth(self, exact: bool = False) -> Any:
        return self._listed._grand_worth(exact) if self._splits else super()._grand_worth(exact)

    def __call__(self, coalition: CoalitionLike) -> float:
        """Return a coalition's worth. If it cannot form, that is an infinite cost or loss."""
        members = self.encode(coalition)
        return float(self.evaluate(members[None])[0]) if members.any() else 0.0

    @cached_property
    def _accuracy(self) -> float:
        with self._borrowed() as solver:
            outcome = solver.relax(np.ones(self.n, dtype=np.bool_))
        size = abs(self._program.constant) + solver.unit
        if not outcome.has_point:
            return _OTHERS_DIGITS * size
        size += np.abs(solver.program.profits) @ np.abs(outcome.x)
        if self._solver is not None:
            return float(_OTHERS_DIGITS * size)
        # Past a table the proofs rest on integer programs, which resolve fewer digits.
        digits = CHECKED_DIGITS if self.n <= MAX_BOUNDED_PLAYERS else _OTHERS_DIGITS / 2
        # They are digits of the total, unless a few large members make up that total.
        typical = self.n * solver.unit * np.median(np.abs(outcome.reduced_costs[: self.n]))
        return float(digits * min(size, typical + solver.unit) + 5 * ROUNDING * size)

    def _values(self, coalition: Bools, own: MembershipProgram | None = None) -> Floats:
        """Return the variables of a coalition's optimum, in the units that they were given in."""
        optimum, units = self._optimum_and_units(coalition, own)
        if not optimum.final.has_point:
            raise UndefinedError(f"{self._model_name(coalition)} is infeasible")
        return optimum.final.x * units + 0.0

    def dual_allocation(self) -> Allocation:
        """Charge, or pay, each member the dual price of their membership among all the players.

        That takes one solve. It is a point of the core if the model is a linear program without
        constants: every right-hand side and every bound but 0 is a multiple of memberships
        :cite:p:`Owen1975`. Otherwise the players share equally what the prices leave over, and
        ``cgt.core(game).check`` says whether anyone objects.

        Raises
        ------
        UndefinedError
            If the optimum of an integer model is not that of its relaxation, and so has no prices.

        Examples
        --------
        >>> from cgt.games import facility_location
        >>> list(facility_location([0, 0], [[1, 3], [4, 2]]).dual_allocation())
        [1.0, 2.0]
        """
        everyone = np.ones((1, self.n), dtype=np.bool_)
        (constant,), (prices,) = self.optimistic_bounds(everyone)
        total = float(self.worths(everyone)[0])
        if not math.isfinite(constant):
            raise SolverError("the solver reports no duals: choose one that does, such as HiGHS")
        if abs(constant + prices.sum() - total) > 2 * self._accuracy:
            raise UndefinedError(
                f"the integer model has no dual prices: its optimum is {total:g}, and that of its "
                f"relaxation {constant + prices.sum():g}. Use cgt.least_core or cgt.nucleolus."
            )
        return Allocation(self.players, prices + (total - prices.sum()) / self.n, "dual prices")


def _free_cores() -> int:
    """Count the cores to use. A worker process leaves the others to its siblings."""
    from joblib import cpu_count

    return cpu_count() if multiprocessing.parent_process() is None else 1
