import pandas as pd
import pytest
from scipy import stats

import cgt
import socf
from socf.cli import main
from socf.experiments import grids, tables, trials
from tests.socf.helpers import tiny


@pytest.fixture(autouse=True)
def small_setups(monkeypatch):
    setups = {"A": lambda coordination_cost, seed: tiny(seed, coordination_cost)}
    monkeypatch.setattr(trials, "SETUPS", setups)


def test_intervals_are_students():
    sample = [1.0, 4.0, 2.0, 8.0, 5.0]
    mean, margin = tables.interval(sample)
    assert (mean - margin, mean + margin) == pytest.approx(
        stats.ttest_1samp(sample, 0).confidence_interval()
    )
    samples = [1, 1.1, 0.9], [-1, -1.1, -0.9], [1, -1, 2]
    assert list(map(tables.verdict, samples)) == ["holds", "reversed", "unclear"]


def test_the_full_grid_has_ten_variants_two_costs_and_four_systems():
    assert [len(set(sweep)) for sweep in grids.thesis_trials(5, 100).values()] == [100] * 4


def test_claims_compare_the_right_variants():
    runs = pd.DataFrame(grids.thesis_trials(2, 1)["A"]).assign(system="A", cpu=1.0)
    runs["reward"] = 7.0 * (runs["learner"] == "dqn") - 3 * (runs["belief"] == "simple")
    table = tables.claim_tables(runs)
    assert "| DQN earns more than Q | **holds** 7 ± 0 |" in table
    assert "| Simple earns more than no update | **reversed** -3 ± 0 |" in table
    assert "| Updating at proposer change earns more | **unclear** 0 ± 0 |" in table


def test_reproduce_writes_what_train_gives(tmp_path, capsys):
    command = ["reproduce", "--quick", "--episodes", "2", "--out", str(tmp_path)]
    assert main(command) == 0
    assert "DQN, GAT, proposer" in capsys.readouterr().out
    assert {f"Table 5.{n}" in (tmp_path / "tables.md").read_text("utf-8") for n in "1356"} == {True}
    assert {path.stem for path in tmp_path.glob("*.png")} == {
        *("doc", "A-duration", "A-reward", "A-discounted")
    }
    last = pd.read_csv(tmp_path / "runs.csv").iloc[-1]
    run = socf.train(tiny(1), "dqn", "gat", episodes=2, seed=1)
    assert last["reward"] == pytest.approx(run.rewards.sum())
    assert main([*command, "--seeds", "3"]) == 1
    assert "another sweep" in capsys.readouterr().err


def test_compare_resumes(tmp_path, capsys, monkeypatch):
    command = ["compare", "--quick", "--episodes", "1", "--out", str(tmp_path)]
    assert main(command) == 0
    first = capsys.readouterr().out
    assert "| `lookahead` | `thompson` |" in first
    monkeypatch.setattr(trials, "train", None)
    assert main(command) == 0
    assert capsys.readouterr().out == first


def test_a_folder_of_other_files_is_left_alone(tmp_path, capsys):
    (tmp_path / "tables.md").write_text("mine")
    assert main(["reproduce", "--quick", "--out", str(tmp_path)]) == 1
    assert "other files" in capsys.readouterr().err
    assert (tmp_path / "tables.md").read_text() == "mine"


@pytest.mark.parametrize(("systems", "cause"), [([], "empty"), ("AB", "'AB'")])
def test_systems_that_name_nothing_are_refused(systems, cause, tmp_path):
    with pytest.raises(cgt.GameError, match=cause):
        socf.compare(tmp_path, systems=systems)
