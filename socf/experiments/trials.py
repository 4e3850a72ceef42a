"""Many training runs on the shared runner, gathered in one frame."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cgt.sweeps import run_sweep

from ..rules import Protocol
from ..scenario import SETUPS
from ..training import train

LAST = 20


class Trial(NamedTuple):
    """One call of `train`. The seed draws the scenario, and seeds the run."""

    setup: str
    cost: float
    learner: str
    belief: str
    seed: int
    episodes: int
    update: str = "proposer"
    preset: str = ""
    private: bool = False
    responders: str = "task"


def run_trials(trials: Sequence[Trial], out: Path, n_jobs: int) -> pd.DataFrame:
    """Run the trials that `out` lacks. Return a row a trial: its settings, series and summary."""
    results = run_sweep(_job, trials, n_jobs=n_jobs, out=out)
    rows = [
        trial._asdict()
        | result
        | {
            "cpu": result["seconds"].sum(),
            "reward": result["rewards"].sum(),
            "score": result["scores"].mean(),
            "late_score": result["scores"][-LAST:].mean(),
            "correlation": result["correlations"][-1],
        }
        for trial, result in zip(trials, results, strict=True)
    ]
    return pd.DataFrame(rows)


def _job(trial: Trial, _: np.random.Generator) -> dict[str, np.ndarray]:
    # The trial's own seed, so that all variants meet the same scenarios.
    scenario = SETUPS[trial.setup](trial.seed, trial.cost)
    run = train(
        scenario,
        trial.learner,
        trial.belief,
        update=trial.update,
        episodes=trial.episodes,
        seed=trial.seed,
        private=trial.private,
        protocol=Protocol(responders=trial.responders),
        preset=trial.preset or None,
        progress=False,
    )
    return {
        "rewards": run.rewards,
        "scores": run.scores,
        "seconds": run.seconds,
        "proposals": run.proposals,
        "correlations": run.doc_correlations,
        "doc": run.docs[-1],
        "true_doc": scenario.truth,
    }
