"""The search for coalitions of large excess, in which a surrogate of the game is the oracle.

Worths and allocations have the sign of profits here.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..base.arrays import Bools, Floats, Ints
from ..base.errors import GameError
from .design import fresh_rows, of_sizes, unseen
from .oracle import PROCESS_ROWS, Oracle, interleaved
from .sample import Sample

_GROWTH, _LEAST_ROUND = 0.045, 8  # a round asks about this part of what is known, or this many
_PRESSING_ROUNDS = 6
_CLIMBERS = 150


class Findings(NamedTuple):
    """The worst coalition that is known, and how often the trials object."""

    coalition: Bools
    largest_excess: float
    rate: float | None
    bound: float | None
    trials: int


class Search:
    """Asks about each player, each complement, random coalitions, and then likely objectors.

    A share of the evaluations are trials: random coalitions that it sets aside unread.

    Attributes
    ----------
    coalitions, worths
        The proper coalitions that it has asked about.
    guesses, predictions
        Unknown coalitions that are likely to object, and a cautious prediction of their worths.
    """

    def __init__(self, sample: Sample, rng: np.random.Generator, trial_share: float) -> None:
        n, self.sample, self._trial_share = sample.game.n, sample, trial_share
        self._rng, self._trial_rng = rng, np.random.default_rng(rng.integers(2**63))
        self.coalitions = self.guesses = self._trials = np.zeros((0, n), dtype=np.bool_)
        self.worths = self.predictions = self._means = self._deviations = np.zeros(0)
        self._oracle = Oracle(n, rng, sample.deadline)
        ends, singles = np.arange(2)[:, None] > np.zeros(n), np.eye(n, dtype=np.bool_)
        self._seen = set[object]()
        unseen(ends, self._seen, 2)
        if sample.is_observed:
            if sample.find(ends)[1] < 0:
                raise GameError("the worth of all the players together was not observed: add it")
            self._ask(sample.coalitions)
            self.guesses = singles[sample.find(singles) < 0]
        else:
            sample.ask(ends)
            self._ask(np.vstack([singles, ~singles]))
            self._ask(_random_coalitions(2 * n, n, self._rng), sample.budget // 5)
        sample.require(n + 2)
        self.total = float(sample.game.sign * sample.ask(ends)[1])

    def can_ask(self, keep: int = 0) -> bool:
        """Whether there is more to learn, with `keep` evaluations of the budget left over."""
        sample = self.sample
        in_budget = sample.evaluations < sample.budget - keep
        return in_budget and sample.stopped_by != "time_limit" and not sample.is_complete

    def _ask(self, coalitions: Bools, keep: int = 0) -> Floats:
        coalitions = unseen(coalitions, set(self._seen), len(coalitions))
        worths = self.sample.game.sign * self.sample.ask(coalitions, keep=keep)
        answered = unseen(coalitions, self._seen, len(worths))
        self.coalitions = np.concatenate([self.coalitions, answered])
        self.worths = np.append(self.worths, worths)
        return worths

    def plain_allocation(self) -> Floats:
        """Return the nucleolus of the sum of an additive and a symmetric game that fits best."""
        order = self._rng.permutation(len(self.worths))
        own = self._oracle.fit_plain(self.coalitions, self.worths, order)
        return own + (self.total - own.sum()) / len(own)

    def guess(self, x: Floats) -> None:
        """Fit the oracle, and keep the best unknown coalitions that it proposes at `x`."""
        count = max(_CLIMBERS, int(_GROWTH * len(self.worths)))
        self._oracle.fit(self.coalitions, self.worths, x)
        rows, means = self._oracle.climb(x, self._starts(x, count), self.guesses)
        merit = means - rows @ x
        merit[rows.sum(axis=1) == 1] = np.inf  # without these the program may be unbounded
        order = np.argsort(-merit)
        kept = order[fresh_rows(rows[order], set(self._seen), 3 * count + len(x))]
        self.guesses, self._means = rows[kept], means[kept]
        self._deviations = self._oracle.deviation(self.guesses)
        self.predictions = self._means - self._oracle.optimism * self._deviations

    def _starts(self, x: Floats, count: int) -> Bools:
        """Return some of the worst known coalitions, crossed or changed, and random ones."""
        n, rng = len(x), self._rng
        worst = self.coalitions[np.argsort(self.coalitions @ x - self.worths)[: 4 * n]]
        first, second = worst[(len(worst) * rng.random((2, count)) ** 2).astype(np.int64)]
        way, anew = rng.integers(10, size=(count, 1)), _random_coalitions(count, n, rng)
        crossed = [first | second, first & second, first & ~second, ~first, anew]
        changed = first ^ (rng.random((count, n)) < 1.5 / n)
        return np.select([way == 0, way == 1, way == 2, way == 3, way < 7], crossed, changed)

    def probe(self, x: Floats, keep: int = 0, count: int | None = None) -> None:
        """Ask about the guesses of largest excess: half by mean, half by two deviations more."""
        sample, before = self.sample, self.sample.evaluations
        count = count or max(_LEAST_ROUND, int(_GROWTH * len(self.worths)))
        due = int(self._trial_share * min(before + count, sample.budget - keep)) - len(self._trials)
        fresh = _random_coalitions(max(due, 0), len(x), self._trial_rng)
        self._trials = np.concatenate([self._trials, fresh[: len(sample.ask(fresh, keep=keep))]])

        # Once the oracle sees only part of the sample, much of a round goes to plain local search.
        nearby = count * (len(self.worths) > PROCESS_ROWS)
        count, excesses = count - nearby // 2, self._means - self.guesses @ x
        order = interleaved(*np.argsort([-excesses, -excesses - 2 * self._deviations]))[:count]
        worths = self._ask(self.guesses[order], keep)
        if len(asked := order[: len(worths)]):
            self._oracle.score(self._means[asked] - worths, self._deviations[asked])
        left = np.delete(np.arange(len(excesses)), asked)
        self.guesses, self.predictions = self.guesses[left], self.predictions[left]
        # Some blind tries show what the surrogate does not suspect, or find the last ones left.
        self._ask(self._starts(x, count // 2 + 4 * (count - len(order))), keep)
        if nearby:
            worst = np.argsort(self.coalitions @ x - self.worths)[: 2 * len(x)]
            flips = of_sizes(self._rng.integers(1, 3, nearby), len(x), self._rng)
            self._ask(self.coalitions[self._rng.choice(worst, nearby)] ^ flips, keep)

    def press(self, x: Floats) -> None:
        """Spend the rest of the budget on finding the largest excess of a fixed allocation."""
        sample = self.sample
        share = (1 - self._trial_share) * (sample.budget - sample.evaluations) / _PRESSING_ROUNDS
        while self.can_ask():
            self.guess(x)
            self.probe(x, count=max(2, min(int(share), max(_LEAST_ROUND, len(self.worths) // 8))))

    def findings(self, x: Floats, level: float) -> Findings:
        """Return what all the evaluations say about an allocation. An objection exceeds `level`."""
        sample, trials = self.sample, len(self._trials)
        excesses = sample.game.sign * sample.worths - sample.coalitions @ x
        excesses[sample.coalitions.sum(axis=1) % len(x) == 0] = -np.inf
        worst = sample.coalitions[excesses.argmax()], float(excesses.max())
        if not trials:
            return Findings(*worst, None, None, 0)
        objections = int((excesses[sample.find(self._trials)] > level).sum())
        bound = special.betaincinv(objections + 1, trials - objections, 0.95)
        bound = float(bound) if objections < trials else 1.0
        return Findings(*worst, objections / trials, bound, trials)


def _random_coalitions(count: int, n: int, rng: np.random.Generator) -> Bools:
    """Draw proper coalitions: a uniform size, and then uniform members."""
    draws = rng.random((count, n + 1))
    sizes: Ints = 1 + (draws[:, :1] * (n - 1)).astype(np.int64)
    return draws[:, 1:].argsort(axis=1) < sizes
