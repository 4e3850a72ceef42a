"""Opening experiment folders of earlier versions.

Their Bayesian learner was another, and their ridge learner broke ties otherwise, so those rows may
differ from today's. The jobs of version 1 have no stability regret, and its settings may describe
users' code, which sweeps now fingerprint.
"""

import json
import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import cgt

from .bayesian import BayesianLambdaCore, RidgeLambdaCore
from .checks import Floats
from .decisions import Strategy
from .describing import describe

VERSION = 3  # in the settings. Folders of version 1 have none

Settings = dict[str, Any]
Job = dict[str, Floats]
Recheck = Callable[[dict[int, Job]], str | None]


def reconcile(
    folder: str | os.PathLike[str],
    settings: Settings,
    given: Mapping[str, Strategy],
    play: Callable[[int], Job],
    jobs: int,
) -> tuple[Settings, Recheck | None]:
    """Return `settings` as the folder spells them, and a check for an old learner's rows."""
    stored = cgt.sweeps.saved_settings(folder)
    if not stored or stored.get("version") not in (None, 2):
        return settings, None
    earlier, strategies = stored.get("strategies", {}), settings["strategies"]
    outdated = [name for name in given if _has_changed(given[name], earlier.get(name))]
    each = jobs // len(strategies)

    def recheck(saved: dict[int, Job]) -> str | None:
        for place, name in enumerate(strategies):
            done = [k for k in saved if k // each == place]
            checked = done if name in outdated else {*done[:1], *done[-1:]}
            if all(_agree(saved[k], play(k)) for k in checked):
                continue
            if name not in outdated:
                return f"{name!r} now gives other results"
            cause = f"{name!r} was played by an earlier release's learner, which differs"
            if len(done) < each:
                return cause
            warnings.warn(f"{cause}. Name a new folder to play today's.", stacklevel=2)
        return None

    settings = settings | {
        "version": stored.get("version"),
        "strategies": strategies | {name: {} for name in outdated},
    }
    return _overlay(stored, settings), recheck


def _has_changed(strategy: Strategy, stored: Settings | None) -> bool:
    """Tell whether `stored` is an earlier form of `strategy`, with the same settings."""
    if getattr(strategy, "__module__", None) == "rscg.studies":  # these wrap the Bayesian learner
        return True
    kind = type(strategy)
    if not stored or kind not in (BayesianLambdaCore, RidgeLambdaCore):
        return False
    return json.loads(json.dumps(describe(strategy))) == describe(kind()) | stored


def _agree(job: Job, other: Job) -> bool:
    return all(np.allclose(job[name], other[name], rtol=1e-9, atol=0) for name in ("regret", "mae"))


def _overlay(stored: Any, given: Any) -> Any:
    """Return `given`, completed by whatever else `stored` says."""
    if isinstance(stored, dict) and isinstance(given, dict):
        return stored | {name: _overlay(stored.get(name), value) for name, value in given.items()}
    return given
