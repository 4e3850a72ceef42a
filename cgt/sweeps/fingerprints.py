"""A hash of an object's code and data, so that resumed work can tell if its inputs changed."""

import copyreg
import dataclasses
import dis
import functools
import hashlib
import importlib.util
import inspect
import marshal
import os
import random
import re
import sys
import sysconfig
from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

Seen = dict[int, tuple[int, Any]]  # holds the objects, so that no id is used twice

_OUR_PACKAGES = {"cgt", "rscg", "socf"}
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_ATOMS = {type(None), bool, int, float, complex, str, bytes}
_SETS = set | frozenset | type({}.keys())
_ORDERED_VIEWS: tuple[type, ...] = (type({}.values()), type({}.items()))
_CACHE = re.compile(r"(^|_)(cache|memo)_*$", re.IGNORECASE)
_READS_ANY_ATTRIBUTE = {"getattr", "vars", "__dict__"}
_LARGEST_TYPED_SEED = 2**64  # NumPy draws 128 bits for a generator without a seed


def fingerprint(value: object) -> str:
    """Return a hash of `value` and of everything that it refers to, directly or not.

    Arrays, data frames, sparse matrices, graphs, tensors and other objects are hashed by their
    data. Your own functions and classes are hashed by their code, and by the variables and the
    module attributes that they use. Those of an installed library are hashed by their names.

    Caches are ignored: `functools.cache`, `functools.cached_property`, and a dict named like
    ``cache`` or ``memo``. An object with no contents to read, such as an open file, a connection or
    an iterator, is hashed by its type alone. The files that a function reads are not hashed.

    The hash is the same in every process, but may change with the version of Python or of a
    library.

    Examples
    --------
    >>> def priced(price):
    ...     return lambda members: price * len(members)
    >>> fingerprint(priced(2)) == fingerprint(priced(2)) != fingerprint(priced(3))
    True
    """
    return _digest(value, {}, set())


@dataclasses.dataclass(frozen=True)
class Imports:
    """The user's modules, functions and classes that another process would import by name.

    `names` are all those that the code mentions, and so may read from a module.
    """

    objects: list[Any]
    modules: list[str]
    names: frozenset[str]

    @classmethod
    def of(cls, value: object) -> "Imports":
        """Find those that `value` refers to, directly or not."""
        seen: Seen = {}
        names: set[str] = set()
        deque(_pieces(value, seen, names), maxlen=0)
        homes = [(item, home) for _, item in seen.values() if (home := _imported_from(item))]
        modules = sorted({home for _, home in homes})
        return cls([item for item, _ in homes], modules, frozenset(names))

    def fingerprint(self) -> str:
        """Hash them as they are in this process."""
        return _digest(self.objects, {}, set(self.names))


def _imported_from(item: Any) -> str | None:
    """Name the user's module that `item` is, or in which it is found by its name."""
    found: Any
    if isinstance(item, ModuleType):
        home, found = vars(item).get("__name__"), item
    elif isinstance(item, FunctionType | type | functools._lru_cache_wrapper):
        home, found = item.__module__, sys.modules.get(item.__module__)
        for name in getattr(item, "__qualname__", "").split("."):
            found = getattr(found, name, None)
    else:
        return None
    has_file = hasattr(sys.modules.get(home or ""), "__file__")
    return home if found is item and has_file and home != "__main__" and _is_yours(home) else None


def _digest(root: object, seen: Seen, names: set[str]) -> str:
    digest = hashlib.sha256()
    for piece in _pieces(root, seen, names):
        digest.update(piece)
    return digest.hexdigest()


