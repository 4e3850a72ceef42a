"""The main solutions of a game, side by side."""

import inspect
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .base.errors import GameError, TooLargeError, UndefinedError
from .base.tolerances import ROUNDING
from .engine.excess.stages import Solver
from .model.game import Game, require_game
from .sets.core import Core, core
from .stability.excess_list import excesses
from .stability.largest_excess import largest_excesses
from .stability.nucleolus import nucleolus, prenucleolus
from .stability.programs import table_or_oracle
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
_MEASURES = ("in_core", "largest_excess")


def compare(
    game: Game,
    *,
    extra: Mapping[str, Any] | None = None,
    exact: bool = False,
    solver: Solver = None,
) -> pd.DataFrame:
    """Return a frame of the main solutions, with whether each is in the core.

    It has a row for each solution, and a column for each player, then ``in_core`` and
    ``largest_excess``, the most that a proper coalition would gain by leaving. A solution that
    is undefined or out of reach for the game has no row: ``frame.attrs["omitted"]`` says why.

    Parameters
    ----------
    extra
        More rows, by name: allocations, or functions of the game such as `modiclus`.
    exact
        Work in fractions, which needs every worth. An extra function gets ``exact=True`` if it
        takes it. An extra row that was computed in floats, or misses v(N), stays in floats.
    solver
        A PuLP solver for the nucleoli.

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
    solved = table_or_oracle(game, exact=exact)
    solutions: dict[str, Callable[[], Any]] = {
        concept.__name__: partial(concept, solved, **_accepted(concept, exact=exact, solver=solver))
        for concept in _CONCEPTS
    }
    for name, given in (extra or {}).items():
        if name in solutions:
            raise GameError(f"compare already has a row named {name!r}: choose another name")
        solutions[name] = partial(_extra_row, given, game, exact)

    stable, rows, omitted = core(solved), {}, {}
    for name, solution in solutions.items():
        try:
            x = solution()
        except (UndefinedError, TooLargeError) as error:
            omitted[name] = str(error)
            continue
        rows[name] = (exact and _exact_row(solved, x)) or _float_row(stable, x)
    columns = pd.Index([*game.players, *_MEASURES], tupleize_cols=False)
    index = pd.Index(list(rows), name="solution", tupleize_cols=False)
    frame = pd.DataFrame(list(rows.values()), index=index, columns=columns)
    frame.attrs["omitted"] = omitted
    return frame


def _accepted(concept: Callable[..., Any], **options: Any) -> dict[str, Any]:
    """Return those of the options that are set, and that a function has parameters for."""
    return {k: v for k, v in options.items() if v and k in inspect.signature(concept).parameters}


def _extra_row(given: Any, game: Game, exact: bool) -> Any:
    return given(game, **_accepted(given, exact=exact)) if callable(given) else given


def _exact_row(game: Game, solution: Any) -> list[Any] | None:
    """Measure a solution in fractions, unless it has been rounded."""
    x, solution = game.align(solution, exact=True), getattr(solution, "allocation", solution)
    if sum(x) != game._grand_worth(True) or not getattr(solution, "exact", True):
        return None
    largest = max(excesses(game, x, top=1, exact=True), default=Fraction(0))
    return [*x, largest <= 0, largest]


def _float_row(stable: Core, solution: Any) -> list[Any]:
    x = stable.game.align(solution)
    _, largest = largest_excesses(stable.game, x, -np.inf, 1)
    significant = np.abs(largest) > ROUNDING * np.abs(x).sum()
    return [*x, x in stable, largest[significant].sum()]
