"""What a report says, found part by part within one time limit."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..base.arrays import Bools, Floats
from ..base.deadline import Deadline
from ..base.errors import TimeLimitError, TooLargeError, UndefinedError
from ..comparison import compare
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation
from ..model.bounds import evaluating_until
from ..model.coalitions import Coalition
from ..model.game import Game
from ..stability.constraints import Inequalities
from ..stability.explanation import Explanation, cleaned, explanation, worth_of
from ..stability.largest_excess import check_constraints, check_efficiency
from ..stability.least_core import LeastCore, solve_least_core
from ..stability.programs import Problem, pose, tolerance_at
from ..stability.region import CoreRegion, is_empty
from ..stability.sources.choice import Needs, RouteLike
from ..structures.optimal import optimal_structure

Found = TypeVar("Found")

_CLOSEST = 8
_MAX_EXPLAINED = 200


class Group(NamedTuple):
    """A coalition's share of the allocation, its own worth, and how much better off it is here."""

    coalition: Coalition
    share: float
    alone: float
    margin: float


_REASONS: dict[type[Exception], str] = {
    TimeLimitError: "it did not finish in the time allowed",
    TooLargeError: "it would take too long to compute",
    UndefinedError: "it is not defined for these figures",
}


class Findings:
    """The facts about an allocation. One that could not be afforded is None, and is `omitted`."""

    def __init__(
        self,
        game: Game,
        x: Allocation,
        decimals: int,
        constraints: Inequalities | None,
        solver: Solver,
        route: RouteLike,
        deadline: Deadline,
    ) -> None:
        self.game, self.bills, self._deadline = game, round(x, decimals), deadline
        self.shares, self._unit = x.values, 10.0**-decimals
        self.omitted: list[tuple[str, str, str]] = []  # a part, a plain reason, the library's
        with evaluating_until(deadline):
            self.total = float(game._grand_worth())
        self.alone = [worth_of(game, np.arange(game.n) == i) for i in range(game.n)]
        self.tolerance = tolerance_at(game, self.shares, None)
        self.adds_up = bool(check_efficiency(game, self.shares, self.tolerance))
        self.meets = check_constraints(game, constraints, self.shares, self.tolerance)
        self.gains = list(map(self._gain, self.alone, self.shares, self.bills))
        self.gained = None  # by all the members, whether or not the shares add up
        if None not in self.alone:
            gained = game.sign * (self.total - math.fsum(filter(None, self.alone)))
            self.gained = cleaned(gained, self.tolerance)
        self.blocks: list[tuple[Coalition, float]] = []  # with their shares, if all do not join
        source = game._covered or game
        self.as_one = worth_of(source, np.ones(game.n, dtype=np.bool_))
        if self.as_one is None or abs(self.as_one - self.total) > self.tolerance:
            blocks = optimal_structure(source).structure
            self.blocks = [(block, self.shares[game.encode(block)].sum()) for block in blocks]
        self.closest: list[Group] | None = None
        self.least: LeastCore | None = None
        self.ranges: Floats | None = None
        self.reasons: list[Explanation] | None = None
        self.rules: dict[str, tuple[Floats, bool]] = {}
        self.has_stable_split: bool | None = None
        try:
            problem = pose(
                game, constraints, False, solver, deadline.share(1 / 2).time_limit, route
            )
        except (TooLargeError, TimeLimitError) as error:
            self._omit("The check of stability, the reasons and the other rules", error)
            return
        self._problem = problem
        self.closest = self._within("The check of stability", 1 / 2, self._closest)
        self.least = self._within("The search for stable splits", 1 / 3, self._least)
        if self.has_stable_split:
            self.ranges = self._within("Each member's stable range", 1 / 2, self._ranges)
        self.reasons = self._within("The reasons for each member", 1 / 2, self._reasons)
        self.rules = self._within("The other rules", 1, self._rules) or {}

    @property
    def is_stable(self) -> bool | None:
        """Whether no group short of all the members would leave, even if the total is missed."""
        if self.closest is not None:
            return all(group.margin >= 0 for group in self.closest)
        if self.least is None or self.has_stable_split or not self.adds_up:
            return None
        return False if self.meets or not self.least.certificate.constraints else None

    def _gain(self, alone: float | None, share: float, bill: float) -> float | None:
        """Return the gain that a bill shows, or the exact one if that is too small to show."""
        if alone is None:
            return None
        shown, exact = (cleaned(own - alone, self.tolerance) for own in (bill, share))
        gain = shown if abs(shown) >= self._unit - self.tolerance else exact
        return self.game.sign * gain * (exact * shown > 0)  # rounding alone is no gain or loss

    def _omit(self, part: str, error: Exception) -> None:
        reason = next(text for kind, text in _REASONS.items() if isinstance(error, kind))
        self.omitted.append((part, reason, str(error)))

    def _within(self, part: str, share: float, find: Callable[[Problem], Found]) -> Found | None:
        """Find one part in a share of the time that is left, or note why it is left out."""
        deadline = None if self._deadline.time_limit is None else self._deadline.share(share)
        try:
            return find(self._problem._replace(deadline=deadline))
        except tuple(_REASONS) as error:
            self._omit(part, error)
            return None

    def _closest(self, problem: Problem) -> list[Group]:
        if self.game.n == 1:
            return []
        rows, excesses = problem.largest(self.shares, top=_CLOSEST)
        try:  # an oracle's first answer need hold only the closest of all
            deadline = None if problem.deadline is None else problem.deadline.share(1 / 4)
            ranking = problem._replace(deadline=deadline).needing(Needs(top=_CLOSEST))
            with ranking.running():
                rows, excesses = ranking.source.ranked(self.shares, _CLOSEST, False, deadline)
        except (TimeLimitError, TooLargeError):
            rows, excesses = rows[:1], excesses[:1]
        shares, worths = rows @ self.shares, problem.game.worths(rows)
        margins = [cleaned(-excess, self.tolerance) for excess in excesses]
        return list(map(Group, map(self.game.decode, rows), shares, worths, margins))

    def _least(self, problem: Problem) -> LeastCore:
        least = solve_least_core(problem)
        self.has_stable_split = not is_empty(problem.game, least, 0)
        return least

    def _ranges(self, problem: Problem) -> Floats:
        assert self.least is not None
        return np.sort(CoreRegion.of(problem, 0.0, self.least).ranges())

    def _reasons(self, problem: Problem) -> list[Explanation]:
        if self.game.n > _MAX_EXPLAINED:
            raise TooLargeError(f"they are given for {_MAX_EXPLAINED} members at most")
        limits: Any = [None] * self.game.n if self.ranges is None else self.ranges
        idle: list[Bools] = []
        return [
            replace(explanation(problem, self.shares, i, own, idle), share=bill, gain=gain)
            for i, (own, bill, gain) in enumerate(zip(limits, self.bills, self.gains, strict=True))
        ]

    def _rules(self, problem: Problem) -> dict[str, tuple[Floats, bool]]:
        seconds = None if problem.deadline is None else problem.deadline.seconds_left
        frame = compare(self.game, solver=problem.solver, time_limit=seconds, route=problem.source)
        for name, detail in frame.attrs["omitted"].items():
            cause = UndefinedError if name in frame.attrs["undefined"] else TooLargeError
            self._omit(name, cause(detail))
        shares = frame.iloc[:, :-2].to_numpy(np.float64)
        return dict(zip(frame.index, zip(shares, frame["in_core"], strict=True), strict=True))
