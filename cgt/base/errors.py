"""The errors that the library raises."""

from typing import Any


class GameError(ValueError):
    """Base of every error that the library raises. Its message names the cause."""


class UnknownPlayerError(GameError, KeyError):
    """A label is not one of the game's players."""

    __str__ = GameError.__str__  # KeyError would print the message in quotes


class UndefinedError(GameError):
    """The concept does not exist for this game. For example, the nucleolus needs an imputation."""


class TooLargeError(GameError):
    """The work would not fit in memory or in time, and was refused before it started."""


class SolverError(GameError):
    """A solver stopped early, or its answer failed the check."""


class TimeLimitError(SolverError):
    """The ``time_limit`` passed before an answer was found. An answer may still exist.

    Attributes
    ----------
    best
        What the search had found by then, or None.
    """

    def __init__(self, *message: object, best: Any = None) -> None:
        super().__init__(*message)
        self.best = best


class InfeasibleError(SolverError):
    """No point satisfies the constraints of a linear program."""
