"""Column generation: a linear program that gets its variables as the prices ask for them."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.deadline import Deadline
from .highs import LinearModel
from .outcome import Outcome


class Master:
    """The restricted master program. Its `model` has all the rows, and at first no variables.

    Loop over `solutions`, and `enter` the columns that each one's duals show to be profitable.

    Examples
    --------
    >>> model = LinearModel(maximize=True)
    >>> rows = model.add_rows(np.zeros((1, 0)), upper=6)
    >>> master, worths, sizes = Master(model), np.array([1.0, 3]), np.array([[1], [2]])
    >>> first = master.enter([0], worths[:1], sizes[:1])
    >>> for outcome in master.solutions(Deadline(None)):
    ...     wanted = np.flatnonzero(worths > sizes @ outcome.duals)
    ...     print(outcome.objective, master.enter(wanted, worths[wanted], sizes[wanted]))
    6.0 [0]
    9.0 []
    """

    def __init__(self, model: LinearModel) -> None:
        self.model = model
        self._keys: set[Hashable] = set()

    def enter(self, keys: Iterable[Hashable], costs: Floats, columns: Any) -> Ints:
        """Add the columns whose keys are new, and return their positions among those offered.

        A solver's tolerance can leave an old column looking profitable, and the loop must end.
        """
        places = {key: k for k, key in enumerate(keys) if key not in self._keys}
        self._keys.update(places)
        new = np.fromiter(places.values(), np.int64)
        if len(new):
            self.model.add_variables(costs[new], columns=columns[new])
        return new

    def solutions(self, deadline: Deadline) -> Iterator[Outcome]:
        """Solve whenever columns have entered, or raise `TimeLimitError`."""
        solved_with = 0
        while solved_with != self.model.n_variables:
            solved_with = self.model.n_variables
            deadline.check()
            yield self.model.solve(deadline=deadline).require_optimal()
