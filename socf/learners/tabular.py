"""The learners that need no network: random play, the planner, and two kinds of Q-learning."""

from collections.abc import Hashable
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from cgt import GameError
from cgt.base import require_choice, require_number

from ..model.component import State
from ..model.problem import Problem
from ..model.values import ActionTable, ActionValues, Option, with_untried
from ..model.views import Attempt, View
from ..search.actions import Action
from .base import Learner


@dataclass(eq=False, kw_only=True)
class RandomLearner(Learner):
    """Proposes uniformly among the legal actions, and accepts everything.

    Examples
    --------
    >>> import socf
    >>> bool(socf.train(socf.setup_a(), "random", "none", episodes=1).scores[0] < 0)
    True
    """

    def __post_init__(self) -> None:
        if (self.decay, self.least_exploration) != (Learner.decay, Learner.least_exploration):
            raise GameError("RandomLearner always explores. Leave out decay and least_exploration.")

    def begin_episode(self, episode: int | None) -> float:
        """Explore always."""
        return 1.0

    def rank(self, view: View, n: int, task: int | None = None) -> list[Option]:
        """Prefer nothing."""
        return []

    def share(self, view: View, action: Action) -> float:
        """Expect nothing."""
        return 0.0


@dataclass(eq=False, kw_only=True)
class ValuingLearner(Learner):
    """A learner that is given the reward's form, and values every action by its belief."""

    def start(self, problem: Problem, rng: np.random.Generator, informed: bool = True) -> None:
        """Start without tables: their number depends on the belief."""
        super().start(problem, rng, informed)
        self._values: list[ActionValues] = []

    def believe(self, docs: np.ndarray) -> None:
        """Value the actions by the new belief."""
        super().believe(docs)
        self.reweigh(*self.problem.weights(docs))

    def transfer(self, problem: Problem) -> None:
        """Drop the old problem's tables. A call of `believe` follows."""
        super().transfer(problem)
        self._values = []

    def reweigh(self, met: np.ndarray, failed: np.ndarray) -> None:
        """Value the actions by these weights, which have a row for each row of `docs`."""
        if len(self._values) != len(met):
            self._values = [ActionValues(self.problem, *w) for w in zip(met, failed, strict=True)]
        for values, *weights in zip(self._values, met, failed, strict=True):
            values.reweigh(*weights)

    def values(self, view: View) -> ActionValues:
        """Return the values that an agent believes in."""
        return self._values[self.row(view)]

    def rank(self, view: View, n: int, task: int | None = None) -> list[Option]:
        """Rank by the believed share."""
        return self.values(view).best(view, n, task)

    def share(self, view: View, action: Action) -> float:
        """Return the believed share."""
        return self.values(view).share(action)

    def situation(self, view: View) -> Hashable:
        """Treat all the agents of a type alike."""
        return view.kind


@dataclass(eq=False, kw_only=True)
class Planner(ValuingLearner):
    """Takes the action with the best believed share. By default it does not explore.

    Examples
    --------
    >>> import socf
    >>> run = socf.train(socf.setup_a(), socf.Planner(), "oracle", episodes=3)
    >>> bool(run.scores.min() > 0.5)
    True
    """

    decay: float = 0.0
    least_exploration: float = 0.0


@dataclass(eq=False, kw_only=True)
class QLearner(ValuingLearner):
    """Values an action at its believed share, plus a correction learned from trying it.

    After a coalition forms, that action's correction, or residual, grows by
    ``alpha * (share received - share expected)``. All the agents share the residuals.

    See Also
    --------
    FlatQ : Ordinary tabular Q-learning.

    References
    ----------
    On this kind of update, see :cite:t:`SuttonBarto2018`.

    Examples
    --------
    >>> import socf
    >>> run = socf.train(socf.setup_a(), socf.QLearner(alpha=0.5), "none", episodes=20)
    >>> bool(run.scores[-1] > run.scores[0])
    True
    """

    alpha: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        self.alpha = require_number("alpha", self.alpha, 0, 1)

    def start(self, problem: Problem, rng: np.random.Generator, informed: bool = True) -> None:
        """Start with no residuals."""
        super().start(problem, rng, informed)
        self.residuals = ActionTable(problem)

    def transfer(self, problem: Problem) -> None:
        """Keep the residuals only if the tasks are the same."""
        if not problem.has_tasks_of(self.problem):
            self.residuals = ActionTable(problem)
        super().transfer(problem)

    def rank(self, view: View, n: int, task: int | None = None) -> list[Option]:
        """Rank by the corrected share."""
        return self.values(view).best(view, n, task, table=self.residuals)

    def share(self, view: View, action: Action) -> float:
        """Return the corrected share."""
        return super().share(view, action) + self.residuals.get(action)

    def learn(self, attempt: Attempt) -> None:
        """Move the action's residual towards the surprise."""
        action = attempt.action
        surprise = fmean(attempt.shares) - self.share(attempt.before[0], action)
        self.residuals[action] = self.residuals.get(action) + self.alpha * surprise

    def state(self) -> State:
        """Return the residuals."""
        return {"numbers": self.residuals.numbers, "values": self.residuals.values}

    def restore(self, state: State) -> None:
        """Take back the residuals."""
        for number, value in zip(state["numbers"], state["values"], strict=True):
            self.residuals[self.problem.action(number)] = value


