"""Checking the arrays that describe overlapping coalitions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..base.bitmasks import BATCH_HEIGHT
from ..base.deadline import Deadline
from ..base.errors import GameError
from ..base.numbers import LARGEST, as_array, as_floats


def amounts(values: Any, name: str, *, ndim: int) -> np.ndarray:
    """Copy finite, non-negative numbers into a float vector or matrix."""
    array = as_floats(values, f"the {name}")
    if array.shape == (0,):
        array = array.reshape((0,) * ndim)
    if array.ndim != ndim:
        wanted = "a list of numbers" if ndim == 1 else "a list of rows of numbers"
        raise GameError(f"the {name} must be {wanted}, but have shape {array.shape}.")
    if (array < 0).any():
        raise GameError(f"the {name} must not be negative, but hold {array.min():g}.")
    return array


def checked_worths(
    worth: Callable[[np.ndarray], Any],
    contributions: np.ndarray,
    deadline: Deadline | None = None,
    *,
    vectorized: bool = True,
) -> np.ndarray:
    """Call a user's worth function on each row, and name the row if it fails."""
    worths = np.zeros(len(contributions))
    asked = np.flatnonzero(contributions.any(axis=1))
    step = BATCH_HEIGHT if vectorized else 1
    for start in range(0, len(asked), step):
        if deadline is not None:
            deadline.check()
        rows = asked[start : start + step]
        try:
            answer = worth(contributions[rows] if vectorized else contributions[rows[0]].copy())
            if vectorized or not isinstance(answer, float):
                answer = np.asarray(as_array(answer), dtype=float).reshape(len(rows))
            worths[rows] = answer
        except Exception as error:
            where = "a batch that starts with " if len(rows) > 1 else ""
            raise GameError(
                f"the worth function failed on {where}the contributions "
                f"{contributions[rows[0]].tolist()}: {error!r}. "
                "It must give one number for each partial coalition."
            ) from error
    if not (finite := abs(worths) < LARGEST).all():
        row = finite.argmin()
        raise GameError(
            f"the worth function gave {worths[row]} for the contributions "
            f"{contributions[row].tolist()}. Worths must be finite and below {LARGEST:g} in size."
        )
    return worths
