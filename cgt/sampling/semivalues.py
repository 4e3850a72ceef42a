"""Shapley, Banzhaf and other semivalues from a budget of evaluations, with standard errors."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

import cgt

from ..base.checks import Seed, random_generator, require_number
from ..base.errors import GameError
from ..model.allocation import Allocation
from ..model.game import Game, require_game
from ..model.observed import observations
from ..values.semivalues import size_probabilities
from .design import Semivalue
from .estimate import Estimate, estimate_of
from .sample import CELLS_A_REPEAT, Sample, checked_budget, second_look
from .study import Study

_LEAST_BUDGET = 20


def estimate_shapley(
    game: Game,
    *,
    budget: int | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
    seed: Seed = 0,
) -> Estimate:
    """Estimate the Shapley value, with standard errors, from at most `budget` evaluations.

    The estimate adds up to v(N). A budget that covers every coalition gives the exact value.

    The first ten coalitions a player are chosen by Bayesian experimental design: a Gaussian process
    is fitted to the worths so far, and each next coalition is the one that most reduces the value's
    posterior variance. Later ones are a stratified sample of coalitions with their complements,
    which corrects the value of a cross-fitted surrogate game, a control variate.

    The seed fixes the order of the coalitions, and the other options only say where to stop. So a
    game that remembers its worths can be given a larger budget later, at the cost of the
    difference.

    Parameters
    ----------
    game
        Any game. Two or more evaluations are repeats, which show whether its function is noisy.
        If they differ, the standard errors refer to the game of the mean worths. An observed game
        is asked nothing, and all its worths are used. It has no repeats, so its standard errors
        refer to the worths as observed, and are too small for the means of a noisy function.
    budget
        The most evaluations: by default 5,000, at least 20, and best at least four per player.
    tol
        Stop as soon as no standard error is larger.
    time_limit
        Stop in time to answer within this many seconds.
    seed
        An integer or a NumPy Generator.

    See Also
    --------
    shapley_value : The definition, and the exact value.

    References
    ----------
    :cite:t:`Castro2009` estimate the Shapley value by sampling, and :cite:t:`Castro2017` stratify
    the sample. :cite:t:`Witter2025` also correct a fitted surrogate by sampling its residual. The
    ShaplEIG estimator of the shapiq library also chooses coalitions with a Gaussian process.

    Examples
    --------
    >>> game = cgt.Game.from_function(lambda members: sum(members) ** 0.5, 12)
    >>> estimate = cgt.estimate_shapley(game, budget=50)
    >>> round(estimate.allocation[4], 1), estimate.evaluations  # truly 0.539
    (0.5, 50)
    """
    require_game(game)
    semivalue = Semivalue.shapley(game.n)
    return _estimate(game, semivalue, cgt.shapley_value, budget, tol, time_limit, seed)


def estimate_banzhaf(
    game: Game,
    *,
    budget: int | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
    seed: Seed = 0,
) -> Estimate:
    """Estimate the Banzhaf value, not normalised, from at most `budget` evaluations.

    That is each player's mean marginal contribution over all coalitions of the others. The method
    and the parameters are those of `estimate_shapley`.

    See Also
    --------
    banzhaf_value : The exact value.

    Examples
    --------
    >>> game = cgt.Game.from_function(lambda members: {0, 1, 2} <= set(members), 70)
    >>> round(cgt.estimate_banzhaf(game, budget=3000).allocation[0], 2)
    0.25
    """
    require_game(game)
    semivalue = Semivalue.banzhaf(game.n)
    return _estimate(game, semivalue, cgt.banzhaf_value, budget, tol, time_limit, seed)


def estimate_semivalue(
    game: Game,
    weights: Any,
    *,
    per: Literal["coalition", "size"] = "coalition",
    budget: int | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
    seed: Seed = 0,
) -> Estimate:
    """Estimate any semivalue, such as Beta Shapley, from at most `budget` evaluations.

    `weights` and `per` are as in `semivalue`. The method and the other parameters are those of
    `estimate_shapley`. For weights other than Shapley's and Banzhaf's, the stratified sample has
    no complements, and its surrogate has only a term for each player and a curve of the size.

    See Also
    --------
    semivalue : The definition, and the exact value.

    Examples
    --------
    Beta(4, 1) Shapley, which stresses small coalitions:

    >>> from scipy.stats import betabinom
    >>> game = cgt.Game.from_function(lambda members: sum(members) ** 0.5, 12)
    >>> weights = betabinom.pmf(range(12), 11, 1, 4)
    >>> estimate = cgt.estimate_semivalue(game, weights, per="size", budget=50)
    >>> round(estimate.allocation[11], 1)  # truly 1.923
    1.9
    """
    require_game(game)
    sizes = size_probabilities(game.n, weights, per).astype(np.float64)
    exact = partial(cgt.semivalue, weights=weights, per=per)
    return _estimate(game, Semivalue.of(sizes), exact, budget, tol, time_limit, seed)


def _estimate(
    game: Game,
    semivalue: Semivalue,
    exact: Callable[[Game], Allocation],
    budget: int | None,
    tol: float | None,
    time_limit: float | None,
    seed: Seed,
) -> Estimate:
    budget, rng = checked_budget(game, budget, _LEAST_BUDGET, game.n + 250), random_generator(seed)
    tol = None if tol is None else require_number("tol", tol, 0)
    if tol is not None and observations(game):
        raise GameError("an observed game is not asked, so tol cannot be reached: leave it out")
    if budget >= 2**game.n - 1 and tol is None and time_limit is None:
        table, every, singles = game.tabulate(), 2**game.n - 1, np.eye(game.n, dtype=np.bool_)
        noise, repeats, method = second_look(game, table.stored(), singles, budget - every)
        errors = np.full(game.n, noise * semivalue.noise_gain)
        return estimate_of(game.players, exact(table).values, errors, every + repeats, method)
    with Sample(game, budget, time_limit) as sample:
        study = Study(sample, semivalue, rng)
        for _ in study.stages():
            if tol is not None and sample.evaluations >= max(_LEAST_BUDGET, 3 * game.n):
                estimate = study.estimate()
                if estimate.standard_error.values.max() <= tol:
                    return replace(estimate, stopped_by="tol")
        if sample.is_complete:
            sample.check_noise(2**game.n // CELLS_A_REPEAT)
            errors = np.full(game.n, sample.noise * semivalue.noise_gain)
            values = exact(sample.table()).values
            return estimate_of(game.players, values, errors, sample.evaluations, "every coalition")
        sample.require(_LEAST_BUDGET // 2)
        return study.estimate()
