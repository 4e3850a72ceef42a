"""Games from a user's function that builds each coalition's model."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ...base.arrays import Bools, Floats, Ints
from ...base.deadline import Deadline
from ...base.errors import SolverError, UndefinedError
from ...engine.excess.stages import Solver
from ...engine.lp.outcome import Outcome
from ...model.allocation import Allocation
from ...model.bounds import BoundsWithdrawn
from ...model.capabilities import Capabilities
from ...model.coalitions import CoalitionLike, Player
from ...model.game import Kind
from ...model.players import Players
from ...model.settled import Settled
from ..tools.membership_program import LINEAR, MembershipProgram
from .builder import Build, Builder
from .inference import SAME, Mismatch, Pattern, infer, located, relative_noise, sample
from .lifting import lifted
from .model_game import MAX_LISTED_PLAYERS, ModelGame
from .solving import CoalitionSolver
from .stated import StatedModel, program_of

_MOST_NAMED = 32


class BuiltGame(ModelGame):
    """The game that `from_model` builds."""

    _is_parallel = False  # a modelling tool may be tied to its thread

    def __init__(
        self,
        build: Build,
        players: int | Iterable[Player],
        *,
        kind: Kind | None = None,
        solver: Solver = None,
    ) -> None:
        self._builder = builder = Builder(build, Players(players), kind)
        self._players, self._kind = builder.players, builder.kind
        super().__init__(self._own_program(builder.whole), self.players, self.kind, solver)
        self._pattern: Pattern | None = None
        try:
            pattern = infer(builder)
            self._check_sample(pattern)
            self._program, self._pattern = lifted(pattern, self.sign), pattern
        except Mismatch as mismatch:
            self._withdraw(mismatch)
        singles = np.eye(self.n, dtype=np.bool_)
        are_alike = len(set(self.evaluate(singles).tolist())) == 1 < self.n
        if are_alike and builder(singles[0]).equals(builder.whole):
            warnings.warn(
                f"build gives {self.players[0]!r} alone the same model as all the players. Check "
                "that it uses its argument, and not the list of all the players.",
                stacklevel=3,
            )
        if self._declined and self.n <= MAX_LISTED_PLAYERS:  # to learn whether all can form
            self.evaluate(np.vstack([np.ones(self.n, dtype=np.bool_), sample(self.n)]))

    @cached_property
    def _passed(self) -> dict[bytes, Ints | None]:
        """For each unsolved coalition that has passed the check, what `Pattern.check` returned."""
        return {}

    @cached_property
    def _declined(self) -> dict[str, str]:
        return {}

    @cached_property
    def _uses(self) -> int:
        """How often an answer has rested on the inference."""
        return 0

    def _own_program(self, model: StatedModel) -> MembershipProgram:
        unused = sparse.csr_array((model.matrix.shape[0], self.n))
        matrix = sparse.hstack([unused, model.matrix], format="csr")
        return program_of(matrix, model.integer, self.n, self.sign)

    def _own_solver(self, model: StatedModel) -> CoalitionSolver:
        return CoalitionSolver.fitted(self._own_program(model), self._solver)

    def _check(self, pattern: Pattern, coalition: Bools, model: StatedModel) -> None:
        with located(self._builder.name(coalition)):
            self._passed[coalition.tobytes()] = pattern.check(coalition, model)

    def _check_sample(self, pattern: Pattern) -> None:
        self._check(pattern, np.ones(self.n, dtype=np.bool_), self._builder.whole)
        named = self._builder.named_coalitions(_MOST_NAMED)
        for coalition in np.vstack([sample(self.n), pattern.extremes(), named]):
            if coalition.any() and coalition.tobytes() not in self._passed:
                self._check(pattern, coalition, self._builder(coalition))
        if all(missing is not None for missing in self._passed.values()):
            for others in filter(pattern.is_sharp, ~np.eye(self.n, dtype=np.bool_)):
                self._passed[others.tobytes()] = np.arange(0)  # the pattern was made to fit these

    def _withdraw(self, mismatch: Mismatch) -> None:
        """Become a game that solves each coalition's own model, and offers nothing else."""
        self._builder.require_unchanged()
        self._pattern = None
        self._declined = {"bounds": str(mismatch), "oracle": "the memberships were not inferred"}
        if self._uses:
            self._require_pattern()

    def _require_pattern(self) -> None:
        if self._pattern is None:
            raise BoundsWithdrawn(
                f"{self._declined['bounds']}. So the game's bounds were wrong, and its earlier "
                "answers may be. From now on it builds every coalition: ask again",
                self._uses,
            )

    def _solve(self, coalition: Bools) -> float:
        """Return the optimum of ``build(S)``, from the inferred program if that is the same."""
        key, name = coalition.tobytes(), self._builder.name(coalition)
        model, inferred, borrowed = None, None, None
        if self._pattern is not None and key not in self._passed:
            try:
                self._check(self._pattern, coalition, model := self._builder(coalition))
            except Mismatch as mismatch:
                self._withdraw(mismatch)
        missing = self._passed.pop(key, None)  # from now on the memory answers
        if (pattern := self._pattern) is not None:
            with suppress(SolverError):  # its own model may be easier, or will name the cause
                is_robust, relaxed = self._survey(coalition)
                if is_robust or pattern.borrowed(coalition, missing, relaxed):
                    inferred = self._optimum(coalition)
            if inferred is not None and SAME * inferred.leverage > self._error(inferred):
                inferred = None  # a penalty multiplies the rounding of the inference
            if inferred is not None:
                borrowed = pattern.borrowed(coalition, missing, inferred.final)
                if is_robust and borrowed is None and missing is not None:
                    return self._worth(coalition, inferred)

        own = self._optimum(coalition, self._own_solver(model or self._builder(coalition)))
        margin = 2 * self._error(own) if own.leverage else 2 * self._accuracy
        if inferred is not None and is_robust and own.gain > inferred.gain + margin:
            self._withdraw(Mismatch(f"{name} does better than the inferred one"))
        elif inferred is not None and borrowed and own.gain < inferred.gain - margin:
            self._declined.setdefault(
                "oracle",
                f"{name} would gain from the variable {borrowed!r}, which it lacks. Give that "
                "variable bounds, which tie it to its owners",
            )
        return self._worth(coalition, own)

    def _survey(self, coalition: Bools) -> tuple[bool, Outcome]:
        """Say whether the inferred program's rounding is harmless, and give its best relaxation.

        A last digit can bar a plan that just fits, and so force an investment. It does no harm
        where linear programs settle the model, and their tolerance covers it.
        """
        with self._borrowed() as solver:
            relaxed = [part.relax(coalition) for part in solver.parts]
            is_settled = not any(part.needs_search(coalition) for part in solver.parts)
        is_covered = all(outcome.has_point for outcome in relaxed) or not self._is_coarse
        return is_settled and is_covered, max(relaxed, key=lambda outcome: outcome.objective)

    @cached_property
    def _is_coarse(self) -> bool:
        """Whether the rounding of a sum over the members may exceed the solver's tolerance."""
        program = self._fitted.program
        brought = program.only(program.columns < self.n)
        sums = brought.by_row(np.abs(brought.values))[brought.by_row(brought.values != 0) > 1]
        noise = relative_noise(self._builder.whole, self.n) * sums.max(initial=0)
        return bool(noise > LINEAR["primal_feasibility_tolerance"])

    def optimistic_bounds(self, coalitions: Bools) -> tuple[Floats, Floats]:
        """Bound every worth by the reduced costs of the memberships in the inferred program."""
        self._require_pattern()
        self._uses += 1
        return super().optimistic_bounds(coalitions)

    def largest_excess(
        self, x: Floats, settled: Settled | None = None, deadline: Deadline | None = None
    ) -> Bools:
        """Solve the inferred program with binary memberships, and check what it proposes."""
        self._require_pattern()
        self._uses += 1
        return super().largest_excess(x, settled, deadline)

    def declare_capabilities(self, default: Capabilities) -> Capabilities:
        """Offer the bounds and the oracle as far as the inference holds, and else say why not."""
        offered = super().declare_capabilities(default)
        if not self._declined:
            return offered
        lists = self._memory.infeasible is not None and self.n <= MAX_LISTED_PLAYERS
        return replace(
            offered,
            optimistic_bounds=None if self._pattern is None else offered.optimistic_bounds,
            largest_excess=None,
            takes_settled=False,
            takes_deadline=False,
            listed=self._feasible if lists else None,
            declined=dict(self._declined),
        )

    def dual_allocation(self) -> Allocation:
        """Charge, or pay, each member the dual price of their membership, as in `PulpGame`."""
        if self._declined:
            reason = next(iter(self._declined.values()))
            raise UndefinedError(f"the memberships have no dual prices: {reason}")
        return super().dual_allocation()

    def solution(self, coalition: CoalitionLike) -> dict[str, float]:
        """Return the values of a coalition's variables, by name, at an optimum of its model."""
        members = self.encode(coalition)
        if not members.any():
            return {}
        model = self._builder(members)
        values = self._values(members, self._own_solver(model))[self.n :]
        return dict(zip(model.variables, values.tolist(), strict=True))


