import numpy as np
import pytest
import torch

import cgt
import socf
from socf import neural
from socf.learners.replay import Replay
from tests.socf.helpers import all_actions, plain_worth, tiny


def random_attempts(scenario, count, seed=0):
    rng, attempts = np.random.default_rng(seed), []
    while len(attempts) < count:
        episode = socf.Episode(scenario, seed=rng)
        while not episode.done:
            view = episode.view(episode.proposer)
            episode.invite(scenario.random_action(view.kind, view.available, view.tasks(), rng))
            attempts.append(episode.form())
    return attempts[:count]


def started(component, scenario, *informed):
    component.start(scenario.problem, np.random.default_rng(0), *informed)
    if isinstance(component, socf.Learner):
        component.believe(scenario.prior()[None])
    return component


def fitted(belief, scenario, attempts):
    started(belief, scenario)
    for attempt in attempts:
        belief.observe(attempt)
    belief.update()
    return belief


def test_bayes_is_weighted_ridge_regression_and_thompson_draws_from_it():
    scenario = tiny().replace(true_doc=np.full((4, 4), 0.55))
    attempts = [a for a in random_attempts(scenario, 40) if a.features.any()]
    scale = np.array([5 * np.count_nonzero(a.features) ** 0.5 for a in attempts])
    x = np.vstack([[a.features for a in attempts] / scale[:, None], 12**0.5 * np.eye(6)])
    y = np.append([a.output for a in attempts] / scale, np.full(6, 0.5 * 12**0.5))
    belief = fitted(socf.Thompson(), scenario, attempts)
    assert belief.doc == pytest.approx(np.linalg.lstsq(x, y)[0])
    covariance = np.linalg.inv(x.T @ x)
    draws = np.array([belief.draw() for _ in range(2000)])
    assert np.cov(draws.T) == pytest.approx(covariance, abs=0.1 * covariance.max())


def test_only_beliefs_about_triples_fit_three_way_synergies():
    scenario = tiny(synergies=True).replace(noise=0.5)
    attempts = random_attempts(scenario, 400)

    def error(belief):
        doc = fitted(belief, scenario, attempts).doc
        return np.std([a.output - a.features @ doc for a in attempts])

    assert error(socf.Bayes()) > 1.5
    assert error(socf.Bayes(triples=True)) < 1
    assert error(socf.GraphBelief(steps=100)) < 1
    assert error(socf.HypergraphBelief(steps=100)) < 1


def test_lms_removes_its_share_of_the_error():
    scenario = tiny().replace(noise=0)
    attempt = next(a for a in random_attempts(scenario, 20) if a.features.any())
    doc = fitted(socf.LeastMeanSquares(), scenario, [attempt]).doc
    before = attempt.output - attempt.features @ scenario.prior()
    assert attempt.output - attempt.features @ doc == pytest.approx(0.7 * before)


def test_the_simple_update_on_the_thesis_example():
    """A share 25% above an agent's best raises its own copy by 25%; all 12 agents are averaged."""
    scenario = tiny()
    episode = socf.Episode(scenario, protocol=socf.Protocol(proposer_logits=[99] + [0] * 11))
    episode.invite(socf.Action((1, 1, 1, 0), 0))
    first = episode.form()._replace(shares=(4.0,) * 3, members=(0, 1, 2))
    second = first._replace(shares=(5.0,) * 3, members=(0, 5, 6))
    doc = fitted(socf.SimpleBelief(), scenario, [first, second]).doc
    assert doc == pytest.approx([0.5 + 0.125 / 12] * 2 + [0.5] * 4)


def test_the_gat_reads_its_layers_attention_and_needs_training():
    scenario = socf.setup_a()
    attempts = random_attempts(scenario, 300)
    untrained = fitted(socf.GATBelief(steps=0), scenario, attempts)
    trained = fitted(socf.GATBelief(steps=80), scenario, attempts)
    assert np.abs(trained.doc - scenario.truth).mean() < 0.1
    assert np.abs(untrained.doc - scenario.truth).mean() > 0.2
    network, nodes = trained.network, torch.eye(6, 8)
    _, (_, attention) = network.layer(nodes, network.edges, return_attention_weights=True)
    assert torch.allclose(network.attention(nodes), attention)


def test_our_adam_is_torchs():
    ours, theirs = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    theirs.load_state_dict(ours.state_dict())
    our_adam, their_adam = neural.Adam(ours, 0.1), torch.optim.Adam(theirs.parameters(), 0.1)
    for _ in range(5):
        our_adam.descend(ours(torch.eye(3)).square().sum())
        their_adam.zero_grad()
        theirs(torch.eye(3)).square().sum().backward()
        their_adam.step()
    assert torch.allclose(ours.weight, theirs.weight, atol=1e-5)


def test_the_replay_keeps_the_latest():
    replay = Replay(3)
    for number in range(5):
        replay.add({"number": np.array(number)})
    assert set(replay.sample(50, np.random.default_rng(0))["number"]) == {2, 3, 4}


def test_q_moves_three_tenths_of_the_way():
    scenario = tiny()
    learner, (attempt,) = started(socf.QLearner(), scenario), random_attempts(scenario, 1)
    expected = scenario.worth(attempt.action, scenario.prior()) / attempt.action.size
    for _ in range(2):
        learner.learn(attempt)
        expected += 0.3 * (attempt.share - expected)
        assert learner.share(attempt.before[0], attempt.action) == pytest.approx(expected)


