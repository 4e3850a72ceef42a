"""No option is ignored: each has a value here that changes the answer, or else is refused."""

import contextlib
import dataclasses
import inspect
import io
import pickle
from functools import partial

import numpy as np
import pytest
from torch_geometric.nn import HypergraphConv

import cgt
import socf
from socf.experiments import reports
from socf.training.registry import CLASSES
from tests.socf.helpers import tiny

SCENARIO = tiny(cost=0.3, synergies=True, proposal_limit=2)
LOGITS = list(range(12))


def unequal(game):
    return game.to_vector(order="bitmask")[-1] * np.eye(game.n)[0]


def trace(run):
    return run.agent_rewards.tolist(), run.docs.tolist(), run.proposals.tolist()


def trained(scenario=SCENARIO, learner="q", belief="thompson", **options):
    return trace(socf.train(scenario, learner, belief, **{"episodes": 3} | options))


RUN = socf.train(SCENARIO, "q", "thompson", episodes=2, private=True)


def evaluated(observation=None, **options):
    seen = []
    if observation:
        socf.evaluate(SCENARIO, lambda x: seen.append(x) or [3] * 4, observation=observation)
    return np.size(seen), trace(socf.evaluate(SCENARIO, RUN, **{"episodes": 2} | options))


def in_gym(**options):
    env = socf.gym_env(SCENARIO, **{"reward": "share"} | options)
    env.action_space.seed(0)
    seen, info = env.reset(seed=0)
    steps = [len(seen), env.render_mode]
    while not any(steps[-1][1:] if len(steps) > 2 else ()):
        _, *step, info = env.step(env.action_space.sample(info["action_mask"]))
        steps.append(step)
    return steps


def in_pettingzoo(**options):
    env = socf.pettingzoo_env(SCENARIO, **options)
    env.reset(seed=0)
    steps = [env.render_mode]
    for agent in env.agent_iter():
        seen, reward, ended, cut, info = env.last()
        legal = np.flatnonzero(info["action_mask"][: env.no])
        steps.append((agent, len(seen), reward))
        env.step(None if ended or cut else legal[len(steps) % len(legal)] if len(legal) else env.no)
    return steps


def in_an_episode(**options):
    usual = {"protocol": socf.Protocol(proposer_logits=LOGITS, temperature=1e3, cooling=0.1)}
    episode, order = socf.Episode(SCENARIO, **usual | options), []
    while not episode.done:
        order.append((episode.proposer, episode.view(episode.proposer).kind))
        episode.pass_turn()
    return order


def online(explore=True, problem=None, **options):
    return socf.OnlineRun(socf.setup_a(coordination_cost=0.45).problem, **options).propose(
        problem, explore=explore
    )


def drawn(function, *sizes):
    def draw(**options):
        scenario = function(*sizes, **options)
        return pickle.dumps(getattr(scenario, "population", scenario))

    return draw


def bargaining(**options):
    protocol = socf.Protocol(**{"proposer_logits": LOGITS} | options)
    return trained(protocol=protocol, private=True, learner="planner")


def with_minds(kind):
    def play(**settings):
        small = {"sync_every": 2} if issubclass(kind, socf.DeepLearner) else {}
        own = kind(**small | settings)
        minds = (own, "thompson") if isinstance(own, socf.Learner) else ("planner", own)
        scenario = socf.setup_a(coordination_cost=0.3) if kind is socf.Lookahead else SCENARIO
        run = socf.train(scenario, *minds, episodes=3, responders="always")
        # Settings such as a discount first show in what was learned.
        return trace(run), pickle.dumps(list(run.learner.state().values()))

    return play


