"""An episode as an outcome of `cgt.ocf`, by type and by agent."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cgt import ocf
from cgt.base import read_only

from .problem import Problem
from .views import Job


class PaidOutcome(ocf.Outcome):
    """What was paid. A payoff may be negative, since a `split` may charge a member.

    Attributes
    ----------
    by_agent
        If the columns are types, the same outcome with a column for each agent.
    """

    by_agent: "PaidOutcome | None"

    def __init__(
        self,
        contributions: np.ndarray,
        payoffs: np.ndarray,
        tasks: Iterable[int],
        by_agent: "PaidOutcome | None" = None,
    ) -> None:
        super().__init__(contributions, abs(payoffs), tasks)
        vars(self).update(payoffs=read_only(payoffs), by_agent=by_agent)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return PaidOutcome, (self.contributions, self.payoffs, self.tasks, self.by_agent)


def outcome_of(problem: Problem, jobs: Sequence[Job]) -> PaidOutcome:
    """Return the jobs that were completed without a loss, with their noise-free shares."""
    kept = [job for job in jobs if job.met and job.worth >= 0]
    seats, payoffs = np.zeros((2, len(kept), problem.n_agents))
    for row, job in enumerate(kept):
        seats[row, list(job.members)], payoffs[row, list(job.members)] = 1, job.shares
    tasks, kinds = [job.task for job in kept], np.eye(problem.n_types)[problem.types]
    return PaidOutcome(seats @ kinds, payoffs @ kinds, tasks, PaidOutcome(seats, payoffs, tasks))
