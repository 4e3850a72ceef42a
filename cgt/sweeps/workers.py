"""Running jobs in worker processes that have the same code and data as this one."""

import os
import random
import sys
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np

from ..base.errors import GameError
from .fingerprints import Reach, fingerprint, is_yours

_checked: dict[str, bool] = {}  # in a worker: whether it is fit for the latest round of jobs


class Workers:
    """The workers that `n_jobs` asks of joblib, on whichever backend is active when they run."""

    def __init__(self, n_jobs: int | None, batch_size: int | str = "auto") -> None:
        if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
            raise GameError(
                f"n_jobs is {n_jobs!r}. Give a number of workers, or -1 for one a core."
            )
        self._n_jobs, self._batch_size = n_jobs, batch_size
        self._round, self._are_unfit = uuid.uuid4(), False

    @property
    def count(self) -> int:
        """How many jobs run at once."""
        import joblib

        backend, _ = joblib.parallel.get_active_backend()
        if not backend.supports_return_generator:
            raise GameError(
                f"joblib's {type(backend).__name__} cannot hand results over as they finish. In "
                "joblib.parallel_config choose 'loky', which runs processes, 'threading' or 'dask'."
            )
        return 1 if self._are_unfit else joblib.effective_n_jobs(self._n_jobs)

    def run(
        self, job: Callable, tasks: Iterable[Any], keep: Callable[[Any, Any], None], uses: object
    ) -> None:
        """Call ``keep(task, job(task))`` as each job finishes. `uses` holds the user's code.

        A worker whose modules differ from ours hands its jobs back. It gets a second chance, since
        it may have imported a file before that was edited. What is left then runs in this process.
        So does a job that draws from a copy of a random generator, as every copy draws the same.
        """
        if self.count > 1:
            for _ in range(2):
                imports = _Imports.of(uses, job, self._round)
                if not (tasks := self._spread(job, tasks, keep, imports)):
                    return
                self._round = uuid.uuid4()
            self._are_unfit = True
            warnings.warn(f"The jobs run in this process, because {imports.doubts}.", stacklevel=3)
        for task in tasks:
            keep(task, job(task))

    def _spread(
        self, job: Callable, tasks: Iterable[Any], keep: Callable, imports: "_Imports"
    ) -> list[Any]:
        """Return the tasks that were handed back."""
        import joblib

        sent: dict[int, Any] = {}
        options = {"batch_size": self._batch_size, "return_as": "generator_unordered"}
        finished = joblib.Parallel(self._n_jobs, **options)(
            joblib.delayed(imports.run)(k, job, sent.setdefault(k, task))
            for k, task in enumerate(tasks)
        )
        try:
            for k, result in filter(None, finished):
                keep(sent.pop(k), result)
        except BaseException as error:
            finished.throw(error)  # joblib stops its workers, and raises the error again
        return list(sent.values())


@dataclass(frozen=True)
class _Imports:
    """The user's modules, functions and classes of which a worker imports its own copies."""

    objects: list[Any]
    modules: list[str]
    names: set[str]
    fingerprint: str
    round: uuid.UUID
    may_draw: bool
    job_id: int
    caller: int = field(default_factory=os.getpid)

    @classmethod
    def of(cls, value: object, job: Callable, round: uuid.UUID) -> "_Imports":
        """Find those that `value` refers to, and hash them as they are in this process."""
        reach = _reach_of(value)
        homes = [(item, home) for _, item in reach.seen.values() if (home := _home_of(item))]
        objects, modules = [item for item, _ in homes], sorted({home for _, home in homes})
        digest, may_draw = Reach(set(reach.names)).digest(objects), bool(_generators(reach))
        return cls(objects, modules, reach.names, digest, round, may_draw, id(job))

    @property
    def doubts(self) -> str:
        """Why a worker may have handed its jobs back, and what to do."""
        draws = (
            "each worker would draw the same numbers from its copy of a random generator. Make the "
            "generator inside your function, as with np.random.default_rng()"
        )
        differs = (
            f"workers that import {self.modules} get other code or data than it has. Reload what "
            "you edited, pass settings as arguments and not in a module's variables, and keep "
            "caches with functools.cache"
        )
        return ". Or else ".join([draws] * self.may_draw + [differs] * bool(self.objects))

    def run(self, label: int, job: Callable, task: Any) -> tuple[int, Any] | None:
        """Do a job. Return None if it needs what only the caller has, and forget the modules."""
        key, is_here = f"{self.round} {self.fingerprint}", os.getpid() == self.caller
        if is_here and id(job) == self.job_id:
            return label, job(task)
        if _checked.get(key) is False:
            return None
        if key not in _checked and self.modules and not is_here:
            random.seed()  # a module that seeds these on import gives all workers one stream
            np.random.seed()  # noqa: NPY002
        was_equal = is_here or key in _checked or self._is_equal()
        copies = _generators(_reach_of(job)) if self.may_draw else []
        before = _states(copies)
        result = job(task)  # it may load something on first use, which the caller has loaded
        is_fit = _states(copies) == before and (was_equal or self._is_equal())
        _checked.clear()
        if _checked.setdefault(key, is_fit):
            return label, result
        for name in [] if is_here else self.modules:
            sys.modules.pop(name, None)
        return None

    def _is_equal(self) -> bool:
        return Reach(set(self.names)).digest(self.objects) == self.fingerprint


def _reach_of(value: object) -> Reach:
    reach = Reach()
    deque(reach.pieces(value), maxlen=0)
    return reach


def _generators(reach: Reach) -> list[Any]:
    """List the random generators that have a state to copy."""
    of_torch = getattr(sys.modules.get("torch"), "Generator", random.Random)
    kinds = random.Random, np.random.Generator, np.random.RandomState, np.random.SeedSequence
    found = [item for _, item in reach.seen.values() if isinstance(item, (*kinds, of_torch))]
    return [item for item in found if not isinstance(item, random.SystemRandom)]


def _states(generators: list[Any]) -> list[str]:
    return [fingerprint(generator.__reduce__()) for generator in generators]


def _home_of(item: Any) -> str | None:
    """Name the user's module that `item` is, or in which it is found by its name."""
    home, found = item.__name__ if isinstance(item, ModuleType) else None, item
    if callable(item) and hasattr(item, "__qualname__"):
        found = sys.modules.get(home := str(getattr(item, "__module__", None)))
        for name in item.__qualname__.split("."):
            found = getattr(found, name, None)
    has_file = hasattr(sys.modules.get(home or ""), "__file__")
    return home if found is item and has_file and home != "__main__" and is_yours(home) else None
