"""Functions of a coalition whose semivalues are known exactly. All but `SizeCurve` are odd.

A coalition is a row of signs here: 1 for a member and -1 for anyone else.
"""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array, Floats, Ints
from .design import Semivalue

_BUMP_SHARPNESS = 3.0


def rule_features(rules: Array, signs: Floats) -> Array:
    """Return 1 where a coalition meets a rule, -1 where its complement does, and otherwise 0.

    A rule is a row with 1 for the players that it needs, and -1 for those that it excludes.
    """
    used = rules.any(axis=0)
    agreement = signs[:, used].astype(np.float32) @ rules[:, used].T.astype(np.float32)
    length = np.count_nonzero(rules, axis=1).astype(np.float32)
    return np.trunc(agreement / length)


def rule_values(rules: Array, semivalue: Semivalue) -> Floats:
    """Return each player's semivalue in each rule's feature."""
    needed, excluded = ((rules == side).sum(axis=1, keepdims=True) for side in (1, -1))
    p = semivalue.nodes
    gain = p ** (needed - 1) * (1 - p) ** excluded @ semivalue.weights
    loss = p**needed * (1 - p) ** (excluded - 1) @ semivalue.weights
    return 2 * ((rules == 1) * gain[:, None] - (rules == -1) * loss[:, None])


def ramp_features(index: Array, ramps: Floats) -> Floats:
    """Return odd functions of `index` that rise from 0 to 1 between each ramp's two ends."""
    rise = (abs(index)[:, None] - ramps[:, 0]) / (ramps[:, 1] - ramps[:, 0])
    return np.sign(index)[:, None] * rise.clip(0, 1)


@dataclass(frozen=True)
class Curve:
    """A piecewise linear function of a coalition's weight less its complement's."""

    weights: Ints
    ramps: Floats
    heights: Floats

    def __call__(self, signs: Floats) -> Floats:
        """Evaluate the function on coalitions."""
        return self._at(signs @ self.weights)

    def _at(self, index: Array) -> Floats:
        return ramp_features(index, self.ramps) @ self.heights

    def values(self, semivalue: Semivalue) -> Floats:
        """Return the semivalue, from the Fourier transform of the other players' weight."""
        n = len(self.weights)
        if (self.weights == 1).all():
            return np.full(n, np.diff(self._at(np.arange(-n, n + 1, 2))) @ semivalue.sizes)
        length = int(abs(self.weights).sum() + 1) | 1  # odd, so that no factor below is zero
        lightest = self.weights.clip(max=0).sum()
        totals = (np.arange(length) - lightest) % length + lightest
        profile = np.fft.rfft(self._at(2 * totals - self.weights.sum())) * 2 / length
        steps = np.expm1(2j * np.pi / length * np.outer(self.weights, np.arange(len(profile))))
        values = np.zeros(n)
        for p, weight in zip(semivalue.nodes, semivalue.weights, strict=True):
            factors = 1 + p * steps
            values += weight * ((steps / factors) @ (factors.prod(axis=0) * profile)).real
        return values


@dataclass(frozen=True)
class SizeCurve:
    """Any function of a coalition's size, odd or not."""

    heights: Floats

    def __call__(self, signs: Floats) -> Floats:
        """Evaluate the function on coalitions."""
        return self.heights[(signs > 0).sum(axis=1)]

    def values(self, semivalue: Semivalue) -> Floats:
        """Return the semivalue."""
        return np.full(len(semivalue.sizes), np.diff(self.heights) @ semivalue.sizes)


@dataclass(frozen=True)
class Bumps:
    """A weighted sum of bumps, each about one coalition, that fade with the distance from it.

    A bump is the odd part of exp(rate * agreement), less its linear term. It holds a little of
    every interaction of three, five or more players: the terms of a kernel regression.
    """

    centres: Floats
    heights: Floats

    def __call__(self, signs: Floats) -> Floats:
        """Evaluate the function on coalitions."""
        return bump_features(self.centres, signs) @ self.heights

    def values(self, semivalue: Semivalue) -> Floats:
        """Return the semivalue. The exponential is a product with a factor for each player."""
        n = self.centres.shape[1]
        rate, members = _BUMP_SHARPNESS / n, (self.centres > 0).sum(axis=1, keepdims=True)
        tilt = np.sinh(rate) * (2 * semivalue.nodes - 1)
        inside, outside = np.cosh(rate) + tilt, np.cosh(rate) - tilt  # the factors' means
        products = np.sinh(rate) * inside**members * outside ** (n - members)
        gain, loss = (products / own @ semivalue.weights - rate for own in (inside, outside))
        return 2 * self.heights @ np.where(self.centres > 0, gain[:, None], -loss[:, None])


def bump_features(centres: Floats, signs: Floats) -> Array:
    """Return each bump's height at each coalition."""
    n = signs.shape[1]
    scaled = _BUMP_SHARPNESS / n * np.arange(-n, n + 1)
    agreement = signs.astype(np.float32) @ centres.T.astype(np.float32)
    return (np.sinh(scaled) - scaled)[(agreement + n).astype(np.intp)]