def _pieces(root: object, seen: Seen, names: set[str]) -> Iterator[Any]:
    """Yield the bytes of all that `root` reaches, breadth first, so that no depth is too great.

    `seen` collects the objects, and `names` all that the user's code mentions.
    """
    unread: list[dict[str, object]] = []  # the attributes of the user's modules
    queue: deque[Any] = deque([root])
    while queue:
        value = queue.popleft()
        if type(value) in _ATOMS:
            yield _bytes(value)
        elif id(value) in seen:
            yield b"again" + _bytes(seen[id(value)][0])
        else:
            if type(value) is not tuple:  # whether equal tuples are one object is an accident
                seen[id(value)] = len(seen), value
            if isinstance(value, CodeType):
                names.update(value.co_names)
            elif isinstance(value, ModuleType) and _is_yours(vars(value).get("__name__")):
                unread.append(_without_caches(vars(value)))
            if type(value) in (list, tuple) and _ATOMS.issuperset(map(type, value)):
                yield _bytes(value)
            elif type(value) is np.ndarray and value.dtype.char in "?bBhHiIlLqQefdFDSUmM":
                yield _bytes((value.dtype.str, value.shape))
                yield value.ravel().view(np.uint8)
            else:
                parts = _parts_or_nothing(value)
                yield _bytes((type(value).__name__, len(parts)))
                queue.extend(parts)
        if not queue:  # a module counts by those of its attributes that some code may read
            for attributes in unread:
                read = attributes.keys() & names
                if names & _READS_ANY_ATTRIBUTE:
                    read = {name for name in attributes if not name.startswith("__")}
                queue.extend((name, attributes.pop(name)) for name in sorted(read))


def _bytes(plain: Any) -> bytes:
    return marshal.dumps(plain, 2)  # later versions of the format record which objects are shared


def _parts_or_nothing(value: Any) -> list[Any]:
    try:
        return list(_parts(value))
    except Exception:  # whatever another's class raises, its contents are unknown
        return []


def _parts(value: Any) -> Any:
    """Take one object apart."""
    kind = type(value)
    if kind in (list, tuple):
        return value
    if kind in (dict, MappingProxyType):
        keys = sorted(value, key=_rank)  # a dict that was filled from a set has no fixed order
        return keys, [value[key] for key in keys]
    if kind in _ORDERED_VIEWS:
        return list(value)
    if kind is OrderedDict:
        return list(value.items())
    if kind is np.lib.npyio.NpzFile:
        return [dict(value)]
    if isinstance(value, _SETS):
        return [sorted(value, key=_rank)]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_consts
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, ModuleType):
        return [value.__name__]
    if inspect.ismethod(value):
        return value.__func__, value.__self__
    if isinstance(value, property | functools.cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, classmethod | staticmethod):
        return [value.__func__]
    if isinstance(value, np.ndarray | np.generic):
        return _array_parts(value)
    if _is_yours(kind.__module__):
        return _pickled_parts(value)
    if callable(value) and hasattr(value, "__wrapped__"):  # a cached or compiled function
        return [value.__wrapped__]
    return _library_parts(value)


def _rank(key: Any) -> bytes:
    """Order the keys of a dict, or the members of a set, in the same way in every process."""
    if type(key) in _ATOMS:
        return _bytes(key)
    if isinstance(key, tuple | frozenset):
        ranks = list(map(_rank, key))
        return _bytes(ranks if isinstance(key, tuple) else sorted(ranks))
    if not hasattr(key, "__dict__"):
        return _bytes(str(key))
    plain = [(name, _rank(item)) for name, item in vars(key).items() if _is_plain(item)]
    return _bytes([getattr(key, "__name__", type(key).__name__), plain])


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_plain, value))
    return type(value) in _ATOMS or isinstance(value, np.generic)


def _function_parts(function: FunctionType) -> tuple[Any, ...]:
    code, variables = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable has no value yet
            variables[name] = cell.cell_contents
    if not _is_yours(function.__globals__.get("__name__")):
        return code.co_qualname, vars(function).get("__wrapped__", _without_caches(variables))
    for name in _globals_read(code) & function.__globals__.keys():
        variables.setdefault(name, function.__globals__[name])
    variables |= {f"import {m.__name__}": m for m in _modules_imported(code, function.__globals__)}
    own = _without_caches(vars(function))
    return code, function.__defaults__, function.__kwdefaults__, _without_caches(variables), own


