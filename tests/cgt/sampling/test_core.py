import time

import numpy as np
import pulp
import pytest
from scipy.special import comb

import cgt
from cgt.base.bitmasks import rows_of
from cgt.sampling.sample import Sample


def random_game(n, seed, kind="profit"):
    sizes = np.bitwise_count(np.arange(2**n))
    worths = sizes * (1 + np.random.default_rng(seed).random(2**n))
    worths[-1] = (1.8 if kind == "profit" else 1.1) * n
    return cgt.Game.from_vector(worths, order="bitmask", kind=kind)


def excesses(game, x):
    rows = rows_of(np.arange(1, 2**game.n - 1), game.n)
    return rows.sum(axis=1), game.sign * (game.worths(rows) - rows @ np.asarray(x))


@pytest.mark.parametrize("kind", ["profit", "cost"])
@pytest.mark.parametrize("over", ["preimputations", "imputations", "nonnegative"])
@pytest.mark.parametrize("simplex_players", [0, 100])
def test_the_estimate_brackets_the_true_least_core(kind, over, simplex_players, monkeypatch):
    monkeypatch.setattr("cgt.sampling.relaxation._SIMPLEX_PLAYERS", simplex_players)
    game = random_game(8, simplex_players, kind)
    estimate = cgt.estimate_least_core(game, budget=70, over=over)
    x = estimate.allocation.values
    assert estimate.epsilon <= cgt.least_core(game, over=over).epsilon + 1e-9
    assert estimate.epsilon <= estimate.largest_excess <= excesses(game, x)[1].max() + 1e-9
    assert x.sum() == pytest.approx(game(range(8)))
    if over == "imputations":
        assert (game.sign * (x - [game([i]) for i in range(8)]) >= -1e-9).all()
    assert over != "nonnegative" or (x >= -1e-9).all()


def pooling(n, record=len):
    factors = np.random.default_rng(0).normal(size=(n, n + 3))

    def cost(z):
        record(z)
        return np.linalg.norm(z @ factors, axis=1).round(9)  # alike in any batch

    return cgt.Game.from_function(cost, n, kind="cost", vectorized=True, empty="zero")


def test_the_bound_holds_the_objection_rate_of_all_coalitions():
    game = random_game(12, 0)
    estimate = cgt.estimate_least_core(game, budget=200)
    sizes, excess = excesses(game, estimate.allocation)
    true = (excess > estimate.epsilon + 1e-9) @ (1 / comb(12, sizes)) / 11
    assert 0 < true <= estimate.objection_bound < 1 and estimate.trials >= 14


def test_the_nucleolus_is_found_from_a_twentieth_of_the_worths():
    game = pooling(13)
    estimate = cgt.estimate_nucleolus(game, budget=400)
    np.testing.assert_allclose(estimate.allocation, cgt.nucleolus(game), atol=1e-9)
    assert "at least" in estimate.proved and "empty" not in estimate.proved
    assert "not_refuted: that no coalition" in repr(estimate)


def test_a_core_that_many_coalitions_touch_is_not_spoilt_by_predictions():
    endowments = np.random.default_rng(1).exponential(size=(12, 4))
    game = cgt.Game.from_function(lambda z: (z @ endowments).min(axis=1), 12, vectorized=True)
    assert cgt.core(game).check(cgt.estimate_nucleolus(game, budget=400).allocation)


def test_the_search_goes_on_once_the_sample_outgrows_the_oracle(monkeypatch):
    monkeypatch.setattr("cgt.sampling.oracle._PROCESS_ROWS", 50)
    asked = []
    runs = [
        cgt.estimate_least_core(pooling(11, asked.extend), budget=400, seed=k) for k in range(4)
    ]
    assert sum(run.evaluations for run in runs) == len(asked) == 1600
    # So small an oracle misses a tight coalition in about one run of three.
    assert max(run.epsilon for run in runs) == pytest.approx(cgt.least_core(pooling(11)).epsilon)


