"""Many independent jobs: seeded, in parallel, and resumable."""

import dataclasses
import datetime
import dis
import enum
import functools
import hashlib
import inspect
import json
import numbers
import os
import site
import sys
import zipfile
from collections.abc import Callable, Iterable, Mapping, Set
from pathlib import Path, PurePath
from types import CodeType
from typing import Any, TypeVar

import joblib
import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from .files import PARTIAL_PREFIX, replace_atomically
from .model.errors import GameError
from .model.game import Game
from .model.table import TableGame

__all__ = ["SweepSaveError", "progress_bar", "run_sweep"]

Task = TypeVar("Task")
Arrays = dict[str, np.ndarray]

_FORMAT = {"format": "cgt.sweep", "version": 1}
_MANIFEST = "manifest.json"
_CONTENTS = "task contents"  # a version-1 manifest may lack it
_QUIET_SECONDS = 2
_OUR_PACKAGES = {"cgt", "rscg", "socf"}
_INSTALLED = (site.getusersitepackages(), *site.getsitepackages())
_PRINTED = (numbers.Number, bytes, range, PurePath, enum.Enum, datetime.date, datetime.timedelta)


class SweepSaveError(GameError):
    """A finished job could not be saved. `results` maps task numbers to all that was finished."""

    results: dict[int, Arrays]


def run_sweep(
    job: Callable[[Task, np.random.Generator], Mapping[str, ArrayLike]],
    tasks: Iterable[Task],
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int | np.random.Generator = 0,
    n_jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> list[Arrays]:
    """Run ``job(task, rng)`` for every task, and return the results in the tasks' order.

    A task's generator depends only on `seed` and the task's position. So the results are the same
    for any number of workers, on any backend, and whether or not the sweep was interrupted.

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
        The number of worker processes, or -1 for one a core. None defers to
        `joblib.parallel_config`, and without that runs in this process.
    out
        A folder in which each job is saved as it finishes. The same call runs only what is
        missing there. The calling process does the writing, so workers need no shared disk.
        A folder that was written with other settings, another seed or other tasks is refused.
    progress
        Whether to show a bar. By default one appears after two seconds.

    Raises
    ------
    GameError
        If `out` holds another sweep or other files.
    SweepSaveError
        If a result cannot be saved, as on a full disk.

    Notes
    -----
    Tasks are compared by their contents: numbers, text, containers, arrays, pandas objects,
    dataclasses, games, and your own functions and objects with the code and the global variables
    that they use. A function from an installed library counts by its name, and any other object
    from one by its type. `job` is not compared, so that you can mend it and resume.

    Examples
    --------
    >>> from cgt.sweeps import run_sweep
    >>> def roll(dice, rng):
    ...     return {"faces": rng.integers(1, 7, size=dice)}
    >>> [len(result["faces"]) for result in run_sweep(roll, [1, 2, 3], seed=0)]
    [1, 2, 3]
    """
    tasks = list(tasks)
    entropy = _entropy(seed)
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise GameError(f"n_jobs is {n_jobs!r}. Give a number of workers, or -1 for one a core.")
    folder = None if out is None else Path(out)
    results: dict[int, Arrays] = {}
    if folder is not None:
        _claim(folder, _manifest(tasks, entropy, settings or {}))
        paths = (_job_path(folder, index) for index in range(len(tasks)))
        results = {index: _load(path) for index, path in enumerate(paths) if path.exists()}

    missing = [index for index in range(len(tasks)) if index not in results]
    with progress_bar(total=len(tasks), initial=len(results), unit="job", progress=progress) as bar:
        finished = joblib.Parallel(n_jobs=n_jobs, return_as="generator_unordered")(
            joblib.delayed(_run_job)(job, tasks[index], entropy, index) for index in missing
        )
        try:
            for index, result in finished:
                results[index] = result
                if folder is not None:
                    _save(folder, index, results)
                bar.update()
        except BaseException as error:
            finished.throw(error)  # joblib stops its workers, and raises the error again
    return [results[index] for index in range(len(tasks))]


def progress_bar(
    items: Iterable[Any] | None = None, *, progress: bool | None = None, **options: Any
) -> tqdm:
    """Return the `tqdm` bar that a ``progress`` argument stands for. `options` go to `tqdm`.

    True shows it at once, False never, and None after two seconds.

    Examples
    --------
    >>> sum(progress_bar(range(4), progress=False))
    6
    """
    delay = _QUIET_SECONDS if progress is None else 0
    return tqdm(items, disable=not (progress is None or progress), delay=delay, **options)


def _entropy(seed: int | np.random.Generator) -> int:
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**63))
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise GameError(f"The seed is {seed!r}. Give a non-negative integer or a NumPy Generator.")
    return int(seed)


