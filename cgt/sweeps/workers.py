"""Running a sweep's jobs, in worker processes that have the same code and data as this one."""

import os
import sys
import uuid
import warnings
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..base.errors import GameError
from ..base.numbers import is_masked
from .fingerprints import Imports
from .folder import Arrays

_checked: dict[uuid.UUID, bool] = {}  # in a worker: whether it is fit for the latest round of jobs


@dataclass(frozen=True)
class _Expectation:
    """What the user's modules hold in the calling process. A worker imports its own copies."""

    imports: Imports
    fingerprint: str
    caller: int = field(default_factory=os.getpid)
    round: uuid.UUID = field(default_factory=uuid.uuid4)

    def run(self, work: Callable[[], Arrays]) -> Arrays | None:
        """Do some work, or return None if this process has other modules, and then forget them."""
        if os.getpid() == self.caller or _checked.get(self.round):
            return work()
        if self.round in _checked:
            return None
        was_equal = self.imports.fingerprint() == self.fingerprint
        result = work()  # it may load something on first use, which the caller has loaded already
        _checked.clear()
        _checked[self.round] = was_equal or self.imports.fingerprint() == self.fingerprint
        if _checked[self.round]:
            return result
        for name in self.imports.modules:
            sys.modules.pop(name, None)
        return None


def run_jobs(
    job: Callable[..., Any],
    tasks: list[Any],
    entropy: int,
    n_jobs: int | None,
    indices: Sequence[int],
) -> Generator[tuple[int, Arrays], None, None]:
    """Yield task numbers with their results, in the order of finishing.

    A worker whose modules differ from ours hands its jobs back. It gets a second chance, since it
    may have imported a file before that was edited. What is left then runs in this process.
    """
    import joblib

    imports = Imports.of((job, tasks) if joblib.effective_n_jobs(n_jobs) > 1 else ())
    for _ in range(2):
        expected = _Expectation(imports, imports.fingerprint()) if imports.objects else None
        finished = joblib.Parallel(n_jobs=n_jobs, return_as="generator_unordered")(
            joblib.delayed(_run_job)(k, partial(_result_of, job, tasks[k], entropy, k), expected)
            for k in indices
        )
        indices = []
        try:
            for index, result in finished:
                if result is None:
                    indices.append(index)
                else:
                    yield index, result
        except BaseException as error:
            finished.throw(error)  # joblib stops its workers, and raises the error again
        if not indices:
            return
    warnings.warn(
        f"The jobs run in this process, because workers that import {imports.modules} get other "
        "code or data than it has. Reload what you edited, and pass settings as arguments, not by "
        "changing a module's variables.",
        stacklevel=3,
    )
    yield from ((k, _result_of(job, tasks[k], entropy, k)) for k in indices)


def _run_job(
    index: int, work: Callable[[], Arrays], expected: _Expectation | None
) -> tuple[int, Arrays | None]:
    return index, work() if expected is None else expected.run(work)


def _result_of(job: Callable[..., Any], task: Any, entropy: int, index: int) -> Arrays:
    try:
        result = job(
            task, np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=[index]))
        )
    except Exception as error:
        error.add_note(f"Raised by task {index} of the sweep.")
        raise
    if not isinstance(result, Mapping):
        raise GameError(
            f"Task {index} returned a {type(result).__name__}. Return a dict of arrays."
        )
    arrays = {}
    for name, value in result.items():
        if is_masked(value):
            raise GameError(f"Task {index} returned {name!r} with masked entries. Fill them first.")
        try:
            arrays[name] = np.array(value)
        except ValueError:
            raise GameError(
                f"Task {index} returned {name!r} with rows of unequal lengths. "
                "Pad them, or give each a name of its own."
            ) from None
        if not isinstance(name, str) or arrays[name].dtype.hasobject:
            raise GameError(
                f"Task {index} returned {name!r}, which cannot be stored without pickle. "
                "Use strings as names, and arrays of numbers or strings as values."
            )
    return arrays
