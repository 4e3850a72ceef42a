"""A game as an excess program. Every excess concept states and solves its program here.

Here the sign of a cost game is turned. The coalitions' rows come from a `RowSource`.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints, read_only
from ..base.checks import as_tolerance, require_choice
from ..base.deadline import Deadline
from ..base.errors import SolverError, TimeLimitError, UndefinedError
from ..base.kernels import kernels_until
from ..base.numbers import Number
from ..base.tolerances import CHECKED_DIGITS, ROUNDING
from ..engine.excess.program import ExcessProgram, Progress, Rows, Solution
from ..engine.excess.solvers import solve, solve_lexicographic
from ..engine.excess.stages import Solver
from ..engine.lp.chosen import oracles_use
from ..model.allocation import Allocation
from ..model.bounds import evaluating_until
from ..model.coalitions import show_coalition
from ..model.covariance import common_types
from ..model.game import Game, require_game
from ..model.settled import type_counts
from ..model.text import show_number
from ..transforms.extremes import imputation_bounds, worth_noise
from .constraints import Constraints, Inequalities, read_constraints
from .sources.choice import Needs, RouteLike, choose_source
from .sources.source import Ranking, RowSource, Terms, Weights, first_of_each

Over = Literal["preimputations", "imputations", "nonnegative"]

_DOMAINS = {
    "preimputations": "efficient allocation",
    "imputations": "imputation",
    "nonnegative": "efficient allocation without a negative share",
}
_AS_USUAL = nullcontext()
_STOPPED = "stopped at the time limit"


class Problem(NamedTuple):
    """A game's rows, with the options that all excess concepts share.

    Attributes
    ----------
    rounds
        Whether the work is in fractions only for safety, and the answer is to be in floats.
    """

    source: RowSource
    constraints: Inequalities | None = None
    exact: bool = False
    solver: Solver = None
    deadline: Deadline | None = None
    rounds: bool = False

    @property
    def game(self) -> Game:
        """The game, as a table if that is the source."""
        return self.source.game

    def running(self) -> AbstractContextManager[object]:
        """Return a context in which all work keeps to the deadline, and oracles use the solver."""
        if self.deadline is None and self.solver is None:
            return _AS_USUAL
        stack = ExitStack()
        stack.enter_context(kernels_until(self.deadline or Deadline(None)))
        stack.enter_context(evaluating_until(self.deadline))
        stack.enter_context(oracles_use(self.solver))
        return stack

    def total(self) -> Number:
        """Return what the players share, which in a list may take a search."""
        with _AS_USUAL if self.deadline is None else evaluating_until(self.deadline):
            return self.game._grand_worth(self.exact)  # type: ignore[no-any-return]

    def needing(self, needs: Needs) -> Problem:
        """Return the same problem, with another source if this one cannot meet further needs."""
        return self._replace(source=choose_source(self.game, needs, self.source, self.deadline))

    def largest(self, x: Floats, above: float = -np.inf, top: int = 1) -> Ranking:
        """Return up to `top` excesses `above` a level: the largest, and others that are at hand."""
        with self.running():
            return self.source.largest(x, above, top, self.deadline)

    def types(self, *apart: Array) -> Ints | None:
        """Return the players' types, numbered from 0, if the source can use them.

        Players stay alike only if each constraint, and each array in `apart`, treats them alike.
        """
        if (types := self.source.player_types()) is None:
            return None
        if self.constraints is not None:
            apart = (*apart, *self.constraints.rows.coefficients)
        return common_types([types, *apart])

    def program(
        self,
        *,
        over: Over = "preimputations",
        weights: Weights = 1,
        allowance: Number = 0,
        blocks: Bools | None = None,
        apart: tuple[Array, ...] = (),
        constrained: bool = True,
    ) -> GameProgram:
        """State the program: minimise the largest weighted excess over efficient payoffs.

        Parameters
        ----------
        weights, allowance
            As in `Terms`.
        blocks
            Coalitions that each share out their own worth, in place of all the players.
        apart
            As in `types`.
        constrained
            Whether to add the user's constraints. If no allocation in `over` meets them, an
            `InfeasibleError` says which conflict.
        """
        require_choice("over", over, tuple(_DOMAINS))
        game, exact = self.game, self.exact
        types = self.types(*apart, *(() if blocks is None else blocks))
        if blocks is None:
            shared, worths = _everyone(game.n), np.array([self.total()])
        else:
            shared, worths = blocks.astype(np.float64), game.worths(blocks, exact=exact)
        equalities = shared if types is None else type_counts(shared > 0, types).astype(np.float64)
        frame = ExcessProgram(
            equalities,
            worths if game.sign > 0 else -worths,
            rows=_signs(game, worths, equalities.shape[1]) if over == "nonnegative" else None,
            lower=_rational_bounds(game, shared, worths, types) if over == "imputations" else None,
        )
        stated = GameProgram(self, frame, Terms(weights, allowance, exact, types))
        if self.constraints is None or not constrained:
            return stated
        constraints = self.constraints.by_type(types)
        if _shortfall(frame, constraints):
            raise constraints.conflict(partial(_shortfall, frame), _DOMAINS[over])
        return stated.under(constraints)


def pose(
    game: Game,
    constraints: Constraints,
    exact: bool,
    solver: Solver,
    time_limit: float | None,
    route: RouteLike,
    *,
    settled: bool = False,
    table: bool = False,
) -> Problem:
    """Start the clock, read the constraints, and choose the source. See `Needs` for the rest."""
    require_game(game)
    deadline = None if time_limit is None else Deadline(time_limit)
    rules = read_constraints(game, constraints, exact)
    rounds = settled and rules is not None and rules.need_fractions
    if rounds:
        rules, exact = read_constraints(game, constraints, True), True
    with _AS_USUAL if deadline is None else evaluating_until(deadline):
        source = choose_source(game, Needs(settled, exact, 1, table), route, deadline)
    return Problem(source, rules, exact, solver, deadline, rounds)


class Minimum(NamedTuple):
    """A point, an epsilon that it meets, and the solution whose duals bound the least epsilon."""

    x: Array
    epsilon: Number
    proof: Solution
    method: str
    is_optimal: bool


class GameProgram(NamedTuple):
    """A game's excess program, and the way back from its variables to an allocation.

    Attributes
    ----------
    frame
        The program without the coalitions' rows.
    constraints
        The user's, in the program's variables. The frame has their rows among its own.
    """

    problem: Problem
    frame: ExcessProgram
    terms: Terms
    constraints: Inequalities | None = None

    def with_rows(self, rows: Rows) -> GameProgram:
        """Return the same program with more rows."""
        given = self.frame.rows
        return self.with_frame(rows=rows if given is None else rows + given)

    def with_frame(self, **changes: object) -> GameProgram:
        """Return the same program with some fields of its frame changed."""
        return self._replace(frame=replace(self.frame, **changes))  # type: ignore[arg-type]

    def under(self, constraints: Inequalities) -> GameProgram:
        """Return the same program with a user's constraints, stated in its variables."""
        return self.with_rows(constraints.rows)._replace(constraints=constraints)

    def minimum(self, *, best_so_far: bool = False) -> Minimum:
        """Minimise epsilon. With `best_so_far`, the deadline ends the search and is no error."""
        problem, progress = self.problem, self._start_clock(best_so_far)
        try:
            (found,) = self._run(
                lambda program: [solve(program, solver=problem.solver, exact=problem.exact)],
                progress,
            )
        except TimeLimitError:
            if progress is None or problem.exact or not best_so_far:
                raise
            return self._best_so_far(progress)
        return Minimum(found.x, found.epsilon, found, self._method(found.method), True)

    def lexicographic_minimum(self) -> Allocation:
        """Solve stage by stage, and return the allocation."""
        return self.stages()[0]

    def stages(self) -> tuple[Allocation, list[Solution]]:
        """Solve stage by stage, and return the allocation with each stage's solution."""
        problem = self.problem
        solve_stages = partial(solve_lexicographic, solver=problem.solver, exact=problem.exact)
        stages = self._run(solve_stages, self._start_clock(False))
        solvers = " and ".join(dict.fromkeys([stage.method for stage in stages]))
        return self.allocation(stages[-1].x, self._method(solvers)), stages

    def _start_clock(self, needs_proof: bool) -> Progress | None:
        deadline = self.problem.deadline
        return None if deadline is None else Progress(deadline, needs_proof)

    def _method(self, solver: str) -> str:
        return f"{self.problem.source.label}, {solver}"

    def _run(
        self, solve: Callable[[ExcessProgram], list[Solution]], progress: Progress | None
    ) -> list[Solution]:
        frame = self.frame if progress is None else replace(self.frame, progress=progress)
        source, game = self.problem.source, self.problem.game
        try:
            with self.problem.running():
                stages = source.solve(frame, self.terms, solve)
                if frame.lower is None or self.terms.exact:
                    return stages
                noise = worth_noise(game)
                if noise < stages[0].epsilon <= game.n * noise:  # it may add up over the bounds
                    eased = replace(frame, lower=frame.lower - noise)
                    return source.solve(eased, self.terms, solve)
                return stages
        except TimeLimitError as error:
            if progress is not None and progress.point is not None:
                error.best = self.allocation(progress.point, self._method(_STOPPED))
            raise

    def _best_so_far(self, progress: Progress) -> Minimum:
        """Bound epsilon from below by the rows at hand, and from above by the best point."""
        source, terms, proof = self.problem.source, self.terms, progress.relaxed
        if proof is None:
            try:
                with kernels_until(_Overtime(None)):
                    proof = _solve_quickly(self.frame, source.rows_at_hand(terms))
            except (SolverError, UndefinedError):  # those that can form need not bound epsilon
                raise TimeLimitError(
                    "the time limit passed before any answer: raise time_limit"
                ) from None
        if progress.point is None:
            with kernels_until(_Overtime(None)):
                ceiling = source.ceiling(self.allocation(proof.x, "").values, terms)
            progress.offer(proof.x, ceiling)
        x = proof.x if progress.point is None else progress.point
        return Minimum(x, progress.ceiling, proof, self._method(_STOPPED), False)

    def allocation(self, x: Array, method: str) -> Allocation:
        """Return the payoffs, or cost shares, at a point of the program."""
        game, types = self.problem.game, self.terms.types
        if x.dtype != object:
            sizes = np.abs(x)
            x = np.where(sizes > 4e-16 * sizes.sum(), x, 0.0)
            if self.frame.lower is not None:
                x = np.maximum(x, self.frame.lower - worth_noise(game))
        elif self.problem.rounds:
            x = x.astype(np.float64)
        shares = x if types is None else x[types]
        return Allocation(game.players, shares if game.sign > 0 else -shares, method)


