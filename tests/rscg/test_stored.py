"""Files of earlier releases and formats, which all later ones must open. Never rewrite them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import cgt
import rscg

DATA = Path(__file__).parent / "data"
SMALL = {"w": [0, 0.5], "pairs": 3, "n": 4, "steps": 6, "seed": 3}


def fading(stats):
    return 1 / (stats.step + 1) / (stats.counts + 1)


def exact(rng, means, variances):
    return means


STRATEGIES = {
    "bayesian": rscg.BayesianLambdaCore(1.0),
    "ucbv": rscg.LambdaCore(rscg.UCBV(c=0.1), initial_mean=0.2),
    "ucb1": rscg.LambdaCore(rscg.UCB1(0.3), aggregation="product"),
    "greedy": rscg.EpsilonGreedy(0.5),
    "random": rscg.RandomStructure(),
    "singletons": rscg.Singletons(),
    "own": rscg.LambdaCore(fading),
}
RIDGE = rscg.RidgeLambdaCore()
DEFAULTS = {"bayesian": rscg.BayesianLambdaCore(), "greedy": rscg.EpsilonGreedy()}


@pytest.mark.parametrize("name", STRATEGIES)
def test_an_online_run_opens_whole_and_continues(name, tmp_path):
    path = DATA / f"online-v1/{name}.json"
    online = rscg.OnlineRun.load(path, strategy=STRATEGIES[name] if name == "own" else None)
    assert online.strategy == STRATEGIES[name]
    online.save(tmp_path / "again.json")
    stored, again = (json.loads(p.read_text()) for p in (path, tmp_path / "again.json"))
    for field in ("players", "entropy", "proposals", "observations"):
        assert again[field] == stored[field]
    if name == "bayesian":  # today's learner draws other conclusions from the same observations
        assert online.propose().step == stored["proposals"]
        return

    expected = json.loads((DATA / "online-v1-next.json").read_text())[name]
    proposal = online.propose()
    assert ["".join(sorted(block)) for block in proposal.structure] == expected["structure"]
    assert proposal.epsilon == pytest.approx(expected["epsilon"], abs=1e-9)
    estimates = proposal.estimates.to_vector(order="bitmask")
    assert estimates.sum() == pytest.approx(expected["estimates"])


@pytest.mark.parametrize(
    ("stored", "names", "noise"),
    [
        ("experiment-v1-contents", ["ucbv"], None),
        ("experiment-own-v1", ["own"], exact),
    ],
)
def test_an_experiment_opens_whole_and_resumes(stored, names, noise, tmp_path):
    folder = shutil.copytree(DATA / stored, tmp_path / "sweep")
    (folder / "job-000001.npz").unlink()
    strategies = {name: STRATEGIES[name] for name in names}
    frame = rscg.experiment(strategies, noise=noise, out=folder, **SMALL)
    jobs = [dict(np.load(path)) for path in sorted((DATA / stored).glob("job-*"))]
    for column, name in (("instant_regret", "regret"), ("mae", "mae")):
        assert frame[column].to_numpy() == pytest.approx(np.ravel([job[name] for job in jobs]))
    assert frame.stability_regret.isna().tolist() == [True] * 18 + [False] * 18
    assert frame.mae.to_numpy() == pytest.approx(
        rscg.experiment(strategies, noise=noise, **SMALL).mae.to_numpy()
    )


@pytest.mark.parametrize(
    ("stored", "strategies", "size"),
    [
        (
            "experiment-v1",
            {name: STRATEGIES[name] for name in ("bayesian", "ucbv", "greedy")},
            SMALL,
        ),
        ("experiment-long-v1", DEFAULTS, {"w": [0, 0.5], "pairs": 2, "n": 4, "steps": 200}),
        ("experiment-0.3.0", DEFAULTS, SMALL | {"family": rscg.families.synergies}),
        ("experiment-v2-bayesian", {"bayesian": DEFAULTS["bayesian"], "ridge": RIDGE}, SMALL),
    ],
)
def test_rows_of_an_earlier_bayesian_learner_open_whole_but_are_never_mixed(
    stored, strategies, size, tmp_path
):
    folder, strategies = shutil.copytree(DATA / stored, tmp_path / "sweep"), dict(strategies)
    stored = np.ravel([job["regret"] for job in cgt.sweeps.saved_jobs(folder).values()])

    (folder / "job-000003.npz").unlink()
    with pytest.warns(UserWarning, match="earlier release"):
        frame = rscg.experiment(strategies, out=folder, **size)
    assert frame.instant_regret.to_numpy() == pytest.approx(stored)

    (folder / "job-000001.npz").unlink()
    with pytest.raises(cgt.GameError, match="earlier release"):
        rscg.experiment(strategies, out=folder, **size)
    strategies["bayesian"] = rscg.BayesianLambdaCore(change_rate=0.1)
    with pytest.raises(cgt.GameError, match="another sweep"):
        rscg.experiment(strategies, out=folder, **size)
    assert not (folder / "job-000001.npz").exists()


def test_an_online_run_of_version_2_keeps_its_size_limit_and_features(tmp_path):
    online = rscg.OnlineRun.load(DATA / "online-v2.json")
    online.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (DATA / "online-v2.json").read_text()
    assert (len(online.players), online.max_size, len(online.to_pandas())) == (70, 2, 3)
    assert online.to_pandas().coalition[2] == {"w0", "w69"}
    assert online.strategy.features.rows[69] == (69, 0)


@pytest.mark.parametrize("version", [2, 3])
def test_an_experiment_with_a_size_limit_opens_whole_and_resumes(version, tmp_path):
    folder = shutil.copytree(DATA / f"experiment-v{version}", tmp_path / "sweep")
    stored = cgt.sweeps.saved_jobs(folder).values()
    (folder / "job-000001.npz").unlink()
    frame = rscg.experiment({"it": STRATEGIES["ucbv"]}, max_size=2, out=folder, **SMALL)
    expected = np.ravel([job["stability_regret"] for job in stored])
    assert frame.stability_regret.to_numpy() == pytest.approx(expected)
