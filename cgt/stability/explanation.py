"""Why one player has the share that it has."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from html import escape
from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats
from ..base.errors import UndefinedError
from ..base.tolerances import CHECKED_DIGITS, ROUNDING
from ..engine.excess.span import Span
from ..engine.excess.stages import Solver
from ..model.allocation import AllocationLike
from ..model.coalitions import Coalition, Player
from ..model.game import Game, Kind
from ..model.oracles import best_between
from ..model.players import Players
from ..model.result import Result
from .constraints import Constraints
from .least_core import solve_least_core
from .programs import Problem, pose, tolerance_at
from .region import CoreRegion, is_empty
from .sources.choice import RouteLike

_IDLE = (
    "aside groups that neither gain nor lose by working with the rest, and any group whose total "
    "is settled once theirs are."
)


class Objector(NamedTuple):
    """A coalition with its excess. It objects already if that is positive."""

    coalition: Coalition
    excess: float


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    """The result of `explain`. It prints as plain words, and its fields hold the same as data.

    Attributes
    ----------
    player, share
        The player, and its payoff or cost share.
    alone, gain
        Its own worth or cost, and how much better off it is here. None if it cannot stand alone.
    adds
        What the total rises by when it joins the others. None if they cannot form, with it or
        without.
    lower, upper
        Its range in the core, within any constraints. None if there is no such point.
    if_more, if_less
        The coalition nearest to objecting, among those whom a larger share for this player would
        harm, and the same for a smaller share. None if there is no such coalition.
    method
        The route that found them.
    """

    player: Player
    share: float
    alone: float | None
    gain: float | None
    adds: float | None
    lower: float | None
    upper: float | None
    if_more: Objector | None
    if_less: Objector | None
    method: str
    kind: Kind = field(repr=False)
    players: Players = field(repr=False)
    is_constrained: bool = field(repr=False)
    skips_idle: tuple[bool, bool] = field(repr=False)  # for `if_more` and for `if_less`

    def sentences(self, *, decimals: int | None = None) -> list[str]:
        """Return the explanation in plain words, with six digits unless `decimals` is given."""

        def show(amount: float) -> str:
            return show_amount(amount, decimals)

        gap = partial(show_gap, decimals=decimals)
        name, is_cost = str(self.player), self.kind == "cost"
        pays, paid, total = ("pays", "paid", "total cost") if is_cost else ("gets", "got", "total")
        said = [f"{name} {pays} {show(self.share)}."]
        if self.alone is not None and self.gain is not None:
            verb = "loses" if self.gain < 0 else "saves" if is_cost else "gains"
            outcome = f"so it {verb} {gap(abs(self.gain))}"
            if not self.gain:
                outcome = "the same" + " but for rounding" * (
                    not math.isclose(self.alone, self.share)
                )
            said += [f"Alone it would {pays[:-1]} {show(self.alone)}, {outcome}."]
        if self.adds is not None:
            change = "lowers" if self.adds < 0 else "raises"
            said += [f"By joining the others it {change} the {total} by {gap(abs(self.adds))}."]
        if self.lower is not None and self.upper is not None:
            lower, upper = show(self.lower), show(self.upper)
            about = "" if math.isclose(self.lower, self.upper) else "about "
            span = about + lower if lower == upper else f"between {lower} and {upper}"
            meets = "meets the constraints and that " * self.is_constrained
            said += [f"In every split that {meets}no group would leave, it {pays} {span}."]
        objectors, both = (self.if_more, self.if_less), all(self.skips_idle)
        for way, objector, skips in zip(("more", "less"), objectors, self.skips_idle, strict=True):
            if objector is not None:
                group, margin = show_group(objector.coalition, self.players), -objector.excess
                standing = f"it is {gap(margin)} better off than on its own"
                if not margin:
                    standing = "it is no better off than on its own"
                elif margin < 0:
                    standing = f"it would already be {gap(-margin)} better off on its own"
                who = group if len(objector.coalition) == 1 else f"the group of {group}"
                said += [f"If {name} {paid} {way}, the nearest to objecting is {who}: {standing}."]
                said += [f"This leaves {_IDLE}"] * (skips and not both)
        return said + [f"Both leave {_IDLE}"] * both

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

    def _repr_html_(self) -> str:
        return f"<p>{'<br>'.join(map(escape, self.sentences()))}</p>"


def explain(
    game: Game,
    x: AllocationLike,
    player: Player,
    *,
    constraints: Constraints = None,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Explanation:
    """Say why a player has its share of `x`, in plain words and as data.

    It gives the player's own worth or cost, what it adds to the total, and its range in the core.
    It also names the proper coalition of the largest excess that has the player, and the one that
    does not. In a cost game the first is the nearest to objecting if the player paid more, and the
    second if it paid less, since the others would make up the difference. It passes over idle
    coalitions, which get exactly their own worth while the others get theirs, and over their sums
    and differences: no stable split moves their shares. An oracle needs ``settled`` for that.

    The options are those of `core`. The `constraints` narrow the player's range.

    See Also
    --------
    report : The same for every player, on one page.

    Examples
    --------
    >>> taxi = Game.from_dict({"Ann": 6, "Bo": 12, ("Ann", "Bo"): 14}, kind="cost")
    >>> explain(taxi, {"Ann": 3, "Bo": 11}, "Ann")
    Ann pays 3.
    Alone it would pay 6, so it saves 3.
    By joining the others it raises the total cost by 2.
    In every split that no group would leave, it pays between 2 and 6.
    If Ann paid more, the nearest to objecting is Ann: it is 3 better off than on its own.
    If Ann paid less, the nearest to objecting is Bo: it is 1 better off than on its own.
    """
    problem = pose(game, constraints, False, solver, time_limit, route)
    shares, (position,) = game.align(x), game.players.locate([player])
    least, limits = solve_least_core(problem), None
    if not is_empty(problem.game, least, 0):
        region, unit = CoreRegion.of(problem, 0.0, least), np.eye(1, game.n, position)[0]
        limits = np.array([_extreme(region, way * unit) for way in (1, -1)])
    return explanation(problem, shares, position, limits, [])


def _extreme(region: CoreRegion, costs: Floats) -> float:
    try:
        return float(np.abs(costs) @ region.minimum(costs).values)
    except UndefinedError:  # a list without singletons may leave a share unbounded
        return -float(costs.sum()) * math.inf


def explanation(
    problem: Problem, x: Floats, position: int, limits: Floats | None, idle: list[Bools]
) -> Explanation:
    """Explain one share, given its range in the core. Idle coalitions are added to `idle`."""
    game, own = problem.game, np.arange(problem.game.n) == position
    noise, rounding = tolerance_at(game, x, None), ROUNDING * np.abs(x).sum()
    blur = 5 * rounding + 2 * game.capabilities.accuracy  # no verdict rests on these amounts
    alone = worth_of(game, own)
    others = None if worth_of(game, own | ~own) is None else worth_of(game, ~own)

    is_idle = _excess(game, x, noise, own) == 0 == _excess(game, x, noise, ~own)
    sides = (own, ~own) if game.sign < 0 else (~own, own)
    more, less = (_objector(problem, x, own, side, is_idle, idle) for side in sides)
    lower, upper = [None, None] if limits is None else [cleaned(end, blur) for end in limits]
    return Explanation(
        player=game.players[position],
        share=cleaned(x[position], rounding),
        alone=None if alone is None else cleaned(alone, rounding),
        gain=None if alone is None else cleaned(game.sign * (x[position] - alone), noise),
        adds=None if others is None else cleaned(float(problem.total()) - others, blur),
        lower=lower,
        upper=upper,
        if_more=more[0],
        if_less=less[0],
        method=problem.source.label,
        kind=game.kind,
        players=game.players,
        is_constrained=problem.constraints is not None,
        skips_idle=(more[1], less[1]),
    )


def cleaned(amount: float, noise: float) -> float:
    """Return an amount, or zero if it is only noise."""
    return 0.0 if abs(amount) <= noise else float(amount)


def worth_of(game: Game, row: Bools) -> float | None:
    """Return a coalition's worth, or None if it cannot form."""
    with suppress(UndefinedError):
        return game.worths(row[None]).item()  # type: ignore[no-any-return]
    return None


