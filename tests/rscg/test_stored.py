"""Files of format version 1, which every later release must open. Never write them anew."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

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


@pytest.mark.parametrize("name", STRATEGIES)
def test_an_online_run_opens_whole_and_continues(name, tmp_path):
    path = DATA / f"online-v1/{name}.json"
    online = rscg.OnlineRun.load(path, strategy=STRATEGIES[name] if name == "own" else None)
    assert online.strategy == STRATEGIES[name]
    online.save(tmp_path / "again.json")
    stored, again = (json.loads(p.read_text()) for p in (path, tmp_path / "again.json"))
    assert again | {"strategy": None} == stored | {"strategy": None}

    expected = json.loads((DATA / "online-v1-next.json").read_text())[name]
    proposal = online.propose()
    assert ["".join(sorted(block)) for block in proposal.structure] == expected["structure"]
    assert proposal.epsilon == pytest.approx(expected["epsilon"], abs=1e-9)
    estimates = proposal.estimates.to_vector(order="bitmask")
    assert estimates.sum() == pytest.approx(expected["estimates"])


@pytest.mark.parametrize(
    ("stored", "names", "noise"),
    [
        ("experiment-v1", ["bayesian", "ucbv", "greedy"], None),
        ("experiment-v1-contents", ["ucbv"], None),
        pytest.param(
            "experiment-own-v1",
            ["own"],
            exact,
            marks=pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="holds bytecode"),
        ),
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
    assert frame.mae.to_numpy() == pytest.approx(
        rscg.experiment(strategies, noise=noise, **SMALL).mae.to_numpy()
    )
