"""Seeing what a user's learner or belief has learned that a saved run would lose."""

import copy
import pickle
import warnings
from typing import Any

import numpy as np

from ..learners.base import Learner
from ..model.component import Component


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("socf.")


def keep_untrained_copies(component: Component) -> None:
    """Let each component of a user's class remember itself as it is, unless it already does."""
    if not _is_ours(type(component)) and "_untrained" not in vars(component):
        vars(component)["_untrained"] = copy.deepcopy(component)
    for value in vars(component).values() if _is_ours(type(component)) else ():
        for part in value if isinstance(value, list) else [value]:
            if isinstance(part, Component):
                keep_untrained_copies(part)


def warn_of_lost_state(component: Component) -> None:
    """Warn of each attribute that has changed in training, and that `restore` leaves untouched."""
    for part in component.parts():
        warn_of_lost_state(part)
    if "_untrained" in vars(component) and (lost := _lost(component)):
        warnings.warn(
            f"The saved run lacks {', '.join(lost)}, which {type(component).__name__} changed in "
            "training. Unless that is only a cache, return it from state(), take it back in "
            "restore(state), and save again.",
            stacklevel=4,
        )


def _lost(trained: Component) -> list[str]:
    untrained = vars(trained)["_untrained"]
    base = next(filter(_is_ours, type(trained).__mro__))
    # What the built-in base class sets is saved by that class, or is worked out anew.
    inherited = vars(_started(untrained, base, trained)).keys() - vars(untrained).keys()
    own = sorted(vars(trained).keys() - inherited - {"_untrained"})
    twin = _started(untrained, type(trained), trained)
    before = {name: _digest(twin, name) for name in own}
    twin.restore(copy.deepcopy(trained.state()))
    return [name for name in own if _digest(trained, name) != before[name] == _digest(twin, name)]


def _started(untrained: Component, kind: Any, trained: Component) -> Component:
    """Return a copy that the methods of `kind` have made ready for the trained one's problem."""
    twin, rng = copy.deepcopy(untrained), np.random.default_rng(0)
    if isinstance(trained, Learner):
        kind.start(twin, trained.problem, rng, trained.informed)
        kind.believe(twin, trained.docs)
        kind.begin_episode(twin, None)
    else:
        kind.start(twin, trained.problem, rng)
    return twin


def _digest(component: Component, name: str) -> str | None:
    import joblib

    try:
        return joblib.hash(vars(component).get(name))
    except pickle.PicklingError:  # such as a defaultdict with a lambda
        return repr(vars(component)[name])
