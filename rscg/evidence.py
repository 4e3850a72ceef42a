"""Which observations the Bayesian learner trusts: no outliers, and none from before a change.

Outliers and changes in the worths are detected again at every step, from the whole record. So a
false alarm is withdrawn when later observations speak against it, and a reloaded run needs no state
of its own.
"""

import math
from typing import NamedTuple

import numpy as np

from cgt.base import kernel

from .checks import Floats, Ints
from .statistics import Statistics, Summary, tally

_FENCE = 4.0  # an outlier is this many times larger than what is usual
_LATEST = 100  # the observations that show what is usual
_MEMORY = 5.0  # the window's greatest length, in expected gaps between changes
_JUMP = 0.4  # the variance of a worth's jump, in units of the mean squared worth
_SPARED = -1.0  # the log odds that a change leaves a coalition as it was
_MOST_EVIDENCE = 5.0  # the log odds that one observation can give, since noise need not be normal
_POOLING = 3.0  # observations' worth of pooled noise variance behind each coalition's own


class Evidence(NamedTuple):
    """The trusted observations of several games, a row each."""

    summary: Summary
    age: Ints  # the steps since the window of trusted observations began
    idle: Ints  # the steps since each coalition was observed; 0 if no change is expected


def weigh(stats: Statistics, change_rate: float, robust: bool) -> Evidence:
    """Summarise the observations since the last change, less the outliers."""
    summary = Summary(*(getattr(stats, name).copy() for name in Summary._fields))
    observed, values, ages = stats.observed, stats.values, stats.step - stats.steps
    starts, idle = np.zeros(stats.games, dtype=np.int64), np.zeros_like(summary.counts)
    # These loops stay in Python, so that a kernel which few games need is not compiled.
    for game in range(stats.games if change_rate else 0):
        start = oldest = np.count_nonzero(ages * change_rate > _MEMORY)
        masks, worths = observed[game, oldest:].copy(), values[game, oldest:].copy()
        if robust:
            fences = _fences(masks[None], worths[None], stats.sizes)
            if (summary.peaks[game] > fences).any():
                _screen(masks, worths, fences[0], summary.peaks[game])
        while later := _change(masks, worths, len(stats.sizes), change_rate):
            start, masks, worths = start + later, masks[later:], worths[later:]
        starts[game], idle[game, masks] = start, ages[start:] - 1
        if start:
            _recount(summary, game, observed[game, start:].copy(), values[game, start:].copy())
    if robust:
        latest = max(len(ages) - _LATEST * stats.n, 0)
        trusted = np.arange(latest, len(ages)) >= starts[:, None]
        fences = _fences(observed[:, latest:] * trusted, values[:, latest:].copy(), stats.sizes)
        for game in np.flatnonzero((summary.peaks > fences).any(axis=1)).tolist():
            start = starts[game]
            masks, worths = observed[game, start:].copy(), values[game, start:].copy()
            _screen(masks, worths, fences[game], summary.peaks[game])
            _recount(summary, game, masks, worths)
    return Evidence(summary, np.append(ages, 0)[starts], idle)


def _recount(summary: Summary, game: int, observed: Ints, values: Floats) -> None:
    for table in summary:
        table[game] = 0
    rows = tuple(table[game : game + 1] for table in summary)
    tally(rows, observed[None], values[None], 0, len(observed))


