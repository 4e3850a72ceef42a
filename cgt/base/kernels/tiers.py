"""The kernel decorator, and its choice between interpreting and compiling."""

import functools
import math
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from time import monotonic, thread_time
from types import FunctionType
from typing import Any

from ..deadline import Deadline
from ..errors import GameError
from .cache import Shelf
from .interpreter import (
    Watcher,
    arrays_in,
    checkpoint,
    interpret,
    source_lines,
    watcher,
    with_watched_loops,
)

# Rough costs in seconds. They decide only when a kernel is compiled, never what it returns.
_STARTING_NUMBA = 0.5
_LOADING = 0.02
_COMPILING, _COMPILING_A_BYTE = 0.1, 2.5e-4  # of bytecode
_INTERPRETING_AN_ENTRY = 1e-7  # of the arguments' arrays
_TRIAL = 0.005  # every kernel gets this long, since many read little of a large array
_PATIENCE = 0.4  # the part of compiling's cost that is first spent on interpreting
_MAX_UNDONE_BYTES = 2**25
_CAUTION = 3  # under a time limit, compiling starts only if it would fit this many times

_deadline: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


class _Process:
    """What all kernels share."""

    def __init__(self) -> None:
        self.forced = os.environ.get("CGT_KERNELS", "")
        if self.forced not in ("", "python", "compiled"):
            raise GameError(f"CGT_KERNELS must be python, compiled or empty, not {self.forced!r}")
        self.seconds_interpreted = 0.0
        self.has_compiled = False
        self.is_plain = False  # whether numba's private classes have failed us
        self.has_warned = False
        self.renew_lock()

    def warn(self, outcome: str, error: Exception) -> None:
        if not self.has_warned:
            self.has_warned = True
            warnings.warn(
                f"cgt {outcome}, with the same results, because of {error!r:.300}. Install a numba "
                "that works, or set CGT_KERNELS=python to do without it.",
                RuntimeWarning,
                stacklevel=2,
            )

    def renew_lock(self) -> None:
        # One thread interprets at a time, so that undoing its run cannot undo another's.
        self.lock = threading.RLock()


_PROCESS = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_PROCESS.renew_lock)


class _CompilingPays(Exception):
    """Abandons an interpreted run."""