@lru_cache(maxsize=64)
def _everyone(n: int) -> Floats:
    return read_only(np.ones((1, n)))


class _Overtime(Deadline):
    """The moment after a deadline: long enough for a small job, and too short for the compiler."""

    seconds_left = 0.1


def _solve_quickly(frame: ExcessProgram, rows: Rows) -> Solution:
    """Solve over a few rows. If they are the singletons', try equal excesses first."""
    if np.array_equal(rows.coefficients, np.eye(frame.n)):
        counts = frame.equalities[0]
        epsilon = float(counts @ rows.worths - frame.totals[0]) / counts.sum()
        x, hard = rows.worths - epsilon, frame.rows or Rows.none(frame.n)
        if (hard.coefficients @ x >= hard.worths).all():
            return Solution(x, epsilon, rows, counts / counts.sum(), "equal excesses")
    return solve(frame.joined(rows))


def _shortfall(domain: ExcessProgram, constraints: Inequalities) -> Number:
    """Minimise the largest violation of the constraints. Return 0 if only rounding is left."""
    exact = domain.totals.dtype.hasobject
    rows = Rows(constraints.rows.coefficients, constraints.rows.worths)
    rows = rows if domain.rows is None else rows + domain.rows
    least = solve(replace(domain, rows=rows, floor=0), exact=exact)
    rounding = 0 if exact else ROUNDING * (least.duals @ np.abs(least.binding.worths))
    return least.epsilon if least.epsilon > rounding else 0


