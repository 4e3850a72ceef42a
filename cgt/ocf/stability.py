"""Whether any set of agents gains by deviating from an outcome."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from ..base.arrays import read_only
from ..base.checks import require_choice
from ..base.errors import GameError, TimeLimitError
from ..base.numbers import as_float
from ..base.tolerances import SOLVER_ACCURACY
from ..engine.excess.stages import Solver
from ..model.coalitions import Coalition, show_coalition
from ..model.result import Result, Verdict
from .deviations import ARBITRATIONS, Arbitration, DeviationSearch, Move
from .game import OCFGame
from .one_off import OneOffTaskGame
from .one_off_deviations import OneOffSearch
from .outcome import Outcome
from .packing import Columns, Means
from .repeatable import RepeatableGame
from .repeatable_deviations import RepeatableSearch
from .welfare import means_of, read_structure, require_ocf_game, task_labels

_SPLIT_TOLERANCE = 1e-6  # of a worth, since users type rounded payoffs


@dataclass(frozen=True, eq=False, repr=False)
class Deviation(Result):
    """How a set of agents does better than in an outcome.

    Attributes
    ----------
    coalition
        The deviators.
    gain
        Their earnings less their total payoff in the outcome.
    earnings
        The worth of their new structure, plus `retained`.
    retained
        What the coalitions that they share with outsiders still pay them.
    withdrawn
        What they take out of each of the outcome's coalitions.
    structure, tasks
        The coalitions that they form with that and their unused resources, and in a one-off task
        game each one's task.
    """

    coalition: Coalition
    gain: float
    earnings: float
    retained: float
    withdrawn: np.ndarray
    structure: np.ndarray
    tasks: tuple[int, ...] | None


def is_stable(
    game: OCFGame,
    outcome: Outcome,
    *,
    arbitration: Arbitration = "refined",
    tol: float = 1e-9,
    time_limit: float | None = None,
    solver: Solver = None,
) -> Verdict:
    """Check that no set of agents can earn more than its total payoff by deviating.

    A deviating set of agents keeps its unused resources and the coalitions wholly inside it, and
    withdraws any part d of its contributions from each coalition c that it shares with outsiders.
    It earns the worth of the best structure within what it then holds, and what each such c still
    pays it. The `arbitration` rule decides that payment:

    ============  ===================================================================
    conservative  nothing
    sensitive     its old payoff, if no outsider in c is in a coalition that it left
    refined       its old payoff, if d = 0
    optimistic    v(c - d) less the outsiders' old payoff, if that is positive
    ============  ===================================================================

    In a one-off task game it may use the tasks that are open or that it releases. It releases a
    task by withdrawing all that it put in, if what outsiders put in earns nothing by itself.

    Parameters
    ----------
    tol
        A gain counts when it exceeds this fraction of the deviators' earnings.
    time_limit
        Seconds after which the best deviation found so far is the witness. If there is none yet,
        a `cgt.TimeLimitError` is raised.
    solver
        A PuLP solver that reports duals, for the integer programs of a one-off task game.

    Returns
    -------
    Verdict
        If the outcome is unstable, the witness is a `Deviation` of the largest gain.

    See Also
    --------
    least_core : The outcome that comes closest to being stable.

    References
    ----------
    The conservative, refined and optimistic cores are those of :cite:t:`Chalkiadakis2010`.
    :cite:t:`Zick2014` describe them as arbitration functions, and add the sensitive core.

    Examples
    --------
    >>> from cgt import ocf
    >>> game = ocf.threshold_task_game([4, 6], [(5, 15), (4, 10)])
    >>> outcome = ocf.Outcome([[1, 4], [3, 2]], payoffs=[[7, 8], [8, 7]])
    >>> ocf.is_stable(game, outcome, arbitration="sensitive")
    Verdict(True)
    >>> ocf.is_stable(game, outcome, arbitration="refined")
    Verdict(False: {1} can earn 17 instead of 15)
    """
    require_ocf_game(game)
    require_choice("arbitration", arbitration, ARBITRATIONS)
    if not 0 <= (tol := as_float(tol, "tol")) < 1:
        raise GameError(f"tol is {tol!r}. Give a fraction from 0 up to 1.")
    structure, payoffs = _read_outcome(game, outcome)
    options = {"time_limit": time_limit, "solver": solver}
    if (verdict := game.stability_within_players(outcome, arbitration, tol, **options)) is not None:
        return verdict
    means = means_of(game, time_limit, solver)
    search = deviation_search(game, structure, arbitration, means)
    bounds = search.gain_bounds(payoffs)
    best, floor = None, SOLVER_ACCURACY * payoffs.sum()
    suspects = np.flatnonzero(bounds > floor)
    for mask in suspects[np.argsort(-bounds[suspects], kind="stable")].tolist():
        if bounds[mask] <= floor:
            break
        try:
            move = search.best_move(mask, payoffs)
        except TimeLimitError:
            if best is None:
                raise
            break
        if move.gain(payoffs) > max(floor, tol * move.earnings(payoffs)):
            best, floor = move, move.gain(payoffs) * (1 + 1e-12)
    if best is None:
        return Verdict(True)
    witness = _describe(game, structure, payoffs, best, means)
    return Verdict(
        False,
        witness,
        f"{show_coalition(witness.coalition)} can earn {witness.earnings:.10g} "
        f"instead of {payoffs[:, best.members].sum():.10g}",
    )


def deviation_search(
    game: OCFGame, structure: Columns, arbitration: Arbitration, means: Means
) -> DeviationSearch:
    """Return the search that suits the game."""
    if isinstance(game, OneOffTaskGame):
        return OneOffSearch(game, structure, arbitration, means)
    assert isinstance(game, RepeatableGame)
    return RepeatableSearch(game, structure, arbitration, means)


def require_splittable(structure: Columns) -> None:
    """Refuse a structure that no outcome has."""
    for row in np.flatnonzero(structure.worths < 0):
        raise GameError(
            f"coalition {row} is worth {structure.worths[row]:.10g}, and payoffs are never "
            "negative. Leave it out."
        )


def _read_outcome(game: OCFGame, outcome: Outcome) -> tuple[Columns, np.ndarray]:
    if not isinstance(outcome, Outcome):
        raise GameError(
            f"expected an ocf.Outcome, not a {type(outcome).__name__}: stability depends on which "
            "coalition pays whom."
        )
    structure = read_structure(game, outcome)
    require_splittable(structure)
    payoffs = outcome.payoffs.reshape(-1, game.n)
    paid = payoffs.sum(axis=1)
    allowed = _SPLIT_TOLERANCE * structure.worths + SOLVER_ACCURACY * paid.sum()
    for row in np.flatnonzero(abs(paid - structure.worths) > allowed):
        raise GameError(
            f"coalition {row} is worth {structure.worths[row]:.10g} but pays {paid[row]:.10g}. "
            "An outcome splits each coalition's own worth."
        )
    return structure, payoffs


def _describe(
    game: OCFGame, structure: Columns, payoffs: np.ndarray, move: Move, means: Means
) -> Deviation:
    formed = move.formed
    if formed is None:
        left = (structure.usage - move.withdrawn).sum(axis=0)
        formed = game._best_structure((game._steps - left) * move.members, means)
    return Deviation(
        coalition=frozenset(compress(game.players, move.members)),
        gain=move.gain(payoffs),
        earnings=move.earnings(payoffs),
        retained=max(0.0, move.earnings(payoffs) - float(formed.worths.sum())),
        withdrawn=read_only(game._in_units(move.withdrawn)),
        structure=read_only(game._in_units(formed.usage)),
        tasks=task_labels(game, formed),
    )
