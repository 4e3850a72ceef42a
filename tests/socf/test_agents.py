"""Agents who differ: in what they know, in how they decide, and in what they are paid."""

from itertools import product

import numpy as np
import pytest

import cgt
import socf
from socf.beliefs import gibbs
from tests.socf.helpers import tiny


@pytest.mark.parametrize("learner", ["q", "dqn", "flat-dqn", "planner"])
def test_no_belief_is_a_frozen_one_except_for_flat_q(learner):
    none, frozen = (socf.train(tiny(), learner, b, episodes=6) for b in ("none", "frozen"))
    assert np.array_equal(none.rewards, frozen.rewards)


def test_flat_q_knows_the_rewards_form_only_by_its_initial_values():
    def rewards(learner, belief):
        return socf.train(tiny(), learner, belief, episodes=8).rewards.tolist()

    blind = rewards("flat-q", "none")
    assert blind == rewards(socf.FlatQ(initial=0), "oracle") != rewards("flat-q", "frozen")
    hopeful = socf.train(tiny(), socf.FlatQ(initial=999), "frozen", episodes=1).learner
    assert hopeful.rank(socf.Episode(tiny()).view(0), 1)[0].value == 999
    with pytest.raises(cgt.GameError, match="initial"):
        socf.FlatQ(initial="zero")


def test_cooling_lowers_the_temperature_with_each_episode():
    cooled = socf.Protocol(proposer_logits=range(12), temperature=16, cooling=0.5)
    plain = socf.Protocol(proposer_logits=range(12), temperature=2)

    def firsts(**options):
        return [socf.Episode(tiny(), seed=seed, **options).proposer for seed in range(20)]

    assert firsts(protocol=cooled, number=3) == firsts(protocol=plain) != firsts(protocol=cooled)
    assert set(firsts(protocol=cooled, number=5000)) == {11}


@pytest.mark.parametrize("rounds", [0, 1])
def test_with_messages_a_types_features_depend_on_the_others(rounds):
    network = socf.train(
        tiny(), "q", socf.GATBelief(message_rounds=rounds), episodes=1
    ).belief.network
    seen = []
    network.attention = lambda nodes: seen.append(nodes[0].tolist()) or nodes.new_ones(12, 4)
    nodes = network.mix.new_ones(4, 6)
    network(nodes)
    nodes[3] = 5
    network(nodes)
    assert (seen[0] != seen[1]) == bool(rounds)


class Diary(socf.Planner):
    def start(self, *arguments):
        super().start(*arguments)
        self.attempts = []

    def learn(self, attempt):
        self.attempts.append(attempt)


def test_each_type_learns_from_its_own_shares_and_explores_by_itself(tmp_path):
    run = socf.train(
        tiny(), Diary(), "bayes", learners={1: "random"}, split=cgt.shapley_value, episodes=4
    )
    for kind in (0, 2, 3):
        attempts = run.learner.learners[kind].attempts
        assert {view.kind for attempt in attempts for view in attempt.before} == {kind}
        received = sum(sum(attempt.shares) for attempt in attempts)
        assert received == pytest.approx(run.type_rewards[:, kind].sum())
    assert run.method.startswith("Diary / random / Diary / Diary")

    def missed(learners):
        run = socf.train(
            tiny(), Diary(), "oracle", learners=learners, responders="always", episodes=5
        )
        attempts = run.learner.learners[0].attempts
        return {attempt.members[0] for attempt in attempts if not attempt.met}

    assert missed({1: "random"}) and not missed({})

    with pytest.warns(UserWarning, match="lacks attempts"):
        run.save(tmp_path / "run")
    loaded = socf.Run.load(tmp_path / "run", learner=Diary(), learners={1: "random"})
    with pytest.raises(cgt.GameError, match=r"shapley_value.*split="):
        socf.evaluate(tiny(), loaded)
    played = [socf.evaluate(tiny(), r, split=cgt.shapley_value, episodes=1) for r in (run, loaded)]
    assert np.array_equal(played[0].agent_rewards, played[1].agent_rewards)


def test_a_function_answers_for_each_responder():
    proposer_first = socf.Protocol(proposer_logits=[99] + [0] * 11)
    options = {"protocol": proposer_first, "responders": lambda view, action: view.agent < 6}
    run = socf.train(tiny(), "random", "none", episodes=5, **options)
    assert run.agent_rewards[:, :6].any()
    diary = socf.train(tiny(), Diary(), "oracle", episodes=5, **options).learner
    assert {agent < 6 for attempt in diary.attempts for agent in attempt.members[1:]} == {True}


@pytest.mark.parametrize("quota", [0, 999])
def test_the_shapley_split_gives_each_member_half_of_its_pairs(quota):
    scenario = tiny().replace(quotas=[quota] * 3)
    protocol = socf.Protocol(split=cgt.shapley_value)
    episode = socf.Episode(scenario, protocol=protocol)
    episode.invite(socf.Action((1, 1, 1, 1), 2))
    attempt = episode.form()
    pairs = scenario.pair_rewards[2] * (-scenario.truth if quota else scenario.truth - 0.45)
    expected = scenario.matrix(pairs).sum(axis=1) / 2 + (attempt.reward - pairs.sum()) / 4
    assert attempt.shares == pytest.approx(expected[scenario.types[list(attempt.members)]])
    assert episode.agent_rewards[list(attempt.members)] == pytest.approx(attempt.shares)


