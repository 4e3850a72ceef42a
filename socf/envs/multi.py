"""The PettingZoo environment."""

from collections.abc import Hashable, Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from cgt import GameError
from cgt.base import random_generator, read_only

from ..extras import needs_rl
from ..model.episode import Episode
from ..model.protocol import Protocol, settled
from ..model.scenario import Scenario, Scenarios
from ..model.split import Split
from ..search.actions import Action
from .observations import LARGEST, joined, public_parts, slices
from .shared import RENDER_MODES, Schedule, checked_render_mode, rendered, require_playable

with needs_rl("socf.pettingzoo_env"):
    from gymnasium import spaces
    from pettingzoo import AECEnv


class BargainingEnv(AECEnv):
    """The environment that `pettingzoo_env` describes. `episode` is the `Episode` in progress."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "socf_v0",
        "render_modes": RENDER_MODES,
        "is_parallelizable": False,
    }
    _task: int  # the proposal on the table; -1 until a task is picked
    _counts: np.ndarray
    _responders: list[int]
    _state_is_of: tuple[int, int] | None  # how many rounds and coalitions `_state` reflects

    def __init__(
        self,
        scenario: Scenarios,
        protocol: Protocol,
        observation: str | None,
        max_steps: int | None,
        render_mode: str | None,
    ) -> None:
        super().__init__()
        if protocol.responders is not None:
            raise GameError(
                "In this environment the caller answers every proposal. "
                "Give a Protocol without responders."
            )
        require_playable(protocol)
        self.protocol, self.render_mode = protocol, checked_render_mode(render_mode)
        self._schedule = Schedule(scenario, observation, max_steps)
        observer = self._schedule.observer
        self.scenario: Scenario = observer.model
        extent = self.scenario.n_tasks + self.scenario.n_types
        self.yes, self.no = extent, extent + 1
        self._idle_mask = read_only(np.zeros(extent + 2, np.int8))
        self._rng = np.random.default_rng()

        self.possible_agents: list[str] = []
        self._observation_spaces: dict[str, spaces.Box] = {}
        self._action_spaces: dict[str, spaces.Discrete] = {}
        self._enrol(getattr(scenario, "agent_names", self.scenario.agent_names))
        sample = Episode(self.scenario)  # only for the shapes
        self._clear_table(sample)
        own = observer.read(sample.problem, sample.view(0))
        self.observation_parts = slices(own | self._table())
        self._state_size = len(joined(public_parts(sample.problem, sample.view(0)) | self._table()))

    def _enrol(self, names: Iterable[Hashable]) -> list[str]:
        """Return the agents' names in this environment, and make spaces for any that are new."""
        agents, observer = [f"agent_{name}" for name in names], self._schedule.observer
        for agent in agents:
            if agent not in self._action_spaces:
                self.possible_agents.append(agent)
                size = observer.size + self.yes + 1
                self._observation_spaces[agent] = spaces.Box(0, observer.high, (size,))
                self._action_spaces[agent] = spaces.Discrete(self.no + 1)
        return agents

    def observation_space(self, agent: str) -> spaces.Box:
        """Return the agent's observation space."""
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        """Return the agent's action space."""
        return self._action_spaces[agent]

    @property
    def state_space(self) -> spaces.Box:
        """The space of `state`."""
        return spaces.Box(0, LARGEST, (self._state_size + 3 * len(self.possible_agents),))

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin an episode. ``options={"scenario": other}`` plays another scenario, this once."""
        if seed is not None:
            self._rng = random_generator(seed)
        self.scenario = self._schedule.advance(self._rng, seed is not None, options)
        self.episode = Episode(
            self.scenario, protocol=self.protocol, number=self._schedule.number, seed=self._rng
        )
        self._names = self._enrol(self.scenario.agent_names)
        self._numbers = {name: agent for agent, name in enumerate(self._names)}
        self.agents = list(self._names)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {name: {"action_mask": self._idle_mask} for name in self.agents}
        self._paid: list[str] = []
        self.agent_selection = self.agents[0]
        self._clear_table(self.episode)
        self._lay_out_state()
        self._select()

    def observe(self, agent: str) -> np.ndarray:
        """Return the agent's view, the proposal on the table, and whether it awaits answers."""
        self._require_reset()
        if agent not in self._numbers:
            raise GameError(f"{agent!r} is not in this episode. Choose from env.agents.")
        view = self.episode.view(self._numbers[agent])
        return joined(self._schedule.observer.read(self.scenario.problem, view) | self._table())

    def state(self) -> np.ndarray:
        """Return the global state, for a centralised critic. It leaves out the hidden DoC.

        It holds the parts of a ``"full"`` observation that all agents see alike. Then come three
        numbers for each of `possible_agents`: its type plus 1, its capacity, and whether it is the
        proposer. They are 0 for an absent agent.
        """
        self._require_reset()
        episode, state = self.episode, self._state
        if self._state_is_of != (moment := (episode.rounds, len(episode.jobs))):
            # All but the table changes only when a coalition forms or a round ends.
            self._state_is_of, parts = moment, self._state_parts
            for name in ("open", "available", "remaining"):
                state[parts[name]] = getattr(episode, name)
            agents = state[parts["agents"]].reshape(-1, 3)
            agents[self._places, 1], agents[:, 2] = episode.capacities, 0
            agents[self._places[episode.proposer], 2] = 1
        state = state.copy()
        for name, values in self._table().items():
            state[self._state_parts[name]] = values
        return state

    def _lay_out_state(self) -> None:
        """Fill in the parts of the state that stay the same throughout an episode."""
        places = {name: place for place, name in enumerate(self.possible_agents)}
        self._places = np.array([places[name] for name in self._names])
        agents = np.zeros((len(places), 3))
        agents[self._places, 0] = self.scenario.types + 1
        public = public_parts(self.episode.problem, self.episode.view(0))
        parts = public | self._table() | {"agents": agents.ravel()}
        self._state, self._state_parts = joined(parts), slices(parts)
        self._state_is_of = None

    def _table(self) -> dict[str, ArrayLike]:
        return {
            "proposed_task": np.arange(self.scenario.problem.n_tasks) == self._task,
            "proposed_counts": self._counts / self.scenario.problem.max_size,
            "awaits_answers": [bool(self._responders)],
        }

    def _require_reset(self) -> None:
        if not hasattr(self, "episode"):
            raise GameError("No episode has begun. Call reset first.")

    def step(self, action: int | None) -> None:
        """Take one step of a proposal, or answer one."""
        if not getattr(self, "agents", None):
            raise GameError("No episode is in progress. Call reset first.")
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
            return
        if not self.action_space(self.agent_selection).contains(action) or action is None:
            raise GameError(f"The action is {action!r}. Give an integer from 0 to {self.no}.")
        self._cumulative_rewards[self.agent_selection] = 0.0
        while self._paid:
            self.rewards[self._paid.pop()] = 0.0
        if self._responders:
            self._respond(action == self.yes)
        else:
            self._propose(int(action))
        self._schedule.steps += 1
        self._select()

    def _propose(self, action: int) -> None:
        episode, n_tasks = self.episode, self.scenario.n_tasks
        if action == self.no:
            episode.pass_turn()
            self._clear_table(self.episode)
        elif not self._mask()[action]:
            episode.invite(Action((0,) * len(self._counts), 0))  # illegal, and so rejected
            self._clear_table(self.episode)
        elif action < n_tasks:
            self._task = action
        elif action < self.yes:
            self._counts[action - n_tasks] += 1
        else:
            self._responders = list(episode.invite(self._proposal()))

    def _respond(self, accepts: bool) -> None:
        self._responders.pop(0)
        if not accepts:
            self.episode.reject()
            self._clear_table(self.episode)
        elif not self._responders:
            attempt = self.episode.form()
            self._paid = [self._names[agent] for agent in attempt.members]
            for name, share in zip(self._paid, attempt.shares, strict=True):
                self.rewards[name] = share
                self._cumulative_rewards[name] += share
            self._clear_table(self.episode)

    def _proposal(self) -> Action:
        return Action(tuple(self._counts.tolist()), self._task)

    def _clear_table(self, episode: Episode) -> None:
        self._task = -1
        self._counts = np.zeros(self.scenario.n_types, int)
        self._counts[self.scenario.types[episode.proposer]] = 1
        self._responders = []

    def _select(self) -> None:
        self.infos[self.agent_selection] = {"action_mask": self._idle_mask}
        acting = self._responders[0] if self._responders else self.episode.proposer
        self.agent_selection = self._names[acting]
        if self.episode.done:
            self.terminations = dict.fromkeys(self.agents, True)
        elif self._schedule.out_of_steps:
            self.truncations = dict.fromkeys(self.agents, True)
        else:
            self.infos[self.agent_selection] = {"action_mask": self._mask()}
        if self.render_mode == "human":
            self.render()

    def _mask(self) -> np.ndarray:
        n_tasks, size = self.scenario.n_tasks, self._counts.sum()
        mask = self._idle_mask.copy()
        mask[self.no] = 1
        if self._responders:
            mask[self.yes] = 1
        elif self._task < 0:
            mask[:n_tasks] = self.episode.open
        else:
            has_room = size < self.scenario.max_size
            mask[n_tasks : self.yes] = has_room & (self._counts < self.episode.available)
            mask[self.yes] = size >= 2
        return mask

    def render(self) -> str | None:
        """Describe the state in one line."""
        self._require_reset()
        table = self._proposal() if self._task >= 0 else "nothing"
        text = f"{self.episode.open.sum()} tasks open; {self.agent_selection} to act on {table}"
        return rendered(self.render_mode, text)

    def close(self) -> None:
        """Do nothing: there is nothing to release."""


