"""Random families of stochastic games other than the paper's, for `experiment(family=...)`."""

from itertools import combinations
from typing import Any

import numpy as np

import cgt
from cgt.base import Seed, random_generator, require_count, require_number

from .checks import Bools, Floats, require_agents
from .coalitions import Coalitions, as_game, members
from .features import Features
from .games import StochasticGame

__all__ = ["noisy_voting", "proportional", "subadditive", "synergies", "teams"]


def proportional(n: int, *, seed: Seed = None) -> StochasticGame:
    """Draw ``v(S) = |S| * u(S)``, with u(S) uniform from 0.3 to 1.7, and noise of 15% of v(S).

    Examples
    --------
    >>> 0.9 <= proportional(3, seed=0).means([0, 1, 2]) <= 5.1
    True
    """
    rows, rng = _start(n, seed)
    means = rows.sum(axis=1) * rng.uniform(0.3, 1.7, len(rows))
    return _stochastic(means, 0.15 * means)


def synergies(n: int, *, seed: Seed = None) -> StochasticGame:
    """Draw a skill for each agent and an effect for each pair. A mean is the sum of those in it.

    Skills are uniform from 0.5 to 1.5. Effects are normal around 0, with a standard deviation of
    0.4. The noise has a standard deviation of 0.5.

    Examples
    --------
    >>> synergies(3, seed=0).variances([0, 1])
    0.25
    """
    rows, rng = _start(n, seed)
    pairs = np.triu(rng.normal(0, 0.4, (n, n)), 1)
    means = rows @ rng.uniform(0.5, 1.5, n) + ((rows @ pairs) * rows).sum(axis=1)
    return _stochastic(means, 0.5)


def teams(
    n: Any, *, features: Any = None, explained: float = 0.9, max_size: int = 3, seed: Seed = None
) -> StochasticGame:
    """Draw a game like `synergies` for any number of agents, in which only small teams can form.

    Parameters
    ----------
    n
        The number of agents, or their labels.
    features
        A row for each agent, as in `BayesianLambdaCore`. By default, four normal draws.
    explained
        The share of the variance of the pairs' effects that comes from a random bilinear form of
        the standardised features. The rest is independent for each pair.
    max_size
        The most members of a team.

    Examples
    --------
    >>> len(teams(20, max_size=2, seed=0).means.coalitions)
    210
    """
    coalitions, rng = Coalitions.up_to(cgt.Players(n), max_size), random_generator(seed)
    explained, n = require_number("explained", explained, 0, 1), coalitions.n
    features = Features.read(rng.normal(size=(n, 4)) if features is None else features)
    traits = features.standardized(coalitions.players)
    d = traits.shape[1]
    form = rng.normal(size=(d, d))
    bilinear = (traits @ (form + form.T) @ traits.T)[np.triu_indices(n, 1)]
    spread = np.sqrt(np.mean(bilinear**2)) if bilinear.any() else 1.0
    effects = np.zeros((n + 1, n + 1))  # the last row and column serve the padding
    effects[np.triu_indices(n, 1)] = 0.4 * (
        explained**0.5 * bilinear / spread + (1 - explained) ** 0.5 * rng.normal(size=len(bilinear))
    )
    means = coalitions.sums(rng.uniform(0.5, 1.5, n))
    for first, second in combinations(coalitions.positions.T, 2):
        means += effects[first, second]
    variances = np.where(coalitions.sizes > 0, 0.25, 0.0)
    return StochasticGame(coalitions.game(means), coalitions.game(variances))


def subadditive(n: int, *, seed: Seed = None) -> StochasticGame:
    """Draw ``v(S) = (total skill of S) ** p``, in which working alone is best.

    Skills are uniform from 0.5 to 1.5, and p from 0.5 to 0.9. The noise has a standard deviation
    of 0.3.

    Examples
    --------
    >>> means = subadditive(2, seed=0).means
    >>> means([0, 1]) < means(0) + means(1)
    True
    """
    rows, rng = _start(n, seed)
    return _stochastic((rows @ rng.uniform(0.5, 1.5, n)) ** rng.uniform(0.5, 0.9), 0.3)


def noisy_voting(n: int, *, seed: Seed = None) -> StochasticGame:
    """Draw a weighted voting game: v(S) is 1 if the votes of S exceed the quota, and else 0.

    Each agent has 1 to 9 votes, and the quota is a third to two thirds of them all. The noise has
    a standard deviation of 0.3.

    Examples
    --------
    >>> noisy_voting(3, seed=0).means([0, 1, 2])
    1.0
    """
    rows, rng = _start(n, seed)
    votes = rows @ rng.integers(1, 10, n)
    return _stochastic(1.0 * (votes > rng.uniform(1 / 3, 2 / 3) * votes[-1]), 0.3)


def _start(n: int, seed: Seed) -> tuple[Bools, np.random.Generator]:
    require_agents(require_count("n", n))
    return members(n), random_generator(seed)


def _stochastic(means: Floats, deviation: float | Floats) -> StochasticGame:
    variances = np.where(np.arange(len(means)) > 0, deviation**2, 0.0)
    players = tuple(range(len(means).bit_length() - 1))
    return StochasticGame(as_game(means, players), as_game(variances, players))
