"""Files of released formats, which every later release must open. Never write them anew."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import cgt
import socf
from socf.experiments import trials

DATA = Path(__file__).parent / "data"
FILES = {
    f"run-v{version}/{name}": rewards
    for version in (1, 2, 3)
    for name, rewards in json.loads((DATA / f"run-v{version}-rewards.json").read_text()).items()
}


@pytest.mark.parametrize("name", [*FILES, "run-v1/policy"])
def test_a_run_opens_whole_and_plays_as_it_did(name, tmp_path):
    path = DATA / f"{name}.npz"
    run = socf.Run.load(path)
    run.save(tmp_path / "again.npz")
    with np.load(path) as stored, np.load(tmp_path / "again.npz") as again:
        for key in set(stored) - {"header"}:
            np.testing.assert_equal(again[key], stored[key])
        header = json.loads(str(stored["header"]))
    assert run.method == header["method"]
    settings = json.dumps(vars(run.protocol), default=lambda code: {"function": repr(code)})
    assert json.loads(settings).items() >= header["protocol"].items()
    if name in FILES:
        split = run.protocol.split and cgt.shapley_value
        played = socf.evaluate(run.scenario, run, episodes=2, seed=1, split=split)
        assert played.rewards == pytest.approx(FILES[name])
        further = socf.train(run.scenario, start=run, episodes=2, split=split)
        assert further.trained == len(run.scores) + 2


def test_a_belief_of_version_1_goes_on_from_its_estimate():
    belief = socf.Run.load(DATA / "run-v1/lookahead-thompson.npz").belief
    saved = belief.doc.copy()
    belief.update()
    assert belief.doc == pytest.approx(saved)
    assert saved.std() > 0


@pytest.mark.parametrize(("command", "next_belief"), [("compare", "none"), ("reproduce", "simple")])
def test_an_experiment_resumes_after_its_two_stored_runs(
    command, next_belief, tmp_path, monkeypatch
):
    """Resuming first repeats the stored runs, and would refuse the folder if they had changed."""
    third = trials.Trial("A", 0.45 * (command == "compare"), "q", next_belief, 0, 2)

    def until_the_third(task, rng):
        if task[:6] == third[:6]:
            raise KeyboardInterrupt
        repeated.append(task)
        return job(task, rng)

    folder = shutil.copytree(DATA / f"{command}-v1", tmp_path / "out")
    job, repeated = trials._job, []
    monkeypatch.setattr(trials, "_job", until_the_third)
    with pytest.raises(KeyboardInterrupt):
        getattr(socf, command)(folder, seeds=2, episodes=2, systems=["A"], n_jobs=1)
    assert repeated


def test_only_a_run_of_version_3_says_who_did_what():
    new, old = (socf.Run.load(DATA / f"run-v{n}.npz") for n in ("3/shapley", "2/dqn-gat"))
    assert new.assignments.groupby("episode")["paid"].sum().tolist() == pytest.approx(new.rewards)
    assert not cgt.ocf.is_stable(new.scenario.ocf_game(), new.outcome)
    assert old.outcome == old.scenario.outcome(old.completed)
    with pytest.raises(cgt.GameError, match="who did what"):
        old.assignments  # noqa: B018
    divided = dataclasses.replace(old, protocol=socf.Protocol(split=cgt.shapley_value))
    with pytest.raises(cgt.GameError, match="for what pay"):
        divided.outcome  # noqa: B018


def test_an_online_run_of_version_1_opens_whole(tmp_path):
    stored = json.loads((DATA / "online-v1.json").read_text())
    online = socf.OnlineRun.load(DATA / "online-v1.json")
    online.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()).items() >= stored.items()
    assert online.to_pandas()["reward"].tolist() == [6.5, -3]
    assert online.doc[0, 1:] == pytest.approx([0.9, 0.1], abs=1e-3)
    online.observe("mill", 1)