class Kernel:
    """A function that `kernel` has declared. numba reads `py_func` and `targetoptions`."""

    def __init__(self, function: Any, inline: bool) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self.targetoptions = {"inline": "always" if inline else "never"}
        self.source_lines = source_lines(function)  # now, because an upgrade may replace the file
        self._seconds_interpreted = 0.0
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        """Run the kernel in whichever tier is quicker."""
        if watcher.get() and self.source_lines:  # an interpreted kernel is calling this one
            return _watched(self)(*arguments)
        _require_time()
        try:
            return (self._compiled or self._choose)(*arguments)
        except SystemError as error:
            raise first_cause(error) from None

    def __reduce__(self) -> str | tuple[Any, ...]:
        name = self._function.__qualname__
        if self.__module__ != "__main__" and "<locals>" not in name:
            return name
        return Kernel, (self._function, self.targetoptions["inline"] == "always")

    @property
    def py_func(self) -> Any:
        """The function, with the globals of its first use, which both tiers and the cache share."""
        return _frozen(self._function)

    @property
    def _numba_type_(self) -> Any:
        return _callee(self, _PROCESS.is_plain)._numba_type_

    def interpreted(self, *arguments: Any, watch: Watcher = lambda: None) -> Any:
        """Run as Python. The loops call `watch` now and then."""
        return interpret(_watched(self) if self.source_lines else self.py_func, arguments, watch)

    def compiled(self, *arguments: Any) -> Any:
        """Run as machine code, unless the arguments hold fractions."""
        return _entry(self)(*arguments)

    def _choose(self, *arguments: Any) -> Any:
        if _PROCESS.forced == "python" or _holds_fractions(arguments):
            return self.interpreted(*arguments, watch=_require_time)
        if not (_PROCESS.forced or self._compiling_fits()):
            return self.interpreted(*arguments, watch=_require_time)
        with _PROCESS.lock:
            if self.source_lines and not (_PROCESS.forced or self._compiled):
                began, cpu = monotonic(), thread_time()
                finished, result = self._try_interpreting(arguments)
                if finished:
                    return result
                load = (monotonic() - began + _TRIAL) / (thread_time() - cpu + _TRIAL)
                if not self._compiling_fits(load):
                    return self.interpreted(*arguments, watch=_require_time)
            self._compiled, _PROCESS.has_compiled = _entry(self), True
        return self._compiled(*arguments)

    def _try_interpreting(self, arguments: tuple[Any, ...]) -> tuple[bool, Any]:
        """Return whether Python finished in time, and its result. If not, nothing has changed."""
        arrays = list(arrays_in(arguments))
        if sum(array.nbytes for array in arrays if array.flags.writeable) > _MAX_UNDONE_BYTES:
            return False, None
        expected = _INTERPRETING_AN_ENTRY * sum(array.size for array in arrays)
        _watched(self)
        start = thread_time()
        undo = checkpoint(arrays)

        def watch() -> None:
            if self._compiling_pays(thread_time() - start, expected):
                raise _CompilingPays

        try:
            watch()
            return True, self.interpreted(*arguments, watch=watch)
        except (_CompilingPays, ArithmeticError, ValueError):
            # Python also stops at an overflow or at log(0). Compiled code decides what they give.
            undo()
            return False, None
        finally:
            elapsed = thread_time() - start
            self._seconds_interpreted += elapsed
            _PROCESS.seconds_interpreted += elapsed

    def _compiling_fits(self, load: float = 1.0) -> bool:
        """Whether there is time to compile, on a machine that others slow `load` times."""
        deadline = _deadline.get()
        return deadline is None or deadline.seconds_left > _CAUTION * load * self._shared_cost()

    def _shared_cost(self) -> float:
        return _cost_of_compiling(self) + (0 if _PROCESS.has_compiled else _STARTING_NUMBA)

    def _compiling_pays(self, elapsed: float, expected: float) -> bool:
        """Weigh this call's seconds, so far and expected, and earlier calls' against compiling."""
        if self._seconds_interpreted + elapsed < _TRIAL:
            return False
        this_call, cost = max(elapsed, expected), _cost_of_compiling(self)
        return (
            self._seconds_interpreted + this_call > _PATIENCE * cost
            and _PROCESS.seconds_interpreted + this_call > _PATIENCE * self._shared_cost()
        )


@contextmanager
def kernels_until(deadline: Deadline) -> Iterator[None]:
    """Make the kernels that are called within this block respect a deadline.

    One that starts after it, or runs past it as Python, raises `TimeLimitError` and may leave its
    arrays half changed. One that could not be compiled in time stays in Python. Compiled code is
    not interrupted, so give it short pieces of work.

    Examples
    --------
    >>> with kernels_until(Deadline(0)):
    ...     kernel(lambda x: x + 1)(2)
    Traceback (most recent call last):
    cgt.base.errors.TimeLimitError: the time limit passed before there was an answer: ...
    """
    token = _deadline.set(deadline if deadline.seconds_left < math.inf else None)
    try:
        yield
    finally:
        _deadline.reset(token)


def _require_time() -> None:
    if (deadline := _deadline.get()) is not None:
        deadline.check()


def first_cause(error: BaseException) -> BaseException:
    """Return the exception behind a ``SystemError`` from compiled code.

    numba runs Python code for each array that it returns. Ctrl-C is heard there, and the next
    array wraps the ``KeyboardInterrupt`` in a ``SystemError``.
    """
    return error if error.__cause__ is None else first_cause(error.__cause__)


def _holds_fractions(arguments: tuple[Any, ...]) -> bool:
    return any(array.dtype.hasobject for array in arrays_in(arguments)) or any(
        type(argument) is Fraction for argument in arguments
    )


# These are not cached properties, which in Python 3.11 hold a lock that a fork could copy.
@functools.cache
def _frozen(function: Any) -> Any:
    names = dict(function.__globals__)
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)


@functools.cache
def _watched(declared: Kernel) -> Callable[..., Any]:
    return with_watched_loops(declared.py_func, declared.source_lines)


