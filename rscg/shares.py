"""What each member of a coalition gets of its interest, and the least it gets of its worth."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

import cgt

from .checks import Bools, Floats, Ints, finite_array
from .coalitions import Coalitions

Aggregation = Literal["addition", "product", "maximum"]
Split = Callable[[Bools], Any]

OPERATORS = {"addition": np.add, "product": np.multiply, "maximum": np.maximum}


def fractions_of(split: Split | None, coalitions: Coalitions, columns: Any = slice(None)) -> Floats:
    """Return each member's fraction of the interest of all coalitions, or some that begin with 0.

    One column stands for all the members.
    """
    if split is None:
        return 1 / np.maximum(coalitions.sizes[columns, None], 1)
    rows = coalitions.rows(columns)
    if not callable(split):
        raise cgt.GameError(f"split must be a function from coalitions to weights, not {split!r}")
    weights = finite_array("the weights of split", split(rows[1:]), rows[1:].shape) * rows[1:]
    totals = weights.sum(axis=1, keepdims=True)
    if weights.min() < 0 or totals.min() == 0:
        raise cgt.GameError(
            "split must give non-negative weights, and a positive one in every coalition"
        )
    return np.vstack([np.zeros(coalitions.n), weights / totals])


def own_interests(interest: Floats, fractions: Floats, blocks: Ints) -> Floats:
    """Return each agent's interest in its own block (definition 9), a row a structure."""
    agents = np.arange(blocks.shape[1]) % fractions.shape[1]
    return np.take_along_axis(interest, blocks, axis=1) * fractions[blocks, agents]


def least_payoffs(means: Floats, coalitions: Coalitions) -> Floats:
    """Return the least that a member of each coalition may get: 0, or an equal share of a loss."""
    return np.minimum(means, 0) * fractions_of(None, coalitions)[:, 0]
