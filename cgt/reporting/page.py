"""Writing a report as one HTML file."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..base.arrays import Floats
from ..base.checks import require_count
from ..base.deadline import Deadline
from ..base.errors import GameError, TimeLimitError, UndefinedError
from ..base.files import replace_atomically
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation, AllocationLike
from ..model.game import Game, require_game
from ..stability.constraints import Constraints, read_constraints
from ..stability.explanation import decimals_for, show_amount, show_gap, show_group
from ..stability.nucleolus import nucleolus, prenucleolus
from ..stability.sources.choice import RouteLike
from .findings import Findings

_MOST_DECIMALS = 20
_TWINS = "nucleolus", "prenucleolus"
_NO_SPLIT = "no split was found in time for a page: raise time_limit, or pass one as allocation="


def report(
    game: Game,
    path: str | PathLike[str],
    *,
    allocation: AllocationLike | None = None,
    title: str | None = None,
    decimals: int | None = None,
    constraints: Constraints = None,
    solver: Solver = None,
    time_limit: float | None = 60,
    route: RouteLike = None,
) -> Path:
    """Write one HTML page about an allocation, for a reader who knows no game theory.

    The page has the bills, each member's saving, whether any group would leave, the reasons for
    each share, and the other main rules side by side. If the total is that of separate groups, as
    in a list or a `superadditive_cover`, it names them. It loads nothing from outside.

    Parameters
    ----------
    path
        The file, whose name ends in ``.html``. One that exists is replaced.
    allocation
        By default the `nucleolus`, or the `prenucleolus` if there is no imputation.
    title
        The page's heading.
    decimals
        The bills are rounded to these, and still add up: -3 gives thousands. The verdict is about
        the unrounded ones. By default there are two, or as many more as give a typical bill three
        digits. An allocation from ``round(x, decimals)`` keeps its bills.
    constraints, solver, route
        As in `nucleolus`. The page lists the `constraints` by name. They bind the default
        allocation, and narrow the stable ranges in the text and the chart. Other rules ignore them.
    time_limit
        The seconds for the whole page. A part that is not found in time is left out, and the page
        says so. The default allocation gets two thirds of them. If that is too little, the page is
        about the best split found, and says so. If none was found, it is a `TimeLimitError`.

    See Also
    --------
    explain, compare : Two of its parts, as data.

    Examples
    --------
    >>> import tempfile
    >>> taxi = Game.from_dict({"Ann": 6, "Bo": 12, ("Ann", "Bo"): 14}, kind="cost")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     page = report(taxi, Path(folder, "taxi.html")).read_text(encoding="utf-8")
    >>> "Ann pays 4.00." in page
    True
    """
    require_game(game)
    path, deadline = require_page(path), Deadline(time_limit)
    if decimals is not None:
        require_count("decimals", decimals, -_MOST_DECIMALS)
    rule, agreed, is_provisional = None, read_constraints(game, constraints), False
    if allocation is None:
        options: dict[str, Any] = {"constraints": constraints, "solver": solver, "route": route}
        rule, search = "nucleolus", deadline.share(2 / 3)
        try:
            try:
                allocation = nucleolus(game, time_limit=search.time_limit, **options)
            except UndefinedError:
                rule = "prenucleolus"
                allocation = prenucleolus(game, time_limit=search.time_limit, **options)
        except TimeLimitError as error:
            if error.best is None:
                raise TimeLimitError(_NO_SPLIT) from error
            allocation, is_provisional = error.best, True
    given = getattr(allocation, "allocation", allocation)
    method = given.method if isinstance(given, Allocation) else "given"
    x = Allocation(game.players, game.align(getattr(given, "unrounded", None) or given), method)
    decimals = _decimals(x, given, decimals)
    found = Findings(game, x, decimals, agreed, solver, route, deadline)
    rules = dict(sorted(found.rules.items(), key=lambda item: item[0] not in _TWINS))
    agree = partial(np.allclose, rtol=0, atol=found.tolerance)
    same = [name for name, (shares, _) in rules.items() if agree(shares, x.values)]
    twins = [rules[name][0] for name in _TWINS if name in rules]
    if len(twins) == 2 and agree(*twins):
        del rules["prenucleolus"]

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["amount"] = partial(show_amount, decimals=decimals)
    environment.filters["gap"] = partial(show_gap, decimals=decimals)
    environment.filters["floor"] = partial(_floor, decimals=decimals)
    environment.filters["fraction"] = lambda weight: Fraction(weight).limit_denominator()
    environment.filters["group"] = partial(show_group, players=game.players)
    environment.filters["bills"] = lambda y: list(round(Allocation(game.players, y, ""), decimals))
    page = environment.get_template("report.html.jinja").render(
        game=game,
        found=found,
        title=title,
        decimals=decimals,
        method=method,
        rule=rule or next(iter(same), None),
        is_provisional=is_provisional,
        is_bound=bool(rule and agreed),
        constraints=agreed,
        decimals_for=decimals_for,
        rules=rules,
        gains=_gains(found),
        margins=_places(np.array([[0, group.margin] for group in found.closest or []]), found),
        version=version("coalitional-games"),
    )
    with replace_atomically(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="xmlcharrefreplace")
    return path


def require_page(path: str | PathLike[str]) -> Path:
    """Refuse, before any work, a file that is no web page or has no folder."""
    page = Path(path)
    if page.suffix.lower() not in (".html", ".htm"):
        raise GameError(f"cannot write a report to {page}: its name must end in .html")
    if not page.parent.is_dir():
        raise GameError(f"cannot write a report to {page}: there is no folder {page.parent}")
    return page


def _decimals(x: Allocation, given: object, asked: int | None) -> int:
    """Choose the page's decimals. If the `given` bills are rounded already, they must stay."""
    sizes = np.abs(x.values)
    typical = np.median(sizes[sizes >= 1e-6 * sizes.max()])  # not a share that is only noise
    wanted = decimals_for(float(typical) / 100, 2) if asked is None else asked
    if not isinstance(given, Allocation) or given.unrounded is None:
        return wanted
    others = range(-_MOST_DECIMALS, _MOST_DECIMALS + 1) if asked is None else ()
    for decimals in [wanted, *sorted(others, key=lambda other: abs(other - wanted))]:
        if round(given, decimals) == given:
            return decimals
    raise GameError(f"the allocation is rounded to other decimals than {wanted}: pass it unrounded")


def _floor(gap: float, decimals: int) -> float:
    """Round a lower bound down, so that it is still one."""
    steps = 10.0 ** decimals_for(gap, decimals)
    return math.floor(round(gap * steps, 4)) / steps


def _gains(found: Findings) -> dict[str, Any] | None:
    """Place each member's gain from joining, and its stable range, on one axis."""
    if None in found.alone:
        return None
    sign, alone = found.game.sign, np.array(found.alone, dtype=np.float64)[:, None]
    gains = sign * (found.shares[:, None] - alone)
    spans = gains[:, [0, 0]] if found.ranges is None else np.sort(sign * (found.ranges - alone))
    numbers = np.hstack([gains, spans, 0 * gains])
    return {"least": numbers.min(), "most": numbers.max(), "places": _places(numbers, found)}


def _places(numbers: Floats, found: Findings) -> list[list[float]]:
    """Place numbers, with 0 among them, on an axis from 0 to 100. Rounding errors stay unseen."""
    least, most = numbers.min(initial=0), numbers.max(initial=0)
    places = 100 * (numbers - least) / (max(most - least, 100 * found.tolerance) or 1)
    return places.round(2).tolist()  # type: ignore[no-any-return]
