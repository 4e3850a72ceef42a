"""The least λ-core of many games at once, on arrays."""

from typing import Any

import numpy as np

import cgt
from cgt.base import Seed, random_generator, require_choice, tolerances
from cgt.engine import Solver

from .checks import Floats, finite_array, require_agents
from .decisions import Decision
from .nonlinear import least_lambda
from .shares import OPERATORS, Aggregation, Split, fractions_of, least_payoffs, own_interests


def decide(
    means: Floats,
    interest: Any,
    *,
    aggregation: Aggregation = "addition",
    split: Split | None = None,
    seed: Seed = None,
    solver: Solver = None,
) -> Decision:
    """Solve the least λ-core of several games: `least_lambda_core` for writers of strategies.

    Parameters
    ----------
    means
        A table in bitmask order for each game, as ``stats.means``.
    interest
        Anything that broadcasts to that shape. With 0 this is the structure least core. The
        empty coalition's mean and interest count as 0.
    aggregation, split, seed, solver
        As in `least_lambda_core`.

    Examples
    --------
    >>> def thompson(stats, rng):
    ...     doubt = rng.standard_normal(stats.means.shape) / np.sqrt(stats.counts + 1)
    ...     return decide(stats.means + 0.3 * doubt, 0, seed=rng)
    >>> decide(np.array([[0.0, 1, 1, 3]]), 0).blocks
    array([[3, 3]])
    """
    require_choice("aggregation", aggregation, OPERATORS)
    shape = np.shape(means)
    n = shape[1].bit_length() - 1 if len(shape) == 2 else 0
    if n < 1 or shape[1] != 1 << n:
        raise cgt.GameError(f"means must have a row of 2**n worths a game, not shape {shape}")
    require_agents(n)
    means, interest = _table("means", means, shape), _table("the interest", interest, shape)
    fractions = fractions_of(split, n)
    rng = None if seed is None else random_generator(seed)
    if aggregation != "addition":
        solved = (
            least_lambda(*tables, fractions, aggregation, rng, solver)
            for tables in zip(means, interest, strict=True)
        )
        blocks, payoffs, epsilon = map(np.array, zip(*solved, strict=True))
        return Decision(blocks, payoffs, epsilon, means)

    # With y = payoff + own interest, this is the structure least core of means + interest.
    floors = least_payoffs(means)
    found = cgt.engine.least_core_structures(
        means + interest,
        lower=floors[..., None] + interest[..., None] * fractions,
        tol=tolerances.ESTIMATE_TIE,
        seed=rng,
        solver=solver,
    )
    payoffs = found.x - own_interests(interest, fractions, found.blocks)
    payoffs = np.maximum(payoffs, np.take_along_axis(floors, found.blocks, axis=1))
    return Decision(found.blocks, payoffs, found.epsilon, means)


def _table(name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    table = finite_array(name, values, shape)
    table[:, 0] = 0
    return table
