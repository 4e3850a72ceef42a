"""What an agent sees when it decides, and what it sees of a coalition that has formed."""

from operator import le
from typing import Any, NamedTuple

import numpy as np

from ..search.actions import Action


class View(NamedTuple):
    """What one agent sees when it proposes or responds. The arrays are read-only snapshots.

    Attributes
    ----------
    kind, capacity : int
        Its type, and how many more coalitions it can join.
    formed : tuple of Action
        The coalitions that it has joined in this episode.
    open : ndarray
        For each task, whether it is still to be done.
    available, remaining : ndarray
        For each type, its agents that have capacity, and their total capacity.
    agent : int
        Its number in the scenario.
    """

    kind: int
    capacity: int
    formed: tuple[Action, ...]
    open: np.ndarray
    available: np.ndarray
    remaining: np.ndarray
    agent: int = -1

    def allows(self, action: Action) -> bool:
        """Tell whether the task is open, this agent's type is in, and the members are available."""
        return bool(
            self.open[action.task]
            and action.counts[self.kind]
            and all(map(le, action.counts, self.available.tolist()))
        )

    def can_act(self) -> bool:
        """Tell whether this agent has a legal action."""
        return bool(self.capacity and self.open.any() and self.available.sum() >= 2)

    def tasks(self, task: int | None = None) -> np.ndarray:
        """Return the open tasks, or `task` alone if it is given and open."""
        if task is None:
            return self.open.nonzero()[0]
        return np.array([task] if self.open[task] else [], np.int64)


class Attempt(NamedTuple):
    """A formed coalition and what came of it: all that learners and beliefs learn from.

    Attributes
    ----------
    action : Action
        The accepted proposal.
    members : tuple of int
        The agents, proposer first.
    met : bool
        Whether the quota was met.
    features : ndarray
        The task's reward for each term inside the coalition, and 0 for the others.
    output, reward : float
        The output ``features @ true DoC + noise``, and the total that the members divide.
    before, after : tuple of View
        What each member saw before and after the coalition formed.
    shares : tuple of float
        What each member received.
    """

    action: Action
    members: tuple[int, ...]
    met: bool
    features: np.ndarray
    output: float
    reward: float
    before: tuple[View, ...]
    after: tuple[View, ...]
    shares: tuple[float, ...]

    @property
    def share(self) -> float:
        """The reward divided equally. This is what each member receives, unless `split` is set."""
        return self.reward / self.action.size

    def of_type(self, kind: int) -> "Attempt":
        """Return the attempt with only those members, views and shares that belong to one type."""
        own = [place for place, view in enumerate(self.before) if view.kind == kind]
        parts: dict[str, Any] = {
            name: tuple(getattr(self, name)[place] for place in own)
            for name in ("members", "before", "after", "shares")
        }
        return self._replace(**parts)


class Job(NamedTuple):
    """The record of a formed coalition. Unlike an `Attempt`, it is not shown to the agents.

    Attributes
    ----------
    task, members, met
        As in `Attempt`.
    paid : tuple of float
        What each member received.
    worth, shares
        The total and each member's part, without noise and by the true DoC.
    """

    task: int
    members: tuple[int, ...]
    met: bool
    paid: tuple[float, ...]
    worth: float
    shares: tuple[float, ...]
