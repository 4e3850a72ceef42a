"""A semivalue under the Gaussian process, and the coalitions that would teach most about it."""

from itertools import count

import numpy as np
from scipy import linalg, special

from ..base.arrays import Bools, Floats
from ..base.deadline import Deadline
from ..model.memory import keys_of
from .design import Design, Semivalue
from .process import Data, Kernel, Process
from .sample import Sample

_CANDIDATES, _SUMMED = 700, 10_000
# Few rows leave the kernel uncertain, and make each step of exploring it cheap.
_FEWEST_STEPS, _MOST_STEPS, _ROW_STEPS, _STEPS_A_DRAW = 120, 600, 48_000, 35
# Standard errors grow by this part while the rows are few: no game is a draw from the prior.
_CAUTION = 0.8
_CHECKED_ROWS, _CHECKING_STEPS = 340, 40
# Times the claimed variance, since an earlier kernel has learnt less. A steep curve gets no leeway.
_LEEWAY = 16
_MOST_WIDENING = 4


def pool(semivalue: Semivalue, many: int, rng: np.random.Generator) -> tuple[Bools, Floats]:
    """Draw coalitions, and coefficients that turn their worths into an estimate of the semivalue.

    The coefficients are calibrated: the estimate is exact for a game that is additive, or depends
    on the size alone.
    """
    n, design = len(semivalue.sizes), Design(semivalue, rng)
    design.grow_to(many // (1 + design.paired))
    rows, freedom = design.coalitions, design.influence**2
    coefficients = np.where(rows, *(side[:, None] for side in design.coefficients()))
    if design.paired:
        rows, freedom = np.vstack([rows, ~rows]), np.tile(freedom, 2)
        coefficients = np.vstack([coefficients, -coefficients]) / 2
    games = np.hstack([rows, np.eye(n + 1)[rows.sum(axis=1)]])
    of_sizes = -np.diff(semivalue.sizes, prepend=0, append=0)
    missed = np.vstack([np.eye(n), np.tile(of_sizes[:, None], n)]) - games.T @ coefficients
    moves = games * freedom[:, None]
    shifts = linalg.lstsq(games.T @ moves, missed, 1e-10, lapack_driver="gelsy")[0]
    return rows, coefficients + moves @ shifts


def most_informative(
    sample: Sample, kernel: Kernel, semivalue: Semivalue, many: int, rng: np.random.Generator
) -> Bools:
    """Choose unknown coalitions in turn, each to reduce the semivalue's total variance most."""
    n = sample.game.n
    rows, coefficients = pool(semivalue, max(_CANDIDATES, 20 * n), rng)
    data, signs = Data(sample.coalitions, sample.worths, sample.noise), 2.0 * rows - 1
    covariance, free = Process(kernel, data).covariance(signs), sample.find(rows) < 0
    covariance.flat[:: len(rows) + 1] += free * kernel.variances(signs)[1]
    with_value, variance = covariance @ coefficients, covariance.diagonal() + data.noise
    chosen, learnt = list[int](), np.zeros((many, len(rows)))
    for k in range(min(many, free.sum())):
        variance = variance.clip(min=1e-12)
        best = int(np.where(free, (with_value**2).sum(axis=1) / variance, -1).argmax())
        learnt[k] = (covariance[best] - learnt[:k, best] @ learnt[:k]) / np.sqrt(variance[best])
        with_value -= np.outer(learnt[k], learnt[k] @ coefficients)
        variance -= learnt[k] ** 2
        free[best] = False
        chosen.append(best)
    return rows[chosen]


def posterior_value(
    data: Data, kernel: Kernel, semivalue: Semivalue, rng: np.random.Generator, deadline: Deadline
) -> tuple[Floats, Process]:
    """Return the semivalue's posterior mean and standard deviation, as two rows, and a process.

    Known worths count as they are, or by the share of their misfit that is not noise. The others
    are predicted.
    """
    m = len(data.signs)
    steps = int(np.clip(_ROW_STEPS / m, _FEWEST_STEPS, _MOST_STEPS))
    draws = kernel.explore(data, steps, rng, deadline.share(0.3))
    typical = Process(Kernel(draws.mean(axis=0)), data)
    own = typical.kernel.variances(data.signs)[1]
    ends = data.coalitions.sum(axis=1) % data.signs.shape[1] == 0  # a Shapley value sums to these
    trusted = semivalue.coefficients(data.coalitions) * (own / (own + data.noise * ~ends))[:, None]
    hurried = deadline.seconds_left < 2
    many = _CANDIDATES if hurried else int(np.clip(3 * m, 1000, 2400))
    variance, values = _variance(typical, trusted, semivalue, *pool(semivalue, many, rng)), []
    for draw in draws[np.linspace(len(draws) - 1, 0, steps // _STEPS_A_DRAW, dtype=int)]:
        process = Process(Kernel(draw), data)
        rows, coefficients = pool(semivalue, _SUMMED // (4 if hurried else 1), rng)
        misfit = data.worths - process.mean(data.signs)
        values.append((process.mean(2.0 * rows - 1) @ coefficients + misfit @ trusted) / data.scale)
        if deadline.passed:
            break
    caution = 1 + _CAUTION * min(1, 10 * len(variance) / m)
    error = caution * np.sqrt(typical.surprise * variance + np.var(values, axis=0))
    return data.scale * np.array([np.mean(values, axis=0), error]), typical


def overfit_error(
    process: Process,
    earlier: Kernel,
    semivalue: Semivalue,
    rng: np.random.Generator,
    deadline: Deadline,
) -> float:
    """Return the error that the posterior misses if its parameters fit the worths too well.

    Weights can be found that put every known worth on the right step of a staircase, and many
    unknown ones on the wrong one. So an `earlier` kernel predicts the last rows, which it has not
    seen. What it errs by beyond the process's own claim is taken for the scatter of a sample.
    """
    data, m = process.data, len(process.data.worths)
    first, last = slice(rows_to_learn_from(m)), slice(rows_to_learn_from(m), _CHECKED_ROWS)
    part = Data(data.coalitions[first], data.worths[first], data.scale * np.sqrt(data.noise))
    honest = Kernel(earlier.explore(part, _CHECKING_STEPS, rng, deadline.share(0.2)).mean(axis=0))
    misfit = (data.worths[last] - Process(honest, part).mean(data.signs[last])) / data.scale
    claims = process.deviation(2.0 * pool(semivalue, _CHECKED_ROWS, rng)[0] - 1) / data.scale
    leeway = np.clip(_LEEWAY / process.kernel.steepness**2, 1, _LEEWAY)
    unexplained = np.mean(misfit**2) - leeway * (np.mean(claims**2) + data.noise)
    return float(3 * data.scale * np.sqrt(max(unexplained, 0) / m))


def widening(process: Process, semivalue: Semivalue, rng: np.random.Generator) -> float:
    """Return the factor for standard errors from a log, which is about 1 if it is a random sample.

    A process learns how rough the game is from the gaps between logged coalitions. A search leaves
    them in clusters where the game may be smooth, far from the unknown ones.
    """
    ratio = _remoteness(pool(semivalue, _CANDIDATES, rng)[0], process.data.coalitions, rng)
    return float(np.clip(ratio**2, 1, _MOST_WIDENING)) * max(1.0, process.overconfidence())


def _remoteness(others: Bools, logged: Bools, rng: np.random.Generator) -> float:
    """Return how far the new ones of `others` lie from a log, over how far its own coalitions do.

    A distance is the mean number of players by which a coalition differs from its three nearest.
    """

    def distances(rows: Bools) -> Floats:
        some = 2.0 * rows[rng.permutation(len(rows))[:_CHECKED_ROWS]] - 1
        return np.sort(rows.shape[1] - some @ (2.0 * logged - 1).T)[:, :4]

    outside = distances(others)
    outside = outside[outside[:, 0] > 0, :3]
    return float(outside.mean() / distances(logged)[:, 1:].mean()) if outside.size else 1.0


def rows_to_learn_from(m: int) -> int:
    """Return how many of `m` rows the earlier kernel of `overfit_error` may have seen."""
    return int(0.7 * min(m, _CHECKED_ROWS))


def _variance(
    process: Process, trusted: Floats, semivalue: Semivalue, rows: Bools, coefficients: Floats
) -> Floats:
    """Return the posterior variance of each player's value, given the kernel, from a pool."""
    data, signs, exact = process.data, 2.0 * rows - 1, semivalue.coefficients(rows)
    known = dict(zip(keys_of(data.coalitions).tolist(), count()))
    found = np.array([known.get(key, -1) for key in keys_of(rows).tolist()])
    coefficients = coefficients - (found >= 0)[:, None] * trusted[found]
    covariance = process.covariance(signs)
    total = (coefficients * (covariance @ coefficients)).sum(axis=0)
    scatter = covariance.diagonal() @ (coefficients * (coefficients - exact))  # of the pool itself
    unknown = (found < 0) * process.kernel.variances(signs)[1] @ abs(coefficients * exact)
    noise = data.noise * (trusted * semivalue.coefficients(data.coalitions)).sum(axis=0)
    return np.maximum(total - scatter, total / 4).clip(min=0) + unknown + noise


def corrected_value(
    estimate: Floats, rows: Bools, misfit: Floats, fitted: Bools, semivalue: Semivalue
) -> Floats:
    """Correct a process's estimate by its misfits on other `rows`, taken as random in each size."""
    n, sizes, unit = rows.shape[1], rows.sum(axis=1), abs(misfit).max() or 1.0
    held_out, inside = (np.bincount(z.sum(axis=1), minlength=n + 1) for z in (rows, fitted))
    each = (special.comb(n, np.arange(n + 1)).clip(max=1e300) - inside)[sizes] / held_out[sizes]
    terms = semivalue.coefficients(rows) * (each * misfit / unit)[:, None]
    variance = 2 * (1 - 1 / each) @ terms**2  # twice, as a log may hold complements, which agree
    unchecked = semivalue.unseen(np.where(held_out > 0, np.inf, inside))
    error = np.hypot(unit * np.sqrt(variance), unchecked * estimate[1])
    return np.array([estimate[0] + unit * terms.sum(axis=0), error])