def pettingzoo_env(
    scenario: Scenarios,
    *,
    protocol: Protocol | None = None,
    split: Split | None = None,
    observation: str | None = None,
    max_steps: int | None = None,
    render_mode: str | None = "ansi",
) -> BargainingEnv:
    """Return a PettingZoo AEC environment in which every proposal and response is the caller's.

    Actions are `Discrete`, and ``info["action_mask"]`` is exact. A proposer builds its proposal in
    steps. It picks a task (``0`` to ``n_tasks - 1``), adds one partner at a time
    (``n_tasks + type``), and sends the proposal with ``env.yes``. At any step it can pass with
    ``env.no``. Each responder then answers ``env.yes`` or ``env.no``. A masked-out action counts as
    a rejected proposal. Each member of a coalition that forms is rewarded with its share.

    An observation is that of `gym_env`, for the observing agent. After it come the proposed task
    (one-hot), the proposed counts divided by ``max_size``, and whether answers are awaited.
    ``env.state()`` is the global state. The options are those of `gym_env`. If a function brings
    agents with new names, they are added to ``env.possible_agents``.

    Examples
    --------
    >>> import socf
    >>> env = socf.pettingzoo_env(socf.setup_a())
    >>> env.reset(seed=0)
    >>> for agent in env.agent_iter():
    ...     observation, reward, ended, _, info = env.last()
    ...     env.step(None if ended else env.action_space(agent).sample(info["action_mask"]))
    >>> env.episode.done
    True
    """
    return BargainingEnv(
        scenario, settled(protocol, split=split), observation, max_steps, render_mode
    )
