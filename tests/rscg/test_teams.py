"""Limits on the teams' size, listed games, features, and more than 16 agents."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import cgt
import rscg
from rscg.coalitions import Coalitions
from rscg.least_lambda import decide_among
from tests.partitions import all_partitions, least_epsilon, members


def thompson(stats, rng):
    return rscg.decide(rng.normal(stats.means, 1 / np.sqrt(stats.counts + 1)), 0, seed=rng)


STRATEGIES = {
    "bayesian": rscg.BayesianLambdaCore(),
    "range and change": rscg.BayesianLambdaCore(worth_range=(0, 6), change_rate=0.1),
    "ridge": rscg.RidgeLambdaCore(),
    "split": rscg.LambdaCore(split=lambda rows: 1 + np.arange(rows.shape[1])),
    "greedy": rscg.EpsilonGreedy(0.5),
    "singletons": rscg.Singletons(),
    "random": rscg.RandomStructure(),
    "own": thompson,
    "recent": lambda stats, rng: thompson(stats.recent(1), rng),
}
NAMES = [f"w{k}" for k in range(18)]
FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(18, 2)), NAMES, ["age", "skill"])


def advance(online, steps, **options):
    proposals = []
    for _ in range(steps):
        proposals.append(online.propose(**options))
        for team in proposals[-1].structure:
            positions = online.players.locate(team)
            online.observe(team, len(team) + np.sin(sum(positions)) * (len(team) > 1))
    return [(each.structure, each.allocation, each.epsilon) for each in proposals]


@pytest.mark.parametrize("n", [5, 14, 18])
@pytest.mark.parametrize("name", STRATEGIES)
def test_every_strategy_keeps_to_max_size_and_shares_its_estimates(name, n):
    online = rscg.OnlineRun(NAMES[:n], STRATEGIES[name], max_size=3, seed=0)
    advance(online, 2)
    for present in (NAMES[:n], NAMES[1:n]):
        proposal = online.propose(available=present)
        assert sorted(itertools.chain(*proposal.structure)) == sorted(present)
        for team in proposal.structure:
            paid = sum(proposal.allocation[player] for player in team)
            assert len(team) <= 3
            assert paid == pytest.approx(proposal.estimates(team))
        assert proposal.is_exact == (n == 5) == ("upper bound" not in proposal.method)
    assert pickle.loads(pickle.dumps(proposal)).to_json() == proposal.to_json()


@pytest.mark.parametrize("aggregation", ["addition", "product"])
@pytest.mark.parametrize("seed", range(4))
def test_with_a_size_limit_lambda_is_the_least_over_the_structures_that_keep_it(aggregation, seed):
    rng, rows = np.random.default_rng(seed), members(5)
    sizes, coalitions = rows.sum(axis=1), Coalitions.up_to(cgt.Players(5), 2 + seed % 2)
    means, interest = rng.uniform(-0.3, 1, (2, 32)) * sizes
    interest, allowed = np.abs(interest), sizes <= 2 + seed % 2

    def least(p):
        collective = rows @ ((interest[p] / sizes[p]) @ rows[p])
        bounds = [(low, None) for low in np.minimum(means[p] / sizes[p], 0) @ rows[p]]
        loads, targets = rows, means + interest - collective
        if aggregation == "product":
            loads, targets = rows * collective[:, None], means * interest
        return least_epsilon(loads[allowed], targets[allowed], rows[p], means[p], bounds)

    tables = means[None, coalitions.masks], interest[None, coalitions.masks]
    found = decide_among(coalitions, *tables, aggregation)
    expected = min(least(p) for p in all_partitions(31) if allowed[p].all())
    assert found.epsilon[0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_past_the_exact_search_the_payoffs_are_the_best_for_a_good_structure(seed):
    game = rscg.families.teams(18, seed=seed)
    coalitions, means = game._coalitions, game._moments[0]
    interest = np.random.default_rng(seed).uniform(0, 0.2, len(means)) * (coalitions.sizes > 0)
    (blocks,), (x,), (epsilon,), _ = decide_among(coalitions, means[None], interest, seed=0)
    rows, formed = 1.0 * coalitions.members, np.unique(blocks)
    targets = means + interest - rows @ (interest / coalitions.sizes.clip(1))[blocks]
    bounds = [(low, None) for low in np.minimum(means[blocks] / coalitions.sizes[blocks], 0)]
    expected = least_epsilon(rows, targets, rows[formed], means[formed], bounds)
    assert [epsilon, (targets - rows @ x).max()] == pytest.approx([expected] * 2, abs=1e-8)
    best = cgt.optimal_structure(coalitions.game(means + interest)).welfare
    assert (means + interest)[formed].sum() > 0.97 * best


def test_random_structures_of_small_teams_are_uniform():
    game = rscg.random_pair(5, seed=0)[0]
    run = rscg.play(game, rscg.RandomStructure(), steps=700, max_size=3, seed=0)
    counts = run.to_pandas().structure.value_counts()
    assert len(counts) == 52 - 1 - 5
    assert scipy.stats.chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize("n", [6, 20])
@pytest.mark.parametrize("name", ["bayesian", "greedy", "own"])
def test_in_a_listed_game_only_its_coalitions_form(name, n):
    worths = {(i,): 1.0 for i in range(n)} | {(i, i + 1, i + 2): 3.0 + i % 3 for i in range(n - 2)}
    means = cgt.games.listed(worths)
    game = rscg.StochasticGame(means, cgt.Game.from_function(lambda S: 0.01, n, empty="zero"))
    run, best = rscg.play(game, STRATEGIES[name], steps=6, seed=0), cgt.optimal_structure(means)
    regret = [best.welfare - sum(map(means, structure)) for structure in run.structures]
    assert run.instant_regret == pytest.approx(regret)
    assert np.isfinite(regret).all()
    with pytest.raises(cgt.GameError, match="cannot form"):
        game.sample([0, 2])


def test_a_listed_game_and_max_size_give_the_same_run():
    game = rscg.random_pair("ABCDE", seed=0)[0]
    listed = rscg.StochasticGame(cgt.limit_coalitions(game.means, max_size=2), game.variances)
    run = rscg.play(rscg.mix(listed, listed, 0), thompson, steps=9, seed=0)
    assert run.to_pandas().equals(
        rscg.play(game, thompson, steps=9, max_size=2, seed=0).to_pandas()
    )


def test_features_predict_pairs_that_never_met():
    game = rscg.families.teams(NAMES, features=FRAME, explained=1, seed=0)
    errors = [
        rscg.play(game, rscg.BayesianLambdaCore(features=features), steps=12, seed=0).mae[-1]
        for features in (FRAME, None)
    ]
    assert errors[0] < 0.85 * errors[1]


@pytest.mark.parametrize("n", [5, 18])
def test_features_may_come_in_any_form_order_and_unit(n):
    def estimates(features):
        strategy = rscg.BayesianLambdaCore(features=features)
        online = rscg.OnlineRun(NAMES[:n], strategy, max_size=2, seed=0)
        for k in range(n):
            online.observe({NAMES[k], NAMES[k // 2]}, np.sin(k) + 2)
        return list(map(online.propose().estimates, itertools.combinations(NAMES[:n], 2)))

    expected = estimates(FRAME[:n].to_numpy())
    for same in (FRAME[::-1], 1e6 * FRAME + 5, FRAME.to_dict("index"), FRAME.T.to_dict("list")):
        assert estimates(same) == pytest.approx(expected, abs=1e-3)


def test_a_newcomer_brings_its_features_and_the_run_reloads_exactly(tmp_path):
    strategy = rscg.BayesianLambdaCore(features=FRAME[:-1])
    online = rscg.OnlineRun(NAMES[:-1], strategy, max_size=3, seed=0)
    advance(online, 2)
    for features, message in ((None, "no row"), ([1], "each of"), ({"age": 1, "x": 2}, "each of")):
        with pytest.raises(cgt.GameError, match=message):
            online.add_player(NAMES[-1], features=features)
    online.add_player(NAMES[-1], features=FRAME.iloc[-1][::-1])
    assert online.strategy == rscg.BayesianLambdaCore(features=FRAME)
    online.save(tmp_path / "run.json")
    assert advance(rscg.OnlineRun.load(tmp_path / "run.json"), 2) == advance(online, 2)


def test_bad_teams_and_features_are_refused():
    def run(features):
        return rscg.OnlineRun(NAMES, rscg.BayesianLambdaCore(features=features), max_size=2)

    together = rscg.OnlineRun("ABC", lambda stats, rng: np.zeros(3, int), max_size=2)
    for call, message in (
        (together.propose, r"\['A', 'B', 'C'\] cannot form"),
        (lambda: together.observe(list("ABC"), 1), "at most 2 members"),
        (lambda: together.add_player("D", features=[1]), "has no features"),
        (lambda: rscg.OnlineRun(100, thompson, max_size=5), "lower max_size"),
        (lambda: rscg.OnlineRun(10**5, thompson, max_size=1), "3,000 agents"),
        (lambda: rscg.OnlineRun(4, thompson, max_size=2.5), "max_size must be"),
        (lambda: rscg.OnlineRun(17, thompson), "max_size="),
        (lambda: run(FRAME.reset_index(drop=True)), "set_index"),
        (lambda: run(FRAME.assign(unit="sales")), "'unit' of 'w0' is 'sales'"),
        (lambda: run(FRAME.assign(age=np.nan)), "finite number"),
        (lambda: run(pd.concat([FRAME, FRAME[:1]])), "twice"),
        (lambda: run(np.ones((17, 2))), "17 rows for 18"),
        (lambda: run(np.ones((18, 21))), "1 to 20 columns"),
        (lambda: run("age"), "a row for each agent"),
    ):
        with pytest.raises(cgt.GameError, match=message):
            call()
    assert together.to_pandas().empty
