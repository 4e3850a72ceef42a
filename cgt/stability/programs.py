"""A game as an excess program. Every excess concept states and solves its program here.

The rows come from a table, from a list of the coalitions that can form, from an oracle, or from
a table of optimistic bounds. Here the sign of a cost game is turned.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..base.arrays import Array, Floats, Ints, require_memory, require_table
from ..base.bitmasks import coalition_sizes
from ..base.checks import as_tolerance, require_choice
from ..base.deadline import Deadline
from ..base.errors import TimeLimitError, UndefinedError
from ..base.kernels import kernels_until
from ..base.numbers import as_fractions
from ..base.tolerances import CHECKED_DIGITS, ROUNDING
from ..engine.excess.program import CoalitionTable, ExcessProgram, Progress, Rows, Solution
from ..engine.excess.solvers import solve, solve_lexicographic
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation
from ..model.capabilities import Capabilities, ask
from ..model.covariance import common_types
from ..model.game import Game
from ..model.table import TableGame
from ..model.text import show_number
from ..transforms.extremes import imputation_bounds, worth_noise
from .constraints import Inequalities
from .optimistic_bounds import BoundedGame, gains_from_bounds
from .oracle import OracleRows

if TYPE_CHECKING:
    from ..model.listed import Listing

Over = Literal["preimputations", "imputations", "nonnegative"]
Weights = int | Literal["size"] | Array

_DOMAINS = {
    "preimputations": "efficient allocation",
    "imputations": "imputation",
    "nonnegative": "efficient allocation without a negative share",
}


def table_or_oracle(
    game: Game, *, settled: bool = False, exact: bool = False, progress: Progress | None = None
) -> Game:
    """Return the game itself if its list or its oracle is the best way in, or else its table.

    A game with optimistic bounds comes back wrapped as a game with an oracle.
    """
    if isinstance(game, TableGame) or listing_of(game) is not None:
        return game
    offered = game.capabilities
    if not exact and not prefers_table(game.n, offered):
        if gains_from_bounds(game.n, offered):
            return BoundedGame(game)
        if offered.largest_excess is not None and (offered.takes_settled or not settled):
            return game
    if progress is None:
        return game.as_table()
    from ..model.tabulation import unasked_table

    return unasked_table(game, progress.check)


def prefers_table(n: int, offered: Capabilities) -> bool:
    """Say whether the table of a game with an oracle is the faster way in."""
    return n <= max(offered.table_up_to, 1)


def listing_of(game: Game) -> Listing | None:
    """Return the coalitions that can form, if not all can."""
    return None if isinstance(game, TableGame) else ask(game.capabilities.listed)


def start_clock(time_limit: float | None) -> Progress | None:
    """Return the record that a program with a time limit keeps, or None if there is no limit."""
    return None if time_limit is None else Progress(Deadline(time_limit))


def types_of(game: Game, constraints: Inequalities | None = None, *apart: Array) -> Ints | None:
    """Return the players' types, numbered from 0, if the solver can use them.

    Players stay alike only if each constraint, and each array in `apart`, gives them one number.
    """
    types = None if isinstance(game, TableGame) else ask(game.capabilities.player_types)
    if types is None or listing_of(game) is not None:
        return None
    if constraints is not None:
        apart = (*apart, *constraints.rows.coefficients)
    return common_types([types, *apart]) if apart else np.unique(types, return_inverse=True)[1]


def first_of_each(game: Game, types: Ints | None) -> Ints:
    """Return the position of one player for each variable."""
    return np.arange(game.n) if types is None else np.unique(types, return_index=True)[1]


def is_known_convex(game: Game) -> bool:
    """Say whether the game declares that it is convex or, as a cost game, concave."""
    return ("convex" if game.sign > 0 else "concave") in game.capabilities.properties


@dataclass(slots=True)
class GameProgram:
    """A game's excess program, and the way back from its variables to an allocation.

    `constraints` are the user's, whose rows the program has among its own.
    """

    game: Game
    program: ExcessProgram
    types: Ints | None
    constraints: Inequalities | None = None

    def with_rows(self, rows: Rows) -> GameProgram:
        """Return the same program with more rows."""
        given = self.program.rows
        program = replace(self.program, rows=rows if given is None else rows + given)
        program.unit_weights &= not rows.weights.any()  # the oracle does not see their excesses
        return replace(self, program=program)

    def under(self, constraints: Inequalities) -> GameProgram:
        """Return the same program with a user's constraints, stated in its variables."""
        return replace(self.with_rows(constraints.rows), constraints=constraints)

    def solve(self, solver: Solver) -> Solution:
        """Minimise epsilon."""
        return self._run(lambda program: [solve(program, solver=solver, exact=self._exact)])[0]

    def lexicographic_minimum(self, solver: Solver) -> Allocation:
        """Solve stage by stage, and return the allocation."""
        stages = self._run(partial(solve_lexicographic, solver=solver, exact=self._exact))
        method = " and ".join(dict.fromkeys([stage.method for stage in stages]))
        return self.allocation(stages[-1].x, method)

    def _run(self, stages_of: Callable[[ExcessProgram], list[Solution]]) -> list[Solution]:
        def on_time(program: ExcessProgram) -> list[Solution]:
            if program.progress is None or program.table is not None:
                return stages_of(program)
            with kernels_until(program.progress.deadline):  # no compiling past the limit
                return stages_of(program)

        if isinstance(self.game, BoundedGame):
            return self.game.solve(self.program, on_time)
        return on_time(self.program)

    @property
    def _exact(self) -> bool:
        return self.program.totals.dtype.hasobject

    def allocation(self, x: Array, method: str) -> Allocation:
        """Return the payoffs, or cost shares, at a point of the program."""
        if x.dtype != object:
            sizes = np.abs(x)
            x = np.where(sizes > 4e-16 * sizes.sum(), x, 0.0)
            if self.program.lower is not None:
                x = np.maximum(x, self.program.lower)
        shares = x if self.types is None else x[self.types]
        return Allocation(self.game.players, shares if self.game.sign > 0 else -shares, method)


