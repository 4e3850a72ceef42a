"""The core and the epsilon-core."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Floats, require_table
from ..base.checks import Seed, as_tolerance, require_count
from ..base.errors import UndefinedError
from ..base.numbers import as_float
from ..base.tolerances import ROUNDING
from ..engine.excess.stages import Solver
from ..model.allocation import CLOSED_FORM, Allocation, AllocationLike
from ..model.coalitions import Coalition, show_coalition
from ..model.game import WITHOUT_A_TABLE, Game, require_game
from ..model.result import Result, Verdict
from ..model.table import TableGame
from ..model.text import show_number
from ..stability.certificate import Certificate
from ..stability.constraints import (
    Constraints,
    Inequalities,
    Objective,
    read_constraints,
    read_objective,
)
from ..stability.largest_excess import check_efficiency, largest_excesses
from ..stability.least_core import LeastCore, least_core
from ..stability.nearest import nearest_point
from ..stability.optimistic_bounds import BoundedGame
from ..stability.programs import is_known_convex, table_or_oracle, tolerance_at
from ..stability.ranges import CoreRegion, convex_ranges
from ..transforms.extremes import worth_noise

if TYPE_CHECKING:
    from ..sampling.estimate import Estimate
    from ..stability.core_problem import CoreProblem


@dataclass(frozen=True, repr=False)
class Bounds(Result):
    """The least and the most that each player gets in a set. Unpacks as ``lower, upper``."""

    lower: Allocation
    upper: Allocation
    method: str

    def __iter__(self) -> Iterator[Allocation]:
        return iter((self.lower, self.upper))


@dataclass(frozen=True, repr=False, eq=False)
class Core(Result):
    """The efficient allocations at which no proper coalition has an excess above `epsilon`.

    `core` returns one. It solves a linear program only when a question needs it. With
    constraints, it holds only the allocations that meet them, in every method.
    """

    _given: Game
    epsilon: float
    solver: Solver = field(default=None, repr=False)
    _constraints: Inequalities | None = None
    tol: float | None = None

    @cached_property
    def game(self) -> Game:
        """The game, as a table unless its list of coalitions or its separation oracle is used."""
        return table_or_oracle(self._given)

    @cached_property
    def _least(self) -> LeastCore:
        return least_core(self.game, constraints=self._constraints, solver=self.solver)

    @property
    def _level(self) -> float:
        """Epsilon with its own rounding, which is the larger when the payoffs are near zero."""
        return self.epsilon + ROUNDING * abs(self.epsilon)

    @property
    def is_empty(self) -> bool:
        """Whether the set is empty. A gap that errors in the worths can explain does not count."""
        rounding = ROUNDING * np.abs(self._least.allocation.values).sum()
        allowed = self._level + rounding + worth_noise(self.game) + (self.tol or 0)
        return self.game.n > 1 and bool(self._least.certificate.epsilon > allowed)

    @property
    def certificate(self) -> Certificate | None:
        """The balanced collection that proves the set empty, or None if it is not empty."""
        return self._least.certificate if self.is_empty else None

    @property
    def method(self) -> str:
        """The solver that decided whether the set is empty."""
        return self._least.method

    def point(self) -> Allocation:
        """Return a point of the set: that of `least_core`, whose largest excess is smallest."""
        if self.is_empty:
            raise UndefinedError(
                f"the core is empty at epsilon {show_number(self.epsilon)}, as its certificate "
                f"shows: least_core has a point at epsilon {show_number(self._least.epsilon)}"
            )
        return self._least.allocation

    def check(self, x: AllocationLike, *, tol: float | None = None) -> Verdict:
        """Say whether `x` is in the set. If not, the witness is the coalition that objects most.

        If `x` breaks a constraint, the witness is that constraint's name.

        An excess up to `tol`, in the game's units, is ignored. By default it is the `tol` given to
        `core`, or else about 1e-9 times the smallest payoff or gain. Raise it for a rounded
        allocation.
        """
        shares = self.game.align(x)
        if self._is_proved_by_prices(shares, tol):
            return Verdict(True)
        tolerance = self._tolerance(shares, tol)
        efficient = check_efficiency(self.game, shares, tolerance)
        if not efficient:
            return efficient
        if self._constraints is not None:
            name, gap = self._constraints.most_violated(self.game.sign * shares)
            if gap > tolerance:
                return Verdict(False, name, f"the allocation breaks the constraint {name!r}")
        if not (objections := self._objections(shares, tolerance, 1)):
            return efficient
        coalition, excess = objections.popitem()
        reason = f"{show_coalition(coalition)} has an excess of {show_number(excess)}"
        return Verdict(False, coalition, reason)

    def _is_proved_by_prices(self, shares: Floats, tol: float | None) -> bool:
        """Try the optimistic bounds, which prove a model's dual prices stable without a search."""
        if not isinstance(self.game, BoundedGame) or self._constraints is not None:
            return False
        tolerance = tolerance_at(self.game, shares, 0 if tol is None else tol)
        is_stable = self.game.excess_bound(shares) <= self._level + tolerance
        return is_stable and bool(check_efficiency(self.game, shares, tolerance))

    def __contains__(self, x: AllocationLike) -> bool:
        return bool(self.check(x))

    def __bool__(self) -> bool:
        return not self.is_empty

    def objections(
        self, x: AllocationLike, *, tol: float | None = None, top: int = 100
    ) -> dict[Coalition, float]:
        """Return up to `top` coalitions whose excess is above epsilon, with their excesses.

        The largest excess comes first. A game that is solved through its separation oracle gives
        the largest, and others only if the oracle returns them too.
        """
        require_count("top", top)
        shares = self.game.align(x)
        return self._objections(shares, self._tolerance(shares, tol), top)

    def _tolerance(self, shares: Floats, tol: float | None) -> float:
        if tol is None and self.tol is not None:
            return tolerance_at(self.game, shares, None) + self.tol
        return tolerance_at(self.game, shares, tol)

    def _objections(self, shares: Floats, tolerance: float, top: int) -> dict[Coalition, float]:
        coalitions, excesses = largest_excesses(self.game, shares, self._level + tolerance, top)
        return dict(zip(map(self.game.decode, coalitions), excesses.tolist(), strict=True))

    def bounds(self) -> Bounds:
        """Return each player's range in the set."""
        if self.epsilon == 0 and self._constraints is None and is_known_convex(self._given):
            game, method = self._given, CLOSED_FORM
            ranges = convex_ranges(game)
        else:
            game, method = self.game, self.point().method
            ranges = self._region().ranges()
        lower, upper = (Allocation(game.players, column, method) for column in np.sort(ranges).T)
        return Bounds(lower, upper, method)

    def _region(self) -> CoreRegion:
        """Return the set as a program's rows, widened by any gap that `is_empty` overlooks."""
        self.point()  # raises if there is none
        least = float(self._least.certificate.epsilon)
        # Rounded down, the least epsilon would leave no point at all.
        epsilon = max(self.epsilon, least + 1e-15 * abs(least))
        return CoreRegion(self.game, epsilon, self._constraints, self.solver)

    def nearest(self, reference: AllocationLike) -> Allocation:
        """Return the point of the set with the least sum of squared differences from `reference`.

        The reference need not be efficient. The answer is unique.

        References
        ----------
        The projection uses the dual active-set method of :cite:t:`GoldfarbIdnani1983`.

        Examples
        --------
        >>> core(Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20})).nearest([10, 10]).to_dict()
        {'A': 8.0, 'B': 12.0}
        """
        target, region = self.game.align(reference), self._region()
        hard = None if self._constraints is None else self._constraints.rows
        x = nearest_point(self.game, region.epsilon, self.point().values, target, hard)
        return Allocation(self.game.players, x, f"{self.method}, then dual active set")

    def optimize(self, objective: Objective, *, maximize: bool = False) -> Allocation:
        """Return a point of the set that minimises, or maximises, a linear function of the shares.

        ``objective(x)`` builds a PuLP expression from `x`, which maps labels to variables.

        Examples
        --------
        >>> stable = core(Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20}))
        >>> stable.optimize(lambda x: x["A"] - x["B"], maximize=True).to_dict()
        {'A': 8.0, 'B': 12.0}
        """
        costs = read_objective(self._given, objective)
        return self._region().minimum(-costs if maximize else costs)

    def vertices(self) -> Floats:
        """Return the extreme points, one per row, in player order."""
        from .core_polytope import core_vertices

        return core_vertices(self)

    def centroid(self) -> Allocation:
        """Return the centre of mass of the set.

        References
        ----------
        It is the core-center of :cite:t:`GonzalezDiaz2007`, computed with Qhull
        :cite:p:`Barber1996`.
        """
        from .core_polytope import core_centroid

        return core_centroid(self)

    def sample(self, count: int = 1000, *, seed: Seed = 0) -> Floats:
        """Return `count` points drawn uniformly from the set, one per row, in player order.

        They come from 64 hit-and-run walks, so they are nearly independent but not quite.

        References
        ----------
        The walks are the hit-and-run sampler of :cite:t:`Smith1984`.

        Examples
        --------
        >>> stable = core(Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20}))
        >>> all(x in stable for x in stable.sample(10))
        True
        """
        from .core_sampling import core_samples

        return core_samples(self, count, seed)

    def estimate_centroid(self, *, samples: int = 1000, seed: Seed = 0) -> Estimate:
        """Estimate the centre of mass from uniform samples, for a set too large for `centroid`.

        The standard errors allow for the correlation between the points of one walk.

        See Also
        --------
        centroid : The exact centre of mass.

        References
        ----------
        :cite:t:`GonzalezDiaz2007` and :cite:t:`Smith1984`.

        Examples
        --------
        >>> stable = core(Game.from_function(lambda members: len(members) ** 2, 10))
        >>> round(stable.estimate_centroid().allocation[0])
        10
        """
        from .core_sampling import estimated_centroid

        return estimated_centroid(self, samples, seed)

    def to_pulp(self) -> CoreProblem:
        """Return the set as a PuLP problem, for your own objective and constraints.

        Its ``payoffs`` attribute maps each player to a variable. It lists every coalition, so it
        is limited to 18 players unless the game is a list of coalitions.
        """
        from ..stability.core_problem import CoreProblem

        return CoreProblem(self._given, self.epsilon, self._constraints)

    def as_record(self) -> dict[str, Any]:
        """Return the fields that the repr, `to_pandas` and `to_json` show."""
        if (certificate := self.certificate) is None:
            evidence: dict[str, Any] = {"point": self.point()}
        else:
            evidence = {"certificate": certificate, **certificate.constraint_record()}
        return {"epsilon": self.epsilon, "is_empty": self.is_empty, **evidence}


