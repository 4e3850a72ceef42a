import contextlib
import dataclasses
import gc
import json
import pickle
import subprocess
import sys
import types
import warnings

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr
from torch_geometric.nn import GINConv

import cgt
import socf
from socf.training.registry import BELIEFS, CLASSES, LEARNERS
from tests.socf.helpers import tiny

PAIRS = [
    *((learner, "thompson", False) for learner in LEARNERS),
    *(("planner", belief, False) for belief in BELIEFS),
    *((learner, "none", False) for learner in ("flat-q", "flat-dqn")),
    *((learner, "lms", True) for learner in ("q", "double-dqn", "lookahead", "flat-dqn")),
    (socf.FlatQ(history=True), "bayes", False),
    (socf.FlatDQN(history=True), "bayes", False),
    ("planner", "gat", True),
]


@pytest.mark.parametrize(("learner", "belief", "private"), PAIRS)
def test_a_seed_fixes_a_run_and_a_reloaded_run_plays_alike(learner, belief, private, tmp_path):
    scenario = tiny(synergies=True)
    run, again = (socf.train(scenario, learner, belief, episodes=2, private=private) for _ in "12")
    assert np.array_equal(run.rewards, again.rewards)
    assert np.array_equal(run.docs, again.docs)
    assert run.scores.max() <= 1
    assert np.isfinite(run.to_pandas()).all(axis=None)

    run.save(tmp_path / "run")
    loaded = socf.Run.load(tmp_path / "run")
    assert loaded.to_pandas().equals(run.to_pandas())
    assert loaded.outcome == run.outcome
    copies = run, loaded, pickle.loads(pickle.dumps(run))
    played = [socf.evaluate(scenario, copy, episodes=2, seed=1) for copy in copies]
    for evaluation in played:
        assert np.array_equal(evaluation.rewards, played[0].rewards)
        assert np.array_equal(evaluation.doc, run.doc)
        for name, values in run.learner.state().items():
            assert np.array_equal(evaluation.learner.state()[name], values)


def reachable(*roots):
    seen, waiting = {}, list(roots)
    while waiting:
        item = waiting.pop()
        if (
            id(item) not in seen
            and not isinstance(item, type | types.ModuleType)
            and (isinstance(item, torch.nn.Module) or not callable(item))
        ):
            seen[id(item)] = item
            waiting += gc.get_referents(item)
            waiting += [item.base] if isinstance(item, np.ndarray) else []
    return seen.values()


def holds_the_truth(scenario, *roots):
    return any(
        isinstance(item, socf.Scenario | socf.Episode)
        or (isinstance(item, np.ndarray) and item.dtype.kind == "f" and secret(item, scenario))
        for item in reachable(*roots)
    )


def secret(array, scenario):
    return array.size < 1000 and np.isin(scenario.truth, array).all()


@pytest.mark.parametrize(("learner", "belief", "private"), PAIRS)
def test_only_the_oracle_can_reach_the_truth(learner, belief, private):
    scenario = tiny()
    run = socf.train(scenario, learner, belief, episodes=1, private=private)
    assert holds_the_truth(scenario, run.learner, run.belief) == (belief == "oracle")


class Spy(socf.Bayes):
    def start(self, problem, rng):
        self.log = []
        super().start(problem, rng)
        self.log = []

    def observe(self, attempt):
        self.log.append(attempt)
        super().observe(attempt)

    def update(self):
        self.log.append("update")
        super().update()

    @property
    def attempts(self):
        return [entry for entry in self.log if entry != "update"]


def test_the_two_update_timings():
    scenario = socf.setup_a()
    late = socf.train(scenario, "random", Spy(), update="episode", episodes=1).belief
    assert late.log == [*late.attempts, "update"]
    assert not holds_the_truth(scenario, late.attempts)

    eager = socf.train(scenario, "random", Spy(), update="proposer", episodes=1).belief
    rounds = [set()]
    for entry in eager.log[:-1]:
        rounds.append(set()) if entry == "update" else rounds[-1].add(entry.members[0])
    assert len(rounds) > 5
    assert {len(proposers) for proposers in rounds} == {1}


def test_a_private_belief_sees_exactly_its_types_coalitions():
    shared = socf.train(tiny(), "random", Spy(), episodes=3).belief
    private = socf.train(tiny(), "random", Spy(), episodes=3, private=True).belief
    for kind, belief in enumerate(private.beliefs):
        joined = [a.output for a in shared.attempts if a.action.counts[kind]]
        assert [a.output for a in belief.attempts] == joined
        assert len(joined) < len(shared.attempts)


def test_responders_refuse_the_lookahead_when_they_believe_otherwise():
    scenario = socf.setup_a(coordination_cost=0.45)
    run = socf.train(scenario, "lookahead", "thompson", episodes=1, private=True)
    assert run.proposals[0] > 2 * run.tasks_done[0]


