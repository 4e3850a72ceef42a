"""The nucleolus and the prenucleolus."""

from ..engine.excess.stages import Solver
from ..model.allocation import Allocation, closed_form_first
from ..model.game import Game
from .constraints import Constraints
from .programs import is_known_convex, pose
from .sources.choice import RouteLike


@closed_form_first
def nucleolus(
    game: Game,
    *,
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return the nucleolus: the imputation that lexicographically minimises the excesses.

    The excess of a coalition S is ``v(S) - x(S)``, or ``x(S) - c(S)`` in a cost game. Among the
    imputations, the nucleolus minimises the largest excess, then the second largest, and so on. It
    is a single point, and lies in the core whenever the core is not empty.

    It is found by a sequence of linear programs. A game with a separation oracle needs no table of
    all coalitions.

    Parameters
    ----------
    constraints
        Linear constraints on the shares, as in `core`. The answer is then the nucleolus over the
        imputations that meet them.
    exact
        Return fractions, proved in rational arithmetic.
    solver
        A PuLP solver. Up to 30 players it is used even if the game has a closed form.
    time_limit
        The seconds after which to give up.
    route
        Where the coalitions come from: ``"table"``, ``"list"``, ``"oracle"`` or ``"bounds"``. By
        default it is a closed form, or else the fastest of these that the game offers.

    Raises
    ------
    UndefinedError
        If the game has no imputation. It still has a `prenucleolus`.
    InfeasibleError
        If no imputation meets the constraints. It names a minimal set of them that conflict.
    TimeLimitError
        If the time limit passes. Its ``best`` is the last allocation found, which is no nucleolus.

    See Also
    --------
    prenucleolus : The same over all efficient allocations.
    verify_nucleolus : Checks an answer by an independent method.
    least_core : Minimises only the largest excess.

    References
    ----------
    :cite:t:`Schmeidler1969`. The sequence of linear programs is from :cite:t:`Kopelowitz1967` and
    :cite:t:`Maschler1979`. For row generation see :cite:t:`Hallefjord1995`, and for later
    algorithms :cite:t:`Benedek2021`.

    Examples
    --------
    >>> estate = Game.from_vector([0, 0, 0, 0, 0, 100, 200], order="size")
    >>> list(nucleolus(estate))
    [50.0, 75.0, 75.0]
    >>> nucleolus(estate * 0.001, exact=True)[1]
    Fraction(3, 40)
    >>> list(nucleolus(estate, constraints=lambda x: [x[2] <= 60]))
    [50.0, 90.0, 60.0]
    """
    if constraints is None and is_known_convex(game):  # its core then holds the prenucleolus
        return prenucleolus(game, exact=exact, solver=solver, time_limit=time_limit, route=route)
    problem = pose(game, constraints, exact, solver, time_limit, route, settled=True)
    return problem.program(over="imputations").lexicographic_minimum()


@closed_form_first
def prenucleolus(
    game: Game,
    *,
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
    route: RouteLike = None,
) -> Allocation:
    """Return the prenucleolus: the efficient allocation that lexicographically minimises excesses.

    It is defined like the `nucleolus`, and takes the same options, but it need not be an
    imputation. So it may give a player less than that player has alone, and it exists for every
    game. The two are equal whenever the core is not empty.

    References
    ----------
    :cite:t:`Schmeidler1969`. :cite:t:`Sobolev1975` characterises it by axioms.

    Examples
    --------
    >>> game = Game.from_vector([0, 0, 0, 10, 0, 0, 2], order="size")
    >>> list(prenucleolus(game)), list(nucleolus(game))
    ([3.0, 3.0, -4.0], [1.0, 1.0, 0.0])
    """
    problem = pose(game, constraints, exact, solver, time_limit, route, settled=True)
    return problem.program().lexicographic_minimum()