@pytest.mark.parametrize("informed", [False, True])
def test_flat_q_follows_the_thesis_equation(informed):
    scenario = tiny(cost=0)
    learner, table = started(socf.FlatQ(), scenario, informed), {}
    untried = {
        a: informed * scenario.worth(a, scenario.prior()) / a.size for a in all_actions(scenario)
    }

    def q(view, action):
        return table.get((view[:2], action), untried[action])

    for attempt in random_attempts(scenario, 40):
        learner.learn(attempt)
        steps = {step[0][:2]: step for step in zip(attempt.before, attempt.after, strict=True)}
        for state, (before, after) in steps.items():
            future = max([0] + [q(after, a) for a in untried if after.capacity and after.allows(a)])
            old = q(before, attempt.action)
            table[state, attempt.action] = old + 0.3 * (attempt.share + 0.9 * future - old)
            assert learner.share(before, attempt.action) == pytest.approx(q(before, attempt.action))


@pytest.mark.parametrize("learner", [socf.DQN(), socf.DQN(double=True), socf.FlatDQN()])
def test_dqn_targets_equal_the_bellman_backup_over_all_actions(learner):
    scenario = tiny(cost=0.2).replace(types=np.arange(24) % 4, resources=[200] * 24)
    started(learner, scenario)
    attempts, actions = random_attempts(scenario, 20), all_actions(scenario)

    def q_values(view):
        return {option.action: option.value for option in learner.rank(view, len(actions))}

    for attempt in attempts:
        learner.learn(attempt)
    attempt = next(a for a in attempts if a.after[0].open.sum() == 2)
    learner.sync()
    old = q_values(attempt.after[0])
    for _ in range(25):
        learner.step()
    chooser = q_values(attempt.after[0]) if getattr(learner, "double", False) else old
    task = max(chooser, key=chooser.get).task
    future = max([0] + [value for action, value in old.items() if action.task == task])

    learner.replay, learner.step = Replay(1), lambda: None
    learner.learn(
        attempt._replace(
            before=attempt.before[:1], after=attempt.after[:1], shares=attempt.shares[:1]
        )
    )
    values, targets = learner.errors(learner.replay.sample(64, learner.rng))
    assert 20 * targets.ravel()[0].item() == pytest.approx(attempt.share + 0.9 * future, abs=1e-3)
    now = q_values(attempt.before[0])[attempt.action]
    assert 20 * values.ravel()[0].item() == pytest.approx(now, abs=1e-3)


def test_bootstrapped_heads_disagree_and_each_holds_for_an_episode():
    scenario = socf.setup_a(coordination_cost=0.45)
    learner, view = started(socf.BootstrappedDQN(), scenario), socf.Episode(scenario).view(0)
    favourites = set()
    for episode in range(20):
        assert learner.begin_episode(episode) == 0
        assert learner.rank(view, 1) == learner.rank(view, 1)
        favourites.add(learner.rank(view, 1)[0])
    assert len(favourites) == 5


def test_lookahead_saves_a_scarce_type_for_where_it_is_needed():
    """Type 2 can work once. Greed spends it on task 0, though only task 1 cannot do without."""
    scenario = socf.Scenario(
        types=[0, 0, 1, 1, 2],
        resources=[5, 5, 5, 5, 1],
        contributions=[1, 1, 1],
        quotas=[3, 3],
        pair_rewards=[[10, 4, 0], [0, 8, 0]],
        true_doc=np.ones((3, 3)),
    )
    protocol = socf.Protocol(proposer_logits=[99, 0, 0, 0, 0])
    scores = {
        learner: socf.train(scenario, learner, "oracle", episodes=1, protocol=protocol).scores[0]
        for learner in ("planner", "lookahead")
    }
    assert scenario.bound == pytest.approx(18)
    assert scores["lookahead"] == pytest.approx(1)
    assert scores["planner"] == pytest.approx(14 / 18)


def test_lookahead_comes_close_to_the_integer_optimum():
    scenario = socf.setup_a(seed=7, coordination_cost=0.45)
    run = socf.train(scenario, "lookahead", "oracle", episodes=2)
    assert run.outcome.welfare == pytest.approx(
        sum(plain_worth(scenario, a) for a in run.completed)
    )
    assert run.outcome.welfare > 0.95 * cgt.ocf.optimal_structure(scenario.ocf_game()).welfare


def test_dqn_with_gat_learns_setup_a():
    run = socf.train(socf.setup_a(seed=7, coordination_cost=0.45), "dqn", "gat", episodes=30)
    assert run.scores[-10:].mean() > 0.6
    assert run.doc_correlations[-1] > 0.9


def test_the_sparse_dqn_is_the_dense_one_with_a_last_layer_of_zeros(monkeypatch):
    monkeypatch.setattr("socf.learners.sparse_dqn._GROWTH", 4)
    scenario, attempts = tiny(cost=0), []

    class Spy(socf.RandomLearner):
        def learn(self, attempt):
            attempts.append(attempt)

    socf.train(scenario, Spy(), "none", episodes=8)
    dense, sparse = socf.FlatDQN(sync_every=3), socf.SparseDQN(sync_every=3)
    for learner in (dense, sparse):
        learner.start(scenario.problem, np.random.default_rng(0))
        learner.believe(scenario.truth[None])
    for name, weights in dense.network.state_dict().items():
        weights *= not name.startswith("2.")
    for learner in (dense, sparse):
        for attempt in attempts:
            learner.learn(attempt)
    assert len(sparse.tried) > 20
    for view in (attempts[0].before[0], attempts[-1].before[1]):
        values = [[q.share(view, a) for a in all_actions(scenario)] for q in (dense, sparse)]
        assert values[1] == pytest.approx(values[0], abs=1e-3)
        assert max(values[0]) > 1
        tops = [[option.value for option in q.rank(view, 3)] for q in (dense, sparse)]
        assert tops[1] == pytest.approx(tops[0], abs=1e-3)