@functools.cache
def _cost_of_compiling(declared: Kernel) -> float:
    shelf = Shelf(declared)
    return _LOADING if shelf.is_stocked() else _COMPILING + _COMPILING_A_BYTE * shelf.code_size


@functools.cache
def _entry(declared: Kernel) -> Callable[..., Any]:
    """Return the kernel compiled by our classes, or else by plain numba, or else as Python."""

    def instead(error: Exception) -> Callable[..., Any]:
        declared._compiled = _Fallback(declared, error)
        return declared._compiled

    try:
        from .compiler import Entry

        return Entry(declared, _holds_fractions, instead)
    except Exception as error:
        return instead(error)


@functools.cache
def _callee(declared: Kernel, is_plain: bool) -> Any:
    if is_plain:
        from .lowering import plain

        return plain(declared)
    from .compiler import Callee

    return Callee(declared)


class _Fallback:
    """Runs a kernel by plain numba after our own compiler met an `error`, or else as Python."""

    def __init__(self, declared: Kernel, error: Exception) -> None:
        self._declared, self._error, self._has_failed = declared, error, False

    def __call__(self, *arguments: Any) -> Any:
        if not (self._has_failed or _holds_fractions(arguments)):
            plain, was_plain, _PROCESS.is_plain = None, _PROCESS.is_plain, True
            try:
                result = (plain := _callee(self._declared, True))(*arguments)
            except Exception as error:
                if plain and plain.signatures and not type(error).__module__.startswith("numba"):
                    raise  # the compiled code ran, and this is its own error
                _PROCESS.is_plain, self._has_failed = was_plain, True
                _PROCESS.warn("runs its loops as Python, which is far slower", error)
            else:
                _PROCESS.warn("compiles its loops anew in each process", self._error)
                return result
        return self._declared.interpreted(*arguments, watch=_require_time)


def kernel(function: Any = None, /, *, inline: bool = False) -> Any:
    """Declare a function of arrays and numbers that runs as Python until compiling it pays.

    A call starts as Python, with its loops watched. Once the kernel's calls have taken nearly half
    of what compiling would, the arrays are put back as they were and the call starts again as
    machine code, which numba compiles or loads from the cache. So a small input never waits for
    the compiler, a long search never stays in Python, and no estimate of the work is needed.
    Arrays of fractions always run as Python. The environment variable ``CGT_KERNELS``, set to
    ``python`` or ``compiled``, forces one tier. If numba is missing or fails, kernels run by its
    plain ``njit`` or else as Python, with one warning.

    Parameters
    ----------
    inline
        Paste the body into the kernels that call it. It suits a small function in a hot loop.

    Notes
    -----
    Write a kernel in the Python that numba compiles, and so that both tiers give the same digits:

    - Pass arrays, numbers and tuples of them, by position. Call only other kernels, `math` and
      NumPy. Change nothing but the arrays passed in, and take random draws as an argument.
    - Add floats in a loop: NumPy's ``sum``, ``mean`` and ``@`` add in another order. Use
      ``math.exp`` and ``math.log``, since NumPy has its own, and ``x * x`` for a power.
    - Compute in 64 bits. Put ``int()`` around an entry of a narrower array, and around a Boolean
      before adding it to another. Do not mix ``np.uint64`` with signed integers.
    - Write a long inner loop over `each`, where it can be, and NumPy runs it in the Python tier.
    - Global constants are read once, when the kernel is first used.
    - Where integers are meant to wrap around, use ``np.add`` and its like.
    - Read a record's field as ``record["name"]``, and return no entry that was never set.

    Examples
    --------
    >>> import numpy as np
    >>> from cgt.base import kernel
    >>> @kernel
    ... def largest_step(values):
    ...     largest = 0.0
    ...     for k in range(1, len(values)):
    ...         largest = max(largest, values[k] - values[k - 1])
    ...     return largest
    >>> largest_step(np.array([1.0, 2.0, 5.0]))
    3.0
    """
    if function is None:
        return functools.partial(kernel, inline=inline)
    return Kernel(function, inline)
