"""Array types, and the guard that refuses work too large for memory."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .errors import TooLargeError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Array = NDArray[Any]

MAX_TABLE_PLAYERS = 30
MAX_BOUNDED_PLAYERS = 26  # for a table of optimistic bounds, which is lowered many times
_ALWAYS_FITS = 2**27  # bytes; not worth asking the operating system about

_ArrayT = TypeVar("_ArrayT", bound=Array)


def read_only(array: _ArrayT) -> _ArrayT:
    """Lock an array that nobody else holds, and return it.

    Examples
    --------
    >>> read_only(np.zeros(2)).flags.writeable
    False
    """
    array.setflags(write=False)
    return array


def require_memory(size: int, job: str, advice: str = "") -> None:
    """Refuse a job that needs more bytes than are free, on the machine or in its container.

    Examples
    --------
    >>> require_memory(2**60, "this job")
    Traceback (most recent call last):
    cgt.base.errors.TooLargeError: this job needs 1.07e+09 GiB of memory, more than is free.
    """
    if size <= _ALWAYS_FITS:
        return
    import psutil

    from .cgroups import room_in_cgroups

    try:
        if size > min(psutil.virtual_memory().available, room_in_cgroups()):
            raise MemoryError
        np.empty(size, np.uint8)  # touches no page, but meets a cap on this process
    except MemoryError:
        gibibytes = min(size, 2**1000) / 2**30
        raise TooLargeError(
            f"{job} needs {gibibytes:.3g} GiB of memory, more than is free. {advice}".strip()
        ) from None


def require_table(n: int, *, bytes_each: int = 8, advice: str = "") -> None:
    """Refuse to list the coalitions of `n` players when they would not fit.

    Examples
    --------
    >>> require_table(40)
    Traceback (most recent call last):
    cgt.base.errors.TooLargeError: a table holds at most 30 players, and this game has 40.
    """
    if n > MAX_TABLE_PLAYERS:
        raise TooLargeError(
            f"a table holds at most {MAX_TABLE_PLAYERS} players, and this game has {n}. "
            f"{advice}".strip()
        )
    require_memory(bytes_each << n, f"a table of {n} players", advice)