@pytest.mark.parametrize("learner", ["planner", "q", "lookahead"])
def test_agents_who_expect_only_losses_do_not_stay_stuck(learner):
    scenario = tiny(cost=0.7).replace(true_doc=np.full((4, 4), 0.95))
    run = socf.train(scenario, learner, "bayes", episodes=16)
    assert run.tasks_done[0] == 0
    assert run.scores[-3:].mean() > 0.5


def test_the_thesis_preset_is_flat_ranks_all_tasks_and_pays_by_belief():
    class Dismal(socf.Belief):
        def update(self):
            self.doc[:] = 0

    scenario = tiny(cost=0).replace(noise=0)
    run = socf.train(scenario, "q", Dismal(), update="episode", episodes=2, preset="thesis")
    assert isinstance(run.learner, socf.FlatQ)
    assert run.protocol.responders == "all-tasks"
    assert run.method.startswith("flat-q (in place of q) with")
    assert run.rewards[0] == pytest.approx(run.scores[0] * scenario.bound)
    assert run.rewards[1] == 0 != run.scores[1]
    assert type(socf.train(scenario, "dqn", "none", episodes=1, preset="thesis").learner) is (
        socf.FlatDQN
    )


def test_the_measures_of_a_run():
    scenario = socf.setup_a()
    run = socf.train(scenario, "q", "simple", episodes=3)
    pairs = np.triu_indices(6, 1)
    learned, true = run.doc[pairs], scenario.true_doc[pairs]
    assert run.doc_correlations[-1] == pytest.approx(spearmanr(learned, true).statistic)
    assert run.doc_errors[-1] == pytest.approx(np.sqrt(np.mean((learned - true) ** 2)))
    assert run.discounted(0.5)[-1] == pytest.approx(run.rewards @ [1, 0.5, 0.25])
    assert run.regret[-1] == pytest.approx(3 - run.scores.sum())
    assert run.type_rewards[:, 2] == pytest.approx(run.agent_rewards[:, 2::6].sum(axis=1))
    assert run.type_rewards.sum(axis=1) == pytest.approx(run.rewards)
    other = socf.train(scenario, "q", "simple", episodes=3, seed=1)
    assert not np.array_equal(run.rewards, other.rewards)


def test_training_leaves_its_arguments_and_torch_as_they_were():
    learner, before = socf.DQN(), (torch.get_rng_state(), torch.get_num_threads())
    socf.train(tiny(), learner, "gat", episodes=1)
    assert vars(learner) == dataclasses.asdict(socf.DQN())
    assert torch.equal(before[0], torch.get_rng_state())
    assert before[1] == torch.get_num_threads()


def test_setup_c_is_played_without_listing_its_actions():
    run = socf.train(socf.setup_c(coordination_cost=0.45), "planner", "oracle", episodes=1)
    assert 0.8 < run.scores[0] <= 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"learner": "sarsa"}, "'planner'"),
        ({"belief": socf.Bayes}, "instance"),
        ({"update": "never"}, "'proposer'"),
        ({"episodes": 0}, "episodes"),
        ({"seed": -1}, "seed"),
        ({"preset": "thesis", "private": True}, "private"),
        ({"protocol": socf.Protocol(proposer_logits=[1, 2])}, "proposer_logits has shape"),
        ({"scenario": tiny(cost=1)}, "up to 4 members.*nothing to score"),
        ({"scenario": socf.setup_a}, "call it first"),
        ({"disclose": 3}, "private=True"),
        ({"learners": {7: "q"}}, "type 7"),
        ({"learners": ["q"]}, "list of 4"),
        ({"split": "shapley"}, "function"),
        ({"start": "run.npz"}, "run from socf.train"),
        ({"scenario": lambda episode, rng: None}, "episode 0"),
        ({"scenario": tiny(hidden_types=True), "private": True}, "hidden"),
        ({"scenario": tiny(hidden_types=True), "learners": {0: "q"}}, "hidden"),
        ({"belief": socf.HiddenTypes(socf.Bayes())}, "hidden_types=True"),
        ({"scenario": socf.setup_b(), "learner": "flat-dqn"}, "flat head"),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(cgt.GameError, match=cause):
        socf.train(**{"scenario": tiny(), "learner": "q", "belief": "none"} | options)


def test_files_are_not_overwritten_or_misread(tmp_path):
    path, run = tmp_path / "run.npz", socf.train(tiny(), "q", "bayes", episodes=1)
    path.write_text("notes")
    with pytest.raises(cgt.GameError, match="exists"):
        run.save(path)
    with pytest.raises(cgt.GameError, match="not a saved run"):
        socf.Run.load(path)
    run.save(path, overwrite=True)
    np.savez(path, header=json.dumps({"format": "socf.run", "version": 4}))
    with pytest.raises(cgt.GameError, match="version 4"):
        socf.Run.load(path)


