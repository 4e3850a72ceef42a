"""What both environments do alike: choosing each episode's scenario, truncating, and rendering."""

from typing import Any

import numpy as np

from cgt import GameError
from cgt.base import require_choice, require_count

from ..model.protocol import Protocol, require_used
from ..model.scenario import Scenario, Scenarios, require_scenario, scenario_for
from .observations import Observer, first_scenario

RENDER_MODES = ["ansi", "human"]


class Schedule:
    """Gives an environment the scenario of each episode, and counts the steps in it."""

    def __init__(self, source: Scenarios, observation: str | None, max_steps: int | None) -> None:
        self.observer = Observer(first_scenario(source), observation, changing=callable(source))
        self._source = source
        self._max_steps = np.inf if max_steps is None else require_count("max_steps", max_steps)
        self.number, self.steps = -1, 0

    def advance(
        self, rng: np.random.Generator, seeded: bool, options: dict[str, Any] | None
    ) -> Scenario:
        """Return the next scenario. A new seed starts again from episode 0."""
        # PettingZoo's api_test demands that reset accept {"options": 1}.
        if unknown := set(options or {}) - {"scenario", "options"}:
            raise GameError(f"reset has no option {unknown.pop()!r}. Its only one is 'scenario'.")
        number = 0 if seeded else self.number + 1
        if options and "scenario" in options:
            require_scenario(scenario := options["scenario"])
        else:
            scenario = scenario_for(self._source, number, rng)
        self.observer.require_fit(scenario)
        self.number, self.steps = number, 0
        return scenario

    @property
    def out_of_steps(self) -> bool:
        """Whether the episode has had its `max_steps`."""
        return self.steps >= self._max_steps


def require_playable(protocol: Protocol) -> None:
    """Refuse the settings that would have no effect on an outside agent."""
    if protocol.rewards_follow_belief:
        raise GameError(
            "rewards_follow_belief needs a belief, and an outside agent has none that the rules "
            "can read. Give a Protocol without it."
        )
    require_used(protocol, protocol)


def checked_render_mode(mode: str | None) -> str | None:
    """Return `mode` if it is None or one of `RENDER_MODES`."""
    return None if mode is None else require_choice("render_mode", mode, RENDER_MODES)


def rendered(mode: str | None, text: str) -> str | None:
    """Return the text in the mode ``"ansi"``, and print it in the mode ``"human"``."""
    if mode is None:
        raise GameError('Nothing can be rendered. Make the environment with render_mode="ansi".')
    if mode == "human":
        print(text)
        return None
    return text
