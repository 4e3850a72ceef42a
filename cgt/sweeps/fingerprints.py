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
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_ATOMS = {type(None), bool, int, float, complex, str, bytes}
_IN_FLUX = (random.Random, np.random.RandomState, Iterator, type(os.environ))
_LARGEST_TYPED_SEED = 2**64  # NumPy draws 128 bits for a generator without a seed


def fingerprint(value: object) -> str:
    """Return a hash of `value` and of everything that it refers to, directly or not.

    Objects are hashed by the data that pickle would store. Your own functions and classes are
    hashed by their code, and by the variables and the module attributes that they use. Those of an
    installed library are hashed by their names.

    The results that `functools.cache` and `functools.cached_property` hold are left out. Any other
    dict counts, whatever it is called. An object with no contents to read, such as an open file, a
    connection or an iterator, is hashed by its type alone. Files that a function reads are not.

    The hash is the same in every process, but may change with the version of Python or of a
    library. A dict's order counts, so sort a set of names before you fill a dict or graph from it.

    Examples
    --------
    >>> def priced(price):
    ...     return lambda members: price * len(members)
    >>> fingerprint(priced(2)) == fingerprint(priced(2)) != fingerprint(priced(3))
    True
    """
    return Reach().digest(value)


def files_named_in(value: object) -> dict[str, str]:
    """Hash the contents of each file that a path or a text within `value` names."""
    reach, digests = Reach(), {}
    parts = [x for p in reach.pieces(value) for x in (p if type(p) in (list, tuple) else [p])]
    parts += [part for _, part in reach.seen.values()]
    names = {str(part) for part in parts if isinstance(part, str | Path)}
    for name in sorted(filter(os.path.isfile, names)):
        with suppress(OSError), open(name, "rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


@dataclasses.dataclass
class Reach:
    """A walk over code and data, with the objects `seen` so far and the `names` in their code."""

    names: set[str] = dataclasses.field(default_factory=set)
    seen: dict[int, tuple[int, Any]] = dataclasses.field(default_factory=dict)

    def digest(self, root: object) -> str:
        """Hash all that `root` reaches."""
        import joblib

        digest = hashlib.sha256()
        for piece in self.pieces(root):
            digest.update(_bytes(joblib.hash(piece) if type(piece) is np.ndarray else piece))
        return digest.hexdigest()

    def pieces(self, root: object) -> Iterator[Any]:
        """Yield arrays and plain values, breadth first, so that no depth is too great."""
        queue, unread = deque([root]), list[dict[str, Any]]()
        while queue:
            value: Any = queue.popleft()
            if _is_plain(value) or (type(value) is np.ndarray and not value.dtype.hasobject):
                yield value
            elif id(value) in self.seen:
                yield "again", self.seen[id(value)][0]
            else:
                if type(value) is not tuple:  # whether equal tuples are one object is an accident
                    self.seen[id(value)] = len(self.seen), value  # held, so its id is not reused
                if isinstance(value, CodeType):
                    self.names.update(value.co_names)
                elif isinstance(value, ModuleType) and is_yours(value.__name__):
                    unread.append({k: v for k, v in vars(value).items() if not k.startswith("__")})
                parts = []
                with suppress(Exception):  # what cannot be read is left to the spot check
                    parts = list(_parts(value))
                yield type(value).__name__, len(parts)
                queue.extend(parts)
            if not queue:  # a module counts by those of its attributes that some code may read
                reads_any = self.names & {"getattr", "vars", "__dict__"}
                for attributes in unread:
                    read = attributes.keys() if reads_any else attributes.keys() & self.names
                    queue.extend((name, attributes.pop(name)) for name in sorted(read))


def _is_plain(value: Any) -> bool:
    kind = type(value)
    return kind in _ATOMS or (kind in (list, tuple) and _ATOMS.issuperset(map(type, value)))


def _bytes(plain: Any) -> bytes:
    return marshal.dumps(plain, 2)  # later versions of the format record which objects are shared


def _parts(value: Any) -> Any:
    """Take one object apart."""
    if type(value) in (list, tuple, type({}.keys()), type({}.values()), type({}.items())):
        return value
    if type(value) in (dict, MappingProxyType, np.lib.npyio.NpzFile):
        return list(value), list(value.values())
    if isinstance(value, set | frozenset):
        return [sorted(value, key=_rank)]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_consts
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, type) and is_yours(value.__module__):
        # Python adds dunders of its own, some only when an instance is first copied.
        own = {k: v for k, v in vars(value).items() if inspect.isfunction(v) or k[:2] != "__"}
        return value.__name__, value.__bases__, own
    if isinstance(value, type | ModuleType):
        return [value.__name__]
    if inspect.ismethod(value):
        return value.__func__, value.__self__
    if isinstance(value, property | functools.cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    return _pickled_parts(value) if is_yours(type(value).__module__) else _library_parts(value)


def _rank(key: Any) -> bytes:
    """Order the members of a set in the same way in every process."""
    if _is_plain(key):
        return _bytes(key)
    if isinstance(key, tuple | frozenset):
        return _bytes((list if isinstance(key, tuple) else sorted)(map(_rank, key)))
    plain = [item for item in getattr(key, "__dict__", {}).values() if _is_plain(item)]
    return _bytes([getattr(key, "__name__", None), plain or str(key)])


def _function_parts(function: FunctionType) -> tuple[Any, ...]:
    code, scope, variables = function.__code__, function.__globals__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable has no value yet
            variables[name] = cell.cell_contents
    if not is_yours(scope.get("__name__")):
        return code.co_qualname, vars(function).get("__wrapped__", variables)
    for operation, name in _operations(code):
        if operation in ("LOAD_GLOBAL", "LOAD_NAME") and name in scope:
            variables.setdefault(name, scope[name])
        elif operation == "IMPORT_NAME" and name and is_yours(name):  # perhaps not yet imported
            text = (file := Path(_file_of(name))).is_file() and file.read_bytes()
            variables[f"import {name}"] = sys.modules.get(name), text
    return code, function.__defaults__, function.__kwdefaults__, variables, vars(function)


def _operations(code: CodeType) -> Iterator[tuple[str, Any]]:
    yield from ((step.opname, step.argval) for step in dis.get_instructions(code))
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _operations(inner)


def _library_parts(value: Any) -> Any:
    """Read a library's object, without the state that moves on as it is used."""
    if hasattr(value, "__wrapped__"):  # a cached or compiled function, or a class's own method
        return [value.__wrapped__]
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        dense = value.detach().cpu().to_dense().contiguous()  # its pickle holds an address
        return str(dense.dtype), tuple(dense.shape), dense.view(-1).view(torch.uint8).numpy()
    if hasattr(type(value), "tocoo"):  # a sparse matrix, which sorts its entries when it is used
        (entries := value.tocoo(copy=True)).sum_duplicates()
        return entries.shape, np.array(entries.coords, np.int64), entries.data
    if isinstance(value, np.random.Generator):
        seed: Any = value.bit_generator.seed_seq
        return (seed.entropy, seed.spawn_key) if seed.entropy < _LARGEST_TYPED_SEED else ()
    is_unknown = isinstance(value, _IN_FLUX) or hasattr(type(value), "close")
    return () if is_unknown else _pickled_parts(value)


def _pickled_parts(value: Any) -> list[Any]:
    """Return what pickle would store of an object, without what its class declares as derived."""
    kind = type(value)
    reduce = copyreg.dispatch_table.get(kind)
    if isinstance(reduced := reduce(value) if reduce else value.__reduce_ex__(4), str):
        return [reduced]
    build, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    if type(state) is dict:
        state = {name: part for name, part in state.items() if not _is_derived(kind, name)} or None
    return [build, arguments, state, list(items or ()), list(pairs or ())]


def _is_derived(kind: type, name: str) -> bool:
    if (field := getattr(kind, "__dataclass_fields__", {}).get(name)) is not None:
        return not (field.compare or is_yours(kind.__module__))
    return isinstance(getattr(kind, str(name), None), functools.cached_property)


def is_yours(module: Any) -> bool:
    """Tell whether the module of this name is the user's own, and no installed library's."""
    if module == "__main__":
        return True
    if str(module).partition(".")[0] in ("cgt", "rscg", "socf", *sys.builtin_module_names):
        return False
    file = _file_of(module)
    return not (file.startswith(_STANDARD_LIBRARY) or re.search("(site|dist)-packages", file))


def _file_of(module: Any) -> str:
    """Return where a module's package lies, without importing it, or "" if that is unknown."""
    package = str(module).partition(".")[0]
    if (loaded := sys.modules.get(package)) is not None:
        return getattr(loaded, "__file__", None) or ""
    if (spec := importlib.util.find_spec(package)) is None:
        return ""
    return spec.origin or next(iter(spec.submodule_search_locations or []), "")
