"""A folder of saved work: its owner, its manifest, and a sweep's file for each finished job."""

import functools
import hashlib
import importlib.metadata
import json
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import GameError
from ..base.files import PARTIAL_PREFIX, as_path, replace_atomically
from ..base.formats import Format

Arrays = dict[str, np.ndarray]
Manifest = dict[str, Any]

SWEEP = Format("cgt.sweep", 2)
WORTHS = Format("cgt.worths", 1)

_FORMATS = {stored.name: stored for stored in (SWEEP, WORTHS)}
_MANIFEST = "manifest.json"
_LOCK = ".lock"


class SweepSaveError(GameError):
    """A finished job could not be saved. `results` maps task numbers to all that was finished."""

    results: dict[int, Arrays]


def saved_settings(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the settings of the sweep in a folder, or none if the folder is new.

    Examples
    --------
    >>> import tempfile
    >>> from cgt.sweeps import run_sweep
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = run_sweep(lambda task, rng: {}, [1], settings={"steps": 5}, out=folder)
    ...     saved_settings(folder)
    {'steps': 5}
    """
    return (_stored_manifest(as_path(folder)) or {}).get("settings", {})


def saved_jobs(folder: str | os.PathLike[str]) -> dict[int, Arrays]:
    """Return the results in a folder by task number, without running or checking anything.

    Examples
    --------
    >>> import tempfile
    >>> from cgt.sweeps import run_sweep
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = run_sweep(lambda task, rng: {"square": task**2}, [3, 4], out=folder)
    ...     saved_jobs(folder)
    {0: {'square': array(9)}, 1: {'square': array(16)}}
    """
    named = (re.fullmatch(r"job-(\d{6,})\.npz", path.name) for path in as_path(folder).glob("*"))
    indices = sorted(int(match[1]) for match in named if match)
    return {index: _load(_job_path(as_path(folder), index)) for index in indices}


def identity(tasks: list[Any], entropy: int, settings: Mapping[str, Any]) -> Manifest:
    """Return what must be equal for a folder to hold the same sweep, whoever vouches for it."""
    try:
        plain_settings = json.loads(json.dumps(dict(settings), default=lambda a: a.tolist()))
    except (AttributeError, TypeError) as error:
        raise GameError(
            f"The settings cannot be stored ({error}). "
            "Use numbers, strings, lists, dicts and arrays."
        ) from error
    try:
        outline = json.dumps(tasks, default=_outline, skipkeys=True)
    except (RecursionError, ValueError):
        raise GameError(
            "The tasks are nested too deeply to be recognised on resuming. "
            "Use numbers or names as tasks, and let the job look up the rest."
        ) from None
    return {
        "seed": entropy,
        "task count": len(tasks),
        "tasks": hashlib.sha256(outline.encode()).hexdigest(),
        "settings": plain_settings,
    }


def _outline(value: Any) -> Any:
    """Stand in for a part of a task that is not JSON, in the same way in every release."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else type(value).__name__


@contextmanager
def resuming(
    folder: Path,
    form: Format,
    expected: Manifest,
    fingerprint: Callable[[], str],
    has_results: Callable[[], bool],
    changed_result: Callable[[bool], str | None] | None,
    earlier: tuple[str, ...] = (),
) -> Iterator[None]:
    """Own a folder, if the evidence says that its results are those of the work at hand.

    `changed_result` is the spot check, which is told whether the fingerprint was recognised.
    Without it the results are trusted. `earlier` holds other fingerprints that stand for the work.
    """
    with _owning(folder):
        manifest = form.header() | expected
        known, before = _claim(folder, manifest, expected), [*earlier, fingerprint()]
        is_known = not set(before).isdisjoint(known)
        try:
            if has_results() and changed_result is not None:
                if known and not is_known:
                    _refuse(folder, form, "the code, or the data that it uses, have changed")
                if change := changed_result(is_known):
                    _refuse(folder, form, change)
            if not is_known:
                known, is_known = list(dict.fromkeys(before)), True
                _remember(folder, manifest, known)
            yield
        finally:
            # Work may change its own state, for example by counting calls or fitting a model. A
            # new process then sees a fingerprint from before the first run, and this process the
            # one from after the last.
            if is_known and (after := fingerprint()) not in known:
                _remember(folder, manifest, list(dict.fromkeys([*known[:2], *before, after])))


def _refuse(folder: Path, form: Format, change: str) -> None:
    anew = "Build the game again, to forget its worths, and name" if form is WORTHS else "Name"
    raise GameError(
        f"{folder} holds other work: {change}. {anew} a new folder. If the saved results still "
        "hold, as after mending a crash or with a noisy function, pass trust_saved=True."
    )


@contextmanager
def _owning(folder: Path) -> Iterator[None]:
    """Keep other processes out of a folder. The system frees the lock if its owner dies."""
    import filelock

    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _stored_manifest(folder)  # leave no lock among somebody's other files
            if os.access(folder, os.W_OK):  # an archive can still be read
                stack.enter_context(filelock.FileLock(folder / _LOCK, timeout=0))
        except filelock.Timeout:
            raise GameError(
                f"{folder} is in use by a sweep that is still running. "
                "Wait for it to end, or name another folder."
            ) from None
        except OSError as error:
            raise GameError(f"Cannot use {folder} as a folder: {error.strerror}.") from error
        yield


def _claim(folder: Path, manifest: Manifest, expected: Manifest) -> list[str]:
    """Start in an empty folder, or check that the folder holds what is `expected`.

    Return the stored fingerprints, unless other versions of Python or of this package took them.
    """
    stored = _stored_manifest(folder)
    if stored is None:
        _write_manifest(folder, manifest, [])
        return []
    if difference := _first_difference({name: stored.get(name) for name in expected}, expected):
        raise GameError(
            f"{folder} holds another sweep: {difference}. "
            "Repeat the original call to resume it, or name a new folder."
        )
    return stored.get("fingerprints", []) if stored.get("fingerprinted by") == _versions() else []


def _remember(folder: Path, manifest: Manifest, fingerprints: list[str]) -> None:
    """Store the fingerprints with which the work may resume."""
    with suppress(GameError):  # an archive or a full disk: what is saved can still be read
        _write_manifest(folder, manifest, fingerprints)


@functools.cache
def _versions() -> str:
    release = next(iter(importlib.metadata.distributions(name="coalitional-games")), None)
    rules = f"rules 3, Python {sys.version_info.major}.{sys.version_info.minor}"
    return rules if release is None else f"{rules}, coalitional-games {release.version}"


def _write_manifest(folder: Path, manifest: Manifest, fingerprints: list[str]) -> None:
    evidence = {"fingerprints": fingerprints, "fingerprinted by": _versions()}
    with replace_atomically(folder / _MANIFEST) as temporary:
        temporary.write_text(json.dumps(manifest | evidence, indent=2), "utf-8")


def _stored_manifest(folder: Path) -> Manifest | None:
    if all(path.name.startswith((PARTIAL_PREFIX, _LOCK)) for path in folder.glob("*")):
        return None
    try:
        stored = json.loads((folder / _MANIFEST).read_bytes())
        form = _FORMATS[stored["format"]]
    except (OSError, ValueError, KeyError, TypeError):
        raise GameError(
            f"{folder} holds files that are not a sweep's. Name a new or empty folder."
        ) from None
    form.version_of(stored, folder)
    return stored


def _first_difference(stored: Manifest, given: Manifest) -> str | None:
    for name in given | stored:
        old, new = stored.get(name), given.get(name)
        if isinstance(old, list) and isinstance(new, list) and f"{old!r:.70}" == f"{new!r:.70}":
            old, new = ({f"entry {k + 1}": x for k, x in enumerate(side)} for side in (old, new))
        if isinstance(old, dict) and isinstance(new, dict):
            if difference := _first_difference(old, new):
                return f"in its {name}, {difference}"
        elif old != new and json.dumps(old) != json.dumps(new):  # as text, NaN equals itself
            return f"{name} was {old!r:.70} and is now {new!r:.70}"
    return None


def _job_path(folder: Path, index: int) -> Path:
    return folder / f"job-{index:06d}.npz"


def save_job(folder: Path, index: int, results: dict[int, Arrays]) -> None:
    """Store one of the results, whole or not at all."""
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