def from_model(
    build: Build,
    players: int | Iterable[Player],
    *,
    kind: Kind | None = None,
    solver: Solver = None,
) -> BuiltGame:
    """Build the game in which a coalition is worth the optimum of the model that `build` gives it.

    From a few calls of `build` the game infers how the model depends on its members, and checks
    that against other calls. The core, least core and nucleolus then need few coalitions. If the
    check fails, they build every coalition, and their ``method`` says what differed. A coalition
    whose model is infeasible cannot form, and so cannot object. Each player's own must be feasible.

    Parameters
    ----------
    build
        ``build(members)`` gets a non-empty tuple of labels, in the order of `players`. It returns
        a linear or mixed-integer model, which it need not solve: a PuLP problem, a Pyomo, gurobipy
        or linopy model, a CVXPY problem, a ``highspy.Highs``, or the path of an MPS or LP file.
    kind
        By default, ``"cost"`` if the model minimises and ``"profit"`` if it maximises. It is
        required for an MPS file that does not say which.
    solver
        A PuLP solver for every solve of the model, in place of HiGHS, which is far faster.

    See Also
    --------
    from_pulp : The same from one model, in which you state the memberships.

    Examples
    --------
    >>> import cgt, pulp
    >>> demand, battery = {"A": 10, "B": 2, "C": 6}, {"A": 0, "B": 9, "C": 3}
    >>> def build(members):
    ...     problem = pulp.LpProblem("bill", pulp.LpMinimize)
    ...     bought = problem.add_variable("bought", 0)
    ...     stored = [problem.add_variable(f"stored_{p}", 0, battery[p]) for p in members]
    ...     problem += bought + pulp.lpSum(stored) >= sum(demand[p] for p in members)
    ...     problem += 3 * bought + pulp.lpSum(stored)
    ...     return problem
    >>> game = from_model(build, "ABC")
    >>> game(["A", "B"]), game.solution(["A", "B"])
    (18.0, {'bought': 3.0, 'stored_A': 0.0, 'stored_B': 9.0})
    >>> list(cgt.nucleolus(game).to_pandas().round(6))
    [26.0, -8.0, 12.0]
    """
    return BuiltGame(build, players, kind=kind, solver=solver)
