import dataclasses
import functools
import os
import subprocess
import sys
import types

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import cgt
import rscg
from rscg import cli, experiments, studies

STRATEGIES = {"greedy": rscg.EpsilonGreedy(), "bayesian": rscg.BayesianLambdaCore()}
SMALL = {"w": [0, 0.5], "pairs": 6, "n": 4, "steps": 10}


def test_results_do_not_depend_on_the_workers(monkeypatch):
    monkeypatch.setattr(experiments, "_WORTHS_IN_LOCKSTEP", 64)
    alone = rscg.experiment(STRATEGIES, **SMALL)
    assert alone.equals(rscg.experiment(STRATEGIES, n_jobs=2, **SMALL))
    assert not alone.equals(rscg.experiment(STRATEGIES, seed=1, **SMALL))


def test_a_strategys_rows_do_not_depend_on_its_company():
    both = rscg.experiment(STRATEGIES, **SMALL).query("strategy == 'bayesian' and w == 0.5")
    one = rscg.experiment({"bayesian": STRATEGIES["bayesian"]}, **SMALL | {"w": 0.5})
    assert both.mae.tolist() == one.mae.tolist()


def test_lockstep_play_equals_one_game_at_a_time():
    pairs = [rscg.random_pair(4, seed=seed) for seed in range(6)]
    supply = iter(pairs)

    def strategy(stats, rng):
        return rscg.BayesianLambdaCore()(stats, None)  # which breaks ties in a fixed way

    def exact(rng, means, variances):
        return means

    frame = rscg.experiment(
        {"mine": strategy}, family=lambda n, seed: next(supply), noise=exact, **SMALL | {"steps": 3}
    )
    for (w, pair), rows in frame.groupby(["w", "pair"]):
        mixed = rscg.mix(*pairs[pair], w)
        game = rscg.StochasticGame(mixed.means, mixed.variances, noise=exact)
        run = rscg.play(game, strategy, steps=3, seed=0)
        assert rows.cumulative_regret.tolist() == pytest.approx(run.cumulative_regret)
        assert rows.mae.tolist() == pytest.approx(run.mae)
        assert rows.stability_regret.tolist() == pytest.approx(run.stability_regret, abs=1e-9)


def test_an_interrupted_experiment_resumes(tmp_path, monkeypatch):
    play_batch, played = experiments._play_batch, []

    def interrupted_once(batch, rng):
        played.append(batch.w)
        if len(played) == 3:
            raise KeyboardInterrupt
        return play_batch(batch, rng)

    expected = rscg.experiment(STRATEGIES, **SMALL)
    monkeypatch.setattr(experiments, "_play_batch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        rscg.experiment(STRATEGIES, out=tmp_path, **SMALL)
    assert rscg.experiment(STRATEGIES, out=tmp_path, trust_saved=True, **SMALL).equals(expected)
    assert len(played) == 3 + 2


def scaled(c):
    return rscg.LambdaCore(lambda stats: c / (stats.counts + 1))


def split_at(stats, rng, k):
    return np.arange(stats.n) < k


@dataclasses.dataclass(slots=True)
class SplitAt:
    k: int

    def __call__(self, stats, rng):
        return split_at(stats, rng, self.k)


WEIGHTS, SCALE = {"c": 1.0}, 1.0


def weight():
    return WEIGHTS["c"] * sum(SCALE for _ in range(2))


@pytest.mark.parametrize("change", [{"WEIGHTS": {"c": 0.0}}, {"SCALE": 0.0}, {"weight": float}])
def test_resuming_after_a_change_to_what_a_strategy_uses_is_refused(change, tmp_path, monkeypatch):
    strategies = {"mine": rscg.LambdaCore(lambda stats: weight() / (stats.counts + 1))}
    frame = rscg.experiment(strategies, out=tmp_path, **SMALL)
    assert rscg.experiment(strategies, out=tmp_path, **SMALL).equals(frame)
    monkeypatch.setitem(globals(), *next(iter(change.items())))
    with pytest.raises(cgt.GameError, match="holds other work"):
        rscg.experiment(strategies, out=tmp_path, **SMALL)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (rscg.EpsilonGreedy(0.1), rscg.EpsilonGreedy(0.2)),
        (rscg.LambdaCore(rscg.UCBV()), rscg.LambdaCore(rscg.UCB1())),
        (rscg.BayesianLambdaCore(), rscg.BayesianLambdaCore(change_rate=0.01)),
        (scaled(1), scaled(2)),
        (SplitAt(1), SplitAt(2)),
        (lambda stats, rng: np.arange(4) // 2, lambda stats, rng: np.arange(4) % 2),
        (functools.partial(split_at, k=1), functools.partial(split_at, k=2)),
    ],
)
def test_resuming_with_another_strategy_is_refused(first, second, tmp_path):
    frame = rscg.experiment({"mine": first}, out=tmp_path, **SMALL)
    with pytest.raises(cgt.GameError, match=r"another sweep|other work"):
        rscg.experiment({"mine": second}, out=tmp_path, **SMALL)
    assert rscg.experiment({"mine": first}, out=tmp_path, **SMALL).equals(frame)