def game_program(
    game: Game,
    *,
    over: Over = "preimputations",
    weights: Weights = 1,
    allowance: float = 0,
    exact: bool = False,
    types: Ints | None = None,
    constraints: Inequalities | None = None,
    progress: Progress | None = None,
) -> GameProgram:
    """State the program: minimise the largest weighted excess over efficient payoffs.

    Parameters
    ----------
    game
        What `table_or_oracle` returns.
    weights
        One number, ``"size"``, or for a table one number per coalition.
    allowance
        Taken off every excess.
    types
        From `types_of`, to give interchangeable players one variable.
    constraints
        A user's. If no allocation in `over` meets them, an `InfeasibleError` says which conflict.
    """
    require_choice("over", over, tuple(_DOMAINS))
    if isinstance(game, TableGame):
        program = _table_program(game, weights, allowance, exact)
    elif (listing := listing_of(game)) is not None:
        if progress is not None and listing.coalitions.sizes.max() < game.n:
            _prove_structure(game, progress.deadline)
        program = _listed_program(game, listing, weights, allowance, exact)
    else:
        weight = None if isinstance(weights, str) else float(weights)
        program = _oracle_program(OracleRows(game, types, weight, allowance, progress))
    program.progress = progress
    stated, bounds = GameProgram(game, program, types), None
    if over == "imputations":
        program.lower = _rational_bounds(game, types, exact)
    elif over == "nonnegative":
        bounds = _nonnegative_rows(game, program)
        stated = stated.with_rows(bounds)
    if constraints is None:
        return stated
    constraints = constraints.by_type(types)
    domain = ExcessProgram(program.equalities, program.totals, rows=bounds, lower=program.lower)
    if not _are_feasible(domain, constraints):
        raise constraints.conflict(partial(_are_feasible, domain), _DOMAINS[over])
    return stated.under(constraints)


def _table_program(
    game: TableGame, weights: Weights, allowance: float, exact: bool
) -> ExcessProgram:
    # If the floats hold every digit, the exact solver converts only the few that it needs.
    worths = game.stored(exact and (game._is_rounded or bool(allowance)))
    totals = as_fractions(worths[-1:]) if exact else worths[-1:]
    if isinstance(weights, str):
        require_table(game.n, bytes_each=9)
        weights = coalition_sizes(game.n).astype(totals.dtype)
    table = CoalitionTable(worths, game.sign, weights, allowance)
    return ExcessProgram(np.ones((1, game.n)), game.sign * totals, table=table)