def test_a_majority_of_many_voters_is_split_better_than_equally():
    weights = np.random.default_rng(0).integers(1, 11, 30)
    game = cgt.games.weighted_voting(weights, weights.sum() // 2 + 1)
    box = cgt.Game.from_function(game.worths, 30, vectorized=True)
    found = cgt.estimate_least_core(box, budget=1500).allocation
    ours, equal = (cgt.excesses(game, x, top=1).values[0] for x in (found, np.full(30, 1 / 30)))
    assert ours < (equal + cgt.least_core(game).epsilon) / 2


def test_a_larger_budget_reuses_nearly_all_of_a_smaller():
    asked = []
    game = pooling(10, asked.extend)
    cgt.estimate_least_core(game, budget=100)
    assert cgt.estimate_least_core(game, budget=200) == cgt.estimate_least_core(
        pooling(10), budget=200
    )
    assert len(asked) <= 220


def test_an_empty_core_is_proved_and_the_largest_excess_is_searched_for():
    weights = np.random.default_rng(0).integers(1, 11, 14)
    game = cgt.Game.from_function(lambda z: z @ weights > weights.sum() / 2, 14, vectorized=True)
    runs = [cgt.estimate_least_core(game, budget=600, seed=seed) for seed in range(3)]
    _, estimate, best = sorted(runs, key=lambda run: run.epsilon)  # one run may be unlucky
    least = cgt.least_core(game).epsilon
    assert 0.97 * least <= estimate.epsilon and best.epsilon <= least + 1e-9
    true = excesses(game, estimate.allocation)[1].max()
    assert 0.85 * true < estimate.largest_excess <= true + 1e-9
    assert "the core is empty" in estimate.proved


@pytest.mark.parametrize("singles", [True, False])
def test_an_observed_game_is_asked_nothing(singles):
    game = pooling(9).tabulate()
    masks = [511, *np.random.default_rng(0).choice(511, 120, replace=False), *2 ** np.arange(9)]
    log = {game.decode(m): game.stored()[m] for m in masks if singles or m & (m - 1)}
    observed = cgt.games.observed(log, players=9, kind="cost")
    estimate = cgt.estimate_least_core(observed)
    assert estimate.epsilon <= cgt.least_core(game).epsilon + 1e-9
    assert excesses(game, estimate.allocation)[1].max() < 0 and estimate.objection_rate is None
    if not singles:
        with pytest.raises(cgt.GameError, match="alone, which was not observed"):
            cgt.estimate_nucleolus(observed)


@pytest.mark.parametrize(("estimator", "n"), [("nucleolus", 60), ("least_core", 600)])
def test_the_time_limit_is_obeyed(estimator, n):
    cgt.estimate_nucleolus(pooling(40), budget=160)  # compiles the simplex
    game, start, cpu = pooling(n), time.monotonic(), time.process_time()
    estimate = getattr(cgt, f"estimate_{estimator}")(game, budget=10**5, time_limit=2)
    assert min(time.monotonic() - start, time.process_time() - cpu) < 3
    assert estimate.allocation.sum() == pytest.approx(game(range(n)))


@pytest.mark.parametrize(("n", "budget"), [(20, 120), (5, 20), (5, 30), (4, 15), (1, 1)])
def test_the_budget_is_hard_and_only_the_test_for_noise_asks_twice(n, budget):
    asked = []
    game = cgt.Game.from_function(lambda s: asked.append(s) or sum(s) % 5, n, empty="zero")
    estimate = cgt.estimate_least_core(game, budget=budget)
    assert estimate.evaluations == len(asked) <= min(budget, len(set(asked)) + 2)


def test_a_budget_for_every_coalition_gives_the_exact_least_core():
    game = random_game(5, 0)
    estimate = cgt.estimate_least_core(game, budget=31)
    assert (estimate.epsilon, estimate.objection_bound) == (cgt.least_core(game).epsilon, 0)


def test_a_named_solver_runs():
    game = cgt.Game.from_function(lambda s: len(s) ** 2, 7)
    estimate = cgt.estimate_least_core(game, budget=60, solver=pulp.HiGHS(msg=False))
    assert estimate.epsilon == pytest.approx(-6)
    with pytest.raises(cgt.GameError, match="PuLP solver"):
        cgt.estimate_least_core(game, budget=60, solver="cbc")


def test_impossible_requests_are_refused():
    flat = cgt.Game.from_function(lambda s: 1, 10, empty="zero")
    with pytest.raises(cgt.GameError, match="at least 40"):
        cgt.estimate_least_core(flat, budget=39)
    with pytest.raises(cgt.UndefinedError, match="imputations"):
        cgt.estimate_least_core(flat, budget=99, over="imputations")
    with pytest.raises(cgt.TooLargeError, match="1,000 players"):
        cgt.estimate_least_core(cgt.Game.from_function(len, 1001))


@pytest.mark.parametrize("seed", range(1, 7))
def test_a_surplus_that_is_only_rounding_leaves_the_costs_alone(seed):
    costs = np.exp(np.random.default_rng(seed).uniform(2, 8, 12)).round(2)
    game = cgt.Game.from_function(lambda S: round(costs[list(S)].sum(), 2), 12, kind="cost")
    estimate = cgt.estimate_nucleolus(game, budget=60)
    np.testing.assert_allclose(estimate.allocation, costs, rtol=1e-10)
    assert estimate.epsilon <= 0 and "empty" not in estimate.proved


@pytest.mark.parametrize("options", [{"budget": 80}, {}, {"time_limit": 600}])
def test_noise_does_not_prove_that_the_core_of_the_mean_worths_is_empty(options):
    rng = np.random.default_rng(0)
    game = cgt.Game.from_function(lambda S: len(S) * rng.normal(1, 0.01), 7)
    estimate = cgt.estimate_least_core(game, **options)
    assert estimate.epsilon > 0 and estimate.evaluations > len(game.evaluations())
    assert estimate.proved.startswith("nothing about the mean worths")
    logged = cgt.estimate_least_core(cgt.games.observed(game.evaluations()))
    assert logged.proved.startswith("for the worths as observed")


def test_a_complete_sample_keeps_the_accuracy_of_its_game():
    game = cgt.Game.from_function(lambda S: 1e9 + len(S) / 3, 3, empty="subtract")
    sample = Sample(game, 7, None)
    sample.ask(rows_of(np.arange(8), 3))
    assert sample.table().capabilities.accuracy == game.capabilities.accuracy > 0


@pytest.mark.parametrize(("budget", "tested"), [(40, "repeats agreed"), (63, "none was tested")])
def test_a_proof_names_the_first_answers_though_no_noise_was_seen(budget, tested):
    game = cgt.Game.from_function(lambda members: len(members) // 2, 6)
    proved = cgt.estimate_nucleolus(game, budget=budget).proved
    assert proved.startswith("for the first answer about each coalition") and tested in proved
    assert "first answer" not in cgt.estimate_nucleolus(game.tabulate(), budget=budget).proved


def test_the_log_of_a_search_that_found_the_nucleolus_gives_it_again():
    game = pooling(9)
    cgt.estimate_nucleolus(game, budget=200)
    again = cgt.estimate_nucleolus(cgt.games.observed(game.evaluations(), kind="cost"))
    assert again.largest_excess == again.epsilon
    assert again.allocation.values == pytest.approx(cgt.nucleolus(game).values)


def test_wild_guesses_do_not_overrule_a_log():
    rng = np.random.default_rng(2)
    weights = rng.integers(1, 11, 30)
    game = cgt.games.weighted_voting(weights, weights.sum() // 2 + 1)
    rows = np.vstack([np.eye(30), np.ones(30), rng.random((800, 30)) < rng.random((800, 1))]) > 0
    log = dict(zip(map(game.decode, rows), game.worths(rows), strict=True))
    estimate = cgt.estimate_least_core(cgt.games.observed(log, players=game.players))
    assert estimate.largest_excess < estimate.epsilon + 0.1
