"""Linear objectives over an epsilon-core: one of them, or the range of each player's share."""

from dataclasses import dataclass, field

import numpy as np

from ..base.arrays import Floats, Ints
from ..base.progress import progress_bar
from ..base.tolerances import ROUNDING
from ..engine.excess.program import Rows
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation
from ..model.game import Game
from .constraints import Inequalities
from .oracle import Objectors, OracleRows
from .programs import GameProgram, first_of_each, game_program, listing_of, types_of


def convex_ranges(game: Game) -> Floats:
    """Return what each player adds when first and when last, which bound its share in the core."""
    types = types_of(game)
    alone = first_of_each(game, types)[:, None] == np.arange(game.n)
    ranges = np.column_stack([game.worths(alone), game._grand_worth() - game.worths(~alone)])
    return ranges if types is None else ranges[types]


@dataclass
class CoreRegion:
    """An epsilon-core that is known not to be empty, as the hard rows of a program.

    `game` is what `table_or_oracle` returns.
    """

    game: Game
    epsilon: float
    constraints: Inequalities | None
    solver: Solver
    _objectors: Objectors = field(default_factory=list, init=False)

    def program(self, types: Ints | None) -> GameProgram:
        """State the program. It has no objective yet: rows of a positive weight give it one."""
        stated = game_program(self.game, weights=0, allowance=self.epsilon, types=types)
        if isinstance(stated.program.generator, OracleRows):
            stated.program.generator.remember(self._objectors)
        return stated if self.constraints is None else stated.under(self.constraints.by_type(types))

    def minimum(self, costs: Floats) -> Allocation:
        """Return a point of the set with the least ``costs @ x``."""
        types = types_of(self.game, self.constraints, costs)
        summed = costs if types is None else np.bincount(types, costs)
        objective = -self.game.sign * summed / (np.abs(summed).max() or 1)
        stated = self.program(types).with_rows(Rows([objective], [0.0]))
        solution = stated.solve(self.solver)
        return stated.allocation(solution.x, solution.method)

    def ranges(self) -> Floats:
        """Return each player's worst and best share, from at most two programs a type of player."""
        game, types = self.game, types_of(self.game, self.constraints)
        first = first_of_each(game, types)
        # A point that reaches one of these limits spares the program for it.
        if listing_of(game) is None:
            limits = convex_ranges(game)
        else:
            limits = np.column_stack([game._singleton_worths(), np.full(game.n, np.inf)])
        limits = limits[first] + game.sign * np.array([-self.epsilon, self.epsilon])
        ranges = np.full(limits.shape, np.nan)
        for k, side in progress_bar(list(np.ndindex(*limits.shape)), desc="bounds", leave=False):
            if np.isnan(ranges[k, side]):
                x = self.minimum(game.sign * (1 - 2 * side) * np.eye(1, game.n, first[k])[0]).values
                reached = np.abs(x[first, None] - limits) <= ROUNDING / 20 * np.abs(x).sum()
                ranges = np.where(reached & np.isnan(ranges), x[first, None], ranges)
                ranges[k, side] = x[first[k]]
        return ranges if types is None else ranges[types]
