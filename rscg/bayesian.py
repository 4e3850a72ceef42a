"""A λ-core strategy that learns from every observation about every coalition."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

import cgt
from cgt.base import kernel, require_number

from . import priors
from .checks import LARGEST, MAX_AGENTS, Bools, Floats, Ints
from .decisions import Decision, equal_shares
from .evidence import weigh
from .features import Features
from .least_lambda import decide_among
from .posterior import posterior
from .regression import layout_of
from .statistics import Statistics, Summary

_STEADY_STEPS, _GROWTH = 100, 3  # steps per observation past which optimism grows, and its rate
_TEMPERING = 0.3  # of the evidence between two priors, so that the loser's doubts are still tested
_STALENESS = 0.03  # the variance that a missed change adds, in units of a typical squared worth


@dataclass(frozen=True)
class BayesianLambdaCore:
    """A strategy that estimates the worths by Bayesian regression, and explores where unsure.

    At each step it forms a solution of the least λ-core. The means are the posterior means, and the
    interest of a coalition is proportional to its posterior standard deviation.

    The regression explains a coalition's worth by its size, its members and its pairs of members.
    So each observation also says something about coalitions that never formed. The learner needs to
    know neither the worths' unit nor the number of steps. With nothing observed yet, everyone works
    alone. The manual's reference states the model.

    Attributes
    ----------
    optimism
        The interest, in posterior standard deviations: by default 1.5, or 1.3 with `worth_range`.
        After step 100 it grows slowly for coalitions that have rarely formed, so that exploration
        never stops.
    worth_range
        Bounds ``(low, high)`` on every coalition's mean, if you know tight ones. Single
        observations may fall outside. The bounds are dropped while a sample mean clearly
        contradicts them.
    change_rate
        The probability, at each step, that the worths change: 0.005 means about once in 200
        steps. The learner then looks for the last change, and forgets what came before it.
    robust
        Whether to set aside an observation that is several times larger than is usual, such as a
        typing error, until it recurs. Turn it off if rare, huge results are real.
    features
        Up to 20 numbers for each agent, in any units: a data frame indexed by the players, a
        mapping from players to rows, or an array in the players' order. A pair's synergy is then a
        learned bilinear form of its members' features, plus a term of its own.

    See Also
    --------
    RidgeLambdaCore : A simpler baseline.
    LambdaCore : The paper's strategy, which uses sample means.
    OnlineRun : Runs a strategy on your own observations.

    References
    ----------
    This strategy is not in the paper. It uses the λ-core of :cite:t:`GueneronBonnet2023`, and fits
    its variances by marginal likelihood, as in :cite:t:`MacKay1992`.

    Examples
    --------
    >>> import rscg
    >>> ndcs, _ = rscg.random_pair(n=5, seed=1)
    >>> run = rscg.play(ndcs, BayesianLambdaCore(worth_range=(0, 1)), steps=100, seed=0)
    >>> bool(run.mae[-1] < run.mae[0])
    True
    """

    optimism: float | None = None
    _: KW_ONLY
    worth_range: tuple[float, float] | None = None
    change_rate: float = 0.0
    robust: bool = True
    features: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        default = 1.5 if self.worth_range is None else 1.3
        optimism = default if self.optimism is None else self.optimism
        checked = {
            "optimism": require_number("optimism", optimism, 0),
            "worth_range": None if self.worth_range is None else _require_range(self.worth_range),
            "change_rate": require_number("change_rate", self.change_rate, 0, 1),
            "robust": bool(self.robust),
            "features": None if self.features is None else Features.read(self.features),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __call__(self, stats: Statistics, rng: np.random.Generator) -> Decision:
        """Decide one step."""
        return _decide(self._beliefs, stats, rng)

    def _beliefs(self, stats: Statistics) -> tuple[Floats, Floats]:
        """Return every coalition's posterior mean and its interest."""
        summary, age, idle = weigh(stats, self.change_rate, self.robust)
        bounded, origin, unit = _units(summary, self.worth_range)
        summary = summary._replace(
            means=(summary.means - origin) / unit, variances=summary.variances / unit**2
        )
        sample = priors.sample_of(summary, stats.sizes, _STALENESS * self.change_rate * idle)
        features = self.features and self.features.standardized(stats.coalitions.players)
        layout, extra = layout_of(stats.coalitions, features), _untested(summary.counts, stats)
        free = [priors.irregular, priors.pairwise] if stats.n <= MAX_AGENTS else [priors.crowd]
        fits, variances, evidence = [], [], []
        for kind, applies in ((priors.bounded, bounded), *((kind, ~bounded) for kind in free)):
            if applies.any():
                prior = kind(sample)
                fits.append(found := posterior(sample, prior, layout))
                variances.append(found.own + (prior.shared + extra)[:, None] * found.shared)
                evidence.append(np.where(applies, found.evidence, -np.inf))
        means = _averaged([found.means for found in fits], np.array(evidence))
        doubt = np.sqrt(_averaged(variances, _TEMPERING * np.array(evidence)))
        neglect = age[:, None] / (_STEADY_STEPS * np.maximum(summary.counts, 1))
        growth = np.sqrt(1 + _GROWTH * np.log1p(np.log(np.maximum(neglect, 1))))
        optimism = growth * self.optimism
        interest = optimism * doubt
        if bounded.any():
            errors = np.sqrt(fits[0].own + fits[0].shared)
            _truncate_all(bounded, optimism, errors, doubt, means, interest)
        return origin + unit * means, unit * interest