SETUP = {"coordination_cost": 0.1, "hidden_types": True, "seed": 1}
SHARED = {"protocol": socf.Protocol(proposer_logits=LOGITS), "split": unequal}
RULES = SHARED | {"responders": lambda view, action: False}
PLAYING = RULES | {"episodes": 1, "seed": 1}
VIEWING = {"observation": "full", "max_steps": 1}
SETTINGS = {
    **{"decay": 0.99, "least_exploration": 0.95, "alpha": 0.9, "gamma": 0.1, "history": True},
    **{"initial": 50, "width": 5, "learning_rate": 0.1, "reward_scale": 2, "memory": 2, "batch": 3},
    **{"sync_every": 1000, "final_steps": 0, "double": True, "heads": 2, "prior_scale": 1},
    **{"rollouts": 1, "candidates": 1, "greedy": False, "rate": 1, "triples": True, "steps": 0},
    **{"message_rounds": 1, "layer": partial(HypergraphConv, bias=False)},
}
MINDS = [kind for name in sorted(CLASSES) if dataclasses.fields(kind := getattr(socf, name))]
MINDS.remove(socf.RandomLearner)  # which refuses its settings
NAMES = {"type_names": "abcd", "task_names": "abc", "agent_names": "abcdefghijkl"}
MODEL = {"proposal_limit": 1, "coordination_cost": 0.1, "noise": 1, "max_size": 3} | {
    "triples": SCENARIO.triples[::-1],
    "triple_rewards": SCENARIO.triple_rewards + 1,
    **{option: list(names) for option, names in NAMES.items()},
}


def modelled(**changes):
    run = socf.train(SCENARIO.replace(**changes), "planner", "bayes", episodes=2)
    return run.assignments.to_csv(), run.docs.tolist()


# For each public callable: a function of its options, and a value of each that changes the result.
CASES = {
    socf.train: (
        trained,
        PLAYING
        | {"learner": "planner", "belief": "lms", "learners": {0: "random"}, "update": "episode"}
        | {
            "private": True,
            "preset": "thesis",
            "start": socf.train(SCENARIO, "q", "thompson", episodes=1),
        },
    ),
    socf.evaluate: (evaluated, PLAYING | {"observation": "full"}),
    socf.gym_env: (in_gym, RULES | VIEWING | {"reward": "coalition", "render_mode": "ansi"}),
    socf.pettingzoo_env: (in_pettingzoo, SHARED | VIEWING | {"render_mode": None}),
    socf.Protocol: (
        bargaining,
        {"responders": "always", "similarity": 0.1, "max_rejections": 1, "temperature": 100}
        | {"proposer_logits": LOGITS[::-1], "cooling": 0, "split": unequal}
        | {"rewards_follow_belief": True},
    ),
    socf.Episode: (
        in_an_episode,
        {"protocol": socf.Protocol(proposer_logits=LOGITS), "number": 9, "seed": 1}
        | {"seen": SCENARIO.with_types(SCENARIO.types[::-1])},
    ),
    socf.Scenario: (modelled, MODEL | {"triple_doc": [0] * 4, "hidden_types": True}),
    socf.OnlineRun: (online, {"learner": "form-random", "belief": "frozen", "seed": 1}),
    socf.OnlineRun.propose: (
        online,
        {"explore": False, "problem": socf.setup_a(seed=1).problem},
    ),
    socf.PrivateBeliefs: (
        lambda **options: trained(belief=socf.PrivateBeliefs(socf.Thompson(), **options)),
        {"disclose": 5},
    ),
    socf.HiddenTypes: (
        lambda **options: trained(
            tiny(hidden_types=True), "q", socf.HiddenTypes(socf.Bayes(), **options)
        ),
        {"sweeps": 0},
    ),
    socf.random_scenario: (
        drawn(socf.random_scenario, 12, 4, 3),
        SETUP | {"proposal_limit": 1, "synergies": True, "max_size": 2},
    ),
    **{
        setup: (drawn(setup), SETUP)
        for setup in (getattr(socf, name) for name in socf.__all__ if name.startswith("setup_"))
    },
    **{
        kind: (with_minds(kind), {f.name: SETTINGS[f.name] for f in dataclasses.fields(kind)})
        for kind in MINDS
    },
}
# What the tests below cover, and classes that are bases or records.
ELSEWHERE = {
    socf.train: {"disclose", "progress"},
    socf.evaluate: {"progress"},
    **dict.fromkeys([socf.reproduce, socf.compare, socf.study, socf.RandomLearner]),
    **dict.fromkeys([socf.Problem, socf.Learner, socf.DeepLearner, socf.NetworkBelief, socf.View]),
}