@pytest.mark.parametrize(
    "change",
    [
        {"w": [0, 1]},
        {"pairs": 5},
        {"n": 3},
        {"steps": 11},
        {"seed": 1},
        {"change": lambda step: 0},
        {"noise": lambda rng, means, variances: means},
        {"family": lambda n, seed: rscg.random_pair(n, seed=seed)[::-1]},
    ],
)
def test_resuming_with_other_settings_is_refused(change, tmp_path):
    rscg.experiment({"alone": rscg.Singletons()}, out=tmp_path, **SMALL)
    with pytest.raises(cgt.GameError, match="another sweep"):
        rscg.experiment({"alone": rscg.Singletons()}, out=tmp_path, **SMALL | change)


@pytest.mark.parametrize(
    "change",
    [{"w": [2]}, {"w": []}, {"w": [0, 0]}, {"pairs": 0}, {"n": 17}, {"steps": 10**9}, {"seed": -1}],
)
def test_bad_settings_are_refused_before_anything_is_written(change, tmp_path):
    with pytest.raises(cgt.GameError):
        rscg.experiment(STRATEGIES, out=tmp_path / "out", **SMALL | change)
    assert not (tmp_path / "out").exists()


def test_epsilon_greedy_comes_near_the_papers_regret():
    frame = rscg.experiment({"greedy": rscg.EpsilonGreedy(0.05)}, w=[0, 1])
    assert rscg.summarize(frame).regret.tolist() == pytest.approx([45.91, 99.37], rel=0.2)


def test_summaries_and_figures_show_the_frames_numbers():
    frame = rscg.experiment({"$a_$": rscg.Singletons(), "_b": rscg.RandomStructure()}, **SMALL)
    runs = frame.query("strategy == '_b' and w == 0.5").pivot(index="pair", columns="step")
    final, summary = runs.instant_regret.sum(axis=1), rscg.summarize(frame)
    assert summary.iloc[3, 2:].tolist() == pytest.approx(
        [final.mean(), final.std() / 6**0.5, runs.mae[0].mean(), runs.mae[9].mean()]
    )
    figures = [
        rscg.plot.mae(frame),
        rscg.plot.cumulative_regret(frame, w=0.5),
        rscg.plot.relative_efficiency(frame, baseline="$a_$"),
    ]
    assert figures[0].axes[1].lines[1].get_ydata() == pytest.approx(runs.mae.mean())
    assert figures[1].axes[0].lines[1].get_ydata()[-1] == pytest.approx(final.mean())
    assert figures[2].axes[0].lines[0].get_ydata()[1] == pytest.approx(
        1 - final.mean() / summary.regret[1]
    )
    for figure in figures:
        figure.draw_without_rendering()
        assert {text.get_text() for text in figure.legends[0].get_texts()} == {"$a_$", "_b"}
        plt.close(figure)
    with pytest.raises(cgt.GameError, match="baseline"):
        rscg.relative_efficiency(frame)
    with pytest.raises(cgt.GameError, match="played"):
        rscg.plot.mae(frame, w=[0.3])


def test_runs_of_different_lengths_are_not_summarized_together():
    short = rscg.experiment({"short": rscg.Singletons()}, **SMALL | {"steps": 5})
    frame = pd.concat([short, rscg.experiment({"long": rscg.Singletons()}, **SMALL)])
    with pytest.raises(cgt.GameError, match=r"between\(0, 4\)"):
        rscg.summarize(frame)
    assert rscg.summarize(frame[frame.step.between(0, 4)]).regret.nunique() == 2


def test_a_function_in_the_wrong_role_is_explained():
    game, _ = rscg.random_pair(3, seed=0)
    for call, message in (
        (lambda: rscg.play(game, rscg.UCBV()), r"rscg.LambdaCore\(interest\)"),
        (lambda: rscg.LambdaCore(rscg.Singletons()), "function of the statistics"),
        (lambda: rscg.experiment(STRATEGIES, noise=lambda rng: 0), "rng, means, variances"),
        (lambda: rscg.experiment(STRATEGIES, family=game), "family must be a function"),
    ):
        with pytest.raises(cgt.GameError, match=message):
            call()


