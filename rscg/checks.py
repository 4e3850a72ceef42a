"""Checks of the functions that users plug in, and the package's limits."""

import copy
import inspect
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

import cgt
from cgt.base import is_masked

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
PlugIn = TypeVar("PlugIn")

MAX_AGENTS = 16  # with a table of all coalitions, or an exact posterior
MAX_LISTED_AGENTS, MAX_COALITIONS = 3000, 5_000_000  # with a list of coalitions
LARGEST = 1e100  # so that sums of squares stay finite


def require_agents(n: int) -> None:
    """Refuse more agents than a table of all coalitions can serve at every step."""
    if n > MAX_AGENTS:
        raise cgt.TooLargeError(
            f"with all 2**n coalitions rscg takes at most {MAX_AGENTS} agents, not {n}: pass "
            "max_size= to OnlineRun, or play a listed game, such as "
            "cgt.limit_coalitions(game, max_size=3)"
        )


def takes(function: Any, count: int) -> bool:
    """Tell whether `function` can be called with `count` arguments, as far as can be known.

    Examples
    --------
    >>> takes(lambda stats: 0, 1), takes(lambda stats: 0, 2), takes("text", 1)
    (True, False, False)
    """
    try:
        inspect.signature(function, follow_wrapped=False).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # compiled, with no signature
        pass
    return True


def finite_array(name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    """Broadcast what a user's function returned to `shape`, refusing all but finite numbers."""
    if is_masked(values):
        raise cgt.GameError(f"{name} must have no masked entries: fill them first")
    try:
        array = np.array(np.broadcast_to(values, shape), dtype=np.float64, order="C")
    except (TypeError, ValueError):
        found = getattr(values, "shape", type(values).__name__)
        raise cgt.GameError(f"{name} must be numbers of shape {shape}, not {found}") from None
    if not np.abs(array).max(initial=0) < LARGEST:
        worst = array.flat[np.argmin(np.abs(array) < LARGEST)]
        raise cgt.GameError(f"{name} must be finite and below {LARGEST:g} in size, not {worst}")
    return array


def fresh(name: str, plug_in: PlugIn) -> PlugIn:
    """Copy a user's object, so that what it remembers in one run cannot reach the next."""
    try:
        return copy.deepcopy(plug_in)
    except TypeError as error:
        raise cgt.GameError(
            f"{name} is copied for each run, so that runs repeat, and this one cannot be copied "
            f"({error}). To share it between runs, call it from a plain function"
        ) from error