@dataclass(frozen=True)
class RidgeLambdaCore:
    """A baseline: the least λ-core of a ridge regression on members and pairs.

    Let m be the mean worth a head over all observations, and φ(S) mark the members of S and their
    pairs. The estimate of S is ``m * |S| + w @ φ(S)``, where w minimises the squared errors plus
    ``w @ w``. Its interest is ``optimism * |m| * sqrt(φ(S) @ inv(A) @ φ(S))``, where A is the
    identity plus the sum of ``outer(φ, φ)`` over the observations. Past 16 agents that square root
    is approximate. With nothing observed yet, everyone works alone.

    It is hard to beat where members and pairs explain the worths, and poor elsewhere.

    See Also
    --------
    BayesianLambdaCore : Also learns how much members and pairs explain.

    Examples
    --------
    >>> import rscg
    >>> run = rscg.play(rscg.families.synergies(5, seed=0), RidgeLambdaCore(), seed=0)
    >>> bool(run.mae[-1] < run.mae[0] / 5)
    True
    """

    optimism: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "optimism", require_number("optimism", self.optimism, 0))

    def __call__(self, stats: Statistics, rng: np.random.Generator) -> Decision:
        """Decide one step."""
        return _decide(self._beliefs, stats, rng)

    def _beliefs(self, stats: Statistics) -> tuple[Floats, Floats]:
        summary = Summary(stats.counts, stats.means, stats.variances, stats.peaks)
        sample = priors.sample_of(summary, stats.sizes, 0 * stats.means)
        prior = priors.ridge(sample)
        found = posterior(sample, prior, layout_of(stats.coalitions))
        return found.means, self.optimism * np.abs(prior.slope)[:, None] * np.sqrt(found.shared)


def _decide(
    beliefs: Callable[[Statistics], tuple[Floats, Floats]],
    stats: Statistics,
    rng: np.random.Generator,
) -> Decision:
    """Learn from the observations of all players, and decide for those who are present."""
    everyone = stats.everyone or stats
    if not everyone.total.any():
        alone = np.tile(np.arange(stats.n), (stats.games, 1))
        return equal_shares(stats.coalitions, alone, stats.means)
    means, interest = beliefs(everyone)
    present = slice(None) if stats is everyone else everyone.coalitions.among(stats.agents)[1]
    return decide_among(stats.coalitions, means[:, present], interest[:, present], seed=rng)


def _averaged(tables: list[Floats], log_odds: Floats) -> Floats:
    """Average some tables, with a row of log odds for each of them and a column for each game."""
    odds = np.exp(log_odds - log_odds.max(axis=0))
    return ((odds / odds.sum(axis=0))[..., None] * tables).sum(axis=0)


def _require_range(bounds: tuple[float, float]) -> tuple[float, float]:
    if not np.iterable(bounds) or isinstance(bounds, str) or len(ends := tuple(bounds)) != 2:
        raise cgt.GameError(f"worth_range must be a pair (low, high), not {bounds!r}")
    low, high = (require_number("each end of worth_range", end) for end in ends)
    if not 1 / LARGEST < high - low < LARGEST:
        raise cgt.GameError(
            f"worth_range must have low < high, and a width from {1 / LARGEST:g} to {LARGEST:g}, "
            f"not {bounds!r}"
        )
    return low, high


def _units(summary: Summary, bounds: tuple[float, float] | None) -> tuple[Bools, Floats, Floats]:
    """Return which games fit the bounds, and the origin and unit that map them to [0, 1]."""
    counts, means, variances, _ = summary
    bounded, (low, high) = np.zeros(len(counts), dtype=np.bool_), bounds or (0.0, 1.0)
    if bounds:
        # A mean contradicts the range if it is outside by a tenth of the range and by five standard
        # errors, after at least five observations.
        margin = (high - low) / 10 + 5 * np.sqrt(variances / np.maximum(counts - 1, 1))
        outside = (means < low - margin) | (means > high + margin)
        bounded = ~(outside & (counts >= 5)).any(axis=1)
    return bounded, np.where(bounded, low, 0)[:, None], np.where(bounded, high - low, 1)[:, None]


def _untested(counts: Ints, stats: Statistics) -> Floats:
    """Weigh the shared variance more while all have worked alone, which says nothing of size."""
    alone = ~counts[:, stats.sizes > 1].any(axis=1)
    return alone * np.maximum(counts.sum(axis=1) / stats.n - 3, 0)


@kernel
def _truncate_all(
    bounded: Bools,
    optimism: Floats,
    errors: Floats,
    doubts: Floats,
    means: Floats,
    interest: Floats,
) -> None:
    """Condition the beliefs of the bounded games on [0, 1], in `means` and `interest`."""
    for game in np.flatnonzero(bounded):
        for s in range(1, means.shape[1]):
            centre, doubt = _truncated(means[game, s], doubts[game, s])
            means[game, s], _ = _truncated(means[game, s], errors[game, s])
            hope = min(centre + optimism[game, s] * doubt, 1.0)
            interest[game, s] = max(hope - means[game, s], 0.0)


@kernel
def _truncated(mean: float, deviation: float) -> tuple[float, float]:
    """Return the mean and standard deviation of a normal variable, given that it is in [0, 1]."""
    deviation = min(max(deviation, 1e-12), 100.0)  # further out the formulas lose their digits
    mean = min(max(mean, -4 * deviation), 1 + 4 * deviation)
    low, high = max(-mean / deviation, -9.0), min((1 - mean) / deviation, 9.0)
    mass = (math.erf(high / math.sqrt(2)) - math.erf(low / math.sqrt(2))) * math.sqrt(math.pi / 2)
    at_low, at_high = math.exp(-low * low / 2) / mass, math.exp(-high * high / 2) / mass
    shift = at_low - at_high
    variance = 1 + low * at_low - high * at_high - shift * shift
    return mean + deviation * shift, deviation * math.sqrt(max(variance, 0.0))
