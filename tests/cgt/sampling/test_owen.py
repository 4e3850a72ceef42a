import numpy as np
import pytest

import cgt
from tests.families import game_of

UNIONS = [[0, 5, 7, 9, 11, 13], [1], [2, 3, 4], [6, 8], [10], [12]]


def recorded(game, asked):
    def worths(rows):
        asked.extend(map(bytes, rows))
        return game.worths(rows)

    return cgt.Game.from_function(worths, game.n, vectorized=True, empty="zero")


@pytest.mark.parametrize("family", ["random", "voting", "bankruptcy", "uniform"])
def test_the_estimate_is_unbiased_and_its_intervals_cover(family):
    game = game_of(family, 14, 3)
    exact = cgt.owen_value(game, UNIONS).values
    runs = [cgt.estimate_owen(game, UNIONS, budget=1400, seed=seed) for seed in range(40)]
    misses = np.array([run.allocation.values - exact for run in runs])
    errors = np.array([run.standard_error.values for run in runs])
    assert 0.92 < np.mean(abs(misses) <= 1.96 * errors) < 0.995
    assert (abs(misses.mean(axis=0)) < 4 * errors.mean(axis=0) / 40**0.5).all()
    assert runs[0].allocation.sum() == pytest.approx(game(range(14)))


@pytest.mark.parametrize("budget", [140, 1000, 2302, 2304])
def test_the_budget_is_kept_and_a_full_one_is_exact(budget):
    game, asked = game_of("random", 14, 0), []
    estimate = cgt.estimate_owen(recorded(game, asked), UNIONS, budget=budget)
    assert len(asked) == estimate.evaluations <= budget and len(asked) - len(set(asked)) <= 6
    exact = np.allclose(estimate.allocation, cgt.owen_value(game, UNIONS))
    assert exact == (budget == 2304) == (estimate.standard_error.sum() == 0)


@pytest.mark.parametrize("budget", [75, 90, 400])
def test_intervals_of_a_noisy_function_cover_and_a_tolerance_stops(budget):
    game, unions = game_of("cents", 8, 0), [[0, 1, 2], [3, 4, 5, 6, 7]]
    exact, rng = cgt.owen_value(game, unions).values, np.random.default_rng(0)
    deviation = abs(exact).mean()

    def estimate(**options):
        def worths(rows):
            return game.worths(rows) + rng.normal(0, deviation, len(rows))

        noisy = cgt.Game.from_function(worths, 8, vectorized=True, empty="zero")
        return cgt.estimate_owen(noisy, unions, budget=budget, **options)

    runs = [estimate(seed=seed) for seed in range(30)]
    assert (
        np.mean([abs(r.allocation.values - exact) < 1.96 * r.standard_error.values for r in runs])
        >= 0.9
    )
    assert cgt.estimate_owen(game, unions, tol=10 * deviation).stopped_by == "tol"


def test_a_small_budget_and_bad_unions_are_refused():
    game = game_of("random", 14, 0)
    with pytest.raises(cgt.GameError, match="at least 140"):
        cgt.estimate_owen(game, UNIONS, budget=139)
    with pytest.raises(cgt.GameError, match="leaves out"):
        cgt.estimate_owen(game, UNIONS[1:])
