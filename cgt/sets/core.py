"""The core and the epsilon-core."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array, Floats, require_table
from ..base.checks import Seed, as_tolerance, require_count
from ..base.deadline import Deadline
from ..base.errors import GameError, TooLargeError
from ..base.numbers import Number, as_fraction
from ..base.tolerances import ROUNDING
from ..engine.excess.stages import Solver
from ..model.allocation import CLOSED_FORM, Allocation, AllocationLike
from ..model.coalitions import Coalition, show_coalition
from ..model.game import WITHOUT_A_TABLE, Game, require_game
from ..model.points import Points
from ..model.result import Result, Verdict
from ..model.text import show_number
from ..stability.certificate import Certificate
from ..stability.constraints import (
    Constraints,
    Inequalities,
    Objective,
    read_constraints,
    read_objective,
)
from ..stability.largest_excess import check_constraints, check_efficiency
from ..stability.least_core import LeastCore, solve_least_core
from ..stability.nearest import nearest_point
from ..stability.programs import Problem, is_known_convex, tolerance_at
from ..stability.region import CoreRegion, convex_ranges, is_empty, read_epsilon
from ..stability.sources.choice import Needs, RouteLike, choose_route, choose_source, explained
from ..stability.sources.source import Ranking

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
    epsilon: Number
    solver: Solver = field(default=None, repr=False)
    _constraints: Inequalities | None = None
    tol: float | None = None
    exact: bool = False
    time_limit: float | None = None
    _route: RouteLike = None
    _memo: dict[str, Any] = field(default_factory=dict)  # the source, and the least core

    def _problem(self) -> Problem:
        """Start the clock for one question."""
        deadline = None if self.time_limit is None else Deadline(self.time_limit)
        if "source" not in self._memo:
            needs = Needs(exact=self.exact)
            self._memo["source"] = choose_source(self._given, needs, self._route, deadline)
        return Problem(self._memo["source"], self._constraints, self.exact, self.solver, deadline)

    def _least(self, problem: Problem | None = None) -> LeastCore:
        if "least" not in self._memo:
            self._memo["least"] = solve_least_core(problem or self._problem())
        return self._memo["least"]  # type: ignore[no-any-return]

    def _region(self) -> CoreRegion:
        """Return the set as a program's rows, or raise if it is empty."""
        problem = self._problem()
        return CoreRegion.of(problem, self.epsilon, self._least(problem), self.tol)

    def _in_floats(self, question: str) -> CoreRegion:
        if self.exact:
            raise GameError(f"{question} is found in floats only: leave exact=True out")
        return self._region()

    @property
    def game(self) -> Game:
        """The game, as a table if that is the route."""
        return self._problem().game

    @property
    def is_empty(self) -> bool:
        """Whether the set is empty. A gap that errors in the worths can explain does not count."""
        least = self._least()
        return is_empty(self.game, least, self.epsilon, self.tol)

    @property
    def certificate(self) -> Certificate | None:
        """The balanced collection that proves the set empty, or None if it is not empty."""
        return self._least().certificate if self.is_empty else None

    @property
    def method(self) -> str:
        """The route and the solver that decided whether the set is empty."""
        return self._least().method

    def point(self) -> Allocation:
        """Return a point of the set: that of `least_core`, whose largest excess is smallest."""
        return self._region().point

    def check(self, x: AllocationLike, *, tol: float | None = None) -> Verdict:
        """Say whether `x` is in the set. If not, the witness is the coalition that objects most.

        If `x` breaks a constraint, the witness is that constraint's name.

        An excess up to `tol`, in the game's units, is ignored. By default it is the `tol` given to
        `core`, or else about 1e-9 times the smallest payoff or gain. It also covers a gap
        between the shares' sum and the total. Without `tol`, ``round(x, 2)`` passes if `x` does.
        """
        problem, unrounded = self._problem(), getattr(x, "unrounded", None)
        with problem.running():
            if (verdict := self._check(problem, x, tol)) or unrounded is None or tol is not None:
                return verdict
            return self._check(problem, unrounded, tol)

    def _check(self, problem: Problem, x: AllocationLike, tol: float | None) -> Verdict:
        game, source, shares = problem.game, problem.source, self._given.align(x, exact=self.exact)
        # The usual tolerance needs every player's own worth, which a shortcut may spare.
        strict = self._tolerance(game, shares, 0 if tol is None else tol)
        is_proved = source.spares_search(shares, self._level + strict)
        if is_proved and (allowed := self._allows(game, shares, strict)):
            return allowed
        tolerance = self._tolerance(game, shares, tol)
        if not (allowed := self._allows(game, shares, tolerance)):
            return allowed
        if not (objections := self._objections(problem, shares, tolerance, 1)):
            return allowed
        coalition, excess = objections.popitem()
        reason = f"{show_coalition(coalition)} has an excess of {show_number(excess)}"
        return Verdict(False, coalition, reason)

    def _allows(self, game: Game, shares: Array, tolerance: float) -> Verdict:
        efficient = check_efficiency(game, shares, tolerance)
        return efficient and check_constraints(game, self._constraints, shares, tolerance)

    @property
    def _level(self) -> Number:
        """Epsilon with its own rounding, which is the larger when the payoffs are near zero."""
        return self.epsilon if self.exact else self.epsilon + ROUNDING * abs(float(self.epsilon))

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
        x = x if tol is not None else getattr(x, "unrounded", None) or x
        problem, shares = self._problem(), self._given.align(x, exact=self.exact)
        return self._objections(problem, shares, self._tolerance(problem.game, shares, tol), top)

    def _tolerance(self, game: Game, shares: Array, tol: float | None) -> Any:
        if self.exact:
            return as_fraction(as_tolerance((self.tol or 0) if tol is None else tol))
        if tol is None and self.tol is not None:
            return tolerance_at(game, shares, None) + self.tol
        return tolerance_at(game, shares, tol)

    def _objections(
        self, problem: Problem, shares: Array, tolerance: float, top: int
    ) -> dict[Coalition, float]:
        above = self._level + tolerance
        if self.exact:
            rows, excesses = Ranking.of(*problem.source.ranked(shares, top, True), above, top)
        else:
            rows, excesses = problem.largest(shares, above, top)
        return dict(zip(map(self._given.decode, rows), excesses.tolist(), strict=True))

    def bounds(self) -> Bounds:
        """Return each player's range in the set."""
        plain = self.epsilon == 0 and self._constraints is None and not isinstance(self._route, str)
        if plain and is_known_convex(self._given):
            ranges, method = convex_ranges(self._given, self.exact), CLOSED_FORM
        else:
            region = self._region()
            ranges, method = region.ranges(), region.point.method
        lower, upper = (Allocation(self._given.players, x, method) for x in np.sort(ranges).T)
        return Bounds(lower, upper, method)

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
        target, region = self._given.align(reference), self._in_floats("the nearest point")
        return nearest_point(region.problem, float(region.epsilon), region.point, target)

    def optimize(self, objective: Objective, *, maximize: bool = False) -> Allocation:
        """Return a point of the set that minimises, or maximises, a linear function of the shares.

        ``objective(x)`` builds a PuLP expression from `x`, which maps labels to variables.

        Examples
        --------
        >>> stable = core(Game.from_dict({"A": 6, "B": 12, ("A", "B"): 20}))
        >>> stable.optimize(lambda x: x["A"] - x["B"], maximize=True).to_dict()
        {'A': 8.0, 'B': 12.0}
        """
        costs = read_objective(self._given, objective, self.exact)
        return self._region().minimum(-costs if maximize else costs)

    def vertices(self, *, exact: bool = False) -> Points:
        """Return the extreme points, one per row. With `exact`, they are in fractions.

        Examples
        --------
        >>> core(Game.from_dict({"A": 0.1, "B": "1/3", ("A", "B"): 1})).vertices(exact=True)
              A     B
        1  1/10  9/10
        2   2/3   1/3
        """
        from .core_polytope import core_vertices, exact_vertices

        game, rules = self._given, self._constraints
        if exact and not self.exact and rules is not None:
            raise GameError("the constraints were read in floats: pass exact=True to cgt.core")
        if not (exact or self.exact):
            vertices = np.empty((0, game.n)) if self.is_empty else core_vertices(self._region())
            return Points(vertices, game.players, "vertex")
        precise = (
            self
            if self.exact
            else replace(self, epsilon=as_fraction(self.epsilon), exact=True, _memo={})
        )
        if precise.is_empty:
            return Points(np.empty((0, game.n), dtype=object), game.players, "vertex")
        rounded = replace(
            precise,
            epsilon=float(self.epsilon),
            exact=False,
            _constraints=rules and rules.in_floats(),
            _memo={},
        )
        return Points(exact_vertices(precise._region(), rounded.vertices()), game.players, "vertex")

    def centroid(self) -> Allocation:
        """Return the centre of mass of the set.

        References
        ----------
        It is the core-center of :cite:t:`GonzalezDiaz2007`, computed with Qhull
        :cite:p:`Barber1996`.
        """
        from .core_polytope import core_centroid

        return core_centroid(self._in_floats("the centroid"))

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

        return core_samples(self._in_floats("a sample"), count, seed)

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

        return estimated_centroid(self._in_floats("the centroid"), samples, seed)

    def to_pulp(self) -> CoreProblem:
        """Return the set as a PuLP problem, for your own objective and constraints.

        Its ``payoffs`` attribute maps each player to a variable. It lists every coalition, so it
        is limited to 18 players unless the game is a list of coalitions.
        """
        from ..stability.core_problem import CoreProblem

        return CoreProblem(self._given, float(self.epsilon), self._constraints)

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
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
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
    exact
        Answer in fractions, proved in rational arithmetic. The nearest point, the centroid and
        samples are then refused.
    solver, route
        As in `least_core`.
    time_limit
        The seconds that each question may take, after which it raises a `TimeLimitError`.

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
    Deadline(time_limit)  # refuses a bad limit
    name, reasons = choose_route(game, Needs(exact=exact), route)
    if name == "table" and reasons:  # refuse now what no question could be answered for
        try:
            require_table(game.n, bytes_each=16, advice=WITHOUT_A_TABLE)
        except TooLargeError as error:
            raise explained(error, reasons) from None
    tol = None if tol is None else as_tolerance(tol)
    rules = read_constraints(game, constraints, exact)
    return Core(game, read_epsilon(epsilon, exact), solver, rules, tol, exact, time_limit, route)
