"""A λ-core strategy that learns from every observation about every coalition."""

from dataclasses import dataclass

import numpy as np

from .checks import number
from .decisions import Decision, equal_shares
from .least_lambda import decide
from .posterior import posterior
from .statistics import Statistics


@dataclass(frozen=True)
class BayesianLambdaCore:
    """The least λ-core of posterior means, with their standard deviations as the interest.

    A Bayesian regression explains worths by a coalition's size, members and pairs of members, so
    an observation also informs coalitions that never formed. Its unit comes from the
    observations, and it needs no horizon. With nothing observed yet, everyone works alone.

    Attributes
    ----------
    optimism
        The interest, in posterior standard deviations. The variance that a coalition shares with
        others counts twice, because resolving it informs them too.

    Examples
    --------
    >>> import rscg
    >>> ndcs, _ = rscg.random_pair(n=5, seed=1)
    >>> run = rscg.play(ndcs, BayesianLambdaCore(), steps=100, seed=0)
    >>> bool(run.mae[-1] < run.mae[0])
    True
    """

    optimism: float = 1.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "optimism", number("optimism", self.optimism, 0))

    def __call__(self, stats: Statistics, rng: np.random.Generator) -> Decision:
        """Decide one step."""
        if not stats.total.any():
            return equal_shares(np.tile(np.arange(stats.n), (stats.games, 1)), stats.means)
        means, own, shared = posterior(stats)
        # Working alone says nothing about size, so that doubt weighs more until it is put to test.
        untested = ~stats.counts[:, stats.sizes > 1].any(axis=1, keepdims=True)
        weight = 2 + untested * np.maximum(stats.total / stats.n - 3, 0)
        return decide(means, self.optimism * np.sqrt(own + weight * shared), seed=rng)
