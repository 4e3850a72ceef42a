"""Games whose worths come from a user's function."""

from collections.abc import Callable, Iterable
from itertools import compress
from typing import Any

from .arrays import Bools
from .coalitions import Player, show_coalition
from .errors import GameError
from .game import Game, Kind


class FunctionGame(Game):
    """The game that `Game.from_function` builds."""

    def __init__(
        self,
        f: Callable[[Any], Any],
        players: int | Iterable[Player],
        *,
        kind: Kind,
        vectorized: bool,
    ) -> None:
        super().__init__(players, kind=kind)
        if not callable(f):
            raise GameError(f"from_function takes a function, not {type(f).__name__}")
        self._f = f
        self._vectorized = vectorized

    def evaluate(self, coalitions: Bools) -> Any:
        """Ask the function."""
        if not self._vectorized:
            return [self._ask(tuple(compress(self.players, row))) for row in coalitions.tolist()]
        try:
            return self._f(coalitions.copy())
        except Exception as error:
            first = show_coalition(self.decode(coalitions[0]))
            raise GameError(
                f"the function raised {error!r} on a batch of {len(coalitions)} coalitions "
                f"that starts with {first}"
            ) from error

    def _ask(self, members: tuple[Player, ...]) -> Any:
        try:
            worth = self._f(members)
        except Exception as error:
            raise GameError(
                f"the function raised {error!r} on {show_coalition(members)}"
            ) from error
        return worth.item() if getattr(worth, "shape", None) == () else worth
