"""Digests of what Python objects hold, by which a resumed sweep recognises its tasks."""

import dataclasses
import datetime
import dis
import enum
import functools
import hashlib
import inspect
import json
import numbers
import site
import sys
from collections.abc import Mapping, Set
from pathlib import PurePath
from types import CodeType
from typing import Any

import numpy as np

from .model.game import Game
from .model.table import TableGame

_OUR_PACKAGES = {"cgt", "rscg", "socf"}
_INSTALLED = (site.getusersitepackages(), *site.getsitepackages())
_PRINTED = (numbers.Number, bytes, range, PurePath, enum.Enum, datetime.date, datetime.timedelta)


def digest(data: bytes) -> str:
    """Return the SHA-256 digest of some bytes."""
    return hashlib.sha256(data).hexdigest()


def fingerprint(value: Any) -> str:
    """Return a digest that changes with what `value` holds, and not between processes.

    Examples
    --------
    >>> fingerprint({1, 2}) == fingerprint({2, 1}) != fingerprint({1, 3})
    True
    """
    return digest(json.dumps(_contents(value, {})).encode())


def _contents(value: Any, seen: dict[int, tuple[int, Any]]) -> Any:
    """Return JSON data that changes with what `value` holds, and not between processes."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        return [value.dtype.str, value.shape, digest(value.tobytes())]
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
