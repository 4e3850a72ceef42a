"""One thread for the estimators' linear algebra, and all of them for the user's function.

NumPy and SciPy each bring a pool of BLAS threads. On many small matrices the two pools wait for
each other, which makes an estimator several times slower.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _Limit:
    """The limit holds for the whole process, so it stays for as long as any thread wants it."""

    def __init__(self) -> None:
        self._lock, self._wanted = threading.Lock(), 0
        self._limiter: Any = None

    def change(self, step: int) -> None:
        with self._lock:
            self._wanted += step
            if self._wanted > 0 and self._limiter is None:
                self._limiter = _pools().limit(limits=1)
            elif self._wanted <= 0 and self._limiter is not None:
                self._limiter.restore_original_limits()
                self._limiter = None


@cache
def _pools() -> Any:
    import scipy.linalg  # noqa: F401  so that its pool is found too

    return ThreadpoolController().select(user_api="blas")


_LIMIT = _Limit()


@contextmanager
def one_thread(wanted: bool = True) -> Iterator[None]:
    """Limit BLAS to one thread. Within that, ``one_thread(False)`` lifts the limit for a while."""
    step = 1 if wanted else -1
    _LIMIT.change(step)
    try:
        yield
    finally:
        _LIMIT.change(-step)