def test_a_split_must_pay_out_the_reward():
    with pytest.raises(cgt.GameError, match="efficient"):
        socf.train(tiny(), "random", "none", split=lambda game: [1] * game.n)


def test_the_strong_setup_rearranges_setup_as_doc():
    plain, strong = socf.setup_a(seed=4), socf.setup_strong(seed=4)
    assert sorted(strong.truth) == sorted(plain.truth)
    assert set(strong.true_doc[0, 1:]) == set(sorted(plain.truth)[-5:])
    assert strong.problem.has_tasks_of(plain.problem)


def test_the_trusted_party_sees_all_and_discloses_its_best():
    shared = socf.train(tiny(), "random", "bayes", episodes=3).belief.doc
    private, told = (
        socf.train(
            tiny(), "random", "bayes", episodes=3, private=True, disclose=k
        ).belief.estimate()
        for k in (0, 2)
    )
    best = np.argsort(-shared)[:2]
    private[:, best] = shared[best]
    assert told == pytest.approx(private)


def test_before_any_outcome_nothing_depends_on_the_hidden_types():
    def first_sight(types):
        resources = 3 * tiny().contributions[types]
        scenario = tiny().replace(types=types, resources=resources, hidden_types=True)
        run = socf.train(scenario, Diary(), "frozen", episodes=1)
        attempt = run.learner.attempts[0]
        return run.learner.problem.arguments(), attempt.action, attempt.members, attempt.features

    np.testing.assert_equal(first_sight(np.arange(12) % 4), first_sight(np.arange(12) // 3))


def test_hidden_types_are_recovered_and_paid_by_the_truth():
    scenario = socf.setup_a(seed=100, coordination_cost=0.45, hidden_types=True)
    run = socf.train(scenario, "planner", "thompson", episodes=35)
    assert run.types_recovered[0] < 0.5 and run.types_recovered[-1] > 0.9
    assert run.scores[0] < 0 and run.scores[-5:].mean() > 0.7
    assert socf.train(scenario, "planner", "oracle", episodes=1).scores[0] > 0.7
    first = socf.train(scenario, "planner", "thompson", episodes=1)
    assert all(map(scenario.meets_quota, first.completed))


def test_the_samplers_odds_are_those_of_the_likelihood():
    scenario, rng = tiny(synergies=True), np.random.default_rng(0)
    members = np.array([[0, 1, 2, -1], [3, 0, -1, -1], [1, 2, 3, 0], [1, 2, -1, -1]])
    tasks, types = np.array([0, 1, 2, 0]), np.array([0, 1, 1, 3])
    met, outputs = np.array([True, False, True, False]), rng.uniform(0, 60, 4)
    expected = np.zeros(4)
    for kind, row in product(range(4), range(3)):
        counts = np.bincount(np.array([kind, 1, 1, 3])[members[row][members[row] >= 0]], None, 4)
        action = socf.Action(tuple(counts), tasks[row])
        variance = 25 * scenario.active_terms(counts).sum() + 7
        error = outputs[row] - scenario.features(action) @ scenario.truth
        expected[kind] -= (error**2 / variance + np.log(variance)) / 2
        expected[kind] -= 3 * (scenario.meets_quota(action) != met[row])
    scores = np.zeros((4, 4))
    gibbs._sweep(
        types,
        gibbs._counts(members, types, 4),
        (members, scenario.rewards[tasks], scenario.quotas[tasks], met, outputs),
        (scenario.truth, scenario.term_sets, scenario.contributions),
        (25.0, 7.0, 3.0),
        scores,
    )
    assert scores[0] == pytest.approx(expected)
    assert types[0] == expected.argmax()


def test_an_oracle_of_the_doc_can_still_be_left_to_infer_the_types():
    belief = socf.HiddenTypes(socf.Oracle())
    run = socf.train(tiny(hidden_types=True), "planner", belief, episodes=1)
    assert run.doc_errors[0] == 0 and run.types_recovered[0] < 1


def test_a_runs_learners_can_be_given_again(tmp_path):
    run = socf.train(tiny(), "q", "bayes", learners={0: Diary()}, episodes=1)
    with pytest.warns(UserWarning, match="lacks attempts"):
        run.save(tmp_path / "run")
    assert repr(socf.Run.load(tmp_path / "run", learner=run.learner).learner) == repr(run.learner)
    assert socf.train(tiny(), run.learner, "bayes", episodes=1).rewards == run.rewards
    with pytest.raises(cgt.GameError, match="list of 6"):
        socf.train(socf.setup_a(), run.learner, "bayes")


def test_a_learner_forgets_what_it_learned_under_a_very_different_guess():
    scenario = socf.setup_a(seed=100, coordination_cost=0.45, hidden_types=True)
    revised, kept = (
        socf.train(scenario, Diary(), socf.HiddenTypes(socf.Bayes(), sweeps=sweeps), episodes=1)
        for sweeps in (1, 0)
    )
    assert kept.learner.attempts and not revised.learner.attempts
