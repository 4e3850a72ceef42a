import json
from decimal import Decimal

import numpy as np
import pytest

import cgt
import rscg

GAME = rscg.mix(*rscg.random_pair("ABCD", seed=2), w=0.5)


def advance(online, steps, seed):
    rng, record = np.random.default_rng(seed), []
    for _ in range(steps):
        proposal = online.propose()
        record.append((proposal.step, proposal.structure, proposal.allocation, proposal.epsilon))
        for block in proposal.structure:
            online.observe(block, GAME.sample(block, seed=rng))
    return record


def fading(stats):
    return 1 / (stats.step + 1) / (stats.counts + 1)


@pytest.mark.parametrize(
    "strategy",
    [
        rscg.BayesianLambdaCore(1.0),
        rscg.BayesianLambdaCore(worth_range=(0, 1), change_rate=0.5, robust=False),
        rscg.LambdaCore(rscg.UCBV(c=0.1), initial_mean=0.2),
        rscg.EpsilonGreedy(0.5),
        rscg.RandomStructure(),
    ],
    ids=repr,
)
@pytest.mark.parametrize("moment", ["between steps", "after proposing", "within a step"])
def test_a_reloaded_run_continues_exactly(strategy, moment, tmp_path):
    online = rscg.OnlineRun("ABCD", strategy)
    online.observe(["A", "D"], 0.1 + 0.2)
    advance(online, 6, seed=0)
    if moment != "between steps":
        first = online.propose().structure[0]
    if moment == "within a step":
        online.observe(first, 0.7)
    online.save(tmp_path / "run.json")
    loaded = rscg.OnlineRun.load(tmp_path / "run.json")
    assert (loaded.strategy, repr(loaded)) == (strategy, repr(online))
    assert advance(loaded, 10, seed=1) == advance(online, 10, seed=1)
    assert loaded.to_pandas().equals(online.to_pandas())


def test_your_own_strategy_must_be_passed_again(tmp_path):
    online, path = rscg.OnlineRun("ABCD", rscg.LambdaCore(fading), seed=0), tmp_path / "run.json"
    advance(online, 5, seed=0)
    online.save(path)
    with pytest.raises(cgt.GameError, match="strategy="):
        rscg.OnlineRun.load(path)
    loaded = rscg.OnlineRun.load(path, strategy=rscg.LambdaCore(fading))
    assert advance(loaded, 5, seed=1) == advance(online, 5, seed=1)


def test_a_proposal_stands_until_something_is_observed():
    online = rscg.OnlineRun(8, rscg.RandomStructure(), seed=0)
    first = online.propose()
    assert online.propose() is first
    online.observe(0, 1)
    assert (first.step, online.propose().step, online.propose().estimates(0)) == (0, 1, 1)


@pytest.mark.parametrize(
    "strategy", [rscg.BayesianLambdaCore(), rscg.LambdaCore(), rscg.EpsilonGreedy(1)], ids=repr
)
def test_without_exploring_the_proposal_is_the_most_stable_for_the_estimates(strategy):
    online = rscg.OnlineRun("ABCD", strategy, seed=0)
    for coalition, value in [("A", 1), ("B", 1), ("C", 1), ("D", 1), (["A", "B"], 3)] * 3:
        online.observe(coalition, value)
    exploring, proposal = online.propose(), online.propose(explore=False)
    expected = rscg.least_lambda_core(proposal.estimates, 0 * proposal.estimates)
    assert (proposal.structure, proposal.step) == (expected.structure, 0)
    assert proposal.epsilon == pytest.approx(expected.epsilon)
    assert proposal.allocation != exploring.allocation
    assert online.propose() is exploring


def test_a_refused_observation_leaves_the_run_as_it_was():
    online, twin = (rscg.OnlineRun("ABCD", rscg.BayesianLambdaCore(), seed=0) for _ in range(2))
    assert advance(online, 3, seed=0) == advance(twin, 3, seed=0)
    for coalition, value, message in (
        ("A", np.nan, "finite"),
        ("A", np.inf, "finite"),
        ("A", 1e200, "below"),
        ("A", "seven", "finite number"),
        ("A", None, "finite number"),
        (["A", "Z"], 1, "unknown player 'Z'"),
        (["A", "A"], 1, "twice"),
        ([], 1, "empty coalition"),
    ):
        with pytest.raises(cgt.GameError, match=message):
            online.observe(coalition, value)
    assert advance(online, 5, seed=1) == advance(twin, 5, seed=1)


def test_decimals_and_successes_can_be_observed():
    online = rscg.OnlineRun("AB", rscg.Singletons())
    online.observe("A", Decimal("1.5"))
    online.observe("B", np.True_)
    assert online.to_pandas().value.tolist() == [1.5, 1]


