"""What all games with overlapping coalitions share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import read_only
from ..base.deadline import Deadline
from ..base.errors import GameError
from ..base.numbers import as_fractions
from ..model.coalitions import Player, aligned
from ..model.players import Players, labelled
from ..model.result import Verdict
from .arrays import amounts
from .outcome import Outcome
from .packing import Columns, Means, Relaxation


class OCFGame(ABC):
    """A game in which each agent divides an endowment among partial coalitions.

    A partial coalition is a vector with each agent's contribution. Build a game with
    `from_function`, `threshold_task_game` or `one_off_task_game`.

    References
    ----------
    :cite:t:`Chalkiadakis2010`.
    """

    def __init__(
        self, endowments: Any, players: Iterable[Player] | None, resolution: int | None = None
    ) -> None:
        self._players, numbers = labelled(endowments, players)
        held = amounts(numbers, "endowments", ndim=1)
        if resolution is None:
            if (held != held.round()).any() or held.max() > 2**53:
                raise GameError(
                    "endowments must be whole numbers up to 2**53. Choose another unit, or for a "
                    "continuous game use OCFGame.from_function with resolution=."
                )
            self._steps = held.astype(np.int64)
            self._step_size = np.ones(len(held), dtype=np.int64)
        elif isinstance(resolution, int | np.integer) and resolution > 0:
            self._steps = np.where(held > 0, resolution, 0)
            self._step_size = np.where(held > 0, held / resolution, 1.0)
        else:
            raise GameError(f"the resolution is {resolution!r}. Give a positive number of steps.")
        self._held, self._resolution = held, resolution

    @staticmethod
    def from_function(
        f: Callable[[np.ndarray], Any],
        endowments: Any,
        *,
        players: Iterable[Player] | None = None,
        resolution: int | None = None,
        vectorized: bool = False,
    ) -> "OCFGame":
        """Build the game in which every partial coalition c earns ``f(c)``, as often as it forms.

        Parameters
        ----------
        f
            Gets an array of contributions. It is called once for each non-zero vector within the
            endowments; the zero vector is worth 0.
        endowments
            What each agent holds: a list, a mapping or a Series.
        players
            Labels, by default ``0..n-1`` or the mapping's keys.
        resolution
            For a continuous game, the number of equal steps in which each endowment is cut.
            Without it, endowments and contributions are whole numbers.
        vectorized
            Whether `f` takes a matrix with a partial coalition in each row.

        Examples
        --------
        >>> from cgt import ocf
        >>> game = ocf.OCFGame.from_function(lambda c: c.sum() >= 3, endowments=[2, 2, 2])
        >>> game([2, 1, 0]), ocf.optimal_structure(game).welfare
        (1.0, 2.0)
        """
        from .repeatable import FunctionGame

        return FunctionGame(f, endowments, players, resolution, vectorized)

    @property
    def players(self) -> Players:
        """The agents' labels."""
        return self._players

    @property
    def n(self) -> int:
        """The number of agents."""
        return len(self._players)

    @property
    def endowments(self) -> np.ndarray:
        """What each agent holds."""
        return read_only(self._in_units(self._steps))

    @property
    def resolution(self) -> int | None:
        """The steps in an endowment of a continuous game, and None in a discrete one."""
        return self._resolution

    def __call__(self, contributions: Any, task: int | None = None) -> float:
        """Return the worth of one partial coalition; in a one-off task game, at `task`.

        A mapping or Series of contributions is read by label.
        """
        steps, tasks = self._listed([contributions], None if task is None else [task])
        return float(self._worths(steps, tasks)[0])

    def stability_within_players(
        self, outcome: Outcome, arbitration: str, tol: float, **search: Any
    ) -> Verdict | None:
        """Answer `is_stable` in a game whose players are groups, of which a part can deviate.

        The outcome has been checked, and `search` holds the call's ``time_limit`` and ``solver``.
        The default, None, has whole players deviate.
        """
        return None

    def __repr__(self) -> str:
        held = dict(zip(self.players, self.endowments.tolist(), strict=True))
        return f"<{type(self).__name__} with endowments {held}>"

    def _in_units(self, steps: np.ndarray) -> np.ndarray:
        """Turn grid steps, in which all the work is done, into the user's units."""
        if self._resolution is None:
            return steps.copy()
        return self._levels[np.arange(self.n), steps]

    @cached_property
    def _levels(self) -> np.ndarray:
        """Each agent's grid, rounded once: 49 steps of 1/49 would fall short of 1."""
        steps = int(self._steps.max()) or 1
        ratios = map(Fraction.as_integer_ratio, as_fractions(self._held))
        return np.array([[k * p / (steps * q) for k in range(steps + 1)] for p, q in ratios])

    def _listed(self, contributions: Any, tasks: Any) -> tuple[np.ndarray, np.ndarray]:
        """Check a user's structure, and return its grid steps and its task numbers."""
        if hasattr(contributions, "columns"):
            contributions = [row for _, row in contributions.iterrows()]
        if isinstance(contributions, list | tuple):
            contributions = [
                aligned(row, self.players) if hasattr(row, "items") else row
                for row in contributions
            ]
        rows = amounts(contributions, "contributions", ndim=2)
        if len(rows) and rows.shape[1] != self.n:
            raise GameError(f"a coalition has {rows.shape[1]} entries for {self.n} agents.")
        exact = rows.reshape(-1, self.n) / self._step_size
        steps = exact.round()
        if (abs(exact - steps) > 1e-6).any():
            raise GameError(
                f"contributions must be multiples of the agents' steps, {self._step_size.tolist()}."
            )
        for agent in np.flatnonzero(steps.sum(axis=0) > self._steps):
            raise GameError(
                f"agent {self.players[agent]!r} contributes {rows[:, agent].sum():g} in all, "
                f"but holds only {self.endowments[agent]:g}."
            )
        return steps.astype(np.int64), self._task_numbers(tasks, len(steps))

    @abstractmethod
    def _task_numbers(self, tasks: Any, count: int) -> np.ndarray:
        """Check the tasks named for `count` coalitions; -1 stands for none."""

    @abstractmethod
    def _worths(
        self, steps: np.ndarray, tasks: np.ndarray, deadline: Deadline | None = None
    ) -> np.ndarray:
        """Return the worth of each partial coalition."""

    @abstractmethod
    def _best_structure(self, held: np.ndarray, means: Means) -> Columns:
        """Return a structure of the highest total worth within `held`."""

    @abstractmethod
    def _refuse_many_agents(self) -> None:
        """Refuse work on every set of agents if they are too many."""

    @abstractmethod
    def _cover_values(self, means: Means) -> np.ndarray:
        """Return the best total worth of every set of agents, in bitmask order."""

    @abstractmethod
    def _relaxation(self, means: Means) -> Relaxation:
        """Solve the linear relaxation of the optimal structure."""
