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
from ...base.errors import GameError, SolverError, TimeLimitError, UndefinedError
from ...base.tolerances import CHECKED_DIGITS, ROUNDING
from ...engine.excess.stages import Solver
from ...model.allocation import Allocation
from ...model.capabilities import Capabilities, ask
from ...model.coalitions import CoalitionLike, Player, show_coalition
from ...model.game import Game, Kind
from ...model.memory import Memory
from ...model.settled import Settled
from ..tools.membership_program import MembershipProgram
from .cases import SplitSolver, cut_of, decisions_of
from .solving import CoalitionSolver, Optimum, exact_worths

if TYPE_CHECKING:
    from ...model.listed import Listing
    from ..tools.integer_program import IntegerOracle

_WALK = 64  # coalitions that a thread takes at a time
MAX_LISTED_PLAYERS = 16
_MAX_CUTS = 2**14  # that are remembered
_LAST_DIGIT = 2.0**-52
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
    def _idle(self) -> list[SplitSolver]:
        return [self._split(self._fitted)]

    def _split(self, root: CoalitionSolver) -> SplitSolver:
        return SplitSolver(root, self._solver, lambda: self._decisions)

    @cached_property
    def _decisions(self) -> list[int]:
        return decisions_of(self._fitted.copy(), self._solver)

    @cached_property
    def _memory(self) -> Memory:
        return Memory(self.n)

    @cached_property
    def _cuts(self) -> dict[bytes, Floats]:
        """What `SplitSolver.cuts` gave for each coalition."""
        return {}

    @contextmanager
    def _borrowed(self) -> Iterator[SplitSolver]:
        """Lend a solver that no other thread is using."""
        try:
            solver = self._idle.pop()
        except IndexError:
            solver = self._split(self._fitted.copy())
        try:
            yield solver
        finally:
            self._idle.append(solver)

    @contextmanager
    def _solving(self, coalition: Bools) -> Iterator[None]:
        """Name the coalition if a solver fails."""
        try:
            yield
        except TimeLimitError:
            raise
        except SolverError as error:
            raise SolverError(f"{self._model_name(coalition)} has no optimum: {error}") from error

    def _optimum(self, coalition: Bools, own: CoalitionSolver | None = None) -> Optimum:
        """Solve the game's program for a coalition, or else the coalition's `own`."""
        with self._solving(coalition), nullcontext(own) if own else self._borrowed() as solver:
            optimum = solver.solve(coalition)
            if optimum.gain == math.inf:
                raise SolverError("it is unbounded, so a constraint or a bound is missing")
        if optimum.leverage and _LAST_DIGIT * optimum.leverage > self._error(optimum):
            raise SolverError(
                f"{self._model_name(coalition)} has a penalty so large that the rounding of its "
                "amounts blurs its worth: lower the penalty"
            )
        return optimum

    def _error(self, optimum: Optimum) -> float:
        """Return how far a worth may be off. One that dwarfs the total has its own nine digits."""
        return max(self._accuracy, CHECKED_DIGITS * abs(optimum.gain))

    def _model_name(self, coalition: Bools) -> str:
        return f"the model of {show_coalition(self.decode(coalition))}"

    def _worth(self, coalition: Bools, optimum: Optimum) -> float:
        if optimum.gain == -math.inf and coalition.sum() == 1:
            raise GameError(
                f"{self._model_name(coalition)} is infeasible, but each player must be able to "
                "stand alone: give the model a way out, such as buying at a high price"
            )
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
        if not len(new):
            return worths

        def walk(positions: Ints) -> None:
            worths[positions] = list(map(self._solve, coalitions[positions]))
            self._memory.keep(coalitions[positions], worths[positions])

        walks = np.array_split(new[self._gray_order(coalitions[new])], -(-len(new) // _WALK))
        threads = _free_cores() if self._is_parallel and len(walks) > 1 else 1
        with ThreadPoolExecutor(threads) as pool:
            list((map if threads == 1 else pool.map)(walk, walks))
        return worths

    def _solve(self, coalition: Bools) -> float:
        return self._worth(coalition, self._optimum(coalition))

    @property
    def _is_parallel(self) -> bool:
        """Whether threads may share the work of `_solve`."""
        return self._solver is None

    def _gray_order(self, coalitions: Bools) -> Ints:
        """Sort so that neighbours differ little, and least often in the members with most rows."""
        heaviest = np.argsort(-self._reach, kind="stable")
        ranks = np.logical_xor.accumulate(coalitions[:, heaviest], axis=1)
        return np.lexsort(np.packbits(ranks, axis=1).T[::-1])

    @cached_property
    def _reach(self) -> Ints:
        return np.bincount(self._program.columns, minlength=self.n)[: self.n]

    def _cuts_at(self, coalition: Bools) -> Floats:
        if (cuts := self._cuts.get(coalition.tobytes())) is None:
            with self._solving(coalition):
                accuracy = self._accuracy
                with self._borrowed() as solver:
                    cuts = solver.cuts(coalition, accuracy)
            if len(self._cuts) < _MAX_CUTS:
                self._cuts[coalition.tobytes()] = cuts
        return cuts

    def optimistic_bounds(self, coalitions: Bools) -> tuple[Floats, Floats]:
        """Bound every worth by the reduced costs of the memberships in each linear relaxation."""
        order = self._gray_order(coalitions)
        cuts = np.array([self._cuts_at(row) for row in coalitions[order]])[np.argsort(order)]
        self.evaluate(coalitions[cuts[:, 0, -1] == -math.inf])  # it refuses a single player
        cuts[np.isinf(self._memory.recall(coalitions)), :, -1] = -math.inf
        cuts = self.sign * (cuts if cuts.shape[1] > 1 else cuts[:, 0])
        return cuts[..., -1], cuts[..., :-1]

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
        return replace(default, table_up_to=1, accuracy=self._accuracy, listed=self._listing)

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

    def _listing(self) -> "Listing | None":
        return self._feasible() if self._splits else None

    def _feasible(self) -> "Listing":
        return ask(self._listed.capabilities.listed)

    def _grand_worth(self, exact: bool = False) -> Any:
        return self._listed._grand_worth(exact) if self._splits else super()._grand_worth(exact)

    def __call__(self, coalition: CoalitionLike) -> float:
        """Return a coalition's worth. If it cannot form, that is an infinite cost or loss."""
        members = self.encode(coalition)
        return float(self.evaluate(members[None])[0]) if members.any() else 0.0

    @cached_property
    def _accuracy(self) -> float:
        with self._borrowed() as split:
            outcome = (solver := split.root).relax(np.ones(self.n, dtype=np.bool_))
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

    def _values(self, coalition: Bools, own: CoalitionSolver | None = None) -> Floats:
        """Return the variables of a coalition's optimum, in the units that they were given in."""
        optimum = self._optimum(coalition, own)
        if not optimum.final.has_point:
            raise UndefinedError(f"{self._model_name(coalition)} is infeasible")
        return optimum.final.x * (own or self._fitted).units + 0.0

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
        total = float(self.worths(everyone)[0])
        with self._borrowed() as solver:
            cut = self.sign * cut_of(solver.root, everyone[0])
        prices, constant = cut[:-1], cut[-1]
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
