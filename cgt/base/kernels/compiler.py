"""Compiling kernels quickly, and caching them safely, by extending private classes of numba."""

import pickle
from collections.abc import Callable
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, codegen, compiler, registry, serialize, types

from . import lowering  # noqa: F401
from .cache import Shelf

_OPTIONS = {"nopython": True, "nogil": True, "no_cfunc_wrapper": True}
_VERSIONS = f"{numba.__version__} {llvmlite.__version__} {np.__version__} {numba.config.OPT}"


class _Cache(caching.NullCache):
    """Lets a dispatcher keep its code on a `Shelf`."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        stored = self._shelf.read(_VERSIONS, _variant(signature, context))
        return stored and compiler.CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses, which hold in this process only
            variant = _variant(signature, result.target_context)
            self._shelf.write(_VERSIONS, variant, serialize.dumps(result._reduce()))


def _variant(signature: Any, context: Any) -> object:
    return list(map(_described, signature)), context.codegen().magic_tuple()


def _described(kind: Any) -> object:
    if isinstance(kind, types.BaseNamedTuple):  # its own text leaves out the order of the fields
        return kind.instance_class, kind.fields, list(map(_described, kind))
    return list(map(_described, kind)) if isinstance(kind, types.BaseTuple) else str(kind)


class Entry(registry.CPUDispatcher):
    """A kernel as Python calls it. It is interpreted on arguments that are `inexpressible`.

    If compiling raises an error, `instead` gets that error and returns the function to call.
    """

    def __init__(self, declared: Any, inexpressible: Callable, instead: Callable) -> None:
        super().__init__(declared.py_func, targetoptions=dict(_OPTIONS))
        self._cache, self._compile = _Cache(Shelf(declared)), super()._compile_for_args
        self._inexpressible, self._interpreted = inexpressible, declared.interpreted
        self._instead = instead

    def _compile_for_args(self, *arguments: Any) -> Any:
        # numba asks this only when no compiled form fits, so other calls pay nothing for it.
        if self._inexpressible(arguments):
            return self._interpreted
        try:
            return self._compile(*arguments)
        except Exception as error:
            return self._instead(error)


class _LinkedOnly(codegen.JITCodeLibrary):
    """LLVM code that is only ever linked into a caller, which finishes optimising it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CalleePipeline(compiler.Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _LinkedOnly(self.state.targetctx.codegen(), "callee")
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        return super().define_pipelines()


class Callee(registry.CPUDispatcher):
    """A kernel as other kernels call it.

    numba would optimise it and make machine code of it, and then again within each caller, and
    each caller's caller. Here that happens once, in the `Entry`.
    """

    def __init__(self, declared: Any) -> None:
        super().__init__(declared.py_func, {}, dict(_OPTIONS), _CalleePipeline)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Compile for the arguments' types, and not once more for each constant."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)

    def add_overload(self, result: Any) -> None:
        """Register code that has no address, and so needs another key."""
        key = object()
        self.targetctx.insert_user_function(key, result.fndesc, [result.library])
        self.overloads[tuple(result.signature.args)] = result._replace(entry_point=key)
