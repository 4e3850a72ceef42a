"""The thesis's DQN for millions of actions: only the outputs that have been trained are stored."""

from dataclasses import dataclass

import numpy as np

from ..model.component import State
from ..model.problem import Problem
from ..model.values import Option, with_untried
from ..model.views import Attempt, View
from ..neural import nn, torch
from ..search.actions import Action
from .flat_dqn import FlatDQN

_GROWTH = 128  # rows added to the last layer at a time


@dataclass(eq=False, kw_only=True)
class SparseDQN(FlatDQN):
    """`FlatDQN` with a last layer that starts at zero, which lets it take any number of actions.

    An output gets a gradient only when its action is taken. Until then its weights stay zero, under
    Adam too, and need not be stored. So this is exactly the dense network with that start. Every
    untried action is worth 0, and ties among them are broken at random.

    Examples
    --------
    >>> import socf
    >>> run = socf.train(socf.setup_b(), socf.SparseDQN(), "frozen", episodes=1)
    >>> len(run.learner.tried) < 1000 < run.scenario.n_actions
    True
    """

    def fits(self, problem: Problem) -> bool:
        """Tell that every problem fits."""
        return True

    def _build(self) -> None:
        self.tried: dict[Action, int] = {}  # each action's row in the last layer
        self._listed = np.empty((0, 1 + self.problem.n_types), np.int64)  # task, and counts
        self._start_network(_GROWTH)
        for network in (self.network, self.target):
            for weights in network[-1].parameters():
                nn.init.zeros_(weights)

    def _row(self, action: Action) -> int:
        """Return an action's row in the last layer, making room for it if it is new."""
        if action not in self.tried:
            if len(self.tried) == len(self.network[-1].bias):
                self._grow()
            self.tried[action] = len(self.tried)
            self._listed = np.vstack([self._listed, [action.task, *action.counts]])
        return self.tried[action]

    def _grow(self) -> None:
        for network in (self.network, self.target):
            for weights in network[-1].parameters():
                more = weights.new_zeros(_GROWTH, *weights.shape[1:])
                weights.data = torch.cat([weights.data, more])
        self.optimiser.grow()
        self._arrays = []

    def rank(self, view: View, n: int, task: int | None = None) -> list[Option]:
        """Rank the legal actions that were tried by their outputs, and some untried ones at 0."""
        tasks, counts = self._listed[:, 0], self._listed[:, 1:]
        wanted = view.open[tasks] if task is None else view.open[task] & (tasks == task)
        rows = np.flatnonzero(wanted & (counts[:, view.kind] > 0))
        rows = rows[(counts[rows] <= view.available).all(axis=1)]
        values = self._q_values(view, rows) * self.reward_scale
        options = []
        for place in np.argsort(-values, kind="stable")[:n]:
            action = Action(tuple(counts[rows[place]].tolist()), int(tasks[rows[place]]))
            options.append(Option(action, float(values[place]), float(values[place])))
        return with_untried(options, 0.0, self.tried, self.problem, view, n, task, self.rng)

    def share(self, view: View, action: Action) -> float:
        """Return the Q-value."""
        rows = [self.tried[action]] if action in self.tried else []
        return float(self._q_values(view, np.array(rows, int)).sum()) * self.reward_scale

    def describe(self, attempt: Attempt) -> State:
        """Return the action's row."""
        return {"action": np.array(self._row(attempt.action))}

    def _output_types(self) -> np.ndarray:
        return self._listed[:, 1:] > 0

    def _best_by_task(self, hidden: np.ndarray) -> np.ndarray:
        # Starting from 0 covers the untried actions, and those first tried since the last copy.
        best = np.zeros((self.problem.n_tasks, len(hidden)), np.float32)
        outputs = self._target_head @ hidden.T
        tasks = self._listed[: len(outputs), 0]
        for task in np.unique(tasks):
            best[task] = outputs[tasks == task].max(axis=0, initial=0)
        return best.T

    def state(self) -> State:
        """Also return the actions that were tried."""
        return super().state() | {"tried": self._listed}

    def restore(self, state: State) -> None:
        """Make room for the actions that were tried, and take back the rest."""
        for task, *counts in state["tried"].tolist():
            self._row(Action(tuple(counts), task))
        super().restore(state)
