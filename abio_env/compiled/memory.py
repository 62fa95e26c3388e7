"""Whole-array operations for kernels. A large batch outgrows the caches, so these set its pace."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing import signature
from numba.extending import intrinsic

_LINE = 64  # bytes in a cache line
_NUMBER = ir.IntType(32)
_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic


def _extent(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any]:
    array = context.make_array(kind)(context, builder, value)
    start = builder.bitcast(array.data, cgutils.voidptr_t)
    return start, builder.mul(array.nitems, array.itemsize)


@_intrinsic
def prefetch(context: Any, array: Any) -> Any:
    """Start fetching a contiguous array, so that it is in the cache when its turn comes."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> None:
        start, size = _extent(context, builder, array, values[0])
        prototype = ir.FunctionType(ir.VoidType(), [start.type, *[_NUMBER] * 3])
        fetch = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, size.type(0), size, size.type(_LINE)) as (place, _):
            builder.call(fetch, [builder.gep(start, [place]), *map(_NUMBER, (0, 2, 1))])

    return (types.void(array), emit) if array.layout == "C" else None


@_intrinsic
def copy_into(context: Any, target: Any, source: Any) -> Any:
    """`target[:] = source`, for contiguous arrays of one shape and type."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> None:
        start, size = _extent(context, builder, target, values[0])
        cgutils.raw_memcpy(builder, start, _extent(context, builder, source, values[1])[0], size, 1)

    return (types.void(target, source), emit) if target == source and target.layout == "C" else None


@_intrinsic
def zero(context: Any, array: Any) -> Any:
    """`array[:] = 0`, for a contiguous array."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> None:
        cgutils.memset(builder, *_extent(context, builder, array, values[0]), 0)

    return (types.void(array), emit) if array.layout == "C" else None


def _retyped(kind: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return impl_ret_borrowed(context, builder, kind, values[0])

    return signature(kind, array), emit


@_intrinsic
def any_layout(context: Any, array: Any) -> Any:
    """The same array, typed as if it might have gaps, so that one compilation serves all."""
    return _retyped(array.copy(layout="A"), array)


@_intrinsic
def read_only(context: Any, array: Any) -> Any:
    """Like `any_layout`, for an array that is only read."""
    return _retyped(array.copy(layout="A", readonly=True), array)