@kernel
def _fences(observed: Ints, values: Floats, sizes: Ints) -> Floats:
    """Return the size above which each coalition's observations are out of the ordinary."""
    latest, fences = np.zeros(_LATEST), np.empty((len(observed), len(sizes)))
    for game in range(len(observed)):
        count, heads, k = 0, 0, observed.shape[1]
        while k and count < _LATEST:
            k -= 1
            if observed[game, k]:
                latest[count] = abs(values[game, k])
                count, heads = count + 1, heads + sizes[observed[game, k]]
        usual = _after_largest(latest[:count], (count + 9) // 10)
        for s in range(len(sizes)):
            scale = max(1.0, sizes[s] * count / max(heads, 1))
            fences[game, s] = _FENCE * usual * scale if usual else np.inf
    return fences


@kernel
def _after_largest(numbers: Floats, skipped: int) -> float:
    """Return the largest of some non-negative numbers but `skipped`, or 0 if none is left."""
    top = np.zeros(skipped + 1)  # in rising order
    for number in numbers:
        if number > top[0]:
            place = 0
            while place < skipped and top[place + 1] < number:
                top[place] = top[place + 1]
                place += 1
            top[place] = number
    return top[0]


@kernel
def _screen(observed: Ints, values: Floats, fences: Floats, peaks: Floats) -> None:
    """Replace the outliers by padding, in place.

    Of a coalition's k observations at most about sqrt(k) / 2 can be outliers, so whatever recurs
    is believed in the end.
    """
    for s in range(len(fences)):
        if peaks[s] <= fences[s]:
            continue
        places = np.flatnonzero(observed == s)
        magnitudes = np.empty(len(places))
        for i in range(len(places)):
            magnitudes[i] = abs(values[places[i]])
        usual = _after_largest(magnitudes, math.ceil(math.sqrt(len(places)) / 2))
        for k in places:
            if len(places) == 1 and values[k] > 0:
                values[k] = fences[s]  # still attractive, so it is tried again
            elif abs(values[k]) > max(fences[s], _FENCE * usual):
                observed[k] = 0


@kernel
def _change(observed: Ints, values: Floats, width: int, change_rate: float) -> int:
    """Return the position of the likeliest change in the worths, or 0 if none is likelier.

    The evidence for a position is a log Bayes factor. It has a term for each coalition that was
    observed on both sides, which compares its two sample means.
    """
    counts, sums, noise, jump = _scales(observed, values, width)
    if not jump:
        return 0
    later_counts, later_sums = np.zeros(width), np.zeros(width)
    terms, capped_terms = np.zeros(width), np.zeros(width)
    best, best_fit, fit, odds = 0, 0.0, 0.0, math.log(change_rate)
    for k in range(len(observed) - 1, 0, -1):
        s = observed[k]
        if not s:
            continue
        later_counts[s] += 1
        later_sums[s] += values[k]
        after, before, term = later_counts[s], counts[s] - later_counts[s], 0.0
        if before:
            gap = later_sums[s] / after - (sums[s] - later_sums[s]) / before
            error = noise[s] * counts[s] / (before * after)
            term = (gap / error * gap * (jump / (error + jump)) - math.log(1 + jump / error)) / 2
            term = max(term, _SPARED)
        # The cap decides whether there is a change, but would pull its position toward the middle.
        capped = min(term, _MOST_EVIDENCE * min(before, after))
        fit, odds = fit + term - terms[s], odds + capped - capped_terms[s]
        terms[s], capped_terms[s] = term, capped
        if odds > 0 and fit > best_fit:
            best, best_fit = k, fit
    return best


@kernel
def _scales(observed: Ints, values: Floats, width: int) -> tuple[Floats, Floats, Floats, float]:
    """Return each coalition's count, sum and noise variance, and the variance of a jump.

    Noise is measured on successive differences, which a change of the mean hardly affects.
    """
    counts, sums = np.zeros(width), np.zeros(width)
    previous, noise = np.zeros(width), np.zeros(width)
    for k in range(len(observed)):
        s = observed[k]
        if s:
            step = values[k] - previous[s] if counts[s] else 0.0
            noise[s] += step * step / 2
            counts[s], sums[s], previous[s] = counts[s] + 1, sums[s] + values[k], values[k]
    seen = level = squares = repeats = 0.0
    for s in range(width):
        if counts[s]:
            mean = sums[s] / counts[s]
            seen, level = seen + 1, level + mean * mean
            squares += noise[s] / (counts[s] + 2)
            repeats += (counts[s] - 1) / (counts[s] + 2)
    if not repeats or level < 1e-280:
        return counts, sums, noise, 0.0
    jump = _JUMP * level / seen
    pooled = max(squares / repeats, 1e-4 * jump)
    for s in range(width):
        noise[s] = (noise[s] + _POOLING * pooled) / (counts[s] - 1 + _POOLING)
    return counts, sums, noise, jump
