"""The two Shapley values of a game with overlapping coalitions."""

from collections.abc import Iterable
from typing import Any

import numpy as np

import cgt

from ..base.deadline import Deadline
from ..model.allocation import Allocation
from ..model.game import Game
from .game import OCFGame
from .welfare import read_structure, require_ocf_game, require_structure_for, superadditive_cover


def shapley_value(
    game: OCFGame, *, structure: Any = None, tasks: Iterable[int] | None = None
) -> Allocation:
    """Return the Shapley value of the superadditive cover, or the one within a structure.

    Within a structure, each coalition c is an ordinary game among its contributors, in which a
    set is worth v of c with everyone else's contribution removed. An agent gets the sum of its
    Shapley values in those games.

    Parameters
    ----------
    structure
        A matrix of contributions, an `OptimalStructure` or an `Outcome`.
    tasks
        With a matrix in a one-off task game, each coalition's task.

    References
    ----------
    :cite:t:`ZickElkind` extend the Shapley value to overlapping coalitions.

    Examples
    --------
    >>> from cgt import ocf
    >>> game = ocf.threshold_task_game([4, 6], [(5, 15), (4, 10)])
    >>> list(ocf.shapley_value(game))
    [12.5, 17.5]
    >>> list(ocf.shapley_value(game, structure=[[1, 4], [3, 2]]))
    [10.0, 20.0]
    """
    require_ocf_game(game)
    require_structure_for(tasks, structure)
    if structure is None:
        value = cgt.shapley_value(superadditive_cover(game))
        return Allocation(game.players, value.values, "Shapley value of the superadditive cover")
    distinct, _, copies = read_structure(game, structure, tasks).distinct()
    payoffs = np.zeros(game.n)
    for usage, task, count in zip(distinct.usage, distinct.tasks, copies, strict=True):
        if usage.any():
            payoffs[usage > 0] += count * cgt.shapley_value(Within(game, usage, task)).values
    return Allocation(game.players, payoffs, "Shapley values within the coalitions")


class Within(Game):
    """The ordinary game among one partial coalition's contributors."""

    def __init__(
        self, game: OCFGame, usage: np.ndarray, task: int, deadline: Deadline | None = None
    ) -> None:
        members = np.flatnonzero(usage)
        super().__init__([game.players[i] for i in members])
        self.task, self.contributions = task, usage[members]
        self._game, self._deadline = game, deadline
        self._shares = usage * (members[:, None] == np.arange(game.n))

    def evaluate(self, coalitions: np.ndarray) -> np.ndarray:
        """Return what the contributions of each set earn without those of the others."""
        tasks = np.full(len(coalitions), self.task)
        return self._game._worths(coalitions @ self._shares, tasks, self._deadline)
