import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import cgt
import socf
from tests.socf.helpers import all_actions, tiny


@pytest.mark.parametrize("name", ["socf/SetupA-v0", "socf/SetupB-v0"])
def test_registered_environments_pass_gymnasiums_checker(name):
    check_env(gymnasium.make(name, coordination_cost=0.45).unwrapped)


def test_an_environment_of_ones_own_passes_too():
    check_env(socf.gym_env(tiny(), responders="task", reward="share"))


@pytest.mark.parametrize("scenario", [tiny(), socf.setup_a()])
def test_pettingzoos_checkers(scenario):
    api_test(socf.pettingzoo_env(scenario), num_cycles=8)
    seed_test(lambda: socf.pettingzoo_env(scenario), num_cycles=8)


def as_seats(action, kind, n_types):
    others = np.repeat(np.arange(n_types), np.subtract(action.counts, np.arange(n_types) == kind))
    return [action.task, *others, *[n_types] * (n_types - 1 - len(others))]


def test_the_mask_admits_every_legal_action_and_rewards_add_up():
    scenario = tiny()
    env, actions, total, ended = socf.gym_env(scenario), all_actions(scenario), 0.0, False
    observation, info = env.reset(seed=0)
    env.action_space.seed(0)
    while not ended:
        view = env.episode.view(env.episode.proposer)
        assert observation[:4].argmax() == view.kind
        assert list(info["action_mask"][0]) == [*view.open, 1]
        assert np.array_equal(env.action_masks(), np.concatenate(info["action_mask"]))
        legal = np.array([as_seats(a, view.kind, 4) for a in actions if view.allows(a)])
        assert set(legal[:, 1]) == set(np.flatnonzero(info["action_mask"][1]))
        assert all(
            mask[seat].all() for mask, seat in zip(info["action_mask"], legal.T, strict=True)
        )
        observation, reward, ended, _, info = env.step(env.action_space.sample(info["action_mask"]))
        total += reward
    assert total == pytest.approx(env.episode.reward) != 0


def test_rewards_responders_and_illegal_actions():
    def first_step(seats=None, **options):
        env = socf.gym_env(tiny(), **options)
        env.reset(seed=0)
        kind = env.episode.view(env.episode.proposer).kind
        _, reward, _, _, info = env.step(seats or as_seats(socf.Action((1, 1, 1, 1), 0), kind, 4))
        return reward, info["formed"], len(env.episode.rejected)

    total, formed, _ = first_step()
    assert formed
    assert first_step(reward="share") == (total / 4, True, 0)
    assert first_step(responders=lambda view, action: False) == (0, False, 1)
    assert first_step([0, 4, 4, 4]) == (0, False, 1)
    assert first_step([3, 0, 0, 0]) == (0, False, 0)
    with pytest.raises(cgt.GameError, match="below"):
        first_step([9, 0, 0, 0])


def test_evaluate_plays_a_policy_as_the_environment_does():
    scenario = tiny()

    def policy(observation):
        return [socf.action_mask(scenario, observation).argmax(), 0, 1, 2]

    env, rewards, ended = socf.gym_env(scenario), [], False
    observation, _ = env.reset(seed=5)
    while not ended:
        observation, reward, ended, _, _ = env.step(policy(observation))
        rewards.append(reward)
    run = socf.evaluate(scenario, policy, episodes=1, seed=5)
    assert run.rewards[0] == pytest.approx(sum(rewards)) != 0


def test_pettingzoo_masks_are_exact_and_members_get_their_shares():
    env, rng = socf.pettingzoo_env(socf.setup_a()), np.random.default_rng(0)
    env.reset(seed=0)
    earned = np.zeros(6)
    for agent in env.agent_iter():
        observation, reward, ended, _, info = env.last()
        earned[int(agent.removeprefix("agent_")) % 6] += reward
        assert not env.episode.rejected
        choice = (
            env.yes if ended or observation[-1] else rng.choice(info["action_mask"].nonzero()[0])
        )
        env.step(None if ended else choice)
    assert earned == pytest.approx(env.episode.type_rewards)
    assert earned.all()


def test_one_refusal_or_one_illegal_step_rejects_a_proposal():
    env = socf.pettingzoo_env(tiny())
    env.reset(seed=0)
    proposer = env.agent_selection
    for action in (0, 3, 4, env.yes, env.yes):
        env.step(action)
    assert env.agent_selection != proposer
    env.step(env.no)
    env.step(env.yes)
    assert (env.agent_selection, len(env.episode.rejected), env.episode.reward) == (proposer, 2, 0)


def test_a_setups_options_are_not_ignored_beside_a_scenario():
    with pytest.raises(cgt.GameError, match="name of a setup"):
        gymnasium.make("socf/SetupA-v0", scenario=socf.setup_a(), coordination_cost=0.45)
    with pytest.raises(cgt.GameError, match="'synergy'"):
        socf.gym_env("Z")
