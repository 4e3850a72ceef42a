"""Files of format version 1, which every later release must open. Never write them anew."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import socf
from socf.experiments import trials

DATA = Path(__file__).parent / "data"
REWARDS = json.loads((DATA / "run-v1-rewards.json").read_text())


@pytest.mark.parametrize("name", [*REWARDS, "policy"])
def test_a_run_opens_whole_and_plays_as_it_did(name, tmp_path):
    path = DATA / f"run-v1/{name}.npz"
    run = socf.Run.load(path)
    run.save(tmp_path / "again.npz")
    with np.load(path) as stored, np.load(tmp_path / "again.npz") as again:
        np.testing.assert_equal({key: again[key] for key in stored}, dict(stored))
    if name in REWARDS:
        played = socf.evaluate(run.scenario, run, episodes=2, seed=1)
        assert played.rewards == pytest.approx(REWARDS[name])


@pytest.mark.parametrize("command", ["compare", "reproduce"])
def test_an_experiment_resumes_after_its_two_stored_runs(command, tmp_path, monkeypatch):
    def third(trial, rng):
        assert trial.seed == 0 and trial.belief == {"compare": "none"}.get(command, "simple")
        assert trial.learner == "q"
        raise KeyboardInterrupt

    folder = shutil.copytree(DATA / f"{command}-v1", tmp_path / "out")
    job = trials._job
    monkeypatch.setattr(trials, "_job", third)
    with pytest.raises(KeyboardInterrupt):
        getattr(socf, command)(folder, seeds=2, episodes=2, systems=["A"], n_jobs=1)

    cost, learner = (0.45, "random") if command == "compare" else (0.0, "q")
    today = job(trials.Trial("A", cost, learner, "none", 1, 2, "episode"), None)
    with np.load(folder / "runs/A/job-000001.npz") as stored:
        assert set(stored) == set(today)
        for name in set(today) - {"seconds"}:
            assert stored[name] == pytest.approx(today[name])
