"""Overlapping coalitions that form as agents transfer resources between tasks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np

from ..base.arrays import read_only
from ..base.checks import Seed, random_generator, require_choice
from ..base.deadline import Deadline
from ..base.errors import GameError, TimeLimitError
from ..base.tolerances import CHECKED_DIGITS
from ..model.game import Game
from ..model.result import Result
from .game import OCFGame
from .one_off import OneOffTaskGame
from .outcome import Outcome
from .packing import Columns
from .transfers import Pay, Transfers, random_structure
from .values import Within
from .welfare import OptimalStructure, read_structure, require_ocf_game

Order: TypeAlias = Literal["selfish", "pareto", "altruistic"]
Ending: TypeAlias = Literal["converged", "cycle", "sweep limit", "time limit"]
Split: TypeAlias = Literal["proportional", "equal"] | Callable[[Game], Any] | None

MAX_SWEEPS = 1000
_GRACE_SECONDS = 0.5  # for paying out the last structure


@dataclass(frozen=True, eq=False, repr=False)
class Formation(Result):
    """Where the agents' transfers led.

    Attributes
    ----------
    outcome
        The coalitions that earn something, their tasks and their payoffs.
    welfare
        Their total worth.
    converged
        Whether no agent has a transfer left that the order allows.
    ending
        ``"converged"``, ``"cycle"``, ``"sweep limit"`` or ``"time limit"``.
    history
        The welfare after each sweep.
    method
        The order that the agents followed.
    """

    outcome: Outcome
    welfare: float
    converged: bool
    ending: Ending
    history: np.ndarray
    method: str


def form(
    game: OCFGame,
    *,
    order: Order = "altruistic",
    split: Split = None,
    start: Any = None,
    seed: Seed = 0,
    time_limit: float | None = None,
) -> Formation:
    """Let the agents of a one-off task game transfer units between tasks until none wants to.

    A transfer moves any number of one agent's units from one task to another, or to or from
    idleness. The preference `order` says which transfers are made:

    ==========  =======================================================
    selfish     the agent's total payoff rises
    pareto      its total payoff rises, and no other agent's total falls
    altruistic  the total worth of the two tasks rises
    ==========  =======================================================

    In a sweep the agents take turns, and each makes its best transfer until it has none. When
    nobody moves, coalitions that earn nothing disband, and the sweeps go on. No coalitions are
    listed, so the worth functions can be any, and the agents many.

    The last two orders raise the welfare at every step, so they converge. Selfish transfers can
    cycle. The run ends when a sweep repeats an earlier state, or after 1,000 sweeps.

    Parameters
    ----------
    split
        How a task's worth is paid out: ``"proportional"`` to the contributions, which is the
        default, ``"equal"`` among the contributors, or a solution concept such as
        `cgt.shapley_value`. A concept gets the `cgt.Game` among the contributors, in which a set
        is worth what its own contributions earn. That game has `contributions` and `task`.
    start
        An `Outcome`, the result of `optimal_structure`, or a matrix of contributions with a row
        for each task. By default every unit starts at a random task.
    seed
        Fixes the random start, and the order of the turns.
    time_limit
        Seconds after which the current outcome is returned, as not converged.

    See Also
    --------
    optimal_structure : The highest welfare, which transfers need not reach.

    References
    ----------
    :cite:t:`Qi2023` and :cite:t:`Lu2024` compare the selfish and Pareto orders with cooperative
    ones. The altruistic order is the marginal utility order of the latter.

    Examples
    --------
    The second task needs both agents. Selfishly, B would rather share the first.

    >>> from cgt import ocf
    >>> tasks = [lambda c: 12 * (c[0] > 0), lambda c: 2 * (c.min() > 0)]
    >>> game = ocf.one_off_task_game({"A": 2, "B": 1}, tasks)
    >>> start = [[1, 0], [1, 1]]
    >>> [ocf.form(game, order=order, start=start).welfare for order in ("selfish", "altruistic")]
    [12.0, 14.0]
    """
    deadline = Deadline(time_limit)
    last_moment = Deadline(None if time_limit is None else deadline.seconds_left + _GRACE_SECONDS)
    require_ocf_game(game)
    if not isinstance(game, OneOffTaskGame):
        raise GameError(
            "agents transfer units between tasks that each pay once. Build the game with "
            "ocf.one_off_task_game, with a task for each time that one can be done."
        )
    require_choice("order", order, ("selfish", "pareto", "altruistic"))
    pay, rng = _pay_rule(game, split, last_moment), random_generator(seed)
    agents = rng.permutation(game.n)
    first = random_structure(game, rng, last_moment) if start is None else _read_start(game, start)
    own_pay = None if order == "altruistic" else pay
    search = Transfers(game, first, deadline, own_pay, harmless=order == "pareto")
    ending, history = _settle(search, agents)
    structure = search.structure
    welfare = float(structure.worths.sum())
    return Formation(
        outcome=_paid_out(game, structure, pay),
        welfare=welfare,
        converged=ending == "converged",
        ending=ending,
        history=read_only(np.array([*history, welfare])),
        method=f"transfers in the {order} order",
    )


def _settle(search: Transfers, agents: np.ndarray) -> tuple[Ending, list[float]]:
    """Sweep until the run ends. Return why it did, and the welfare after all but the last sweep."""
    history: list[float] = []
    seen = {hash(search.units.tobytes())}
    try:
        while search.sweep(agents):
            if (state := hash(search.units.tobytes())) in seen:
                return "cycle", history
            if len(seen) == MAX_SWEEPS:
                return "sweep limit", history
            seen.add(state)
            history.append(float(search.worths.sum()))
    except TimeLimitError:
        return "time limit", history
    return "converged", history


def _paid_out(game: OneOffTaskGame, structure: Columns, pay: Pay) -> Outcome:
    try:
        payoffs = pay(structure)
    except TimeLimitError:
        raise TimeLimitError(
            "the time limit passed before split= had paid every coalition. Give more time or a "
            "quicker rule. The error's .best is the outcome with proportional payoffs.",
            best=_paid_out(game, structure, _in_proportion),
        ) from None
    if len(charged := np.argwhere(payoffs < -CHECKED_DIGITS * structure.worths[:, None])):
        row, agent = charged[0]
        raise GameError(
            f"split= pays {payoffs[row, agent]:g} to agent {game.players[agent]!r} at task "
            f"{structure.tasks[row]}, and an outcome's payoffs are never negative. Give a rule "
            'that never charges a contributor, such as "proportional".'
        )
    return Outcome(structure.usage, payoffs.clip(min=0), structure.tasks.tolist())


def _read_start(game: OneOffTaskGame, start: Any) -> Columns:
    if isinstance(start, Outcome | OptimalStructure | Formation):
        return read_structure(game, start)
    if not hasattr(start, "__len__") or isinstance(start, str) or len(start) != len(game.tasks):
        raise GameError(
            f"start must be an ocf.Outcome, or contributions with a row for each of the "
            f"{len(game.tasks)} tasks. Rows of zeros leave every unit idle."
        )
    return read_structure(game, start, range(len(game.tasks)))


def _in_proportion(coalitions: Columns) -> np.ndarray:
    rates = coalitions.worths / coalitions.usage.sum(axis=1).clip(min=1)
    return coalitions.usage * rates[:, None]


def _equally(coalitions: Columns) -> np.ndarray:
    return _in_proportion(replace(coalitions, usage=coalitions.usage > 0))


def _pay_rule(game: OneOffTaskGame, split: Split, deadline: Deadline) -> Pay:
    if not callable(split):
        named = {"proportional": _in_proportion, "equal": _equally}
        return named[require_choice("split", "proportional" if split is None else split, named)]

    @lru_cache(maxsize=1 + 2**22 // game.n)
    def shares(task: int, contributions: bytes, worth: float) -> np.ndarray:
        within = Within(game, np.frombuffer(contributions, np.int64), task, deadline)
        try:
            payoffs = within.players.align(split(within))
        except TypeError as error:
            raise GameError(
                f"split= failed with {error!r}. It must take one cgt.Game, as cgt.shapley_value "
                "does, and return a payoff for each of its players."
            ) from error
        if abs(payoffs.sum() - worth) > CHECKED_DIGITS * abs(payoffs).sum():
            raise GameError(
                f"split= pays {payoffs.sum():g} for task {task}, which earns {worth:g}. "
                "Give an efficient rule, such as cgt.shapley_value."
            )
        return payoffs

    def by_concept(coalitions: Columns) -> np.ndarray:
        payoffs = np.zeros(coalitions.usage.shape)
        for row in np.flatnonzero(coalitions.usage.any(axis=1)):
            usage, task = coalitions.usage[row], int(coalitions.tasks[row])
            payoffs[row, usage > 0] = shares(task, usage.tobytes(), coalitions.worths[row])
        return payoffs

    return by_concept
