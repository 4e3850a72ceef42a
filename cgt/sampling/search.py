"""The search for coalitions of large excess, in which a surrogate of the game is the oracle.

Worths and allocations have the sign of profits here.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..base.arrays import Bools, Floats, Ints
from ..base.errors import GameError
from .design import fresh_rows, unseen
from .process import Data, Kernel, Process
from .sample import Sample
from .surrogate import fit_plain

_GROWTH, _LEAST_ROUND = 0.045, 8  # a round asks about this part of what is known, or this many
_PRESSING_ROUNDS = 6
_PROCESS_ROWS, _PLAIN_ROWS = 900, 10_000
_RELEARNING, _STEPS = 1.4, 30  # the kernel is learnt again when the sample has grown so much
_CLIMBERS, _CLIMBS = 150, 7
_MANY_PLAYERS = 100  # too many for the process to learn each one's term from its few rows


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
        self.worths = self.predictions = self._deviations = np.zeros(0)
        self._kernel, self._learnt_at, self._optimism = Kernel.prior(n), 0, 1.0
        self._error = 0.0  # of recent guesses: a kernel that fits closer than that only rings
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

    def refit(self, x: Floats) -> None:
        """Fit the surrogate: in turn to the largest excesses, the latest and any of the worths."""
        (m, n), rng = self.coalitions.shape, self._rng
        turns = [
            np.argsort(self.coalitions @ x - self.worths),
            np.arange(m)[::-1],
            rng.permutation(m),
        ]
        order = np.ravel(turns, order="F")
        order = order[np.sort(np.unique(order, return_index=True)[1])]
        if relearn := m >= _RELEARNING * self._learnt_at:
            self._fit_plain(order)
        rows = self.coalitions[order[:_PROCESS_ROWS]]
        data = Data(
            rows, self.worths[order[:_PROCESS_ROWS]] - self._trend(rows)[0], self._error / 4
        )
        if relearn:
            draws = self._kernel.explore(data, _STEPS, rng, self.sample.deadline.share(0.05))
            self._kernel, self._learnt_at = Kernel(draws.mean(axis=0)), m
        self._process = Process(self._kernel, data)

    def _fit_plain(self, order: Ints) -> None:
        quick = self.sample.game.n <= 1000 and self.sample.deadline.seconds_left > 5
        rows, self._unit = order[: _PLAIN_ROWS if quick else 500], abs(self.worths).max() or 1.0
        signs = 2.0 * self.coalitions[rows] - 1
        self._plain = fit_plain(signs, self.worths[rows] / self._unit, np.ones(len(rows)))

    def plain_allocation(self) -> Floats:
        """Return the nucleolus of the sum of an additive and a symmetric game that fits best."""
        self._fit_plain(self._rng.permutation(len(self.worths)))
        slopes = 2 * self._unit * self._plain.slopes
        return slopes + (self.total - slopes.sum()) / len(slopes)

    def _trend(self, coalitions: Bools) -> tuple[Floats, Floats]:
        """Return the plain fit's worths and marginal contributions, or zeros for few players."""
        n, unit = coalitions.shape[1], self._unit * (coalitions.shape[1] > _MANY_PLAYERS)
        (curve,) = self._plain.curves
        steps = np.gradient(curve(2.0 * np.tri(n + 1, n, -1) - 1))[coalitions.sum(axis=1)]
        marginals = 2 * self._plain.slopes + steps[:, None]
        return unit * self._plain(2.0 * coalitions - 1), unit * marginals

    def guess(self, x: Floats) -> None:
        """Climb the predicted excess from many starts, and keep the best unknown coalitions met."""
        n, rng, seen = len(x), self._rng, set(self._seen)
        count = max(_CLIMBERS, int(_GROWTH * len(self.worths)))
        rows, met = self._starts(x, count), []
        for step in range(_CLIMBS):
            trend, marginals = self._trend(rows)
            means, gains = self._process.marginals(2.0 * rows - 1)
            met.append((rows, trend + means))
            gains = np.where(rows, -1, 1) * (gains + marginals - x)
            gains += (
                rng.random((count, 1))
                * gains.std(axis=1)[:, None]
                * rng.gumbel(size=rows.shape)
                / 2
            )
            flips = np.ceil((1 + n / 2 ** (step + 1)) ** rng.random((count, 1)) - 0.5)
            rows = rows ^ ((-gains).argsort(axis=1).argsort(axis=1) < flips)
            if self.sample.deadline.passed:
                break
        old = self.guesses
        met.append((old, self._trend(old)[0] + self._process.mean(2.0 * old - 1)))
        rows, means = map(np.concatenate, zip(*met, strict=True))
        merit = means - rows @ x
        merit[rows.sum(axis=1) == 1] = np.inf  # without these the program may be unbounded
        order = np.argsort(-merit)
        kept = order[fresh_rows(rows[order], seen, 3 * count + n)]
        self.guesses, self._means = rows[kept], means[kept]
        self._deviations = self._process.deviation(2.0 * self.guesses - 1)
        self.predictions = self._means - self._optimism * self._deviations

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

        excesses = self._means - self.guesses @ x
        order = np.ravel(np.argsort([-excesses, -excesses - 2 * self._deviations]), order="F")
        order = order[np.sort(np.unique(order, return_index=True)[1])][:count]
        worths = self._ask(self.guesses[order], keep)
        if len(asked := order[: len(worths)]):
            # The best guesses are lucky ones. The next are marked down by as much as these erred.
            erred = (self._means[asked] - worths).sum() / (self._deviations[asked].sum() or 1.0)
            self._error += (abs(self._means[asked] - worths).mean() - self._error) / 3
            self._optimism += (np.clip(erred + 0.5, 0, 4) - self._optimism) / 3
        left = np.delete(np.arange(len(excesses)), asked)
        self.guesses, self.predictions = self.guesses[left], self.predictions[left]
        # Some blind tries show what the surrogate does not suspect, or find the last ones left.
        self._ask(self._starts(x, count // 2 + 4 * (count - len(order))), keep)

    def press(self, x: Floats) -> None:
        """Spend the rest of the budget on finding the largest excess of a fixed allocation."""
        sample = self.sample
        share = (1 - self._trial_share) * (sample.budget - sample.evaluations) / _PRESSING_ROUNDS
        while self.can_ask():
            self.refit(x)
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
        return Findings(
            *worst, objections / trials, float(bound) if objections < trials else 1, trials
        )


def _random_coalitions(count: int, n: int, rng: np.random.Generator) -> Bools:
    """Draw proper coalitions: a uniform size, and then uniform members. More only adds rows."""
    draws = rng.random((count, n + 1))
    sizes: Ints = 1 + (draws[:, :1] * (n - 1)).astype(np.int64)
    return draws[:, 1:].argsort(axis=1) < sizes
