"""A surrogate of a game as a separation oracle: it proposes coalitions of large excess."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.deadline import Deadline
from .process import Data, Kernel, Process
from .surrogate import fit_plain

_PROCESS_ROWS, _PLAIN_ROWS, _HURRIED_ROWS = 900, 10_000, 500
_RELEARNING, _STEPS = 1.4, 30  # the kernel is learnt again when the sample has grown so much
_CLIMBS = 7
_MANY_PLAYERS = 100  # too many for the process to learn each one's term from its few rows


class Oracle:
    """A Gaussian process of the worths or, with many players, of what a plain fit leaves."""

    def __init__(self, n: int, rng: np.random.Generator, deadline: Deadline) -> None:
        self._n, self._rng, self._deadline = n, rng, deadline
        self._kernel, self._learnt_at = Kernel.prior(n), 0
        self._error = 0.0  # of recent proposals: a kernel that fits closer than that only rings
        self.optimism = 1.0  # by how many deviations they were too high

    def fit_plain(self, coalitions: Bools, worths: Floats, order: Ints) -> Floats:
        """Fit an additive and a symmetric game to the first rows. Return the additive one."""
        n, self._unit = self._n, abs(worths).max() or 1.0
        hurried = n > 1000 or self._deadline.seconds_left < 5
        rows = order[: _HURRIED_ROWS if hurried else _PLAIN_ROWS]
        signs = 2.0 * coalitions[rows] - 1
        self._plain = fit_plain(signs, worths[rows] / self._unit, np.ones(len(rows)))
        self._steps = np.gradient(self._plain.curves[0].heights)
        return 2 * self._unit * self._plain.slopes

    def fit(self, coalitions: Bools, worths: Floats, x: Floats) -> None:
        """Fit to the largest excesses at `x`, the latest worths and any others, in turn."""
        m = len(worths)
        worst = np.argsort(coalitions @ x - worths)
        order = _interleaved(worst, np.arange(m)[::-1], self._rng.permutation(m))
        if relearn := m >= _RELEARNING * self._learnt_at:
            self.fit_plain(coalitions, worths, order)
        rows, worths = coalitions[order[:_PROCESS_ROWS]], worths[order[:_PROCESS_ROWS]]
        data = Data(rows, worths - self._trend(rows)[0], self._error / 4)
        if relearn:
            draws = self._kernel.explore(data, _STEPS, self._rng, self._deadline.share(0.05))
            self._kernel, self._learnt_at = Kernel(draws.mean(axis=0)), m
        self._process = Process(self._kernel, data)

    def _trend(self, coalitions: Bools) -> tuple[Floats, Floats]:
        """Return the plain fit's worths and marginal contributions, or zeros for few players."""
        unit = self._unit * (self._n > _MANY_PLAYERS)
        marginals = 2 * self._plain.slopes + self._steps[coalitions.sum(axis=1), None]
        return unit * self._plain(2.0 * coalitions - 1), unit * marginals

    def climb(self, x: Floats, rows: Bools, others: Bools) -> tuple[Bools, Floats]:
        """Climb the predicted excess from `rows`. Return those met and `others`, with worths."""
        rng, met = self._rng, []
        for step in range(_CLIMBS):
            trend, marginals = self._trend(rows)
            means, gains = self._process.marginals(2.0 * rows - 1)
            met.append((rows, trend + means))
            gains = np.where(rows, -1, 1) * (gains + marginals - x)
            jitter = rng.random((len(rows), 1)) * gains.std(axis=1)[:, None]
            gains += jitter * rng.gumbel(size=rows.shape) / 2
            flips = np.ceil((1 + self._n / 2 ** (step + 1)) ** rng.random((len(rows), 1)) - 0.5)
            rows = rows ^ ((-gains).argsort(axis=1).argsort(axis=1) < flips)
            if self._deadline.passed:
                break
        met.append((others, self._trend(others)[0] + self._process.mean(2.0 * others - 1)))
        rows, means = map(np.concatenate, zip(*met, strict=True))
        return rows, means

    def deviation(self, coalitions: Bools) -> Floats:
        """Return the standard deviation of each unknown worth."""
        return self._process.deviation(2.0 * coalitions - 1)

    def score(self, errors: Floats, deviations: Floats) -> None:
        """Learn how far the proposals overshoot: the best of many predictions are lucky ones."""
        overshoot = errors.sum() / (deviations.sum() or 1.0)
        self._error += (abs(errors).mean() - self._error) / 3
        self.optimism += (np.clip(overshoot + 0.5, 0, 4) - self.optimism) / 3


def _interleaved(*orders: Ints) -> Ints:
    """Take the next new row from each order in turn."""
    order = np.ravel(orders, order="F")
    return order[np.sort(np.unique(order, return_index=True)[1])]
