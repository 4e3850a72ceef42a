"""Where compiled kernels are kept, under names that change whenever their meaning does."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .interpreter import outer_names, source_lines

_COMPILER = [Path(__file__).with_name(name) for name in ("compiler.py", "lowering.py")]
_FIXED = {"numpy", *sys.stdlib_module_names}


class Shelf:
    """The cache files of one kernel: one for each processor and set of argument types.

    numba's own cache watches only the kernel's file. Here the key is a hash of the files of the
    kernel and of all that it calls, directly or not, and of the constants that they read.

    Attributes
    ----------
    code_size
        The bytes of bytecode that the key covers, from which compiling's cost is estimated.
    """

    def __init__(self, declared: Any) -> None:
        reached: list[Any] = []
        self._key = _digest([*map(Path.read_bytes, _COMPILER), *_sources(declared, reached)])
        self._name = f"{declared.__module__}.{declared.__name__}.{sys.implementation.cache_tag}"
        self._folders = _folders(Path(declared.py_func.__code__.co_filename))
        self.code_size = sum(len(f.__code__.co_code) for f in reached)

    def is_stocked(self) -> bool:
        """Say whether some compiled form of the kernel, as it is now, has been kept."""
        pattern = f"{self._name}.{self._key}.*.nbc"
        return any(os.path.isdir(folder) and any(folder.glob(pattern)) for folder in self._folders)

    def read(self, compiler: str, variant: object) -> bytes | None:
        """Return what `write` kept, unless it is missing or damaged."""
        for folder in self._folders:
            with suppress(OSError):
                stored = self._path(folder, compiler, variant).read_bytes()
                if stored[:32] == hashlib.sha256(stored[32:]).digest():
                    return stored[32:]
        return None

    def write(self, compiler: str, variant: object, code: bytes) -> None:
        """Keep code in the first folder that takes it, and delete the kernel's older forms."""
        for folder in self._folders:
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                path = self._path(folder, compiler, variant)
                path.write_bytes(hashlib.sha256(code).digest() + code)
                for other in folder.glob(f"{self._name}.*.nbc"):
                    if other.suffixes[-4:-2] != path.suffixes[-4:-2]:
                        other.unlink(missing_ok=True)
                return

    def _path(self, folder: Path, compiler: str, variant: object) -> Path:
        return folder / f"{self._name}.{self._key}.{_digest(compiler)}.{_digest(variant)}.nbc"


def _folders(source: Path) -> list[Path]:
    """List where a file's kernels may be kept, best first."""
    own = f"cgt-{_digest(str(source.absolute().parent))}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, own)]
    beside = [source.parent / "__pycache__"] if os.path.isfile(source) else []
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [*beside, Path(home, "numba", own)] if os.path.isabs(home) else beside


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


def _sources(declared: Any, reached: list[Any]) -> Iterator[object]:
    """Yield the text of a function's file, the constants that it reads, and so for its callees."""
    function = getattr(declared, "py_func", declared)  # numba's own decorator has this too
    if function in reached:
        yield reached.index(function)
        return
    reached.append(function)
    lines = getattr(declared, "source_lines", None) or source_lines(function)
    code = function.__code__
    # The code too, since Python may hold that of an older text, or have no text at all.
    yield "".join(lines), _instructions(code), function.__defaults__
    names, spaces = _names(code), [outer_names(function)]
    for space in spaces:
        values = [space[name] for name in names if name in space]
        for value in values:
            if isinstance(value, tuple):
                values.extend(value)
            if hasattr(value, "py_func") or isinstance(value, FunctionType):
                yield from _sources(value, reached)
            elif not isinstance(value, ModuleType):
                yield _constant(value)
            elif value.__name__ not in _FIXED and all(vars(value) is not s for s in spaces):
                spaces.append(vars(value))


def _constant(value: Any) -> object:
    """Describe a value, which a file's text does not fix if it is computed or imported."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    fields = getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
    return len(value) if isinstance(value, tuple) else value, fields


def _instructions(code: CodeType) -> object:
    constants = [_instructions(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.co_code, code.co_argcount, code.co_names, code.co_freevars, constants


def _names(code: CodeType) -> list[str]:
    inner = [name for c in code.co_consts if isinstance(c, CodeType) for name in _names(c)]
    return [*code.co_names, *code.co_freevars, *inner]
