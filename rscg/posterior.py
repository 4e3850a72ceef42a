"""What a learner believes of every coalition, after a regression on those that it observed."""

from typing import NamedTuple

import numpy as np

from cgt.base import kernel

from .checks import MAX_AGENTS, Floats, Ints
from .priors import Priors, Sample
from .regression import (
    OWN,
    OWN_GROWING,
    Fit,
    Layout,
    Prior,
    design_of,
    doubt,
    fit,
    size_in,
    square,
    squared_line,
    trend,
)

_ROWS_AT_ONCE = 1024
_SWEEPS = 3  # of belief propagation in each round, where there are too many effects to be exact


class Posterior(NamedTuple):
    """What is believed of several games, a row each."""

    means: Floats
    own: Floats  # the variance of each coalition's own part
    shared: Floats  # the variance of the effects that it shares
    evidence: Floats  # the prior's log probability, up to a constant


def posterior(sample: Sample, priors: Priors, layout: Layout) -> Posterior:
    """Fit each game of a sample."""
    answer, evidence = np.zeros((3, sample.games, len(layout.positions))), np.zeros(sample.games)
    data = np.append(0, sample.total().cumsum()), sample.columns, sample.means, priors.noise
    sweeps = None if len(layout.traits) <= MAX_AGENTS else _SWEEPS
    _fit_all(layout, data, priors[:5], priors.rounds, sweeps, answer, evidence)
    return Posterior(answer[0], answer[1], answer[2], evidence + priors.odds)


@kernel
def _fit_all(
    layout: Layout,
    data: tuple[Ints, Ints, Floats, Floats],
    priors: tuple[Floats, Floats, Floats, Floats, Floats],
    rounds: Ints,
    sweeps: int | None,
    answer: Floats,
    evidence: Floats,
) -> None:
    (starts, columns, all_means, all_noise), (unit, constant, slope, spread, weight) = data, priors
    for game in range(len(rounds)):
        first, last = starts[game], starts[game + 1]
        seen, means, noise = columns[first:last], all_means[first:last], all_noise[first:last]
        prior = Prior(unit[game], constant[game], slope[game], spread[game], weight)
        design = design_of(layout, seen)
        found, evidence[game] = fit(layout, design, means, noise, prior, rounds[game], sweeps)
        _predict(layout, found, prior.unit, seen, means, noise, answer, game)


@kernel
def _predict(
    layout: Layout,
    found: Fit,
    unit: float,
    seen: Ints,
    means: Floats,
    noise: Floats,
    answer: Floats,
    game: int,
) -> None:
    """Give every coalition its shared effects, and an observed one its own part too."""
    for first in range(1, len(layout.columns), _ROWS_AT_ONCE):
        design = design_of(layout, layout.columns[first : first + _ROWS_AT_ONCE])
        for row in range(len(design[0]) - 1):
            growing = squared_line(size_in(design, row), found) / unit
            answer[0, game, first + row] = trend(design, row, found.weights)
            answer[1, game, first + row] = found.spread[OWN] + found.spread[OWN_GROWING] * growing
            answer[2, game, first + row] = doubt(design, row, found.variances, found.covariance)
    for k in range(len(seen)):
        s = seen[k]
        trust = answer[1, game, s] / (answer[1, game, s] + noise[k])
        answer[0, game, s] += trust * (means[k] - answer[0, game, s])
        answer[1, game, s] *= 1 - trust
        answer[2, game, s] = square(1 - trust) * found.doubts[k]
