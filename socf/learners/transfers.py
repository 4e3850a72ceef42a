"""The usual baseline of the literature on overlapping coalitions: transfers between tasks."""

from dataclasses import dataclass, replace

import numpy as np

from cgt import ocf

from ..model.task_game import PricedTask
from ..model.values import Option
from ..model.views import View
from ..search.actions import Action
from .base import Exploration
from .tabular import Planner


@dataclass(eq=False, kw_only=True)
class TransferPlanner(Planner):
    """Plans by `cgt.ocf.form`: types move members between tasks while the believed welfare rises.

    One type's transfer seldom lifts a task over its quota. So each task without a plan starts
    with a coalition of the members who are still free. The transfers go on whenever the belief
    changes or a planned coalition cannot be staffed. Agents propose and accept the plan.

    Parameters
    ----------
    greedy
        Start from the coalitions of the best believed share, one after another, as `Planner` would
        form them. Otherwise each task starts with random members, until they meet its quota.

    See Also
    --------
    Lookahead : Plans with prices and rollouts.

    Examples
    --------
    >>> import socf
    >>> run = socf.train(socf.setup_a(), socf.TransferPlanner(), "oracle", episodes=1)
    >>> bool(run.scores[0] > 0.6)
    True
    """

    greedy: bool = True

    def begin_episode(self, episode: int | None) -> Exploration:
        """Drop the last episode's plans."""
        self._plans: dict[int, np.ndarray] = {}  # tasks x types, for each row of `docs`
        return super().begin_episode(episode)

    def believe(self, docs: np.ndarray) -> None:
        """Mark the plans as out of date."""
        super().believe(docs)
        self._current: set[int] = set()

    def rank(self, view: View, n: int, task: int | None = None) -> list[Option]:
        """Return the planned coalitions that hold the agent's type, by their share."""
        plan = self._plan(view)
        actions = [Action(tuple(plan[t].tolist()), int(t)) for t in view.tasks(task)]
        shares = {action: self.share(view, action) for action in filter(view.allows, actions)}
        return [Option(a, shares[a], shares[a]) for a in sorted(shares, key=lambda a: -shares[a])][
            :n
        ]

    def _plan(self, view: View) -> np.ndarray:
        row, problem = self.row(view), self.problem
        old = self._plans.get(row, np.zeros((problem.n_tasks, problem.n_types), int))
        old = old * view.open[:, None]
        plan = old * (old <= view.available).all(axis=1, keepdims=True)
        plan *= (plan.cumsum(axis=0) <= view.remaining).all(axis=1, keepdims=True)
        if row in self._plans and row in self._current and np.array_equal(plan, old):
            return plan
        tasks = view.tasks()
        (self._fill_greedily if self.greedy else self._fill_at_random)(plan, view)
        priced: tuple[PricedTask, ...] = problem.ocf_game(self.docs[row]).tasks  # type: ignore[assignment]
        left = [replace(priced[task], headcount=view.available) for task in tasks]
        game = ocf.one_off_task_game(view.remaining, left)
        outcome = ocf.form(game, start=plan[tasks], seed=self.rng).outcome
        self._plans[row] = plan = np.zeros_like(plan)
        plan[tasks[list(outcome.tasks or ())]] = outcome.contributions
        self._current.add(row)
        return plan

    def _fill_greedily(self, plan: np.ndarray, view: View) -> None:
        while True:
            free = np.minimum(view.remaining - plan.sum(axis=0), view.available)
            left = view._replace(open=view.open & ~plan.any(axis=1), available=free)
            views = (left._replace(kind=kind) for kind in np.flatnonzero(free).tolist())
            options = [option for own in views for option in self.values(view).best(own, 1)]
            best = max(options, key=lambda option: option.share, default=None)
            if best is None or best.share <= 0:
                return
            plan[best.action.task] = best.action.counts

    def _fill_at_random(self, plan: np.ndarray, view: View) -> None:
        problem = self.problem
        for task in self.rng.permutation(np.flatnonzero(view.open & ~plan.any(axis=1))):
            free = np.minimum(view.remaining - plan.sum(axis=0), view.available)
            members = self.rng.permutation(np.repeat(np.arange(problem.n_types), free))
            needed = problem.contributions[members].cumsum().searchsorted(problem.quotas[task]) + 1
            size = min(max(needed, 2), problem.max_size)
            plan[task] = np.bincount(members[:size], minlength=problem.n_types)
