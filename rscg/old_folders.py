"""Opening experiment folders of earlier versions.

Their Bayesian learner was another, so its rows may differ from today's. The jobs of version 1 have
no stability regret, and its settings may describe users' code, which sweeps now fingerprint.
"""

import json
import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import cgt

from .bayesian import BayesianLambdaCore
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
    outdated = [name for name, now in strategies.items() if _predates(earlier.get(name), now)]
    # The studies' own strategies wrap that learner.
    outdated += [name for name in given if getattr(given[name], "__module__", "") == "rscg.studies"]
    each = jobs // len(strategies)

    def recheck(saved: dict[int, Job]) -> str | None:
        for place, name in enumerate(strategies):
            done = [k for k in saved if k // each == place]
            checked = done if name in outdated else {*done[:1], *done[-1:]}
            if all(_agree(saved[k], play(k)) for k in checked):
                continue
            if name not in outdated:
                return f"{name!r} now gives other results"
            cause = f"{name!r} was played by an earlier release's Bayesian learner, which differs"
            if len(done) < each:
                return cause
            warnings.warn(f"{cause}. Name a new folder to play today's.", stacklevel=2)
        return None

    settings = settings | {
        "version": stored.get("version"),
        "strategies": strategies | {name: {} for name in outdated},
    }
    return _overlay(stored, settings), recheck


def _predates(stored: Settings | None, now: Settings) -> bool:
    """Tell whether `stored` is an old Bayesian learner with the settings of `now`."""
    default = describe(BayesianLambdaCore())
    if not stored or stored.get("type") != default["type"]:
        return False
    return json.loads(json.dumps(now)) == default | stored


def _agree(job: Job, other: Job) -> bool:
    return all(np.allclose(job[name], other[name], rtol=1e-9, atol=0) for name in ("regret", "mae"))


def _overlay(stored: Any, given: Any) -> Any:
    """Return `given`, completed by whatever else `stored` says."""
    if isinstance(stored, dict) and isinstance(given, dict):
        return stored | {name: _overlay(stored.get(name), value) for name, value in given.items()}
    return given