def _run_job(job: Callable[..., Any], task: Any, entropy: int, index: int) -> tuple[int, Arrays]:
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
    return index, arrays


def _manifest(tasks: list[Any], entropy: int, settings: Mapping[str, Any]) -> dict[str, Any]:
    try:
        plain_settings = json.loads(json.dumps(dict(settings), default=lambda a: a.tolist()))
    except (AttributeError, TypeError) as error:
        raise GameError(
            f"The settings cannot be stored ({error}). "
            "Use numbers, strings, lists, dicts and arrays."
        ) from error
    try:
        contents = json.dumps(_contents(tasks, {}))
    except RecursionError:
        raise GameError(
            "The tasks are nested too deeply to be recognised on resuming. "
            "Use numbers or names as tasks, and let the job look up the rest."
        ) from None
    return _FORMAT | {
        "seed": entropy,
        "task count": len(tasks),
        "tasks": _digest(json.dumps(tasks, default=_outline, skipkeys=True).encode()),
        "settings": plain_settings,
        _CONTENTS: _digest(contents.encode()),
    }


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _outline(value: Any) -> Any:
    """Stand in for a part of a task that is not JSON, in the same way in every process."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else type(value).__name__


def _contents(value: Any, seen: dict[int, tuple[int, Any]]) -> Any:
    """Return JSON data that changes with what `value` holds, and not between processes."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        return [value.dtype.str, value.shape, _digest(value.tobytes())]
    if isinstance(value, np.ndarray | np.generic):
        return _contents(value.tolist(), seen) if value.dtype != np.longdouble else str(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, _PRINTED):
        return str(value)
    if isinstance(value, Set):  # whose order differs between processes
        return sorted(json.dumps(_contents(item, dict(seen))) for item in value)
    if isinstance(value, list | tuple | Mapping):
        items = value.items() if isinstance(value, Mapping) else value
        return [_contents(item, seen) for item in items]
    if _is_yours(value):  # then it may refer to itself
        if id(value) in seen:
            return seen[id(value)][0]
        seen[id(value)] = len(seen), value  # kept alive, so that nothing else gets its id
    return _contents(_parts(value), seen)