def test_too_many_agents_are_refused():
    with pytest.raises(cgt.TooLargeError, match="at most 16"):
        rscg.OnlineRun(64, rscg.Singletons())


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = tmp_path / "run.json"
    path.write_text("old")
    with pytest.raises(cgt.GameError, match="cannot be saved"):
        rscg.OnlineRun([(1, 2), (3, 4)], rscg.Singletons()).save(path)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3"),
        ({"max_size": 0}, "max_size"),
        ({"observations": [[0, 99, 1.0]]}, "99"),
        ({"observations": [[0, 1, float("nan")]]}, "finite"),
        ({"entropy": -1}, "-1"),
        ({"strategy": {"type": "os.system"}}, "strategy="),
        ({"strategy": {"type": "rscg.EpsilonGreedy", "epsilon": 7}}, "epsilon"),
    ],
)
def test_a_damaged_file_is_refused(change, message, tmp_path):
    path = tmp_path / "run.json"
    rscg.OnlineRun("AB", rscg.Singletons()).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(cgt.GameError, match=message):
        rscg.OnlineRun.load(path)


@pytest.mark.parametrize("text", ["", "[]", "{}", None])
def test_another_kind_of_file_is_refused(text, tmp_path):
    if text is not None:
        (tmp_path / "run.json").write_text(text)
    with pytest.raises(cgt.GameError, match="cannot load"):
        rscg.OnlineRun.load(tmp_path / "run.json")


def test_a_retracted_observation_leaves_no_trace(tmp_path):
    online, twin = (rscg.OnlineRun("ABCD", rscg.EpsilonGreedy(0.3), seed=0) for _ in range(2))
    for run in (online, twin):
        advance(run, 3, seed=0)
        if run is online:
            run.observe(["A", "B"], 1000)
        run.observe(["A", "B"], 0.5)
        run.observe("C", 0.2)
    assert online.propose().estimates(["A", "B"]) > 100
    online.retract(["B", "A"], 1000)
    online.observe("D", 7)
    online.retract()
    with pytest.raises(cgt.GameError, match=r"no observation of \['C'\] with the value 9"):
        online.retract("C", 9)
    online.save(tmp_path / "run.json")
    expected = advance(twin, 5, seed=1)
    assert advance(rscg.OnlineRun.load(tmp_path / "run.json"), 5, seed=1) == expected
    assert advance(online, 5, seed=1) == expected


@pytest.mark.parametrize(
    "strategy",
    [
        rscg.EpsilonGreedy(0),
        rscg.LambdaCore(rscg.UCB1(0.1)),
        lambda stats, rng: rscg.decide(stats.recent(5).means, 0),
    ],
)
def test_with_absentees_a_strategy_plays_the_game_of_those_present(strategy):
    online, smaller = rscg.OnlineRun("ABCD", strategy), rscg.OnlineRun("ACD", strategy)
    for coalition in map(GAME.means.decode, range(1, 16)):
        for run in (online, smaller):
            if coalition <= set(run.players):
                run.observe(coalition, GAME.means(coalition))
    proposal, expected = online.propose(available=["D", "A", "C"]), smaller.propose()
    assert (proposal.structure, proposal.allocation) == (expected.structure, expected.allocation)
    assert (online.propose().step, online.propose().allocation.players) == (0, tuple("ABCD"))
    for available, message in (([], "nobody"), (["A", "Z"], "unknown player")):
        with pytest.raises(cgt.GameError, match=message):
            online.propose(available=available)


def test_the_bayesian_learner_uses_what_it_saw_of_absentees():
    online = rscg.OnlineRun("ABCD", rscg.BayesianLambdaCore(), seed=0)
    advance(online, 8, seed=0)
    whole, part = online.propose().estimates, online.propose(available=["B", "D"]).estimates
    assert [part(c) for c in ("B", "D", ["B", "D"])] == [whole(c) for c in ("B", "D", ["B", "D"])]


def test_a_split_still_names_all_players_when_some_are_absent():
    def run(players, weights):
        strategy = rscg.LambdaCore(lambda stats: stats.sizes**2, split=lambda rows: rows * weights)
        return rscg.OnlineRun(players, strategy, seed=0)

    assert run("ABC", [1, 5, 9]).propose(available=["A", "C"]).epsilon == pytest.approx(
        run("AC", [1, 9]).propose().epsilon
    )


def test_a_newcomer_finds_its_partner_and_is_saved(tmp_path):
    online = rscg.OnlineRun("ABC", rscg.BayesianLambdaCore(), seed=0)
    for week in range(60):
        if week == 20:
            before = online.to_pandas()
            online.add_player("New")
            assert online.to_pandas().equals(before)
        for team in online.propose().structure:
            online.observe(team, len(team) + 2 * (team == {"B", "New"}) - 0.1 * (len(team) - 1))
    online.save(tmp_path / "run.json")
    assert {"B", "New"} in rscg.OnlineRun.load(tmp_path / "run.json").propose().structure
    with pytest.raises(cgt.GameError, match="twice"):
        online.add_player("A")
    full = rscg.OnlineRun(16, rscg.Singletons())
    with pytest.raises(cgt.TooLargeError):
        full.add_player(16)
    assert (len(online.players), len(full.players)) == (4, 16)
