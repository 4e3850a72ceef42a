"""The search for coalitions of large excess, in which a surrogate of the game is the oracle.

Worths and allocations have the sign of profits here.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from ..base.arrays import Bools, Floats
from ..base.errors import GameError
from ..base.tolerances import ESTIMATE_TIE
from .design import fresh_rows, unseen
from .moves import Moves, random_coalitions
from .oracle import Oracle
from .sample import Sample

_GROWTH, _LEAST_ROUND = 0.07, 16  # a round asks about this part of what is known, or this many
_MEMORY = 0.8  # of a way's record, from one round to the next
_CLIMBERS = 150
_DOUBT = 4  # deviations, since the best of many guesses are lucky ones
# A round's shares, before their records count: guesses by their mean and by two deviations more,
# then neighbours, crosses, the underpaid, small coalitions and random ones.
_SHARES = np.array([2.5, 2.5, 2, 1, 1, 1, 0.4])
_MERITS = [1, 1, 1, 1, 1, 8, 1]  # of an objector that each finds: a small one implies many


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
        self._tries, self._hits = np.zeros((2, len(_SHARES)))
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
            self._ask(random_coalitions(2 * n, n, self._rng), sample.budget // 5)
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

    @cached_property
    def simple_splits(self) -> list[Floats]:
        """Efficient allocations that need only the worths alone and the contributions to N.

        They start from nothing or from one of those, and share the rest equally or in proportion.
        """
        sample, n = self.sample, self.sample.game.n
        found = sample.find(np.vstack([np.eye(n, dtype=np.bool_), ~np.eye(n, dtype=np.bool_)]))
        if (found < 0).any():
            return [np.full(n, self.total / n)]
        own, others = sample.game.sign * sample.worths[found].reshape(2, n)
        none, equal, last = np.zeros(n), np.ones(n), self.total - others
        rules = [(none, equal), (own, equal), (last, equal), (none, own), (none, last)]
        return [
            start + (self.total - start.sum()) * key / key.sum()
            for start, key in [*rules, (own, last - own)]
            if abs(key.sum()) > 1e-3 * abs(key).sum()
        ]

    def rows(self, guessing: bool) -> tuple[Bools, Floats]:
        """Return the known coalitions and their worths, and perhaps the guessed ones too."""
        if not guessing:
            return self.coalitions, self.worths
        return np.vstack([self.coalitions, self.guesses]), np.append(self.worths, self.predictions)

    def largest_excess(self, x: Floats) -> float:
        """Return the largest excess of a known coalition."""
        return float((self.worths - self.coalitions @ x).max())

    def likely_excess(self, x: Floats) -> float:
        """Return the largest excess that is known, or guessed with little doubt."""
        guessed = self._means - _DOUBT * self._deviations - self.guesses @ x
        return float(guessed.max(initial=self.largest_excess(x)))

    def _moves(self, x: Floats) -> Moves:
        ranked = self.coalitions[np.argsort(self.coalitions @ x - self.worths)]
        return Moves(ranked, x - np.array(self.simple_splits), self._rng)

    def guess(self, x: Floats) -> None:
        """Fit the oracle, and keep the best unknown coalitions that it proposes at `x`."""
        count = max(_CLIMBERS, int(_GROWTH * len(self.worths) / 1.5))
        self._oracle.fit(self.coalitions, self.worths, x)
        moves = self._moves(x)
        starts = [move(count // 3) for move in (moves.neighbours, moves.crosses, moves.random)]
        rows, means = self._oracle.climb(x, np.vstack(starts), self.guesses)
        merit = means - rows @ x
        merit[rows.sum(axis=1) == 1] = np.inf  # without these the program may be unbounded
        order = np.argsort(-merit)
        kept = order[fresh_rows(rows[order], set(self._seen), 3 * count + len(x))]
        self.guesses, self._means = rows[kept], means[kept]
        self._deviations = self._oracle.deviation(self.guesses)
        self.predictions = self._means - self._oracle.optimism * self._deviations

    def probe(self, x: Floats, keep: int = 0, count: int | None = None) -> float:
        """Ask about likely objectors to `x`. Return by how much they raise its largest excess.

        Each way of proposing them gets more of the round if it has lately done so more often.
        """
        sample, before, level = self.sample, self.sample.evaluations, self.largest_excess(x)
        count = count or max(_LEAST_ROUND, int(_GROWTH * len(self.worths)))
        due = int(self._trial_share * min(before + count, sample.budget - keep)) - len(self._trials)
        fresh = random_coalitions(max(due, 0), len(x), self._trial_rng)
        self._trials = np.concatenate([self._trials, fresh[: len(sample.ask(fresh, keep=keep))]])

        self.guess(x)
        moves, tie = self._moves(x), ESTIMATE_TIE * abs(x).sum()
        excesses = self._means - self.guesses @ x
        proposals = [self.guesses[np.argsort(-excesses - k * self._deviations)] for k in (0, 2)]
        blind = moves.neighbours, moves.crosses, moves.underpaid, moves.small
        proposals += [move(3 * count) for move in blind]
        self._tries, self._hits = _MEMORY * self._tries, _MEMORY * self._hits
        owed = 0  # what one way cannot fill passes to the next
        for way, share in enumerate(self._shares(count)):
            rows = proposals[way] if way < len(proposals) else moves.random(8 * count)
            rows = unseen(rows, set(self._seen), share + owed)
            worths, owed = self._ask(rows, keep), share + owed - len(rows)
            self._tries[way] += len(worths)
            self._hits[way] += _MERITS[way] * (worths - rows[: len(worths)] @ x > level + tie).sum()
        self._score()
        return self.largest_excess(x) - level

    def _shares(self, count: int) -> list[int]:
        usual = (self._hits.sum() + 0.1) / max(self._tries.sum(), 1)
        shares = _SHARES * (((self._hits / usual + 5) / (self._tries + 5)) ** 2 + 0.15)
        ends = np.floor(count * np.append(0, shares.cumsum()) / shares.sum() + self._rng.random())
        return np.diff(ends).astype(np.int64).tolist()

    def _score(self) -> None:
        """Compare the guesses that are now known with their worths, and drop them."""
        sample, found = self.sample, self.sample.find(self.guesses)
        known = np.ones(len(found), dtype=np.bool_)  # the trials stay unread
        known[fresh_rows(self.guesses, set(self._seen), len(found))] = False
        if known.any():
            errors = self._means[known] - sample.game.sign * sample.worths[found[known]]
            self._oracle.score(errors, self._deviations[known])
        self.guesses, self.predictions = self.guesses[~known], self.predictions[~known]

    def press(self, x: Floats, rounds: int) -> None:
        """Spend the rest of the budget on finding the largest excess of a fixed allocation."""
        share = (1 - self._trial_share) * (self.sample.budget - self.sample.evaluations) / rounds
        while self.can_ask():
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
