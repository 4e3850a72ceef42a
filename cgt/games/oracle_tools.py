"""Building blocks for a game's ``largest_excess`` method, its separation oracle.

An oracle looks for the largest excess among the *wanted* coalitions. Given ``settled``, these are
the coalitions that are not settled. Otherwise they are all the proper non-empty ones.
`marks_outside` gives each player a number, such that one sum of these over a coalition tells
whether it is wanted.
"""

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints
from ..model.game import Game
from ..stability.span_classes import marks_outside

__all__ = ["best_superset", "excesses", "largest", "marks_outside", "with_neighbours"]

BATCH = 64  # objections in one answer: more of them means fewer rounds of row generation


def best_superset(gains: Floats, required: Bools, marks: Ints) -> Bools:
    """Return the wanted superset of the `required` players that has the largest total gain.

    If there is none, the answer is an unwanted coalition. A matrix of `gains` gives a coalition for
    each of its rows.

    Examples
    --------
    Everyone gains, but all the players together are not wanted, so the smallest gain is left out:

    >>> best_superset(np.array([3.0, 1, 2]), np.zeros(3, dtype=bool), marks_outside(None, 3))
    array([ True, False,  True])
    """
    rows, free = np.atleast_2d(required | (gains > 0)), (marks != 0) & ~required
    if len(unwanted := np.flatnonzero(rows @ marks == 0)) and free.any():
        # Every wanted coalition differs from such a one in some marked player.
        losses = np.where(free, np.abs(np.atleast_2d(gains)[unwanted]), np.inf)
        rows[unwanted, losses.argmin(axis=1)] ^= True
    return rows.reshape(gains.shape)


def largest(scores: Floats, count: int = BATCH) -> Array:
    """Return the positions of up to `count` largest scores above -inf, the largest first.

    Examples
    --------
    >>> largest(np.array([1, -np.inf, 5]))
    array([2, 0])
    """
    top = np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
    top = top[np.argsort(-scores[top], kind="stable")]
    return top[scores[top] > -np.inf]


def excesses(game: Game, x: Floats, rows: Bools) -> Floats:
    """Return the excess at `x` of each coalition in a boolean batch.

    Examples
    --------
    >>> excesses(Game.from_function(len, 2), np.array([0.5, 1.5]), np.eye(2, dtype=bool))
    array([ 0.5, -0.5])
    """
    return game.sign * (game.worths(rows) - rows @ x)


def with_neighbours(game: Game, x: Floats, rows: Bools, marks: Ints) -> Bools:
    """Return the best wanted coalitions among `rows` and those one player away from them.

    The largest excess comes first. Returning several objecting coalitions at once saves many rounds
    of row generation.

    Examples
    --------
    >>> game, everyone = Game.from_function(len, 2), np.ones((1, 2), dtype=bool)
    >>> with_neighbours(game, np.array([0.5, 1.5]), everyone, marks_outside(None, 2))
    array([[ True, False],
           [False,  True]])
    """
    flipped = np.argsort(np.abs(x))[: 4 * BATCH]
    flips = np.zeros((len(flipped) + 1, game.n), dtype=np.bool_)
    flips[np.arange(len(flipped)), flipped] = True
    near = (rows[:, None] ^ flips).reshape(-1, game.n)
    near = near[near @ marks != 0]
    _, distinct = np.unique(near @ marks_outside(None, game.n), return_index=True)
    near = near[distinct]
    return near[largest(excesses(game, x, near))] if len(near) else near
