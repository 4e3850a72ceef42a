"""How much the agents can earn: all together, at most, and set by set."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.arrays import read_only
from ..base.deadline import Deadline
from ..base.errors import GameError
from ..engine.excess.stages import Solver
from ..model.result import Result
from ..model.table import TableGame
from .game import OCFGame
from .one_off import OneOffTaskGame
from .outcome import Outcome
from .packing import Columns, Means
from .structure_search import best_found


@dataclass(frozen=True, eq=False, repr=False)
class OptimalStructure(Result):
    """A structure of the highest total worth.

    Attributes
    ----------
    structure
        The contributions: a row for each coalition and a column for each agent.
    tasks
        In a one-off task game, each coalition's task. Otherwise None.
    worths
        Each coalition's worth.
    welfare
        Their sum.
    bound
        No structure is worth more. It is infinite if nothing is known.
    is_optimal
        Whether the structure is proved best. Without a time limit it always is.
    resolution
        The grid on which a continuous game was solved, and None for a discrete game.
    method
        What found it.
    """

    structure: np.ndarray
    tasks: tuple[int, ...] | None
    worths: np.ndarray
    welfare: float
    bound: float
    is_optimal: bool
    resolution: int | None
    method: str


@dataclass(frozen=True, eq=False, repr=False)
class WelfareBound(Result):
    """The best total worth when coalitions may form fractionally.

    Attributes
    ----------
    value
        The bound, equal to ``prices @ endowments + task_prices.sum()``.
    prices
        The shadow price of a unit of each agent's resource.
    task_prices
        The shadow price of each one-off task. No coalition is worth more than the price of its
        resources and its task, which proves the bound.
    structure, tasks, weights
        The coalitions that reach the bound, their one-off tasks or None, and how much each forms.
    is_optimal
        False if the time limit passed. The bound then holds, but the coalitions do not reach it.
    resolution
        The grid on which a continuous game was solved, and None for a discrete game.
    method
        What found it.
    """

    value: float
    prices: np.ndarray
    task_prices: np.ndarray
    structure: np.ndarray
    tasks: tuple[int, ...] | None
    weights: np.ndarray
    is_optimal: bool
    resolution: int | None
    method: str


def optimal_structure(
    game: OCFGame, *, time_limit: float | None = None, solver: Solver = None
) -> OptimalStructure:
    """Find a list of partial coalitions, within the endowments, of the highest total worth.

    Parameters
    ----------
    time_limit
        Seconds after which the best structure found is returned, with a bound. A one-off task game
        may then be of any size: if the exact search cannot finish, an iterated local search takes
        the rest of the time. Where coalitions are too many to list, the bound is infinite unless
        the tasks offer `Task.best_coalitions`.
    solver
        A PuLP solver that reports duals, for the integer program of a one-off task game.

    See Also
    --------
    welfare_bound : An upper bound that is cheaper to compute.

    References
    ----------
    :cite:t:`Chalkiadakis2010`.

    Examples
    --------
    Three agents with two units each can do a three-unit task twice, if one of them works on both.

    >>> from cgt import ocf
    >>> ocf.optimal_structure(ocf.threshold_task_game([2, 2, 2], [(3, 1)])).welfare
    2.0
    """
    best, bound, is_optimal, method = best_found(game, means_of(game, time_limit, solver))
    return OptimalStructure(
        structure=read_only(game._in_units(best.usage)),
        tasks=task_labels(game, best),
        worths=read_only(best.worths),
        welfare=float(best.worths.sum()),
        bound=bound,
        is_optimal=is_optimal,
        resolution=game.resolution,
        method=method,
    )


def welfare_bound(
    game: OCFGame, *, time_limit: float | None = None, solver: Solver = None
) -> WelfareBound:
    """Bound the welfare by the linear relaxation of the optimal structure, and price resources.

    It uses column generation: a coalition is added only when it is worth more than the price of its
    resources. So one-off tasks that offer `Task.best_coalitions` may have far too many coalitions
    to list.

    Parameters
    ----------
    time_limit
        Seconds after which the lowest bound so far is returned.
    solver
        A PuLP solver that reports duals. A threshold task game needs none, and refuses it.

    Examples
    --------
    >>> from cgt import ocf
    >>> bound = ocf.welfare_bound(ocf.threshold_task_game([4, 7], [(5, 15), (4, 10)]))
    >>> bound.value, bound.prices
    (33.0, array([3., 3.]))
    """
    require_ocf_game(game)
    relaxation = game._relaxation(Means(Deadline(time_limit), solver))
    used = relaxation.weights > 0
    return WelfareBound(
        value=relaxation.value,
        prices=read_only(relaxation.prices / game._step_size),
        task_prices=read_only(relaxation.task_prices),
        structure=read_only(game._in_units(relaxation.columns.usage[used])),
        tasks=task_labels(game, relaxation.columns[used]),
        weights=read_only(relaxation.weights[used]),
        is_optimal=relaxation.is_optimal,
        resolution=game.resolution,
        method="linear relaxation",
    )


def superadditive_cover(
    game: OCFGame, *, time_limit: float | None = None, solver: Solver = None
) -> TableGame:
    """Return the ordinary game in which a set of agents is worth its best structure.

    Every concept of `cgt` applies to it. In a one-off task game each set may use every task, so
    there the cover need not be superadditive. The options are those of `optimal_structure`, but
    the cover is exact or nothing: after `time_limit` seconds, a `cgt.TimeLimitError` is raised.

    References
    ----------
    :cite:t:`Chalkiadakis2010`.

    Examples
    --------
    >>> from cgt import ocf
    >>> game = ocf.threshold_task_game([4, 6], [(5, 15), (4, 10)])
    >>> ocf.superadditive_cover(game).to_vector(order="bitmask")
    array([ 0., 10., 15., 30.])
    """
    means = means_of(game, time_limit, solver)
    return TableGame(game._cover_values(means), game.players)


def means_of(game: OCFGame, time_limit: float | None, solver: Solver) -> Means:
    """Check the game and the options of a search that needs a solver only for one-off tasks."""
    require_ocf_game(game)
    if solver is not None and not isinstance(game, OneOffTaskGame):
        raise GameError("a repeatable game is solved by a dynamic program: leave solver= out")
    return Means(Deadline(time_limit), solver)


def read_structure(game: OCFGame, structure: Any, tasks: Iterable[int] | None = None) -> Columns:
    """Check and value a matrix of contributions, an `Outcome`, or a result that holds either."""
    structure = getattr(structure, "outcome", structure)
    if isinstance(structure, OptimalStructure | Outcome):
        tasks = structure.tasks if tasks is None else tasks
        structure = (
            structure.contributions if isinstance(structure, Outcome) else structure.structure
        )
    steps, numbers = game._listed(structure, tasks)
    return Columns(steps, game._worths(steps, numbers), numbers)


def require_structure_for(tasks: Any, structure: Any) -> None:
    """Refuse tasks that would be ignored."""
    if structure is None and tasks is not None:
        raise GameError("tasks= names the tasks of a given structure. Give structure= too.")


def task_labels(game: OCFGame, structure: Columns) -> tuple[int, ...] | None:
    """Return a structure's tasks as users see them."""
    return tuple(structure.tasks.tolist()) if isinstance(game, OneOffTaskGame) else None


def require_ocf_game(game: object) -> None:
    """Refuse an ordinary game, for which `cgt` has functions of the same names."""
    if not isinstance(game, OCFGame):
        raise GameError(
            f"cgt.ocf takes an OCFGame, not a {type(game).__name__}. "
            "The concepts of ordinary games are in cgt itself."
        )
