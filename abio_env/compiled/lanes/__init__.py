"""Arithmetic on LANES problems side by side, for code that is always compiled.

`vectors(array)[i]` is the i-th run of LANES numbers in a contiguous array, and `tiles(array)[i]`
the i-th run of TILE such vectors. Both take + - * / and comparisons, which give 1 or 0. In a mix,
the narrower operand is repeated. LLVM splits them into the registers that the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector: TypeAlias = Any
Vectors: TypeAlias = Any

LANES = 8
TILE = 4


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"lanes({dtype}, {count})")

    def lowered(self) -> Any:
        number = ir.DoubleType() if self.dtype.bitwidth == 64 else ir.FloatType()
        return ir.VectorType(number, self.count)


class _Vectors(types.Type):  # type: ignore[misc]
    def __init__(self, vector: _Vector) -> None:
        self.vector = vector
        super().__init__(f"{vector}*")

    def lowered(self) -> Any:
        return self.vector.lowered().as_pointer()


for _kind in (_Vector, _Vectors):
    register_model(_kind)(
        lambda manager, kind: models.PrimitiveModel(manager, kind, kind.lowered())
    )

_DOUBLES = _Vector(types.float64, LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)


def _view(count: int) -> Any:
    def view(typing: Any, array: Any) -> Any:
        kind = _Vectors(_Vector(array.dtype, count))

        def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
            # Loops over these go round a few times, so unrolling them only adds branches.
            builder.function.attributes.add("optsize")
            start = context.make_array(array)(context, builder, values[0]).data
            return builder.bitcast(start, kind.lowered())

        return (kind(array), emit) if array.layout == "C" else None

    return intrinsic(view)


vectors, tiles = _view(LANES), _view(LANES * TILE)


def _convert(context: Any, builder: Any, value: Any, kind: Any, wanted: _Vector) -> Any:
    """A number or a vector, in another precision and repeated to another width."""
    if not isinstance(kind, _Vector):
        number = context.cast(builder, value, kind, wanted.dtype)
        kind = _Vector(wanted.dtype, 1)
        value = builder.insert_element(kind.lowered()(None), number, ir.IntType(32)(0))
    if kind.dtype != wanted.dtype:
        resize = builder.fptrunc if wanted.dtype.bitwidth == 32 else builder.fpext
        value = resize(value, _Vector(wanted.dtype, kind.count).lowered())
    places = [place % kind.count for place in range(wanted.count)]
    return builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), len(places))(places))


def _common(*kinds: Any) -> _Vector | None:
    """The greatest width and the least precision among the vectors, if there are any."""
    found = [kind for kind in kinds if isinstance(kind, _Vector)]
    if not found or not all(isinstance(kind, _Vector | types.Number) for kind in kinds):
        return None
    return _Vector(min(kind.dtype for kind in found), max(kind.count for kind in found))


def _emitter(build: Callable[..., Any]) -> Callable[..., Any]:
    """`build(builder, *operands)` gets its operands in the type of the result."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        pairs = zip(values, call.args, strict=True)
        return build(builder, *(_convert(context, builder, *p, call.return_type) for p in pairs))

    return emit


def _define(symbol: Any, build: Callable[..., Any]) -> None:
    type_callable(symbol)(lambda _: lambda left, right: _common(left, right))
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(symbol, *kinds)(_emitter(build))


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, x, y: getattr(builder, name)(x, y, flags=["contract"])


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, x, y: builder.uitofp(builder.fcmp_ordered(sign, x, y), x.type)


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _arithmetic(_code))
    _define(getattr(operator, f"i{_name}"), _arithmetic(_code))
for _name, _code in {"lt": "<", "le": "<=", "eq": "==", "gt": ">"}.items():
    _define(getattr(operator, _name), _comparison(_code))

type_callable(operator.getitem)(
    lambda _: lambda rows, index: rows.vector if isinstance(rows, _Vectors) else None
)
type_callable(operator.setitem)(
    lambda _: lambda rows, index, value: types.none if isinstance(rows, _Vectors) else None
)


@lower_builtin(operator.getitem, _Vectors, types.Integer)  # type: ignore[untyped-decorator]
def _load(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.load(builder.gep(values[0], [values[1]]), align=4)


@lower_builtin(operator.setitem, _Vectors, types.Integer, types.Any)  # type: ignore[untyped-decorator]
def _store(context: Any, builder: Any, call: Any, values: Any) -> Any:
    vector = _convert(context, builder, values[2], call.args[2], call.args[0].vector)
    builder.store(vector, builder.gep(values[0], [values[1]]), align=4)
    return context.get_dummy_value()


@intrinsic  # type: ignore[untyped-decorator]
def where(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    def build(builder: Any, condition: Any, *options: Any) -> Any:
        holds = builder.fcmp_unordered("!=", condition, condition.type(None))
        return builder.select(holds, *options)

    kinds = condition, chosen, otherwise
    return types.Type.__call__(_common(*kinds), *kinds), _emitter(build)


def _reduction(name: str, *initial: Any) -> Any:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        operands = [*initial, *values]
        prototype = ir.FunctionType(ir.DoubleType(), [operand.type for operand in operands])
        function = f"llvm.vector.reduce.{name}.v{LANES}f64"
        return builder.call(builder.module.declare_intrinsic(function, fnty=prototype), operands)

    return intrinsic(lambda typing, vector: (types.float64(_DOUBLES), emit))


# Across the lanes of a vector of doubles. Each is NaN if any lane is.
largest, summed = _reduction("fmaximum"), _reduction("fadd", ir.DoubleType()(0))


@intrinsic  # type: ignore[untyped-decorator]
def power_of_two(typing: Any, exponents: Any) -> Any:
    """For doubles that are whole numbers from -1022 to 1023."""

    def build(builder: Any, exponents: Any) -> Any:
        biased = builder.add(builder.fptosi(exponents, _BITS), _BITS([1023] * LANES))
        return builder.bitcast(builder.shl(biased, _BITS([52] * LANES)), exponents.type)

    return _DOUBLES(_DOUBLES), _emitter(build)


@intrinsic  # type: ignore[untyped-decorator]
def binary_exponent(typing: Any, vector: Any) -> Any:
    """floor(log2(x)), for positive doubles."""

    def build(builder: Any, vector: Any) -> Any:
        biased = builder.lshr(builder.bitcast(vector, _BITS), _BITS([52] * LANES))
        return builder.sitofp(builder.sub(biased, _BITS([1023] * LANES)), vector.type)

    return _DOUBLES(_DOUBLES), _emitter(build)
