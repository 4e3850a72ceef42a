import pickle
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import betabinom

import cgt
from cgt.base import Deadline
from cgt.base.bitmasks import rows_of
from cgt.sampling.design import Design, Semivalue
from cgt.sampling.surrogate import Surrogate, fit_surrogate
from cgt.sampling.terms import Bumps, Curve, SizeCurve

PAIRS = [(cgt.estimate_shapley, cgt.shapley_value), (cgt.estimate_banzhaf, cgt.banzhaf_value)]
SEMIVALUES = [(Semivalue.shapley, cgt.shapley_value), (Semivalue.banzhaf, cgt.banzhaf_value)]


def vectorized(f, n, **options):
    return cgt.Game.from_function(lambda z: 1.0 * f(z), n, vectorized=True, empty="zero", **options)


def majority(weights):
    return vectorized(lambda z: z @ weights > np.sum(weights) / 2, len(weights))


def network(n):
    rng = np.random.default_rng(n)
    hidden, out = rng.normal(size=(n, 8)), rng.normal(size=8)
    return vectorized(lambda z: np.maximum(z @ hidden, 0) @ out, n)


def random_table(n):
    return cgt.Game.from_vector(np.random.default_rng(n).random(2**n - 1), order="bitmask")


def relative_error(estimate, exact):
    return np.linalg.norm(estimate.allocation.values - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize(("semivalue", "exact"), SEMIVALUES)
@given(st.integers(2, 8), st.integers(0, 10**6))
def test_a_surrogates_value_equals_its_tables(semivalue, exact, n, seed):
    rng = np.random.default_rng(seed)
    rules = rng.integers(-1, 2, (4, n))
    rules[:, 0] = [1, 1, -1, -1]
    ramps = np.array([[0, 1.5], [1, 9]])
    curves = [Curve(w, ramps, rng.normal(size=2)) for w in (np.ones(n), rng.integers(-9, 9, n))]
    curves.append(Bumps(rng.choice([-1.0, 1.0], (6, n)), rng.normal(size=6)))
    curves.append(SizeCurve(rng.normal(size=n + 1)))
    surrogate = Surrogate(rng.normal(size=n), curves, rules, rng.normal(size=4))
    table = surrogate(2.0 * rows_of(np.arange(2**n), n) - 1)
    game = cgt.Game.from_vector(table - table[0], order="bitmask")
    np.testing.assert_allclose(surrogate.values(semivalue(n)), exact(game), atol=1e-10)


def beta(n):
    return betabinom.pmf(range(n), n - 1, 1, 4)


BETA = (lambda n: Semivalue.of(beta(n)), lambda game: cgt.semivalue(game, beta(game.n), per="size"))


def covered(estimates, truth):
    lower, upper = np.array([e.confidence_interval() for e in estimates]).transpose(1, 0, 2)
    return np.mean((lower <= truth) & (truth <= upper))


def noisy(game, deviation, seed):
    rng = np.random.default_rng(seed)
    return vectorized(lambda z: game.worths(z) + rng.normal(0, deviation, len(z)), game.n)


@pytest.fixture
def only_sampling(monkeypatch):
    """Leave out the Gaussian process, as in a game of many players: it takes most of the time."""
    monkeypatch.setattr("cgt.sampling.study._CHOOSING_PLAYERS", 0)
    monkeypatch.setattr("cgt.sampling.study._PROCESS_PLAYERS", 0)


@pytest.mark.parametrize(("semivalue", "exact"), [*SEMIVALUES, BETA])
@pytest.mark.parametrize(("n", "rows"), [(7, 30), (12, 4)])
def test_the_design_is_unbiased_wherever_it_is_cut(semivalue, exact, n, rows):
    game, rng, estimates = random_table(n), np.random.default_rng(0), []
    for _ in range(150):
        design = Design(semivalue(n), rng)
        design.grow_to(rows // 2)
        design.grow_to(2 * rows, np.arange(1.0, n // 2 + 2 if design.paired else n + 2))
        design.cut(rows)
        z, (inside, outside) = design.coalitions, design.coefficients()
        worths = (game.worths(z) - game.worths(~z)) / 2 if design.paired else game.worths(z)
        estimates.append(worths @ np.where(z, inside[:, None], outside[:, None]))
    bias = abs(np.mean(estimates, axis=0) - np.asarray(exact(game)))
    assert (bias < 4 * np.std(estimates, axis=0) / np.sqrt(150)).all()


def recording(n, batches):
    def worth(z):
        batches.append(z)
        return np.sqrt(z @ np.arange(1, n + 1))

    return vectorized(worth, n)


@pytest.mark.parametrize(("n", "budget"), [(8, 131), (5, 30), (6, 21), (300, 20), (1200, 40)])
def test_the_budget_is_hard_and_only_two_coalitions_are_asked_twice(n, budget):
    batches = []
    estimate = cgt.estimate_shapley(recording(n, batches), budget=budget)
    asked = np.concatenate(batches)
    assert budget - 1 <= estimate.evaluations == len(asked) <= budget
    assert len(np.unique(asked, axis=0)) == len(asked) - 2
    assert asked.any(axis=1).all() and estimate.stopped_by == "budget"


@pytest.mark.parametrize(("n", "first", "second"), [(9, 40, 150), (200, 300, 700)])
def test_a_larger_budget_costs_the_difference_and_ignores_what_is_known(n, first, second):
    batches = []
    game = recording(n, batches)
    cgt.estimate_shapley(game, budget=first)
    estimate = cgt.estimate_shapley(game, budget=second)
    assert sum(map(len, batches)) <= second
    assert estimate == cgt.estimate_shapley(recording(n, []), budget=second)


@pytest.mark.parametrize(("estimator", "exact"), PAIRS)
@pytest.mark.parametrize("game", [majority(np.arange(1, 13)), network(12), random_table(12)])
def test_sampled_intervals_cover_and_are_not_padded(estimator, exact, game, only_sampling):
    truth = np.asarray(exact(game))
    estimates = [estimator(game, budget=200, seed=seed) for seed in range(10)]
    assert covered(estimates, truth) >= 0.9
    errors = [e.allocation.values - truth for e in estimates]
    assert np.linalg.norm([e.standard_error for e in estimates]) < 1.6 * np.linalg.norm(errors)


def test_four_evaluations_a_player_give_close_values_whose_intervals_cover():
    game = recording(12, []).tabulate()
    truth = cgt.shapley_value(game).values
    estimates = [cgt.estimate_shapley(game, budget=48, seed=seed) for seed in range(2)]
    assert max(relative_error(e, truth) for e in estimates) < 0.02
    assert covered(estimates, truth) >= 0.9


@pytest.mark.parametrize(
    ("weights", "quota", "budget"),
    [([7] * 5 + [1] * 10, 39, 1000), ([31] * 8 + [1] * 30, 260, None)],
)
def test_a_perfect_fit_of_a_game_with_vetoes_is_not_trusted(weights, quota, budget):
    game = cgt.games.weighted_voting(weights, quota)
    estimate = cgt.estimate_shapley(game, budget=budget, seed=1)
    assert covered([estimate], cgt.shapley_value(game).values) >= 0.9


@pytest.mark.parametrize("budget", [400, 1000, 1023, 1100])
def test_intervals_of_a_noisy_function_cover_the_mean_games_value(budget, only_sampling):
    game = recording(10, []).tabulate()
    runs = [cgt.estimate_shapley(noisy(game, 0.03, s), budget=budget, seed=s) for s in range(6)]
    assert covered(runs, cgt.shapley_value(game).values) >= 0.9
    assert max(run.standard_error.values.max() for run in runs) < 0.015
    assert max(run.evaluations for run in runs) <= budget


def test_noise_is_seen_through_a_derived_game():
    part = cgt.subgame(noisy(network(6), 0.1, 0), range(5))
    assert cgt.estimate_shapley(part, budget=40).standard_error.values.min() > 0.005


def test_a_spare_evaluation_shows_that_a_function_is_exact():
    estimate = cgt.estimate_shapley(majority([3, 2, 2, 1, 1]), budget=32)
    assert (estimate.evaluations, estimate.standard_error.sum()) == (32, 0)


@pytest.mark.parametrize(("budget", "error"), [(50, 0.03), (1500, 0.005)])
def test_beta_shapley_is_estimated(budget, error):
    game = recording(12, []).tabulate()
    estimate = cgt.estimate_semivalue(game, beta(12), per="size", budget=budget)
    assert relative_error(estimate, BETA[1](game)) < error
    assert covered([estimate], BETA[1](game).values) >= 0.8


def test_shapleys_weights_give_the_shapley_estimate_and_bad_ones_are_refused(only_sampling):
    game = network(10)
    estimate = cgt.estimate_semivalue(game, [0.1] * 10, per="size", budget=60)
    assert estimate == cgt.estimate_shapley(game, budget=60)
    with pytest.raises(cgt.GameError, match="add up to 1"):
        cgt.estimate_semivalue(game, [0.1] * 10)


def test_sampling_stops_at_the_tolerance(only_sampling):
    game = network(14)
    loose, tight = (cgt.estimate_shapley(game, tol=tol) for tol in (0.2, 0.05))
    assert loose.evaluations < tight.evaluations < 5000 and tight.stopped_by == "tol"
    assert tight.standard_error.values.max() <= 0.05
    assert cgt.estimate_shapley(game, budget=100, tol=1e-6).stopped_by == "budget"
    assert cgt.estimate_shapley(random_table(6), tol=0).allocation == cgt.shapley_value(
        random_table(6)
    )


@pytest.mark.parametrize(("n", "seconds"), [(30, 0.01), (30, 0), (300, 0)])
def test_the_time_limit_is_obeyed(n, seconds):
    game = cgt.Game.from_function(lambda s: time.sleep(seconds) or sum(s) ** 0.5 % 3, n)
    cgt.estimate_shapley(network(200), budget=20)  # loads scipy
    start, cpu = time.monotonic(), time.process_time()
    estimate = cgt.estimate_shapley(game, budget=10**6, time_limit=2)
    assert estimate.stopped_by == "time_limit"
    assert min(time.monotonic() - start, time.process_time() - cpu + 2) < 3
    with pytest.raises(cgt.TimeLimitError, match="raise time_limit"):
        cgt.estimate_shapley(game, time_limit=0)


@pytest.mark.parametrize(("rows", "error"), [(100, 0.05), (4500, 0.003)])
def test_an_observed_game_is_estimated_from_its_log(rows, error, monkeypatch):
    monkeypatch.setattr("cgt.sampling.study._LOG_ROWS", 150)
    game, rng = recording(13, []).tabulate(), np.random.default_rng(0)
    masks = [
        2**13 - 1,
        *rng.choice(np.arange(1, 2**13 - 1), rows, replace=False),
        *2 ** np.arange(13),
    ]
    log = {game.decode(mask): game.stored()[mask] for mask in masks}
    observed = cgt.games.observed(log, players=13)
    estimate, truth = cgt.estimate_shapley(observed), cgt.shapley_value(game).values
    assert relative_error(estimate, truth) < error and covered([estimate], truth) >= 0.9
    assert estimate.evaluations == len(log)
    with pytest.raises(cgt.GameError, match="leave budget out"):
        cgt.estimate_shapley(observed, budget=50)


def test_a_large_majority_game_is_estimated_closely(only_sampling):
    game = majority(np.random.default_rng(0).integers(1, 11, 16))
    assert relative_error(cgt.estimate_shapley(game, budget=3000), cgt.shapley_value(game)) < 0.04


def test_a_sum_of_unanimity_games_is_recovered(only_sampling):
    rng = np.random.default_rng(0)
    carriers = np.array([rng.permutation(40) < rng.integers(1, 6) for _ in range(12)], dtype=float)
    game = vectorized(lambda z: (z @ carriers.T == carriers.sum(axis=1)).sum(axis=1), 40)
    exact = (carriers / carriers.sum(axis=1, keepdims=True)).sum(axis=0)
    assert relative_error(cgt.estimate_shapley(game, budget=1000), exact) < 0.005


@pytest.mark.parametrize("dummies", [0, 11])
def test_sampling_tends_to_the_shapley_value_and_not_to_banzhafs(dummies, only_sampling):
    game = majority([50, 49, 1] + [0] * dummies)
    shapley = cgt.estimate_shapley(game, budget=400).allocation.values
    banzhaf = cgt.estimate_banzhaf(game, budget=400).allocation.values
    np.testing.assert_allclose(shapley, [2 / 3, 1 / 6, 1 / 6] + [0] * dummies, atol=0.005)
    np.testing.assert_allclose(banzhaf, [3 / 4, 1 / 4, 1 / 4] + [0] * dummies, atol=0.005)


@pytest.mark.parametrize(("estimator", "exact"), PAIRS)
def test_a_budget_for_every_coalition_gives_the_exact_value(estimator, exact):
    estimate = estimator(random_table(4), budget=15)
    assert estimate.allocation == exact(random_table(4))
    assert (estimate.evaluations, list(estimate.standard_error)) == (15, [0] * 4)


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e140])
def test_the_estimate_is_efficient_and_scales_with_the_game(scale):
    game = network(7)
    plain, scaled = (cgt.estimate_shapley(g, budget=30) for g in (game, game * scale))
    assert plain.allocation.sum() == pytest.approx(game(range(7)))
    np.testing.assert_allclose(scaled.allocation.values / scale, plain.allocation, rtol=1e-5)
    np.testing.assert_allclose(scaled.standard_error.values / scale, plain.standard_error, 1e-5)


@pytest.mark.parametrize("costs", [np.zeros(30), np.ones(30), 1e8 + np.arange(30)])
def test_an_additive_cost_game_gives_each_its_own_cost(costs):
    estimate = cgt.estimate_shapley(vectorized(lambda z: z @ costs, 30, kind="cost"), budget=80)
    np.testing.assert_allclose(estimate.allocation, costs, rtol=1e-12, atol=1e-12)
    assert (estimate.standard_error.values > 1e-6 * costs.max()).all()


@pytest.mark.parametrize("estimator", [cgt.estimate_shapley, cgt.estimate_banzhaf])
@pytest.mark.parametrize(
    "worth", [lambda z: z.all(axis=1), lambda z: z.any(axis=1), lambda z: z.sum(axis=1) % 2]
)
def test_degenerate_games_give_finite_answers(estimator, worth):
    estimate = estimator(vectorized(worth, 7), budget=110)
    assert np.isfinite([estimate.allocation, estimate.standard_error]).all()


def test_a_seed_fixes_the_estimate():
    first, same, other = (cgt.estimate_shapley(network(10), budget=24, seed=s) for s in (1, 1, 2))
    assert pickle.loads(pickle.dumps(first)) == same != other
    assert list(first.to_pandas()) == ["allocation", "standard_error"]


@pytest.mark.parametrize("failure", [lambda: np.nan, lambda: 1 / 0])
def test_a_failing_function_is_reported_with_its_coalition(failure):
    game = cgt.Game.from_function(lambda s: failure() if len(s) == 6 else 1, "ABCDEF", empty="zero")
    with pytest.raises(cgt.GameError, match="A, B, C, D, E, F"):
        cgt.estimate_shapley(game, budget=30)


@pytest.mark.parametrize("budget", [0, 19, 100.5])
def test_a_useless_budget_is_refused(budget):
    with pytest.raises(cgt.GameError, match="at least 20"):
        cgt.estimate_shapley(network(10), budget=budget)


def test_a_sample_too_large_for_memory_is_refused():
    with pytest.raises(cgt.TooLargeError, match="Lower the budget"):
        cgt.estimate_shapley(network(100), budget=10**13)


def test_the_surrogate_learns_interactions_that_are_too_many_to_pick_out(monkeypatch):
    rng = np.random.default_rng(0)
    triples, signs = rng.normal(size=(14, 14, 14)), rng.choice([-1.0, 1.0], (1000, 14))
    worths = np.einsum("ijk,ri,rj,rk->r", triples, signs, signs, signs, optimize=True)

    def error():
        surrogate = fit_surrogate(signs[:500], worths[:500], np.ones(500), Deadline(None))
        return (worths - surrogate(signs))[500:].std()

    with_bumps = error()
    monkeypatch.setattr("cgt.sampling.surrogate._MAX_BUMPS", 0)
    assert with_bumps < 0.7 * error()


@pytest.mark.parametrize("options", [{"budget": 64}, {"budget": 120}, {"tol": 1.0, "budget": 150}])
def test_a_staircase_that_fits_every_known_worth_does_not_shrink_the_intervals(options):
    loads = np.array([0.42, 0.46, 0.67, 0.27, 1.04, 1.07, 0.55, 1.51, 1.34, 1.02, 0.32])
    game = cgt.Game.from_function(
        lambda z: 200 * np.ceil(z @ loads / 3.305) + 12 * (z @ loads), 11, vectorized=True
    )
    estimate = cgt.estimate_shapley(game, **options)
    errors = abs(estimate.allocation.values - cgt.shapley_value(game).values)
    assert np.mean(errors <= 1.96 * estimate.standard_error.values) > 0.7


@pytest.mark.parametrize("seed", range(12))
def test_noisy_whole_numbers_are_not_taken_for_exact(seed):
    rng = np.random.default_rng(seed)
    loads = rng.uniform(0.5, 4, 10)
    game = cgt.Game.from_function(
        lambda z: np.ceil(z @ loads + rng.normal(0, 0.2, len(z))), 10, vectorized=True, empty="zero"
    )
    assert cgt.estimate_shapley(game).standard_error.values.min() > 0


def shared_battery(seed):
    rng = np.random.default_rng(seed)
    sizes, sun = rng.lognormal(size=(10, 1)), np.sin(np.arange(96) / 4).clip(min=0)
    net = sizes * (rng.gamma(2, 0.5, (10, 96)) - rng.uniform(-3, 5, (10, 1)).clip(min=0) * sun)
    capacities = sizes[:, 0] * rng.uniform(-6, 6, 10).clip(min=0)

    def imports(z):
        charge = bought = 0
        for demand in (z @ net).T:
            bought += np.maximum(demand - charge, 0)
            charge = np.clip(charge - demand, 0, z @ capacities)
        return bought

    return vectorized(imports, 10, kind="cost").tabulate()


@pytest.mark.parametrize("seed", [9, 10])
def test_intervals_hold_on_a_log_that_a_search_chose(seed):
    bill = shared_battery(seed)
    game = cgt.Game.from_function(bill, 10, kind="cost")
    cgt.estimate_nucleolus(game, budget=300)
    estimate = cgt.estimate_shapley(cgt.games.observed(game.evaluations(), kind="cost"))
    assert covered([estimate], cgt.shapley_value(bill).values) >= 0.8
