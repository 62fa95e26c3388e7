"""Bare pointers and four-lane vectors, for code that is always compiled.

A world's vectors are a few registers long. At that length array bookkeeping outweighs the
arithmetic, and LLVM's loop vectoriser, which aims at long loops, falls back to scalar code.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Pointer: TypeAlias = Any
Vector: TypeAlias = Any

LANES = 4

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_LANE = ir.IntType(32)


class VectorType(types.Type):  # type: ignore[misc]
    """LANES floats in one register."""


_vector = VectorType("vector")
_floats = types.CPointer(types.float64)
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _instruction(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `build(builder, *operands)`, which writes LLVM IR, into a function for compiled code."""

    def decorate(build: Callable[..., Any]) -> Any:
        def emit(context: Any, builder: Any, call: Any, operands: Any) -> Any:
            # Loops over these go round a few times, so unrolling them only adds branches.
            builder.function.attributes.add("optsize")
            return build(builder, *operands)

        by_arity: list[Any] = [
            lambda context: (signature, emit),
            lambda context, first: (signature, emit),
            lambda context, first, second: (signature, emit),
            lambda context, first, second, third: (signature, emit),
        ]
        return intrinsic(by_arity[len(signature.args)])

    return decorate


@_instruction(types.void())
def keep_loops_rolled(builder: Any) -> None:
    """Each instruction here has this effect. Call this where only `fused` callees use them."""


@_instruction(_floats(types.uintp))
def aligned(builder: Any, address: Any) -> Any:
    """A pointer to the first vector boundary at or after an address."""
    mask = address.type(8 * LANES - 1)
    rounded = builder.and_(builder.add(address, mask), builder.not_(mask))
    return builder.inttoptr(rounded, ir.DoubleType().as_pointer())


@_instruction(_floats(_floats, types.intp))
def at(builder: Any, pointer: Any, offset: Any) -> Any:
    """The pointer `offset` numbers further on."""
    return builder.gep(pointer, [offset])


@_instruction(types.CPointer(types.int64)(_floats))
def as_integers(builder: Any, pointer: Any) -> Any:
    return builder.bitcast(pointer, ir.IntType(64).as_pointer())


@_instruction(_vector(_floats, types.intp))
def load(builder: Any, pointer: Any, offset: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(pointer, [offset]), _VECTOR.as_pointer()))


@_instruction(types.void(_floats, types.intp, _vector))
def store(builder: Any, pointer: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(builder.gep(pointer, [offset]), _VECTOR.as_pointer()))


def _spread(builder: Any, number: Any) -> Any:
    """The number in every lane."""
    vector = _VECTOR(None)
    for lane in range(LANES):
        vector = builder.insert_element(vector, number, _LANE(lane))
    return vector


spread = _instruction(_vector(types.float64))(_spread)


def _call_llvm(builder: Any, name: str, *vectors: Any) -> Any:
    prototype = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
    name = f"llvm.{name}.v{LANES}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), vectors)


@_instruction(_vector(_vector, _vector, _vector))
def multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return _call_llvm(builder, "fmuladd", left, right, addend)


@_instruction(_vector(_floats, _floats))
def apply_tile(builder: Any, tile: Any, numbers: Any) -> Any:
    """A square matrix, stored as LANES columns, times LANES numbers."""
    columns = builder.bitcast(tile, _VECTOR.as_pointer())
    sums: list[Any] = []
    for lane in map(_LANE, range(LANES)):
        column = builder.load(builder.gep(columns, [lane]))
        number = _spread(builder, builder.load(builder.gep(numbers, [lane])))
        if len(sums) < 2:  # two sums run side by side
            sums.append(builder.fmul(column, number))
        else:
            sums.append(_call_llvm(builder, "fmuladd", column, number, sums.pop(0)))
    return builder.fadd(*sums)


@_instruction(_vector(_vector))
def magnitude(builder: Any, vector: Any) -> Any:
    return _call_llvm(builder, "fabs", vector)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


larger = _instruction(_vector(_vector, _vector))(_larger)


def _across_lanes(combine: Callable[..., Any]) -> Any:
    def build(builder: Any, vector: Any) -> Any:
        a, b, c, d = (builder.extract_element(vector, _LANE(lane)) for lane in range(LANES))
        return combine(builder, combine(builder, a, c), combine(builder, b, d))

    return _instruction(types.float64(_vector))(build)


largest = _across_lanes(_larger)
total = _across_lanes(ir.IRBuilder.fadd)


def _define(symbol: Any, build: Callable[..., Any]) -> None:
    type_callable(symbol)(
        lambda _: lambda left, right: _vector if left == right == _vector else None
    )
    lower_builtin(symbol, VectorType, VectorType)(
        lambda context, builder, call, operands: build(builder, *operands)
    )


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
