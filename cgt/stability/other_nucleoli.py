"""The nucleolus for a coalition structure, and the anti-nucleolus."""

from collections.abc import Iterable, Mapping

from ..base.checks import require_choice
from ..base.deadline import Deadline
from ..base.errors import UndefinedError
from ..engine.excess.stages import Solver
from ..model.allocation import Allocation, closed_form_first, offered_allocation
from ..model.coalitions import CoalitionLike, Player
from ..model.game import Game, require_game
from ..model.text import show_number
from ..structures.partitions import parse_partition
from ..transforms.dual import dual_game
from ..transforms.extremes import imputation_bounds
from .constraints import Constraints
from .nucleolus import nucleolus, prenucleolus
from .programs import Over, pose
from .sources.choice import RouteLike


def structure_nucleolus(
    game: Game,
    structure: Iterable[CoalitionLike] | Mapping[Player, object],
    *,
    over: Over = "imputations",
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return the nucleolus when each block of `structure` shares out its own worth.

    So ``x(B) = v(B)`` for each block B. The excesses of all coalitions count, including those with
    members in several blocks. `structure` lists the blocks, or maps each player to the name of its
    block. ``over="preimputations"`` drops the requirement that each player does at least as well as
    alone. The other options are those of `nucleolus`.

    Raises
    ------
    UndefinedError
        If the members of a block do better on their own.

    See Also
    --------
    aumann_dreze_value : The Shapley value for the same setting.
    structure_least_core : Also chooses the structure.

    References
    ----------
    :cite:t:`AumannDreze1974`.

    Examples
    --------
    >>> game = Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size", players="ABC")
    >>> structure_nucleolus(game, [["A", "B"], ["C"]]).to_dict()
    {'A': 1.5, 'B': 2.5, 'C': 0.0}
    """
    require_game(game)
    require_choice("over", over, ("imputations", "preimputations"))
    blocks = parse_partition(game, structure, what="the structure")
    if solver is None and constraints is None and route is None:
        Deadline(time_limit)  # refuses a bad limit
        options = {"structure": list(map(game.decode, blocks)), "over": over}
        if offered := offered_allocation(game, "structure_nucleolus", exact=exact, **options):
            return offered
    problem = pose(game, constraints, exact, solver, time_limit, route, settled=True)
    return problem.program(over=over, blocks=blocks).lexicographic_minimum()


@closed_form_first
def anti_nucleolus(
    game: Game,
    *,
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return the nucleolus of the dual game, which raises the smallest excesses first.

    It ranges over the efficient allocations at which each player does at least as well as its
    utopia payoff v(N) - v(N - i). The options are those of `nucleolus`.

    Raises
    ------
    UndefinedError
        If there is no such allocation. There is still an `anti_prenucleolus`.

    See Also
    --------
    dual_game : The game whose nucleolus this is.

    References
    ----------
    :cite:t:`FunakiMeinhardt2006` study the `anti_prenucleolus`.

    Examples
    --------
    >>> game = Game.from_vector([5, 6, 7, 8, 9, 9, 10], order="size")
    >>> anti_nucleolus(game).values.round(9)
    array([3., 3., 4.])
    """
    dual = dual_game(game)
    try:
        return nucleolus(
            dual,
            constraints=constraints,
            exact=exact,
            solver=solver,
            time_limit=time_limit,
            route=route,
        )
    except UndefinedError:
        utopia, total = dual._singleton_worths(exact), dual._grand_worth(exact)
        if imputation_bounds(dual, utopia, total) is not None:
            raise
        raise UndefinedError(
            f"the dual game has no imputation: the utopia payoffs add up to "
            f"{show_number(utopia.sum())}, which v(N) = {show_number(total)} cannot "
            "grant. The anti_prenucleolus exists for every game."
        ) from None


@closed_form_first
def anti_prenucleolus(
    game: Game,
    *,
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return the efficient allocation that maximises the smallest excess, then the next, and so on.

    It is the `prenucleolus` of the dual game, and takes the same options.

    References
    ----------
    :cite:t:`FunakiMeinhardt2006`.

    Examples
    --------
    >>> game = Game.from_vector([0, 0, 0, 4, 5, 6, 9], order="size")
    >>> anti_prenucleolus(game).values.round(9)
    array([3., 3., 3.])
    """
    return prenucleolus(
        dual_game(game),
        constraints=constraints,
        exact=exact,
        solver=solver,
        time_limit=time_limit,
        route=route,
    )
