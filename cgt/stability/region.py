"""An epsilon-core as the hard rows of a program, and linear objectives over it."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.errors import UndefinedError
from ..base.numbers import Number, as_float, as_fraction
from ..base.progress import progress_bar
from ..base.tolerances import ROUNDING
from ..engine.excess.program import Rows
from ..model.allocation import Allocation
from ..model.capabilities import ask
from ..model.covariance import common_types
from ..model.game import Game
from ..model.text import show_number
from ..transforms.extremes import worth_noise
from .least_core import LeastCore
from .programs import GameProgram, Problem
from .sources.source import first_of_each


def read_epsilon(epsilon: Number, exact: bool) -> Number:
    """Check a user's epsilon."""
    rounded = as_float(epsilon, "epsilon")
    return as_fraction(epsilon) if exact else rounded


def is_empty(game: Game, least: LeastCore, epsilon: Number, tol: float | None = None) -> bool:
    """Say whether a least core shows an epsilon-core to be empty, by more than rounding."""
    allowed = epsilon if tol is None else epsilon + as_fraction(tol)
    if not least.allocation.exact:
        size = np.abs(least.allocation.values).sum() + abs(epsilon)
        allowed += ROUNDING * size + worth_noise(game)
    return game.n > 1 and bool(least.certificate.epsilon > allowed)


def convex_ranges(game: Game, exact: bool) -> Array:
    """Return what each player adds when first and when last, which bound its share in the core."""
    types = ask(game.capabilities.player_types)
    types = None if types is None else common_types([types])
    alone = first_of_each(game.n, types)[:, None] == np.arange(game.n)
    last = game._grand_worth(exact) - game.worths(~alone, exact=exact)
    ranges = np.column_stack([game.worths(alone, exact=exact), last])
    return ranges if types is None else ranges[types]


class CoreRegion(NamedTuple):
    """An epsilon-core with a `point` in it.

    Attributes
    ----------
    asked, epsilon
        The user's epsilon, and the same widened by any gap that `is_empty` overlooks.
    """

    problem: Problem
    asked: Number
    epsilon: Number
    point: Allocation

    @classmethod
    def of(
        cls, problem: Problem, epsilon: Number, least: LeastCore, tol: float | None = None
    ) -> CoreRegion:
        """Return the set, given the problem's least core, or raise if it is empty."""
        if is_empty(problem.game, least, epsilon, tol):
            raise UndefinedError(
                f"the core is empty at epsilon {show_number(epsilon)}, as its certificate "
                f"shows: least_core has a point at epsilon {show_number(least.epsilon)}"
            )
        lowest = least.certificate.epsilon
        if not problem.exact:  # rounded down, the least epsilon would leave no point at all
            lowest += 1e-15 * abs(float(lowest))
        return cls(problem, epsilon, max(epsilon, lowest), least.allocation)

    def program(self, *apart: Array) -> GameProgram:
        """State the program. It has no objective yet: rows of a positive weight give it one."""
        problem = self.problem
        stated = problem.program(weights=0, allowance=self.epsilon, apart=apart, constrained=False)
        rules = problem.constraints
        return stated if rules is None else stated.under(rules.by_type(stated.terms.types))

    def minimum(self, costs: Array) -> Allocation:
        """Return a point of the set with the least ``costs @ x``."""
        stated, zero = self.program(costs), Fraction(0) if self.problem.exact else 0.0
        summed = costs + zero
        if (types := stated.terms.types) is not None:
            summed = np.bincount(types, costs)
        objective = -self.problem.game.sign * summed / (np.abs(summed).max() or 1)
        least = stated.with_rows(Rows([objective], [zero])).minimum()
        return stated.allocation(least.x, least.method)

    def ranges(self) -> Array:
        """Return each player's worst and best share, from at most two programs a type of player."""
        game, types, exact = self.problem.game, self.problem.types(), self.problem.exact
        first = first_of_each(game.n, types)
        # A point that reaches one of these limits spares the program for it.
        limits = self._limits()[first] + game.sign * np.array([-self.epsilon, self.epsilon])
        ranges, known = limits.copy(), np.zeros(limits.shape, dtype=np.bool_)
        for k, side in progress_bar(list(np.ndindex(*limits.shape)), desc="bounds", leave=False):
            if not known[k, side]:
                costs = game.sign * (1 - 2 * side) * np.eye(1, game.n, first[k], np.int64)[0]
                x = self.minimum(costs).values
                rounding = 0 if exact else ROUNDING / 20 * np.abs(x).sum()
                reached = np.abs(x[first, None] - limits) <= rounding
                reached[k, side] = True
                ranges, known = np.where(reached & ~known, x[first, None], ranges), known | reached
        return ranges if types is None else ranges[types]

    def _limits(self) -> Array:
        """Return each player's own worth and last contribution, or infinity if there is none."""
        game, exact = self.problem.game, self.problem.exact
        limits = np.full((game.n, 2), np.inf, dtype=object if exact else np.float64)
        with suppress(UndefinedError):  # a list may lack those coalitions
            limits[:, 0] = game._singleton_worths(exact)
            limits = convex_ranges(game, exact)
        return limits