def core(
    game: Game,
    *,
    epsilon: float = 0.0,
    constraints: Constraints = None,
    tol: float | None = None,
    solver: Solver = None,
) -> Core:
    """Return the core: the efficient allocations that no coalition can improve on.

    That is, ``x(N) = v(N)``, and ``x(S) >= v(S)`` for every coalition S. In a cost game,
    ``x(S) <= c(S)``. The core may be empty. The result is a `Core`, which can test a point, find
    one, or prove that there is none.

    Parameters
    ----------
    epsilon
        Return the epsilon-core, in which every proper coalition may have an excess of up to this.
    constraints
        A function of `x` that returns linear PuLP constraints, as a list or as a dict by name.
        `x` maps each label to that player's payoff or cost share. If no efficient allocation meets
        them, the first question that needs a point raises an `InfeasibleError`.
    tol
        An excess this small is ignored. It is in the game's units, and is meant for worths that are
        known only approximately. Unlike `epsilon`, it does not enlarge a core that has points: it
        affects only `Core.is_empty` and `Core.check`.
    solver
        A PuLP solver to use instead of the default.

    See Also
    --------
    least_core : The nearest thing to the core when that is empty.
    nucleolus : A uniquely defined point of a non-empty core.

    References
    ----------
    :cite:t:`Gillies1959`. The ε-core is from :cite:t:`ShapleyShubik1966`.

    Examples
    --------
    >>> stable = core(Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20}))
    >>> stable.is_empty, {"A": 8, "B": 12} in stable
    (False, True)
    >>> stable.check([5, 15])
    Verdict(False: {A} has an excess of 1)
    >>> stable.bounds().upper["A"]
    8.0
    >>> core(stable.game, constraints=lambda x: {"cap on A": x["A"] <= 5}).certificate
    Certificate({A}: 1; constraints cap on A: -1)
    """
    require_game(game)
    if not isinstance(game, TableGame):
        offered = game.capabilities
        if not (offered.largest_excess or offered.listed):
            require_table(game.n, bytes_each=16, advice=WITHOUT_A_TABLE)
    tol = None if tol is None else as_tolerance(tol)
    return Core(
        game, as_float(epsilon, "epsilon"), solver, read_constraints(game, constraints), tol
    )
