"""The thesis's DQN: one output for every action."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from cgt import TooLargeError

from .. import neural
from ..model.component import State
from ..model.problem import PRIOR_DOC, Problem
from ..model.values import Option
from ..model.views import Attempt, View
from ..neural import nn, torch
from ..search.actions import Action
from .replay import DeepLearner

MAX_HEAD = 2**25


@dataclass(eq=False, kw_only=True)
class FlatDQN(DeepLearner):
    """Deep Q-learning as the thesis writes it, knowing nothing of the reward's form.

    The network reads the agent's type and capacity, the open tasks and the believed DoC, and has
    one output for each action. A last layer of more than 2**25 weights is refused: that
    admits setup A, but not setup B. The settings of `DeepLearner` apply.

    Parameters
    ----------
    history
        Also read how often the agent has worked on each task, and with each type, this episode.

    See Also
    --------
    SparseDQN : The same network for any number of actions.
    DQN : Uses the formula of the reward, and never lists the actions.

    References
    ----------
    :cite:t:`Mnih2015`.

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
        super().start(problem, rng, informed)
        self._build()

    def transfer(self, problem: Problem) -> None:
        """Keep the network, unless its outputs no longer match the actions."""
        resized = (problem.n_tasks, problem.max_size) != (
            self.problem.n_tasks,
            self.problem.max_size,
        )
        super().transfer(problem)
        if resized:
            self._build()

    def _build(self) -> None:
        problem = self.problem
        if not self.fits(problem):
            raise TooLargeError(
                f"A flat head for {problem.n_actions:,} actions, with width {self.width} and batch "
                f"{self.batch}, is too large: the limit is {MAX_HEAD:,} weights. "
                'Use learner="sparse-dqn", which stores only the outputs that it has trained.'
            )
        firsts = range(0, problem.n_actions, problem.n_tasks)
        self._counts = np.array([problem.action(number).counts for number in firsts]).T.copy()
        self._outputs = np.zeros((problem.n_actions, self.batch), np.float32)
        self._start_network(problem.n_actions)

    def _start_network(self, outputs: int) -> None:
        extent = self.problem.n_types + self.problem.n_tasks
        inputs = extent * (1 + self.history) + 1 + self.problem.n_terms
        with neural.building(self.rng):
            layers = nn.Linear(inputs, self.width), nn.ReLU()
            self.adopt(nn.Sequential(*layers, nn.Linear(self.width, outputs)))
        self._arrays: list[np.ndarray] = []  # views of the weights, which follow training
        self._target_inner: list[np.ndarray] = []  # these two are read at each `sync`
        self._target_head = np.empty(0)

    def __getstate__(self) -> dict[str, object]:
        # A copy must view its own weights.
        return {name: [] if name == "_arrays" else value for name, value in vars(self).items()}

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

    def _q_values(self, view: View, actions: slice | np.ndarray) -> np.ndarray:
        """Return some of the outputs."""
        self._arrays = self._arrays or list(neural.weights_of(self.network).values())
        inner, inner_bias, head, head_bias = self._arrays
        hidden = np.maximum(inner @ self.encode(view) + inner_bias, 0)
        return head[actions] @ hidden + head_bias[actions]

    def rank(self, view: View, n: int, task: int | None = None) -> list[Option]:
        """Rank the legal actions by their outputs."""
        tasks = view.tasks(task)
        staffed = (self._counts <= view.available[:, None]).all(axis=0)
        coalitions = np.flatnonzero(staffed & (self._counts[view.kind] > 0))
        if not (len(tasks) and len(coalitions)):
            return []
        if task is None:
            grid = self._q_values(view, slice(None)).reshape(-1, self.problem.n_tasks)
            values = grid.take(tasks, axis=1).take(coalitions, axis=0).ravel()
        else:
            values = self._q_values(view, slice(task, None, self.problem.n_tasks))[coalitions]
        best = np.argpartition(-values, min(n, len(values)) - 1)[:n]
        options = []
        for index in best[np.argsort(-values[best])].tolist():
            row, column = divmod(index, len(tasks))
            action = Action(tuple(self._counts[:, coalitions[row]].tolist()), int(tasks[column]))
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

    def sync(self) -> None:
        """Copy the network."""
        super().sync()
        self._read_target()

    def restore_training(self, state: State) -> None:
        """Take back the target network and the rest."""
        super().restore_training(state)
        self._read_target()

    def _read_target(self) -> None:
        """Fold the head's bias, and a ban on coalitions without one's own type, into one matrix."""
        *self._target_inner, head, bias = neural.weights_of(self.target).values()
        bans = ~self._output_types() * np.float32(-1e30)
        self._target_head = np.column_stack([head[: len(bans)], bias[: len(bans)], bans])

    def _output_types(self) -> np.ndarray:
        """Return outputs x types: whether the output's coalition holds the type."""
        return np.repeat(self._counts.T > 0, self.problem.n_tasks, axis=0)

    def _best_by_task(self, hidden: np.ndarray) -> np.ndarray:
        """Return transitions x tasks: the target network's largest output."""
        np.matmul(self._target_head, hidden.T, out=self._outputs)
        return self._outputs.reshape(-1, self.problem.n_tasks, len(hidden)).max(axis=0).T

    def errors(self, batch: State) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the Q-values of the actions taken, and their one-step targets."""
        after, (weights, bias) = batch["next_state"], self._target_inner
        own_type = after[:, : self.problem.n_types]
        parts = np.maximum(after @ weights.T + bias, 0), np.ones((len(after), 1)), own_type
        future = self._best_by_task(np.hstack(parts, dtype=np.float32))
        targets = self.targets(batch, future, future)

        inner, _, head = self.network.children()
        hidden = inner(torch.from_numpy(batch["state"])).relu()
        actions = torch.from_numpy(batch["action"])
        return (head.weight[actions] * hidden).sum(-1) + head.bias[actions], targets