def _modules_imported(code: CodeType, scope: dict[str, Any]) -> Iterator[ModuleType]:
    """Import the user's own modules that the code imports when it runs, and yield them."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, wanted, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(Exception):  # the job will meet the same error, or never gets there
                if level.argval or _is_yours(step.argval):
                    yield __import__(step.argval, scope, None, wanted.argval, level.argval)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _modules_imported(inner, scope)


def _globals_read(code: CodeType) -> set[str]:
    steps = dis.get_instructions(code)
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return names.union(*(_globals_read(c) for c in code.co_consts if isinstance(c, CodeType)))


def _class_parts(kind: type) -> tuple[Any, ...]:
    if not _is_yours(kind.__module__):
        return (kind.__qualname__,)
    # Python adds dunders of its own, some only when an instance is first copied.
    own = {k: v for k, v in vars(kind).items() if inspect.isfunction(v) or not k.startswith("__")}
    return kind.__name__, kind.__bases__, _without_caches(own)


def _array_parts(value: Any) -> list[Any]:
    array = np.asarray(value)
    if array.dtype.names:  # the padding between fields holds arbitrary bytes
        return [(name, array[name]) for name in array.dtype.names]
    if array.dtype.char in "gG":  # and so does that of a long double
        return [array.astype(str)]
    if type(value) is np.ndarray:
        return [array.shape, array.ravel().tolist()]
    return [array, getattr(value, "mask", None)]


def _library_parts(value: Any) -> Any:
    """Read a library's object by its public face where it has one, since that holds no cache."""
    kind, torch = type(value), sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        dense = value.detach().cpu().to_dense().contiguous()
        return str(dense.dtype), tuple(dense.shape), dense.view(-1).view(torch.uint8).numpy()
    if hasattr(kind, "tocoo"):  # a sparse matrix
        entries = value.tocoo(copy=True)
        entries.sum_duplicates()
        return entries.shape, np.array(entries.coords, np.int64), entries.data
    if hasattr(kind, "iterrows"):  # a data frame, whose columns have types of their own
        return value.axes, [column for _, column in value.items()]
    if hasattr(kind, "to_numpy"):
        zoned = getattr(getattr(value, "dtype", None), "tz", None)  # else an object for each time
        entries = value.to_numpy("datetime64[ns]") if zoned else value.to_numpy()
        return getattr(value, "axes", None), zoned, entries
    if isinstance(value, np.random.Generator):  # whose state moves on as it is used
        seed: Any = value.bit_generator.seed_seq
        return (seed.entropy, seed.spawn_key) if seed.entropy < _LARGEST_TYPED_SEED else ()
    in_flux = isinstance(value, random.Random | np.random.RandomState | Iterator)
    if in_flux or hasattr(kind, "close") or value is os.environ:
        return ()
    return _pickled_parts(value)


def _pickled_parts(value: Any) -> list[Any]:
    """Return what pickle would store of an object, without the caches."""
    kind = type(value)
    reduce = copyreg.dispatch_table.get(kind)
    reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return [reduced]
    build, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    derived = {
        name
        for base in kind.__mro__
        for name, attribute in vars(base).items()
        if isinstance(attribute, functools.cached_property)
    }
    if dataclasses.is_dataclass(kind) and not _is_yours(kind.__module__):
        derived |= {field.name for field in dataclasses.fields(kind) if not field.compare}
    states = [
        _without_caches({k: v for k, v in part.items() if k not in derived})
        if type(part) is dict
        else part
        for part in (state if type(state) is tuple else [state])  # with slots, there are two
    ]
    filled = [part for part in states if part is not None and (type(part) is not dict or part)]
    return [build, arguments, filled, list(items or ()), dict(pairs or ())]


def _without_caches(variables: Mapping[Any, Any]) -> dict[Any, Any]:
    return {
        name: value
        for name, value in variables.items()
        if not (isinstance(value, dict | None) and _CACHE.search(str(name)))
    }


def _package(module: object) -> str:
    return str(module).partition(".")[0]


def _is_yours(module: Any) -> bool:
    """Tell whether the module of this name is the user's own, and no installed library's."""
    if module == "__main__":
        return True
    if _package(module) in _OUR_PACKAGES or module in sys.builtin_module_names:
        return False
    file = _file_of(_package(module))
    return not (file.startswith(_STANDARD_LIBRARY) or re.search("(site|dist)-packages", file))


def _file_of(package: str) -> str:
    """Return where a package lies, without importing it, or "" if that is unknown."""
    if (loaded := sys.modules.get(package)) is not None:
        return getattr(loaded, "__file__", None) or ""
    if (spec := importlib.util.find_spec(package)) is None:
        return ""
    return spec.origin or next(iter(spec.submodule_search_locations or []), "")