@dataclass(eq=False, kw_only=True)
class FlatQ(ValuingLearner):
    """The thesis's Q-learning (its eq. 5.5), on a sparse table of states and actions.

    The state is the agent's type and capacity.

    Parameters
    ----------
    alpha, gamma
        The learning rate and the discount.
    history
        Add the coalitions that the agent has joined in this episode to the state.
    initial
        The value of an action that has not been tried in a state. ``"belief"`` is its believed
        share, which tells the learner the form of the reward. With a number, the learner knows
        only the rewards that it has received, and ties are broken at random. ``belief="none"``
        turns ``"belief"`` into 0.

    References
    ----------
    :cite:t:`WatkinsDayan1992`.

    Examples
    --------
    >>> import socf
    >>> run = socf.train(socf.setup_a(), socf.FlatQ(history=True), "none", episodes=2)
    >>> bool(run.scores[0] < 0)
    True
    """

    alpha: float = 0.3
    gamma: float = 0.9
    history: bool = False
    initial: float | str = "belief"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.alpha = require_number("alpha", self.alpha, 0, 1)
        self.gamma = require_number("gamma", self.gamma, 0, 1)
        if isinstance(self.initial, str):
            require_choice("initial, unless a number,", self.initial, ["belief"])
        else:
            self.initial = require_number("initial", self.initial)

    def start(self, problem: Problem, rng: np.random.Generator, informed: bool = True) -> None:
        """Start with an empty table."""
        super().start(problem, rng, informed)
        self.tables: dict[str, ActionTable] = {}
        self._empty = ActionTable(problem)
        # The value of every untried action, or None where the belief gives it.
        self._untried = (
            (None if informed else 0.0) if isinstance(self.initial, str) else self.initial
        )

    def transfer(self, problem: Problem) -> None:
        """Keep the table only if the tasks are the same."""
        if not problem.has_tasks_of(self.problem):
            self.tables, self._empty = {}, ActionTable(problem)
        super().transfer(problem)

    def situation(self, view: View) -> str:
        """Name the agent's state."""
        joined = sorted(map(self.problem.action_number, view.formed)) if self.history else []
        return " ".join(map(str, [view.kind, view.capacity, *joined]))

    def rank(self, view: View, n: int, task: int | None = None) -> list[Option]:
        """Rank by the Q-value."""
        table = self.tables.get(self.situation(view), self._empty)
        untried = self._untried
        options = self.values(view).best(
            view, n, task, table=table, table_replaces=True, table_only=untried is not None
        )
        if untried is None:
            return options
        return with_untried(options, untried, table, self.problem, view, n, task, self.rng)

    def share(self, view: View, action: Action) -> float:
        """Return the Q-value."""
        untried = super().share(view, action) if self._untried is None else self._untried
        return self.tables.get(self.situation(view), self._empty).get(action, untried)

    def learn(self, attempt: Attempt) -> None:
        """Apply eq. 5.5 once for each state among the members."""
        steps = zip(attempt.before, attempt.after, attempt.shares, strict=True)
        for state, (before, after, share) in {self.situation(s[0]): s for s in steps}.items():
            old = self.share(before, attempt.action)
            target = share + self.gamma * self._future(after)
            if state not in self.tables:
                self.tables[state] = ActionTable(self.problem)
            self.tables[state][attempt.action] = old + self.alpha * (target - old)

    def _future(self, view: View) -> float:
        best = self.rank(view, 1) if view.can_act() else []
        return max(best[0].value, 0.0) if best else 0.0  # passing earns 0

    def state(self) -> State:
        """Return the table, one entry per row."""
        tables = [self._empty, *self.tables.values()]
        return {
            "states": np.repeat(["", *self.tables], [len(table.numbers) for table in tables]),
            "numbers": np.concatenate([table.numbers for table in tables]),
            "values": np.concatenate([table.values for table in tables]),
        }

    def restore(self, state: State) -> None:
        """Take back the table."""
        names = state["states"].tolist()
        self.tables = {name: ActionTable(self.problem) for name in dict.fromkeys(names)}
        for name, number, value in zip(names, state["numbers"], state["values"], strict=True):
            self.tables[name][self.problem.action(number)] = value
