"""What a strategy is, and what it returns."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import cgt
from cgt.base import is_masked

from .checks import Floats, Ints, finite_array, takes
from .coalitions import Coalitions
from .statistics import Statistics

# The columns of the step that is being decided, so that `decide` serves a strategy at any max_size.
ASKED: ContextVar[Coalitions | None] = ContextVar("asked", default=None)


class Decision(NamedTuple):
    """A solution (the paper's definition 5) for each of several games, a row each.

    Attributes
    ----------
    blocks
        For each agent, the column of its coalition: its bitmask, if all coalitions can form.
    payoffs
        What each agent expects.
    epsilon
        The least λ for which the solution is in the λ-core.
    estimates
        The strategy's estimate of each coalition's mean, a column each. The mean absolute error
        (MAE) of a run is computed from these.

    Examples
    --------
    >>> import rscg
    >>> rscg.decide(np.array([[0.0, 3, 1, 2]]), 0)
    Decision(blocks=array([[1, 2]]), payoffs=array([[3., 1.]]), epsilon=array([0.]), ...)
    """

    blocks: Ints
    payoffs: Floats
    epsilon: Floats
    estimates: Floats


Strategy: TypeAlias = Callable[[Statistics, np.random.Generator], Any]
"""``strategy(stats, rng)`` returns a `Decision`, or an integer label for each agent of each game.

Agents with equal labels form a coalition, and share its sample mean equally.
"""


def equal_shares(coalitions: Coalitions, labels: Ints, estimates: Floats) -> Decision:
    """Group the agents by label, and let each coalition share its estimated worth equally."""
    blocks = coalitions.blocks_of(labels)
    payoffs = np.take_along_axis(estimates, blocks, axis=1) / coalitions.sizes[blocks]
    return Decision(blocks, payoffs, (estimates - coalitions.sums(payoffs)).max(axis=1), estimates)


def require_strategy(strategy: object) -> None:
    """Refuse what cannot be called as a strategy."""
    if isinstance(strategy, type):
        raise cgt.GameError(f"pass an instance of the strategy, {strategy.__name__}(), not a class")
    if not takes(strategy, 2):
        hint = ": wrap an interest as rscg.LambdaCore(interest)" if takes(strategy, 1) else ""
        raise cgt.GameError(f"a strategy is a function of (stats, rng), not {strategy!r}{hint}")


def ask(strategy: Strategy, stats: Statistics, rng: np.random.Generator) -> Decision:
    """Call a strategy, and check its answer."""
    coalitions, shape = stats.coalitions, (stats.games, stats.n)
    token = ASKED.set(coalitions)
    try:
        answer = strategy(stats, rng)
    finally:
        ASKED.reset(token)
    if not isinstance(answer, Decision):
        labels = _integers("a strategy's labels", answer, shape)
        return equal_shares(coalitions, labels, stats.means)
    blocks = _integers("a decision's blocks", answer.blocks, shape)
    if (blocks != coalitions.blocks_of(blocks)).any():
        raise cgt.GameError(
            "a decision's blocks must partition the agents: give each the column of its coalition"
        )
    return Decision(
        blocks,
        finite_array("a decision's payoffs", answer.payoffs, shape),
        finite_array("a decision's epsilon", answer.epsilon, shape[:1]),
        finite_array("a decision's estimates", answer.estimates, stats.means.shape),
    )


def _integers(name: str, values: Any, shape: tuple[int, int]) -> Ints:
    if is_masked(values):
        raise cgt.GameError(f"{name} have masked entries: fill them first")
    array = np.asarray(values)
    if array.dtype.kind not in "biu" or array.shape not in (shape, shape[1:]):
        raise cgt.GameError(
            f"{name} must be integers of shape {shape} or {shape[1:]}, "
            f"not {array.dtype} of shape {array.shape}"
        )
    return np.broadcast_to(array, shape).astype(np.int64)
