"""The clock behind every ``time_limit=`` option."""

import math
import time

from .checks import require_number
from .errors import TimeLimitError


class Deadline:
    """The moment at which a search must stop: `time_limit` seconds from now, or never.

    Examples
    --------
    >>> Deadline(None).passed, Deadline(None).seconds_left, Deadline(0).passed
    (False, inf, True)
    """

    def __init__(self, time_limit: float | None) -> None:
        seconds = math.inf if time_limit is None else require_number("time_limit", time_limit, 0)
        self._end = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        """The time that remains: never negative, and infinite if there is no limit."""
        return max(self._end - time.monotonic(), 0.0)

    @property
    def time_limit(self) -> float | None:
        """The time that remains, as another function's ``time_limit``: None if there is no end."""
        return None if self._end == math.inf else self.seconds_left

    def share(self, part: float) -> "Deadline":
        """Return the deadline of a step that may take this part of the time that remains."""
        return Deadline(None if self._end == math.inf else part * self.seconds_left)

    @property
    def passed(self) -> bool:
        """Whether the time is up."""
        return self.seconds_left == 0

    def check(self) -> None:
        """Raise `TimeLimitError` if the time is up."""
        if self.passed:
            raise TimeLimitError(
                "the time limit passed before there was an answer: raise time_limit"
            )
