"""The Owen value from a budget of evaluations, with standard errors."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.bitmasks import rows_of
from ..base.checks import Seed, random_generator, require_number
from ..base.errors import GameError, TimeLimitError
from ..model.game import Game
from ..model.observed import ObservedGame, observations
from ..structures.partitions import positions_by_block
from ..values.unions import owen_value
from .design import Semivalue
from .estimate import Estimate, estimate_of, unseen_error
from .sample import Sample, checked_budget, second_look

_LEAST_PAIRS = 5
_MOST_REDRAWS = 100  # of a known coalition on average, while the last few are missed


def estimate_owen(
    game: Game,
    unions: Any,
    *,
    budget: int | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
    seed: Seed = 0,
) -> Estimate:
    """Estimate the Owen value from at most `budget` evaluations.

    Orders of arrival that keep each union together are drawn at random, each with its reverse, and
    the players' marginal contributions are averaged. The estimate sums to v(N).
    A budget that covers every coalition that splits at most one union gives the exact value.

    Parameters
    ----------
    unions
        As in `owen_value`.
    budget
        The most evaluations, by default 5,000. An order and its reverse take two per player. At
        least ten per player are needed, and the standard errors are best with a hundred or more.
    tol, time_limit, seed
        As in `estimate_shapley`.

    See Also
    --------
    owen_value : The definition, and the exact value.

    References
    ----------
    :cite:t:`SaavedraNieves2018`.

    Examples
    --------
    >>> game = Game.from_function(lambda members: {0, 1, 20} <= set(members), 40)
    >>> estimate = estimate_owen(game, [range(20), range(20, 40)], seed=0)
    >>> round(estimate.allocation[0], 2), round(estimate.standard_error[0], 2)  # truly 0.25
    (0.23, 0.03)
    """
    blocks = positions_by_block(game, unions, "the list of unions")
    n, rng = game.n, random_generator(seed)
    tol = None if tol is None else require_number("tol", tol, 0)
    if observations(game):
        raise GameError(
            "an Owen value is estimated from whole orders of arrival, which an observed game "
            "lacks: pass the function's game, or use owen_value if its coalitions were observed"
        )
    named = [[game.players[i] for i in block] for block in blocks]
    whole = 2 ** len(blocks)
    needed = whole - 1 + whole // 2 * sum(2 ** len(block) - 2 for block in blocks)
    budget = checked_budget(game, budget, min(2 * _LEAST_PAIRS * n, needed), 3 * n + 250)
    if budget >= needed and tol is None and time_limit is None:
        exact = owen_value(game, named)
        singles = np.eye(n, dtype=np.bool_)
        unions = np.array([singles[block].any(axis=0) for block in blocks])
        parts = max(unions, singles[max(blocks, key=len)], key=len)[:10]
        cube = game.worths(rows_of(np.arange(2 ** len(parts)), len(parts)) @ parts)
        noise, repeats, method = second_look(game, cube, parts, budget - needed)
        errors = noise * _noise_gains(blocks)
        return estimate_of(game.players, exact.values, errors, needed + repeats, method)

    places = np.zeros((0, n), dtype=np.int64)
    rows = np.zeros((0, n), dtype=np.int64)
    with Sample(game, budget, time_limit) as sample:
        while not sample.stopped_by and len(sample.worths) <= needed:
            more = _places(blocks, max(1, len(places) // 6), rng)
            arrivals = _arrivals(more)
            orders = len(sample.ask(arrivals, together=2 * n)) // n
            sample.check_noise()
            places = np.vstack([places, more[:orders]])
            rows = np.vstack([rows, sample.find(arrivals[: orders * n]).reshape(-1, n)])
            if tol is not None and len(places) >= 2 * _LEAST_PAIRS:
                estimate = _mean_contributions(sample, places, rows)
                if estimate.standard_error.values.max() <= tol:
                    return replace(estimate, stopped_by="tol")
            if len(places) * n > _MOST_REDRAWS * len(sample.worths):
                break
    if len(sample.worths) > needed:
        known = ObservedGame(game.players, sample.coalitions, (sample.worths, None), game.kind)
        exact = owen_value(known, named)
        errors = sample.noise * _noise_gains(blocks)
        return estimate_of(
            game.players, exact.values, errors, sample.evaluations, "every coalition"
        )
    if len(places) < 4:
        raise TimeLimitError("the time limit passed before four orders were done: raise time_limit")
    return _mean_contributions(sample, places, rows)


def _places(blocks: list[list[int]], pairs: int, rng: np.random.Generator) -> Ints:
    """Draw orders, each followed by its reverse, as each player's place."""
    members = np.concatenate(blocks)
    union_of = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))[members.argsort()]
    n = len(members)
    turns = np.lexsort([rng.random((pairs, n)), rng.random((pairs, len(blocks)))[:, union_of]])
    places = turns.argsort(axis=1)
    return np.hstack([places, n - 1 - places]).reshape(-1, n)


def _arrivals(places: Ints) -> Bools:
    n = places.shape[1]
    return (places[:, None, :] <= np.arange(n)[:, None]).reshape(-1, n)


def _noise_gains(blocks: list[list[int]]) -> Floats:
    """Return the standard deviation of each exact value, if each worth has a unit of noise."""
    between = Semivalue.shapley(len(blocks)).noise_gain / np.sqrt(2)
    gains = [np.full(len(block), Semivalue.shapley(len(block)).noise_gain) for block in blocks]
    return between * np.concatenate(gains)[np.concatenate(blocks).argsort()]


def _mean_contributions(sample: Sample, places: Ints, rows: Ints) -> Estimate:
    """Average over the orders. `rows` says where each arrival's coalition is in the sample."""
    scale, pairs = abs(sample.worths).max() or 1.0, len(places) // 2
    marginals = np.take_along_axis(np.diff(sample.worths[rows] / scale, prepend=0), places, axis=1)
    draws = (marginals[::2] + marginals[1::2]) / 2
    values = scale * draws.mean(axis=0)

    # A contribution that is large and rare, as a pivot's is, may be missing from one player's
    # draws. So each player's variance counts one more deviation, of the size seen among all.
    squares = (draws - draws.mean(axis=0)) ** 2
    unseen = (squares**2).sum() / (squares.sum() or 1.0)
    errors = scale * np.sqrt((squares.sum(axis=0) + unseen) / (pairs * (pairs - 1)))
    errors = np.hypot(errors, unseen_error(sample.worths, values, 3 * len(places)))
    # Orders that share a coalition share its noise, which their scatter does not show.
    for side in (rows, np.pad(rows[:, :-1], ((0, 0), (1, 0)))):
        for i, column in enumerate(np.take_along_axis(side, places, axis=1).T):
            uses = np.bincount(column)[1:]
            errors[i] = np.hypot(errors[i], sample.noise * np.sqrt(uses @ (uses - 1)) / len(places))
    method = "orders drawn with their reverses"
    return estimate_of(
        sample.game.players, values, errors, sample.evaluations, method, sample.stopped_by
    )
