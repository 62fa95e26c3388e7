"""Whole-array operations for kernels. A large batch outgrows the caches, so these set its pace.

Each is a Python function that says what it does, followed by what compiled code does instead.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import lower_builtin, type_callable

Array = TypeVar("Array")

_LINE = 64  # bytes in a cache line
_NUMBER = ir.IntType(32)


def _compiled_as(function: Callable[..., Any], result: Callable[..., Any]) -> Callable[[Any], Any]:
    """Register an emitter. `result` gives the call's type, or None if it refuses the arguments."""
    type_callable(function)(lambda context: result)
    register: Callable[[Any], Any] = lower_builtin(function, types.VarArg(types.Array))
    return register


def _if_contiguous(array: Any) -> Any:
    return types.void if array.layout == "C" else None


def _extent(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any]:
    array = context.make_array(kind)(context, builder, value)
    start = builder.bitcast(array.data, cgutils.voidptr_t)
    return start, builder.mul(array.nitems, array.itemsize)


def prefetch(array: Any) -> None:
    """Start fetching a contiguous array, so that it is in the cache when its turn comes."""


@_compiled_as(prefetch, _if_contiguous)
def _prefetch(context: Any, builder: Any, call: Any, values: Any) -> None:
    start, size = _extent(context, builder, call.args[0], values[0])
    prototype = ir.FunctionType(ir.VoidType(), [start.type, *[_NUMBER] * 3])
    fetch = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(_LINE)) as (place, _):
        builder.call(fetch, [builder.gep(start, [place]), *map(_NUMBER, (0, 2, 1))])


def copy_into(target: Any, source: Any) -> None:
    """Fill an array from the start of another, which slice assignment cannot do in a kernel."""
    for index in range(len(target)):
        target[index] = source[index]


@_compiled_as(copy_into, lambda target, source: types.void if target.mutable else None)
def _copy_into(context: Any, builder: Any, call: Any, values: Any) -> None:
    target, source = call.args
    alike = (target.dtype, target.ndim) == (source.dtype, source.ndim)
    if alike and target.layout == source.layout == "C":
        start, size = _extent(context, builder, target, values[0])
        cgutils.raw_memcpy(builder, start, _extent(context, builder, source, values[1])[0], size, 1)
    else:
        context.compile_internal(builder, copy_into, call, values)


def zero(array: Any) -> None:
    """Clear a contiguous array, of numbers or of records."""
    array[...] = 0


@_compiled_as(zero, _if_contiguous)
def _zero(context: Any, builder: Any, call: Any, values: Any) -> None:
    cgutils.memset(builder, *_extent(context, builder, call.args[0], values[0]), 0)


def any_layout(array: Array) -> Array:
    """The same array, typed as if it might have gaps, so that one compilation serves all."""
    return array


def read_only(array: Array) -> Array:
    """Like `any_layout`, for an array that is only read."""
    return array


@_compiled_as(any_layout, lambda array: array.copy(layout="A"))
@_compiled_as(read_only, lambda array: array.copy(layout="A", readonly=True))
def _same_array(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return impl_ret_borrowed(context, builder, call.return_type, values[0])