@pytest.mark.parametrize("public", CASES, ids=lambda public: public.__qualname__)
def test_each_option_changes_the_result(public):
    play, options = CASES[public]
    usual = play()
    assert play() == usual
    assert [name for name, value in options.items() if play(**{name: value}) == usual] == []


@pytest.mark.parametrize("name", socf.__all__)
def test_every_option_has_a_case(name):
    public = getattr(socf, name)
    parameters = inspect.signature(public).parameters.values()
    options = {p.name for p in parameters if p.default is not p.empty}
    if (elsewhere := ELSEWHERE.get(public, set())) is not None:
        assert options <= elsewhere.union(CASES.get(public, (None, {}))[1])


def test_disclosure_changes_private_beliefs():
    assert trained(private=True, disclose=5) != trained(private=True)


@pytest.mark.parametrize("call", [trained, evaluated])
def test_progress_shows_a_bar(call):
    with contextlib.redirect_stderr(io.StringIO()) as shown:
        call(progress=True)
    assert "episode" in shown.getvalue()


@pytest.mark.parametrize("name", ["reproduce", "compare", "study"])
def test_an_experiment_hands_its_options_to_the_sweep(name, tmp_path, monkeypatch):
    def run_trials(trials, out, **sweep):
        raise StopIteration(out.name, {trial[4:6] for trial in trials}, sweep)

    monkeypatch.setattr(reports, "run_trials", run_trials)
    sweep = {"n_jobs": 3, "trust_saved": True, "progress": True}
    system = "hidden-B" if name == "study" else "B"
    with pytest.raises(StopIteration) as stopped:
        getattr(socf, name)(tmp_path, seeds=2, episodes=7, systems=system, **sweep)
    assert stopped.value.args == (system, {(0, 7), (1, 7)}, sweep)


def of_a_policy(path):
    socf.evaluate(SCENARIO, lambda _: [3] * 4, episodes=1).save(path)
    return path


SIMILAR = socf.Protocol(similarity=0.5)
WITHOUT_EFFECT = {
    "similarity": lambda _: trained(protocol=SIMILAR, responders="positive"),
    "similarity has": lambda _: evaluated(protocol=SIMILAR, responders="always"),
    "temperature": lambda _: trained(protocol=socf.Protocol(temperature=2)),
    "cooling": lambda _: in_gym(protocol=socf.Protocol(cooling=0.5)),
    "responders": lambda _: trained(protocol=socf.Protocol(responders="always"), preset="thesis"),
    "learner=": lambda _: trained(learners=["planner"] * 4),
    "disclose=": lambda _: trained(
        belief=socf.PrivateBeliefs(socf.Bayes(), disclose=1), disclose=2
    ),
    "decay": lambda _: socf.RandomLearner(decay=0.5),
    "seeds=": lambda path: socf.study(path, seeds=3, systems={"strong": 2}),
    "belief=": lambda path: socf.Run.load(of_a_policy(path), belief=socf.Bayes()),
    "players": lambda _: SCENARIO.ocf_game(players="tasks"),
}


@pytest.mark.parametrize("option", WITHOUT_EFFECT)
def test_an_option_that_would_have_no_effect_is_refused(option, tmp_path):
    with pytest.raises(cgt.GameError, match=option):
        WITHOUT_EFFECT[option](tmp_path / "out")


def test_a_subclass_of_learners_by_type_is_not_unwrapped():
    class Idle(socf.LearnersByType):
        def rank(self, view, n, task=None):
            return []

    run = socf.train(SCENARIO, Idle([socf.Planner() for _ in range(4)]), "oracle", episodes=1)
    assert run.proposals[0] == 0
