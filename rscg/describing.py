"""Strategies as plain data, so that files can name them without pickle."""

import dataclasses
from typing import Any

import cgt

from .bayesian import BayesianLambdaCore, RidgeLambdaCore
from .features import Features
from .interests import UCB1, UCBV
from .strategies import EpsilonGreedy, LambdaCore, RandomStructure, Singletons

_BUILT_IN = {
    f"rscg.{kind.__name__}": kind
    for kind in (
        *(BayesianLambdaCore, EpsilonGreedy, LambdaCore, RandomStructure, Singletons),
        *(RidgeLambdaCore, UCB1, UCBV, Features),
    )
}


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


def method_of(strategy: Any, is_exact: bool) -> str:
    """Name a strategy, and say if the search over structures is not the exact one."""
    return name_of(strategy) + ("" if is_exact else "; λ is an upper bound on the least")


def describe(value: Any) -> Any:
    """Return a built-in strategy's type and settings as JSON data. A user's code becomes ``{}``.

    Examples
    --------
    >>> describe(UCB1(0.5)), describe(len)
    ({'type': 'rscg.UCB1', 'c': 0.5}, {})
    """
    if type(value) not in _BUILT_IN.values():
        return {} if callable(value) else value
    settings = {name: describe(setting) for name, setting in vars(value).items()}
    return {"type": f"rscg.{type(value).__name__}", **settings}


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
    name = settings.pop("type", None)
    if not isinstance(name, str) or name not in _BUILT_IN:
        raise cgt.GameError(
            "the run was saved with a strategy or an interest of your own, and files hold no "
            "code: pass it again, as OnlineRun.load(path, strategy=...)"
        )
    return _BUILT_IN[name](**{key: rebuild(value) for key, value in settings.items()})
