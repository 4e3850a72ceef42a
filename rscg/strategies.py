"""The paper's two strategies, and two baselines."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

import cgt
from cgt.base import require_choice, require_number

from .checks import Bools, Floats, Ints, finite_array, takes
from .coalitions import Coalitions
from .decisions import Decision, equal_shares
from .interests import UCBV
from .least_lambda import decide_among
from .shares import OPERATORS, Aggregation, Split
from .statistics import Statistics


def _with_prior(stats: Statistics, mean: float, variance: float) -> Statistics:
    if mean == variance == 0:
        return stats
    unseen = (stats.counts == 0) & (stats.sizes > 0)
    return replace(
        stats,
        means=np.where(unseen, mean, stats.means),
        variances=np.where(unseen, variance, stats.variances),
    )


def _among(split: Split, stats: Statistics) -> Split:
    """Adapt a split of all the players to those who are present."""
    if stats.everyone is None:
        return split
    n = stats.everyone.n

    def weights(present: Bools) -> Floats:
        rows = np.zeros((len(present), n), dtype=np.bool_)
        rows[:, stats.agents] = present
        return finite_array("the weights of split", split(rows), rows.shape)[:, stats.agents]

    return weights


@dataclass(frozen=True)
class LambdaCore:
    """Form a solution of the least λ-core of the sample means, at every step.

    The defaults are the paper's. With six agents and worths in [0, 1] they explore throughout a
    run of 100 steps, and lose to random play. Use `BayesianLambdaCore` instead or, for worths on
    that scale, ``LambdaCore(UCB1(c=0.1), initial_mean=0.4)``.

    Attributes
    ----------
    interest
        Takes a `Statistics` and returns one number for each coalition. `UCBV` by default.
    aggregation, split
        As in `least_lambda_core`.
    initial_mean, initial_variance
        The estimates of a coalition that has never formed.

    See Also
    --------
    least_lambda_core : The solution concept.

    References
    ----------
    :cite:t:`GueneronBonnet2023`.

    Examples
    --------
    >>> import rscg
    >>> ndcs, _ = rscg.random_pair(n=4, seed=0)
    >>> strategy = LambdaCore(lambda stats: 0.5 / (stats.counts + 1))
    >>> len(rscg.play(ndcs, strategy, steps=20, seed=0).structures)
    20
    """

    interest: Callable[[Statistics], Any] = field(default_factory=UCBV)
    _: KW_ONLY
    aggregation: Aggregation = "addition"
    split: Split | None = None
    initial_mean: float = 0.0
    initial_variance: float = 0.0

    def __post_init__(self) -> None:
        if isinstance(self.interest, type) or not takes(self.interest, 1):
            raise cgt.GameError(
                "interest must be a function of the statistics, such as rscg.UCBV(), "
                f"not {self.interest!r}"
            )
        require_choice("aggregation", self.aggregation, OPERATORS)
        for name, low in (("initial_mean", -math.inf), ("initial_variance", 0)):
            object.__setattr__(self, name, require_number(name, getattr(self, name), low))

    def __call__(self, stats: Statistics, rng: np.random.Generator) -> Decision:
        """Decide one step."""
        stats = _with_prior(stats, self.initial_mean, self.initial_variance)
        interest = self.interest(stats)
        split = None if self.split is None else _among(self.split, stats)
        return decide_among(stats.coalitions, stats.means, interest, self.aggregation, split, rng)


@dataclass(frozen=True)
class EpsilonGreedy:
    """Explore with probability `epsilon`, and otherwise act on the sample means.

    To explore is to form a uniformly random structure. Otherwise the agents choose the structure
    and payoffs whose largest excess is least, which is the least λ-core without an interest.

    Attributes
    ----------
    epsilon
        The probability of exploring.
    initial_mean
        The estimate of a coalition that has never formed. An optimistic one, such as the middle of
        the worths' range, explores better than `epsilon` does.

    References
    ----------
    It is the baseline of :cite:t:`GueneronBonnet2023`. On ε-greedy exploration and optimistic
    initial values, see :cite:t:`SuttonBarto2018`.

    Examples
    --------
    >>> import rscg
    >>> ndcs, _ = rscg.random_pair(n=4, seed=0)
    >>> len(set(rscg.play(ndcs, EpsilonGreedy(1.0), steps=200, seed=0).structures))
    15
    """

    epsilon: float = 0.05
    _: KW_ONLY
    initial_mean: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "epsilon", require_number("epsilon", self.epsilon, 0, 1))
        object.__setattr__(self, "initial_mean", require_number("initial_mean", self.initial_mean))

    def __call__(self, stats: Statistics, rng: np.random.Generator) -> Decision:
        """Decide one step."""
        means = _with_prior(stats, self.initial_mean, 0).means
        decision = decide_among(stats.coalitions, means, 0, seed=rng)
        explores = rng.random(stats.games) < self.epsilon
        if explores.any():
            labels = _random_labels(int(explores.sum()), stats.coalitions, rng)
            explored = equal_shares(stats.coalitions, labels, means[explores])
            for whole, part in zip(decision, explored, strict=True):
                whole[explores] = part
        return decision


@dataclass(frozen=True)
class Singletons:
    """Never cooperate.

    Examples
    --------
    >>> import rscg
    >>> ndcs, _ = rscg.random_pair(n=2, seed=0)
    >>> rscg.play(ndcs, Singletons(), steps=1).structures
    ((frozenset({0}), frozenset({1})),)
    """

    def __call__(self, stats: Statistics, rng: np.random.Generator) -> Ints:
        """Decide one step."""
        return np.arange(stats.n)


@dataclass(frozen=True)
class RandomStructure:
    """Form a uniformly random structure at every step.

    In a listed game that is not all the coalitions up to some size, the draw is not uniform.

    Examples
    --------
    >>> import rscg
    >>> ndcs, _ = rscg.random_pair(n=3, seed=0)
    >>> len(set(rscg.play(ndcs, RandomStructure(), steps=50, seed=0).structures))
    5
    """

    def __call__(self, stats: Statistics, rng: np.random.Generator) -> Ints:
        """Decide one step."""
        return _random_labels(stats.games, stats.coalitions, rng)


def _random_labels(games: int, coalitions: Coalitions, rng: np.random.Generator) -> Ints:
    if coalitions.listed is not None:
        return np.array([_random_packing(coalitions, rng) for _ in range(games)])
    # Throw the agents into k urns: with odds k**n / k! on k, every partition is as likely.
    n = coalitions.n
    urns = 1 + np.searchsorted(_urn_distribution(n), rng.random(games))
    return rng.integers(urns[:, None], size=(games, n))


def _random_packing(coalitions: Coalitions, rng: np.random.Generator) -> Ints:
    """Give the first free agent a coalition, with odds in the ways to partition those left."""
    n, positions = coalitions.n, coalitions.positions
    ways, sizes = [1], range(1, positions.shape[1] + 1)
    for left in range(1, n + 1):
        ways.append(sum(math.comb(left - 1, k - 1) * ways[left - k] for k in sizes if k <= left))
    log_ways, labels = np.array([math.log(count) for count in ways]), np.zeros(n + 1, np.int64)
    starts = np.searchsorted(positions[:, 0], np.arange(n + 1))
    for agent in range(n):
        if not labels[agent]:
            led = np.arange(starts[agent], starts[agent + 1])
            free = led[~labels[positions[led]].any(axis=1)]
            log_odds = log_ways[np.count_nonzero(labels[:n] == 0) - coalitions.sizes[free]]
            chosen = free[np.argmax(log_odds + rng.gumbel(size=len(free)))]
            labels[positions[chosen, : coalitions.sizes[chosen]]] = chosen
    return labels[:n]


@cache
def _urn_distribution(n: int) -> Floats:
    odds = np.cumsum([k**n / math.factorial(k) for k in range(1, 60)])
    return odds / odds[-1]