def _excess(game: Game, x: Floats, noise: float, row: Bools) -> float:
    worth = worth_of(game, row)
    return -math.inf if worth is None else cleaned(game.sign * (worth - math.fsum(x[row])), noise)


def _objector(
    problem: Problem, x: Floats, own: Bools, side: Bools, is_idle: bool, idle: list[Bools]
) -> tuple[Objector | None, bool]:
    """Find the nearest objector that has the player if `side` has it, and else lacks it.

    Also say whether a nearer one was passed over.
    """
    known = len(idle)
    game, limits, row = problem.game, (own & side, ~own | side), None
    excess = partial(_excess, game, x, tolerance_at(game, x, None))
    can_skip = problem.source.route != "oracle" or game.capabilities.takes_settled
    nudged = x + game.sign * CHECKED_DIGITS * np.abs(x).mean()  # a tie goes to the smaller group
    if game.n == 1:
        return None, False
    with suppress(UndefinedError):  # no such coalition, or no other, can form
        row = best_between(game, lambda y: problem.largest(y).coalitions, x, *limits)[0]
        row = side if is_idle and excess(row) == 0 else row
        while can_skip and excess(row) == 0 == excess(~row):
            if (span := Span(np.array([own | ~own, row, *idle], float))).contains(own[None])[0]:
                break
            found = best_between(game, partial(_outside, problem, span), nudged, *limits)[0]
            idle.append(row)
            row = found
    if row is None:
        return None, False
    return Objector(game.decode(row), excess(row)), len(idle) > known and excess(row) < 0


