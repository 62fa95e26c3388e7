"""Call a compiled function by address, so that it is compiled once and not into every caller."""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic

from abio_env.compiled import kernel


def linked(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Decorate a kernel that compiled code then calls with one tuple of all its arguments.

    Numba copies a callee into each caller and optimises it again, which costs seconds for the
    solver. Here a caller holds only the name of a table, so it stays small and can be cached.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        body: Any = kernel(function)
        symbol = f"{function.__module__}.{function.__name__}".replace(".", "_")

        def link() -> None:
            result = body.get_compile_result(signature)
            table[0] = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)

        # A caller that comes from the cache finds no address, and calls back for it.
        callback = ctypes.CFUNCTYPE(None)(link)
        table = (ctypes.c_void_p * 2)(None, ctypes.cast(callback, ctypes.c_void_p))
        binding.add_symbol(symbol, ctypes.addressof(table))

        def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
            link()
            given = zip(cgutils.unpack_tuple(builder, values[0]), call.args[0], strict=True)
            arguments = [
                context.cast(builder, value, have, want)
                for (value, have), want in zip(given, signature.args, strict=True)
            ]
            types = signature.return_type, signature.args
            prototype = context.call_conv.get_function_type(*types)
            target = builder.bitcast(_address(context, builder, symbol), prototype.as_pointer())
            status, result = context.call_conv.call_function(builder, target, *types, arguments)
            with cgutils.if_unlikely(builder, status.is_error):
                context.call_conv.return_status_propagate(builder, status)
            return result

        def type_call(context: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            if all(context.can_convert(have, want) for have, want in pairs):
                return signature.return_type(arguments), emit
            return None

        caller = intrinsic(type_call)
        caller.callback = callback  # the table holds its address but does not keep it alive
        return caller

    return decorate


def _address(context: Any, builder: Any, symbol: str) -> Any:
    table = builder.module.globals.get(symbol) or ir.GlobalVariable(
        builder.module, ir.ArrayType(cgutils.voidptr_t, 2), symbol
    )
    address, callback = (cgutils.gep(builder, table, 0, entry) for entry in range(2))
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(address))):
        procedure = ir.FunctionType(ir.VoidType(), []).as_pointer()
        builder.call(builder.bitcast(builder.load(callback), procedure), [])
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(address))):
            context.call_conv.return_user_exc(builder, RuntimeError, ("the solver did not load",))
    return builder.load(address)
