"""Compiling kernels. No other module imports numba, and this one loads only when it is needed."""

import functools
import pickle
from collections.abc import Callable
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, codegen, compiler, registry, serialize, types
from numba.extending import lower_builtin, type_callable

from .cache import Shelf
from .primitives import LANES, choose, count_bits, each, larger, sum_in_lanes

_OPTIONS = {"nopython": True, "nogil": True, "no_cfunc_wrapper": True}
_VECTOR = types.Array(types.float64, 1, "C", readonly=True)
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
    """A kernel as Python calls it. It is interpreted on arguments that are `inexpressible`."""

    def __init__(self, declared: Any, inexpressible: Callable[..., bool]) -> None:
        super().__init__(declared.py_func, targetoptions=dict(_OPTIONS))
        self._cache = _Cache(Shelf(declared))
        self._inexpressible, self._interpreted = inexpressible, declared.interpreted

    def _compile_for_args(self, *arguments: Any) -> Any:
        # numba asks this only when no compiled form fits, so other calls pay nothing for it.
        if self._inexpressible(arguments):
            return self._interpreted
        return super()._compile_for_args(*arguments)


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


def _sum_signature(first: Any, second: Any = None) -> Any:
    return types.float64(*[_VECTOR] * (1 if second is None else 2))


def _choice_signature(condition: Any, yes: Any, no: Any) -> Any:
    return types.float64(types.boolean, types.float64, types.float64)


type_callable(each)(lambda _context: lambda count: types.range_state64_type(types.int64))
type_callable(choose)(lambda _context: _choice_signature)
type_callable(larger)(lambda _context: lambda first, second: types.float64(*[types.float64] * 2))
type_callable(count_bits)(lambda _context: lambda word: types.int64(types.uint64))
type_callable(sum_in_lanes)(lambda _context: _sum_signature)


@lower_builtin(each, types.int64)
def _each(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.get_function(range, signature)(builder, arguments)


@lower_builtin(choose, types.boolean, types.float64, types.float64)
def _choose(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return builder.select(*arguments)


@lower_builtin(larger, types.float64, types.float64)
def _larger(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    double = ir.DoubleType()
    signature = ir.FunctionType(double, [double, double])
    maxnum = builder.module.declare_intrinsic("llvm.maxnum", [double], signature)
    return builder.call(maxnum, arguments, fastmath=("nnan", "nsz"))


@lower_builtin(count_bits, types.uint64)
def _count_bits(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return builder.ctpop(*arguments)


@lower_builtin(sum_in_lanes, types.VarArg(_VECTOR))
def _sum_in_lanes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    factors = [context.make_array(_VECTOR)(context, builder, vector) for vector in arguments]

    def add_up(total: Any, start: Any, stop: Any, width: int) -> Any:
        slot = cgutils.alloca_once_value(builder, total)
        with cgutils.for_range_slice(builder, start, stop, start.type(width)) as (index, _):
            starts = [builder.gep(factor.data, [index]) for factor in factors]
            addresses = [builder.bitcast(start, total.type.as_pointer()) for start in starts]
            term = functools.reduce(builder.fmul, [builder.load(at, align=8) for at in addresses])
            builder.store(builder.fadd(builder.load(slot), term), slot)
        return builder.load(slot)

    def part(lanes: Any, start: int, width: int) -> Any:
        places = ir.VectorType(ir.IntType(32), width)(list(range(start, start + width)))
        return builder.shuffle_vector(lanes, lanes, places)

    length = factors[0].nitems
    whole = builder.and_(length, length.type(-LANES))
    lanes = add_up(ir.VectorType(ir.DoubleType(), LANES)(None), length.type(0), whole, LANES)
    while half := lanes.type.count // 2:
        lanes = builder.fadd(part(lanes, 0, half), part(lanes, half, half))
    return add_up(builder.extract_element(lanes, length.type(0)), whole, length, 1)
