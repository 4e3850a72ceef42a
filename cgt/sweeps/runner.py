"""The runner: it seeds the jobs, spreads them over workers, and decides whether to resume."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import GameError
from ..base.files import as_path
from ..base.progress import progress_bar
from .fingerprints import fingerprint
from .folder import Arrays, Manifest, claim, identity, owning, remember, save_job, saved_jobs
from .spot_checks import rerun_some
from .workers import run_jobs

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
        if the settings, the seed or the `fingerprint` of the job and its tasks have changed, or
        if one of a few saved jobs now gives another result. Timings may differ.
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
    tasks = list(tasks)
    entropy = _entropy(seed)
    workers = _count_workers(n_jobs)
    run = partial(run_jobs, job, tasks, entropy, n_jobs)

    def changed_result(saved: dict[int, Arrays], recognised: bool) -> str | None:
        if recheck is not None:
            return recheck(saved)
        most = math.ceil(math.sqrt(len(saved))) if recognised else len(saved)
        return rerun_some(run, saved, most, workers)

    results: dict[int, Arrays] = {}
    with ExitStack() as stack:
        if out is not None:
            sweep = identity(tasks, entropy, settings or {})
            check = None if trust_saved else changed_result
            results = stack.enter_context(_resuming(as_path(out), sweep, (job, tasks), check))
        bar = progress_bar(total=len(tasks), initial=len(results), unit="job", progress=progress)
        stack.enter_context(bar)
        finished = run([index for index in range(len(tasks)) if index not in results])
        try:
            for index, result in finished:
                results[index] = result
                if out is not None:
                    save_job(Path(out), index, results)
                bar.update()
        except BaseException as error:
            finished.throw(error)  # stops the workers, and raises the error again
    return [results[index] for index in range(len(tasks))]


@contextmanager
def _resuming(
    folder: Path,
    sweep: Manifest,
    work: object,
    changed_result: Callable[[dict[int, Arrays], bool], str | None] | None,
) -> Iterator[dict[int, Arrays]]:
    """Own the folder, and yield its saved results if the evidence says that they still hold."""
    with owning(folder):
        known, saved, before = claim(folder, sweep), saved_jobs(folder), fingerprint(work)
        try:
            if saved and changed_result is not None:
                if known and before not in known:
                    _refuse(folder, "the code, or the data or variables that it uses, have changed")
                if change := changed_result(saved, bool(known)):
                    _refuse(folder, change)
            if before not in known:
                known = [before]
                remember(folder, sweep, known)
            yield saved
        finally:
            # A job may change its own state, for example by counting calls or fitting a model. A
            # new process then sees the fingerprint from before the run, and this process the one
            # from after it.
            if before in known and (after := fingerprint(work)) not in known:
                remember(folder, sweep, list(dict.fromkeys([known[0], before, after])))


def _refuse(folder: Path, change: str) -> None:
    raise GameError(
        f"{folder} holds other work: {change}. Name a new folder. If the saved results still "
        "hold, as after mending a crash or with a noisy function, pass trust_saved=True."
    )


def _count_workers(n_jobs: int | None) -> int:
    import joblib

    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise GameError(f"n_jobs is {n_jobs!r}. Give a number of workers, or -1 for one a core.")
    backend, _ = joblib.parallel.get_active_backend()
    if not backend.supports_return_generator:
        raise GameError(
            f"joblib's {type(backend).__name__} cannot hand results over as they finish. Choose "
            "'loky', which also runs processes, 'threading' or 'dask' in joblib.parallel_config."
        )
    return joblib.effective_n_jobs(n_jobs)


def _entropy(seed: int | np.random.Generator) -> int:
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**63))
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise GameError(f"The seed is {seed!r}. Give a non-negative integer or a NumPy Generator.")
    return int(seed)