def _signs(game: Game, worths: Array, variables: int) -> Rows:
    """Return the rows that keep every share from being negative."""
    if worths[0] < 0:
        raise UndefinedError(
            "all the players together have a negative worth, so no non-negative allocation "
            'is efficient: use over="preimputations"'
        )
    zeros = np.zeros(variables, dtype=worths.dtype)
    return Rows(game.sign * np.eye(variables, dtype=np.int64), zeros, 0)


def _rational_bounds(game: Game, blocks: Floats, worths: Array, types: Ints | None) -> Array:
    """Return the imputations' lower bound on each variable, or raise if there is no imputation."""
    if types is None:
        alone = game._singleton_worths(worths.dtype.hasobject)
    else:
        alone = game.worths(first_of_each(game.n, types)[:, None] == np.arange(game.n))[types]
    lower = np.empty_like(alone)
    for k, total in enumerate(worths.tolist()):
        block = slice(None) if len(blocks) == 1 else blocks[k] > 0
        if (bounds := imputation_bounds(game, alone[block], total)) is None:
            raise _no_imputation(game, blocks[k] > 0, alone[block].sum(), total)
        lower[block] = bounds
    return lower if types is None else lower[first_of_each(game.n, types)]


def _no_imputation(game: Game, block: Bools, apart: Number, together: Number) -> UndefinedError:
    if not block.all():
        return UndefinedError(
            f"the structure has no imputation: the members of {show_coalition(game.decode(block))} "
            f"do better by {show_number(game.sign * (apart - together))} on their own. Split that "
            'block, or use over="preimputations".'
        )
    comparison = "are worth {}, more" if game.sign > 0 else "cost {}, less"
    return UndefinedError(
        "the game has no imputation: on their own the players "
        f"{comparison.format(show_number(apart))} than the {show_number(together)} of all "
        "together. The prenucleolus, and the least core over preimputations, exist for every game."
    )


def is_known_convex(game: Game) -> bool:
    """Say whether the game declares that it is convex or, as a cost game, concave."""
    return ("convex" if game.sign > 0 else "concave") in game.capabilities.properties


def tolerance_at(game: Game, x: Floats, tol: float | None) -> float:
    """Return the excess that counts as zero when a user's allocation is checked.

    By default that is nine digits of the smallest payoff or gain, so that neither an additive
    shift nor one huge payoff hides an objection. It is never less than the rounding of the sums.
    """
    rounding, noise = ROUNDING * float(np.abs(x).sum()), worth_noise(game)
    if tol is not None:
        return max(as_tolerance(tol), rounding) + noise
    gains = x
    with suppress(UndefinedError):  # in a list, some players may be unable to stand alone
        gains = x - game._singleton_worths()
    sizes = np.sort(np.abs(np.concatenate([x, gains])))
    significant = sizes[sizes > CHECKED_DIGITS * sizes[game.n - 1] + 5 * rounding]
    smallest = float(significant[0]) if len(significant) else 0.0
    return 5 * rounding + noise + CHECKED_DIGITS * game.n * smallest