def _listed_program(
    game: Game, listing: Listing, weights: Weights, allowance: float, exact: bool
) -> ExcessProgram:
    coalitions = listing.coalitions
    require_memory(28 * len(coalitions) * game.n, f"a program of {len(coalitions):,} coalitions")
    proper = coalitions.sizes < game.n
    rows = Rows(
        coalitions.rows(proper).view(np.int8),
        game.sign * listing.worths(exact)[proper] - allowance,
        coalitions.sizes[proper] if isinstance(weights, str) else weights,
    )
    totals = game.sign * np.array([game._grand_worth(exact)])
    return ExcessProgram(np.ones((1, game.n)), totals, rows=rows)


def _prove_structure(game: Game, deadline: Deadline) -> None:
    """Find the optimal structure, whose worth the players share, in time. The game keeps it."""
    found = ask(game.capabilities.best_structure, deadline)
    if found is not None and not found.is_optimal:
        raise TimeLimitError(
            "the players share the worth of an optimal structure, and none was proved in time: "
            "raise time_limit, or list the coalition of all players with the worth to share"
        )


def _oracle_program(source: OracleRows) -> ExcessProgram:
    game = source.game
    singletons = first_of_each(game, source.types)[:, None] == np.arange(game.n)
    seeds = np.vstack([singletons, ~singletons])
    return ExcessProgram(
        source.rows(np.ones((1, game.n), dtype=np.bool_)).coefficients,
        game.sign * np.array([game._grand_worth()]),
        rows=None if isinstance(game, BoundedGame) else source.rows(seeds),  # it finds its own
        generator=source,
        unit_weights=source.weight == 1,
    )


def _are_feasible(domain: ExcessProgram, constraints: Inequalities) -> bool:
    """Minimise the largest violation of the constraints, and say whether only rounding is left."""
    exact = domain.totals.dtype.hasobject
    rows = Rows(constraints.rows.coefficients, constraints.rows.worths)
    rows = rows if domain.rows is None else rows + domain.rows
    least = solve(replace(domain, rows=rows, floor=0), exact=exact)
    rounding = 0 if exact else ROUNDING * (least.duals @ np.abs(least.binding.worths))
    return bool(least.epsilon <= rounding)


def _nonnegative_rows(game: Game, program: ExcessProgram) -> Rows:
    if game.sign * program.totals[0] < 0:
        raise UndefinedError(
            "all the players together have a negative worth, so no non-negative allocation "
            'is efficient: use over="preimputations"'
        )
    zeros = np.zeros(program.n, dtype=program.totals.dtype)
    return Rows(game.sign * np.eye(program.n, dtype=np.int64), zeros, 0)


def _rational_bounds(game: Game, types: Ints | None, exact: bool) -> Array:
    """Return the imputations' lower bound on each variable, or raise if there is no imputation."""
    first, total = first_of_each(game, types), game._grand_worth(exact)
    if types is None:
        alone = game._singleton_worths(exact)
    else:
        alone = game.worths(first[:, None] == np.arange(game.n))[types]
    if (bounds := imputation_bounds(game, alone, total)) is not None:
        return bounds[first]
    apart, together = show_number(alone.sum()), show_number(total)
    comparison = "are worth {}, more" if game.sign > 0 else "cost {}, less"
    raise UndefinedError(
        f"the game has no imputation: on their own the players {comparison.format(apart)} than "
        f"the {together} of all together. The prenucleolus, and the least core over "
        "preimputations, exist for every game."
    )


def tolerance_at(game: Game, x: Floats, tol: float | None) -> float:
    """Return the excess that counts as zero when a user's allocation is checked.

    By default that is nine digits of the smallest payoff or gain, so that neither an additive
    shift nor one huge payoff hides an objection. It is never less than the rounding of the sums.
    """
    rounding, noise = ROUNDING * float(np.abs(x).sum()), worth_noise(game)
    if tol is not None:
        return max(as_tolerance(tol), rounding) + noise
    sizes = np.sort(np.abs(np.concatenate([x, x - game._singleton_worths()])))
    significant = sizes[sizes > CHECKED_DIGITS * sizes[game.n - 1] + 5 * rounding]
    smallest = float(significant[0]) if len(significant) else 0.0
    return 5 * rounding + noise + CHECKED_DIGITS * game.n * smallest
