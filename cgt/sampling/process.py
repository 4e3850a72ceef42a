"""A Gaussian process of a game's worths: a prediction of every coalition, with its uncertainty.

A coalition is a row of signs here. The covariance of two coalitions is a sum of terms for each
player, for each pair, for a curve of the weighted size, and for interactions of every order, which
fade with the weight of the players who are in just one of the two. Last comes a term of each
coalition's own. The amplitudes vary with the size, since a game that saturates is rough among its
small coalitions only.

A few worths cannot fix that many parameters, and the best fit is far too sure of itself. So the
parameters are drawn from their posterior by Langevin dynamics.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize
from scipy.linalg import lapack

from ..base.arrays import Bools, Floats
from ..base.deadline import Deadline

# Parameters are in standard deviations of their priors, which are normal on a logarithmic scale.
_SIZE_PRIOR, _REACH_PRIOR = 0.8, 0.6
# A row for each amplitude: curve, pairs, two for all orders, own. A column for each row of a basis.
_AMPLITUDES = np.zeros((5, 5))
_AMPLITUDES[:, 0], _AMPLITUDES[2:4, 1] = [0, -1.5, -1.5, -2, -4], [-0.5, 0.5]
_AMPLITUDE_PRIORS = np.tile([1.5, 1.5, 0.5, 0.5, 0.5], (5, 1))
_AMPLITUDE_PRIORS[1, 1:] = 0  # so that a coalition and its complement can cancel all pairs
# The players' variance, the curve's steepness, and the two rates at which interactions fade.
_RATES, _RATE_PRIORS = np.array([-1, 0.5, 0, 0]), np.array([3.0, 1, 1, 1])
_JITTER = 1e-7
_CLIMBS, _STEP, _MOMENTUM = 15, 0.4, 0.8
_LEARNING_ROWS = 240
_BLOCK_ENTRIES = 2**15  # a block of the kernel stays in the processor's cache


class _Features(NamedTuple):
    signs: Floats
    size: Floats  # weighted, from -1 to 1
    basis: Floats
    amplitudes: Floats


class Kernel:
    """The prior covariance that a vector of parameters stands for."""

    def __init__(self, parameters: Floats) -> None:
        self.parameters = parameters
        sizes, reaches = parameters[:-29].reshape(2, -1)
        self._sizes = _shares(_SIZE_PRIOR * sizes)
        self._reaches = _shares(_SIZE_PRIOR * sizes + _REACH_PRIOR * reaches)
        self._amplitudes = _AMPLITUDES + _AMPLITUDE_PRIORS * parameters[-29:-4].reshape(5, 5)
        self._linear, self.steepness, *self._fading = np.exp(
            _RATES + _RATE_PRIORS * parameters[-4:]
        )

    @staticmethod
    def prior(n: int) -> "Kernel":
        """Return the kernel for a game of which nothing is known."""
        return Kernel(np.zeros(2 * n + 29))

    @staticmethod
    def wary(n: int) -> "Kernel":
        """Return a kernel of strong pairs and no favoured size, for choosing the first coalitions.

        It asks for complements, which cancel the pairs, as a market of two sides needs.
        """
        amplitudes = np.zeros((5, 5))
        amplitudes[1, 0], amplitudes[2:4, 1] = 1.7, [1 / 3, -1 / 3]
        return Kernel(np.concatenate([np.zeros(2 * n), amplitudes.ravel(), [0, 0, -0.7, -0.7]]))

    def features(self, signs: Floats) -> _Features:
        """Return what the kernel needs to know of some coalitions."""
        size, count = signs @ self._sizes, signs.sum(axis=1) / (signs.shape[1] + 2)
        basis = np.array([size**0, size, size**2 - 0.3, np.log1p(count), np.log1p(-count)])
        return _Features(signs, size, basis, np.exp(self._amplitudes @ basis))

    def _terms(self, a: _Features, b: _Features) -> tuple[Floats, Floats, Floats, list[Floats]]:
        agreement = (a.signs * self._reaches) @ b.signs.T
        gap = np.subtract.outer(self.steepness * a.size, self.steepness * b.size)
        decay = np.exp(-abs(gap))
        terms = [(1 + abs(gap)) * decay, agreement**2]  # the first is Matérn's kernel of order 3/2
        terms += [np.exp(rate * (agreement - 1)) for rate in self._fading]
        for term, left, right in zip(terms, a.amplitudes, b.amplitudes, strict=False):
            term *= left[:, None]
            term *= right
        return agreement, gap, decay, terms

    def blocks(self, signs: Floats, others: _Features) -> Iterator[Floats]:
        """Yield the covariances of some coalitions with others, a few rows at a time."""
        height = max(16, _BLOCK_ENTRIES // len(others.signs))
        for start in range(0, len(signs) or 1, height):
            agreement, _, _, terms = self._terms(
                self.features(signs[start : start + height]), others
            )
            yield sum(terms, 1 + self._linear * agreement)

    def ascent(self, signs: Floats, others: _Features, weights: Floats) -> tuple[Floats, Floats]:
        """Return a weighted sum of covariances with others, and its gradient by the signs."""
        at, n = self.features(signs), signs.shape[1]
        agreement, gap, decay, terms = self._terms(at, others)
        sums = np.array([term @ weights for term in terms])
        by_agreement = self._linear + 2 * at.amplitudes[1, 0] ** 2 * agreement
        for rate, term in zip(self._fading, terms[2:], strict=True):
            by_agreement += rate * term
        _, tilt, bend, low, high = self._amplitudes[:-1].T @ sums
        by_gap = at.amplitudes[0] * ((gap * decay) @ (others.amplitudes[0] * weights))
        by_size = tilt + 2 * at.size * bend - self.steepness * by_gap
        by_count = (low * np.exp(-at.basis[3]) - high * np.exp(-at.basis[4])) / (n + 2)
        gradient = (by_agreement * weights) @ others.signs * self._reaches
        gradient += np.outer(by_size, self._sizes) + by_count[:, None]
        return sums.sum(axis=0) + weights.sum() + self._linear * agreement @ weights, gradient

    def variances(self, signs: Floats) -> tuple[Floats, Floats]:
        """Return the variance that each coalition shares with others, and that of its own."""
        squares = self.features(signs).amplitudes ** 2
        return 1 + self._linear + squares[:-1].sum(axis=0), squares[-1] + _JITTER

    def energy(self, data: "Data") -> tuple[float, Floats]:
        """Return minus the logarithm of the parameters' posterior density, and its gradient."""
        rows = _LEARNING_ROWS + min(data.signs.shape[1] // 50 * 50, 100)
        signs, target, theta = data.signs[:rows], data.target[:rows], self.parameters
        at = self.features(signs)
        agreement, gap, decay, terms = self._terms(at, at)
        covariance, own = sum(terms, 1 + self._linear * agreement), at.amplitudes[-1] ** 2
        covariance.flat[:: len(signs) + 1] += own + _JITTER + data.noise
        root, failed = lapack.dpotrf(covariance, lower=1)
        if failed:
            return 1e9 + float(theta @ theta), 100 * theta
        inverse = lapack.dpotri(root, lower=1)[0]
        inverse += np.tril(inverse, -1).T
        weights = inverse @ target
        slope = inverse - np.outer(weights, weights)  # twice the derivative by the covariance

        parts = [slope * term for term in terms]
        fading = parts[2:]
        by_amplitude = np.array([*(part.sum(axis=1) for part in parts), slope.diagonal() * own])
        by_agreement = slope * (self._linear / 2 + at.amplitudes[1, 0] ** 2 * agreement)
        for rate, part in zip(self._fading, fading, strict=True):
            by_agreement += rate / 2 * part
        by_gap = -self.steepness * at.amplitudes[0] * ((slope * gap * decay) @ at.amplitudes[0])
        tilt, bend = self._amplitudes[:, 1:3].T @ by_amplitude
        by_size = _through_shares((by_gap + tilt + 2 * at.size * bend) @ signs, self._sizes)
        by_reach = _through_shares((signs * (by_agreement @ signs)).sum(axis=0), self._reaches)
        by_rate = [self._linear * np.vdot(slope, agreement) / 2, by_gap @ at.size] + [
            rate * (np.vdot(part, agreement) - part.sum()) / 2
            for rate, part in zip(self._fading, fading, strict=True)
        ]
        gradient = [
            _SIZE_PRIOR * (by_size + by_reach),
            _REACH_PRIOR * by_reach,
            (_AMPLITUDE_PRIORS * (by_amplitude @ at.basis.T)).ravel(),
            _RATE_PRIORS * by_rate,
        ]
        energy = (target @ weights + theta @ theta) / 2 + np.log(root.diagonal()).sum()
        return energy, np.concatenate(gradient) + theta

    def explore(
        self, data: "Data", steps: int, rng: np.random.Generator, deadline: Deadline
    ) -> Floats:
        """Climb towards likely parameters from these, then wander. Return the draws, as rows."""

        def stop_in_time(_: Floats) -> None:
            if deadline.passed:
                raise StopIteration

        theta = optimize.minimize(
            lambda theta: Kernel(theta.clip(-8, 8)).energy(data),
            self.parameters,
            jac=True,
            method="L-BFGS-B",
            callback=stop_in_time,
            options={"maxfun": _CLIMBS},
        ).x.clip(-8, 8)
        draws, velocity = [theta], np.zeros(len(theta))
        squares = np.full(len(theta), min(len(data.target), _LEARNING_ROWS) / 4)
        while len(draws) <= steps and not deadline.passed:
            gradient = Kernel(draws[-1]).energy(data)[1]
            squares += (gradient**2 - squares) / 10  # their mean estimates the curvature
            step = _STEP / np.sqrt(1 + squares)
            kick = np.sqrt(1 - _MOMENTUM**2) * rng.standard_normal(len(theta))
            velocity = _MOMENTUM * velocity - step * gradient + kick
            draws.append(draws[-1] + step * velocity)
        return np.array(draws[len(draws) // 4 :])


def _shares(logarithms: Floats) -> Floats:
    return np.exp(logarithms) / np.exp(logarithms).sum()


def _through_shares(gradient: Floats, shares: Floats) -> Floats:
    return shares * (gradient - gradient @ shares)


class Data:
    """Worths as ``level + signs @ slopes + scale * target``, where the target has unit variance.

    The slopes take out an additive part that would dwarf the rest. `noise` becomes a variance of
    the target. The kernel's parameters are learnt from the first few hundred rows.
    """

    def __init__(self, coalitions: Bools, worths: Floats, noise: float) -> None:
        self.coalitions, self.worths = coalitions, worths
        (m, n), unit = coalitions.shape, abs(worths).max() or 1.0
        self.signs, rest, slopes = 2.0 * coalitions - 1, worths / unit, np.zeros(n)
        if m > n + 5 and rest.std():
            centred = self.signs - self.signs.mean(axis=0)
            slopes = linalg.lstsq(centred, rest - rest.mean(), 1e-9, lapack_driver="gelsy")[0]
            misfit = (rest - self.signs @ slopes).std() * np.sqrt(m / (m - n - 1))
            slopes *= max(0, 1 - 20 * misfit / rest.std())
            rest = rest - self.signs @ slopes
        spread = max(rest.std(), 1e-15)
        self.level, self.slopes, self.scale = unit * rest.mean(), unit * slopes, unit * spread
        # Rounded, because the search would magnify the last digit into another choice.
        self.target = np.round((rest - rest.mean()) / spread, 8)
        self.noise = (noise / self.scale) ** 2


class Process:
    """What the data say about every other worth. Variances are in the target's unit."""

    def __init__(self, kernel: Kernel, data: Data) -> None:
        self.kernel, self.data, self._known = kernel, data, kernel.features(data.signs)
        covariance = np.vstack(list(kernel.blocks(data.signs, self._known)))
        shared, own = kernel.variances(data.signs)
        covariance.flat[:: len(own) + 1] += own + data.noise + 1e-12 * shared
        self._root = linalg.cholesky(covariance, lower=True, check_finite=False)
        self._weights = linalg.cho_solve((self._root, True), data.target)
        # Above 1 if the rows that the kernel did not learn from are rougher than it expects.
        self.surprise = max(1.0, float(data.target @ self._weights) / len(own))

    def mean(self, signs: Floats) -> Floats:
        """Predict worths, but for each coalition's own term."""
        parts = [block @ self._weights for block in self.kernel.blocks(signs, self._known)]
        return self.data.level + signs @ self.data.slopes + self.data.scale * np.concatenate(parts)

    def marginals(self, signs: Floats) -> tuple[Floats, Floats]:
        """Return `mean`, and to first order what each player contributes to each coalition."""
        data, batches = self.data, np.array_split(signs, 1 + len(signs) // 48)
        parts = [self.kernel.ascent(some, self._known, self._weights) for some in batches]
        sums, gradient = map(np.concatenate, zip(*parts, strict=True))
        mean = data.level + signs @ data.slopes + data.scale * sums
        return mean, 2 * (data.slopes + data.scale * gradient)

    def _explained(self, signs: Floats) -> Floats:
        across = np.vstack(list(self.kernel.blocks(signs, self._known)))
        return linalg.solve_triangular(self._root, across.T, lower=True, check_finite=False)

    def deviation(self, signs: Floats) -> Floats:
        """Return the standard deviation of each unknown worth."""
        variance = np.add(*self.kernel.variances(signs)) - (self._explained(signs) ** 2).sum(axis=0)
        return self.data.scale * np.sqrt(variance.clip(min=0))

    def overconfidence(self) -> float:
        """Return the error of predicting each known worth from the others, over the claimed one."""
        variances = 1 / lapack.dpotri(self._root, lower=1)[0].diagonal()
        return float(np.sqrt(((self._weights * variances) ** 2).sum() / variances.sum()))

    def covariance(self, signs: Floats) -> Floats:
        """Return the covariances of the errors of `mean`, without the coalitions' own terms."""
        explained = self._explained(signs)
        prior = np.vstack(list(self.kernel.blocks(signs, self.kernel.features(signs))))
        return prior - explained.T @ explained
