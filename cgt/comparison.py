"""The main solutions of a game, side by side."""

import inspect
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from .base.deadline import Deadline
from .base.errors import GameError, TimeLimitError, TooLargeError, UndefinedError
from .base.tolerances import ROUNDING
from .engine.excess.stages import Solver
from .model.allocation import offered_allocation
from .model.bounds import evaluating_until
from .model.game import Game, require_game
from .model.tabulation import unasked_table
from .sets.core import core
from .stability.nucleolus import nucleolus, prenucleolus
from .stability.programs import Problem, pose
from .stability.sources.choice import RouteLike
from .stability.weighted_nucleoli import per_capita_nucleolus
from .values.compromise import tau_value
from .values.shapley import shapley_value
from .values.surplus import equal_surplus_value, gately_point

_CONCEPTS: tuple[Callable[..., Any], ...] = (
    shapley_value,
    nucleolus,
    prenucleolus,
    per_capita_nucleolus,
    tau_value,
    gately_point,
    equal_surplus_value,
)
_NEED_A_TABLE = (shapley_value, tau_value)
_MAX_TABLE_SECONDS = 60
_MEASURES = ("in_core", "largest_excess")


def compare(
    game: Game,
    *,
    extra: Mapping[str, Any] | None = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> pd.DataFrame:
    """Return a frame of the main solutions, with whether each is in the core.

    It has a row for each solution, and a column for each player, then ``in_core`` and
    ``largest_excess``, the most that a proper coalition would gain by leaving. As in `Core.check`,
    ``round(x, 2)`` is in the core if `x` is. A solution that is undefined or out of reach for the
    game has no row: ``frame.attrs["omitted"]`` says why, and ``attrs["undefined"]`` lists those
    that more time would not give.

    Parameters
    ----------
    extra
        More rows, by name: allocations, or functions of the game such as `modiclus`.
    exact
        Work in fractions, which needs every worth. An extra function gets ``exact=True`` if it
        takes it. An extra row that was computed in floats, or misses v(N), stays in floats.
    solver
        A PuLP solver for the nucleoli.
    time_limit
        The seconds for the whole frame. A solution that is not found by then has no row.
    route
        As in `nucleolus`. Unless it is the table, a solution that needs every worth has a row only
        if they take under a minute: pass ``game.tabulate()`` to wait for longer.

    See Also
    --------
    shapley_value, nucleolus, core : The main solutions, one at a time.

    Examples
    --------
    >>> game = Game.from_vector([0, 0, 0, 1, 1, 0, 1], order="size", players="LRS")
    >>> compare(game, extra={"offer": [0.8, 0.1, 0.1]}).round(2)
                             L     R     S  in_core  largest_excess
    solution
    shapley_value         0.67  0.17  0.17    False            0.17
    nucleolus             1.00  0.00  0.00     True            0.00
    prenucleolus          1.00  0.00  0.00     True            0.00
    per_capita_nucleolus  1.00  0.00  0.00     True            0.00
    tau_value             1.00  0.00  0.00     True            0.00
    gately_point          1.00  0.00  0.00     True            0.00
    equal_surplus_value   0.33  0.33  0.33    False            0.33
    offer                 0.80  0.10  0.10    False            0.10
    >>> compare(game, exact=True).loc["shapley_value"].tolist()[:3]
    [Fraction(2, 3), Fraction(1, 6), Fraction(1, 6)]
    """
    require_game(game)
    if extra is not None and not isinstance(extra, Mapping):
        raise GameError("extra must map each row's name to an allocation or a function of the game")
    for name in set(_MEASURES).intersection(game.players):
        raise GameError(f"compare has a column named {name!r}: give that player another label")
    problem = pose(game, None, exact, solver, time_limit, route)
    table = cache(partial(_table_or_refusal, problem))
    solutions: dict[str, Callable[[], Any]] = {
        concept.__name__: partial(_own_row, concept, problem, table) for concept in _CONCEPTS
    }
    for name, given in (extra or {}).items():
        if name in solutions:
            raise GameError(f"compare already has a row named {name!r}: choose another name")
        solutions[name] = partial(_extra_row, given, game, exact)

    rows, omitted, undefined = {}, {}, []
    for name, solution in solutions.items():
        try:
            with evaluating_until(problem.deadline):
                rows[name] = _measured(problem, solution())
        except (UndefinedError, TooLargeError, TimeLimitError) as error:
            omitted[name] = str(error)
            undefined += [name] * isinstance(error, UndefinedError)
    columns = pd.Index([*game.players, *_MEASURES], tupleize_cols=False)
    index = pd.Index(list(rows), name="solution", tupleize_cols=False)
    frame = pd.DataFrame(list(rows.values()), index=index, columns=columns)
    frame.attrs.update(omitted=omitted, undefined=undefined)
    return frame


def _own_row(
    concept: Callable[..., Any], problem: Problem, table: Callable[[], Game | TooLargeError]
) -> Any:
    """Apply a concept. All of them share one source, and one table if they need that."""
    game, exact = problem.game, problem.exact
    if concept in _NEED_A_TABLE and offered_allocation(game, concept.__name__, exact=exact) is None:
        if isinstance(found := table(), TooLargeError):
            raise found
        game = found
    return concept(game, **_accepted(concept, exact=exact, **_shared_options(problem)))


def _table_or_refusal(problem: Problem) -> Game | TooLargeError:
    if problem.source.route in ("table", "list"):
        return problem.game
    deadline = problem.deadline or Deadline(None)
    seconds = min(_MAX_TABLE_SECONDS, deadline.seconds_left / 2)
    try:
        return unasked_table(problem.game, deadline.check, max_seconds=seconds)
    except TooLargeError as refusal:
        return refusal


def _shared_options(problem: Problem) -> dict[str, Any]:
    time_limit = None if problem.deadline is None else problem.deadline.seconds_left
    return {"solver": problem.solver, "time_limit": time_limit, "route": problem.source}


def _accepted(concept: Callable[..., Any], **options: Any) -> dict[str, Any]:
    """Return those of the options that are set, and that a function has parameters for."""
    given = {k: v for k, v in options.items() if v is not None and v is not False}
    return {k: v for k, v in given.items() if k in inspect.signature(concept).parameters}


def _extra_row(given: Any, game: Game, exact: bool) -> Any:
    return given(game, **_accepted(given, exact=exact)) if callable(given) else given


def _measured(problem: Problem, solution: Any) -> list[Any]:
    """Return a solution's row: in fractions if that is asked for, and they have every digit."""
    game, solution = problem.game, getattr(solution, "allocation", solution)
    x = game.align(solution, exact=problem.exact)
    if exact := problem.exact and getattr(solution, "exact", True) and sum(x) == problem.total():
        largest = max(problem.source.ranked(x, 1, True).excesses, default=Fraction(0))
    else:
        found = problem.largest(x := game.align(solution)).excesses
        largest = found[np.abs(found) > ROUNDING * np.abs(x).sum()].sum()
    return [*x, solution in core(game, exact=exact, **_shared_options(problem)), largest]
