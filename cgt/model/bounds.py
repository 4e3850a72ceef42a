"""What a game with optimistic bounds and the search that uses them tell each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ..base.deadline import Deadline
from ..base.errors import GameError

_DEADLINE: ContextVar[Deadline | None] = ContextVar("evaluation_deadline", default=None)


@contextmanager
def evaluating_until(deadline: Deadline | None) -> Iterator[None]:
    """Let a game whose worths take long raise `TimeLimitError` once a deadline has passed."""
    token = _DEADLINE.set(deadline or _DEADLINE.get())
    try:
        yield
    finally:
        _DEADLINE.reset(token)


def evaluation_deadline() -> Deadline:
    """Return the deadline of the search that is asking for a worth."""
    return _DEADLINE.get() or Deadline(None)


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
