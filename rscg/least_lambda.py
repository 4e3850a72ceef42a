"""The least λ-core of many games at once, on arrays."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

import cgt

from .checks import Bools, Floats, Ints, finite_array, generator, require_agents
from .coalitions import members
from .decisions import Decision

Aggregation = Literal["addition", "product", "maximum"]
Split = Callable[[Bools], Any]

TIE = 1e-11  # relative; estimates carry more rounding than a table of data
OPERATORS = {"addition": np.add, "product": np.multiply, "maximum": np.maximum}


def require_aggregation(aggregation: object) -> None:
    """Refuse an unknown aggregation."""
    if not isinstance(aggregation, str) or aggregation not in OPERATORS:
        raise cgt.GameError(
            f"aggregation must be one of {', '.join(map(repr, OPERATORS))}, not {aggregation!r}"
        )


def fractions_of(split: Split | None, n: int) -> Floats:
    """Return each member's fraction of each coalition's interest. One column stands for all."""
    rows = members(n)
    if split is None:
        return 1 / np.maximum(rows.sum(axis=1, keepdims=True), 1)
    if not callable(split):
        raise cgt.GameError(f"split must be a function from coalitions to weights, not {split!r}")
    weights = finite_array("the weights of split", split(rows[1:]), rows[1:].shape) * rows[1:]
    totals = weights.sum(axis=1, keepdims=True)
    if weights.min() < 0 or totals.min() == 0:
        raise cgt.GameError(
            "split must give non-negative weights, and a positive one in every coalition"
        )
    return np.vstack([np.zeros(n), weights / totals])


def own_interests(interest: Floats, fractions: Floats, blocks: Ints) -> Floats:
    """Return each agent's interest in its own block (definition 9), a row a structure."""
    agents = np.arange(blocks.shape[1]) % fractions.shape[1]
    return np.take_along_axis(interest, blocks, axis=1) * fractions[blocks, agents]


def least_payoffs(means: Floats) -> Floats:
    """Return the least that a member of each coalition may get: 0, or an equal share of a loss."""
    return np.minimum(means, 0) * fractions_of(None, means.shape[-1].bit_length() - 1)[:, 0]


def decide(
    means: Floats,
    interest: Any,
    *,
    aggregation: Aggregation = "addition",
    split: Split | None = None,
    seed: int | np.random.Generator | None = None,
    solver: Any = None,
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
    require_aggregation(aggregation)
    shape = np.shape(means)
    n = shape[1].bit_length() - 1 if len(shape) == 2 else 0
    if n < 1 or shape[1] != 1 << n:
        raise cgt.GameError(f"means must have a row of 2**n worths a game, not shape {shape}")
    require_agents(n)
    means, interest = _table("means", means, shape), _table("the interest", interest, shape)
    fractions = fractions_of(split, n)
    rng = None if seed is None else generator(seed)
    if aggregation != "addition":
        from .nonlinear import least_lambda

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
        tol=TIE,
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
