import io

import pandas as pd
import pytest
from scipy import stats

import cgt
import socf
from socf.cli import main
from socf.experiments import grids, statistics, thesis_tables, trials
from tests.socf.helpers import tiny


@pytest.fixture(autouse=True)
def small_setups(monkeypatch):
    def draw(coordination_cost=0, hidden_types=False, seed=0):
        return tiny(seed, coordination_cost, hidden_types=hidden_types)

    def changing(**options):
        return lambda episode, rng: draw(**options).replace(noise=episode)

    setups = dict.fromkeys(["A", "B", "strong"], draw) | {"open": changing}
    monkeypatch.setattr(trials, "SETUPS", setups)


def test_intervals_are_students():
    sample = [1.0, 4.0, 2.0, 8.0, 5.0]
    mean, margin = statistics.interval(sample)
    assert (mean - margin, mean + margin) == pytest.approx(
        stats.ttest_1samp(sample, 0).confidence_interval()
    )
    samples = [1, 1.1, 0.9], [-1, -1.1, -0.9], [1, -1, 2]
    assert list(map(statistics.verdict, samples)) == ["holds", "reversed", "unclear"]


def claims(system, reward):
    variants = [trial for sweep in grids.THESIS[system].values() for trial in sweep]
    runs = pd.DataFrame(v._replace(seed=seed, episodes=1) for v in variants for seed in (0, 1))
    return thesis_tables.claim_tables(runs.assign(system=system, cpu=1.0, reward=runs.eval(reward)))


def test_claims_compare_the_right_variants():
    table = claims("A", "7.0 * (learner == 'dqn') - 3 * (belief == 'simple')")
    assert "| DQN earns more than Q | **holds** 7 ± 0 |" in table
    assert "| Simple earns more than no update | **reversed** -3 ± 0 |" in table
    assert "| Updating at proposer change earns more | equal |" in table


def test_knowing_the_rewards_form_moves_only_the_control():
    table = claims("A-flat", "50.0 * ((learner == 'flat-q') & (belief != 'none'))")
    moved = {line for line in table.splitlines() if "±" in line}
    assert len(moved) == 1
    assert moved.pop().endswith("frozen belief than with none | **holds** 50 ± 0 |")


def test_the_open_setup_is_ranked_by_regret(tmp_path):
    runs = socf.compare(tmp_path, systems={"open": 2}, episodes=2)
    rows = (tmp_path / "open.md").read_text("utf-8").splitlines()[2:]
    regrets = runs.groupby(["learner", "belief"])["regret"].mean().sort_values()
    shown = [float(row.split("|")[3].split()[0]) for row in rows]
    assert shown == pytest.approx(regrets.tolist(), abs=0.051)


def test_study_gives_each_system_its_seeds(tmp_path, capsys):
    systems = "hidden-B=3", "strong", "disclosure"
    assert main(["study", "--quick", "--out", str(tmp_path), "--systems", *systems]) == 0
    printed = capsys.readouterr().out
    for row in ("hidden-B, 3 seeds", "| strong, 2 seeds | shapley |", "private, 10 disclosed"):
        assert row in printed


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_the_command_writes_in_any_encoding(encoding, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding))
    for command in ([], ["reproduce"], ["compare"], ["study"]):
        with pytest.raises(SystemExit, match="0"):
            main([*command, "--help"])
    assert main(["compare", "--quick", "--episodes", "1", "--out", str(tmp_path / "δ")]) == 0
    stream.seek(0)
    assert "lookahead" in stream.read()


def test_reproduce_writes_what_train_gives(tmp_path, capsys):
    command = ["reproduce", "--quick", "--episodes", "2", "--out", str(tmp_path)]
    assert main(command) == 0
    assert "DQN, GAT, proposer" in capsys.readouterr().out
    assert {f"Table 5.{n}" in (tmp_path / "tables.md").read_text("utf-8") for n in "1356"} == {True}
    assert {path.stem for path in tmp_path.glob("*.png")} == {
        *("doc", "A-duration", "A-reward", "A-discounted")
    }
    last = pd.read_csv(tmp_path / "runs.csv").query("learner == 'dqn' and belief == 'gat'").iloc[-1]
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
    assert main([*command, "--trust-saved"]) == 0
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


def test_the_baselines_are_scored_against_one_bound(tmp_path):
    runs = socf.study(tmp_path, seeds=2, episodes=2, systems=["baselines-A", "baselines-open"])
    alone = socf.train(tiny(1).without_overlap(), "lookahead", "thompson", episodes=2, seed=1)
    row = runs.query("system == 'baselines-A' and extra == 'disjoint' and seed == 1").iloc[0]
    assert row["scores"] * tiny(1).bound == pytest.approx(alone.scores * alone.scenario.bound)
    assert "| `lookahead`, no overlap |" in (tmp_path / "baselines.md").read_text("utf-8")


def test_the_other_studies_write_their_tables(tmp_path):
    systems = ["stability", "with-gat", "sparse-flat", "sparse-thesis"]
    runs = socf.study(tmp_path, seeds=2, episodes=1, systems=systems)
    best = socf.train(tiny(0), "lookahead", "oracle", episodes=1)
    verdict = cgt.ocf.is_stable(tiny(0).ocf_game(), best.outcome, arbitration="conservative")
    row = runs.query("learner == 'lookahead' and seed == 0").iloc[0]
    assert row["deviation"][0] * tiny(0).bound == pytest.approx(verdict.witness.gain)
    for text in ("| Stable |", "DQN less Q", "| sparse-thesis, 2 seeds | GAT, proposer |"):
        assert text in (tmp_path / "study.md").read_text("utf-8")
