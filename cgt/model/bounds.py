"""What a game with optimistic bounds and the search that uses them tell each other."""

from contextvars import ContextVar

from ..base.deadline import Deadline
from ..base.errors import GameError

# Set while a search evaluates coalitions. A game whose worths take long may raise when it passes.
evaluating_until: ContextVar[Deadline | None] = ContextVar("evaluating_until", default=None)


class BoundsWithdrawn(GameError):
    """A game has found that its bounds were wrong, and no longer offers them or its oracle.

    Attributes
    ----------
    uses
        How often it had been asked for either.
    """

    def __init__(self, message: str, uses: int = 0) -> None:
        super().__init__(message)
        self.uses = uses
