"""Strategies as plain data, so that files can name them without pickle."""

import dataclasses
import functools
import hashlib
import inspect
from collections.abc import Mapping
from types import CodeType
from typing import Any

import numpy as np

import cgt

from .bayesian import BayesianLambdaCore
from .interests import UCB1, UCBV
from .strategies import EpsilonGreedy, LambdaCore, RandomStructure, Singletons

_BUILT_IN = {
    f"rscg.{kind.__name__}": kind
    for kind in (
        *(BayesianLambdaCore, EpsilonGreedy, LambdaCore, RandomStructure, Singletons),
        *(UCB1, UCBV),
    )
}
_DEEPEST = 8  # objects may refer to themselves


def name_of(strategy: Any) -> str:
    """Name a strategy for a result's ``method``.

    Examples
    --------
    >>> name_of(UCB1()), name_of(len)
    ('UCB1(c=1.0)', 'len')
    """
    if not dataclasses.is_dataclass(strategy):
        return getattr(strategy, "__name__", type(strategy).__name__)
    values = {field.name: getattr(strategy, field.name) for field in dataclasses.fields(strategy)}
    shown = (f"{name}={name_of(v) if callable(v) else repr(v)}" for name, v in values.items())
    return f"{type(strategy).__name__}({', '.join(shown)})"


def describe(value: Any, depth: int = 0) -> Any:
    """Return JSON data that changes with a strategy's settings or code, and not between runs.

    Examples
    --------
    >>> describe(UCB1(0.5))
    {'type': 'rscg.UCB1', 'c': 0.5}
    """
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str | int | float | None):
        return value
    if depth > _DEEPEST or inspect.ismodule(value) or inspect.isclass(value):
        return getattr(value, "__name__", type(value).__name__)
    if isinstance(value, list | tuple):
        return [describe(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(describe(item, depth + 1)) for item in value)
    if isinstance(value, Mapping):
        return {str(key): describe(item, depth + 1) for key, item in value.items()}
    return describe(_parts(value), depth + 1)


def _parts(value: Any) -> dict[str, Any]:
    kind = type(value)
    if kind in _BUILT_IN.values():
        return {"type": f"rscg.{kind.__name__}", **vars(value)}
    if isinstance(value, functools.partial):
        return {"type": value.func, "arguments": value.args, "keywords": value.keywords}
    if inspect.ismethod(value):
        return {"type": value.__func__, "self": value.__self__}
    if isinstance(value, CodeType):
        digest = hashlib.sha256(value.co_code + repr(value.co_names).encode()).hexdigest()
        return {"digest": digest[:16], "constants": value.co_consts}
    if inspect.isfunction(value):
        scope = inspect.getclosurevars(value)
        constants = {k: v for k, v in scope.globals.items() if isinstance(v, str | int | float)}
        return {
            "type": value.__qualname__,
            "code": value.__code__,
            "defaults": (value.__defaults__, value.__kwdefaults__),
            "variables": {**scope.nonlocals, **constants},
        }
    call = inspect.getattr_static(kind, "__call__", None)
    return {
        "type": kind.__qualname__,
        "code": call if inspect.isfunction(call) else getattr(value, "__name__", None),
        "attributes": getattr(value, "__dict__", None),
    }


def rebuild(description: Any) -> Any:
    """Return the built-in strategy that `describe` described.

    Examples
    --------
    >>> rebuild(describe(LambdaCore(UCB1(0.5)))) == LambdaCore(UCB1(0.5))
    True
    """
    if not isinstance(description, dict):
        return description
    settings = dict(description)
    name = settings.pop("type")
    if not isinstance(name, str) or name not in _BUILT_IN:
        raise cgt.GameError(
            "the run was saved with a strategy or an interest of your own, and files hold no "
            "code: pass it again, as OnlineRun.load(path, strategy=...)"
        )
    return _BUILT_IN[name](**{key: rebuild(value) for key, value in settings.items()})
