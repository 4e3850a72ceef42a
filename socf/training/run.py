"""The record of a run."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cgt import GameError, Result
from cgt.base import read_only, require_number

from ..beliefs.base import Belief
from ..learners.base import Learner
from ..model.protocol import Protocol
from ..model.scenario import Scenario
from ..model.views import Job
from ..search.actions import Action
from .registry import ByType
from .storage import SERIES, load_run, save_run

if TYPE_CHECKING:
    import pandas as pd

    from cgt.ocf import Outcome

LAST = 20  # the episodes over which a run's late score is averaged


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(Result):
    """What `train` and `evaluate` return. Each array has an entry, or a row, for each episode.

    Attributes
    ----------
    rewards
        The total paid to all the agents.
    scores
        The noise-free total divided by `Scenario.bound`, so at most 1. It is NaN if a function
        drew a scenario in which nothing can be earned.
    proposals, tasks_done
        How many proposals were made, and how many tasks were completed.
    seconds
        The CPU time of the run's own thread. Early episodes may include compiling the search.
    type_rewards
        The total paid to each type.
    agent_rewards, agent_names
        The total paid to each agent, and the agents' names in the order of those columns. An
        absent agent is paid 0.
    ledger, task_names
        The data of `assignments`. The ledger is None in a file that 0.3.0 or earlier wrote.
    docs, true_docs
        The believed degree of cooperation (DoC) of each term at the episode's end, and the truth.
    types_recovered
        The fraction of the agents whose type is guessed right. It is 1 unless types are hidden.
    completed
        The last episode's completed coalitions.
    scenario, protocol
        The last episode's scenario, and the bargaining settings.
    learner, belief
        As they were at the end, or None for an outside policy.
    trained, update
        How many episodes they have learned from, and when the belief was updated.
    method
        What produced the run.

    Examples
    --------
    >>> import socf
    >>> run = socf.train(socf.setup_a(), "planner", "thompson", episodes=5)
    >>> run.scores.shape, run.doc.shape, run.to_pandas().shape
    ((5,), (6, 6), (5, 14))
    """

    rewards: np.ndarray
    scores: np.ndarray
    proposals: np.ndarray
    tasks_done: np.ndarray
    seconds: np.ndarray
    type_rewards: np.ndarray
    agent_rewards: np.ndarray
    agent_names: tuple[Hashable, ...]
    ledger: np.ndarray | None
    task_names: tuple[Hashable, ...]
    docs: np.ndarray
    true_docs: np.ndarray
    types_recovered: np.ndarray
    completed: tuple[Action, ...]
    scenario: Scenario
    protocol: Protocol
    learner: Learner | None
    belief: Belief | None
    trained: int
    update: str | None
    method: str

    def __post_init__(self) -> None:
        for name in SERIES:
            read_only(getattr(self, name))
        if self.ledger is not None:
            read_only(self.ledger)

    def as_record(self) -> dict[str, Any]:
        """Return the summary that the repr and `to_json` show. Late means the last 20 episodes."""
        return {
            "episodes": len(self.scores),
            "score": float(np.nanmean(self.scores)),
            "late score": float(np.nanmean(self.scores[-LAST:])),
            "regret": float(self.regret[-1]),
            "method": self.method,
        }

    @property
    def regret(self) -> np.ndarray:
        """The cumulative regret: the running sum of ``1 - score``.

        A regret of 5 means that as much was lost as five perfect episodes would earn. It is
        measured against `Scenario.bound`, so it also counts what no play could have earned.
        """
        return np.nancumsum(1 - self.scores)

    @property
    def doc(self) -> np.ndarray:
        """The final belief, types x types with a zero diagonal, as is `Scenario.true_doc`."""
        return self.scenario.problem.matrix(self.docs[-1])

    @property
    def assignments(self) -> "pd.DataFrame":
        """Who did what: a row for each member of each coalition that formed, the proposer first.

        The columns are the ``episode``, the ``coalition``'s number within it, the names of the
        ``task``, the ``agent`` and its true ``type``, whether the quota was ``met``, what the agent
        was ``paid``, and its ``share`` without noise and by the true DoC.
        """
        import pandas as pd

        frame = pd.DataFrame(self._recorded()).drop(columns="worth")
        names = self.task_names, self.agent_names, self.scenario.type_names
        for column, labels in zip(("task", "agent", "type"), names, strict=True):
            frame[column] = pd.Series(list(labels)).to_numpy()[frame[column]]
        return frame

    @cached_property
    def outcome(self) -> "Outcome":
        """The last episode as an outcome of `Scenario.ocf_game`, with a column for each type.

        It holds the coalitions that met their quota without a loss, and the noise-free shares under
        the run's `split`. Its ``by_agent`` is the same with a column for each agent.
        """
        from ..model.outcomes import outcome_of

        scenario = self.scenario
        if self.ledger is None and self.protocol.split is None:
            return scenario.outcome(self.completed)
        last = self._recorded()[self._recorded()["episode"] == len(self.scores) - 1]
        jobs = []
        for number in np.unique(last["coalition"]):
            rows = last[last["coalition"] == number]
            task = scenario.task_names.position(self.task_names[rows["task"][0]])
            members = tuple(
                scenario.agent_names.position(self.agent_names[a]) for a in rows["agent"]
            )
            paid, shares = tuple(rows["paid"]), tuple(rows["share"])
            jobs.append(Job(task, members, rows["met"][0], paid, rows["worth"][0], shares))
        return outcome_of(scenario.problem, jobs)

    def _recorded(self) -> np.ndarray:
        if self.ledger is None:
            raise GameError(
                "This run was saved before runs recorded who did what, and for what pay. "
                "Play it anew, with socf.evaluate(run.scenario, run)."
            )
        return self.ledger

    @cached_property
    def doc_errors(self) -> np.ndarray:
        """The root mean square error of the pairs' believed DoC."""
        errors = (self.docs - self.true_docs)[:, : self.scenario.n_pairs]
        return read_only(np.sqrt((errors**2).mean(axis=1)))

    @cached_property
    def doc_correlations(self) -> np.ndarray:
        """Spearman's correlation of the pairs' believed and true DoC; 0 if either is constant."""
        import pandas as pd

        n_pairs = self.scenario.n_pairs
        believed, true = (
            pd.DataFrame(docs[:, :n_pairs]).rank(axis=1).to_numpy() - (n_pairs + 1) / 2
            for docs in (self.docs, self.true_docs)
        )
        scales = np.sqrt((believed**2).sum(axis=1) * (true**2).sum(axis=1))
        return read_only((believed * true).sum(axis=1) / np.where(scales > 0, scales, 1))

    def discounted(self, delta: float = 0.95) -> np.ndarray:
        """Return the running sum of ``delta**episode * reward``, the thesis's smoothed measure."""
        return discounted_sum(self.rewards, delta)

    def to_pandas(self) -> "pd.DataFrame":
        """Return a table with one row per episode."""
        import pandas as pd

        columns = {
            "reward": self.rewards,
            "score": self.scores,
            "proposals": self.proposals,
            "tasks_done": self.tasks_done,
            "doc_correlation": self.doc_correlations,
            "doc_error": self.doc_errors,
            "seconds": self.seconds,
        }
        for name, values in zip(self.scenario.type_names, self.type_rewards.T, strict=True):
            columns[f"reward_type_{name}"] = values
        columns["regret"] = self.regret
        if self.scenario.hidden_types:
            columns["types_recovered"] = self.types_recovered
        return pd.DataFrame(columns).rename_axis("episode")

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the record, the scenario and what was learned to one file, for `load`.

        A file at `path` may hold hours of training, so it is replaced only with `overwrite`.
        It warns if a class of your own has learned something that its `state` leaves out.
        """
        save_run(vars(self), path, overwrite)

    @staticmethod
    def load(
        path: str | os.PathLike[str],
        *,
        learner: Learner | None = None,
        belief: Belief | None = None,
        learners: ByType | None = None,
    ) -> "Run":
        """Read a file that `save` wrote. The run evaluates and trains on as the saved one would.

        Parameters
        ----------
        path
            The file.
        learner, belief, learners
            A file holds no code. So if the run used a class or a layer of your own, give an
            instance with the same settings. A copy of it receives the saved state.

        Examples
        --------
        >>> import pathlib, tempfile, socf
        >>> run = socf.train(socf.setup_a(), "q", "bayes", episodes=3)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     run.save(pathlib.Path(folder, "run.npz"))
        ...     loaded = socf.Run.load(pathlib.Path(folder, "run.npz"))
        >>> bool((loaded.doc == run.doc).all())
        True
        """
        return Run(**load_run(path, learner, belief, learners))


def discounted_sum(rewards: np.ndarray, delta: float) -> np.ndarray:
    """Accumulate ``delta**episode * reward`` along the last axis."""
    weights = require_number("delta", delta, 0, 1) ** np.arange(rewards.shape[-1])
    return (rewards * weights).cumsum(axis=-1)
