"""The nucleolus and the prenucleolus."""

from ..engine.excess.stages import Solver
from ..model.allocation import Allocation, closed_form_first
from ..model.game import Game
from .constraints import Constraints, read_constraints
from .programs import Over, game_program, is_known_convex, start_clock, table_or_oracle, types_of


@closed_form_first
def nucleolus(
    game: Game,
    *,
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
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

    Raises
    ------
    UndefinedError
        If the game has no imputation. It still has a `prenucleolus`.
    InfeasibleError
        If no imputation meets the constraints. It names a minimal set of them that conflict.
    TimeLimitError
        If the time limit passes. Unlike the `least_core`, the nucleolus has no partial answer.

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
        return prenucleolus(game, exact=exact, solver=solver, time_limit=time_limit)
    return _nucleolus(game, "imputations", constraints, exact, solver, time_limit)


@closed_form_first
def prenucleolus(
    game: Game,
    *,
    constraints: Constraints = None,
    exact: bool = False,
    solver: Solver = None,
    time_limit: float | None = None,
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
    return _nucleolus(game, "preimputations", constraints, exact, solver, time_limit)


def _nucleolus(
    game: Game,
    over: Over,
    constraints: Constraints,
    exact: bool,
    solver: Solver,
    time_limit: float | None,
) -> Allocation:
    progress, rules = start_clock(time_limit), read_constraints(game, constraints, exact)
    if rules is not None and rules.need_fractions:
        x = _nucleolus(game, over, constraints, True, solver, time_limit)
        return Allocation(x.players, x.values.astype(float), x.method)
    game = table_or_oracle(game, settled=True, exact=exact, progress=progress)
    stated = game_program(
        game,
        over=over,
        exact=exact,
        types=types_of(game, rules),
        constraints=rules,
        progress=progress,
    )
    return stated.lexicographic_minimum(solver)