def _outside(problem: Problem, span: Span, x: Floats) -> Bools:
    with problem.running():
        ties = problem.source.ties(x, span, lambda _: 0, problem.deadline)
    return np.zeros((0, len(x)), dtype=np.bool_) if ties is None else ties.some


def show_amount(amount: float, decimals: int | None) -> str:
    """Write an amount for a lay reader: with `decimals`, where noise breaks no tie, or six digits.

    Examples
    --------
    >>> show_amount(1234.5, 2), show_amount(-1e-9, 2), show_amount(1234567.8, None)
    ('1,234.50', '0.00', '1,234,568')
    """
    if decimals is None:
        return f"{amount:z,.6g}" if abs(amount) < 1e6 else f"{amount:,.0f}"
    return f"{round(round(amount, decimals + 6), decimals):z,.{max(decimals, 0)}f}"


def show_gap(gap: float, decimals: int | None) -> str:
    """Write a gain or a loss, with more decimals if it would otherwise read as none.

    Examples
    --------
    >>> show_gap(1.234, 2), show_gap(-0.00476, 2), show_gap(0, 2)
    ('1.23', '-0.005', '0.00')
    """
    return show_amount(gap, None if decimals is None else decimals_for(gap, decimals))


def decimals_for(gap: float, decimals: int) -> int:
    """Return `decimals`, or as many more as show the first digit of `gap`."""
    return max(decimals, math.ceil(-math.log10(abs(gap)) - 1e-6)) if gap else decimals


def show_group(coalition: Coalition, players: Players) -> str:
    """Name a coalition in words: by its members, or by the few who are not.

    Examples
    --------
    >>> town = Players("ABCDE")
    >>> show_group(frozenset("ABD"), town), show_group(frozenset("ABDE"), town)
    ('A, B and D', 'everyone but C')
    >>> show_group(frozenset(["Bo", "Ann, Ltd"]), Players(["Bo", "Ann, Ltd", "Cy"]))
    'Bo and “Ann, Ltd”'
    """
    is_most = len(coalition) > len(players) - len(coalition) + 2
    names = [str(player) for player in players if (player in coalition) != is_most]
    *first, last = [f"“{name}”" if "," in name or " and " in name else name for name in names]
    return "everyone but " * is_most + (f"{', '.join(first)} and {last}" if first else last)
