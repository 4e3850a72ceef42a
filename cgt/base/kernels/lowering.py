"""What the primitives compile to, stated through numba's documented interface for extensions."""

import functools
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from .primitives import LANES, choose, count_bits, each, larger, sum_in_lanes

if numba.config.DISABLE_JIT:
    raise ImportError("NUMBA_DISABLE_JIT is set")

_VECTOR = types.Array(types.float64, 1, "C", readonly=True)


def plain(declared: Any) -> Any:
    """Compile a kernel with numba's own decorator, which takes longer and has no safe cache."""
    return numba.njit(nogil=True)(declared.py_func)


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