def test_damage_anywhere_in_a_file_is_explained(tmp_path):
    path, run = tmp_path / "run.npz", socf.train(tiny(), "q", "bayes", episodes=3)
    run.save(path)
    whole = path.read_bytes()
    for place in range(0, len(whole), 61):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :])
        with contextlib.suppress(cgt.GameError):
            assert socf.Run.load(path).to_pandas().equals(run.to_pandas())


def test_a_run_is_not_loaded_under_other_settings(tmp_path):
    run = socf.train(tiny(), socf.FlatQ(history=True), "bayes", episodes=1, private=True)
    run.save(tmp_path / "run")
    with pytest.raises(cgt.GameError, match="history=True"):
        socf.Run.load(tmp_path / "run", learner=socf.FlatQ())
    loaded = socf.Run.load(tmp_path / "run", learner=run.learner, belief=run.belief)
    assert np.array_equal(loaded.belief.estimate(), run.belief.estimate())


@pytest.mark.parametrize("belief", [socf.Oracle(), socf.Bayes()], ids=repr)
def test_a_wrapped_belief_trains_as_a_private_one(belief):
    wrapped = socf.train(tiny(), "planner", socf.PrivateBeliefs(belief), episodes=2)
    private = socf.train(tiny(), "planner", belief, episodes=2, private=True)
    assert np.array_equal(wrapped.docs, private.docs)


@pytest.mark.parametrize("progress", [True, False])
def test_a_run_is_a_result_and_shows_a_bar_as_sweeps_do(progress, capsys):
    run = socf.train(tiny(), "q", "bayes", episodes=2, progress=progress)
    assert ("0/2" in capsys.readouterr().err) == progress
    assert isinstance(run, cgt.Result)
    assert json.loads(run.to_json())["late score"] == run.scores.mean()
    assert run.method in repr(run) and run.method in run._repr_html_()


def test_a_layer_of_ones_own_is_trained_saved_and_given_again_on_loading(tmp_path):
    belief = socf.GraphBelief(layer=lambda i, o: GINConv(torch.nn.Linear(i, 2 * o)))
    run = socf.train(tiny(), "random", belief, episodes=15, update="episode")
    assert run.doc_correlations[-1] > 0.8
    run.save(tmp_path / "run")
    with pytest.raises(cgt.GameError, match="belief="):
        socf.Run.load(tmp_path / "run")
    assert np.array_equal(socf.Run.load(tmp_path / "run", belief=belief).belief.doc, run.belief.doc)


def test_without_the_rl_extra_the_rest_runs_and_the_extra_is_named(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "torch_geometric", "gymnasium", "pettingzoo"]))
import socf
scenario = socf.setup_a()
socf.evaluate(scenario, socf.train(scenario, "q", "thompson", episodes=1), episodes=1)
socf.evaluate(scenario, lambda observation: [0] * 6, episodes=1)
from socf.cli import main
assert main(['compare', '--quick', '--episodes', '1', '--out', sys.argv[1]]) == 0
for call in ("train(scenario)", "train(scenario, 'q')", "gym_env", "pettingzoo_env"):
    try:
        eval("socf." + call)
    except ImportError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert done.stdout.count("coalitional-games[rl]") == 4, done.stderr


class Counting(socf.Planner):
    def start(self, *arguments):
        super().start(*arguments)
        self.tries = np.zeros(self.problem.n_tasks)

    def learn(self, attempt):
        self.tries[attempt.action.task] += 1


class HalfSaved(Counting):
    def state(self):
        return {"tries": self.tries}


class Saved(HalfSaved):
    def restore(self, state):
        self.tries = state["tries"]


class Remembering(socf.Bayes):
    def __init__(self):
        super().__init__()
        self.outputs = []

    def observe(self, attempt):
        self.outputs.append(attempt.output)


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ({"learner": Counting()}, "tries"),
        ({"learner": HalfSaved()}, "tries"),
        ({"learners": {1: Counting()}}, "tries"),
        ({"learner": socf.LearnersByType([Saved(), Counting(), Saved(), Saved()])}, "tries"),
        ({"belief": Remembering()}, "outputs"),
        ({"belief": socf.PrivateBeliefs(Remembering())}, "outputs"),
        ({"belief": Remembering(), "scenario": tiny(hidden_types=True)}, "outputs"),
    ],
)
def test_saving_warns_of_what_a_state_leaves_out(options, lost, tmp_path):
    usual = {"scenario": tiny(cost=0), "learner": "planner", "belief": "bayes"}
    run = socf.train(**usual | options, episodes=2)
    with pytest.warns(UserWarning, match=f"lacks {lost},"):
        run.save(tmp_path / "run")


@pytest.mark.parametrize("name", [*sorted(CLASSES), "Saved"])
def test_saving_is_silent_when_nothing_is_lost(name, tmp_path):
    own = Saved() if name == "Saved" else type("Own", (getattr(socf, name),), {})()
    minds = (own, "bayes") if isinstance(own, socf.Learner) else ("planner", own)
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", ".*typing._eval_type")  # torch-geometric's own
        socf.train(tiny(cost=0), *minds, episodes=2).save(tmp_path / "run")
