"""The runner: it seeds the jobs, spreads them over workers, and decides whether to resume."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import GameError
from ..base.files import as_path
from ..base.numbers import is_masked
from ..base.progress import progress_bar
from .fingerprints import files_named_in, fingerprint
from .folder import SWEEP, Arrays, identity, resuming, save_job, saved_jobs
from .spot_checks import difference, first_change, spread
from .workers import Workers

Task = TypeVar("Task")


def run_sweep(
    job: Callable[[Task, np.random.Generator], Mapping[str, ArrayLike]],
    tasks: Iterable[Task],
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int | np.random.Generator = 0,
    n_jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    trust_saved: bool = False,
    recheck: Callable[[dict[int, Arrays]], str | None] | None = None,
    progress: bool | None = None,
) -> list[Arrays]:
    """Run ``job(task, rng)`` for every task, and return the results in the tasks' order.

    A task's random generator `rng` depends only on `seed` and the task's position. So the results
    are the same for any number of workers, on any backend, and whether or not the sweep was
    interrupted.

    Parameters
    ----------
    job
        Returns a dict from names to arrays, numbers or strings.
    tasks
        The first arguments of `job`.
    settings
        Whatever else decides the results, as JSON values or arrays.
    seed
        The source of all the jobs' randomness.
    n_jobs
        The number of worker processes, or -1 for one per core. None defers to
        `joblib.parallel_config`, and without that runs in this process.
    out
        A folder in which each job is saved as it finishes, and from which the same call resumes.
        The calling process does the writing, so workers need no shared disk. The call is refused
        if the settings, the seed, the `fingerprint` of the job and its tasks, or a file that a task
        names have changed, or if one of a few saved jobs now gives another result. Durations in
        seconds may differ.
    trust_saved
        Accept the results in `out` without checking them, for example after you fixed a crash, or
        when the job is noisy. The fingerprint is then not compared, and no saved job is run again.
    recheck
        A cheaper check than running saved jobs again. It gets their results by task number, and
        returns a few words on what has changed, or None.
    progress
        Whether to show a bar. By default, terminals and notebooks show one after two seconds.

    Raises
    ------
    GameError
        If `out` holds another sweep or other files, or another process is using it.
    SweepSaveError
        If a result cannot be saved, as on a full disk.

    Examples
    --------
    >>> from cgt.sweeps import run_sweep
    >>> def roll(dice, rng):
    ...     return {"faces": rng.integers(1, 7, size=dice)}
    >>> [len(result["faces"]) for result in run_sweep(roll, [1, 2, 3], seed=0)]
    [1, 2, 3]
    """
    if not callable(job) or not np.iterable(tasks):
        raise GameError("run_sweep takes a function job(task, rng), and a list of tasks.")
    listed, entropy, workers = list(tasks), _entropy(seed), Workers(n_jobs)
    results: dict[int, Arrays] = {}

    def run(indices: list[int], keep: Callable[[int, Arrays], None]) -> None:
        workers.run(
            partial(_result_of, job, entropy),
            [(index, listed[index]) for index in indices],
            lambda numbered, result: keep(numbered[0], result),
            uses=(job, listed),
        )

    def hash_work() -> str:
        return fingerprint((job, listed, files_named_in(listed)))

    def has_results() -> bool:
        results.update(saved_jobs(folder))
        return bool(results)

    def changed_result(recognised: bool) -> str | None:
        if recheck is not None:
            return recheck(results)
        indices = sorted(results)
        most = math.ceil(math.sqrt(len(indices))) if recognised else None
        chosen = [indices[k] for k in islice(spread(len(indices)), most)]
        return first_change(chosen, partial(_changes, run, results), workers.count)

    def keep(index: int, result: Arrays) -> None:
        results[index] = result
        if out is not None:
            save_job(folder, index, results)
        bar.update()

    with ExitStack() as stack:
        if out is not None:
            folder, sweep = as_path(out), identity(listed, entropy, settings or {})
            check = None if trust_saved else changed_result
            stack.enter_context(resuming(folder, SWEEP, sweep, hash_work, has_results, check))
        bar = progress_bar(total=len(listed), initial=len(results), unit="job", progress=progress)
        stack.enter_context(bar)
        run([index for index in range(len(listed)) if index not in results], keep)
    return [results[index] for index in range(len(listed))]


def _changes(run: Callable, saved: dict[int, Arrays], indices: list[int]) -> Iterator[str]:
    """Run saved jobs again, and say how their results differ."""
    fresh: dict[int, Arrays] = {}
    began = time.perf_counter()
    run(indices, fresh.__setitem__)
    longest = 2 * (time.perf_counter() - began)
    for index in indices:
        old, new = saved[index], fresh[index]
        if old.keys() != new.keys():
            yield f"task {index} gave {sorted(old)} and now gives {sorted(new)}"
        for name in sorted(old.keys() & new.keys()):
            if not (change := difference(old[name], new[name])):
                continue
            # A duration fits within the job's own, and is another in every run.
            fits = new[name].dtype.kind == "f" and np.all((new[name] >= 0) & (new[name] <= longest))
            if fits and fresh[index] is new:
                run([index], fresh.__setitem__)
            if not (fits and difference(new[name], fresh[index][name])):
                yield f"in task {index}, {name!r} {change}"


def _result_of(job: Callable, entropy: int, numbered: tuple[int, Any]) -> Arrays:
    index, task = numbered
    rng = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=[index]))
    try:
        result = job(task, rng)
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


def _entropy(seed: int | np.random.Generator) -> int:
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**63))
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise GameError(f"The seed is {seed!r}. Give a non-negative integer or a NumPy Generator.")
    return int(seed)
