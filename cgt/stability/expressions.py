"""Reading the linear expressions that users write in PuLP, under PuLP 3 and PuLP 4."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pulp

from ..base.arrays import Array
from ..base.errors import GameError
from ..base.numbers import as_floats, as_fractions
from ..engine.lp.pulp_guards import guarded_pulp
from ..model.coalitions import Player
from ..model.players import Players


class Linear(NamedTuple):
    """The expression ``coefficients @ x + constant``.

    A constraint says that it is at least 0 (`sense` 1), at most 0 (-1) or equal to 0 (0). A bare
    expression has the sense None.
    """

    coefficients: Array
    constant: Any
    sense: int | None


class Payoffs(Mapping[Player, Any]):
    """The `x` that a user's function gets: each player's payoff or cost share, by label."""

    def __init__(self, players: Players) -> None:
        self._players, self._problem = players, pulp.LpProblem("payoffs")
        self._variables = [self._problem.add_variable(f"cgt_x{i}") for i in range(len(players))]
        self._positions = {variable.name: i for i, variable in enumerate(self._variables)}

    def __getitem__(self, player: Player) -> Any:
        # A new expression each time, so that += on it changes no other.
        return 1 * self._variables[self._players.position(player)]

    def __iter__(self) -> Iterator[Player]:
        return iter(self._players)

    def __len__(self) -> int:
        return len(self._players)

    def call(self, function: Callable[..., Any], what: str) -> Any:
        """Return ``function(x)``, with an iterator run to its end."""
        if not callable(function):
            raise GameError(
                f'{what} must be a function of the payoffs x, as in lambda x: x["A"] ..., '
                f"not {type(function).__name__}"
            )
        try:
            with guarded_pulp(self._positions):
                answer = function(self)
                return list(answer) if isinstance(answer, Iterator) else answer
        except (TypeError, pulp.PulpError) as error:
            raise GameError(
                f"{what} raised {error!r}. The entries of x are PuLP expressions: add them, "
                "multiply them by finite numbers, and compare them with <=, >= or =="
            ) from error

    def read(self, expression: Any, what: str, exact: bool = False) -> Linear | None:
        """Return the numbers of a PuLP expression or constraint, or None if it is neither."""
        if not is_pulp(expression):
            return None
        numbers = np.zeros(len(self) + 1, dtype=object)
        for variable, coefficient in expression.items():
            if variable.name not in self._positions:
                raise GameError(f"{what} uses the variable {variable.name!r}: use only those in x")
            numbers[self._positions[variable.name]] += coefficient
        numbers[-1] = expression.constant
        floats = as_floats(numbers, f"the numbers in {what}")
        read = as_fractions(numbers) if exact else floats
        return Linear(read[:-1], read[-1], getattr(expression, "sense", None))


def is_pulp(candidate: Any) -> bool:
    """Say whether something is a PuLP expression or constraint."""
    return isinstance(candidate, pulp.LpAffineExpression | pulp.LpConstraint)