def _parts(value: Any) -> Any:
    """Take one object apart. A library's internals are left out, as they change with releases."""
    kind = type(value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_consts
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if inspect.ismethod(value):
        return value.__func__, value.__self__
    if isinstance(value, property | functools.cached_property):
        return value.fget if isinstance(value, property) else value.func
    if inspect.isfunction(value) and _is_yours(value):
        names = sorted(_globals_read(value.__code__) & value.__globals__.keys())
        used = {name: value.__globals__[name] for name in names}
        enclosed = inspect.getclosurevars(value).nonlocals
        return value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, used
    if inspect.isclass(value) and _is_yours(value):
        # Python adds dunders of its own, some only when an instance is first copied.
        own = {k: v for k, v in vars(value).items() if k == "__call__" or not k.startswith("__")}
        return value.__name__, value.__bases__, own
    if inspect.isclass(value) or inspect.ismodule(value):
        return value.__name__
    if hasattr(kind, "to_numpy"):  # pandas
        return [list(axis) for axis in getattr(value, "axes", [])], value.to_numpy()
    if isinstance(value, TableGame):
        return value.players, value.kind, value.to_vector(order="bitmask")
    if isinstance(value, Game) and hasattr(value, "recipe") and not _is_yours(value):
        return value.players, value.kind, value.recipe()
    if dataclasses.is_dataclass(value):
        return kind, [getattr(value, f.name, None) for f in dataclasses.fields(value) if f.compare]
    if _is_yours(value) or isinstance(value, Game):
        state: Any = object.__getstate__(value)  # a dict of attributes, or with slots two
        return kind, [
            (name, item)
            for part in (state if isinstance(state, tuple) else [state])
            for name, item in (part or {}).items()
            if not isinstance(getattr(kind, name, None), functools.cached_property)
        ]
    if _package(kind) in _OUR_PACKAGES and "__reduce__" in vars(kind):
        return value.__reduce__()
    return getattr(value, "__wrapped__", None) or getattr(value, "__name__", kind.__name__)


def _globals_read(code: CodeType) -> set[str]:
    names = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    return names.union(*(_globals_read(c) for c in code.co_consts if isinstance(c, CodeType)))


def _package(source: Any) -> str:
    return str(source.__module__).partition(".")[0]


def _is_yours(value: Any) -> bool:
    """Tell whether a function, a class or an object's class is outside the installed libraries."""
    source = value if inspect.isfunction(value) or inspect.isclass(value) else type(value)
    if _package(source) in _OUR_PACKAGES or _package(source) in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(source.__module__), "__file__", None)
    return not (file or "").startswith(_INSTALLED)


def _claim(folder: Path, manifest: dict[str, Any]) -> None:
    """Start a sweep in an empty folder, or check that the folder holds this very sweep."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        empty = all(entry.name.startswith(PARTIAL_PREFIX) for entry in folder.iterdir())
    except OSError as error:
        raise GameError(f"Cannot use {folder} as a folder: {error.strerror}.") from error
    if empty:
        with replace_atomically(folder / _MANIFEST) as temporary:
            temporary.write_text(json.dumps(manifest, indent=2), encoding="utf-8")
        return
    try:
        stored = json.loads((folder / _MANIFEST).read_bytes())
    except (OSError, ValueError):
        stored = None
    if not isinstance(stored, dict) or stored.get("format") != _FORMAT["format"]:
        raise GameError(f"{folder} holds files that are not a sweep's. Name a new or empty folder.")
    difference = _first_difference(stored | {_CONTENTS: None}, manifest | {_CONTENTS: None})
    if not difference and stored.get(_CONTENTS, manifest[_CONTENTS]) != manifest[_CONTENTS]:
        difference = "the tasks differ in their data, or in code or variables that they use"
    if difference:
        raise GameError(
            f"{folder} holds another sweep: {difference}. "
            "Repeat the original call to resume it, or name a new folder."
        )


def _first_difference(stored: dict[str, Any], given: dict[str, Any]) -> str | None:
    for name in given | stored:
        old, new = stored.get(name), given.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            if difference := _first_difference(old, new):
                return f"in its {name}, {difference}"
        elif old != new and json.dumps(old) != json.dumps(new):  # as text, NaN equals itself
            return f"{name} was {old!r:.70} and is now {new!r:.70}"
    return None


def _job_path(folder: Path, index: int) -> Path:
    return folder / f"job-{index:06d}.npz"


def _save(folder: Path, index: int, results: dict[int, Arrays]) -> None:
    try:
        # np.savez would take results named "file" or "allow_pickle" for its own arguments.
        with (
            replace_atomically(_job_path(folder, index)) as temporary,
            zipfile.ZipFile(temporary, "w") as archive,
        ):
            for name, array in results[index].items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
    except GameError as error:
        failure = SweepSaveError(
            f"{error} Then repeat the call: it resumes from the {len(results) - 1} saved jobs. "
            "This error's .results holds those and the unsaved one."
        )
        failure.results = results
        raise failure from error


def _load(path: Path) -> Arrays:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return dict(archive)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise GameError(f"{path} is damaged. Delete it, and its job will run again.") from error
