"""The one place that chooses how a game's rows are found."""

import logging
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from ...base.arrays import MAX_BOUNDED_PLAYERS
from ...base.checks import require_choice
from ...base.deadline import Deadline
from ...base.errors import GameError, TooLargeError
from ...model.capabilities import Capabilities, ask
from ...model.game import Game
from ...model.table import TableGame
from .source import Route, RowSource
from .table import TableSource

# A concept that calls another may hand on its source, with all that this has learnt.
RouteLike: TypeAlias = Route | RowSource | None

ROUTES: tuple[Route, ...] = ("list", "bounds", "oracle", "table")

_LOGGER = logging.getLogger("cgt")
_EVALUATIONS_AN_ORACLE_CALL = 100  # roughly


class Needs(NamedTuple):
    """What a concept asks of its rows, beyond the largest excess at a point.

    Attributes
    ----------
    settled
        To pass over settled coalitions, as the stages of a nucleolus do.
    exact
        To work in fractions.
    top
        This many of the largest excesses. None stands for all.
    table
        The worth of every coalition.
    """

    settled: bool = False
    exact: bool = False
    top: int | None = 1
    table: bool = False


def _why_no_list(game: Game, offered: Capabilities, needs: Needs, forced: bool) -> str | None:
    if ask(offered.listed) is None:
        return "the game is no list of the coalitions that can form"
    return "this concept needs every worth" if needs.table else None


def _why_no_bounds(game: Game, offered: Capabilities, needs: Needs, forced: bool) -> str | None:
    if offered.optimistic_bounds is None:
        return "the game offers no optimistic bounds"
    if game.n > MAX_BOUNDED_PLAYERS and not offered.takes_settled:
        return f"past {MAX_BOUNDED_PLAYERS} players, only an oracle can prove what bounds suggest"
    return _why_no_search(game, offered, needs, forced)


def _why_no_oracle(game: Game, offered: Capabilities, needs: Needs, forced: bool) -> str | None:
    if offered.largest_excess is None:
        return "the game offers no separation oracle"
    if needs.settled and not offered.takes_settled:
        return "this concept needs an oracle that takes `settled`"
    calls = ((needs.top or 1) - 1) * game.n
    if not forced and (calls * _EVALUATIONS_AN_ORACLE_CALL) >> game.n:
        return f"the table is faster for {needs.top} excesses"
    return _why_no_search(game, offered, needs, forced)


def _why_no_search(game: Game, offered: Capabilities, needs: Needs, forced: bool) -> str | None:
    if needs.table or needs.top is None:
        return "this concept needs every worth"
    if needs.exact:
        return "exact arithmetic needs a table or a list"
    if game.n <= (1 if forced else max(offered.table_up_to, 1)):
        return f"the table is faster at {game.n} player{'s' * (game.n > 1)}"
    return None


_RULES: dict[Route, Callable[[Game, Capabilities, Needs, bool], str | None]] = {
    "list": _why_no_list,
    "bounds": _why_no_bounds,
    "oracle": _why_no_oracle,
    "table": lambda *_: None,
}


def choose_route(game: Game, needs: Needs, route: RouteLike) -> tuple[Route, dict[str, str]]:
    """Return the first route that takes a game, and why those before it did not."""
    route = route.forced if isinstance(route, RowSource) else route
    if route is None and isinstance(game, TableGame):
        return "table", {}
    if route is not None:
        require_choice("route", route, ROUTES)
    offered, reasons = game.capabilities, dict[str, str]()
    for name in ROUTES if route is None else (route,):
        if (reason := _RULES[name](game, offered, needs, route is not None)) is None:
            return name, reasons
        reasons[name] = (offered.declined or {}).get(name, reason)
        _LOGGER.debug("route %r declines %r: %s", name, game, reasons[name])
    raise GameError(f"route={route!r} cannot be taken, because {reasons[name]}: leave route= out")


def choose_source(
    game: Game, needs: Needs, route: RouteLike = None, deadline: Deadline | None = None
) -> RowSource:
    """Return the source of a game's rows. A refusal says why each route declined."""
    if route is None and isinstance(game, TableGame):  # the commonest case has no choice to make
        _LOGGER.debug("route 'table' takes %r", game)
        return TableSource(game)
    name, reasons = choose_route(game, needs, route)
    if isinstance(route, RowSource) and route.route == name:
        return route
    _LOGGER.debug("route %r takes %r", name, game)
    try:
        source = _source_class(name).open(game, deadline)
    except TooLargeError as error:
        raise explained(error, reasons) from None
    source.forced = route.forced if isinstance(route, RowSource) else route
    if reasons and (declined := game.capabilities.declined):
        said = [f"no {name}: {reasons[name]}" for name in reasons if name in declined]
        source.remark = f" ({'; '.join(dict.fromkeys(said))})" * bool(said)
    return source


def explained(error: TooLargeError, reasons: dict[str, str]) -> TooLargeError:
    """Add to the refusal of a table why the other routes declined."""
    lines = [f"  route={name!r}: {reason}" for name, reason in reasons.items()]
    return TooLargeError("\n".join([str(error), *["Other routes:"] * bool(lines), *lines]))


def _source_class(route: Route) -> type[RowSource]:
    """Import a source when it is first used, so that a table's first answer stays quick."""
    if route == "table":
        return TableSource
    from . import bounds, listed, oracle

    return {
        "list": listed.ListSource,
        "bounds": bounds.BoundsSource,
        "oracle": oracle.OracleSource,
    }[route]
