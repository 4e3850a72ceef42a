"""Playing a run's episodes, and keeping their figures."""

import time
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from cgt import GameError
from cgt.base import progress_bar

from ..beliefs.base import Belief
from ..beliefs.hidden import HiddenTypes
from ..model.episode import Episode
from ..model.scenario import Scenario, Scenarios, require_alike, scenario_for

# A row for each member of each coalition. `coalition` counts within the episode. `task` and
# `agent` are places in the run's `task_names` and `agent_names`.
LEDGER = np.dtype(
    [(name, "i4") for name in ("episode", "coalition", "task", "agent", "type")]
    + [("met", "?"), ("paid", "f8"), ("share", "f8"), ("worth", "f8")]
)


def scenarios(
    source: Scenarios, numbers: range, rng: np.random.Generator, earlier: Scenario | None = None
) -> Iterator[Scenario]:
    """Yield each episode's scenario, checking that it can follow the one before."""
    if isinstance(source, Scenario) and source.bound <= 0:
        raise GameError(
            f"No coalition of up to {source.max_size} members can complete a task at a profit, so "
            "there is nothing to score. Raise max_size, or lower the quotas or coordination_cost."
        )
    for number in numbers:
        scenario = scenario_for(source, number, rng)
        if earlier is not None and scenario is not earlier:
            require_alike(earlier, scenario)
        yield (earlier := scenario)


def record(
    play: Callable[[Scenario, int], Episode],
    stream: Iterator[Scenario],
    numbers: range,
    belief: Belief | None,
    progress: bool | None,
) -> dict[str, Any]:
    """Play the episodes, and return the fields of a `Run` that tell what happened."""
    rows: list[dict[str, Any]] = []
    columns: dict[Hashable, int] = {}
    tasks: dict[Hashable, int] = {}
    ledger: list[np.ndarray] = []
    payments = []
    for number in progress_bar(numbers, unit="episode", leave=False, progress=progress):
        scenario = next(stream)
        began = time.thread_time()
        episode = play(scenario, number)
        seconds = time.thread_time() - began
        guess = belief.types if isinstance(belief, HiddenTypes) else scenario.types
        rows.append(
            {
                "seconds": seconds,
                "rewards": episode.reward,
                "scores": round(episode.worth / scenario.bound, 12) if scenario.bound else np.nan,
                "proposals": episode.proposals,
                "tasks_done": len(episode.completed),
                "type_rewards": episode.type_rewards,
                "docs": scenario.prior() if belief is None else np.array(belief.doc),
                "true_docs": scenario.truth,
                "types_recovered": np.mean(guess == scenario.types),
            }
        )
        present = [columns.setdefault(name, len(columns)) for name in scenario.agent_names]
        payments.append((np.array(present), episode.agent_rewards))
        offered = [tasks.setdefault(name, len(tasks)) for name in scenario.task_names]
        ledger.append(_entries(episode, len(ledger), offered, present))
    agent_rewards = np.zeros((len(rows), len(columns)))
    for row, (places, paid) in zip(agent_rewards, payments, strict=True):
        row[places] = paid
    return {name: np.array([row[name] for row in rows]) for name in rows[0]} | {
        "agent_rewards": agent_rewards,
        "agent_names": tuple(columns),
        "task_names": tuple(tasks),
        "ledger": np.concatenate(ledger),
        "completed": tuple(episode.completed),
        "scenario": scenario,
        "protocol": episode.protocol,
    }


def _entries(episode: Episode, number: int, tasks: list[int], agents: list[int]) -> np.ndarray:
    kinds = episode.scenario.types.tolist()
    rows = [
        (number, place, tasks[job.task], agents[agent], kinds[agent], job.met, *pay, job.worth)
        for place, job in enumerate(episode.jobs)
        for agent, *pay in zip(job.members, job.paid, job.shares, strict=True)
    ]
    return np.array(rows, LEDGER)
