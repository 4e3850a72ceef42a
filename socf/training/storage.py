"""A run on disk: one NumPy archive with a JSON header, and no pickle.

Version 2 added the state that further training needs, names, and the rewards of each agent.
Version 3 added the ledger of who did what.
"""

import dataclasses
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from cgt import GameError, replace_atomically
from cgt.base import Format

from ..beliefs.base import Belief
from ..beliefs.hidden import HiddenTypes
from ..beliefs.private import PrivateBeliefs
from ..learners.base import Learner
from ..learners.by_type import LearnersByType
from ..model.component import Component, State, nest, unnest
from ..model.protocol import Protocol
from ..model.scenario import Scenario
from ..search.actions import Action
from . import registry, session
from .lost_state import warn_of_lost_state

SERIES = (
    *("rewards", "scores", "proposals", "tasks_done", "seconds", "type_rewards", "agent_rewards"),
    *("docs", "true_docs", "types_recovered"),
)
_FORMAT = Format("socf.run", 3)
_DAMAGE = (
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
)
_NAMES = ("type_names", "task_names", "agent_names")

Json = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class _Unsaved:
    """Stands in for a function of the protocol, which a file cannot hold."""

    option: str
    name: str

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *_: object) -> NoReturn:
        raise GameError(
            f"The run's {self.option} was the function {self.name}, and a file holds no code. "
            f"Pass it again as {self.option}=."
        )


def save_run(run: Mapping[str, Any], path: str | os.PathLike[str], overwrite: bool) -> None:
    """Write the fields of a `Run`."""
    if Path(path).exists() and not overwrite:
        raise GameError(f"{path} exists. Name another file, or pass overwrite=True.")
    arguments = {k: v for k, v in run["scenario"].arguments().items() if v is not None}
    header = _FORMAT.header() | {
        **{name: run[name] for name in ("method", "completed", "trained", "update", "agent_names")},
        "task_names": run["task_names"],
        "names": {name: arguments.pop(name) for name in _NAMES if name in arguments},
        "protocol": {
            name: {"function": getattr(value, "__name__", repr(value))}
            if callable(value)
            else value
            for name, value in vars(run["protocol"]).items()
        },
        "learner": describe(run["learner"]),
        "belief": describe(run["belief"]),
    }
    arrays: dict[str, Any] = {name: run[name] for name in SERIES} | nest("scenario", arguments)
    arrays["header"] = json.dumps(header, default=_plain)
    if run["ledger"] is not None:
        arrays["ledger"] = run["ledger"]
    if run["learner"] is not None:
        arrays |= nest("learner", run["learner"].state()) | nest("belief", run["belief"].state())
    for name, values in arrays.items():
        if np.asarray(values).dtype.hasobject:
            raise GameError(f"{name} cannot be stored without pickle. Use arrays of numbers.")
    with replace_atomically(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **arrays)
    for component in filter(None, (run["learner"], run["belief"])):
        warn_of_lost_state(component)


def _plain(value: object) -> object:
    """Return a NumPy scalar as a number, and a label such as a date as text."""
    return value.item() if isinstance(value, np.generic) else str(value)


def labels(stored: Any) -> Any:
    """Undo JSON's turning of tuples into lists."""
    return tuple(map(labels, stored)) if isinstance(stored, list) else stored


def describe(component: Component | None) -> Json | None:
    """Name a component's class, and give its settings if a file can rebuild it from them."""
    if component is None:
        return None
    kind = type(component)
    described: Json = {"class": kind.__name__}
    match component:
        case LearnersByType() if kind is LearnersByType:
            return described | {"parts": list(map(describe, component.learners))}
        case PrivateBeliefs() if kind is PrivateBeliefs:
            return described | {"of": describe(component.template), "disclose": component.disclose}
        case HiddenTypes() if kind is HiddenTypes:
            return described | {"of": describe(component.template), "sweeps": component.sweeps}
    settings = {field.name: getattr(component, field.name) for field in dataclasses.fields(kind)}
    ours = kind.__name__ in registry.CLASSES and kind.__module__.startswith("socf.")
    plain = not any(map(callable, settings.values()))
    return described | {"settings": settings if ours and plain else None}


def load_run(
    path: str | os.PathLike[str],
    learner: Learner | None,
    belief: Belief | None,
    learners: registry.ByType | None,
) -> dict[str, Any]:
    """Return the fields of a saved `Run`."""
    with reading(path, "Run.save"):
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            # NumPy would parse an array before it has seen the checksum.
            if damaged := zipfile.ZipFile(file).testzip():
                raise zipfile.BadZipFile(damaged)
            arrays = dict(archive)
        header = json.loads(str(arrays["header"]))
        if _FORMAT.version_of(header, path) == 1:
            _upgrade(header, arrays)
        return _fields(header, arrays, learner, belief, learners)


