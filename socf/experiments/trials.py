"""Many training runs on the shared runner, gathered in one frame."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import cgt
from cgt.sweeps import run_sweep

from ..beliefs.base import Belief
from ..beliefs.hidden import HiddenTypes
from ..model.protocol import Protocol
from ..model.scenario import Scenario, scenario_for
from ..model.setups import SETUPS
from ..training.registry import BELIEFS, LEARNERS, build, built_in
from ..training.run import LAST
from ..training.train import train

_SPLITS = {"": None, "equal": None, "shapley": cgt.shapley_value}


class Trial(NamedTuple):
    """One call of `train`. The seed draws the scenario, and seeds the run."""

    setup: str
    cost: float
    learner: str
    belief: str
    seed: int = 0
    episodes: int = 100
    update: str = "proposer"
    preset: str = ""
    private: bool = False
    responders: str = "task"
    hidden: str = ""  # or "inferred", or "guessed" for a random guess that is never revised
    disclose: int = 0
    split: str = ""
    extra: str = ""  # or "disjoint" for no overlap, or "stability" to test the last outcome

    def task(self) -> tuple:
        """Return the values whose digest a sweep folder holds. The last four count only if set."""
        return tuple(self if self.extra else self[:-1] if any(self[-4:]) else self[:-4])


def run_trials(trials: Sequence[Trial], **sweep: Any) -> pd.DataFrame:
    """Run the trials as a sweep. Return a row for each: its settings, series and summary."""
    for trial in trials:  # so that a missing extra stops the sweep before any run
        built_in(LEARNERS[trial.learner][0])
        built_in(BELIEFS[trial.belief][0])
    results = run_sweep(_job, [trial.task() for trial in trials], **sweep)
    rows = [
        trial._asdict()
        | result
        | {
            "cpu": result["seconds"].sum(),
            "reward": result["rewards"].sum(),
            "score": result["scores"].mean(),
            "late_score": result["scores"][-LAST:].mean(),
            "regret": (1 - result["scores"]).sum(),
            "correlation": result["correlations"][-1],
        }
        for trial, result in zip(trials, results, strict=True)
    ]
    return pd.DataFrame(rows)


@cache
def _warm_up(learner: str, belief: str, episodes: int) -> None:
    """Let the kernels compile off the clock, or a worker's first run would be charged for it."""
    train(SETUPS["A"](), learner, belief, episodes=min(episodes, 50), progress=False)


def _job(task: tuple, _: np.random.Generator) -> dict[str, np.ndarray]:
    trial = Trial(*task)
    _warm_up(trial.learner, trial.belief, trial.episodes)
    # The trial's own seed, so that all variants meet the same scenarios.
    draw = SETUPS[trial.setup]
    scenario = draw(coordination_cost=trial.cost, hidden_types=bool(trial.hidden), seed=trial.seed)
    belief, kept = build(trial.belief, Belief), []

    def disjoint(episode: int, rng: np.random.Generator) -> Scenario:
        whole = scenario_for(scenario, episode, rng)
        capped = _without_overlap(whole)
        kept.append(capped.bound / whole.bound if whole.bound else np.nan)
        return capped

    run = train(
        disjoint if trial.extra == "disjoint" else scenario,
        trial.learner,
        HiddenTypes(belief, sweeps=0) if trial.hidden == "guessed" else belief,
        update=trial.update,
        episodes=trial.episodes,
        private=trial.private,
        disclose=trial.disclose,
        protocol=Protocol(
            responders=None if trial.preset else trial.responders, split=_SPLITS[trial.split]
        ),
        preset=trial.preset or None,
        seed=trial.seed,
        progress=False,
    )
    results = {
        "rewards": run.rewards,
        "scores": run.scores,
        "seconds": run.seconds,
        "proposals": run.proposals,
        "correlations": run.doc_correlations,
        "doc": run.docs[-1],
        "true_doc": run.true_docs[-1],
    }
    if trial.hidden:
        results["types_recovered"] = run.types_recovered
    if trial.split:
        results["type_rewards"] = run.type_rewards
    if trial.extra == "disjoint":  # scored against the same bound as the runs with overlap
        results |= {"scores": np.nan_to_num(run.scores) * kept, "ceiling": np.array(kept)}
    if trial.extra == "stability":
        verdict = cgt.ocf.is_stable(
            run.scenario.ocf_game(), run.outcome, arbitration="conservative"
        )
        gain, earnings = (0, 1) if verdict else (verdict.witness.gain, verdict.witness.earnings)
        results["deviation"] = np.array([gain / run.scenario.bound, gain / earnings])
    return results


_without_overlap = lru_cache(maxsize=1)(Scenario.without_overlap)  # so that a bound is found once
