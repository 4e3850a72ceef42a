"""The thesis's DQN: one output for every action."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from cgt import TooLargeError

from .. import neural
from ..actions import Action
from ..component import State
from ..neural import nn, torch
from ..problem import PRIOR_DOC, Problem
from ..rules import Attempt, View
from ..search import Option
from .replay import DeepLearner

MAX_HEAD = 2**25


@dataclass(eq=False, kw_only=True)
class FlatDQN(DeepLearner):
    """Deep Q-learning as the thesis writes it, knowing nothing of the reward's form.

    The network reads the agent's type and capacity, the open tasks and the believed DoC. A head of
    more than 2**25 weights is refused: that admits setup A, but not setup B. The settings of
    `DeepLearner` apply.

    Parameters
    ----------
    history
        Also read how often the agent has worked on each task, and with each type, this episode.

    Examples
    --------
    >>> import socf
    >>> socf.FlatDQN().fits(socf.setup_a().problem), socf.FlatDQN().fits(socf.setup_b().problem)
    (True, False)
    """

    history: bool = False

    def fits(self, problem: Problem) -> bool:
        """Tell whether the network's head, and a batch of its outputs, are small enough."""
        return problem.n_actions * max(self.width, self.batch // 2) <= MAX_HEAD

    def start(self, problem: Problem, rng: np.random.Generator, informed: bool = True) -> None:
        """Start a random network."""
        if not self.fits(problem):
            raise TooLargeError(
                f"A flat head for {problem.n_actions:,} actions, with width {self.width} and batch "
                f"{self.batch}, is too large: the limit is {MAX_HEAD:,} weights. "
                'Use learner="dqn", which never lists the actions.'
            )
        super().start(problem, rng, informed)
        firsts = range(0, problem.n_actions, problem.n_tasks)
        self._coalitions = np.array([problem.action(number).counts for number in firsts])
        self._with_type = np.ascontiguousarray(self._coalitions.T > 0)
        extent = problem.n_types + problem.n_tasks
        inputs = extent * (1 + self.history) + 1 + problem.n_terms
        with neural.isolated(rng):
            layers = nn.Linear(inputs, self.width), nn.ReLU()
            self.adopt(nn.Sequential(*layers, nn.Linear(self.width, problem.n_actions)))

    def encode(self, view: View) -> np.ndarray:
        """Add the belief, and the history if it is wanted, to the state."""
        parts = [super().encode(view), self.docs[self.row(view)] - PRIOR_DOC]
        if self.history:
            tasks, partners = np.zeros(self.problem.n_tasks), np.zeros(self.problem.n_types)
            for action in view.formed:
                tasks[action.task] += 1
                partners += np.divide(action.counts, action.size)
            parts += [tasks, partners]
        return np.concatenate(parts, dtype=np.float32)

    def situation(self, view: View) -> Hashable:
        """Tell agents apart by what the network reads."""
        return view.kind, view.capacity, view.formed if self.history else ()

    def _q_values(self, view: View, tasks: slice) -> np.ndarray:
        """Return the Q-values of the actions whose numbers are in the slice."""
        inner, _, head = self.network.children()
        with torch.no_grad():
            hidden = inner(torch.from_numpy(self.encode(view))).relu()
            return torch.addmv(head.bias[tasks], head.weight[tasks], hidden).numpy()

    def rank(self, view: View, n: int, task: int | None = None) -> list[Option]:
        """Rank the legal actions by their outputs."""
        tasks = view.tasks(task)
        staffed = self._with_type[view.kind] & (self._coalitions <= view.available).all(axis=1)
        coalitions = staffed.nonzero()[0]
        if task is None:
            values = self._q_values(view, slice(None)).reshape(len(staffed), -1)
            values = values[coalitions][:, tasks].ravel()
        else:
            values = self._q_values(view, slice(task, None, self.problem.n_tasks))[coalitions]
        if not (len(tasks) and len(coalitions)):
            return []
        best = np.argpartition(-values, min(n, len(values)) - 1)[:n]
        options = []
        for index in best[np.argsort(-values[best])].tolist():
            row, column = divmod(index, len(tasks))
            action = Action(tuple(self._coalitions[coalitions[row]].tolist()), int(tasks[column]))
            value = float(values[index]) * self.reward_scale
            options.append(Option(action, value, value))
        return options

    def share(self, view: View, action: Action) -> float:
        """Return the Q-value."""
        number = self.problem.action_number(action)
        return float(self._q_values(view, slice(number, number + 1))[0]) * self.reward_scale

    def describe(self, attempt: Attempt) -> State:
        """Return the action's number."""
        return {"action": np.array(self.problem.action_number(attempt.action))}

    def errors(self, batch: State) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the Q-values of the actions taken, and their one-step targets."""
        after = torch.from_numpy(batch["next_state"])
        with torch.no_grad():
            future = self.target(after).numpy()
            choice = self.network(after).numpy() if self.double else future
        legal = self._with_type[batch["kind"], :, None] & batch["next_tasks"][:, None]
        targets = self.targets(batch, choice, future, legal.reshape(len(future), -1))

        inner, _, head = self.network.children()
        hidden = inner(torch.from_numpy(batch["state"])).relu()
        actions = torch.from_numpy(batch["action"])
        return (head.weight[actions] * hidden).sum(-1) + head.bias[actions], targets