def test_the_command_writes_its_tables_and_figures_and_keeps_other_files(tmp_path, capsys):
    assert cli.main(["reproduce", "--quick", "--out", str(tmp_path / "new")]) == 0
    summary = pd.read_csv(tmp_path / "new" / "summary.csv")
    assert list(summary) == ["strategy", "w", "regret", "regret_se", "mae_start", "mae_end"]
    assert summary.groupby("strategy").regret.mean().idxmin() == "bayesian"
    assert "bayesian-range" in set(pd.read_csv(tmp_path / "new" / "comparison.csv").strategy)
    assert len(pd.read_csv(tmp_path / "new" / "steps.csv")) == 100 * len(summary) == 4200
    assert len(list((tmp_path / "new").glob("figure[123].png"))) == 3
    assert "lambda-core-tuned" in capsys.readouterr().out

    (tmp_path / "summary.csv").write_text("mine")
    for out, message in ((tmp_path / "new", "another sweep"), (tmp_path, "another folder")):
        assert cli.main(["reproduce", "--quick", "--seed", "1", "--out", str(out)]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert message in line
    assert (tmp_path / "summary.csv").read_text() == "mine"


@pytest.mark.parametrize("what", ["namespace", "graph", "file"])
def test_a_folder_is_refused_after_a_strategys_data_changed_unless_vouched_for(what, tmp_path):
    graph = pytest.importorskip("networkx").path_graph(3)
    space, path, out = types.SimpleNamespace(k=0), tmp_path / "k.txt", tmp_path / "out"
    path.write_text("0")

    def mine(stats, rng):
        return split_at(stats, rng, space.k + graph.number_of_edges() + int(path.read_text()))

    frame = rscg.experiment({"mine": mine}, out=out, **SMALL)
    {
        "namespace": lambda: setattr(space, "k", 1),
        "graph": lambda: graph.add_edge(0, 2),
        "file": lambda: path.write_text("1"),
    }[what]()
    with pytest.raises(cgt.GameError, match="trust_saved"):
        rscg.experiment({"mine": mine}, out=out, **SMALL)
    assert rscg.experiment({"mine": mine}, out=out, trust_saved=True, **SMALL).equals(frame)


def test_a_change_blends_each_game_with_its_successor(tmp_path):
    alone, shares = {"alone": rscg.Singletons()}, [0, 1, 0.5]
    games = [rscg.families.synergies(4, seed=seed) for seed in range(2)]
    supply, size = iter(games), {"w": 0, "pairs": 1, "n": 4, "steps": 3}
    frame = rscg.experiment(
        alone, family=lambda n, seed: next(supply), change=shares.__getitem__, **size
    )
    run = rscg.play(lambda step: rscg.mix(*games, shares[step]), rscg.Singletons(), steps=3)
    assert frame.instant_regret.tolist() == pytest.approx(run.instant_regret)

    rscg.experiment(alone, change=shares.__getitem__, out=tmp_path, **size)
    with pytest.raises(cgt.GameError, match="change was"):
        rscg.experiment(alone, change=lambda step: 1, out=tmp_path, **size)
    with pytest.raises(cgt.GameError, match=r"change\(2\) must be from 0 to 1"):
        rscg.experiment(alone, change=lambda step: step, **size)


@pytest.mark.parametrize("study", ["tuning", "long-run", "change", "teams"])
def test_the_other_studies_write_their_files(study, tmp_path):
    assert cli.main(["reproduce", "--quick", "--study", study, "--out", str(tmp_path)]) == 0
    files = studies.STUDIES[study].files
    assert {path.name for path in tmp_path.iterdir()} == {*files, studies.STUDIES[study].sweep}
    assert (pd.read_csv(tmp_path / files[0]).regret >= 0).all()


def test_every_tuned_strategy_comes_from_a_grid_of_one_size():
    assert {len(set(grid)) for grid in studies.GRIDS.values()} == {16}
    assert all(studies.TUNED[kind] in grid for kind, grid in studies.GRIDS.items())


@pytest.mark.parametrize("words", [["--help"], ["reproduce", "--help"]])
def test_help_prints_on_a_terminal_without_unicode(words):
    code = f"from rscg.cli import main; main({words})"
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, check=True
    )
    assert done.stdout.decode("ascii").startswith("usage: rscg")