@contextmanager
def reading(path: str | os.PathLike[str], writer: str) -> Iterator[None]:
    """Turn what goes wrong in reading a file into a `GameError`."""
    try:
        yield
    except GameError:
        raise
    except OSError as error:
        raise GameError(f"Cannot read {path}: {error.strerror}.") from error
    except _DAMAGE as error:
        raise GameError(
            f"{path} is not a saved run, is damaged, or does not fit the given learner or belief "
            f"({error!r:.200}). Name a file that {writer} wrote."
        ) from error


def _upgrade(header: Json, arrays: State) -> None:
    """Bring the contents of a file of version 1 to version 2, in place."""
    scenario, episodes = _scenario({}, arrays), len(arrays["scores"])
    update = re.search(r"updated by (\w+)", header["method"])
    header |= {"names": {}, "agent_names": list(scenario.agent_names)}
    header |= {"update": update and update[1], "trained": episodes if update else 0}
    if header["private"]:
        header["belief"] = {"class": "PrivateBeliefs", "of": header["belief"], "disclose": 0}
    arrays["true_docs"] = np.tile(scenario.truth, (episodes, 1))
    arrays["types_recovered"] = np.ones(episodes)
    arrays["agent_rewards"] = np.full((episodes, scenario.n_agents), np.nan)  # never recorded


def _scenario(names: Json, arrays: State) -> Scenario:
    arguments: dict[str, Any] = {k: v[()] for k, v in unnest("scenario", arrays).items()}
    return Scenario(**arguments, **{name: labels(stored) for name, stored in names.items()})


def _fields(
    header: Json, arrays: State, learner: Any, belief: Any, learners: registry.ByType | None
) -> dict[str, Any]:
    scenario = _scenario(header["names"], arrays)
    if header["learner"] is None:
        if (learner, belief, learners) != (None, None, None):
            raise GameError("The run was of a policy. Leave out learner=, learners= and belief=.")
    else:
        learner = _learner(header["learner"], learner, learners, scenario)
        belief = _belief(header["belief"], belief)
        session.start(scenario, learner, belief, np.random.default_rng(0))
        belief.restore(unnest("belief", arrays))
        learner.transfer(session.seen(scenario, belief))
        learner.restore(unnest("learner", arrays))
        learner.believe(np.atleast_2d(belief.estimate()))
    settings: Json = {
        name: _Unsaved(name, value["function"]) if isinstance(value, dict) else value
        for name, value in header["protocol"].items()
    }
    return {
        **{name: arrays[name] for name in SERIES},
        **{name: header[name] for name in ("method", "trained", "update")},
        "agent_names": labels(header["agent_names"]),
        "task_names": labels(header.get("task_names", scenario.task_names)),
        "ledger": arrays.get("ledger"),
        "completed": tuple(Action(tuple(counts), task) for counts, task in header["completed"]),
        "scenario": scenario,
        "protocol": Protocol(**settings),
        "learner": learner,
        "belief": belief,
    }


def _learner(
    saved: Json, given: Learner | None, learners: registry.ByType | None, scenario: Scenario
) -> Learner:
    if "parts" not in saved:
        if learners is not None:
            raise GameError("The run had one learner for all types. Leave out learners=.")
        return rebuild(saved, given, Learner)
    if isinstance(given, LearnersByType):
        learners = given.learners
    named = registry.by_type(learners or {}, scenario)
    return LearnersByType(
        [rebuild(part, named.get(k, given), Learner) for k, part in enumerate(saved["parts"])]
    )


def _belief(saved: Json, given: Belief | None) -> Belief:
    if "of" not in saved:
        return rebuild(saved, given, Belief)
    inner = _belief(saved["of"], getattr(given, "template", given))
    if saved["class"] == "HiddenTypes":
        return HiddenTypes(inner, sweeps=saved["sweeps"])
    return PrivateBeliefs(inner, disclose=saved["disclose"])


def rebuild(saved: Json, given: Any, base: type) -> Any:
    """Invert `describe`, for a component that has no parts. `given` is the user's instance."""
    role = base.__name__.lower()
    if given is not None:
        given = registry.build(given, base)
    if saved["settings"] is not None:
        # Earlier releases let RandomLearner have settings, which did nothing.
        settings = {} if saved["class"] == "RandomLearner" else saved["settings"]
        stored = registry.built_in(saved["class"])(**settings)
        if given is not None and describe(given) != describe(stored):
            raise GameError(f"The run's {role} was {stored!r}, not {given!r}. Leave out {role}=.")
        return stored
    if type(given).__name__ != saved["class"]:
        raise GameError(
            f"The run's {role} was a {saved['class']}, which a file cannot rebuild. "
            f"Pass an instance with the same settings as {role}=."
        )
    return given
