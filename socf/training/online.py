"""Assigning real tasks, and learning from the rewards that were observed."""

import copy
import json
import os
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from cgt import GameError, Result, replace_atomically
from cgt.base import Format, Seed, random_generator, read_only, require_count, require_number

from ..beliefs.base import Belief, Oracle
from ..beliefs.hidden import HiddenTypes
from ..beliefs.private import PrivateBeliefs
from ..learners.base import Learner
from ..model.problem import Problem
from ..model.protocol import Protocol
from ..model.scenario import Scenario, require_alike
from ..model.views import Attempt, Job, View
from ..search.actions import Action
from . import registry, session, storage
from .session import torch_prepared

if TYPE_CHECKING:
    import pandas as pd

_FORMAT = Format("socf.online-run", 1)
_DRAWS = 20  # of the belief, until one shows a task that pays


class _Entry(NamedTuple):
    """One observation. `day` counts the proposals and problems that observations have followed."""

    day: int
    problem: Problem
    task: int
    members: tuple[int, ...]
    reward: float


@dataclass(frozen=True, repr=False)
class Assignment(Result):
    """Who should do which task: what `OnlineRun.propose` returns.

    Attributes
    ----------
    teams
        The agents for each task. A task that is not expected to pay, or cannot be staffed, is
        left out.
    expected
        Each of those tasks' reward by the best estimate, which a trial may expect to be negative.
    """

    teams: dict[Hashable, tuple[Hashable, ...]]
    expected: dict[Hashable, float]

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each task."""
        import pandas as pd

        rows = [(task, team, self.expected[task]) for task, team in self.teams.items()]
        return pd.DataFrame(rows, columns=["task", "members", "expected"]).set_index("task")


class OnlineRun:
    """Proposes teams for your tasks, and learns from your rewards. It needs no true DoC.

    The run is its log of observations, from which the belief is rebuilt. A call that raises an
    error leaves the run as it was.

    Parameters
    ----------
    problem
        A `Problem`: the agents and the tasks. Its `noise` says how far to trust one reward.
        Nobody bargains here, so its `proposal_limit` plays no part.
    learner
        One that plans from the belief alone: ``"lookahead"``, ``"planner"``, ``"form"``, or a
        `Learner` without a `learn` method.
    belief
        As in `train`, but not an oracle.
    seed
        The source of all randomness.

    See Also
    --------
    train : Plays against a simulated truth.

    Examples
    --------
    >>> import socf
    >>> problem = socf.Problem(
    ...     types=[0, 1], resources=[1, 1], contributions=[1, 1], quotas=[2], pair_rewards=[[10]],
    ...     noise=0.1, agent_names=["Ada", "Ben"], task_names=["barn"],
    ... )
    >>> online = socf.OnlineRun(problem)
    >>> online.propose().teams
    {'barn': ('Ada', 'Ben')}
    >>> online.observe("barn", 8.0)
    >>> round(online.propose().expected["barn"], 1)
    8.0
    """

    def __init__(
        self,
        problem: Problem,
        learner: str | Learner = "lookahead",
        belief: str | Belief = "thompson",
        *,
        seed: Seed = 0,
    ) -> None:
        self._problem = _checked(problem)
        self._learner = registry.build(learner, Learner)  # type: ignore[type-abstract]
        self._untrained = registry.build(belief, Belief)
        if type(self._learner).learn is not Learner.learn:
            raise GameError(
                f"{type(self._learner).__name__} learns from whole episodes, and an online run "
                'learns only the belief. Use learner="lookahead" or "planner".'
            )
        if isinstance(self._untrained, Oracle | HiddenTypes | PrivateBeliefs):
            raise GameError(
                "An online run knows the types, does not know the DoC, and has one belief for "
                'everybody. Use a plain belief, such as "thompson".'
            )
        self._entropy = int(random_generator(seed).integers(2**63))
        self._teams: dict[Hashable, tuple[Hashable, ...]] = {}
        self._day = 0
        self._replay([])

    @property
    def problem(self) -> Problem:
        """The latest agents and tasks."""
        return self._problem

    @property
    def doc(self) -> np.ndarray:
        """The best estimate of the DoC, types x types with a zero diagonal."""
        return self._problem.matrix(self._belief.doc)

    def propose(self, problem: Problem | None = None, *, explore: bool = True) -> Assignment:
        """Return today's assignment. It changes only when the problem or the observations do.

        Parameters
        ----------
        problem
            Today's agents and tasks, by default the latest. The types must stay the same.
        explore
            Plan by a draw from the belief, so that uncertain pairs are tried. With False, plan by
            the best estimate.
        """
        problem = self._following(problem)
        belief, rng = copy.deepcopy(self._belief), self._rng(len(self._log), 1)
        belief.reseed(rng.spawn(1)[0])
        jobs: list[Job] = []
        with torch_prepared():
            belief.transfer(problem)
            for _ in range(_DRAWS if explore else 1):
                jobs = jobs or self._plan(problem, belief.draw() if explore else belief.doc, rng)
        teams, expected = {}, {}
        for job in sorted(job for job in jobs if job.met):
            task = problem.task_names[job.task]
            teams[task] = tuple(problem.agent_names[agent] for agent in sorted(job.members))
            expected[task] = problem.worth(_action(problem, job.task, job.members), belief.doc)
        self._problem, self._teams, self._day = problem, dict(teams), self._next_day()
        return Assignment(teams, expected)

    def _plan(self, problem: Problem, doc: np.ndarray, rng: np.random.Generator) -> list[Job]:
        """Play one episode of the world in which `doc` is true, where all accept."""
        arguments = problem.arguments()
        arguments["proposal_limit"] = problem.n_tasks  # one planner speaks for everybody
        world = Scenario(
            **arguments, true_doc=problem.matrix(doc), triple_doc=doc[problem.n_pairs :]
        )
        minds = copy.deepcopy(self._learner), Oracle()
        session.start(world, *minds, rng)
        playing = session.Session(world, *minds, Protocol(responders="always"), None, rng)
        return playing.play(world, 0).jobs

    def observe(
        self,
        task: Hashable,
        reward: float,
        *,
        members: Iterable[Hashable] | None = None,
        problem: Problem | None = None,
    ) -> None:
        """Record what a team earned in all.

        Parameters
        ----------
        task
            The task's name.
        reward
            The total, after the cost of coordination. In the model, a team that falls short of the
            quota loses its output. If yours earn nothing instead, leave them out.
        members
            The agents who did it, by default those whom `propose` last named for it.
        problem
            The agents and tasks of that day, for a log of earlier days. By default the latest.
        """
        problem = self._following(problem)
        if members is None:
            if problem is not self._problem or task not in self._teams:
                raise GameError(f"No team was proposed for {task!r}. Name one, as members=.")
            members = self._teams[task]
        if task not in problem.task_names:
            raise GameError(f"There is no task {task!r}. Name one of {problem.task_names!r:.200}.")
        continues = not self._log or self._log[-1].problem is problem
        day = self._day if continues else self._next_day()
        team = problem.agent_names.locate(members)
        self._add(_entry(day, problem, problem.task_names.position(task), team, reward))
        self._day = day

    def retract(self, task: Hashable | None = None) -> None:
        """Remove the latest observation, or the latest of one task, as if it was never made."""
        names = [entry.problem.task_names[entry.task] for entry in self._log]
        matches = [place for place, name in enumerate(names) if task is None or name == task]
        if not matches:
            raise GameError("There is no such observation. to_pandas() lists them all.")
        self._replay(self._log[: matches[-1]] + self._log[matches[-1] + 1 :])

    def _following(self, problem: Problem | None) -> Problem:
        if problem is not None:
            require_alike(self._problem, _checked(problem))
        return problem or self._problem

    def _next_day(self) -> int:
        return self._log[-1].day + 1 if self._log else 0

    def _rng(self, *step: int) -> np.random.Generator:
        """Return a generator for one step, so that a saved run needs no generator's state."""
        return np.random.default_rng([self._entropy, *step])

    def _replay(self, log: list[_Entry]) -> None:
        self._belief = copy.deepcopy(self._untrained)
        self._log: list[_Entry] = []
        self._belief.start(log[0].problem if log else self._problem, self._rng(0, 2))
        for entry in log:
            self._learn(entry)

    def _add(self, entry: _Entry) -> None:
        log = self._log
        try:
            if log:
                self._learn(entry)
            else:  # the belief starts on the first observation's problem
                self._replay([entry])
        except BaseException:
            self._replay(log)
            raise

    def _learn(self, entry: _Entry) -> None:
        belief = self._belief
        with torch_prepared():
            if not self._log or self._log[-1][:2] != entry[:2]:
                if self._log:
                    belief.end_episode()
                belief.transfer(entry.problem)
                belief.begin_episode()
            belief.observe(_attempt(entry))
            belief.update()
        self._log.append(entry)

    def to_pandas(self) -> "pd.DataFrame":
        """Return the observations."""
        import pandas as pd

        rows = [
            (day, p.task_names[task], tuple(p.agent_names[agent] for agent in members), reward)
            for day, p, task, members, reward in self._log
        ]
        return pd.DataFrame(rows, columns=["day", "task", "members", "reward"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run as JSON. A failed write leaves an earlier file as it was."""
        problems = dict.fromkeys([self._problem, *(entry.problem for entry in self._log)])
        places = {problem: place for place, problem in enumerate(problems)}
        record = _FORMAT.header() | {
            "learner": storage.describe(self._learner),
            "belief": storage.describe(self._untrained),
            "entropy": self._entropy,
            "day": self._day,
            "teams": list(self._teams.items()),
            "problems": [problem.arguments() for problem in problems],
            "observations": [(day, places[problem], *rest) for day, problem, *rest in self._log],
        }
        text = json.dumps(record, default=_plain)
        with replace_atomically(path) as temporary:
            temporary.write_text(text, encoding="utf-8")

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        learner: Learner | None = None,
        belief: Belief | None = None,
    ) -> Self:
        """Read a saved run, which goes on exactly as the original would.

        A file holds no code, so pass a `learner` or a `belief` of your own class again.
        """
        with storage.reading(path, "OnlineRun.save"):
            record = json.loads(Path(path).read_bytes())
            _FORMAT.version_of(record, path)
            problems = list(map(_problem, record["problems"]))
            learner = storage.rebuild(record["learner"], learner, Learner)
            run = cls(problems[0], learner, storage.rebuild(record["belief"], belief, Belief))
            run._entropy = require_count("entropy", record["entropy"], 0)
            run._day, run._teams = int(record["day"]), dict(storage.labels(record["teams"]))
            run._replay([_entry(d, problems[p], *rest) for d, p, *rest in record["observations"]])
        return run

    def __repr__(self) -> str:
        return f"<OnlineRun: {self._problem.n_types} types, {len(self._log)} observations>"


def _checked(problem: object) -> Problem:
    if not isinstance(problem, Problem):
        raise GameError(f"problem is {problem!r}. Give a socf.Problem, such as scenario.problem.")
    return problem


def _action(problem: Problem, task: int, members: Iterable[int]) -> Action:
    counts = np.bincount(problem.types[list(members)], minlength=problem.n_types)
    return Action(tuple(counts.tolist()), task)


def _entry(day: int, problem: Problem, task: int, members: list[int], reward: float) -> _Entry:
    if not problem.is_action(_action(problem, task, members)):
        raise GameError(f"A team has 2 to {problem.max_size} members. For more, raise max_size.")
    return _Entry(day, problem, task, tuple(members), require_number("reward", reward, -1e15, 1e15))


def _attempt(entry: _Entry) -> Attempt:
    """Tell an observation as beliefs expect it."""
    _, problem, task, members, reward = entry
    action = _action(problem, task, members)
    features, met = read_only(problem.features(action)), problem.meets_quota(action)
    output = reward + problem.coordination_cost * features.sum() if met else -reward
    common = (), np.ones(problem.n_tasks, bool), problem.headcount, problem.endowments
    views = tuple(View(problem.types[a], problem.capacities[a], *common, a) for a in members)
    shares = (reward / len(members),) * len(members)
    return Attempt(action, members, met, features, output, reward, views, views, shares)


def _plain(value: object) -> object:
    if not isinstance(value, np.ndarray | np.generic):
        raise GameError(f"The name {value!r} cannot be saved. Use text, numbers or tuples.")
    return value.tolist()


def _problem(stored: dict[str, Any]) -> Problem:
    arguments = {name: storage.labels(value) for name, value in stored.items()}
    arguments["triples"] = np.reshape(arguments["triples"], (-1, 3))
    return Problem(**arguments)
