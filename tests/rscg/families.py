"""Families of stochastic games, unlike those on which the defaults were chosen."""

import numpy as np

import cgt
import rscg
from tests.partitions import members


def _stochastic(means, deviation):
    variances = np.r_[0, np.full(len(means) - 1, deviation**2)]
    return rscg.StochasticGame(
        *(cgt.Game.from_vector(table, order="bitmask") for table in (means, variances))
    )


def synergies(n, seed):
    """Each agent has a skill, and each pair helps or hinders."""
    rows, pairs = members(n), np.triu(seed.normal(0, 0.4, (n, n)), 1)
    means = rows @ seed.uniform(0.5, 1.5, n) + ((rows @ pairs) * rows).sum(axis=1)
    return _stochastic(means, 0.5)


def subadditive(n, seed):
    """A concave function of the members' skills, so that working alone is best."""
    return _stochastic((members(n) @ seed.uniform(0.5, 1.5, n)) ** seed.uniform(0.5, 0.9), 0.3)


def noisy_voting(n, seed):
    """A coalition with a quota of a third to two thirds of the votes wins 1."""
    votes = members(n) @ seed.integers(1, 10, n)
    return _stochastic(1.0 * (votes > seed.uniform(1 / 3, 2 / 3) * votes[-1]), 0.3)


FAMILIES = {"pairwise synergies": synergies, "subadditive": subadditive, "voting": noisy_voting}
